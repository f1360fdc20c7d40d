"""Putting every contour's view into the page or, beyond a size, the worst."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from segscore.base.errors import InputError
from segscore.base.option_words import as_flags
from segscore.base.threads import map_in_threads
from segscore.base.wording import counted
from segscore.report.page.blobs import Blobs
from segscore.report.page.layer_data import dose_data, scan_data
from segscore.report.page.view_data import masks_of, view_data
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.selection import by_importance
from segscore.report.viewer.view import View
from segscore.runs.result import Result
from segscore.runs.scores import Contour

# None of these limits counts the cases that were asked for by name.
MAX_BYTES = 20_000_000  # of all masks
MAX_VIEWS = 5000  # each case is read again, which takes about as long as scoring it
MAX_VIEW_RUNS = 2_000_000  # of one view, so that noise cannot fill the file; a whole body has about 150,000
MAX_LAYERED_VIEWS, MAX_LAYER_BYTES = 120, 15_000_000  # of scans and doses
TYPICAL_VIEWS = 12  # drawn at random, and counted among the worst
MAX_THREADS = 4  # each holds a case, and perhaps its scan
CASES_AT_ONCE = 32  # after so many, views that can no longer fit are given up
NO_ROOM = "This file holds scans and doses for the worst contours only, and for cases named when it was written."


@dataclass
class Embedded:
    views: dict[Contour, str] = field(default_factory=dict)  # the blob of each, most important first
    unavailable: dict[str, str] = field(default_factory=dict)  # why, by case
    without_scan: dict[str, str] = field(default_factory=dict)  # likewise, of cases that should have one
    scan_count: int = 0  # of views that show a scan
    dose_count: int = 0
    left_out_count: int = 0  # of views, for their size

    @property
    def with_scan(self) -> bool:
        return self.scan_count > 0

    @property
    def contents_text(self) -> str:
        cases = {contour.case for contour in self.views}
        text = f"This file holds pictures of {counted(len(self.views), 'structure')} in {counted(len(cases), 'case')}."
        if self.left_out_count:
            text += f" {self.left_out_text}"
        text += f" It holds parts of the scans, around {self.scan_count:,}." if self.with_scan else " It holds no scan."
        return text + (f" It holds the dose around {self.dose_count:,}." if self.dose_count else "")

    @property
    def left_out_text(self) -> str:
        return (
            f"The report holds at most {MAX_VIEWS:,} contours and {MAX_BYTES / 1e6:g} MB of masks. It keeps the worst, "
            f"and has no pictures of {counted(self.left_out_count, 'other structure')}. Each of their rows gives the "
            "command that adds it."
        )


class _Part(NamedTuple):
    """A piece of a view, with the blobs that it needs."""

    name: str
    blobs: Blobs

    @staticmethod
    def of(data: object) -> "_Part":
        blobs = Blobs()
        return _Part(blobs.add(data), blobs)

    @property
    def size(self) -> int:
        return sum(map(len, self.blobs.values()))


class _Packed(NamedTuple):
    masks: _Part
    layers: dict[str, _Part]  # "scan" and "dose"
    note: str  # why there is no scan


class _Packer:
    """Reads each case once, those with the most important contours first."""

    def __init__(self, run: Result, named_cases: Collection[str], embedded: Embedded) -> None:
        self._run, self._named, self._embedded = run, named_cases, embedded
        self.ordered = by_importance(run.results, named_cases, TYPICAL_VIEWS)
        named_count = sum(contour.case in named_cases for contour in self.ordered)
        self.layered = set(self.ordered[: named_count + MAX_LAYERED_VIEWS])
        self.packed: dict[Contour, _Packed] = {}
        self.left_out = set(self.ordered[named_count + MAX_VIEWS :])

    def pack_all(self, jobs: int) -> None:
        by_case: dict[str, list[Contour]] = {}
        for contour in self.ordered:
            by_case.setdefault(contour.case, []).append(contour)
        cases = list(by_case.values())
        for first in range(0, len(cases), CASES_AT_ONCE):
            wanted = [
                [own for own in case if own not in self.left_out] for case in cases[first : first + CASES_AT_ONCE]
            ]
            map_in_threads(self._pack_case, list(filter(None, wanted)), min(jobs, MAX_THREADS))
            self._drop_beyond_limit()

    def _pack_case(self, contours: Sequence[Contour]) -> None:
        try:
            case = CaseViews(self._run, contours[0].case)
            for contour in contours:
                if view := case.view(contour.structure):
                    self._pack_view(contour, case, view)
        except InputError as error:
            self._embedded.unavailable[contours[0].case] = error.text

    def _pack_view(self, contour: Contour, case: CaseViews, view: View) -> None:
        if contour.case not in self._named and sum(len(mask.runs) for mask in masks_of(view)) > MAX_VIEW_RUNS:
            self.left_out.add(contour)
            return
        layers, note = {}, ""
        if contour in self.layered:
            try:
                if scan := case.scan(view):
                    layers["scan"] = _Part.of(scan_data(scan, view))
            except InputError as error:
                note = self._embedded.without_scan[contour.case] = error.text
            if case.dose and (dose := dose_data(case.dose, view)):
                layers["dose"] = _Part.of(dose)
        self.packed[contour] = _Packed(_Part.of(view_data(view)), layers, note)

    def _drop_beyond_limit(self) -> None:
        size = 0
        for contour in self.ordered:
            if contour in self.packed and contour.case not in self._named:
                size += self.packed[contour].masks.size
            if size > MAX_BYTES:
                self.left_out.add(contour)
                self.packed.pop(contour, None)


def embed_views(run: Result, named_cases: Collection[str], blobs: Blobs, jobs: int) -> Embedded:
    """Masks are small, so nearly every run has all of its own. Scans and doses are for the most important."""
    embedded = Embedded()
    packer = _Packer(run, named_cases, embedded)
    packer.pack_all(jobs)
    layer_bytes = 0
    for contour in filter(packer.packed.__contains__, packer.ordered):
        masks, layers, note = packer.packed[contour]
        if contour.case not in named_cases:
            layer_bytes += sum(layer.size for layer in layers.values())
        if layer_bytes > MAX_LAYER_BYTES or (layer_bytes and contour not in packer.layered):
            layers, note = {}, NO_ROOM
        parts = {"masks": masks, **layers}
        for part in parts.values():
            blobs.update(part.blobs)
        embedded.views[contour] = blobs.add(
            {"note": as_flags(note)} | {kind: part.name for kind, part in parts.items()}
        )
        embedded.scan_count += "scan" in layers
        embedded.dose_count += "dose" in layers
    embedded.left_out_count = sum(contour.case not in embedded.unavailable for contour in packer.left_out)
    # Threads finish in any order, and the same run must give the same page.
    embedded.unavailable = dict(sorted(embedded.unavailable.items()))
    embedded.without_scan = dict(sorted(embedded.without_scan.items()))
    return embedded
