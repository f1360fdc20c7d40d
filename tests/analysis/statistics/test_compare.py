import json
from math import inf, isnan

import numpy as np
import pytest
from made_runs import made_run, row_of, skewed
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support import csv_rows

import segscore
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.hypotheses import wilcoxon
from segscore.base.outputs import Outputs
from segscore.runs.store import save_run


def three_methods(count=14):
    return {
        method: {name: skewed(10 * place + seed, count, quality) for seed, name in enumerate(("liver", "spleen"))}
        for place, (method, quality) in enumerate({"good": 2, "fair": 1.8, "poor": 0}.items())
    }


@pytest.mark.parametrize("count", [2, 3, 5, 7, 9, 12, 13, 14, 30, 49, 50, 51, 200])
def test_wilcoxon_is_scipys_with_ties_zeros_infinities_and_gaps(count):
    series = np.random.default_rng(count).normal(0.3, 1, (5, count + 1))
    series[1], series[2, 0], series[3, :2], series[:4, -1] = series[1].round(), 0, (inf, -inf), np.nan
    expected = [
        stats.wilcoxon(row[~np.isnan(row)]).pvalue if np.nansum(row != 0) > np.isnan(row).sum() else 1 for row in series
    ]
    assert wilcoxon(series)[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("test", ["wilcoxon", "t"])
@pytest.mark.parametrize("correction", ["holm", "bonferroni", "bh"])
def test_csv_agrees_with_scipy_and_statsmodels(command, tmp_path, test, correction):
    scores = three_methods()
    made_run(scores, folder=tmp_path)
    status, out, _ = command("compare", tmp_path, "--format", "csv", "--test", test, "--correction", correction)
    rows = [row for row in csv_rows(out) if row["family"] == "hd95, all structures"]
    assert status == 0 and len(rows) == 6
    for row in rows:
        a, b = (np.array(scores[row[side]][row["structure"]])[:, 1] for side in ("method_a", "method_b"))
        ranks = stats.rankdata(abs(a - b))
        effect = np.sign(a - b) @ ranks / ranks.sum() if test == "wilcoxon" else np.mean(a - b) / np.std(a - b, ddof=1)
        p = (stats.wilcoxon if test == "wilcoxon" else stats.ttest_rel)(a, b).pvalue
        columns = ("n", "difference", "median_difference", "effect_size", "p")
        assert [float(row[c]) for c in columns] == pytest.approx([14, np.mean(a - b), np.median(a - b), effect, p])
        assert float(row["difference_low"]) < float(row["difference"]) < float(row["difference_high"])
        assert row["better"] == (row["method_a"] if row["method_b"] == "poor" else "")
    expected = multipletests([float(row["p"]) for row in rows], method=correction.replace("bh", "fdr_bh"))[1]
    assert [float(row["p_adjusted"]) for row in rows] == pytest.approx(expected)


@pytest.mark.parametrize(("family", "sizes"), [("metric", {6, 3}), ("structure", {3}), ("all", {18})])
def test_families(family, sizes):
    assert set(segscore.compare(made_run(three_methods()), family=family).to_frame().family_size) == sizes


def test_a_baseline_meets_each_other_method():
    frame = segscore.compare(made_run(three_methods()), baseline="fair", metrics="DSC").to_frame()
    assert (set(frame.method_a), set(frame.method_b), set(frame.metric)) == ({"good", "poor"}, {"fair"}, {"dice"})


def test_failures_take_the_worst_rank_and_absent_beats_spurious():
    a = [(0.9, 1), (0.9, 2), (0.9, 3), "missed", "missed", "absent", "absent", "spurious"]
    b = [(0.8, 2), (0.7, 4), (0.6, 400), (0.5, 9), "error", "spurious", "absent", "spurious"]
    tests = Comparison(made_run({"a": {"s": a}, "b": {"s": b}})).tests
    hd95, dice = row_of(tests, metric="hd95"), row_of(tests, metric="dice")
    assert (hd95["n"], hd95["p"]) == (7, pytest.approx(stats.wilcoxon([-1, -2, -397, inf, 0, -inf, 0]).pvalue))
    assert hd95["difference"] == pytest.approx((-400 + 491 - 500) / 7)
    assert dice["difference"] == pytest.approx((0.6 - 0.5 + 1) / 7)


@pytest.mark.parametrize("rank_by", ["cases", "mean"])
def test_predicting_nothing_where_there_is_nothing_ranks_first(rank_by):
    run = made_run({"a": {"s": ["spurious", "absent"]}, "b": {"s": ["absent"] * 2}}, statistics_rank_by=rank_by)
    assert [row["rank"] for row in Comparison(run).ranking.rows] == [2, 1, 2, 1]


@pytest.mark.parametrize(("count", "too_few"), [(1, True), (5, True), (6, False)])
def test_says_when_there_are_too_few_cases(command, tmp_path, count, too_few):
    made_run({"a": {"s": skewed(0, count, 3)}, "b": {"s": skewed(0, count)}}, folder=tmp_path)
    status, out, _ = command("compare", tmp_path)
    assert status == 0 and ("too few cases" in out) == too_few
    assert ("a is significantly better than b in Dice and HD95" in out) != too_few


def test_equal_methods_have_p_one():
    run = made_run({name: {"s": skewed(0, 60)} for name in "ab"})
    assert {p for test in ("wilcoxon", "t") for p in segscore.compare(run, test=test).to_frame().p} == {1}


def test_ranking_and_its_stability_match_a_plain_bootstrap():
    scores = three_methods()
    frame = segscore.compare(made_run(scores)).ranking().query("structure == 'liver' and metric == 'hd95'")
    ranks = stats.rankdata([np.array(own["liver"])[:, 1] for own in scores.values()], axis=0)
    full = stats.rankdata(ranks.mean(1), "min")
    resampled = stats.rankdata(ranks[:, np.random.default_rng(5).integers(14, size=(14, 4000))].mean(1), "min", axis=0)
    assert list(frame.score) == pytest.approx(ranks.mean(1)) and list(frame["rank"]) == list(full)
    assert list(frame.stability) == pytest.approx((resampled == full[:, None]).mean(1), abs=0.04)
    tau = np.mean([stats.kendalltau(full, sample).statistic for sample in resampled.T[:500]])
    assert frame.kendall_tau.iloc[0] == pytest.approx(tau, abs=0.04)
    assert (list(frame.rank_low), list(frame.rank_high)) == ([1, 1, 3], [2, 2, 3])


def test_bland_altman():
    run = made_run({"net": {"s": [(0.9, 1, 10, 12), (0.9, 1, 20, 21), "missed", "spurious", "absent", "error"]}})
    [row] = Comparison(run).agreement.rows
    gaps = np.array([2, 1, -10, 4])
    assert (row["n"], row["error"], row["bias"]) == (4, 1, gaps.mean())
    assert row["upper_limit"] == pytest.approx(gaps.mean() + 1.959964 * gaps.std(ddof=1))


def test_separate_runs_give_the_comparison_of_one(command, tmp_path):
    scores = three_methods()
    scores["poor"]["ghost"] = ["spurious"] + ["absent"] * 13
    for method, own in scores.items():
        made_run({method: own}, folder=tmp_path / method)
    made_run(
        {m: own | {"ghost": own.get("ghost", ["absent"] * 14)} for m, own in scores.items()}, folder=tmp_path / "all"
    )
    apart = command("compare", *(tmp_path / method for method in scores), "--format", "json")
    assert apart == command("compare", tmp_path / "all", "--format", "json")
    assert {row["structure"] for row in json.loads(apart[1])} == {"liver", "spleen", "ghost", "mean over structures"}


def test_methods_of_one_name_are_told_apart_by_their_runs(tmp_path):
    runs = [made_run({"net": {"s": skewed(n, 6)}}, folder=tmp_path / name) for n, name in enumerate(("old", "new"))]
    frame = segscore.compare(*runs).to_frame()
    assert (frame.method_a[0], frame.method_b[0]) == ("old/net", "new/net")


def test_runs_that_cannot_stand_side_by_side_are_refused(command, tmp_path):
    first = made_run({"a": {"s": skewed(0, 6)}})
    first.facts["002"].checksums["reference"] = ["aa"]
    save_run(first, Outputs(tmp_path / "first"))
    made_run({"b": {"s": skewed(0, 6)}}, folder=tmp_path / "resampled", preprocessing_isotropic_mm=1)
    made_run({"b": {"s": skewed(0, 5)}}, folder=tmp_path / "short")
    made_run({"b": {"s": skewed(0, 6), "s/top": skewed(0, 6)}}, folder=tmp_path / "regions")
    edited = made_run({"b": {"s": skewed(0, 6)}})
    edited.facts["002"].checksums["reference"] = ["bb"]
    save_run(edited, Outputs(tmp_path / "edited"))
    for other, cause in {
        "resampled": "preprocessing.isotropic_mm: not set in first, 1.0 in resampled",
        "short": "005 is only in first",
        "regions": "--regions",
        "edited": "different reference files for 002",
        "first": "given twice",
    }.items():
        status, _, error = command("compare", tmp_path / "first", tmp_path / other)
        assert status == 2 and cause in error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--metrics", "assd"], "The run has no assd"),
        (["--baseline", "goood"], "Did you mean 'good'"),
        (["--test", "anova"], "wilcoxon"),
        (["--by", "centre"], "--case-table"),
        (["--set", "tolerance=3"], "cannot change after scoring"),
        (["--set", "statistics.limits.hd59x=3"], "Unknown metric"),
        (["--set", "statistics.consensus=staple"], "segscore raters"),
        (["--show", "segments"], "no segments table"),
        (["--format", "csv", "--show", "main", "ranking"], "just one"),
    ],
)
def test_refusals(command, tmp_path, words, cause):
    made_run(three_methods(), folder=tmp_path)
    status, _, error = command("compare", tmp_path, *words)
    assert status == 2 and cause in error


def test_the_empty_policy_can_change_after_scoring():
    run = made_run({"a": {"s": [(0.9, 1), "missed"]}})
    summary = segscore.compare(run, settings={"empty.failed": "penalty", "empty.penalty": 9}).summary()
    assert list(summary.query("metric == 'hd95'")["mean"]) == [5]


def test_one_case_has_a_rank_but_no_stability():
    ranking = Comparison(made_run({"a": {"s": [(0.9, 1)]}, "b": {"s": [(0.8, 2)]}})).ranking
    row = row_of(ranking, method="b", metric="dice")
    assert row["rank"] == 2 and isnan(row["stability"])


def test_real_cohort_has_scipys_p_values(shared):
    folder = shared / "data/abdomen-8-organs"
    run = segscore.evaluate_cohort(folder / "reference", [folder / "DiceCE", folder / "WCE"], metrics="dice")
    dice = run.to_frame().fillna({"dice": 1}).pivot(index=["structure", "case"], columns="method", values="dice")
    tests = segscore.compare(run).to_frame().set_index("structure")
    for structure in map(str, range(1, 9)):
        assert tests.p[structure] == pytest.approx(stats.wilcoxon(*dice.loc[structure].to_numpy().T).pvalue)


def test_runs_that_name_a_structure_differently_are_refused():
    """Otherwise each method would count as rightly absent, and so perfect, under the other's name."""
    named, numbered = made_run({"a": {"liver": skewed(0, 8)}}), made_run({"b": {"6": skewed(1, 8)}})
    with pytest.raises(segscore.InputError, match="name their structures differently"):
        segscore.compare([named, numbered])
