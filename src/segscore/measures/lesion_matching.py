"""Which predicted lesions count as having found which lesions of the reference."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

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
    def ious(self) -> dict[Couple, float]:
        """Of the couples that share a voxel."""
        return {
            (a, b): _iou(self.references[a], self.predictions[b], shared_count, self.grid)
            for (a, b), shared_count in shared_counts(self.references, self.predictions).items()
        }

    def reaching(self, min_iou: float) -> dict[Couple, float]:
        return {couple: iou for couple, iou in self.ious.items() if iou >= min_iou}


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


def _iou(first: Mask, second: Mask, shared_count: int, grid: Grid) -> float:
    if not grid.is_uneven:
        return shared_count / (first.count + second.count - shared_count)
    return round(size_of(first & second, grid) / size_of(first | second, grid), 12)  # so that a half stays a half


def _place(pair: Pair, lesion: Mask) -> list[list[int]]:
    """A key that settles ties by where a lesion lies in the pair's pose, and not by its number."""
    runs: list[list[int]] = lesion.derived(Mask.in_pose, pair.derived(pair_pose)).runs.tolist()
    return runs


def _greedy(pair: Pair, overlaps: Overlaps) -> list[Couple]:
    """One to one, by falling IoU."""
    ious = overlaps.reaching(pair.protocol.lesions.min_iou)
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


def _optimal(pair: Pair, overlaps: Overlaps) -> list[Couple]:
    """One to one: as many matches as can be, and of those sets the one with the largest sum of IoU."""
    from scipy.optimize import linear_sum_assignment  # slow to load

    ious = overlaps.reaching(pair.protocol.lesions.min_iou)
    matched = []
    for cluster in _clusters(ious):
        if len(cluster) == 1:
            matched += cluster
            continue
        ours = sorted({a for a, _ in cluster}, key=lambda a: _place(pair, overlaps.references[a]))
        theirs = sorted({b for _, b in cluster}, key=lambda b: _place(pair, overlaps.predictions[b]))
        row_of, column_of = ({number: place for place, number in enumerate(side)} for side in (ours, theirs))
        gains = np.zeros((len(ours), len(theirs)))
        for a, b in cluster:
            gains[row_of[a], column_of[b]] = len(ours) + ious[a, b]  # one more match outweighs any sum of IoU
        rows, columns = linear_sum_assignment(gains, maximize=True)
        matched += [
            (ours[row], theirs[column]) for row, column in zip(rows, columns, strict=True) if gains[row, column]
        ]
    return matched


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


def _any_overlap(pair: Pair, overlaps: Overlaps) -> list[Couple]:
    """A lesion may have several partners."""
    return list(overlaps.ious)


MATCHINGS: dict[str, Callable[[Pair, Overlaps], list[Couple]]] = {
    "greedy": _greedy,
    "optimal": _optimal,
    "any": _any_overlap,
}
