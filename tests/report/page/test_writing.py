"""Writing the report: what it holds, what it never holds, and what cannot stop it."""

import pickle
import shutil

import numpy as np
import pytest
from browsing import everything_in
from report_inputs import SPACING, cohort, lopsided_pair
from support import ball, save_nifti

import segscore
from segscore.api import report
from segscore.report.page import embedding
from segscore.report.page.blobs import Blobs
from segscore.report.viewer.selection import by_importance, worst_rows

NAMES = [f"c{number}" for number in range(5)]


@pytest.fixture
def run(tmp_path):
    reference, predictions = cohort(tmp_path / "private-folder", NAMES)
    return segscore.evaluate_cohort(reference, predictions, output=tmp_path / "run", report=False, metrics=["dice"])


def test_evaluate_writes_the_report_unless_told_not_to(command, tmp_path):
    pair = lopsided_pair(tmp_path)[:2]
    assert command("evaluate", *pair, "-o", tmp_path / "without", "--no-report")[0] == 0
    assert command("evaluate", *pair, "-o", tmp_path / "with")[0] == 0
    assert not (tmp_path / "without" / "report.html").exists()
    assert command("report", tmp_path / "without")[:2] == (0, f"{tmp_path / 'without' / 'report.html'}\n")
    assert (tmp_path / "without" / "report.html").read_bytes() == (tmp_path / "with" / "report.html").read_bytes()


def test_changed_and_moved_files_are_named_and_the_rest_is_built(run, command, tmp_path):
    inputs = tmp_path / "private-folder"
    shutil.copy(inputs / "input1" / "c2.nii.gz", inputs / "input1" / "c1.nii.gz")
    (inputs / "input0" / "c3.nii.gz").unlink()
    status, _, said = command("report", run.folder)
    assert status == 0
    assert "c1: No pictures. The input files have moved or changed since they were scored (prediction good)" in said
    html = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "No pictures of 2 cases" in html and "pictures of 6 structures in 3 cases" in html
    assert b"private-folder" not in everything_in(run.folder / "report.html")


def test_a_run_folder_from_elsewhere_still_gives_its_numbers(run, command):
    (run.folder / "inputs.local.json").unlink()
    status, _, said = command("report", run.folder)
    assert status == 0 and "warning: No pictures" in said
    html = (run.folder / "report.html").read_text(encoding="utf-8")
    assert '"alert">No pictures. The run has no record of input files' in html and "5 of 5 cases paired" in html


def test_a_scan_can_be_added_later_and_a_bad_one_costs_only_itself(command, tmp_path):
    reference, prediction, scan = lopsided_pair(tmp_path / "private-folder")
    run = segscore.evaluate_cohort(reference.parent, prediction.parent, output=tmp_path / "run")
    path = run.folder / "report.html"
    assert b"It holds no scan" in path.read_bytes()
    assert command("report", run.folder, "--image", scan.parent)[::2] == (0, "")
    assert b"It holds parts of the scans" in path.read_bytes() and b"JFIF" in everything_in(path)
    scan.write_bytes(b"not a scan")
    status, _, said = command("report", run.folder, "--image", scan, "--overwrite")
    assert status == 0 and "The scan cannot be read" in said
    assert b"pictures of 1 structure" in path.read_bytes() and b"private-folder" not in everything_in(path)


def test_a_fault_in_the_report_does_not_fail_the_run(command, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "report_html", lambda *_: 1 / 0)
    status, _, said = command("evaluate", *lopsided_pair(tmp_path)[:2], "-o", tmp_path / "run")
    assert status == 0 and "The results are saved, but the report is not" in said
    assert (tmp_path / "run" / "results.csv").is_file()


def test_bad_requests_are_refused_and_overwrite_nothing(run, command):
    results = (run.folder / "results.csv").read_bytes()
    status, _, said = command("report", run.folder, "-o", run.folder / "results.csv")
    assert status == 2 and "ends in .html" in said
    assert (run.folder / "results.csv").read_bytes() == results
    status, _, said = command("report", run.folder, "--case", "c44")
    assert status == 2 and "Did you mean 'c4'?" in said
    with pytest.raises(segscore.InputError, match="output="):
        segscore.write_report(segscore.evaluate(np.eye(3), np.eye(3)))


def test_the_worst_come_first_with_typical_ones_among_them(tmp_path):
    rows = segscore.evaluate_cohort(*cohort(tmp_path, [f"c{number}" for number in range(40)]), metrics="dice").results
    worst = [found.row for found in worst_rows(rows, 12)]
    assert rows.status[worst[0]] == "missed"
    assert len(set(map(rows.contour, worst))) == 12
    dice = rows.numbers("dice")
    assert dice[worst[2]] == np.sort(dice)[1]
    first = by_importance(rows, (), 12)[:12]
    assert first == by_importance(rows, (), 12)[:12]
    assert len(set(first) & set(map(rows.contour, worst))) < 12
    assert {contour.case for contour in by_importance(rows, ["c7"], 12)[:2]} == {"c7"}


def test_every_contour_is_held_and_beyond_the_size_the_worst(run, monkeypatch):
    everything = embedding.embed_views(run, (), blobs := Blobs(), 1)
    assert len(everything.views) == 10 and not everything.left_out_count
    monkeypatch.setattr(embedding, "MAX_BYTES", sum(map(len, blobs.values())) // 2)
    monkeypatch.setattr(embedding, "CASES_AT_ONCE", 2)
    some = embedding.embed_views(run, (), Blobs(), 2)
    assert 0 < some.left_out_count == 10 - len(some.views) < 10
    assert list(some.views) == list(everything.views)[: len(some.views)]
    assert next(iter(some.views)) == ("c0", "2")  # which is missed
    assert f"keeps the worst, and has no pictures of {some.left_out_count} other" in some.contents_text
    monkeypatch.setattr(embedding, "MAX_BYTES", 0)
    assert set(embedding.embed_views(run, ["c3"], Blobs(), 1).views) == {("c3", "1"), ("c3", "2")}


def test_forked_workers_take_over_only_while_every_view_seems_to_fit(run, monkeypatch):
    sent = []

    def through_pickle(work, cases, jobs):
        sent.append(len(cases))
        return (pickle.loads(pickle.dumps(work(case))) for case in cases)

    expected = embedding.embed_views(run, (), blobs := Blobs(), 1)
    monkeypatch.setattr(embedding, "should_fork", lambda *_: True)
    monkeypatch.setattr(embedding, "map_in_forks", through_pickle)
    monkeypatch.setattr(embedding, "CASES_AT_ONCE", 2)
    assert embedding.embed_views(run, (), forked := Blobs(), 2) == expected and forked == blobs
    monkeypatch.setattr(embedding, "MAX_BYTES", sum(map(len, blobs.values())) // 2)
    assert embedding.embed_views(run, (), Blobs(), 2).left_out_count
    assert sent == [3]


def test_scans_are_for_the_worst_and_the_named_cases(run, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_LAYERED_VIEWS", 3)
    scans = tmp_path / "private-folder" / "input0"
    path = segscore.write_report(run, image=scans, cases=["c3"])
    assert everything_in(path).count(b'"scan":') == 2 + 3
    assert b"scans and doses for the worst contours only" in everything_in(path)


def test_the_flag_for_scans_says_where_there_is_none(run, command):
    status, _, said = command("report", run.folder, "--scans")
    assert status == 0 and "No scan pairs with this case. Give the scans with --image" in said


def test_a_ct_with_eight_organs_takes_a_few_kilobytes(tmp_path):
    shape = (200, 200, 100)
    organs = sum(label * ball(shape, (25 + 50 * (label % 4), 50 + 90 * (label > 4), 50), 24) for label in range(1, 9))
    path = save_nifti(tmp_path / "organs.nii", organs.astype(np.uint8))
    embedding.embed_views(segscore.evaluate(path, path, metrics="dice"), (), blobs := Blobs(), 1)
    assert 0 < sum(map(len, blobs.values())) < 23_000


BALL, NOTHING = ball((12, 12, 8), (6, 6, 10), 4, SPACING), np.zeros((12, 12, 8), bool)
DOT = ball((12, 12, 8), (0, 0, 0), 0.1)


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "words"),
    [
        (BALL, BALL, {}, "Dice 1.000"),
        (DOT, ~NOTHING, {"convention": "mesh"}, "Dice 0.002"),
        (NOTHING, BALL, {}, "Spurious"),
        (NOTHING, NOTHING, {}, "1 absent from both"),
        (BALL, DOT, {"metrics": ["rvd"]}, "RVD"),
        (BALL, DOT, {"metrics": ["logit_dice"]}, "−∞"),
        (BALL[:, 6:7], DOT[:, :1], {}, "Dice 0.000"),
        (BALL, DOT, {"spacing": None, "metrics": ["dice"]}, "Dice 0.000"),
    ],
)
def test_awkward_pairs_have_a_report(tmp_path, reference, prediction, options, words):
    result = segscore.evaluate(reference, prediction, **{"spacing": SPACING, **options})
    path, findings = report.report_with_findings(result, {"output": tmp_path})
    assert findings == []
    assert words in path.read_text(encoding="utf-8")


def test_noise_is_held_until_it_would_fill_the_file(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).random((60, 60, 60)) < 0.04
    result = segscore.evaluate(ball(noise.shape, (30, 30, 30), 9), noise, spacing=SPACING)
    assert len(embedding.embed_views(result, (), Blobs(), 1).views) == 1
    monkeypatch.setattr(embedding, "MAX_VIEW_RUNS", 5000)
    assert embedding.embed_views(result, (), Blobs(), 1).left_out_count == 1


def test_an_unreadable_prediction_is_counted_and_the_other_method_is_drawn(tmp_path):
    reference, predictions = cohort(tmp_path / "private-folder", NAMES[:3])
    (predictions["good"] / "c1.nii.gz").write_bytes(b"damaged")
    (predictions["good"] / "c2.nii.gz").unlink()
    run = segscore.evaluate_cohort(reference, predictions, output=tmp_path / "run")
    assert {finding.code for finding in run.findings} == {"not-scored"}
    html = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "1 of 3 cases paired and scored; of 12 contours, 1 missed, 4 not scored" in html
    assert "pictures of 6 structures in 3 cases" in html
    assert b"private-folder" not in everything_in(run.folder / "report.html")


def test_a_notebook_shows_the_scores_as_text(tmp_path):
    reference = save_nifti(tmp_path / "a.nii", BALL)
    html = segscore.evaluate_cohort(reference, {"<b>net</b>": reference})._repr_html_()
    assert "<td>&lt;b&gt;net&lt;/b&gt;</td>" in html and "<td>1.000</td>" in html
    assert "<script" not in html


def test_changed_constraints_and_stages_are_listed(tmp_path):
    shape = (30, 30, 10)
    reference, prediction = (ball(shape, (12, 15, 15), radius, SPACING) for radius in (6, 10))
    dose = save_nifti(tmp_path / "dose.nii", np.indices(shape)[0].astype(np.float32), SPACING)  # 1 Gy for each mm
    clinical = {"constraints": {"1": "Dmax < 20 Gy"}, "stages": {"1": {"by": "volume", "cutoffs": [2]}}}
    pair = save_nifti(tmp_path / "r.nii", reference, SPACING), save_nifti(tmp_path / "p.nii", prediction, SPACING)
    run = segscore.evaluate_cohort(*pair, dose=dose, settings={"clinical": clinical}, output=tmp_path / "run")
    html = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "changes the result of 1 of 1 check" in html and "Dmax &lt; 20 Gy" in html
    assert "<td>met (18" in html and "<td>broken (22" in html
    assert "the stage changes in 1 of 1" in html


def test_a_case_table_gives_the_report_statistics_by_patient(run, command, tmp_path):
    table = tmp_path / "cases.csv"
    table.write_text("case,patient\n" + "".join(f"{name},Quarrington{n // 2}\n" for n, name in enumerate(NAMES)))
    assert command("report", run.folder, "--case-table", table)[0] == 0
    scores = next(own for _, own in run.to_frame().groupby(["method", "structure"]).dice)
    by_patient = scores.groupby(np.arange(5) // 2).mean()
    page = everything_in(run.folder / "report.html").decode(errors="replace")
    assert f"{by_patient.mean():.3f} ± {by_patient.std():.3f}" in page
    assert "the cases come from 3 patients" in page and "RUN --case-table TABLE --case c0" in page
    assert "Quarrington" not in page

    table.write_text("case,centre\n" + "".join(f"{name},north\n" for name in NAMES))
    status, _, said = command("report", run.folder, "--case-table", table)
    assert status == 2 and "no column named patient" in said
