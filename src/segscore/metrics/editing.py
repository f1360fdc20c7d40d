"""Metrics of the effort that it takes to correct a contour.

`apl_at_0` and `apl_relative_at_3` take any tolerance in their name. Exactly the tolerance counts as matched. Slices
that the prediction lacks count in full, and its extra slices not at all. Slices are axial unless `slices.axis` says
otherwise.

Between two structure sets, the length is measured on the polygons under every convention, and is exact whatever the
pixels. A tolerance below 0.01 mm counts as 0.01 mm, so that a contour whose coordinates were only rounded is unedited.
Where the planes differ, each of the reference's meets the prediction's nearest.

It is measured on pixels if a mask has voxels or was traced from them, after resampling, clean-up or ignored voxels, on
other slices than the contours were drawn on, and by `raters`. A contour is then the border between pixels, holes
included, and distances run between the midpoints of pixel sides. Each side counts with its length along the contour's
local direction, so a circle is within about 1% of 2πr. platipy counts contour pixels and rounds the tolerance up to
whole pixels, so its number differs.
"""

from math import inf
from typing import Protocol, Self

from segscore.measures.pair import Pair
from segscore.measures.slicing import plane_grid, slice_axis
from segscore.metrics import citations
from segscore.metrics.metric import ANY_GRID, NUMBER, Family, Metric, NotExact, ratio


class _Outlines(Protocol):
    @property
    def length(self) -> float: ...

    def length_beyond(self, other: Self, tolerance: float) -> float: ...


def _outlines(pair: Pair, side: str) -> _Outlines:
    """The polygons, where both sides were drawn on the slices that are asked for, and else the pixels' borders."""
    grid, drawings = pair.grid, pair.match.drawings
    grid.require_spacing()
    axis = slice_axis(grid, pair.protocol.slices)
    if drawings and grid.axis_across(drawings.normal) == axis:
        from segscore.measures.drawn_outlines import DrawnOutlines

        return DrawnOutlines(getattr(drawings, side).prisms(grid, drawings.normal))
    from segscore.measures.outlines import Outlines

    if not (grid.is_regular or plane_grid(grid, axis).is_regular):
        raise NotExact
    outlines: Outlines = getattr(pair, side).derived(Outlines, axis, grid.spacing, pair.scene.unknown or None)
    return outlines


def _added_length(pair: Pair, tolerance: float) -> float:
    return _outlines(pair, "reference").length_beyond(_outlines(pair, "prediction"), tolerance)


def _whole_length(pair: Pair) -> float:
    """A missed contour has to be drawn and a spurious one removed. Neither may score as no effort."""
    if not (pair.reference or pair.prediction):
        return inf
    return _outlines(pair, "reference" if pair.reference else "prediction").length


def _added_path_length(name: str, relative: str | None, digits: str | None) -> Metric:
    def total(pair: Pair) -> float:
        return pair.derived(_added_length, float(digits or pair.tolerance))

    def share(pair: Pair) -> float:
        return ratio(total(pair), _outlines(pair, "reference").length)

    at, within = (f" at {digits}", f"{digits} mm") if digits else ("", "the tolerance")
    blind_to = "How far off a stretch is, and predicted contours that need only be deleted."
    if relative:
        definition = f"The added path length at {within}, as a share of the reference's whole contour length."
        return Metric(
            name=name,
            title=f"Relative APL{at}",
            unit="",
            better="lower",
            failure=1.0,
            definition=definition,
            compute=share,
            blind_to=blind_to,
            citation=citations.VAASSEN,
            by_region=False,
            exact_on=ANY_GRID,
        )
    definition = (
        f"Added path length: slice by slice, the length of reference contour farther than {within} from the "
        "predicted one. A missed or spurious structure counts with its whole length."
    )
    return Metric(
        name=name,
        title=f"APL{at}",
        unit="length",
        better="lower",
        failure=None,
        definition=definition,
        compute=total,
        blind_to=blind_to,
        citation=citations.VAASSEN,
        by_region=False,
        on_failure=_whole_length,
        exact_on=ANY_GRID,
    )


METRICS = _added_path_length("apl", None, None), _added_path_length("apl_relative", "_relative", None)
FAMILIES = (Family(f"apl(_relative)?_at_{NUMBER}", "apl_at_0", _added_path_length),)
