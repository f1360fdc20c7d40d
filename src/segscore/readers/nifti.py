"""NIfTI-1, NIfTI-2 and Analyze. The header is unpacked here, because importing nibabel would slow every start.

NIfTI-1, NIfTI-2 and Analyze are read. The geometry is the sform's, or else the qform's. An sform with steps of exactly
1, as in ACDC, takes its voxel sizes from `pixdim`. Metres and microns become millimetres. Names come from the label
table that TotalSegmentator writes.
"""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import hypot, isfinite, prod, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.types import Floats
from segscore.masks.grid import MAX_CORNER_SHIFT_VOXELS, Grid, box_corners
from segscore.protocol.reading import SourceReading
from segscore.readers.stored import UNSCALED, Stored, file_grid, unplaced_grid
from segscore.readers.stream import VoxelStream, damaged

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; anything else is millimetres
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
# Each field's offset and layout, by the size of the header: nifti1.h and nifti2.h.
_FIELDS = {
    348: {
        "magic": (344, "3s"), "datatype": (70, "h"), "dim": (40, "8h"), "pixdim": (76, "8f"), "offset": (108, "f"),
        "scaling": (112, "2f"), "units": (123, "B"), "codes": (252, "2h"), "qform": (256, "6f"), "sform": (280, "12f"),
    },
    540: {
        "magic": (4, "3s"), "datatype": (12, "h"), "dim": (16, "8q"), "pixdim": (104, "8d"), "offset": (168, "q"),
        "scaling": (176, "2d"), "units": (500, "i"), "codes": (344, "2i"), "qform": (352, "6d"), "sform": (400, "12d"),
    },
}  # fmt: skip
_PAIR_ENDING = re.compile(r"\.(hdr|img)(\.gz)?$", re.IGNORECASE)
_Header = dict[str, tuple[Any, ...]]


def list_files(path: Path) -> list[Path]:
    """The file itself, or the header and the voxels of a .hdr/.img pair, whichever of them is named."""
    stem = _PAIR_ENDING.sub("", path.name)
    if stem == path.name:
        return [path]

    def part(ending: str) -> Path:
        names = (stem + end + gz for end in (ending, ending.upper()) for gz in ("", ".gz"))
        if found := next(filter(Path.is_file, map(path.with_name, names)), None):
            return found
        raise InputError(f"{path} is half of a .hdr/.img pair, and its {ending} file is missing. Copy both files.")

    return [part(".hdr"), part(".img")]


@contextmanager
def open_voxels(path: Path, reading: SourceReading | None) -> Iterator[Stored]:
    with ExitStack() as stack:
        streams = [VoxelStream.sniffed(stack.enter_context(part.open("rb")), path) for part in list_files(path)]
        header, size, order = _read_header(streams[0])
        rank, *lengths = header["dim"]
        if not 1 <= rank <= 7:
            raise damaged(path, f"its header claims {rank} axes")
        if header["datatype"][0] not in _TYPES:
            raise InputError(f"{path} holds colours, complex numbers or an unknown type. Save it as integers.")
        grid, findings = _grid(header, lengths[:rank][:3], str(path))
        offset = int(header["offset"][0])
        if len(streams) == 1:
            # A single file's voxels cannot start within its header, whatever the offset says.
            skipped = streams[0].read(max(offset - size, 4))
            names = label_table(_extensions(skipped, order))
        else:
            streams[1].read(offset)
            names = {}
        layer_count = prod(lengths[3:rank])
        pieces = streams[-1].pieces(np.dtype(order + _TYPES[header["datatype"][0]]), prod(grid.shape), layer_count)
        yield Stored(
            str(path),
            grid,
            pieces,
            layer_count=layer_count,
            scaling=_scaling(header),
            findings=findings,
            label_names=names,
            position_lost=not grid.placed,
            layers_are_frames=layer_count == lengths[3],
        )


def _scaling(header: _Header) -> tuple[float, float]:
    slope, intercept = header["scaling"]
    if slope == 0 or not isfinite(slope):
        return UNSCALED
    return slope, (intercept if isfinite(intercept) else 0.0)


def _read_header(stream: VoxelStream) -> tuple[_Header, int, str]:
    start = stream.read(4)
    for order in "<>":
        if (size := struct.unpack(order + "i", start)[0]) in _FIELDS:
            block = start + stream.read(size - 4)
            header = {name: struct.unpack_from(order + kind, block, at) for name, (at, kind) in _FIELDS[size].items()}
            if header["magic"][0] not in (b"n+1", b"ni1", b"n+2", b"ni2"):  # Analyze has other things in these fields
                header |= {"codes": (0, 0), "units": (0,)}
            return header, size, order
    raise damaged(stream.source, "it does not start with a NIfTI header")


def _grid(header: _Header, shape: list[int], source: str) -> tuple[Grid, tuple[Finding, ...]]:
    """The sform wins over the qform, whatever their codes."""
    scale = MM_PER_UNIT.get(header["units"][0] & 7, 1.0)
    has_qform, has_sform = header["codes"][0] > 0, header["codes"][1] > 0 and any(header["sform"])
    if not (has_qform or has_sform):
        message = f"{source} has neither a qform nor an sform, so only its voxel sizes are known, not its position."
        spacing = [abs(size) * scale for size in header["pixdim"][1:4]]
        return unplaced_grid(shape, spacing, source), (Finding("no-position", "warning", message),)
    qform = _qform(header) * scale
    chosen = (
        with_voxel_sizes(np.reshape(header["sform"], (3, 4)), header["pixdim"][1:4]) * scale if has_sform else qform
    )
    grid = file_grid(shape, np.vstack([chosen, (0, 0, 0, 1)]), source)
    if has_qform and has_sform:
        corners = np.column_stack([box_corners(((0, 0, 0), (shape[0], shape[1], (*shape, 1)[2]))), np.ones(8)])
        gap_mm = float(np.linalg.norm(corners @ (chosen - qform).T, axis=1).max())
        if gap_mm > MAX_CORNER_SHIFT_VOXELS * min(grid.spacing):
            message = (
                f"The qform and the sform of {source} disagree by up to {gap_mm:.3g} mm. The sform is used; "
                "programs built on ITK may use the qform."
            )
            return grid, (Finding("forms-disagree", "warning", message),)
    return grid, ()


def with_voxel_sizes(sform: Floats, pixdim: Sequence[float]) -> Floats:
    """An sform whose steps are all 1, as in ACDC, gives directions alone. ITK then takes the sizes from pixdim."""
    if any(abs(hypot(*step) - 1) > 1e-4 for step in sform[:3, :3].T.tolist()):
        return sform
    sizes = [abs(size) if isfinite(size) and size else 1.0 for size in pixdim]
    scaled: Floats = sform * (*sizes, 1.0)
    return scaled


def _qform(header: _Header) -> Floats:
    b, c, d, *origin = (value if isfinite(value) else 0.0 for value in header["qform"])
    squared = b * b + c * c + d * d
    if squared > 1 - 1e-7:  # a half turn, whose first component is lost in rounding
        a, b, c, d = 0.0, b / sqrt(squared), c / sqrt(squared), d / sqrt(squared)
    else:
        a = sqrt(1 - squared)
    rotation = [
        [a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)],
        [2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)],
        [2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c],
    ]
    handedness, *sizes = (value if isfinite(value) else 0.0 for value in header["pixdim"][:4])
    slice_sign = -1 if handedness < 0 else 1
    steps = np.multiply(rotation, np.abs(sizes) * (1, 1, slice_sign))
    return np.column_stack([steps, origin])


def _extensions(block: bytes, order: str) -> Iterator[bytes]:
    at = 4
    while block[0] and at + 8 <= len(block) and (size := struct.unpack_from(order + "i", block, at)[0]) >= 8:
        yield block[at + 8 : at + size]
        at += size


def label_table(extensions: Iterable[bytes]) -> dict[int, str]:
    """The names in a Caret label table, as TotalSegmentator and Connectome Workbench write it."""
    for content in extensions:
        if b"<LabelTable" in content:
            from xml.etree import ElementTree

            labels = ElementTree.fromstring(content.rstrip(b"\0 \n")).iterfind(".//LabelTable/Label")
            names = {int(label.attrib["Key"]): (label.text or "").strip() for label in labels}
            return {key: name for key, name in names.items() if key and name}
    return {}
