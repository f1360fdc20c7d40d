"""A run as the subject of a report: its rows, with the statistics that every chart and table shares."""

from math import isnan

import numpy as np

from segscore.analysis.qa.saved_verdicts import saved_verdicts
from segscore.analysis.qa.verdicts import can_judge, judge
from segscore.analysis.statistics.case_table import CaseTable
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.statistics.summary import summary_sheet
from segscore.base.lazy import lazy
from segscore.base.types import Cell, Ints, Row, number_of
from segscore.base.wording import structure_title
from segscore.measures.regions import WHOLE
from segscore.metrics.columns import headline_metrics
from segscore.report.numbers import USUAL, metric_heading, number_text
from segscore.report.short_names import short_names
from segscore.report.tables.notes import confidence_text
from segscore.runs.result import Result
from segscore.runs.scores import KEY_COLUMNS, Key, key_of

HEADLINE_METRICS = 5  # how many are shown first


class Subject:
    def __init__(self, run: Result, case_table: CaseTable | None = None) -> None:
        self.run, self.scores = run, run.results
        self.comparison = Comparison(run, cases=case_table)
        self.of_raters = run.of_raters
        self.methods, self.cases, self.structures = map(self.scores.names, KEY_COLUMNS)
        self.compared = self.comparison.cube.methods  # those of the statistics, in which seeds are averaged
        self.ranked = [metric.name for metric in self.scores.metrics if metric.better]

    @lazy
    def headline(self) -> list[str]:
        usual = [metric.name for metric in headline_metrics(self.scores.metrics, HEADLINE_METRICS)]
        return list(dict.fromkeys(usual + (self.ranked or self.scores.metric_names)))[:HEADLINE_METRICS]

    @lazy
    def summary(self) -> dict[tuple[Cell, ...], Row]:
        """By method, structure, region and metric. Each seed of a method has rows too."""
        cube = self.comparison.cube
        of_seeds = summary_sheet(cube.seeds_apart()).rows if self.compared != self.methods else []
        return {
            (row["method"], row["structure"], row.get("region", WHOLE), row["metric"]): row
            for row in [*of_seeds, *self.comparison.summary.rows]
        }

    def standings(self, name: str) -> dict[str, float]:
        """Each method's mean or median over the whole run, the best first. Empty for a metric that is not ranked."""
        metric = self.scores.metric(name)
        if self.of_raters or not metric.better:
            return {}
        rows = {method: self.summary.get((method, self.overall, WHOLE, name)) for method in self.compared}
        values = {method: number_of(row[USUAL.centre(metric)]) for method, row in rows.items() if row}
        known = [(method, value) for method, value in values.items() if not isnan(value)]
        return dict(sorted(known, key=lambda entry: entry[1], reverse=metric.better == "higher"))

    @lazy
    def best_first(self) -> list[str]:
        """The compared methods, by the first metric that ranks them. Colours keep to the order that the user gave."""
        contested = (own for own in map(self.standings, self.headline) if len(own) > 1)
        return list(dict.fromkeys([*next(contested, ()), *self.compared]))

    @lazy
    def short_names(self) -> dict[str, str]:
        """Of the compared methods."""
        return short_names(self.compared)

    def place_of(self, method: str) -> int:
        """Among those that are compared. A seed has the place of its method."""
        return self.compared.index(self.comparison.cube.method_of.get(method, method))

    @lazy
    def row_places(self) -> Ints:
        """The place of each row's method."""
        return np.array(list(map(self.place_of, self.methods)))[self.scores.codes("method")]

    @lazy
    def overall(self) -> str:
        """The `structure` of the summary that stands for the whole run."""
        held = [str(row["structure"]) for row in self.summary.values() if row["ok"] or row["missed"]]
        return OVERALL if OVERALL in held else (held or self.structures)[0]

    @lazy
    def parts(self) -> dict[tuple[str, str], str]:
        """The title of each structure and region that has a score, but for the one that stands for the whole run."""
        held = ((str(structure), str(region)) for (_, structure, region, _), row in self.summary.items() if row["n"])
        return {part: self.part_title(*part) for part in held if part != (self.overall, WHOLE)}

    def part_title(self, structure: str, region: str) -> str:
        if region == WHOLE:
            return structure_title(structure)
        if len(self.structures) > 1:
            return f"{structure_title(structure)}: {region_title(region)}"
        return region_title(region)

    @lazy
    def _own_verdicts(self) -> dict[Key, Row]:
        return {key_of(row): row for row in judge(self.run).rows} if can_judge(self.run) else {}

    @lazy
    def qa(self) -> dict[Key, Row]:
        """Each contour's `category`, `verdict` and `reasons`: as `qa` last saved them, or under the run's limits."""
        saved = saved_verdicts(self.run)
        return {key: row | saved.get(row["contour_id"], {}) for key, row in self._own_verdicts.items()}

    @property
    def has_other_limits(self) -> bool:
        """Whether `qa` was given limits that change a verdict or its reasons."""
        return any(row["reasons"] != self._own_verdicts[key]["reasons"] for key, row in self.qa.items())

    @property
    def level(self) -> str:
        return confidence_text(self.comparison.cube)

    def unit(self, metric: str) -> str:
        return self.scores.unit(self.scores.metric(metric))

    def heading(self, metric: str) -> str:
        return metric_heading(self.scores.metric(metric), self.unit(metric))

    def text(self, metric: str, value: Cell) -> str:
        return number_text(self.scores.metric(metric), number_of(value))


def region_title(name: Cell) -> str:
    return f"region {name}" if str(name).isdecimal() else str(name)
