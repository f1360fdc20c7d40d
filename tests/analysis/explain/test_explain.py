"""Numbers made elsewhere, rightly or with a mistake, must be traced to their cause."""

import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree
from support import SPACING, ball, csv_rows, edge_points, save_nifti

import segscore
from segscore.protocol.convention import PRESETS


def directed(reference, prediction, spacing):
    ours, theirs = edge_points(reference, spacing), edge_points(prediction, spacing)
    return KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]


def assd(reference, prediction, spacing):
    return np.concatenate(directed(reference, prediction, spacing)).mean()


def without_small(mask):
    labels = ndimage.label(mask, np.ones((3, 3, 3)))[0]
    return mask & (np.bincount(labels.ravel())[labels] >= 100)


def resampled_by_simpleitk(mask, spacing):
    image = sitk.GetImageFromArray(mask.T.astype(np.uint8))
    image.SetSpacing(spacing)
    size = [round(count * step) for count, step in zip(mask.shape, spacing, strict=True)]
    image = sitk.Resample(image, size, sitk.Transform(), sitk.sitkNearestNeighbor, (0, 0, 0), (1, 1, 1))
    return sitk.GetArrayFromImage(image).T > 0


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    """Part of a pancreas (label 2) on thick slices, cut by the image border, with three stray components."""
    images = [
        nibabel.load(shared / f"data/abdomen-8-organs/{side}/case_088.nii.gz") for side in ("reference", "DiceCE")
    ]
    arrays = [np.asarray(image.dataobj)[204:256, 212:280, 56:67] for image in images]
    spacing, folder = tuple(map(float, images[0].header.get_zooms())), tmp_path_factory.mktemp("real")
    return [save_nifti(folder / f"{n}.nii.gz", array, spacing) for n, array in enumerate(arrays)], arrays, spacing


def slice_mean(r, p, spacing):
    both = [k for k in range(r.shape[2]) if r[..., k].any() and p[..., k].any()]
    return np.mean([assd(r[..., k], p[..., k], spacing[:2]) for k in both])


# Each takes the two masks of label 2, the spacing and the two label maps.
PLANTED = [
    ("spacing ignored", "assd", lambda r, p, s, _: assd(r, p, (1, 1, 1))),
    ("spacing axes reversed", "assd", lambda r, p, s, _: assd(r, p, s[::-1])),
    ("labels merged", "assd", lambda r, p, s, maps: assd(maps[0] > 0, maps[1] > 0, s)),
    ("arguments swapped", "asd_reference_to_prediction", lambda r, p, s, _: directed(p, r, s)[0].mean()),
    ("arguments swapped", "rvd", lambda r, p, s, _: (r.sum() - p.sum()) / p.sum()),
    ("one direction only", "assd", lambda r, p, s, _: directed(r, p, s)[1].mean()),
    ("averaged slice by slice", "assd", lambda r, p, s, _: slice_mean(r, p, s)),
    ("small components removed", "assd", lambda r, p, s, _: assd(r, without_small(p), s)),
    ("resampled to 1 mm", "assd", lambda r, p, s, _: assd(*(resampled_by_simpleitk(m, s) for m in (r, p)), (1, 1, 1))),
    ("resampled to 1 mm", "assd", lambda r, p, s, _: assd(*(ndimage.zoom(m, s, order=0) for m in (r, p)), (1, 1, 1))),
    ("another metric", "assd", lambda r, p, s, _: np.mean([side.mean() for side in directed(r, p, s)])),
    ("spacing ignored and one direction only", "assd", lambda r, p, s, _: directed(r, p, (1, 1, 1))[1].mean()),
]


@pytest.mark.parametrize(("mistake", "metric", "compute"), PLANTED)
def test_each_planted_mistake_is_named_and_no_other(command, real, mistake, metric, compute):
    files, maps, spacing = real
    value = f"{compute(maps[0] == 2, maps[1] == 2, spacing, maps):.6f}"
    status, printed, said = command(
        "explain", *files, "--labels", 2, "--metric", metric, "--value", value, "--format", "csv"
    )
    found = {(row["mistake"], row["convention"]) for row in csv_rows(printed) if row["matches"] == "true"}
    assert (status, {cause for cause, _ in found}) == (0, {mistake})
    assert (mistake, "voxel") in found
    assert f"- structure 2, {mistake}" in said


# For each preset, a metric on which it stands apart from the default if any does.
TELLING = {"medpy": "hd95", "panoptica": "nsd", "plastimatch": "hd95", "pymia": "masd"}


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_s_value_is_traced_to_it(real, name):
    masks, metric = [side == 2 for side in real[1]], TELLING.get(name, "assd")
    value = segscore.evaluate(*masks, spacing=real[2], convention=name).results.rows[0][metric]
    found = segscore.explain(*masks, spacing=real[2], metric=metric, value=f"{value:.6f}", metrics=[metric])
    assert (name, "") in {(row["convention"], row["mistake"]) for row in found.matches}
    assert found.verdict[1].startswith("- structure 1, no mistake")
    assert name in found.verdict[1]


@pytest.fixture
def island(tmp_path):
    """A ball cut by the border, against a shifted ball with a far island of about 6% of its surface."""
    shape = (60, 30, 12)
    prediction = ball(shape, (9, 15, 12), 10, SPACING) | ball(shape, (42, 15, 12.5), 3, SPACING)
    masks = ball(shape, (8, 15, 12), 10, SPACING), prediction
    return [save_nifti(tmp_path / f"{name}.nii.gz", mask) for name, mask in zip("rp", masks, strict=True)]


def test_without_a_value_every_preset_is_shown_as_evaluate_gives_it(command, island):
    rows = json.loads(command("explain", *island, "--format", "json")[1])
    assert [(row["convention"], row["mistake"], row["matches"]) for row in rows] == [(n, "", False) for n in PRESETS]
    for row in rows:
        expected = segscore.evaluate(*island, convention=row["convention"]).results.rows[0]
        assert all(row[metric] == expected[metric] for metric in ("dice", "hd", "hd95", "assd", "masd", "nsd"))


def test_the_causes_that_are_present_are_put_in_words(command, island):
    text = " ".join(command("explain", *island)[1].split())
    for words in "Surface sizes.", "Directions.", "prediction has 1 component", "jumps", "Image border.", "Anisotropy.":
        assert words in text
    balls = (ball((20, 20, 20), (10, 10, 10), radius) for radius in (5, 6))
    causes = segscore.explain(*balls, spacing=(1, 1, 1)).reasons["1"]
    assert [cause.partition(".")[0] for cause in causes] == ["Surface sizes", "Directions"]


@pytest.mark.parametrize(
    ("typed", "matches"),
    [("0.7", True), ("0.70", False), ("0,67", True), ("66.7", True), ("66.7 %", True), (0.667, True), (0.666, False)],
)
def test_a_value_matches_to_the_digits_typed(typed, matches):
    found = segscore.explain(np.array([[1, 1], [0, 0]]), np.array([[1, 0], [0, 0]]), metric="dice", value=typed)
    assert found.rows[0]["dice"] == 2 / 3
    assert found.rows[0]["matches"] is matches


def test_dice_averaged_over_slices_or_structures_is_found_without_a_spacing():
    reference = np.zeros((7, 6, 6), int)
    reference[1:4, :3], reference[5, 4:] = 1, 2
    prediction = np.roll(reference, 1, axis=0) * (np.arange(6) > 0)
    assert reference[6].sum() == 0

    def causes(value):
        return {row["mistake"] for row in segscore.explain(reference, prediction, metric="dice", value=value).matches}

    # Label 1 has Dice 10/11 on two slices, 0 on two, and three slices are empty. Label 2 has Dice 0.
    assert causes(f"{(20 / 11 + 3) / 7:.5f}") == {"averaged slice by slice"}
    assert causes(f"{20 / 33 / 2:.5f}") == {"averaged over structures"}


def test_a_value_that_nothing_gives_is_said_to_be_so(command, island):
    status, printed, _ = command("explain", *island, "--metric", "hd95", "--value", "412.345")
    assert status == 0
    assert "No convention and no usual mistake gives HD95 = 412.345" in printed


def test_a_missed_structure_is_infinite_everywhere_and_explained():
    mask = ball((9, 9, 9), (4, 4, 4), 3)
    found = segscore.explain(mask, mask & False, spacing=SPACING, metric="hd95", value=374)
    assert [row["detail"] for row in found.matches] == ["BraTS 2023 GLI gives this to a missed structure"]
    assert {row["hd95"] for row in found.rows if "benchmark" not in row["mistake"]} == {np.inf}
    assert "BraTS gives 374" in found.reasons["1"][0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--value", "3"], "--metric"),
        (["--metric", "hd95", "--value", "nan"], "Cannot understand the value"),
        (["--metric", "msd"], "maximum"),
        (["--labels", "livr"], "'livr'"),
    ],
)
def test_bad_usage_is_refused(command, island, words, cause):
    status, _, said = command("explain", *island, *words)
    assert status == 2
    assert cause in said


def test_a_dose_metric_is_refused():
    mask = np.ones((4, 4), bool)
    with pytest.raises(segscore.InputError, match="needs dose"):
        segscore.explain(mask, mask, metric="dmean_error", value=1)
