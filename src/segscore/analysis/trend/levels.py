"""Each period's level, and the control limits that the baseline sets.

The control limits are for single patients. They lie three standard deviations from the baseline's median, with each
side's deviation taken from the 16th or 84th percentile, and hold at least its 5th to 95th. Those of the share unedited
are binomial, for each period's number of patients. A patient outside them is worth a look, but is no alarm.
"""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import binom

from segscore.analysis.trend.history import History, known
from segscore.analysis.trend.quantities import UNEDITED, VOLUME_ERROR, Quantity
from segscore.base.types import Floats

SIGMAS = 3
MIN_BASELINE = 5  # patients; fewer say nothing of the usual spread


class Limits(NamedTuple):
    lower: float
    upper: float


def level_of(values: Floats, quantity: Quantity) -> float:
    """The median, or the share of a yes or no."""
    if not len(values):
        return nan
    with np.errstate(invalid="ignore"):
        return float(np.mean(values) if quantity is UNEDITED else np.median(values))


def control_limits(history: History, series: int) -> list[Limits]:
    """By period: for one patient's value, or for the share unedited among that period's patients."""
    quantity, usual = history.series[series].quantity, known(history.baseline[:, series])
    if len(usual) < MIN_BASELINE:
        return [Limits(nan, nan)] * len(history.periods)
    if quantity is not UNEDITED:
        return [_of_one_patient(usual, quantity)] * len(history.periods)
    counts = np.array([len(known(period.values[:, series])) for period in history.periods])
    share = (usual.sum() + 0.5) / (len(usual) + 1)  # what the baseline never shows is not impossible
    ends = binom.ppf(ndtr([[-SIGMAS], [SIGMAS]]), counts, share) / np.where(counts, counts, nan)
    return [Limits(*own) for own in ends.T.tolist()]


def _of_one_patient(usual: Floats, quantity: Quantity) -> Limits:
    """Each side has a standard deviation of its own, from percentiles, since scores are skewed and have outliers."""
    finite = usual[np.isfinite(usual)]
    if not len(finite):
        return Limits(nan, nan)
    least, low, centre, high, most = np.quantile(finite, [0.05, ndtr(-1), 0.5, ndtr(1), 0.95]).tolist()
    floor, ceiling = _possible(quantity)
    # Where most values are equal, the spread is 0.
    lower, upper = min(centre - SIGMAS * (centre - low), least), max(centre + SIGMAS * (high - centre), most)
    return Limits(max(lower, floor), min(upper, ceiling))


def _possible(quantity: Quantity) -> Limits:
    metric = quantity.metric
    if quantity is VOLUME_ERROR:
        return Limits(-1, inf)
    if not (metric and metric.better) or metric.of_user:
        return Limits(-inf, inf)
    if metric.better == "lower":
        return Limits(metric.perfect, inf)
    return Limits(-inf if metric.failure is None else metric.failure, metric.perfect)
