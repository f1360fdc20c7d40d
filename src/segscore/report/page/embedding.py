"""Putting every contour's view into the page or, beyond a size, the worst.

The numbers are always complete. These limits on pictures keep the file small enough to send:

- Every contour has slices and 3D, up to 5,000 contours and 20 MB. Beyond that, the worst have, and 12 that are drawn at
  random with a fixed seed. A contour that looks like noise (over 2 million separate lines of voxels) is left out.
- The first 120 of those have their scans and doses, up to 15 MB.
- The cases of `--case` have everything, whatever their size.

If pictures are left out, the report says so, and each such row shows the command that adds it.

Pictures are made from the input files. A case whose files have moved or changed has none, and nor has a run folder
without its `inputs.local.json`, or a run of `raters`. A report that holds pictures which cannot be made again, or scans
which the new one would lack, is replaced only with `--overwrite`. If the report cannot be written at all, `evaluate`
warns and keeps its results.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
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
from segscore.runs.forked_workers import map_in_forks, should_fork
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


@dataclass
class _PackedCase:
    """What a thread or a forked worker makes of one case."""

    name: str
    views: dict[Contour, _Packed] = field(default_factory=dict)
    too_large: list[Contour] = field(default_factory=list)
    refusal: str = ""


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
        may_fork = not self._run.sketches and should_fork(len(cases), jobs)
        jobs = min(jobs, MAX_THREADS)
        if may_fork:
            # Workers cannot hear which views are given up, so the first cases must show that none is likely to be.
            first_cases, cases = cases[:CASES_AT_ONCE], cases[CASES_AT_ONCE:]
            self._keep(map(self._pack_case, self._wanted(first_cases)))
            if self._seem_to_fit(cases):
                self._keep(map_in_forks(self._pack_case, self._wanted(cases), jobs))
                return
        for first in range(0, len(cases), CASES_AT_ONCE):
            self._keep(map_in_threads(self._pack_case, self._wanted(cases[first : first + CASES_AT_ONCE]), jobs))

    def _wanted(self, cases: Sequence[Sequence[Contour]]) -> list[list[Contour]]:
        return list(filter(None, ([own for own in case if own not in self.left_out] for case in cases)))

    def _seem_to_fit(self, cases: Sequence[Sequence[Contour]]) -> bool:
        """Whether there is room for these too, if their views are as large as those so far."""
        sizes, count = [view.masks.size for view in self.packed.values()], sum(map(len, self._wanted(cases)))
        return bool(sizes and count) and fmean(sizes) * (len(sizes) + count) <= MAX_BYTES

    def _keep(self, cases: Iterable[_PackedCase]) -> None:
        for case in cases:
            self.packed |= case.views
            self.left_out.update(case.too_large)
            if case.refusal:
                self._embedded.unavailable[case.name] = case.refusal
            for view in case.views.values():
                if view.note:
                    self._embedded.without_scan[case.name] = view.note
        self._drop_beyond_limit()

    def _pack_case(self, contours: Sequence[Contour]) -> _PackedCase:
        packed = _PackedCase(contours[0].case)
        try:
            case = CaseViews(self._run, packed.name)
            for contour in contours:
                if not (view := case.view(contour.structure)):
                    continue
                if packed.name not in self._named and sum(len(mask.runs) for mask in masks_of(view)) > MAX_VIEW_RUNS:
                    packed.too_large.append(contour)
                else:
                    packed.views[contour] = self._pack_view(contour, case, view)
        except InputError as error:
            packed.refusal = error.text
        return packed

    def _pack_view(self, contour: Contour, case: CaseViews, view: View) -> _Packed:
        layers, note = {}, ""
        if contour in self.layered:
            try:
                if scan := case.scan(view):
                    layers["scan"] = _Part.of(scan_data(scan, view))
            except InputError as error:
                note = error.text
            if case.dose and (dose := dose_data(case.dose, view)):
                layers["dose"] = _Part.of(dose)
        return _Packed(_Part.of(view_data(view)), layers, note)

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
