"""Every surface against brute force, and what must not change it."""

from itertools import product

import numpy as np
import pytest
import surface_oracles as oracle
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from support import SPACING, ball, blobs, edge_points, mask_pairs, save_nifti

import segscore
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.protocol.convention import PRESETS, Convention
from segscore.surfaces.measure import measure

METRICS = ["hd", "hd95", "assd", "masd", "nsd"]
SURFACES = ["voxel", "surfel", "mesh", "smooth"]


def scores(reference, prediction, spacing, convention, **options):
    result = segscore.evaluate(
        reference, prediction, spacing=spacing, convention=convention, metrics=METRICS, **options
    )
    return {metric: result.results.rows[0][metric] for metric in METRICS}


def measured(reference, prediction, convention, unknown=None, jobs=1):
    grid = Grid.bare(reference.shape, (0, 1, 2), "").with_spacing(SPACING)
    masks = Mask.from_dense(reference), Mask.from_dense(prediction)
    return measure(*masks, grid, convention, None if unknown is None else Mask.from_dense(unknown), jobs)


@given(mask_pairs(largest=9))
def test_surfels_equal_brute_force(pair):
    assert scores(*pair, "surfel") == pytest.approx(oracle.weighted_scores(oracle.surfel_sides(*pair)), abs=1e-10)


def test_every_cell_has_the_area_of_the_classic_triangles():
    for corners in list(product([False, True], repeat=8))[1:]:
        cell = np.reshape(corners, (2, 2, 2))
        found = measured(cell, cell, PRESETS["surfel"]).reference_to_prediction.weights
        np.testing.assert_allclose(found, oracle.surfels(cell, SPACING)[1], atol=1e-13)


@settings(max_examples=40)
@given(mask_pairs(largest=6))
def test_the_meshmetrics_preset_equals_brute_force_on_scikit_image_s_mesh(pair):
    expected = oracle.weighted_scores(oracle.mesh_sides(*pair, oracle.meshmetrics_mesh))
    assert scores(*pair, "meshmetrics") == pytest.approx(expected, abs=1e-8)
    if pair[0].ndim == 2:
        assert scores(*pair, "mesh") == pytest.approx(expected, abs=1e-8)


@settings(max_examples=25)
@given(mask_pairs(ndims=(3,), largest=5))
def test_the_mesh_equals_brute_force(pair):
    expected = oracle.weighted_scores(oracle.mesh_sides(*pair, oracle.fan_mesh))
    assert scores(*pair, "mesh") == pytest.approx(expected, abs=1e-8)


def test_the_mesh_is_exact_where_a_whole_shell_is_equally_near():
    shape, centre, spacing = (24, 24, 24), (11.5, 11.5, 11.5), (1, 1, 1)
    pair = ball(shape, centre, 1), ball(shape, centre, 11), spacing
    assert scores(*pair, "mesh") == pytest.approx(oracle.weighted_scores(oracle.mesh_sides(*pair, oracle.fan_mesh)))


@pytest.mark.parametrize("surface", ["surfel", "mesh", "smooth"])
@settings(max_examples=40)
@given(mask_pairs(), st.data(), st.sampled_from(["closed", "open"]))
def test_flips_and_axis_swaps_change_nothing(surface, pair, data, border):
    *masks, spacing = pair
    convention = f"{surface}(border={border})"
    order = data.draw(st.permutations(range(len(spacing))))
    flips = tuple(data.draw(st.sets(st.sampled_from(order))))
    turned = [np.ascontiguousarray(np.flip(mask, flips).transpose(order)) for mask in masks]
    found = scores(*turned, [spacing[axis] for axis in order], convention)
    assert found == pytest.approx(scores(*pair, convention), abs=1e-9, nan_ok=True)


def test_meshmetrics_follows_the_array_s_axes_not_its_memory(tmp_path):
    masks = [blobs((12, 13, 11), seed, smoothness=1) for seed in (1, 2)]
    expected = scores(*masks, SPACING, "meshmetrics")
    files = [save_nifti(tmp_path / f"{name}.nii.gz", mask) for name, mask in zip("ab", masks, strict=True)]
    assert scores(*map(np.asfortranarray, masks), SPACING, "meshmetrics") == pytest.approx(expected)
    assert scores(*files, None, "meshmetrics") == pytest.approx(expected)
    assert scores(*(mask[::-1] for mask in masks), SPACING, "meshmetrics")["assd"] != pytest.approx(expected["assd"])


@given(mask_pairs())
def test_simpleitk_measures_every_voxel_and_pymia_takes_its_means_from_there(pair):
    *masks, spacing = pair
    sides = [ndimage.distance_transform_edt(~other, spacing)[mask] for mask, other in (masks, masks[::-1])]
    means = {"assd": np.concatenate(sides).mean(), "masd": (sides[0].mean() + sides[1].mean()) / 2}
    found = scores(*pair, "simpleitk")
    assert found == pytest.approx(found | means | {"hd": max(side.max() for side in sides)})
    slabs = (*(mask[None] for mask in masks), (1.0, *spacing)) if len(spacing) == 2 else pair
    if masks[0].size < 400:
        assert scores(*pair, "pymia") == pytest.approx(oracle.weighted_scores(oracle.surfel_sides(*slabs)) | means)


@given(mask_pairs(ndims=(3,), largest=9), st.sampled_from([1, 2, 3]), st.sampled_from([1, 2, 3]))
def test_neighbours_choose_where_distances_start_and_end(pair, start, end):
    *masks, spacing = pair
    sides = [
        cdist(edge_points(mask, spacing, start), edge_points(other, spacing, end)).min(axis=1)
        for mask, other in (masks, masks[::-1])
    ]
    parts = {"neighbours": (6, 18, 26)[start - 1], "target_neighbours": (6, 18, 26)[end - 1]}
    assert scores(*pair, parts)["assd"] == pytest.approx(np.concatenate(sides).mean())


@pytest.mark.parametrize("name", PRESETS)
def test_no_preset_forgives_an_empty_mask_or_faults_a_perfect_one(name):
    mask = blobs((9, 10, 11), 3)
    assert scores(mask, 0 * mask, SPACING, name) == dict.fromkeys(METRICS, np.inf) | {"nsd": 0}
    assert scores(mask, mask, SPACING, name, tolerance=0) == dict.fromkeys(METRICS, 0) | {"nsd": 1}


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize("known", [[2, 3, 4], [3], [1, 4, 5]])
def test_unknown_voxels_leave_the_wall_of_the_known_slices_and_no_lid(surface, known):
    tubes = [np.broadcast_to(ball((30, 14), (16, 16), radius, SPACING[1:]), (7, 30, 14)) for radius in (9, 13)]
    unknown = np.ones(tubes[0].shape, bool)
    unknown[known] = False
    whole = measured(*tubes, Convention(surface=surface, percentile="area", border="open"))
    found = measured(*(tube & ~unknown for tube in tubes), PRESETS[surface], unknown)
    share = 0.02 if surface == "smooth" else 1e-6  # a lone slice is smoothed without its neighbours
    for ours, theirs in zip(found.sides, whole.sides, strict=True):
        assert ours.size == pytest.approx(theirs.size * len(known) / 7, rel=share)
        assert ours.distance_sum / ours.size == pytest.approx(theirs.distance_sum / theirs.size, rel=share)


@pytest.mark.parametrize("surface", SURFACES)
def test_with_an_open_border_a_full_image_has_no_surface(surface):
    full, part = np.ones((6, 6, 6), bool), ball((6, 6, 6), (3, 3, 3), 1.5)
    convention = f"{surface}(border=open)"
    assert scores(part, full, SPACING, convention) == dict.fromkeys(METRICS, np.inf) | {"nsd": 0}
    assert np.isnan(list(scores(full, full, SPACING, convention).values())).all()


@pytest.mark.parametrize("name", [*SURFACES, "meshmetrics", "pymia", "simpleitk"])
def test_threads_change_no_bit(name):
    masks = [blobs((70, 70, 40), seed, smoothness=1.5) > 0 for seed in (4, 5)]
    masks[1][:30] = False
    alone, together = (measured(*masks, PRESETS[name], jobs=jobs) for jobs in (1, 7))
    for ours, theirs in zip(alone.sides, together.sides, strict=True):
        np.testing.assert_array_equal(ours.distances, theirs.distances)


@pytest.mark.parametrize("name", [*SURFACES, "meshmetrics", "pymia", "simpleitk"])
def test_elements_lie_where_their_distances_say_and_can_be_chosen(name):
    sphere, dot = ball((24, 20, 10), (9, 10, 11), 7, SPACING), np.zeros((24, 20, 10), bool)
    dot[23, 0, 0] = True
    both = measured(sphere, dot, PRESETS[name])
    side = both.reference_to_prediction
    assert (np.diff(side.elements.keys) >= 0).all()
    from_dot = np.linalg.norm(side.positions - (23 * SPACING[0], 0, 0), axis=1)
    np.testing.assert_allclose(side.distances, from_dot, atol=np.linalg.norm(SPACING) / 2)
    np.testing.assert_allclose(np.average(side.positions, axis=0, weights=side.weights), (9, 10, 11), atol=0.35)

    half = both.part(lambda direction: direction.positions[:, 0] < 9)
    assert len(half.sides) == len(half.averaged.sides) == 1
    assert half.percentile(100) == side.distances[side.positions[:, 0] < 9].max()
    assert half.sides[0].positions[:, 0].max() < 9


@pytest.mark.parametrize(("name", "size"), [("surfel", 4000), ("mesh", 4000), ("smooth", 2000), ("simpleitk", 20_000)])
def test_a_mask_beyond_the_limits_is_refused_before_it_fills_the_memory(name, size):
    box = (0, 0, 0), (2, size, 3 * size)
    grid = Grid.bare(box[1], (0, 1, 2), "").with_spacing(SPACING)
    with pytest.raises(segscore.InputError, match="limited to"):
        measure(Mask.filling(box), Mask.filling(box), grid, PRESETS[name])
