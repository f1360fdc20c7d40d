"""Filling the HTML templates."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from segscore.base.option_words import as_flags
from segscore.base.wording import counted, listed, structure_title
from segscore.report import colours


@cache
def _environment() -> Environment:
    loader = PackageLoader("segscore.report", "page")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(colours=colours)
    environment.globals.update(source=lambda name: loader.get_source(environment, name)[0])
    environment.filters.update(structure=structure_title, counted=counted, listed=listed, as_flags=as_flags)
    return environment


def render(template: str, **values: object) -> str:
    """Every value is escaped, so that names stay text."""
    return _environment().get_template(f"templates/{template}.html.j2").render(values)
