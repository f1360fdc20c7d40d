"""When two spellings name the same structure."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

_SEPARATORS = r"[\s_.,:/\-]+"
_SIDES = {"l": "left", "lt": "left", "left": "left", "r": "right", "rt": "right", "right": "right"}
MIN_LIKENESS = 0.75
MAX_FILE_LETTERS = 60
# Windows takes these for devices, with any ending. Python's own test for them differs between its versions.
_DEVICE = re.compile(r"^(con|prn|aux|nul|(com|lpt)[0-9¹²³])(?=\.|$)", re.IGNORECASE)


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """The name without letter case and separators. A separator between two digits is kept."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    if re.fullmatch(r"-\d+", folded):  # a minus sign tells the label -1 from 1
        return folded
    parts = re.split(rf"(?<=\d){_SEPARATORS}(?=\d)", folded)
    return "/".join(re.sub(_SEPARATORS, "", part) for part in parts) or folded


def plain_name(name: str) -> str:
    """A name from a disk or a table, with composed letters and plain spaces."""
    return name if name.isascii() else re.sub(r"\s", " ", unicodedata.normalize("NFC", readable(name)))


def readable(text: str) -> str:
    """With the bytes of a file's name that are not UTF-8 written like %FC, so that any output can hold it."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", text)


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Each name as one that any disk can hold, and that differs from the others in more than letter case."""
    by_name: dict[str, str] = {}
    taken = set()
    for name in names:
        file_name = without_device(re.sub(r"[^\w.]+", "-", name)[:MAX_FILE_LETTERS].strip("-.") or "_")
        while file_name.casefold() in taken:
            file_name += "_"
        taken.add(file_name.casefold())
        by_name[name] = file_name
    return by_name


def without_device(file_name: str) -> str:
    """`aux` becomes `aux_`, which still names the same structure."""
    return _DEVICE.sub(r"\1_", file_name)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `case2` before `case10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def words_of(name: str) -> list[str]:
    """The runs of letters and of digits, in lower case. A capital after a small letter starts a word."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def side_of(name: str) -> str:
    """left, right, or empty if the name says neither or both."""
    sides = {_SIDES[word] for word in words_of(name) if word in _SIDES}
    return sides.pop() if len(sides) == 1 else ""


def near_name(name: str, others: Iterable[str]) -> str | None:
    """The other name that probably means the same. Its side and its numbers are never different."""

    def exact_and_loose(text: str) -> tuple[object, str]:
        words = [word for word in words_of(text) if word not in _SIDES]
        numbers = [int(word) for word in words if word.isdecimal()]
        return (side_of(text), numbers), "".join(sorted(word for word in words if not word.isdecimal()))

    exact, loose = exact_and_loose(name)
    likeness = {}
    for other in others:
        other_exact, other_loose = exact_and_loose(other)
        if exact == other_exact and loose and other_loose:
            likeness[other] = SequenceMatcher(None, loose, other_loose).ratio()
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best is not None and likeness[best] >= MIN_LIKENESS else None
