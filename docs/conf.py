"""How Sphinx builds the manual. `make docs` runs it, and any warning fails the build."""

import sys
from pathlib import Path

from sphinx.application import Sphinx

from segscore import __version__

sys.path.insert(0, str(Path(__file__).parent))

project = "segscore"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton", "generate"]

myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3
smartquotes_action = "D"  # curly quotation marks could not be pasted into a command

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types
autodoc_member_order = "bysource"
autodoc_mock_imports = ["monai", "torch", "torchmetrics"]
napoleon_custom_sections = [("Attributes", "params_style")]  # which lets several names share a description
napoleon_use_rtype = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"segscore {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
copybutton_prompt_text = r"\$ |>>> |\.\.\. "
copybutton_prompt_is_regexp = True
copybutton_line_continuation_character = "\\"


def _set_language(app: Sphinx, page: str, template: str, context: dict[str, object], doctree: object) -> None:
    """A browser picks the shapes of Chinese characters by the page's language."""
    if page.endswith("-zh"):
        context["language"] = "zh-Hans"


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", _set_language)
