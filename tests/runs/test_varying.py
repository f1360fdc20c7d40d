"""One run under several settings."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from made_runs import made_run, skewed
from report_inputs import SPACING, cohort
from support import save_nifti

import segscore
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.vary import conclusions_sheet
from segscore.cases import read_case, read_companions
from segscore.protocol.variants import variant_changes
from segscore.report.held import held_sentences
from segscore.runs import run_cases

METRICS = ["dice", "hd95", "nsd"]


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return cohort(tmp_path, "abc")


@pytest.fixture
def scored(monkeypatch):
    """The case, method and tolerance of all that is scored, as opposed to reused."""
    seen, score_case = set(), run_cases.score_case

    def noting(case, scoring, *more):
        seen.update((case.name, method, own.tolerance) for method in case.predictions for own in scoring.protocols)
        return score_case(case, scoring, *more)

    monkeypatch.setattr(run_cases, "score_case", noting)
    return seen


def evaluate(*inputs, output="run", **options):
    return segscore.evaluate_cohort(*inputs, output=output, report=False, **{"metrics": METRICS} | options)


def sheets(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv") if path.stem != "conclusions"}


@pytest.mark.parametrize(
    "vary",
    [
        ["tolerance=1,2", "convention=voxel,surfel"],
        ["preprocessing.isotropic_mm=none,2", "preprocessing.keep_largest=true"],
        {"lesions.matching": ["any"], "empty.failed": ["diagonal", "exclude"]},
    ],
)
def test_each_variant_is_a_separate_run_to_the_byte_and_no_file_is_read_twice(inputs, monkeypatch, vary):
    for name in "abc":
        save_nifti(Path(f"dose/{name}.nii"), np.indices((36, 30, 12))[0].astype(np.float32), SPACING)
    (inputs[1]["poor"] / "b.nii.gz").unlink()
    reads = Counter()
    for module, name in ((read_case, "read_masks"), (read_companions, "read_dose")):
        read = getattr(module, name)
        monkeypatch.setattr(module, name, lambda path, *a, read=read, **k: reads.update([path]) or read(path, *a, **k))
    options = {"metrics": [*METRICS, "lesion_f1"], "dose": "dose"}
    run = evaluate(*inputs, vary=vary, **options)
    assert (len(reads), set(reads.values())) == (11, {1})
    assert len(run.variants) >= 2
    assert [path for path in Path("run").rglob("*.json") if "input0" in path.read_text()] == [
        Path("run/inputs.local.json")
    ]
    for number, (name, changes) in enumerate(variant_changes(vary).items()):
        alone = evaluate(*inputs, output=f"alone{number}", settings=changes, **options)
        assert sheets(run.variants.get(name, run).folder) == sheets(alone.folder)


def test_frames_and_executors_keep_the_variants_apart(tmp_path):
    for name, shift in (("reference", 0), ("unet", 2)):
        series = np.zeros((12, 12, 6, 3), np.uint8)
        for frame in range(3):
            series[2 + shift : 6 + shift + frame, 2:8, 1:5, frame] = 1
        for case in "ab":
            save_nifti(tmp_path / name / f"{case}.nii", series)
    paths = tmp_path / "reference", tmp_path / "unet"
    with ThreadPoolExecutor(2) as executor:
        run = evaluate(*paths, output=tmp_path / "run", vary="tolerance=0.5,1", executor=executor)
    assert sheets(run.variants["tolerance=1"].folder) == sheets(
        evaluate(*paths, output=tmp_path / "1", tolerance=1).folder
    )


def test_arrays_are_varied_too():
    reference = np.zeros((20, 20), bool)
    reference[5:12, 5:12] = True
    pair = reference, np.roll(reference, 2, 0)
    result = segscore.evaluate(*pair, vary={"tolerance": [0, 1]})
    assert [own.results.rows[0]["nsd"] for own in result.variants.values()] == [
        segscore.nsd(*pair, tolerance=tolerance) for tolerance in (0, 1)
    ]


def test_only_new_variants_files_and_methods_are_scored_again(inputs, scored):
    reference, methods = inputs
    good = {"good": methods["good"]}
    evaluate(reference, good, vary="tolerance=1")
    scored.clear()
    evaluate(reference, good, vary="tolerance=1,3")
    assert scored == {(case, "good", 3) for case in "abc"}

    scored.clear()
    shutil.copy(methods["poor"] / "b.nii.gz", methods["good"])
    evaluate(reference, {"poor": methods["poor"]}, add=True)
    assert {own[:2] for own in scored} == {("b", "good"), *((case, "poor") for case in "abc")}
    assert sheets("run/variants/tolerance=3") == sheets(evaluate(*inputs, output="alone", tolerance=3).folder)
    loaded = segscore.load_run("run")
    assert list(loaded.variants) == ["tolerance=1", "tolerance=3"] == list(loaded.conclusions.columns[-2:])


def test_a_variant_that_is_no_longer_asked_for_goes_but_an_edited_file_stays(inputs):
    evaluate(*inputs, vary="tolerance=1,3")
    edited = Path("run/variants/tolerance=1/summary.csv")
    edited.write_text("mine")
    with pytest.raises(segscore.InputError, match="was edited"):
        evaluate(*inputs, vary="tolerance=1,3")
    run = evaluate(*inputs)
    assert {"variants-dropped", "file-kept"} <= {finding.code for finding in run.findings}
    assert list(Path("run").glob("variants/*/*.*v")) == [edited] and not Path("run/conclusions.csv").exists()
    assert not segscore.load_run("run").variants and not Path("run/variants/tolerance=3").exists()


def test_conclusions_hold_or_change_as_the_comparisons_of_the_separate_runs_do():
    def run(quality, distance_factor):
        rival = [(dice, hd95 * distance_factor) for dice, hd95 in skewed(1, 20, quality)]
        return made_run({"a": {"1": skewed(0, 20)}, "b": {"1": rival}, "c": {"1": skewed(2, 20, -4)}})

    main = run(2, 1)
    sheet = conclusions_sheet(Comparison(main), {"x=1": Comparison(run(2, 1.1)), "x=2": Comparison(run(2, 50))})
    verdicts = {(row["metric"], row["methods"]): (row["verdict"], row["x=2"]) for row in sheet.rows}
    assert verdicts["hd95", "all"] == ("changes", "a > b > c")
    assert verdicts["hd95", "a and b"] == ("changes", "a > b")
    assert verdicts["hd95", "a and c"] == ("holds", "a > c")
    assert verdicts["dice", "a and b"] == ("unaffected", "b > a")
    assert held_sentences(sheet, main) == [
        "The order changes in 1 of 1 ranking, by HD95. HD95: b > a > c, but a > b > c under x=2.",
        "Significant differences that hold under all: 2 of 3. HD95: b > a, but a > b under x=2.",
        "No variant changes Dice.",
    ]


def test_the_commands_say_what_holds(inputs, command):
    status, _, said = command("evaluate", "input0", "input1", "input2", "--vary", "tolerance=1,3", "-o", "run")
    assert status == 0 and "The order of the methods holds under all variants for NSD and boundary F1." in said
    for robustness in (["run"], sorted(Path("run/variants").iterdir())):
        status, output, _ = command("compare", "run", "--metrics", "nsd", "--robustness", *robustness)
        assert status == 0 and "tolerance=3: tolerance = 3.0 (main: 2.0)" in output
        assert "holds under all variants for NSD" in output
    assert "The means range: NSD from" in command("evaluate", "input0", "input2", "--vary", "tolerance=1")[2]
    assert command("compare", "run", "again=" + str(shutil.copytree("run", "copy")))[0] == 0


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("tolerance", "Write it without spaces"),
        ("tolerance=1,", "Write it without spaces"),
        ({"tolerance": []}, "no value"),
        ("tolerance=2", "has anyway"),
        ("tolerance=1,wide", "`tolerance` is not valid"),
        ("isotropic_mm=1", "Did you mean 'preprocessing.isotropic_mm'"),
        ("reading.threshold=0.3,0.5", "changes how it is read"),
        ("lesions.instances=true", "changes how it is read"),
        ("resample=true,false", "isotropic_mm=none,1"),
        ("metrics=dice,iou", "keeps the metrics"),
        ({"tolerance": range(101)}, "the limit is 100"),
    ],
)
def test_what_cannot_be_varied_is_refused_before_any_work(inputs, vary, message):
    with pytest.raises(segscore.InputError, match=message):
        evaluate(*inputs, vary=vary)
    assert not Path("run").exists()
