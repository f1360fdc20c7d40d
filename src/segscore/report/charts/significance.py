"""The results of the paired tests, as brackets above a box plot.

Above each structure, a method that is significantly better than others has a bracket: a star stands over that method,
and a tick over each that it beats. Boxes that no bracket joins do not differ significantly.

These are the corrected paired tests of `compare`, under the run's `[statistics]` and the same `--case-table`. They
compare all pairs, so a table made with `--baseline`, or with another test, can be marked differently.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segscore.base.types import Row
from segscore.measures.regions import WHOLE
from segscore.report.charts.chart import Mark, strokes
from segscore.report.charts.scale import Groups, Scale
from segscore.report.colours import INK, method_colour
from segscore.report.numbers import p_text
from segscore.report.subject import Subject

NAME = "significantly better than those ticked"
Wins = dict[int, dict[int, Row]]  # by the places of the better and the worse method: their test
Stroke = tuple[tuple[float, float], tuple[float, float]]


class _Star(NamedTuple):
    method: int
    x: float
    y: float
    text: str


def wins_by_group(subject: Subject, metric: str, parts: Sequence[tuple[str, str]]) -> list[Wins]:
    """For each structure and region, the tests that are significant after correction."""
    wins: dict[tuple[object, object], Wins] = {part: {} for part in parts}
    places = {method: place for place, method in enumerate(subject.compared)}
    for test in () if subject.of_raters else subject.comparison.tests.rows:
        part, pair = (test["structure"], test.get("region", WHOLE)), {str(test["method_a"]), str(test["method_b"])}
        if test["metric"] == metric and test["better"] and part in wins:
            (worse,) = pair - {test["better"]}
            wins[part].setdefault(places[str(test["better"])], {})[places[worse]] = test
    return list(wins.values())


def brackets(subject: Subject, wins: Sequence[Wins], groups: Groups, scale: Scale) -> list[Mark]:
    """One bracket for each method that beats others, so that ten methods need nine levels and not forty-five."""
    bars, stars = [], []
    ticks: dict[int, list[Stroke]] = {}  # by the method that they point at
    for group, own in enumerate(wins):
        for level, (better, beaten) in enumerate(sorted(own.items(), key=lambda entry: len(entry[1]))):
            height, tick_end = scale.above(level + 0.8), scale.above(level + 0.2)
            star, *ends = groups.place(group, [better, *beaten]).tolist()
            bars.append(((min(star, *ends), max(star, *ends)), (height, height)))
            for worse, end in zip(beaten, ends, strict=True):
                ticks.setdefault(worse, []).append(((end, end), (height, tick_end)))
            rivals = (f"{subject.compared[worse]} ({p_text(test['p_adjusted'])})" for worse, test in beaten.items())
            text = f"{subject.compared[better]} is better than, with adjusted p: {', '.join(rivals)}"
            stars.append(_Star(better, star, height, text))
    marks = [Mark("lines", *strokes(bars), INK, name=NAME)]
    marks += [Mark("lines", *strokes(own), method_colour(worse), name=NAME, size=2) for worse, own in ticks.items()]
    for method in dict.fromkeys(star.method for star in stars):
        _, x, y, texts = zip(*(star for star in stars if star.method == method), strict=True)
        colour = method_colour(method)
        marks.append(Mark("points", np.array(x), np.array(y), colour, name=NAME, size=11, symbol="star", texts=texts))
    return marks
