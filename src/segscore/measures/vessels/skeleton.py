"""A mask's skeleton as a graph, each of whose nodes is the centre of the largest ball that fits there."""

from itertools import product

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.keys import indices_of, key_of, keys_of
from segscore.kernels.tubes import nearest_balls
from segscore.masks.components import component_labels
from segscore.masks.mask import Mask
from segscore.masks.skeletons import centreline, without_cavities
from segscore.measures.vessels.space import Space, frames_across, lengths_along

_HALF_OF_NEIGHBOURS = [step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
# A gap up to this share of the vessel's radius is a dissection's flap, or the seam between two labels.
GAP_SHARE = 0.8
# A lumen is flat if it reaches this far in all directions along the flap: in its own radii, and in the vessel's.
_FLAT_RADII, _FLAT_USUAL_RADII = 1.2, 0.8
_MOST_CUTS = 7
_WIDTH_PLACES, _WIDTH_TURNS, _WIDTH_STEPS = 9, 8, 48


class Skeleton:
    """It may hold loops. `solid` is the mask in the pose of the space, with its cavities filled."""

    def __init__(self, mask: Mask, space: Space) -> None:
        self.space = space
        self.solid = mask.derived(Mask.in_pose, space.pose).derived(without_cavities, space.ndim)
        cuts = _cuts_to_cubes(space)
        cube_keys = centreline(_cut_up(self.solid, cuts), space.ndim).keys()
        indices = indices_of(cube_keys) / cuts
        self.keys, self.points = keys_of(indices.round().astype(np.int64)), space.points_at(indices)
        self.outside = space.points_around(self.solid)
        nearest_wall, self.radii = nearest_balls(self.points, self.outside, np.zeros(len(self.outside)))
        self._piece_of_run = self.solid.derived(component_labels, space.ndim, 26)[0]
        self._pieces = self._piece_of_run[np.searchsorted(self.solid.runs[:, 0], self.keys, side="right") - 1]
        links = np.concatenate([_links_along(step, cube_keys) for step in _HALF_OF_NEIGHBOURS])
        self.is_free_end: Bools = np.bincount(links.ravel(), minlength=len(self.keys)) <= 1
        self._walls, self.links = self.outside[nearest_wall], np.concatenate([links, self._bridges()])

    def links_across_flaps(self) -> Ints:
        """Links from the nodes of a flat lumen to a lumen just beyond its wall."""
        if self.space.ndim == 2:
            return np.empty((0, 2), np.int64)
        frames = frames_across(self._walls - self.points)
        usual_mm = np.average(self.radii, weights=self.radii**2)
        spans_mm = np.maximum(_FLAT_RADII * self.radii, _FLAT_USUAL_RADII * usual_mm)
        flat = np.flatnonzero(self.holds(self.points[:, None] + spans_mm[:, None, None] * _rays(frames, 4)).all(axis=1))
        depths = self.radii[flat, None] + usual_mm * np.array([GAP_SHARE / 2, GAP_SHARE])
        probes = self.points[flat, None] + np.hstack([depths, -depths])[..., None] * frames[flat, :1]
        is_lumen = self.holds(probes)
        nodes, (beyond, gaps) = flat[is_lumen.nonzero()[0]], nearest_balls(probes[is_lumen], self.points, self.radii)
        apart_mm = np.linalg.norm(self.points[nodes] - self.points[beyond], axis=1)
        is_other = (gaps < self.radii[beyond]) & (
            apart_mm >= self.radii[nodes] + self.radii[beyond] - self.space.finest_mm
        )
        is_lumen_too = self.radii[beyond] >= self.radii[nodes] / 2
        links: Ints = np.stack([nodes, beyond], axis=1)[is_other & is_lumen_too & (nodes != beyond)]
        return links

    def holds(self, points: Floats) -> Bools:
        return self.solid.contains(self.space.keys_at(points.reshape(-1, 3))).reshape(points.shape[:-1])

    def _bridges(self) -> Ints:
        """A link from each long piece to a larger one that it nearly touches. A speck stays apart."""
        sizes, widest = np.bincount(self._pieces, self.radii**2), self.radii.max()
        is_long = np.bincount(self._pieces) * self.space.finest_mm >= widest
        pieces = [piece for piece in np.argsort(-sizes, kind="stable") if is_long[piece]]
        larger, bridges = np.empty(0, np.int64), []
        for piece in pieces:
            own = np.flatnonzero(self._pieces == piece)
            if len(larger):
                nearest, clearances = self.clearances(own, larger)
                closest = (clearances - self.radii[own]).argmin()
                if clearances[closest] - self.radii[own[closest]] <= GAP_SHARE * self.radii[nearest[closest]]:
                    bridges.append((own[closest], nearest[closest]))
            larger = np.append(larger, own)
        return np.array(bridges, np.int64).reshape(-1, 2)

    def clearances(self, nodes: Ints, others: Ints) -> tuple[Ints, Floats]:
        """For each node, the other whose ball is nearest, and how far outside that ball it lies."""
        points, centres = self.points.take(nodes, axis=0), self.points.take(others, axis=0)
        nearest, gaps = nearest_balls(points, centres, self.radii[others])
        return others[nearest], gaps

    def pieces_with(self, nodes: Ints) -> Mask:
        return Mask(self.solid.runs[np.isin(self._piece_of_run, self._pieces[nodes])])

    def parts(self) -> Ints:
        """The number of the connected part of the graph that each node lies in."""
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(self._costs(self.links), directed=False)[1], np.int64)

    def ways_to(self, roots: Ints, links: Ints) -> Ints:
        """Each node's next on its way to a root. A root, or a node that has no way, is its own next.

        A way keeps to wide parts, so it goes round a tunnel on the wider side, and no loop is left.
        """
        from scipy.sparse.csgraph import dijkstra

        _, nexts, _ = dijkstra(self._costs(links), False, roots, return_predecessors=True, min_only=True)
        return np.where(nexts < 0, np.arange(len(nexts)), nexts)

    def _costs(self, links: Ints) -> object:
        from scipy.sparse import csr_array

        first, second = links.T.astype(np.int32)
        lengths = np.linalg.norm(self.points[first] - self.points[second], axis=1)
        costs = lengths / (self.radii[first] * self.radii[second]) ** 2  # as a pipe resists a flow
        return csr_array((costs, (first, second)), shape=(len(self.keys),) * 2)

    def summed_along(self, nexts: Ints, per_mm: Floats | float = 1.0) -> Floats:
        """For each node, the integral along its way."""
        totals: Floats = np.linalg.norm(self.points - self.points[nexts], axis=1) * per_mm
        while (nexts[nexts] != nexts).any():
            totals, nexts = totals + totals[nexts], nexts[nexts]
        return totals

    def length_of(self, path: Ints) -> float:
        return float(lengths_along(self.points[path])[-1])

    def first_radius_of(self, path: Ints) -> float:
        """That of a path's first part, which is twice as long as it is wide. Off the middle, a node's is too small."""
        radii = self.radii[path]
        is_first = lengths_along(self.points[path]) <= 4 * max(radii[0], np.median(radii))
        return float(np.quantile(radii[is_first], 0.75))

    def is_near(self, node: int, other: int) -> bool:
        """Whether a node lies within the other's diameter of it."""
        return bool(np.linalg.norm(self.points[node] - self.points[other]) <= 2 * self.radii[other])

    def widths_across(self, path: Ints, most_mm: float) -> Floats:
        """The mask's longest chord across a path, at some places along it. Each half is followed up to `most_mm`."""
        places = np.unique(np.linspace(0, len(path) - 1, _WIDTH_PLACES).round().astype(np.int64))
        points = self.points[path]
        frames = frames_across(points[np.minimum(places + 3, len(path) - 1)] - points[np.maximum(places - 3, 0)])
        turns = _WIDTH_TURNS if self.space.ndim == 3 else 1
        rays = _rays(frames, turns)
        step_mm = most_mm / _WIDTH_STEPS
        probes = points[places, None, None] + rays[:, :, None] * (np.arange(_WIDTH_STEPS)[:, None] + 0.5) * step_mm
        halves = np.logical_and.accumulate(self.holds(probes), axis=2).sum(axis=2) * step_mm
        return np.asarray((halves[:, :turns] + halves[:, turns:]).max(axis=1), float)


def _cuts_to_cubes(space: Space) -> Ints:
    """Into how many parts to cut a voxel along each axis. Thinning takes a layer at a time, however thick it is.

    The numbers are odd, so that a voxel's centre is that of its middle part.
    """
    ratios = np.linalg.norm(space.steps, axis=1) / space.finest_mm
    ratios[: 3 - space.ndim] = 1
    cuts: Ints = np.minimum(2 * ((ratios + 0.25) // 2) + 1, _MOST_CUTS).astype(np.int64)
    return cuts


def _cut_up(mask: Mask, cuts: Ints) -> Mask:
    firsts = keys_of(indices_of(mask.runs[:, 0]) * cuts - cuts // 2)
    runs = np.stack([firsts, firsts + (mask.runs[:, 1] - mask.runs[:, 0]) * cuts[2]], axis=1)
    return Mask.from_runs(np.concatenate([runs + key_of((*step, 0)) for step in np.ndindex(*cuts[:2])]))


def _links_along(step: tuple[int, ...], keys: Ints) -> Ints:
    wanted = keys + key_of(step)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    linked = np.flatnonzero(keys[found] == wanted)
    return np.stack([linked, found[linked]], axis=1)


def _rays(frames: Floats, turns: int) -> Floats:
    """For each frame, unit vectors all round its first direction. The second half is the opposite of the first."""
    angles = np.arange(2 * turns)[:, None] * np.pi / turns
    return np.cos(angles) * frames[:, None, 1] + np.sin(angles) * frames[:, None, 2]


def way_from(node: int, nexts: list[int], is_end: list[bool]) -> Ints:
    """The nodes from the first end that a node's way meets, back to that node."""
    way = [node]
    while not is_end[way[-1]]:
        way.append(nexts[way[-1]])
    return np.array(way[::-1])
