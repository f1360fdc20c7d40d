"""Putting the page together.

- **Official scores**: those of a challenge, with its leaderboard, if the run has one.
- **Findings**: which method leads, by how much, and whether the data support that; how many cases paired and how many
  contours failed; the main metrics by method, structure and region, with n and intervals; each method's worst contours;
  and for each pair of methods, which differences are significant.
- **Systematic error**: where a method errs across patients, in words and as tables.
- **Charts**: every chart that the run has data for.
- **QA**: contours with each verdict and category; the start of a review; dose constraints and stages that the
  prediction changes.
- **All rows**: `results.csv` to sort, filter and search, with each row's QA verdict, its reasons and the worst spot.
- **For the paper**: the methods paragraph and tables, with detection for lesions. The paragraph can be copied as text
  or for LaTeX with its BibTeX, and the tables for Word, LaTeX or Markdown.
- **Definitions**: what each metric measures, and what it cannot see.
- **Record**: findings about the input, the whole protocol and the versions.

The leader has the best value in the table's first ranked metric, which is usually the mean Dice over all structures.
Its margin is to the second method, and the evidence is their corrected paired test. The findings and QA put the best
method first, while charts and the paper's tables keep your order.

Search finds the rows that have all your words. A word that occurs in any name finds only names, so `pancreas` does not
find a duodenum whose error is "next to pancreas". Put a phrase in quotation marks to find that.

Long names wrap, or lose the words that they share, as in `nn…3d_fullres_fold_0`. Twelve methods have colours of their
own, and sixty their own pair of colour and symbol. In print, the table of rows has the first 500 that your filters
choose. The paper's main table is printed whole, and so is any other that you have opened. To print one case, print
while its viewer is open.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from segscore.analysis.qa.saved_verdicts import verdicts_digest
from segscore.analysis.qa.stages import stage_tables
from segscore.analysis.qa.verdicts import CATEGORIES, VERDICTS
from segscore.analysis.statistics.official_board import official_board
from segscore.base.findings import Finding, by_kind
from segscore.base.version import __version__
from segscore.challenges.registry import find_challenge
from segscore.metrics.citations import cited_in
from segscore.protocol.tables import protocol_toml
from segscore.report import colours, overview, systematic
from segscore.report.charts.topics import topics
from segscore.report.markup import render
from segscore.report.methods import methods_paragraph
from segscore.report.numbers import USUAL
from segscore.report.page.blobs import Blobs
from segscore.report.page.embedding import Embedded, embed_views
from segscore.report.page.pictures_held import PicturesHeld
from segscore.report.page.review_data import review_data
from segscore.report.page.row_data import row_data
from segscore.report.subject import Subject
from segscore.report.tables.bibliography import bibtex
from segscore.report.tables.detection import detection_tables
from segscore.report.tables.official import official_board_tables, official_table
from segscore.report.tables.paper import PaperTable, paper_tables
from segscore.report.tables.raters import rater_tables
from segscore.report.tables.text import latex, latex_paragraph, markdown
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
        "review": review_data(subject),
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
        official_tables=_official_tables(subject),
        worst=worst_rows(subject.scores, THUMBNAILS),
        embedded=embedded,
        pictures_held=PicturesHeld.of(embedded),
        no_inputs=no_inputs,
        charts=charts,
        categories=CATEGORIES,
        verdicts=VERDICTS,
        verdicts_digest=verdicts_digest(subject.qa.values()),
        qa_counts=Counter(
            (row["method"], row[kind]) for row in subject.qa.values() for kind in ("verdict", "category")
        ),
        stages=stage_tables(run),
        tables=[(table, latex([table]), markdown([table])) for table in tables],
        paragraph=None if subject.of_raters else _paragraph(subject),
        protocol=protocol_toml(run.protocol),
        findings=by_kind([*run.findings, *warnings]),
        data=blobs.add(data),
        blobs=blobs,
    )
    return Page(html, PicturesHeld.of(embedded), warnings)


def _official_tables(subject: Subject) -> list[PaperTable]:
    if not subject.run.protocol.challenge:
        return []
    comparison, challenge = subject.comparison, find_challenge(subject.run.protocol.challenge)
    tables = [official_table(subject.run, challenge)]
    if challenge.ranking:
        board = official_board(comparison.cube, challenge, comparison.cases.patients if comparison.cases else None)
        tables = [*official_board_tables(comparison, challenge, board, USUAL), *tables]
    return tables


def _paragraph(subject: Subject) -> dict[str, str]:
    """The methods paragraph, in each form that can be copied."""
    text = methods_paragraph(subject.comparison)
    return {"text": text, "latex": latex_paragraph(text), "bibtex": bibtex(cited_in(text))}


def _colours(subject: Subject) -> dict[str, object]:
    return {
        "reference": colours.REFERENCE,
        "prediction": colours.PREDICTION,
        "shared": colours.SHARED,
        "ramp": colours.DISTANCE_RAMP,
        "ink": colours.INK,
        "methods": [colours.method_colour(subject.place_of(method)) for method in subject.methods],
    }


def _picture_warnings(embedded: Embedded) -> list[Finding]:
    warnings = [
        Finding("no-pictures", "warning", f"No pictures. {why}", case) for case, why in embedded.unavailable.items()
    ]
    if embedded.left_out_count:
        warnings.append(Finding("pictures-left-out", "note", embedded.left_out_text))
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
