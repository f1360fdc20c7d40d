"""Seeds, folds, test sets, ablations, the leaderboard, Friedman's test and non-inferiority."""

from dataclasses import replace

import numpy as np
import pytest
from made_runs import made_run, row_of, skewed
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support import ball, save_nifti

import segscore
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.statistics.hypotheses import wilcoxon
from segscore.base.sheet import Sheet
from segscore.runs.scores import Scores

STRUCTURES = ("liver", "spleen")


def scores_of(qualities, count=14, start=0):
    return {
        method: {name: skewed(start + 10 * place + seed, count, quality) for seed, name in enumerate(STRUCTURES)}
        for place, (method, quality) in enumerate(qualities.items())
    }


def cube_of(scores):
    """(method, structure, case, metric)"""
    return np.array([list(own.values()) for own in scores.values()])


def with_seeds(run):
    """The columns that `{seed}` and `{fold}` give."""
    rows = [
        row | {"seed": row["method"].partition(" seed ")[2], "fold": str(int(row["case"]) % 3)}
        for row in run.results.rows
    ]
    return replace(run, results=Scores(Sheet(tuple(rows[0]), rows), run.results.metric_names, 3))


def test_seeds_are_averaged_within_each_case_before_testing():
    scores = scores_of({"unet seed 1": 1, "unet seed 2": 0.5, "unet seed 3": 1, "other": 0.6})
    run, dice = with_seeds(made_run(scores)), cube_of(scores)[:, 0, :, 0]
    result, averaged = segscore.compare(run), dice[:3].mean(0)
    test = row_of(result.comparison.tests, structure="liver", metric="dice")
    assert (test["method_a"], test["n"]) == ("unet", 14)
    assert test["p"] == pytest.approx(stats.wilcoxon(averaged, dice[3]).pvalue)
    row = row_of(run.summary_sheet, method="unet", structure="liver", metric="dice")
    assert (row["n"], row["ok"]) == (14, 14)
    assert (row["mean"], row["sd"]) == pytest.approx((averaged.mean(), averaged.std(ddof=1)))
    spread = row_of(result.comparison.spread, method="unet", structure="liver", metric="dice")
    of_folds = [averaged[fold::3].mean() for fold in range(3)]
    assert (spread["seeds"], spread["seed_sd"]) == (3, pytest.approx(dice[:3].mean(1).std(ddof=1)))
    assert (spread["fold_sd"], spread["fold_most"]) == pytest.approx((np.std(of_folds, ddof=1), max(of_folds)))
    assert "unet with 3 seeds" in result.methods_paragraph()


@pytest.mark.parametrize("rank_by", ["cases", "mean"])
def test_identical_seeds_change_nothing(rank_by):
    first, second = scores_of({"a": 1, "b": 0.5}).values()
    first["liver"][:3], second["liver"][:3] = ["missed", "absent", "spurious"], ["missed", "spurious", "absent"]
    plain = segscore.compare(made_run({"a": first, "b": second}, statistics_rank_by=rank_by))
    seeds = {f"a seed {seed}": first for seed in "123"} | {"b": second}
    seeded = segscore.compare(with_seeds(made_run(seeds, statistics_rank_by=rank_by)))
    for name in ("estimates", "differences", "ranking", "agreement", "leaderboard"):
        for ours, theirs in zip(plain.sheet(name).rows, seeded.sheet(name).rows, strict=True):
            assert ours == pytest.approx(theirs, nan_ok=True)


def test_the_mean_is_that_of_the_seeds_means_where_only_one_is_spurious():
    seeds = {"a seed 1": {"s": [(0.3, 1)] * 7 + ["absent"]}, "a seed 2": {"s": [(0.4, 1)] * 7 + ["spurious"]}}
    row = row_of(with_seeds(made_run(seeds)).summary_sheet, metric="dice")
    assert (row["mean"], row["spurious"]) == (pytest.approx((0.3 + 0.35) / 2), 1)
    assert row["mean_low"] < row["mean"] < row["mean_high"]


def test_a_pattern_with_seeds_is_one_method_in_the_terminal_and_the_report(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for case in range(3):
        save_nifti(tmp_path / f"ref/c{case}.nii", ball((16, 16, 16), (8, 8, 8), 5))
        for folder, radius in {"unet/s1": 4, "unet/s2": 6, "other": 3}.items():
            save_nifti(tmp_path / f"{folder}/c{case}.nii", ball((16, 16, 16), (8, 8, 8), radius + case / 2))
    status, out, _ = command("evaluate", "ref", "unet=unet/s{seed}/{case}.nii", "other", "-o", "run")
    assert status == 0 and "unet seed" not in out.split("worst errors")[0]
    assert set(segscore.load_run("run").summary().method) == {"unet", "other"}
    assert 'data-method="unet"' in (tmp_path / "run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seeds", ["1", "12"])
def test_a_lost_prediction_never_narrows_the_spread_of_folds(tmp_path, seeds):
    mask = np.pad(np.ones((4, 4, 4), np.uint8), 2)
    for case in range(4):
        save_nifti(tmp_path / f"labels/c{case}.nii", mask, (1, 1, 2))
        for seed in seeds:
            save_nifti(tmp_path / f"s{seed}/f{case % 2}/c{case}.nii", mask, (1, 1, 2))
    (tmp_path / "s1/f0/c0.nii").unlink()
    run = segscore.evaluate_cohort(tmp_path / "labels", {"a": tmp_path / "s{seed}/f{fold}/{case}.nii"})
    lost = row_of(run.results, status="error")
    assert (lost["seed"], lost["fold"]) == ("1", "0" if seeds == "12" else "")
    least = row_of(segscore.compare(run).comparison.spread, metric="dice")["fold_least"]
    assert least == pytest.approx(0.75 if seeds == "12" else np.nan, nan_ok=True)


def test_the_paragraph_and_the_files_hold_what_is_shown(tmp_path, command):
    inner = made_run(scores_of({"a": 1, "b": 0.5}), diagonals=400.0, folder=tmp_path / "inner").folder
    outer = made_run(scores_of({"a": 1, "b": 0.5}, count=9), diagonals=700.0, folder=tmp_path / "outer").folder
    command("compare", inner, "--test-sets", outer, "--show", "test-sets", "-o", tmp_path / "paper")
    assert sorted(path.name for path in (tmp_path / "paper/latex").iterdir()) == ["methods.tex", "test-sets.tex"]
    paragraph = (tmp_path / "paper/methods.txt").read_text(encoding="utf-8")
    assert "two test sets (14 cases and 9 cases)" in paragraph and "(400 to 700 mm)" in paragraph
    assert "ranked" not in paragraph


def test_friedman_is_scipys():
    scores = scores_of({"a": 1, "b": 0.8, "c": 0.5, "d": 1})
    scores["d"]["liver"][:5] = scores["a"]["liver"][:5]
    frame = segscore.compare(made_run(scores)).friedman().query("family == 'hd95, all structures'")
    expected = [stats.friedmanchisquare(*cube_of(scores)[:, place, :, 1]) for place in range(2)]
    assert np.allclose(frame[["chi_square", "p"]], expected)
    assert np.allclose(frame.kendall_w, [own.statistic / (14 * 3) for own in expected])
    assert np.allclose(frame.p_adjusted, multipletests(frame.p, method="holm")[1])


@pytest.mark.parametrize("count", [7, 20, 60])
def test_the_one_sided_wilcoxon_test_is_scipys(count):
    series = np.random.default_rng(count).normal(0.2, 1, (3, count)) * [[1], [-1], [1]]
    series[2] = series[2].round(1)
    expected = [stats.wilcoxon(row, alternative="greater").pvalue for row in series]
    assert wilcoxon(series, "greater")[0] == pytest.approx(expected)


@pytest.mark.parametrize("test", ["wilcoxon", "t"])
def test_non_inferiority_is_a_one_sided_test_of_the_shifted_differences(test):
    scores = scores_of({"old": 1, "same": 1, "poor": -1}, 30)
    result = segscore.compare(made_run(scores), baseline="old", margins={"dice": 0.03, "hd95": 1}, test=test)
    frame, values = result.non_inferiority().query("structure == 'liver'"), cube_of(scores)[:, 0]
    gains = [(values[place] - values[0]) * [1, -1] + [0.03, 1] for place in (1, 2)]
    function = stats.wilcoxon if test == "wilcoxon" else lambda x, **kw: stats.ttest_1samp(x, 0, **kw)
    expected = [function(own[:, metric], alternative="greater").pvalue for metric in (0, 1) for own in gains]
    assert list(frame.p) == pytest.approx(expected) and list(frame.non_inferior) == [True, False, True, False]


@pytest.mark.parametrize("rank_by", ["cases", "mean"])
def test_the_leaderboard_is_a_plain_bootstrap_of_weighted_ranks(rank_by):
    scores = scores_of({"a": 1, "b": 0.9, "c": 0.7})
    losses, weights = cube_of(scores) * [-1, 1], np.outer([1, 0.5], [3, 1])

    def board(cases):
        drawn = losses[:, :, cases]
        ranks = stats.rankdata(drawn, axis=0).mean(2) if rank_by == "cases" else stats.rankdata(drawn.mean(2), axis=0)
        score = (ranks * weights).sum((1, 2)) / weights.sum()
        return score, np.lexsort((drawn[..., 1].mean((1, 2)), score.round(10))).argsort() + 1

    run = made_run(scores, statistics_rank_by=rank_by)
    frame = segscore.compare(run, weights=["DSC=3", "spleen=0.5"], tie_break="hd95").leaderboard().sort_values("method")
    score, ranks = board(np.arange(14))
    resampled = np.array([board(cases)[1] for cases in np.random.default_rng(1).integers(14, size=(1000, 14))])
    assert list(frame.score) == pytest.approx(score) and list(frame["rank"]) == list(ranks)
    assert list(frame.stability) == pytest.approx((resampled == ranks).mean(0), abs=0.05)


@pytest.mark.parametrize(("tie_break", "first"), [("dice", "a"), ("hd95", "b")])
def test_the_tie_break_decides_between_equal_ranks(tie_break, first):
    run = made_run({"a": {"s": [(0.9, 5)] * 3}, "b": {"s": [(0.8, 2)] * 3}})
    frame = segscore.compare(run, tie_break=tie_break).leaderboard()
    assert (frame.method[0], list(frame["rank"]), list(frame.score)) == (first, [1, 2], [1.5, 1.5])


def test_the_drop_between_test_sets_has_welchs_interval_where_they_are_alike():
    inside, outside = scores_of({"a": 1, "b": 0}, 60), scores_of({"a": 0.7, "b": 0}, 60, start=50)
    sets = {"internal": made_run(inside)}, {"external": made_run(outside)}
    result = segscore.compare(sets[0], test_sets=sets[1], settings={"statistics.interval": "t"})
    for place, (metric, sign) in enumerate({"dice": 1, "hd95": -1}.items()):
        row = row_of(result.sheet("test-sets"), test_set="external", method="a", structure=OVERALL, metric=metric)
        before, after = (sign * cube_of(own)[0, :, :, place].mean(0) for own in (inside, outside))
        low, high = stats.ttest_ind(before, after, equal_var=False).confidence_interval()
        assert row["mean_drop"] == pytest.approx(before.mean() - after.mean()) and row["mean_drop"] > 0
        assert (row["mean_drop_low"], row["mean_drop_high"]) == pytest.approx((low, high), abs=0.01 * (high - low))
        assert row["median_drop_low"] < np.median(before) - np.median(after) < row["median_drop_high"]
    assert {"internal: Dice ↑", "external: Dice ↑", "external: Dice drop"} <= set(result.table("test-sets"))


def test_test_sets_that_measure_otherwise_are_refused():
    main = made_run(scores_of({"a": 1}))
    for other, cause in [
        (made_run(scores_of({"a": 1}), tolerance=5), "differ in tolerance"),
        (made_run(scores_of({"b": 1})), "must repeat a method"),
        (made_run({"a": {"liver": skewed(0, 5)}}), "only one has spleen"),
    ]:
        with pytest.raises(segscore.InputError, match=cause):
            segscore.compare(main, test_sets={"other": other})
    assert len(segscore.compare(main, test_sets={"other": other}, structures="liver").table("test-sets")) == 1


def test_an_ablation_of_post_processing_is_a_paired_comparison():
    raw, cleaned = scores_of({"net": 0}), scores_of({"net": 1}, start=5)
    runs = {"raw": made_run(raw), "cleaned": made_run(cleaned, preprocessing_keep_largest=True)}
    result = segscore.compare(runs, rename={"cleaned/net": "ours"})
    row = row_of(result.comparison.tests, structure="liver", metric="dice")
    assert row["p"] == pytest.approx(stats.wilcoxon(cube_of(raw)[0, 0, :, 0], cube_of(cleaned)[0, 0, :, 0]).pvalue)
    assert "The predictions of ours were scored with only the largest component" in result.methods_paragraph()
    runs["cleaned"] = made_run(cleaned, preprocessing_keep_largest=True, preprocessing_apply_to="both")
    with pytest.raises(segscore.InputError, match="different protocols"):
        segscore.compare(runs)


def test_a_threshold_that_changed_the_reference_is_no_ablation():
    first, second = (made_run({"net": {"s": [(0.9, 1, size, 10)]}}, reading_threshold=size / 20) for size in (10, 8))
    with pytest.raises(segscore.InputError, match=r"reading\.threshold"):
        segscore.compare({"a": first, "b": second})


def test_counts_are_over_all_scans_and_the_references_own_figures_are_shared(tmp_path):
    empty, lesion = np.zeros((12, 12, 12), bool), ball((12, 12, 12), (6, 6, 6), 3)
    methods = {"quiet": [lesion, lesion, empty, empty], "noisy": [lesion] * 4}
    for folder, masks in {"reference": [lesion, empty, empty, empty], **methods}.items():
        for case, mask in enumerate(masks):
            save_nifti(tmp_path / f"{folder}/{case}.nii", mask, (1, 1, 1))
    run = segscore.evaluate_cohort(tmp_path / "reference", [tmp_path / name for name in methods], task="lesion")
    summary = Comparison(run).summary
    false = [row_of(summary, method=method, metric="lesions_false") for method in methods]
    assert [(row["n"], row["mean"]) for row in false] == [(4, 0.25), (4, 0.75)]
    for metric, expected in {"reference_diameter": (1, 6), "reference_volume_ml": (4, lesion.sum() / 4000)}.items():
        for row in (row_of(summary, method=method, metric=metric) for method in methods):
            assert (row["n"], row["mean"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"margins": "dice=0.02"}, "needs a method"),
        ({"margins": "dice=2", "baseline": "a"}, "as a fraction"),
        ({"margins": "dice=-1", "baseline": "a"}, "at least 0"),
        ({"weights": "livr=2"}, "Did you mean 'liver'"),
        ({"weights": "dice"}, "Cannot understand"),
        ({"tie_break": "assd"}, "not among the metrics"),
        ({"rename": "a=b"}, "Two methods would be called b"),
        ({"rename": "c=d"}, "Unknown method or structure"),
        ({"methods": "c"}, "Unknown method"),
        ({"digits": 20}, "from 0 to 8"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(segscore.InputError, match=cause):
        segscore.compare(made_run(scores_of({"a": 1, "b": 0}, 3)), **options)
