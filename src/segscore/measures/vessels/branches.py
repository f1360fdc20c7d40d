"""A vessel's tree as a list of stretches."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.measures.vessels.skeleton import Skeleton
from segscore.measures.vessels.space import lengths_along
from segscore.measures.vessels.tree import NO_LIMB, Tree

_CHORD_NODES = 8


@dataclass
class Stretch:
    """The whole trunk of a piece, or a branch from its origin to its next fork or its tip."""

    kind: Literal["trunk", "branch"]
    keys: Ints  # in storage; a voxel that is longer than the others may come several times
    lengths: Floats  # each key's share of the length


def stretches(tree: Tree, min_mm: float) -> list[Stretch]:
    """Those of at least `min_mm`. Forks that lie closer together are one."""
    skeleton, found = tree.skeleton, []
    origins: list[list[int]] = [[] for _ in tree.limbs]
    for limb in tree.limbs:
        if limb.parent != NO_LIMB:
            origins[limb.parent].append(limb.nodes[0])
    for limb, own_origins in zip(tree.limbs, origins, strict=True):
        is_trunk = limb.parent == NO_LIMB
        forks, _ = skeleton.clearances(np.array([] if is_trunk else own_origins, np.int64), limb.nodes)
        lengths, keys = _length_shares(skeleton, limb.nodes), skeleton.keys[limb.nodes]
        for part in np.split(np.arange(len(keys)), np.flatnonzero(np.isin(limb.nodes, forks))):
            if lengths[part].sum() >= max(min_mm, 1e-9):
                kind: Literal["trunk", "branch"] = "trunk" if is_trunk else "branch"
                found.append(Stretch(kind, skeleton.space.stored_keys(keys[part]), lengths[part]))
    return found


def _length_shares(skeleton: Skeleton, nodes: Ints) -> Floats:
    """The length runs from voxel centre to voxel centre along chords, because a skeleton's steps would add to it."""
    corners = np.linspace(0, len(nodes) - 1, len(nodes) // _CHORD_NODES + 2).round().astype(np.int64)
    points = skeleton.points[nodes[corners]]
    points[[0, -1]] = skeleton.space.points(skeleton.keys[nodes[[0, -1]]])
    halves = np.diff(np.interp(np.arange(len(nodes)), corners, lengths_along(points))) / 2
    shares: Floats = np.append(halves, 0) + np.append(0, halves)
    return shares
