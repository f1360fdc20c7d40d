"""The kernels of vessels beside slow and obvious ways to the same result."""

from itertools import cycle, product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize

from segscore.kernels.thinning import thin
from segscore.kernels.tubes import add_to_sections, mapped, nearest_balls
from segscore.masks.skeletons import _lee_thinned
from segscore.measures.vessels.space import frames_across

CORNERS, EDGES = (ndimage.generate_binary_structure(3, steps) for steps in (3, 2))
FACES = ndimage.generate_binary_structure(3, 1)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 256, 257, 4097, 5000])
@pytest.mark.parametrize("most_radius", [0, 8])
def test_the_nearest_ball_is_the_nearest_of_all(count, most_radius):
    random = np.random.default_rng(count)
    centres, radii = random.normal(size=(count, 3)).cumsum(axis=0), random.uniform(0, most_radius, count)
    points = np.concatenate([centres[::40], centres[::20] + random.normal(size=3) * 5, -99 * centres[-9:]])
    all_gaps = cdist(points, centres) - radii
    nearest, gaps = nearest_balls(points, centres, radii)
    assert np.array_equal(nearest, all_gaps.argmin(axis=1))
    assert gaps == pytest.approx(all_gaps.min(axis=1), abs=1e-9)


def test_sections_sum_and_span_the_points_near_their_planes():
    random = np.random.default_rng(0)
    points, centres = random.normal(size=(300, 3)), random.normal(size=(5, 3)) / 2
    frames, layers, turns = frames_across(centres), random.uniform(0.5, 1, 5), random.normal(size=(2, 8))
    firsts, stops = random.integers(0, 2, 300), random.integers(4, 6, 300)
    sums, extents = np.zeros((5, 6)), np.stack([np.full((5, 8), np.inf), np.full((5, 8), -np.inf)])
    add_to_sections(points, firsts, stops, centres, frames, layers, turns, sums, extents)
    for section in range(5):
        height, u, v = frames[section] @ (points[(firsts <= section) & (section < stops)] - centres[section]).T
        weights = np.maximum(1 - np.abs(height) / layers[section], 0)
        assert sums[section] == pytest.approx(np.array([u**0, u, v, u * u, u * v, v * v]) @ weights)
        along = np.stack([u, v], axis=1)[weights >= 0.5] @ turns
        assert extents[:, section] == pytest.approx(np.stack([along.min(axis=0), along.max(axis=0)]))


def test_mapping_is_a_matrix_product():
    points, matrix = np.split(np.random.default_rng(0).normal(size=(12, 3)), [9])
    assert mapped(points, matrix) == pytest.approx(points @ matrix)


def is_removable(voxels, index):
    around = voxels[tuple(slice(at - 1, at + 2) for at in index)].copy()
    background = ndimage.label(~around & EDGES, FACES)[0]
    around[1, 1, 1] = False
    return around.sum() > 1 and ndimage.label(around, CORNERS)[1] == 1 and len(set(background[FACES]) - {0}) == 1


@pytest.mark.parametrize("share", [0.4, 0.7, 0.95])
def test_thinning_takes_the_removable_voxels_of_one_side_after_another(share):
    expected = np.pad(np.random.default_rng(0).random((4, 5, 6)) < share, 1)
    found = expected.copy()
    thin(found.reshape(-1), np.flatnonzero(found), *found.shape[1:], np.arange(6), False)
    idle_sides = 0
    for axis, sign in cycle(product(range(3), (1, -1))):
        exposed = np.argwhere(expected & ~np.roll(expected, -sign, axis))
        idle_sides += 1
        for index in [index for index in exposed if is_removable(expected, index)]:
            if is_removable(expected, index):
                expected[tuple(index)], idle_sides = False, 0
        if idle_sides == 6:
            break
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("shape", [(1, 20, 20), (20, 1, 20), (2, 2, 9), (14, 15, 16)])
def test_lees_thinning_is_that_of_scikit_image(shape):
    random = np.random.default_rng(0)
    for blur, share in product([0, 1, 2], [0.2, 0.5, 0.8, 1]):
        field = ndimage.gaussian_filter(random.random(shape), blur)
        voxels = field <= np.quantile(field, share)
        assert np.array_equal(_lee_thinned(voxels), skeletonize(voxels))
