"""The table that papers print: methods as rows, and structures as columns.

`--layout wide` has methods as rows, and the structures and their mean as columns. An arrow says which way is better.
The best value is bold and the second underlined, both judged before rounding. If the table is narrow enough, every
structure shows its SD or IQR. Otherwise only the column of the mean does. Metrics stand side by side while they fit,
and a table holds about 12 structures in percent.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import NamedTuple

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube, is_tally
from segscore.base.types import Cell, Row, number_of
from segscore.base.wording import counted, listed, structure_title
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.report.numbers import (
    NOT_AVAILABLE,
    Style,
    decimals_for,
    in_sentence,
    metric_heading,
    number_text,
    summary_text,
)
from segscore.report.tables import notes
from segscore.report.tables.paper import MARK, Entry, PaperTable, further_metrics, main_metrics, method_entry
from segscore.report.tables.standings import standings
from segscore.runs.scores import FAILED, is_whole

# In digits: what 122 mm hold in 8-point type, and the space between two columns.
LINE_DIGITS, GAP_DIGITS = 86, 1.3
_MOST_FAILING_NAMED = 3
ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


class Column(NamedTuple):
    group: str
    heading: str
    entries: list[Entry]  # one for each method
    metric: Metric
    has_spread: bool = True


def wide_tables(comparison: Comparison, style: Style) -> list[PaperTable]:
    """The main and the supplementary metrics, side by side as far as a line holds them."""
    by_metric = summary_by_metric(comparison)
    names = [method_entry(comparison.cube, method) for method in comparison.cube.methods]
    tables = []
    for name, metrics in (("main", main_metrics(comparison)), ("supplementary", further_metrics(comparison))):
        groups = [_columns(comparison, metric, by_metric.get(metric.name, {}), style, names) for metric in metrics]
        tables += [_table(comparison, name, names, block, style) for block in blocks(names, groups)]
    return tables


def summary_by_metric(comparison: Comparison) -> dict[Cell, dict[Cell, dict[Cell, Row]]]:
    """The rows of whole structures, by metric, structure and method."""
    by_metric: dict[Cell, dict[Cell, dict[Cell, Row]]] = {}
    for row in filter(is_whole, comparison.summary.rows):
        by_metric.setdefault(row["metric"], {}).setdefault(row["structure"], {})[row["method"]] = row
    return by_metric


def with_even_digits(style: Style, metric: Metric, rows: Sequence[Row]) -> Style:
    """One number of decimals for all of a metric's columns: that of its larger values."""
    sizes = sorted(abs(size) for row in rows if isfinite(size := number_of(row[style.centre(metric)]))) or [1]
    return replace(style, digits=decimals_for(metric, sizes[3 * len(sizes) // 4], style, is_mean=True))


def arrow_heading(comparison: Comparison, metric: Metric, style: Style) -> str:
    return metric_heading(metric, comparison.cube.scores.unit(metric), style) + ARROWS[metric.better]


def marked_entries(
    comparison: Comparison, metric: Metric, rows: Mapping[Cell, Row], style: Style, *, with_spread: bool = True
) -> dict[Cell, Entry]:
    """By method, from their rows for one structure."""
    centre = style.centre(metric)
    ranks = standings(comparison, metric, rows, centre)
    return {
        method: Entry(
            summary_text(metric, row, style.kind(metric), style)
            if with_spread
            else number_text(metric, row[centre], style),
            bold=method in ranks.best,
            mark=MARK if method in ranks.differing else "",
            underlined=method in ranks.second,
        )
        for method, row in rows.items()
    }


def _columns(
    comparison: Comparison, metric: Metric, by_structure: dict[Cell, dict[Cell, Row]], style: Style, names: list[Entry]
) -> list[Column]:
    """Each structure has its spread if a line holds that. The mean over structures always has."""
    shown = {name: rows for name, rows in by_structure.items() if any(row["n"] for row in rows.values())}
    style = with_even_digits(style, metric, [row for rows in shown.values() for row in rows.values()])
    title, methods = arrow_heading(comparison, metric, style), comparison.cube.methods

    def column(structure: Cell, with_spread: bool) -> Column:
        by_method = marked_entries(comparison, metric, shown[structure], style, with_spread=with_spread)
        entries = [by_method.get(method, Entry(NOT_AVAILABLE)) for method in methods]
        if len(comparison.cube.scores.names("structure")) == 1:
            return Column("", title, entries, metric)
        return Column(title, _structure_heading(structure), entries, metric, with_spread)

    columns = [column(structure, True) for structure in shown]
    if _fits(names, columns):
        return columns
    return [column(structure, structure == OVERALL) for structure in shown]


def _structure_heading(structure: Cell) -> str:
    words = "mean" if structure == OVERALL else structure_title(structure).replace("_", " ")
    return words.capitalize() if words.islower() else words


def _fits(names: Sequence[Entry], columns: Sequence[Column]) -> bool:
    """The headings of structures can be turned upright, and so take no room."""
    width = max(name.width for name in names)
    for column in columns:
        heading = Entry("" if column.group else column.heading)
        width += GAP_DIGITS + max(entry.width for entry in (heading, *column.entries))
    return width <= LINE_DIGITS or len(columns) == 1


def blocks(names: Sequence[Entry], groups: Sequence[list[Column]]) -> Iterator[list[Column]]:
    """The columns of each table. A group is split, into even parts, only if it is too wide by itself."""
    block: list[Column] = []
    for group in filter(None, groups):
        if block and not _fits(names, block + group):
            yield block
            block = []
        size = len(group)
        while not all(_fits(names, group[first : first + size]) for first in range(0, len(group), size)):
            size -= 1
        size = -(-len(group) // -(-len(group) // size))
        *full, last = (group[first : first + size] for first in range(0, len(group), size))
        yield from full
        block += last
    if block:
        yield block


def grouped_table(name: str, caption: str, names: Sequence[Entry], columns: Sequence[Column]) -> PaperTable:
    return PaperTable(
        name,
        caption,
        ["Method", *(column.heading for column in columns)],
        [list(row) for row in zip(names, *(column.entries for column in columns), strict=True)],
        groups=["", *(column.group for column in columns)] if columns[0].group else [],
        metrics=list(dict.fromkeys(column.metric for column in columns)),
    )


def _table(comparison: Comparison, name: str, names: list[Entry], columns: list[Column], style: Style) -> PaperTable:
    cube = comparison.cube
    table = grouped_table(name, "", names, columns)
    titles: dict[str, list[str]] = {}
    for metric in table.metrics:
        spreads = [column.has_spread for column in columns if column.metric == metric]
        form = notes.form_text(cube, style.kind(metric))
        if not all(spreads):
            form = style.centre(metric) + (f"; in the last column, {form}" if any(spreads) else "")
        titles.setdefault(form, []).append(in_sentence(metric.title))
    shown = listed([f"{listed(own)} ({form})" for form, own in titles.items()])
    table.caption = f"{shown[0].upper()}{shown[1:]} in {counted(cube.patient_count, notes.sample_word(cube))}."
    if cube.has_seeds:
        table.caption += " Seeds are averaged within each case."
    if "Mean" in table.headings and any(style.centre(metric) == "median" for metric in table.metrics):
        table.caption += " Mean: over the structures of each case."
    table.notes = [short_note([comparison], table)]
    table.analysis = notes.score_sentences(comparison, table.metrics, style)
    return table


def short_note(comparisons: Sequence[Comparison], table: PaperTable) -> str:
    """About two lines, which explain only what the table holds."""
    comparison, entries = comparisons[0], [entry for row in table.rows for entry in row[1:]]
    sentences = []
    if any(entry.bold for entry in entries):
        sentences.append("Bold: best.")
    if any(entry.underlined for entry in entries):
        sentences.append("Underlined: second.")
    if comparison.is_contest(table.metrics):
        rival, test = comparison.baseline or "the best", notes.short_test_text(comparison.cube)
        if any(entry.mark for entry in entries):
            sentences += [f"{MARK} Differs from {rival} ({test}).", notes.too_few_note(comparison, table.metrics)]
        else:
            sentences.append(notes.too_few_note(comparison, table.metrics) or f"None differs from {rival} ({test}).")
    cubes = [own.cube for own in comparisons]
    if any(metric.better for metric in table.metrics):
        sentences.append(_failures_note(cubes))
        if comparison.run.protocol.empty.absent == "exclude" and any(
            notes.contour_count(own, "absent") for own in cubes
        ):
            sentences.append("Empty pairs are left out.")
    if any(map(is_tally, table.metrics)):
        sentences.append(notes.tally_note(comparison.cube.scores))
    return " ".join(filter(None, [*sentences, notes.no_reference_note(*cubes), notes.imported_note(comparison.cube)]))


def _failures_note(cubes: Sequence[ScoreCube]) -> str:
    counts = Counter[str]()
    for cube in cubes:
        is_whole_part = [part.region == WHOLE for part in cube.measured_parts]
        counts.update(dict(zip(cube.methods, cube.is_any(*FAILED)[:, is_whole_part].sum((1, 2)).tolist(), strict=True)))
    if not (failing := [f"{method} {count:,}" for method, count in counts.items() if count]):
        return ""
    whose = ", ".join(failing) if len(failing) <= _MOST_FAILING_NAMED else f"{counts.total():,} in all"
    fate = "are left out if infinite" if cubes[0].run.protocol.empty.failed == "exclude" else "score worst"
    return f"Failures {fate} ({whose})."
