"""Options as a message names them: flags on the command line, and keywords in Python.

A message writes an option between backticks, as it would be typed: `--spacing 3 0.8 0.8` with its values,
`--spacing=` without them, and `--resample` for a switch. A command is written `segscore check`.
"""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from segscore.base import systems

_OPTION = re.compile(r"`--([a-z][a-z-]*)(=?)((?: [^`]+)?)`")
_COMMAND = re.compile(r"`segscore ([a-z]+)`")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
_KEYWORDS = {"set": "settings"}
_FUNCTIONS = {"evaluate": "evaluate_cohort", "report": "write_report"}


def option(name: str, *values: object) -> str:
    """An option for a message, with values that may hold spaces or quotes, as names do."""
    words = [f"--{name}", *(shlex.quote(str(value)) for value in values)]
    return f"`{' '.join(words)}`"


def command_line(words: Iterable[str]) -> str:
    """The words, quoted for this system's shell."""
    return " ".join(map(_quoted_for_windows if systems.is_windows() else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """cmd.exe knows only double quotes, and PowerShell takes them too."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return '"' + word.replace('"', '""') + '"'


def as_flags(text: str) -> str:
    """The message for the command line."""
    return _OPTION.sub(_flag, text)


def _flag(found: re.Match[str]) -> str:
    flag, _, written = found.groups()
    if systems.is_windows() and "'" in written:
        with suppress(ValueError):  # as in `_keyword`
            return command_line([f"--{flag}", *shlex.split(written)])
    return f"--{flag}{written}"


def as_keywords(text: str) -> str:
    """The message for Python."""
    text = _COMMAND.sub(lambda found: f"segscore.{_FUNCTIONS.get(found[1], found[1])}", text)
    return _OPTION.sub(_keyword, text)


def _keyword(found: re.Match[str]) -> str:
    flag, takes_value, written = found.groups()
    keyword = _KEYWORDS.get(flag, flag.replace("-", "_"))
    try:
        words = shlex.split(written)
    except ValueError:  # a user's name with a backtick in it has cut a quotation short
        return found[0]
    values = [word if _NUMBER.fullmatch(word) else repr(word) for word in words]
    if not values:
        return f"{keyword}=" if takes_value else f"{keyword}=True"
    if len(values) == 1:
        return f"{keyword}={values[0]}"
    return f"{keyword}=[{', '.join(values)}]"
