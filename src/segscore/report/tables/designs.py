"""The tables of a study's design: seeds and folds, test sets, a leaderboard, Friedman's test and non-inferiority."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.statistics.leaderboard import Rules, board_parts
from segscore.base.sheet import Sheet
from segscore.base.types import Cell, Row, number_of
from segscore.base.wording import counted, listed, structure_title
from segscore.metrics import citations
from segscore.metrics.metric import Metric
from segscore.report.numbers import (
    NOT_AVAILABLE,
    Style,
    in_sentence,
    interval_text,
    metric_heading,
    number_text,
    p_text,
)
from segscore.report.tables import notes
from segscore.report.tables.analysis import difference_text, main_rows, rank_text
from segscore.report.tables.paper import Entry, PaperTable, key_entry, main_metrics, method_entry
from segscore.report.tables.wide import (
    Column,
    arrow_heading,
    blocks,
    grouped_table,
    marked_entries,
    short_note,
    summary_by_metric,
    with_even_digits,
)
from segscore.runs.scores import is_whole

_TEST_DECIDES = "That test decides, and not the interval, which may still cross the margin."


def _leading_title(comparison: Comparison) -> str:
    structure = comparison.cube.leading_part.structure
    return f"the {OVERALL}" if structure == OVERALL else structure_title(structure)


def _heading(comparison: Comparison, row: Row, style: Style) -> Entry:
    metric = comparison.cube.scores.metric(row["metric"])
    return Entry(metric_heading(metric, comparison.cube.scores.unit(metric), style))


def spread_tables(comparison: Comparison, style: Style) -> list[PaperTable]:
    """For the part that stands for the whole run."""
    cube = comparison.cube
    rows = [row for row in main_rows(comparison, comparison.spread) if row["structure"] == cube.leading_part.structure]
    kinds = [kind for kind in ("seed", "fold") if any(number_of(row[f"{kind}s"]) > 1 for row in rows)]
    if not kinds:
        return []
    lines = []
    for row in rows:
        metric = cube.scores.metric(row["metric"])
        texts = [str(row["method"]), number_text(metric, row["mean"], style)]
        for kind in kinds:
            count, sd, least, most = (row[kind + end] for end in ("s", "_sd", "_least", "_most"))
            span = " to ".join(dict.fromkeys(number_text(metric, end, style) for end in (least, most)))
            texts += [str(count), number_text(metric, sd, style), span] if number_of(count) > 1 else [NOT_AVAILABLE] * 3
        lines.append([_heading(comparison, row, style), *map(Entry, texts)])
    across = listed([f"{kind}s" for kind in kinds])
    note = f"SD and range of the means that the single {across} have over their {notes.sample_word(cube)}s."
    if any(number_of(row["folds"]) > 1 and isnan(number_of(row["fold_sd"])) for row in rows):
        note += f" {NOT_AVAILABLE}: a prediction is missing, and its fold is not known."
    table = PaperTable(
        "spread",
        f"Spread across {across}, for {_leading_title(comparison)}.",
        ["Metric", "Method", "Mean", *(heading for _ in kinds for heading in ("n", "SD", "Range"))],
        lines,
        notes=[note],
        key_columns=2,
        groups=["", "", "", *(f"{kind.capitalize()}s" for kind in kinds for _ in range(3))],
        analysis=[f"We give the standard deviation and the range of each method's mean across its {across}."],
    )
    return [table]


def test_set_tables(test_sets: Mapping[str, Comparison], drops: Sheet, style: Style) -> list[PaperTable]:
    """Each test set as a group of columns, and then its drop from the first."""
    if not test_sets:
        return []
    (first_label, first), *others = test_sets.items()
    names = [method_entry(first.cube, method) for method in first.cube.methods]
    sizes = [
        f"{label} ({counted(own.cube.patient_count, notes.sample_word(own.cube))})" for label, own in test_sets.items()
    ]
    # Each metric fills its own table, unless a line holds them all.
    by_metric = [_test_set_columns(test_sets, drops, metric, style) for metric in main_metrics(first)]
    tables = []
    for block in blocks(names, by_metric):
        order = list(dict.fromkeys(column.group for column in block))
        table = grouped_table("test-sets", "", names, sorted(block, key=lambda column: order.index(column.group)))
        table.caption = f"Scores on {listed(sizes)}, for {_leading_title(first)}."
        forms = notes.forms_note(first.cube, table.metrics, style)
        drop = f"Drop [{notes.confidence_text(first.cube)} CI]: how much worse than on {first_label}."
        table.notes = [f"{forms} {drop} {short_note(list(test_sets.values()), table)}".strip()]
        table.analysis = [
            *notes.score_sentences(first, table.metrics, style),
            *notes.interval_notes(first.cube, [style.centre(metric) for metric in table.metrics], cited=True),
            f"The methods were evaluated separately on {listed(sizes)}. For the drop from {first_label} to "
            f"{listed([label for label, _ in others])}, the margins of the two intervals were added in quadrature.",
        ]
        tables.append(table)
    return tables


def _test_set_columns(test_sets: Mapping[str, Comparison], drops: Sheet, metric: Metric, style: Style) -> list[Column]:
    first = next(iter(test_sets.values()))
    structure, heading = first.cube.leading_part.structure, arrow_heading(first, metric, style)
    own = [row for row in drops.rows if (row["metric"], row["structure"]) == (metric.name, structure) and is_whole(row)]
    style, drop = with_even_digits(style, metric, own), f"{style.centre(metric)}_drop"

    def column(group: str, title: str, entries: Mapping[Cell, Entry]) -> Column:
        return Column(group, title, [entries.get(name, Entry(NOT_AVAILABLE)) for name in first.cube.methods], metric)

    columns = []
    for label, comparison in test_sets.items():
        rows = summary_by_metric(comparison).get(metric.name, {}).get(structure, {})
        columns.append(column(label, heading, marked_entries(comparison, metric, rows, style)))
        if comparison is not first and metric.better:
            texts = {
                row["method"]: Entry(interval_text(metric, row[drop], row[f"{drop}_low"], row[f"{drop}_high"], style))
                for row in own
                if row["test_set"] == label
            }
            columns.append(column(label, f"{metric.title} drop", texts))
    return columns


def leaderboard_tables(comparison: Comparison, rules: Rules, board: Sheet, style: Style) -> list[PaperTable]:
    cube, deciding = comparison.cube, rules.tie_break
    if not board.rows:
        return []
    headings = ["Method", "Rank", "Mean rank"]
    lines = [
        [
            method_entry(cube, row["method"]),
            Entry(rank_text(row), bold=row["rank"] == 1),
            Entry(number_text(None, row["score"], Style(digits=2))),
        ]
        for row in board.rows
    ]
    basis = f"in each {cube.scores.scan_word}" if cube.settings.rank_by == "cases" else "by their means"
    how = (
        f"For the leaderboard, the methods were ranked {basis} for {_titles(rules.metrics)} in "
        f"{counted(len(board_parts(cube)), 'structure')}, and these ranks were averaged"
    )
    if rules.weights:
        titles = {metric.name: in_sentence(metric.title) for metric in rules.metrics}
        weights = [f"{weight:g} for {titles.get(name, name)}" for name, weight in rules.weights.items()]
        how += f" with weights of {listed([*weights, '1 otherwise'])}"
    if deciding:
        how += f"; the better mean {in_sentence(deciding.title)} broke ties"
        headings.append(f"Mean {in_sentence(arrow_heading(comparison, deciding, style))}")
        for line, row in zip(lines, board.rows, strict=True):
            line.append(Entry(number_text(deciding, row["tie_break"], style)))
    how += f". The leaderboard was drawn up again in {notes.samples_text(cube)}."
    footnotes = [f"{notes.rank_legend(cube)} {how}", notes.imported_note(cube)]
    return [PaperTable("leaderboard", "Leaderboard.", headings, lines, notes=footnotes, analysis=[how])]


def _titles(metrics: Sequence[Metric]) -> str:
    return listed([in_sentence(metric.title) for metric in metrics])


def friedman_tables(comparison: Comparison) -> list[PaperTable]:
    cube = comparison.cube
    lines = [
        [
            key_entry(row["structure"]),
            Entry(cube.scores.metric(row["metric"]).title),
            *(Entry(str(row[count])) for count in ("methods", "n")),
            *(Entry(number_text(None, row[name], Style(digits=2))) for name in ("chi_square", "kendall_w")),
            Entry(p_text(row["p"])),
            Entry(p_text(row["p_adjusted"]), bold=number_of(row["p_adjusted"]) < cube.settings.alpha),
        ]
        for row in main_rows(comparison, comparison.friedman)
    ]
    note = (
        "Whether any of the methods differ, from their ranks in each case. W: Kendall's concordance of those ranks. "
        f"P-values are from the chi-square approximation{notes.correction_clause(cube)}. Bold: significant."
    )
    sentence = f"Friedman's test {citations.FRIEDMAN.in_text} assessed whether any of the methods differed."
    headings = ["Structure", "Metric", "Methods", "n", "Chi-square", "W", "p", "Adj. p"]
    table = PaperTable(
        "friedman", "Friedman's test.", headings, lines, notes=[note], key_columns=2, analysis=[sentence]
    )
    return [table] if lines else []


def non_inferiority_tables(
    comparison: Comparison, margins: Mapping[Metric, float], tests: Sheet, style: Style
) -> list[PaperTable]:
    cube = comparison.cube
    # The difference that is shown is the one that the test is about.
    style = replace(style, statistic="median" if cube.settings.test == "wilcoxon" else "mean")
    order = {part.structure: place for place, part in enumerate(cube.parts)}
    lines = [
        [
            key_entry(row["structure"]),
            _heading(comparison, row, style),
            method_entry(cube, row["method_a"]),
            Entry(str(row["n"])),
            Entry(difference_text(cube.scores.metric(row["metric"]), row, style)),
            Entry(p_text(row["p_adjusted"])),
            Entry("shown", bold=True) if row["non_inferior"] else Entry("not shown"),
        ]
        for row in sorted(filter(is_whole, tests.rows), key=lambda row: order[str(row["structure"])])
    ]
    if not lines:
        return []
    sizes = [
        f"{margin * style.scale(metric):g} {'points' if style.scale(metric) > 1 else cube.scores.unit(metric)}".strip()
        + f" for {in_sentence(metric.title)}"
        for metric, margin in margins.items()
    ]
    sentence = (
        f"Non-inferiority to {comparison.baseline} was assessed at a margin of {listed(sizes)}, by one-sided "
        f"{notes.TESTS[cube.settings.test]} of the differences shifted by that margin "
        f"(α = {cube.settings.alpha / 2:g}{notes.correction_clause(cube)})."  # noqa: RUF001
    )
    interval = f"Difference [{notes.confidence_text(cube)} CI]"
    table = PaperTable(
        "non-inferiority",
        f"Non-inferiority to {comparison.baseline}.",
        ["Structure", "Metric", "Method", "n", interval, "Adj. p", "Non-inferiority"],
        lines,
        notes=[notes.differences_note(list(margins), style), sentence, _TEST_DECIDES, notes.imported_note(cube)],
        key_columns=3,
        metrics=list(margins),
        analysis=[*notes.interval_notes(cube, [style.centre(metric) for metric in margins], cited=True), sentence],
    )
    return [table]
