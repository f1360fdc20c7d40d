"""The tables behind a paper's claims: paired differences, ranks and volume agreement."""

from math import isnan

from segscore.analysis.statistics.agreement import QUANTITIES
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.paired_tests import DIFFERENCE_COLUMNS
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_of
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.report.numbers import USUAL, Style, interval_text, metric_heading, number_text, p_text, points_text
from segscore.report.tables import notes
from segscore.report.tables.paper import Entry, PaperTable, key_entry, main_metrics
from segscore.runs.scores import is_whole

MAX_DIFFERENCES = 1000  # rows; a longer table keeps only the pairs with the first method
_AGREEMENT = "The agreement of {} is given as Bland–Altman limits and as the intraclass correlation ICC(A,1)."


def analysis_tables(comparison: Comparison, style: Style = USUAL) -> list[PaperTable]:
    """Those that have rows. They cover whole structures and the main table's metrics."""
    agreements = (_agreement(comparison, quantity) for quantity in QUANTITIES)
    tables = _differences(comparison, style), _ranking(comparison), *agreements, _ejection(comparison)
    return [table for table in tables if table.rows]


def main_rows(comparison: Comparison, sheet: Sheet) -> list[Row]:
    names = {None, *(metric.name for metric in main_metrics(comparison))}
    return [row for row in sheet.rows if is_whole(row) and row.get("metric") in names]


def difference_text(metric: Metric, row: Row, style: Style) -> str:
    column = DIFFERENCE_COLUMNS[style.centre(metric)]
    return interval_text(metric, row[column], row[f"{column}_low"], row[f"{column}_high"], style)


def rank_text(row: Row) -> str:
    stability = number_of(row["stability"])
    if isnan(stability):
        return str(row["rank"])
    return f"{row['rank']} [{row['rank_low']:.0f}, {row['rank_high']:.0f}] {stability:.0%}"


def _difference_line(comparison: Comparison, row: Row, style: Style) -> list[Entry]:
    metric = comparison.cube.scores.metric(row["metric"])
    return [
        key_entry(row["structure"]),
        Entry(metric_heading(metric, comparison.cube.scores.unit(metric), style)),
        Entry(f"{row['method_a']} − {row['method_b']}"),
        Entry(str(row["n"])),
        Entry(difference_text(metric, row, style)),
        Entry(number_text(None, row["effect_size"])),
        Entry(p_text(row["p"])),
        Entry(p_text(row["p_adjusted"]), bold=bool(row["better"])),
    ]


def _with_first_ranked(comparison: Comparison, tests: list[Row]) -> list[Row]:
    ranked = main_rows(comparison, comparison.ranking_of(main_metrics(comparison)))
    first = {(row["structure"], row["metric"]): row["method"] for row in reversed(ranked) if row["rank"] == 1}
    return [row for row in tests if first.get((row["structure"], row["metric"])) in (row["method_a"], row["method_b"])]


def _differences(comparison: Comparison, style: Style) -> PaperTable:
    cube, tests = comparison.cube, main_rows(comparison, comparison.tests_of(main_metrics(comparison)))
    metrics = [metric for metric in main_metrics(comparison) if metric.better]
    caption = "Paired differences between methods."
    if len(tests) > MAX_DIFFERENCES and comparison.baseline is None:
        caption, tests = "Paired differences from the method that ranks first.", _with_first_ranked(comparison, tests)
    is_by_ranks = cube.settings.test == "wilcoxon"
    effect = "matched-pairs rank-biserial correlation" if is_by_ranks else "Cohen's d of the differences"
    interval = f"Difference [{notes.confidence_text(cube)} CI]"
    centres = [style.centre(metric) for metric in metrics]
    return PaperTable(
        "differences",
        caption,
        ["Structure", "Metric", "Pair", "n", interval, "Effect", "p", "Adj. p"],
        [_difference_line(comparison, row, style) for row in tests],
        notes=[
            f"{notes.differences_note(metrics, style)} Effect: {effect}. Bold: significant.",
            notes.test_footnote(comparison, metrics),
        ],
        key_columns=3,
        metrics=metrics,
        analysis=[notes.test_note(comparison, cited=True), *notes.interval_notes(cube, centres, cited=True)],
    )


def _ranking(comparison: Comparison) -> PaperTable:
    cube = comparison.cube
    lines: dict[tuple[object, object], list[Entry]] = {}
    ranked = main_rows(comparison, comparison.ranking_of(main_metrics(comparison)))
    names = list(dict.fromkeys(row["metric"] for row in ranked))
    for row in ranked:
        blank = [key_entry(row["structure"]), Entry(str(row["method"])), *[Entry("n/a")] * len(names)]
        line = lines.setdefault((row["structure"], row["method"]), blank)
        line[2 + names.index(row["metric"])] = Entry(rank_text(row), bold=row["rank"] == 1)
    metrics = list(map(cube.scores.metric, names))
    note = (
        f"{notes.rank_legend(cube)} {notes.ranking_note(cube)} "
        "The method that ranks first may not have the best mean or median."
    )
    return PaperTable(
        "ranking",
        "Ranks and their stability.",
        ["Structure", "Method", *(metric.title for metric in metrics)],
        list(lines.values()),
        notes=[note],
        key_columns=2,
        metrics=metrics,
        analysis=[notes.ranking_note(cube)],
    )


def _agreement(comparison: Comparison, quantity: str) -> PaperTable:
    cube, size, plural = comparison.cube, find_metric(QUANTITIES[quantity][0]), f"{quantity.replace('_', ' ')}s"
    order = {part.structure: place for place, part in enumerate(cube.parts)}
    rows = [
        [
            key_entry(row["structure"]),
            Entry(str(row["method"])),
            Entry(str(row["n"])),
            Entry(interval_text(size, row["bias"], row["bias_low"], row["bias_high"])),
            Entry(" to ".join(dict.fromkeys(number_text(size, row[end]) for end in ("lower_limit", "upper_limit")))),
            Entry(interval_text(None, row["icc"], row["icc_low"], row["icc_high"])),
        ]
        for row in sorted(main_rows(comparison, comparison.agreement), key=lambda row: order[str(row["structure"])])
        if row["quantity"] == quantity
    ]
    unit, level = cube.scores.unit(size), notes.confidence_text(cube)
    headings = ["Structure", "Method", "n", f"Bias ({unit})", f"Limits of agreement ({unit})", "ICC"]
    note = (
        f"Bias: mean of prediction − reference [{level} CI]. Limits: Bland–Altman, {level}. ICC: two-way, absolute "
        f"agreement, single measures [{level} CI]. A missed or spurious structure has size 0 on its empty side; "
        "predictions that could not be read are left out."
    )
    analysis = [*notes.interval_notes(cube, ["mean"], cited=True), _AGREEMENT.format(plural)]
    return PaperTable(
        "agreement", f"Agreement of {plural}.", headings, rows, notes=[note], key_columns=2, analysis=analysis
    )


def _ejection(comparison: Comparison) -> PaperTable:
    rows = [
        [
            key_entry(row["structure"]),
            Entry(str(row["method"])),
            Entry(str(row["n"])),
            *(Entry(points_text(row[name])) for name in ("reference_ef", "prediction_ef", "bias")),
            Entry(" to ".join(dict.fromkeys(points_text(row[end]) for end in ("lower_limit", "upper_limit")))),
            Entry(interval_text(None, row["icc"], row["icc_low"], row["icc_high"])),
        ]
        for row in sorted(comparison.ejection.rows, key=lambda row: str(row["structure"]))
    ]
    level = notes.confidence_text(comparison.cube)
    headings = ["Structure", "Method", "n", "Reference (%)", "Predicted (%)", "Bias", "Limits of agreement", "ICC"]
    note = (
        "Ejection fraction: (largest − smallest) / largest volume over the frames in which the reference is drawn, "
        f"each mask by itself. Bias: mean of prediction − reference, in points. Limits: Bland–Altman, {level}. "
        f"ICC: two-way, absolute agreement, single measures [{level} CI]."
    )
    caption, analysis = "Agreement of ejection fractions.", [_AGREEMENT.format("ejection fractions")]
    return PaperTable("ejection", caption, headings, rows, notes=[note], key_columns=2, analysis=analysis)
