"""Small inputs for the tests of the report."""

import nibabel
import numpy as np
from nibabel.orientations import axcodes2ornt, ornt_transform
from support import ball, save_nifti

SHAPE, SPACING = (60, 56, 20), (1.0, 1.0, 3.0)
CENTRE = np.array([24.0, 24.0, 24.0])
# From the centre towards the patient's right, front and head.
TO_ISLAND = np.array([20.0, 14.0, 12.0])


def lopsided_pair(folder, orientation="RAS"):
    """A ball that the prediction lacks, and one that it adds: to the right of it, in front and above.

    Both are large enough that one slice of each plane cuts both. Returns the reference, prediction and scan.
    """
    reference, extra = ball(SHAPE, CENTRE, 16, SPACING), ball(SHAPE, CENTRE + TO_ISLAND, 15, SPACING)
    scan = np.where(np.indices(SHAPE)[0] > 30, 400, 0).astype(np.int16)  # bright on the patient's right
    paths = []
    for role, voxels in (("reference", reference), ("prediction", extra), ("scan", scan)):
        image = nibabel.Nifti1Image(voxels.astype(np.int16), np.diag([*SPACING, 1]))
        paths.append(folder / role / "phantom.nii.gz")
        paths[-1].parent.mkdir(parents=True)
        nibabel.save(image.as_reoriented(ornt_transform(axcodes2ornt("RAS"), axcodes2ornt(orientation))), paths[-1])
    return paths


def cohort(folder, names, methods=("good", "poor"), shape=(36, 30, 12)):
    """Two structures. The second method is always worse, and misses structure 2 of the first case."""
    spacing = SPACING[: len(shape)]
    for number, name in enumerate(names):
        for index in range(len(methods) + 1):
            shift = index**2 * (0.6 + 0.11 * (number % 9))
            first = ball(shape, (11 + shift, 15, 18)[: len(shape)], 7 + number % 3, spacing)
            second = ball(shape, (29, 15 + shift, 18)[: len(shape)], 4, spacing) & ((index, number) != (2, 0))
            voxels = np.where(second, 2, first).astype(np.uint8)
            save_nifti(folder / f"input{index}" / f"{name}.nii.gz", voxels, SPACING)
    return folder / "input0", {role: folder / f"input{index}" for index, role in enumerate(methods, 1)}
