"""The smooth surface: the voxels that it separates, its distances, and how near it comes to true shapes."""

import numpy as np
import pytest
import surface_oracles as oracle
from hypothesis import given, settings
from support import ball, mask_pairs

import segscore
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.surfaces.smooth import SmoothSurface

THICK = (5.0, 0.8, 0.8)


def placed_patches(mask, spacing):
    """Each patch's corners, in mm along the array's axes."""
    voxels = mask if mask.ndim == 3 else mask[None]
    grid = Grid.bare(voxels.shape, (0, 1, 2), "").with_spacing((1.0, *spacing)[-3:])
    vertices, corners, starts = SmoothSurface(Mask.from_dense(voxels), grid, None).elements.patches
    return np.split(vertices[corners][:, -mask.ndim :] * spacing, starts[1:-1])


def fan(corners):
    """Triangles, or in 2D the segment itself."""
    if len(corners) == 2:
        return corners[None]
    centres = np.broadcast_to(corners.mean(axis=0), corners.shape)
    return np.stack([corners, np.roll(corners, -1, axis=0), centres], axis=1)


def size(corners):
    return np.linalg.norm(corners[1] - corners[0]) if len(corners) == 2 else oracle.areas(fan(corners)).sum()


def scores(masks, spacing, convention, metrics=("hd", "hd95", "assd", "masd", "nsd")):
    row = segscore.evaluate(*masks, spacing=spacing, convention=convention, metrics=metrics).results.rows[0]
    return {metric: row[metric] for metric in metrics}


@settings(max_examples=30)
@given(mask_pairs(largest=7))
def test_distances_equal_brute_force_on_its_own_triangles(pair):
    *masks, spacing = pair
    surfaces = [placed_patches(mask, spacing) for mask in masks]
    sides = []
    for own, other in surfaces, surfaces[::-1]:
        centres, triangles = np.array([corners.mean(axis=0) for corners in own]), np.concatenate(list(map(fan, other)))
        sides.append((oracle.mesh_distances(centres, triangles), np.array(list(map(size, own)))))
    assert scores(masks, spacing, "smooth") == pytest.approx(oracle.weighted_scores(sides), abs=1e-8)


@settings(max_examples=30)
@given(mask_pairs(ndims=(3,), largest=6))
def test_it_winds_once_around_every_voxel_of_the_mask_and_around_no_other(pair):
    mask, _, spacing = pair
    triangles = np.concatenate(list(map(fan, placed_patches(mask, spacing))))
    centres = np.indices(mask.shape).reshape(3, -1).T * spacing
    a, b, c = np.moveaxis(triangles - centres[:, None, None], 2, 0)
    a, b, c = (side / np.linalg.norm(side, axis=-1, keepdims=True) for side in (a, b, c))
    solid_angles = 2 * np.arctan2((a * np.cross(b, c)).sum(axis=-1), 1 + (a * b + b * c + c * a).sum(axis=-1))
    np.testing.assert_allclose(solid_angles.sum(axis=1) / (4 * np.pi), mask.ravel(), atol=1e-6)


@pytest.mark.parametrize(("spacing", "limit_mm"), [((1.0, 1.0, 1.0), 0.1), (THICK, 0.2), ((0.5, 1.0), 0.12)])
def test_its_vertices_lie_on_a_sphere_or_a_circle(spacing, limit_mm):
    centre, radius = np.array([21.3, 20.1, 19.6])[: len(spacing)], 17.0
    mask = ball(np.ceil(np.divide(42, spacing)).astype(int), centre, radius, spacing)
    errors = np.linalg.norm(np.concatenate(placed_patches(mask, spacing)) - centre, axis=1) - radius
    assert np.sqrt(np.mean(errors**2)) < limit_mm
    assert abs(errors.mean()) < limit_mm / 4


def test_thick_slices_hardly_change_the_distances_between_spheres():
    random, errors = np.random.default_rng(0), {"mesh": [], "smooth": []}
    for _ in range(8):
        centre, radius = random.uniform(22, 27, 3), random.uniform(12, 18)
        masks = [ball((11, 62, 62), centre, own, THICK) for own in (radius, radius + 1.5)]
        for convention, own in errors.items():
            own.append([value - 1.5 for value in scores(masks, THICK, convention, ("hd95", "assd")).values()])
    assert (np.abs(errors["smooth"]).mean(axis=0) < 0.3 * np.abs(errors["mesh"]).mean(axis=0)).all()


def test_a_structure_in_one_slice_keeps_that_slice_s_thickness():
    disc = ball((3, 20, 20), (5, 8, 8), 2, THICK)
    heights = np.concatenate(placed_patches(disc, THICK))[:, 0]
    assert (heights.min(), heights.max()) == (2.5, 7.5)


@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), THICK, (1.0, 1.0)])
@pytest.mark.parametrize("growth_mm", [-0.3, 0.3, 2.5])
def test_the_sign_is_right_where_both_surfaces_pass_the_same_cells(spacing, growth_mm):
    shape, centre = np.ceil(np.divide(60, spacing)).astype(int), (30.2, 29.5, 28.9)[: len(spacing)]
    masks = [ball(shape, centre, 24 + grown, spacing) for grown in (0, growth_mm)]
    signed = scores(masks, spacing, "smooth", ["signed_distance"])["signed_distance"]
    assert signed == pytest.approx(growth_mm, abs=0.06)


@pytest.mark.parametrize("kept", [slice(None, 5), slice(4, None), slice(4, 6)])
def test_the_sign_is_right_where_an_open_border_cuts_the_surfaces(kept):
    masks = [ball((9, 60, 60), (20, 24, 24), radius, THICK)[kept] for radius in (15, 17)]
    found = scores(masks, THICK, "smooth(border=open)", ["signed_distance", "assd"])
    assert found["signed_distance"] == pytest.approx(found["assd"], abs=0.01)
