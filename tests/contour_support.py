"""Structure sets that are drawn in millimetres, whatever the pixels."""

from itertools import pairwise

import numpy as np
from dicom_support import Scan
from format_support import rows_of

SLICE_MM = 2.5


def on_slices(outline, *slices):
    return [np.column_stack([outline, np.full(len(outline), k)]) for k in slices]


def ring(radius, centre=(0.3, 0.2), points=720, start=0.0, laps=1):
    angles = start + np.linspace(0, 2 * np.pi * laps, points, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius + centre


def rectangle(x, y, per_side=1):
    corners = np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1]), (x[0], y[0])], float)
    return np.concatenate([np.linspace(a, b, per_side, endpoint=False) for a, b in pairwise(corners)])


def keyhole(outer, inner):
    return np.concatenate([outer, outer[:1], inner, inner[:1]])


def drawn(folder, reference, prediction, rotation=None):
    """Two files. Contours are (x, y, slice), and a plain list of them is the one ROI `organ`."""
    affine = np.diag([1, 1, SLICE_MM, 1.0])
    if rotation is not None:
        affine[:3, :3] = rotation @ affine[:3, :3]
    scan = Scan(affine)
    return [
        scan.save_rtstruct(folder / name / "rs.dcm", rois if isinstance(rois, dict) else {"organ": rois})
        for name, rois in (("clinical", reference), ("auto", prediction))
    ]


def organ_row(files, pixel_mm=1.0, **options):
    return rows_of(*files, spacing=(pixel_mm, pixel_mm, SLICE_MM), **options)["organ"]
