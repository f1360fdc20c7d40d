import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import euler_number
from skimage.morphology import skeletonize
from support import ball, blobs, mask_pairs

import segscore
from segscore.masks.components import betti_numbers, components
from segscore.masks.mask import Mask
from segscore.masks.skeletons import centreline

BRANCHES = ("brachiocephalic_trunk", "common_carotid_artery_left", "subclavian_artery_left", "celiac_trunk")


def as_mask(dense):
    return Mask.from_dense(dense if dense.ndim == 3 else dense[None])


@given(mask_pairs(), st.sampled_from([6, 26]))
def test_pieces_loops_and_cavities_equal_scipy_and_scikit_image(pair, neighbours):
    dense = pair[0]
    inner, outer = (dense.ndim, 1) if neighbours == 26 else (1, dense.ndim)
    labels, pieces = ndimage.label(dense, ndimage.generate_binary_structure(dense.ndim, inner))
    enclosed = ndimage.label(~np.pad(dense, 1), ndimage.generate_binary_structure(dense.ndim, outer))[1] - 1
    expected = (
        (pieces, pieces + enclosed - euler_number(dense, inner), enclosed) if dense.ndim == 3 else (pieces, enclosed, 0)
    )
    assert betti_numbers(as_mask(dense), dense.ndim, neighbours) == expected
    sizes = [piece.count for piece in components(as_mask(dense), dense.ndim, neighbours)]
    assert sizes == np.bincount(labels.ravel())[1:].tolist()


@given(mask_pairs())
def test_a_centreline_keeps_the_pieces_and_loops_of_the_filled_mask(pair):
    dense = ndimage.binary_fill_holes(pair[0]) if pair[0].ndim == 3 else pair[0]
    line = centreline(as_mask(pair[0]), dense.ndim)
    assert betti_numbers(line, dense.ndim) == betti_numbers(as_mask(dense), dense.ndim)
    assert not line - as_mask(dense)


def forked(width):
    """A trunk with a side branch 25 voxels long. scikit-image erases the even widths."""
    trunk, side = np.zeros((2, 60, 50, 16), bool)
    trunk[2:58, 2 : 6 + width, 2 : 6 + width] = True
    side[28 : 28 + width, 2 : 31 + width, 4 : 4 + width] = True
    return trunk | side, trunk


@pytest.mark.parametrize("width", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_a_lost_side_branch_is_counted_and_located_at_any_width(width, order):
    whole, trunk = (np.ascontiguousarray(mask.transpose(order)) for mask in forked(width))
    result = segscore.evaluate(whole, trunk, spacing=(1, 1, 1), task="vessel")
    row = result.results.rows[0]
    assert (row["branches"], row["branches_missed"]) == (1, 1)
    (lost,) = (branch for branch in result.details["branches"].rows if branch["status"] == "missed")
    assert (whole & ~trunk)[tuple(round(lost[axis]) for axis in ("x_mm", "y_mm", "z_mm"))]
    assert lost["length_mm"] == pytest.approx(25, abs=6)
    assert 0.5 < row["centreline_found"] < 0.8
    assert segscore.cldice(whole, whole) == 1


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("slope", [0, 0.3, 1])
def test_the_centreline_of_a_flat_band_is_one_line_down_its_middle(ndim, slope):
    rows, columns = np.ogrid[:150, :100]
    offsets = rows - 20 - slope * columns
    line = centreline(as_mask(abs(offsets) < 8), ndim).indices()
    assert 70 < len(line) < 125
    middle = line[(line[:, 2] > 15) & (line[:, 2] < 85)]
    assert abs(offsets[middle[:, 1], middle[:, 2]]).max() <= 2


def test_spurs_are_pruned_in_millimetres():
    whole, _ = forked(3)

    def branches(step_mm):
        return segscore.score("branches", whole, whole, spacing=(1, step_mm, 1))

    assert (branches(1), branches(0.1)) == (1, 0)


@pytest.mark.parametrize("shape", [(60, 70), (30, 34, 26)])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_the_published_cldice_is_that_of_scikit_images_skeletons(shape, layout):
    reference, prediction = (np.asarray(blobs(shape, seed) > 0, order=layout) for seed in (1, 2))
    found, right = (
        other[skeletonize(mask.copy("C"))].mean() for mask, other in ((reference, prediction), (prediction, reference))
    )
    published = segscore.cldice(reference, prediction, settings={"tubes.cldice": "published"})
    assert published == pytest.approx(2 * found * right / (found + right))


def test_betti_errors_of_a_ball_against_a_shell_with_an_island():
    solid = ball((30, 30, 30), (15, 15, 15), 9)
    shell = solid & ~ball((30, 30, 30), (15, 15, 15), 4)
    shell[0, 0, 0] = True
    row = segscore.evaluate(solid, shell, spacing=(1, 1, 1), task="vessel").results.rows[0]
    assert [row[name] for name in ("betti0_error", "betti1_error", "betti2_error", "prediction_components")] == [
        1,
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("lost", BRANCHES)
def test_a_branch_deleted_from_a_real_aorta_is_found_unaided(shared, lost):
    names = ("aorta", "superior_mesenteric_artery", *BRANCHES)
    images = {name: nibabel.load(shared / f"data/aorta-dissection/{name}.nii.gz") for name in names}
    parts = {name: np.asanyarray(image.dataobj) > 0 for name, image in images.items()}
    whole = np.any(list(parts.values()), axis=0)
    pair = (
        nibabel.Nifti1Image(mask.astype(np.uint8), images["aorta"].affine) for mask in (whole, whole & ~parts[lost])
    )
    result = segscore.evaluate(*pair, task="vessel", hotspots=True)
    spot = result.details["hotspots"].rows[0]
    assert result.results.rows[0]["branches_missed"] >= 1
    assert spot["kind"] == "missing"
    assert parts[lost][spot["i"], spot["j"], spot["k"]]


def test_another_models_aorta_has_no_missed_branch(shared):
    folder = shared / "data/aorta-dissection"
    assert segscore.score("branches_missed", folder / "aorta.nii.gz", folder / "organ_aorta_T264.nii.gz") == 0
