from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import pdist
from support import mask_pairs

import segscore

COUNTS = ("lesions_found", "lesions_missed", "lesions_false")


def labelled(dense):
    labels, count = ndimage.label(dense, np.ones((3,) * dense.ndim))
    return [labels == number for number in range(1, count + 1)]


@given(mask_pairs())
def test_counts_and_panoptic_quality_equal_their_definition(pair):
    reference, noise, spacing = pair
    prediction = reference ^ (noise & np.roll(noise, 1, 0) & np.roll(noise, 2, 1))
    ours, theirs = labelled(reference), labelled(prediction)
    ious = [iou for a in ours for b in theirs if (iou := (a & b).sum() / (a | b).sum()) >= 0.51]
    options = {"spacing": spacing, "task": "lesion", "settings": {"lesions.min_iou": 0.51}}
    row = segscore.evaluate(reference, prediction, **options).results.rows[0]
    assert [row[name] for name in COUNTS] == [len(ious), len(ours) - len(ious), len(theirs) - len(ious)]
    assert row["panoptic_quality"] == pytest.approx(2 * sum(ious) / (len(ours) + len(theirs)))
    assert row["lesion_f1"] == pytest.approx(2 * len(ious) / (len(ours) + len(theirs)))


@given(mask_pairs(ndims=(3,)))
def test_diameters_equal_the_farthest_two_voxels_of_a_lesion(pair):
    reference, _, spacing = pair
    axial = int(np.argmax(spacing))

    def longest(points):
        return pdist(points * spacing).max(initial=0)

    lesions = [np.argwhere(lesion) for lesion in labelled(reference)]
    in_3d = max(min(spacing), *map(longest, lesions))
    in_plane = max(longest(points[points[:, axial] == index]) for points in lesions for index in set(points[:, axial]))
    row = segscore.evaluate(reference, reference, spacing=spacing, task="lesion").results.rows[0]
    assert row["reference_diameter"] == pytest.approx(in_3d)
    assert row["reference_axial_diameter"] == pytest.approx(max(in_plane, np.delete(spacing, axial).min()))


def test_each_lesion_has_a_row_and_one_prediction_serves_one_lesion():
    reference, prediction = np.zeros((2, 30, 4, 4), bool)
    reference[0:6] = reference[7:10] = prediction[0:10] = prediction[20:22] = True
    result = segscore.evaluate(reference, prediction, spacing=(1, 5, 5), task="lesion", settings={"lesions.min_iou": 0})
    rows = result.details["lesions"].rows
    assert [(row["status"], row["dice"]) for row in rows] == [("found", 0.75), ("missed", 0), ("false", 0)]
    assert [row["reference_volume_ml"] for row in rows] == pytest.approx([2.4, 1.2, 0])
    assert result.results.rows[0]["false_volume_ml"] == pytest.approx(0.8)


def test_instances_match_by_overlap_whatever_their_numbers_and_although_they_touch():
    reference = np.repeat([[1, 1, 2, 2, 3, 3, 0, 0]], 4, axis=0)
    prediction = np.repeat([[9, 9, 1, 1, 0, 0, 0, 255]], 4, axis=0)
    result = segscore.evaluate(reference, prediction, instances=True)
    (row,) = result.results.rows
    assert (row["structure"], *(row[name] for name in COUNTS)) == ("instances", 2, 1, 1)
    assert [lesion["lesion"] for lesion in result.details["lesions"].rows] == [1, 2, 3, 255]


def test_brats_rules_group_near_pieces_drop_tiny_lesions_and_penalise_false_ones():
    reference, prediction = np.zeros((2, 60, 12, 12), bool)
    reference[2:6, 2:6, 2:6] = reference[10:14, 2:6, 2:6] = True  # one lesion after three dilations
    prediction |= reference
    reference[30:33, 2:5, 2:5] = prediction[31, 3, 3] = True  # 27 mm³: dropped with its match
    prediction[50, 5, 5] = True

    def scores(rules):
        row = segscore.evaluate(
            reference, prediction, spacing=(1, 1, 1), settings={"lesions.rules": rules}
        ).results.rows[0]
        return [row[name] for name in (*COUNTS, "lesionwise_dice", "lesionwise_hd95")]

    assert scores("brats2023-gli") == [1, 0, 1, 0.5, 187]
    assert scores("brats2023-met")[:4] == [3, 0, 1, pytest.approx((2 + 2 / 28) / 4)]


def test_thousands_of_components_are_all_matched():
    reference = np.zeros((60, 60, 40), bool)
    reference[::3, ::3, ::3] = True
    row = segscore.evaluate(reference, reference, spacing=(1, 1, 1), task="lesion").results.rows[0]
    assert (row["lesions_found"], row["panoptic_quality"]) == (5600, 1)


def lesion_rows(reference, prediction, **settings):
    settings = {f"lesions.{name}": value for name, value in settings.items()}
    options = {"spacing": (1,) * reference.ndim, "metrics": ["lesion_f1"], "settings": settings}
    return segscore.evaluate(reference, prediction, **options).details["lesions"].rows


def test_unmatched_lesions_keep_their_best_overlap_and_splits_and_merges_are_marked():
    reference, prediction = np.zeros((2, 1, 60), bool)
    reference[0, 0:10] = prediction[0, 0:3] = prediction[0, 4:10] = True  # split
    reference[0, 20:23] = reference[0, 24:26] = prediction[0, 20:30] = True  # merged
    reference[0, 40:44] = prediction[0, 43:47] = reference[0, 55] = True
    rows = lesion_rows(np.repeat(reference, 2, 0), np.repeat(prediction, 2, 0))
    assert [(row["lesion"], row["status"], row["contact"]) for row in rows] == [
        *((1, "found", "split"), (2, "missed", "merge"), (3, "missed", "merge"), (4, "missed", "single")),
        *((5, "missed", "none"), (1, "false", "split"), (3, "false", "merge"), (4, "false", "single")),
    ]
    assert [row["partner"] for row in rows] == pytest.approx([2, 3, 3, 4, np.nan, 1, 2, 4], nan_ok=True)
    dice = [12 / 16, 6 / 13, 4 / 12, 2 / 8, 0, 6 / 13, 6 / 13, 2 / 8]
    assert [row["partner_dice"] for row in rows] == pytest.approx(dice)
    assert [row["partner_iou"] for row in rows] == pytest.approx([own / (2 - own) for own in dice])


def test_optimal_assignment_finds_a_lesion_that_the_best_overlap_would_rob():
    reference, prediction = np.zeros((2, 2, 20), bool)
    reference[:, 0:10] = reference[:, 11:14] = prediction[:, 0:2] = prediction[:, 3:13] = True
    assert [row["status"] for row in lesion_rows(reference, prediction, min_iou=0.1)] == ["found", "missed", "false"]
    rows = lesion_rows(reference, prediction, min_iou=0.1, matching="optimal")
    assert [(row["status"], row["partner"]) for row in rows] == [("found", 1), ("found", 2)]


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1, 0.25]))
def test_optimal_assignment_is_the_best_of_all_and_ignores_flips_and_numbers(seed, min_iou):
    reference, prediction = np.random.default_rng(seed).integers(0, 5, (2, 3, 4))
    ours, theirs = ([side == number for number in range(1, 5)] for side in (reference, prediction))
    ious = [[(a & b).sum() / max((a | b).sum(), 1) for b in theirs] for a in ours]
    sets = ([ious[a][b] for a, b in enumerate(order)] for order in permutations(range(4)))
    count, total = max((len(kept), sum(kept)) for own in sets for kept in [[i for i in own if i >= min_iou and i]])

    def found(*sides):
        rows = lesion_rows(*sides, instances=True, matching="optimal", min_iou=min_iou)
        return sorted((row["iou"], row["reference_volume_ml"]) for row in rows if row["status"] == "found")

    matches = found(reference, prediction)
    assert (len(matches), sum(iou for iou, _ in matches)) == (count, pytest.approx(total))
    assert found(np.array([0, 4, 2, 1, 3])[reference][::-1], np.array([0, 2, 3, 4, 1])[prediction][::-1]) == matches


@given(mask_pairs())
def test_any_overlap_compares_a_lesion_with_all_that_touches_it(pair):
    ours, theirs = map(labelled, pair[:2])
    touching = [sum((b for b in theirs if (a & b).any()), np.zeros_like(a)) for a in ours]
    dice = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(ours, touching, strict=True)]
    rows = lesion_rows(*pair[:2], matching="any")
    assert sorted(row["dice"] for row in rows if row["status"] != "false") == pytest.approx(sorted(dice))
    assert sum(row["status"] == "false" for row in rows) == sum(not (b & pair[0]).any() for b in theirs)


def test_under_the_brats_rules_an_empty_prediction_is_right_where_every_lesion_is_too_small():
    reference = np.zeros((12, 12, 12), bool)
    options = {"spacing": (1, 1, 1), "settings": {"lesions.rules": "brats2023-gli"}}
    for depth, wanted in (2, [1, 0]), (3, [0, 374]):  # 50 mm³, and then 75
        reference[:5, :5, :depth] = True
        result = segscore.evaluate(reference, np.zeros_like(reference), **options)
        means = {row["metric"]: row["mean"] for row in result.summary_sheet.rows}
        assert [result.results.rows[0][name] for name in ("lesionwise_dice", "lesionwise_hd95")] == wanted
        assert means["lesionwise_dice"] == wanted[0]


def test_the_scores_of_instances_from_their_sizes():
    reference, prediction = np.zeros((2, 1, 40), np.uint8)
    reference[0, :10], prediction[0, :9] = 1, 5  # an IoU of 0.9
    reference[0, 12:22], prediction[0, 12:18] = 2, 6  # of 0.6
    reference[0, 24:28], prediction[0, 27:30] = 3, 7  # of 1/6
    reference[0, 32:34], prediction[0, 36:39] = 4, 8
    wanted = {
        "aji": (9 + 6 + 1) / (10 + 10 + 6 + 2 + 3),
        "recognition_quality": 0.5,
        "segmentation_quality": 0.75,
        "panoptic_quality": 0.375,
        "missed_volume_ml": 6,
        "lesion_f1_at_0.1": 0.75,
        "lesion_f1_at_0.9": 0.25,
        "lesion_accuracy_at_0.6": 2 / 6,
        "panoptic_quality_at_0.75": 0.9 / 4,
    }
    sides = (np.pad(side, 1) for side in (reference, prediction))
    row = segscore.evaluate(*sides, instances=True, metrics=list(wanted)).results.rows[0]
    assert {name: row[name] for name in wanted} == pytest.approx(wanted)
    with pytest.raises(segscore.InputError, match="IoU above 1"):
        segscore.evaluate(reference, prediction, metrics="lesion_f1_at_75")
