"""Doing for cmd.exe and PowerShell what other shells do to a command line."""

import glob
import os
from collections.abc import Iterator, Sequence

# In the other commands a star belongs to a pattern of cases, and no one can tell any more whether it was quoted.
_TAKING_RUNS = ("compare", "trend", "report", "qa", "export")


def as_a_shell_would(words: Sequence[str]) -> list[str]:
    """Without single quotes, and with `~` and the wildcards of run folders filled in."""
    plain = [_with_home(word) for word in _unquoted(words)]
    if plain and plain[0] in _TAKING_RUNS:
        return [match for word in plain for match in _matches(word)]
    return plain


def _unquoted(words: Sequence[str]) -> Iterator[str]:
    """cmd.exe passes single quotes on, and splits at the spaces between them."""
    start = 0
    while start < len(words):
        stop = _end_of_quotation(words, start)
        if stop is None:
            yield words[start]
            start += 1
        else:
            yield " ".join(words[start:stop]).replace("'", "", 1).removesuffix("'")
            start = stop


def _end_of_quotation(words: Sequence[str], start: int) -> int | None:
    """A quotation opens a word or follows `NAME=`. Any other quote is an apostrophe, as in O'Brien."""
    before, quote, _ = words[start].partition("'")
    if not quote or (before and not before.endswith("=")):
        return None
    stops = range(start + 1, len(words) + 1)
    return next((stop for stop in stops if " ".join(words[start:stop])[len(before) + 1 :].endswith("'")), None)


def _with_home(word: str) -> str:
    if word.startswith(("~/", "~\\")):
        return os.path.expanduser(word)  # noqa: PTH111 (a Path would also respell the rest)
    return word


def _matches(word: str) -> list[str]:
    """The word itself if nothing matches. Brackets are no wildcards on Windows."""
    if "*" not in word and "?" not in word:
        return [word]
    found = glob.glob(word.replace("[", "[[]"))  # noqa: PTH207 (`Path.glob` takes no absolute pattern)
    return sorted(found, key=str.casefold) or [word]
