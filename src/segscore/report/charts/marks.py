"""Marks that several charts use."""

import numpy as np
from numpy.typing import ArrayLike

from segscore.base.types import Floats, Ints
from segscore.report.charts.chart import Mark, strokes
from segscore.report.colours import FAILURE, FAINT, method_colour, method_symbol
from segscore.report.subject import Subject

FAILURE_NAME = "missed, spurious or not scored"


def row_points(subject: Subject, chosen: Ints, x: Floats, y: Floats) -> list[Mark]:
    """A point for each chosen row, in its method's colour and shape. A failure is a cross."""
    methods, failed = subject.row_places[chosen], subject.scores.failed[chosen]
    size, opacity = _size_and_opacity(len(chosen))
    marks = []
    for code, method in enumerate(subject.compared):
        own = (methods == code) & ~failed
        if own.any():
            marks.append(
                Mark(
                    "points",
                    x[own],
                    y[own],
                    method_colour(code),
                    name=method,
                    opacity=opacity,
                    size=size,
                    symbol=method_symbol(code),
                    rows=chosen[own],
                )
            )
    if failed.any():
        crosses = Mark(
            "points",
            x[failed],
            y[failed],
            FAILURE,
            name=FAILURE_NAME,
            opacity=1,
            size=9,
            symbol="x",
            rows=chosen[failed],
        )
        marks.append(crosses)
    return marks


def _size_and_opacity(points: int) -> tuple[int, float]:
    if points <= 100:
        return 8, 0.8
    if points <= 3000:
        return 6, 0.8
    return 4, 0.35


def rule(x: ArrayLike, y: ArrayLike, *, colour: str = FAINT, name: str = "", dashed: bool = True) -> Mark:
    return Mark("lines", *strokes([(x, y)]), colour, name=name, dashed=dashed)


def jitter(codes: Ints) -> Floats:
    """An even spread within ±0.5 that is the same for one case wherever it is drawn."""
    return np.asarray((codes * (5**0.5 - 1) / 2 + 0.5) % 1 - 0.5, np.float64)
