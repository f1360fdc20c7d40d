"""Finding shifts in many series at once, with one chance of a false alarm for them all.

Values count only by their ranks, so skew, outliers and infinities do no harm. A shift is reported if it is larger than
the largest that chance gives anywhere, which is found by shuffling whole patients: that keeps the ties between
organs, metrics and periods. Arrays are (patient, series), with NaN where a patient has no value.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from segscore.base.types import Floats, Ints

SHUFFLES = 999
LEAST_P = 1 / (SHUFFLES + 1)
BATCH_VALUES = 1 << 16  # so that a batch of shuffles stays in the cache
# In standard errors. Once a shift is found, these decide only what is said about it.
FROM_BASELINE = 2.0
RETURN = 2.5
_BASELINE = range(-1, 0)  # as a stretch of periods


class Shift(NamedTuple):
    series: int
    periods: range  # among those that were tested
    z: float  # in standard errors; above 0 for a rise
    p: float  # of so large a shift anywhere, by chance


def unpaired_shifts(baseline: Floats, periods: Sequence[Floats], alpha: float) -> list[Shift]:
    """Stretches of periods whose patients differ from all the others, and from the baseline's in the same way."""
    groups = [_in_canonical_order(group) for group in (baseline, *periods)]
    values, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    scores, present = _normal_scores(values)

    def largest(random: np.random.Generator, count: int) -> Floats:
        shuffled = random.permuted(np.tile(group_of, (count, 1)), axis=1)
        # A sparse product adds up each group of each shuffle, several times faster than indexing does.
        rows = shuffled * count + np.arange(count)[:, None]
        members = csr_array((np.ones(rows.size), (rows.ravel(), np.tile(np.arange(len(values)), count))))
        sums, counts = ((members @ array).reshape(len(groups), count, -1) for array in (scores, present))
        return np.asarray(np.max([np.abs(z).max(axis=(0, 2)) for z in _stretch_z(sums, counts)], axis=0))

    by_chance = _by_chance(largest, len(values) + len(groups) * values.shape[1])
    observed = list(_stretch_z(*(np.add.reduceat(array, starts) for array in (scores, present))))
    strongest = np.max([np.abs(z).max(axis=0) for z in observed], axis=0)
    shifts: list[Shift] = []
    for series in np.flatnonzero(_p(strongest, by_chance) <= alpha).tolist():
        shifts += _Series(series, values[:, series], starts).stretches(by_chance, alpha)
    if not shifts:
        return shifts
    # With the time of one change known, others at that time need less evidence: the second parotid, or its Dice.
    when = max(shifts, key=lambda shift: abs(shift.z)).periods
    z_then = observed[len(when) - 1][when.start]
    p_then = 2 * ndtr(-np.abs(z_then)) * len(z_then)
    for series in sorted(set(np.flatnonzero(p_then <= alpha).tolist()) - {shift.series for shift in shifts}):
        sign = np.sign(z_then[series])
        if sign * _Series(series, values[:, series], starts).z_between(when, _BASELINE) > FROM_BASELINE:
            shifts.append(Shift(series, when, float(z_then[series]), max(float(p_then[series]), LEAST_P)))
    return shifts


def paired_shifts(differences: Sequence[Floats], alpha: float) -> list[Shift]:
    """Signed-rank tests of each array of differences, which counts as one period."""
    joined = _in_canonical_order(np.concatenate(differences, axis=1))
    sizes = np.where(joined == 0, np.nan, np.abs(joined))
    ranks = np.nan_to_num(np.sign(joined) * rankdata(sizes, axis=0, nan_policy="omit"))
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1)

    def largest(random: np.random.Generator, count: int) -> Floats:
        return np.asarray(np.abs(random.choice([-1.0, 1.0], (count, len(ranks))) @ ranks).max(axis=1))

    z = ranks.sum(axis=0).reshape(len(differences), -1)
    p = _p(np.abs(z), _by_chance(largest, max(ranks.shape)))
    return [
        Shift(series, range(period, period + 1), float(z[period, series]), float(p[period, series]))
        for period, series in np.argwhere(p <= alpha).tolist()
    ]


def _in_canonical_order(values: Floats) -> Floats:
    """So that the order of the patients, and their names, change nothing."""
    return values[np.lexsort(values.T)]


def _by_chance(largest: Callable[[np.random.Generator, int], Floats], values_per_shuffle: int) -> Floats:
    random, batch = np.random.default_rng(0), max(1, BATCH_VALUES // values_per_shuffle)
    return np.sort(np.concatenate([largest(random, min(batch, SHUFFLES - done)) for done in range(0, SHUFFLES, batch)]))


def _p(z: Floats, by_chance: Floats) -> Floats:
    as_large = len(by_chance) - np.searchsorted(by_chance, z - 1e-9)  # an equal one counts, whatever its rounding
    return np.asarray((1 + as_large) / (1 + len(by_chance)))


def _normal_scores(values: Floats) -> tuple[Floats, Floats]:
    """Each value's rank as a normal quantile, and 1 where there is a value.

    Equal values share their mean score, and the scale stays that of unequal ones. Otherwise a rare event, such as two
    unedited contours in one week, would be the largest shift by chance, and hide all others.
    """
    scores, present = np.zeros(values.shape), ~np.isnan(values)
    for series in np.flatnonzero(present.sum(axis=0) > 1):
        _, places, counts = np.unique(values[present[:, series], series], return_inverse=True, return_counts=True)
        quantiles = ndtri(np.arange(1, len(places) + 1) / (len(places) + 1))
        means = np.add.reduceat(quantiles, np.cumsum(counts) - counts) / counts
        scores[present[:, series], series] = means[places] / quantiles.std(ddof=1)
    return scores, present.astype(float)


def _stretch_z(sums: Floats, counts: Floats) -> Iterator[Floats]:
    """For stretches of 1, 2, ... periods, each against all other patients. The first of the groups is the baseline."""
    sums, counts = np.cumsum(sums, axis=0), np.cumsum(counts, axis=0)
    total = np.maximum(counts[-1], 1)
    for length in range(1, len(sums)):
        inside = counts[length:] - counts[:-length]
        yield (sums[length:] - sums[:-length]) / np.sqrt(np.maximum(inside * (1 - inside / total), 0.5))


class _Series:
    """One series, from which the stretches that are found are taken away."""

    def __init__(self, index: int, values: Floats, starts: Ints) -> None:
        self.index, self.values, self.starts = index, values.copy(), starts
        self.period_of = np.repeat(np.arange(-1, len(starts) - 1), np.diff([*starts, len(values)]))
        self.left = set(range(len(starts) - 1))

    def stretches(self, by_chance: Floats, alpha: float) -> Iterator[Shift]:
        """The strongest, then the strongest among the remaining patients, and so on."""
        while shift := self._strongest(by_chance, alpha):
            yield shift
            self.left.difference_update(shift.periods)
            self.values[np.isin(self.period_of, shift.periods)] = np.nan

    def z_between(self, periods: range, others: range) -> float:
        is_known = ~np.isnan(self.values)
        own, other = (self.values[np.isin(self.period_of, chosen) & is_known] for chosen in (periods, others))
        if not (len(own) and len(other)):
            return 0.0
        scores, _ = _normal_scores(np.concatenate([own, other])[:, None])
        return float(scores[: len(own)].sum() * np.sqrt(1 / len(own) + 1 / len(other)))

    def _strongest(self, by_chance: Floats, alpha: float) -> Shift | None:
        sums, counts = (np.add.reduceat(array[:, 0], self.starts) for array in _normal_scores(self.values[:, None]))
        candidates = [
            (z, range(first, first + length))
            for length, row in enumerate(_stretch_z(sums, counts), 1)
            for first, z in enumerate(row.tolist())
        ]
        for z, periods in sorted(candidates, key=lambda candidate: -abs(candidate[0])):
            if (p := float(_p(np.abs(z), by_chance))) > alpha:
                break
            sign = 1 if z > 0 else -1
            if self.left.issuperset(periods) and sign * self.z_between(periods, _BASELINE) > FROM_BASELINE:
                return Shift(self.index, self._until_it_ends(periods, sign), z, p)
        return None

    def _until_it_ends(self, periods: range, sign: int) -> range:
        """A change lasts until later patients show that it is over."""
        stop = periods.stop
        while stop in self.left:
            stop += 1
        later = range(periods.stop, stop)
        is_unlike_it = sign * self.z_between(periods, later) > RETURN
        is_like_baseline = sign * self.z_between(later, _BASELINE) < FROM_BASELINE
        return periods if is_unlike_it and is_like_baseline else range(periods.start, stop)
