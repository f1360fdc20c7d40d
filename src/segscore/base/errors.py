"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input or usage that is refused. The message names the file, the cause and the remedy."""


def unknown_choice(kind: str, given: str, choices: Iterable[str]) -> InputError:
    """The refusal of a name that is not among `choices`, with the nearest one suggested."""
    names = list(choices)
    near = get_close_matches(given, names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(names)}.")
