"""Opening a run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from segscore.base.errors import InputError, given_path
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.cases.name_methods import name_methods
from segscore.protocol.changes import Changes, changed_protocol
from segscore.runs.result import Result
from segscore.runs.variant_folders import read_with_variants

Runs = Result | PathLike | Sequence[Result | PathLike] | Mapping[str, Result | PathLike]


def load_run(folder: PathLike) -> Result:
    """Open a run folder of this or any earlier release.

    Parameters
    ----------
    folder : path
        A folder that `evaluate_cohort` or `raters` wrote as its `output`.

    Returns
    -------
    Result

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.load_run("demo/run").to_frame()["method"].unique().tolist()
    ['thinned', 'lost-branch', 'island']
    """
    return read_with_variants(given_path(folder, "a run folder"))


def as_run(run: Result | PathLike) -> Result:
    return run if isinstance(run, Result) else load_run(run)


def opened_runs(runs: Runs, changes: Changes) -> dict[str, Result]:
    opened = {}
    for name, given in _named(runs).items():
        run = as_run(given)
        opened[name] = replace(run, protocol=changed_protocol(run.protocol, changes))
    if not opened:
        raise InputError("There is no run to compare. Give the output folder of `segscore evaluate`.")
    return opened


def _named(runs: Runs) -> dict[str, Result | PathLike]:
    """A run is named by `NAME=FOLDER`, or else by its folder."""
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    listed = as_list(runs)
    folders = [(run.folder or f"run{n}") if isinstance(run, Result) else run for n, run in enumerate(listed, 1)]
    if len({given_path(folder, "a run folder").resolve() for folder in folders}) < len(folders):
        raise InputError("The same run is given twice. Give it once: its methods are compared with each other.")
    paths = name_methods(folders).items()
    return {name: run if isinstance(run, Result) else path for (name, path), run in zip(paths, listed, strict=True)}
