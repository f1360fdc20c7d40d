"""How an option is declared, and how a public function gets its signature and its help from that.

A function takes `**options: Unpack[SomeOptions]`, which editors and type checkers understand as it stands.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, get_args

from segscore.base.errors import InputError, unknown_choice
from segscore.base.option_words import as_keywords

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
DOCSTRING_WIDTH = 100


class Heading(Enum):
    """The groups of a command's help, in their order."""

    COMMON = "Common options"
    CHOOSING = "Choosing cases and structures"
    FURTHER = "Further scores"
    GRIDS = "Grids and meshes"
    VALUES = "Soft masks and channels"
    TABLES = "The look of the tables"
    TESTS = "Tests and ranks"
    MORE_TABLES = "Further tables"
    FIGURES = "Figures"
    RUN = "Settings and the run folder"
    SPEED = "Cores and clusters"


@dataclass(frozen=True)
class Option:
    """An option of both the command line and Python. None always means that it was not given."""

    help: str
    typed_as: Any  # its type on the command line
    _: KW_ONLY
    setting: str = ""  # the protocol's setting that it is a short name for
    in_python: str = ""  # more help, on the forms that only Python has
    flags: tuple[str, ...] = ()  # where they are other than its name
    default_on: bool = False  # of a switch
    group: Heading = Heading.COMMON


@cache
def declared(options_type: type) -> dict[str, Option]:
    """The options of a `TypedDict` whose fields are `Annotated[type, Option(...)]`, by name."""
    return {name: get_args(annotation)[1] for name, annotation in options_type.__annotations__.items()}


def options_type_of(function: Callable[..., object]) -> type:
    options_type: type = get_args(function.__annotations__["options"])[0]
    return options_type


def settings_among(options: Mapping[str, object], options_type: type) -> dict[str, object]:
    """Of the options that were given, those that are settings of the protocol, by their dotted names."""
    known = declared(options_type)
    return {
        known[name].setting: value
        for name, value in options.items()
        if value is not None and name in known and known[name].setting
    }


def takes_options(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Refuse the keywords that a function does not have, and show those that it has to `help`."""
    options_type, signature = options_type_of(function), inspect.signature(function)
    parameters = [own for own in signature.parameters.values() if own.kind is not own.VAR_KEYWORD]
    entries = []
    for name, annotation in options_type.__annotations__.items():
        python_type, option = get_args(annotation)
        type_text = _type_text(python_type)
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=type_text))
        entries.append(_docstring_entry(name, type_text, option))
    keywords = {parameter.name for parameter in parameters} - {"self"}
    public_name = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if not keywords.issuperset(kwargs):
            raise _unknown_keyword(public_name, min(kwargs.keys() - keywords), keywords)
        return function(*args, **kwargs)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**options", "\n".join(entries))
    return checked


def _type_text(python_type: Any) -> str:
    text = getattr(python_type, "__forward_arg__", None) or inspect.formatannotation(python_type)
    return re.sub(r"\b(collections\.abc|typing|os)\.", "", text)


def _docstring_entry(name: str, type_text: str, option: Option) -> str:
    text = as_keywords(f"{option.help} {option.in_python}".strip())
    body = textwrap.fill(text, DOCSTRING_WIDTH, initial_indent="    ", subsequent_indent="    ")
    return f"{name} : {type_text.removesuffix(' | None')}, optional\n{body}"


def _unknown_keyword(function: str, keyword: str, keywords: set[str]) -> InputError:
    from segscore.api.advice import instead_of_keyword

    if advice := instead_of_keyword(keyword, keywords):
        return InputError(f"segscore.{function} has no option {keyword!r}. {advice}")
    return unknown_choice("option", keyword, sorted(keywords))
