"""A history as tables: its periods, and its changes.

There is a row for each `method`, `structure`, `metric` and `period`. Shares are fractions here.

- `baseline`, `software`: whether the run is part of the baseline; the versions that made its contours.
- `n`, `failed`: the patients with a value; the cases that were missed, spurious or not scored.
- `level`, `baseline_level`: the median, or the share unedited.
- `lower_limit`, `upper_limit`, `outside`: the control limits, and how many patients lie beyond them. For the share
  unedited, 1 if it does.
- `change`: `worse`, `better` or `changed`, against the baseline.

A row of the changes has its `verdict`, whether it is `current`, its `first` and `last` run, what it is held `against`,
the levels `before` and `after`, a corrected `p` of at least 0.001, and any `new_software` in its first run.
"""

from collections.abc import Sequence

import numpy as np

from segscore.analysis.trend.changes import Change
from segscore.analysis.trend.history import History, Series, known
from segscore.analysis.trend.levels import control_limits, level_of
from segscore.analysis.trend.quantities import UNEDITED
from segscore.base.sheet import Sheet
from segscore.base.types import Row

_KEYS = ("method", "structure", "metric")
PERIOD_COLUMNS = (
    *(*_KEYS, "period", "baseline", "software", "n", "failed"),
    *("level", "baseline_level", "lower_limit", "upper_limit", "outside", "change"),
)
CHANGE_COLUMNS = (*_KEYS, "verdict", "current", "first", "last", "against", "before", "after", "p", "new_software")


def period_sheet(history: History, changes: Sequence[Change]) -> Sheet:
    verdicts = {(own.series, period): own.verdict for own in changes if own.against is None for period in own.periods}
    rows: list[Row] = []
    for index, series in enumerate(history.series):
        usual = level_of(known(history.baseline[:, index]), series.quantity)
        for place, (period, limits) in enumerate(zip(history.periods, control_limits(history, index), strict=True)):
            values = known(period.values[:, index])
            level = level_of(values, series.quantity)
            held = np.array([level]) if series.quantity is UNEDITED else values
            outside = int(np.count_nonzero((held < limits.lower) | (held > limits.upper)))
            cells: Row = {
                "period": period.label,
                "baseline": period.is_baseline,
                "software": "; ".join(period.software.get(series.method, ())),
                "n": len(values),
                "failed": int(period.failures[index]),
                "level": level,
                "baseline_level": usual,
                "lower_limit": limits.lower,
                "upper_limit": limits.upper,
                "outside": None if np.isnan(limits.lower) else outside,
                "change": verdicts.get((index, place), ""),
            }
            rows.append(_keys(series) | cells)
    return Sheet(PERIOD_COLUMNS, rows)


def change_sheet(history: History, changes: Sequence[Change]) -> Sheet:
    labels = [period.label for period in history.periods]
    rows: list[Row] = []
    for change in changes:
        series = history.series[change.series]
        cells: Row = {
            "verdict": change.verdict,
            "current": change.is_current,
            "first": labels[change.periods[0]],
            "last": labels[change.periods[-1]],
            "against": "baseline" if change.against is None else labels[change.against],
            "before": change.before,
            "after": change.after,
            "p": change.p,
            "new_software": history.new_software(series.method).get(change.periods[0], ""),
        }
        rows.append(_keys(series) | cells)
    return Sheet(CHANGE_COLUMNS, rows)


def _keys(series: Series) -> Row:
    return dict(zip(_KEYS, (series.method, series.structure, series.quantity.name), strict=True))
