"""STL, PLY, OBJ and VTK surfaces.

A surface in `.stl`, `.ply`, `.obj`, `.vtk` or `.vtp` can be the reference, the prediction or both. A file is one
structure, with the label 1, however many objects it holds. In a case's folder or under `{structure}`, the file's name
is the structure's. If that folder also holds masks of voxels, or a mask has the same name, those are read instead.

Points are millimetres unless `--mesh-unit` says otherwise. Without that option, a mesh that lies wholly within 3 units
of the origin is refused, because it is probably in metres. A file with no points is an empty mask. One that has only
points, lines or cells of a volume is refused.
"""

import codecs
import io
import re
from pathlib import Path

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.limits import MAX_MESH_BYTES, MAX_TRIANGLES
from segscore.base.types import Floats, Ints
from segscore.base.wording import counted
from segscore.masks.contours import ranges
from segscore.masks.meshes import Mesh, Meshes
from segscore.masks.shells import closed_shells
from segscore.protocol.reading import SourceReading
from segscore.readers.vtp import Polydata

MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "um": 0.001}
# No point of a patient lies this many metres from the origin, and no mesh in millimetres lies wholly within as many.
MAX_METRES = 3
_HEADER_BYTES = 1024
_SPACE = re.compile(rb"SPACE\s*=\s*(RAS|LPS)", re.IGNORECASE)
_VTK_FIELDS = re.compile(rb"(?<=POLYDATA)\s+FIELD\s.*?\n(?=POINTS\s)", re.DOTALL)
_OBJ_CONTENT = re.compile(rb"^[ \t]*(?!#|[gos]\s|mtllib|usemtl)\S", re.MULTILINE)
# The numbers that polyxios gives to kinds of cell. Points and lines enclose nothing.
_LAST_LINE, _STRIP, _POLYGONS = 4, 6, (5, 7, 9)


def read_mesh(path: Path, named: str, reading: SourceReading) -> Meshes:
    """A file is one structure, however many objects it holds."""
    if path.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"{named} is larger than {MAX_MESH_BYTES >> 20:,} MB. Save it as binary, or decimate it.")
    content, ending = path.read_bytes().removeprefix(codecs.BOM_UTF8), path.suffix.lower()
    points, triangles, stated = _read_vtp(content) if ending == ".vtp" else _read_by_library(content, ending, named)
    if len(points) and not len(triangles):
        raise InputError(f"{named} holds points or lines, and no surface. Give a closed surface, or a mask.")
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(f"{named} has {len(triangles):,} triangles, and the limit is {MAX_TRIANGLES:,}. Decimate it.")
    if not (
        np.isfinite(points).all() and 0 <= triangles.min(initial=0) <= triangles.max(initial=0) < (len(points) or 1)
    ):
        raise ValueError("a triangle has a point that is missing or not a number")
    used, renumbered = np.unique(triangles, return_inverse=True)
    points_mm = _in_millimetres(points[used], named, reading)
    try:
        shells = closed_shells(points_mm, renumbered.reshape(-1, 3))
    except InputError as error:
        raise InputError(f"{named} {error.text}") from error
    mesh, space = Mesh(shells, is_ras=not len(triangles)), _space(stated, named, reading)
    lids = f"{named} is an open surface. It was closed by a lid over {counted(shells.openings, 'opening')}."
    findings = (Finding("open-mesh", "warning", lids),) if shells.openings else ()
    return Meshes(named, (mesh.taken_as(space) if space else mesh,), findings)


def _space(stated: str, named: str, reading: SourceReading) -> str | None:
    own = stated.lower() if stated.lower() in ("ras", "lps") else None
    if own and reading.mesh_space not in (None, own):
        raise InputError(
            f"{named} says that it is in {own.upper()}, which contradicts `--mesh-space=`. "
            f"Pass {reading.option('mesh-space', own)}; if the file is wrong, save it again."
        )
    return own or reading.mesh_space


def _in_millimetres(points: Floats, named: str, reading: SourceReading) -> Floats:
    if reading.mesh_unit is None and len(points) and np.abs(points).max() < MAX_METRES:
        raise InputError(
            f"All points of {named} lie within {MAX_METRES} units of the origin. If it is in metres, pass "
            f"{reading.option('mesh-unit', 'm')}. If it is in millimetres, pass {reading.option('mesh-unit', 'mm')}."
        )
    return points * MM_PER_UNIT[reading.mesh_unit or "mm"]


def _read_vtp(content: bytes) -> tuple[Floats, Ints, str]:
    polydata = Polydata(content)
    points, triangles = np.empty((0, 3)), np.empty((0, 3), np.int64)
    for piece in polydata.pieces():
        own = [_triangles(*piece.polygons, are_strips=False), _triangles(*piece.strips, are_strips=True)]
        triangles = np.concatenate([triangles, np.concatenate(own) + len(points)])
        points = np.concatenate([points, piece.points])
    return points, triangles, polydata.space()


def _read_by_library(content: bytes, ending: str, named: str) -> tuple[Floats, Ints, str]:
    import polyxios

    header = content[:_HEADER_BYTES]
    no_surface = f"{named} holds a volume, and no surface. Save an image as NRRD or NIfTI, and of a mesh its surface."
    if ending == ".vtk" and re.search(rb"DATASET\s+(STRUCTURED|RECTILINEAR)", header, re.IGNORECASE):
        raise InputError(no_surface)
    if ending == ".stl" and not _is_whole_stl(content):
        raise ValueError("it ends too early")
    if ending == ".vtk":  # polyxios refuses fields that hold text
        content = _VTK_FIELDS.sub(b"\n", content, count=1)
    mesh = polyxios.read(io.BytesIO(content), fmt=ending)
    if ending == ".obj" and not len(mesh.vertices) and _OBJ_CONTENT.search(content):  # it skips what it does not know
        raise ValueError("it is not a Wavefront OBJ file")
    kinds, corners, sizes = mesh.element_types, mesh.connectivity.astype(np.int64), np.diff(mesh.offsets)
    if not np.isin(kinds[kinds > _LAST_LINE], (_STRIP, *_POLYGONS)).all():
        raise InputError(no_surface)
    parts = [
        _triangles(corners[np.repeat(chosen, sizes)], sizes[chosen].astype(np.int64), are_strips=are_strips)
        for chosen, are_strips in ((np.isin(kinds, _POLYGONS), False), (kinds == _STRIP, True))
    ]
    stated = _SPACE.search(header)
    return np.asarray(mesh.vertices, float), np.concatenate(parts), stated[1].decode() if stated else ""


def _is_whole_stl(content: bytes) -> bool:
    """A binary file has 50 bytes for each triangle that its header counts. A text has a last line."""
    count = int.from_bytes(content[80:84], "little")
    return len(content) >= 84 + 50 * count or b"endsolid" in content[-_HEADER_BYTES:].lower()


def _triangles(corners: Ints, sizes: Ints, *, are_strips: bool) -> Ints:
    """A polygon becomes a fan. Where it is not convex, the triangles that stick out cancel each other."""
    if sizes.sum() != len(corners) or sizes.min(initial=0) < 0:
        raise ValueError("its cells do not add up")
    firsts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    seconds = ranges(firsts + 1, counts)
    return corners[np.column_stack([seconds - 1 if are_strips else np.repeat(firsts, counts), seconds, seconds + 1])]
