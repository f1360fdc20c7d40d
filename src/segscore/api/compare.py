"""Whether one method beats another, and the tables that say so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, get_args

from segscore.analysis.statistics.case_table import read_case_table
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.merge_runs import merged, refuse_other_cases
from segscore.api.build_protocol import given_changes
from segscore.api.compare_options import CompareOptions, Statistic
from segscore.api.declare import takes_options
from segscore.api.load_run import Runs, opened_runs
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.lazy import lazy
from segscore.base.lists import as_list
from segscore.base.sheet import Sheet
from segscore.protocol.changes import Changes
from segscore.protocol.tasks import METRIC_GROUPS, metric_words
from segscore.report.methods import conclusions, methods_paragraph
from segscore.report.tables.analysis import analysis_tables
from segscore.report.tables.files import SHEETS, save_paper
from segscore.report.tables.paper import PaperTable, paper_tables, robustness_tables, subgroup_tables
from segscore.report.tables.raters import rater_tables
from segscore.report.tables.text import latex, markdown
from segscore.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd


# The only sections that can change once the cases are scored.
_SECTIONS = ("statistics", "empty")
_OF_RATERS = ("statistics.consensus", "statistics.tolerance_percentile")


@dataclass(repr=False)
class ComparisonResult:
    """What `compare` returns. Each part is computed when it is first asked for."""

    comparison: Comparison
    others: dict[str, Comparison]  # the robustness runs, by label
    statistic: Statistic

    def __repr__(self) -> str:
        return "\n".join([*self.conclusions(), "See .to_frame(), .summary(), .table() and .save()."])

    def to_frame(self) -> "pd.DataFrame":
        """One row per structure, metric and pair of methods."""
        return self.comparison.tests.to_frame()

    def summary(self) -> "pd.DataFrame":
        """Means, medians and intervals per method, structure and metric."""
        return self.comparison.summary.to_frame()

    def ranking(self) -> "pd.DataFrame":
        """Each method's rank per structure and metric, and how stable it is."""
        return self.comparison.ranking.to_frame()

    def agreement(self) -> "pd.DataFrame":
        """The bias, limits of agreement and ICC of the volumes."""
        return self.comparison.agreement.to_frame()

    def ejection(self) -> "pd.DataFrame":
        """For time series: the mean ejection fraction under both masks, with its bias, limits of agreement and ICC."""
        return self.comparison.ejection.to_frame()

    def subgroups(self) -> "pd.DataFrame":
        """The summary within each group of the covariates that `by` named."""
        return self.comparison.subgroups.to_frame()

    def robustness(self) -> "pd.DataFrame":
        """The summaries of the main run and of each robustness run, told apart by `analysis`."""
        return self.sheet("robustness").to_frame()

    def table(self, name: str = "main") -> "pd.DataFrame":
        """A paper table's text. Where its metrics fill several tables, they stand side by side."""
        import pandas as pd

        frames: dict[tuple[str, ...], list[pd.DataFrame]] = {}
        for table in self.tables_named([name]):
            frame = pd.DataFrame([[e.text + e.mark for e in row] for row in table.rows], columns=table.headings)
            keys = table.headings[: table.key_columns]
            frame[keys] = frame[keys].mask(frame[keys] == "").ffill()
            frames.setdefault(tuple(table.headings), []).append(frame.set_index(keys))
        joined = pd.concat(map(pd.concat, frames.values()), axis=1)
        return joined.loc[:, ~joined.columns.duplicated()]

    def methods_paragraph(self) -> str:
        """What was done, for a paper's methods section."""
        return methods_paragraph(self.comparison)

    def conclusions(self) -> list[str]:
        """The differences that survive the correction, in sentences."""
        return conclusions(self.comparison)

    def latex(self, *names: str) -> str:
        """These tables, by default all, for a manuscript that loads booktabs and longtable."""
        return latex(self.tables_named(names))

    def markdown(self, *names: str) -> str:
        """These tables, by default all, as Markdown."""
        return markdown(self.tables_named(names))

    def save(self, target: PathLike, *, overwrite: bool = False) -> list[Path]:
        """Write a `.tex`, `.md`, `.docx` or `.xlsx` file, or a folder with all four and the numbers as CSV."""
        names = [name for name in SHEETS if name != "robustness" or self.others]
        sheets = {name: self.sheet(name) for name in names if self.sheet(name).rows}
        return save_paper(Path(target), self.tables, self.methods_paragraph(), sheets, overwrite)

    @lazy
    def tables(self) -> list[PaperTable]:
        return [
            *paper_tables(self.comparison, self.statistic),
            *robustness_tables(self.comparison, self.others, self.statistic),
            *subgroup_tables(self.comparison, self.statistic),
            *analysis_tables(self.comparison),
            *(rater_tables(self.comparison.run) if self.comparison.cube.run.of_raters else ()),
        ]

    def tables_named(self, names: Sequence[str]) -> list[PaperTable]:
        held = list(dict.fromkeys(table.name for table in self.tables))
        for name in names:
            if name not in held:
                raise InputError(f"This comparison has no {name} table. Choose from: {', '.join(held)}.")
        return [table for name in names or held for table in self.tables if table.name == name]

    def sheet(self, name: str) -> Sheet:
        """The numbers behind the table of this name. Those of the tables of scores are the summary."""
        if name == "robustness":
            sides = {"main": self.comparison, **self.others}
            rows = [row | {"analysis": label} for label, side in sides.items() for row in side.summary.rows]
            return Sheet(("analysis", *self.comparison.summary.columns), rows)
        own = {"differences": "tests"} | {same: same for same in ("ranking", "agreement", "ejection", "subgroups")}
        sheet: Sheet = getattr(self.comparison, own.get(name, "summary"))
        return sheet


@takes_options
def compare(runs: Runs, *more: Result | PathLike, **options: Unpack[CompareOptions]) -> ComparisonResult:
    """Test whether one method beats another, and make a paper's tables.

    Parameters
    ----------
    runs, *more : results or run folders
        Runs with the same protocol and cases. A mapping, or "NAME=FOLDER", names them.
    **options

    Returns
    -------
    ComparisonResult

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> ranks = segscore.compare("demo/run", metrics="hd").ranking().query("region == 'whole'")
    >>> ranks.sort_values("rank")["method"].iloc[0]
    'thinned'
    """
    statistic = options.get("statistic") or "auto"
    if statistic not in get_args(Statistic):
        raise unknown_choice("statistic", statistic, get_args(Statistic))
    changes = given_changes(options, CompareOptions)
    _refuse_scoring_settings(changes)
    main = merged(opened_runs([*as_list(runs), *more] if more else runs, changes))
    by, baseline = as_list(options.get("by")), options.get("baseline")
    table = read_case_table(options.get("case_table"), main, for_subgroups=bool(by))
    chosen = _chosen_metrics(options.get("metrics"), main)
    comparison = Comparison(main, chosen, baseline=baseline, cases=table, by=by)
    _ = comparison.subgroups  # an unknown covariate is refused now
    others = {}
    if robustness := options.get("robustness"):
        for label, run in opened_runs(robustness, changes).items():
            _refuse_unrelated(label, run, main)
            others[label] = Comparison(run, chosen, baseline=baseline, cases=table)
    result = ComparisonResult(comparison, others, statistic)
    if output := options.get("output"):
        result.save(output, overwrite=bool(options.get("overwrite")))
    return result


def _refuse_scoring_settings(changes: Changes) -> None:
    for setting in changes:
        if setting in _OF_RATERS:
            raise InputError(f"{setting} changes how raters are scored. Give it to `segscore raters`.")
        if setting.partition(".")[0] not in _SECTIONS:
            raise InputError(
                f"{setting} cannot change after scoring: only [statistics] and [empty] can. "
                "Evaluate again with it, and pass that run with `--robustness=`."
            )


def _chosen_metrics(given: str | Iterable[str] | None, run: Result) -> list[str]:
    """A group stands for those of its metrics that the run has."""
    chosen = []
    for word in metric_words(as_list(given)):
        chosen += [name for name in METRIC_GROUPS.get(word, ()) if name in run.protocol.metrics] or [word]
    return chosen


def _refuse_unrelated(label: str, run: Result, main: Result) -> None:
    refuse_other_cases("the main run", main, label, run, same_files=False)
    methods = main.results.names("method")
    if label == "main" or set(methods).isdisjoint(run.results.names("method")):
        raise InputError(
            f"The robustness run {label} must repeat a method of the main run under the same name "
            f"({', '.join(methods)}), and have a label other than main: `--robustness LABEL=RUN`."
        )
