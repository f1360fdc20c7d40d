"""What `compare` returns: its numbers, tables and sentences, each made when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.drops import drops_sheet
from segscore.analysis.statistics.leaderboard import Rules, leaderboard_sheet
from segscore.analysis.statistics.non_inferiority import non_inferiority_sheet
from segscore.analysis.statistics.official_board import official_board
from segscore.analysis.vary import conclusions_sheet
from segscore.api.compare_options import Layout
from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.findings import Finding, finding_lines
from segscore.base.lazy import Remembering, lazy
from segscore.base.sheet import Sheet
from segscore.challenges.challenge import Challenge
from segscore.challenges.own import OWN
from segscore.metrics.citations import cited_in
from segscore.metrics.metric import Metric
from segscore.report.held import held_sentences
from segscore.report.methods import conclusions, methods_paragraph
from segscore.report.numbers import Style
from segscore.report.systematic import NO_SIGNED_DISTANCES, systematic_sentences, systematic_tables
from segscore.report.tables import designs
from segscore.report.tables.analysis import analysis_tables
from segscore.report.tables.bibliography import bibtex
from segscore.report.tables.detection import NO_LESIONS, detection_tables
from segscore.report.tables.files import SHEETS, save_paper
from segscore.report.tables.official import official_board_tables, official_table
from segscore.report.tables.paper import PaperTable, paper_tables, robustness_tables, segment_tables, subgroup_tables
from segscore.report.tables.raters import rater_tables
from segscore.report.tables.text import latex, markdown
from segscore.report.tables.wide import wide_tables
from segscore.runs.official_cells import OFFICIAL_SUMMARY
from segscore.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class ComparisonResult(Remembering):
    """What `compare` returns. Each part is computed when it is first asked for.

    Attributes
    ----------
    findings
        What was noticed about imported scores, and whether a challenge's official rules were set aside.
    """

    comparison: Comparison
    _: KW_ONLY
    scored: Result  # the runs as one, before anything was imported, left out or renamed
    others: dict[str, Comparison]  # the robustness runs, by label
    test_sets: dict[str, Comparison]  # by label, with the main one first; empty if there is no other
    rules: Rules  # of the leaderboard
    challenge: Challenge | None  # whose official scores come first, and make the leaderboard if it ranks
    margins: dict[Metric, float]  # of non-inferiority
    style: Style
    layout: Layout

    def __repr__(self) -> str:
        hint = "See .to_frame(), .summary(), .table() and .save()."
        return "\n".join([*self.conclusions(), *finding_lines(self.findings), hint])

    @property
    def findings(self) -> list[Finding]:
        findings = self.comparison.run.findings[len(self.scored.findings) :]
        if self.scored.protocol.challenge not in (None, OWN) and not (self.challenge and self.challenge.ranking):
            text = (
                "With these options, the leaderboard does not follow the official scores. For that, leave out "
                "`--metrics=`, `--structures=`, `--weights=`, `--tie-break=` and imported scores."
            )
            return [*findings, Finding("official-unused", "warning", text)]
        return findings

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
        """The bias, limits of agreement and ICC of the volumes, and of a vessel's diameters."""
        return self.comparison.agreement.to_frame()

    def ejection(self) -> "pd.DataFrame":
        """For time series: the mean ejection fraction under both masks, with its bias, limits of agreement and ICC."""
        return self.comparison.ejection.to_frame()

    def detection(self) -> "pd.DataFrame":
        """Lesion detection over the cohort: one row per structure, lesion size and method."""
        return self.sheet("detection").to_frame()

    def systematic(self) -> "pd.DataFrame":
        """The mean signed distance over patients: one row per structure, method and part of the surface."""
        return self.sheet("systematic").to_frame()

    def systematic_errors(self) -> list[str]:
        """The systematic errors that the data support, in sentences."""
        self.tables_named(["systematic"])  # a run without them is refused
        return systematic_sentences(self.comparison)

    def subgroups(self) -> "pd.DataFrame":
        """The summary within each group of the covariates that `by` named."""
        return self.comparison.subgroups.to_frame()

    def robustness(self) -> "pd.DataFrame":
        """The summaries of the main run and of each robustness run, told apart by `analysis`."""
        return self.sheet("robustness").to_frame()

    def spread(self) -> "pd.DataFrame":
        """How much each method's mean changes across its seeds, and across its folds."""
        return self.sheet("spread").to_frame()

    def drops(self) -> "pd.DataFrame":
        """The summary of each test set, with the drop from the first and its interval."""
        return self.sheet("test-sets").to_frame()

    def leaderboard(self) -> "pd.DataFrame":
        """One rank for each method over the main or the official metrics and all structures, and its stability."""
        return self.sheet("leaderboard").to_frame()

    def friedman(self) -> "pd.DataFrame":
        """Friedman's test of three or more methods, per structure and metric."""
        return self.sheet("friedman").to_frame()

    def non_inferiority(self) -> "pd.DataFrame":
        """Whether each method is shown to be worse than the baseline by less than `margins`."""
        return self.sheet("non-inferiority").to_frame()

    def table(self, name: str = "main") -> "pd.DataFrame":
        """A paper table's text. Where its metrics fill several tables, they stand side by side."""
        import pandas as pd

        frames: dict[tuple[str, ...], list[pd.DataFrame]] = {}
        for table in self.tables_named([name]):
            groups = table.groups or [""] * len(table.headings)
            columns = [f"{group}: {own}" if group else own for group, own in zip(groups, table.headings, strict=True)]
            frame = pd.DataFrame([[e.text + e.mark for e in row] for row in table.rows], columns=columns)
            keys = table.headings[: table.key_columns]
            frame[keys] = frame[keys].mask(frame[keys] == "").ffill()
            frames.setdefault(tuple(columns), []).append(frame.set_index(keys))
        joined = pd.concat(map(pd.concat, frames.values()), axis=1)
        return joined.loc[:, ~joined.columns.duplicated()]

    def methods_paragraph(self, *names: str) -> str:
        """What was done for these tables, by default all, for a paper's methods section."""
        shows_sets = not names or "test-sets" in names
        other_sets = [own.cube for own in self.test_sets.values() if shows_sets and own is not self.comparison]
        return methods_paragraph(self.comparison, self.tables_named(names), other_sets)

    def bibtex(self, *names: str) -> str:
        """The works that the methods paragraph of these tables cites."""
        return bibtex(cited_in(self.methods_paragraph(*names)))

    def conclusions(self) -> list[str]:
        """The differences that survive the correction, in sentences."""
        held = held_sentences(conclusions_sheet(self.comparison, self.others), self.comparison.run)
        return conclusions(self.comparison) + held

    def latex(self, *names: str) -> str:
        """These tables, by default all, for a manuscript that loads booktabs, graphicx and longtable."""
        return latex(self.tables_named(names))

    def markdown(self, *names: str) -> str:
        """These tables, by default all, as Markdown."""
        return markdown(self.tables_named(names))

    def save(self, target: PathLike, *names: str, overwrite: bool = False) -> list[Path]:
        """Write these tables, by default all, as a `.tex`, `.md`, `.docx` or `.xlsx` file, or into a folder."""
        held = [name for name in SHEETS if name != "robustness" or self.others]
        sheets = {name: self.sheet(name) for name in held if self.sheet(name).rows}
        return save_paper(Path(target), self.tables_named(names), self.methods_paragraph(*names), sheets, overwrite)

    @lazy
    def tables(self) -> list[PaperTable]:
        comparison, style = self.comparison, self.style
        if self.layout == "wide":
            of_scores = [*wide_tables(comparison, style), *segment_tables(comparison, style)]
        else:
            of_scores = paper_tables(comparison, style)
        board = self.sheet("leaderboard")
        official = [official_table(comparison.run, self.challenge, style.digits)] if self.challenge else []
        if self.challenge and self.challenge.ranking:
            official += official_board_tables(comparison, self.challenge, board, style)
            leaderboards = []
        else:
            leaderboards = designs.leaderboard_tables(comparison, self.rules, board, style)
        return [
            *official,
            *detection_tables(comparison.run, comparison.detection.rows, style),
            *of_scores,
            *designs.spread_tables(comparison, style),
            *designs.test_set_tables(self.test_sets, self.sheet("test-sets"), style),
            *robustness_tables(comparison, self.others, style),
            *subgroup_tables(comparison, style),
            *designs.friedman_tables(comparison),
            *designs.non_inferiority_tables(comparison, self.margins, self.sheet("non-inferiority"), style),
            *analysis_tables(comparison, style),
            *systematic_tables(comparison, style),
            *leaderboards,
            *(rater_tables(self.comparison.run) if self.comparison.cube.run.of_raters else ()),
        ]

    def tables_named(self, names: Sequence[str]) -> list[PaperTable]:
        if "detection" in names and not self.comparison.detection.rows:
            raise InputError(NO_LESIONS)
        held = list(dict.fromkeys(table.name for table in self.tables))
        if "systematic" in names and "systematic" not in held:
            raise InputError(NO_SIGNED_DISTANCES)
        for name in names:
            if name not in held:
                raise InputError(f"This comparison has no {name} table. Choose from: {', '.join(held)}.")
        return [table for name in names or held for table in self.tables if table.name == name]

    def sheet(self, name: str) -> Sheet:
        """The numbers behind the table of this name. Those of the tables of scores are the summary."""
        return self.derived(ComparisonResult._sheet, name)

    def _sheet(self, name: str) -> Sheet:
        comparison = self.comparison
        makers: dict[str, Callable[[], Sheet]] = {
            "differences": lambda: comparison.tests,
            "systematic": lambda: comparison.systematic,
            "robustness": self._robustness_sheet,
            "test-sets": lambda: drops_sheet(self.test_sets) if self.test_sets else Sheet((), []),
            "leaderboard": self._leaderboard_sheet,
            "official": lambda: comparison.run.details.get(OFFICIAL_SUMMARY, Sheet((), [])),
            "non-inferiority": lambda: non_inferiority_sheet(comparison.cube, comparison.baseline, self.margins),
        }
        if name in makers:
            return makers[name]()
        is_own = name in ("ranking", "agreement", "ejection", "subgroups", "spread", "friedman", "detection")
        sheet: Sheet = getattr(comparison, name if is_own else "summary")
        return sheet

    def _leaderboard_sheet(self) -> Sheet:
        cube, cases = self.comparison.cube, self.comparison.cases
        if self.challenge and self.challenge.ranking:
            return official_board(cube, self.challenge, cases.patients if cases else None)
        return leaderboard_sheet(cube, self.rules)

    def _robustness_sheet(self) -> Sheet:
        sides = {"main": self.comparison, **self.others}
        rows = [row | {"analysis": label} for label, side in sides.items() for row in side.summary.rows]
        return Sheet(("analysis", *self.comparison.summary.columns), rows)
