"""The largest input that is accepted. Anything beyond is refused before memory is set aside.

Compressed files are read to their end, so that their checksum is verified. A file that is cut short, or whose header
claims more than it holds, is refused by name. In a cohort that costs one case. These are the largest inputs:
"""

MAX_AXIS_VOXELS = 500_000
MAX_VOXELS = 2**35
MAX_LABELS = 65_535
MAX_CONTOUR_POINTS = 100_000_000
MAX_TRIANGLES = 10_000_000
MAX_MESH_BYTES = 1 << 29
MAX_FRAMES = 10_000  # of a time series
