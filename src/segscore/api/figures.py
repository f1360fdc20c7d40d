"""A run's charts and pictures as matplotlib figures."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import inf, radians
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
from matplotlib.figure import Figure

from segscore.analysis.statistics.case_table import read_case_table
from segscore.api.backgrounds import with_backgrounds
from segscore.api.declare import takes_options
from segscore.api.load_run import as_run
from segscore.api.picture_options import PictureOptions
from segscore.api.report import known_cases, known_name, subject_of
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.base.outputs import Outputs
from segscore.base.types import Bools, Row
from segscore.report.charts.chart import Chart
from segscore.report.charts.topics import topics
from segscore.report.figures.canvas import save_figure
from segscore.report.figures.charts import chart_figure
from segscore.report.figures.contours import overlay_figure
from segscore.report.figures.distances import heat_map_figure
from segscore.report.subject import Subject
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import THUMBNAILS, visible_contours, worst_rows
from segscore.report.viewer.view import Panel, View
from segscore.runs.result import Result
from segscore.runs.scores import Contour, Scores, scan_of

if TYPE_CHECKING:
    from segscore.analysis.statistics.case_table import CaseTableSource

FORMATS = ("png", "svg", "pdf")
MAX_STEM_LETTERS = 60  # of up to four bytes each, within any file system's limit


def chart(
    run: Result | PathLike, kind: str = "box", of: str | None = None, *, case_table: "CaseTableSource | None" = None
) -> Figure:
    """One of the report's charts, as a matplotlib figure.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    kind : str
        "box", "dice-distance", "regions", "differences", "ranking", "bland-altman", "lesions", "slices", "dvh"
        or "raters".
    of : str, optional
        A metric, a structure, or for a chart of one contour "case/structure". By default the first.
    case_table : path or data frame, optional
        A table of cases and their patients, so that statistics are by patient.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.chart("demo/run", "box", "hd95").savefig("hd95.pdf")
    """
    run = as_run(run)
    subject = Subject(run, read_case_table(case_table, run))
    found = {topic.name: topic for topic in topics(subject, visible_contours(subject.scores))}
    if not found:
        raise InputError("One contour makes no chart. Draw it with contour_figure or distance_figure.")
    if kind not in found:
        raise unknown_choice("chart for this run", kind, found)
    charts = found[kind].charts
    asked = next((name for name in charts if of is None or name_key(name) == name_key(str(of))), str(of))
    return chart_figure(charts[known_name(found[kind].choice.lower(), asked, list(charts))]())


def contour_figure(
    run: Result | PathLike,
    case: str | None = None,
    structure: str | int | None = None,
    method: str | None = None,
    *,
    image: object = None,
    field: float | None = None,
) -> Figure:
    """The axial, coronal and sagittal overlays through the worst spot.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    case, structure, method : str, optional
        What is not named is chosen as the worst. Without `method`, every method gets a row.
    image : path, array or image, optional
        The scan, or a folder of scans, to show beneath the contours.
    field : float, optional
        The width of each pane, in the run's unit.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.contour_figure("demo/run", "case_01", method="island").savefig("island.png")
    """
    _refuse_unless_positive("field", field)
    views, view, lead = _chosen(with_backgrounds(as_run(run), image), case, structure, method)
    return overlay_figure(view, lead, views.scan(view), field)


def distance_figure(
    run: Result | PathLike,
    case: str | None = None,
    structure: str | int | None = None,
    method: str | None = None,
    *,
    limit: float | None = None,
    azimuth: float | None = None,
) -> Figure:
    """The surfaces in 3D, coloured by signed distance.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    case, structure, method : str, optional
        What is not named is chosen as the worst. Without `method`, every method is shown.
    limit : float, optional
        The distance at which the colours saturate.
    azimuth : float, optional
        In degrees: 0 looks from the front, and 90 from the patient's left.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.distance_figure("demo/run", "case_01", method="thinned", limit=2).savefig("thinned.png")
    """
    _refuse_unless_positive("limit", limit)
    _, view, lead = _chosen(as_run(run), case, structure, method)
    return heat_map_figure(view, view.telling_azimuth(lead) if azimuth is None else radians(azimuth), limit)


def _refuse_unless_positive(name: str, distance: float | None) -> None:
    if distance is not None and not 0 < distance < inf:
        raise InputError(f"The {name} is {distance}. Give a distance above 0, or leave it out.")


def _chosen(
    run: Result, case: str | None, structure: str | int | None, method: str | None
) -> tuple[CaseViews, View, Panel]:
    scores = run.results
    case = None if case is None else known_cases(run, [str(case)])[0]
    among = np.ones(len(scores), bool)
    for column, name in (("case", case), ("structure", structure), ("method", method)):
        if name is not None:
            names = scores.names(column)
            among &= scores.codes(column) == names.index(known_name(column, str(name), names))
    row = scores.rows[_worst_row(scores, among)]
    views = CaseViews(run, scan_of(row))
    view, lead = _view_of(views, row)
    return views, view if method is None else replace(view, panels=[lead]), lead


def _worst_row(scores: Scores, among: Bools) -> int:
    """Where none has a fault, the first that was found, or else the first."""
    worst = worst_rows(scores, 1, among)
    return worst[0].row if worst else int(((among & scores.whole) * (1 + (scores.status == "ok"))).argmax())


def _view_of(views: CaseViews, row: Row) -> tuple[View, Panel]:
    view = views.view(str(row["structure"]))
    lead = view and next((panel for panel in view.panels if panel.method == row["method"]), None)
    if not view or not lead or not (lead.reference or lead.prediction):
        raise InputError(
            f"There is nothing to draw: {row['structure']} of {row['case']} has the status {row['status']}."
        )
    return view, lead


@takes_options
def save_figures(
    run: Result | PathLike,
    folder: PathLike | None = None,
    *,
    formats: Sequence[str] = FORMATS,
    **options: Unpack[PictureOptions],
) -> list[Path]:
    """Save every chart, with the pictures of the named cases or else of the worst contours.

    A case whose files have changed since the run is left out.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    folder : path, optional
        By default, `figures` in the run folder.
    formats : list of str
        Any of "png", "svg" and "pdf".
    **options

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    On the folders that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> result = segscore.evaluate("demo/reference/case_01.nii.gz", "demo/island/case_01.nii.gz")
    >>> [path.name for path in segscore.save_figures(result, "figures", formats=["png"])]
    ['contours-case_01-1.png', 'distances-case_01-1.png']
    """
    return plan_figures(as_run(run), folder, formats, options).save()


@dataclass(frozen=True)
class FigurePlan:
    """Figures whose files are claimed, and which are yet to be drawn."""

    outputs: Outputs
    drawers: Mapping[str, Callable[[], Figure]]  # by the stem of their files
    suffixes: Sequence[str]

    def save(self) -> list[Path]:
        paths = []
        for stem, draw in self.drawers.items():
            try:
                figure = draw()
            except InputError:  # the report's findings say why a case has no pictures
                continue
            paths += [self.outputs.write(f"{stem}.{suffix}", partial(save_figure, figure)) for suffix in self.suffixes]
        return paths


def plan_figures(run: Result, folder: PathLike | None, formats: Sequence[str], options: PictureOptions) -> FigurePlan:
    subject = subject_of(run, options)
    suffixes = [known_name("format", name.lower().lstrip("."), FORMATS) for name in as_list(formats)]
    if folder is None and run.folder is None:
        raise InputError('This run was not saved to a folder, so say where its figures go: folder="figures".')
    target = Path(folder) if folder else Path(run.folder or "") / "figures"
    scores = subject.scores
    named = [subject.cases.index(name) for name in known_cases(run, options.get("cases"))]
    if named:
        pictured = [
            _worst_row(scores, (scores.codes("case") == case) & (scores.codes("structure") == structure))
            for case in named
            for structure in range(len(subject.structures))
        ]
    else:
        pictured = [found.row for found in worst_rows(scores, THUMBNAILS)]
    drawers: dict[str, Callable[[], Figure]] = {}
    folded_stems: set[str] = set()
    for name, draw in _every_figure(subject, pictured):
        stem = re.sub(r"[^\w.]+", "-", name)[:MAX_STEM_LETTERS].strip("-")
        while stem.casefold() in folded_stems:
            stem += "_"
        folded_stems.add(stem.casefold())
        drawers[stem] = draw
    outputs = Outputs(target, bool(options.get("overwrite")))
    outputs.claim(f"{stem}.{suffix}" for stem in drawers for suffix in suffixes)
    return FigurePlan(outputs, drawers, suffixes)


def _every_figure(subject: Subject, pictured: Sequence[int]) -> list[tuple[str, Callable[[], Figure]]]:
    """The name of each, and what draws it."""
    scores = subject.scores
    leads = {scores.contour(row): scores.rows[row] for row in reversed(pictured)}
    case_views = lru_cache(maxsize=1)(partial(CaseViews, subject.run))

    @lru_cache(maxsize=1)
    def view_of(contour: Contour) -> tuple[View, Panel]:
        return _view_of(case_views(contour.case), leads[contour])

    def draw_chart(make: Callable[[], Chart]) -> Figure:
        return chart_figure(make())

    def draw_contours(contour: Contour) -> Figure:
        view, lead = view_of(contour)
        scan = None
        with suppress(InputError):  # the report's findings say why a case has no scan
            scan = case_views(contour.case).scan(view)
        return overlay_figure(view, lead, scan, None)

    def draw_distances(contour: Contour) -> Figure:
        view, lead = view_of(contour)
        return heat_map_figure(view, view.telling_azimuth(lead), None)

    figures: list[tuple[str, Callable[[], Figure]]] = []
    for topic in topics(subject, list(leads)):
        figures += [(f"{topic.name}-{name}", partial(draw_chart, make)) for name, make in topic.charts.items()]
    for contour in sorted(leads):
        figures.append((f"contours-{contour.case}-{contour.structure}", partial(draw_contours, contour)))
        figures.append((f"distances-{contour.case}-{contour.structure}", partial(draw_distances, contour)))
    return figures
