"""Which files an export has, and writing them case by case."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.names import file_names
from segscore.base.outputs import Outputs
from segscore.report.export.case_files import markups_text, surface_texts
from segscore.report.export.error_map import ErrorMap, itk_snap_labels
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import visible_contours
from segscore.report.viewer.view import Panel, View
from segscore.runs.result import Result

LABELS = "itk-snap-labels.txt"
MAP_NRRD, MAP_VTI, MARKUPS = "errors.seg.nrrd", "errors.vti", "worst-errors.mrk.json"


class ExportPlan:
    """Its files are claimed at once. No `structures` means all."""

    def __init__(
        self, run: Result, cases: Sequence[str], methods: Sequence[str], structures: Sequence[str], outputs: Outputs
    ) -> None:
        self._run, self._methods, self._outputs = run, methods, outputs
        self._structures: dict[str, list[str]] = {case: [] for case in cases}
        for case, structure in visible_contours(run.results):
            if case in self._structures and (structure in structures or not structures):
                self._structures[case].append(structure)
        self._file_names = {kind: file_names(run.results.names(kind)) for kind in ("case", "method", "structure")}
        outputs.claim([LABELS, *(name for case in cases for name in self._names(case))])

    def _folder(self, case: str, method: str) -> str:
        return f"{self._file_names['case'][case]}/{self._file_names['method'][method]}"

    def _surface_name(self, structure: str, role: str) -> str:
        return f"{self._file_names['structure'][structure]}-{role}.vtp"

    def _names(self, case: str) -> list[str]:
        surfaces = [self._surface_name(s, role) for s in self._structures[case] for role in ("reference", "prediction")]
        folders = [self._folder(case, method) for method in self._methods]
        return [f"{folder}/{name}" for folder in folders for name in (MAP_NRRD, MAP_VTI, MARKUPS, *surfaces)]

    def write_labels(self) -> Path:
        return self._outputs.write_text(LABELS, itk_snap_labels())

    def case_views(self, case: str) -> list[View]:
        """Raises InputError if the case has nothing that a viewer could place."""
        case_views = CaseViews(self._run, case, shows_regions=False)
        views = list(filter(None, map(case_views.view, self._structures[case])))
        if not views:
            raise InputError("It has no mask that was scored.")
        if not views[0].grid.placed:
            raise InputError("Its masks have no position in space. The report shows their errors.")
        return views

    def write_case(self, case: str, views: Sequence[View]) -> Iterator[Path]:
        for method in self._methods:
            shown = [(view, panel) for view in views for panel in view.panels if panel.method == method]
            if shown := [(view, panel) for view, panel in shown if panel.reference or panel.prediction]:
                yield from self._write_method(self._folder(case, method), shown)

    def _write_method(self, folder: str, shown: Sequence[tuple[View, Panel]]) -> Iterator[Path]:
        outputs, first, panels = self._outputs, shown[0][0], [panel for _, panel in shown]
        # Resampled masks lie on voxels that the reference's file does not have.
        is_resampled = self._run.protocol.preprocessing.isotropic_mm or not first.reference_grid.is_regular
        image = first.grid if is_resampled else first.reference_grid
        errors = ErrorMap.of([(panel.reference, panel.prediction) for panel in panels], first.grid, image)
        yield outputs.write(f"{folder}/{MAP_NRRD}", errors.save_nrrd)
        yield outputs.write_text(f"{folder}/{MAP_VTI}", errors.vti_text())
        yield outputs.write_text(f"{folder}/{MARKUPS}", markups_text(panels))
        for view, panel in shown if first.grid.ndim == 3 else ():
            for role, text in surface_texts(view, panel):
                yield outputs.write_text(f"{folder}/{self._surface_name(view.structure, role)}", text)
