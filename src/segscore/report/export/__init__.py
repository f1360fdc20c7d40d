"""A case's errors as files for 3D Slicer, ITK-SNAP and ParaView."""
