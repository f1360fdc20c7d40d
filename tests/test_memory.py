"""Large masks are worked on in batches and slabs, which bound the memory and change no number."""

import tracemalloc

import nibabel
import numpy as np
import pytest
from support import ball, blobs, save_nifti

import segscore
from segscore.masks import mask, stretches
from segscore.masks.mask import Mask
from segscore.measures import patches
from segscore.readers import stream
from segscore.readers.values import labels
from segscore.report.page.blobs import Blobs
from segscore.report.page.embedding import embed_views
from segscore.runs import score_case
from segscore.surfaces import lattice, lattice_points

SHAPE = (26, 16, 19)
SHEARED = np.array([[0.8, 0, 0.3, 0], [0, 0.9, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])


def work_in_parts_of(size, monkeypatch):
    monkeypatch.setattr(stream, "PIECE_BYTES", size)
    monkeypatch.setattr(stretches, "PIECE_VOXELS", size)
    monkeypatch.setattr(labels, "MAX_WAITING_STRETCHES", size)
    monkeypatch.setattr(mask, "BATCH_RUNS", size)
    monkeypatch.setattr(lattice, "QUERIES_AT_ONCE", size)
    monkeypatch.setattr(lattice_points, "SLAB_POINTS", size)
    monkeypatch.setattr(patches, "SLAB_ELEMENTS", size)
    monkeypatch.setattr(score_case, "MAX_KEPT_RUNS", size)


def noise(shape, share):
    return np.random.default_rng(0).random(shape) < share


def numbers(reference, prediction, **options):
    result = segscore.evaluate(reference, prediction, hotspots=True, **options)
    return repr((result.results.rows, result.details["hotspots"].rows))


@pytest.mark.parametrize("convention", ["voxel", "surfel", "mesh", "smooth", "simpleitk"])
@pytest.mark.parametrize("share", [0.02, 0.12, 0.5])
@pytest.mark.parametrize("size", [60, 900])
def test_no_number_depends_on_the_size_of_the_parts(convention, share, size, monkeypatch):
    pair = ball(SHAPE, (5, 6, 7), 4), noise(SHAPE, share)
    options = {"spacing": (2, 0.8, 1.1), "convention": convention}
    expected = numbers(*pair, **options), numbers(*pair[::-1], **options)
    work_in_parts_of(size, monkeypatch)
    assert (numbers(*pair, **options), numbers(*pair[::-1], **options)) == expected


@pytest.mark.parametrize("affine", [np.diag([-0.8, 0.9, -2, 1]), SHEARED])
@pytest.mark.parametrize("seed", range(3))
def test_files_of_several_labels_give_the_same_numbers_in_parts(affine, seed, tmp_path, monkeypatch):
    paths = tmp_path / "reference.nii", tmp_path / "prediction.nii"
    for side, path in enumerate(paths):
        nibabel.save(nibabel.Nifti1Image(blobs(SHAPE, 2 * seed + side, labels=3).astype(np.uint8), affine), path)
    expected = numbers(*paths, tolerance=1)
    work_in_parts_of(53, monkeypatch)
    assert numbers(*paths, tolerance=1) == expected


@pytest.mark.parametrize("neighbours", [6, 18, 26])
def test_an_outline_is_the_same_run_by_run(neighbours, monkeypatch):
    own = Mask.from_dense(noise((6, 7, 12), 0.9), start=(-3, -3, -3))
    solid = own | Mask.filling(((0, 0, 0), (2, 9, 20)))
    expected = own.outline(3, neighbours, solid).runs
    monkeypatch.setattr(mask, "BATCH_RUNS", 1)
    np.testing.assert_array_equal(own.outline(3, neighbours, solid).runs, expected)


def test_the_report_is_the_same_in_parts(tmp_path, monkeypatch):
    save_nifti(tmp_path / "reference.nii", ball(SHAPE, (9, 9, 9), 6).astype(np.uint8))
    save_nifti(tmp_path / "prediction.nii", noise(SHAPE, 0.1).astype(np.uint8))
    run = segscore.evaluate(tmp_path / "reference.nii", tmp_path / "prediction.nii")

    def packed_views():
        packed = Blobs()
        embed_views(run, [], packed, jobs=1)
        return packed

    expected = packed_views()
    work_in_parts_of(101, monkeypatch)
    assert expected
    assert packed_views() == expected


def test_noise_takes_little_more_than_its_runs_its_surface_and_their_distances(tmp_path, monkeypatch):
    shape = (96, 96, 96)
    paths = tmp_path / "reference.nii", tmp_path / "prediction.nii"
    save_nifti(paths[0], ball(shape, (48, 48, 48), 12).astype(np.uint8))
    save_nifti(paths[1], noise(shape, 0.5).astype(np.uint8))
    work_in_parts_of(4096, monkeypatch)
    numbers(*paths)  # loads the kernels
    tracemalloc.start()
    try:
        numbers(*paths)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # Each of the three takes 4 bytes per voxel. The trace also counts 4 that a percentile reserves and hardly touches.
    assert peak_bytes / np.prod(shape) < 18
