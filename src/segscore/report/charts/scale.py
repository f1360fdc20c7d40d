"""Axes for scores and for groups."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import product
from math import ceil, floor, log10
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segscore.base.types import Floats
from segscore.report.charts.chart import Axis, Chart, Mark, rectangle, strokes
from segscore.report.colours import FAINT

MAX_UPRIGHT_GROUPS, MAX_UPRIGHT_SLOTS = 10, 36
MAX_LETTERS_PER_LINE = 56
LINE_PIXELS = 15
MAX_LETTERS_ACROSS = 100
GROUP_WIDTH = 0.8
MAX_SLOT_SHARE = 0.25  # of the whole axis


class Scale:
    """An axis that holds every value. Those that are not finite get a lane of their own, beyond the numbers."""

    def __init__(
        self,
        title: str,
        values: Floats,
        *,
        include: Sequence[float] = (),
        lane: str = "∞",
        even: bool = False,
        levels: int = 0,
    ) -> None:
        """Unless `even`, the scale is compressed where a few values are far larger than the rest.

        It leaves room for `levels` of marks above all values.
        """
        finite = np.append(values[np.isfinite(values)], include)
        finite = finite if len(finite) else np.zeros(1)
        sizes = np.abs(finite)
        compressed = not even and bool(sizes.max() > max(10, 10 * np.median(sizes)))
        warp: Callable[[Any], Any] = np.arcsinh if compressed else np.positive
        unwarp: Callable[[Any], Any] = np.sinh if compressed else np.positive
        low, high = warp([finite.min(), finite.max()])
        margin = 0.04 * ((high - low) or abs(high) or 1)
        bottom, top = low - margin, high + margin
        ticks = [(value, f"{value:g}".replace("-", "−")) for value in _round_values(unwarp([bottom, top]), compressed)]
        self._bottom, self._top = float(unwarp(bottom)), float(unwarp(top))  # where values that are not finite go
        if (values == -np.inf).any():
            self._bottom = float(unwarp(bottom - 1.5 * margin))
            ticks.append((self._bottom, "−∞"))
            bottom -= 3 * margin
        if (np.isnan(values) | (values == np.inf)).any():
            self._top = float(unwarp(top + 1.5 * margin))
            ticks.append((self._top, lane))
            top += 3 * margin
        level_height = margin * min(1.2, 12 / max(levels, 1))
        self._unwarp, self._levels_start, self._level_height = unwarp, top, level_height
        top += (levels + 0.4) * level_height if levels else 0
        self.limits = float(unwarp(bottom)), float(unwarp(top))
        self.axis = Axis(title, self.limits, ticks, compressed=compressed)

    def above(self, level: float) -> float:
        return float(self._unwarp(self._levels_start + level * self._level_height))

    def place(self, values: ArrayLike) -> Floats:
        placed: Floats = np.nan_to_num(np.asarray(values, float), nan=self._top, posinf=self._top, neginf=self._bottom)
        return placed


def _round_values(ends: Floats, compressed: bool) -> list[float]:
    low, high = ends.tolist()
    if compressed:
        digits = (1, 2, 5) if np.arcsinh(high) - np.arcsinh(low) < 9 else (1,)
        values = {0.0, *(sign * digit * 10.0**power for sign, digit, power in product((-1, 1), digits, range(12)))}
        return sorted(value for value in values if low <= value <= high)
    power = 10.0 ** floor(log10((high - low) / 8))
    step = next(digit * power for digit in (1, 2, 5, 10) if (high - low) / (digit * power) <= 8)
    return [round(count * step, 12) for count in range(ceil(low / step), floor(high / step) + 1)]


class Groups:
    """Named groups along x, each with one slot per series."""

    def __init__(self, names: Sequence[str], series: int) -> None:
        self.names, self.series = names, series
        self.slot = min(GROUP_WIDTH / series, MAX_SLOT_SHARE * len(names))

    def place(self, group: ArrayLike, series: ArrayLike) -> Floats:
        return np.asarray(group + (np.asarray(series) - (self.series - 1) / 2) * self.slot, float)

    def chart(self, title: str, scale: Scale, marks: list[Mark], caption: str, *, sideways: bool = False) -> Chart:
        """Upright while the names fit side by side."""
        count = len(self.names)
        axis = name_axis(self.names)
        bands = strokes(rectangle((group - 0.5, group + 0.5), scale.limits) for group in range(1, count, 2))
        chart = Chart(title, axis, scale.axis, [Mark("areas", *bands, FAINT, opacity=0.07), *marks], caption=caption)
        if sideways or count * self.series > MAX_UPRIGHT_SLOTS or not fit_side_by_side(self.names):
            return turned(chart, 13 * self.series)
        return chart


def fit_side_by_side(names: Sequence[str]) -> bool:
    return len(names) <= MAX_UPRIGHT_GROUPS and len(names) * max(map(len, names)) <= MAX_LETTERS_ACROSS


def name_axis(names: Sequence[str]) -> Axis:
    """A long name is never cut. It gains line breaks and loses nothing, so that the page can break it anew."""
    lines = (textwrap.wrap(name, MAX_LETTERS_PER_LINE, drop_whitespace=False) for name in names)
    return Axis("", (-0.5, len(names) - 0.5), list(enumerate(map("\n".join, lines))), grid=False)


def turned(chart: Chart, group_pixels: float) -> Chart:
    """With the names of its x axis down the page, each with room for its lines and for its marks."""
    lines = max(name.count("\n") + 1 for _, name in chart.x.ticks)
    step = 8 + max(group_pixels, LINE_PIXELS * lines - 2)
    return chart.transposed(round(max(200, 110 + len(chart.x.ticks) * step)))
