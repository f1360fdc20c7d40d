"""Grids, masks and segmentations, and the operations on them."""
