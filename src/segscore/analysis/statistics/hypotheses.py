"""Paired tests on many series of differences at once, and their correction. NaN marks a case that is left out.

With three or more methods, `--show friedman` tests whether any of them differ, for each structure and metric. It equals
`scipy.stats.friedmanchisquare`. Ties are corrected for, and p comes from the chi-square approximation, which is rough
below about ten cases. `kendall_w` runs from 0 to 1, at which every case orders the methods alike. The p-values are
corrected in the families of `--family`. The paired tests are made whatever this one finds.
"""

from typing import Any, Literal

import numpy as np
import scipy  # which loads its slow `stats` on first use
from numpy.typing import NDArray

from segscore.analysis.statistics.estimates import count_of, mean_of, sd_of
from segscore.base.types import Floats

# Above this many pairs SciPy's default is the normal approximation: without ties or zeros, and with them.
_LARGEST_EXACT, _LARGEST_EXACT_TIED = 50, 13
Alternative = Literal["two-sided", "greater"]


@np.errstate(invalid="ignore")
def differences(first: Floats, second: Floats) -> Floats:
    """First minus second. Two failures tie, and so do two means that differ only by rounding."""
    return np.where(np.isclose(first, second, rtol=1e-13, atol=0), 0.0, first - second)


@np.errstate(invalid="ignore")
def wilcoxon(series: Floats, alternative: Alternative = "two-sided") -> tuple[Floats, Floats]:
    """Each row's p as `scipy.stats.wilcoxon` gives it, and its rank-biserial correlation."""
    counts, padded = count_of(series), np.where(np.isnan(series), 0, series)
    zeros = (padded == 0).sum(-1, keepdims=True)
    signed_ranks = np.sign(padded) * (scipy.stats.rankdata(np.abs(padded), axis=-1) - zeros)
    total = np.abs(signed_ranks).sum(-1)
    effect = np.where(total > 0, signed_ranks.sum(-1) / total, np.where(counts > 0, 0.0, np.nan))

    # One call per way of computing p, because SciPy chooses that way once for all the rows that it is given.
    p = np.where(counts > 0, 1.0, np.nan)
    testable = (total > 0) & (counts > 1)
    if (large := testable & (counts > _LARGEST_EXACT)).any():
        p[large] = scipy.stats.wilcoxon(padded[large], alternative=alternative, axis=-1).pvalue  # it discards zeros
    for count in np.unique(counts[testable & ~large]):
        rows = np.flatnonzero(testable & (counts == count))
        if count <= _LARGEST_EXACT_TIED:
            p[rows] = _over_all_signs(signed_ranks[rows], count, alternative)
            continue
        compact = np.sort(series[rows])[:, :count]
        sizes = np.sort(np.abs(compact))
        tied = (sizes[:, 0] == 0) | (sizes[:, 1:] == sizes[:, :-1]).any(-1)
        for alike in (tied, ~tied):
            if alike.any():
                p[rows[alike]] = scipy.stats.wilcoxon(compact[alike], alternative=alternative, axis=-1).pvalue
    return p, effect


def _over_all_signs(signed_ranks: Floats, count: int, alternative: Alternative) -> list[float]:
    """SciPy's permutation test, which there takes a third of a second for each series, as one product."""
    signs = 1.0 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)
    largest = np.sort(np.abs(signed_ranks))[:, -count:]
    fold = np.abs if alternative == "two-sided" else np.positive
    totals = signed_ranks.sum(-1)
    return [np.mean(fold(signs @ ranks) >= fold(total)) for ranks, total in zip(largest, totals, strict=True)]


@np.errstate(invalid="ignore", divide="ignore")
def paired_t(series: Floats, alternative: Alternative = "two-sided") -> tuple[Floats, Floats]:
    """Each row's p, and Cohen's d of its differences."""
    counts, mean, sd = count_of(series), mean_of(series), sd_of(series)
    effect = np.where((mean == 0) & (sd == 0), 0.0, mean / sd)
    t = effect * np.sqrt(counts)
    if alternative == "greater":
        return scipy.stats.t.sf(t, counts - 1), effect
    return 2 * scipy.stats.t.sf(np.abs(t), counts - 1), effect


@np.errstate(invalid="ignore", divide="ignore")
def friedman(ranks: Floats) -> tuple[Floats, Floats, Floats]:
    """From (method, series, case) ranks: the tie-corrected chi-square, its p, and Kendall's W."""
    methods, cases = count_of(ranks, axis=0).max(-1), count_of(ranks).max(0)
    centred = ranks - (methods[:, None] + 1) / 2
    variation = np.nansum(centred**2, axis=(0, 2))
    statistic = np.where(variation > 0, (methods - 1) * (np.nansum(centred, -1) ** 2).sum(0) / variation, 0)
    return statistic, scipy.stats.chi2.sf(statistic, methods - 1), statistic / (cases * (methods - 1))


def smallest_wilcoxon_p(counts: NDArray[Any]) -> Floats:
    """The exact p if one method won every case."""
    return np.asarray(np.minimum(1, 2 * 0.5**counts))


def adjusted(p: Floats, correction: str) -> Floats:
    """The corrected p-values of one family. A test that has none is no part of it."""
    corrected, tested = p.copy(), ~np.isnan(p)
    if tested.any():
        corrected[tested] = _adjusted(p[tested], correction)
    return corrected


def _adjusted(p: Floats, correction: str) -> Floats:
    if correction == "benjamini-hochberg":
        return np.asarray(scipy.stats.false_discovery_control(p))
    if correction == "holm":
        # statsmodels has this too, but collects garbage on each call, which takes seconds over a large run.
        order, stepped = np.argsort(p), np.empty_like(p)
        stepped[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
        return np.minimum(stepped, 1)
    return np.minimum(p * len(p), 1) if correction == "bonferroni" else p
