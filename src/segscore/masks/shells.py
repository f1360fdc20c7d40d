"""Triangles as closed shells, which have an inside whichever way their normals point."""

from typing import NamedTuple

import numpy as np

from segscore.base.errors import InputError
from segscore.base.limits import MAX_LABELS
from segscore.base.types import Floats, Ints

SAME_POINT_MM = 1e-4
MAX_OPEN_SHARE = 0.25  # the area of all openings, as a share of the surface's


class Shells(NamedTuple):
    """Every edge belongs to an even number of triangles."""

    points: Floats  # (n, 3)
    triangles: Ints  # (m, 3)
    numbers: Ints  # of each triangle's shell
    openings: int = 0  # how many were closed

    @staticmethod
    def empty() -> "Shells":
        return Shells(np.empty((0, 3)), np.empty((0, 3), np.int64), np.empty(0, np.int64))


def closed_shells(points: Floats, triangles: Ints) -> Shells:
    """Equal points become one, and each opening gets a lid. Raises InputError if the surface is too open for that."""
    if not len(triangles):
        return Shells.empty()
    firsts, merged, _ = _distinct_rows(np.rint(points / SAME_POINT_MM))
    points, triangles = points[firsts], np.sort(merged[triangles], axis=1)
    triangles = triangles[np.diff(triangles, axis=1).all(axis=1)]
    shell_of = _pieces(_edges(triangles), len(points))
    triangles = _without_repeats(triangles, shell_of)
    numbers = shell_of[triangles[:, 0]]
    if len(np.unique(numbers)) > MAX_LABELS:
        raise InputError(f"has over {MAX_LABELS:,} separate pieces. Merge its points, or remove its specks.")

    keys, counts = np.unique(_edges(triangles) @ (len(points), 1), return_counts=True)
    rims = np.column_stack(np.divmod(keys[counts % 2 == 1], len(points)))
    centres, lid_of = _centres_of_rims(rims, points)
    all_points, lids = np.concatenate([points, centres]), np.column_stack([rims, len(points) + lid_of])
    if not len(triangles) or _area(all_points, lids) > MAX_OPEN_SHARE * _area(points, triangles):
        raise InputError(
            "is too open a surface to have an inside. Merge its nearby points and fill its holes, as with Clean and "
            "Fill holes in 3D Slicer's Surface Toolbox. If the file was cut short, copy it again."
        )
    return Shells(all_points, np.concatenate([triangles, lids]), np.append(numbers, shell_of[rims[:, 0]]), len(centres))


def _distinct_rows(rows: Floats | Ints) -> tuple[Ints, Ints, Ints]:
    """The first of each, which of those each row is, and how often each occurs. `np.unique` takes far longer."""
    order = np.lexsort(rows.T)
    is_first = np.ones(len(rows), bool)
    is_first[1:] = np.diff(rows[order], axis=0).any(axis=1)
    inverse = np.empty(len(rows), np.int64)
    inverse[order] = np.cumsum(is_first) - 1
    return order[is_first], inverse, np.bincount(inverse)


def _edges(triangles: Ints) -> Ints:
    return triangles[:, [0, 1, 1, 2, 0, 2]].reshape(-1, 2)


def _pieces(edges: Ints, point_count: int) -> Ints:
    """The number of each point's connected piece."""
    from scipy.sparse import coo_array  # slow to load
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), (point_count, point_count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _without_repeats(triangles: Ints, shell_of: Ints) -> Ints:
    """A wall that two parts both have lies inside their union. A shell that is there twice as a whole counts once."""
    firsts, _, counts = _distinct_rows(triangles)
    shells, is_single = shell_of[triangles[firsts, 0]], counts % 2 == 1
    kept: Ints = firsts[is_single | ~np.isin(shells, shells[is_single])]
    return triangles[kept]


def _centres_of_rims(rims: Ints, points: Floats) -> tuple[Floats, Ints]:
    """The centre of each opening, and the opening of each edge of a rim."""
    openings, opening_of = np.unique(_pieces(rims, len(points))[rims[:, 0]], return_inverse=True)
    lengths = np.linalg.norm(points[rims[:, 0]] - points[rims[:, 1]], axis=1, keepdims=True)
    sums, totals = np.zeros((len(openings), 3)), np.zeros((len(openings), 1))
    np.add.at(sums, opening_of, points[rims].mean(axis=1) * lengths)
    np.add.at(totals, opening_of, lengths)
    return sums / totals, opening_of


def _area(points: Floats, triangles: Ints) -> float:
    first, second, third = points[triangles.T]
    return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2)
