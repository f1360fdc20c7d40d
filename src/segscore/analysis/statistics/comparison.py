"""All that can be said of a run's methods, each part computed on first use."""

from collections.abc import Sequence

from segscore.analysis.detection.rates import detection_sheet
from segscore.analysis.statistics.agreement import agreement_sheet, ejection_agreement_sheet
from segscore.analysis.statistics.case_table import CaseTable
from segscore.analysis.statistics.cube import Part, ScoreCube
from segscore.analysis.statistics.paired_tests import refuse_too_many_tests, tests_sheet
from segscore.analysis.statistics.ranking import friedman_sheet, ranking_sheet
from segscore.analysis.statistics.spread import spread_sheet
from segscore.analysis.statistics.subgroups import subgroup_sheet
from segscore.analysis.statistics.summary import summary_sheet
from segscore.analysis.statistics.systematic import systematic_sheet
from segscore.base.errors import InputError, unknown_choice
from segscore.base.lazy import Remembering, lazy
from segscore.base.sheet import Sheet
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.runs.result import Result


class Comparison(Remembering):
    """`metrics` are those to tabulate, and to test and rank if they have a better direction."""

    def __init__(
        self,
        run: Result,
        metrics: Sequence[str] | None = None,
        *,
        baseline: str | None = None,
        cases: CaseTable | None = None,
        by: Sequence[str] = (),
    ) -> None:
        self.run, self.baseline, self.cases, self.by = run, baseline, cases, by
        self.cube = ScoreCube(run, cases.patients if cases else None)
        held = [metric.name for metric in self.cube.metrics]
        self.chosen = list(dict.fromkeys(run.results.metric(name).name for name in metrics or ()))
        for name in self.chosen:
            if name not in held:
                raise InputError(
                    f"The run has no {name}. Evaluate again with it in `--metrics=`, or choose from: {', '.join(held)}."
                )
        if baseline is not None and baseline not in self.cube.methods:
            raise unknown_choice("method", baseline, self.cube.methods)
        self.cube.metrics = [run.results.metric(name) for name in self.chosen or held]
        self.ranked = [metric for metric in self.cube.metrics if metric.better]

    @lazy
    def summary(self) -> Sheet:
        return summary_sheet(self.cube) if self.cases or self.chosen else self.run.summary_sheet

    def _ranked_among(self, metrics: Sequence[Metric]) -> list[Metric]:
        """By name, as another run has its own object for a user's metric."""
        names = {metric.name for metric in metrics}
        return [metric for metric in self.ranked if metric.name in names]

    @lazy
    def tests(self) -> Sheet:
        return self.tests_of(self.ranked)

    def tests_of(self, metrics: Sequence[Metric]) -> Sheet:
        """Only these metrics are tested, unless all tests are corrected together."""
        return self.derived(Comparison._tests_of, *self._ranked_among(metrics))

    def _tests_of(self, *asked: Metric) -> Sheet:
        refuse_too_many_tests(self.cube, self.ranked, self.baseline)
        if self.cube.settings.family == "all":
            sheets = [self.derived(Comparison._tests, *self.ranked)]
        else:
            sheets = [self.derived(Comparison._tests, metric) for metric in asked] or [self._tests()]
        names, places = {metric.name for metric in asked}, {part: n for n, part in enumerate(self.cube.parts)}
        rows = [row for sheet in sheets for row in sheet.rows if row["metric"] in names]
        rows.sort(key=lambda row: places[Part(str(row["structure"]), str(row.get("region", WHOLE)))])
        return Sheet(sheets[0].columns, rows)

    def _tests(self, *metrics: Metric) -> Sheet:
        return tests_sheet(self.cube, metrics, self.baseline)

    def significant(self, metric: Metric) -> set[tuple[object, ...]]:
        """The structure, region and set of two methods of each difference that survives the correction."""
        return self.derived(Comparison._significant, metric)

    def _significant(self, metric: Metric) -> set[tuple[object, ...]]:
        rows = (row for row in self.tests_of([metric]).rows if row["better"])
        return {(row["structure"], row.get("region"), frozenset((row["method_a"], row["method_b"]))) for row in rows}

    def is_contest(self, metrics: Sequence[Metric]) -> bool:
        """Whether any of these metrics has two methods to compare."""
        return any(self.tests_of([metric]).rows for metric in metrics)

    @lazy
    def ranking(self) -> Sheet:
        return self.ranking_of(self.ranked)

    def ranking_of(self, metrics: Sequence[Metric]) -> Sheet:
        return self.derived(Comparison._ranking, *self._ranked_among(metrics))

    def _ranking(self, *metrics: Metric) -> Sheet:
        return ranking_sheet(self.cube, metrics)

    @lazy
    def friedman(self) -> Sheet:
        return friedman_sheet(self.cube, self.ranked)

    @lazy
    def spread(self) -> Sheet:
        return spread_sheet(self.cube, self.ranked)

    @lazy
    def agreement(self) -> Sheet:
        return agreement_sheet(self.cube)

    @lazy
    def ejection(self) -> Sheet:
        return ejection_agreement_sheet(self.cube)

    @lazy
    def detection(self) -> Sheet:
        return detection_sheet(self.run, self.cases.patients if self.cases else None)

    @lazy
    def systematic(self) -> Sheet:
        return systematic_sheet(self.run, self.cases.patients if self.cases else None)

    @lazy
    def subgroups(self) -> Sheet:
        return subgroup_sheet(self.cube, self.by, self.cases)
