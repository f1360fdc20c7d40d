"""The options `names` and `aliases`. What their files say enters the protocol as data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.readers.name_files import (
    LabelNames,
    checked_aliases,
    checked_names,
    name_entry,
    read_aliases,
    read_names,
)

TG263 = "tg263"


def split_nomenclature(given: Any) -> tuple[str | None, Any]:
    """The word tg263, if it is among the names, and the others, which are None if it stands alone."""
    if isinstance(given, Mapping):
        return None, given
    entries = as_list(given)
    others = [entry for entry in entries if not (isinstance(entry, str) and name_key(entry) == TG263)]
    return (None, entries) if others == entries else (TG263, others or None)


def label_names(given: Any, background: object) -> LabelNames:
    """From a file, from a mapping in either direction, or from texts like liver=6."""
    entries = _file_or_entries(given, "`--names=`", "liver=6")
    if isinstance(entries, Path):
        return read_names(entries, background)
    named = [name_entry(key, value, "`--names=`") for key, value in entries]
    return LabelNames(checked_names(named, "`--names=`", background))


def alias_table(given: Any) -> dict[str, str]:
    """From a file, from a mapping, or from texts like Leber=Liver, which may follow a file and then override it."""
    in_file: dict[str, str] = {}
    if not isinstance(given, Mapping) and len(words := as_list(given)) > 1 and Path(str(words[0])).is_file():
        in_file, given = read_aliases(Path(words[0])), words[1:]
    entries = _file_or_entries(given, "`--aliases=`", "Leber=Liver")
    if isinstance(entries, Path):
        typed = read_aliases(entries)
    else:
        typed = checked_aliases(((str(alias).strip(), str(name).strip()) for alias, name in entries), "`--aliases=`")
    overridden = set(map(name_key, typed))
    return {alias: name for alias, name in in_file.items() if name_key(alias) not in overridden} | typed


def _file_or_entries(given: Any, option: str, example: str) -> Path | list[tuple[Any, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    texts = [str(text) for text in as_list(given)]
    if len(texts) == 1 and ("=" not in texts[0] or Path(texts[0]).is_file()):
        return Path(texts[0])
    entries = [text.partition("=")[::2] for text in texts]
    if not all(left.strip() and right.strip() for left, right in entries):
        raise InputError(f"{option} takes one file, or entries like {example}, but got {' '.join(texts)!r}.")
    return [(left, right) for left, right in entries]
