"""Writing VTK's XML files. Coordinates are LPS, as 3D Slicer and ITK have them on disk."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from segscore.base.types import Floats, Ints
from segscore.masks.grid import LPS_TO_RAS, Grid

# 3D Slicer looks for this. VTK spells a text as the codes of its letters.
_SPACE = '<FieldData><Array type="String" Name="SPACE" NumberOfTuples="1" format="ascii">76 80 83 0</Array></FieldData>'
_PACKING_LEVEL = 2  # the usual 6 takes three times as long, for files that are hardly smaller
_TYPES = {"float32": "Float32", "int32": "Int32", "uint8": "UInt8"}


def polydata_text(points_ras: Floats, triangles: Ints, values: Mapping[str, NDArray[Any]]) -> str:
    """A .vtp file. The first of the points' values is the one that a viewer shows."""
    points = (points_ras * np.diag(LPS_TO_RAS)[:3]).astype(np.float32)
    ends = np.arange(3, triangles.size + 1, 3, dtype=np.int32)
    return _file(
        "PolyData",
        f'<PolyData>{_SPACE}<Piece NumberOfPoints="{len(points)}" NumberOfPolys="{len(triangles)}">',
        _point_data(values),
        f"<Points>{_array('Points', points)}</Points>",
        f"<Polys>{_array('connectivity', triangles.astype(np.int32).ravel())}{_array('offsets', ends)}</Polys>",
        "</Piece></PolyData>",
    )


def image_text(name: str, voxels: NDArray[np.uint8], grid: Grid) -> str:
    """A .vti file, which unlike NRRD and NIfTI keeps its directions in VTK. Its first axis is the fastest."""
    extent = " ".join(f"0 {size - 1}" for size in grid.shape[::-1])
    origin, directions = (LPS_TO_RAS @ grid.affine)[:3, 3], LPS_TO_RAS[:3, :3] @ grid.directions[:, ::-1]
    place = (
        f'Origin="{_numbers(origin)}" Spacing="{_numbers(grid.spacing[::-1])}" Direction="{_numbers(directions.flat)}"'
    )
    return _file(
        "ImageData",
        f'<ImageData WholeExtent="{extent}" {place}><Piece Extent="{extent}">',
        _point_data({name: voxels.ravel()}),
        "</Piece></ImageData>",
    )


def _file(kind: str, *lines: str) -> str:
    coding = 'byte_order="LittleEndian" header_type="UInt64" compressor="vtkZLibDataCompressor"'
    return "\n".join(
        ['<?xml version="1.0"?>', f'<VTKFile type="{kind}" version="1.0" {coding}>', *lines, "</VTKFile>\n"]
    )


def _numbers(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _point_data(values: Mapping[str, NDArray[Any]]) -> str:
    arrays = "".join(_array(name, own) for name, own in values.items())
    return f'<PointData Scalars="{next(iter(values))}">{arrays}</PointData>'


def _array(name: str, values: NDArray[Any]) -> str:
    """As one compressed block, after the number of blocks, their size, the last one's size and its packed size."""
    packed = zlib_ng.compress(values.astype(values.dtype.newbyteorder("<")).tobytes(), _PACKING_LEVEL)
    sizes = np.array([1, values.nbytes, values.nbytes, len(packed)], "<u8")
    content = (base64.b64encode(sizes.tobytes()) + base64.b64encode(packed)).decode()
    form = f'type="{_TYPES[values.dtype.name]}" NumberOfComponents="{values.size // len(values)}" format="binary"'
    return f'<DataArray Name="{name}" {form}>{content}</DataArray>'
