"""Seeded simulations. benchmarks/trend_alarms.py runs longer ones."""

import numpy as np
from trend_support import NOISES, changes_of, finds_shrinkage, shrunk_runs, unchanged_runs

from segscore.analysis.trend.changes import DEFAULT_ALPHA
from segscore.analysis.trend.rank_tests import paired_shifts, unpaired_shifts


def test_whole_unchanged_series_rarely_raise_an_alarm():
    random = np.random.default_rng(0)
    alarms = [bool(changes_of(unchanged_runs(random, noise=noise))) for noise in NOISES for _ in range(21)]
    assert np.mean(alarms) < 0.05


def test_a_15_percent_shrinkage_of_the_parotids_is_found_within_eight_patients():
    random = np.random.default_rng(0)
    assert np.mean([finds_shrinkage(shrunk_runs(random, noise=noise)) for noise in NOISES for _ in range(10)]) >= 0.8


def test_alpha_is_the_share_of_false_alarms_among_periods_and_among_versions():
    """At a high alpha, few series show whether the level is right: 200 give 0.3 ± 0.03."""
    random = np.random.default_rng(0)

    def patients(count):
        return random.standard_cauchy((count, 1)) + random.lognormal(0, 2, (count, 3))

    unpaired = [bool(unpaired_shifts(patients(20), [patients(6), patients(9)], 0.3)) for _ in range(200)]
    paired = [bool(paired_shifts(patients(45).reshape(3, 15, 3) - patients(15), 0.3)) for _ in range(200)]
    assert 0.15 < np.mean(unpaired) < 0.38
    assert 0.2 < np.mean(paired) < 0.38


def test_changes_are_dated_and_the_calm_between_two_is_none():
    random = np.random.default_rng(0)
    means = [0, -3, -3, 0, 0, 0, 0, -3, -3]
    baseline, *periods = (
        random.normal(mean, 1, (size, 1)) for mean, size in zip([0, *means], [25] + [10] * 9, strict=True)
    )
    shifts = unpaired_shifts(baseline, periods, DEFAULT_ALPHA)
    assert {(shift.periods, shift.z > 0) for shift in shifts} == {(range(1, 3), False), (range(7, 9), False)}
    assert unpaired_shifts(baseline[::-1], [random.permutation(own) for own in periods], DEFAULT_ALPHA) == shifts
