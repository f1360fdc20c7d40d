"""A run in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from segscore.base.files import PathLike
from segscore.base.findings import Finding, finding_lines
from segscore.base.lazy import Remembering, lazy
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.base.wording import counted
from segscore.cases.case_notes import CaseFacts
from segscore.cases.manifest import Manifest, Source
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import OnDisk
from segscore.runs.case_result import Sketch
from segscore.runs.scores import KEY_COLUMNS, Key, Scores, key_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Remembering):
    """The scores of a run, with all that is needed to summarise and repeat it.

    Attributes
    ----------
    results
        The scores: one row per method, case and structure.
    details
        Tables with several rows per structure, by name: `hotspots`, `signed_distances`, `lesions`, `slices`,
        `branches`, `diameters`, `dvh` and `constraints`, where they were asked for; `ejection_fraction` for time
        series; and `official`, `official_summary` and `official_caveats` for a challenge.
    findings
        What was noticed about the input.
    protocol
        Every setting that was used. Any function takes it as `protocol`.
    variants
        The same run under the settings of `vary`, by names such as "tolerance=1".
    conclusions
        If the run has variants, which of its conclusions hold under them.
    folder
        The run folder, if the run was saved or loaded.
    """

    protocol: Protocol
    results: Scores
    facts: Mapping[str, CaseFacts]  # by case
    details: Mapping[str, Sheet] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    manifest: Manifest = field(default_factory=Manifest)  # paths only; empty if the run's local file is gone
    sketches: Mapping[str, Sketch] = field(default_factory=dict)  # of the cases that were given in memory
    backgrounds: Mapping[str, Source] = field(default_factory=dict)  # scans given after scoring, by case
    variants: Mapping[str, "Result"] = field(default_factory=dict)
    conclusions: Sheet | None = None
    folder: Path | None = None
    versions: Mapping[str, str] = field(default_factory=dict)  # of the libraries that computed a saved run

    def to_frame(self) -> "pd.DataFrame":
        """The rows of `results.csv`, as a pandas data frame."""
        return self.results.to_frame()

    def summary(self) -> "pd.DataFrame":
        """The rows of `summary.csv`: means, medians and intervals per method, structure and metric."""
        return self.summary_sheet.to_frame()

    def save(self, output: PathLike, *, overwrite: bool = False) -> "Result":
        """Write this run's folder, which `compare`, `write_report` and `load_run` take. Returns the run as saved.

        A folder that holds a run already is refused, unless `overwrite` is true.
        """
        from segscore.runs.save_result import save_as_new_run

        return save_as_new_run(self, output, overwrite=overwrite)

    @lazy
    def summary_sheet(self) -> Sheet:
        from segscore.analysis.statistics.summary import summarise

        return summarise(self)

    @property
    def of_raters(self) -> bool:
        """Then each method has a consensus as its reference, and no input file is that."""
        return "rater_range" in self.details

    def details_by_key(self, sheet: str) -> dict[Key, list[Row]]:
        """The rows of a sheet such as `hotspots`, by the contour that they describe. Empty if the run has none."""
        return self.derived(Result._grouped, sheet)

    def _grouped(self, sheet: str) -> dict[Key, list[Row]]:
        groups: dict[Key, list[Row]] = {}
        if sheet in self.details:
            for row in self.details[sheet].rows:
                groups.setdefault(key_of(row), []).append(row)
        return groups

    def with_findings(self, more: Sequence[Finding]) -> "Result":
        """With what was noticed after the run was saved."""
        return replace(self, findings=[*self.findings, *more]) if more else self

    def case_of(self, scan: str) -> str:
        """The case that a frame belongs to. Any other scan is a case."""
        frame_of = self.facts[scan].frame_of
        return frame_of[0] if frame_of else scan

    def patient_of(self, scan: str) -> int | str:
        """What the scans of one patient share. Without {patient} in the inputs, each case is a patient."""
        return self.facts[scan].patient or self.case_of(scan)

    def patient_count(self) -> int:
        return len(set(map(self.patient_of, self.facts)))

    def file_names(self) -> dict[str, str]:
        """By case, the name of its reference's file or folder, by which its owner knows a case with a pseudonym."""
        return {case.name: case.reference.name for case in self.manifest.cases if isinstance(case.reference, OnDisk)}

    def _repr_html_(self) -> str:
        from segscore.report.notebook import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        counts = ", ".join(counted(len(self.results.names(column)), column) for column in KEY_COLUMNS)
        return "\n".join(
            [f"<segscore.Result: {counts}; see .to_frame() and .summary()>", *finding_lines(self.findings)]
        )
