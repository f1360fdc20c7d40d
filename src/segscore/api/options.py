"""The options of all that reads masks, declared once for both Python and the command line.

The commands' help is made from this module, so it imports nothing that is slow to load.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from segscore.api.declare import Heading, Option
from segscore.base.files import PathLike

if TYPE_CHECKING:
    from segscore.protocol.schema import Protocol

_choosing = partial(Option, group=Heading.CHOOSING)
_further = partial(Option, group=Heading.FURTHER)
_grids = partial(Option, group=Heading.GRIDS)
_values = partial(Option, group=Heading.VALUES)
_run = partial(Option, group=Heading.RUN)
_BY_SOURCE = 'For one source alone, give a mapping such as {"prediction": ...}.'
BySource = str | Iterable[Any] | Mapping[str, Any] | None  # a mapping, or texts such as "prediction=128"
Settings = Mapping[str, Any] | Iterable[str] | None


def settings_option(help_text: str, group: Heading = Heading.COMMON) -> Option:
    in_python = "It may also be a mapping from such dotted names to values."
    return Option(help_text, list[str], in_python=in_python, flags=("--set",), group=group)


def output_option(help_text: str) -> Option:
    return Option(help_text, Path, flags=("--output", "-o"))


class ReadingOptions(TypedDict, total=False):
    """How inputs become structures. Everything that reads masks takes these."""

    labels: Annotated[
        int | str | Iterable[int | str] | Mapping[str, int | str | Sequence[int | str]] | None,
        Option(
            "Which structures to score, and their names: 1 2, liver, liver=6 or whole=1+2+4. By default, all. "
            "Write liver=6:3 if the prediction has it as label 3.",
            list[str],
            setting="labels",
            in_python='Give one, a list, or a mapping such as {"kidneys": [2, 3]}.',
        ),
    ]
    names: Annotated[
        PathLike | Iterable[str] | Mapping[Any, Any] | None,
        _choosing(
            "Names for label numbers: nnU-Net's dataset.json, an ITK-SNAP or Slicer label file, a CSV, or liver=6. "
            "tg263, alone or beside these, gives organs their standard radiotherapy names.",
            list[str],
            in_python="It may also be a mapping from names to labels, or the reverse.",
        ),
    ]
    aliases: Annotated[
        PathLike | Iterable[str] | Mapping[str, str] | None,
        _choosing(
            "Other spellings of names: a CSV with the columns alias and name, entries like Leber=Liver, or both.",
            list[str],
            setting="reading.aliases",
            in_python="It may also be a mapping from aliases to names.",
        ),
    ]
    exclude: Annotated[
        int | str | Iterable[int | str] | None,
        _choosing(
            "Structures to leave out, by name or label. * is any text, as in 'z*'.", list[str], setting="scope.exclude"
        ),
    ]
    spacing: Annotated[
        float | Iterable[float] | BySource,
        Option(
            "Voxel size in mm, in the array's own axis order, for inputs that have none. For contours, the pixel size.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    threshold: Annotated[
        float | BySource,
        _values(
            "Where to cut soft masks: values at or above it are inside. Label maps are not cut, and none reads every "
            "input as a label map. Write unet=128 for one method alone, here and in the options below.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    background: Annotated[
        int | BySource,
        _values(
            "The value, or the colour such as #ffffff, that is no structure. By default 0.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    resample: Annotated[
        bool | None,
        _grids(
            "Resample a prediction on another grid, or resize a picture, to its reference (nearest neighbour).",
            bool,
            setting="reading.resample",
        ),
    ]
    same_grid: Annotated[
        bool | None,
        _grids(
            "Compare voxel by voxel, although the headers differ. For files that have lost their geometry.",
            bool,
            setting="reading.same_grid",
        ),
    ]
    one_hot: Annotated[
        bool | str | Iterable[str] | Mapping[str, bool] | None,
        _values(
            "Which masks have one channel per label: reference, prediction, both, a method's name, or none.",
            list[str],
            in_python="True means both.",
        ),
    ]
    channel_axis: Annotated[
        int | BySource,
        _values(
            "The axis that holds the channels, such as -1 for the last. By default the first.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    activation: Annotated[
        BySource,
        _values(
            "softmax gives each voxel its highest channel. sigmoid cuts each channel, so that they may overlap.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    first_label: Annotated[
        int | BySource,
        _values(
            "The label of the first channel: 0 if it is the background, 1 if it is a structure.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    array: Annotated[
        BySource,
        _values(
            "The array of an .npz file that holds several.",
            list[str],
            in_python=_BY_SOURCE,
        ),
    ]
    mesh_space: Annotated[
        BySource,
        _grids("The coordinates of meshes whose files do not say: ras or lps.", list[str], in_python=_BY_SOURCE),
    ]
    mesh_unit: Annotated[
        BySource, _grids("The unit of meshes: mm (the default), m, cm or um.", list[str], in_python=_BY_SOURCE)
    ]
    ignore_label: Annotated[
        int | None,
        _choosing("Leave the reference's voxels of this value out of scoring.", int, setting="reading.ignore_label"),
    ]
    instances: Annotated[
        bool | None,
        _choosing("Treat label values as instance IDs and match them by overlap.", bool, setting="lesions.instances"),
    ]
    image: Annotated[
        object,
        _grids("The scan, or a folder of scans: the grid for contours, and the background of pictures.", Path),
    ]
    protocol: Annotated[
        "PathLike | Protocol | Mapping[str, Any] | None",
        _run(
            "A TOML file or a run folder whose settings are used. Other options override it.",
            Path,
            in_python="It may also be a result's protocol.",
        ),
    ]
    settings: Annotated[
        Settings,
        settings_option("Any setting of the protocol, such as preprocessing.keep_largest=true.", Heading.RUN),
    ]
    jobs: Annotated[
        int | None, Option("Threads to use. By default, every core that the process may use.", int, group=Heading.SPEED)
    ]


class DistanceOptions(ReadingOptions, total=False):
    convention: Annotated[
        str | Mapping[str, Any] | None,
        Option(
            "How distances are defined: voxel (the default), smooth, mesh, surfel, contour, "
            "or as by a library, such as monai, medpy or deepmind.",
            str,
            setting="convention",
        ),
    ]


class ToleranceOptions(DistanceOptions, total=False):
    tolerance: Annotated[
        float | Iterable[float | str] | Mapping[str, float] | None,
        Option(
            "How far off a boundary may be, in mm, for NSD and boundary F1. By default 2. "
            "Further values add columns, and liver=5 holds for one structure.",
            list[str],
            in_python="It may also be a mapping from structures to tolerances.",
        ),
    ]


class _Plugin(TypedDict, total=False):
    plugin: Annotated[
        PathLike | Iterable[PathLike] | None,
        _further(
            "Python files with metrics of your own. Unless `--metrics=` chooses, they are added to the usual ones.",
            list[Path],
        ),
    ]


class _Dose(TypedDict, total=False):
    dose: Annotated[
        object,
        _further("A dose volume, or a folder of them, for dose metrics. none leaves out a DICOM export's dose.", Path),
    ]


class _OneCase(TypedDict, total=False):
    one_case: Annotated[
        bool | None,
        _choosing("Read a folder as one case with one binary file per structure.", bool, setting="reading.one_case"),
    ]


class _RunFolder(TypedDict, total=False):
    output: Annotated[
        PathLike | None, output_option("The run folder to write: all scores, their summary and the report.")
    ]
    overwrite: Annotated[
        bool | None, _run("Replace a different run in the run folder, and files that were edited.", bool)
    ]


class ScoreOptions(ToleranceOptions, _Plugin, _Dose, total=False):
    """Those of `score`, whose metric may be any."""


class ScoringOptions(ToleranceOptions, _OneCase, _Plugin, total=False):
    task: Annotated[
        str | None,
        Option("A starting set of metrics: organ, multi-organ, lesion, vessel or radiotherapy.", str, setting="task"),
    ]
    metrics: Annotated[
        str | Iterable[str] | None,
        Option(
            "The metrics to compute, such as dice hd95 hd99 nsd_at_1. Add default to keep the usual ones too.",
            list[str],
            setting="metrics",
        ),
    ]


class EvaluateOptions(ScoringOptions, _Dose, total=False):
    challenge: Annotated[
        str | None,
        _further(
            "Give a benchmark's official scores too, such as those of brats2023-gli, kits23, synapse or nnunet.",
            str,
            setting="challenge",
        ),
    ]
    regions: Annotated[
        object,
        _further(
            "A label map, or a folder of them, that divides each structure into regions. "
            "aorta or centreline:N finds a vessel's segments from the reference itself.",
            str,
        ),
    ]


class _Cases(TypedDict, total=False):
    cases: Annotated[
        PathLike | int | Iterable[PathLike | int] | None,
        _choosing(
            "Score only some cases: names (* is any text), a file of names, splits_final.json:0 for a fold of "
            "nnU-Net, or predicted for those that have a prediction.",
            list[str],
        ),
    ]


class _Inputs(_Cases, total=False):
    manifest: Annotated[
        PathLike | None, _choosing("A table of the inputs, in place of the reference and the predictions.", Path)
    ]


class CheckOptions(EvaluateOptions, _Inputs, total=False):
    write_manifest: Annotated[
        PathLike | None, Option("Write the table of inputs to this CSV file, to edit and give to `--manifest=`.", Path)
    ]
    write_aliases: Annotated[
        PathLike | None, Option("Propose names in this CSV file, to review and give to `--aliases=`.", Path)
    ]
    overwrite: Annotated[bool | None, Option("Let `--write-manifest=` or `--write-aliases=` replace a file.", bool)]


class CohortOptions(_RunFolder, EvaluateOptions, _Inputs, total=False):
    add: Annotated[bool | None, _run("Add these methods or cases to the run in `--output=`, under its settings.", bool)]
    vary: Annotated[
        Settings,
        _further(
            "Repeat the run under other settings, such as tolerance=1,3, and say which conclusions hold under all.",
            list[str],
            in_python="It may also be a mapping from settings to lists of values.",
        ),
    ]
    report: Annotated[
        bool | None, _run("Write report.html into the run folder. This is the default.", bool, default_on=True)
    ]
    scans: Annotated[bool | None, _run("Show the DICOM scans beneath the contours in the report.", bool)]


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
        Option("The metrics to show. By default dice hd hd95 assd masd nsd.", list[str], setting="metrics"),
    ]


class RatersOptions(_RunFolder, ScoringOptions, _Cases, total=False):
    model: Annotated[
        PathLike | Sequence[PathLike] | Mapping[str, PathLike] | None,
        Option("One file or folder per model, to place within the raters' range.", list[str]),
    ]
    consensus: Annotated[str | None, Option("majority (the default) or staple.", str, setting="statistics.consensus")]
