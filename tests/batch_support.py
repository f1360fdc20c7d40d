"""Batches as loops hand them over, and their scores case by case, against which all shortcuts are held."""

import numpy as np
import pytest

from segscore import InputError
from segscore.analysis.statistics.cube import OVERALL
from segscore.api.study import pair_study
from segscore.runs.run_cases import Workers, score_cases
from segscore.runs.score_case import Scoring


def boxes(random, count, shape, labels=(1, 2, 3)):
    """Label maps of a few boxes each, which may touch the border and each other. Some cases are empty."""
    maps = np.zeros((count, *shape), np.int64)
    for own in maps:
        for label in random.choice(labels, random.integers(0, 6)):
            low = random.integers(0, shape)
            own[tuple(map(slice, low, low + random.integers(1, np.add(shape, 3) // 2)))] = label
    return maps


def label_batches(seed, count=5, shape=(20, 24), labels=(1, 2, 3)):
    random = np.random.default_rng(seed)
    reference, islands = boxes(random, count, shape, labels), boxes(random, count, shape, labels)
    return reference, np.where(islands, islands, np.roll(reference, 1, axis=-1))


def one_hot(maps, classes=4):
    return np.moveaxis(np.eye(classes, dtype=np.float32)[maps], -1, 1).copy()


def logits_of(maps, classes=4):
    """Their argmax is `maps`, also in half precision."""
    masks = one_hot(maps, classes)
    return masks * 5 + np.random.default_rng(0).uniform(-2, 2, masks.shape).astype(np.float32)


OPTIONS = [
    {},
    {"labels": [2, 1, 7]},
    {"labels": {"whole": [1, 2, 3], "core": [1, 3]}, "tolerance": {"core": 0.5}},
    {"labels": ["swapped=1:2"], "tolerance": [1, 3]},
    {"labels": ["liver", "3"], "names": {"liver": 1, "spleen": 2}},
    {"labels": ["livre"], "names": {"liver": 1}},
    {"names": {"liver": 1, "spleen": 2, "unseen": 9}},
    {"names": {"both": [1, 2], "core": 3}, "aliases": {"core": "centre"}},
    {"names": {"a": 1, "b": 2}, "aliases": {"a": "c", "b": "c"}},
    {"ignore_label": 3},
    {"ignore_label": 2, "labels": [1, 3]},
    {"names": {"liver": 1, "void": 2}, "settings": {"preprocessing.ignore": ["void"]}},
    {"settings": {"preprocessing.keep_largest": True}},
    {"settings": {"slices.annotated_only": "structure"}},
    {"instances": True},
    {"background": 1},
    {"threshold": "none"},
    {"threshold": 0.5},
    {"activation": "sigmoid"},
    {"first_label": 1},
    {"same_grid": True, "resample": True},
    {"spacing": None},
]


def with_value(maps, label, value):
    return np.where(maps == label, value, maps)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


def with_last(batch, case):
    return np.concatenate([batch[:-1], np.broadcast_to(case, batch[-1:].shape)])


CHANNELS = {"one_hot": "prediction"}
FORMS = {
    "labels": lambda r, p: (r, p, {}),
    "narrow types": lambda r, p: (r.astype(np.uint8), p.astype(np.float32), {}),
    "binary": lambda r, p: (r > 1, p > 1, {}),
    "one channel": lambda r, p: (r[:, None], p, {}),
    "a last axis of one": lambda r, p: (r[..., None], p[..., None], {}),
    "Fortran order": lambda r, p: (np.asfortranarray(r), p[..., ::-1], {}),
    "lists": lambda r, p: (list(r), list(p), {}),
    "white": lambda r, p: ((r > 1) * 255, p > 1, {}),
    "255 among labels": lambda r, p: (with_value(r, 3, 255), with_value(p, 3, 255), {}),
    "255 ignored": lambda r, p: (with_value(r, 3, 255), with_value(p, 2, 255), {"ignore_label": 255}),
    "-100 ignored": lambda r, p: (with_value(r, 3, -100), p, {"ignore_label": -100}),
    "-1 undeclared": lambda r, p: (with_value(r, 3, -1), p, {}),
    "drifted": lambda r, p: (r + 1e-4, p, {}),
    "a full case": lambda r, p: (with_last(r, 3), with_last(p, 1), {}),
    "a case of grey levels": lambda r, p: (
        r,
        with_last(p, np.abs(np.arange(p[0].size) % 80 - 40).reshape(p[0].shape)),
        {},
    ),
    "other shapes": lambda r, p: (r, p.swapaxes(-1, -2), {}),
    "probabilities": lambda r, p: (r > 0, softmax(logits_of(p))[:, 1:2], {"threshold": 0.5}),
    "logits": lambda r, p: (r[:, None], logits_of(p), CHANNELS),
    "undeclared logits": lambda r, p: (r, logits_of(p), {}),
    "softmax": lambda r, p: (r, softmax(logits_of(p).astype(float)), CHANNELS),
    "log softmax": lambda r, p: (r, np.log(softmax(logits_of(p))), CHANNELS),
    "sigmoid outputs": lambda r, p: (r, 1 / (1 + np.exp(-logits_of(p))), CHANNELS),
    "negative logits": lambda r, p: (r, logits_of(p) - 6.5, CHANNELS),
    "tied logits": lambda r, p: (r, np.round(logits_of(p) / 8, 1).astype(np.float16), {"activation": "softmax"}),
    "NaN logits": lambda r, p: (r, with_last(logits_of(p), np.nan), CHANNELS),
    "channels last": lambda r, p: (r, np.moveaxis(logits_of(p), 1, -1).copy(), {"channel_axis": -1}),
    "channel axis 1": lambda r, p: (r, logits_of(p), {"channel_axis": 1}),
    "one-hot": lambda r, p: (one_hot(r), one_hot(p) > 0, {"one_hot": True}),
    "one-hot lists": lambda r, p: (list(r[:, None]), list(one_hot(p)), {"one_hot": True}),
    "overlapping channels": lambda r, p: (r, np.maximum(one_hot(p), one_hot(r)), CHANNELS),
    "no background channel": lambda r, p: (one_hot(r)[:, 1:], one_hot(p)[:, 1:], {"one_hot": True}),
}
SHAPES = (20, 24), (13, 40), (6, 13, 14)


def varied_inputs(form, options, seed):
    """A batch in this form, of a size and shape that the seed chooses, and all options for it."""
    random = np.random.default_rng(seed)
    count, shape = random.integers(1, 6), SHAPES[random.integers(len(SHAPES))]
    reference, prediction, declared = FORMS[form](*label_batches(seed, count, shape))
    usual = {"spacing": (2.5, 0.7, 1.1)[-len(shape) :], "metrics": "dice tn hd95 nsd"}
    return reference, prediction, usual | options | declared


def one_by_one(reference, prediction, **options):
    """The general way, which knows nothing of stacks."""
    study = pair_study(reference, prediction, options, batched=True)
    return score_cases(study.manifest, Scoring.of(study.protocol, strict=True), Workers(1))


def outcome(call):
    try:
        return call()
    except InputError as error:
        return str(error)


def assert_same_run(found, expected):
    if isinstance(expected, str) or isinstance(found, str):
        assert found == expected
        return
    assert found.results.columns == expected.results.columns
    for column in expected.results.columns:
        if column in expected.results.metric_names:  # another memory order adds distances up in another order
            np.testing.assert_allclose(found.results.numbers(column), expected.results.numbers(column), 1e-12, 1e-12)
        else:
            assert found.results.cells(column) == expected.results.cells(column), column
    assert found.findings == expected.findings
    assert {name: repr(sheet.rows) for name, sheet in found.details.items()} == {
        name: repr(sheet.rows) for name, sheet in expected.details.items()
    }
    diagonals = [[facts.diagonal for facts in run.facts.values()] for run in (found, expected)]
    assert diagonals[0] == pytest.approx(diagonals[1])


def summary_means(run):
    return {
        f"{row['metric']}/{row['structure'].replace(OVERALL, 'mean')}": row["mean"] for row in run.summary_sheet.rows
    }
