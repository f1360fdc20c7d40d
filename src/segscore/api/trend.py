"""Following scores over periods, or over the versions of a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from segscore.analysis.trend.changes import DEFAULT_ALPHA, blind_spots, changes_in
from segscore.analysis.trend.history import history_of
from segscore.analysis.trend.rank_tests import LEAST_P
from segscore.analysis.trend.sheets import change_sheet, period_sheet
from segscore.api.declare import takes_options
from segscore.api.load_run import Runs, opened_runs
from segscore.api.trend_options import TrendOptions
from segscore.base.csv_text import csv_text
from segscore.base.errors import InputError, unknown_choice
from segscore.base.findings import Finding, finding_lines
from segscore.base.lists import as_list
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.report.trend.page import trend_html
from segscore.report.trend.words import overview, statements
from segscore.runs.result import Result
from segscore.runs.run_outputs import output_folder

if TYPE_CHECKING:
    import pandas as pd

TABLE, PAGE = "trend.csv", "trend.html"
MAX_RUNS = 300  # the stretches of periods grow with its square
MIN_ALPHA, MAX_ALPHA = 5 * LEAST_P, 0.5


@dataclass(frozen=True, repr=False)
class TrendResult:
    """What `trend` returns.

    Attributes
    ----------
    periods
        The rows of `trend.csv`: one per method, structure, metric and run.
    changes
        One row per change that was found.
    overview
        What was compared and the verdict on the whole, in a sentence.
    sentences
        What changed and when, in words. What needs review comes first.
    needs_review
        Whether a change that is not for the better lasts to the latest run.
    findings
        What could not be compared, and how the runs differ in their settings.
    page
        The page of charts, or None if nothing was written.
    """

    periods: Sheet
    changes: Sheet
    overview: str
    sentences: list[str]
    needs_review: bool
    findings: list[Finding]
    page: Path | None

    def to_frame(self) -> "pd.DataFrame":
        """The rows of `trend.csv`."""
        return self.periods.to_frame()

    def __repr__(self) -> str:
        return "\n".join([self.overview, *self.sentences, *finding_lines(self.findings)])


@takes_options
def trend(runs: Runs, **options: Unpack[TrendOptions]) -> TrendResult:
    """Say whether scores have changed since the baseline, where and when.

    Runs of different patients are periods. Runs of the same cases are versions, and are compared case by case.

    Parameters
    ----------
    runs : list of Results or paths, or mapping from labels to them
        In the order of time. A run without a label goes by its folder's name.
    **options

    Returns
    -------
    TrendResult

    Examples
    --------
    On the folders that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> old, new = (segscore.evaluate_cohort("demo/reference", f"demo/{model}") for model in ("island", "thinned"))
    >>> segscore.trend({"v1": old, "v2": new}, metrics="dice").to_frame()["period"].tolist()
    ['v1', 'v2']
    """
    alpha = DEFAULT_ALPHA if (given := options.get("alpha")) is None else given
    if not MIN_ALPHA <= alpha <= MAX_ALPHA:
        raise InputError(f"`--alpha=` is {alpha}. Give a probability from {MIN_ALPHA} to {MAX_ALPHA}.")
    if not 2 <= (count := len(as_list(runs))) <= MAX_RUNS:
        raise InputError(
            f"A trend takes 2 to {MAX_RUNS} runs, and got {count:,}. Give the baseline's run folder, and then one for "
            "each period or version."
        )
    output = options.get("output")
    outputs = None if output is None else Outputs(output_folder(output), bool(options.get("overwrite")))
    if outputs:
        outputs.claim([TABLE, PAGE])
    opened = opened_runs(runs, {})
    baseline, metrics, structures = (
        [str(word) for word in as_list(options.get(name))] for name in ("baseline", "metrics", "structures")
    )
    history = history_of(opened, _baseline_labels(opened, baseline), metrics, structures)
    changes = changes_in(history, alpha)
    findings = history.findings + blind_spots(history)

    periods, page = period_sheet(history, changes), None
    if outputs:
        outputs.write_text(TABLE, csv_text(periods.columns, periods.rows))
        page = outputs.write_text(PAGE, trend_html(history, changes, findings, alpha))
    return TrendResult(
        periods=periods,
        changes=change_sheet(history, changes),
        overview=overview(history, changes),
        sentences=[statement.text for statement in statements(history, changes)],
        needs_review=any(change.needs_review for change in changes),
        findings=findings,
        page=page,
    )


def _baseline_labels(runs: Mapping[str, Result], given: list[str]) -> list[str]:
    for label in given:
        if label not in runs:
            raise unknown_choice("run", label, list(runs))
    if set(given) == set(runs):
        raise InputError("`--baseline=` names every run. Leave out those that are to be compared with it.")
    return given or list(runs)[:1]
