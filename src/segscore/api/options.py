"""The options of all that reads masks, declared once for both Python and the command line.

The commands' help is made from this module, so it imports nothing that is slow to load.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from segscore.api.declare import Option
from segscore.base.files import PathLike

if TYPE_CHECKING:
    from segscore.protocol.schema import Protocol

_reading = partial(Option, group="Reading the masks")
_scoring = partial(Option, group="Scoring")
_BY_SOURCE = 'For one source alone, give a mapping such as {"prediction": ...}.'
BySource = str | Iterable[Any] | Mapping[str, Any] | None  # a mapping, or texts such as "prediction=128"
Settings = Mapping[str, Any] | Iterable[str] | None


def settings_option(help_text: str, group: str = "") -> Option:
    in_python = "It may also be a mapping from such dotted names to values."
    return Option(help_text, list[str], in_python=in_python, flags=("--set",), group=group)


def output_option(help_text: str) -> Option:
    return Option(help_text, Path, flags=("--output", "-o"))


class ReadingOptions(TypedDict, total=False):
    """How inputs become structures. Everything that reads masks takes these."""

    labels: Annotated[
        int | str | Iterable[int | str] | Mapping[str, int | str | Sequence[int | str]] | None,
        _reading(
            "Structures to score: 1 2, liver, liver=6, whole=1+2+4, or liver=6:3 if the prediction says 3.",
            list[str],
            setting="labels",
            in_python='Give one, a list, or a mapping such as {"kidneys": [2, 3]}.',
        ),
    ]
    names: Annotated[
        PathLike | Iterable[str] | Mapping[Any, Any] | None,
        _reading(
            "Names for label numbers: nnU-Net's dataset.json, an ITK-SNAP or Slicer label file, a CSV, or liver=6. "
            "tg263, alone or beside these, gives organs their standard radiotherapy names.",
            list[str],
            in_python="It may also be a mapping from names to labels, or the reverse.",
        ),
    ]
    aliases: Annotated[
        PathLike | Iterable[str] | Mapping[str, str] | None,
        _reading(
            "Other spellings of names: a CSV with the columns alias and name, or Leber=Liver.",
            list[str],
            setting="reading.aliases",
            in_python="It may also be a mapping from aliases to names.",
        ),
    ]
    exclude: Annotated[
        int | str | Iterable[int | str] | None,
        _reading(
            "Structures to leave out, by name or label. * is any text, as in 'z*'.", list[str], setting="scope.exclude"
        ),
    ]
    spacing: Annotated[
        float | Iterable[float] | BySource,
        _reading(
            "Voxel size in mm, in the array's own axis order, for inputs that have none. For contours, the pixel size.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    threshold: Annotated[
        float | BySource,
        _reading(
            "Cut soft masks here: values at or above are inside. It leaves label maps alone; none says that all are.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    background: Annotated[
        int | BySource,
        _reading(
            "The value, or the colour such as #ffffff, that is no structure. By default 0.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    resample: Annotated[
        bool | None,
        _reading(
            "Resample a prediction on another grid, or resize a picture, to its reference (nearest neighbour).",
            bool,
            setting="reading.resample",
        ),
    ]
    same_grid: Annotated[
        bool | None,
        _reading(
            "Compare voxel by voxel on the reference's geometry, or on the prediction's if only that is whole.",
            bool,
            setting="reading.same_grid",
        ),
    ]
    one_hot: Annotated[
        bool | str | Iterable[str] | Mapping[str, bool] | None,
        _reading(
            "Who has one channel per label: reference, prediction, both, a method, or none. Scores take the argmax.",
            list[str],
            in_python="True means both.",
        ),
    ]
    channel_axis: Annotated[
        int | BySource,
        _reading(
            "The axis that holds the channels, such as -1 for the last. By default the first.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    activation: Annotated[
        BySource,
        _reading(
            "softmax takes the argmax of the channels. sigmoid cuts each by itself, so that they may overlap.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    first_label: Annotated[
        int | BySource,
        _reading(
            "The label of the first channel: 0 if it is the background, 1 if it is a structure.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    array: Annotated[
        BySource,
        _reading(
            "The array of an .npz file that holds several.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    mesh_space: Annotated[
        BySource,
        _reading("The coordinates of meshes whose files do not say: ras or lps.", list[str], in_python=_BY_SOURCE),
    ]
    mesh_unit: Annotated[
        BySource, _reading("The unit of meshes: mm (the default), m, cm or um.", list[str], in_python=_BY_SOURCE)
    ]
    ignore_label: Annotated[
        int | None,
        _reading("Leave the reference's voxels of this value out of scoring.", int, setting="reading.ignore_label"),
    ]
    instances: Annotated[
        bool | None,
        _reading("Treat label values as instance IDs and match them by overlap.", bool, setting="lesions.instances"),
    ]
    image: Annotated[
        object,
        _reading("The scan, or a folder of scans: the grid for contours, and the background of pictures.", Path),
    ]
    protocol: Annotated[
        "PathLike | Protocol | Mapping[str, Any] | None",
        _reading(
            "A TOML file or a run folder whose settings are used. Other options override it.",
            Path,
            in_python="It may also be a result's protocol.",
        ),
    ]
    settings: Annotated[
        Settings,
        settings_option("Any setting of the protocol, such as preprocessing.keep_largest=true.", "Reading the masks"),
    ]
    jobs: Annotated[int | None, Option("Threads to use. By default, every core that the process may use.", int)]


class DistanceOptions(ReadingOptions, total=False):
    convention: Annotated[
        str | Mapping[str, Any] | None,
        _scoring(
            "Whose definition of distances to use: voxel (the default), smooth, mesh, surfel, contour or a library.",
            str,
            setting="convention",
        ),
    ]


class ToleranceOptions(DistanceOptions, total=False):
    tolerance: Annotated[
        float | Iterable[float | str] | Mapping[str, float] | None,
        _scoring(
            "For NSD and boundary F1, in mm (default 2). Several add columns; liver=5 sets one structure's.",
            list[str],
            in_python="It may also be a mapping from structures to tolerances.",
        ),
    ]


class _Plugin(TypedDict, total=False):
    plugin: Annotated[
        PathLike | Iterable[PathLike] | None,
        _scoring(
            "Python files with metrics of your own. Unless `--metrics=` chooses, they are added to the usual ones.",
            list[Path],
        ),
    ]


class _Dose(TypedDict, total=False):
    dose: Annotated[
        object, _scoring("A dose volume, or a folder of them, for dose metrics. none ignores an export's own.", Path)
    ]


class _OneCase(TypedDict, total=False):
    one_case: Annotated[
        bool | None,
        _reading("Read a folder as one case with one binary file per structure.", bool, setting="reading.one_case"),
    ]


class _RunFolder(TypedDict, total=False):
    output: Annotated[PathLike | None, output_option("The run folder to write.")]
    overwrite: Annotated[
        bool | None, Option("Replace a different run in the run folder, and files that were edited.", bool)
    ]


class ScoreOptions(ToleranceOptions, _Plugin, _Dose, total=False):
    """Those of `score`, whose metric may be any."""


class ScoringOptions(ToleranceOptions, _OneCase, _Plugin, total=False):
    task: Annotated[
        str | None,
        _scoring("A starting set of metrics: organ, multi-organ, lesion, vessel or radiotherapy.", str, setting="task"),
    ]
    metrics: Annotated[
        str | Iterable[str] | None,
        _scoring(
            "The metrics to compute, such as dice hd95 hd99 nsd_at_1. Write default to keep the usual ones.",
            list[str],
            setting="metrics",
        ),
    ]


class EvaluateOptions(ScoringOptions, _Dose, total=False):
    challenge: Annotated[
        str | None,
        _scoring(
            "Give a benchmark's official scores too, such as those of brats2023-gli, kits23, synapse or nnunet.",
            str,
            setting="challenge",
        ),
    ]
    regions: Annotated[
        object,
        _scoring(
            "A label map, or a folder of them, that divides each structure into regions. "
            "aorta or centreline:N finds a vessel's segments from the reference itself.",
            str,
        ),
    ]


class _Cases(TypedDict, total=False):
    cases: Annotated[
        PathLike | int | Iterable[PathLike | int] | None,
        Option(
            "Which references to score: predicted, names (also with *), a file of names, or splits_final.json:0.",
            list[str],
        ),
    ]


class _Inputs(_Cases, total=False):
    manifest: Annotated[
        PathLike | None, Option("A table of the inputs, in place of the reference and the predictions.", Path)
    ]


class CheckOptions(EvaluateOptions, _Inputs, total=False):
    write_manifest: Annotated[
        PathLike | None, Option("Write the table of inputs to this CSV file, to edit and give to `--manifest=`.", Path)
    ]
    write_aliases: Annotated[
        PathLike | None, Option("Propose names in this CSV file, to review and give to `--aliases=`.", Path)
    ]
    overwrite: Annotated[bool | None, Option("Let `--write-manifest=` or `--write-aliases=` replace a file.", bool)]


class CohortOptions(EvaluateOptions, _Inputs, _RunFolder, total=False):
    add: Annotated[
        bool | None, Option("Add these methods or cases to the run in `--output=`, under its settings.", bool)
    ]
    vary: Annotated[
        Settings,
        Option(
            "Repeat the run under other settings, such as tolerance=1,3, and say which conclusions hold under all.",
            list[str],
            in_python="It may also be a mapping from settings to lists of values.",
        ),
    ]
    report: Annotated[
        bool | None, Option("Whether the run folder gets report.html. By default it does.", bool, default_on=True)
    ]
    scans: Annotated[bool | None, Option("Show in the report the DICOM series on which contours were filled.", bool)]


class ExplainOptions(ToleranceOptions, _OneCase, _Plugin, total=False):
    metric: Annotated[str | None, Option("The metric that `--value=` is of, such as hd95.", str)]
    value: Annotated[
        str | float | None,
        Option(
            "A number from another program. Finds the conventions and mistakes that give it, to the digits typed.",
            str,
            in_python="Give it as text to keep trailing zeros.",
        ),
    ]
    metrics: Annotated[
        str | Iterable[str] | None,
        _scoring("The metrics to show. By default dice hd hd95 assd masd nsd.", list[str], setting="metrics"),
    ]


class RatersOptions(ScoringOptions, _Cases, _RunFolder, total=False):
    model: Annotated[
        PathLike | Sequence[PathLike] | Mapping[str, PathLike] | None,
        Option("One file or folder per model, to place within the raters' range.", list[str]),
    ]
    consensus: Annotated[str | None, Option("majority (the default) or staple.", str, setting="statistics.consensus")]
