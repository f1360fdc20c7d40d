"""What the names of radiotherapy structures say: which organ, or that it is a target or a planning aid."""
