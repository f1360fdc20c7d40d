"""Slow, obvious twins of the surfel and mesh surfaces, on dense arrays."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from skimage.measure import find_contours, marching_cubes


def lorensen_triangles(mask, spacing):
    vertices, faces, _, _ = marching_cubes(mask.astype(np.float32), 0.5, method="lorensen")
    return (vertices.astype(float) * spacing)[faces]


def areas(triangles):
    return np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1) / 2


@cache
def cell_area(corners, spacing):
    """DeepMind's table by way of scikit-image: the classic triangles around the fewer corners."""
    cell = np.reshape(corners, (2,) * len(spacing))
    if len(spacing) == 2:
        if cell.sum() == 2 and cell[0, 0] != cell[1, 1]:
            return spacing[1] if cell[0, 0] == cell[0, 1] else spacing[0]
        return np.hypot(*spacing) / (1 if cell.sum() == 2 else 2)
    return areas(lorensen_triangles(~cell if cell.sum() > 4 else cell, spacing)).sum()


def surfels(mask, spacing):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (2,) * mask.ndim)
    windows = windows.reshape(*windows.shape[: mask.ndim], -1)
    mixed = windows.any(axis=-1) & ~windows.all(axis=-1)
    return np.argwhere(mixed) * spacing, np.array([cell_area(tuple(cell), spacing) for cell in windows[mixed]])


def surfel_sides(reference, prediction, spacing):
    """(distances, weights) in each direction."""
    (ours, our_areas), (theirs, their_areas) = surfels(reference, spacing), surfels(prediction, spacing)
    between = cdist(ours, theirs)
    return (between.min(axis=1), our_areas), (between.min(axis=0), their_areas)


def meshmetrics_mesh(mask, spacing):
    """Triangles, or in 2D segments."""
    if mask.ndim == 3:
        return lorensen_triangles(np.pad(mask, 1).T, spacing[::-1])[..., ::-1]
    lines = find_contours(np.pad(mask, 1).astype(float), 0.5, fully_connected="low")
    return np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines]) * spacing


def fan_mesh(mask, spacing):
    """scikit-image's mesh, with each patch of joined triangles in a cell replaced by a fan around its centre."""
    triangles, fans = lorensen_triangles(np.pad(mask, 1), (1, 1, 1)), []
    cells = {}
    for triangle in triangles:
        cells.setdefault(tuple(np.floor(triangle.mean(axis=0))), []).append(set(map(tuple, triangle)))
    for waiting in cells.values():
        while waiting:
            patch = [waiting.pop()]
            for member in patch:
                patch += [other for other in waiting if other & member]
                waiting = [other for other in waiting if not other & member]
            sides = [frozenset(member - {corner}) for member in patch for corner in member]
            centre = np.mean(list(set.union(*patch)), axis=0)
            rim = [[*side, centre] for side in sides if sides.count(side) == 1]
            fans += rim if len(patch) > 1 else [list(patch[0])]
    return np.array(fans) * spacing


def mesh_distances(points, mesh):
    """From every point to every side, and to every triangle that the point lies over."""
    nearest, count = np.inf, mesh.shape[1]
    over, normal = True, np.cross(mesh[:, 1] - mesh[:, 0], mesh[:, -1] - mesh[:, 0]) if count == 3 else None
    for corner in range(count):
        side, offset = mesh[:, (corner + 1) % count] - mesh[:, corner], points[:, None] - mesh[:, corner]
        share = np.clip((offset * side).sum(axis=2) / (side**2).sum(axis=1), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(offset - share[..., None] * side, axis=2))
        if count == 3:
            over = over & ((offset * np.cross(normal, side)).sum(axis=2) >= 0)
    if count == 3:
        nearest = np.where(over, np.abs((offset * normal).sum(axis=2)) / np.linalg.norm(normal, axis=1), nearest)
    return nearest.min(axis=1)


def mesh_sides(reference, prediction, spacing, mesher):
    meshes = mesher(reference, spacing), mesher(prediction, spacing)
    return [
        (
            mesh_distances(ours.mean(axis=1), theirs),
            areas(ours) if ours.shape[1] == 3 else np.linalg.norm(ours[:, 1] - ours[:, 0], axis=1),
        )
        for ours, theirs in (meshes, meshes[::-1])
    ]


def weighted_scores(sides, tolerance=2.0):
    def percentile(distances, weights):
        order = np.argsort(distances)
        return distances[order][np.searchsorted(np.cumsum(weights[order]) / weights.sum(), 0.95 - 1e-11)]

    distances, weights = map(np.concatenate, zip(*sides, strict=True))
    return {
        "hd": distances.max(),
        "hd95": max(percentile(*side) for side in sides),
        "assd": np.average(distances, weights=weights),
        "masd": np.mean([np.average(side[0], weights=side[1]) for side in sides]),
        "nsd": np.average(distances <= tolerance * (1 + 1e-6), weights=weights),
    }
