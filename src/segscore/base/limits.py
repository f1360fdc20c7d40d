"""The largest input that is accepted. Anything beyond is refused before memory is set aside."""

MAX_AXIS_VOXELS = 500_000
MAX_VOXELS = 2**35
MAX_LABELS = 65_535
MAX_CONTOUR_POINTS = 100_000_000
MAX_TRIANGLES = 10_000_000
MAX_MESH_BYTES = 1 << 29
MAX_FRAMES = 10_000  # of a time series
