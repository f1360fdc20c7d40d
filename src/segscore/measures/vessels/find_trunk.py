"""Which way through a skeleton is the trunk."""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.measures.vessels.skeleton import Skeleton, way_from
from segscore.measures.vessels.space import lengths_along
from segscore.measures.vessels.tree import TRUNK, Tree

_THIN_END_SHARE = (
    0.45  # of the radius just farther in, and of the usual one; an end that is thinner is no longer the trunk
)
# Where a trunk ends in a fork, both limbs have a radius between these shares of its own, and are about equally wide.
_FORK_SHARES, _FORK_LIKENESS = (0.35, 0.85), 0.7


def tree_of(skeleton: Skeleton, min_branch_mm: float) -> Tree:
    """The tree of a mask by itself."""
    way, *others = _trunks(skeleton, min_branch_mm)
    tree = Tree(skeleton, [way, *others], min_branch_mm)
    first_fork, last_fork = _forks(tree)
    first = first_fork or _thin_start_count(skeleton, way)
    last = last_fork or len(way) - 1 - _thin_start_count(skeleton, way[::-1])
    if (first, last) == (0, len(way) - 1) or first >= last:
        return tree
    tree = Tree(skeleton, [way[first : last + 1], *others], min_branch_mm)
    for fork in filter(None, (first_fork, last_fork)):
        near = [limb for limb in tree.children_of(TRUNK) if skeleton.is_near(tree.limbs[limb].nodes[0], way[fork])]
        for limb in sorted(near, key=tree.radius_of)[-2:]:
            tree.limbs[limb].ends_trunk = True
    return tree


def _trunks(skeleton: Skeleton, min_mm: float) -> list[Ints]:
    """The way through each piece that is longest and widest, the greatest first. Other specks have none."""
    parts, flaps = skeleton.parts(), skeleton.links_across_flaps()
    # With links across its flap, a dissected vessel does not seem to run up one lumen and back down the other.
    links = np.concatenate([skeleton.links, flaps[parts[flaps[:, 0]] == parts[flaps[:, 1]]]])
    widest = _heaviest_ways(skeleton, parts, links, skeleton.radii, np.inf)[0]
    # Beyond the vessel's usual radius more width counts for nothing, or the trunk would end in an aneurysm's sac.
    radii = np.minimum(skeleton.radii, np.median(skeleton.radii[widest]))
    return _heaviest_ways(skeleton, parts, links, radii, min_mm)


def _heaviest_ways(skeleton: Skeleton, parts: Ints, links: Ints, radii: Floats, min_mm: float) -> list[Ints]:
    """A millimetre weighs the radius to the fourth power, so a short end of the trunk outweighs a long branch."""
    ends = _best_of_each(parts, skeleton.radii)
    for _ in range(2):  # the farthest node from anywhere is one end, and the farthest from that is the other
        starts, weights = ends, skeleton.summed_along(skeleton.ways_to(ends, links), radii**4)
        ends = _best_of_each(parts, weights)
    first, *others = ends[np.argsort(-weights[ends], kind="stable")].tolist()
    nexts = skeleton.ways_to(starts, skeleton.links)
    lengths = skeleton.summed_along(nexts)
    next_list, is_root = nexts.tolist(), (nexts == np.arange(len(nexts))).tolist()
    kept = [first, *(end for end in others if lengths[end] >= max(min_mm, skeleton.space.finest_mm))]
    return [way_from(end, next_list, is_root) for end in kept]


def _thin_start_count(skeleton: Skeleton, way: Ints) -> int:
    """A skeleton runs on from a vessel's end to the rim of the cut, or into a branch that arises just there."""
    radii, places = skeleton.radii[way], lengths_along(skeleton.points[way])
    # A radius is compared with all that lies more than two radii nearer the start, so a taper is no step.
    widest_before = np.maximum.accumulate(radii)[np.searchsorted(places, places - 2 * radii)]
    is_step = widest_before < _THIN_END_SHARE * np.minimum(radii, np.median(radii))
    steps = np.flatnonzero(is_step & (places >= 2 * radii) & (places < places[-1] / 2))
    if not len(steps):
        return 0
    return int((radii >= _THIN_END_SHARE * min(radii[steps[-1]], np.median(radii))).argmax())


def _forks(tree: Tree) -> tuple[int | None, int | None]:
    """The places at which the trunk starts and ends in a fork, as the aorta does at the iliac arteries."""
    skeleton, trunk = tree.skeleton, tree.limbs[TRUNK].nodes
    # The stem is the heavier side. Width beyond an ample radius adds no weight, or a limb's aneurysm would decide.
    usual_mm, ample_mm = np.quantile(skeleton.radii[trunk], [0.5, 0.75]).tolist()
    starts: list[int] = []
    ends: list[int] = []
    for limb in tree.children_of(TRUNK):
        place = int(np.flatnonzero(trunk == skeleton.clearances(tree.limbs[limb].nodes[:1], trunk)[0])[0])
        sides = trunk[place::-1], trunk[place:]
        before, after = (np.sum(np.minimum(skeleton.radii[side], ample_mm) ** 4) for side in sides)
        stem, rest = (_beyond_first_ball(skeleton, side) for side in (sides if before > after else sides[::-1]))
        if not (len(stem) and len(rest)):
            continue
        stem_mm = skeleton.first_radius_of(stem)
        narrow_mm, wide_mm = sorted(_limb_radius(skeleton, path) for path in (rest, tree.limbs[limb].nodes))
        # An aneurysm may reach down to the fork, and then the stem is wider than usual.
        least_mm = max(_FORK_LIKENESS * wide_mm, _FORK_SHARES[0] * min(stem_mm, usual_mm))
        if least_mm <= narrow_mm and wide_mm <= _FORK_SHARES[1] * stem_mm:
            (ends if before > after else starts).append(place)
    return max(starts, default=None), min(ends, default=None)


def _beyond_first_ball(skeleton: Skeleton, path: Ints) -> Ints:
    free: Ints = path[skeleton.clearances(path, path[:1])[1] > 0]
    return free


def _limb_radius(skeleton: Skeleton, path: Ints) -> float:
    """That at its origin, which an aneurysm farther on leaves as it is. A short stenosis there does not count."""
    radii = skeleton.radii[path]
    narrow_mm = np.quantile(radii, 0.25)
    is_at_origin = lengths_along(skeleton.points[path]) <= 2 * max(radii[0], narrow_mm)
    return float(max(np.quantile(radii[is_at_origin], 0.75), narrow_mm))


def _best_of_each(groups: Ints, values: Floats) -> Ints:
    """The index of each group's largest value."""
    order = np.lexsort((-values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
