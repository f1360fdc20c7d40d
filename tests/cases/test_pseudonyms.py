"""What comes after scoring, on DICOM exports in folders that are named after their patients."""

import dicom_support
import pandas as pd
import pytest
from browsing import everything_in
from dicom_support import Scan, square

import segscore

PATIENTS = ["PX4710", "PX4711", "PX4712"]


@pytest.fixture
def folders(tmp_path, monkeypatch):
    for patient in PATIENTS:
        monkeypatch.setitem(dicom_support.PATIENT, "PatientID", patient)
        scan = Scan()
        scan.save_series(tmp_path / "clinical" / patient)
        for side, half, names in ("clinical", 2.5, ["Cord"]), ("auto", 3.5, ["Cord", "Couch"]):
            contours = [square((6, 7), half, k) for k in range(2, 8)]
            scan.save_rtstruct(tmp_path / side / patient / "RS.dcm", dict.fromkeys(names, contours))
    return tmp_path / "clinical", tmp_path / "auto"


def test_the_owner_finds_a_case_by_its_own_name_and_no_output_holds_it(folders, command, tmp_path):
    run = segscore.evaluate_cohort(*folders, output=tmp_path / "run", report=False)
    [pseudonym] = [case.name for case in run.manifest.cases if "PX4711" in str(case.reference)]
    by_own_name = everything_in(segscore.write_report(run, cases=["PX4711"]))
    assert by_own_name == everything_in(segscore.write_report(run, cases=[pseudonym]))
    assert "The key is in segscore-keys" in command("qa", run.folder)[2]
    assert b"PX471" not in by_own_name + (run.folder / "review.html").read_bytes()
    assert "of one structure (Cord)" in segscore.compare(run).methods_paragraph()


def test_a_run_of_raters_remembers_whose_cases_it_holds(folders, tmp_path):
    segscore.raters(folders, output=tmp_path / "run")
    table = pd.DataFrame({"case": PATIENTS, "patient": list("AAB")})
    assert "3 cases from 2 patients" in segscore.compare(tmp_path / "run", case_table=table).methods_paragraph()
    assert "No pictures. To see the raters" in segscore.write_report(tmp_path / "run").read_text(encoding="utf-8")
    with pytest.raises(segscore.InputError, match="To see the raters"):
        segscore.contour_figure(tmp_path / "run")
