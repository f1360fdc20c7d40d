"""A figure that needs no display, and shows itself in a notebook."""

import io
from functools import cache
from pathlib import Path

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

DPI = 300
PAGE_WIDTH_INCHES = 7.2  # two columns of a journal
FONT_POINTS = 8
# DejaVu Sans comes with matplotlib. The rest are where Windows, macOS and Linux keep Chinese and Japanese.
_FAMILIES = (
    "DejaVu Sans",
    "Microsoft YaHei",
    "PingFang SC",
    "Arial Unicode MS",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
)


class PaperFigure(Figure):
    def __init__(self, width_inches: float, height_inches: float) -> None:
        super().__init__((width_inches, height_inches), layout="compressed")
        self.caption = ""  # for the manuscript; it is not drawn

    def finished(self) -> "PaperFigure":
        """Sets the type. Names stay text, even with a dollar sign in them."""
        for text in self.findobj(Text):
            text.set(parse_math=False, usetex=False, fontfamily=_installed_families(), fontsize=FONT_POINTS)
        return self

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=130)
        return picture.getvalue()


@cache
def _installed_families() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [family for family in _FAMILIES if family in installed]


def save_figure(figure: Figure, path: Path) -> None:
    """In the format of the path's suffix. Text stays text, in fonts that journals accept, and no date is stored."""
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix)
    style = rc_context({"svg.fonttype": "none", "svg.hashsalt": "segscore", "pdf.fonttype": 42})
    with style:
        figure.savefig(path, dpi=DPI, metadata=undated)
