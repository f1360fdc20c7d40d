"""Branches and diameters of tubes that are drawn from formulas."""

import nibabel
import numpy as np
import pytest
from scipy import ndimage
from support import ball
from vessel_support import Canvas, bend, course, swollen, turned

import segscore
from segscore.report.charts.topics import topics
from segscore.report.subject import Subject
from segscore.runs.scores import Contour

METRICS = "branches branches_missed reference_vessel_diameter prediction_vessel_diameter vessel_diameter_error"
FINE, THICK, THICKEST = (1.3, 1.3, 1.3), (0.9, 0.9, 3), (0.9, 0.9, 5)
TUBE = course((0, 0, 0, 10), (0, 0, 100, 10))
# By name: the parts, the largest diameter and the number of branches.
SHAPES = {
    "fusiform aneurysm on an arch": ([swollen(bend(32, 170, 9, legs=25), 0.4, 18, 14)], 36, 0),
    "arch whose planes meet it twice": ([bend(15, 190, 10, legs=30)], 20, 0),
    "sac": ([TUBE, [(12, 0, 70, 10)]], 32, 0),
    "wide branch": ([TUBE, course((0, 0, 50, 5), (40, 0, 65, 5))], 20, 1),
    "branch from an aneurysm": ([swollen(TUBE, 0.5, 16, 12), course((0, 0, 50, 3), (42, 0, 50, 3))], 32, 1),
    "bifurcation": ([TUBE, *(course((0, 0, 0, 6.5), (x, 0, -45, 6)) for x in (-22, 22))], 20, 2),
}


def scored(canvas, reference, prediction=None, **options):
    images = [canvas.image(mask) for mask in (reference, reference if prediction is None else prediction)]
    result = segscore.evaluate(*images, metrics=METRICS, **options)
    return result.results.rows[0], result.details["diameters"].rows


@pytest.mark.parametrize("spacing", [FINE, THICK, THICKEST])
@pytest.mark.parametrize("name", SHAPES)
def test_the_largest_diameter_is_right_within_a_pixel_at_any_tilt(name, spacing):
    parts, diameter_mm, branches = SHAPES[name]
    degrees = np.random.default_rng([len(name), int(spacing[2])]).uniform(0, 180, 3)
    balls = turned(np.concatenate(parts), degrees)
    canvas = Canvas(balls, spacing)
    row, _ = scored(canvas, canvas.draw(balls))
    assert row["reference_vessel_diameter"] == pytest.approx(diameter_mm, abs=spacing[0])
    assert (row["branches"], row["vessel_diameter_error"]) == (branches, 0)


def test_the_profile_has_both_diameters_of_an_ellipse_and_the_widest_place():
    canvas = Canvas(swollen(TUBE, 0.7, 20), (1, 1, 2))
    size = 1 + 0.5 * np.exp(-(((canvas.z - 70) / 12) ** 2))
    reference = (np.hypot(canvas.x / 12, canvas.y / 8) < size) & (abs(canvas.z - 50) < 50)
    row, profile = scored(canvas, reference, (np.hypot(canvas.x, canvas.y) < 9) & (abs(canvas.z - 50) < 50))
    assert row["vessel_diameter_error"] == pytest.approx(18 - 36, abs=0.7)
    (widest,) = (own for own in profile if own["widest"] == "reference")
    assert [widest[name] for name in ("along_mm", "x_mm", "y_mm", "z_mm")] == pytest.approx([30, 0, 0, 70], abs=3)
    assert widest["reference_by_area_mm"] == pytest.approx(3 * (12 * 8) ** 0.5, abs=0.5)
    assert profile[-1]["reference_mm"] == pytest.approx(24, abs=1)


@pytest.mark.parametrize("degrees", [35, 55])
def test_an_end_that_the_image_cuts_at_a_slant_is_no_wider_and_no_branch(degrees):
    balls = turned(course((0, 0, -90, 10), (0, 0, 90, 10)), (degrees, 0, 20))
    canvas = Canvas(balls, (1.2, 1.2, 2))
    inside = np.flatnonzero(abs(canvas.z) < 30)
    row, _ = scored(canvas, canvas.draw(balls)[..., inside])
    assert (row["reference_vessel_diameter"], row["branches"]) == (pytest.approx(20, abs=1.2), 0)


@pytest.mark.parametrize("flap_mm", [(20, 80), (20, 200), (-50, 200)])
def test_two_lumens_are_one_trunk_however_they_are_joined(flap_mm):
    balls = course((0, 0, 0, 14), (0, 0, 100, 14))
    renal = course((8, 0, 50, 3), (45, 0, 50, 3))
    canvas = Canvas(np.concatenate([balls, renal]), FINE)
    flap = (abs(0.96 * canvas.x + 0.28 * canvas.y - 2) < 1.2) & (flap_mm[0] < canvas.z) & (canvas.z < flap_mm[1])
    row, _ = scored(canvas, canvas.draw(balls, renal) & ~flap)
    assert (row["reference_vessel_diameter"], row["branches"]) == (pytest.approx(28, abs=1.3), 1)


@pytest.mark.parametrize("length_mm", [20, 45, 70])
def test_every_wide_piece_is_measured_however_short(length_mm):
    canvas = Canvas(course((0, 0, 0, 10), (50, 0, 100, 24)), (1.5, 1.5, 2))
    tube, loose_branch = canvas.draw(TUBE), canvas.draw(course((25, -14, 0, 3), (60, -14, 0, 3)))
    from_axis, is_held = np.hypot(canvas.x - 48, canvas.y), abs(canvas.z - 60) < length_mm / 2
    reference, prediction = (tube | loose_branch | ((from_axis < radius) & is_held) for radius in (22, 18))
    row, profile = scored(canvas, reference, prediction)
    assert (row["reference_vessel_diameter"], row["prediction_vessel_diameter"]) == pytest.approx((44, 36), abs=1.5)
    assert {(own["piece"], own["x_mm"] > 24) for own in profile} == {(1, False), (2, True)}
    assert (np.diff([own["along_mm"] for own in profile]) > 0).all()


@pytest.mark.parametrize("radius", [6, 17])
def test_an_aneurysm_of_one_limb_leaves_a_fork_and_is_not_the_trunks_diameter(radius):
    limbs = [course((0, 0, 0, 6), (x, 0, -85, 6)) for x in (-38, 38)]
    balls = np.concatenate([course((0, 0, 0, 9.5), (0, 0, 75, 9.5)), swollen(limbs[0], 0.6, radius, 11), limbs[1]])
    canvas = Canvas(balls, (1.5, 1.5, 1.5))
    row, _ = scored(canvas, canvas.draw(balls))
    assert (row["reference_vessel_diameter"], row["branches"]) == (pytest.approx(19, abs=1.5), 2)


def test_a_branch_takes_nothing_from_a_flat_lumen():
    branch = course((0, 7, 50, 3.5), (0, 40, 50, 3.5))
    canvas = Canvas(np.concatenate([TUBE, branch]), FINE)
    tube = canvas.draw(TUBE)
    _, profile = scored(canvas, tube, (tube & (canvas.y > 3)) | canvas.draw(branch))
    beside_branch = [own["prediction_mm"] for own in profile if abs(own["z_mm"] - 50) < 15]
    assert beside_branch == pytest.approx([2 * (10**2 - 3**2) ** 0.5] * len(beside_branch), abs=2)


def test_the_charts_show_a_gap_no_peak_of_an_empty_mask_and_the_diameters_agreement(tmp_path):
    for case in range(3):
        balls = np.concatenate([course((x, 0, 0, 6 + case), (x, 0, 50, 6 + case)) for x in (0, 35)])
        canvas = Canvas(balls, (2, 2, 2))
        voxels = canvas.draw(balls)
        for source, mask in {"reference": voxels, "same": voxels, "empty": voxels & False}.items():
            (tmp_path / source).mkdir(exist_ok=True)
            canvas.image(mask).to_filename(tmp_path / source / f"{case}.nii")
    run = segscore.evaluate_cohort(tmp_path / "reference", [tmp_path / "same", tmp_path / "empty"], metrics=METRICS)
    charts = {topic.name: topic.charts for topic in topics(Subject(run), [Contour("0", "1")])}
    profile = charts["diameters"]["0/1/largest"]()
    assert [mark.name for mark in profile.marks if mark.kind == "points"] == ["reference", "same"]
    assert [np.isnan(mark.y).sum() for mark in profile.marks if mark.kind == "lines" and mark.name] == [1, 1, 1]
    assert "same: bias 0.0" in charts["diameter-agreement"]["1"]().caption


def test_gaps_specks_false_branches_and_more_vessel_do_not_widen_a_prediction():
    arch, branch = bend(25, 180, 9, legs=60), course((0, -25, -15, 4), (40, -25, -15, 4))
    canvas = Canvas(np.concatenate([arch, branch]), FINE)
    reference = canvas.draw(arch) & (canvas.y < 0) & (canvas.z < 5)
    prediction = canvas.draw(arch, branch, [(0, -8, -30, 3), (-12, -36, -50, 2)]) & (abs(canvas.z + 40) > 4)
    row, profile = scored(canvas, reference, prediction)
    assert row["vessel_diameter_error"] == pytest.approx(0, abs=1.3)
    assert {own["prediction_mm"] for own in profile if abs(own["z_mm"] + 40) < 2} == {0}


@pytest.mark.parametrize("radius", [9, 10, 11])
def test_the_stump_of_a_lost_branch_does_not_widen_a_prediction(radius):
    balls = np.concatenate(SHAPES["wide branch"][0])
    canvas = Canvas(balls, FINE)
    stump = course((0, 0, 50, 5), (11, 0, 54, 5))
    prediction = canvas.draw(np.concatenate([course((0, 0, 0, radius), (0, 0, 100, radius)), stump]))
    row, _ = scored(canvas, canvas.draw(balls), prediction)
    assert row["prediction_vessel_diameter"] == pytest.approx(2 * radius, abs=FINE[0])


def test_an_empty_side_has_no_width_and_a_ball_has_no_centreline():
    canvas = Canvas(TUBE, (2, 2, 2))
    tube = canvas.draw(TUBE)
    errors = [
        scored(canvas, *sides)[0]["vessel_diameter_error"] for sides in ((tube, tube & False), (tube & False, tube))
    ]
    assert errors == pytest.approx([-20, 20], abs=2)
    solid = ball((21, 21, 21), (10, 10, 10), 8)
    result = segscore.evaluate(solid, solid, spacing=(1, 1, 1), metrics=METRICS)
    assert np.isnan(result.results.rows[0]["reference_vessel_diameter"])
    assert [finding.code for finding in result.findings] == ["no-tube"]


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_in_2d_the_diameter_is_the_width(degrees):
    rows, columns = np.ogrid[-60:60, -60:60]
    across = abs(rows * np.cos(np.radians(degrees)) + columns * np.sin(np.radians(degrees)))
    row = segscore.evaluate(across < 4.5, across < 6.5, spacing=(0.5, 0.5), metrics=METRICS).results.rows[0]
    assert (row["reference_vessel_diameter"], row["prediction_vessel_diameter"]) == pytest.approx((4.5, 6.5), abs=0.5)


def test_noise_is_not_followed_and_leaves_the_references_diameter():
    canvas = Canvas(TUBE, (1, 1, 1), margin=15)
    row, _ = scored(canvas, canvas.draw(TUBE), np.random.default_rng(0).random(canvas.shape) < 0.3)
    assert (row["reference_vessel_diameter"], row["prediction_vessel_diameter"]) == (pytest.approx(20, abs=1), 0)


def test_a_sheared_grid_gives_the_true_diameter():
    canvas = Canvas(course((-20, 0, 0, 10), (20, 0, 80, 10)), (1, 1, 2))
    image = canvas.image((np.hypot(canvas.x - 0.5 * (canvas.z - 40), canvas.y) < 9) & (abs(canvas.z - 40) < 40))
    upright = nibabel.Nifti1Image(image.dataobj, [[1, 0, -1, 0], [0, 1, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])
    assert segscore.score("reference_vessel_diameter", upright, upright) == pytest.approx(18, abs=1)


def test_the_real_aorta_has_no_branch_and_the_diameter_of_its_widest_slice(shared):
    file = shared / "data/aorta-dissection/aorta.nii.gz"
    row = segscore.evaluate(file, file, metrics=f"{METRICS} reference_vessel_area_diameter").results.rows[0]
    # The descending aorta is widest, and nearly upright, at this slice.
    pieces, _ = ndimage.label(np.asanyarray(nibabel.load(file).dataobj)[..., 108])
    by_area_mm = 1.5 * np.sqrt(4 / np.pi * np.bincount(pieces.ravel())[1:].max())
    assert (row["branches"], row["reference_vessel_area_diameter"]) == (0, pytest.approx(by_area_mm, abs=1.5))
    assert row["reference_vessel_diameter"] == pytest.approx(by_area_mm, abs=4)


def test_real_branches_that_merge_when_thickened_do_not_widen_a_prediction(shared):
    names = ["aorta", "brachiocephalic_trunk", "common_carotid_artery_left", "subclavian_artery_left"]
    images = [nibabel.load(shared / f"data/aorta-dissection/{name}.nii.gz") for name in names]
    whole = np.any([np.asanyarray(image.dataobj) > 0 for image in images], axis=0)
    pair = [nibabel.Nifti1Image(np.uint8(mask), images[0].affine) for mask in (whole, ndimage.binary_dilation(whole))]
    assert segscore.score("vessel_diameter_error", *pair) == pytest.approx(2 * 1.5, abs=1)
