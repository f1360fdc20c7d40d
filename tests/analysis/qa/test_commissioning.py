"""From the demo's export to the commissioning report, against values worked out from its polygons and its dose."""

import json
import re

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
import shapely
from dicom_support import Scan, square
from qa_support import contour, hotspot, run_of

import segscore
from segscore.base.organs.standard_names import standard_name
from segscore.base.outputs import Outputs
from segscore.synthetic.head_and_neck import BEAMS, SLICE_MM
from segscore.synthetic.write_export import write_export

MIN_DICE = 0.8


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    write_export(Outputs(folder))
    return folder


def prisms(dataset):
    """By organ, its polygon on each slice."""
    names = {roi.ROINumber: standard_name(roi.ROIName) for roi in dataset.StructureSetROISequence}
    organs = {}
    for roi in dataset.ROIContourSequence:
        points = [np.reshape(np.array(own.ContourData, float), (-1, 3)) for own in roi.ContourSequence]
        if names[roi.ReferencedROINumber] and points:
            organs[names[roi.ReferencedROINumber]] = {own[0, 2]: shapely.Polygon(own[:, :2]) for own in points}
    return organs


def mean_dose(organ):
    """A linear dose has its mean at the centroid."""
    moments = [polygon.area * np.array([1, *polygon.centroid.coords[0], z]) for z, polygon in organ.items()]
    return BEAMS.sum(axis=0) @ np.sum(moments, axis=0) / sum(polygon.area for polygon in organ.values())


def true_figures(export):
    files = [pydicom.dcmread(path) for path in export.glob("RS*")]
    clinical = {own.PatientID: prisms(own) for own in files if own.StructureSetLabel == "Clinical"}
    rows = []
    for file in (own for own in files if own.StructureSetLabel != "Clinical"):
        predicted = prisms(file)
        for name, ours in clinical[file.PatientID].items():
            theirs = predicted.get(name, {})
            areas = [sum(polygon.area for polygon in side.values()) for side in (ours, theirs)]
            shared = sum((ours[z] & theirs[z]).area for z in ours.keys() & theirs.keys())
            near = {z: polygon.exterior.buffer(2, quad_segs=64) for z, polygon in theirs.items()}
            apl = sum((own.exterior - near.get(z, shapely.Polygon())).length for z, own in ours.items())
            dose = mean_dose(theirs) - mean_dose(ours) if theirs else np.nan
            keys = {"method": file.Manufacturer[6], "patient": file.PatientID, "structure": name}
            figures = {"dice": 2 * shared / sum(areas), "reference_volume_ml": areas[0] * SLICE_MM / 1000, "apl": apl}
            rows.append(keys | figures | {"reference_dmean": mean_dose(ours), "dmean_difference": dose})
    return pd.DataFrame(rows).set_index(["method", "patient", "structure"]).sort_index()


def test_two_commands_give_the_report_with_true_figures(clinic, command, monkeypatch):
    monkeypatch.chdir(clinic)
    sides = "export[StructureSetLabel=Clinical]", "A=export[Manufacturer=VendorA*]", "B=export[Manufacturer=VendorB]"
    options = "--task", "radiotherapy", "--names", "tg263", "--convention", "contour", "--no-report"
    status, *printed = command("evaluate", *sides, *options, "-o", "run")
    lines = "".join(printed).splitlines()
    assert status == 0 and len(lines) <= 30
    assert command("qa", "run", "--set", f"qa.min_dice={MIN_DICE}")[0] == 3

    truth, scored = true_figures(clinic / "export"), segscore.load_run("run")
    (key,) = (clinic / "segscore-keys").iterdir()
    patients = {case: own["id"] for case, own in json.loads(key.read_text())["patients"].items()}
    found = scored.to_frame().query("status in ('ok', 'missed')")
    found = found.assign(patient=found["case"].map(patients)).set_index(truth.index.names).sort_index()
    assert list(found.index) == list(truth.index)
    for column in ("dice", "reference_volume_ml"):
        assert list(found[column]) == pytest.approx(list(truth[column]), rel=1e-6)
    assert list(found["apl"]) == pytest.approx(list(truth["apl"]), rel=0.01, abs=0.05)
    for column in ("reference_dmean", "dmean_difference"):
        assert list(found[column]) == pytest.approx(list(truth[column]), abs=0.005, nan_ok=True)

    passed = (truth["dice"] >= MIN_DICE).groupby(["structure", "method"]).agg(["sum", "count"])
    rates = pd.read_csv("run/pass_rates.csv").set_index(["structure", "method"]).sort_index()
    assert rates[["passed", "contours"]].to_numpy().tolist() == passed.to_numpy().tolist()
    page = (clinic / "run" / "commissioning.html").read_text(encoding="utf-8")
    parotid = re.search(r"Parotid_L</span></th>\s*<td[^>]*>(\d)&nbsp;of&nbsp;8.*?>(\d)&nbsp;of&nbsp;8", page, re.DOTALL)
    assert list(map(int, parotid.groups())) == passed.loc["Parotid_L", "sum"].tolist()
    assert f"{truth.xs(('B', 'Brainstem'), level=[0, 2])['dice'].median():.3f}<br>" in page
    assert "VendorA Medical 2.1" in page and "Medical physicist" in page
    assert "Surface Dice" in page and "Mean distance to agreement (mm)" in page and "NSD" not in page


@pytest.mark.parametrize(
    ("limits", "cells", "reason"),
    [({"at_least": {"nsd": 0.9}}, {"nsd": 0.9}, ""),
     ({"at_least": {"nsd": 0.9}}, {"nsd": 0.899}, "NSD 0.899 is below 0.900"),
     ({"at_most": {"HD95": 3}}, {"hd95": 3.5}, "HD95 3.50 mm is above 3.00 mm"),
     ({"within": {"dmean_difference": 2}}, {"dmean_difference": -2.5}, "Dmean difference −2.50 Gy is beyond ±2.00 Gy"),
     ({"within": {"dmean_difference": 2}}, {"dmean_difference": np.nan}, "Dmean difference could not be checked"),
     ({"at_most": {"hd95": 3}, "structures": {"Parotid*": {"at_most": {"hd95": 4}}}}, {"hd95": 3.5}, ""),
     ({"structures": {"Parotid_L": {"at_most": {"hd95": 3}}, "*_L": {"at_most": {"hd95": 4}}}}, {"hd95": 3.5},
      "HD95 3.50 mm is above 3.00 mm"),
     ({}, {"branches_missed": 1}, "1 branch is missed"),
     ({}, {"lesions_missed": 2}, "2 lesions are missed")],
)  # fmt: skip
def test_limits_on_any_metric_and_losses_that_the_run_reports(limits, cells, reason):
    assert segscore.qa(run_of(contour(**cells), qa=limits)).contours.rows[0]["reasons"] == reason


def test_a_contour_that_lacks_only_its_dose_is_counted_apart():
    rows = [
        contour(case=f"c{n}", dmean_difference=dose, dice=dice)
        for n, (dose, dice) in enumerate([(0.0, 0.9), (np.nan, 0.9), (np.nan, 0.1)])
    ]
    (rates,) = segscore.qa(run_of(*rows, qa={"within": {"dmean_difference": 2}})).pass_rates.rows
    assert (rates["contours"], rates["passed"], rates["unchecked"]) == (3, 1, 1)


def test_a_limit_on_a_metric_that_the_run_lacks_is_refused_and_evaluate_adds_it():
    with pytest.raises(segscore.InputError, match="Limits are set on nsd"):
        segscore.qa(run_of(contour()), settings={"qa.at_least.nsd": 0.9})
    mask = np.ones((3, 3), np.uint8)
    assert "nsd" in segscore.evaluate(mask, mask, metrics="dice", settings={"qa.at_least.nsd": 0.9}).results.columns


def test_an_aorta_that_has_lost_a_branch_is_not_accepted(demo_folder, tmp_path):
    lenient = {"qa.max_hd": 500}
    rows = segscore.qa(demo_folder / "demo/run", method="lost-branch", settings=lenient, output=tmp_path).contours.rows
    assert all("1 branch is missed" in row["reasons"] for row in rows)


def test_a_lost_spacing_sends_its_case_to_review(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.pad(np.ones((4, 4, 4), np.uint8), 2), np.eye(4)), tmp_path / "a.nii")
    result = segscore.qa(segscore.evaluate(tmp_path / "a.nii", tmp_path / "a.nii"))
    assert "the spacing may have been lost" in result.contours.rows[0]["reasons"]


@pytest.mark.parametrize(("shift", "verdict"), [(1, "accept"), (2, "review")])
def test_no_limit_is_worked_out_to_less_than_a_voxel(tmp_path, shift, verdict):
    mask = np.pad(np.ones((12, 3, 3), np.uint8), 3)
    segscore.qa(segscore.evaluate(mask, mask, spacing=(3, 1, 1)), save_baseline=tmp_path / "perfect.json")
    shifted = segscore.evaluate(mask, np.roll(mask, shift, 0), spacing=(3, 1, 1))
    (row,) = segscore.qa(shifted, baseline=tmp_path / "perfect.json", gate="size-limit").contours.rows
    assert (row["verdict"], row["drift_limit"], row["size_limit"]) == (verdict, *[pytest.approx(11**0.5)] * 2)


@pytest.mark.parametrize("organs", [3, 9, 14, 22, 40])
def test_a_patient_takes_two_pages_at_most(browser, tmp_path, organs):
    keys = [
        {"method": method, "structure": f"Glnd_Submand_{n}"} for method in ("VendorA", "VendorB") for n in range(organs)
    ]
    rows = [contour(**key, dice=0.3, hd=31.0, prediction_components=3, reference_components=1) for key in keys]
    words = "31.0 mm missing, superior-posterior, 22 mm from Musc_Constrict_S"
    spots = [hotspot(**key, description=words, x_mm=-112.5, y_mm=231.0) for key in keys for _ in range(3)]
    sheet = segscore.qa(run_of(*rows, hotspots=spots), output=tmp_path).review_sheet
    page = browser.new_page()
    page.goto(sheet.as_uri())
    assert page.locator(".contour").count() == len(rows)
    page.evaluate("document.body.replaceChildren(document.querySelector('.case'))")
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) <= 2
    page.close()


@pytest.fixture
def replanned(tmp_path, monkeypatch):
    """Three scans of two patients. The clinic has misspelt one brainstem."""
    monkeypatch.chdir(tmp_path)
    shapes = {
        "Brainstem": [square((4, 7), 2.5, k) for k in (3, 4)],
        "Larynx": [square((10, 7), 2.5, k) for k in (3, 4)],
    }
    for case, patient in (("a", "P1"), ("b", "P1"), ("c", "P2")):
        scan = Scan()
        drawn = {"Brianstem" if (case, name) == ("c", "Brainstem") else name: own for name, own in shapes.items()}
        scan.save_rtstruct(tmp_path / f"clinical/{case}.dcm", drawn, PatientID=patient)
        scan.save_rtstruct(tmp_path / f"auto/{case}.dcm", shapes, PatientID=patient)
    return "evaluate", "clinical", "auto", "--spacing", "1", "--task", "radiotherapy", "--no-report"


def test_the_report_to_sign_says_what_was_left_out_and_how_many_patients_there_are(replanned, command, tmp_path):
    printed = command(*replanned, "--exclude", "Larynx", "-o", "run")[1]
    assert re.search(r"^Brainstem +1 ", printed, re.MULTILINE) and "Medians over n patients" in printed
    page = segscore.qa("run", pictures=False).commissioning_report.read_text(encoding="utf-8")
    assert "3 cases, from 2 patients" in page
    assert "Left out by --exclude: Larynx." in page
    assert "may be the reference" in page


def test_the_advised_alias_mends_a_slip_in_the_reference_and_may_follow_a_file(replanned, command, tmp_path):
    (advised,) = re.findall(r"--aliases (\S+)\.", command(*replanned)[2])
    (tmp_path / "aliases.csv").write_text("alias,name\nLarynx,Voice box\n")
    assert command(*replanned, "--aliases", "aliases.csv", advised, "-o", "run")[0] == 0
    rows = segscore.load_run("run").results.rows
    assert sorted((row["structure"], row["dice"]) for row in rows) == [("Brainstem", 1)] * 3 + [("Voice box", 1)] * 3


def test_qa_says_which_settings_of_a_protocol_it_cannot_apply(tmp_path):
    (tmp_path / "new.toml").write_text("tolerance = 1\n[qa]\nmin_dice = 0.5\n")
    (tmp_path / "same.toml").write_text("tolerance = 2\n[qa]\nmin_dice = 0.5\n")
    run = run_of(contour())
    codes = [
        {own.code for own in segscore.qa(run, protocol=tmp_path / name).findings} for name in ("new.toml", "same.toml")
    ]
    assert codes[0] - codes[1] == {"qa-settings-unapplied"}


def test_two_spellings_count_against_a_vendor_only_in_its_own_file_and_on_a_drawn_organ(tmp_path):
    cord = [square((4, 7), 2.5, k) for k in (3, 4)]
    once, twice = ["Spinal Cord"], ["Spinal Cord", "Cord"]
    cases = {"a": (twice, once), "b": (once, twice), "c": ([], twice), "d": (once, once)}
    for case, sides in cases.items():
        scan = Scan()
        for folder, names in zip(("clinical", "auto"), sides, strict=True):
            scan.save_rtstruct(tmp_path / folder / f"{case}.dcm", dict.fromkeys(["Brainstem", *names], cord))

    def scored(**options):
        folders = tmp_path / "clinical", tmp_path / "auto"
        return segscore.evaluate_cohort(*folders, names="tg263", spacing=1, task="radiotherapy", **options)

    run = scored()
    statuses = [row["status"] for row in run.results.rows if row["structure"] == "SpinalCord"]
    assert statuses == ["bad-reference", "error", "not-drawn", "ok"]
    (rate,) = (row for row in segscore.qa(run).pass_rates.rows if row["structure"] == "SpinalCord")
    assert [rate[column] for column in ("contours", "passed", "failed_outright", "not_drawn")] == [2, 1, 1, 1]
    assert segscore.qa(scored(cases=["a", "d"])).needs_review
    assert not segscore.qa(scored(cases=["c", "d"])).needs_review
