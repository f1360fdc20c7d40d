"""The contour convention against analytic shapes and brute force."""

from math import acos, hypot, inf, pi, sqrt

import nibabel
import numpy as np
import pytest
import shapely
from contour_support import SLICE_MM, drawn, on_slices, organ_row, rectangle, ring
from dicom_support import Scan
from format_support import rows_of, save
from geometry_support import STACKS, Stack
from scipy.spatial.transform import Rotation
from support import csv_rows

import segscore
from segscore import InputError
from segscore.kernels.layered_edges import prism_distances
from segscore.masks.prisms import Prisms

VOLUMES = ("reference_volume_ml", "prediction_volume_ml")


def scored(files, pixel_mm=1.0, **options):
    return organ_row(files, pixel_mm, convention="contour", **options)


def picked(row, *names):
    return [row[name] for name in names]


@pytest.mark.parametrize(("pixel_mm", "degrees"), [(0.4, 0), (3, 0), (1, 30)])
def test_nested_cylinders_on_any_grid(tmp_path, pixel_mm, degrees):
    rotation = Rotation.from_euler("xy", [degrees, degrees / 3], degrees=True).as_matrix()
    files = drawn(tmp_path, on_slices(ring(4), 0, 1, 2, 3), on_slices(ring(5), 0, 1, 2, 3), rotation)
    metrics = "default asd_reference_to_prediction asd_prediction_to_reference signed_distance"
    row = scored(files, pixel_mm, tolerance=0.5, metrics=metrics)
    assert picked(row, *VOLUMES, "dice", "hd", "hd95") == pytest.approx([0.16 * pi, 0.25 * pi, 32 / 41, 1, 1], 1e-4)
    # Over π: the inner wall is 1 away but for its ends, the outer one throughout, and the outer lids near their rim.
    sums, areas = np.array([8 * 9, 100 + 4 * (4 / 2 + 1 / 3)]), np.array([80 + 32, 100 + 50])
    directed = picked(row, "asd_reference_to_prediction", "asd_prediction_to_reference")
    assert directed == pytest.approx(sums / areas, rel=0.002)
    assert picked(row, "assd", "signed_distance") == pytest.approx([sums.sum() / areas.sum()] * 2, rel=0.002)
    assert row["nsd"] == pytest.approx((32 + 8 + 2 * 4.5**2) / areas.sum(), rel=0.003)


def test_offset_circles(tmp_path):
    row = scored(drawn(tmp_path, on_slices(ring(3, (0, 0)), 0, 1), on_slices(ring(3, (0.6, 0.8)), 0, 1)))
    lens = 2 * 9 * acos(1 / 6) - sqrt(35) / 2
    assert picked(row, "dice", "hd") == pytest.approx([lens / (9 * pi), 1], rel=1e-4)


def test_boxes_are_farthest_apart_at_a_corner(tmp_path):
    inner, outer = rectangle((0.2, 10.2), (0.2, 6.2)), rectangle((0.2, 11.5), (-0.5, 6.2))
    row = scored(drawn(tmp_path, on_slices(inner, 0, 1), on_slices(outer, 0, 1, 2)))
    assert picked(row, *VOLUMES, "sensitivity") == pytest.approx([0.3, 11.3 * 6.7 * 0.0075, 1])
    assert row["hd"] == pytest.approx(hypot(1.3, 0.7, SLICE_MM))


def test_spheres_on_thin_slices(tmp_path):
    def sphere(radius):
        heights = np.arange(-radius + 0.125, radius, 0.25)
        return [on_slices(ring(sqrt(radius**2 - z**2), points=150), z / SLICE_MM)[0] for z in heights]

    row = rows_of(*drawn(tmp_path, sphere(4), sphere(5)), spacing=2, convention="contour")["organ"]
    assert picked(row, *VOLUMES, "dice") == pytest.approx([pi * 0.256 / 3, pi * 0.5 / 3, 128 / 189], rel=0.002)
    # The steps of the two surfaces come nearer to each other than the spheres do.
    assert 0.9 < row["assd"] < 1 and 1 <= row["hd"] < 1.1


def test_equal_contours_are_perfect(tmp_path):
    organ = [*on_slices(ring(9), 0, 1, 3), *on_slices(ring(4), 1), *on_slices(ring(2, (20, 3)), 1)]
    row = scored(drawn(tmp_path, organ, organ[::-1]), tolerance=0, metrics="dice hd nsd apl")
    assert picked(row, "dice", "hd", "nsd", "apl") == [pytest.approx(1, abs=1e-12), 0, 1, 0]


def test_an_organ_that_covers_no_voxel_centre(tmp_path, command):
    thin, thinner = (on_slices(rectangle((-0.2, edge), (-6, 6)), 0, 1) for edge in (0.2, 0.1))
    body = on_slices(ring(30), 0, 1)
    files = drawn(tmp_path, {"organ": thin, "lost": thin, "body": body}, {"organ": thinner, "body": body})
    assert organ_row(files)["status"] == "absent"
    assert scored(files, metrics="prediction_components")["prediction_components"] == 1
    options = "--spacing", 1, "--convention", "contour", "--tolerance", 0.05, "--format", "csv"
    status, out, _ = command("evaluate", *files, *options, "-o", tmp_path / "run")
    rows = {row["structure"]: row for row in csv_rows(out)}
    assert (status, rows["organ"]["status"], rows["lost"]["status"]) == (0, "ok", "missed")
    assert list(map(float, picked(rows["organ"], "dice", "hd", *VOLUMES))) == pytest.approx([6 / 7, 0.1, 0.024, 0.018])
    spots = {row["structure"]: row for row in segscore.load_run(tmp_path / "run").details["hotspots"].rows}
    assert picked(spots["organ"], "kind", "distance_mm") == ["missing", pytest.approx(0.1)]
    assert spots["lost"]["distance_mm"] == inf and (tmp_path / "run" / "report.html").is_file()


def test_a_hot_spot_has_the_area_and_the_side_of_the_error(tmp_path):
    box = on_slices(rectangle((0.2, 30.2), (0.2, 20.2)), 0, 1, 2, 3)
    files = drawn(tmp_path, box, box + on_slices(ring(3, (60, 10)), 1))
    result = segscore.evaluate_cohort(*files, spacing=1, convention="contour", output=tmp_path / "run", report=False)
    (spot,) = result.details["hotspots"].rows
    assert picked(spot, "kind", "x_mm") == ["excess", pytest.approx(63)]
    assert picked(spot, "distance_mm", "area_mm2") == pytest.approx([32.8, 18 * pi + 15 * pi], rel=0.01)


def test_united_labels_have_no_wall_between_them(tmp_path):
    left, right, both = (on_slices(rectangle(x, (0.2, 8.2)), 0, 1) for x in ((0.2, 5.3), (5.3, 9.2), (0.2, 9.2)))
    files = drawn(tmp_path, {"Kidney_L": left, "Kidney_R": right}, {"Kidneys": both})
    row = scored(files, labels="organ=Kidney_L+Kidney_R:Kidneys", metrics="dice hd apl_at_0 reference_volume_ml")
    assert picked(row, "dice", "hd", "apl_at_0", "reference_volume_ml") == pytest.approx([1, 0, 0, 0.36])


@pytest.mark.parametrize("geometry", STACKS.values(), ids=STACKS)
def test_each_polygon_is_as_thick_as_its_slice(tmp_path, geometry):
    stack = Stack(shape=(16, 16, 12), **geometry)
    folder, outline = stack.save_series(tmp_path / "ct"), rectangle((2.5, 9.5), (3.5, 8.5))
    files = [stack.save_rtstruct(folder / f"{n}.dcm", {"organ": on_slices(outline, *range(1, n))}) for n in (11, 6)]
    on_voxels, on_polygons = (rows_of(*files, convention=name)["organ"] for name in ("voxel", "contour"))
    assert picked(on_polygons, *VOLUMES, "dice") == pytest.approx(picked(on_voxels, *VOLUMES, "dice"), rel=1e-5)


def test_sides_whose_planes_differ(tmp_path):
    outline = rectangle((0.2, 10.2), (0.2, 10.2))
    files = drawn(tmp_path, on_slices(outline, 0, 1, 2, 3), on_slices(outline, 0.4, 1.4, 2.4, 3.4))
    image = Scan(np.diag([1, 1, SLICE_MM, 1.0])).save_series(tmp_path / "ct")
    options = {"convention": "contour", "metrics": "dice hd apl", "image": image, "same_grid": True}
    with pytest.raises(InputError, match="resample"):
        rows_of(*files, **options)
    row = rows_of(*files, **options, resample=True)["organ"]
    assert picked(row, "dice", "hd", "apl") == pytest.approx([0.9, 1, 0])


def test_planes_that_cross_are_refused_for_that_structure(tmp_path):
    axial = on_slices(rectangle((2.5, 9.5), (3.5, 8.5)), 2, 3, 4)
    scan = Scan()
    folder = scan.save_series(tmp_path)
    reference = scan.save_rtstruct(folder / "a.dcm", {"organ": axial, "other": axial})
    prediction = scan.save_rtstruct(folder / "b.dcm", {"organ": [c[:, ::-1] for c in axial], "other": axial})
    result = segscore.evaluate(reference, prediction, convention="contour")
    assert [row["status"] for row in result.results.rows] == ["error", "ok"]
    assert any("not parallel" in finding.message and "mesh" in finding.message for finding in result.findings)


def test_contours_that_list_voxels_are_no_polygons(tmp_path):
    scan, rois = Scan(), {"organ": on_slices(rectangle((2, 9), (3, 8)), 2, 3)}
    path = scan.save_rtstruct(scan.save_series(tmp_path) / "rs.dcm", rois, ManufacturerModelName="rt-utils")
    with pytest.raises(InputError, match=r"traced from a mask.*mesh"):
        segscore.evaluate(path, path, convention="contour")


@pytest.mark.parametrize("pixel_mm", [0.7, 3])
def test_the_dose_of_a_tiny_organ(tmp_path, pixel_mm):
    affine = np.diag([2.0, 2, 2, 1])
    affine[:3, 3] = -10
    dose = nibabel.Nifti1Image(10 + 2.0 * np.indices((12, 12, 12))[0], affine)  # 20 Gy + x · 1 Gy/mm
    files = drawn(tmp_path, *(on_slices(rectangle((0.2, edge), (0.1, 1.1)), 0, 1) for edge in (1.2, 2.2)))
    statistics = {"dmean": (20.7, 21.2), "dmax": (21.2, 22.2), "d90": (20.3, 20.4), "v21gy_cc": (0.001, 0.006)}
    row = scored(files, pixel_mm, dose=dose, settings={"clinical.dose_statistics": list(statistics)})
    for name, expected in statistics.items():
        assert picked(row, f"reference_{name}", f"prediction_{name}") == pytest.approx(expected, rel=0.002), name


@pytest.mark.parametrize(
    "options",
    [
        {"settings": {"preprocessing.keep_largest": True}},
        {"settings": {"preprocessing.isotropic_mm": 1}},
        {"settings": {"preprocessing.ignore": ["other"]}},
        {"settings": {"slices.annotated_only": "case"}},
        {"instances": True},
    ],
    ids=str,
)
def test_steps_on_voxels_are_refused(tmp_path, options):
    rois = {"organ": on_slices(ring(5, points=20), 0, 1), "other": on_slices(ring(2, points=20), 0, 1)}
    with pytest.raises(InputError, match=r"works on voxels.*mesh"):
        scored(drawn(tmp_path, rois, rois), **options)


def test_what_has_no_polygons_is_refused(tmp_path):
    files = drawn(tmp_path, on_slices(ring(5, (7, 7)), 0, 1), on_slices(ring(4, (7, 7)), 0, 1))
    mask = save(tmp_path / "mask.nii", np.ones((15, 15, 3), np.uint8), np.diag([1, 1, SLICE_MM, 1]))
    for sides in ((files[0], mask), (mask, files[0]), (mask, mask)):
        with pytest.raises(InputError, match=r"mask\.nii holds voxels.*mesh"):
            rows_of(*sides, convention="contour")
    with pytest.raises(InputError, match="Leave out"):
        segscore.explain(*files, spacing=1, convention="contour")


@pytest.mark.parametrize("seed", range(5))
def test_distances_are_those_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)
    stars = [shapely.Polygon(ring(random.uniform(3, 9, (40, 1)), points=40)) for _ in range(4)]
    holed, empty = stars[1] - shapely.Point(0, 0).buffer(2), shapely.Polygon()
    areas = np.array([empty, stars[0], holed, stars[2], empty, stars[3], empty])
    bounds = np.array([-inf, *np.cumsum(random.uniform(1, 4, 6)), inf])
    points = random.uniform((-10, -10, -3), (10, 10, 20), (300, 3))
    flat, heights = shapely.points(points[:, :2]), points[:, 2]
    candidates = []
    for below, area, low, high in zip(areas, areas[1:], bounds[1:], bounds[2:], strict=False):
        candidates.append(np.hypot(shapely.distance(flat, area.boundary), heights - heights.clip(low, high)))
        candidates.append(np.hypot(shapely.distance(flat, below ^ area), heights - low))
    prisms = Prisms(np.eye(3), bounds, areas)
    distances, are_inside = prism_distances(points, prisms.outlines, bounds)
    np.testing.assert_allclose(distances, np.nanmin(candidates, axis=0), atol=1e-9)
    assert np.array_equal(are_inside, shapely.contains(areas[bounds.searchsorted(heights) - 1], flat))


@pytest.mark.parametrize("seed", range(12))
def test_tangled_contours_enclose_what_fine_voxels_do(tmp_path, seed):
    """They cross themselves and each other, repeat points, and some enclose nothing."""
    random = np.random.default_rng(seed)
    kind = "CLOSEDPLANAR_XOR" if seed % 3 == 0 else "CLOSED_PLANAR"

    def scribbles():
        outlines = [random.uniform(0, 20, (random.integers(3, 9), 2)) for _ in range(5)]
        outlines += [outlines[0][[0, 1, 0]], outlines[1][[0, 0, 0]], np.repeat(outlines[2], 2, axis=0) + 30]
        return [(kind, on_slices(outline, random.integers(2))[0]) for outline in outlines]

    files = drawn(tmp_path, scribbles(), scribbles())
    on_polygons, on_voxels = scored(files, metrics="default apl"), organ_row(files, 0.02, metrics=["dice", *VOLUMES])
    assert picked(on_polygons, "dice", *VOLUMES) == pytest.approx(picked(on_voxels, "dice", *VOLUMES), rel=0.005)
    assert 0 < on_polygons["assd"] < on_polygons["hd"] < 75
