"""A contour that runs round more than once encloses what one lap does."""

from math import pi

import numpy as np
import pytest
from contour_support import drawn, keyhole, on_slices, organ_row, rectangle, ring

ONCE = ring(12, points=48)
LAPS = {
    "twice": np.tile(ONCE, (2, 1)),
    "four times, each closed": np.tile(np.vstack([ONCE, ONCE[:1]]), (4, 1)),
    "there and back": np.vstack([ONCE, ONCE[:1], ONCE[::-1]]),
    "one and a half times": np.vstack([ONCE, ONCE[:24]]),
    "rounded the second time": np.vstack([ONCE, ONCE.round(2)]),
    "through other points": np.vstack([ONCE, ring(12, points=71, start=0.01)]),
}


@pytest.mark.parametrize("convention", ["voxel", "contour"])
@pytest.mark.parametrize("contour", LAPS.values(), ids=LAPS)
def test_further_laps_change_nothing(tmp_path, contour, convention):
    row = organ_row(drawn(tmp_path, on_slices(ONCE, 0), on_slices(contour, 0)), convention=convention, metrics="dice")
    assert row["dice"] == pytest.approx(1, abs=1e-4)


def test_a_triangle_twice(tmp_path):
    triangle = rectangle((0.1, 9.3), (0.2, 7.1))[:3]
    assert organ_row(drawn(tmp_path, on_slices(triangle, 0), on_slices(np.tile(triangle, (2, 1)), 0)))["dice"] == 1


@pytest.mark.parametrize("direction", [1, -1])
def test_a_thin_wall_with_a_keyhole_is_no_second_lap(tmp_path, direction):
    wall = on_slices(keyhole(ring(20), np.roll(ring(19.5)[::direction], direction < 0, axis=0)), 0)
    row = organ_row(drawn(tmp_path, wall, wall), convention="contour", metrics="reference_volume_ml")
    assert row["reference_volume_ml"] == pytest.approx(pi * (20**2 - 19.5**2) * 0.0025, rel=1e-3)
