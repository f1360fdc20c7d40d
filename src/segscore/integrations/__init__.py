"""The accumulator in the shapes that training libraries expect. Only their users import these modules."""
