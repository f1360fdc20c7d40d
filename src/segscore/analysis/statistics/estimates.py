"""Means, quantiles and their intervals, for many series at once.

A mean, a mean difference and a bias have the interval of `statistics.interval`. By default that is the BCa bootstrap
from 2,000 seeded resamples, widened to hold Student's interval and kept within the range of the values. A median has
the interval of order statistics, from the binomial distribution. A share has Wilson's.

The intervals of means and medians need 6 values. With fewer, even their whole range holds the truth less than 95% of
the time. No interval is corrected for multiple testing.
"""

# Each series lies along the last axis, and NaN marks a case that is not part of it.

from collections.abc import Iterator
from functools import cache, lru_cache
from math import ceil, log2
from statistics import NormalDist

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.protocol.statistics import StatisticsSettings

Interval = tuple[Floats, Floats]
BLOCK_CELLS = 4_000_000  # bounds the memory of a bootstrap, whatever the size of the run
_ROUNDING = 1e-9  # in standard errors


def count_of(values: Floats, axis: int = -1) -> Ints:
    return np.asarray((~np.isnan(values)).sum(axis))


@np.errstate(invalid="ignore")
def mean_of(values: Floats, axis: int = -1) -> Floats:
    """The mean. Where logit Dice holds both infinities, its failure prevails."""
    total = np.nansum(values, axis)
    return np.asarray(np.where(np.isnan(total), -np.inf, total) / count_of(values, axis))


@np.errstate(invalid="ignore")
def group_means(values: Floats, groups: Ints, axis: int = -1) -> Floats:
    """The mean within each group along an axis, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    firsts, ordered = np.unique(groups[order], return_index=True)[1], np.take(values, order, axis)
    present = ~np.isnan(ordered)
    total = np.add.reduceat(np.where(present, ordered, 0), firsts, axis)
    return np.asarray(np.where(np.isnan(total), -np.inf, total) / np.add.reduceat(present * 1, firsts, axis))


@np.errstate(invalid="ignore", divide="ignore")
def sd_of(values: Floats) -> Floats:
    """The sample standard deviation; undefined for one value or an infinite one."""
    count, mean = count_of(values), mean_of(values)
    variance = np.nansum((values - mean[..., None]) ** 2, -1) / (count - 1)
    return np.where((count > 1) & np.isfinite(mean), np.sqrt(variance), np.nan)


def _taken(ordered: Floats, positions: Ints) -> Floats:
    return np.take_along_axis(ordered, np.maximum(positions, 0)[..., None], -1)[..., 0]


@np.errstate(invalid="ignore")
def quantiles_of(values: Floats, *shares: float | Floats) -> list[Floats]:
    """Linearly interpolated quantiles in which infinity is a value like any other."""
    ordered, last = np.sort(values), count_of(values) - 1
    found = []
    for share in shares:
        position = last * share
        low, high = (_taken(ordered, side(position).astype(np.int64)) for side in (np.floor, np.ceil))
        found.append(np.where((low == high) | np.isinf(low), low, low + (high - low) * (position % 1)))
    return found


def median_interval(values: Floats, confidence: float) -> Interval:
    """The order statistics that enclose the median of any distribution. At 95% there are none below six values."""
    ordered, counts = np.sort(values), count_of(values)
    depth = np.array([_median_depth(count, confidence) for count in counts.ravel().tolist()], np.int64)
    depth = depth.reshape(counts.shape)
    low, high = _taken(ordered, depth - 1), _taken(ordered, counts - np.maximum(depth, 1))
    return np.where(depth > 0, low, np.nan), np.where(depth > 0, high, np.nan)


@cache
def _median_depth(count: int, confidence: float) -> int:
    """The largest k for which the k-th value from each end gives at least this confidence."""
    below = np.arange(count)
    log_choices = np.append(0, np.cumsum(np.log((count - below) / (below + 1))))
    return int((np.cumsum(np.exp(log_choices - count * np.log(2))) <= (1 - confidence) / 2).sum())


def resample_counts(size: int, settings: StatisticsSettings) -> Iterator[Floats]:
    """Blocks of shape (size, resamples): how often each bootstrap sample draws each case. Always the same."""
    block = max(1, BLOCK_CELLS // size)
    for first in range(0, settings.resamples, block):
        yield _drawn(size, min(block, settings.resamples - first), settings.seed, first)


@lru_cache(maxsize=1)  # up to 2,000 cases there is one block, which every metric and pair asks for
def _drawn(size: int, count: int, seed: int, first: int) -> Floats:
    draws = np.random.default_rng([seed, first]).integers(size, size=(count, size)) + np.arange(count)[:, None] * size
    return np.bincount(draws.ravel(), minlength=count * size).reshape(count, size).T.astype(np.float64)


@np.errstate(invalid="ignore", divide="ignore")
def mean_interval(values: Floats, settings: StatisticsSettings) -> Interval:
    """The interval that `settings.interval` names. The default is BCa's joined with Student's, within the values."""
    from scipy import special  # slow to load, and a single pair needs no interval

    kind, counts, mean = settings.interval, count_of(values), mean_of(values)
    error = sd_of(values) / np.sqrt(counts)
    # Both ends, in standard errors from the mean.
    ends = np.multiply.outer([-1, 1], special.stdtrit(counts - 1, (1 + settings.confidence) / 2))
    varied = error > 0
    if kind != "t" and varied.any():
        standard = (values[varied] - mean[varied][:, None]) / error[varied][:, None]
        pieces = np.array_split(standard, -(-len(standard) * settings.resamples // BLOCK_CELLS))
        low, high = np.hstack([_bootstrap_ends(piece, settings) for piece in pieces])
        if kind in ("bca-t", "bootstrap-t"):
            low, high = np.fmin(low, ends[0, varied]), np.fmax(high, ends[1, varied])
        ends[:, varied] = low, high
    low, high = mean + ends * error
    if kind != "bca-t":
        return low, high
    is_enough = counts >= fewest_for_interval(settings.confidence)
    least, most = (np.where(is_enough, end.reduce(values, -1), np.nan) for end in (np.fmin, np.fmax))
    return np.clip(low, least, most), np.clip(high, least, most)


def fewest_for_interval(confidence: float) -> int:
    """Of fewer values, even the whole range holds their centre less often than this confidence would claim."""
    return 1 + ceil(-log2(1 - confidence))


def _bootstrap_ends(centred: Floats, settings: StatisticsSettings) -> list[Floats]:
    """For series whose mean is 0 and whose standard error is 1."""
    tail = (1 - settings.confidence) / 2
    if settings.interval == "bootstrap-t":
        return [-end for end in quantiles_of(resampled_t(centred, settings), 1 - tail, tail)]
    means = resampled_means(centred, settings)
    if settings.interval == "percentile":
        return quantiles_of(means, tail, 1 - tail)
    return quantiles_of(means, *_bca_shares(centred, means, tail))


def _bca_shares(centred: Floats, means: Floats, tail: float) -> Floats:
    """Where Efron's correction for bias and skew moves the two percentiles. A resample that ties counts as half."""
    from scipy import special

    below = np.count_nonzero(means < -_ROUNDING, axis=-1) + np.count_nonzero(means < _ROUNDING, axis=-1)
    bias = special.ndtri(below / (2 * count_of(means)))
    acceleration = np.nansum(centred**3, -1) / (6 * np.nansum(centred**2, -1) ** 1.5)
    shifted = bias + special.ndtri([[tail], [1 - tail]])
    shares = special.ndtr(bias + shifted / (1 - acceleration * shifted))
    # Values that differ only by rounding can put every resample on one side.
    return np.where(np.isfinite(bias), shares, [[tail], [1 - tail]])


@np.errstate(invalid="ignore", divide="ignore")
def resampled_means(values: Floats, settings: StatisticsSettings) -> Floats:
    """The mean of each series in each bootstrap sample, along the last axis; NaN if it draws none of the series."""
    flat = values.reshape(-1, values.shape[-1])
    finite = np.isfinite(flat)
    gapped, blocks = ~finite.all(-1), []
    for drawn in resample_counts(flat.shape[-1], settings):
        means = np.where(finite, flat, 0) / len(drawn) @ drawn
        means[gapped] *= len(drawn) / (finite[gapped] @ drawn)
        for infinity in (-np.inf, np.inf):
            if (flat == infinity).any():
                means[(flat == infinity) @ drawn > 0] = infinity
        blocks.append(means)
    return np.hstack(blocks).reshape(*values.shape[:-1], -1)


@np.errstate(invalid="ignore", divide="ignore")
def resampled_t(centred: Floats, settings: StatisticsSettings) -> Floats:
    """(series, resamples) t statistics; NaN for a resample of equal values, which has none."""
    present = ~np.isnan(centred)
    values = np.where(present, centred, 0)
    blocks = []
    for drawn in resample_counts(centred.shape[-1], settings):
        count = centred.shape[-1] if present.all() else present @ drawn
        mean, square = values @ drawn / count, values**2 @ drawn / count
        variance = square - mean**2
        blocks.append(np.where(variance > 1e-10 * square, mean / np.sqrt(variance / (count - 1)), np.nan))
    return np.hstack(blocks)


@np.errstate(invalid="ignore", divide="ignore")
def share_interval(share: Floats, count: Ints, confidence: float) -> Interval:
    """Wilson's interval of a proportion."""
    weight = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)
