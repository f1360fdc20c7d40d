"""`--regions` names either a map of regions or a way to find them."""

import re
from pathlib import Path

from segscore.base.errors import InputError


def segments_named(regions: object) -> str | None:
    """The setting `regions.segments` that the option stands for. None if it is a map."""
    if not isinstance(regions, str) or not re.fullmatch(r"aorta|cent(re|er)line(:.*)?", regions.lower()):
        return None
    segments = regions.lower().replace("center", "centre")
    if Path(regions).exists():
        raise InputError(
            f"{regions} may mean the folder of that name, or segments that are found from the reference. "
            f"Pass `--regions ./{regions}` for the folder, or `--set regions.segments={segments}` for the segments."
        )
    return segments
