"""How far raters agree, and whether a model lies within their range."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.analysis.raters.run_panel import run_panel
from segscore.analysis.raters.save_consensus import consensus_files, dense, save_consensus
from segscore.analysis.raters.scoring import Panel, RatedCase
from segscore.api.declare import takes_options
from segscore.api.options import RatersOptions
from segscore.api.study import named_study
from segscore.base.errors import InputError, given_path, unknown_choice
from segscore.base.files import PathLike
from segscore.base.findings import finding_lines
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.base.threads import Progress
from segscore.base.wording import counted
from segscore.cases.name_methods import Methods, name_methods
from segscore.protocol.changes import changed_protocol
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_tables
from segscore.runs.key_file import key_findings
from segscore.runs.result import Result
from segscore.runs.run_cases import Workers
from segscore.runs.run_outputs import new_run, output_folder
from segscore.runs.score_case import Scoring
from segscore.runs.store import save_run

if TYPE_CHECKING:
    import pandas as pd

MAX_RATERS = 100
TOLERANCES = "tolerances.toml"
_SHEET_FILES = ("rater_pairs.csv", "rater_range.csv", "rater_tolerances.csv")


@dataclass(frozen=True, repr=False)
class RatersResult:
    """What `raters` returns. `run` scores each rater against the others' consensus, and each model against all's."""

    run: Result
    raters: list[str]
    models: list[str]
    _cases: dict[str, RatedCase]

    def __repr__(self) -> str:
        panel = f"{counted(len(self.raters), 'rater')}, {counted(len(self.models), 'model')}"
        heading = f"<segscore.RatersResult: {panel}; see .to_frame(), .range() and .tolerances()>"
        return "\n".join([heading, *finding_lines(self.run.findings)])

    def to_frame(self) -> "pd.DataFrame":
        """One row per pair, case and structure. A model is `rater_b`."""
        return self.run.details["rater_pairs"].to_frame()

    def range(self) -> "pd.DataFrame":
        """The raters' range for each structure and metric, and where each model lies."""
        return self.run.details["rater_range"].to_frame()

    def tolerances(self) -> dict[str, float]:
        """By structure, to pass to `evaluate` as `tolerance`."""
        rows = self.run.details["rater_tolerances"].rows
        return {str(row["structure"]): float(row["tolerance"] or 0) for row in rows}

    def consensus(self, case: str, structure: str | int) -> NDArray[np.bool_]:
        """The consensus of all raters, with the axes of the first rater's array."""
        scored = {name: own for name, own in self._cases.items() if own.grid}
        if case not in scored:
            raise unknown_choice("case", case, scored)
        own = scored[case]
        for name, mask in own.consensus.items():
            if own.grid and name_key(name) == name_key(str(structure)):
                return dense(mask, own.grid)
        raise unknown_choice(f"structure of {case}", str(structure), own.consensus)

    def tolerances_toml(self) -> str:
        """A protocol with the tolerances, and the settings under which they were measured."""
        defaults, tables = protocol_tables(Protocol()), protocol_tables(self.run.protocol)
        kept = {
            key: tables[key]
            for key in ("labels", "convention", "reading", "preprocessing", "slices")
            if tables[key] != defaults[key]
        }
        return msgspec.toml.encode(kept | {"tolerances": self.tolerances()}).decode()


@takes_options
def raters(
    sources: Methods, *more: PathLike, progress: Progress | None = None, **options: Unpack[RatersOptions]
) -> RatersResult:
    """Measure how far raters agree, and whether a model lies within their range.

    Parameters
    ----------
    sources, *more : paths, or a mapping from names to paths
        One file or folder per rater. The first one's files are the cases.
    progress : callable, optional
        Called with the number of finished cases and the number of all.
    **options

    Returns
    -------
    RatersResult

    Examples
    --------
    With two of the folders that `segscore.demo("demo")` writes standing for raters:

    >>> import segscore
    >>> segscore.raters("demo/reference", "demo/thinned", metrics="dice").raters
    ['reference', 'thinned']
    """
    people = _named(sources, more, Path())
    models = _named(options.get("model") or (), (), next(iter(people.values()), Path()))
    _refuse_wrong_panel(people, models)
    first, *others = people | models
    study = named_study(people[first], {name: (people | models)[name] for name in others}, options, RatersOptions)
    _refuse_one_sided(study.protocol)
    roles = {f"rater {name}": path for name, path in people.items()}
    roles |= {f"model {name}": path for name, path in models.items()}
    roles |= {role: path for role, path in study.manifest.sources.items() if role == "image"}
    # Among raters nobody is the reference, so all are cleaned alike.
    protocol = changed_protocol(study.protocol, {"preprocessing.apply_to": "both", "challenge": None})
    manifest, scoring = replace(study.manifest, sources=roles), Scoring.of(protocol)

    panel, workers = Panel(list(people), list(models)), Workers(study.jobs, progress)
    if (output := options.get("output")) is None:
        run, cases = run_panel(panel, manifest, scoring, workers)
        return RatersResult(run, panel.raters, panel.models, cases)

    folder = output_folder(output)
    files = [*_SHEET_FILES, TOLERANCES, *consensus_files(folder)]
    with new_run(folder, roles, scoring, files, overwrite=bool(options.get("overwrite"))) as outputs:
        run, cases = run_panel(panel, manifest, scoring, workers)
        run = save_run(run, outputs)
        outputs.write_text(TOLERANCES, RatersResult(run, panel.raters, panel.models, cases).tolerances_toml())
        save_consensus(outputs, cases)
    return RatersResult(run.with_findings(outputs.findings + key_findings(folder)), panel.raters, panel.models, cases)


def _named(sources: Methods, more: tuple[PathLike, ...], case_file: Path) -> dict[str, Path]:
    if isinstance(sources, Mapping):
        sources = [f"{name}={os.fspath(path)}" for name, path in sources.items()]
    listed = [*as_list(sources), *more]
    if len({given_path(source, "each rater's file or folder").resolve() for source in listed}) < len(listed):
        raise InputError("The same rater or model is given twice. Give each one's file or folder once.")
    file_names = {Path(source).name for source in listed}
    if len(file_names) == 1 < len(listed):  # files of one name, in several folders, are named by their folders
        case_file = Path(*file_names)
    return name_methods(listed, case_file)


def _refuse_wrong_panel(people: dict[str, Path], models: dict[str, Path]) -> None:
    if not 2 <= len(people) <= MAX_RATERS:
        raise InputError(
            f"Agreement needs 2 to {MAX_RATERS} raters, not {len(people)}. Give one file or folder for each."
        )
    if shared := people.keys() & models.keys():
        raise InputError(f"{min(shared)} names both a rater and a model. Name the model: `--model NAME=PATH`.")
    paths = [path.resolve() for path in (people | models).values()]
    if len(set(paths)) < len(paths):
        twice = max(paths, key=paths.count)
        raise InputError(f"{twice} is given twice, and would be scored against itself. Give it once.")


def _refuse_one_sided(protocol: Protocol) -> None:
    """Among raters nobody is the reference, so settings that favour one side have no meaning."""
    steps = protocol.preprocessing
    one_sided = {
        "preprocessing.reference_slices_only": steps.reference_slices_only,
        "preprocessing.shared_slices_only": steps.shared_slices_only,
        "`--convention contour`": protocol.convention.is_on_contours,
        "`--instances`": protocol.lesions.instances,
    }
    for setting, is_used in one_sided.items():
        if is_used:
            raise InputError(f"Raters cannot be compared with {setting}. Leave it out, or use `segscore evaluate`.")
