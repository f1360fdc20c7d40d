"""Settings with several values, and the variants that they make."""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.protocol.changes import Changes, parse_settings
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import complete_tables, protocol_differences

MAX_VARIANTS = 100
MAX_NAME_BYTES = 200  # it names a folder
_WORDS_FOR_OFF = ("none", "off")
_COMMA_OUTSIDE_BRACKETS = r",(?![^\[]*\])"
_OF_SUMMING_DOSES = ("clinical.sum_plans", "clinical.dose_is_total", "clinical.outside_dose")
# These decide how files become masks, or which structures and regions there are.
_OF_READING = ("reading", "labels", "regions", "lesions.instances", *_OF_SUMMING_DOSES)


def variant_changes(given: Mapping[str, Any] | Iterable[str] | None) -> dict[str, Changes]:
    """Every combination of the values, by a name such as `tolerance=1,convention=mesh`."""
    choices: dict[str, list[Any]] = {}
    for setting, values in given.items() if isinstance(given, Mapping) else map(_parsed, as_list(given)):
        if setting in ("metrics", "task"):
            raise InputError(f"`--vary=` keeps the metrics, and cannot change {setting}. Give all to `--metrics=`.")
        if setting in ("resample", "resampling"):
            raise InputError("To vary the resampling, write `--vary preprocessing.isotropic_mm=none,1`.")
        if not as_list(values) and values is not None:
            raise InputError(f"`--vary=` has no value for {setting}. Write it like `--vary tolerance=1,3`.")
        own = [_or_off(setting, value) for value in as_list(values) or [None]]
        choices.setdefault(setting, []).extend(own)
    if (count := prod(map(len, choices.values()))) > MAX_VARIANTS:
        raise InputError(f"`--vary=` makes {count:,} combinations, and the limit is {MAX_VARIANTS}. Give fewer values.")
    variants: dict[str, Changes] = {}
    for values in product(*choices.values()) if choices else ():
        changes = dict(zip(choices, values, strict=True))
        if variants.setdefault(name := _name_of(changes), changes) != changes:
            raise InputError(f"Two variants would both be called {name}. Score one of them in a run of its own.")
    return variants


def _parsed(text: object) -> tuple[str, list[Any]]:
    setting, equals, values = (part.strip() for part in str(text).partition("="))
    words = re.split(_COMMA_OUTSIDE_BRACKETS, values)
    if not (setting and equals and all(map(str.strip, words))):
        raise InputError(f"Cannot understand {text!r}. Write it without spaces, like `--vary tolerance=1,3`.")
    return setting, [parse_settings(f"{setting}={word}")[setting] for word in words]


def _or_off(setting: str, value: Any) -> Any:
    """TOML has no way to write the value of a setting that is off."""
    default: Any = complete_tables(Protocol())
    for key in setting.split("."):
        default = default.get(key, "") if isinstance(default, dict) else ""
    return None if default is None and str(value).lower() in _WORDS_FOR_OFF else value


def _name_of(changes: Changes) -> str:
    """A setting goes without its section where that leaves no doubt."""
    keys = [setting.rpartition(".")[2] for setting in changes]
    if len(set(keys)) < len(keys):
        keys = list(changes)
    name = ",".join(f"{key}={_value_text(value)}" for key, value in zip(keys, changes.values(), strict=True))
    return re.sub(r"[^\w.,=+-]+", "_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def _value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_value_text, value)) or "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value).lower()


def refuse_other_reading(main: Protocol, variant: Protocol) -> None:
    fixed = (*_OF_READING, "lesions.neighbours") if main.lesions.instances else _OF_READING
    for setting in protocol_differences(main, variant):
        if setting in fixed or setting.partition(".")[0] in fixed:
            raise InputError(
                f"`--vary=` reads each file once, and {setting} changes how it is read. Evaluate into another folder "
                "with that setting, and give the run to `segscore compare` with `--robustness=`."
            )
