"""The tables of a challenge's official scores."""

from collections.abc import Sequence
from itertools import product
from math import isfinite

from segscore.analysis.statistics.comparison import Comparison
from segscore.base.sheet import Sheet
from segscore.base.types import Cell, number_of
from segscore.base.wording import listed
from segscore.challenges.challenge import Challenge
from segscore.report.numbers import Style, number_text
from segscore.report.tables import notes
from segscore.report.tables.analysis import rank_text
from segscore.report.tables.paper import Entry, PaperTable, key_entry
from segscore.runs.official_cells import CAVEATS, OFFICIAL_SUMMARY
from segscore.runs.result import Result


def _column(values: Sequence[Cell], digits: int | None) -> list[Entry]:
    """Leaderboards are decided in the fourth decimal of a ratio."""
    sizes = [abs(number) for number in map(number_of, values) if isfinite(number)]
    style = Style(digits=(4 if max(sizes, default=0) <= 1 else 2) if digits is None else digits)
    return [Entry(number_text(None, value, style)) for value in values]


def official_table(run: Result, challenge: Challenge, digits: int | None = None) -> PaperTable:
    """Over all cases, for each structure and method."""
    rows = run.details[OFFICIAL_SUMMARY].rows
    methods, structures, metrics = (
        list(dict.fromkeys(str(row[key]) for row in rows)) for key in ("method", "structure", "metric")
    )
    values = {(row["structure"], row["method"], row["metric"]): row["value"] for row in rows}
    lines, shown = list(product(structures, methods)), challenge.shown or metrics
    keys = {"Structure": [key_entry(structure) for structure, _ in lines]}
    if len(methods) > 1:
        keys["Method"] = [key_entry(method) for _, method in lines]
    numbers = [_column([values[*line, metric] for line in lines], digits) for metric in shown]
    return PaperTable(
        "official",
        f"Official scores of {challenge.title}.",
        [*keys, *shown],
        [list(entries) for entries in zip(*keys.values(), *numbers, strict=True)],
        key_columns=len(keys),
        notes=["These are as they were scored. The tables of accuracy and the tests follow segscore's own rules."],
        analysis=[f"The official scores were computed by the rules of {challenge.title}."],
    )


def official_board_tables(comparison: Comparison, challenge: Challenge, board: Sheet, style: Style) -> list[PaperTable]:
    cube, ranking = comparison.cube, challenge.ranking
    if ranking is None or not board.rows:
        return []
    columns = {name: name for name in ranking.metrics}
    how = f"For the leaderboard, the methods were ranked by the official mean {listed(list(columns))}"
    if len(columns) > 1:
        how += ", and these ranks were averaged"
    if ranking.tie_break:
        columns["tie_break"] = "{1} of {0}".format(*ranking.tie_break)
        how += f"; the better {columns['tie_break']} broke ties"
    how += f". The leaderboard was drawn up again in {notes.samples_text(cube)}."
    entries = [
        [key_entry(row["method"]) for row in board.rows],
        [Entry(rank_text(row), bold=row["rank"] == 1) for row in board.rows],
        _column([row["score"] for row in board.rows], 2),
        *(_column([row[column] for row in board.rows], style.digits) for column in columns),
    ]
    lines = [list(line) for line in zip(*entries, strict=True)]
    caption, footnotes = f"Official leaderboard of {challenge.title}.", [f"{notes.rank_legend(cube)} {how}"]
    if not ranking.is_official:
        caption = f"Leaderboard by the official scores of {challenge.title}."
        footnotes.append("This way of ranking is segscore's. That of the organisers is not in their evaluation code.")
    if rules := _rules_that_mattered(comparison.run):
        footnotes.append(f"These official rules changed some of the scores: {'; '.join(rules)}. See {CAVEATS}.csv.")
    headings = ["Method", "Rank", "Mean rank", *columns.values()]
    return [PaperTable("leaderboard", caption, headings, lines, notes=footnotes, analysis=[how])]


def _rules_that_mattered(run: Result) -> list[str]:
    rows = run.details[CAVEATS].rows if CAVEATS in run.details else []
    return list(dict.fromkeys(str(row["rule"]) for row in rows))
