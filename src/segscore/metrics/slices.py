"""Means over 2D slices, and the table of slices.

`--metrics slices` asks for all of these. They also write `slices.csv`, with `slice` (its index in the reference file),
`position_mm`, `status`, `dice`, `hd`, `hd95` and `assd`. A slice that holds one mask only has a Dice of 0. The means of
distances cover only the slices that hold both, so they are never ranked: read them with `slices_missed` and
`slices_spurious`.
"""

from collections.abc import Callable
from functools import partial
from math import inf, nan
from statistics import fmean

from segscore.base.types import Row
from segscore.measures.pair import Pair
from segscore.measures.slices import empty_slice_count, slice_pairs
from segscore.measures.slicing import slice_axis
from segscore.metrics import boundary, citations, overlap
from segscore.metrics.metric import ANY_GRID, Metric, Table

_PER_SLICE = {m.name: m for m in (*overlap.METRICS, *boundary.METRICS) if m.name in ("dice", "hd", "hd95", "assd")}


def slice_rows(pair: Pair) -> list[Row]:
    grid, axis = pair.grid, slice_axis(pair.grid, pair.protocol.slices)
    stored, normal = pair.scene.reference_grid, grid.normals[axis] if grid.is_sheared else grid.directions[:, axis]
    world_axis = int(abs(normal).argmax())
    stored_axis = stored.axis_across(normal)
    metrics = {name: m for name, m in _PER_SLICE.items() if name == "dice" or grid.has_lengths}
    rows = []
    for index, plane in pair.derived(slice_pairs).items():
        middle = grid.position_of(tuple(index if a == axis else (size - 1) / 2 for a, size in enumerate(grid.shape)))
        row: Row = {"slice": stored.index_at(middle)[stored_axis], "position_mm": middle[world_axis]}
        row |= {"status": plane.status} | dict.fromkeys(_PER_SLICE, nan)
        rows.append(row | {name: metric.value(plane) for name, metric in metrics.items()})
    return rows


def slice_dice(pair: Pair) -> float:
    scores = [_PER_SLICE["dice"].value(plane) for plane in pair.derived(slice_pairs).values()]
    if (both_empty := pair.protocol.slices.both_empty) != "skip":
        scores += [float(both_empty == "one")] * empty_slice_count(pair)
    return fmean(scores)


def _mean_where_both(name: str) -> Callable[[Pair], float]:
    def mean(pair: Pair) -> float:
        pair.grid.require_spacing()
        values = [float(row[name] or 0) for row in pair.derived(slice_rows) if row["status"] == "ok"]
        return fmean(values) if values else nan

    return mean


def _count(status: str) -> Callable[[Pair], float]:
    return lambda pair: sum(plane.status == status for plane in pair.derived(slice_pairs).values())


SLICES = Table(
    "slices", ("slice", "position_mm", "status", *_PER_SLICE), lambda pair: pair.derived(slice_rows), ANY_GRID
)
_exact = partial(Metric, exact_on=ANY_GRID)
_HOW_MUCH = "How much of the structure those slices hold."

# fmt: off
METRICS = (
    _exact("slice_dice", "Slice Dice", "", "higher", 0.0,
           "The mean of Dice over slices. Slices that are empty on both sides are left out by default.", slice_dice,
           "Size: an end slice of ten pixels counts as much as any other.", citation=citations.DICE,
           table=SLICES),
    # Never ranked: leaving out a hard slice would improve them.
    *(_exact(f"slice_{name}", f"Slice {_PER_SLICE[name].title}", "length", None, inf,
             f"The mean of {_PER_SLICE[name].title} in 2D over the slices that hold both masks.",
             _mean_where_both(name), "Slices that hold one mask only.", citation=_PER_SLICE[name].citation,
             table=SLICES, by_region=False)
      for name in ("hd", "hd95", "assd")),
    _exact("slices_missed", "Slices missed", "count", None, None, "Slices that hold the reference only.",
           _count("missed"), _HOW_MUCH, table=SLICES),
    _exact("slices_spurious", "Slices spurious", "count", None, None, "Slices that hold the prediction only.",
           _count("spurious"), _HOW_MUCH, table=SLICES),
)
# fmt: on
FAMILIES = ()
