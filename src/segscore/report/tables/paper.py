"""The tables of scores for a paper, as plain text that any format can set.

`--show` takes these names. With `--format csv` it prints the numbers behind a table.

- `main`: Dice, HD95 and ASSD, as far as the run has them, or the metrics of `--metrics`.
- `supplementary`: sensitivity, precision, boundary F1, RVD, and whatever a task or `--metrics` added to the run.
- `differences`: paired differences with intervals, effect sizes and p-values. Above 1,000 rows, it keeps the pairs with
  the method that ranks first.
- `ranking` and `leaderboard`: ranks and their stability, for each structure and metric, and over all.
- `friedman`: whether any of three or more methods differ.
- `agreement` and `ejection`: Bland-Altman bias and limits, and the ICC, of volumes, vessel diameters and ejection
  fractions.
- `systematic`: the mean signed distance by side.
- `detection`: lesions, pooled over the cohort. In a run with a lesion metric these tables come first.
- `segments`: the main metrics by region.
- `spread`: how the means change across seeds and folds.
- `subgroups`, `test-sets`, `robustness` and `non-inferiority`: for `--by`, `--test-sets`, `--robustness` and
  `--margins`.
- `official`: the scores of a challenge.
- `methods`: the paragraph for the methods section. It describes the other tables that are named, or else all.

Distances are given as median [IQR], as is any metric that can be infinite, and the rest as mean ± SD. The same
statistic decides what is bold, and is the one in which paired differences are given. `*` marks a significant difference
from the best, or from the `--baseline`. `Failed` counts missed, spurious and unscored cases. Footnotes state the
aggregation, the penalty, the test and the correction. A table holds up to four metrics, and further ones start another.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import groupby
from typing import NamedTuple

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube
from segscore.analysis.statistics.merge_runs import relevant_differences, setting_text
from segscore.base.types import Cell, Row, number_of
from segscore.base.wording import listed
from segscore.challenges.own import OWN
from segscore.metrics.columns import headline_metrics
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import DEFAULT_METRICS, VOLUMES
from segscore.report.numbers import NOT_AVAILABLE, USUAL, Style, in_sentence, metric_heading, summary_text
from segscore.report.tables import notes
from segscore.report.tables.standings import Standings, standings
from segscore.runs.scores import FAILED, UNSCORED, is_whole

MAIN_METRICS = 3  # how many the main table has
METRICS_PER_TABLE = 4  # what fits a page's width
MARK = "*"
_Group = dict[Cell, dict[Cell, Row]]  # the rows of a summary, by metric and method


class Entry(NamedTuple):
    text: str
    bold: bool = False
    mark: str = ""  # set as a superscript
    underlined: bool = False

    @property
    def width(self) -> float:
        """In print, roughly, and in digits."""
        narrow = sum(letter in " .,[]()fijlt" for letter in self.text)
        wide = sum(letter.isupper() or letter in "mw%" or not letter.isascii() for letter in self.text)
        return (len(self.text) - 0.4 * narrow + 0.6 * wide) * (1.15 if self.bold else 1)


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
    groups: list[str] = field(default_factory=list)  # if any: above each heading, the title that neighbours share
    metrics: Sequence[Metric] = ()  # those that it shows, for the methods paragraph to name
    analysis: list[str] = field(default_factory=list)  # what the methods paragraph says of how it was made

    def __post_init__(self) -> None:
        self.notes = [note for note in self.notes if note]
        for above, row in reversed(list(zip(self.rows, self.rows[1:], strict=False))):
            for column in range(self.key_columns - 1):
                if row[column] != above[column]:
                    break
                row[column] = Entry("")

    def column(self, place: int) -> list[Entry]:
        return [row[place] for row in self.rows]

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each group's title, and its number of columns."""
        return [(title, len(list(columns))) for title, columns in groupby(self.groups)]

    @property
    def flat_headings(self) -> list[str]:
        """For formats with one row of headings: a group's title stands before that of its first column."""
        headings, first = list(self.headings), 0
        for title, count in self.spans:
            if title:
                headings[first] = f"{title}: {headings[first]}"
            first += count
        return headings


def paper_tables(comparison: Comparison, style: Style = USUAL) -> list[PaperTable]:
    """The main table, the supplementary ones, and one by segment if the run has regions."""
    whole, builder = list(filter(is_whole, comparison.summary.rows)), _Builder(comparison, style)
    return [
        *builder.tables("main", "Segmentation accuracy", ("structure",), whole, main_metrics(comparison)),
        *builder.tables("supplementary", "Further metrics", ("structure",), whole, further_metrics(comparison)),
        *segment_tables(comparison, style),
    ]


def segment_tables(comparison: Comparison, style: Style) -> list[PaperTable]:
    rows, keys = [row for row in comparison.summary.rows if not is_whole(row)], ("structure", "region")
    tables = _Builder(comparison, style).tables("segments", "Accuracy by segment", keys, rows, main_metrics(comparison))
    is_found = comparison.run.protocol.regions.segments
    where = "segment, cut across the reference's centreline" if is_found else "region of a region map"
    for table in tables:
        table.analysis.append(f"Each structure was also scored within each {where}.")
    return tables


def score_tables(comparison: Comparison, name: str, caption: str, scored: str) -> list[PaperTable]:
    """The main metrics without a contest, for raters. `scored` heads the column of methods."""
    builder = _Builder(comparison, USUAL, marked=False)
    tables = builder.tables(name, caption, ("structure",), comparison.summary.rows, main_metrics(comparison))
    for table in tables:
        table.headings[1] = scored
    return tables


def subgroup_tables(comparison: Comparison, style: Style) -> list[PaperTable]:
    builder = _Builder(comparison, style, marked=False)
    whole = [row for row in comparison.subgroups.rows if is_whole(row)]
    rows = [row for row in whole if any(row[count] for count in ("ok", *FAILED, "n"))]
    titles = {row["covariate"]: str(row["covariate"]).replace("_", " ") for row in rows}
    tables = []
    for covariate, title in titles.items():
        own = _by_structure(comparison.cube, (row for row in rows if row["covariate"] == covariate))
        keys = ("structure", "group")
        tables += builder.tables("subgroups", f"Accuracy by {title}", keys, own, main_metrics(comparison))
    for table in tables:
        table.analysis.append(f"Subgroups by {listed(list(titles.values()))} were described, but not tested.")
    return tables


def robustness_tables(comparison: Comparison, others: Mapping[str, Comparison], style: Style) -> list[PaperTable]:
    """The main table's scores beside those of the same methods under other protocols."""
    if not others:
        return []
    rows: list[Row] = []
    changes, repeats = [], []
    for label, side in [("main", comparison), *others.items()]:
        rows += [row | {"analysis": label} for row in side.summary.rows if is_whole(row)]
    for label, side in others.items():
        differing = relevant_differences(comparison.run.protocol, side.run.protocol)
        texts = [f"{key} = {setting_text(new)} (main: {setting_text(old)})" for key, (old, new) in differing.items()]
        changes.append(f"{label}: {'; '.join(texts) or 'the same protocol as main'}.")
        settings = [notes.setting_phrase(key, new) for key, (_, new) in differing.items()]
        repeats.append(f"with {listed(settings) or 'the same protocol'} ({label})")
    keys, rows = ("structure", "analysis"), _by_structure(comparison.cube, rows)
    builder = _Builder(comparison, style, analyses=others)
    tables = builder.tables("robustness", "Robustness to the protocol", keys, rows, main_metrics(comparison))
    for table in tables:
        table.notes[:0] = changes
        table.analysis.append(f"To assess robustness, we repeated the analysis {', and '.join(repeats)}.")
    return tables


def main_metrics(comparison: Comparison) -> list[Metric]:
    held = comparison.cube.metrics
    if comparison.chosen:
        return held
    others = [metric for metric in held if metric.name not in VOLUMES]
    if comparison.run.protocol.challenge == OWN:  # its organisers have chosen
        return others or held
    return headline_metrics(held, MAIN_METRICS) or others[:MAIN_METRICS] or held


def further_metrics(comparison: Comparison) -> list[Metric]:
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


def method_entry(cube: ScoreCube, method: Cell) -> Entry:
    return Entry(str(method), mark=notes.IMPORTED_MARK if method in cube.imported else "")


@dataclass
class _Builder:
    """Sets rows of a summary as tables with one line per method."""

    comparison: Comparison
    style: Style
    _: KW_ONLY
    marked: bool = True
    analyses: Mapping[str, Comparison] = field(default_factory=dict)  # whose tests mark the rows of that `analysis`

    def __post_init__(self) -> None:
        self.cube = self.comparison.cube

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
                lines.append([*map(key_entry, group), method_entry(self.cube, method), *_case_counts(own), *numbers])
        headings = [*(key.capitalize() for key in keys), "Method", "n", "Failed"]
        headings += [metric_heading(metric, self.cube.scores.unit(metric), self.style) for metric in metrics]
        caption = f"{caption}: {listed([in_sentence(metric.title) for metric in metrics])}."
        return PaperTable(
            name,
            caption,
            headings,
            lines,
            notes=self._notes(metrics),
            key_columns=len(keys) + 1,
            metrics=metrics,
            analysis=notes.score_sentences(self.comparison, metrics, self.style, tested=self.marked),
        )

    def _entries(self, metric: Metric, rows: Mapping[Cell, Row]) -> dict[Cell, Entry]:
        ranks = Standings()
        if self.marked and rows:
            comparison = self.analyses.get(str(next(iter(rows.values())).get("analysis")), self.comparison)
            ranks = standings(comparison, metric, rows, self.style.centre(metric))
        return {
            method: Entry(
                summary_text(metric, row, self.style.kind(metric), self.style),
                bold=method in ranks.best,
                mark=MARK if method in ranks.differing else "",
            )
            for method, row in rows.items()
        }

    def _notes(self, metrics: Sequence[Metric]) -> list[str]:
        cube, comparison = self.cube, self.comparison
        footnotes = [
            f"{notes.forms_note(cube, metrics, self.style)} n: {notes.sample_word(cube)}s with a score. "
            f"Failed: {cube.scores.scan_word}s with a failure.",
            notes.aggregation_note(cube, metrics),
        ]
        if self.style.statistic.endswith("-ci"):
            footnotes += notes.interval_notes(cube, [self.style.centre(metrics[0])])
        footnotes += [notes.failure_note(cube, metrics), notes.no_reference_note(cube), notes.imported_note(cube)]
        unranked = [in_sentence(metric.title) for metric in metrics if not metric.better]
        if self.marked and comparison.is_contest(metrics):
            centres = " or ".join(dict.fromkeys(self.style.centre(metric) for metric in metrics if metric.better))
            marks = f"Bold: best {centres}. {MARK} Differs significantly from {comparison.baseline or 'the best'}."
            footnotes.append(f"{marks} {notes.test_footnote(comparison, metrics)}")
        if self.marked and unranked and len(cube.methods) > 1:
            footnotes.append(f"Signed, one-sided or descriptive, and so not ranked: {listed(unranked)}.")
        return footnotes


def _case_counts(rows: Sequence[Row]) -> tuple[Entry, Entry]:
    """One method's n, as a range where its metrics differ in it, and its failures."""
    counts = {int(number_of(row["n"])) for row in rows} - {0}
    fewest, most = min(counts, default=0), max(counts, default=0)
    failed = sum(int(number_of(rows[0][status])) for status in FAILED)
    return Entry(str(most) if fewest == most else f"{fewest}–{most}"), Entry(str(failed))
