"""The official scores of a cohort: the rows of `official.csv` as arrays, and their means."""

from collections.abc import Iterable, Sequence

import numpy as np

from segscore.base.types import Floats, Row
from segscore.challenges.challenge import MEAN, Challenge, Mean


class OfficialScores:
    """Arrays of shape (method, structure, case), by metric. NaN marks what has no value."""

    def __init__(self, challenge: Challenge, rows: Sequence[Row]) -> None:
        self.challenge = challenge
        self.methods, self.structures, self.metrics = (
            list(dict.fromkeys(str(row[column]) for row in rows)) for column in ("method", "structure", "metric")
        )
        self.cases = list(dict.fromkeys((str(row["case"]), row.get("frame")) for row in rows))
        axes: list[Iterable[object]] = [self.metrics, self.methods, self.structures, self.cases]
        metric, method, structure, case = ({name: place for place, name in enumerate(names)} for names in axes)
        values = np.full((len(metric), len(method), len(structure), len(case)), np.nan)
        for row in rows:
            scan = case[row["case"], row.get("frame")]
            values[metric[row["metric"]], method[row["method"]], structure[row["structure"]], scan] = row["value"]
        self.series = dict(zip(self.metrics, values, strict=True))

    def over_cases(self, mean: Mean | None = None) -> dict[str, Floats]:
        """By metric, with the methods and the structures on the first two axes."""
        return self.challenge.over_cases(self.series, mean or mean_of_defined)

    def summary_rows(self) -> list[Row]:
        """Each method's score of each structure, and then their plain mean, which is undefined if any is."""
        summary, structures = self.over_cases(), self.structures
        if len(structures) > 1 or self.challenge.overall != MEAN:
            structures = [*structures, self.challenge.overall]
            summary = {name: np.column_stack([values, values.mean(axis=1)]) for name, values in summary.items()}
        return [
            {"method": method, "structure": structure, "metric": metric, "value": float(values[row, column])}
            for row, method in enumerate(self.methods)
            for column, structure in enumerate(structures)
            for metric, values in summary.items()
        ]


@np.errstate(invalid="ignore")
def mean_of_defined(values: Floats) -> Floats:
    """Along the last axis, skipping NaN."""
    return np.asarray(np.nansum(values, -1) / np.count_nonzero(~np.isnan(values), axis=-1))
