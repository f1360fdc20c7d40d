"""A run's charts and pictures as matplotlib figures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from math import inf, radians
from typing import TYPE_CHECKING, Unpack

import numpy as np
from matplotlib.figure import Figure

from segscore.analysis.statistics.case_table import read_case_table
from segscore.api.backgrounds import with_backgrounds
from segscore.api.declare import takes_options
from segscore.api.load_run import as_run
from segscore.api.picture_options import QualitativeOptions
from segscore.api.report import known_cases, known_name
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.base.types import Bools, Row
from segscore.report.charts.topics import topics
from segscore.report.figures.canvas import PaperFigure
from segscore.report.figures.case_slices import PLANES, Shown, case_slice, telling_cases
from segscore.report.figures.charts import chart_figure
from segscore.report.figures.contours import overlay_figure
from segscore.report.figures.distances import heat_map_figure
from segscore.report.figures.qualitative import grid_figure, qualitative_caption
from segscore.report.subject import Subject
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import visible_contours, worst_rows
from segscore.report.viewer.view import Panel, View
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result
from segscore.runs.scores import Scores, scan_of

if TYPE_CHECKING:
    from segscore.analysis.statistics.case_table import CaseTableSource

MAX_PANES = 240  # of the qualitative figure


def chart(
    run: Result | PathLike, kind: str = "box", of: str | None = None, *, case_table: "CaseTableSource | None" = None
) -> Figure:
    """One of the report's charts, as a matplotlib figure.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    kind : str
        "box", "dice-distance", "regions", "differences", "ranking", "bland-altman", "lesions", "slices",
        "diameters", "diameter-agreement", "dvh" or "raters".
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


@takes_options
def qualitative_figure(
    run: Result | PathLike,
    cases: str | Sequence[str] | None = None,
    *,
    image: object = None,
    **options: Unpack[QualitativeOptions],
) -> Figure:
    """Cases as rows and methods as columns, with all structures on one slice of each case.

    Parameters
    ----------
    run : Result or path
        A result, or a run folder.
    cases : list of str, optional
        By default the best, the median and the worst, by the mean Dice of all methods.
    image : path, array or image, optional
        The scan, or a folder of scans, to show beneath the structures.
    **options

    Returns
    -------
    matplotlib.figure.Figure
        Its `caption` says how the cases and slices were chosen.

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> segscore.qualitative_figure("demo/run", ["case_01", "case_02"], plane="coronal").savefig("cases.png")
    """
    return draw_qualitative(with_backgrounds(as_run(run), image), cases, options)


def draw_qualitative(run: Result, cases: str | Sequence[str] | None, options: QualitativeOptions) -> PaperFigure:
    scores, shown = run.results, _shown(run.results, options)
    named, numbers = known_cases(run, [str(case) for case in as_list(cases)]), as_list(options.get("slices"))
    roles = {} if named else telling_cases(scores, shown)
    rows = named or list(roles)
    if numbers and (len(numbers) != len(rows) or (roles and len(rows) > 1)):
        raise InputError("`--slices=` needs one number for each case. Name the cases, and give as many slices.")
    if (panes := len(rows) * len(shown.methods)) > MAX_PANES:
        raise InputError(f"That is {panes:,} pictures, and the limit is {MAX_PANES}. Name fewer cases or `--methods=`.")
    slices = [case_slice(CaseViews(run, case), case, shown, number) for case, number in zip_longest(rows, numbers)]
    figure = grid_figure(scores, slices, shown, roles)
    figure.caption = qualitative_caption(scores, shown, roles, slices_named=bool(numbers))
    return figure


def _shown(scores: Scores, options: QualitativeOptions) -> Shown:
    first_seeds: dict[str, str] = {}
    for seeded, method in methods_of_seeds(scores).items():
        first_seeds.setdefault(method, seeded)
    known = list(dict.fromkeys([*first_seeds, *scores.names("method")]))
    methods = [known_name("method", name, known) for name in as_list(options.get("methods"))] or list(first_seeds)
    held = scores.names("structure")
    structures = [known_name("structure", str(name), held) for name in as_list(options.get("structures"))]
    plane = known_name("plane", (options.get("plane") or PLANES[0]).lower(), PLANES)
    return Shown([first_seeds.get(method, method) for method in methods], structures or held, plane)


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
    row = scores.rows[worst_row(scores, among)]
    views = CaseViews(run, scan_of(row))
    view, lead = view_of_row(views, row)
    return views, view if method is None else replace(view, panels=[lead]), lead


def worst_row(scores: Scores, among: Bools) -> int:
    """Where none has a fault, the first that was found, or else the first."""
    worst = worst_rows(scores, 1, among)
    return worst[0].row if worst else int(((among & scores.whole) * (1 + (scores.status == "ok"))).argmax())


def view_of_row(views: CaseViews, row: Row) -> tuple[View, Panel]:
    view = views.view(str(row["structure"]))
    lead = view and next((panel for panel in view.panels if panel.method == row["method"]), None)
    if not view or not lead or not (lead.reference or lead.prediction):
        raise InputError(
            f"There is nothing to draw: {row['structure']} of {row['case']} has the status {row['status']}."
        )
    return view, lead
