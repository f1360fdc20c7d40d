"""Charts of whether methods differ, and of how stable their ranking is."""

from collections.abc import Sequence

import numpy as np

from segscore.analysis.statistics.paired_tests import DIFFERENCE_COLUMNS
from segscore.base.types import Row, number_of, numbers_in
from segscore.base.wording import structure_title
from segscore.report.charts.chart import Axis, Chart, Mark, strokes
from segscore.report.charts.marks import rule
from segscore.report.charts.scale import Groups, Scale, fit_side_by_side, name_axis, turned
from segscore.report.colours import FAINT, INK, method_colour
from segscore.report.numbers import USUAL, p_text
from segscore.report.subject import Subject
from segscore.report.tables.notes import TESTS, ranking_basis, sample_word
from segscore.runs.scores import is_whole

MAX_DIFFERENCES = 150  # beyond this, only those over all structures are drawn


def _of_metric(rows: Sequence[Row], metric: str) -> list[Row]:
    return [row for row in rows if row["metric"] == metric and is_whole(row) and row["n"]]


def difference_chart(subject: Subject, metric: str) -> Chart:
    """Each pair's paired difference with its interval, coloured as the better method where the test finds one."""
    tests = _shown_tests(subject, metric)
    statistic = USUAL.centre(subject.scores.metric(metric))
    column = DIFFERENCE_COLUMNS[statistic]
    middle, low, high = (numbers_in(tests, column + end) for end in ("", "_low", "_high"))
    known = np.concatenate([middle, low, high])
    title = f"{statistic.capitalize()} paired difference in {subject.heading(metric)}"
    scale = Scale(title, known[~np.isnan(known)], include=[0])
    names = _pair_names(subject, tests)
    winners = np.array([test["better"] or "" for test in tests], object)

    def point_text(place: int) -> str:
        centre, start, end = (subject.text(metric, values[place]) for values in (middle, low, high))
        test = tests[place]
        return f"{names[place]}: {centre} ({start} to {end}), n {test['n']}, adjusted p {p_text(test['p_adjusted'])}"

    marks = [rule((-0.5, len(tests) - 0.5), (0, 0), colour=INK)]
    for better in ["", *subject.comparison.cube.methods]:
        own = np.flatnonzero((winners == better) & ~np.isnan(middle))
        if not len(own):
            continue
        if better:
            colour, name, symbol = (
                method_colour(subject.place_of(better)),
                f"{subject.short_names[better]} is better",
                "circle",
            )
        else:
            colour, name, symbol = FAINT, "no difference shown", "circle-open"
        with_interval = own[~np.isnan(low[own])]
        bars = strokes(((place, place), scale.place([low[place], high[place]])) for place in with_interval)
        x, y = own.astype(float), scale.place(middle[own])
        texts = [point_text(place) for place in own.tolist()]
        marks.append(Mark("lines", *bars, colour, name=name, size=2))
        marks.append(Mark("points", x, y, colour, name=name, opacity=1, size=9, symbol=symbol, texts=texts))
    direction = subject.scores.metric(metric).better
    caption = (
        f"{direction} is better. Bars are {subject.level} intervals for one pair at a time; colours "
        f"follow the {TESTS[subject.comparison.cube.settings.test]} after correction, "
        "so a bar may miss zero and still be grey."
    )
    return Groups(names or [""], 1).chart(title, scale, marks, caption[0].upper() + caption[1:], sideways=True)


def _shown_tests(subject: Subject, metric: str) -> list[Row]:
    """Those over all structures come first."""
    tests = _of_metric(subject.comparison.tests_of([subject.scores.metric(metric)]).rows, metric)
    if len(tests) > MAX_DIFFERENCES:
        return [test for test in tests if test["structure"] == subject.overall]
    return sorted(tests, key=lambda test: test["structure"] != subject.overall)


def _pair_names(subject: Subject, tests: Sequence[Row]) -> list[str]:
    pairs = [" − ".join(subject.short_names[str(test[side])] for side in ("method_a", "method_b")) for test in tests]
    if len({test["structure"] for test in tests}) < 2:
        return pairs
    return [f"{structure_title(test['structure'])}:  {pair}" for test, pair in zip(tests, pairs, strict=True)]


def ranking_chart(subject: Subject, metric: str) -> Chart:
    """A blob plot: how often each method takes each rank when the cases are drawn again."""
    ranking = [
        row for row in _of_metric(subject.comparison.ranking.rows, metric) if row["structure"] == subject.overall
    ]
    ranking.sort(key=lambda row: number_of(row["rank"]))
    cube = subject.comparison.cube
    count = len(cube.methods)
    marks = [mark for place, row in enumerate(ranking) for mark in _rank_discs(subject, row, place)]
    names = [subject.short_names[str(row["method"])] for row in ranking] or [""]
    is_upright = fit_side_by_side(names)
    limits = (count + 0.5, 0.5) if is_upright else (0.5, count + 0.5)  # the first rank is at the top, or the left
    ranks = Axis("Rank", limits, [(float(rank), str(rank)) for rank in range(1, count + 1)])
    caption = (
        f"Scores: {structure_title(subject.overall)}. Methods are ranked by {ranking_basis(cube)}, so the first need "
        "not have the bold mean or median. A disc's area is the share of bootstrap resamples of the "
        f"{sample_word(cube)}s in which the method takes that rank."
    )
    title = f"Ranking by {subject.scores.metric(metric).title}"
    chart = Chart(title, name_axis(names), ranks, marks, caption=caption, height=360)
    return chart if is_upright else turned(chart, _disc_pixels(count))


def _disc_pixels(method_count: int) -> float:
    """The diameter of a rank that a method always takes."""
    return min(44, 260 / method_count)


def _rank_discs(subject: Subject, row: Row, place: int) -> list[Mark]:
    """A disc for each rank that one method took in a resample, and a diamond at its rank on all cases."""
    method, count = str(row["method"]), len(subject.comparison.cube.methods)
    shares = np.array([number_of(row[f"share_rank_{rank}"]) for rank in range(1, count + 1)])
    seen = shares > 0
    ranks, shares = np.arange(1.0, count + 1)[seen], shares[seen]
    texts = [f"{method}: rank {rank:g} in {share:.0%} of resamples" for rank, share in zip(ranks, shares, strict=True)]
    sizes = np.maximum(np.sqrt(shares) * _disc_pixels(count), 3)
    colour = method_colour(subject.place_of(method))
    x, own_rank = np.array([float(place)]), numbers_in([row], "rank")
    return [
        Mark("points", x.repeat(len(ranks)), ranks, colour, opacity=0.75, size=sizes, texts=texts),
        Mark("points", x, own_rank, INK, name="rank on all cases", opacity=1, size=7, symbol="diamond"),
    ]
