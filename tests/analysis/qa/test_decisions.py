"""Reviewers' decisions, read back by `qa`; and the sheets that show them."""

import base64
import io
import re
import stat

import dicom_support
import numpy as np
import pytest
from browsing import blue, centre_of, everything_in, orange
from dicom_support import Scan, square
from PIL import Image
from qa_support import box, contour, run_of
from report_inputs import lopsided_pair
from support import HAS_FILE_MODES, csv_rows, needs_links, save_nifti

import segscore
from segscore import InputError
from segscore.report import error_pictures

HEADER = "contour_id,decision,comment,reviewer,time"
EARLY, LATE = "2026-03-02T09:00:00.000Z", "2026-03-02T09:00:01.000Z"


@pytest.fixture
def run():
    """The first three are sent to review."""
    return run_of(*(contour(case=f"00{number}", hd=30.0 if number < 3 else 3.0) for number in range(6)))


@pytest.fixture
def saved(run, tmp_path):
    """Writes a file of lines in which {0} stands for the id of the first contour."""
    ids = [row["contour_id"] for row in segscore.qa(run).contours.rows]

    def save(*lines, name="decisions.csv", header=HEADER):
        (tmp_path / name).write_text("\n".join([header, *lines]).format(*ids), encoding="utf-8")
        return tmp_path / name

    return save


def decisions_of(result):
    return [row["decision"] for row in result.contours.rows]


def test_the_limits_are_held_against_the_decisions(run, saved, tmp_path):
    path = saved("{0},reject,Mrs Doe's cord,Ann", "{1},accept,,Ann", "{3},edit,,Ann", "{4},accept", "{5},accept")
    result = segscore.qa(run, decisions=path, output=tmp_path / "out")
    assert decisions_of(result) == ["reject", "accept", "", "edit", "accept", "accept"]
    assert str(result.agreement) == (
        "The limits agree with the reviewers on 3 of 5 decided contours (60%; 95% interval 23% to 88%). Of 2 sent to "
        "review, the reviewers accepted 1. Of 3 within the limits, they would edit or reject 1. Still to review: 1."
    )
    [counts] = csv_rows((tmp_path / "out" / "review_agreement.csv").read_text())
    assert list(counts.values())[2:] == ["5", "3", "1", "1", "1", "2", "1", "0", "0"]
    assert result.decisions.rows[0]["comment"] == "Mrs Doe's cord"
    written = "".join(own.read_text(encoding="utf-8") for own in (tmp_path / "out").glob("*.*") if own.is_file())
    assert "3 of 5 decided" in written and not re.search(r"\b(Doe|Ann)\b", written)
    segscore.qa(run, output=tmp_path / "out")
    assert not (tmp_path / "out" / "review_agreement.csv").exists()


def test_other_limits_are_tried_on_the_same_decisions(run, saved):
    path = saved("{0},accept", "{1},accept")
    assert "what the limits miss is not known" in str(segscore.qa(run, decisions=path).agreement)
    assert "on 2 of 2" in str(segscore.qa(run, decisions=path, settings={"qa.max_hd": 40}).agreement)


def test_each_reviewers_last_word_counts_and_then_the_strictest(run, saved):
    old = saved(f"{{0}},reject,,Ann,{EARLY}", f"{{1}},edit,,Ann,{EARLY}", name="old.csv")
    new = saved(f"{{0}},accept,,ann,{LATE}", f"{{1}},,,Ann,{LATE}", f"{{2}},accept,,Ann,{LATE}", name="new.csv")
    other = saved(f"{{0}},accept,,Bo,{EARLY}", f"{{2}},edit,,Bo,{EARLY}", name="other.csv")
    for files in [old, new, other], [other, new, old, new]:
        result = segscore.qa(run, decisions=files)
        assert decisions_of(result)[:3] == ["accept", "", "edit"]
        assert "Reviewers differ on Parotid_L of 002 by auto." in repr(result)


def test_a_file_that_went_through_a_spreadsheet_still_reads(run, saved):
    lines = ['0;{0}; Reject ;"\'=1+1; ""so""";Zoë;02.03.2026 09:00', ";;;;;", "1;{1};EDIT;肝脏;Zoë;02.03.2026 09:00"]
    path = saved(*lines, header="\ufeffMy review;;;;;\nCase;Contour ID;Decision;Comment;Reviewer;Time")
    rows = segscore.qa(run, decisions=path).decisions.rows
    assert [list(row.values())[1:] for row in rows] == [
        ["000", "Parotid_L", "reject", '=1+1; "so"', "Zoë"],
        ["001", "Parotid_L", "edit", "肝脏", "Zoë"],
    ]


@pytest.mark.parametrize(
    ("lines", "header", "message"),
    [
        (["{0},fine"], HEADER, "line 2: 'fine' is not a decision"),
        ([",accept,ok"], HEADER, "line 2: this decision has no contour_id"),
        (["000,accept"], "case,decision", "no column named contour_id"),
        (["{0},accept,auto,1,Parotid_L"], "contour_id,decision,method,case,structure", "names another contour"),
        (["{0},"], HEADER, "holds no decision"),
        (["id00000000000000,accept"], HEADER, "is about another run"),
        (["{0},accept,,Ann,Monday", "{0},edit,,Ann,Tuesday"], HEADER, "line 2 and .*line 3 differ"),
        ([f"{{0}},accept,,Ann,{LATE}", f"{{0}},edit,,Ann,{LATE}"], HEADER, "do not say which is later"),
    ],
)
def test_refusals(run, saved, tmp_path, lines, header, message):
    with pytest.raises(InputError, match=message):
        segscore.qa(run, decisions=saved(*lines, header=header), output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_decision_ends_when_its_contour_changes_even_if_no_score_does(tmp_path, command):
    def evaluate(shift, *options):
        for case, first in ("same", 9), ("moved", shift):
            save_nifti(tmp_path / "reference" / f"{case}.nii", box((20, 9, 9), (5, 15), (2, 7), (2, 7)))
            save_nifti(tmp_path / "auto" / f"{case}.nii", box((20, 9, 9), (first, first + 10), (2, 7), (2, 7)))
        folders = tmp_path / "reference", tmp_path / "auto"
        assert command("evaluate", *folders, "-o", tmp_path / "run", "--no-report", "--overwrite", *options)[0] == 0

    evaluate(9)
    before = segscore.qa(tmp_path / "run").to_frame()
    before.assign(decision="accept").to_csv(tmp_path / "run" / "mine.csv")
    evaluate(1, "--tolerance", "3")
    _, out, err = command("qa", tmp_path / "run", "--decisions", tmp_path / "run" / "mine.csv", "--format", "csv")
    assert [float(row["dice"]) for row in csv_rows(out)] == before.dice.tolist()
    assert {row["case"]: row["decision"] for row in csv_rows(out)} == {"moved": "", "same": "accept"}
    assert "Left out: 1 decision" in err and "mine.csv lies in the run folder" in err
    assert "flagged, but accepted" in command("qa", tmp_path / "run", "--decisions", tmp_path / "run" / "mine.csv")[1]


def test_the_report_gives_the_verdicts_of_the_last_qa(tmp_path, command):
    mask = box((20, 9, 9), (5, 15), (2, 7), (2, 7))
    pair = [save_nifti(tmp_path / f"{shift}.nii", np.roll(mask, shift, 0)) for shift in (0, 1)]
    folder = segscore.evaluate_cohort(*pair, output=tmp_path / "run").folder
    assert "QA verdict: accept." in (folder / "report.html").read_text(encoding="utf-8")
    assert "other verdicts" not in command("qa", folder)[2]
    stricter = "qa", folder, "--set", "qa.at_least.dice=0.95"
    assert "report.html was written with other verdicts" in command(*stricter)[2]
    command("report", folder)
    assert "other verdicts" not in command(*stricter)[2]
    reason = "Dice 0.90 is below 0.95"
    assert f"QA verdict: review ({reason})." in (folder / "report.html").read_text(encoding="utf-8")
    assert f"<b>review:</b> {reason}." in (folder / "review.html").read_text(encoding="utf-8")


def pictures_in(path):
    sources = re.findall(r'src="data:image/\w+;base64,([^"]*)"', path.read_text(encoding="utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(own))).convert("RGB")).astype(int) for own in sources]


@pytest.mark.parametrize("orientation", ["RAS", "ILP"])
def test_each_error_has_a_picture_that_lies_as_the_patient_does(tmp_path, orientation):
    reference, prediction, scan = lopsided_pair(tmp_path, orientation)
    run = segscore.evaluate_cohort(reference, prediction, output=tmp_path / "run", report=False)
    pictures = pictures_in(segscore.qa(run).review_sheet)
    assert len(pictures) == len(run.details["hotspots"].rows) > 1
    for picture in pictures:
        rows, columns = np.nonzero(picture.max(axis=-1) < 70)  # the ring
        assert (orange(picture) | blue(picture))[rows.min() : rows.max(), columns.min() : columns.max()].any()
    # The prediction lies to the right, the front and the head: up and to the left in every plane.
    showing_both = [picture for picture in pictures if blue(picture).any() and orange(picture).any()]
    assert showing_both and all((centre_of(orange(own)) < centre_of(blue(own))).all() for own in showing_both)
    assert pictures_in(segscore.qa(run, pictures=False).review_sheet) == []
    with_scan = segscore.evaluate_cohort(reference, prediction, image=scan)
    assert np.median(pictures_in(segscore.qa(with_scan, output=tmp_path / "scan").review_sheet)[0]) < 200


@pytest.fixture
def dicom_run(tmp_path, monkeypatch):
    """The first patient's contour is good, and the others' are not."""
    for number, half in enumerate((2.5, 4.5, 4.5)):
        monkeypatch.setitem(dicom_support.PATIENT, "PatientID", f"PX471{number}")
        monkeypatch.setitem(dicom_support.PATIENT, "PatientName", f"Quarrington^{('Ada', 'Bea', 'Cyd')[number]}")
        scan = Scan()
        scan.save_series(tmp_path / "clinical" / f"PX471{number}")
        for side, own in ("clinical", 2.5), ("auto", half):
            contours = [square((6, 7), own, k) for k in range(2, 8)]
            scan.save_rtstruct(tmp_path / side / f"PX471{number}" / "RS.dcm", {"Cord": contours})
    return segscore.evaluate_cohort(tmp_path / "clinical", tmp_path / "auto", output=tmp_path / "Quarrington").folder


def test_only_the_identified_sheets_name_the_patients(dicom_run, tmp_path, command):
    frame = segscore.qa(dicom_run).to_frame()
    frame.assign(decision="edit", reviewer="Dr Oak", comment="<b>Quarrington</b>").to_csv(tmp_path / "mine.csv")
    words = "--decisions", tmp_path / "mine.csv", "--identified-sheets", tmp_path / "record"
    assert "Identified sheets: 3 in" in command("qa", dicom_run, *words)[2]
    sheets = list((tmp_path / "record").glob("*.html"))
    if HAS_FILE_MODES:
        assert [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "record", *sheets)] == [0o700, *[0o600] * 3]
    [text] = [text for path in sheets if "PX4711" in (text := path.read_text(encoding="utf-8"))]
    assert "Quarrington, Bea" in text and "PX4710" not in text and "data:image/png" in text
    assert "Dr Oak: edit. &lt;b&gt;Quarrington&lt;/b&gt;" in text
    status, _, said = command("qa", dicom_run, *words[2:])
    assert (status, "is a patient's record" in said) == (2, True)
    assert all("Dr Oak" in path.read_text(encoding="utf-8") for path in sheets)
    shared = b"".join(path.read_bytes() for path in dicom_run.rglob("*") if path.is_file())
    shared += everything_in(segscore.write_report(dicom_run)) + " ".join(path.name for path in sheets).encode()
    assert not re.search(rb"Quarrington|PX471|Dr Oak", shared)


@needs_links
def test_identified_sheets_are_refused_where_they_could_leak_or_mislead(dicom_run, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(dicom_run)
    for place in dicom_run, dicom_run / "private", tmp_path / "link" / "private", tmp_path / "out" / "private":
        with pytest.raises(InputError, match="made to be passed on"):
            segscore.qa(dicom_run, identified_sheets=place, output=tmp_path / "out")
    monkeypatch.setattr(error_pictures, "MAX_PICTURES", 1)
    assert "has none of the last 1 case" in repr(segscore.qa(dicom_run))
    first, second = (tmp_path / "clinical" / patient / "RS.dcm" for patient in ("PX4711", "PX4712"))
    first.write_bytes(second.read_bytes())
    with pytest.raises(InputError, match="could name the wrong patient"):
        segscore.qa(dicom_run, identified_sheets=tmp_path / "record")
    (dicom_run / "inputs.local.json").unlink()
    with pytest.raises(InputError, match="need the run's inputs"):
        segscore.qa(dicom_run, identified_sheets=tmp_path / "record")
    assert not (tmp_path / "record").exists()
    assert "Quarrington" not in segscore.qa(dicom_run).review_sheet.read_text(encoding="utf-8")
