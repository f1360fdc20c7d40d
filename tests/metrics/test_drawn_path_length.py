"""Added path length on polygons, against analytic shapes and shapely's buffers."""

from math import acos, pi

import numpy as np
import pytest
import shapely
from contour_support import drawn, keyhole, on_slices, organ_row, rectangle, ring
from scipy.spatial.transform import Rotation

import segscore


def apl(files, pixel_mm=1.0, **options):
    row = organ_row(files, pixel_mm, metrics="apl apl_relative", **options)
    return row["apl"], row["apl_relative"]


@pytest.mark.parametrize(("pixel_mm", "points", "degrees"), [(0.5, 180, 0), (3, 2000, 0), (1, 400, 25)])
@pytest.mark.parametrize("shift", [2.2, 6])
def test_a_shifted_circle_needs_two_arcs_on_any_grid(tmp_path, pixel_mm, points, degrees, shift):
    radius, rotation = 25, Rotation.from_euler("xy", [degrees, degrees / 2], degrees=True).as_matrix()
    inside, outside = (acos((radius**2 + shift**2 - (radius + side) ** 2) / (2 * radius * shift)) for side in (-2, 2))
    circles = ring(radius, (0, 0), points), ring(radius, (shift, 0), points + 7, start=1)
    files = drawn(tmp_path, on_slices(circles[0], 1, 2, 3), on_slices(circles[1], 2, 3, 4), rotation)
    expected = 2 * 2 * radius * (inside + pi - outside) + 2 * pi * radius
    assert apl(files, pixel_mm) == pytest.approx((expected, expected / (6 * pi * radius)), rel=0.002)


@pytest.mark.parametrize("per_side", [(1, 1), (1, 300), (300, 1)])
def test_exactly_the_tolerance_is_matched_however_dense_the_vertices(tmp_path, per_side):
    sides = rectangle((0, 40), (0, 30), per_side[0]), rectangle((0, 42.4), (0, 30), per_side[1])
    files = drawn(tmp_path, *(on_slices(side + 0.1, 0) for side in sides))
    assert apl(files, tolerance=2.4)[0] == 0
    assert apl(files, tolerance=2.39)[0] == pytest.approx(30 - 2 * 2.39, abs=1e-4)


def test_a_contour_that_was_only_rounded_is_unedited(tmp_path):
    files = drawn(tmp_path, on_slices(ring(9, points=90), 0), on_slices(ring(9, points=90).round(2), 0))
    assert apl(files, tolerance=0) == (0, 0)


OUTER, INNER = rectangle((0.1, 40.1), (0.1, 30.1)), rectangle((10.1, 20.1), (10.1, 20.1))
CHANNEL = [(0.1, 0.1), (15, 0.1), (15, 10.1), *INNER[[0, 3, 2, 1]], (15.005, 10.1), (15.005, 0.1), *OUTER[1:]]
SPELLINGS = {
    "hole": [OUTER, INNER],
    "keyhole": [keyhole(OUTER, INNER[[0, 3, 2, 1]])],
    "keyhole that keeps its direction": [keyhole(OUTER, INNER)],
    "keyhole with a narrow channel": [np.array(CHANNEL)],
    "repeats": [OUTER, INNER, OUTER[::-1], np.tile(INNER, (2, 1))],
    "touching pieces": [rectangle((0.1, 25), (0.1, 30.1)), rectangle((25.004, 40.1), (0.1, 30.1), 7), INNER],
    "overlapping pieces": [rectangle((0.1, 28), (0.1, 30.1)), rectangle((25, 40.1), (0.1, 30.1)), INNER],
}


@pytest.mark.parametrize("contours", SPELLINGS.values(), ids=SPELLINGS)
def test_seams_are_no_outline(tmp_path, contours):
    files = drawn(tmp_path, [on_slices(contour, 0)[0] for contour in contours], on_slices(OUTER, 0))
    row = organ_row(files, metrics="apl apl_relative reference_volume_ml", convention="contour", tolerance=0)
    assert (row["apl"], row["apl_relative"], row["reference_volume_ml"]) == pytest.approx((40, 40 / 180, 2.75), 1e-4)


def test_failing_never_saves_effort(tmp_path):
    organ = on_slices(ring(5), 0, 1)
    missed = drawn(tmp_path / "missed", organ, {"other": on_slices(ring(3), 0, 1)})
    spurious = drawn(tmp_path / "spurious", {"organ": [], "other": organ}, organ)
    assert [*apl(missed, 3), *apl(spurious, 3)] == pytest.approx([20 * pi, 1] * 2, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_random_stars_against_buffers(tmp_path, seed):
    random = np.random.default_rng(seed)
    ours, theirs = (ring(random.uniform(8, 20, (count, 1)), points=count) for count in (37, 61))
    near = shapely.LinearRing(theirs).buffer(1.3, quad_segs=256)
    found, _ = apl(drawn(tmp_path, on_slices(ours, 0), on_slices(theirs, 0)), tolerance=1.3)
    assert found == pytest.approx((shapely.LinearRing(ours) - near).length, rel=1e-4)


def test_explain_gives_the_same_length(tmp_path):
    files = drawn(tmp_path, on_slices(ring(9), 0, 1), on_slices(ring(9, (4, 0)), 0, 1))
    assert set(segscore.explain(*files, spacing=1, metric="apl").to_frame()["apl"]) == {apl(files)[0]}


def test_a_cleaned_prediction_is_measured_as_cleaned(tmp_path):
    organ = on_slices(ring(20), 0) + on_slices(ring(10, (50, 0)), 0)
    files = drawn(tmp_path, organ, organ)
    assert apl(files, settings={"preprocessing.keep_largest": True})[0] == pytest.approx(20 * pi, rel=0.02)
