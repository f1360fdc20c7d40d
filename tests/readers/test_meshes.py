"""Meshes as either side, against the half-spaces of convex shapes."""

import re
import shlex
from itertools import product

import numpy as np
import pytest
from dicom_support import Scan, circle
from format_support import codes, make_affine
from geometry_support import STACKS, Stack
from mesh_support import WRITERS, box, inside_hull, save_mesh, sphere, together
from scipy.spatial import ConvexHull
from support import csv_rows, save_nifti

import segscore
from segscore.base.errors import InputError

SHAPE = (44, 36, 18)
AFFINE = make_affine(degrees=(20, -15, 40), origin=(60.0, 45.0, 7.0)) @ np.diag([-1, 1, 1, 1])
POSITIONS = np.moveaxis(np.indices(SHAPE), 0, -1) @ AFFINE[:3, :3].T + AFFINE[:3, 3]
CENTRE = POSITIONS[22, 18, 9] + 0.21
BALL = sphere(CENTRE, 11)


def inside(mesh):
    return inside_hull(mesh[0], POSITIONS)


def save_mask(path, voxels=None):
    return save_nifti(path, inside(BALL) if voxels is None else voxels, affine=AFFINE)


def dice(reference, prediction, **options):
    return segscore.evaluate(reference, prediction, metrics="dice", **options).results.rows[0]["dice"]


def advised(message, ending):
    return shlex.split(re.search(rf"--mesh-\w+ \S*{ending}\b", message)[0])


@pytest.mark.parametrize(("ending", "space"), list(product(WRITERS, ("RAS", "LPS"))))
def test_every_format_gives_exactly_the_voxels_inside(tmp_path, ending, space):
    mask, mesh = save_mask(tmp_path / "mask.nii"), save_mesh(tmp_path / f"mesh{ending.upper()}", BALL, space)
    result = segscore.evaluate(mask, mesh)
    assert result.results.rows[0]["dice"] == dice(mesh, mask) == 1
    assert not result.findings


def test_every_encoding_of_vtk_itself(tmp_path):
    vtk = pytest.importorskip("vtk")
    reader, stripper = vtk.vtkPLYReader(), vtk.vtkStripper()
    reader.SetFileName(str(save_mesh(tmp_path / "ball.ply", BALL)))
    stripper.SetInputConnection(reader.GetOutputPort())
    mask = save_mask(tmp_path / "mask.nii")
    xml = product((0, 1, 2), (0, 1), range(4), (32, 64), (0, 1))
    names = ("DataMode", "EncodeAppendedData", "CompressorType", "HeaderType", "ByteOrder")
    forms = [(vtk.vtkXMLPolyDataWriter, "vtp", dict(zip(names, own, strict=True))) for own in xml]
    forms += [(vtk.vtkPolyDataWriter, "vtk", {"FileType": t, "FileVersion": v}) for t, v in product((1, 2), (42, 51))]
    forms += [(vtk.vtkSTLWriter, "stl", {"FileType": 1}), (vtk.vtkSTLWriter, "stl", {"FileType": 2})]
    for (kind, ending, settings), source in product(forms, (reader, stripper)):
        writer = kind()
        writer.SetInputConnection(source.GetOutputPort())
        for name, value in (settings | {"FileName": str(tmp_path / f"mesh.{ending}")}).items():
            getattr(writer, f"Set{name}")(value)
        writer.Write()
        assert dice(mask, tmp_path / f"mesh.{ending}", mesh_space="ras") == 1, settings


CAVITY, CORE, BESIDE = sphere(CENTRE, 7), sphere(CENTRE, 3), sphere(CENTRE + 4, 8)
CUBE, NEIGHBOUR = box(CENTRE - 5, CENTRE + 5), box(CENTRE + np.array((5, -5, -5)), CENTRE + np.array((9, 5, 5)))
SHAPES = {
    "quads": (CUBE, inside(CUBE)),
    "cavity and core": (together(CORE, BALL, CAVITY), inside(BALL) & ~inside(CAVITY) | inside(CORE)),
    "overlapping": (together(BALL, BESIDE), inside(BALL) | inside(BESIDE)),
    "a shared wall": (together(CUBE, NEIGHBOUR), inside(CUBE) | inside(NEIGHBOUR)),
    "double-sided": (together(BALL, (BALL[0], BALL[1][:, ::-1])), inside(BALL)),
    "a repeated face": ((BALL[0], np.concatenate([BALL[1], BALL[1][:1]])), inside(BALL)),
    "unmerged": ((BALL[0][BALL[1].ravel()], np.arange(BALL[1].size).reshape(-1, 3)), inside(BALL)),
}


@pytest.mark.parametrize(("mesh", "voxels"), SHAPES.values(), ids=SHAPES)
def test_what_is_inside(tmp_path, mesh, voxels):
    assert dice(save_mask(tmp_path / "mask.nii", voxels), save_mesh(tmp_path / "mesh.obj", mesh)) == 1


def test_random_hulls_on_random_grids(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(10):
        affine = make_affine(random.uniform(0.6, 3, 3), random.uniform(-180, 180, 3))
        positions = np.moveaxis(np.indices((12, 13, 14)), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
        points = random.uniform(0, 11, (9, 3)) @ affine[:3, :3].T + affine[:3, 3]
        mask = save_nifti(tmp_path / "mask.nii", inside_hull(points, positions), affine=affine)
        assert dice(mask, save_mesh(tmp_path / "hull.ply", (points, ConvexHull(points).simplices))) == 1


def test_open_ends_get_lids_and_a_sheet_is_refused(tmp_path):
    tube = points, quads = box(CENTRE - np.array((3, 3, 10)), CENTRE + np.array((3, 3, 10)))
    mask = save_mask(tmp_path / "mask.nii", inside(tube))
    result = segscore.evaluate(mask, save_mesh(tmp_path / "tube.ply", (points, quads[:4])))
    assert result.results.rows[0]["dice"] == 1 and "2 openings" in result.findings[0].text
    with pytest.raises(InputError, match=r"sheet\.ply is too open"):
        dice(mask, save_mesh(tmp_path / "sheet.ply", (points, quads[:1])))


def test_faces_through_voxel_centres_keep_the_volume_in_any_orientation(tmp_path):
    mesh, voxels = save_mesh(tmp_path / "cube.obj", box((4, 4, 4), (10, 10, 10))), np.zeros((16, 16, 16), bool)
    voxels[5:11, 5:11, 5:11] = True
    flipped = np.array([[-1, 0, 0, 15], [0, 1, 0, 0], [0, 0, -1, 15], [0, 0, 0, 1.0]])
    assert dice(save_nifti(tmp_path / "a.nii", voxels, (1, 1, 1)), mesh) == 1
    assert dice(save_nifti(tmp_path / "b.nii", voxels[::-1, :, ::-1], affine=flipped), mesh) == 1


@pytest.mark.parametrize("geometry", STACKS.values(), ids=STACKS)
def test_uneven_and_tilted_scans(tmp_path, geometry):
    scan = Stack(**geometry)
    positions = scan.lps(np.argwhere(np.ones(scan.shape))).reshape(*scan.shape, 3) * (-1, -1, 1)
    mesh = sphere(positions[7, 9, scan.shape[2] // 2] + 0.13, 5.2, count=12)
    scan.save_series(tmp_path / "ct")
    seg = scan.save_seg(tmp_path / "seg.dcm", {"ball": inside_hull(mesh[0], positions)})
    assert dice(seg, save_mesh(tmp_path / "ball.vtp", mesh)) == 1


def test_a_mesh_against_contours(tmp_path):
    scan = Scan()
    contours = scan.save_rtstruct(tmp_path / "rt.dcm", {"ball": [circle((7, 9), 4, k) for k in (4, 5, 6, 7)]})
    rims = np.concatenate([scan.lps(circle((7, 9), 4, k)) for k in (3.5, 7.5)]) * (-1, -1, 1)
    mesh = save_mesh(tmp_path / "rod.ply", (rims, ConvexHull(rims).simplices), "LPS")
    assert dice(contours, mesh, spacing=0.5) == dice(mesh, contours, spacing=0.5) == 1


def test_a_mesh_against_a_mesh(tmp_path):
    small, large = (save_mesh(tmp_path / f"{r}.stl", sphere(CENTRE, r, 3000), "LPS") for r in (20, 21))
    result = segscore.evaluate(small, large, convention="mesh")
    row = result.results.rows[0]
    assert row["reference_volume_ml"] == pytest.approx(4 / 3 * np.pi * 8, rel=0.005)
    assert row["assd"] == pytest.approx(1, abs=0.08)
    assert "0.25 × 0.25 × 0.25 mm" in result.findings[0].text
    assert "2 × 2 × 2 mm" in segscore.evaluate(small, large, spacing=2).findings[0].text


def test_what_reaches_beyond_the_image_counts(tmp_path):
    mask = save_nifti(tmp_path / "mask.nii", np.pad(np.ones((4, 4, 4), bool), 4), (2, 2, 2))
    result = segscore.evaluate(mask, save_mesh(tmp_path / "long.obj", box((7, 7, 7), (15, 15, 39))))
    assert result.results.rows[0]["dice"] == 0.4 and "mesh-beyond-view" in codes(result)
    with pytest.raises(InputError, match="wholly outside"):
        dice(mask, save_mesh(tmp_path / "far.obj", box((70, 7, 7), (80, 15, 15))))
    with pytest.raises(InputError, match="not a volume with a position"):
        dice(np.ones((4, 5, 6), np.uint8), tmp_path / "far.obj", spacing=1)


@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_the_other_side_settles_the_space(tmp_path, space):
    mask, mesh = save_mask(tmp_path / "mask.nii"), save_mesh(tmp_path / "mesh.stl", BALL, space, says=False)
    assert dice(mask, mesh) == dice(mesh, mask) == dice(save_mesh(tmp_path / "told.ply", BALL), mesh, spacing=1) == 1
    assert f"taken to be in {space}" in segscore.evaluate(mask, mesh).findings[0].text


def test_a_doubt_is_refused_with_an_option_that_settles_it(tmp_path, command):
    affine = np.array([[1, 0, 0, -19.5], [0, 1, 0, -19.5], [0, 0, 1, -19.5], [0, 0, 0, 1]])
    ball = sphere(np.array([2, 1, 0]), 12)
    voxels = inside_hull(ball[0], np.moveaxis(np.indices((40, 40, 40)), 0, -1) - 19.5)
    mask = save_nifti(tmp_path / "mask.nii", voxels, affine=affine)
    mesh = save_mesh(tmp_path / "mesh.ply", ball, "LPS", says=False)
    for sides in ((mask, mesh), (mesh, mask)):
        status, _, message = command("evaluate", *sides)
        assert status and "does not say whether" in message
        assert csv_rows(command("evaluate", *sides, *advised(message, "lps"), "--format", "csv")[1])[0]["dice"] == "1.0"
    with pytest.raises(InputError, match="does not say whether"):
        dice(mesh, mesh)
    with pytest.raises(InputError, match="contradicts"):
        dice(mask, save_mesh(tmp_path / "told.ply", ball), mesh_space="lps")


def test_the_space_is_settled_once_for_each_method(tmp_path):
    poor = sphere(CENTRE + np.array((13, 0, 0)), 4)
    for case in "ab":
        save_mask(tmp_path / f"truth/{case}.nii")
        save_mesh(tmp_path / f"steady/{case}.stl", BALL if case == "a" else poor, "LPS", says=False)
        save_mesh(tmp_path / f"mixed/{case}.stl", BALL, "LPS" if case == "a" else "RAS", says=False)
    run = segscore.evaluate_cohort(
        tmp_path / "truth", [tmp_path / "steady", tmp_path / "mixed"], output=tmp_path / "run"
    )
    assert [row["status"] for row in run.results.rows] == ["ok", "ok", "error", "error"]
    assert any("some cases fit the one" in finding.text for finding in run.findings)
    assert run.results.rows[1]["dice"] == dice(tmp_path / "truth/b.nii", tmp_path / "steady/b.stl", mesh_space="lps")
    assert len(segscore.export(tmp_path / "run", cases="b", methods="steady")) == 6


def test_a_lost_prediction_counts_against_a_reference_of_unknown_space(tmp_path):
    for case in "ab":
        save_mesh(tmp_path / f"truth/{case}.stl", BALL, says=False)
    save_mask(tmp_path / "model/a.nii")
    summary = segscore.evaluate_cohort(tmp_path / "truth", tmp_path / "model", metrics="dice").summary_sheet.rows[0]
    assert (summary["n"], summary["mean"]) == (2, 0.5)


def test_metres_are_refused_until_declared(tmp_path, command):
    sides = save_mask(tmp_path / "mask.nii"), save_mesh(tmp_path / "mesh.ply", (BALL[0] / 1000, BALL[1]))
    message = command("evaluate", *sides)[2]
    assert csv_rows(command("evaluate", *sides, *advised(message, "=m"), "--format", "csv")[1])[0]["dice"] == "1.0"


def test_folders_and_patterns_name_the_structures(tmp_path):
    for case in ("c1", "c2"):
        for name, mesh in (("Liver", BALL), ("tumour", CORE)):
            save_mask(tmp_path / f"truth/{case}/{name.lower()}.nii", inside(mesh))
            save_mesh(tmp_path / f"model/{case}/{name}.stl", mesh, "LPS", says=False)
        save_mask(tmp_path / f"model/{case}/ct.nii")
    save_mesh(tmp_path / "truth/c1/liver.stl", CORE)
    save_mesh(tmp_path / "truth/c1/print.stl", CORE)
    (tmp_path / "model/c2/tumour.stl").write_bytes((tmp_path / "model/c1/tumour.stl").read_bytes()[:999])
    for model in (tmp_path / "model", tmp_path / "model/{case}/{structure}.stl"):
        run = segscore.evaluate_cohort(tmp_path / "truth", model)
        assert [(row["status"], row["dice"]) for row in run.results.rows] == [("ok", 1)] * 3 + [("error", 0)]
        assert any("1 surface there went unused" in finding.text for finding in run.findings)
    assert segscore.check(tmp_path / "model").to_frame()["shape"].tolist() == ["mesh", "mesh"]


@pytest.mark.parametrize("ending", WRITERS)
def test_an_empty_mesh_is_missed_and_a_damaged_one_refused(tmp_path, ending):
    mask = save_mask(tmp_path / "mask.nii")
    mesh = save_mesh(tmp_path / f"mesh{ending}", (np.empty((0, 3)), np.empty((0, 3), int)), says=False)
    assert segscore.evaluate(mask, mesh).results.rows[0]["status"] == "missed"
    whole = save_mesh(mesh, BALL).read_bytes()
    for content in (
        b"solid cut\n",
        whole[: len(whole) // 3],
        whole[: len(whole) * 4 // 5],
        b"These words are no mesh.\n" * 9,
    ):
        mesh.write_bytes(content)
        with pytest.raises(InputError, match=re.escape(mesh.name)):
            dice(mask, mesh)


@pytest.mark.parametrize("ending", [".obj", ".ply", ".vtk"])
def test_text_as_other_programs_save_it(tmp_path, ending):
    mesh = save_mesh(tmp_path / f"mesh{ending}", BALL)
    text = mesh.read_text().replace("POLYDATA\n", "POLYDATA\nFIELD FieldData 1\nSPACE 1 1 string\nRAS\n\n")
    mesh.write_text(text.partition("\n")[2] if ending == ".obj" else text, "utf-8-sig", newline="\r\n")
    assert dice(save_mask(tmp_path / "mask.nii"), mesh) == 1


def test_a_mesh_between_the_voxels_is_empty_with_a_warning(tmp_path):
    speck = save_mesh(tmp_path / "speck.stl", sphere(CENTRE, 0.1, 12))
    assert "mesh-too-small" in codes(segscore.evaluate(save_mask(tmp_path / "mask.nii"), speck))


def test_methods_on_voxels_of_different_sizes_are_warned_of_unless_the_scan_gives_one_grid(tmp_path):
    mesh, fine = save_mesh(tmp_path / "ball.stl", BALL), save_mask(tmp_path / "fine.nii")
    coarse = save_nifti(tmp_path / "coarse.nii", inside(BALL)[::2], affine=AFFINE @ np.diag([2, 1, 1, 1]))
    assert "mesh-grids-differ" in codes(segscore.evaluate_cohort(mesh, [fine, coarse]))
    on_scan = segscore.evaluate_cohort(mesh, [fine, coarse], image=fine, resample=True)
    assert "mesh-grids-differ" not in codes(on_scan)
    first, second = on_scan.results.rows
    assert first["reference_volume_ml"] == second["reference_volume_ml"]
    assert second["dice"] < first["dice"] == 1
