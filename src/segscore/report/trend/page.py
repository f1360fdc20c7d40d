"""The page of a trend: what changed, and a row of control charts for each structure."""

from collections.abc import Sequence
from typing import NamedTuple

from segscore.analysis.trend.changes import Change
from segscore.analysis.trend.history import History
from segscore.analysis.trend.quantities import UNEDITED, UNEDITED_DICE
from segscore.base.findings import Finding
from segscore.base.version import __version__
from segscore.report.markup import render
from segscore.report.trend import charts
from segscore.report.trend.svg import chart_svg
from segscore.report.trend.words import overview, statements


class Panel(NamedTuple):
    title: str
    unit: str
    verdicts: list[str]  # the shading in words, for print in grey
    svg: str


def trend_html(history: History, changes: Sequence[Change], findings: Sequence[Finding], alpha: float) -> str:
    said = statements(history, changes)
    # The structures that changed come first.
    panels: dict[tuple[str, str], list[Panel]] = {(own.method, own.structure): [] for own in said}
    for index, (method, structure, quantity) in enumerate(history.series):
        own = [change for change in changes if change.series == index]
        svg = chart_svg(charts.control_chart(history, index, own))
        verdicts = list(dict.fromkeys(str(change.verdict) for change in own))
        panels.setdefault((method, structure), []).append(Panel(quantity.title, quantity.unit, verdicts, svg))
    return render(
        "trend",
        history=history,
        overview=overview(history, changes),
        statements=said,
        findings=findings,
        panels=panels,
        anchors={key: f"structure-{place}" for place, key in enumerate(panels)},
        methods=list(dict.fromkeys(series.method for series in history.series)),
        unedited_dice=UNEDITED_DICE if any(series.quantity is UNEDITED for series in history.series) else None,
        alpha=alpha,
        charts=charts,
        version=__version__,
    )
