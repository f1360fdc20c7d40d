"""The options of `qa`. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from segscore.api.declare import Option
from segscore.api.options import Settings, output_option, settings_option
from segscore.base.files import PathLike

Gate = Literal["category", "size-limit", "three-step"]


class QaOptions(TypedDict, total=False):
    gate: Annotated[
        Gate | None,
        Option(
            "What a contour must pass. category (the default): Dice and HD limits. size-limit: also HD within k·√V. "
            "three-step: Dice, that size limit, then the remaining errors to sign off.",
            Gate,
            setting="qa.gate",
        ),
    ]
    baseline: Annotated[
        PathLike | None,
        Option("A baseline file: contours whose HD has drifted above it go to review, and its fitted k is used.", Path),
    ]
    save_baseline: Annotated[
        PathLike | None, Option("Write this run's usual HD and fitted k, per structure, to this file.", Path)
    ]
    decisions: Annotated[
        PathLike | Sequence[PathLike] | None,
        Option("Files of decisions that reviewers saved. Says how well the limits agree with them.", list[Path]),
    ]
    identified_sheets: Annotated[
        PathLike | None,
        Option("A folder outside the run for one sheet per case that names the patient. Only you can read them.", Path),
    ]
    pictures: Annotated[
        bool | None,
        Option("Whether the review sheet has a picture of each error. By default it does.", bool, default_on=True),
    ]
    scans: Annotated[bool | None, Option("Draw those pictures on the DICOM scans.", bool)]
    overwrite: Annotated[
        bool | None, Option("Replace a baseline, and files that were edited or that segscore did not write.", bool)
    ]
    method: Annotated[str | None, Option("Check only this method.", str)]
    protocol: Annotated[
        PathLike | None, Option("A TOML file or a run folder whose [qa] limits replace the run's.", Path)
    ]
    settings: Annotated[
        Settings,
        settings_option("Any limit, such as qa.max_hd=15, qa.at_least.nsd=0.9 or qa.structures.liver.min_dice=0.9."),
    ]
    output: Annotated[
        PathLike | None, output_option("The folder for the verdicts and the pages. By default, the run folder.")
    ]
