"""A run's charts and pictures as matplotlib figures."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import radians
from pathlib import Path

from matplotlib.figure import Figure

from segscore.base.errors import InputError, unknown_choice
from segscore.base.names import name_key
from segscore.jobs.options import PathLike
from segscore.jobs.report import known_name
from segscore.jobs.result import as_run
from segscore.jobs.scans import with_scans
from segscore.report.charts.topics import topics
from segscore.report.figures.canvas import save_figure
from segscore.report.figures.charts import chart_figure
from segscore.report.figures.contours import overlay_figure
from segscore.report.figures.distances import heat_map_figure
from segscore.report.rows import Contour, Rows
from segscore.report.subject import Subject
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import THUMBNAILS, visible_contours, worst_rows
from segscore.report.viewer.view import Panel, View
from segscore.study.run import Run

FORMATS = ("png", "svg", "pdf")


def chart(run: Run | PathLike, kind: str = "box", of: str | None = None) -> Figure:
    """One of the report's charts, such as `chart(run, "box", "hd95")`.

    `of` is a metric, a structure, or for a chart of one contour "case/structure". By default it is the first.
    """
    subject = Subject(as_run(run))
    found = {topic.name: topic for topic in topics(subject, visible_contours(subject.rows))}
    if not found:
        raise InputError("One contour makes no chart. Draw it with contour_figure or distance_figure.")
    if kind not in found:
        raise unknown_choice("chart for this run", kind, found)
    charts = found[kind].charts
    asked = next((name for name in charts if of is None or name_key(name) == name_key(str(of))), str(of))
    return chart_figure(charts[known_name(found[kind].choice.lower(), asked, list(charts))]())


def contour_figure(
    run: Run | PathLike,
    case: str | None = None,
    structure: str | int | None = None,
    method: str | None = None,
    *,
    image: PathLike | None = None,
) -> Figure:
    """The axial, coronal and sagittal overlays through the worst spot.

    What is not named is chosen as the worst. Without `method`, every method gets a row.
    """
    views, view, lead = _chosen(Rows(with_scans(as_run(run), image)), case, structure, method)
    return overlay_figure(view, lead, views.scan(view))


def distance_figure(
    run: Run | PathLike,
    case: str | None = None,
    structure: str | int | None = None,
    method: str | None = None,
    *,
    limit: float | None = None,
    azimuth: float | None = None,
) -> Figure:
    """The surfaces coloured by signed distance, chosen as in `contour_figure`.

    The colours saturate at ±`limit`. `azimuth` is in degrees: 0 looks from the front, 90 from the patient's left.
    """
    if limit is not None and not limit > 0:
        raise InputError(f"The limit is {limit}. Give a distance above 0, or leave it out.")
    _, view, lead = _chosen(Rows(as_run(run)), case, structure, method)
    return heat_map_figure(view, view.telling_azimuth(lead) if azimuth is None else radians(azimuth), limit)


def _chosen(
    rows: Rows, case: str | None, structure: str | int | None, method: str | None
) -> tuple[CaseViews, View, Panel]:
    among = rows.whole.copy()
    for column, name in (("case", case), ("structure", structure), ("method", method)):
        if name is not None:
            names = rows.names(column)
            among &= rows.codes(column) == names.index(known_name(column, str(name), names))
    worst = worst_rows(rows, 1, among)
    row = rows.all[worst[0].row if worst else int((among * (1 + (rows.status == "ok"))).argmax())]
    views = CaseViews(rows, str(row["case"]))
    view = views.view(str(row["structure"]))
    lead = view and next((panel for panel in view.panels if panel.method == row["method"]), None)
    if not view or not lead:
        raise InputError(
            f"There is nothing to draw: {row['structure']} of {row['case']} has the status {row['status']}."
        )
    if method is not None:
        view = View(view.case, view.structure, view.display, view.reference_grid, [lead])
    return views, view, lead


def save_figures(
    run: Run | PathLike,
    folder: PathLike | None = None,
    *,
    formats: Sequence[str] = FORMATS,
    cases: Sequence[str] = (),
    image: PathLike | None = None,
) -> list[Path]:
    """Save every chart, with the pictures of the named `cases` or else of the worst contours.

    The folder is by default `figures` in the run folder. A case whose files have changed is left out.
    """
    subject = Subject(with_scans(as_run(run), image))
    suffixes = [known_name("format", name.lower().lstrip("."), FORMATS) for name in formats]
    if folder is None and subject.run.folder is None:
        raise InputError('This run was not saved to a folder, so say where its figures go: folder="figures".')
    target = Path(folder) if folder else Path(subject.run.folder or "") / "figures"
    named = {known_name("case", name, subject.cases) for name in cases}
    worst = [subject.rows.contour(found.row) for found in worst_rows(subject.rows, THUMBNAILS)]
    contours = [contour for contour in visible_contours(subject.rows) if contour.case in named] if named else worst
    stems: set[str] = set()
    paths = []
    for name, draw in _every_figure(subject, list(dict.fromkeys(contours))):
        try:
            figure = draw()
        except InputError:
            continue  # the report's findings say why a case has no pictures
        stem = re.sub(r"[^\w.]+", "-", name)[:100].strip("-")
        while stem.casefold() in stems:
            stem += "_"
        stems.add(stem.casefold())
        for suffix in suffixes:
            paths.append(target / f"{stem}.{suffix}")
            save_figure(figure, paths[-1])
    return paths


def _every_figure(subject: Subject, contours: Sequence[Contour]) -> Iterator[tuple[str, Callable[[], Figure]]]:
    for topic in topics(subject, contours):
        for name, make in topic.charts.items():
            yield f"{topic.name}-{name}", partial(chart_figure, make())
    for contour in contours:
        yield f"contours-{contour.case}-{contour.structure}", partial(contour_figure, subject.run, *contour)
        yield f"distances-{contour.case}-{contour.structure}", partial(distance_figure, subject.run, *contour)
