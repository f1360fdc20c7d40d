"""`segscore qa` from files to exit status, and the review sheet."""

import json
import subprocess
import sys

import pytest
from qa_support import box, contour, hotspot, run_of
from support import csv_rows, save_nifti

import segscore

SHAPE = 90, 40, 20
ORGAN = box(SHAPE, (5, 25), (10, 30), (5, 15))
ISLAND = box(SHAPE, (80, 82), (10, 12), (5, 7))


@pytest.fixture
def evaluated(tmp_path, command):
    def evaluate(*options):
        for case, stray in (("007", 0), ("008", ISLAND)):
            save_nifti(tmp_path / "reference" / f"{case}.nii", ORGAN)
            save_nifti(tmp_path / "good" / f"{case}.nii", ORGAN)
            save_nifti(tmp_path / "stray" / f"{case}.nii", ORGAN + stray)
        folders = (tmp_path / name for name in ("reference", "good", "stray"))
        assert command("evaluate", *folders, "-o", tmp_path / "run", "--no-report", *options)[0] == 0
        return tmp_path / "run"

    return evaluate


def test_a_run_with_default_options(evaluated, command):
    run = evaluated()
    status, out, err = command("qa", run, "--format", "csv")
    assert (status, out) == (3, (run / "qa.csv").read_text())
    assert out.startswith("method,case,structure,label,category,verdict,reasons")
    rows = csv_rows(out)
    assert [(row["case"], row["category"]) for row in rows[2:]] == [("007", "pass"), ("008", "local-error")]
    assert rows[3]["worst_error"].startswith("45.6 mm excess")
    assert "Fragmentation was not checked" in err and "--metrics" in err
    assert json.loads(command("qa", run, "--format", "json")[1])[3]["verdict"] == "review"
    assert "1 to review, 3 accepted" in command("qa", run)[1]
    assert command("qa", run, "--method", "good")[0] == 0


def test_limits_change_without_evaluating_again(evaluated, command, tmp_path):
    run = evaluated("--set", "qa.max_hd=50")
    assert command("qa", run)[0] == 0
    assert command("qa", run, "--set", "qa.structures.1.max_hd=45")[0] == 3
    (tmp_path / "clinic.toml").write_text("tolerance = 1\n[qa]\nmax_hd = 45\n")
    assert command("qa", run, "--protocol", tmp_path / "clinic.toml")[0] == 3


def test_contours_without_a_reference_are_named_as_unchecked(evaluated, command, tmp_path):
    save_nifti(tmp_path / "good" / "extra.nii", ORGAN)
    assert "extra" in command("qa", evaluated(), "--method", "good")[2]


def test_the_radiotherapy_task_finds_fragments(evaluated, command):
    status, out, err = command("qa", evaluated("--task", "radiotherapy"), "--set", "qa.max_hd=50")
    assert status == 3 and "fragmented: 2 pieces, where the reference has 1" in out and "not checked" not in err


@pytest.mark.parametrize(
    ("evaluate_options", "options", "message"),
    [
        (["--task", "organ"], [], "lacks hd. Evaluate again with hd added to --metrics"),
        ([], ["--method", "goood"], "Did you mean 'good'"),
        ([], ["--set", "tolerance=1"], "Give tolerance to `segscore evaluate`"),
        ([], ["--set", "qa.min_dice=70"], "qa.min_dice"),
        ([], ["--baseline", "nowhere.json"], "Cannot read the baseline"),
    ],
)
def test_refusals(evaluated, command, evaluate_options, options, message):
    run = evaluated(*evaluate_options)
    status, _, err = command("qa", run, *options)
    assert status == 2 and message in err
    assert not (run / "qa.csv").exists()


def test_the_sheet_lists_each_hot_spot_and_keeps_names_as_text(tmp_path):
    name = "=<script>x</script>"
    spots = [hotspot(structure=name, description=f"spot {place}") for place in ("above", "below")]
    run = run_of(contour(structure=name), contour(structure="Lens"), contour(case="fine"), hotspots=spots)
    sheet = segscore.qa(run, gate="three-step", output=tmp_path).review_sheet.read_text()
    assert "<script>" not in sheet and "&lt;script&gt;" in sheet
    assert sheet.count("Signature") == 2 and sheet.count('class="decision"') == 3
    assert all(
        text in sheet for text in ("spot above", "spot below", "at 1.0, −2.0, 3.0 mm", "Within the limits: Lens.")
    )
    assert csv_rows((tmp_path / "qa.csv").read_text())[0]["structure"] == f"'{name}"


def test_clinical_metrics_that_are_not_asked_for_are_not_loaded():
    script = (
        "import sys, numpy, segscore; segscore.evaluate(numpy.eye(4), numpy.eye(4));"
        "print([name for name in sys.modules if name.endswith(('.dvh', '.outlines', 'jinja2'))])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_one_models_baseline_on_another(shared, command, tmp_path):
    folders = (shared / "data" / "abdomen-8-organs" / name for name in ("reference", "DiceCE", "WCE"))
    run, baseline = tmp_path / "run", tmp_path / "baseline.json"
    assert command("evaluate", *folders, "-o", run, "--no-report")[0] == 0
    command("qa", run, "--method", "DiceCE", "--save-baseline", baseline)
    status, out, _ = command("qa", run, "--method", "WCE", "--baseline", baseline, "--format", "csv")

    results = segscore.load_run(run).to_frame().query("status != 'absent'")
    p90 = results.query("method == 'DiceCE' and status == 'ok'").groupby("structure").hd.quantile(0.9)
    later = results.query("method == 'WCE'")
    drifted = (later.status == "ok") & (later.hd > 1.15 * later.structure.map(p90))
    rows = csv_rows(out)
    assert status == 3 and 0 < drifted.sum() < len(rows)
    assert ["drift" in row["reasons"] for row in rows] == drifted.tolist()
    assert [row["category"] == "pass" for row in rows] == ((later.dice >= 0.7) & (later.hd <= 20)).tolist()
