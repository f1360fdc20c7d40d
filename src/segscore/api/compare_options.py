"""The options of `compare`. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from segscore.api.declare import Heading, Option
from segscore.api.options import Settings, output_option, settings_option
from segscore.base.files import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame

    from segscore.runs.result import Result

Statistic = Literal["auto", "mean", "median", "mean-ci", "median-ci"]
Layout = Literal["long", "wide"]
_tables = partial(Option, group=Heading.TABLES)
_tests = partial(Option, group=Heading.TESTS)
_more = partial(Option, group=Heading.MORE_TABLES)


class CaseTableOption(TypedDict, total=False):
    case_table: Annotated[
        "PathLike | DataFrame | None",
        Option(
            "A CSV or xlsx table with a column of cases, and columns of patients or covariates. "
            "With patients, statistics are by patient.",
            Path,
        ),
    ]


class CompareOptions(CaseTableOption, total=False):
    output: Annotated[
        PathLike | None,
        output_option("A folder for the tables in every format, or one file: .tex, .md, .docx or .xlsx."),
    ]
    overwrite: Annotated[bool | None, Option("Replace files that were edited, or that segscore did not write.", bool)]
    metrics: Annotated[
        str | Iterable[str] | None,
        Option("The metrics to tabulate and test. By default the main table has dice, hd95 and assd.", list[str]),
    ]
    test: Annotated[
        str | None, _tests("wilcoxon (the default) or t, both paired and two-sided.", str, setting="statistics.test")
    ]
    correction: Annotated[
        str | None,
        _tests("holm (the default), bonferroni, benjamini-hochberg or none.", str, setting="statistics.correction"),
    ]
    family: Annotated[
        str | None,
        _tests(
            "What is corrected together: the tests of each metric (the default), of each structure and metric "
            "(structure), or all.",
            str,
            setting="statistics.family",
        ),
    ]
    baseline: Annotated[
        str | None, _tests("Compare each method with this one only, which leaves fewer tests to correct for.", str)
    ]
    by: Annotated[
        str | Iterable[str] | None,
        _more("Summarise by subgroup: size, slice_thickness, or columns of the case table.", list[str]),
    ]
    robustness: Annotated[
        "Result | PathLike | Sequence[Result | PathLike] | Mapping[str, Result | PathLike] | None",
        _more(
            "Runs of the same methods under another protocol, as LABEL=FOLDER, to stand beside the first.", list[str]
        ),
    ]
    test_sets: Annotated[
        "Result | PathLike | Sequence[Result | PathLike] | Mapping[str, Result | PathLike] | None",
        _more("Runs of the same methods on other cases, as LABEL=FOLDER, with the drop from the first.", list[str]),
    ]
    margins: Annotated[
        Mapping[str, float] | str | Iterable[str] | None,
        _tests("Test non-inferiority to the baseline at these margins, such as dice=0.02 hd95=1.", list[str]),
    ]
    weights: Annotated[
        Mapping[str, float] | str | Iterable[str] | None,
        _tests("The leaderboard's weights of metrics and structures, such as dice=2 liver=0.5.", list[str]),
    ]
    tie_break: Annotated[
        str | None, _tests("The metric whose mean breaks ties on the leaderboard. By default, the first.", str)
    ]
    methods: Annotated[
        str | Iterable[str] | None,
        _tables("Only these methods, in this order. Ranks and corrections cover only them.", list[str]),
    ]
    structures: Annotated[
        str | int | Iterable[str | int] | None,
        _tables("Only these structures, in this order. The mean over structures covers only them.", list[str]),
    ]
    rename: Annotated[
        Mapping[str, str] | str | Iterable[str] | None,
        _tables("New names for methods and structures, as OLD=NEW.", list[str]),
    ]
    layout: Annotated[
        Layout | None,
        _tables("long (the default) has a row for each structure and method. wide has structures as columns.", Layout),
    ]
    percent: Annotated[
        bool | None, _tables("Give Dice and other ratios in percent. The CSV files keep fractions.", bool)
    ]
    digits: Annotated[int | None, _tables("The decimals of the scores in the tables, from 0 to 8.", int)]
    statistic: Annotated[
        Statistic | None,
        _tables(
            "What the tables show. By default (auto), median [IQR] for distances and mean ± SD otherwise.", Statistic
        ),
    ]
    settings: Annotated[
        Settings,
        settings_option("A setting of [statistics] or [empty], such as statistics.rank_by=mean.", Heading.TESTS),
    ]
