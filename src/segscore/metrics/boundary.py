"""Metrics of surface distances.

By default, a mask's surface is the centres of its voxels that have a face neighbour outside it, and beyond the image is
outside. Each surface voxel has a distance to the nearest one of the other mask. In the formulas, R holds those
distances from the reference's surface, P those from the prediction's, and t is the tolerance.

Percentiles are interpolated linearly. A distance that equals the tolerance to one part in a million is within it. A
name can hold any percentile, direction or tolerance, as `hd99` and `nsd_at_1` do.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, nan, sqrt

from segscore.base.errors import InputError
from segscore.masks.sizes import shared_size, size_of
from segscore.measures.bands import inner_band
from segscore.measures.pair import Pair
from segscore.measures.signs import signed_distances
from segscore.metrics import citations
from segscore.metrics.metric import ANY_GRID, NUMBER, Family, Metric, ratio
from segscore.surfaces.distances import SurfaceDistances

DIRECTIONS = "reference_to_prediction|prediction_to_reference"
_WITHIN_FORMULAS = {
    "nsd": "(count(R ≤ t) + count(P ≤ t)) / (count(R) + count(P))",
    "boundary_f1": "2 r p / (r + p), with r = count(R ≤ t) / count(R) and p = count(P ≤ t) / count(P)",
}
_exact = partial(Metric, exact_on=ANY_GRID, made_of="distances")


def _of_distances(reduce: Callable[[SurfaceDistances], float]) -> Callable[[Pair], float]:
    """With an open border, or in a region, there may be no surface at all."""
    return lambda pair: reduce(pair.distances) if pair.distances.sides else nan


def assd(distances: SurfaceDistances) -> float:
    sides = distances.averaged.sides
    return sum([side.distance_sum for side in sides]) / sum([side.size for side in sides])


def masd(distances: SurfaceDistances) -> float:
    sides = distances.averaged.sides
    return sum([side.distance_sum / side.size for side in sides]) / len(sides)


def rms_distance(distances: SurfaceDistances) -> float:
    sides = distances.averaged.sides
    squares = sum(side.weighted_sum(side.distances**2) for side in sides)
    return sqrt(squares / sum(side.size for side in sides))


def signed_distance(pair: Pair) -> float:
    sides = pair.distances.reference_to_prediction, pair.distances.prediction_to_reference
    total = sum(side.weighted_sum(signed) for side, signed in zip(sides, signed_distances(pair), strict=True))
    return ratio(total, sum(side.size for side in sides))


def nsd(distances: SurfaceDistances, tolerance: float) -> float:
    sides = distances.sides
    if distances.convention.nsd == "mean":
        return sum(side.size_within(tolerance) / side.size for side in sides) / len(sides)
    return sum([side.size_within(tolerance) for side in sides]) / sum([side.size for side in sides])


def boundary_f1(distances: SurfaceDistances, tolerance: float) -> float:
    shares = [side.size_within(tolerance) / side.size for side in distances.sides]
    return 2 * shares[0] * shares[-1] / (shares[0] + shares[-1]) if any(shares) else 0.0


def _hausdorff(name: str, digits: str | None, direction: str | None) -> Metric:
    percent = float(digits or 100)
    if percent > 100:
        raise InputError(f"{name} asks for a percentile above 100. Write, for example, hd99.5.")
    title = f"HD{digits or ''}"
    what = f"Percentile {digits} of the distances" if digits else "The largest distance"
    if direction:

        def directed(pair: Pair) -> float:
            side = getattr(pair.distances, direction)
            return pair.distances.percentile(percent, (side,)) if len(side.distances) else nan

        start, end = direction.split("_to_")
        definition = f"{what} from the {start}'s surface to the {end}'s."
        return _exact(
            name,
            f"{title} {start} to {end}",
            "length",
            None,
            inf,
            definition,
            directed,
            "The other direction.",
            formula=f"percentile({start[0].upper()}, {percent:g})",
            citation=citations.HUTTENLOCHER,
        )
    definition = f"{what} between the surfaces"
    definition += "; by default the larger of the two directions." if digits else ", the Hausdorff distance."
    blind_to = (
        f"Any error on less than {100 - percent:g}% of the surface, however far."
        if digits
        else "Everything but the single worst point, which may be one stray voxel."
    )
    compute = _of_distances(lambda distances: distances.percentile(percent))
    formula = f"max(percentile(R, {digits}), percentile(P, {digits}))" if digits else "max(max(R), max(P))"
    metric = _exact(name, title, "length", "lower", inf, definition, compute, blind_to)
    return replace(metric, formula=formula, citation=citations.HUTTENLOCHER)


def _mean_directed(name: str, direction: str) -> Metric:
    def compute(pair: Pair) -> float:
        side = getattr(pair.distances.averaged, direction)
        return float(side.distance_sum / side.size) if side.size else nan

    start, end = direction.split("_to_")
    definition = f"The mean distance from the {start}'s surface to the {end}'s."
    metric = _exact(name, f"ASD {start} to {end}", "length", None, inf, definition, compute, "The other direction.")
    return replace(metric, formula=f"mean({start[0].upper()})")


def _within_tolerance(name: str, kind: str, digits: str | None) -> Metric:
    title, reduce, definition, citation = {
        "nsd": ("NSD", nsd, "Surface Dice: the share of both surfaces within {} of the other.", citations.NIKOLOV),
        "boundary_f1": (
            "Boundary F1",
            boundary_f1,
            "The harmonic mean of each surface's share within {} of the other.",
            citations.CSURKA,
        ),
    }[kind]
    return _exact(
        name,
        f"{title} at {digits}" if digits else title,
        "",
        "higher",
        0.0,
        definition.format(_tolerance_text(digits)),
        lambda pair: reduce(pair.distances, float(digits or pair.tolerance)) if pair.distances.sides else nan,
        "How far beyond the tolerance an error goes.",
        formula=_WITHIN_FORMULAS[kind],
        citation=citation,
    )


def _tolerance_text(digits: str | None) -> str:
    return f"{digits} mm (pixels without a spacing)" if digits else "the tolerance"


def _boundary_iou(name: str, digits: str | None) -> Metric:
    def compute(pair: Pair) -> float:
        pair.grid.require_spacing()
        depth = float(digits or pair.tolerance)
        ours = inner_band(pair.reference, pair.grid, depth, pair.scene.unknown)
        theirs = inner_band(pair.prediction, pair.grid, depth, pair.scene.unknown)
        shared = shared_size(ours, theirs, pair.grid)
        return ratio(shared, size_of(ours, pair.grid) + size_of(theirs, pair.grid) - shared)

    return _exact(
        name,
        f"Boundary IoU at {digits}" if digits else "Boundary IoU",
        "",
        "higher",
        0.0,
        f"The IoU of the masks' inner bands: their boundary voxels, and all within {_tolerance_text(digits)} "
        "of the background.",
        compute,
        "The interior: a ring can score 1 against a disc.",
        citation=citations.CHENG,
        by_region=False,
        made_of=None,
    )


_LOCAL = "A local error, which the rest of the surface averages away."

# fmt: off
METRICS = (
    replace(_hausdorff("hd", None, None), headline=5),
    replace(_hausdorff("hd95", "95", None), headline=2),
    _exact("assd", "ASSD", "length", "lower", inf, "The mean distance over both surfaces together.",
           _of_distances(assd), _LOCAL, formula="(sum(R) + sum(P)) / (count(R) + count(P))",
           citation=citations.HEIMANN, headline=3),
    _exact("masd", "MASD", "length", "lower", inf, "The mean of the two directed mean distances.",
           _of_distances(masd), _LOCAL, formula="(mean(R) + mean(P)) / 2", citation=citations.MAIER_HEIN),
    _exact("rms_distance", "RMS distance", "length", "lower", inf,
           "The root mean square distance over both surfaces together.", _of_distances(rms_distance), _LOCAL,
           formula="√((sum(R²) + sum(P²)) / (count(R) + count(P)))", citation=citations.HEIMANN),
    _exact("signed_distance", "Signed distance", "length", None, nan,
           "The mean distance over both surfaces, positive where the prediction is too large and negative where it is "
           "too small.", signed_distance, "A shift: its two sides cancel.", made_of=None),
    _exact("hd_gap", "HD − HD95", "length", None, nan, "HD − HD95: how far the worst error lies beyond HD95.",
           _of_distances(lambda distances: distances.percentile(100) - distances.percentile(95)),
           "An error on more than 5% of the surface, which raises both."),
    replace(_within_tolerance("nsd", "nsd", None), headline=4),
    replace(_within_tolerance("boundary_f1", "boundary_f1", None), supplementary=True),
    _boundary_iou("boundary_iou", None),
)
# fmt: on
FAMILIES = (
    Family(f"hd{NUMBER}?(?:_({DIRECTIONS}))?", "hd99", _hausdorff),
    Family(f"hd{NUMBER}?(?:_({DIRECTIONS}))?", "hd95_reference_to_prediction", _hausdorff),
    Family(f"asd_({DIRECTIONS})", "asd_prediction_to_reference", _mean_directed),
    Family(f"(nsd)_at_{NUMBER}", "nsd_at_1", _within_tolerance),
    Family(f"(boundary_f1)_at_{NUMBER}", "boundary_f1_at_1", _within_tolerance),
    Family(f"boundary_iou_at_{NUMBER}", "boundary_iou_at_1", _boundary_iou),
)
