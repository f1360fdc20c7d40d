"""The qualitative figure: cases as rows, methods as columns, and every structure in a colour of its own.

The first column is the reference. Each structure has a colour, and white lines repeat the reference's outlines over
each prediction. The number in a corner is the case's Dice, averaged over the structures. A run without Dice shows
another ranked metric, which the caption names.

By default the rows are the best, the median and the worst case, by the mean of those numbers over all methods shown.
Cases with an empty reference are not chosen. The slice is the one that holds the most structures of the reference, and
among those the one in which they are largest. So no method is favoured, and an error may lie elsewhere.

`--slices`, `--plane`, `--methods` and `--structures` save PNG files even without `--figures`. More than six methods go
on in a second block, and the limit is 240 pictures. Where structures overlap, the smaller lies on top. With more than
20 structures in view, the colours repeat and the legend leaves them out. The input files must be unchanged.
"""

from collections.abc import Mapping, Sequence
from math import ceil, isnan
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from segscore.base.wording import structure_title
from segscore.report.colours import BACKDROP
from segscore.report.figures.canvas import PAGE_WIDTH_INCHES, PaperFigure
from segscore.report.figures.case_slices import CaseSlice, Outlines, Shown, case_means, yardstick
from segscore.report.figures.contours import mark_pane, pixel_edges
from segscore.report.numbers import in_sentence, number_text
from segscore.runs.scores import Scores

MAX_METHODS_ACROSS = 6  # further ones start another block beneath
MAX_PANE_INCHES = 1.8
LETTERS_PER_INCH = 15
LINE_INCHES = 0.135
MAX_METHOD_LINES, ROW_TITLE_LINES = 6, 3
REFERENCE_OUTLINE = "white"
# Okabe and Ito's, then Paul Tol's.
_COLOURS = (
    *("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#D55E00", "#0072B2"),
    *("#AA4499", "#FFAABB", "#99DDFF", "#BBCC33", "#44BB99", "#EE8866", "#AAAA00"),
    *("#CC6677", "#117733", "#DDCC77", "#77AADD", "#882255", "#BBBBBB"),
)


def grid_figure(scores: Scores, slices: Sequence[CaseSlice], shown: Shown, roles: Mapping[str, str]) -> PaperFigure:
    """`roles` has a word, such as "median", for each case that was chosen for it."""
    blocks = np.array_split(np.arange(len(shown.methods)), ceil(len(shown.methods) / MAX_METHODS_ACROSS))
    columns = 1 + len(blocks[0])
    pane_inches = min(MAX_PANE_INCHES, (PAGE_WIDTH_INCHES - ROW_TITLE_LINES * LINE_INCHES) / columns)
    width_inches = min(PAGE_WIDTH_INCHES, columns * pane_inches + ROW_TITLE_LINES * LINE_INCHES + 0.1)
    titles = [_wrapped(method, pane_inches, MAX_METHOD_LINES) for method in shown.methods]
    colours = _colours(scores.names("structure"), slices)
    entries = _legend_entries(colours)
    legend_columns = max(1, int(width_inches * LETTERS_PER_INCH // (max(map(len, entries)) + 6)))
    title_lines = sum(max(titles[place].count("\n") + 1.5 for place in block) for block in blocks)
    text_inches = LINE_INCHES * (title_lines + 1.3 * ceil(len(entries) / legend_columns) + 1)
    figure = PaperFigure(width_inches, len(blocks) * len(slices) * pane_inches + text_inches)
    below_top = 1 - 0.3 * LINE_INCHES / figure.get_figheight()  # tall letters reach beyond a title's box
    figure.set_layout_engine("compressed", w_pad=0.025, h_pad=0.025, wspace=0, hspace=0, rect=(0, 0, 1, below_top))

    panes = figure.subplots(len(blocks) * len(slices), columns, squeeze=False).reshape(len(blocks), len(slices), -1)
    corner_texts = _corner_texts(scores, shown)
    for block, block_panes in zip(blocks, panes, strict=True):
        for axes, title in zip(block_panes[0], ["Reference", *(titles[place] for place in block)], strict=False):
            axes.set_title(title, pad=3)
        for own, (first, *others) in zip(slices, block_panes, strict=True):
            _draw_reference(first, own, colours, _row_title(own, roles.get(own.case, ""), pane_inches))
            for axes, place in zip(others, block, strict=False):
                _draw_prediction(axes, own, shown.methods[place], colours, corner_texts[own.case][place])
            for axes in others[len(block) :]:
                axes.set_visible(False)
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=legend_columns, frameon=False, fontsize=8
    )
    return figure.finished()


def _colours(structures: Sequence[str], slices: Sequence[CaseSlice]) -> dict[str, str]:
    """Of those in view. While there are enough colours, a structure has the same in every figure of its run."""
    visible = [name for name in structures if any(_shows(own, name) for own in slices)]
    order = structures if len(structures) <= len(_COLOURS) else visible
    return {name: _COLOURS[order.index(name) % len(_COLOURS)] for name in visible}


def _shows(own: CaseSlice, structure: str) -> bool:
    return any(structure in side and side[structure].any() for side in (own.reference, *own.predictions.values()))


def _wrapped(text: str, inches: float, lines: int) -> str:
    """A line may also end after an underscore."""
    width = int(inches * LETTERS_PER_INCH)
    return fill(text.replace("_", "_ "), width, max_lines=lines, placeholder="…").replace("_ ", "_")


def _row_title(own: CaseSlice, role: str, inches: float) -> str:
    details = ", ".join(filter(None, [role, "" if own.number is None else f"slice {own.number}"]))
    return f"{_wrapped(own.case, inches, ROW_TITLE_LINES - 1)}\n{details}".strip()


def _legend_entries(colours: Mapping[str, str]) -> dict[str, Patch | Line2D]:
    """Too many structures to tell apart by colour are not listed."""
    entries: dict[str, Patch | Line2D] = {}
    if len(colours) <= len(_COLOURS):
        entries = {structure_title(name): Patch(color=colour) for name, colour in colours.items()}
    halo = [withStroke(linewidth=3, foreground=BACKDROP)]
    return entries | {"reference outline": Line2D([], [], color=REFERENCE_OUTLINE, linewidth=1, path_effects=halo)}


def _corner_texts(scores: Scores, shown: Shown) -> dict[str, list[str]]:
    """By case, each method's score."""
    metric = yardstick(scores)
    if metric is None:
        return {case: [""] * len(shown.methods) for case in scores.names("case")}
    return {
        case: ["" if isnan(mean) else number_text(metric, mean) for mean in means.tolist()]
        for case, means in case_means(scores, metric, shown).items()
    }


def _draw_reference(axes: Axes, own: CaseSlice, colours: Mapping[str, str], title: str) -> None:
    _draw_masks(axes, own, own.reference, colours)
    mark_pane(axes, own.sides, own.unit, "white")
    axes.set_ylabel(title, labelpad=2)


def _draw_prediction(axes: Axes, own: CaseSlice, method: str, colours: Mapping[str, str], score: str) -> None:
    _draw_masks(axes, own, own.predictions.get(method, {}), colours)
    for mask in own.reference.values():
        x, y = pixel_edges(mask)
        row_size, column_size = np.divide(own.size, mask.shape)
        points = min(0.35, 70 / max(mask.shape))  # thinner than a pixel, or it would hide a fine vessel
        axes.plot(x * column_size, y * row_size, color=REFERENCE_OUTLINE, linewidth=points)
    text = score if method in own.predictions else "not scored"
    halo = [withStroke(linewidth=1.5, foreground="black")]
    axes.text(0.97, 0.02, text, ha="right", va="bottom", color="white", transform=axes.transAxes, path_effects=halo)


def _draw_masks(axes: Axes, own: CaseSlice, masks: Outlines, colours: Mapping[str, str]) -> None:
    """The largest first, so that a structure inside another stays in view."""
    height, width = own.size
    extent = 0, width, height, 0
    if own.scan is not None:
        axes.imshow(own.scan, "gray", vmin=0, vmax=255, extent=extent, interpolation="bilinear")
    drawn = sorted((name for name, mask in masks.items() if mask.any()), key=lambda name: -masks[name].sum())
    if drawn:
        tints = np.zeros((*masks[drawn[0]].shape, 4))
        for name in drawn:
            tints[masks[name]] = to_rgba(colours[name], 0.85 if own.scan is None else 0.5)
        axes.imshow(tints, extent=extent, interpolation="antialiased")
    side = min(height, width)
    axes.set(xlim=(0, side), ylim=(side, 0), aspect="equal", xticks=[], yticks=[], facecolor=BACKDROP)
    axes.spines[:].set_visible(False)


def qualitative_caption(scores: Scores, shown: Shown, roles: Mapping[str, str], *, slices_named: bool) -> str:
    sentences = ["Each row is one case. White lines are the reference's outlines."]
    if metric := yardstick(scores):
        over = ", averaged over the structures" if len(shown.structures) > 1 else ""
        sentences.append(f"Numbers are the {in_sentence(metric.title)} of the whole case{over}.")
        if any(roles.values()):
            sentences.append("The cases are the best, the median and the worst by the mean of those numbers.")
            if scores.failed.any():
                sentences.append("A missed, spurious or unscored structure counts with the worst score.")
    if scores.ndim == 3 and not slices_named:
        sentences.append(
            f"Each {shown.plane} slice is the one with the most structures of the reference, and of those the one "
            "in which they are largest."
        )
    return " ".join(sentences)
