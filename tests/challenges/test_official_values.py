"""Each preset against its rules on dense arrays, and against the values of the official code."""

import re

import numpy as np
import pytest
from challenge_oracles import ORACLES, expected, random_boxes, random_tree
from support import csv_rows, save_nifti

import segscore
from segscore.challenges.registry import CHALLENGES

MM = (1, 1, 1)


def official(result, sheet="official"):
    return {(row["structure"], row["metric"]): row["value"] for row in result.details[sheet].rows}


def scores(challenge, reference, prediction, spacing=MM, **options):
    return official(segscore.evaluate(reference, prediction, spacing=spacing, challenge=challenge, **options))


def masks_for(name, random):
    if name == "atm22":
        return random_tree(random, (30, 14, 22), 9)
    return random_boxes(random, (26, 7, 12) if name.startswith("brats202") else (12, 7, 9), ORACLES[name][1], 9)


def test_every_preset_has_its_rules_written_out():
    assert ORACLES.keys() == CHALLENGES.keys()


@pytest.mark.parametrize("name", ORACLES)
def test_a_preset_follows_its_rules_also_where_a_mask_is_empty(name):
    reference, prediction = masks_for(name, np.random.default_rng(len(name)))
    spacing = (0.4, 2.5, 1.0)
    for ours, theirs in (1, 1), (1, 0), (0, 1), (0, 0):
        sides = reference * ours, prediction * theirs
        assert scores(name, *sides, spacing) == pytest.approx(expected(name, *sides, spacing), abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("name", ["flare22", "wmh2017", "atm22"])
def test_a_rule_that_goes_by_array_index_follows_the_array_however_it_lies(name, tmp_path):
    random, spacing = np.random.default_rng(5), (0.7, 3.0, 1.0)
    sides = masks_for(name, random)
    wanted = pytest.approx(expected(name, *sides, spacing), abs=1e-6)
    for order in (0, 1, 2), (2, 0, 1), (1, 2, 0):
        in_memory = [np.ascontiguousarray(side.transpose(order)).transpose(np.argsort(order)) for side in sides]
        assert scores(name, *in_memory, spacing) == wanted
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[:, order] * random.choice([-1, 1], 3) * spacing
        files = [save_nifti(tmp_path / f"{n}.nii", side, affine=affine) for n, side in enumerate(sides)]
        assert scores(name, *files, None) == wanted


def test_a_distance_a_rounding_beyond_the_tolerance_is_outside_it():
    reference = np.zeros((12, 3, 3), np.uint8)
    reference[1, 1, 1] = 7
    prediction = np.roll(reference, 5, axis=0)
    assert scores("flare22", reference, prediction, (0.4, 1, 1))["RAG", "NSD"] == 0.5  # 5 × 0.4 in 32 bits is over 2
    assert scores("flare22", reference, np.roll(reference, 4, axis=0), (0.5, 1, 1))["RAG", "NSD"] == 1


def test_brats_2024_merges_lesions_through_the_first_that_they_touch_in_the_order_of_the_array():
    labels = np.zeros((30, 30, 3), np.uint8)
    labels[2:22, 20:22], labels[20:22, 2:14] = 1, 1  # two necrotic bars; which comes first depends on the axes
    labels[2:5, 22:25], labels[20:23, 14:20] = 3, 3  # one enhancing lesion on the first, and one between both
    found = [scores("brats2024-met", side, side)["ET", "Num_TP"] for side in (labels, labels.transpose(1, 0, 2))]
    assert found == [1, 2]


def test_brats_2024_gives_a_perfect_prediction_of_two_lesions_a_sensitivity_of_one():
    labels = np.zeros((30, 6, 6), np.uint8)
    labels[1:5, 1:5, 1:5] = labels[20:24, 1:5, 1:5] = 3
    values = scores("brats2024-gli", labels, labels)
    assert [values["ET", name] for name in ("Num_TP", "Sensitivity", "Specificity", "Legacy_HD95")] == [2, 1, 1, 0]


def test_wmh_cuts_a_soft_prediction_at_a_half():
    reference = np.zeros((8, 8, 4), np.float32)
    reference[2:6, 2:6], reference[6] = 1, 2
    assert scores("wmh2017", reference, np.where(reference > 0, 0.5, 0.49))["lesion", "DSC"] == 1


def test_hecktor_takes_a_prediction_on_another_field_of_view(tmp_path):
    reference = np.zeros((8, 8, 8), np.uint8)
    reference[4:] = 1
    moved = np.diag([1.0, 1, 2, 1])
    moved[0, 3] = 6
    files = (
        save_nifti(tmp_path / "r.nii", reference, (1, 1, 2)),
        save_nifti(tmp_path / "p.nii", reference * 0 + 1, affine=moved),
    )
    values = scores("hecktor2022", *files, None)
    assert (values["GTVp", "TP_mm3"], values["GTVp", "vol_sum_mm3"]) == (2 * 128, 2 * (256 + 128))


def test_a_binary_mask_is_one_instance_unless_it_is_to_be_split():
    mask = np.array([[1, 1, 0, 1], [0, 0, 0, 1]], np.uint8)
    result = segscore.evaluate(mask, mask, challenge="stardist")
    assert official(result)["instances", "n_true@0.5"] == 1
    assert "lesions.split_binary=true" in result.findings[0].message
    assert scores("stardist", mask, mask, None, settings="lesions.split_binary=true")["instances", "n_true@0.5"] == 2


def test_stardist_adds_up_the_images_before_it_takes_ratios():
    references = np.zeros((2, 6, 20), np.uint8)
    references[0, :2, :2], references[1] = 1, np.arange(20) // 5 + 1
    predictions = references * np.array([0, 1], np.uint8)[:, None, None]
    summary = official(
        segscore.evaluate(references, predictions, batched=True, challenge="stardist"), "official_summary"
    )
    wanted = {"tp": 4, "fn": 1, "recall": 0.8, "mean_true_score": 0.8, "panoptic_quality": 4 / 4.5}
    assert {name: summary["instances", f"{name}@0.5"] for name in wanted} == pytest.approx(wanted)


def labels_of(note):
    return ["1+2+4", "1+4", "4"] if note.startswith("regions") else re.findall(r"\w+=[\d+]+", note) or None


def test_the_values_of_the_official_codes_are_met(shared):
    """Each preset's first pair. `benchmarks/challenges.py` tries them all."""
    rows = csv_rows((shared / "expected" / "challenges.csv").read_text())
    for name in CHALLENGES.keys() & {row["challenge"] for row in rows}:
        first = next(row for row in rows if row["challenge"] == name)
        own = [row for row in rows if all(row[key] == first[key] for key in ("challenge", "reference", "prediction"))]
        files = [shared / "data" / first[role] for role in ("reference", "prediction")]
        found = scores(name, *files, None, labels=labels_of(first["labels"]))
        wanted = {(row["structure"], row["metric"]): float(row["value"]) for row in own}
        assert {key: found[key] for key in wanted} == pytest.approx(wanted, rel=1e-5, abs=1e-5, nan_ok=True), name


def test_the_official_means_over_cases_are_met(shared):
    cohorts = {}
    for row in csv_rows((shared / "expected" / "challenge-cohorts.csv").read_text()):
        key = row["challenge"], row["references"], row["predictions"], row["labels"]
        cohorts.setdefault(key, {})[row["structure"], row["metric"]] = float(row["value"])
    for (name, *sides, note), wanted in cohorts.items():
        files = [[shared / "data" / file for file in side.split()] for side in sides]
        labels = labels_of("regions" if ("(4,)", "Dice") in wanted else note)
        result = segscore.evaluate(*files, batched=True, challenge=name, labels=labels)
        assert official(result, "official_summary") == pytest.approx(wanted, rel=1e-5, nan_ok=True)
