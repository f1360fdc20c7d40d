"""Names for cases, methods and files that do not give a patient away.

If any input of a case is DICOM, a name is shown only where it is plainly harmless.

The name of a case, of a file, or of a method that is named after a path must not hold a word of the patient's name, an
ID or its digits, a UID, a date, or a number of five digits or more. Otherwise it becomes a pseudonym such as
`case-3fa9c1d27b`, which is always the same for the same files. Once one case has a pseudonym, all cases get one, and so
do stray files without a readable DICOM header.

The same holds for the names of structures, scored or not. But there a number may be a dose, so it may have five digits,
or six after a letter. Only the doubtful part is replaced: `GTV_10Mar2026` becomes `GTV_date_kqb`. `--labels` takes the
name that is shown, and `--aliases` takes either.

Dates are recognised in any order, with any separator, and with month names in English, German, French, Spanish and
Dutch. The patient's name is also recognised in Latin letters (`Sorensen` for Sørensen), cut to six letters or more, or
slightly misspelt. The name of an organ stays even if the patient is called so, as phantoms often are. Other people's
names, such as a physician's, are not looked for.
"""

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
