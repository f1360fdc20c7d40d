"""Changing single settings, by their dotted names."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import Tables, complete_tables, protocol_from_tables, protocol_tables
from segscore.protocol.tasks import TASK_SETTINGS

Changes = dict[str, Any]  # values by dotted name


def parse_settings(given: Mapping[str, Any] | Iterable[str] | None) -> Changes:
    """From a mapping, or from texts such as `preprocessing.keep_largest=true`."""
    if isinstance(given, Mapping):
        return dict(given)
    return dict(_assignment(str(text)) for text in as_list(given))


def _assignment(text: str) -> tuple[str, Any]:
    setting, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"Cannot understand the setting {text!r}. Write it like preprocessing.keep_largest=true.")
    try:
        return setting, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # a shell has removed the quotes around text
        if value.startswith("[") and value.endswith("]"):
            return setting, [item.strip() for item in value[1:-1].split(",")]
        return setting, value


def changed_tables(tables: Mapping[str, Any], changes: Changes) -> Tables:
    """New tables. Those that were given stay as they are."""
    changed = dict(tables)
    # A saved protocol spells out its task's settings and its preset's parts, which a new choice must replace.
    if "task" in changes:
        changed.pop("metrics", None)
        changed = _without_spelt_out_defaults(changed, str(changes["task"]).lower())
    if "convention.name" in changes:
        changed.pop("convention", None)
    for setting, value in changes.items():
        _set(changed, setting, value)
    return changed


def _without_spelt_out_defaults(tables: Tables, task: str) -> Tables:
    defaults, changed = protocol_tables(Protocol()), dict(tables)
    for section in TASK_SETTINGS.get(task, {}):
        # A section that holds every setting was saved, and not written by hand.
        if isinstance(own := tables.get(section), Mapping) and own.keys() >= defaults[section].keys():
            plain = msgspec.json.decode(msgspec.json.encode(own))
            changed[section] = {key: value for key, value in plain.items() if value != defaults[section].get(key)}
    return changed


def changed_protocol(protocol: Protocol, changes: Changes) -> Protocol:
    if not changes:
        return protocol
    return protocol_from_tables(changed_tables(complete_tables(protocol), changes), "the options")


def _set(tables: Tables, setting: str, value: Any) -> None:
    *sections, key = setting.split(".")
    for section in sections:
        inner = tables.get(section, {})
        if section == "convention" and isinstance(inner, str):
            inner = {"name": inner}
        if not isinstance(inner, Mapping):
            raise InputError(f"Cannot set {setting}: {section} is a single value, not a section.")
        tables[section] = dict(inner)
        tables = tables[section]
    tables[key] = value
