"""Which contours a report of bounded size shows."""

import random
from collections.abc import Collection
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from segscore.base.types import Bools
from segscore.runs.scores import Contour, Scores

THUMBNAILS = 6
SEED = 0
# Of each group, the first that the run has. Overlap misses a far, small error, and distance a thin, wide one.
_YARDSTICKS = (("dice", "iou", "nsd"), ("hd", "hd95", "assd"))
_VISIBLE = ("ok", "missed", "spurious")


class Worst(NamedTuple):
    row: int
    metric: str  # by which it is among the worst


def worst_rows(scores: Scores, count: int, among: Bools | bool = True) -> list[Worst]:
    """Each method's worst by overlap and by distance, in turn. Other contours come before the same one again."""
    names = [next((name for name in group if name in scores.metric_names), None) for group in _YARDSTICKS]
    ranked = [name for name in scores.metric_names if scores.metric(name).better]
    visible = scores.whole & among & np.isin(scores.status, _VISIBLE)
    queues = []
    for metric in map(scores.metric, [name for name in names if name] or ranked[:1]):
        fault = (scores.numbers(metric.name) - metric.perfect) * (1 if metric.better == "lower" else -1)
        candidates = np.flatnonzero(visible & (fault > 0 if (visible & (fault > 0)).any() else fault == 0))
        candidates = candidates[np.argsort(-fault[candidates], kind="stable")]
        methods = scores.codes("method")[candidates]
        queues += [
            iter([Worst(int(row), metric.name) for row in candidates[methods == method]])
            for method in dict.fromkeys(methods.tolist())
        ]
    fresh: dict[Contour, Worst] = {}
    again: dict[int, Worst] = {}
    while queues and len(fresh) < count:
        queue = queues.pop(0)
        for worst in queue:
            if fresh.setdefault(scores.contour(worst.row), worst) is worst:
                queues.append(queue)
                break
            if fresh[scores.contour(worst.row)].row != worst.row:
                again.setdefault(worst.row, worst)
    return [*fresh.values(), *again.values()][:count]


def visible_contours(scores: Scores) -> list[Contour]:
    """Those with a mask to draw."""
    visible = np.flatnonzero(scores.whole & np.isin(scores.status, (*_VISIBLE, "unpaired", "not-drawn")))
    return list(dict.fromkeys(map(scores.contour, visible.tolist())))


def by_importance(scores: Scores, named_cases: Collection[str], typical_count: int) -> list[Contour]:
    """Every contour with something to see: those of the named cases, then the worst, with a few random ones between."""
    everything = visible_contours(scores)
    worst = [scores.contour(found.row) for found in worst_rows(scores, len(everything))]
    # Systematic faults hide in typical cases.
    typical = random.Random(SEED).sample(everything, min(len(everything), typical_count))
    mixed = (contour for contour in chain(*zip_longest(worst[::2], worst[1::2], typical)) if contour)
    ordered = dict.fromkeys(chain(mixed, everything))
    return sorted(ordered, key=lambda contour: contour.case not in named_cases)
