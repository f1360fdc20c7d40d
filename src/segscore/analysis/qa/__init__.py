"""Which contours need a second look."""
