"""Counts, lists and names as they stand in a sentence."""

import re
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or with `most`, "a, b and 7 more"."""
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def structure_title(name: object) -> str:
    """A bare number would be taken for a count."""
    return f"label {name}" if str(name).isdecimal() else str(name)


def mid_sentence(source: str) -> str:
    """An input without a file is called "The reference", to begin a sentence. A file's name stays as it is."""
    return source.lower() if re.fullmatch(r"The [a-z ]+", source) else source
