"""The commands and their options, as the parser knows them."""

import inspect
from collections.abc import Iterator

from cyclopts import App, Argument

from generate.markdown import as_text, blocks, code, definition
from segscore.cli.app import COMMANDS, app_for


def commands() -> str:
    app = app_for([])
    return blocks(block for name in COMMANDS for block in _command(name, app))


def _command(name: str, app: App) -> Iterator[str]:
    command = app[name]
    arguments = command.assemble_argument_collection(default_parameter=app.default_parameter, parse_docstring=True)
    paths = [argument for argument in arguments if not argument.name.startswith("-")]
    yield f"## {name}"
    yield f"```text\n{' '.join(['segscore', name, *map(_placeholder, paths), '[OPTIONS]'])}\n```"
    yield as_text((inspect.getdoc(command.default_command) or "").partition("\n\n")[0])
    yield from (definition(f"`{_placeholder(path)}`", as_text(path.parameter.help or "")) for path in paths)
    options = [argument for argument in arguments if argument not in paths]
    groups = {group.name: group for option in options for group in option.parameter.group}
    for heading in sorted(groups, key=lambda heading: groups[heading].sort_key):
        yield f"```{{rubric}} {heading}\n```"
        yield from (_option(option) for option in options if option.parameter.group[0].name == heading)


def _placeholder(path: Argument) -> str:
    return path.name + ("..." if path.field_info.kind is inspect.Parameter.VAR_POSITIONAL else "")


def _option(option: Argument) -> str:
    text = as_text(option.parameter.help or "")
    if choices := option.get_choices():
        text += f" Choose from {code(choices)}."
    return definition(code(option.names), text)
