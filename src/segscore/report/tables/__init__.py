"""Tables for a paper, as data and in each format."""
