"""From a structure's name to its organ's standard name. The side is parsed first, and never guessed.

`--names tg263` gives organs their standard names, which `--labels`, tolerances, constraints and limits then use. It may
stand beside other names and aliases. The side is read first, and is never guessed. The rest must be a known spelling of
the whole organ, in any letter case and word order, with or without separators and accents.

- `PAROTID LEFT`, `Glnd_Parotid_L` and `Parotis links` become `Parotid_L`. `Lt Fem Head` becomes `Femur_Head_L`.
- `Parotid` and `Lung~_L` stay, because one has no side and the other is a part.
- `Parotid_L_PRV`, `zParotid` and `Cord+5mm` stay, because they are planning aids.
- `SpinalCanal` and `Femur_L` stay. They are organs of their own, and not `SpinalCord` or `Femur_Head_L`.
- `Parotid_L_AI` and `Parotd_L` stay, and are proposed for review. A clinical set may hold the vendor's unedited contour
  under such a name.

The table has about 150 organs at risk from the brain to the pelvis, and the vertebrae and ribs. It knows English
spellings, TotalSegmentator's, and for the commonest organs German, French, Spanish, Italian and Dutch ones. It is
model-labelled: it was written from the rules of AAPM TG-263, and has not been checked against the AAPM's own list. A
name says nothing of the guideline by which an organ was drawn. `segscore check` shows what each name becomes.

Your aliases win. `Cord=SpinalCanal` renames `Cord` before the table can, and `Cord=Cord` keeps it. An alias of a
standard name holds for all its spellings, and an alias may lead to any spelling.

Two spellings in one file are never united. If both `Cord` and `Spinal Cord` are drawn, that organ is an error in that
case, so rename or delete one of them in that file. If one of the two is empty, the other is used.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import permutations, product
from typing import NamedTuple

from segscore.base.names import words_of
from segscore.base.organs.table import ORGANS, SHORTHAND, SIDES

_SIDE_OF_WORD = {word: side for side, words in SIDES.items() for word in words.split()}
# Any other sign changes the meaning: ~ is a part, + a margin, ^ a qualifier, and a leading _ a helper.
_PLAIN = re.compile(r"\s*[^\W_][\w\s.,:/()\[\]\-]*")
_DOUBTFUL_SIDES = {"g": "L", "d": "R"}  # gauche and droite, but D may also be a deep lobe
MIN_LIKENESS = 0.85
MAX_WORDS = 12


class Proposal(NamedTuple):
    name: str
    reason: str


@lru_cache(maxsize=8192)
def standard_name(name: str) -> str | None:
    """Such as `Parotid_L` for `Lt Parotid`. None unless the name is certain to mean that whole organ."""
    return _organ(plain_words(name)) if _PLAIN.fullmatch(name) else None


def is_organ(name: str) -> bool:
    """Whether it has a standard name, or lacks only the side for one."""
    return bool(standard_name(name) or standard_name(f"{name} L"))


def proposed_name(name: str) -> Proposal | None:
    """What a name that has no standard name may mean. The side is always the name's own."""
    words = plain_words(name)
    if "~" in name or len(words) > MAX_WORDS or is_organ(name):
        return None
    sides = {_SIDE_OF_WORD[word] for word in words if word in _SIDE_OF_WORD}
    rest = [word for word in words if word not in _SIDE_OF_WORD]
    if not sides and rest and rest[-1] in _DOUBTFUL_SIDES:
        side = _DOUBTFUL_SIDES[rest[-1]]
        if organ := _sided(rest[:-1], side):
            return Proposal(organ, f"if {rest[-1].upper()} is the side")
    if len(sides) > 1:
        return None
    side = "".join(sides)
    for length in range(len(rest), 0, -1):
        for start in range(len(rest) - length + 1):
            kept, others = rest[start : start + length], rest[:start] + rest[start + length :]
            if organ := _organ([*kept, side.lower()] if side else kept):
                return Proposal(
                    organ, f"the same without '{' '.join(others)}'" if others else "the same without its signs"
                )
    spellings = _spellings(is_sided=bool(side))
    for close in get_close_matches(_key(rest), spellings, n=1, cutoff=MIN_LIKENESS):
        if re.findall(r"\d+", close) == [word for word in rest if word.isdecimal()]:
            return Proposal(spellings[close].format(side), "spelt alike")
    return None


def plain_words(name: str) -> list[str]:
    """In lower case and without accents."""
    letters = unicodedata.normalize("NFKD", name.replace("œ", "oe").replace("Œ", "OE"))
    return words_of("".join(letter for letter in letters if not unicodedata.combining(letter)))


def _organ(words: list[str]) -> str | None:
    if organ := _spellings(is_sided=False).get(_key(words)):  # the L of `VB_L1` is no side
        return organ
    said = [word for word in words if word in _SIDE_OF_WORD]
    if len(said) == 1:
        return _sided([word for word in words if word not in said], _SIDE_OF_WORD[said[0]])
    if said:
        return None
    key = _key(words)
    readings = [(word, key.removeprefix(word)) for word in ("left", "right", "lt", "rt", "l", "r")]
    # A single letter at the end would make "cochlear" the right cochlea, and "retinal" the left retina.
    readings += [(word, key.removesuffix(word)) for word in ("left", "right", "lt", "rt")]
    return next(filter(None, (_sided([rest], _SIDE_OF_WORD[word]) for word, rest in readings if rest != key)), None)


def _sided(words: list[str], side: str) -> str | None:
    organ = _spellings(is_sided=True).get(_key(words))
    return organ.format(side) if organ else None


def _key(words: Iterable[str]) -> str:
    """A number or a single letter stays apart, or `Parotid_S` would be both parotids."""
    return "".join(f"({word})" if len(word) == 1 or word.isdecimal() else word for word in words)


@cache
def _spellings(*, is_sided: bool) -> dict[str, str]:
    """The standard names by each way to write them, without separators and without the side."""
    return {key: organ for organ in ORGANS if ("{}" in organ) == is_sided for key in spellings_of(organ)}


def spellings_of(organ: str) -> Iterator[str]:
    if organ.endswith("_{}") or "{}" not in organ:
        yield _key(words_of(organ.format("")))
    for spelling in ORGANS[organ].split(","):
        for words in product(*map(_alternatives, spelling.split())):
            yield from map("".join, permutations(_key(words_of(word)) for word in words if word))


def _alternatives(word: str) -> list[str]:
    written = "|".join(SHORTHAND.get(part, part) for part in word.removesuffix("?").split("|"))
    return [*written.split("|"), ""] if word.endswith("?") else written.split("|")
