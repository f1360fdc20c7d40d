"""A batch that is scored at once gives what its cases give one by one."""

import numpy as np
import pytest
from batch_support import (
    FORMS,
    OPTIONS,
    SHAPES,
    assert_same_run,
    label_batches,
    logits_of,
    one_by_one,
    one_hot,
    outcome,
    varied_inputs,
)

import segscore
from segscore.kernels.highest_channel import BLOCK_VOXELS, highest_channels
from segscore.metrics.registry import FAMILIES, METRICS, find_metric
from segscore.protocol.convention import PRESETS
from segscore.runs import score_batch

STACKED = [name for name in [*METRICS, *(family.example for family in FAMILIES)] if find_metric(name).made_of]


def check(reference, prediction, **options):
    found = outcome(lambda: segscore.evaluate(reference, prediction, batched=True, **options))
    assert_same_run(found, outcome(lambda: one_by_one(reference, prediction, **options)))
    return found


@pytest.fixture
def only_stacks(monkeypatch):
    monkeypatch.setattr(score_batch, "score_case", None)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_under_every_option(form):
    for seed, options in enumerate(OPTIONS, 100 * list(FORMS).index(form)):
        reference, prediction, options = varied_inputs(form, options, seed)
        check(reference, prediction, **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_under_the_defaults(form):
    reference, prediction, declared = FORMS[form](*label_batches(3))
    check(reference, prediction, **declared)


@pytest.mark.parametrize("convention", PRESETS)
@pytest.mark.parametrize("shape", SHAPES[1:])
@pytest.mark.parametrize("ignore_label", [None, 3])
def test_every_metric_under_every_convention(convention, shape, ignore_label, only_stacks):
    seed = list(PRESETS).index(convention)
    options = {"spacing": (2.5, 0.7, 1.1)[-len(shape) :], "convention": convention, "ignore_label": ignore_label}
    assert not isinstance(check(*label_batches(seed, 3, shape), metrics=STACKED, **options), str)


@pytest.mark.parametrize("form", ["labels", "one channel", "-100 ignored", "logits", "softmax", "one-hot lists"])
@pytest.mark.parametrize("shape", [(20, 24), (6, 13, 14)])
def test_usual_input_takes_the_short_way(form, shape, only_stacks):
    reference, prediction, declared = FORMS[form](*label_batches(1, 4, shape))
    check(reference, prediction, spacing=1.5, names={"liver": 1}, **declared)


def test_a_search_never_ends_in_another_case(only_stacks):
    reference, prediction = np.zeros((2, 70, 9, 200), np.uint8)
    reference[:, 0, 0] = prediction[::2, 8, 199] = prediction[1::2, 0, 0] = 1
    reference[4, 6:, 190:] = 9  # the prediction is left with no surface
    reference[4, 8, 199], prediction[4, 7, 195], reference[4, 7, 195], prediction[4, 8, 199] = 9, 1, 0, 0
    distances = check(reference, prediction, metrics="hd", ignore_label=9, spacing=(40, 3)).results.numbers("hd")
    assert distances[:5].tolist() == [np.hypot(320, 597), 0, np.hypot(320, 597), 0, np.inf]


def test_channels_that_pass_for_slices_are_refused():
    masks = one_hot(label_batches(2)[0]).astype(np.uint8)
    assert "one-hot channels" in check(masks, masks, spacing=1)


def test_a_case_of_a_stack_can_be_drawn():
    reference, prediction = label_batches(3)
    found, expected = check(reference, prediction, labels=[1, 2]), one_by_one(reference, prediction, labels=[1, 2])
    for name, sketch in expected.sketches.items():
        ours, theirs = (own.scenes["prediction"].matches for own in (found.sketches[name], sketch))
        assert [m.prediction.runs.tolist() for m in ours] == [m.prediction.runs.tolist() for m in theirs]
    assert segscore.contour_figure(found).axes


@pytest.mark.parametrize("voxel_count", [1, BLOCK_VOXELS, 2 * BLOCK_VOXELS + 77])
def test_the_fused_argmax_is_numpys(voxel_count):
    scores = np.random.default_rng(0).integers(-3, 3, (5, voxel_count)).astype(np.float32)
    scores.flags.writeable = False
    winners, sample = np.empty(voxel_count, np.uint8), np.empty_like(scores[:, ::7])
    assert highest_channels(scores, winners, sample, 7) == (True, False)
    assert np.array_equal(winners, scores.argmax(0)) and np.array_equal(sample, scores[:, ::7])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_score_that_is_not_finite_is_refused(value):
    reference, prediction = label_batches(0)
    logits = logits_of(prediction)
    logits[3, 2, 19, 23] = value
    assert "In case 3: The prediction holds voxels that are NaN" in check(reference, logits, one_hot="prediction")
