"""A clinic's export: selecting from it, and finding scans and doses by their references."""

import shlex
import shutil
from pathlib import Path

import dicom_support
import numpy as np
import pydicom
import pytest
from dicom_support import Scan, square
from pydicom.uid import generate_uid

import segscore
from segscore import InputError

CLINICAL, AUTO = "export[StructureSetLabel=Clinical*]", "export[Manufacturer=Acme*]"
LAYOUTS = {
    "flat": lambda patient, kind: "",
    "by patient": lambda patient, kind: f"p{patient}",
    "by kind": lambda patient, kind: f"{kind}/2/deep/p{patient}",
    "by series": lambda patient, kind: f"p{patient}/study/{kind}",
}


def box(half):
    return {"Cord": [square((6, 7), half, k) for k in (3, 4, 5)]}


def write_export(layout, monkeypatch):
    """Patient n has pixels of n mm, and a dose of 10 n Gy."""
    for patient in (1, 2):
        monkeypatch.setitem(dicom_support.PATIENT, "PatientID", f"PX471{patient}")
        scan = Scan(np.diag([patient, patient, 2, 1.0]))

        def place(kind, name, patient=patient):
            return Path("export", LAYOUTS[layout](patient, kind), f"{kind}{patient}{name}.dcm")

        for path in scan.save_series(Path("slices")).iterdir():
            place("ct", path.name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(place("ct", path.name))
        scan.save_rtstruct(place("rs", ""), box(2.5), StructureSetLabel=f"CLINICAL PX471{patient}", Manufacturer="TPS")
        scan.save_rtstruct(place("ai", ""), box(3.5), StructureSetLabel="AI", Manufacturer="Acme, Inc.")
        scan.save_dose(place("rd", ""), np.full(scan.shape, 10 * patient))


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_export("by patient", monkeypatch)


def figures(result):
    return sorted((row["reference_volume_ml"], row["reference_dmean"], row["dice"]) for row in result.results.rows)


EXPECTED = [pytest.approx((0.15 * n * n, 10 * n, 50 / 74)) for n in (1, 2)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_command_that_check_prints_scores_any_layout(tmp_path, monkeypatch, command, layout):
    monkeypatch.chdir(tmp_path)
    write_export(layout, monkeypatch)
    status, printed, _ = command("check", "export")
    assert status == 0 and "PX471" not in printed
    assert command(*shlex.split(printed.splitlines()[-1])[1:], "--no-report")[0] == 0
    run = segscore.load_run("run")
    assert figures(run) == EXPECTED
    assert [facts.software for facts in run.facts.values()] == [{"Acme": "Acme, Inc."}] * 2


@pytest.mark.parametrize(
    "prediction",
    [AUTO, f"A={AUTO}", "export[manufacturer=ACME, inc.]", "export[Manufacturer!=TPS]",
     "export[StructureSetLabel=Auto|AI][Modality=RTSTRUCT]"],
)  # fmt: skip
def test_ways_to_select(export, prediction):
    assert figures(segscore.evaluate_cohort(CLINICAL, prediction)) == EXPECTED


def test_files_that_were_exported_twice_count_once(export):
    shutil.copytree("export", "copy")
    for path in list(Path("copy").rglob("*.dcm")):
        shutil.copy(path, Path("export", path.parent.name, f"again-{path.name}"))
    shutil.move("copy", "export")
    assert figures(segscore.evaluate_cohort(CLINICAL, AUTO)) == EXPECTED


def test_a_set_that_was_exported_again_under_new_uids_counts_once(export):
    for path in [*Path("export").rglob("ai*.dcm"), *Path("export").rglob("rs*.dcm")]:
        again = pydicom.dcmread(path)
        again.SOPInstanceUID, again.SeriesInstanceUID = generate_uid(), generate_uid()
        again.save_as(path.with_name(f"again-{path.name}"))
    assert figures(segscore.evaluate_cohort(CLINICAL, AUTO)) == EXPECTED


def test_sets_of_one_maker_are_told_apart_by_approval_and_the_start_of_their_labels(tmp_path, command):
    for patient, label in enumerate(["HN", "Neck 2", "Larynx"]):
        scan = Scan()
        for own, status in ((label, "APPROVED"), (f"Acme_{patient}", "UNAPPROVED"), (f"Zed {label}", "UNAPPROVED")):
            scan.save_rtstruct(tmp_path / f"{own}.dcm", box(2.5), StructureSetLabel=own, ApprovalStatus=status)
    sides = shlex.split(command("check", tmp_path)[1].splitlines()[-1].replace(str(tmp_path), ""))[2:-6]
    assert sorted(sides) == [
        "Acme=[StructureSetLabel=Acme*]",
        "Zed=[StructureSetLabel=Zed*]",
        "[ApprovalStatus=APPROVED]",
    ]


def test_a_patient_who_was_planned_twice_counts_once(export):
    scan = Scan()
    scan.save_rtstruct(Path("export/again/rs.dcm"), box(2.5), StructureSetLabel="Clinical", Manufacturer="TPS")
    scan.save_rtstruct(Path("export/again/ai.dcm"), box(2.5), StructureSetLabel="AI", Manufacturer="Acme")
    scan.save_series(Path("export/again/ct"))
    run = segscore.evaluate_cohort(CLINICAL, AUTO, dose="none", metrics="dice", output="run", report=False)
    dice = run.summary().query("metric == 'dice'").iloc[0]
    assert (len(run.facts), dice["n"], dice["mean"]) == (3, 2, pytest.approx((50 / 74 + (50 / 74 + 1) / 2) / 2))
    assert not any(b"PX471" in path.read_bytes() for path in Path("run").rglob("*") if path.is_file())


def test_the_scan_lends_its_grid_and_stays_out_of_the_report(export):
    run = segscore.evaluate_cohort(CLINICAL, AUTO, dose="none")
    assert "reference_dmean" not in run.results.columns
    assert all(case.companions.image is None and case.companions.grid for case in run.manifest.cases)


def test_a_run_of_an_export_resumes_and_grows(export, command):
    assert command("evaluate", CLINICAL, AUTO, "-o", "run", "--no-report")[0] == 0
    assert command("evaluate", CLINICAL, AUTO, "-o", "run", "--no-report")[0] == 0
    assert command("evaluate", CLINICAL, f"same={CLINICAL}", "-o", "run", "--no-report", "--add")[0] == 0
    assert segscore.load_run("run").results.names("method") == ["Acme", "same"]


def test_its_manifest_gives_the_same_scores(export):
    segscore.check(CLINICAL, AUTO, write_manifest="inputs.csv")
    assert figures(segscore.evaluate_cohort(manifest="inputs.csv")) == EXPECTED


@pytest.mark.parametrize(
    ("reference", "message"),
    [("export", "several structure sets for 2 scans"), ("export[Modality=RTSTRUCT]", "a further condition"),
     ("export[Manufacturer=Other]", "Manufacturer is 'Acme, Inc.' and 'TPS'"),
     ("exprt[Manufacturer=TPS]", "not a folder"),
     ("export[StructureSetLable=AI]", "Did you mean 'StructureSetLabel'")],
)  # fmt: skip
def test_refusals(export, reference, message):
    with pytest.raises(InputError, match=message):
        segscore.evaluate_cohort(reference, AUTO)


def test_sets_that_nothing_tells_apart_get_no_command(tmp_path):
    scan = Scan()
    for half in (2.5, 3.5):
        scan.save_rtstruct(tmp_path / f"{half}.dcm", box(half), StructureSetLabel="CT_1")
    checked = segscore.check(tmp_path)
    assert (checked.command, checked.can_be_scored, checked.to_frame()["files"].tolist()) == ("", False, [2])


def test_voxel_indices_are_the_scans_where_a_contour_reaches_beyond_it(tmp_path):
    scan = Scan(np.diag([1, 1, 2, 1.0]))
    scan.save_series(tmp_path)
    inside = [square((10, 12), 1.5, k) for k in (3, 4)]
    reference = scan.save_rtstruct(tmp_path / "a.dcm", {"Eye": inside, "Arm": [square((0, 0), 6.5, 3)]})
    stray = square((10, 12), 0.5, 9)
    prediction = scan.save_rtstruct(tmp_path / "b.dcm", {"Eye": [*inside, stray], "Arm": [square((0, 0), 6.5, 3)]})
    (spot,) = segscore.evaluate(reference, prediction, hotspots=True).details["hotspots"].rows
    assert [spot[axis] for axis in "ijk"] == [10, 12, 9]
