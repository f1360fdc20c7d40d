import subprocess
import sys
from math import inf, isnan

import numpy as np
import pytest
from made_runs import made_run, row_of, skewed
from scipy import stats

from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.statistics.summary import summarise

MIXED = {"net": {"liver": [(0.9, 1.0), (0.8, 2.0), (0.7, 120.0), "missed", "spurious", "absent", "error"]}}


def test_failures_are_counted_penalised_in_means_and_infinite_in_medians():
    summary = summarise(made_run(MIXED, diagonals=[200, 200, 200, 300, 400, 200, 500]))
    dice, hd95 = row_of(summary, metric="dice"), row_of(summary, metric="hd95")
    assert [dice[c] for c in ("n", "ok", "missed", "spurious", "absent", "unpaired", "error")] == [6, 3, 1, 1, 1, 0, 1]
    assert (dice["mean"], dice["mean_ok"], dice["median"]) == pytest.approx((0.4, 0.8, 0.35))
    assert hd95["mean"] == pytest.approx((123 + 1300) / 6)
    assert hd95["sd"] == pytest.approx(np.std([1, 2, 120, 300, 500, 500], ddof=1))
    assert (hd95["mean_ok"], hd95["q1"], hd95["median"], hd95["q3"]) == (41, 31.5, inf, inf)
    assert hd95["penalty"] == "image diagonal (200 to 500 mm)"
    assert (hd95["limit"], hd95["within_limit"]) == (2, 1 / 6)
    assert 0 <= dice["mean_low"] < dice["mean"] < dice["mean_high"] <= 1
    assert 0 <= hd95["mean_low"] < hd95["mean"] < hd95["mean_high"] <= 500


def test_a_fixed_penalty_also_caps_found_structures():
    row = row_of(summarise(made_run(MIXED, empty_failed="penalty", empty_penalty=50)), metric="hd95")
    assert (row["mean"], row["mean_ok"], row["penalty"]) == (pytest.approx(203 / 6), 41, "50 mm")


def test_exclusion_drops_only_infinite_scores():
    summary = summarise(made_run(MIXED, empty_failed="exclude"))
    hd95 = row_of(summary, metric="hd95")
    assert (hd95["n"], hd95["mean"], hd95["median"], hd95["within_limit"]) == (3, 41, 2, 1 / 6)
    assert row_of(summary, metric="dice")["n"] == 6


def test_absent_can_count_as_perfect():
    summary = summarise(made_run(MIXED, empty_absent="perfect"))
    assert row_of(summary, metric="dice")["mean"] == pytest.approx(3.4 / 7)
    assert row_of(summary, metric="hd95")["median"] == 120


def test_a_structure_that_never_occurs_has_no_score():
    row = row_of(summarise(made_run({"net": {"cyst": ["absent"] * 3}})), metric="dice")
    assert row["n"] == 0 and isnan(row["mean"]) and isnan(row["median"])


def test_pooled_dice_is_that_of_all_voxels_together():
    run = made_run({"net": {"liver": [(0.9, 1, 100, 100), (0.5, 1, 2, 6), "missed", "spurious", "error"]}})
    assert row_of(summarise(run), metric="dice")["pooled_dice"] == pytest.approx(2 * (90 + 2) / (200 + 8 + 10 + 4 + 10))


def test_mean_over_structures_weights_equally_those_that_a_reference_holds():
    structures = {
        "liver": [(0.9, 1), (0.8, 1), (0.7, 1)],
        "liver/dome": [(0.1, 1)] * 3,
        "cyst": [(0.2, 1), "absent", "absent"],
        "ghost": ["spurious", "absent", "absent"],
        "extra": ["unpaired"] * 3,
    }
    summary = summarise(made_run({"net": structures}))
    assert row_of(summary, structure=OVERALL, metric="dice")["mean"] == pytest.approx(0.5)
    assert row_of(summary, region="dome", metric="dice")["mean"] == pytest.approx(0.1)
    assert row_of(summary, structure="extra", metric="dice")["n"] == 0


def test_the_interval_over_structures_is_that_of_the_cases_means():
    liver, spleen = skewed(0, 15), skewed(1, 15)
    both = row_of(summarise(made_run({"net": {"a": liver, "b": spleen}})), structure=OVERALL, metric="hd95")
    means = np.mean([liver, spleen], axis=0)
    alone = row_of(summarise(made_run({"net": {"a": means.tolist()}})), metric="hd95")
    for column in ("mean", "sd", "median", "mean_low", "mean_high"):
        assert both[column] == pytest.approx(alone[column])
    assert both["mean_high"] - both["mean_low"] >= 2 * 2.144 * stats.sem(means[:, 1])


def test_limits_follow_the_metrics_direction_and_ignore_header_rounding():
    run = made_run({"net": {"a": [(0.95, 1.9999999), (0.85, 1.9)]}}, statistics_limits={"DSC": 0.9, "hd95": 2})
    assert [row_of(summarise(run), metric=name)["within_limit"] for name in ("dice", "hd95")] == [0.5, 0.5]


def test_one_case_has_values_but_no_spread():
    row = row_of(summarise(made_run({"net": {"a": [(0.9, 3)]}})), metric="hd95")
    assert (row["mean"], row["median"]) == (3, 3) and isnan(row["sd"]) and isnan(row["mean_low"])


def test_summarising_imports_neither_pandas_nor_scipys_statistics():
    code = "import sys, segscore.analysis.statistics.summary; print({'pandas', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
