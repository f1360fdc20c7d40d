"""Kernels beside slow and obvious ways to the same result, at the sizes where their shortcuts begin and end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from support import blobs

from segscore.kernels.far import lower_squares, strip_tree
from segscore.kernels.find_runs import CHUNK_BYTES, find_changes
from segscore.kernels.keys import count_below, indices_of, key_of, keys_of
from segscore.kernels.near import REACH_COLUMNS, UNANSWERED, near_distances
from segscore.kernels.tree import CHILD, FIRST, STOP, build_tree, node_boxes
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.protocol.convention import PRESETS
from segscore.surfaces.cells import surface_cells
from segscore.surfaces.lattice_points import _near_steps
from segscore.surfaces.measure import measure
from segscore.surfaces.patch_surface import placed_mesh

SEEDS = st.integers(0, 2**16)
SPACINGS = st.tuples(*[st.sampled_from([0.05, 0.7, 1.0, 5.0])] * 3)


@st.composite
def sorted_keys(draw):
    """Scattered voxels or whole rows of them, also at negative indices."""
    extent = draw(st.tuples(*[st.sampled_from([1, 3, 12, 70])] * 3))
    indices = np.random.default_rng(draw(SEEDS)).integers(0, extent, (draw(st.sampled_from([1, 9, 150])), 3))
    firsts = keys_of(indices + draw(st.sampled_from([0, -7])))
    return np.unique(firsts[:, None] + np.arange(draw(st.sampled_from([1, 2, 20]))))


def nearest_distances(queries, targets, spacing):
    return cdist(indices_of(queries) * spacing, indices_of(targets) * spacing).min(axis=1)


@given(
    seed=SEEDS,
    word_count=st.sampled_from([1, 2, 8, 9, 10, 17, CHUNK_BYTES // 8 + 1, 3 * CHUNK_BYTES]),
    item_bytes=st.sampled_from([1, 2, 4, 8]),
    changing_share=st.sampled_from([0, 0.01, 1]),
)
def test_changes_are_where_an_item_differs_from_the_last_in_any_byte(seed, word_count, item_bytes, changing_share):
    random, count = np.random.default_rng(seed), 8 * word_count // item_bytes
    flipped_bits = (1 << random.integers(0, 8 * item_bytes, count, np.uint64)) * (random.random(count) < changing_share)
    items = np.bitwise_xor.accumulate(flipped_bits.astype(f"u{item_bytes}"))
    words = items.view(np.uint64)
    words.flags.writeable = False
    assert np.array_equal(find_changes(words, 8 * item_bytes), np.flatnonzero(np.append(1, items[1:] != items[:-1])))


@given(st.lists(st.integers(-5, 5)), st.integers(-6, 6))
def test_counting_below_equals_counting(keys, key):
    assert count_below(np.array(sorted(keys), np.int64), key) == sum(other < key for other in keys)


@given(sorted_keys(), sorted_keys(), SPACINGS)
def test_the_near_search_answers_rightly_or_says_that_it_does_not(queries, targets, spacing):
    distances, unanswered = near_distances(queries, targets, *_near_steps(spacing, is_flat=False))
    assert np.array_equal(unanswered, np.flatnonzero(distances == UNANSWERED))
    answered = distances != UNANSWERED
    np.testing.assert_allclose(distances[answered], nearest_distances(queries, targets, spacing)[answered], atol=1e-12)


@pytest.mark.parametrize("width", range(30, 39))
def test_the_near_search_sees_its_whole_reach_and_not_into_the_next_row(width):
    steps = _near_steps((1.0, 1.0, 1.0), is_flat=True)
    corner = key_of((0, 40, 0))  # out of reach, and where the rows begin
    for query, target in (width, width - REACH_COLUMNS), (width - REACH_COLUMNS, width):
        assert near_distances(np.array([query]), np.array([target, corner]), *steps)[0][0] == REACH_COLUMNS
    wrapped, _ = near_distances(np.array([width - 1]), np.array([key_of((0, 1, 0))]), *steps)
    assert wrapped[0] == UNANSWERED


@given(sorted_keys(), sorted_keys(), SPACINGS)
def test_the_far_search_lowers_only_what_is_higher(queries, targets, spacing):
    squares = np.resize([np.inf, 9.0], len(queries))
    expected = np.minimum(squares, nearest_distances(queries, targets, spacing) ** 2)
    largest = lower_squares(queries, *strip_tree(targets, spacing), spacing, squares)
    np.testing.assert_allclose(squares, expected, rtol=1e-12)
    assert largest == squares.max()


@given(sorted_keys(), SPACINGS, st.sampled_from([1, 5, 16]))
def test_a_tree_holds_each_key_in_one_small_leaf_and_its_boxes_are_tight(keys, spacing, leaf_size):
    order, nodes = build_tree(keys, spacing, leaf_size)
    leaves = [order[first:stop] for first, stop in nodes[nodes[:, CHILD] == 0][:, [FIRST, STOP]]]
    assert sorted(np.concatenate(leaves)) == list(range(len(keys)))
    assert all(1 <= len(leaf) <= leaf_size for leaf in leaves)
    points = indices_of(keys[order]).astype(float)
    held = [points[first:stop] for first, stop in nodes[:, [FIRST, STOP]]]
    assert np.array_equal(node_boxes(np.tile(points, 2), nodes), [[*own.min(axis=0), *own.max(axis=0)] for own in held])


@settings(max_examples=25)
@given(
    seed=SEEDS,
    spacing=SPACINGS,
    start=st.sampled_from([0, 30_000]),
    apart=st.sampled_from([0, 3, 500]),
    unit=st.sampled_from([1.0, 2.0**-80]),
)
def test_single_floats_never_rule_out_the_nearest_triangle(seed, spacing, start, apart, unit):
    """Far from the origin they are coarse, and in a tiny unit they underflow. The placed mesh uses none."""
    shape = (14, 15, 16)
    masks = [Mask.from_dense(blobs(shape, seed + side), (start, -start, start + side * apart)) for side in (0, 1)]
    grid = Grid.bare(shape, (0, 1, 2), "").with_spacing(spacing)
    first, second = (placed_mesh(surface_cells(mask, 3), grid, None) for mask in masks)
    found = measure(*masks, grid.with_spacing(np.multiply(spacing, unit)), PRESETS["mesh"]).reference_to_prediction
    np.testing.assert_allclose(found.distances / unit, first.distances_to(second, 1), atol=1e-8)
