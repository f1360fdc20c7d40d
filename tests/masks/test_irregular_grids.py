"""Uneven slices and sheared grids, against brute force in world coordinates."""

from math import isnan

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import surface_oracles as oracle
from format_support import LPS, codes, rows_of, save
from geometry_support import EVEN, STACKS, Stack
from scipy import ndimage
from scipy.spatial.distance import cdist, pdist
from support import blobs

import segscore
from segscore import InputError
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.sizes import volume_of
from segscore.masks.uneven import UnevenSlices
from segscore.metrics.metric import Metric
from segscore.metrics.registry import METRICS, USER_METRICS
from segscore.protocol.convention import PRESETS
from segscore.surfaces.measure import measure

SHAPE = (15, 18, 12)
REFERENCE, PREDICTION = blobs(SHAPE, 1) > 0, blobs(SHAPE, 2) > 0


@pytest.fixture(params=list(STACKS))
def stack(request):
    return Stack(**STACKS[request.param])


def saved(stack, folder, reference=REFERENCE, prediction=PREDICTION):
    sides = {"reference": reference, "prediction": prediction}
    return [stack.save_seg(folder / f"{side}.dcm", {"a": mask}, omit_empty=False) for side, mask in sides.items()]


def assert_scores(row, expected, tolerance=1e-5):
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=tolerance, abs=tolerance)


def random_grid(seed, ndim=3):
    random = np.random.default_rng(seed)
    shape, affine = (5 if ndim == 3 else 1, 6, 7), np.eye(4)
    affine[:3] = np.diag(random.uniform(0.5, 3, 3)) @ np.eye(3, 4) + random.uniform(-0.2, 0.2, (3, 4)) * (seed % 3 > 0)
    axis = random.integers(3 - ndim, 3)
    places = np.append(0, np.cumsum(random.choice([1, 1.7, 4], shape[axis] - 1)))
    return Grid(shape, affine, (0, 1, 2), uneven=UnevenSlices(axis, places) if seed % 3 < 2 else None)


@pytest.mark.parametrize("seed", range(9))
def test_a_crop_or_a_transposition_moves_no_voxel(seed):
    grid, voxels = random_grid(seed), np.random.default_rng(seed).random((5, 6, 7)) < 0.5
    indices, mask, low = np.argwhere(voxels), Mask.from_dense(voxels), np.array([2, -3, 1])
    other = grid.with_box((tuple(low), (4, 5, 6))).transposed((2, 0, 1))
    assert other.to_world((indices - low)[:, (2, 0, 1)]) == pytest.approx(grid.to_world(indices))
    assert grid.to_indices(grid.to_world(indices * 3.3 - 4)) == pytest.approx(indices * 3.3 - 4)
    edges = [grid.to_world(indices + step / 2) - grid.to_world(indices - step / 2) for step in np.eye(3)]
    true_ml = np.abs(np.linalg.det(np.stack(edges, axis=1))).sum() / 1000
    assert volume_of(mask, grid) == pytest.approx(true_ml)
    assert volume_of(mask.shifted(-low).reoriented((2, 0, 1)), other) == pytest.approx(true_ml)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_meshes_surfels_and_filled_masks_lie_where_their_voxels_do(seed, ndim):
    grid, random = random_grid(seed, ndim), np.random.default_rng(seed)
    voxels = [ndimage.gaussian_filter(random.normal(size=grid.shape), 1) > 0 for _ in range(2)]
    masks = [Mask.from_dense(each) for each in voxels]

    def placed(padded_indices):
        indices = np.insert(padded_indices - 1, 0, 0, axis=-1) if ndim == 2 else padded_indices - 1
        return grid.to_world(indices.reshape(-1, 3)).reshape(indices.shape)

    def forward(convention):
        return measure(*masks, grid, PRESETS[convention]).reference_to_prediction

    mesher = oracle.fan_mesh if ndim == 3 else oracle.meshmetrics_mesh
    ours, theirs = (placed(mesher(each.squeeze(), (1,) * ndim)) for each in voxels)
    areas = oracle.areas(ours) if ndim == 3 else np.linalg.norm(ours[:, 1] - ours[:, 0], axis=1)
    expected = oracle.mesh_distances(ours.mean(axis=1), theirs)
    assert np.sort(forward("mesh").distances) == pytest.approx(np.sort(expected), abs=1e-8)
    assert forward("mesh").distance_sum == pytest.approx(expected @ areas)

    ours, theirs = (placed(oracle.surfels(each.squeeze(), (1,) * ndim)[0] + 0.5) for each in voxels)
    assert forward("surfel").distances == pytest.approx(cdist(ours, theirs).min(axis=1), abs=1e-8)
    assert forward("surfel").size == pytest.approx(areas.sum(), rel=1e-9 if ndim == 2 else 0.06)

    ours, theirs = (grid.to_world(np.argwhere(each)) for each in voxels)
    assert forward("simpleitk").distances == pytest.approx(cdist(ours, theirs).min(axis=1), abs=1e-8)


@pytest.mark.parametrize("convention", list(PRESETS))
def test_the_slow_path_agrees_with_the_fast_one_on_even_slices(convention):
    regular = Grid(SHAPE, np.diag([0.8, 1.1, 2.5, 1]), (0, 1, 2))
    listed = Grid(SHAPE, regular.affine, (0, 1, 2), uneven=UnevenSlices(2, np.arange(12.0)))
    masks, unknown = (Mask.from_dense(REFERENCE), Mask.from_dense(PREDICTION)), Mask.filling(((0, 0, 0), (3, 18, 12)))
    fast, slow = (measure(*masks, grid, PRESETS[convention], unknown).sides[1] for grid in (regular, listed))
    assert slow.distances == pytest.approx(fast.distances, abs=1e-8)
    assert slow.weights == pytest.approx(fast.weights)


def test_segs_are_scored_in_physical_space(stack, tmp_path):
    expected, files = stack.truth(REFERENCE, PREDICTION), saved(stack, tmp_path)
    ml, both = stack.voxel_ml, REFERENCE & PREDICTION
    expected["specificity"] = ml[~REFERENCE & ~PREDICTION].sum() / ml[~REFERENCE].sum()
    expected["precision"] = ml[both].sum() / ml[PREDICTION].sum()
    expected["mcc"] = np.cov(REFERENCE.ravel(), PREDICTION.ravel(), aweights=ml.ravel())[0, 1] / np.sqrt(
        np.cov(REFERENCE.ravel(), aweights=ml.ravel()) * np.cov(PREDICTION.ravel(), aweights=ml.ravel())
    )
    result = segscore.evaluate(*files, metrics=list(expected))
    assert_scores(result.results.rows[0], expected)
    assert "irregular-grid" in codes(result)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha"])
def test_a_sheared_header_in_any_format_and_orientation(tmp_path, ending):
    stack = Stack(**STACKS["tilted"])
    reference = save(tmp_path / f"reference.{ending}", REFERENCE.astype(np.uint8), stack.affine)
    turned = nibabel.Nifti1Image(PREDICTION.astype(np.uint8), stack.affine).as_reoriented([[2, -1], [0, 1], [1, -1]])
    expected = stack.truth(REFERENCE, PREDICTION)
    for prediction in (turned, stack.save_seg(tmp_path / "seg.dcm", {"1": PREDICTION})):
        assert_scores(rows_of(reference, prediction, metrics=list(expected))["1"], expected)


def test_another_lattice_is_resampled_on_request(stack, tmp_path):
    reference = saved(stack, tmp_path)[0]
    affine = LPS @ nibabel.affines.from_matvec(np.diag([0.7, 0.9, 1.3]), (-5.03, -6.07, 47.11))
    voxels = blobs((12, 10, 11), 3)
    other = save(tmp_path / "other.nii.gz", voxels, affine)
    with pytest.raises(InputError, match="resample=True"):
        rows_of(reference, other)
    image = sitk.ReadImage(other)
    indices = [image.TransformPhysicalPointToIndex(at) for at in stack.lps(np.argwhere(np.ones(SHAPE))).tolist()]
    taken = [min(at) >= 0 and np.less(at, voxels.shape).all() and voxels[at] > 0 for at in indices]
    expected = stack.truth(REFERENCE, np.reshape(taken, SHAPE))
    assert_scores(rows_of(reference, other, resample=True, metrics=list(expected))["a"], expected)
    back = rows_of(other, reference, resample=True)["a"]
    assert back["prediction_volume_ml"] == pytest.approx(expected["reference_volume_ml"], rel=0.03)


def test_dose_statistics_are_weighted_by_volume(stack, tmp_path):
    planner = Stack(shape=(22, 30, 0), heights=(0, 9, 20, 23, 24, 40, 58, 61, 90), frame=stack.frame)
    planner.affine[:3, 3] += (2, 4, -20)

    def gray(lps):
        return 30 + lps @ (0.2, -0.1, 0.25)

    everywhere = planner.lps(np.argwhere(np.ones(planner.shape)))
    dose = planner.save_uneven_dose(tmp_path / "dose.dcm", gray(everywhere).reshape(planner.shape))
    doses, ml = gray(stack.lps(np.argwhere(REFERENCE))), stack.voxel_ml[REFERENCE]
    hottest = np.argsort(-doses)
    expected = {
        "reference_dmean": np.average(doses, weights=ml),
        "reference_dmax": doses.max(),
        "reference_v45gy": 100 * ml[doses >= 45].sum() / ml.sum(),
        "reference_d30": doses[hottest][np.searchsorted(np.cumsum(ml[hottest]), 0.3 * ml.sum())],
        "reference_d1cc": doses[hottest][np.searchsorted(np.cumsum(ml[hottest]), 1)],
    }
    result = segscore.evaluate(*saved(stack, tmp_path), dose=dose, metrics=list(expected))
    assert_scores(result.results.rows[0], expected, 1e-3)
    histogram = {row["dose_gy"]: row for row in result.details["dvh"].rows}
    assert histogram[0]["reference_ml"] == pytest.approx(ml.sum(), rel=1e-5)
    assert histogram[45]["reference_percent"] == pytest.approx(expected["reference_v45gy"], rel=1e-3)


def test_a_margin_is_exact_or_declined(stack, tmp_path):
    tumour, vessel = np.zeros((2, *SHAPE), bool)
    tumour[2:5, 2:6, 1:3] = vessel[8:11, 3:9, 5:9] = True
    path = stack.save_seg(tmp_path / "a.dcm", {"tumour": tumour, "vessel": vessel}, omit_empty=False)
    result = segscore.evaluate(path, path, metrics="reference_margin_to_vessel")
    margin = result.results.rows[0]["reference_margin_to_vessel"]
    if stack.tilt_degrees:
        assert isnan(margin) and "not-exact" in codes(result)
    else:
        assert margin == pytest.approx(np.hypot(3 * 0.8, 18.75 - 12.5))


def test_a_new_metric_is_declined_until_it_is_declared_exact(stack, tmp_path, monkeypatch):
    naive = Metric("naive", "Naive", "", "lower", 5.0, "", lambda pair: 9.0)
    monkeypatch.setitem(USER_METRICS, "naive", naive)
    reference, found = saved(stack, tmp_path)
    missed = stack.save_seg(tmp_path / "missed.dcm", {"a": REFERENCE & False}, omit_empty=False)
    for prediction in (found, missed):
        result = segscore.evaluate(reference, prediction, metrics="naive")
        assert isnan(result.results.rows[0]["naive"]) and "not-exact" in codes(result)
    assert rows_of(reference, found, metrics="naive", settings="preprocessing.isotropic_mm=1")["a"]["naive"] == 9


def test_every_metric_is_exact_or_declined(stack, tmp_path):
    names = [name for name, metric in METRICS.items() if not metric.needs]
    result = segscore.evaluate(*saved(stack, tmp_path), metrics=names)
    declined = {name for name, value in result.results.rows[0].items() if value != value}
    of_sections = {name for name in names if "vessel_" in name}
    assert declined - of_sections == (set() if stack.heights == EVEN else {"cldice", "centreline_found"})
    sagittal = segscore.evaluate(*saved(stack, tmp_path), metrics="apl", settings="slices.axis=sagittal")
    assert isnan(sagittal.results.rows[0]["apl"]) and "not-exact" in codes(sagittal)


def test_a_branch_is_as_long_as_it_truly_is(stack, tmp_path):
    line = np.zeros(SHAPE, bool)
    line[7, 8, 1:10] = True
    rows = segscore.evaluate(*saved(stack, tmp_path, line, line), metrics="branches").details["branches"].rows
    assert [row["length_mm"] for row in rows] == pytest.approx([stack.heights[9] - stack.heights[1]])


def test_a_users_metric_gets_only_what_is_true(stack, tmp_path):
    files, declare = saved(stack, tmp_path), segscore.metric(better="lower", failure=np.inf)

    def farthest(pair):
        return pair.distances.percentile(100)

    def step(pair):
        return pair.spacing[0]

    def count(pair):
        return pair.reference.sum()

    try:
        row = rows_of(*files, metrics=["hd", *(declare(each).__name__ for each in (farthest, step, count))])["a"]
    finally:
        USER_METRICS.clear()
    assert row["farthest"] == row["hd"] and isnan(row["step"])
    assert isnan(row["count"]) == (stack.heights != STACKS["tilted"]["heights"])


def test_isotropic_voxels_keep_the_volume_and_can_be_drawn(stack, tmp_path, command):
    files, series = saved(stack, tmp_path / "masks"), stack.save_series(tmp_path / "ct", 100 * REFERENCE)
    assert segscore.contour_figure(segscore.evaluate(*files)).axes[0].images
    result = segscore.evaluate(*files, image=series, settings="preprocessing.isotropic_mm=0.5")
    true_ml = stack.voxel_ml[REFERENCE].sum()
    assert result.results.rows[0]["reference_volume_ml"] == pytest.approx(true_ml, rel=0.03)
    assert segscore.contour_figure(result).axes[0].images
    assert command("evaluate", *files, "-o", tmp_path / "run")[0] == 0
    assert command("report", tmp_path / "run")[0] == 0


def test_an_exported_error_map_lies_where_the_masks_do(stack, tmp_path):
    run = segscore.evaluate_cohort(*saved(stack, tmp_path / "masks"), output=tmp_path / "run", report=False)
    image = sitk.ReadImage(segscore.export(run)[0])
    errors = sitk.GetArrayFromImage(image)
    in_reference = np.argwhere((errors == 1) | (errors == 2))
    centre = image.TransformContinuousIndexToPhysicalPoint(in_reference.mean(axis=0)[::-1])
    true_centre = np.average(stack.lps(np.argwhere(REFERENCE)), 0, stack.voxel_ml[REFERENCE])
    assert (np.abs(centre - true_centre) <= np.divide(image.GetSpacing(), 2)).all()
    volume_ml = len(in_reference) * np.prod(image.GetSpacing()) / 1000
    assert volume_ml == pytest.approx(stack.voxel_ml[REFERENCE].sum(), rel=0.1)


def test_clean_up_steps_work_in_millimetres(stack, tmp_path):
    files, padded = saved(stack, tmp_path), np.pad(PREDICTION, 1)
    inside, outside = (stack.lps(np.argwhere(side) - 1) for side in (padded, ~padded))
    kept = cdist(inside, outside).min(axis=1) > 1.3
    row = rows_of(*files, settings=["preprocessing.erode_mm=1.3", "preprocessing.apply_to=prediction"])["a"]
    assert row["prediction_volume_ml"] == pytest.approx(stack.voxel_ml[PREDICTION][kept].sum(), rel=1e-5)

    pieces = np.zeros(SHAPE, bool)
    pieces[1:4, 1:4, 9:11] = pieces[8:12, 8:11, 4:6] = True  # fewer voxels in the thick slices than in the thin
    labels = ndimage.label(pieces)[0]
    largest_ml = ndimage.sum(stack.voxel_ml, labels, [1, 2]).max()
    for setting in ("keep_largest=true", f"min_component_ml={0.99 * largest_ml}"):
        row = rows_of(*saved(stack, tmp_path, pieces, pieces), settings=f"preprocessing.{setting}")["a"]
        assert row["prediction_volume_ml"] == pytest.approx(largest_ml, rel=1e-5)


def test_lesions_and_hot_spots(stack, tmp_path):
    lesion, island = np.zeros((2, *SHAPE), bool)
    lesion[2:7, 2:8, 1:7] = island[12, 15, 10] = True
    metrics = ["hd", "false_volume_ml", "reference_diameter", "reference_axial_diameter", "slice_hd", "apl"]
    result = segscore.evaluate_cohort(
        *saved(stack, tmp_path, lesion, lesion | island), metrics=metrics, output=tmp_path / "run"
    )
    expected = {
        "false_volume_ml": stack.voxel_ml[island].sum(),
        "reference_diameter": pdist(stack.lps(np.argwhere(lesion))).max(),
        "reference_axial_diameter": np.hypot(4 * 0.8, 5 * 1.1),
        "slice_hd": 0,
        "apl": 0,
    }
    assert_scores(result.results.rows[0], expected)
    spot = result.details["hotspots"].rows[0]
    assert [spot[name] for name in ("x_mm", "y_mm", "z_mm")] == pytest.approx(
        stack.lps([(12, 15, 10)])[0] * (-1, -1, 1), abs=1e-4
    )
    assert [spot[name] for name in ("i", "j", "k", "distance_mm")] == [12, 15, 10, result.results.rows[0]["hd"]]


def test_what_lies_outside_all_regions_goes_to_the_truly_nearest(stack, tmp_path):
    regions = np.zeros((2, *SHAPE), bool)
    regions[0, 1:6, 2:7, 0:3] = regions[1, 8:14, 9:16, 6:9] = True
    path = stack.save_seg(tmp_path / "regions.dcm", {"low": regions[0], "high": regions[1]}, omit_empty=False)
    points = stack.lps(np.argwhere(REFERENCE))
    low, high = (cdist(points, stack.lps(np.argwhere(region))).min(axis=1) for region in regions)
    rows = segscore.evaluate(*saved(stack, tmp_path), regions=path).results.rows
    volumes = {row["region"]: row["reference_volume_ml"] for row in rows}
    assert volumes["low"] == pytest.approx(stack.voxel_ml[REFERENCE][low <= high].sum(), rel=1e-5)


def test_explain_knows_that_other_tools_take_the_grid_as_regular(stack, tmp_path):
    files = saved(stack, tmp_path)
    in_voxels = segscore.assd(REFERENCE, PREDICTION, spacing=1)
    as_regular = segscore.assd(REFERENCE, PREDICTION, spacing=(0.8, 1.1, 2.5))
    for value, mistake in ((in_voxels, "spacing ignored"), (as_regular, "grid taken as regular")):
        assert segscore.explain(*files, metric="assd", value=f"{value:.5f}").matches[0]["mistake"] == mistake


def test_raters_who_drew_on_different_slices(stack, tmp_path):
    masks = np.zeros((3, *SHAPE), bool)
    masks[0, 3:9, 3:9, 0:4] = masks[1, 4:9, 3:9, 1:8] = masks[2, 3:9, 4:9, 2:12] = True
    files = [stack.save_seg(tmp_path / f"{name}.dcm", {"a": mask}) for name, mask in zip("abc", masks, strict=True)]
    result = segscore.raters(files, output=tmp_path / "run")
    dice = [row["dice"] for row in result.run.details["rater_pairs"].rows]
    assert dice == pytest.approx([stack.truth(masks[a], masks[b])["dice"] for a, b in ((0, 1), (0, 2), (1, 2))])
