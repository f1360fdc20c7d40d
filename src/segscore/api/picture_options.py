"""The options of `report` and of the figures. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict

from segscore.api.compare_options import CaseTableOption
from segscore.api.declare import Heading, Option
from segscore.api.options import output_option
from segscore.base.files import PathLike

_figures = partial(Option, group=Heading.FIGURES)


class PictureOptions(CaseTableOption, total=False):
    cases: Annotated[
        Sequence[str] | None,
        Option(
            "Cases that get pictures and scans, whatever their size. A report opens at the first, "
            "and they are the rows of the qualitative figure.",
            list[str],
            flags=("--case",),
        ),
    ]
    image: Annotated[object, Option("The scan, or a folder of scans, to show beneath the contours.", Path)]
    scans: Annotated[bool | None, Option("Show the DICOM scans beneath the contours. It needs no path.", bool)]
    overwrite: Annotated[
        bool | None,
        Option("Replace files that were edited or that segscore did not write, and a report with more pictures.", bool),
    ]


class QualitativeOptions(TypedDict, total=False):
    methods: Annotated[
        str | Sequence[str] | None,
        _figures("The columns of the qualitative figure. By default all methods, each by its first seed.", list[str]),
    ]
    structures: Annotated[
        str | int | Sequence[str | int] | None, _figures("The structures of the qualitative figure.", list[str])
    ]
    slices: Annotated[
        int | Sequence[int] | None,
        _figures("For each named case, the slice of the qualitative figure, from 0 in the reference file.", list[int]),
    ]
    plane: Annotated[
        str | None, _figures("The plane of the qualitative figure: axial (the default), coronal or sagittal.", str)
    ]


class FigureOptions(PictureOptions, QualitativeOptions, total=False):
    charts: Annotated[
        str | Sequence[str] | None,
        _figures("Save every figure of these kinds, such as ranking or contours, or all, and no other.", list[str]),
    ]


class ReportOptions(PictureOptions, total=False):
    output: Annotated[
        PathLike | None, output_option("The HTML file to write. By default, report.html in the run folder.")
    ]


class ReportCommandOptions(ReportOptions, FigureOptions, total=False):
    """The command writes both."""


ONLY_OF_FIGURES = FigureOptions.__optional_keys__ - ReportOptions.__optional_keys__
