"""Metrics of what a contour's error does to its dose figures.

Each statistic gives four columns, such as `reference_d95`, `prediction_d95`, `d95_difference` and `d95_error`. Methods
are ranked by the last. If only one contour gives a figure, the error is the largest possible: the grid's highest dose,
100% of the volume, or infinity for cm³. A failure changes all of its structure's constraints.
"""

import re
from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import TYPE_CHECKING

from segscore.base.types import Row
from segscore.measures.pair import Pair
from segscore.metrics import citations
from segscore.metrics.metric import ANY_GRID, Family, Metric, Table
from segscore.protocol.dose_terms import Statistic, gray_per, parse_statistic

if TYPE_CHECKING:
    from segscore.measures.dvh import PairDose

_LEVEL = r"\d+(?:\.\d+)?"
_IN_BRACKETS = r"\[(?:c?gy|%|cc)\]"
_DOSE = rf"(?:d(?:mean|max|min)|dc?{_LEVEL}(?:cc|%)?)(?:_cgy|_rel|{_IN_BRACKETS})?|(?:mean|max|min){_IN_BRACKETS}"
_VOLUME = rf"c?v{_LEVEL}(?:gy|cgy|pct|%)?(?:_?cc|{_IN_BRACKETS})?"
_STATISTIC = f"({_DOSE}|{_VOLUME})"
_UNITS = {"Gy": "Gy", "cGy": "cGy", "%": "%", "cc": "volume"}
_NO_LIMIT = "A change in dose that crosses no limit."
_SAME_DOSE = "An error where the dose is flat, and how the plan would have changed with the other contour."


def _dose(pair: Pair) -> "PairDose":
    from segscore.measures.dvh import PairDose

    return pair.derived(PairDose)


DVH = Table(
    "dvh",
    ("dose_gy", "reference_percent", "prediction_percent", "reference_ml", "prediction_ml"),
    lambda pair: _dose(pair).dvh_rows(),
    exact_on=ANY_GRID,
)
CONSTRAINTS = Table(
    "constraints",
    ("constraint", "reference_value", "prediction_value", "unit", "reference_result", "prediction_result", "changed"),
    lambda pair: _dose(pair).constraint_rows,
    exact_on=ANY_GRID,
)
_dose_metric = partial(Metric, table=DVH, by_region=False, needs="dose", exact_on=ANY_GRID)
_of_statistic = partial(_dose_metric, blind_to=_SAME_DOSE, citation=citations.MAYO)


def _statistic_in(column_part: str) -> Statistic:
    """A column's name leaves out the % of D0.5%."""
    return parse_statistic(re.sub(rf"^dc?{_LEVEL}(?=_cgy$|_rel$|$)", r"\g<0>%", column_part))


def _under_contour(name: str, side: str, spelt: str) -> Metric:
    statistic = _statistic_in(spelt)
    return _of_statistic(
        f"{side}_{statistic.name}",
        f"{'Reference' if side == 'reference' else 'Predicted'} {statistic.title}",
        _UNITS[statistic.unit],
        None,
        None,
        f"Within the {side}'s contour, {statistic.meaning}.",
        lambda pair: getattr(_dose(pair).values(statistic), side),
    )


def _largest_error(pair: Pair, statistic: Statistic) -> float:
    """What stands for a figure that the prediction does not give, so that failing never helps."""
    if pair.scene.dose is None:
        return nan
    if statistic.is_volume:
        return 100.0 if statistic.unit == "%" else inf
    return _dose(pair).highest_gy / gray_per(statistic.unit, pair.protocol.clinical.prescription_gy, statistic.title)


def _between_contours(name: str, spelt: str, kind: str | None) -> Metric:
    statistic = _statistic_in(spelt)

    def difference(pair: Pair) -> float:
        reference, prediction = _dose(pair).values(statistic)
        return prediction - reference

    def error(pair: Pair) -> float:
        reference, prediction = _dose(pair).values(statistic)
        lost = reference == reference and prediction != prediction
        return _largest_error(pair, statistic) if lost else abs(prediction - reference)

    name, title, unit = statistic.name, statistic.title, _UNITS[statistic.unit]
    if kind != "error":
        definition = f"The prediction's value minus the reference's, for {statistic.meaning}."
        return _of_statistic(f"{name}_difference", f"{title} difference", unit, None, None, definition, difference)
    definition = f"The absolute difference in {title}; the largest possible where only one contour gives a figure."
    worst = partial(_largest_error, statistic=statistic)
    return _of_statistic(f"{name}_error", f"{title} error", unit, "lower", None, definition, error, on_failure=worst)


def _counting(counts: Callable[[Row], bool]) -> Callable[[Pair], float]:
    def count(pair: Pair) -> float:
        known = [row for row in _dose(pair).constraint_rows if row["reference_result"] != "unknown"]
        return sum(map(counts, known)) if known else nan

    return count


def _going(before: str, after: str) -> Callable[[Pair], float]:
    return _counting(lambda row: (row["reference_result"], row["prediction_result"]) == (before, after))


def _all_constraints(pair: Pair) -> float:
    stated = pair.protocol.clinical.constraints_on(pair.match.name, pair.match.label)
    return len(stated) if stated and pair.scene.dose else nan


# fmt: off
METRICS = (
    _dose_metric("dose_coverage", "Dose coverage", "", None, None,
                 "The share of the contour that the dose grid covers; the smaller of the two contours' shares.",
                 lambda pair: _dose(pair).coverage, "Whether the dose is the right one."),
    _dose_metric("constraints_changed", "Constraints changed", "count", "lower", None,
                 "The stated dose constraints for which the prediction does not give the reference's answer.",
                 _counting(lambda row: bool(row["changed"])), _NO_LIMIT,
                 table=CONSTRAINTS, on_failure=_all_constraints),
    _dose_metric("constraints_broken", "Constraints broken", "count", None, None,
                 "The constraints that are met under the reference and broken under the prediction.",
                 _going("met", "broken"), _NO_LIMIT, table=CONSTRAINTS),
    _dose_metric("constraints_hidden", "Constraints hidden", "count", None, None,
                 "The constraints that are broken under the reference but seem met under the prediction.",
                 _going("broken", "met"), _NO_LIMIT, table=CONSTRAINTS),
)
# fmt: on
FAMILIES = (
    Family(f"(reference|prediction)_{_STATISTIC}", "reference_dmean", _under_contour),
    Family(f"{_STATISTIC}(?:_(difference|error))?", "d95_difference", _between_contours),
    Family(f"{_STATISTIC}(?:_(difference|error))?", "v20gy_error", _between_contours),
)
