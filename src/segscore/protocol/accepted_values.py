"""What a setting accepts and what it was given, in words for an error.

A place in the settings is a list of steps, as msgspec writes them: `qa`, `structures`, `[...]`, `k`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import inspect

_ANY_KEY = "[...]"
HUGE = 1e9  # a bound that only keeps out infinity
_NOUNS = {inspect.IntType: "a whole number", inspect.FloatType: "a number"}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def _alternatives(kind: Any) -> list[Any]:
    kinds = kind.types if isinstance(kind, inspect.UnionType) else [kind]
    return [own for own in kinds if not isinstance(own, inspect.NoneType)]


def fields_of(kind: Any) -> dict[str, Any]:
    return {field.name: field.type for own in _alternatives(kind) for field in getattr(own, "fields", ())}


def type_at(root: type, steps: Sequence[str]) -> Any:
    """msgspec's description of the type at a place."""
    kind: Any = inspect.type_info(root)
    for step in steps:
        if step.startswith("["):
            inner = (getattr(own, part, None) for own in _alternatives(kind) for part in ("value_type", "item_type"))
            kind = next(filter(None, inner), None)
        else:
            kind = fields_of(kind).get(step)
    return kind


def setting_words(steps: Sequence[str]) -> list[str]:
    """The parts of the dotted name of a place."""
    return ["NAME" if step == _ANY_KEY else step for step in steps if not step.strip("[]").isdecimal()]


def values_at(given: Any, steps: Sequence[str], names: Sequence[str] = ()) -> Iterator[tuple[Sequence[str], object]]:
    """Each value that a place may mean, after the parts of its dotted name."""
    if not steps:
        yield names, given
    elif isinstance(given, Mapping):
        for key, inner in given.items():
            if steps[0] in (key, _ANY_KEY):
                yield from values_at(inner, steps[1:], [*names, str(key)])
    elif isinstance(given, list | tuple) and (index := steps[0].strip("[]")).isdecimal():
        yield from values_at(given[int(index)], steps[1:], names)


def value_text(value: object) -> str:
    if isinstance(value, Mapping):
        return "a table"
    if isinstance(value, list | tuple):
        return "a list" if value else "an empty list"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return repr(value)
    return str(value).removesuffix(".0")


def accepted(kind: Any) -> str:
    """Such as "a number above 0, or none"."""
    return ", or ".join(map(_accepted, _alternatives(kind)))


def _accepted(kind: Any) -> str:
    if type(kind) in _NOUNS:
        return _NOUNS[type(kind)] + _range_text(kind)
    if isinstance(kind, inspect.BoolType):
        return "true or false"
    if isinstance(kind, inspect.LiteralType):
        choices = ", ".join(map(str, kind.values))
        return f"one of {choices}" if len(kind.values) > 1 else choices
    if isinstance(kind, inspect.StrType):
        return "a colour such as #ffffff" if "#" in (kind.pattern or "") else "text"
    if isinstance(kind, inspect.StructType):
        return f"a table with the settings {', '.join(fields_of(kind))}"
    if isinstance(kind, inspect.DictType):
        return "a table of names and their values"
    if isinstance(kind, inspect.CollectionType):
        return "a list of one or more values" if kind.min_length else "a list"
    return "another kind of value"


def _range_text(kind: Any) -> str:
    given = {word: getattr(kind, name) for name, word in _BOUNDS.items()}
    bounds = {word: f"{bound:g}" for word, bound in given.items() if bound is not None and abs(bound) < HUGE}
    if bounds.keys() == {"at least", "at most"}:
        return f" from {bounds['at least']} to {bounds['at most']}"
    if not bounds:
        return ""
    text = " and ".join(f"{word} {bound}" for word, bound in bounds.items())
    return f" of {text}" if text.startswith("at ") else f" {text}"
