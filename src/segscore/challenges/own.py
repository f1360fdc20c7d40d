"""A challenge of one's own, whose official scores are the protocol's metrics under its rules for empty masks.

`official.csv` holds each score as it counts in a mean, while `results.csv` keeps infinite and empty cells. A failed
distance is the `empty.penalty`, or else the image's diagonal. No measured distance counts for more than that either. A
missing file fails every structure, even those that are absent, and so scores worse than an empty mask.

The leaderboard is segscore's usual one: methods are ranked for each structure and metric, and those ranks are averaged.
"""

from collections.abc import Sequence
from math import inf, isnan, nan

from segscore.challenges.challenge import Challenge, Values
from segscore.measures.pair import Pair
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import VOLUMES

OWN = "own"


def _value(metric: Metric, pair: Pair) -> float:
    """What the row stands for in a mean."""
    policy, value = pair.protocol.empty, metric.value(pair)
    if metric.better and pair.status == "absent":
        return metric.perfect if policy.absent == "perfect" else nan
    if pair.status == "error" and isnan(value) and not metric.is_of_reference:
        return 0.0 if metric.better == "higher" else inf  # or withholding a file would take a bad case out of the mean
    if metric.unit == "length" and metric.failure == inf:
        return min(value, policy.penalty or pair.scene.image_grid.diagonal)
    return value


def own_challenge(metrics: Sequence[Metric]) -> Challenge:
    scored = [metric for metric in metrics if metric.name not in VOLUMES] or metrics

    def score(pair: Pair) -> Values:
        return {metric.name: _value(metric, pair) for metric in scored}

    def worst(pair: Pair) -> Values:
        return {name: value for name, value in score(pair).items() if not isnan(value)}

    return Challenge(OWN, "this challenge", score=score, worst=worst, ranking=None, has_fixed_structures=False)
