"""Saving a run's figures.

`report --figures` saves these in `figures/`:

- `qualitative`: cases as rows and methods as columns, with all structures.
- `box-dice`, `box-hd95`, `box-assd`: a box plot of each metric of the main table.
- `regions-…`, `raters-…`, `lesions-…`: where the run has those, the first main metric by region or against the raters'
  range, and the lesions of up to three structures.
- `captions.txt`: a caption for each, which says how cases and slices were chosen and which test was used.

A run of one case gets the overlay and the heat map of its worst contour in place of the charts. `--charts` saves every
figure of the kinds that it names instead: any chart, `qualitative`, `contours`, `distances` or `all`. `contours` and
`distances` show the six worst contours, or every structure of the cases of `--case`.

A figure that is drawn again is renewed in every format in which it was saved. No display or graphics card is needed.
Figures are up to 7.2 inches wide, PNG has 300 dpi, and text in SVG and PDF stays editable.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Unpack

from segscore.api.declare import takes_options
from segscore.api.figures import draw_qualitative, view_of_row, worst_row
from segscore.api.load_run import as_run
from segscore.api.picture_options import FigureOptions, QualitativeOptions
from segscore.api.report import known_cases, known_name, subject_of
from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.base.outputs import Outputs
from segscore.report.charts.chart import Chart
from segscore.report.charts.topics import topics
from segscore.report.figures.canvas import PaperFigure, save_figure
from segscore.report.figures.charts import chart_figure
from segscore.report.figures.contours import overlay_figure
from segscore.report.figures.distances import heat_map_figure
from segscore.report.subject import Subject
from segscore.report.tables.paper import main_metrics
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import THUMBNAILS, worst_rows
from segscore.report.viewer.view import Panel, View
from segscore.runs.result import Result
from segscore.runs.scores import Contour

FORMATS = ("png", "svg", "pdf")
CAPTIONS = "captions.txt"
MAX_STEM_LETTERS = 60  # of up to four bytes each, within any file system's limit
MAX_LESION_CHARTS = 3


class _Figure(NamedTuple):
    kind: str
    of: str  # what tells it from the others of its kind
    draw: Callable[[], PaperFigure]


@takes_options
def save_figures(
    run: Result | PathLike,
    folder: PathLike | None = None,
    *,
    formats: Sequence[str] = FORMATS,
    **options: Unpack[FigureOptions],
) -> list[Path]:
    """Save the figures that go with a paper's tables, and their captions.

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
    ['qualitative.png', 'contours-case_01-1.png', 'distances-case_01-1.png', 'captions.txt']
    """
    return plan_figures(as_run(run), folder, formats, options).save()


@dataclass(frozen=True)
class FigurePlan:
    """Figures whose files are claimed, and which are yet to be drawn."""

    outputs: Outputs
    drawers: Mapping[str, Callable[[], PaperFigure]]  # by the stem of their files
    suffixes: Mapping[str, Sequence[str]]  # by the same

    def save(self) -> list[Path]:
        paths, captions = [], self._earlier_captions()
        for stem, draw in self.drawers.items():
            try:
                figure = draw()
            except InputError:  # the report's findings say why a case has no pictures
                continue
            paths += [
                self.outputs.write(f"{stem}.{suffix}", partial(save_figure, figure)) for suffix in self.suffixes[stem]
            ]
            if figure.caption:
                captions[stem] = figure.caption
        if captions:
            text = "\n".join(f"{stem}\n{caption}\n" for stem, caption in captions.items())
            paths.append(self.outputs.write_text(CAPTIONS, text))
        return paths

    def _earlier_captions(self) -> dict[str, str]:
        """Those of the figures that are still there."""
        if not self.outputs.is_untouched(CAPTIONS):
            return {}
        entries = (self.outputs.folder / CAPTIONS).read_text(encoding="utf-8").strip().split("\n\n")
        captions = dict(entry.partition("\n")[::2] for entry in entries)
        return {stem: caption for stem, caption in captions.items() if _saved_formats(self.outputs, stem)}


def _saved_formats(outputs: Outputs, stem: str) -> list[str]:
    return [suffix for suffix in FORMATS if outputs.is_untouched(f"{stem}.{suffix}")]


def plan_figures(run: Result, folder: PathLike | None, formats: Sequence[str], options: FigureOptions) -> FigurePlan:
    subject = subject_of(run, options)
    suffixes = [known_name("format", name.lower().lstrip("."), FORMATS) for name in as_list(formats)]
    if folder is None and run.folder is None:
        raise InputError('This run was not saved to a folder, so say where its figures go: folder="figures".')
    target = Path(folder) if folder else Path(run.folder or "") / "figures"
    qualitative = _Figure(
        "qualitative", "", cache(lambda: draw_qualitative(subject.run, options.get("cases"), options))
    )
    if any(options.get(name) is not None for name in QualitativeOptions.__optional_keys__):
        qualitative.draw()  # what was asked for by name is refused now, and not left out later
    figures = [qualitative, *_charts_and_pictures(subject, _pictured_rows(subject, options.get("cases")))]
    kinds = as_list(options.get("charts"))
    drawers: dict[str, Callable[[], PaperFigure]] = {}
    folded_stems: set[str] = set()
    for figure in _of_kinds(figures, kinds) if kinds else _for_the_tables(figures, subject):
        stem = re.sub(r"[^\w.]+", "-", f"{figure.kind}-{figure.of}")[:MAX_STEM_LETTERS].strip("-")
        while stem.casefold() in folded_stems:
            stem += "_"
        folded_stems.add(stem.casefold())
        drawers[stem] = figure.draw
    outputs = Outputs(target, bool(options.get("overwrite")))
    # An earlier file in another format would no longer show what its caption says.
    by_stem = {stem: list(dict.fromkeys([*suffixes, *_saved_formats(outputs, stem)])) for stem in drawers}
    outputs.claim([*(f"{stem}.{suffix}" for stem, own in by_stem.items() for suffix in own), CAPTIONS])
    return FigurePlan(outputs, drawers, by_stem)


def _of_kinds(figures: Sequence[_Figure], kinds: Sequence[str]) -> list[_Figure]:
    held = [*dict.fromkeys(figure.kind for figure in figures), "all"]
    chosen = {known_name("kind of figure for this run", kind.lower(), held) for kind in kinds}
    return [figure for figure in figures if chosen & {figure.kind, "all"}]


def _for_the_tables(figures: Sequence[_Figure], subject: Subject) -> list[_Figure]:
    """The qualitative figure, and charts of the main table's metrics. One case has its worst contour instead."""

    def having(kind: str, names: Sequence[str] | None = None) -> list[_Figure]:
        return [figure for figure in figures if figure.kind == kind and (names is None or figure.of in names)]

    if len(subject.cases) == 1:
        return [*having("qualitative"), *having("contours")[:1], *having("distances")[:1]]
    main = [metric.name for metric in main_metrics(subject.comparison)]
    return [
        *having("qualitative"),
        *having("box", main),
        *having("regions", main)[:1],
        *having("raters", main)[:1],
        *having("lesions")[:MAX_LESION_CHARTS],
    ]


def _pictured_rows(subject: Subject, cases: Sequence[str] | None) -> list[int]:
    """Every structure of the named cases, or else the worst contours."""
    scores = subject.scores
    if not cases:
        return [found.row for found in worst_rows(scores, THUMBNAILS)]
    return [
        worst_row(scores, (scores.codes("case") == case) & (scores.codes("structure") == structure))
        for case in map(subject.cases.index, known_cases(subject.run, cases))
        for structure in range(len(subject.structures))
    ]


def _charts_and_pictures(subject: Subject, pictured: Sequence[int]) -> list[_Figure]:
    scores = subject.scores
    leads: dict[Contour, int] = {}
    for row in pictured:
        leads.setdefault(scores.contour(row), row)
    case_views = lru_cache(maxsize=1)(partial(CaseViews, subject.run))

    @lru_cache(maxsize=1)
    def view_of(contour: Contour) -> tuple[View, Panel]:
        return view_of_row(case_views(contour.case), scores.rows[leads[contour]])

    def draw_chart(make: Callable[[], Chart]) -> PaperFigure:
        return chart_figure(make())

    def draw_contours(contour: Contour) -> PaperFigure:
        view, lead = view_of(contour)
        scan = None
        with suppress(InputError):  # the report's findings say why a case has no scan
            scan = case_views(contour.case).scan(view)
        return overlay_figure(view, lead, scan, None)

    def draw_distances(contour: Contour) -> PaperFigure:
        view, lead = view_of(contour)
        return heat_map_figure(view, view.telling_azimuth(lead), None)

    figures = []
    for topic in topics(subject, list(leads)):
        figures += [_Figure(topic.name, name, partial(draw_chart, make)) for name, make in topic.charts.items()]
    for contour in sorted(leads, key=lambda contour: contour.case):  # each case is read once
        figures.append(_Figure("contours", "-".join(contour), partial(draw_contours, contour)))
        figures.append(_Figure("distances", "-".join(contour), partial(draw_distances, contour)))
    return figures
