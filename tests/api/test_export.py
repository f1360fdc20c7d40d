"""Exported files, as other programs read them."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_support import Scan
from format_support import make_affine
from support import ball, save_nifti

import segscore
from segscore.base.errors import InputError
from segscore.readers.vtp import Polydata

SHAPE, SPACING, TURN = (40, 34, 16), (0.8, 1.1, 2.5), np.array([-1, -1, 1])
AFFINES = {
    "plain": make_affine(),
    "flipped": make_affine() @ np.diag([1, -1, 1, 1]),
    "oblique": make_affine(degrees=(35, -50, 110)) @ np.diag([-1, 1, 1, 1]),
}
REFERENCE = ball(SHAPE, (14, 16, 18), 9, SPACING).astype(np.uint8)
REFERENCE[34:38, 4:8, 3:5] = 2
PREDICTION = ball(SHAPE, (14, 16, 18), 11, SPACING).astype(np.uint8)
PREDICTION[34:36, 4:8, 3:5], PREDICTION[3, 31, 14] = 1, 1
ERRORS = np.select(
    [REFERENCE == 1, (REFERENCE == 2) & (PREDICTION == 1), REFERENCE == 2, PREDICTION == 1], [1, 4, 2, 3]
)


def lps(indices, affine):
    return (np.asarray(indices) @ affine[:3, :3].T + affine[:3, 3]) * TURN


@pytest.fixture(scope="module", params=AFFINES)
def exported(request, tmp_path_factory):
    folder, affine = tmp_path_factory.mktemp("export"), AFFINES[request.param]
    sides = [
        save_nifti(folder / f"{n}/a.nii", v, affine=affine) for n, v in (("truth", REFERENCE), ("net", PREDICTION))
    ]
    segscore.evaluate_cohort(sides[0].parent, sides[1].parent, output=folder / "run", report=False)
    segscore.export(folder / "run")
    return folder / "run/export/a/net", affine, sides[0]


def test_the_map_lies_on_the_reference_in_simpleitk(exported):
    folder, _, reference = exported
    ours, theirs = sitk.ReadImage(folder / "errors.seg.nrrd"), sitk.ReadImage(reference)
    assert np.array_equal(sitk.GetArrayFromImage(ours).T, ERRORS)
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(ours, part)() == pytest.approx(getattr(theirs, part)(), abs=1e-5)
    assert ours.GetMetaData("Segment3_Name") == "confused"


def test_the_surface_lies_on_the_reference_and_faces_outwards(exported):
    folder, affine, reference = exported
    (piece,) = Polydata((folder / "1-reference.vtp").read_bytes()).pieces()
    points = piece.points - lps(np.divide((14, 16, 18), SPACING), affine)
    assert np.linalg.norm(points, axis=1) == pytest.approx(9, abs=1.3)
    volume = np.linalg.det(points[piece.polygons[0].reshape(-1, 3)]).sum() / 6
    assert volume == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.1)
    assert segscore.dice(reference, folder / "1-reference.vtp", labels=1) > 0.99
    assert not (folder / "2-prediction.vtp").exists()


def test_the_markups_point_at_the_errors(exported):
    folder, affine, _ = exported
    (markup,) = json.loads((folder / "worst-errors.mrk.json").read_text())["markups"]
    missed, island, *_ = markup["controlPoints"]
    assert markup["coordinateSystem"] == "LPS" and missed["label"] == "label 2: all missing"
    assert island["position"] == pytest.approx(lps((3, 31, 14), affine), abs=1e-4)


def test_vtk_reads_them_at_the_right_place(exported):
    vtk = pytest.importorskip("vtk")
    from vtk.util.numpy_support import vtk_to_numpy

    def read(reader, name):
        reader.SetFileName(str(folder / name))
        reader.Update()
        return reader.GetOutput(), vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars())

    folder, affine, _ = exported
    image, labels = read(vtk.vtkXMLImageDataReader(), "errors.vti")
    positions = np.array([image.GetPoint(point) for point in np.flatnonzero(labels)]) * TURN
    indices = (positions - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    assert indices == pytest.approx(indices.round(), abs=1e-3) and len(indices) == np.count_nonzero(ERRORS)
    assert np.array_equal(ERRORS[tuple(indices.round().astype(int).T)], labels[labels > 0])
    surface, distances = read(vtk.vtkXMLPolyDataReader(), "1-reference.vtp")
    assert surface.GetCenter() == pytest.approx(lps(np.divide((14, 16, 18), SPACING), affine), abs=0.8)
    assert distances.mean() == pytest.approx(2, abs=0.5)
    assert surface.GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "LPS"


def test_a_file_of_the_users_is_kept(tmp_path, command):
    sides = save_nifti(tmp_path / "a.nii", REFERENCE), save_nifti(tmp_path / "net.nii", PREDICTION)
    command("evaluate", *sides, "-o", tmp_path / "run", "--no-report")
    assert command("export", tmp_path / "run")[0] == command("export", tmp_path / "run")[0] == 0
    (markups,) = (tmp_path / "run/export").rglob("*.mrk.json")
    markups.write_text("mine")
    status, _, message = command("export", tmp_path / "run")
    assert status and "was edited" in message and markups.read_text() == "mine"
    assert command("export", tmp_path / "run", "--overwrite")[0] == 0 and markups.read_text() != "mine"
    sides[1].unlink()
    assert "moved or changed" in command("export", tmp_path / "run")[2]


def test_no_identifier_and_no_name_leaves_the_folder(tmp_path):
    scan, voxels = Scan(), ball((15, 18, 12), (7, 9, 6), 4)
    names = ("Quillfeather liver", "../../up")
    who = {"PatientName": "Quillfeather^Ada", "PatientID": "MRN7741023"}
    sides = [scan.save_seg(tmp_path / f"MRN7741023-{n}.dcm", dict.fromkeys(names, voxels), **who) for n in "ab"]
    paths = segscore.export(segscore.evaluate(*sides), output=tmp_path / "out")
    assert len(paths) == 8 and all(path.resolve().is_relative_to(tmp_path / "out") for path in paths)
    for path in paths:
        content = (str(path.relative_to(tmp_path)).encode() + path.read_bytes()).lower()
        assert b"quillfeather" not in content and b"7741023" not in content


@pytest.mark.parametrize("ignored", [[], ["segment 1"]])
def test_an_ignored_segment_is_left_out_of_the_map(ignored, tmp_path):
    tube = np.pad(np.ones((5, 5, 40), np.uint8), 3)
    sides = [save_nifti(tmp_path / name / "a.nii", tube).parent for name in ("truth", "net")]
    settings = {"preprocessing.ignore": ignored}
    run = segscore.evaluate_cohort(*sides, regions="centreline:2", settings=settings, hotspots=True)
    labels = sitk.GetArrayFromImage(sitk.ReadImage(segscore.export(run, output=tmp_path / "export")[0]))
    assert np.count_nonzero(labels) / tube.sum() == pytest.approx(0.5 if ignored else 1, abs=0.05)


def test_masks_without_a_position_are_refused(tmp_path):
    with pytest.raises(InputError, match="no position in space"):
        segscore.export(segscore.evaluate(REFERENCE, PREDICTION, spacing=1), output=tmp_path)
