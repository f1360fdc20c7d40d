"""An accumulator gives the numbers and refusals of one call of `evaluate` on all its batches."""

import doctest
import gc
import multiprocessing
import pickle
import weakref

import nibabel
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
    outcome,
    summary_means,
    varied_inputs,
)
from support import needs_fork

import segscore
from segscore import Accumulator, InputError
from segscore.metrics.registry import METRICS, USER_METRICS

pytestmark = pytest.mark.filterwarnings("ignore::segscore.SegscoreWarning")
REFERENCE, PREDICTION = label_batches(3, 7)


def accumulated(reference, prediction, size, **options):
    scores = Accumulator(**options)
    for first in range(0, len(reference), size):
        scores.update(reference[first : first + size], prediction[first : first + size])
    return scores


def assert_means_of_summary(means, run):
    expected = summary_means(run)
    if len(held := {row["structure"] for row in run.results.rows if row["status"] in ("ok", "missed")}) == 1:
        expected = {f"{name}/mean": expected[f"{name}/{min(held)}"] for name in run.results.metric_names} | expected
    assert means == pytest.approx({key: expected.get(key, np.nan) for key in means}, nan_ok=True)


@pytest.mark.parametrize("form", FORMS)
def test_batches_give_what_one_call_gives(form):
    first = list(FORMS).index(form)
    for seed, options in enumerate(OPTIONS[first % 4 :: 4], 100 * first):
        reference, prediction, options = varied_inputs(form, options, seed)
        expected = outcome(lambda: one_by_one(reference, prediction, **options))  # noqa: B023
        found = outcome(lambda: accumulated(reference, prediction, 2, **options).result())  # noqa: B023
        if isinstance(expected, str):  # it comes with the first batch that shows it, and speaks of what came so far
            assert isinstance(found, str), expected
        elif form == "a case of grey levels" and isinstance(found, str):  # the label maps before it cannot be cut now
            assert "other batches" in found
        else:
            assert_same_run(found, expected)
            assert_means_of_summary(accumulated(reference, prediction, 3, **options).compute(), expected)


@pytest.mark.parametrize("empty", [{}, {"empty.absent": "perfect"}, {"empty.failed": "exclude"}])
def test_every_metric_has_the_means_of_the_summary(empty):
    reference, prediction = label_batches(5, 3, (5, 12, 12))
    metrics = [name for name, metric in METRICS.items() if not metric.needs]
    options = {"metrics": metrics, "spacing": (2, 1, 1.5), "settings": empty}
    scores, expected = accumulated(reference, prediction, 2, **options), one_by_one(reference, prediction, **options)
    assert_same_run(scores.result(), expected)
    assert scores.compute().keys() >= summary_means(expected).keys()
    assert_means_of_summary(scores.compute(), expected)


def test_known_values():
    reference, prediction = np.zeros((2, 3, 30, 40), int)
    reference[:2, :10, :10], prediction[0, :10, 5:15], prediction[2, 0, 0] = 1, 1, 2
    means = accumulated(reference, prediction, 2, metrics="dice hd", names={"liver": 1, "cyst": 2, "rare": 3}).compute()
    expected = {"dice/liver": 0.25, "dice/cyst": 0, "dice/rare": np.nan, "dice/mean": 0.25}
    expected |= {"hd/liver": (5 + 50) / 2, "hd/cyst": 50, "hd/rare": np.nan, "hd/mean": 27.5}
    assert list(means) == list(expected) and means == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "options",
    [
        {"labels": [1, 2, 3]},
        {"labels": {"whole": [1, 2], "core": 3}},
        {"labels": [1, "b"], "names": {"a": 1, "b": 2, "c": 3}},
        {"names": {"background": 0, "a": 1, "b": 2, "void": 3}, "ignore_label": 3, "aliases": {"a": "z"}},
        {"names": {"both": [1, 2], "core": 3}},
        {"instances": True},
    ],
)
def test_declared_keys_are_there_before_any_case_and_in_every_epoch(options):
    scores = Accumulator(**options)
    keys = list(scores.compute())
    assert np.isnan(list(scores.compute().values())).all()
    for kept in (0, 1, 3):
        scores.update(REFERENCE * (kept >= REFERENCE), PREDICTION * (kept >= PREDICTION))
        assert list(scores.compute()) == keys
        scores.reset()


def test_channels_and_earlier_epochs_declare_keys_too():
    nothing = np.zeros_like(REFERENCE)
    from_logits = accumulated(nothing, logits_of(nothing), 4, one_hot="prediction", metrics="dice")
    from_labels = accumulated(REFERENCE, PREDICTION, 4, metrics="dice")
    from_labels.reset()
    from_labels.update(nothing, nothing)
    assert list(from_logits.compute()) == list(from_labels.compute()) == ["dice/1", "dice/2", "dice/3", "dice/mean"]


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_spacings_by_case_give_what_single_cases_give(shape):
    reference, prediction = label_batches(8, 6, shape)
    spacings = np.array([[3, 1, 2], [3, 1, 2], [1, 3, 0.5], [3, 1, 2], [9, 0.1, 9], [1, 1, 1]])[:, -len(shape) :]
    options = {"ignore_label": 3, "one_hot": "prediction", "metrics": "default tn"}
    together, alone = Accumulator(**options), Accumulator(**options)
    sides = reference[:, None], logits_of(prediction)
    together.update(*sides, spacing=spacings)
    for index, spacing in enumerate(spacings):
        alone.update(*(side[index : index + 1] for side in sides), spacing=spacing)
    assert_same_run(together.result(), alone.result())
    assert together.result().facts == alone.result().facts


def test_each_case_has_its_own_spacing():
    spacings = np.array([[1, 2], [1, 2], [3, 0.5], [1, 2], [0.1, 9], [2, 2], [2, 2]])
    scores = Accumulator(labels=[1, 2, 3], spacing=7)
    scores.update(REFERENCE, PREDICTION, spacing=spacings)
    images = [
        [
            nibabel.Nifti1Image(own.astype("u1"), np.diag([*size, 1, 1]))
            for own, size in zip(side, spacings, strict=True)
        ]
        for side in (REFERENCE, PREDICTION)
    ]
    assert scores.compute() == pytest.approx(accumulated(*images, 7, labels=[1, 2, 3]).compute())


@pytest.mark.parametrize("spacing", [0, (1, -1), (1, np.nan), np.ones((3, 2)), "thin", [[1, 2], [1]], (), (1, 2, 3, 4)])
def test_a_wrong_spacing_is_refused(spacing):
    with pytest.raises(InputError, match="spacing"):
        Accumulator().update(REFERENCE, PREDICTION, spacing=spacing)


def part(cases, named=True, **options):
    scores = Accumulator(metrics="dice hd95 lesion_f1", **options)
    if cases:
        scores.update(REFERENCE[cases], PREDICTION[cases], cases=np.array(cases) if named else None)
    return scores


def test_merging_counts_a_repeated_case_once():
    whole = part([])
    for cases in ([0, 1, 2, 3, 3], [], [4, 5, 6, 0]):
        whole.merge(pickle.loads(pickle.dumps(part(cases))))
    assert_same_run(whole.result(), part(list(range(7))).result())


def test_cases_without_names_are_numbered_through():
    whole = part([0, 1, 2], named=False)
    whole.merge(part([3, 4, 5, 6], named=False))
    assert_same_run(whole.result(), part(list(range(7))).result())


def test_a_name_cannot_hide_another_case_or_epoch():
    scores = part([0, 1])
    with pytest.raises(InputError, match=r"Call reset"):
        scores.update(REFERENCE[:3], REFERENCE[:3], cases=[0, 1, 2])
    with pytest.raises(InputError, match="a name of its own"):
        scores.update(REFERENCE[2:4], PREDICTION[2:4], cases=["patient", "patient"])
    other = part([])
    other.update(REFERENCE[2:4], PREDICTION[2:4], cases=[5, 1])
    with pytest.raises(InputError, match="different references are both called '1'"):
        scores.merge(other)
    with pytest.raises(InputError, match="some without"):
        scores.update(REFERENCE, PREDICTION)
    with pytest.raises(InputError, match="7 cases, so cases= needs as many names"):
        scores.update(REFERENCE, PREDICTION, cases="all")
    with pytest.raises(InputError, match="differ in tolerance"):
        scores.merge(part([2], tolerance=5))
    assert len(scores) == 2


def test_a_refused_batch_adds_nothing():
    scores, logits = Accumulator(one_hot="prediction"), logits_of(PREDICTION)
    scores.update(REFERENCE, logits)
    before = scores.compute()
    logits[5, 0, 0, 0] = np.nan
    with pytest.raises(InputError, match="In case 12: The prediction holds voxels that are NaN"):
        scores.update(REFERENCE, logits)
    assert scores.compute() == pytest.approx(before, nan_ok=True)


def test_a_case_that_later_batches_show_to_be_misread_is_not_passed_on():
    maps = np.zeros((2, 9, 9), int)
    maps[:, :3, :3], maps[1, 5:, 5:] = 255, 2
    assert_same_run(accumulated(maps[::-1], maps[::-1], 1).result(), one_by_one(maps[::-1], maps[::-1]))
    with pytest.raises(InputError, match=r"In case 0: .* Say what is meant with labels="):
        accumulated(maps, maps, 1).compute()
    assert_same_run(accumulated(maps, maps, 1, labels=[2, 255]).result(), one_by_one(maps, maps, labels=[2, 255]))


def test_probabilities_that_happen_to_be_whole_in_the_first_batch():
    soft = (PREDICTION > 0) * np.array([1, 1, 0.9, 0.8, 0.7, 0.6, 0.4])[:, None, None]
    found = accumulated(REFERENCE > 0, soft, 2, threshold=0.5).result()
    assert_same_run(found, one_by_one(REFERENCE > 0, soft, threshold=0.5))


def test_the_last_batch_alone():
    scores = accumulated(REFERENCE, PREDICTION, 4, labels=[1, 2, 3])
    alone = accumulated(REFERENCE[4:], PREDICTION[4:], 4, labels=[1, 2, 3])
    assert scores.last_batch().compute() == pytest.approx(alone.compute(), nan_ok=True)
    assert len(scores) == 7


def test_warnings_reach_whoever_only_computes():
    with pytest.warns(segscore.SegscoreWarning, match="label-absent"):
        accumulated(REFERENCE, PREDICTION, 4, labels=[1, 9]).compute()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Accumulator(spaceing=1), "Did you mean 'spacing'"),
        (lambda: Accumulator(include_background=False), "segscore.Accumulator has no option"),
        (lambda: Accumulator(image=REFERENCE), "takes no image="),
        (lambda: Accumulator().result(), "no case yet"),
        (lambda: Accumulator(labels={"mean": 1}).compute(), "another name"),
        (lambda: Accumulator().update(REFERENCE, PREDICTION[1:]), "7 cases and the prediction 6"),
    ],
)
def test_mistakes_are_explained(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_no_voxel_is_kept():
    noise = np.random.default_rng(0).integers(0, 3, (4, 100, 100))
    scores, kept = accumulated(noise, noise, 2, metrics="dice hd"), weakref.ref(noise)
    del noise
    gc.collect()
    assert kept() is None and len(pickle.dumps(scores)) < 10_000


def test_a_result_is_saved_as_a_run_and_replaces_none(tmp_path):
    scores = part([0, 1, 2, 3], spacing=0.5)
    scores.result().save(tmp_path / "run")
    assert segscore.load_run(tmp_path / "run").to_frame().equals(scores.result().to_frame())
    assert segscore.write_report(tmp_path / "run").stat().st_size
    with pytest.raises(InputError, match="overwrite=True"):
        part([4], spacing=0.5).result().save(tmp_path / "run")
    part([4], spacing=0.5).result().save(tmp_path / "run", overwrite=True)
    assert segscore.load_run(tmp_path / "run").results.names("case") == ["4"]


@needs_fork
def test_a_metric_of_ones_own_travels_to_another_process():
    @segscore.metric(better="lower", failure=99)
    def stray_voxels(pair):
        return (pair.prediction & ~pair.reference).sum()

    try:
        scores = accumulated(REFERENCE, PREDICTION, 3, metrics="stray_voxels")
        expected = summary_means(one_by_one(REFERENCE, PREDICTION, metrics="stray_voxels"))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(Accumulator.compute, [scores]).items() <= expected.items()
    finally:
        del USER_METRICS["stray_voxels"]


def test_the_example_of_its_help_runs():
    example = doctest.DocTestParser().get_doctest(Accumulator.__doc__, {}, "Accumulator", None, None)
    assert doctest.DocTestRunner().run(example) == (0, 6)


def test_the_methods_paragraph_says_that_logits_were_cut_at_zero():
    masks = np.zeros((2, 1, 12, 12))
    masks[..., 3:8, 3:8] = 1
    scores = segscore.Accumulator(one_hot=True, first_label=1, activation="sigmoid", threshold=0, metrics="dice")
    scores.update(masks, 6 * masks - 2.5)
    paragraph = segscore.compare(scores.result()).methods_paragraph()
    assert "Logits were thresholded at 0, which is a probability of 0.5." in paragraph
    assert "Probability maps" not in paragraph
