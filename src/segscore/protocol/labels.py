"""Which structures are scored, and their spelling as text: `[NAME=]TERM[+TERM...][:TERM[+TERM...]]`.

- `1 2` or `liver spleen`: only these. The numbers are the reference's.
- `liver=6`: label 6, under this name. If only one mask has names, its `liver` meets the other's 6.
- `whole=1+2+4`: these labels, united.
- `'lesion=*'`: all labels, united.
- `liver=6:3` or `Bladder:1`: the reference's structure before the colon, against the prediction's after it.

A label that occurs nowhere in the run is `absent`, with a warning. An unknown name is refused, and so is a cohort of
files that holds none of the labels.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.base.option_words import option
from segscore.protocol.section import Section

Terms = tuple[str, ...]  # label numbers or names, which are united
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")  # as the labels of a float array are written
_WIDE_SIGNS = str.maketrans("+=", "\N{FULLWIDTH PLUS SIGN}\N{FULLWIDTH EQUALS SIGN}")


class Selection(Section, frozen=True, omit_defaults=True):
    """A structure to score."""

    reference: Annotated[Terms, Meta(min_length=1)]
    name: str | None = None
    prediction: Terms = ()  # where the prediction numbers or names it differently

    @property
    def title(self) -> str:
        return self.name or "+".join(self.reference)

    @property
    def terms(self) -> Terms:
        return self.reference + self.prediction

    def __str__(self) -> str:
        text = "+".join(self.reference)
        if self.prediction:
            text += ":" + "+".join(self.prediction)
        return f"{self.name}={text}" if self.name else text

    @property
    def can_be_spelt(self) -> bool:
        """Whether its text reads back as the same selection."""
        text = str(self)
        try:
            return "," not in text and _parsed(text) == self
        except InputError:
            return False


def as_term(name: str, label: int | None = None) -> str:
    """A structure's name as advice spells it, without the signs that mean something in a selection."""
    if label is not None and ("+" in name or "=" in name):
        return str(label)
    # Names are compared without separators, and a wide sign is compared as the plain one.
    return re.sub(r"\s*[,:][\s,:]*", " ", name).strip().translate(_WIDE_SIGNS)


def parse_labels(given: Any) -> list[Any]:
    """Selections from texts, numbers or a mapping of names. A selection that is a table already is passed on."""
    if isinstance(given, Mapping):
        return [_named_selection(str(name).strip(), terms) for name, terms in given.items()]
    selections: list[Any] = []
    for entry in as_list(given):
        if isinstance(entry, Selection | Mapping):
            selections.append(entry)
        else:
            selections += map(_parsed, _split_at_commas(_term_text(entry)))
    return selections


def refuse_repeated_selections(selections: Sequence[Selection]) -> None:
    for key, count in Counter(name_key(selection.title) for selection in selections).items():
        if count > 1:
            raise ValueError(f"the labels name {key!r} twice. To unite labels, write name=1+2")


def _split_at_commas(text: str) -> list[str]:
    """Commas separate labels, except for one that stands as in "Kidney, left": after a word, and before a space."""
    pieces: list[str] = []
    for piece in text.split(","):
        before = pieces[-1].strip() if pieces else ""
        follows_word = before and "=" not in before and not before[-1].isdecimal()
        if follows_word and piece.startswith(" ") and not piece.strip().isdecimal():
            pieces[-1] += f",{piece}"
        else:
            pieces.append(piece)
    return [piece.strip() for piece in pieces if piece.strip()]


def _term_text(term: object) -> str:
    """`np.unique` of a float mask gives 1.0, and of a boolean one True."""
    if isinstance(term, bool | float) and term % 1 == 0:
        return str(int(term))
    return str(term)


def _named_selection(name: str, given: Any) -> Selection:
    if isinstance(given, str):
        return _selection(name, given, f"{name}={given}")
    terms = tuple(_term_text(term).strip() for term in as_list(given))
    if not (name and terms):
        raise InputError(f"In `--labels=`, {name!r} needs both a name and a label, like {{'liver': 6}}.")
    return Selection(terms, name)


def _parsed(text: str) -> Selection:
    name, equals, terms = text.rpartition("=")
    return _selection(name.strip() if equals else None, terms, text)


def _selection(name: str | None, terms: str, written: str) -> Selection:
    reference, colon, prediction = (part.strip() for part in terms.partition(":"))
    if not reference or name == "" or (colon and not prediction):
        raise InputError(
            f"Cannot understand the label {written!r}. Write 6, liver, liver=6, whole=1+2+4, or liver=6:3 "
            "where the reference says 6 and the prediction 3."
        )
    selection = Selection(_terms(reference), name, _terms(prediction) if prediction else ())
    if name and name.isdecimal() and len(selection.reference) == 1 and not selection.reference[0].isdecimal():
        raise InputError(f"The name comes first: write {option('labels', f'{reference}={name}')}, not {written}.")
    return selection


def _terms(text: str) -> Terms:
    terms = [term.strip() for term in text.split("+")]
    if not all(terms):  # a name such as CD8+
        return (text,)
    return tuple(whole[1] if (whole := _WHOLE_FLOAT.fullmatch(term)) else term for term in terms)
