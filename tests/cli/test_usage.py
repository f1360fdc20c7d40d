"""What people type when they have not read the manual."""

import re
from math import isnan
from pathlib import Path

import numpy as np
import pytest
from support import SPACING, blobs, csv_rows, save_nifti

import segscore

SHAPE = (24, 20, 10)
MASK = blobs(SHAPE, 0, labels=2)


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, case in enumerate("ab"):
        labels = blobs(SHAPE, seed, labels=2)
        save_nifti(tmp_path / f"reference/{case}.nii.gz", labels)
        save_nifti(tmp_path / f"unet/{case}.nii.gz", np.pad(labels[3:], [(3, 0), (0, 0), (0, 0)]))
    (tmp_path / "2").mkdir()  # a fold, and not the label


@pytest.mark.parametrize(
    "line",
    [
        "--labels 1 2 --metrics rvd reference unet",
        "--metrics rvd --labels 1 2 reference unet=unet",
        "--metrics=rvd reference --labels 1 2 unet",
        "--resample reference --metrics rvd unet",
        "reference unet --set metrics=rvd labels=[1,2]",
    ],
)
def test_options_may_come_before_the_paths(command, line):
    expected = command("evaluate", "reference", "unet", "--metrics", "rvd", "--format", "csv")[1]
    assert float(csv_rows(expected)[0]["rvd"]) < 0
    assert command("evaluate", *line.split(), "--format", "csv")[:2] == (0, expected)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--per-slice", "--metrics default slices"),
        ("--keep-largest", "--set preprocessing.keep_largest=true"),
        ("--erode 1", "--set preprocessing.erode_mm="),
        ("--lables 1", "Did you mean --labels?"),
        ("--set keep_largest=true", "'preprocessing.keep_largest'"),
        ("--spacing 0,8 0,8 3", "with a point"),
        ("--metrics all", "Combine groups"),
        ("-o scores.csv", "--output run"),
        ("-o unet/a.nii.gz", "names a file"),
    ],
)
def test_a_refusal_says_what_to_write(command, words, advice):
    status, _, error = command("evaluate", "reference", "unet", *words.split())
    assert status == 2
    assert advice in error


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: segscore.hd(MASK, MASK, percentile=95), "hd99"),
        (lambda: segscore.dice(MASK, MASK, keep_largest=True), "preprocessing.keep_largest"),
        (lambda: segscore.score("dmean", MASK > 0, MASK > 0), "needs a dose"),
        (lambda: segscore.evaluate("reference", "unet"), "evaluate_cohort|binary mask"),
        (lambda: segscore.evaluate_cohort([MASK], [MASK]), "batched=True"),
        (lambda: segscore.evaluate(MASK, MASK, metrics="dice", settings=["lesions.rules=brats2023-gli"]), "spacing"),
    ],
)
def test_a_refused_call_says_what_to_write(call, advice):
    with pytest.raises(segscore.InputError, match=advice):
        call()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("qa run r2b", "Did not expect 'r2b'. Write `segscore qa RUN_FOLDER`"),
        ("qa", "The run folder is missing."),
        ("explain unet/a.nii.gz", "The prediction is missing."),
        ("qa run -o", "-o needs a value after it."),
        ("qa run --format xlsx", "Unknown --format value 'xlsx'. Choose from: table, csv, json."),
        ("qa run --overwrite=maybe", "--overwrite takes no value."),
        ("qa run --method a --method b", "--method is given more than once."),
        ("qa run -method a", "Did you mean --method?"),
        ("qa run", "run does not exist."),
        ("qa unet/a.nii.gz", "is a file, not a run folder."),
        ("trend a b --alpha 5%", "--alpha takes a number, not '5%'."),
        ("evaluate reference unet --ignore-label 1.5", "--ignore-label takes a whole number, not '1.5'."),
        ("evalute", "Did you mean 'evaluate'? Choose from: evaluate, check,"),
        ("-o run evaluate", "Write a command before -o."),
        ("evaluate reference unet 0.5", "'0.5' was taken for a file or folder"),
        ("evaluate reference unet --resample yes", "takes no value."),
        ("evaluate reference unet \N{EN DASH}resample", "they have become a dash."),
        ("evaluate reference unet --dose 60", "Check the path that is given to --dose."),
    ],
)
def test_a_slip_on_the_command_line_is_put_in_plain_words(command, line, message):
    status, _, error = command(*line.split())
    assert status == 2
    assert message in error


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tolerance=-1", "it is -1, but must be a number of at least 0."),
        ("tolerance=inf", "it is inf, which is out of range."),
        ("statistics.confidence=95", "it is 95, but must be a number from 0.5 to 0.999."),
        ("preprocessing.keep_largest=often", "it is 'often', but must be true or false."),
        ("reading.activation=relu", "it is 'relu', but must be one of sigmoid, softmax."),
        ("reading.spacing=[1,0,1]", "it holds 0, but each value must be a number above 0."),
        ("lesions=7", "it is 7, but must be a table with the settings rules, "),
        ("qa.structures.liver.k=x", "`qa.structures.liver.k` is not valid: it is 'x'"),
        ("qa.structures={a={k=1},b={k=-1}}", "`qa.structures.NAME.k` is not valid: it must be a number"),
        ("clinical.stages.tumour.by=diameter", "`clinical.stages.tumour` lacks the setting `cutoffs`."),
    ],
)
def test_a_wrong_setting_shows_what_was_given_and_what_is_accepted(setting, message):
    with pytest.raises(segscore.InputError, match=re.escape(message)):
        segscore.evaluate(MASK, MASK, settings=setting)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: segscore.dice(MASK, MASK[1:]), "^The grids of the reference and the prediction differ"),
        (lambda: segscore.dice(MASK, None), "^The prediction is None. Give a path"),
        (lambda: segscore.dice(MASK, MASK, jobs="two"), "jobs= cannot be 'two'"),
        (lambda: segscore.dice(MASK, MASK, jobs=1.5), "jobs= cannot be 1.5"),
        (lambda: segscore.dice(MASK, MASK, settings=3), "Cannot understand the setting '3'"),
        (lambda: segscore.score(MASK, MASK, "dice"), "one metric's name first"),
        (lambda: segscore.evaluate([MASK], [MASK, MASK], batched=True), "holds 1 case and"),
        (lambda: segscore.load_run(None), "path of a run folder, not None"),
        (lambda: segscore.compare(3), "path of a run folder, not a value of type int"),
    ],
)
def test_a_slip_in_a_call_is_put_in_plain_words(call, message):
    with pytest.raises(segscore.InputError, match=message):
        call()


def test_labels_may_come_from_a_float_mask():
    run = segscore.evaluate(MASK, MASK, labels=np.unique(MASK.astype(float))[1:], metrics="dice")
    assert run.results.names("structure") == ["1", "2"]


def test_overlap_of_slices_and_lesions_needs_no_spacing():
    run = segscore.evaluate(MASK, MASK, metrics=["slice_dice", "lesion_f1"])
    assert {(row["slice_dice"], row["lesion_f1"]) for row in run.results.rows} == {(1, 1)}
    assert all(isnan(row["hd95"]) for sheet in run.details.values() for row in sheet.rows)


def test_preprocessing_that_misses_or_erases_a_structure_is_reported():
    def messages(*settings):
        return [
            finding.message for finding in segscore.evaluate(MASK, MASK, spacing=SPACING, settings=settings).findings
        ]

    assert messages("preprocessing.ignore=2") == []
    assert "settings for livr, but" in messages("preprocessing.ignore=[livr,2]")[0]
    assert "nothing of the reference's 1, 2" in messages("preprocessing.erode_mm=50", "preprocessing.apply_to=both")[0]


def test_a_preset_set_over_a_saved_protocol_brings_its_own_parts():
    saved = segscore.evaluate(MASK, MASK, spacing=SPACING).protocol
    run = segscore.evaluate(MASK, MASK, protocol=saved, settings={"convention.name": "medpy"})
    assert run.results.names("convention") == ["medpy"]


def test_files_of_others_in_the_output_folder_are_safe(command):
    Path("lesions.csv").write_text("my own list")
    Path("unet/.partial-1.csv").touch()
    status, _, error = command("evaluate", "reference", "unet", "--task", "lesion", "-o", ".")
    assert (status, Path("lesions.csv").read_text()) == (2, "my own list")
    assert "lesions.csv" in error
    assert command("evaluate", "reference", "unet", "-o", ".", "--no-report")[0] == 0
    assert Path("unet/.partial-1.csv").exists()


def test_metrics_of_the_whole_stay_empty_in_the_regions_of_a_failed_case():
    Path("unet/b.nii.gz").unlink()
    run = segscore.evaluate_cohort("reference", "unet", regions="reference", metrics=["dice", "lesion_f1"])
    rows = [row for row in run.results.rows if row["case"] == "b"]
    assert {(row["region"] == "whole", row["dice"], isnan(row["lesion_f1"])) for row in rows} == {
        (True, 0, False),
        (False, 0, True),
    }


def test_a_run_with_an_unreadable_reference_opens_as_it_was_returned():
    Path("reference/b.nii.gz").write_bytes(b"x")
    run = segscore.evaluate_cohort("reference", "unet", output="run", report=False)
    assert segscore.load_run("run").results.rows == [pytest.approx(row, nan_ok=True) for row in run.results.rows]


def test_an_option_without_its_values_is_refused(command):
    status, _, error = command("evaluate", "reference", "unet", "--labels", "--format", "csv")
    assert status == 2
    assert "--labels needs a value after it" in error
