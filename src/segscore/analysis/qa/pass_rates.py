"""How many of each method's contours of each structure break no limit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from segscore.analysis.qa.verdicts import Judgement
from segscore.analysis.statistics.estimates import share_interval
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.runs.result import Result
from segscore.runs.scores import is_whole

COLUMNS = (
    "method",
    "structure",
    "contours",
    "passed",
    "rate",
    "rate_low",
    "rate_high",
    "failed_outright",
    "unchecked",
    "not_drawn",
)
Groups = dict[tuple[str, str], list[Judgement]]


def by_structure_and_method(judged: Sequence[Judgement]) -> Groups:
    """In the order of the run's structures, and within each of its methods."""
    groups: dict[str, dict[str, list[Judgement]]] = {}
    for judgement in judged:
        row = judgement.contour.row
        groups.setdefault(str(row["structure"]), {}).setdefault(str(row["method"]), []).append(judgement)
    return {(structure, method): own for structure, by_method in groups.items() for method, own in by_method.items()}


def pass_rates(run: Result, judged: Sequence[Judgement]) -> Sheet:
    """The rows of `pass_rates.csv`. A contour that is missed or unreadable fails, and one not drawn does not count."""
    undrawn_rows = (row for row in run.results.rows if is_whole(row) and row["status"] == "not-drawn")
    undrawn = Counter((row["structure"], row["method"]) for row in undrawn_rows)
    rows: list[Row] = []
    for (structure, method), own in by_structure_and_method(judged).items():
        passed = sum(judgement.verdict != "review" for judgement in own)
        rate = passed / len(own)
        low, high = share_interval(np.array([rate]), np.array([len(own)]), run.protocol.statistics.confidence)
        unmeasured = sum(not judgement.contour.scored for judgement in own)
        cells = (
            method,
            structure,
            len(own),
            passed,
            rate,
            low.item(),
            high.item(),
            unmeasured,
            sum(judgement.is_unchecked for judgement in own),
            undrawn[structure, method],
        )
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return Sheet(COLUMNS, rows)
