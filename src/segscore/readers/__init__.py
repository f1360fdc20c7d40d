"""One module per file format, each returning the types of the masks layer."""
