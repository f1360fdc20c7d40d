"""Systematic error over patients, and its words."""

from dataclasses import replace

import numpy as np
import pytest
from made_runs import made_run
from scipy import stats
from support import ball, csv_rows, save_nifti

import segscore
from segscore.analysis.statistics.systematic import systematic_sheet
from segscore.base.errors import InputError
from segscore.base.sheet import Sheet
from segscore.measures.surface_parts import OPPOSITE_SIDES, SHIFTS, SIDES

FACING = 0.83


def run_with(errors, patients=20, noise_mm=0.1, seed=0, structures=("liver",)):
    """The sides have these errors and some noise. The whole and the shifts follow from them, as on a ball."""
    random, rows = np.random.default_rng(seed), []
    for structure in structures:
        for case in range(patients):
            own = {part: errors.get(part, 0) + random.normal(0, noise_mm) for part in (*SIDES, *errors)}
            own["whole"] = np.mean([own[side] for side in SIDES])
            unshifted = dict(own)
            for shift, (first, second) in zip(SHIFTS, OPPOSITE_SIDES, strict=True):
                own[shift], unshifted[shift] = (own[second] - own[first]) / 2 / FACING, 0
                unshifted[first] = unshifted[second] = (own[first] + own[second]) / 2
            keys = {"method": "unet", "case": f"{case:03d}", "structure": structure}
            rows += [keys | {"part": part, "signed_mm": own[part], "unshifted_mm": unshifted[part]} for part in own]
    run = made_run({"unet": {structure: [(0.9, 1)] * patients for structure in structures}})
    return replace(run, details={"signed_distances": Sheet(tuple(rows[0]), rows)})


def every_side(mm):
    return dict.fromkeys(SIDES, mm)


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ({"superior": -0.5}, "0.5 mm too thin on the superior side"),
        ({"superior": 3}, "0.5 mm too large on average; 3.0 mm too thick on the superior side"),
        (every_side(1), "1.0 mm too large all round"),
        ({"left": 1.66, "right": -1.66}, "shifted 2.0 mm to the left"),
        (
            every_side(-1) | {"superior": 0.66, "inferior": -2.66},
            "shifted 2.0 mm superiorly; 1.0 mm too small on average",
        ),
        ({"left": -0.2, "right": -0.2}, "0.2 mm too thin on the left and right sides"),
        ({"arch": -0.8}, "0.8 mm too thin along the arch"),
    ],
)
def test_each_kind_of_error_has_its_own_words(errors, words):
    assert segscore.compare(run_with(errors, noise_mm=0.02)).systematic_errors() == [f"unet, liver: {words}."]


def test_nothing_is_claimed_of_a_tiny_error_or_of_few_patients():
    (tiny,) = segscore.compare(run_with(every_side(0.05), noise_mm=0.001)).systematic_errors()
    (few,) = segscore.compare(run_with(every_side(3), patients=5)).systematic_errors()
    assert "no systematic error" in tiny and "at least 6 patients" in few


def test_noise_in_many_structures_is_seldom_called_an_error():
    runs = (run_with({}, patients=10, noise_mm=2, seed=seed, structures="abcdef") for seed in range(30))
    sheets = [systematic_sheet(run).rows for run in runs]
    assert sum(any(row["p"] < 0.05 for row in rows) for rows in sheets) > 20
    assert sum(any(row["supported"] for row in rows) for rows in sheets) <= 4


def test_a_patient_counts_once():
    run = run_with({"left": 0.3}, noise_mm=0.5)
    values = np.array([row["signed_mm"] for row in run.details["signed_distances"].rows if row["part"] == "left"])
    patients = {f"{case:03d}": str(min(case, 7)) for case in range(20)}
    row = next(row for row in systematic_sheet(run, patients).rows if row["part"] == "left")
    expected = stats.ttest_1samp([*values[:7], values[7:].mean()], 0)
    assert (row["patients"], row["p"]) == (8, pytest.approx(expected.pvalue))
    assert row["low"] <= expected.confidence_interval().low + 1e-9 < row["mean"] < row["high"]


def test_a_run_without_signed_distances_says_how_to_get_them():
    comparison = segscore.compare(made_run({"unet": {"liver": [(0.9, 1)] * 8}}))
    assert comparison.systematic().empty
    with pytest.raises(InputError, match="evaluate it again"):
        comparison.systematic_errors()


def test_from_files_to_the_terminal_and_the_report(tmp_path, command):
    random = np.random.default_rng(1)
    for case in range(8):
        centre = 21 + random.random(3)
        for name, shift, radius in (("reference", 0, 16), ("moved", 2, 16), ("grown", 0, 17)):
            voxels = ball((44, 44, 44), centre + np.array([0, 0, shift]), radius)
            save_nifti(tmp_path / name / f"{case}.nii.gz", voxels, (1, 1, 1))
    assert (
        command("evaluate", *(tmp_path / name for name in ("reference", "moved", "grown")), "-o", tmp_path / "run")[0]
        == 0
    )
    printed, page = (
        command("compare", tmp_path / "run", "--show", "systematic")[1],
        (tmp_path / "run/report.html").read_text(),
    )
    for words in ("label 1: shifted 2.0 mm superiorly.", "label 1: 1.0 mm too large all round."):
        assert words in printed and words in page
    rows = csv_rows(command("compare", tmp_path / "run", "--show", "systematic", "--format", "csv")[1])
    assert {(row["method"], row["part"]) for row in rows} >= {("moved", "shift superior"), ("grown", "whole")}


def test_a_slanted_organ_that_is_only_shifted_has_no_other_error(tmp_path):
    for case in range(8):
        x, y, z = np.indices((60, 60, 50)) - np.reshape((29 + case / 8, 30, 25), (3, 1, 1, 1))
        organ = ((x + z) / 30) ** 2 + ((x - z) / 14) ** 2 + (y / (12 + case)) ** 2 <= 1
        for name, mask in ("reference", organ), ("unet", np.roll(organ, 2, axis=0)):
            save_nifti(tmp_path / name / f"{case}.nii.gz", mask.astype(np.uint8), (1.0, 1.0, 1.1))
    run = segscore.evaluate_cohort(tmp_path / "reference", tmp_path / "unet", signed_distances=True)
    assert segscore.compare(run).systematic_errors() == ["unet, label 1: shifted 2.0 mm to the right."]
