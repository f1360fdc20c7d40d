"""Command lines that do not parse: putting them right, or saying how to."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from inspect import BoundArguments
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from cyclopts import (
    App,
    CoercionError,
    CycloptsError,
    MissingArgumentError,
    RepeatArgumentError,
    UnknownCommandError,
    UnknownOptionError,
    UnusedCliTokensError,
)

from segscore.base.errors import unknown_choice
from segscore.base.option_words import as_flags
from segscore.base.wording import listed

_WORDS_SHOWN = 4  # a shell may have made hundreds of one *
# Of the commands that take a fixed number of paths, or at least one.
_PATHS = {
    "explain": "REFERENCE PREDICTION",
    "qa": "RUN_FOLDER",
    "report": "RUN_FOLDER",
    "export": "RUN_FOLDER",
    "demo": "-o FOLDER",
}


def parsed(app: App, words: Sequence[str]) -> Callable[[], Any]:
    """The command with its arguments. Words are only reordered if, as they stand, paths are lacking."""
    parse = partial(app.parse_args, exit_on_error=False, print_error=False)
    with suppress(MissingArgumentError):
        command, bound, _ = parse(words)
        if len(words) < 3 or words[0] not in app or _has_its_paths(words[0], bound):
            return partial(command, *bound.args, **bound.kwargs)
    command, bound, _ = parse(_with_lists_last(app, words))
    return partial(command, *bound.args, **bound.kwargs)


def _has_its_paths(command: str, bound: BoundArguments) -> bool:
    given = [argument for argument in bound.args if argument is not None]
    return "manifest" in bound.kwargs or len(given) >= (2 if command == "evaluate" else 1)


def _with_lists_last(app: App, words: Sequence[str]) -> list[str]:
    """An option that takes several values swallows the paths after it, as in `--labels 1 2 reference unet`."""
    arguments = app[words[0]].assemble_argument_collection()
    takes_several = {name for argument in arguments if argument.token_count()[1] for name in argument.names}
    starts = [index for index, word in enumerate(words) if _is_option(word)]
    moved: list[int] = []
    for start, stop in pairwise([*starts, len(words)]):
        option, has_value, _ = words[start].partition("=")
        if option in takes_several:
            after_first_value = start + 1 if has_value else start + 2
            while stop > after_first_value and _is_path(words[stop - 1]):
                stop -= 1
            moved += range(start, stop)
    kept = [word for index, word in enumerate(words) if index not in moved]
    return kept + [words[index] for index in moved]


def _is_option(word: str) -> bool:
    return bool(re.match(r"--?[a-z]", word))


def _is_path(word: str) -> bool:
    """A number is a label even if a folder has that name."""
    if re.search(r"[{*].*/|/.*[{*]", word):  # a pattern
        return True
    return any(text and not text.isdecimal() and Path(text).exists() for text in (word, word.partition("=")[2]))


def explained(error: CycloptsError, words: Sequence[str]) -> str:
    """The parser's own messages are written for programmers."""
    if isinstance(error, UnknownCommandError) and error.app and error.unused_tokens:
        commands = [name for name in error.app if not name.startswith("-")]
        if _is_option(word := error.unused_tokens[0]):
            return f"Write a command before {word}. Choose from: {', '.join(commands)}."
        return unknown_choice("command", word, commands).text
    if isinstance(error, UnknownOptionError):
        return _unknown_option(error, words[0])
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        extra = listed([repr(word) for word in error.unused_tokens], _WORDS_SHOWN)
        return f"Did not expect {extra}. {_usage(words[0])}"
    if isinstance(error, MissingArgumentError) and error.argument:
        name = error.keyword or error.argument.name
        if _is_option(name):
            return f"{name} needs a value after it. See `segscore {words[0]} --help`."
        order = " Options that take several values go after the paths." if any(map(_is_option, words)) else ""
        lacking = "run folder" if name.lower() == "run" else name.lower()
        return f"The {lacking} is missing. {_usage(words[0])}{order}"
    if isinstance(error, RepeatArgumentError):
        return f"{error.token.keyword} is given more than once. Keep one."
    if isinstance(error, CoercionError) and error.token and error.token.keyword:
        return _wrong_value(error.token.keyword, error.token.value, error.target_type) or str(error)
    return str(error)


def _usage(command: str) -> str:
    if command not in _PATHS:
        return f"See `segscore {command} --help`."
    return f"Write `segscore {command} {_PATHS[command]}`; any other value goes after its option."


def _unknown_option(error: UnknownOptionError, command: str) -> str:
    option = error.token.keyword or error.token.value
    if command == "evaluate":
        from segscore.api.advice import instead_of_flag

        if advice := instead_of_flag(option):
            return f"Unknown option: {option}. {as_flags(advice)}"
    names = [name for argument in error.argument_collection if argument.parse for name in argument.names]
    if near := get_close_matches(f"--{option.lstrip('-').partition('=')[0]}", filter(_is_option, names), 1, 0.7):
        return f"Unknown option: {option}. Did you mean {near[0]}?"
    return f"Unknown option: {option}. See `segscore {command} --help`."


def _wrong_value(option: str, value: str, wanted: object) -> str:
    """Nothing, for a type that has no words here."""
    if get_origin(wanted) is Literal:
        return unknown_choice(f"{option} value", value, map(str, get_args(wanted))).text
    if wanted is bool:
        return f"{option} takes no value. Write it alone, or leave it out."
    if wanted not in (int, float):
        return ""
    text = f"{option} takes {'a whole number' if wanted is int else 'a number'}, not {value!r}."
    if re.search(r"\d[,x×]\d", value):
        return f"{text} Write decimals with a point, and put spaces between values."
    return text
