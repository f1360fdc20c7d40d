"""A vessel's trunk and its branches.

The reference's cavities are filled, thick slices are cut into cubes, and it is thinned to a skeleton. Its trunk is the
path through that skeleton that is longest and widest. The trunk ends early where it forks into two narrower limbs of
about equal width, as an aorta does. Each separate piece has a trunk of its own.

A side path is a branch if it is at least `tubes.min_branch_mm` long, and sticks out from the trunk's wall by more than
its own width. So an aneurysm's sac, a ridge, the side of a tunnel and a dissection's second lumen are no branches. A
branch runs from its origin to its next fork or its tip. It is found if enough of it lies in the prediction, or within
one voxel of it.

`branches.csv` gives each one's `kind` (`trunk` or `branch`), `status`, `length_mm`, `found_share`, `region` and
position. A missed one is located in its missing part. The metrics count the branches only.
"""

from dataclasses import dataclass

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.tubes import nearest_balls
from segscore.measures.vessels.skeleton import GAP_SHARE, Skeleton, way_from

TRUNK, NO_LIMB = 0, -1
_FOOT_RADII = 2.0  # how far around its origin a branch meets the wall
_LEAST_VOXELS = 3  # along a branch; fewer are a step between thick slices
# How far a way reaches from its parent's wall tells a branch from the other things that a skeleton runs into.
_SAC_WIDTHS = 1.2  # an aneurysm's sac reaches no farther than this many times its own width
_SURE_WIDTHS = 2.0  # only a branch reaches this far
_RIDGE_WIDTHS = 0.75  # a flat way that reaches less far than this is a ridge
_FAR_RADII = 1.5  # of the parent; a ridge, or the side of a tunnel, does not get this far
_ROUND_FLATNESS = 1.7  # the most that a round way's longest chord is to its thickness
# A second lumen runs beside the first, is at least this share as wide, and is this many times as long as it is wide.
_LIKE_WIDTH_SHARE, _LUMEN_LENGTH_IN_WIDTHS = 0.75, 2.5


@dataclass
class Limb:
    """The trunk of a piece, or a branch from where it leaves its parent to its farthest tip."""

    nodes: Ints
    parent: int = NO_LIMB
    ends_trunk: bool = False  # whether it is one of the two that the trunk forks into


class Tree:
    """All that hangs on the given trunks. The first of them is the vessel's own, and the others are loose pieces."""

    def __init__(self, skeleton: Skeleton, trunks: list[Ints], min_branch_mm: float) -> None:
        self.skeleton, self._min_branch_mm = skeleton, min_branch_mm
        self.limbs: list[Limb] = []
        # A node is part of one limb's body, unless it lies within another node's ball and so adds nothing.
        self._limb_of = np.full(len(skeleton.keys), NO_LIMB)
        self._bodies: list[Ints] = []
        self._hangs_on = self._limb_of.copy()  # for every node, the limb that a way from it starts from
        for trunk in trunks:
            self._add_limb(Limb(trunk))
        self._grow(np.concatenate(trunks))

    def limbs_at(self, points: Floats) -> Ints:
        """The limb whose body each point lies in, or is nearest to."""
        nodes = np.concatenate(self._bodies)
        nodes = nodes[self.skeleton.space.neighbourly_order(self.skeleton.keys[nodes])]
        nearest, _ = nearest_balls(points, self.skeleton.points[nodes], self.skeleton.radii[nodes])
        return self._limb_of[nodes[nearest]]

    def limbs_on_wall(self, points: Floats) -> Ints:
        """Like `limbs_at`, but the trunk's wall around an origin is the branch's foot."""
        limbs = self.limbs_at(points)
        if not (children := self.children_of(TRUNK)):
            return limbs
        origins = self.skeleton.points[[self.limbs[child].nodes[0] for child in children]]
        feet_mm = _FOOT_RADII * np.array(list(map(self.radius_of, children))) + self.skeleton.space.finest_mm
        nearest, gaps = nearest_balls(points, origins, feet_mm)
        return np.where((limbs == TRUNK) & (gaps < 0), np.take(children, nearest), limbs)

    def body_of(self, limb: int) -> Ints:
        """Its own nodes, with those of its bulges and its second lumen."""
        return self._bodies[limb]

    def children_of(self, parent: int) -> list[int]:
        return [number for number, limb in enumerate(self.limbs) if limb.parent == parent]

    def lineage(self, limb: int) -> list[int]:
        """A limb, its parent, and so on to a trunk."""
        line = [limb]
        while self.limbs[line[-1]].parent != NO_LIMB:
            line.append(self.limbs[line[-1]].parent)
        return line

    def radius_of(self, limb: int) -> float:
        return self.skeleton.first_radius_of(self.limbs[limb].nodes)

    def _add_limb(self, limb: Limb) -> None:
        self._limb_of[limb.nodes] = self._hangs_on[limb.nodes] = len(self.limbs)
        self.limbs.append(limb)
        self._bodies.append(limb.nodes)

    def _grow(self, roots: Ints) -> None:
        """Follow the way from each tip until it meets an earlier way. Long, wide ways come first, and loops last."""
        nexts = self.skeleton.ways_to(roots, self.skeleton.links)
        weights = self.skeleton.summed_along(nexts, self.skeleton.radii**2)
        lengths = self.skeleton.summed_along(nexts)
        tips = np.setdiff1d(np.arange(len(nexts)), nexts)
        next_list, is_met = nexts.tolist(), (self._limb_of != NO_LIMB).tolist()
        is_free = self.skeleton.clearances(np.arange(len(nexts)), roots)[1] > 0
        for tip in tips[np.lexsort((-weights[tips], ~self.skeleton.is_free_end[tips]))].tolist():
            way = way_from(tip, next_list, is_met)
            for node in way.tolist():
                is_met[node] = True
            self._hangs_on[way] = self._hangs_on[way[0]]
            # Most ways are short spurs, or lie within the trunk.
            if lengths[tip] - lengths[way[0]] >= self._min_branch_mm and is_free[way[1:]].any():
                self._take(way[1:], int(self._hangs_on[way[0]]))

    def _take(self, way: Ints, host: int) -> None:
        """Add a way that hangs on the `host` to the tree, as a branch or as more of its parent's body."""
        self._hangs_on[way] = host
        bodies = np.concatenate([self._bodies[limb] for limb in self.lineage(host)])
        beside, clearances = self.skeleton.clearances(way, bodies)
        is_free = clearances > 0
        if not is_free.any():
            return
        free, beside, clearances = way[is_free], beside[is_free], clearances[is_free]
        parent = int(self._limb_of[beside[0]])
        if lumen_count := self._second_lumen_count(free, beside, clearances):
            self._add_to_body(parent, free[:lumen_count])
            self._take(free[lumen_count:], host)
        elif not self._is_branch(free, beside[0], clearances):
            self._add_to_body(parent, free)
        elif (eldest := self._eldest_touched(parent, free[:1])) == parent and self._ends_near(parent, beside[0]):
            # Of a fork's two limbs, the first is only a stump.
            self.limbs[parent].nodes = np.append(self.limbs[parent].nodes, free)
            self._add_to_body(parent, free)
        else:
            self._hangs_on[way] = len(self.limbs)
            self._add_limb(Limb(free, eldest))

    def _ends_near(self, branch: int, node: int) -> bool:
        limb = self.limbs[branch]
        return limb.parent != NO_LIMB and self.skeleton.is_near(limb.nodes[-1], node)

    def _eldest_touched(self, parent: int, origin: Ints) -> int:
        """Branches that arise side by side merge at their feet, and neither is the other's child."""
        for limb in self.lineage(parent)[:0:-1]:
            beside, clearance = self.skeleton.clearances(origin, self._bodies[limb])
            if clearance - self.skeleton.radii[origin] <= GAP_SHARE / 2 * self.skeleton.radii[beside]:
                return limb
        return parent

    def _add_to_body(self, limb: int, nodes: Ints) -> None:
        self._limb_of[nodes] = limb
        self._bodies[limb] = np.append(self._bodies[limb], nodes)

    def _second_lumen_count(self, free: Ints, beside: Ints, clearances: Floats) -> int:
        """How many of the first nodes are a second lumen. A branch may arise from it."""
        radii = self.skeleton.radii
        is_beside = clearances - radii[free] <= GAP_SHARE * radii[beside]
        count = int(np.logical_and.accumulate(is_beside).sum())
        if not count:
            return 0
        length_mm = self.skeleton.length_of(free[:count])
        least_width_mm = _LIKE_WIDTH_SHARE * 2 * float(np.median(radii[beside[:count]]))
        if length_mm < _LUMEN_LENGTH_IN_WIDTHS * least_width_mm:
            return 0
        width_mm = np.median(self.skeleton.widths_across(free[:count], 2 * least_width_mm))
        return count if least_width_mm <= width_mm <= length_mm / _LUMEN_LENGTH_IN_WIDTHS else 0

    def _is_branch(self, free: Ints, foot: int, clearances: Floats) -> bool:
        """Whether the nodes of a way that lie outside its parent are a branch. `foot` is the parent's node there."""
        skeleton, radii = self.skeleton, self.skeleton.radii[free]
        if skeleton.length_of(free) < self._min_branch_mm or len(set(skeleton.keys[free].tolist())) < _LEAST_VOXELS:
            return False
        reaches_mm = clearances + radii
        reach_mm, parent_mm = reaches_mm.max(), skeleton.radii[foot]
        is_sac = reach_mm < _SAC_WIDTHS * 2 * radii[reaches_mm >= 0.7 * reach_mm].max()
        is_far = reach_mm >= _FAR_RADII * parent_mm
        is_tunnel_side = not (is_far or skeleton.is_free_end[free[-1]])
        if is_sac or is_tunnel_side:
            return False
        width_mm = np.median(skeleton.widths_across(free, 2 * reach_mm))
        if reach_mm >= _SURE_WIDTHS * width_mm:
            return True
        is_at_end = any(skeleton.is_near(end, foot) for end in self.limbs[TRUNK].nodes[[0, -1]])
        if is_at_end and width_mm >= _LIKE_WIDTH_SHARE * 2 * parent_mm:
            return False  # the wedge that a slanted cut leaves
        is_round = width_mm <= _ROUND_FLATNESS * 2 * np.median(radii)
        return bool(is_round or (is_far and reach_mm >= _RIDGE_WIDTHS * width_mm))
