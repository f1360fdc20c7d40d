"""A small picture of each error, for the review sheet."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from segscore.analysis.qa.contours import Contour
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.threads import map_in_threads
from segscore.base.types import Bools, Ints, Row
from segscore.base.wording import counted
from segscore.report.colours import INK, PREDICTION, REFERENCE
from segscore.report.viewer.case_views import CaseViews, why_no_pictures
from segscore.report.viewer.scan_slices import Scan
from segscore.report.viewer.view import Panel, View
from segscore.runs.result import Result

SIDE_PIXELS = 200
MAX_PICTURES = 3000
MAX_THREADS = 2  # each holds a case's masks
_MOST_EXTENTS = 4  # of the masks in a picture, or a cochlea would be a dot on paper
_RING_PIXELS = 9  # the radius of the ring around the error


class Picture(NamedTuple):
    source: str  # a data URL
    caption: str
    sides: str  # the patient's, at the top, bottom, left and right; or none


Pictures = dict[str, list[Picture]]  # by the contour's id: one for each hot spot, or one of the whole contour


def error_pictures(run: Result, contours: Sequence[Contour], jobs: int) -> tuple[Pictures, list[Finding]]:
    """The findings say which cases have none, and hold no path."""
    by_case: dict[str, list[Contour]] = {}
    for contour in contours:
        if contour.row["status"] != "error":
            by_case.setdefault(str(contour.row["case"]), []).append(contour)
    if by_case and (why := why_no_pictures(run)):
        return {}, [Finding("no-pictures", "note", f"The review sheet has no pictures. {why}")]
    counts = np.cumsum([sum(len(contour.hotspots) or 1 for contour in own) for own in by_case.values()])
    drawn = list(by_case)[: 1 + np.count_nonzero(counts[:-1] < MAX_PICTURES)]
    pictures: Pictures = {}

    def draw(case: str) -> Finding | None:
        try:
            pictures.update(_of_case(CaseViews(run, case), by_case[case]))
        except InputError as error:
            return Finding("no-pictures", "warning", f"No pictures. {error.text}", case)
        return None

    findings = list(filter(None, map_in_threads(draw, drawn, min(jobs, MAX_THREADS))))
    if left_out := len(by_case) - len(drawn):
        text = (
            f"The review sheet stops at {MAX_PICTURES:,} pictures, and has none of the last "
            f"{counted(left_out, 'case')}. Check one method at a time with `--method=`, or review in the report."
        )
        findings.append(Finding("no-pictures", "warning", text))
    return pictures, findings


def _of_case(case: CaseViews, contours: Sequence[Contour]) -> Pictures:
    pictures = {}
    for structure in dict.fromkeys(contour.structure for contour in contours):
        if (view := case.view(structure[0])) is None:
            continue
        scan = None
        with suppress(InputError):  # the report says why a scan cannot be shown
            scan = case.scan(view)
        panels = {panel.method: panel for panel in view.panels}
        for contour in contours:
            if contour.structure == structure and (panel := panels.get(str(contour.row["method"]))):
                spots = contour.hotspots if contour.scored else []
                of_spots = [_picture(view, panel, scan, spot) for spot in spots]
                pictures[contour.id] = of_spots or [_picture(view, panel, scan, None)]
    return pictures


def _picture(view: View, panel: Panel, scan: Scan | None, spot: Row | None) -> Picture:
    """Through the spot, in the plane that shows most of the error. With no spot, of the whole structure."""
    focus = view.index_of(spot) if spot else view.focus(panel)
    extent = float((np.subtract(view.masks_box[1], view.masks_box[0]) * view.grid.spacing).max())
    field = min(view.field_of(spot) if spot else view.longest, _MOST_EXTENTS * extent)
    half = np.minimum(view.sizes, field) / 2
    focus_mm = (focus - view.box[0] + 0.5) * view.grid.spacing
    corner_mm = np.clip(focus_mm, half, view.sizes - half) - field / 2
    # For each axis, the voxel of the view's box under each pixel.
    along_mm = (np.arange(SIDE_PIXELS) + 0.5) * field / SIDE_PIXELS
    voxels = np.floor((corner_mm[:, None] + along_mm) / np.array(view.grid.spacing)[:, None]).astype(np.int64)

    def masks_across(axis: int) -> list[Bools]:
        slab = view.slab(axis, int(focus[axis]))
        return [_sampled(mask.to_dense(slab), axis, voxels) for mask in (panel.reference, panel.prediction)]

    planes = {axis: masks_across(axis) for axis in view.axes}
    axis = max(planes, key=lambda own: np.count_nonzero(planes[own][0] != planes[own][1]))
    shades = _sampled(scan.shades(view.slab(axis, int(focus[axis]))), axis, voxels) if scan else None
    image = _painted(planes[axis][0], planes[axis][1], shades)
    if spot:
        y, x = np.delete(focus_mm - corner_mm, axis) * SIDE_PIXELS / field
        ImageDraw.Draw(image).circle((x, y), _RING_PIXELS, outline="white" if scan else INK, width=2)
    plane = f"{view.display.planes[axis]}, slice {view.slice_number(axis, focus)}, " if view.grid.ndim == 3 else ""
    sides = "".join(ends for other, ends in enumerate(view.display.ends) if other != axis)
    return Picture(_data_url(image, is_photo=bool(scan)), f"{plane}{field:.0f} {view.grid.unit} wide", sides)


def _sampled(slab: NDArray[Any], axis: int, voxels: Ints) -> NDArray[Any]:
    """A slice's values under the picture's pixels, and 0 beyond its edge."""
    plane = slab.squeeze(axis)
    padded = np.pad(plane, [(1, 1), (1, 1), (0, 0)][: plane.ndim])  # a photograph has a third axis of colours
    rows, columns = np.clip(np.delete(voxels, axis, 0) + 1, 0, np.array(padded.shape[:2])[:, None] - 1)
    return np.asarray(padded[np.ix_(rows, columns)])


def _painted(reference: Bools, prediction: Bools, shades: NDArray[Any] | None) -> Image.Image:
    """On white, which suits paper, or on the scan."""
    if shades is None:
        shades = np.where(reference & prediction, 232, 255)
    pixels = np.atleast_3d(shades) * np.ones(3)
    for mask, other, colour in ((reference, prediction, REFERENCE), (prediction, reference, PREDICTION)):
        rgb = np.array(ImageColor.getrgb(colour))
        pixels[mask & ~other] += 0.35 * (rgb - pixels[mask & ~other])
        pixels[_outline(mask, 3 if mask is reference else 2)] = rgb
    return Image.fromarray(pixels.astype(np.uint8))


def _outline(mask: Bools, width: int) -> Bools:
    inner = mask
    for _ in range(width):
        padded = np.pad(inner, 1, "edge")
        inner = inner & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    return mask & ~inner


def _data_url(image: Image.Image, *, is_photo: bool) -> str:
    encoded = io.BytesIO()
    if is_photo:
        image.save(encoded, "JPEG", quality=85, subsampling=0)
    else:
        image.quantize(16, Image.Quantize.FASTOCTREE).save(encoded, "PNG")
    return f"data:image/{'jpeg' if is_photo else 'png'};base64,{base64.b64encode(encoded.getvalue()).decode()}"
