"""A case of a run, ready to be drawn."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.lazy import lazy
from segscore.base.names import name_key
from segscore.cases.manifest import NO_FILE, Case, Companions, Source
from segscore.cases.prepare import prepare_frames
from segscore.cases.preprocess import ignored_keys
from segscore.cases.read_companions import CompanionReader
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Volume
from segscore.measures.hotspots import hotspot_rows
from segscore.measures.pair import Match, Pair, Scene
from segscore.measures.regions import region_pairs
from segscore.protocol.schema import Protocol
from segscore.report.viewer.display import Display
from segscore.report.viewer.photographs import colour_planes
from segscore.report.viewer.scan_slices import Scan
from segscore.report.viewer.view import Panel, View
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

    def __init__(self, run: Result, name: str, *, shows_regions: bool = True) -> None:
        """Raises InputError if the masks are no longer those that were scored."""
        cases = run.derived(_cases_by_name)
        case = cases.get(name) or cases.get(run.case_of(name))
        if case is None or why_no_pictures(run):
            raise InputError(why_no_pictures(run) or NO_INPUTS)
        self._run, self._title, self._case = run, name, case
        protocol = run.protocol if shows_regions else _without_idle_segments(run)
        self._scenes = run.sketches[name].scenes if name in run.sketches else self._read_again(protocol)
        if not self._scenes:
            raise InputError("The reference cannot be read, or none of the predictions.")
        self._displays = {method: Display(scene.grid) for method, scene in self._scenes.items()}
        self._display = next(iter(self._displays.values()))
        self._reference_grid = next(iter(self._scenes.values())).reference_grid

    def _read_again(self, protocol: Protocol) -> Mapping[str, Scene]:
        if masks := [role for role in self._changed if role not in ("image", "dose")]:
            raise InputError(f"The input files have moved or changed since they were scored ({', '.join(masks)}).")
        # Few views show the dose, so it is read only when one asks for it.
        case = replace(self._case, companions=replace(self._case.companions, dose=None))
        for frame in prepare_frames(case, protocol, self._run.facts[self._title].value_rules):
            if frame.title == self._title:
                return {method: own.scene for method, own in frame.methods.items() if not own.refusal}
        return {}

    @lazy
    def _changed(self) -> list[str]:
        return changed_roles(self._run.facts[self._title].checksums, self._case)

    @property
    def methods(self) -> list[str]:
        """Those whose prediction could be read."""
        return list(self._scenes)

    def view(self, structure: str) -> View | None:
        """None if every mask is empty."""
        view = View(self._title, structure, self._display, self._reference_grid, [])
        absent = Match(structure, None, Mask.empty(), Mask.empty())
        for method, scene in self._scenes.items():
            match = next((match for match in scene.matches if name_key(match.name) == name_key(structure)), absent)
            if not match.error:
                view.panels.append(self._panel(view, method, match, scene))
        return view if view.masks else None

    def _panel(self, view: View, method: str, match: Match, scene: Scene) -> Panel:
        # Predictions that were cropped or padded differently have grids that start elsewhere.
        own = self._displays[method]
        offset = np.rint(view.grid.to_indices(own.grid.to_world(np.zeros((1, 3))))[0]).astype(np.int64)

        def turned(stored: Mask) -> Mask:
            return own.mask(stored).shifted(offset)

        reference = turned(match.reference)
        # One reference, with its surface and its mesh, serves every method.
        if view.panels and np.array_equal(view.panels[0].reference.runs, reference.runs):
            reference = view.panels[0].reference
        shown = Scene(view.grid, (), scene.reference_grid, unknown=turned(scene.unknown) if scene.unknown else None)
        protocol = self._run.protocol
        pair = Pair.of(Match(view.structure, match.label, reference, turned(match.prediction)), shown, protocol)
        # New masks, so that the surfaces kept on them are freed with the view.
        scored = Pair.of(match.with_masks(Mask(match.reference.runs), Mask(match.prediction.runs)), scene, protocol)
        if "hotspots" in self._run.details:
            spots = self._run.details_by_key("hotspots").get((method, view.case, view.structure), [])
        else:
            spots = hotspot_rows(scored)
        regions = {name: turned(part.reference | part.prediction) for name, part in region_pairs(scored).items()}
        return Panel(method, pair, spots, regions)

    def scan(self, view: View) -> Scan | None:
        """None if no scan was given. Raises InputError if there is one that cannot be shown."""
        if isinstance(self._channels, InputError):
            raise self._channels
        return Scan(self._channels, view) if self._channels else None

    @lazy
    def _channels(self) -> list[Volume] | InputError:
        """One of a scan, and three of a colour photograph."""
        name = self._case.name
        source = self._run.backgrounds.get(name, self._case.companions.image)
        if name not in self._run.backgrounds:
            if "image" in self._changed:
                return InputError("The scan has moved or changed since the run.")
            if source is NO_FILE and self._title in self._run.sketches:  # it was an array, which a result does not keep
                return []
        if source is NO_FILE:
            return InputError("No scan pairs with this case. Give the scans with `--image=`.")
        try:
            planes = colour_planes(source, self._reference_grid.shape[1:]) if self._display.grid.ndim == 2 else []
            return list(filter(None, map(self._placed_image, planes or [source])))
        except InputError:
            return InputError("The scan cannot be read, or has neither the position nor the size of the masks.")

    def _placed_image(self, source: Source) -> Volume | None:
        return CompanionReader(Companions(image=source), self._run.protocol).image(self._reference_grid)

    @lazy
    def dose(self) -> Volume | None:
        """The one that was scored, if it is still there. The run's findings say why a dose could not be read."""
        if "dose" in self._changed:
            return None
        try:
            return CompanionReader(self._case.companions, self._run.protocol).dose(self._reference_grid)
        except InputError:
            return None


def _without_idle_segments(run: Result) -> Protocol:
    """A vessel's segments are slow to find. They still matter if one is ignored, or if the run has no hot spots."""
    protocol = run.protocol
    if ignored_keys(protocol) or "hotspots" not in run.details:
        return protocol
    return replace(protocol, regions=replace(protocol.regions, segments=None))


def _cases_by_name(run: Result) -> dict[str, Case]:
    return {case.name: case for case in run.manifest.cases}
