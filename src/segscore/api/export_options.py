"""The options of `export`. Like `options.py`, it imports nothing that is slow to load."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from segscore.api.declare import Option
from segscore.api.options import output_option
from segscore.base.files import PathLike


class ExportOptions(TypedDict, total=False):
    cases: Annotated[
        str | Sequence[str] | None, Option("Only these cases. By default, all.", list[str], flags=("--case",))
    ]
    methods: Annotated[str | Sequence[str] | None, Option("Only these methods.", list[str])]
    structures: Annotated[str | int | Sequence[str | int] | None, Option("Only these structures.", list[str])]
    output: Annotated[PathLike | None, output_option("The folder to write. By default, export in the run folder.")]
    overwrite: Annotated[bool | None, Option("Replace files that were edited, or that segscore did not write.", bool)]
