"""Detection over a cohort, against counts made with scipy.ndimage."""

import shutil
from dataclasses import replace
from math import inf

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats
from scipy.spatial.distance import pdist
from support import save_nifti

import segscore
from segscore.analysis.detection.rates import RATES

SPACING, CASES = (1.0, 1.0, 2.0), [f"c{number}" for number in range(8)]
SIZES = {"all": (0, inf), "under 4": (0, 4), "4 to 7": (4, 7), "7 or more": (7, inf)}
OPTIONS = {"metrics": ["lesion_f1"], "settings": {"statistics.lesion_sizes": [4, 7], "lesions.min_iou": 0.51}}
LOWER_IS_BETTER = ("false_per_scan", "missed_volume_ml", "false_volume_ml")


def boxes(seed, count):
    rng, voxels = np.random.default_rng(seed), np.zeros((30, 30, 8), np.uint8)
    for corner, size in zip(rng.integers(0, (25, 25, 6), (count, 3)), rng.integers(1, 7, count), strict=True):
        voxels[tuple(map(slice, corner, np.add(corner, (size, size, 2))))] = 1
    return voxels


def masks(side, number):
    """Three references are empty, and each method leaves one or two of those empty too."""
    reference = boxes(number, 5 * (number > 2))
    return np.roll(reference, 1, side % 2) | boxes(10 * side + number, (number + side) % 3) if side else reference


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesions")
    for side, name in enumerate(("reference", "seed1", "seed2")):
        for number, case in enumerate(CASES):
            save_nifti(folder / name / f"{case}.nii", masks(side, number), SPACING)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    methods = [folder / "seed1", folder / "seed2"]
    return segscore.evaluate_cohort(folder / "reference", methods, output=folder / "run", report=False, **OPTIONS)


def lesions_of(side, number):
    """(status, diameter, millilitres) of each lesion."""
    labelled = (ndimage.label(masks(own, number), np.ones((3, 3, 3))) for own in (0, side))
    ours, theirs = ([labels == label + 1 for label in range(count)] for labels, count in labelled)

    def is_matched(piece, others):
        return any((piece & other).sum() / (piece | other).sum() >= 0.51 for other in others)

    judged = [("found" if is_matched(piece, theirs) else "missed", piece) for piece in ours]
    judged += [("false", piece) for piece in theirs if not is_matched(piece, ours)]
    return [(status, pdist(np.argwhere(piece) * SPACING).max(), piece.sum() * 0.002) for status, piece in judged]


def expected(patients, least, below):
    """`patients` holds, for each, the lesions of each scan."""
    scans = sum(map(len, patients))
    everything = [[lesion for scan in own for lesion in scan] for own in patients]
    sized = [[(status, ml) for status, size, ml in own if least <= size < below] for own in everything]
    found, missed, false = (
        [ml for own in sized for status, ml in own if status == kind] for kind in ("found", "missed", "false")
    )
    statuses = [{status for status, _ in own} for own in sized]
    healthy = [all(status == "false" for status, *_ in own) for own in everything]
    return {
        "sensitivity": len(found) / len(found + missed),
        "precision": len(found) / len(found + false),
        "f1": 2 * len(found) / len(found + found + missed + false),
        "false_per_scan": len(false) / scans,
        "missed_volume_ml": sum(missed) / scans,
        "false_volume_ml": sum(false) / scans,
        "patient_sensitivity": np.mean(["found" in own for own in statuses if own - {"false"}]),
        "patient_specificity": np.mean(
            [not own for own, is_healthy in zip(statuses, healthy, strict=True) if is_healthy]
        ),
    }


def rates(*runs, **options):
    return segscore.compare(*runs, **options).detection().set_index(["method", "size"])


@pytest.mark.parametrize("patients", ["abcdefgh", "aabbccdd"])
def test_every_rate_in_every_size_equals_its_definition(run, patients):
    frame = rates(run.folder, case_table=pd.DataFrame({"case": CASES, "patient": list(patients)}))
    for side in (1, 2):
        by_patient = [[lesions_of(side, n) for n, own in enumerate(patients) if own == name] for name in set(patients)]
        for size, ends in SIZES.items():
            row = frame.loc[f"seed{side}", size]
            assert row[list(RATES)].to_dict() == pytest.approx(expected(by_patient, *ends))
            assert all(row[f"{name}_low"] <= row[name] <= row[f"{name}_high"] for name in RATES)
            assert (row.scans, row.patients) == (8, len(set(patients)))


def test_seeds_are_pooled_within_each_patient(folder):
    run = segscore.evaluate_cohort(folder / "reference", {"unet": folder / "seed{seed}/{case}.nii"}, **OPTIONS)
    row = rates(run).loc["unet", "all"]
    readings = [[lesions_of(side, number)] for side in (1, 2) for number in range(8)]
    assert row[list(RATES)].to_dict() == pytest.approx(expected(readings, 0, inf))
    assert (row.seeds, row.scans, row.patients) == (2, 8, 8)


def test_intervals_resample_patients_and_are_never_narrower_than_for_independent_lesions(run):
    row = rates(run, settings={"statistics.resamples": 20_000}).loc["seed1", "all"]
    volumes = [sum(ml for status, _, ml in lesions_of(1, number) if status == "false") for number in range(8)]
    level = 1 - 2 * stats.norm.cdf(np.sqrt(8 / 7) * stats.t.ppf(0.025, 7))
    drawn = stats.bootstrap([volumes], np.mean, method="percentile", confidence_level=level, random_state=0)
    low, high = drawn.confidence_interval
    skewed = np.mean(volumes) * np.exp(stats.t.ppf(0.975, 7) * stats.sem(volumes) / np.mean(volumes))
    assert row.false_volume_ml_low == pytest.approx(low, abs=0.006)
    assert row.false_volume_ml_high == pytest.approx(min(skewed, max(volumes))) and row.false_volume_ml_high > high

    perfect = segscore.evaluate_cohort(*[run.folder.parent / "reference"] * 2, **OPTIONS)
    row = rates(perfect).iloc[0]
    assert row.sensitivity_low == pytest.approx(
        stats.binomtest(row.found, row.found).proportion_ci(method="wilson").low
    )
    assert row.patient_specificity_low == pytest.approx(stats.binomtest(3, 3).proportion_ci(method="wilson").low)
    assert row.false_per_scan_high == pytest.approx(stats.chi2.ppf(0.975, 2) / 2 / 8)


@pytest.mark.parametrize("case", CASES)
def test_losing_a_file_never_helps(run, folder, tmp_path, case):
    shutil.copytree(folder / "seed1", tmp_path / "seed1")
    lost = tmp_path / "seed1" / f"{case}.nii"
    lost.unlink() if case < "c5" else lost.write_text("damaged")
    after = rates(segscore.evaluate_cohort(folder / "reference", tmp_path / "seed1", **OPTIONS))
    before = rates(run).loc[after.index]
    assert list(after.found + after.missed) == list(before.found + before.missed)
    for name in RATES:
        assert not (after[name] < before[name] if name in LOWER_IS_BETTER else after[name] > before[name]).any()
    assert after.sensitivity.notna().all() and after.precision.isna().all()


def test_a_lost_file_has_missed_its_lesions_in_the_rows_too(folder, tmp_path):
    shutil.copytree(folder / "seed1", tmp_path / "lost")
    (tmp_path / "lost/c5.nii").unlink()
    lost = segscore.evaluate_cohort(
        folder / "reference", tmp_path / "lost", metrics=["lesions_found", "lesions_missed"]
    )
    row = lost.to_frame().set_index("case").loc["c5"]
    assert (row["lesions_found"], row["lesions_missed"]) == (0, ndimage.label(masks(0, 5), np.ones((3, 3, 3)))[1])


def test_a_variant_that_reverses_the_pooled_order_is_reported(tmp_path):
    """Method a is best in each of three scans with one lesion. In the fourth it only grazes its twelve."""
    for number, count in enumerate((1, 1, 1, 12)):
        sides = {name: np.zeros((90, 12, 3), np.uint8) for name in ("reference", "a", "b")}
        for first in range(2, 7 * count, 7):
            sides["reference"][first : first + 4, 2:6, 1] = sides["b"][first : first + 4, 2:6, 1] = 1
            sides["a"][first : first + 4, 2 : 6 if count == 1 else 3, 1] = 1
        sides["b"][80, 10, 1] = count == 1
        for name, voxels in sides.items():
            save_nifti(tmp_path / name / f"c{number}.nii", voxels, SPACING)
    methods = [tmp_path / "a", tmp_path / "b"]
    run = segscore.evaluate_cohort(tmp_path / "reference", methods, metrics="lesion_f1", vary="lesions.matching=any")
    orders = {row["methods"]: list(row.values())[-3:] for row in run.conclusions.rows if row["conclusion"] == "order"}
    assert orders == {"all": ["holds", "a > b", "a > b"], "all, pooled": ["changes", "b > a", "a > b"]}


def test_false_lesions_of_the_other_scans_are_given_only_if_failures_are_excluded(folder, tmp_path):
    shutil.copytree(folder / "seed1", tmp_path / "seed1", ignore=lambda *_: ["c7.nii"])
    run = segscore.evaluate_cohort(folder / "reference", tmp_path / "seed1", **OPTIONS)
    assert "Their false lesions are unknown" in segscore.compare(run).markdown("detection")
    others = expected([[lesions_of(1, number)] for number in range(7)], 0, inf)
    assert rates(run, settings="empty.failed=exclude").iloc[0].false_per_scan == others["false_per_scan"]

    listed = run.details["lesions"]
    earlier = replace(run, details={"lesions": replace(listed, rows=[r for r in listed.rows if r["case"] != "c7"])})
    assert rates(earlier).sensitivity.isna().all()


def test_detection_leads_the_tables_in_every_format(run, command, tmp_path):
    sensitivity = f"{100 * rates(run).sensitivity.iloc[0]:.1f} ["
    for words in ([], ["--format", "latex"], ["--format", "markdown", "--show", "detection"]):
        status, output, _ = command("compare", run.folder, *words)
        assert status == 0 and output.index("Lesion detection") < output.index(sensitivity)
        assert "Lesion F1" not in output.partition("Lesion detection")[0]
    written = segscore.compare(run).save(tmp_path)
    assert {"detection.csv", "detection.tex"} < {path.name for path in written}
    assert command("compare", run.folder, "--show", "detection", "--format", "csv")[1] == (
        (tmp_path / "detection.csv").read_text(encoding="utf-8")
    )


def test_a_run_without_lesions_says_how_to_get_them(folder):
    run = segscore.evaluate_cohort(folder / "reference", folder / "seed1", metrics="dice")
    with pytest.raises(segscore.InputError, match="task='lesion'"):
        segscore.compare(run).table("detection")
