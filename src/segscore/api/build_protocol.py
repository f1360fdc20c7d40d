"""From the options of a call or a command to a protocol."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from segscore.api.declare import settings_among
from segscore.api.options import EvaluateOptions
from segscore.api.parse_names import alias_table, label_names, split_nomenclature
from segscore.api.parse_regions import segments_named
from segscore.api.parse_sources import source_changes
from segscore.api.plugins import load_plugins
from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.metrics.columns import refuse_unmet_needs, with_columns
from segscore.metrics.registry import is_known
from segscore.protocol.changes import Changes, changed_tables, parse_settings
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import Tables, complete_tables, protocol_from_tables
from segscore.protocol.tasks import metric_words
from segscore.runs.record import protocol_file_tables

_SPELLINGS = {"bh": "benjamini-hochberg", "fdr": "benjamini-hochberg", "t-test": "t", "ttest": "t", "paired-t": "t"}


def _choice(word: object) -> str:
    return _SPELLINGS.get(str(word).lower(), str(word).lower())


# For the options whose values may be written in more ways than their settings'.
_PARSERS: dict[str, Callable[[Any], object]] = {
    "labels": lambda given: given if isinstance(given, Mapping) else as_list(given),
    "metrics": as_list,
    "reading.aliases": alias_table,
    "statistics.test": _choice,
    "statistics.correction": _choice,
    "statistics.family": _choice,
    "statistics.consensus": _choice,
}

# Those of a training loop. They name no file, so equal values give an equal protocol.
_PLAIN_OPTIONS = {"metrics", "spacing", "tolerance", "threshold", "one_hot", "activation", "ignore_label", "jobs"}


class _Tolerances(NamedTuple):
    shared: list[float]  # the first is the tolerance, and several each add a column
    by_structure: dict[str, float]


def given_changes(options: Mapping[str, Any], options_type: type) -> Changes:
    """The settings that the options change. Those that are set by their dotted names have the last word."""
    changes = {
        setting: _PARSERS[setting](value) if setting in _PARSERS else value
        for setting, value in settings_among(options, options_type).items()
    }
    return changes | parse_settings(options.get("settings"))


def build_protocol(options: Mapping[str, Any], options_type: type = EvaluateOptions) -> Protocol:
    """The given protocol, or else the default one, under every option that is not None."""
    if options.keys() <= _PLAIN_OPTIONS:
        return _of_plain_options(msgspec.msgpack.encode(options, enc_hook=_plain), options_type)
    return _built(options, options_type)


@lru_cache(maxsize=32)
def _of_plain_options(packed_options: bytes, options_type: type) -> Protocol:
    """Even parsing them costs as much as a small mask's Dice."""
    return _built(msgspec.msgpack.decode(packed_options), options_type)


def _built(options: Mapping[str, Any], options_type: type) -> Protocol:
    plugin_metrics = load_plugins(options.get("plugin"))
    base = _base_tables(options.get("protocol"))
    changes = source_changes(options, base.get("reading", {}).get("sources", {})) | given_changes(options, options_type)
    if options.get("names") is not None:
        changes = _name_changes(options["names"], changed_tables(base, changes).get("reading", {})) | changes
    if (regions := options.get("regions")) is not None:  # a map replaces the segments that a protocol asks for
        changes["regions.segments"] = segments_named(regions)
    tolerances = parse_tolerances(options.get("tolerance"))
    if "metrics" in changes or "task" in changes:
        base = _without_unloaded_metrics(base)
    if isinstance(file := options.get("protocol"), str | os.PathLike):
        _check_metrics(base, file)
    tables = changed_tables(base, changes)
    added_metrics = [] if "metrics" in changes else plugin_metrics
    request = tables, tolerances, added_metrics, options.get("dose") is not None
    return _validated(msgspec.msgpack.encode(request, enc_hook=_plain))


@lru_cache(maxsize=32)
def _validated(packed_request: bytes) -> Protocol:
    """Remembered, because a training loop repeats its options thousands of times."""
    tables, (shared, by_structure), added_metrics, has_dose = msgspec.msgpack.decode(packed_request)
    if shared:
        tables["tolerance"] = shared[0]
    if by_structure:
        tables["tolerances"] = {**tables.get("tolerances", {}), **by_structure}
    protocol = with_columns(_protocol_of(tables))
    metrics = (*protocol.metrics, *added_metrics, *_tolerance_columns(protocol, shared))
    protocol = with_columns(replace(protocol, metrics=metrics), has_dose=has_dose)
    refuse_unmet_needs(protocol, has_dose=has_dose)
    if protocol.labels and not protocol.scored_labels:
        raise InputError("preprocessing.ignore names all of `--labels=`. Add the structures to score to `--labels=`.")
    return protocol


def _protocol_of(tables: Tables) -> Protocol:
    if tables.get("challenge") is None:
        return protocol_from_tables(tables, "the options")
    from segscore.challenges.presets import challenge_protocol

    return challenge_protocol(tables, "the options")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise InputError(f"A {type(value).__name__} cannot be an option's value. Give numbers, text or lists of them.")


def _base_tables(protocol: Any) -> Mapping[str, Any]:
    if protocol is None:
        return {}
    if isinstance(protocol, Protocol):
        return complete_tables(protocol)
    if isinstance(protocol, Mapping):
        return protocol
    return checked_protocol_file(protocol)


def checked_protocol_file(path: object) -> Tables:
    """A file's settings. They are checked by themselves, so that an error names the file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`--protocol=` cannot be {path!r}. Give a TOML file or a run folder, or leave it out.")
    tables = protocol_file_tables(Path(path))
    protocol_from_tables(tables, str(path))
    return tables


def _check_metrics(tables: Mapping[str, Any], file: object) -> None:
    try:
        with_columns(protocol_from_tables(tables, str(file)))
    except InputError as error:
        raise InputError(f"In {file}: {error.text}") from error


def _without_unloaded_metrics(tables: Mapping[str, Any]) -> Mapping[str, Any]:
    """Where other metrics are chosen, those of a run's plugin are not needed, and nor are their limits."""
    words = metric_words([str(name) for name in as_list(tables.get("metrics"))])
    unloaded = [word.lower() for word in words if not is_known(word)]
    if not unloaded:
        return tables
    limits = protocol_from_tables(tables, "the protocol").statistics.limits
    kept = {name: limit for name, limit in limits.items() if name.lower() not in unloaded}
    statistics = {**tables.get("statistics", {}), "limits": kept}
    others = {key: value for key, value in tables.items() if key != "metrics"}
    return others | {"statistics": statistics}


def _name_changes(given: object, reading: Mapping[str, Any]) -> Changes:
    """The name of the reference's background is left out. A file of names may also say which label is ignored."""
    nomenclature, of_labels = split_nomenclature(given)
    changes: Changes = {"reading.nomenclature": nomenclature} if nomenclature else {}
    if of_labels is None:
        return changes
    own_background = reading.get("sources", {}).get("reference", {}).get("background")
    changes["reading.names"], ignore_label = label_names(of_labels, own_background or reading.get("background") or 0)
    if ignore_label is not None:
        changes["reading.ignore_label"] = ignore_label
    return changes


def parse_tolerances(given: Any) -> _Tolerances:
    if isinstance(given, Mapping):
        return _Tolerances([], {str(name): _tolerance(value, value) for name, value in given.items()})
    tolerances = _Tolerances([], {})
    for entry in as_list(given):
        name, _, value = entry.rpartition("=") if isinstance(entry, str) else ("", "", entry)
        if name:
            tolerances.by_structure[name] = _tolerance(value, entry)
        else:
            tolerances.shared.append(_tolerance(value, entry))
    return tolerances


def _tolerance(value: Any, written: object) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"Cannot understand the tolerance {written!r}. Write 2, 1.5 or liver=5.") from None


def _tolerance_columns(protocol: Protocol, shared: list[float]) -> list[str]:
    if len(shared) < 2:
        return []
    kinds = [kind for kind in ("nsd", "boundary_f1", "boundary_iou") if kind in protocol.metrics] or ["nsd"]
    return [f"{kind}_at_{np.format_float_positional(value, trim='-')}" for kind in kinds for value in shared]
