"""The options of `report` and of the figures. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from segscore.api.compare_options import CaseTableOption
from segscore.api.declare import Option
from segscore.api.options import output_option
from segscore.base.files import PathLike


class PictureOptions(CaseTableOption, total=False):
    cases: Annotated[
        Sequence[str] | None,
        Option("Cases to show in full, beside the worst. A report opens at the first.", list[str], flags=("--case",)),
    ]
    image: Annotated[object, Option("The scan, or a folder of scans, to show beneath the contours.", Path)]
    overwrite: Annotated[
        bool | None,
        Option("Replace files that were edited or that segscore did not write, and a report with more pictures.", bool),
    ]


class ReportOptions(PictureOptions, total=False):
    output: Annotated[
        PathLike | None, output_option("The HTML file to write. By default, report.html in the run folder.")
    ]
