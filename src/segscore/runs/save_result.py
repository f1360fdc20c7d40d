"""Saving a run that was scored in memory."""

from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.runs.lock import locked
from segscore.runs.result import Result
from segscore.runs.run_outputs import RUN_FILES, output_folder, run_outputs
from segscore.runs.store import save_run


def save_as_new_run(run: Result, output: PathLike, *, overwrite: bool) -> Result:
    """Arrays cannot be scored again, so an earlier run is never taken for an attempt at this one."""
    folder = output_folder(output)
    with locked(folder):
        if not overwrite and (taken := [name for name in RUN_FILES if (folder / name).exists()]):
            raise InputError(
                f"{folder} holds a run ({taken[0]}). Choose another folder, or pass `--overwrite` to replace it."
            )
        return save_run(run, run_outputs(folder, overwrite=overwrite))
