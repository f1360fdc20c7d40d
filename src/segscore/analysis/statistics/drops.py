"""How much worse the same methods do on other test sets.

`mean_drop` and `median_drop` say how much worse a method is on a test set than on the first, so a positive drop is a
lower Dice or a longer distance. The sets are taken to hold different patients. To find each end of the interval, the
two estimates' margins on that side are squared and added, and the root is taken. With Student's intervals and sets of
like size, that is close to Welch's interval. The table shows the mean over structures, and `test-sets.csv` has each
structure.
"""

from collections.abc import Mapping
from math import hypot

from segscore.analysis.statistics.comparison import Comparison
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_in
from segscore.metrics.metric import Metric

CENTRES = ("mean", "median")
DROP_COLUMNS = tuple(f"{centre}_drop{end}" for centre in CENTRES for end in ("", "_low", "_high"))


def drops_sheet(test_sets: Mapping[str, Comparison]) -> Sheet:
    """The summary of each test set, with the drop from the first. A positive drop is for the worse."""
    first = next(iter(test_sets.values()))
    keys = ("method", *first.cube.part_columns, "metric")
    before = {tuple(map(row.get, keys)): row for row in first.summary.rows}
    rows = []
    for label, comparison in test_sets.items():
        for row in comparison.summary.rows:
            cells: Row = {"test_set": label, **row, **dict.fromkeys(DROP_COLUMNS)}
            metric, earlier = comparison.cube.scores.metric(row["metric"]), before.get(tuple(map(row.get, keys)))
            if comparison is not first and earlier and metric.better:
                cells |= _drops(metric, earlier, row)
            rows.append(cells)
    return Sheet(("test_set", *first.summary.columns, *DROP_COLUMNS), rows)


def _drops(metric: Metric, before: Row, after: Row) -> Row:
    """The cases are independent, so each end joins the two estimates' margins on that side in quadrature."""
    sides = (before, after) if metric.better == "higher" else (after, before)
    cells: Row = {}
    for centre in CENTRES:
        (first, first_low, first_high), (second, second_low, second_high) = (
            [number_in(row, centre + end) for end in ("", "_low", "_high")] for row in sides
        )
        drop = cells[f"{centre}_drop"] = first - second
        cells[f"{centre}_drop_low"] = drop - hypot(first - first_low, second_high - second)
        cells[f"{centre}_drop_high"] = drop + hypot(first_high - first, second - second_low)
    return cells
