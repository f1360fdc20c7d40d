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
    """`shareable_name` for a whole cohort. If some names hold a patient's, so may those that no header vouches for."""
    names = [shareable_name(*each) for each in named]
    changed = (headers for (name, headers, _), shown in zip(named, names, strict=True) if shown != name)
    if (witness := next(filter(None, next(changed, ())), None)) is None:
        return names
    return [
        shown if any(headers) else _pseudonym(name, witness, kind)
        for (name, headers, kind), shown in zip(named, names, strict=True)
    ]


def _pseudonym(name: str, header: DicomHeader, kind: str) -> str:
    return f"{kind}-{salted_digest(name, header).hex()[:10]}"


def is_pseudonym(case: str) -> bool:
    return bool(_PSEUDONYM.fullmatch(case.partition(" ")[0]))


def shareable_file_name(path: OnDisk, case: str, headers: Iterable[DicomHeader | None]) -> str:
    """A file of a case that has a pseudonym goes by that, as does a file that is not plainly harmless."""
    is_safe = path.name and not is_pseudonym(case) and shareable_name(path.name, headers) == path.name
    return plain_name(path.name) if is_safe else case + image_suffix(Path(path.name))
