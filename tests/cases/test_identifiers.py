"""No file of a run folder holds anything that was planted in the names of folders, files and ROIs."""

import json
import re
import shutil
import stat
import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

import dicom_support
import numpy as np
import pytest
from browsing import everything_in
from dicom_support import Scan, square
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import HAS_FILE_MODES

import segscore
from segscore.cases.pseudonyms import shareable_names
from segscore.readers.dicom.file import header_of
from segscore.readers.dicom.identifiers import harmless_name, is_harmless

PATIENT = {"PatientName": "Qüxley-Zorbach^Ywain", "PatientID": "RT4471200", "StudyDate": "20260310"}
DATE_FORMS = [
    "%d%b%Y",
    "%d-%b-%y",
    "%b%d_%Y",
    "%Y%m%d",
    "%y%m%d",
    "%d.%m.%Y",
    "%m-%d-%y",
    "%Y_%m_%d",
    "%d%B%Y",
    "%Y-%m",
    "%d%m%Y",
]
DATES = st.builds(date.strftime, st.dates(date(1931, 1, 1), date(2035, 1, 1)), st.sampled_from(DATE_FORMS))
NAMES = st.sampled_from(["Qüxley", "QUXLEY", "quexley", "Zorbach", "ywain", "ZorbachYwain", "Ywain Qüxley-Zorbach"])
NUMBERS = st.sampled_from(["4471200", "RT4471200", "rt-4471200", "1.2.840.113619.2.55.3", "90817263"])
IDENTIFIERS = st.one_of(DATES, NAMES, NUMBERS)
FORMS = st.sampled_from(["{}", "GTV_{}", "{} boost", "Node-{}_L"])
SHAPE = [square((6, 7), 2.5, k) for k in (3, 4)]


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    with patch.dict(dicom_support.PATIENT, PATIENT):
        return [header_of(Scan().save_rtstruct(tmp_path_factory.mktemp("header") / "rs.dcm", {}))]


@settings(max_examples=400)
@given(IDENTIFIERS, FORMS)
def test_no_identifier_survives_in_a_name(headers, identifier, form):
    name = form.format(identifier)
    shown = harmless_name(name, headers)
    assert not is_harmless(name, headers)
    assert not re.search(r"\d\d|xley|zorb|ywain", shown.casefold())
    assert harmless_name(shown, headers) == shown


@pytest.mark.parametrize(
    "name",
    [
        "PTV_7000",
        "PTV 70_63_56",
        "Cube101010",
        "Rib_1_2",
        "VB_T12",
        "LN_Neck_2_3_4_L",
        "Marker 3",
        "Mandible",
        "CTV 54.0",
        "PTV 50.40",
        "PTV_20.10Gy",
        "Disc T10/11",
    ],
)
def test_ordinary_names_stay(headers, name):
    assert harmless_name(name, headers) == name


@pytest.mark.parametrize(
    ("patient", "written"),
    [
        ("Sørensen^Bjørn", "Sorensen"),
        ("Sørensen^Bjørn", "BJOERN"),
        ("Y\N{LATIN SMALL LETTER DOTLESS I}lmaz^Ayşe", "YILMAZ"),
        ("Đặng^Thị", "Dang"),
        ("Kowalczyk^Łucja", "Lucja"),
        ("Kowalczyk^Łucja", "Kowalczik"),
        ("Wojciechowski^Paweł", "Wojciechowsk"),
        ("Иванов^Пётр", "Ivanov"),
        ("A^B", "447 12 00"),
        ("A^B", "943 476 5919"),
        ("A^B", "10.03."),
        ("A^B", "3.4."),
        ("A^B", "03/25"),
    ],
)
def test_other_spellings_of_an_identifier(headers, patient, written):
    own = [headers[0]._replace(name_parts=tuple(patient.split("^")))]
    assert not is_harmless(written, own)
    assert re.fullmatch(r"GTV_(name|number|date)_[a-z]{3}", harmless_name(f"GTV_{written}", own))


@pytest.mark.parametrize("name", ["GTVLi", "CTVwei", "PTVLi_boost"])
def test_a_short_name_straight_after_a_target(headers, name):
    own = [headers[0]._replace(name_parts=("Li", "Wei"))]
    assert not re.search("li|wei", harmless_name(name, own).casefold())
    assert harmless_name("GTVliver", own) == "GTVliver"


def test_another_patients_name_and_a_typed_one_are_pointed_out(tmp_path):
    for case, patient, target in (("a", "Nguyen^Thi", "GTV"), ("b", "Rossi^Ugo", "CTV_Nguyen")):
        with patch.dict(dicom_support.PATIENT, PatientName=patient):
            Scan().save_rtstruct(tmp_path / f"{case}.dcm", {"Cord": SHAPE, target: SHAPE})

    def warnings(**options):
        run = segscore.evaluate_cohort(tmp_path, tmp_path, spacing=1, metrics="dice", **options)
        return [finding.message for finding in run.findings if finding.code == "patient-named"]

    (message,) = warnings(aliases="Cord Rossi=Cord")
    assert "'CTV_Nguyen' and 'Cord Rossi'" in message
    (tmp_path / "b.dcm").unlink()
    assert warnings() == []


def test_one_telling_name_hides_those_of_all_cases(headers):
    names = shareable_names([("Zorbach", headers, "case"), ("maiden name", headers, "case"), ("x", headers, "file")])
    assert [name[:5] for name in names] == ["case-", "case-", "x"]
    assert shareable_names([("P1", headers, "case"), ("Zorbach", headers, "file")])[0] == "P1"


def test_a_patient_who_is_named_like_an_organ_keeps_it(headers):
    phantom = [headers[0]._replace(name_parts=("RANDO", "PROSTATE", "Ulla", "Small"))]
    assert [harmless_name(name, phantom) for name in ("Prostate_CTV", "Medulla x")] == ["Prostate_CTV", "Medulla x"]
    assert harmless_name("Small bowel", phantom) == "Small bowel"
    assert "Small" not in harmless_name("GTV Small", phantom)


def test_names_that_differ_only_in_identifiers_stay_apart(headers):
    names = ["GTV 10Mar2026", "GTV 11Mar2026", "GTV Zorbach", "GTV Ywain"]
    assert len({harmless_name(name, headers) for name in names}) == len(names)


def write_export(top, folder, file, rois):
    with patch.dict(dicom_support.PATIENT, PATIENT):
        scan = Scan()
        scan.save_series(top / folder / folder)
        scan.save_dose(top / folder / f"RD {file}.dcm", np.ones(scan.shape), DoseSummationType="BEAM")
        drawn = {rois[0]: SHAPE, "Cord": SHAPE, f"Iso {rois[1]}": [("POINT", np.ones((1, 3)))]}
        neighbour = {f"Scar {rois[2]}": [square((11, 7), 1.5, 3)], f"Bad {rois[1]}": [("ODD", np.ones((3, 3)))]}
        scan.save_rtstruct(top / folder / f"{file}.dcm", drawn | neighbour, StructureSetLabel="Clinical")
        wider = {"Cord": [square((7, 7), 4.5, k) for k in (3, 4)], f"Own {rois[2]}": SHAPE}
        scan.save_rtstruct(top / folder / f"AI {file}.dcm", drawn | wider, StructureSetLabel="AI")
        Scan().save_rtstruct(top / f"stray {file}.dcm", drawn, StructureSetLabel="AI")


@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(IDENTIFIERS, min_size=5, max_size=5), FORMS, st.sampled_from([None, ["Cord"]]))
def test_no_file_of_a_run_holds_one(planted, form, labels):
    with tempfile.TemporaryDirectory() as temporary:
        top, run = Path(temporary, planted[0]), Path(temporary, planted[0], "run")
        folder, file, *rois = (form.format(identifier) for identifier in planted)
        write_export(top, folder, file, rois)
        sides = f"{top}[StructureSetLabel=Clinical]", dict.fromkeys("AB", f"{top}[StructureSetLabel=AI]")
        segscore.qa(segscore.evaluate_cohort(*sides, task="radiotherapy", labels=labels, output=run))
        for path in (path for path in run.rglob("*") if path.is_file()):
            content = everything_in(path) if path.name == "report.html" else path.read_bytes()
            for identifier in (*planted, "xley", "Zorbach", "4471200"):
                # A short date may also be a few digits within a score or a checksum.
                assert not re.search(rb"(?<![\w.])" + re.escape(identifier.encode()) + rb"(?!\d)", content), path
            assert not re.search(rb"xley|XLEY|(?i:zorbach)|[Yy]wain", content), path


def test_the_key_lies_beside_the_run_and_is_its_owners_alone(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_export(Path("export"), "4471200", "rs", ["Heart", "a", "b"])
    evaluate = "evaluate", "export[StructureSetLabel=Clinical]", "export[StructureSetLabel=AI]", "--dose", "none"
    said = command(*evaluate, "--labels", "Cord", "-o", "run")[2]
    (key,) = Path("segscore-keys").iterdir()
    assert str(key.resolve()) in said
    if HAS_FILE_MODES:
        assert (stat.S_IMODE(key.stat().st_mode), stat.S_IMODE(key.parent.stat().st_mode)) == (0o600, 0o700)
    ((case, patient),) = json.loads(key.read_text())["patients"].items()
    assert ([case], patient["id"]) == (segscore.load_run("run").results.names("case"), "RT4471200")

    Path("archive").mkdir()
    shutil.move("run", "archive/week1")
    assert command(*evaluate[:2], evaluate[1], *evaluate[3:], "--labels", "Cord", "-o", "run")[0] == 0
    assert segscore.load_run("archive/week1").manifest.cases[0].name == case
    shutil.rmtree("segscore-keys")
    assert command("qa", "archive/week1")[0] in (0, 3)
