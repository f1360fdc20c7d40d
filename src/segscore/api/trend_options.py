"""The options of `trend`. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from segscore.api.declare import Option
from segscore.api.options import output_option
from segscore.base.files import PathLike

Words = str | Iterable[str] | None


class TrendOptions(TypedDict, total=False):
    baseline: Annotated[
        Words, Option("The labels of the runs that are the baseline. By default, the first.", list[str])
    ]
    metrics: Annotated[
        Words,
        Option(
            "What to follow: any metrics of the runs, rvd and unedited. By default dice, apl, rvd and unedited; "
            "for runs of the same cases, the main metrics of the report, and rvd.",
            list[str],
        ),
    ]
    structures: Annotated[
        Words, Option("Follow only these structures. With fewer, a change is found sooner.", list[str])
    ]
    alpha: Annotated[
        float | None,
        Option(
            "The chance of any false alarm, over all structures, metrics and runs. "
            "From 0.005 to 0.5, and by default 0.03.",
            float,
        ),
    ]
    output: Annotated[
        PathLike | None, output_option("The folder for trend.csv and trend.html. The command's default is trend.")
    ]
    overwrite: Annotated[bool | None, Option("Replace files that were edited or that segscore did not write.", bool)]
