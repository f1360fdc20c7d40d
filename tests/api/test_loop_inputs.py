"""Batches as training loops really have them, where a guess per case would go wrong."""

import numpy as np
import pytest

import segscore
from segscore import Accumulator, InputError

pytestmark = pytest.mark.filterwarnings("ignore::segscore.SegscoreWarning")
LABELS = np.zeros((2, 32, 32), np.int64)
LABELS[:, 8:20, 8:20] = 1
ONE_HOT = np.stack([1 - LABELS, LABELS], 1)
LOGITS = ONE_HOT * 4.0 - 2.1


def means(*batches, spacing=1, metrics="dice", **options):
    scores = Accumulator(metrics=metrics, **options)
    for reference, prediction in batches:
        scores.update(reference, prediction, spacing=spacing)
    return scores.compute()


def test_logits_between_0_and_1_are_read_like_the_other_cases():
    scores = np.stack([LABELS[0] * 6 - 3.1, LABELS[1] * 0.5 + 0.2])[:, None]
    clear, doubtful = (LABELS[:1], scores[:1]), (LABELS[1:], scores[1:])
    expected = pytest.approx((1 + 2 * 144 / (144 + 1024)) / 2)
    assert means((LABELS, scores), activation="sigmoid")["dice/1"] == expected
    assert means(clear, doubtful, activation="sigmoid")["dice/1"] == expected
    assert means(doubtful, clear, activation="sigmoid", threshold=0)["dice/1"] == expected
    assert segscore.evaluate(LABELS, scores, batched=True, activation="sigmoid").to_frame()["dice"].mean() == expected
    with pytest.raises(InputError, match="logits or probabilities"):
        means(doubtful, clear, activation="sigmoid")


def test_a_few_binary_channels_are_not_taken_for_slices():
    reference = np.stack([LABELS, np.roll(LABELS, 5, 1)], 1)
    prediction = reference * [[[1]], [[0]]]
    with pytest.raises(InputError, match="holds 2 channels"):
        means((reference, prediction))
    assert means((reference, prediction), one_hot=True, first_label=1)["dice/mean"] == 0.5
    assert means((reference, prediction), spacing=(3, 1, 1))["dice/1"] == pytest.approx(2 / 3)


def test_class_0_is_scored_from_logits_as_from_their_argmax():
    options = {"background": {"reference": 255, "prediction": 255}}
    logits = np.roll(LOGITS, 3, 2)
    expected = {"dice/0": 1 - 36 / 880, "dice/1": 0.75, "dice/mean": (1.75 - 36 / 880) / 2}
    assert means((LABELS, logits), activation="softmax", **options) == pytest.approx(expected)
    assert means((LABELS, logits.argmax(1)), **options) == pytest.approx(expected)


def test_0_may_be_the_ignored_label():
    prediction = LABELS.copy()
    prediction[:, :8], prediction[:, 8:11] = 1, 0
    assert means((LABELS, prediction), ignore_label=0) == pytest.approx({"dice/1": 6 / 7, "dice/mean": 6 / 7})


@pytest.mark.parametrize("ignored", [255, -100])
def test_channels_may_hold_the_ignored_label(ignored):
    reference, prediction = ONE_HOT.copy(), ONE_HOT.copy()
    reference[:, :, :2], prediction[:, 0, :2], prediction[:, 1, :2] = ignored, 0, 1
    assert means((reference, prediction), one_hot=True, ignore_label=ignored) == {"dice/1": 1, "dice/mean": 1}


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_equal_logits_are_all_background(value):
    assert means((LABELS, np.full((2, 3, 32, 32), value)), activation="softmax")["dice/1"] == 0


def test_a_first_structure_may_fill_its_patch():
    full = np.stack([np.ones_like(LABELS), np.zeros_like(LABELS)], 1)
    assert means((full, full * 4 - 2.1), one_hot=True, activation="sigmoid")["dice/1"] == 1


def test_a_patch_may_have_fewer_slices_than_the_model_has_classes():
    logits = np.random.default_rng(0).normal(size=(1, 14, 12, 20, 20))
    assert means((logits.argmax(1), logits), activation="softmax")["dice/mean"] == 1


def test_a_tensor_with_one_spacing_for_each_case():
    torch = pytest.importorskip("torch")
    labels = np.concatenate([LABELS, LABELS])
    moved = np.roll(labels, 2, 1)
    assert means((labels, moved), spacing=torch.tensor([0.5, 2, 0.5, 2]), metrics="hd")["hd/1"] == 2.5
    with pytest.raises(InputError, match="for each case or for each axis"):
        means((LABELS, moved[:2]), spacing=torch.tensor([0.5, 2]), metrics="hd")


def test_a_plain_prediction_takes_the_geometry_of_a_square_metatensor():
    torch, data = pytest.importorskip("torch"), pytest.importorskip("monai.data")
    affines = [torch.diag(torch.tensor([size, 1.0, 1, 1])) for size in (0.5, 2)]
    labels = torch.tensor(LABELS[:, None])
    cases = [
        data.MetaTensor(own, affine, {"original_affine": affine}) for own, affine in zip(labels, affines, strict=True)
    ]
    moved = labels.roll(2, 2)
    for reference in (cases, data.list_data_collate(cases)):
        assert means((reference, moved), spacing=None, metrics="hd")["hd/1"] == 2.5
    with pytest.raises(InputError, match="the affine of one file"):
        means((torch.stack(cases), moved), spacing=None)
