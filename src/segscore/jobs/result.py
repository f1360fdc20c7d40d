"""What `evaluate`, `evaluate_cohort` and `load_run` return."""

from pathlib import Path
from typing import TYPE_CHECKING

from segscore.jobs.options import PathLike
from segscore.study.run import Run
from segscore.study.store import read_run

if TYPE_CHECKING:
    import pandas as pd


class Result(Run):
    """A run, with its summaries at hand."""

    @staticmethod
    def of(run: Run) -> "Result":
        return Result(**vars(run))

    def summary(self) -> "pd.DataFrame":
        """The rows of `summary.csv`."""
        from segscore.analysis.summary import summarise

        return summarise(self).to_frame()


def load_run(folder: PathLike) -> Result:
    """Open a run folder."""
    return Result.of(read_run(Path(folder)))


def as_run(run: Run | PathLike) -> Run:
    return run if isinstance(run, Run) else load_run(run)
