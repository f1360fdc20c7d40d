"""Numbers and headings as people read them, in the terminal, in tables and in the report."""

from dataclasses import dataclass
from math import inf, isinf, isnan
from typing import Literal

from segscore.base.types import Cell, Row, number_of
from segscore.metrics.metric import Metric

NOT_AVAILABLE = "n/a"
Statistic = Literal["auto", "mean", "median", "mean-ci", "median-ci"]
Steps = tuple[tuple[float, int], ...]  # a number below this size has so many decimals; beyond the last step, none
_RATIO_STEPS: Steps = ((10, 3), (100, 2), (1000, 1))
_UNIT_STEPS: Steps = ((1e-300, 2), (0.1, 3), (10, 2), (100, 1))
_MEAN_COUNT_STEPS: Steps = ((100, 1),)
_SMALL_STEPS: Steps = tuple((10.0**-power, power + 3) for power in range(11, 1, -1))  # three significant digits
_NOISE = 1e-12  # what rounding leaves of 0


@dataclass(frozen=True)
class Style:
    """How a paper's tables give their numbers."""

    statistic: Statistic = "auto"
    percent: bool = False
    digits: int | None = None  # decimals

    def kind(self, metric: Metric) -> str:
        """`statistic`, with `auto` decided."""
        if self.statistic != "auto":
            return self.statistic
        return "median" if leads_with_median(metric) else "mean"

    def centre(self, metric: Metric) -> str:
        """The `mean` or `median` that is shown, that decides what is bold, and that paired differences are given as."""
        return self.kind(metric).removesuffix("-ci")

    def scale(self, metric: Metric | None) -> int:
        return 100 if self.percent and metric and is_ratio(metric) else 1


USUAL = Style()


def is_ratio(metric: Metric) -> bool:
    """Whether it can be given in percent. Of a user's metric, that is known only if it runs from 0 to 1."""
    if metric.of_user:
        return not metric.unit and {metric.perfect, metric.failure} == {0, 1}
    return not metric.unit and metric.name != "logit_dice" and not metric.name.endswith("_stage")


def decimal_steps(metric: Metric | None) -> Steps:
    """Three decimals for a ratio. Anything with a unit has two, and fewer as it grows. A count has none."""
    if metric and metric.of_user and metric.unit != "count":  # its scale may be any
        if metric.unit:
            return (_NOISE, 2), *_SMALL_STEPS, *_UNIT_STEPS[1:]
        return (_NOISE, 3), *_SMALL_STEPS, *_RATIO_STEPS
    if metric is None or not metric.unit:
        return _RATIO_STEPS
    return () if metric.unit == "count" else _UNIT_STEPS


def decimals_for(metric: Metric | None, size: float, style: Style, *, is_mean: bool) -> int:
    """A count has a decimal only if it `is_mean` of several."""
    if style.digits is not None:
        return style.digits
    steps = decimal_steps(metric) or (_MEAN_COUNT_STEPS if is_mean else ())
    decimals = next((decimals for limit, decimals in steps if size < limit), 0)
    return max(0, decimals - 2) if style.scale(metric) > 1 else decimals


def number_text(metric: Metric | None, value: Cell, style: Style = USUAL) -> str:
    number = number_of(value)
    if isnan(number):
        return NOT_AVAILABLE
    if isinf(number):
        return "∞" if number > 0 else "−∞"
    decimals = decimals_for(metric, abs(number), style, is_mean=not number.is_integer())
    return f"{number * style.scale(metric):z.{decimals}f}".replace("-", "−")


def summary_text(metric: Metric, row: Row, kind: str, style: Style = USUAL) -> str:
    """A row of a summary as `mean` ± SD or `median` [IQR], or as `mean-ci` or `median-ci` with its interval."""
    centre = kind.removesuffix("-ci")
    if kind == "mean":
        mean, sd = number_text(metric, row["mean"], style), number_text(metric, row["sd"], style)
        return mean if sd == NOT_AVAILABLE else f"{mean} ± {sd}"
    if row["n"] == 1:
        return number_text(metric, row[centre], style)
    low, high = ("q1", "q3") if kind == "median" else (f"{centre}_low", f"{centre}_high")
    return interval_text(metric, row[centre], row[low], row[high], style)


def interval_text(metric: Metric | None, centre: Cell, low: Cell, high: Cell, style: Style = USUAL) -> str:
    texts = [number_text(metric, value, style) for value in (centre, low, high)]
    return texts[0] if NOT_AVAILABLE in texts else "{} [{}, {}]".format(*texts)


def points_text(value: Cell) -> str:
    """A percentage, or a difference of two."""
    number = number_of(value)
    return NOT_AVAILABLE if isnan(number) else f"{number:z.1f}".replace("-", "−")


def p_text(p: Cell) -> str:
    number = number_of(p)
    if isnan(number):
        return NOT_AVAILABLE
    return "<0.001" if number < 0.001 else f"{number:.3f}"


def metric_heading(metric: Metric, unit: str, style: Style = USUAL) -> str:
    unit = "%" if style.scale(metric) > 1 else unit
    return f"{metric.title} ({unit})" if unit else metric.title


def leads_with_median(metric: Metric) -> bool:
    """Distances are skewed, and like all metrics that can be infinite, they have no mean without a penalty."""
    return metric.unit == "length" or metric.failure in (inf, -inf) or bool(metric.better and metric.failure is None)


def in_sentence(title: str) -> str:
    """A metric's title in lower case, unless it starts with a name or an abbreviation."""
    word = title.split()[0]
    is_plain_word = word[1:].replace("-", "").isalpha() and word[1:].islower()
    if is_plain_word and word not in ("Dice", "Betti", "Dmean", "Dmax", "Dmin"):
        return title[0].lower() + title[1:]
    return title
