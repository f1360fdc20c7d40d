"""Adding methods and cases to a run gives what scoring all at once gives, and scores only what is new."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import blobs, save_nifti

import segscore
from segscore import InputError
from segscore.runs import run_cases

CASES = "abcd"
SHEETS = ("results.csv", "summary.csv", "hotspots.csv")


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, case in enumerate(CASES):
        labels = np.pad(blobs((12, 12, 8), seed, labels=2), 3)
        save_nifti(Path(f"ref/{case}.nii"), labels)
        save_nifti(Path(f"first/{case}.nii"), np.roll(labels, 3, 0))
        save_nifti(Path(f"second/{case}.nii"), np.uint8([0, 1, 7])[np.roll(labels, 2, 2)])
    Path("second/d.nii").unlink()


@pytest.fixture
def scored(monkeypatch):
    """The case and method of everything that is scored."""
    seen, score_case = [], run_cases.score_case

    def noting(case, *more):
        seen.extend((case.name, method) for method in case.predictions)
        return score_case(case, *more)

    monkeypatch.setattr(run_cases, "score_case", noting)
    return seen


def evaluate(*inputs, output="run", **options):
    return segscore.evaluate_cohort(*inputs, output=output, report=False, **options)


def assert_same_as_at_once(**options):
    evaluate("ref", ["first", "second"], output="whole", **options)
    for name in SHEETS:
        assert Path("run", name).read_text() == Path("whole", name).read_text()


def test_a_method_is_added_under_the_runs_settings(scored):
    evaluate("ref", "first", metrics="dice hd99", tolerance=1)
    scored.clear()
    evaluate("ref", "second", add=True)
    assert sorted(scored) == [(case, "second") for case in CASES]
    assert_same_as_at_once(metrics="dice hd99", tolerance=1)


def test_cases_are_added_from_other_folders(scored):
    for side in ("ref", "first", "second"):
        shutil.copytree(side, f"early/{side}", ignore=shutil.ignore_patterns("c*", "d*"))
        shutil.copytree(side, f"late/{side}", ignore=shutil.ignore_patterns("a*", "b*"))
    evaluate("early/ref", ["early/first", "early/second"])
    scored.clear()
    evaluate("late/ref", ["late/first", "late/second"], add=True)
    assert {case for case, _ in scored} == set("cd")
    assert_same_as_at_once()
    with pytest.raises(InputError, match="other inputs"):
        evaluate("early/ref", ["early/first", "early/second"])


def test_chosen_cases_stay_chosen_until_more_are_named():
    evaluate("ref", "first", cases=["a", "b"])
    assert evaluate("ref", "second", add=True).results.names("case") == ["a", "b"]
    run = evaluate("ref", add=True, cases=["c", "d"])
    assert "cases-left-out" not in {finding.code for finding in run.findings}
    assert_same_as_at_once()


def test_nothing_of_the_run_is_replaced():
    evaluate("ref", "first")
    with pytest.raises(InputError, match="already has"):
        evaluate("ref", "first=second", add=True)
    with pytest.raises(InputError, match="other settings"):
        evaluate("ref", "second", add=True, tolerance=5)
    Path("first/a.nii").unlink()
    with pytest.raises(InputError, match="is gone"):
        evaluate("ref", "second", add=True)
    assert segscore.load_run("run").results.names("status") == ["ok"]


def test_a_method_that_is_given_again_has_the_files_that_are_there_now():
    evaluate("ref", "first")
    Path("first/a.nii").unlink()
    with pytest.raises(InputError, match="give the folder of first again"):
        evaluate("ref", "second", add=True)
    evaluate("ref", ["first", "second"], add=True)
    assert_same_as_at_once()


def test_an_unreadable_reference_costs_no_method(command):
    whole = segscore.evaluate_cohort("ref", "first", cases=["b", "c", "d"]).summary()
    Path("ref/a.nii").write_bytes(b"damaged")
    assert command("evaluate", "ref", "first", "-o", "run")[0] == 1
    run = segscore.load_run("run")
    assert set(run.to_frame().query("case == 'a'")["status"]) == {"bad-reference"}
    assert run.summary()[["n", "mean", "median"]].equals(whole[["n", "mean", "median"]])
    assert "Unreadable in the reference" in " ".join(command("compare", "run")[1].split())
    findings = evaluate("ref", "second", add=True).findings
    assert [own.method for own in findings if own.case == "a" and own.severity == "error"] == [""]


def test_an_unreadable_map_of_regions_costs_no_method():
    shutil.copytree("ref", "regions")
    Path("regions/a.nii").write_bytes(b"damaged")
    Path("regions/b.nii").unlink()
    rows = segscore.evaluate_cohort("ref", "second", regions="regions", labels=1).to_frame().query("region == 'whole'")
    assert list(rows["status"]) == ["bad-reference", "bad-reference", "ok", "error"]


def test_one_report_of_several_runs(command):
    evaluate("ref", "first", output="one"), evaluate("ref", "second", output="two")
    assert "--output all.html" in command("report", "one", "two")[2]
    assert command("report", "one", "two", "-o", "all.html")[::2] == (0, "")
    page = Path("all.html").read_text()
    assert "(first and second)" in page and "No pictures of" not in page


def test_a_run_of_slices_is_resumed_drawn_and_moved(scored, command, tmp_path):
    for side, shift in (("truth", 0), ("guess", 1)):
        Path("project", side).mkdir(parents=True)
        for number, plane in enumerate(np.roll(np.pad(blobs((4, 12, 12), 0), 2), shift, 0)):
            for case in "ab":
                Image.fromarray(plane).save(f"project/{side}/{case}_{number}.png")
    words = "evaluate {0}/truth/{{case}}_{{slice}}.png {0}/guess/{{case}}_{{slice}}.png --spacing 2 -o {0}/run"
    assert command(*words.format("project").split())[0] == 0
    scored.clear()
    Path("project").rename("moved")
    assert command("report", "moved/run", "--case", "b")[::2] == (0, "")
    assert (command(*words.format("moved").split())[0], scored) == (0, [])


def test_a_further_fold_brings_its_cases():
    for fold, others in enumerate((("c*", "d*"), ("a*", "b*"))):
        shutil.copytree("first", f"fold{fold}", ignore=shutil.ignore_patterns(*others))
    evaluate("ref", "first=fold0", cases="predicted")
    run = evaluate("ref", "first=fold1", add=True)
    assert (run.results.names("case"), run.results.names("status")) == (list(CASES), ["ok"])


def test_a_grown_run_is_mended_and_keeps_what_was_annotated():
    evaluate("ref", "first"), evaluate("ref", "second", add=True)
    Path("run/qa.csv").write_text("signed off")
    Path("run/results.csv").write_text("edited")
    evaluate("ref", "second", add=True, overwrite=True)
    assert_same_as_at_once()
    evaluate("ref", "first", tolerance=3, overwrite=True)
    assert Path("run/qa.csv").read_text() == "signed off"
