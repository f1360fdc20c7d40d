"""The exception and the warning that users are meant to see."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from segscore.base.option_words import as_keywords

_CHOICES_BESIDE_HINT = 40  # a longer list would bury the hint


class InputError(ValueError):
    """Input or usage that is refused. The message names the file, the cause and the remedy."""

    @property
    def text(self) -> str:
        """The message as it was written, to be passed on in another. Only `str` words it for Python."""
        return super().__str__()

    def __str__(self) -> str:
        return as_keywords(self.text)


class SegscoreWarning(UserWarning):
    """A finding of a function that returns one number, and so has no other way to give it."""


def unknown_choice(kind: str, given: str, choices: Iterable[str]) -> InputError:
    """The refusal of a name that is not among `choices`, with the nearest one suggested."""
    names = list(choices)
    near = get_close_matches(given, names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    if near and len(names) > _CHOICES_BESIDE_HINT:
        return InputError(f"Unknown {kind} {given!r}.{hint}")
    return InputError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}.")


def missing_path(path: Path) -> InputError:
    """The refusal of a path that is not there. A stray word on a command line is taken for one."""
    word = str(path)
    if re.fullmatch(r"-?\d*[.,]?\d+", word):
        advice = "If it is a value, write its option before it."
    elif word.lower() in ("yes", "no", "true", "false", "on", "off"):
        advice = "An option that switches something on takes no value."
    elif re.match("-?[\N{EN DASH}\N{EM DASH}]", word):
        advice = "If it is an option, type its two hyphens again: they have become a dash."
    else:
        return InputError(f"{path} does not exist. Check the path.")
    return InputError(f"{word!r} was taken for a file or folder, but there is none of that name. {advice}")


def given_path(given: object, wanted: str) -> Path:
    """`wanted` says what the path is of. Python's own refusal names neither that nor the argument."""
    if not isinstance(given, str | os.PathLike):
        shown = "None" if given is None else f"a value of type {type(given).__name__}"
        raise InputError(f"Give the path of {wanted}, not {shown}.")
    return Path(given)
