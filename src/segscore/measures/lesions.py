"""Lesions: the pieces of the two masks, matched by overlap.

Lesions are connected pieces, which are matched as `[lesions]` says. `lesions.csv` has a row for each:

- `lesion`: its number in the reference, or for a false lesion in the prediction.
- `status`: `found`, `missed` or `false`. A prediction that is missing or unreadable has missed every lesion.
- both volumes, `dice`, `iou`, `hd95`: what the lesion-wise metrics count: the scores against its match, and the worst
  values if it has none.
- `diameter_mm` and the position: the diameter runs between voxel centres within the lesion, and is at least one voxel.
- `partner`: the number of its match on the other side, or else of the lesion that it overlaps best. Of several matches,
  it is the best.
- `partner_dice`, `partner_iou`: the overlap with that partner, which tells a near miss from a lesion that nothing
  touches.
- `contact`: `none` or `single`; `split` if a lesion of the reference meets several predicted ones; `merge` if a
  predicted one meets several of the reference; or `split and merge`. Every lesion that takes part is marked.

Under the rules of BraTS 2023, pieces of the reference that meet after dilation (with 18 neighbours) are one lesion. It
is compared with all predicted pieces that touch its dilated form. `gli`, `ssa` and `ped` dilate three times, and `men`
and `met` once. Lesions up to 50 mm³ are dropped, and in `met` up to 2 mm³. HD95 is DeepMind's, and a missed or false
lesion scores Dice 0 and 374 mm. If every lesion is too small to count, an empty prediction scores 1 and 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from segscore.base.lazy import lazy
from segscore.kernels.ties import first_keys_in_pose
from segscore.masks.components import component_labels, components, components_in_order
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.pose import Pose
from segscore.masks.sizes import size_of
from segscore.measures.lesion_matching import MATCHINGS, Couple, Overlaps, partners_by_reference, shared_counts
from segscore.measures.pair import Match, Pair
from segscore.protocol.convention import PRESETS, Convention

# BraTS 2023: the dilation steps that group the reference's pieces, and the volume in mm³ up to which a
# lesion is dropped.
BRATS_RULES = {
    "brats2023-gli": (3, 50),
    "brats2023-ssa": (3, 50),
    "brats2023-ped": (3, 50),
    "brats2023-men": (1, 50),
    "brats2023-met": (1, 2),
}
BRATS_PENALTY_MM = 374.0
_Links = Mapping[int, Mapping[int, float]]  # from each lesion of one side to those of the other, with their IoU


class Contact(NamedTuple):
    """How a lesion meets those of the other side, whether or not that made a match."""

    partner: int | None  # its match, or else the lesion that it overlaps best
    iou: float  # with the partner
    is_split: bool  # a lesion of the reference meets several predicted ones
    is_merged: bool  # a predicted lesion meets several of the reference


class Group(NamedTuple):
    """Pieces that count as one lesion."""

    voxels: Mask
    reach: Mask  # their dilated form


@dataclass(eq=False)
class Lesions:
    """Each lesion is a pair of its own: `ok` if found, `missed`, or `spurious` if false."""

    pairs: list[Pair]
    penalty: float  # the distance that stands for a missed or false lesion
    overlaps: Overlaps
    matched: Sequence[Couple]

    def count(self, status: str) -> int:
        return sum(pair.status == status for pair in self.pairs)

    def contact(self, lesion: Pair) -> Contact:
        assert lesion.match.label is not None
        number, is_false = lesion.match.label, lesion.status == "spurious"
        of_references, of_predictions = self._links
        own, others = (of_predictions, of_references) if is_false else (of_references, of_predictions)
        met = own.get(number, {})
        candidates = met if is_false else self._partners.get(number, met)
        partner = max(sorted(candidates), key=lambda other: met.get(other, 0), default=None)
        meets_several, is_one_of_several = len(met) > 1, any(len(others[other]) > 1 for other in met)
        iou = 0.0 if partner is None else met.get(partner, 0.0)
        if is_false:
            return Contact(partner, iou, is_split=is_one_of_several, is_merged=meets_several)
        return Contact(partner, iou, is_split=meets_several, is_merged=is_one_of_several)

    @lazy
    def _partners(self) -> dict[int, list[int]]:
        return partners_by_reference(self.matched)

    @lazy
    def _links(self) -> tuple[_Links, _Links]:
        of_references: dict[int, dict[int, float]] = {}
        of_predictions: dict[int, dict[int, float]] = {}
        for (a, b), iou in self.overlaps.ious.items():
            of_references.setdefault(a, {})[b] = iou
            of_predictions.setdefault(b, {})[a] = iou
        return of_references, of_predictions


def find_lesions(pair: Pair) -> Lesions:
    settings = pair.protocol.lesions
    if settings.rules in BRATS_RULES:
        dilations, dropped_mm3 = BRATS_RULES[settings.rules]
        groups = grouped(pair.reference, pair.grid, dilations, pair.grid.upright)
        return lesions_within_reach(pair, groups, _pieces(pair, pair.prediction, 26), dropped_mm3)
    overlaps = pair.derived(lesion_overlaps)
    matched = MATCHINGS[settings.matching](pair, overlaps, settings.min_iou)
    pairs = _as_pairs(pair, overlaps, matched, pair.convention)
    return Lesions(pairs, pair.scene.image_grid.diagonal, overlaps, matched)


def as_missed(pair: Pair) -> Pair:
    """A prediction that is missing or unreadable has missed every lesion."""
    instances = pair.match.instances and (pair.match.instances[0], ())
    return replace(pair, match=pair.match._replace(prediction=Mask.empty(), instances=instances, error=""))


def lesion_overlaps(pair: Pair) -> Overlaps:
    references, predictions = pair.derived(lesion_masks)
    return Overlaps(references, predictions, pair.grid)


def lesion_masks(pair: Pair) -> list[dict[int, Mask]]:
    """The reference's and the prediction's lesions by number: their instance IDs, or else from 1 in upright order."""
    if pair.match.instances:
        return [
            {s.label or number: s.mask for number, s in enumerate(side, 1) if s.mask} for side in pair.match.instances
        ]
    return [_pieces(pair, mask, pair.protocol.lesions.neighbours) for mask in (pair.reference, pair.prediction)]


def _pieces(pair: Pair, mask: Mask, neighbours: int) -> dict[int, Mask]:
    return dict(enumerate(components_in_order(mask, pair.grid.upright, pair.grid.ndim, neighbours), 1))


def _as_pairs(pair: Pair, overlaps: Overlaps, matched: Sequence[Couple], convention: Convention) -> list[Pair]:
    """Each lesion of the reference against all its matches, and then the predicted lesions that have none."""
    partners, taken = partners_by_reference(matched), {b for _, b in matched}
    matches = [
        Match("", a, mask, Mask.union(overlaps.predictions[b] for b in partners.get(a, ())))
        for a, mask in overlaps.references.items()
    ]
    matches += [Match("", b, Mask.empty(), mask) for b, mask in overlaps.predictions.items() if b not in taken]
    return [
        Pair(match, pair.scene, convention, tolerance=pair.tolerance, protocol=pair.protocol, jobs=pair.jobs)
        for match in matches
    ]


def grouped(mask: Mask, grid: Grid, dilations: int, pose: Pose) -> list[Group]:
    """Pieces that meet after so many steps with 18 neighbours are one. They stand as their reach starts in a pose."""
    if not mask:
        return []
    grown = mask
    for _ in range(dilations):
        grown = grown.dilated(grid.ndim, 18)
    grown &= Mask.filling(grid.box)
    labels, count = grown.derived(component_labels, grid.ndim, 26)
    owners = labels[grown.runs[:, 0].searchsorted(mask.runs[:, 0], side="right") - 1]
    runs = np.split(mask.runs[owners.argsort(kind="stable")], np.bincount(owners).cumsum()[:-1])
    reaches = components(grown, grid.ndim, 26)
    order = first_keys_in_pose(grown.runs, labels, count, pose.key_steps).argsort()
    return [Group(Mask(runs[label]), reaches[label]) for label in order.tolist()]


def lesions_within_reach(
    pair: Pair, groups: Sequence[Group], pieces: Mapping[int, Mask], dropped_mm3: float
) -> Lesions:
    """As in BraTS, a lesion is compared with all predicted pieces within its reach, and a piece may serve several."""
    grid, numbered = pair.grid, dict(enumerate(groups, 1))
    grid.require_spacing()
    voxel_mm3 = float(np.prod(grid.spacing)) * (abs(np.linalg.det(grid.directions)) if grid.is_sheared else 1)
    kept = {a: group.voxels for a, group in numbered.items() if size_of(group.voxels, grid) * voxel_mm3 > dropped_mm3}
    # A piece that meets only a dropped lesion is matched all the same, and so is not false.
    matched = list(shared_counts({a: group.reach for a, group in numbered.items()}, pieces))
    overlaps = Overlaps(kept, pieces, grid)
    return Lesions(_as_pairs(pair, overlaps, matched, PRESETS["deepmind"]), BRATS_PENALTY_MM, overlaps, matched)
