"""Which predicted lesions count as having found which lesions of the reference."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segscore.base.lazy import lazy
from segscore.kernels.components import shared_pieces
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.sizes import size_of
from segscore.measures.pair import Pair
from segscore.measures.poses import pair_pose

Couple = tuple[int, int]  # the numbers of a lesion of the reference and of a predicted one
Side = Mapping[int, Mask]  # one side's lesions, by number


@dataclass(eq=False)
class Overlaps:
    """The lesions of both sides, and how much each two share."""

    references: Side
    predictions: Side
    grid: Grid

    @lazy
    def shared(self) -> dict[Couple, float]:
        """Of the couples that share a voxel, the size that they share: on even slices, a count of voxels."""
        counts = shared_counts(self.references, self.predictions)
        if not self.grid.is_uneven:
            return dict(counts)
        return {(a, b): size_of(self.references[a] & self.predictions[b], self.grid) for a, b in counts}

    def union(self, couple: Couple) -> float:
        both = self.references[couple[0]], self.predictions[couple[1]]
        return sum(size_of(lesion, self.grid) for lesion in both) - self.shared[couple]

    @lazy
    def ious(self) -> dict[Couple, float]:
        """Of the couples that share a voxel."""
        ious = {couple: shared / self.union(couple) for couple, shared in self.shared.items()}
        if self.grid.is_uneven:  # so that a half stays a half
            return {couple: round(iou, 12) for couple, iou in ious.items()}
        return ious

    def reaching(self, min_iou: float) -> dict[Couple, float]:
        return {couple: iou for couple, iou in self.ious.items() if iou >= min_iou}

    def aggregated_jaccard(self, couples: Collection[Couple]) -> float:
        """What the couples share, over their unions and all lesions that are in none."""
        ours, theirs = {a for a, _ in couples}, {b for _, b in couples}
        unpaired = [lesion for a, lesion in self.references.items() if a not in ours]
        unpaired += [lesion for b, lesion in self.predictions.items() if b not in theirs]
        whole = sum(map(self.union, couples)) + sum(size_of(lesion, self.grid) for lesion in unpaired)
        return sum(self.shared[couple] for couple in couples) / whole


def shared_counts(ours: Side, theirs: Side) -> dict[Couple, int]:
    """The voxels shared by each two lesions that meet."""
    our_numbers, their_numbers = list(ours), list(theirs)
    by_place = _shared_by_place(list(ours.values()), list(theirs.values()))
    return {(our_numbers[a], their_numbers[b]): count for (a, b), count in by_place.items()}


def _shared_by_place(ours: Sequence[Mask], theirs: Sequence[Mask]) -> dict[tuple[int, int], int]:
    """In one pass over all runs."""
    if not (ours and theirs):
        return {}
    sides = []
    for pieces in (ours, theirs):
        runs = np.concatenate([piece.runs for piece in pieces])
        order = runs[:, 0].argsort(kind="stable")
        owners = np.repeat(np.arange(len(pieces)), [len(piece.runs) for piece in pieces])
        if (runs[order[1:], 0] < runs[order[:-1], 1]).any():  # instances of one side overlap each other
            counts = {(a, b): ours[a].shared_count(theirs[b]) for a in range(len(ours)) for b in range(len(theirs))}
            return {couple: count for couple, count in counts.items() if count}
        sides.append((runs[order], owners[order]))
    shared = shared_pieces(sides[0][0], sides[1][0])
    couples, which = np.unique(sides[0][1][shared[:, 0]] * len(theirs) + sides[1][1][shared[:, 1]], return_inverse=True)
    totals = np.bincount(which, shared[:, 2]).tolist()
    return {divmod(couple, len(theirs)): int(total) for couple, total in zip(couples.tolist(), totals, strict=True)}


def _place(pair: Pair, lesion: Mask) -> list[list[int]]:
    """A key that settles ties by where a lesion lies in the pair's pose, and not by its number."""
    runs: list[list[int]] = lesion.derived(Mask.in_pose, pair.derived(pair_pose)).runs.tolist()
    return runs


def _greedy(pair: Pair, overlaps: Overlaps, min_iou: float) -> list[Couple]:
    """One to one, by falling IoU."""
    ious = overlaps.reaching(min_iou)
    our_claims = Counter((a, iou) for (a, _), iou in ious.items())
    their_claims = Counter((b, iou) for (_, b), iou in ious.items())

    def rank(couple: Couple) -> tuple[float, list[list[list[int]]]]:
        (a, b), iou = couple, ious[couple]
        if our_claims[a, iou] == their_claims[b, iou] == 1:
            return -iou, []
        return -iou, [_place(pair, overlaps.references[a]), _place(pair, overlaps.predictions[b])]

    partners: dict[int, int] = {}
    taken = set()
    for a, b in sorted(ious, key=rank):
        if a not in partners and b not in taken:
            partners[a] = b
            taken.add(b)
    return list(partners.items())


def _optimal(pair: Pair, overlaps: Overlaps, min_iou: float) -> list[Couple]:
    """One to one: as many matches as can be, and of those sets the one with the largest sum of IoU."""
    # One more match outweighs any sum of IoU.
    gains = {couple: len(overlaps.references) + iou for couple, iou in overlaps.reaching(min_iou).items()}
    return best_assignment(
        gains, lambda a: _place(pair, overlaps.references[a]), lambda b: _place(pair, overlaps.predictions[b])
    )


def best_assignment(
    gains: Mapping[Couple, float], our_order: Callable[[int], Any] = int, their_order: Callable[[int], Any] = int
) -> list[Couple]:
    """The couples, one to one, whose gains have the largest sum. The order of each side's lesions settles ties."""
    from scipy.optimize import linear_sum_assignment  # slow to load

    matched = []
    for cluster in _clusters(gains):
        if len(cluster) == 1:
            matched += cluster
            continue
        ours = sorted({a for a, _ in cluster}, key=our_order)
        theirs = sorted({b for _, b in cluster}, key=their_order)
        row_of, column_of = ({number: place for place, number in enumerate(side)} for side in (ours, theirs))
        table = np.zeros((len(ours), len(theirs)))
        for a, b in cluster:
            table[row_of[a], column_of[b]] = gains[a, b]
        rows, columns = linear_sum_assignment(table, maximize=True)
        matched += [
            (ours[row], theirs[column]) for row, column in zip(rows, columns, strict=True) if table[row, column]
        ]
    return matched


def best_partners(ious: Mapping[Couple, float], their_order: Callable[[int], Any] = int) -> list[Couple]:
    """Each lesion of the reference with the predicted one that it overlaps best, which may serve others too."""
    highest: dict[int, float] = {}
    for (a, _), iou in ious.items():
        highest[a] = max(iou, highest.get(a, 0))
    tied = partners_by_reference(couple for couple, iou in ious.items() if iou == highest[couple[0]])
    return [(a, min(theirs, key=their_order) if len(theirs) > 1 else theirs[0]) for a, theirs in tied.items()]


def aggregated_jaccard_index(pair: Pair, overlaps: Overlaps) -> float:
    return overlaps.aggregated_jaccard(best_partners(overlaps.ious, lambda b: _place(pair, overlaps.predictions[b])))


def partners_by_reference(couples: Iterable[Couple]) -> dict[int, list[int]]:
    partners: dict[int, list[int]] = {}
    for a, b in couples:
        partners.setdefault(a, []).append(b)
    return partners


def _clusters(couples: Iterable[Couple]) -> list[list[Couple]]:
    """The couples that compete with each other, directly or through others."""
    from scipy.cluster.hierarchy import DisjointSet

    ends = {(a, b): (("reference", a), ("prediction", b)) for a, b in couples}
    joined = DisjointSet(lesion for both in ends.values() for lesion in both)
    for both in ends.values():
        joined.merge(*both)
    clusters: dict[object, list[Couple]] = {}
    for couple, (lesion, _) in ends.items():
        clusters.setdefault(joined[lesion], []).append(couple)
    return list(clusters.values())


def _any_overlap(pair: Pair, overlaps: Overlaps, min_iou: float) -> list[Couple]:
    """A lesion may have several partners."""
    return list(overlaps.ious)


MATCHINGS: dict[str, Callable[[Pair, Overlaps, float], list[Couple]]] = {
    "greedy": _greedy,
    "optimal": _optimal,
    "any": _any_overlap,
}
