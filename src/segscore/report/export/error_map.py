"""A label map of what a prediction got right and wrong, over all its structures.

- 1, `correct`: in the same structure of both masks.
- 2, `missing`: in a structure of the reference, and not in that of the prediction.
- 3, `excess`: in a structure of the prediction, and not in that of the reference.
- 4, `confused`: missing from one structure, and in excess in another.

Where structures overlap, an error of any of them shows; `--structures` shows one alone. The map shows the masks as they
were scored, after any preprocessing. Its grid is larger than the reference's only if a mask reaches beyond that.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import nrrd
import numpy as np
from matplotlib.colors import to_rgb
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.masks.align import on_grid
from segscore.masks.filling import holding_all
from segscore.masks.grid import LPS_TO_RAS, Box, Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.report import colours
from segscore.report.export.vtk_xml import image_text

# From label 1 on. A voxel is confused if one structure lacks it and another has it in excess.
COLOURS = {
    "correct": colours.SHARED,
    "missing": colours.REFERENCE,
    "excess": colours.PREDICTION,
    "confused": colours.FAILURE,
}


class ErrorMap(NamedTuple):
    grid: Grid
    masks: Sequence[Mask]  # one for each of `COLOURS`; they do not overlap

    @staticmethod
    def of(pairs: Sequence[tuple[Mask, Mask]], grid: Grid, image: Grid) -> "ErrorMap":
        """From references and predictions on `grid`. It lies on `image`, padded only where a mask reaches beyond."""
        missing = Mask.union(reference - prediction for reference, prediction in pairs)
        excess = Mask.union(prediction - reference for reference, prediction in pairs)
        correct = Mask.union(reference & prediction for reference, prediction in pairs) - missing - excess
        structures = tuple(map(Structure, (correct, missing - excess, excess - missing, missing & excess)))
        placed = holding_all(on_grid(Segmentation("the errors", replace(grid, drawn_planes=None), structures), image))
        return ErrorMap(placed.grid, [structure.mask for structure in placed.structures])

    def labels(self, box: Box) -> NDArray[np.uint8]:
        labels = np.zeros(np.subtract(box[1], box[0]), np.uint8)
        for label, mask in enumerate(self.masks, 1):
            labels[mask.to_dense(box)] = label
        return labels

    def save_nrrd(self, path: Path) -> None:
        """With the axes of the reference's file, and the fields that make it a segmentation of 3D Slicer."""
        affine, axes = LPS_TO_RAS @ self.grid.affine, list(self.grid.array_axes)
        axes += [axis for axis in range(3) if axis not in axes]
        header = {"space": "left-posterior-superior", "space directions": affine[:3, axes].T, "kinds": ["domain"] * 3}
        header["space origin"] = affine[:3, 3]
        for number, (name, colour) in enumerate(COLOURS.items()):
            rgb = " ".join(f"{share:.4f}" for share in to_rgb(colour))
            fields = {"ID": name, "Name": name, "Color": rgb, "Layer": "0", "LabelValue": str(number + 1)}
            fields["Extent"] = " ".join(f"0 {self.grid.shape[axis] - 1}" for axis in axes)
            header |= {f"Segment{number}_{key}": value for key, value in fields.items()}
        nrrd.write(str(path), self.labels(self.grid.box).transpose(axes), header, compression_level=1)

    def vti_text(self) -> str:
        """Only the box around the masks, with one voxel of background so that their contours close."""
        box = Mask.union(self.masks).dilated(3).box
        return image_text("error", self.labels(box), self.grid.with_box(box))


def itk_snap_labels() -> str:
    """Each label's number, colour, opacity, visibility in 2D and in 3D, and name."""
    lines = ['0 0 0 0 0 0 0 "Clear Label"']
    for label, (name, colour) in enumerate(COLOURS.items(), 1):
        rgb = " ".join(str(round(255 * share)) for share in to_rgb(colour))
        lines.append(f'{label} {rgb} 1 1 1 "{name}"')
    return "\n".join([*lines, ""])
