"""The Sphinx extension that fills in the reference from the source.

A page in `reference/` is a Jinja template, which may call the functions below. Each returns Markdown.
"""

from jinja2 import StrictUndefined, Template
from sphinx.application import Sphinx

from generate.catalogues import challenges, limits, presets, tasks, voxel_formats
from generate.commands import commands
from generate.markdown import docstring
from generate.metrics import metrics, one_number_functions
from generate.settings import settings

FUNCTIONS = (
    *(challenges, commands, docstring, limits, metrics),
    *(one_number_functions, presets, settings, tasks, voxel_formats),
)


def filled_in(page: str) -> str:
    return Template(page, undefined=StrictUndefined).render({function.__name__: function for function in FUNCTIONS})


def _fill_in(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("reference/"):
        source[0] = filled_in(source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _fill_in)
    return {"parallel_read_safe": True}
