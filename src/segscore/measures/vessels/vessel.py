"""A mask seen as a vessel, with all that is derived from it computed once and on demand."""

from typing import NamedTuple

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.tubes import nearest_balls
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose
from segscore.measures.vessels.centreline import fitted_centreline, straight_centreline
from segscore.measures.vessels.find_trunk import tree_of
from segscore.measures.vessels.sections import Line, Sections
from segscore.measures.vessels.skeleton import Skeleton
from segscore.measures.vessels.space import Space
from segscore.measures.vessels.tree import NO_LIMB, TRUNK, Tree

_END_RADII, _END_PROBES = 3, 120
_PIECE_SHARE = 0.6  # of the vessel's usual width; a piece that is nowhere as wide is a loose branch or a speck
_SHORT_DIAMETERS = 1.5
_FOOT_SPAN_RADII = 3  # of the trunk; the feet of neighbouring branches together are no longer
_RUN_IN_RADII = 0.5  # a way that runs less far in the trunk has only met the steps of its wall
_RUN_DECIMALS = 3  # so that a header's rounding does not decide which end is the start


class Vessel:
    """Of a mask that is not empty. Get it as `mask.derived(Vessel, ...)`, so that all methods share one."""

    def __init__(self, mask: Mask, pose: Pose, grid: Grid, min_branch_mm: float) -> None:
        self.space, self.min_branch_mm = Space(mask, pose, grid), min_branch_mm
        self.skeleton = Skeleton(mask, self.space)
        self.tree = tree_of(self.skeleton, min_branch_mm)

    @property
    def trunk(self) -> "Trunk | None":
        """That of the longest piece. None if the mask is no tube."""
        return self.trunks[0] if self.trunks else None

    @lazy
    def trunks(self) -> "list[Trunk]":
        """One for each wide piece, if any is a tube. A scan that ends below the arch holds the aorta as two."""
        trees = [self.tree, *(tree_of(Skeleton(own, self.space), self.min_branch_mm) for own in self._other_pieces())]
        fitted = {tree: Trunk(line, tree, self.min_branch_mm) for tree in trees if (line := fitted_centreline(tree))}
        if not fitted or len(trees) == 1:
            return list(fitted.values())
        main = max(fitted.values(), key=lambda trunk: trunk.length_mm)
        others = [self._trunk_of_piece(tree, fitted.get(tree)) for tree in trees if tree is not main.tree]
        # A flat lumen's balls are as small as a branch's, so only the sections tell the two apart.
        least_mm = _PIECE_SHARE * np.median(main.own_sections.largest_diameters)
        return [main, *(own for own in others if own and own.widest_mm >= least_mm)]

    def _trunk_of_piece(self, tree: Tree, fitted: "Trunk | None") -> "Trunk | None":
        """The skeleton of a short piece may run across the vessel, and then a straight line gives narrower sections."""
        if self.space.ndim == 2 or (fitted and fitted.length_mm > _SHORT_DIAMETERS * fitted.widest_mm):
            return fitted
        straight = Trunk(straight_centreline(tree), tree, self.min_branch_mm)
        return fitted if fitted and fitted.widest_mm <= straight.widest_mm else straight

    def _other_pieces(self) -> list[Mask]:
        """In storage indices, the largest first: those that lie apart from the tree's trunk and are about as wide."""
        skeleton, parts = self.skeleton, self.skeleton.parts()
        ways = [limb.nodes for limb in self.tree.limbs if limb.parent == NO_LIMB]
        is_wide = skeleton.radii >= _PIECE_SHARE * np.median(skeleton.radii[np.concatenate(ways)])
        others = np.setdiff1d(parts[is_wide], parts[ways[TRUNK]])
        pieces = [skeleton.pieces_with(np.flatnonzero(parts == part)) for part in others]
        return [own.in_pose(self.space.pose.inverse) for own in sorted(pieces, key=lambda own: -own.count)]


class Voxels(NamedTuple):
    """Those of the pieces that hold a trunk and its branches."""

    keys: Ints
    points: Floats
    limbs: Ints


class Trunk:
    """The centreline of a vessel's trunk, and what is measured along it."""

    def __init__(self, line: Line, tree: Tree, min_branch_mm: float) -> None:
        self.line, self.tree, self.space, self._min_branch_mm = line, tree, tree.skeleton.space, min_branch_mm

    @lazy
    def positions(self) -> Floats:
        """The line in RAS."""
        return self.space.to_world(self.line.centres)

    @lazy
    def usual_radius_mm(self) -> float:
        return float(np.median(self.line.radii))

    @lazy
    def _ends_mm(self) -> tuple[float, float]:
        """The places on the line at which, drawn on straight, it leaves the mask."""
        line, beyond_mm = self.line, np.arange(1, _END_PROBES) * _END_RADII * self.usual_radius_mm / _END_PROBES
        outwards = line.frames[[0, -1], 0] * [[-1], [1]]
        inside = self.tree.skeleton.holds(line.centres[[0, -1], None] + beyond_mm[:, None] * outwards[:, None])
        before, after = np.logical_and.accumulate(inside, axis=1).sum(axis=1) * beyond_mm[0]
        return -before, line.places[-1] + after

    @property
    def length_mm(self) -> float:
        return self._ends_mm[1] - self._ends_mm[0]

    def from_start(self, places: Floats) -> Floats:
        """How far places on the line are from the vessel's start."""
        return self._ends_mm[1] - places if self._starts_at_last else places - self._ends_mm[0]

    @lazy
    def is_arched(self) -> bool:
        """Whether both ends lie well below the top."""
        heights = self.positions[:, 2]
        return self.space.grid.placed and bool(heights.max() - heights[[0, -1]].max() > self.usual_radius_mm / 2)

    @lazy
    def _starts_at_last(self) -> bool:
        """An arch starts with its anterior leg. Any other vessel starts at its superior, anterior or right end."""
        first, last = self.positions[[0, -1]]
        if self.is_arched:
            legs = self.positions[self.positions[:, 2] >= max(first[2], last[2])]
            if abs(forwards_mm := legs[-1, 1] - legs[0, 1]) > self.usual_radius_mm:
                return bool(forwards_mm > 0)
        run = (last - first).round(_RUN_DECIMALS)[::-1]
        is_higher = bool(run[np.abs(run).argmax()] > 0)
        return is_higher == self.space.grid.placed  # with no orientation, the start has the lower index

    @lazy
    def own_sections(self) -> Sections:
        return self._sections(self._own_tree)

    @property
    def widest_mm(self) -> float:
        return float(self.own_sections.largest_diameters.max())

    def sections_of(self, mask: Mask) -> Sections:
        """Those of another mask of the same vessel, in the same planes."""
        return self._sections(self._tree_along_line(Skeleton(mask, self.space)) if mask else None)

    @lazy
    def _own_tree(self) -> Tree | None:
        return self._tree_along_line(self.tree.skeleton)

    def _tree_along_line(self, skeleton: Skeleton) -> Tree | None:
        """Whatever leaves the line as a branch would is a limb, be it a branch or more of the vessel."""
        nearest, gaps = nearest_balls(self.line.centres, skeleton.points, skeleton.radii)
        on_line = np.array(list(dict.fromkeys(nearest[gaps < self.line.radii].tolist())))
        return Tree(skeleton, [on_line], self._min_branch_mm) if len(on_line) else None

    def _sections(self, tree: Tree | None) -> Sections:
        points = np.empty((0, 3))
        if tree and self._own_tree:
            # Another mask's tree misses a branch of which only a stump is left, or which has merged with the next.
            voxels = self.voxels_of(tree, self._own_tree)
            points = voxels.points[voxels.limbs == TRUNK]
        return Sections(self.line, points, self.space.widest_steps, self.space.ndim)

    def voxels_of(self, tree: Tree, *guides: Tree) -> Voxels:
        """Beyond the wall, the trunk also ends where a guide, which is the tree of a like mask, has a branch."""
        own = [tree.body_of(limb) for limb in range(len(tree.limbs)) if tree.lineage(limb)[-1] == TRUNK]
        keys = tree.skeleton.pieces_with(np.concatenate(own)).keys()
        points = self.space.points(keys)
        branched = {own for own in (tree, *guides) if len(own.limbs) > 1}
        if not branched:
            return Voxels(keys, points, np.full(len(keys), TRUNK))
        limbs = self._cut_at_wall(tree.skeleton, branched, points)
        is_cut = limbs != TRUNK
        is_between = self._lie_between(points[is_cut], Mask.from_keys(keys[~is_cut]), tree.skeleton)
        limbs[is_cut] = np.where(is_between, TRUNK, limbs[is_cut])
        return Voxels(keys, points, limbs)

    def _lie_between(self, points: Floats, trunk: Mask, skeleton: Skeleton) -> Bools:
        """From which points the mask leads into the trunk both ways along the line. No ball fills a flat lumen."""
        alongs = self.line.frames[:, 0].take(self.line.project(points)[0], axis=0)
        is_between = self._lead_into(points, -alongs, trunk, skeleton)
        is_between[is_between] = self._lead_into(points[is_between], alongs[is_between], trunk, skeleton)
        return is_between

    def _lead_into(self, points: Floats, directions: Floats, trunk: Mask, skeleton: Skeleton) -> Bools:
        """From which points a straight way stays in the mask until it has run some way in the trunk."""
        step_mm, least_mm = self.space.finest_mm, _RUN_IN_RADII * self.usual_radius_mm
        in_trunk_mm, on_way = np.zeros(len(points)), np.arange(len(points))
        for distance_mm in np.arange(step_mm, _FOOT_SPAN_RADII * self.usual_radius_mm, step_mm):
            keys = self.space.keys_at(points.take(on_way, axis=0) + distance_mm * directions.take(on_way, axis=0))
            in_trunk_mm[on_way] += step_mm * trunk.contains(keys)
            on_way = on_way[skeleton.solid.contains(keys) & (in_trunk_mm[on_way] < least_mm)]
        return in_trunk_mm >= least_mm

    def _cut_at_wall(self, skeleton: Skeleton, trees: set[Tree], points: Floats) -> Ints:
        """The limb of each point. Where a branch arises, the trunk ends at the largest balls around the line."""
        centres, limbs = self.line.centres, np.full(len(points), TRUNK)
        depths = nearest_balls(centres, skeleton.outside, np.zeros(len(skeleton.outside)))[1] * skeleton.holds(centres)
        beyond = np.flatnonzero(nearest_balls(points, centres, depths)[1] >= 0)
        limbs[beyond] = np.max([tree.limbs_on_wall(points[beyond]) for tree in trees], axis=0)
        return limbs
