"""Shapes, files and slow but obvious computations that the tests share."""

import csv
import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

SHARED = Path(__file__).resolve().parents[2] / "shared"
SPACING = (0.8, 1.1, 2.5)


def _can_link():
    with suppress(OSError), tempfile.TemporaryDirectory() as folder:
        Path(folder, "link").symlink_to("target")
        return True
    return False


HAS_FILE_MODES = sys.platform != "win32"
needs_links = pytest.mark.skipif(not _can_link(), reason="Windows lets only administrators and developers make links")
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot stop a process by a signal")
needs_any_bytes_in_names = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, a file's name is Unicode")


def ball(shape, centre, radius, spacing=None):
    """Voxels whose centre is within `radius` of `centre`, both in millimetres."""
    spacing = spacing or (1,) * len(shape)
    axes = np.ogrid[tuple(slice(size) for size in shape)]
    return sum((axis * step - at) ** 2 for axis, step, at in zip(axes, spacing, centre, strict=True)) <= radius**2


def blobs(shape, seed, labels=1, smoothness=2.0):
    """A smooth random label map in which each label, and the background, takes an equal share."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothness)
    return np.digitize(field, np.quantile(field, np.linspace(0, 1, labels + 2)[1:-1])).astype(np.uint8)


def save_nifti(path, voxels, spacing=SPACING, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    voxels = voxels.astype(np.uint8) if voxels.dtype == bool else voxels
    nibabel.save(nibabel.Nifti1Image(voxels, np.diag([*spacing, 1]) if affine is None else affine), path)
    return path


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def edge_points(mask, spacing, connectivity=1):
    inner = ndimage.binary_erosion(mask, ndimage.generate_binary_structure(mask.ndim, connectivity))
    return np.argwhere(mask & ~inner) * np.asarray(spacing)


def brute_force(reference, prediction, spacing, tolerance=2.0):
    """The default convention's numbers, from every pair of surface points."""
    between = cdist(edge_points(reference, spacing), edge_points(prediction, spacing))
    forward, backward = between.min(axis=1), between.min(axis=0)
    pooled = np.concatenate([forward, backward])
    limit = tolerance * (1 + 1e-6)
    recall, precision = (forward <= limit).mean(), (backward <= limit).mean()
    return {
        "dice": 2 * (reference & prediction).sum() / (reference.sum() + prediction.sum()),
        "hd": pooled.max(),
        "hd95": max(np.percentile(forward, 95), np.percentile(backward, 95)),
        "hd95_reference_to_prediction": np.percentile(forward, 95),
        "hd_prediction_to_reference": backward.max(),
        "hd42.5": max(np.percentile(forward, 42.5), np.percentile(backward, 42.5)),
        "assd": pooled.mean(),
        "masd": (forward.mean() + backward.mean()) / 2,
        "asd_prediction_to_reference": backward.mean(),
        "rms_distance": np.sqrt((pooled**2).mean()),
        "nsd": (pooled <= limit).mean(),
        "boundary_f1": 2 * recall * precision / (recall + precision) if recall + precision else 0,
    }


@st.composite
def mask_pairs(draw, ndims=(2, 3), largest=14):
    """(reference, prediction, spacing): never empty, from single voxels through noise to a full image."""
    shape = tuple(draw(st.integers(2, largest)) for _ in range(draw(st.sampled_from(ndims))))
    spacing = tuple(draw(st.sampled_from([0.3, 0.8, 1.0, 1.7, 5.0])) for _ in shape)

    def mask():
        seed, kind = draw(st.integers(0, 2**16)), draw(st.sampled_from([0.0, 0.02, 0.5, 0.95, 1.0, "blobs"]))
        random = np.random.default_rng(seed)
        voxels = blobs(shape, seed) > 0 if kind == "blobs" else random.random(shape) < kind
        voxels.flat[random.integers(voxels.size)] = True
        return voxels

    return mask(), mask(), spacing
