"""A case of a run, ready to be drawn."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.lazy import lazy
from segscore.base.names import name_key
from segscore.cases.manifest import NO_FILE, Companions
from segscore.cases.prepare import prepare_frames
from segscore.cases.read_companions import CompanionReader
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Volume
from segscore.measures.hotspots import hotspot_rows
from segscore.measures.pair import Match, Pair, Scene
from segscore.report.viewer.display import Display
from segscore.report.viewer.scan_slices import Scan
from segscore.report.viewer.view import Panel, View
from segscore.runs.case_result import Sketch
from segscore.runs.input_checksums import changed_roles
from segscore.runs.result import Result

NO_INPUTS = "The run has no record of input files on this computer."


def why_no_pictures(run: Result) -> str:
    """Empty unless no case of this run can have any."""
    if run.of_raters:
        return "To see the raters’ contours, score their files with segscore evaluate."
    return "" if run.manifest.cases else NO_INPUTS


class CaseViews:
    """Its refusals go into a report that is passed on, so none of them holds a path."""

    def __init__(self, run: Result, name: str) -> None:
        """Raises InputError if the masks are no longer those that were scored."""
        case = next((case for case in run.manifest.cases if case.name in (name, run.case_of(name))), None)
        if case is None or why_no_pictures(run):
            raise InputError(why_no_pictures(run) or NO_INPUTS)
        self._run, self._title = run, name
        self._case = replace(case, companions=replace(case.companions, dose=None))  # no picture shows it
        self._changed = changed_roles(run.facts[name].checksums, self._case)
        self._scenes = run.sketches[name].scenes if name in run.sketches else self._read_again()
        if not self._scenes:
            raise InputError("None of the predictions can be read.")
        self._first = next(iter(self._scenes.values()))

    def _read_again(self) -> Mapping[str, Scene]:
        if masks := [role for role in self._changed if role != "image"]:
            raise InputError(f"The input files have moved or changed since they were scored ({', '.join(masks)}).")
        protocol = self._run.protocol
        if not protocol.preprocessing.ignore:  # then no picture needs a vessel's segments, which take long to find
            protocol = replace(protocol, regions=replace(protocol.regions, segments=None))
        frames = prepare_frames(self._case, protocol, self._run.facts[self._title].value_rules)
        return next((Sketch(frame).scenes for frame in frames if frame.title == self._title), {})

    @property
    def methods(self) -> list[str]:
        """Those whose prediction could be read."""
        return list(self._scenes)

    def view(self, structure: str) -> View | None:
        """None if every mask is empty."""
        view = View(self._title, structure, Display(self._first.grid), self._first.reference_grid, [])
        absent = Match(structure, None, Mask.empty(), Mask.empty())
        for method, scene in self._scenes.items():
            match = next((match for match in scene.matches if name_key(match.name) == name_key(structure)), absent)
            if not match.error:
                view.panels.append(self._panel(view, method, match, scene))
        return view if view.masks else None

    def _panel(self, view: View, method: str, match: Match, scene: Scene) -> Panel:
        # Predictions that were cropped or padded differently have grids that start elsewhere.
        own = Display(scene.grid)
        offset = np.rint(view.grid.to_indices(own.grid.to_world(np.zeros((1, 3))))[0]).astype(np.int64)
        stored = match.reference, match.prediction, scene.unknown or Mask.empty()
        # New masks, so that the surfaces kept on them are freed with the view.
        reference, prediction, unknown = (own.mask(Mask(mask.runs)).shifted(offset) for mask in stored)
        # One reference, with its surface and its mesh, serves every method.
        if view.panels and np.array_equal(view.panels[0].reference.runs, reference.runs):
            reference = view.panels[0].reference
        shown = Scene(view.grid, (), scene.reference_grid, unknown=unknown or None)
        pair = Pair.of(Match(view.structure, match.label, reference, prediction), shown, self._run.protocol)
        if "hotspots" in self._run.details:
            spots = self._run.details_by_key("hotspots").get((method, view.case, view.structure), [])
        else:
            spots = hotspot_rows(pair) if view.has_distances else []
        return Panel(method, pair, spots)

    def scan(self, view: View) -> Scan | None:
        """None if no scan was given. Raises InputError if there is one that cannot be shown."""
        if isinstance(self._volume, InputError):
            raise self._volume
        return Scan(self._volume, view) if self._volume else None

    @lazy
    def _volume(self) -> Volume | InputError | None:
        name = self._case.name
        source = self._run.backgrounds.get(name, self._case.companions.image)
        if name not in self._run.backgrounds:
            if "image" in self._changed:
                return InputError("The scan has moved or changed since the run.")
            if source is NO_FILE and self._title in self._run.sketches:  # it was an array, which a result does not keep
                return None
        if source is NO_FILE:
            return InputError("No scan pairs with this case.")
        try:
            return CompanionReader(Companions(image=source), self._run.protocol).image(self._first.reference_grid)
        except InputError:
            return InputError("The scan cannot be read, or cannot be placed on the masks.")
