"""A chart as plain data. Whatever draws it needs to know four kinds of mark, and nothing of segmentations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segscore.base.types import Floats, Ints


@dataclass
class Axis:
    title: str
    limits: tuple[float, float]  # the first is at the left or the bottom
    ticks: list[tuple[float, str]]
    _: KW_ONLY
    compressed: bool = False  # on an asinh scale: even near zero, and logarithmic far from it
    grid: bool = True  # an axis of names has none


@dataclass
class Mark:
    """NaN parts one line or area from the next. Marks of one name share an entry in the legend."""

    kind: Literal["points", "lines", "areas", "labels"]
    x: Floats
    y: Floats
    colour: str
    _: KW_ONLY
    name: str = ""
    opacity: float = 1.0
    size: float | Floats = 1.0  # in pixels: a point's diameter or a line's width
    symbol: str = "circle"  # of a point, with `-open` for its outline only; or the corner at which a label is held
    dashed: bool = False
    texts: Sequence[str] = ()  # the labels; or what each point stands for
    rows: Ints | None = None  # each point's row of results, which a click opens
    in_legend: bool = False  # set by its chart


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    _: KW_ONLY
    caption: str = ""
    height: int = 420  # in pixels
    metrics: Sequence[str] = ()  # those to show for the row under the pointer

    def __post_init__(self) -> None:
        # Of the marks of one name, the points stand in the legend, or else the last.
        points_last = sorted(self.marks, key=lambda mark: mark.kind == "points")
        entries = {mark.name: mark for mark in points_last if len(mark.x)}
        for mark in self.marks:
            mark.in_legend = bool(mark.name) and entries.get(mark.name) is mark

    def transposed(self, height: int) -> "Chart":
        """With the x axis running down the page, which gives any number of long names room."""
        down = replace(self.x, limits=(self.x.limits[1], self.x.limits[0]))
        marks = [replace(mark, x=mark.y, y=mark.x) for mark in self.marks]
        return replace(self, x=self.y, y=down, marks=marks, height=height)


class Topic(NamedTuple):
    """Charts of one kind, each made only when it is wanted."""

    name: str
    title: str
    choice: str  # what tells them apart, such as "Metric"
    charts: dict[str, Callable[[], Chart]]


def strokes(pieces: Iterable[tuple[ArrayLike, ArrayLike]]) -> tuple[Floats, Floats]:
    """The x and y of one mark, from those of its separate lines or areas."""
    parted = [np.array([[*np.ravel(x), np.nan], [*np.ravel(y), np.nan]], float) for x, y in pieces]
    x, y = np.concatenate([np.empty((2, 0)), *parted], axis=1)
    return x, y


def rectangle(xs: Sequence[float], ys: Sequence[float]) -> tuple[list[float], list[float]]:
    return [xs[0], xs[1], xs[1], xs[0], xs[0]], [ys[0], ys[0], ys[1], ys[1], ys[0]]


def label(x: float, y: float, text: str, colour: str, corner: str) -> Mark:
    """`corner` is the label's own corner that lies at the point, such as "top left"."""
    return Mark("labels", np.array([x], float), np.array([y], float), colour, symbol=corner, texts=[text])
