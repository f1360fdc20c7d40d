"""A command's options, made from the declarations that Python's functions share."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from cyclopts import CoercionError, Group, Parameter, Token, convert

from segscore.api.declare import Heading, Option, declared, options_type_of
from segscore.base.option_words import as_flags

Command = TypeVar("Command", bound=Callable[..., int])
GROUPS = {heading: Group(heading.value, sort_key=position) for position, heading in enumerate(Heading)}


def with_options(command: Command) -> Command:
    """Spell out a command's `**options` as the parameters that the parser and the help look for."""
    signature = inspect.signature(command)
    parameters = [own for own in signature.parameters.values() if own.kind is not own.VAR_KEYWORD]
    for name, option in declared(options_type_of(command)).items():
        annotation = Annotated[option.typed_as | None, _parameter(name, option)]  # type: ignore[name-defined]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    # The help would keep the line breaks within an argument's description.
    command.__doc__ = re.sub(r"(?m)^(    .+)\n    ", r"\1 ", inspect.cleandoc(command.__doc__ or ""))
    return command


def _parameter(name: str, option: Option) -> Parameter:
    details: dict[str, Any] = {"help": as_flags(option.help), "group": GROUPS[option.group]}
    if option.flags:
        details["name"] = option.flags
    # A switch can be turned off where it may be on: in a protocol, or by default.
    if option.typed_as is bool and (option.setting or option.default_on):
        details["negative"] = f"--no-{name.replace('_', '-')}"
    if option.typed_as in (int, list[int]):
        details["converter"] = _whole_numbers
    return Parameter(**details)


def _whole_numbers(wanted: Any, tokens: Sequence[Token]) -> Any:
    """The parser itself would round 1.5 to 2."""
    for token in tokens:
        if not re.fullmatch(r"[-+]?\d+(\.0*)?", token.value.strip()):
            raise CoercionError(token=token, target_type=int)
    return convert(wanted, tokens)
