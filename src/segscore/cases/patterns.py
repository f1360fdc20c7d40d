"""Paths with fields, such as cv/fold_{fold}/validation/{case}.nii.gz, and the files that they match."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from segscore.base.errors import InputError
from segscore.base.names import natural_order, plain_name
from segscore.cases.entries import NUMBERED, PART
from segscore.readers.dicom.selection import selection_of
from segscore.readers.list_files import is_hidden

_WILDCARD = re.compile(r"\{([^{}/:]*)(:d)?\}|\*\*/|\*+")
_DIGITS = r"(?<!\d)\d+(?!\d)"
_TYPES = {"digits": _DIGITS, "folders": r"(?:[^/]+/)*?", "text": r"[^/]+?", "any": r"[^/]*?"}
_GREEDY_TYPES = _TYPES | {"text": r"[^/]+", "any": r"[^/]*"}


class Found(NamedTuple):
    path: Path
    fields: dict[str, str]  # in the pattern's order. Stars are called star0, star1 and so on.


def is_pattern(path: Path) -> bool:
    return bool(_WILDCARD.search(path.as_posix())) and not path.exists() and not selection_of(path)


def is_star(field: str) -> bool:
    return bool(re.fullmatch(r"star\d+", field))


def fixed_folder(path: Path) -> Path:
    """The folder beneath which a pattern or a selection searches. Any other path is returned as it is."""
    if selection := selection_of(path):
        return selection.folder
    if not is_pattern(path):
        return path
    return next(folder for folder in path.parents if not _WILDCARD.search(folder.as_posix()))


def candidates(pattern: Path) -> Iterator[Path]:
    """What would match if every field were a star. Hidden files never do."""
    top = fixed_folder(pattern)
    relative = pattern.relative_to(top).as_posix()
    texts = _WILDCARD.split(relative)[::3]
    stars = ["**/" if found[0] == "**/" else "*" for found in _WILDCARD.finditer(relative)]
    wild = "".join(glob.escape(text) + star for text, star in zip(texts, [*stars, ""], strict=True))
    parts = [part if part == "**" else re.sub(r"\*+", "*", part) for part in wild.split("/")]
    for path in sorted(top.glob("/".join(parts)), key=lambda path: natural_order(path.as_posix())):
        if not any(map(is_hidden, path.parts[len(top.parts) :])):
            yield path


def matches(pattern: Path) -> list[Found]:
    lazy, greedy = _parser(pattern, _TYPES), _parser(pattern, _GREEDY_TYPES)
    found = []
    for path in candidates(pattern):
        text = plain_name(path.as_posix())
        if (shortest := lazy.parse(text)) is None:
            continue
        longest = greedy.parse(text).named
        for name, value in shortest.named.items():
            if value != longest[name] and not is_star(name):
                raise InputError(
                    f"In {path}, {{{name}}} may be {value!r} or {longest[name]!r}. Write more of the name into the "
                    "pattern, or mark a field that holds only digits, as in case_{case:d}_{structure}."
                )
        found.append(Found(path, shortest.named))
    return found


def _parser(pattern: Path, types: dict[str, str]) -> Any:
    import parse

    text = plain_name(pattern.as_posix())
    if re.search(r"[{}]", _WILDCARD.sub("", text)):
        raise InputError(f"The pattern {pattern} has a stray brace. Write fields like {{case}} or {{case:d}}.")
    with_digits = {found[1].lower() for found in _WILDCARD.finditer(text) if found[2]}

    def typed(found: re.Match[str]) -> str:
        if found[1] is None:
            return f"{{star{found.start()}:{'folders' if found[0] == '**/' else 'any'}}}"
        name = found[1].lower()
        if not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
            raise InputError(f"In {pattern}, the field {found[0]} needs a name of letters, digits and underscores.")
        if name in NUMBERED or name in with_digits:
            return f"{{{name}:digits}}"
        return f"{{{name}:{'any' if name == PART else 'text'}}}"

    converters = {name: parse.with_pattern(regex)(lambda text: text) for name, regex in types.items()}
    return parse.Parser(_WILDCARD.sub(typed, text), converters, case_sensitive=True)
