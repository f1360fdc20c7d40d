"""In a few sentences, which conclusions hold under all variants of a run."""

from collections.abc import Iterable, Sequence

from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.vary import CHANGES, COLUMNS, DIFFERENCE, MAIN, NOT_SIGNIFICANT, ORDER, POOLED, UNAFFECTED
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_of
from segscore.base.wording import counted, listed, structure_title
from segscore.report.numbers import in_sentence, number_text
from segscore.runs.result import Result
from segscore.runs.scores import is_whole

MAX_EXAMPLES = 2  # of differences; one order of many methods fills a line


def held_sentences(sheet: Sheet, run: Result) -> list[str]:
    """From the sheet of conclusions. Metrics that no variant touches are named, and not counted as holding."""
    variants = sheet.columns[len(COLUMNS) + 1 :]
    touched = {row["metric"] for row in sheet.rows if row["verdict"] != UNAFFECTED}
    rows = [row for row in sheet.rows if row["metric"] in touched]
    sentences = []
    if rows:
        sentences += _of_orders([row for row in rows if row["conclusion"] == ORDER], variants, run)
        sentences += _of_differences([row for row in rows if row["conclusion"] == DIFFERENCE], variants, run)
    if untouched := [row for row in sheet.rows if row["metric"] not in touched]:
        sentences.append(f"No variant changes {_titles(untouched, run)}.")
    return sentences


def _titles(rows: Iterable[Row], run: Result) -> str:
    metrics = dict.fromkeys(row["metric"] for row in rows)
    return listed([in_sentence(run.results.metric(metric).title) for metric in metrics])


def _of_orders(rows: Sequence[Row], variants: Sequence[str], run: Result) -> list[str]:
    changed = [row for row in rows if row["verdict"] == CHANGES]
    changing = {row["metric"] for row in changed}
    sentences = []
    if steady := [row for row in rows if row["metric"] not in changing]:
        sentences.append(f"The order of the methods holds under all variants for {_titles(steady, run)}.")
    if changed:
        share = f"{len(changed):,} of {counted(len(rows), 'ranking')}"
        example = _examples(changed, variants, run, most=1)
        sentences.append(f"The order changes in {share}, by {_titles(changed, run)}. {example}")
    return sentences


def _of_differences(rows: Sequence[Row], variants: Sequence[str], run: Result) -> list[str]:
    significant = [row for row in rows if row[MAIN] != NOT_SIGNIFICANT]
    lost = [row for row in significant if row["verdict"] == CHANGES]
    gained = [row for row in rows if row[MAIN] == NOT_SIGNIFICANT and row["verdict"] == CHANGES]
    if not (significant or gained):
        return [f"No difference in {_titles(rows, run)} is significant, in the main run or in any variant."]
    sentences = []
    if significant:
        share = f"{len(significant) - len(lost):,} of {len(significant):,}"
        sentences.append(
            f"Significant differences that hold under all: {share}. {_examples(lost, variants, run)}".strip()
        )
    if gained:
        sentences.append(f"Significant only under a variant: {len(gained):,}. {_examples(gained, variants, run)}")
    return sentences


def _examples(changed: Sequence[Row], variants: Sequence[str], run: Result, most: int = MAX_EXAMPLES) -> str:
    """Those over all structures come first."""
    examples = []
    for row in sorted(changed, key=lambda row: row["structure"] != OVERALL)[:most]:
        variant = next(name for name in variants if row[name] != row[MAIN])
        subject = run.results.metric(row["metric"]).title + (", pooled" if row["methods"] == POOLED else "")
        if len(run.results.names("structure")) > 1:
            subject += f", {structure_title(row['structure'])}"
        examples.append(f"{subject}: {row[MAIN]}, but {row[variant]} under {variant}.")
    return " ".join(examples)


def range_sentences(run: Result) -> list[str]:
    """For one method, of which there is no order or test: how far the variants move its means."""
    means: dict[str, list[float]] = {}
    for own in (run, *run.variants.values()):
        rows = [row for row in own.summary_sheet.rows if is_whole(row) and row["n"]]
        for row in [row for row in rows if row["structure"] == OVERALL] or rows:
            means.setdefault(str(row["metric"]), []).append(number_of(row["mean"]))
    ranges = []
    for metric in run.results.metrics:
        values = means.get(metric.name, [])
        if len(set(values)) > 1 and metric.better:
            ends = " to ".join(number_text(metric, end(values)) for end in (min, max))
            ranges.append(f"{in_sentence(metric.title)} from {ends} {run.results.unit(metric)}".strip())
    return [f"The means range: {'; '.join(ranges)}." if ranges else "No variant changes the mean of a ranked metric."]
