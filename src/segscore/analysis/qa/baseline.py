"""What HD was like in an accepted run, kept as a file against which later runs are checked.

A baseline describes one method in a run that you accept. Every contour with an HD counts, so leave out the cases that
you would not accept. Fewer than ten contours of a structure give a warning. It is refused for a run with another
convention, preprocessing or ignored label, whose HD means something else. The file is JSON:

- `format`, `format_version`: `segscore-baseline`, 1. Later releases open every earlier version.
- `structures.NAME.hd_p10`, `hd_median`, `hd_p90`: percentiles of HD in mm, linearly interpolated.
- `structures.NAME.k`: the 95th percentile of HD / √V.
- `structures.NAME.contours`: how many they come from.
- `method`, `protocol`, `segscore_version`: where it comes from. It holds no case names.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from segscore.analysis.qa.contours import Contour
from segscore.analysis.statistics.merge_runs import setting_text
from segscore.base.by_structure import for_structure
from segscore.base.errors import InputError
from segscore.base.files import text_checksum, write_text
from segscore.base.outputs import Outputs
from segscore.base.version import __version__
from segscore.protocol.schema import Protocol
from segscore.protocol.section import NonNegative
from segscore.protocol.tables import protocol_differences, protocol_tables, stored_protocol

# Raise it only for a change that older releases would misread, and keep reading every earlier version.
FORMAT_VERSION = 1
FITTED_PERCENTILE = 95
# The settings under which the same masks may have another HD. A convention's name shows any change to it.
_CHANGE_HD = "convention.name", "preprocessing.", "reading.ignore_label"


class UsualHd(msgspec.Struct, frozen=True):
    """One structure's HD in millimetres over the accepted contours."""

    contours: int
    hd_p10: NonNegative
    hd_median: NonNegative
    hd_p90: NonNegative
    k: NonNegative | None  # the size limit's factor that 95% of them meet; none in 2D


class _Header(msgspec.Struct, frozen=True):
    format: Literal["segscore-baseline"]
    format_version: Annotated[int, msgspec.Meta(ge=1)]


class Baseline(_Header, frozen=True):
    """Fields that a later release adds are ignored."""

    segscore_version: str
    method: str
    structures: dict[str, UsualHd]
    protocol: dict[str, Any]

    def of(self, structure: str, label: int | None) -> UsualHd | None:
        return for_structure(self.structures, structure, label)


def fit_baseline(contours: Sequence[Contour], protocol: Protocol) -> Baseline:
    """The baseline of one method's scored contours."""
    methods = list(dict.fromkeys(str(contour.row["method"]) for contour in contours))
    if len(methods) > 1:
        raise InputError(f"A baseline describes one method. Choose with `--method=` from: {', '.join(methods)}.")
    scored: dict[str, list[Contour]] = {}
    for contour in contours:
        if contour.scored and np.isfinite(contour.hd):
            scored.setdefault(contour.structure[0], []).append(contour)
    if not scored:
        raise InputError("No contour of this run has an HD, so there is no baseline to save. Use an accepted run.")
    structures = {name: _usual_hd(group) for name, group in scored.items()}
    return Baseline(
        format="segscore-baseline",
        format_version=FORMAT_VERSION,
        segscore_version=__version__,
        method=methods[0],
        structures=structures,
        protocol=protocol_tables(protocol),
    )


def _usual_hd(contours: Sequence[Contour]) -> UsualHd:
    p10, median, p90 = np.percentile([contour.hd for contour in contours], [10, 50, 90]).tolist()
    factors = [contour.hd / contour.root_volume for contour in contours if contour.ndim == 3]
    k = float(np.percentile(factors, FITTED_PERCENTILE)) if factors else None
    return UsualHd(contours=len(contours), hd_p10=p10, hd_median=median, hd_p90=p90, k=k)


def write_baseline(baseline: Baseline, path: Path, overwrite: bool) -> None:
    text = msgspec.json.format(msgspec.json.encode(baseline)).decode() + "\n"
    # An accepted baseline is the user's from now on. So it gets no checksum, and only its equal replaces it.
    Outputs(path.parent, overwrite, vouched={path.name: text_checksum(text)}).claim([path.name])
    write_text(path, text)


def read_baseline(path: Path, protocol: Protocol) -> Baseline:
    """The baseline in a file, if it measured HD as this protocol does."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format_version
        if version > FORMAT_VERSION:
            raise InputError(f"The baseline {path} has format version {version}. Upgrade segscore to open it.")
        baseline = msgspec.json.decode(text, type=Baseline)
    except OSError as error:
        raise InputError(
            f"Cannot read the baseline {path}: {error.strerror}. Give the file that `--save-baseline=` wrote."
        ) from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        entry = re.search(r"(?:field `|\.)(\w+)`", str(error))  # the one that is missing or wrong
        where = f" at its entry {entry[1]}" if entry else ""
        raise InputError(
            f"{path} is not a baseline, or is damaged{where}. Make one with `--save-baseline=`."
        ) from error
    differences = protocol_differences(stored_protocol(baseline.protocol, str(path)), protocol)
    changed = [
        f"{key} was {setting_text(old)} and is {setting_text(new)}"
        for key, (old, new) in differences.items()
        if key.startswith(_CHANGE_HD)
    ]
    if changed:
        raise InputError(
            f"The baseline {path} measured HD in another way than this run: {'; '.join(changed)}. "
            "Evaluate with the accepted run's `--protocol=`, or save a new baseline."
        )
    return baseline
