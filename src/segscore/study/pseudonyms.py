"""Names for cases and methods that do not give a patient away."""

import hashlib
from collections.abc import Iterable, Iterator

from segscore.base.names import words_of
from segscore.readers.dicom.file import DicomHeader

MIN_EMBEDDED_LENGTH = 4  # a shorter name or ID is in many a word by chance, so it counts only as a word of its own


def shareable_name(name: str, headers: Iterable[DicomHeader | None], kind: str = "case") -> str:
    """The name, or a stable pseudonym if it holds a patient's name, ID or date from one of these headers."""
    known = [header for header in headers if header]
    words = words_of(name)
    joined, spaced = "".join(words), f" {' '.join(words)} "
    for identifier in map(words_of, (text for header in known for text in _identifiers(header))):
        whole = "".join(identifier)
        if whole in joined if len(whole) >= MIN_EMBEDDED_LENGTH else whole and f" {' '.join(identifier)} " in spaced:
            # IDs and dates are few enough to try them all, so a UID that no output holds is mixed in.
            salt = known[0].frame_of_reference or known[0].series
            return f"{kind}-{hashlib.sha256(ascii((salt, name)).encode()).hexdigest()[:10]}"
    return name


def _identifiers(header: DicomHeader) -> Iterator[str]:
    yield from header.ids
    yield from (part for part in header.name_parts if len(part) > 1 or not part.isascii())  # no initials
    for date in header.dates:
        year, month, day = date[:4], date[4:6], date[6:8]
        yield from (year + month + day, day + month + year, month + day + year)
