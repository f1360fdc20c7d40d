"""A time series as one scan for each frame.

The fourth axis of a NIfTI, MGH or MetaImage file is time. So are a time axis in NRRD or TIFF, and the phases of a cine
DICOM SEG, by their temporal position or trigger delay. Both masks must have the same frames. Frames that never overlap
look like channels, and need `--one-hot none`.

Each frame is scored as a scan, and `results.csv` has a column `frame`, from 0. Summaries and tests average a case's
frames first, so `n` counts cases. Elsewhere a frame has a title such as `patient7 frame 3`. One-number functions,
`explain` and `raters` refuse a time series.
"""

from msgspec.structs import replace

from segscore.base.wording import mid_sentence
from segscore.cases.read_case import Masks, ReadCase, Refusal
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation


def scan_title(case: str, frame: object) -> str:
    """What tables and pictures call one frame of a case."""
    return case if frame is None else f"{case} frame {frame}"


def each_frame(read: ReadCase) -> list[ReadCase]:
    """The case itself, unless its reference is a time series."""
    reference = read.reference
    if not (isinstance(reference, Segmentation) and reference.frames):
        return [read]
    count = len(reference.frames)
    series = {method: _frames(side, count) for method, side in read.predictions.items()}
    return [
        replace(
            read, reference=own, predictions={method: sides[frame] for method, sides in series.items()}, frame=frame
        )
        for frame, own in enumerate(_frames(reference, count))
    ]


def _frames(side: Masks, count: int) -> list[Masks]:
    if isinstance(side, Refusal):
        return [side] * count
    frames = list(side.frames) if isinstance(side, Segmentation) else []
    if isinstance(side, Segmentation) and side.cropped and frames:  # a SEG may leave out its last, empty frames
        frames += [tuple(replace(structure, mask=Mask.empty()) for structure in frames[0])] * (count - len(frames))
    if len(frames) != count or not isinstance(side, Segmentation):
        text = (
            f"The reference has {count} time points, and {mid_sentence(side.source)} has {len(frames) or 1}. Give both "
            "the same frames. If the reference's are channels, one for each label, pass `--one-hot reference`."
        )
        return [Refusal(text)] * count
    return [replace(side, structures=structures, frames=()) for structures in frames]


def as_one_scan(read: ReadCase) -> ReadCase:
    """For those who can handle no time series."""
    reference = read.reference
    if not (isinstance(reference, Segmentation) and reference.frames):
        return read
    text = (
        f"{reference.source} has {len(reference.frames)} time points, which only `segscore evaluate` scores. "
        "Give one of them. If they are channels, one for each label, pass `--one-hot both`."
    )
    return replace(read, reference=Refusal(text))
