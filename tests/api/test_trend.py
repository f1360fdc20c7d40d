"""`trend`, from runs to its sentences, its table and its page."""

from dataclasses import replace

import numpy as np
import pytest
from made_runs import made_run, row_of, skewed
from support import ball, csv_rows, save_nifti
from trend_support import clinic_run

import segscore
from segscore import InputError
from segscore.base.outputs import Outputs
from segscore.runs.store import save_run


def period(seed, cases, method="auto", **settings):
    """Other patients for each seed: `made_run` names them alike, so their volumes tell them apart."""
    volumes = np.random.default_rng(seed).uniform(10, 30, len(cases)).tolist()
    cases = [own if isinstance(own, str) else (*own, ml, ml) for own, ml in zip(cases, volumes, strict=True)]
    return made_run({method: {"liver": cases}}, **settings)


def with_status(run, status):
    return replace(run, results=run.results.with_rows(row | {"status": status} for row in run.results.rows))


def test_a_clinics_year_from_the_command(tmp_path, command, monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.chdir(tmp_path)
    for label, patients, is_new in (("start", 25, 0), ("May", 8, 0), ("June", 8, 1), ("July", 8, 1)):
        run = clinic_run(random, patients, shrinkage=0.2 * is_new, software=f"<Vendor> 2.{is_new}")
        save_run(run, Outputs(tmp_path / label))
    assert command("trend", "start", "May")[:2] == (
        0,
        "1 period with 8 patients against 25 in start: no change was found.\n",
    )

    status, printed, _ = command("trend", "start", "May", "<b>6=June", "July")
    overview, *sentences = printed.splitlines()
    assert (status, overview) == (3, "3 periods with 24 patients against 25 in start: 2 structures to review.")
    for side, sentence in zip("LR", sentences, strict=True):
        assert sentence.startswith(f"Parotid_{side} has been worse since <b>6: volume error went from ")
        assert sentence.endswith("<Vendor> 2.1 came into use in <b>6.")

    table, page = ((tmp_path / "trend" / name).read_text() for name in ("trend.csv", "trend.html"))
    rows = [row for row in csv_rows(table) if (row["structure"], row["metric"]) == ("Parotid_L", "rvd")]
    assert [row["change"] for row in rows] == ["", "", "worse", "worse"]
    july = segscore.load_run("July").to_frame().query("structure == 'Parotid_L' and status != 'not-drawn'")
    assert float(rows[3]["level"]) == pytest.approx((july.prediction_volume_ml / july.reference_volume_ml - 1).median())
    assert int(rows[3]["n"]) == len(july)
    assert page.count("<svg") == 12 * 4
    assert [text for text in ("<b>", "<Vendor>", "://") if text in page] == []
    assert "patient1" not in page + table

    (tmp_path / "trend" / "trend.csv").write_text("mine")
    assert command("trend", "start", "May")[0] == 2


def test_missed_organs_count_and_undrawn_ones_do_not():
    start, later = period(0, skewed(0, 25)), period(1, ["missed"] * 7 + skewed(1, 1))
    result = segscore.trend([start, later])
    assert result.needs_review
    assert "missed, spurious or not scored in 7 cases" in result.sentences[0]
    assert row_of(result.periods, metric="rvd", period="run2")["level"] == -1

    result = segscore.trend([start, period(2, skewed(2, 5)), with_status(later, "not-drawn")])
    assert (result.needs_review, [finding.code for finding in result.findings]) == (False, ["not-in-last-run"])
    result = segscore.trend([start, period(2, skewed(2, 5)), with_status(later, "bad-reference")])
    assert "leave out contours of 8 cases" in result.findings[0].message


def test_a_change_that_is_over_or_for_the_better_needs_no_review():
    qualities = {"a": 0, "b": 0, "bad": -2, "c": 0, "good": 2}
    runs = {label: period(seed, skewed(seed, 15, quality)) for seed, (label, quality) in enumerate(qualities.items())}
    result = segscore.trend({label: runs[label] for label in ("a", "b", "bad", "c")}, baseline=["a", "b"])
    assert (result.needs_review, result.sentences[0][:23]) == (False, "liver was worse in bad:")
    result = segscore.trend({label: runs[label] for label in ("a", "good")}, metrics="hd95")
    assert (result.needs_review, result.sentences[0][:33]) == (False, "liver has been better since good:")


def test_versions_are_compared_case_by_case_with_the_baseline_and_the_one_before():
    """The steps are a small part of the spread between cases, so only pairs show them."""
    cases = np.array(skewed(0, 20))
    runs = {
        label: made_run({f"unet-{label}": {"liver": (cases + np.array([step, 0])).tolist()}})
        for label, step in (("v1", 0), ("v2", 0.004), ("v3", 0.002))
    }
    runs["v3"] = replace(runs["v3"], results=runs["v3"].results.with_rows(runs["v3"].results.rows[::-1]))
    result = segscore.trend(runs)
    found = [(row["metric"], row["first"], row["against"], row["verdict"]) for row in result.changes.rows]
    assert found == [
        ("dice", "v3", "v2", "worse"),
        ("dice", "v3", "baseline", "better"),
        ("dice", "v2", "baseline", "better"),
    ]
    assert result.needs_review
    assert "on the same 20 patients" in result.overview


def test_cases_are_the_same_only_if_their_files_are(tmp_path):
    def run(folder, radii):
        for number, radius in enumerate(radii):
            for side in ("reference", "auto"):
                save_nifti(tmp_path / folder / side / f"p{number}.nii", ball((16, 16, 16), (8, 8, 8), radius))
        sides = tmp_path / folder / "reference", tmp_path / folder / "auto"
        return segscore.evaluate_cohort(*sides, metrics="dice", output=tmp_path / f"run-{folder}", report=False)

    first = run("first", [1, 1.5, 2, 3, 4])
    assert "same 5 patients" in segscore.trend([first, run("same", [1, 1.5, 2, 3, 4])]).overview
    result = segscore.trend([first, run("other", [1, 5, 6])])
    assert result.overview.startswith("1 period with 2 patients")
    assert {finding.code for finding in result.findings} == {"cases-repeated", "few-patients"}
    with pytest.raises(InputError, match="earlier runs hold 3"):
        segscore.trend([first, run("more", [1, 1.5, 2, 5])])


def test_control_limits_lie_three_deviations_from_the_baselines_level():
    normal = np.random.default_rng(0).normal(20, 2, 2000).tolist()
    start = period(0, [(0.9, value) for value in normal])
    row = row_of(
        segscore.trend([start, period(1, [(0.9, 20), (0.9, 27), "missed"])], metrics="hd95").periods, period="run2"
    )
    assert (row["lower_limit"], row["upper_limit"]) == pytest.approx((14, 26), abs=0.5)
    assert (row["n"], row["outside"], row["failed"]) == (3, 2, 1)


def test_other_protocols_are_refused_or_named():
    start, cases = period(0, skewed(0, 20)), skewed(1, 5)
    with pytest.raises(InputError, match=r"tolerance: 2\.0 in run1, 3\.0 in run2"):
        segscore.trend([start, period(1, cases, tolerance=3.0)])
    (finding,) = segscore.trend([start, period(1, cases, reading_aliases={"Leber": "liver"})]).findings
    assert "reading.aliases (first in run2)" in finding.message
    assert segscore.trend([start, period(1, cases, statistics_seed=1)]).findings == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "March"}, "Unknown run 'March'"),
        ({"baseline": ["run1", "run2"]}, "names every run"),
        ({"metrics": "apl"}, "run1 has no apl"),
        ({"structures": "lver"}, "Did you mean 'liver'"),
        ({"alpha": 5}, "Give a probability"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        segscore.trend([period(0, skewed(0, 5)), period(1, skewed(1, 5))], **options)


def test_runs_of_which_nothing_can_be_compared_do_not_pass_for_unchanged():
    with pytest.raises(InputError, match="both for 5 patients of the baseline and in a later run"):
        segscore.trend([period(0, skewed(0, 4)), period(1, skewed(1, 9))])
    with pytest.raises(InputError, match="2 to 300 runs"):
        segscore.trend(period(0, skewed(0, 5)))


def test_a_page_is_drawn_of_infinite_constant_and_lacking_values(tmp_path):
    runs = [period(0, [(1.0, 0.0)] * 6), period(1, ["missed"] * 5 + [(1.0, 0.0)]), period(2, ["absent", "error"])]
    for order in (runs, runs[1::-1]):
        page = segscore.trend(order, metrics="dice,hd95,rvd,unedited", output=tmp_path).page.read_text()
        assert page.count("<svg") == 4
        assert "nan" not in page
