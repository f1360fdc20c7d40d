"""The tables of scores for a paper, as plain text that any format can set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import inf, isnan
from typing import Literal, NamedTuple

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube
from segscore.analysis.statistics.merge_runs import relevant_differences, setting_text
from segscore.base.types import Cell, Row, number_of
from segscore.base.wording import listed
from segscore.metrics.columns import headline_metrics
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import DEFAULT_METRICS, VOLUMES
from segscore.report.numbers import (
    NOT_AVAILABLE,
    in_sentence,
    leads_with_median,
    metric_heading,
    summary_text,
)
from segscore.report.tables import notes
from segscore.runs.scores import FAILED, UNSCORED, is_whole

Statistic = Literal["auto", "mean", "median", "mean-ci", "median-ci"]
MAIN_METRICS = 3  # how many the main table has
METRICS_PER_TABLE = 4  # what fits a page's width
MARK = "*"
_Group = dict[Cell, dict[Cell, Row]]  # the rows of a summary, by metric and method


class Entry(NamedTuple):
    text: str
    bold: bool = False
    mark: str = ""  # set as a superscript


@dataclass
class PaperTable:
    """A row whose first entry is empty belongs to the group above it."""

    name: str
    caption: str
    headings: list[str]
    rows: list[list[Entry]]
    _: KW_ONLY
    notes: list[str] = field(default_factory=list)
    key_columns: int = 1  # leading columns of names, as against numbers

    def __post_init__(self) -> None:
        self.notes = [note for note in self.notes if note]
        for above, row in reversed(list(zip(self.rows, self.rows[1:], strict=False))):
            for column in range(self.key_columns - 1):
                if row[column] != above[column]:
                    break
                row[column] = Entry("")


def paper_tables(comparison: Comparison, statistic: Statistic = "auto") -> list[PaperTable]:
    """The main table, the supplementary ones, and one by segment if the run has regions."""
    rows, main = comparison.summary.rows, main_metrics(comparison)
    whole = [row for row in rows if is_whole(row)]
    segments = [row for row in rows if not is_whole(row)]
    builder = _Builder(comparison, statistic)
    return [
        *builder.tables("main", "Segmentation accuracy", ("structure",), whole, main),
        *builder.tables("supplementary", "Further metrics", ("structure",), whole, _further_metrics(comparison)),
        *builder.tables("segments", "Accuracy by segment", ("structure", "region"), segments, main),
    ]


def score_tables(comparison: Comparison, name: str, caption: str, scored: str) -> list[PaperTable]:
    """The main metrics without a contest, for raters. `scored` heads the column of methods."""
    builder = _Builder(comparison, "auto", marked=False)
    tables = builder.tables(name, caption, ("structure",), comparison.summary.rows, main_metrics(comparison))
    for table in tables:
        table.headings[1] = scored
    return tables


def subgroup_tables(comparison: Comparison, statistic: Statistic = "auto") -> list[PaperTable]:
    builder = _Builder(comparison, statistic, marked=False)
    whole = [row for row in comparison.subgroups.rows if is_whole(row)]
    rows = [row for row in whole if any(row[count] for count in ("ok", *FAILED, "n"))]
    tables = []
    for covariate in dict.fromkeys(row["covariate"] for row in rows):
        own = _by_structure(comparison.cube, (row for row in rows if row["covariate"] == covariate))
        caption = f"Accuracy by {str(covariate).replace('_', ' ')}"
        tables += builder.tables("subgroups", caption, ("structure", "group"), own, main_metrics(comparison))
    return tables


def robustness_tables(
    comparison: Comparison, others: Mapping[str, Comparison], statistic: Statistic = "auto"
) -> list[PaperTable]:
    """The main table's scores beside those of the same methods under other protocols."""
    if not others:
        return []
    rows: list[Row] = []
    changes = []
    builder = _Builder(comparison, statistic)
    for label, side in [("main", comparison), *others.items()]:
        whole = [row for row in side.summary.rows if is_whole(row)]
        rows += [row | {"analysis": label} for row in whole]
        builder.take_tests(side, label)
        differing = relevant_differences(comparison.run.protocol, side.run.protocol)
        texts = [f"{key} = {setting_text(new)} (main: {setting_text(old)})" for key, (old, new) in differing.items()]
        if side is not comparison:
            changes.append(f"{label}: {'; '.join(texts) or 'the same protocol as main'}.")
    keys, rows = ("structure", "analysis"), _by_structure(comparison.cube, rows)
    tables = builder.tables("robustness", "Robustness to the protocol", keys, rows, main_metrics(comparison))
    for table in tables:
        table.notes[:0] = changes
    return tables


def main_metrics(comparison: Comparison) -> list[Metric]:
    held = comparison.cube.metrics
    if comparison.chosen:
        return held
    others = [metric for metric in held if metric.name not in VOLUMES]
    return headline_metrics(held, MAIN_METRICS) or others[:MAIN_METRICS] or held


def _further_metrics(comparison: Comparison) -> list[Metric]:
    """The usual supplement, and whatever else was asked for by name or by task."""
    held, main = comparison.cube.metrics, main_metrics(comparison)
    has_defaults = set(DEFAULT_METRICS) <= {metric.name for metric in held}
    unasked = DEFAULT_METRICS if has_defaults else VOLUMES
    usual = sorted((metric for metric in held if metric.supplementary), key=lambda metric: not metric.better)
    asked = [metric for metric in held if not metric.supplementary and metric.name not in unasked]
    return [metric for metric in usual + asked if metric not in main]


def _by_structure(cube: ScoreCube, rows: Iterable[Row]) -> list[Row]:
    order = {part.structure: place for place, part in enumerate(cube.parts)} | {OVERALL: len(cube.parts) + 1}
    return sorted(rows, key=lambda row: order.get(str(row["structure"]), len(cube.parts)))


def key_entry(cell: Cell) -> Entry:
    return Entry(OVERALL.capitalize() if cell == OVERALL else str(cell))


class _Builder:
    """Sets rows of a summary as tables with one line per method."""

    def __init__(self, comparison: Comparison, statistic: Statistic, *, marked: bool = True) -> None:
        self.comparison, self.cube, self.statistic = comparison, comparison.cube, statistic
        self.marked = marked and bool(comparison.tests.rows)
        self._significant: set[tuple[object, ...]] = set()
        if self.marked:
            self.take_tests(comparison, None)

    def take_tests(self, comparison: Comparison, analysis: str | None) -> None:
        for row in comparison.tests.rows:
            if row["better"]:
                pair = frozenset((row["method_a"], row["method_b"]))
                self._significant.add((analysis, row["structure"], row.get("region"), row["metric"], pair))

    def tables(
        self, name: str, caption: str, keys: Sequence[str], rows: Sequence[Row], metrics: Sequence[Metric]
    ) -> list[PaperTable]:
        groups: dict[tuple[Cell, ...], _Group] = {}
        for row in rows:
            if row["n"] or not any(row[status] for status in UNSCORED):
                by_metric = groups.setdefault(tuple(row[key] for key in keys), {})
                by_metric.setdefault(row["metric"], {})[row["method"]] = row
        if not groups:
            return []
        measured = {row["metric"] for row in rows if row["n"]}
        metrics = [metric for metric in metrics if metric.name in measured] if measured else metrics
        chunks = [metrics[first : first + METRICS_PER_TABLE] for first in range(0, len(metrics), METRICS_PER_TABLE)]
        return [self._table(name, caption, keys, groups, chunk) for chunk in chunks]

    def _table(
        self,
        name: str,
        caption: str,
        keys: Sequence[str],
        groups: dict[tuple[Cell, ...], _Group],
        metrics: Sequence[Metric],
    ) -> PaperTable:
        lines = []
        for group, by_metric in groups.items():
            columns = [by_metric.get(metric.name, {}) for metric in metrics]
            entries = [self._entries(metric, column) for metric, column in zip(metrics, columns, strict=True)]
            for method in dict.fromkeys(method for column in columns for method in column):
                own = [column[method] for column in columns if method in column]
                numbers = (column.get(method, Entry(NOT_AVAILABLE)) for column in entries)
                lines.append([*map(key_entry, group), Entry(str(method)), *_case_counts(own), *numbers])
        headings = [*(key.capitalize() for key in keys), "Method", "n", "Failed"]
        headings += [metric_heading(metric, self.cube.scores.unit(metric)) for metric in metrics]
        caption = f"{caption}: {listed([in_sentence(metric.title) for metric in metrics])}."
        return PaperTable(name, caption, headings, lines, notes=self._notes(metrics), key_columns=len(keys) + 1)

    def _kind(self, metric: Metric) -> str:
        if self.statistic != "auto":
            return self.statistic
        return "median" if leads_with_median(metric) else "mean"

    def _best(self, metric: Metric, rows: Mapping[Cell, Row]) -> list[Cell]:
        """The methods to set in bold: none if all tie. Of equal medians, the better mean comes first."""
        if not (self.marked and metric.better):
            return []
        centre = self._kind(metric).removesuffix("-ci")
        sign = -1 if metric.better == "higher" else 1
        losses = {method: sign * number_of(row[centre]) for method, row in rows.items() if row["ok"]}
        least = min((loss for loss in losses.values() if not isnan(loss)), default=inf)
        best = [method for method, loss in losses.items() if loss == least]
        if least == inf or len(best) == len(rows):
            return []
        return sorted(best, key=lambda method: sign * number_of(rows[method]["mean"]))

    def _entries(self, metric: Metric, rows: Mapping[Cell, Row]) -> dict[Cell, Entry]:
        kind, best = self._kind(metric), self._best(metric, rows)
        rivals = best[:1] if self.comparison.baseline is None else [self.comparison.baseline]

        def entry(method: Cell, row: Row) -> Entry:
            place = row.get("analysis"), row["structure"], row.get("region"), metric.name
            differs = any((*place, frozenset((method, rival))) in self._significant for rival in rivals)
            mark = MARK if differs and self.marked else ""
            return Entry(summary_text(metric, row, kind), bold=method in best, mark=mark)

        return {method: entry(method, row) for method, row in rows.items()}

    def _forms_note(self, metrics: Sequence[Metric]) -> str:
        """Which statistic each metric is shown as."""
        interval = f"[{notes.confidence_text(self.cube)} CI]"
        forms = {
            "mean": "mean ± SD",
            "median": "median [IQR]",
            "mean-ci": f"mean {interval}",
            "median-ci": f"median {interval}",
        }
        sentences = []
        for kind, form in forms.items():
            if titles := [metric.title for metric in metrics if self._kind(metric) == kind]:
                sentences.append(f"{listed(titles)}: {form}.")
        return " ".join(sentences)

    def _notes(self, metrics: Sequence[Metric]) -> list[str]:
        cube = self.cube
        footnotes = [
            f"{self._forms_note(metrics)} n: {notes.sample_word(cube)}s with a score. "
            f"Failed: {cube.scores.scan_word}s with a failure.",
            notes.aggregation_note(cube),
        ]
        if self.statistic.endswith("-ci"):
            footnotes.append(notes.interval_note(cube))
        footnotes.append(notes.failure_note(cube))
        unranked = [in_sentence(metric.title) for metric in metrics if not metric.better]
        if self.marked and len(unranked) < len(metrics):
            rival = "the best value" if self.comparison.baseline is None else self.comparison.baseline
            marks = f"Bold: best value. {MARK} Differs significantly from {rival}. {notes.test_note(self.comparison)}"
            footnotes.append(f"{marks} {notes.too_few_note(self.comparison)}".strip())
        if self.marked and unranked:
            footnotes.append(f"Signed, one-sided or descriptive, and so not ranked: {listed(unranked)}.")
        return footnotes


def _case_counts(rows: Sequence[Row]) -> tuple[Entry, Entry]:
    """One method's n, as a range where its metrics differ in it, and its failures."""
    counts = {int(number_of(row["n"])) for row in rows} - {0}
    fewest, most = min(counts, default=0), max(counts, default=0)
    failed = sum(int(number_of(rows[0][status])) for status in FAILED)
    return Entry(str(most) if fewest == most else f"{fewest}–{most}"), Entry(str(failed))
