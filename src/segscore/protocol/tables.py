"""Protocols as nested tables and as TOML, with errors that say what to write instead."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from segscore.base.errors import InputError, unknown_choice
from segscore.base.lists import as_list
from segscore.protocol.accepted_values import HUGE, accepted, fields_of, setting_words, type_at, value_text, values_at
from segscore.protocol.convention import with_preset
from segscore.protocol.former_dose_terms import with_dose_units
from segscore.protocol.labels import parse_labels
from segscore.protocol.schema import Preprocessing, Protocol
from segscore.protocol.tasks import TASK_SETTINGS, TASKS

Tables = dict[str, Any]
PROTOCOL_FILE = "protocol.toml"


def read_protocol_tables(path: Path) -> Tables:
    """The settings in a TOML file, or those that a run folder saved."""
    if path.is_dir():
        path = path / PROTOCOL_FILE
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the protocol {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: it is not text in UTF-8. Check the path, or save it as UTF-8."
        ) from error
    except tomllib.TOMLDecodeError as error:
        advice = 'Text needs quotation marks, as in task = "organ".' if "Invalid value" in str(error) else ""
        raise InputError(f"{path} is not valid TOML: {error}. {advice or 'Correct it there.'}") from error
    if not tables:
        raise InputError(
            f"The protocol {path} holds no setting. Restore it, or leave out `--protocol=` for the defaults."
        )
    return _with_labels_apart(tables)


def stored_protocol(tables: Tables, source: str) -> Protocol:
    """The protocol that a run's record or a baseline holds."""
    return protocol_from_tables(with_dose_units(_with_labels_apart(tables)), source)


def _with_labels_apart(tables: Tables) -> Tables:
    """In a file, every comma separates labels. A name that holds one is stored in a table."""
    if not isinstance(tables.get("labels"), str | list):
        return tables
    labels: list[object] = []
    for entry in as_list(tables["labels"]):
        labels += entry.split(",") if isinstance(entry, str) else [entry]
    return tables | {"labels": labels}


def protocol_from_tables(tables: Mapping[str, Any], source: str) -> Protocol:
    """Validate settings. The names of metrics are left as they are, for the registry to check."""
    try:
        whole = _spelt_out(tables)
        return msgspec.convert(whole, Protocol, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"In {source}: {_explained(str(error), whole)}") from error
    except InputError as error:
        raise InputError(f"In {source}: {error.text}") from error


def _spelt_out(given: Mapping[str, Any]) -> Tables:
    """The tables without their short forms: a task, a preset, labels as text, and a lone name for a list."""
    tables = dict(given)
    if "labels" in tables:
        tables["labels"] = parse_labels(tables["labels"])
    if "metrics" in tables:
        tables["metrics"] = _names(tables["metrics"])
    if (task := tables.pop("task", None)) is not None:
        if str(task).lower() not in TASKS:
            raise unknown_choice("task", str(task), TASKS)
        tables["metrics"] = [task, *tables.get("metrics", [])]
        for section, defaults in TASK_SETTINGS.get(str(task).lower(), {}).items():
            if isinstance(own := tables.get(section, {}), Mapping):
                tables[section] = {**defaults, **own}
    if isinstance(scope := tables.get("scope"), Mapping):
        lists = {key: _names(scope[key]) for key in ("exclude", "not_drawn", "always_drawn") if key in scope}
        tables["scope"] = {**scope, **lists}
    if isinstance(steps := tables.get("preprocessing"), Mapping):
        lists = {key: _names(steps[key]) for key in Preprocessing.BY_STRUCTURE if key in steps}
        tables["preprocessing"] = {**steps, **lists}
    if "convention" in tables:
        tables["convention"] = with_preset(tables["convention"])
    return tables


def _names(given: Any) -> list[str]:
    return [str(name) for name in as_list(given)]


def _explained(message: str, tables: Tables) -> str:
    """A validation error, with what was given there and what would have been accepted."""
    cause, _, place = message.partition(" - at `$.")
    steps = re.findall(r"\w+|\[[^]]*]", place)
    expected = type_at(Protocol, steps)
    found = list(values_at(tables, steps))
    # The error does not say which entry of a table it means.
    name = ".".join(found[0][0] if len(found) == 1 else setting_words(steps))
    if unknown := re.search(r"unknown field `(.*)`", cause):
        names = list(fields_of(expected))
        if place:
            return unknown_choice(f"[{name}] setting", unknown[1], names).text
        if setting := nearest_setting(unknown[1]):
            return f"Unknown setting {unknown[1]!r}. Did you mean {setting!r}?"
        return unknown_choice("setting", unknown[1], [*names, "task"]).text
    if missing := re.search(r"missing required field `(.*)`", cause):
        return f"`{name}` lacks the setting `{missing[1]}`. Add it."
    if not place:
        return f"{cause}."
    if not re.match("Expected `|Invalid enum value|Number out of range", cause):  # a section's own words
        return f"`{name}` is not valid. {cause}."
    is_item = steps[-1].strip("[]").isdecimal()
    demand = f"{'each value must' if is_item else 'must'} be {accepted(expected)}"
    if len(found) != 1:
        return f"`{name}` is not valid: {demand if is_item else f'it {demand}'}."
    value = found[0][1]
    given = f"it {'holds' if is_item else 'is'} {value_text(value)}"
    if isinstance(value, int | float) and abs(value) >= HUGE and "got `" not in cause:
        return f"`{name}` is not valid: {given}, which is out of range."
    return f"`{name}` is not valid: {given}, but {demand}."


def nearest_setting(name: str) -> str | None:
    """The dotted name of the setting that `name` spells without its section, or without its unit."""
    for setting, _ in _flattened(complete_tables(Protocol())):
        if re.fullmatch(rf".+\.{re.escape(name)}(_mm|_ml)?", setting):
            return setting
    return None


def complete_tables(protocol: Protocol) -> Tables:
    """The protocol as plain data, from which an equal one can be made."""
    tables: Tables = msgspec.to_builtins(protocol, enc_hook=dict)
    return tables


def protocol_tables(protocol: Protocol) -> Tables:
    """The protocol as it is stored and shown. Settings that are off are left out, as TOML has no null."""
    tables: Tables = _without_none(complete_tables(protocol))
    tables["labels"] = [
        str(selection) if selection.can_be_spelt else table
        for selection, table in zip(protocol.labels, tables["labels"], strict=True)
    ]
    return tables


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return [_without_none(inner) for inner in value]
    return value


def protocol_toml(protocol: Protocol) -> str:
    return msgspec.toml.encode(protocol_tables(protocol)).decode()


def protocol_differences(first: Protocol, second: Protocol) -> dict[str, tuple[object, object]]:
    """Both values of each setting that differs, by its dotted name."""
    ours = dict(_flattened(protocol_tables(first)))
    theirs = dict(_flattened(protocol_tables(second)))
    return {key: (ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)}


def _flattened(tables: Tables, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in tables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
