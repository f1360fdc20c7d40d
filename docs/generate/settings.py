"""The settings of a protocol, from its schema and the `#:` comments above its fields."""

import inspect
import json
from collections.abc import Iterator

import msgspec
from msgspec import inspect as types
from sphinx.pycode import ModuleAnalyzer

from generate.markdown import blocks, code, definition
from segscore.protocol.clinical import Staging
from segscore.protocol.schema import Protocol

# A table with one entry per structure is spelt out only where its keys are not those of the section around it.
BY_STRUCTURE = {"clinical.stages": Staging}


def settings() -> str:
    return blocks(_section("", Protocol))


def _section(name: str, section: type) -> Iterator[str]:
    if name:
        yield f"## `[{name}]`"
        yield inspect.cleandoc(section.__doc__ or "")
    inner: dict[str, type] = {}
    for field in types.type_info(section).fields:
        dotted = f"{name}.{field.name}".removeprefix(".")
        if isinstance(field.type, types.StructType):
            inner[dotted] = field.type.cls
            continue
        yield definition(_term(field), f"{_comment(section, field.name)} {_choices(field.type)}")
        if dotted in BY_STRUCTURE:
            inner[f"{dotted}.NAME"] = BY_STRUCTURE[dotted]
    for dotted in sorted(inner):
        yield from _section(dotted, inner[dotted])


def _term(field: types.Field) -> str:
    """The name, with its default as TOML writes it unless the setting is off by default."""
    default = None if field.default is msgspec.NODEFAULT else msgspec.to_builtins(field.default, enc_hook=dict)
    if default in (None, (), {}):
        return f"`{field.name}`"
    if isinstance(default, dict):
        entries = ", ".join(f"{key} = {value}" for key, value in default.items())
        return f"`{field.name} = {{ {entries} }}`"
    return f"`{field.name} = {json.dumps(default)}`"


def _comment(section: type, field: str) -> str:
    owner = next(own for own in section.__mro__ if field in inspect.get_annotations(own))
    comments = ModuleAnalyzer.for_module(owner.__module__).find_attr_docs()
    if (owner.__name__, field) not in comments:
        raise ValueError(f"The setting {owner.__name__}.{field} needs a #: comment that says what it does.")
    return " ".join(comments[owner.__name__, field])


def _choices(expected: types.Type) -> str:
    members = expected.types if isinstance(expected, types.UnionType) else [expected]
    values = [value for member in members if isinstance(member, types.LiteralType) for value in member.values]
    return f"Choose from {code(map(json.dumps, values))}." if len(values) > 1 else ""
