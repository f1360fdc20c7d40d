"""Putting the page together."""

import shlex
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from segscore.analysis.qa.stages import stage_tables
from segscore.analysis.qa.verdicts import CATEGORIES
from segscore.base.findings import Finding, by_kind
from segscore.base.version import __version__
from segscore.protocol.tables import protocol_toml
from segscore.report import colours, overview, systematic
from segscore.report.charts.topics import topics
from segscore.report.markup import render
from segscore.report.methods import methods_paragraph
from segscore.report.page.blobs import Blobs
from segscore.report.page.embedding import Embedded, embed_views
from segscore.report.page.pictures_held import PicturesHeld
from segscore.report.page.row_data import row_data
from segscore.report.subject import Subject
from segscore.report.tables.detection import detection_tables
from segscore.report.tables.paper import paper_tables
from segscore.report.tables.raters import rater_tables
from segscore.report.tables.text import latex, markdown
from segscore.report.viewer.case_views import why_no_pictures
from segscore.report.viewer.selection import THUMBNAILS, worst_rows

MAX_PROFILED_CONTOURS = 40


class Page(NamedTuple):
    html: str
    pictures_held: PicturesHeld
    warnings: list[Finding]  # about the pictures that it lacks


def report_html(subject: Subject, named_cases: Sequence[str], jobs: int) -> Page:
    """The page, which opens at the first of `named_cases`."""
    run, blobs = subject.run, Blobs()
    no_inputs = why_no_pictures(run)
    embedded = Embedded() if no_inputs else embed_views(run, named_cases, blobs, jobs)
    charts = {}
    for topic in topics(subject, list(embedded.views)[:MAX_PROFILED_CONTOURS]):
        made = (make() for make in topic.charts.values())
        charts[topic.name] = topic, [(chart.title, blobs.add(chart)) for chart in made]
    data = {
        "results": row_data(subject),
        "headline": subject.headline,
        "contours": [{**contour._asdict(), "blob": blob} for contour, blob in embedded.views.items()],
        "unavailable": list(embedded.unavailable.items()),
        "withoutInputs": no_inputs or None,
        "commands": _commands(subject),
        "opensAt": _opening_row(subject, embedded, named_cases[0]) if named_cases else None,
        "plotly": blobs.add_bytes(_plotly_script()) if charts else None,
        "colours": _colours(subject),
    }
    warnings = _picture_warnings(embedded)
    if no_inputs and not subject.of_raters:
        warnings.append(Finding("no-pictures", "warning", f"No pictures. {no_inputs}"))
    tables = rater_tables(run) if subject.of_raters else paper_tables(subject.comparison)
    tables = [*detection_tables(run, subject.comparison.detection.rows), *tables]
    html = render(
        "report",
        subject=subject,
        run=run,
        version=__version__,
        overview=overview,
        systematic=systematic,
        conclusions=overview.verdicts(subject),
        worst=worst_rows(subject.scores, THUMBNAILS),
        embedded=embedded,
        pictures_held=PicturesHeld.of(embedded),
        no_inputs=no_inputs,
        charts=charts,
        categories=CATEGORIES,
        qa_counts=Counter((row["method"], row["category"]) for row in subject.qa.values()),
        stages=stage_tables(run),
        tables=[(table, latex([table]), markdown([table])) for table in tables],
        methods_paragraph="" if subject.of_raters else methods_paragraph(subject.comparison),
        protocol=protocol_toml(run.protocol),
        findings=by_kind([*run.findings, *warnings]),
        data=blobs.add(data),
        blobs=blobs,
    )
    return Page(html, PicturesHeld.of(embedded), warnings)


def _colours(subject: Subject) -> dict[str, object]:
    return {
        "reference": colours.REFERENCE,
        "prediction": colours.PREDICTION,
        "shared": colours.SHARED,
        "ramp": colours.DISTANCE_RAMP,
        "ink": colours.INK,
        "methods": [colours.method_colour(code) for code in range(len(subject.methods))],
    }


def _picture_warnings(embedded: Embedded) -> list[Finding]:
    warnings = [
        Finding("no-pictures", "warning", f"No pictures. {why}", case) for case, why in embedded.unavailable.items()
    ]
    return warnings + [Finding("no-scan", "warning", why, case) for case, why in embedded.without_scan.items()]


def _commands(subject: Subject) -> list[str]:
    """For each case, what writes this report again with its pictures."""
    table = " --case-table TABLE" if subject.comparison.cube.repeated else ""
    return [
        f"segscore report RUN{table} --case{'=' if case.startswith('-') else ' '}{shlex.quote(case)}"
        for case in subject.cases
    ]


def _opening_row(subject: Subject, embedded: Embedded, case: str) -> int:
    structure = next((contour.structure for contour in embedded.views if contour.case == case), subject.structures[0])
    return subject.scores.position[subject.methods[0], case, structure]


def _plotly_script() -> bytes:
    """Found without importing plotly, of which only this file is used."""
    spec = find_spec("plotly")
    assert spec and spec.origin, "plotly is a dependency"
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()
