"""A smooth line through the middle of a trunk.

A skeleton is jagged, runs off to the rim of a cut end, and keeps to one lumen of a dissection. So it only starts the
line, which is then moved to the centroids of the sections across it, several times over.
"""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.keys import indices_of
from segscore.kernels.tubes import nearest_balls
from segscore.measures.vessels.sections import Line, Sections
from segscore.measures.vessels.space import lengths_along
from segscore.measures.vessels.tree import TRUNK, Tree

_ROUNDS = 5
_STEPS_PER_RADIUS = 6
_SMOOTHING_RADII = 0.7  # bends that are much shorter than 2π times this are smoothed away
_WHOLE_SHARE = 0.88  # of the area half a radius farther in; an end section with less is cut short by the vessel's end
_ROUND_ELONGATION = 0.1
_DIRECTION_COUNT, _ACROSS_COSINE = 600, 0.05  # such directions lie about 6° apart
_THIRD_DIFFERENCE = (-1.0, 3.0, -3.0, 1.0)


def fitted_centreline(tree: Tree) -> Line | None:
    """From the first whole section of the trunk to the last. None for a shape that is no longer than it is wide."""
    skeleton, space = tree.skeleton, tree.skeleton.space
    trunk = tree.limbs[TRUNK].nodes
    nodes = _without_rim_ends(skeleton.points[trunk], skeleton.radii[trunk])
    points, radii = skeleton.points[trunk[nodes]], skeleton.radii[trunk[nodes]]
    radius_mm = float(np.median(radii))
    if lengths_along(points)[-1] < max(radius_mm, 3 * space.finest_mm):
        return None
    step_mm = max(radius_mm / _STEPS_PER_RADIUS, space.finest_mm)
    smoothing_steps = max(_SMOOTHING_RADII * radius_mm, np.abs(space.widest_steps[3 - space.ndim :]).max()) / step_mm

    def line_through(centres: Floats) -> Line:
        return Line(centres, radii[nearest_balls(centres, points, np.zeros(len(points)))[0]])

    voxels, steps = _sample_of_trunk(tree, step_mm)
    centres = _at_even_steps(points, step_mm)
    centres = _smoothed(centres, np.ones(len(centres)), 1.5 * smoothing_steps)
    reach = max(round(radius_mm / step_mm), 2)
    for _ in range(_ROUNDS):
        line = line_through(_extended(_at_even_steps(centres, step_mm), reach))
        sections = Sections(line, voxels, steps, space.ndim)
        whole = _whole_sections(sections.areas, max(reach // 2, 2))
        if whole.stop - whole.start < len(_THIRD_DIFFERENCE):
            break
        centres = _smoothed(sections.centroids[whole], _trust(sections, whole), smoothing_steps)
    return line_through(_at_even_steps(centres, step_mm))


def straight_centreline(tree: Tree) -> Line:
    """For a 3D piece that is too short to show its course. A tube, however short, looks narrowest along its axis."""
    skeleton, space = tree.skeleton, tree.skeleton.space
    radius_mm = float(skeleton.radii.max())
    step_mm = max(radius_mm / _STEPS_PER_RADIUS, space.finest_mm)
    voxels, steps = _sample_of_trunk(tree, step_mm)
    middle, directions = voxels.mean(axis=0), _even_directions()
    widths_mm = np.array([np.ptp(voxels @ direction) for direction in directions])
    is_across = np.abs(directions @ directions.T) < _ACROSS_COSINE
    axis = directions[(is_across * widths_mm).max(axis=1).argmin()]
    places = (voxels - middle) @ axis
    centres = _at_even_steps(middle + np.outer([places.min(), places.max()], axis), step_mm)
    radii = np.full(len(centres), radius_mm)
    whole = _whole_sections(Sections(Line(centres, radii), voxels, steps, space.ndim).areas, 2)
    if whole.stop - whole.start < 2:
        return Line(centres, radii)
    return Line(centres[whole], radii[whole])


def _even_directions() -> Floats:
    """Unit vectors on a golden spiral over half of the sphere."""
    numbers = np.arange(_DIRECTION_COUNT)
    heights, angles = (numbers + 0.5) / _DIRECTION_COUNT, numbers * np.pi * (3 - 5**0.5)
    spans = np.sqrt(1 - heights**2)
    return np.stack([heights, spans * np.cos(angles), spans * np.sin(angles)], axis=1)


def _without_rim_ends(points: Floats, radii: Floats) -> Ints:
    """The nodes from the first to the last that does not lie beside a much larger ball."""
    nearest, _ = nearest_balls(points, points, 2 * radii)
    kept = np.flatnonzero(radii >= 0.7 * radii[nearest])
    return np.arange(kept[0], kept[-1] + 1)


def _sample_of_trunk(tree: Tree, step_mm: float) -> tuple[Floats, Floats]:
    """The trunk's voxels on a lattice that is about as fine as the line, and the steps of that lattice."""
    space = tree.skeleton.space
    solid = tree.skeleton.pieces_with(tree.body_of(TRUNK))
    strides = np.maximum(step_mm // np.linalg.norm(space.widest_steps, axis=1), 1).astype(np.int64)
    strides[: 3 - space.ndim] = 1
    keys = solid.keys()
    voxels = space.points(keys[((indices_of(keys) - solid.box[0]) % strides == 0).all(axis=1)])
    return voxels[tree.limbs_at(voxels) == TRUNK], space.widest_steps * strides[:, None]


def _at_even_steps(points: Floats, step_mm: float) -> Floats:
    places = lengths_along(points)
    even = np.linspace(0, places[-1], max(round(places[-1] / step_mm) + 1, len(_THIRD_DIFFERENCE)))
    return np.stack([np.interp(even, places, coordinate) for coordinate in points.T], axis=1)


def _extended(centres: Floats, count: int) -> Floats:
    steps = np.arange(1, count + 1)[:, None]
    before, after = centres[0] + steps * (centres[0] - centres[1]), centres[-1] + steps * (centres[-1] - centres[-2])
    return np.concatenate([before[::-1], centres, after])


def _whole_sections(areas: Floats, reach: int) -> slice:
    def count_cut_short(inwards: Floats) -> int:
        farther_in = np.lib.stride_tricks.sliding_window_view(np.append(inwards, np.zeros(reach)), reach + 1)
        return int((inwards > _WHOLE_SHARE * farther_in.max(axis=1)).argmax())

    return slice(count_cut_short(areas), len(areas) - count_cut_short(areas[::-1]))


def _trust(sections: Sections, whole: slice) -> Floats:
    """A section through a sac is not round, and one through an aneurysm is wide. Neither should bend the line."""
    diameters = sections.area_diameters[whole]
    roundness = 1 / (1 + (sections.elongations[whole] / _ROUND_ELONGATION) ** 2) ** 2
    usual_mm = np.median(diameters[diameters > 0]) if diameters.any() else 1.0
    trust = np.minimum(roundness / np.median(roundness), 1) * (usual_mm / np.maximum(diameters, usual_mm)) ** 4
    return np.where(diameters > 0, trust, 0) + 1e-6


def _smoothed(points: Floats, weights: Floats, smoothing_steps: float) -> Floats:
    """Whittaker's smoother. It penalises changes of curvature, so an arch keeps its radius."""
    from scipy.linalg import solveh_banded

    count, order = len(points), len(_THIRD_DIFFERENCE) - 1
    bands = np.zeros((order + 1, count))
    for first, factor in enumerate(_THIRD_DIFFERENCE):
        for band, other in enumerate(_THIRD_DIFFERENCE[first:]):
            bands[band, first : first + count - order] += factor * other * smoothing_steps ** (2 * order)
    bands[0] += weights
    return np.asarray(solveh_banded(bands, points * weights[:, None], lower=True), float)
