"""The mean signed distance by part, against shapes whose error is known."""

from itertools import product

import nibabel
import numpy as np
import pytest
from geometry_support import Stack
from scipy.spatial.transform import Rotation
from support import ball, blobs

import segscore
from segscore.measures.surface_parts import SHIFTS, SIDES

THIN, THICK, THICKER = (1, 1, 1), (0.8, 0.8, 3), (0.8, 0.8, 5)
TILTED = Rotation.from_euler("xyz", (25, -35, 15), degrees=True).as_matrix()
# A ball's sides are the faces of a cube seen from its centre, which face their axis by this much on average.
FACING = 3 * np.sqrt(2) * np.arctan(np.sqrt(0.5)) / np.pi


def parts(reference, prediction, column="signed_mm", **options):
    result = segscore.evaluate(reference, prediction, signed_distances=True, metrics="dice", **options)
    return {row["part"]: row[column] for row in result.details["signed_distances"].rows}


def image(voxels, affine):
    return nibabel.Nifti1Image(voxels.astype(np.uint8), affine)


def mean_of_balls(axes, radius=18, grown=0, shift=(0, 0, 0), column="signed_mm", draws=5):
    """Over balls whose centres are spread evenly across a slice, as patients' are."""
    affine = np.eye(4)
    affine[:3, :3] = axes
    shape = np.ceil(2 * (radius + 9) * np.linalg.norm(np.linalg.inv(axes), axis=1)).astype(int)
    found = []
    for draw in range(draws):
        centre = shape / 2 + np.array([0.37, 0.61, 1 / draws]) * (draw + 0.5) % 1
        points = (np.moveaxis(np.indices(shape), 0, -1) - centre) @ axes.T
        masks = np.linalg.norm(points, axis=-1) < radius, np.linalg.norm(points - shift, axis=-1) < radius + grown
        found.append(parts(*(image(mask, affine) for mask in masks), column))
    return {part: np.mean([own[part] for own in found]) for part in found[0]}


GRIDS = {
    "thin": (np.diag(THIN), 0.05),
    "thick": (np.diag(THICK), 0.07),
    "thicker": (np.diag(THICKER), 0.12),
    "oblique": (TILTED * THICK, 0.07),
    "sheared": (np.array([[1, 0, 0], [0, 1, 0.8], [0, 0, 2]]), 0.07),
}


@pytest.mark.parametrize(("axes", "within"), GRIDS.values(), ids=GRIDS)
def test_a_ball_grown_by_1_mm_is_1_mm_too_large_on_every_side(axes, within):
    found = mean_of_balls(axes, grown=1)
    assert found["whole"] == pytest.approx(1, abs=0.03)
    assert [found[side] for side in SIDES] == pytest.approx([1] * 6, abs=within)
    assert [found[shift] for shift in SHIFTS] == pytest.approx([0] * 3, abs=within)


@pytest.mark.parametrize(("axes", "within"), GRIDS.values(), ids=GRIDS)
def test_a_ball_shifted_by_2_mm_is_shifted_by_2_mm(axes, within):
    found = mean_of_balls(axes, shift=(0, 0, 2))
    expected = dict.fromkeys(found, 0) | {"superior": 2 * FACING, "inferior": -2 * FACING, "shift superior": 2}
    assert found == pytest.approx(expected, abs=2 * within)


def test_the_names_follow_ras_and_large_errors_hold_too():
    found = mean_of_balls(np.diag([-1, 1, 2]), grown=-3, shift=(2, -1, 0), draws=3)
    assert [found[part] for part in ("whole", *SHIFTS)] == pytest.approx([-3, 2, -1, 0], abs=0.2)
    assert found["left"] < found["right"]


def test_the_area_is_that_of_the_smooth_surface():
    found = mean_of_balls(np.diag(THICK), column="area_mm2", draws=2)
    assert found["whole"] == pytest.approx(4 * np.pi * 18**2, rel=0.02)
    assert sum(found[side] for side in SIDES) == pytest.approx(found["whole"])


def test_uneven_slices_count_by_their_place(tmp_path):
    scan = Stack(heights=(*range(0, 14), *range(14, 32, 2)), shape=(40, 30, 0))
    points = scan.lps(np.argwhere(np.ones(scan.shape))).reshape(*scan.shape, 3)
    distances = np.linalg.norm(points - scan.lps([[20, 15, 13.7]])[0], axis=-1)
    scan.save_series(tmp_path / "ct")
    files = [scan.save_seg(tmp_path / f"{radius}.dcm", {"ball": distances < radius}) for radius in (11, 12)]
    found = parts(*files)
    assert [found[part] for part in ("whole", "inferior", "superior")] == pytest.approx([1] * 3, abs=0.25)


def cylinder(first, stop):
    voxels = np.zeros((50, 50, 24), bool)
    voxels[..., first:stop] = ball((50, 50), (24.3, 25.1), 20)[..., None]
    return image(voxels, np.diag([1, 1, 3, 1]))


def test_a_slice_too_many_is_an_error_of_one_side_alone():
    found = parts(cylinder(4, 18), cylinder(4, 19))
    assert found.pop("superior") == pytest.approx(3, abs=0.15)  # the rim is rounded
    assert [found[side] for side in SIDES[:5]] == pytest.approx([0] * 5, abs=0.03)


def test_the_face_that_the_image_cuts_is_no_side():
    assert parts(cylinder(4, 24), cylinder(5, 22)).keys() == {"whole", *SIDES[:5], *SHIFTS[:2]}


def test_an_island_and_a_hole_move_no_wall():
    reference = ball((60, 40, 40), (20, 20, 20), 12)
    prediction = reference & ~ball((60, 40, 40), (22, 20, 20), 3) | ball((60, 40, 40), (50, 20, 20), 4)
    assert set(parts(image(reference, np.eye(4)), image(prediction, np.eye(4))).values()) == {0}


def test_the_stored_orientation_changes_nothing():
    masks = [
        image(blobs((22, 25, 14), 3, smoothness=smoothness), np.diag([0.8, 1.1, 2.5, 1])) for smoothness in (2, 2.6)
    ]
    masks_of_ties = [image(ball((21, 21, 21), (10, 10, 10), radius), np.eye(4)) for radius in (6, 8)]
    for pair in (masks, masks_of_ties):
        expected = parts(*pair)
        for order, signs in product([(0, 1, 2), (2, 0, 1), (1, 0, 2)], [(1, -1, 1), (-1, 1, -1)]):
            turned = (mask.as_reoriented(np.column_stack([order, signs])) for mask in pair)
            assert parts(*turned) == pytest.approx(expected, abs=1e-9)


def test_a_picture_has_no_sides_and_a_missed_structure_no_rows():
    small, large = (ball((90, 90), (44.2, 45.4), radius) for radius in (30, 32))
    assert parts(small, large) == pytest.approx({"whole": 2}, abs=0.05)
    assert parts(small, large, "area_mm2")["whole"] == pytest.approx(2 * np.pi * 31, rel=0.06)
    assert parts(small, np.zeros_like(small)) == parts(small, large & ~small) == {}
