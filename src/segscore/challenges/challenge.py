"""What is declared about a benchmark."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

from immutabledict import immutabledict

from segscore.base.types import Floats
from segscore.measures.pair import Pair
from segscore.protocol.schema import Protocol

MEAN = "mean"
Values = dict[str, float]  # by the official name of the metric
Series = Mapping[str, Floats]  # by metric, with the cases on the last axis
Mean = Callable[[Floats], Floats]  # over the cases, skipping NaN; or the same in each bootstrap sample
Labels = Mapping[str, int | None]  # of a run's structures, by their names


class Caveat(NamedTuple):
    """An official rule that rewards a failure, or hides one."""

    code: str  # of the finding that says how often it did
    rule: str  # completes "The rule that ..."
    without: Callable[[Pair], Values]  # the values that it changes, as they would be without it


class Ranking(NamedTuple):
    """Methods are ranked on each metric's mean over the structures, and ordered by the mean of those ranks."""

    metrics: Mapping[str, Literal["higher", "lower"]]
    tie_break: tuple[str, str] | None = None  # a structure and one of the metrics
    is_official: bool = False  # whether the organisers' published code ranks like this


def plain_means(series: Series, mean: Mean) -> dict[str, Floats]:
    return {metric: mean(values) for metric, values in series.items()}


@dataclass(frozen=True)
class Challenge:
    """A protocol, and the way from a pair to the official columns."""

    name: str
    title: str
    _: KW_ONLY
    score: Callable[[Pair], Values]  # also where a mask is empty
    # For a prediction that is missing or unreadable: the worst that any could score. Other metrics are those of an
    # empty prediction.
    worst: Callable[[Pair], Values]
    ranking: Ranking | None  # None leaves it to the options of `compare`
    labels: Mapping[str, str] = immutabledict()  # the structures, as `--labels` spells their numbers
    parts: Mapping[str, str] = immutabledict()  # names for the labels that are scored only within a region
    has_fixed_structures: bool = True  # if not, `--labels` chooses any
    of_instances: bool = False
    has_ignore_label: bool = False
    resamples: bool = False  # other official codes compare the arrays index by index
    settings: Mapping[str, Any] = immutabledict()  # of the protocol, which the user's own override
    caveats: tuple[Caveat, ...] = ()
    over_cases: Callable[[Series, Mean], dict[str, Floats]] = plain_means
    overall: str = MEAN  # the name of the mean over structures. Under another, it is given for one structure too.
    shown: tuple[str, ...] = ()  # the metrics that a terminal shows, if not all
    # The official name of each structure by ours, where they differ.
    names: Callable[[Protocol, Labels], dict[str, str]] | None = None

    def structures(self, protocol: Protocol, scored: Labels) -> dict[str, str]:
        """The official name of each structure by ours. It is scored whether or not any mask holds it."""
        if self.names:
            return self.names(protocol, scored)
        return {name: name for name in (self.labels if self.labels and self.has_fixed_structures else scored)}
