"""A pair divided into regions. Surfaces come from the whole, so a cut makes no false surface.

`--regions` takes a label map, or a folder with one per case. Its names come from its file or from `regions.names`. A
map on another grid is resampled by nearest neighbour.

Surfaces and skeletons come from the whole structure, and are then assigned to regions. So a cut makes no false surface,
and distances still run to the whole of the other surface. What lies outside all regions goes to the nearest. Where
regions overlap or are equally near, the first wins. Counts and surface weights therefore add up to the whole's.

A region that holds only one of the two masks is `missed` or `spurious`, and `tn` is empty for one that holds neither.
Metrics that a cut would change stay empty in a region's row: pieces, Betti errors, lesions, their diameters and the
distances within slices.
"""

from collections.abc import Mapping

import numpy as np

from segscore.base.lazy import lazy
from segscore.base.types import Ints
from segscore.kernels.ties import level_of
from segscore.masks.mask import Mask
from segscore.measures.element_voxels import key_shift
from segscore.measures.pair import Pair, Scene
from segscore.measures.poses import pair_pose
from segscore.surfaces.distances import Directed, SurfaceDistances
from segscore.surfaces.search_points import nearest_from_outside

WHOLE = "whole"  # the `region` of a row that covers all of its structure
_RUNS_AT_ONCE = 4096


class RegionPair(Pair):
    """The part of a pair in one region. `match` still holds the whole masks."""

    def __init__(self, whole: Pair, region: str) -> None:
        super().__init__(whole.match, whole.scene, whole.convention, tolerance=whole.tolerance, protocol=whole.protocol)
        self.whole, self.region = whole, region
        share = whole.derived(_voxels_by_region)[region]
        self.reference, self.prediction = whole.reference & share, whole.prediction & share

    @lazy
    def image_count(self) -> int:
        return self.scored_voxels().count

    def scored_voxels(self) -> Mask:
        return self.scene.derived(_image_by_region)[self.region] | self.reference | self.prediction

    @lazy
    def distances(self) -> SurfaceDistances:
        share = self.whole.derived(_elements_by_region)[self.region]
        return self.whole.distances.part(lambda side: share.contains(self.whole.derived(_element_voxels, side)))


def region_pairs(pair: Pair) -> dict[str, RegionPair]:
    """The regions that hold a voxel of either mask."""
    shares = pair.derived(_voxels_by_region) if pair.scene.regions else {}
    return {region: RegionPair(pair, region) for region, share in shares.items() if share}


def regions_at(scene: Scene, keys: Ints) -> list[str]:
    """The region that holds each voxel, or is nearest to it. Without regions the names are empty."""
    names = np.full(len(keys), "", object)
    for name, share in _divided(Mask.from_keys(keys), scene).items() if scene.regions else ():
        names[share.contains(keys)] = name
    return list(names)


def _voxels_by_region(pair: Pair) -> dict[str, Mask]:
    return _divided(pair.reference | pair.prediction, pair.scene)


def _element_voxels(pair: Pair, side: Directed) -> Ints:
    """The voxel whose region each element takes."""
    elements = side.elements
    return elements.keys if elements.offsets is None else elements.keys + key_shift(elements, pair_pose(pair))


def _elements_by_region(pair: Pair) -> dict[str, Mask]:
    sides = {*pair.distances.sides, *pair.distances.averaged.sides}
    # A surfel's voxel may lie just outside both masks, in a region that has no row.
    held = {name: pair.scene.regions[name] for name, share in pair.derived(_voxels_by_region).items() if share}
    voxels = Mask.union(Mask.from_keys(pair.derived(_element_voxels, side)) for side in sides)
    return _divided(voxels, pair.scene, held)


def _image_by_region(scene: Scene) -> dict[str, Mask]:
    return _divided(scene.derived(Scene.image_voxels), scene)


def _divided(mask: Mask, scene: Scene, regions: Mapping[str, Mask] | None = None) -> dict[str, Mask]:
    """Each region's share of a mask. What lies outside all goes to the nearest, or on a tie to the first."""
    regions, grid = regions or scene.regions, scene.grid
    shares = {name: [mask & region] for name, region in regions.items()}
    outside = mask - Mask.union(inside for (inside,) in shares.values())
    for first in range(0, len(outside.runs), _RUNS_AT_ONCE):
        keys = Mask(outside.runs[first : first + _RUNS_AT_ONCE]).keys()
        least, nearest = np.full(len(keys), np.inf), np.zeros(len(keys), np.int64)
        for number, region in enumerate(regions.values()):
            distances = region.derived(nearest_from_outside, grid).distances_from(keys)
            levels = level_of(distances)
            nearest[levels < least] = number
            least = np.minimum(least, levels)
        for number, parts in enumerate(shares.values()):
            parts.append(Mask.from_keys(keys[nearest == number]))
    return {name: Mask.union(parts) for name, parts in shares.items()}
