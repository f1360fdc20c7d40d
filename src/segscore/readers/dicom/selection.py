"""A folder's DICOM files with given attributes, written like export[StructureSetLabel=Clinical].

`FOLDER[Keyword=value]` stands for the DICOM files with that value, in any letter case, within eight levels of the
folder. The keyword is any of the DICOM standard that is no sequence. `*` is any text, `one|other` is either value, and
`[Keyword!=value]` takes all other files. With several brackets, a file must meet all.

A selection must hold one mask for each scan. A file that was exported twice counts once.

If the reference is a selection, its CT and its dose are looked for in the same folder. The CT must lie in one
subfolder. It only lends its grid, and stays out of the report. `--dose none` leaves the dose out. `--dose` and
`--image` take selections too, and a dose can be selected by its plan, as in `'export[RTPlanLabel=Final*]'`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from segscore.base.errors import InputError, unknown_choice
from segscore.readers.stream import parsing

_CONDITION = r"\[\s*([A-Za-z][A-Za-z ]*?)\s*(!?=)([^\[\]]*)\]"
_SELECTION = re.compile(rf"(.*?)((?:{_CONDITION})+)")


class Condition(NamedTuple):
    keyword: str
    value: str  # `*` is any text, and `|` separates alternatives
    is_negated: bool = False

    def __str__(self) -> str:
        return f"[{self.keyword}{'!=' if self.is_negated else '='}{self.value}]"

    def holds_for(self, paths: Sequence[Path]) -> bool:
        """The first of the files that has the attribute speaks for all, as a plan does for its dose."""
        stored = next(filter(None, (attribute(path, self.keyword) for path in paths)), "")
        patterns = (re.escape(own.strip()).replace(r"\*", ".*") for own in self.value.split("|"))
        return self.is_negated != any(re.fullmatch(pattern, stored, re.IGNORECASE) for pattern in patterns)


class FileSelection(NamedTuple):
    folder: Path
    conditions: tuple[Condition, ...]

    def __str__(self) -> str:
        return str(self.folder) + "".join(map(str, self.conditions))

    @property
    def whole_folder(self) -> Path:
        """The selection that takes every file, at any depth."""
        return Path(f"{self.folder}{Condition('Modality', '*')}")

    def takes(self, *paths: Path) -> bool:
        return all(condition.holds_for(paths) for condition in self.conditions)


def selection_of(path: Path) -> FileSelection | None:
    """None for any other path."""
    written = _SELECTION.fullmatch(path.as_posix()) if path.name.endswith("]") else None
    if written is None or path.exists():
        return None
    conditions = (
        Condition(_keyword(keyword), value, is_negated=sign == "!=")
        for keyword, sign, value in re.findall(_CONDITION, written[2])
    )
    return FileSelection(Path(written[1]), tuple(conditions))


def _keyword(written: str) -> str:
    from pydicom.datadict import dictionary_VR, keyword_dict

    keywords = {keyword.lower(): keyword for keyword in keyword_dict}
    if (keyword := keywords.get(written.replace(" ", "").lower())) is None:
        usual = "StructureSetLabel", "Manufacturer", "SoftwareVersions", "SeriesDescription", "ApprovalStatus"
        raise InputError(f"{unknown_choice('DICOM keyword', written, usual).text} Any other of the standard will do.")
    if dictionary_VR(keyword) == "SQ":
        raise InputError(f"{keyword} is a sequence, by which no file can be selected. Choose an attribute with a text.")
    return keyword


def attribute(path: Path, keyword: str) -> str:
    """As text, with several values joined by backslashes. Empty where the file has none."""
    with parsing(path):
        status = path.stat()
        return _attribute(path, keyword, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8192)
def _attribute(path: Path, keyword: str, modified_ns: int, size: int) -> str:
    from pydicom.filereader import read_partial
    from pydicom.multival import MultiValue
    from pydicom.tag import Tag

    wanted = Tag(keyword)
    with path.open("rb") as raw:
        dataset = read_partial(raw, stop_when=lambda tag, *_: tag > wanted, force=True, specific_tags=[wanted])
    value = dataset.get(keyword)
    values = value if isinstance(value, MultiValue) else [] if value is None else [value]
    return "\\".join(str(own).strip() for own in values)
