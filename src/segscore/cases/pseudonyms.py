"""Names for cases, methods and files that do not give a patient away."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from segscore.base.names import plain_name
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.identifiers import is_harmless, salted_digest
from segscore.readers.file_group import OnDisk
from segscore.readers.registry import image_suffix

_PSEUDONYM = re.compile(r"case-[0-9a-f]{10}")


def shareable_name(name: str, headers: Iterable[DicomHeader | None], kind: str = "case") -> str:
    """Beside DICOM files, a name that is not plainly harmless gives way to a stable pseudonym."""
    known = [header for header in headers if header]
    if not known or is_pseudonym(name) or is_harmless(name, known):
        return name
    return _pseudonym(name, known[0], kind)


def shareable_names(named: Sequence[tuple[str, Sequence[DicomHeader | None], str]]) -> list[str]:
    """`shareable_name` for a whole cohort, whose names are made alike.

    If some hold a patient's, so may the others of their kind, and those that no header vouches for.
    """
    witnesses: dict[str, DicomHeader] = {}
    for name, headers, kind in named:
        if shareable_name(name, headers, kind) != name:
            witnesses.setdefault(kind, next(filter(None, headers)))
    names = []
    for name, headers, kind in named:
        is_doubtful = kind in witnesses or (witnesses and not any(headers))
        if is_doubtful and not is_pseudonym(name):
            name = _pseudonym(name, next(filter(None, [*headers, *witnesses.values()])), kind)
        names.append(name)
    return names


def _pseudonym(name: str, header: DicomHeader, kind: str) -> str:
    return f"{kind}-{salted_digest(name, header).hex()[:10]}"


def is_pseudonym(case: str) -> bool:
    return bool(_PSEUDONYM.fullmatch(case.partition(" ")[0]))


def shareable_file_name(path: OnDisk, case: str, headers: Iterable[DicomHeader | None]) -> str:
    """A file of a case that has a pseudonym goes by that, as does a file that is not plainly harmless."""
    is_safe = path.name and not is_pseudonym(case) and shareable_name(path.name, headers) == path.name
    return plain_name(path.name) if is_safe else case + image_suffix(Path(path.name))
