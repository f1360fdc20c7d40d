"""Shorter names for places with little room. They are never cut to look alike."""

import re
from collections.abc import Sequence

MAX_LETTERS = 24
# A word ends after its separators, or where a capital follows a small letter.
_WORD_ENDS = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Long names that begin alike lose the words that they share, from the left, until they fit."""
    families: dict[str, list[list[str]]] = {}
    for name in names:
        if len(name) > MAX_LETTERS:
            words = _WORD_ENDS.split(name)
            families.setdefault(words[0], []).append(words)
    shortened = {name: name for name in names}
    for family in families.values():
        if len(family) > 1:
            shortened |= _shortened(family)
    return shortened


def _shortened(family: list[list[str]]) -> dict[str, str]:
    """The first word stays, and so does every word that tells two names apart."""
    shortened: dict[str, str] = {}
    dropped = set()
    for word in (word for word in family[0] if all(word in words for words in family)):
        dropped.add(word)
        shorter = {"".join(words): _without(words, dropped) for words in family}
        if len(set(shorter.values())) < len(family):
            break
        shortened = shorter
        if max(map(len, shortened.values())) <= MAX_LETTERS:
            break
    return shortened


def _without(words: list[str], dropped: set[str]) -> str:
    return words[0] + re.sub("…+", "…", "".join("…" if word in dropped else word for word in words[1:]))
