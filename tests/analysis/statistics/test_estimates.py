from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from segscore.analysis.statistics import estimates
from segscore.analysis.statistics.agreement import icc
from segscore.protocol.statistics import StatisticsSettings

SETTINGS = StatisticsSettings()


def test_quantiles_are_numpys_and_take_infinity_as_it_is():
    values = np.random.default_rng(0).normal(size=(30, 11))
    values[values > 1] = np.nan
    shares = (0.25, 0.5, 0.75)
    assert np.allclose(estimates.quantiles_of(values, *shares), np.nanquantile(values, shares, axis=1))
    assert estimates.quantiles_of(np.array([1, 2, inf, inf]), *shares) == [1.75, inf, inf]
    assert estimates.quantiles_of(np.array([1, 2, inf]), 0.5) == [2]


@pytest.mark.parametrize("count", [6, 10, 20, 101, 2000])
def test_median_interval_is_scipys(count):
    values = np.random.default_rng(count).lognormal(size=count)
    expected = stats.quantile_test(values).confidence_interval(0.95)
    assert estimates.median_interval(np.append(values, np.nan), 0.95) == (expected.low, expected.high)


def test_five_values_have_no_median_interval():
    assert np.isnan(estimates.median_interval(np.arange(5.0), 0.95)).all()


def test_share_interval_is_wilsons():
    hits = np.arange(19)
    assert np.allclose(
        estimates.share_interval(hits / 18, np.array(18), 0.95), proportion_confint(hits, 18, method="wilson")
    )


@pytest.mark.parametrize("kind", ["bca", "percentile", "t", "bca-t"])
def test_mean_intervals_are_scipys(kind):
    values = np.random.default_rng(1).lognormal(size=25)
    method = "percentile" if kind == "percentile" else "BCa"
    drawn = stats.bootstrap([values], np.mean, n_resamples=100_000, method=method, rng=0).confidence_interval
    student = stats.t.interval(0.95, 24, values.mean(), stats.sem(values))
    expected = {"t": student, "bca-t": (min(drawn[0], student[0]), max(drawn[1], student[1]))}.get(kind, drawn)
    found = estimates.mean_interval(values[None], StatisticsSettings(interval=kind, resamples=100_000))
    assert np.ravel(found) == pytest.approx(tuple(expected), rel=0.01)


@settings(max_examples=60)
@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0.0, 0.95, 0.951]), min_size=6, max_size=20))
def test_the_default_interval_holds_the_mean_and_stays_within_the_values(values):
    [low], [high] = estimates.mean_interval(np.array([values]), StatisticsSettings(resamples=200))
    assert min(values) <= low <= high <= max(values) and low - 1e-6 <= np.mean(values) <= high + 1e-6


def test_mean_interval_is_a_plain_bootstrap_t_joined_with_students():
    random = np.random.default_rng(1)
    values = random.lognormal(size=25)
    samples = random.choice(values, (100_000, 25))
    t = (samples.mean(1) - values.mean()) / stats.sem(samples, axis=1)
    low, high = estimates.mean_interval(values[None], StatisticsSettings(interval="bootstrap-t", resamples=100_000))
    assert high[0] == pytest.approx(values.mean() - np.quantile(t, 0.025) * stats.sem(values), rel=0.02)
    assert low[0] == pytest.approx(stats.t.interval(0.95, 24, values.mean(), stats.sem(values))[0], rel=1e-5)


def test_intervals_cover_skewed_values():
    samples = np.random.default_rng(2).lognormal(size=(1500, 20))
    for (low, high), truth in (
        (estimates.mean_interval(samples, SETTINGS), np.exp(0.5)),
        (estimates.median_interval(samples, 0.95), 1),
    ):
        assert 0.88 < np.mean((low <= truth) & (truth <= high)) < 0.98


def test_mean_interval_of_degenerate_series():
    series = np.array([[3] * 6, [1, 2, 3, 4, 5, np.nan], [1, 2, 3, 4, 5, inf], [np.nan] * 6, [1, 1, 1, 1, 1, 2]])
    low, high = estimates.mean_interval(series, SETTINGS)
    assert (low[0], high[0]) == (3, 3)
    assert np.isnan([low[1:4], high[1:4]]).all()
    assert low[4] == 1 and 7 / 6 < high[4] <= 2


def test_icc_follows_from_a_two_way_analysis_of_variance():
    random = np.random.default_rng(3)
    first = random.normal(50, 10, 14)
    table = np.stack([first, first + random.normal(4, 5, 14)], axis=1)
    n, k = table.shape
    rows, columns = k * table.mean(1).var(ddof=1), n * table.mean(0).var(ddof=1)
    error = ((table - table.mean(1)[:, None] - table.mean(0) + table.mean()) ** 2).sum() / (n - 1)
    expected = (rows - error) / (rows + error + k * (columns - error) / n)
    # The interval in the form of Shrout and Fleiss.
    ratio, shared = columns / error, n * (1 + expected) - k * expected
    degrees = (n - 1) * (k * expected * ratio + shared) ** 2 / ((n - 1) * (k * expected * ratio) ** 2 + shared**2)
    upper, lower = stats.f.ppf(0.975, n - 1, degrees), stats.f.ppf(0.975, degrees, n - 1)
    spread = k * columns + (k * n - k - n) * error
    low = n * (rows - upper * error) / (upper * spread + n * rows)
    high = n * (lower * rows - error) / (spread + n * lower * rows)
    assert icc(*table.T, np.array(n), 0.95) == pytest.approx((expected, low, high))
    assert icc(first, first, np.array(n), 0.95) == (1, 1, 1)
