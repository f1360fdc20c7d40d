"""Cases are found by name, by folder or by DICOM references, and no output gives a patient away."""

import numpy as np
import pytest
from dicom_support import PATIENT, Scan, square
from format_support import (
    AFFINE,
    codes,
    make_affine,
    organs,
    rows_of,
    save,
    save_named,
    statuses,
)
from support import csv_rows

import segscore
from segscore import InputError
from segscore.cases.manifest import NO_FILE, Companions
from segscore.cases.name_methods import name_methods
from segscore.cases.pair_names import pair_names
from segscore.cases.pseudonyms import shareable_name
from segscore.cases.resolve_inputs import resolve_inputs
from segscore.readers.dicom.file import header_of


@pytest.mark.parametrize(
    ("references", "others", "expected"),
    [
        ("a b c", "b c d", "b:b c:c"),
        ("case_1_0000 case_2_0000", "case_1 case_2", "case_1_0000:case_1 case_2_0000:case_2"),
        ("label007 label010", "img007 img010", "label007:img007 label010:img010"),
        (
            "Image_01L_1stHO Image_01R_1stHO",
            "image_01R image_01L",
            "Image_01L_1stHO:image_01L Image_01R_1stHO:image_01R",
        ),
        ("p1_seg p2_seg", "pred_p2", "p2_seg:pred_p2"),
        ("case_1", "case_2", ""),
        ("21_m1 22_m1", "21_m2 23_m2", "21_m1:21_m2"),
        ("case_01_L case_01_R", "case_02_L case_02_R", ""),
        ("001 002", "1 2", ""),
    ],
)
def test_pairing_by_name(references, others, expected):
    assert pair_names(references.split(), others.split()) == dict(pair.split(":") for pair in expected.split())


def test_a_cohort_of_mixed_formats_with_strays(tmp_path, command):
    for case, ending in {"007": ".nii.gz", "10": ".hdr", "9": ".mhd", "lost": ".nii"}.items():
        save(tmp_path / "reference" / f"{case}{ending}", organs() * (organs() == 1))
    for case in ("007", "10", "9", "extra"):
        save(tmp_path / "unet" / f"{case}_pred.nrrd", organs() * (organs() == 1))
    for stray in ("._007.nrrd", "notes.txt"):
        (tmp_path / "unet" / stray).write_text("not a mask")
    (tmp_path / "unet" / "9_pred.nrrd").write_text("NRRD0004")
    status, printed, said = command("evaluate", tmp_path / "reference", tmp_path / "unet", "--format", "csv")
    assert {row["case"]: row["status"] for row in csv_rows(printed)} == {
        "007": "ok",
        "9": "error",
        "10": "ok",
        "lost": "error",
    }
    assert status == 1
    assert "unet/extra_pred has no reference" in said
    assert "unet/007_pred is paired with 007" in said


@pytest.mark.parametrize(
    ("files", "cause"),
    [(["a.nii", "a.nrrd"], "the same case"), (["b.nii"], "No file of"), (["a.txt"], "holds no masks")],
)
def test_folders_that_do_not_pair(tmp_path, files, cause):
    save(tmp_path / "reference" / "a.nii", organs())
    (tmp_path / "model").mkdir()
    for name in files:
        (tmp_path / "model" / name).write_text("never read")
    with pytest.raises(InputError, match=cause):
        segscore.evaluate_cohort(tmp_path / "reference", tmp_path / "model")


def test_methods_are_named_by_what_tells_them_apart(tmp_path):
    paths = [tmp_path / "unet" / "test", tmp_path / "vnet" / "test", f"mine={tmp_path}"]
    assert list(name_methods(paths, tmp_path)) == ["unet/test", "vnet/test", "mine"]


def save_structures(folder, voxels):
    for name, label in {"liver": 1, "kidney_left": 2, "spleen": 9}.items():
        save(folder / f"{name}.nii.gz", (voxels == label).astype(np.uint8) * (255 if label == 2 else 1))
    return folder


def test_a_folder_of_folders_is_a_cohort(tmp_path):
    for case in ("s1", "s2"):
        save_structures(tmp_path / "data" / case / "segmentations", organs())
        save(tmp_path / "data" / case / "ct.nii.gz", organs() - 1000.0)
        save_structures(tmp_path / "model" / case, organs(1))
    (tmp_path / "model" / "s2" / "liver.nii.gz").write_text("damaged")
    run = segscore.evaluate_cohort(tmp_path / "data", tmp_path / "model", image=tmp_path / "data")
    assert [(row["case"], row["structure"], row["status"]) for row in run.results.rows] == [
        ("s1", "kidney_left", "ok"), ("s1", "liver", "ok"), ("s1", "spleen", "absent"),
        ("s2", "kidney_left", "ok"), ("s2", "liver", "error"), ("s2", "spleen", "absent"),
    ]  # fmt: skip
    assert run.manifest.cases[1].companions.image == tmp_path / "data" / "s2" / "ct.nii.gz"
    assert str(tmp_path) not in " ".join(finding.message for finding in run.findings)


def test_one_case_against_any_other_format(tmp_path):
    folder = save_structures(tmp_path / "patient", organs(1))
    corner = AFFINE @ np.array([[1, 0, 0, 9], [0, 1, 0, 1], [0, 0, 1, 3], [0, 0, 0, 1]])
    save(folder / "kidney_left.nii.gz", (organs(1) == 2)[9:14, 1:9, 3:11].astype(np.uint8), corner)
    reference = save_named(tmp_path / "a.seg.nrrd", organs(), {"Liver": 1, "Kidney Left": 2})
    run = segscore.evaluate_cohort(reference, folder, one_case=True, labels=[1, 2])
    expected = rows_of(save(tmp_path / "a.nii", organs()), save(tmp_path / "b.nii", organs(1)))
    assert [row["assd"] for row in run.results.rows] == pytest.approx([expected[label]["assd"] for label in "12"])


@pytest.mark.parametrize("extras", [["imaging.nii.gz"], ["{}_t1.nii", "{}-flair.nii"], ["ct.nii", "preview.png"]])
def test_one_label_map_per_folder(tmp_path, extras):
    for case, voxels in {"c1": organs(), "c2": organs() * (organs() == 1)}.items():
        save(tmp_path / "data" / case / f"{case}_seg.nii.gz", voxels)
        save(tmp_path / "model" / f"{case}.nii.gz", voxels)
        (tmp_path / "model" / f"{case}.png").write_text("a preview")
        for extra in extras:
            (tmp_path / "data" / case / extra.format(case)).write_text("never read")
    rows = segscore.evaluate_cohort(tmp_path / "data", tmp_path / "model").results.rows
    assert [row["status"] for row in rows] == ["ok"] * 4 + ["absent"] * 2


def test_a_cases_folder_may_hold_its_scan_and_a_preview(tmp_path):
    folder = save_structures(tmp_path / "p1", organs())
    save(folder / "p1_T1.nii.gz", (organs() == 4).astype(np.uint8))
    for extra in ("ct.nii.gz", "preview_total.png"):
        (folder / extra).write_text("never read")
    assert statuses(folder, folder) == {"kidney_left": "ok", "liver": "ok", "spleen": "absent", "T1": "ok"}


def test_a_label_map_among_binary_files_is_not_merged(tmp_path):
    folder = save_structures(tmp_path / "patient", organs())
    save(folder / "all.nii.gz", organs())
    assert statuses(folder, folder) == {"all": "bad-reference", "kidney_left": "ok", "liver": "ok", "spleen": "absent"}


def box(half):
    return {"Bladder": [square((7, 8), half, k) for k in (3, 4, 5)]}


def paired_files(reference, prediction, **companions):
    manifest = resolve_inputs(reference, {"m": prediction}, Companions(**companions), "cohort")
    return {
        case.name: [None if source is NO_FILE else source.name for source in list(case.inputs().values())[1:]]
        for case in manifest.cases
    }


def test_dicom_pairs_by_series_then_by_frame_and_never_by_name(tmp_path):
    first = Scan()
    scans = {"a": first, "b": Scan(frame=first.frame), "c": Scan(), "d": Scan(), "e": Scan(frame=first.frame)}
    for name, scan in scans.items():
        scan.save_rtstruct(tmp_path / "reference" / f"{name}.dcm", box(2.5))
    scans["a"].save_rtstruct(tmp_path / "model" / "b.dcm", box(2.5))
    scans["b"].save_seg(tmp_path / "model" / "no-ending", {"Bladder": organs() == 1})
    Scan(frame=scans["c"].frame).save_rtstruct(tmp_path / "model" / "x.dcm", box(2.5))
    Scan().save_rtstruct(tmp_path / "model" / "d.dcm", box(2.5))
    found = paired_files(tmp_path / "reference", tmp_path / "model")
    assert found == {"a": ["b.dcm"], "b": ["no-ending"], "c": ["x.dcm"], "d": [None], "e": [None]}


def test_two_predictions_for_one_scan_are_never_chosen_between(tmp_path):
    scan = Scan()
    for path in ("reference/a.dcm", "model/x.dcm", "model/y.dcm"):
        scan.save_rtstruct(tmp_path / path, box(2.5))
    with pytest.raises(InputError, match="Several of its files belong to the same scan"):
        paired_files(tmp_path / "reference", tmp_path / "model")


def test_scans_and_doses_pair_by_reference(tmp_path):
    for number, size in enumerate((0.5, 2.0)):
        scan = Scan(make_affine((size, size, 2.5)))
        scan.save_rtstruct(tmp_path / "reference" / f"patient{number}" / "study" / "rs.dcm", box(2.5))
        scan.save_rtstruct(tmp_path / "model" / f"{1 - number}.dcm", box(3.5))
        scan.save_series(tmp_path / "scans" / f"series{1 - number}" / "ct")
        scan.save_dose(tmp_path / "doses" / f"dose{1 - number}.dcm", organs())
    folders = tmp_path / "reference", tmp_path / "model"
    assert paired_files(*folders, dose=tmp_path / "doses") == {
        "patient0": ["1.dcm", "dose1.dcm"],
        "patient1": ["0.dcm", "dose0.dcm"],
    }
    rows = segscore.evaluate_cohort(*folders, image=tmp_path / "scans").results.rows
    assert [row["hd"] for row in rows] == pytest.approx([0.5 * 2**0.5, 2 * 2**0.5])


def test_a_whole_export_in_one_folder(tmp_path):
    for size in (0.5, 2.0):  # the second export overwrites the first
        for name, scale in {"a": 1, "b": 3}.items():
            scan = Scan(make_affine((size * scale, size, 2.5)))
            for path in scan.save_series(tmp_path / "temporary").iterdir():
                path.replace(tmp_path / f"{name}.{path.name}.dcm")
            scan.save_rtstruct(tmp_path / f"{name}.dcm", box(2.5))
        rows = segscore.evaluate_cohort(tmp_path, tmp_path).results.rows
        assert [row["reference_volume_ml"] for row in rows] == pytest.approx([k * 75 * size**2 / 400 for k in (1, 3)])


def test_one_seg_per_structure_is_one_case(tmp_path):
    scan, masks = Scan(), {"Liver": organs() == 1, "Node": organs() == 4}
    for name, mask in masks.items():
        scan.save_seg(tmp_path / "reference" / "p" / f"{name}.dcm", {name: mask})
    scan.save_seg(tmp_path / "model" / "all.dcm", masks)
    rows = segscore.evaluate_cohort(tmp_path / "reference", tmp_path / "model").results.rows
    assert [(row["case"], row["structure"], row["dice"]) for row in rows] == [("p", "Liver", 1), ("p", "Node", 1)]


@pytest.mark.parametrize(
    ("name", "is_hidden"),
    [("RS_px4711", True), ("synthetic-PHANTOMAS", True), ("RS.1.2.20190317093000", True), ("03-17-2019-CT", True),
     ("case_4711", True), ("HN_1001", False), ("rtstruct", False)],
)  # fmt: skip
def test_which_names_become_pseudonyms(tmp_path, name, is_hidden):
    header = header_of(Scan().save_rtstruct(tmp_path / "rs.dcm", {}))
    assert (shareable_name(name, [header]) != name) == is_hidden


def test_no_output_names_the_patient(tmp_path, command):
    scan, secret = Scan(), "Phantomas_PX4711_20190317"
    scan.save_series(tmp_path / "reference" / secret / secret)
    scan.save_rtstruct(
        tmp_path / "reference" / secret / f"{secret}.dcm", box(2.5) | {"Iso": [("POINT", np.ones((1, 3)))]}
    )
    prediction = scan.save_rtstruct(
        tmp_path / "model" / f"AI_{secret}.dcm", box(3.5) | {"Bad": [("ODD", np.ones((3, 3)))]}
    )
    Scan().save_rtstruct(tmp_path / "model" / f"Other_{secret}.dcm", box(3.5))
    names = []
    for run, model in {"first": tmp_path / "model", "second": prediction}.items():
        _, *printed = command("evaluate", tmp_path / "reference", model, "-o", tmp_path / run, "--no-report")
        _, *checked = command("check", tmp_path / "reference", model)
        files = [path for path in (tmp_path / run).rglob("*") if path.is_file()]
        everything = " ".join([*printed, *checked, *(path.read_text("latin-1") for path in files)])
        for identifier in (
            *PATIENT["PatientName"].split("^"),
            PATIENT["PatientID"],
            PATIENT["StudyDate"],
            str(tmp_path / "reference"),
        ):
            assert identifier not in everything
        names += segscore.load_run(tmp_path / run).results.names("case")
    assert names[0] == names[1]
    assert names[0].startswith("case-")


def test_a_nifti_named_after_the_patient_is_hidden_too(tmp_path):
    reference = save(tmp_path / "PX4711.nii", (organs() == 1).astype(np.uint8))
    result = segscore.evaluate(reference, Scan().save_seg(tmp_path / "seg.dcm", {"Liver": organs() == 1}))
    assert "PX4711" not in f"{result.results.rows}{result.findings}"


def test_left_cases_do_not_pair_with_right_ones():
    assert pair_names(["k1_left", "k2_left"], ["k1_right", "k2_right"]) == {}


def test_names_without_a_header_are_hidden_where_their_neighbours_are(tmp_path):
    for name in ("PX4711", "PX4712"):
        save(tmp_path / "reference" / f"{name}.nii.gz", organs() % 2)
    save(tmp_path / "auto" / "PX4713.nii.gz", organs() % 2)
    Scan().save_seg(tmp_path / "auto" / "PX4711.dcm", {"Liver": organs() == 1})
    checked = segscore.check(tmp_path / "reference", tmp_path / "auto")
    assert {"no-reference", "not-scored"} <= codes(checked)
    assert "PX47" not in repr((checked.inputs.rows, checked.findings))


def test_a_method_named_after_the_patient_is_hidden(tmp_path):
    series = Scan().save_series(tmp_path / "ct")
    for inputs in ([series], [tmp_path / "reference.nii.gz", series]):
        assert next(iter(name_methods([tmp_path / "PX4711_auto.nii.gz"], *inputs))).startswith("method-")
    pair = [save(tmp_path / name, organs()) for name in ("reference.nii.gz", "PX4711_auto.nii.gz")]
    for evaluate in (segscore.evaluate, segscore.evaluate_cohort):
        assert evaluate(*pair, image=series).results.names("method")[0].startswith("method-")


def test_structure_names_lose_the_patients_name_id_and_dates(tmp_path):
    rois = {
        name: [square((5, 6), 2.5, k) for k in (3, 4)]
        for name in ("GTV 17.03.2019", "px4711_Bladder", "Synthetic Phantomas PTV", "Synthetic")
    }
    path = Scan().save_rtstruct(tmp_path / "a.dcm", rois | {"Iso PX4711": [("POINT", np.zeros((1, 3)))]})
    result = segscore.evaluate(path, path, spacing=1)
    shown = [row["structure"] for row in result.results.rows]
    assert shown[:3] == ["GTV date1", "id1_Bladder", "patient PTV"] and shown[3].startswith("name_")
    assert {row["dice"] for row in result.results.rows} == {1}
    assert "Iso id1" in repr(result.findings)
    assert "4711" not in segscore.check(path).inputs.rows[0]["structures"]
