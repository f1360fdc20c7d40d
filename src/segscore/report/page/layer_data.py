"""A view's scan and dose, as the page reads them: 256 levels, in slices that are stacked into tall pictures."""

import io
from math import ceil, prod

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segscore.base.types import Floats
from segscore.masks.grid import Index, as_index
from segscore.masks.segmentation import Volume
from segscore.report.viewer.scan_slices import Scan, sampled
from segscore.report.viewer.view import View

MAX_SCAN_VOXELS, MAX_DOSE_VOXELS = 3_000_000, 1_000_000
JPEG_QUALITY = 88
STRIP_ROWS = 4096  # every browser can decode a picture of this height
# In HU. The levels lie closest in soft tissue, whose windows are the narrowest.
CT_LEVELS = np.interp(np.arange(256), [0, 56, 88, 158, 200, 255], [-1024, -180, -20, 120, 330, 2000])


def scan_data(scan: Scan, view: View) -> dict[str, object]:
    steps = _steps(view, MAX_SCAN_VOXELS)
    levels = CT_LEVELS if scan.is_ct else np.linspace(scan.low, scan.high, 256)
    windows = [{"name": name, **window._asdict()} for name, window in scan.windows.items()]
    layer = _layer(scan.values(view.box, steps), steps, levels, "JPEG")
    return {**layer, "windows": windows, "isCt": scan.is_ct, "isColour": scan.is_colour}


def dose_data(dose: Volume, view: View) -> dict[str, object] | None:
    """None if no dose reaches the view."""
    steps = _steps(view, MAX_DOSE_VOXELS)
    gray = sampled(dose, view.grid, view.box, steps, outside=0)
    return _layer(gray, steps, np.linspace(0, float(gray.max()), 256), "PNG") if gray.max() > 0 else None


def _steps(view: View, most_voxels: int) -> Index:
    """A large box is thinned out along its finest axes."""
    sizes, steps = np.subtract(view.box[1], view.box[0]), [1, 1, 1]
    while prod(ceil(size / step) for size, step in zip(sizes, steps, strict=True)) > most_voxels:
        finest = min(np.flatnonzero(sizes > steps), key=lambda axis: steps[axis] * view.grid.spacing[axis])
        steps[finest] += 1
    return as_index(steps)


def _layer(values: NDArray[np.float32], steps: Index, levels: Floats, picture_format: str) -> dict[str, object]:
    codes = np.rint(np.interp(values, levels, np.arange(256))).astype(np.uint8)
    stacked = codes.reshape(-1, *codes.shape[2:])
    strips = []
    for first in range(0, len(stacked), STRIP_ROWS):
        file = io.BytesIO()
        Image.fromarray(stacked[first : first + STRIP_ROWS]).save(file, picture_format, quality=JPEG_QUALITY)
        strips.append(np.frombuffer(file.getvalue(), np.uint8))
    return {"shape": codes.shape[:3], "steps": steps, "levels": levels, "strips": strips}
