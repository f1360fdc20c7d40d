"""Metrics of centrelines, branches, diameters and topology.

clDice thins the masks exactly as scikit-image does, which its authors use, and ignores the spacing. That thinning
erases a straight tube of even width altogether. Such a piece gets segscore's own centreline, where other libraries give
NaN. Thinning depends on the orientation, so segscore first turns both masks in a way that their shapes decide.
`tubes.cldice=published` gives the number of the authors' code instead.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf, nan

from segscore.base.threads import map_in_threads
from segscore.base.types import Cell, Row, number_of, numbers_in
from segscore.kernels.keys import key_of
from segscore.kernels.ties import key_in_pose
from segscore.masks.components import betti_numbers, component_labels
from segscore.masks.grid import HEADER_ROUNDING
from segscore.masks.mask import Mask
from segscore.masks.pose import array_pose
from segscore.masks.skeletons import centreline_in_pose, cldice_skeleton
from segscore.measures.pair import Pair
from segscore.measures.places import POSITION_COLUMNS, central_voxel, position_cells, region_at
from segscore.measures.poses import pair_pose
from segscore.measures.regions import RegionPair
from segscore.metrics import citations
from segscore.metrics.metric import ANY_GRID, Metric, Table
from segscore.protocol.reading import SIDES


def _share_inside(skeleton: Mask, part: Mask, other: Mask) -> float:
    # A region that the skeleton does not pass through stands for its own centreline.
    line = skeleton & part or part
    return line.shared_count(other) / line.count


def centreline_found(pair: Pair) -> float:
    line = pair.match.reference.derived(centreline_in_pose, pair_pose(pair), pair.grid.ndim)
    return _share_inside(line, pair.reference, pair.prediction)


def cldice(pair: Pair) -> float:
    grid, match = pair.grid, pair.match
    pose = array_pose(grid.array_axes, grid.ndim) if pair.protocol.tubes.cldice == "published" else pair_pose(pair)
    ours, theirs = map_in_threads(
        lambda whole: whole.derived(cldice_skeleton, pose, grid.ndim),
        [match.reference, match.prediction],
        pair.jobs,
    )
    found = _share_inside(ours, pair.reference, pair.prediction)
    right = _share_inside(theirs, pair.prediction, pair.reference)
    return 2 * found * right / (found + right) if found + right else 0.0


def branch_rows(pair: Pair) -> list[Row]:
    """A lost branch is located at the middle of its missing part, and belongs to the region there."""
    from segscore.measures.vessels.branches import stretches
    from segscore.measures.vessels.of_pair import vessel_of

    if isinstance(pair, RegionPair):
        return [row for row in pair.whole.derived(branch_rows) if row["region"] == pair.region]
    grid, settings, pose = pair.grid, pair.protocol.tubes, pair_pose(pair)
    grid.require_spacing()
    tree = stretches(vessel_of(pair, pair.reference).tree, settings.min_branch_mm) if pair.reference else []
    tree.sort(key=lambda own: (own.kind == "branch", key_in_pose(own.keys, grid.upright.key_steps).min()))
    # Where the reference's wall is rough its centreline runs along it, and a voxel's difference is no lost branch.
    reached = pair.prediction.derived(Mask.dilated, grid.ndim, 26)
    rows = []
    for number, stretch in enumerate(tree, 1):
        inside, length = reached.contains(stretch.keys), float(stretch.lengths.sum())
        share = float(stretch.lengths[inside].sum()) / length
        found = share * HEADER_ROUNDING >= settings.min_found_share
        place = central_voxel(Mask.from_keys(stretch.keys if found else stretch.keys[~inside]), grid, pose)
        row: Row = {"branch": number, "kind": stretch.kind, "status": "found" if found else "missed"}
        row |= {"length_mm": length, "found_share": share, "region": region_at(pair.scene, key_of(place))}
        rows.append(row | position_cells(grid, place))
    return rows


def _branch_statuses(pair: Pair) -> list[Cell]:
    return [row["status"] for row in pair.derived(branch_rows) if row["kind"] == "branch"]


def diameter_rows(pair: Pair) -> list[Row]:
    """One for each section across a piece's trunk. `widest` marks those that give the two masks' largest diameters."""
    from segscore.measures.vessels.of_pair import diameter_profiles

    if isinstance(pair, RegionPair):
        return [row for row in pair.whole.derived(diameter_rows) if row["region"] == pair.region]
    rows: list[Row] = []
    for piece, profile in enumerate(diameter_profiles(pair), 1):
        numbers = {"along_mm": profile.along_mm, **profile.diameters}
        numbers |= zip(POSITION_COLUMNS, profile.positions.T, strict=True)
        lines = zip(*(column.tolist() for column in numbers.values()), profile.regions, strict=True)
        rows += [dict(zip((*numbers, "region"), line, strict=True), widest="", piece=piece) for line in lines]
    for side in SIDES:
        diameters = numbers_in(rows, f"{side}_mm")
        if diameters.any():
            row = rows[(diameters * HEADER_ROUNDING >= diameters.max()).argmax()]
            row["widest"] = "both" if row["widest"] else side
    return rows


def _diameter_metrics(name: str, column: str, title: str, meaning: str) -> Iterator[Metric]:
    def largest(side: str, pair: Pair) -> float:
        return max((number_of(row[f"{side}_{column}"]) for row in pair.derived(diameter_rows)), default=nan)

    def error(pair: Pair) -> float:
        return largest("prediction", pair) - largest("reference", pair)

    metric = partial(_of_skeleton, unit="length", better=None, failure=None, table=DIAMETERS)
    for side, whose in zip(SIDES, ("Reference", "Predicted"), strict=True):
        definition = f"The {side}'s {meaning}, across the centreline of the reference's trunk."
        yield metric(
            f"{side}_{name}",
            f"{whose} {title}",
            definition=definition,
            compute=partial(largest, side),
            blind_to="All of the vessel but its widest place.",
        )
    definition = f"The prediction's {meaning}, minus the reference's."
    blind_to = "All of the vessel but its widest place, and whether both masks are widest at the same place."
    yield metric(
        f"{name}_error", f"{title.capitalize()} error", definition=definition, compute=error, blind_to=blind_to
    )


def _component_count(pair: Pair, mask: Mask) -> int:
    return mask.derived(component_labels, pair.grid.ndim, pair.protocol.tubes.neighbours)[1]


def _betti_error(order: int) -> Callable[[Pair], float]:
    def error(pair: Pair) -> float:
        if order >= pair.grid.ndim:
            return nan
        shape = pair.grid.ndim, pair.protocol.tubes.neighbours
        ours, theirs = (mask.derived(betti_numbers, *shape)[order] for mask in (pair.reference, pair.prediction))
        return abs(ours - theirs)

    return error


BRANCHES = Table(
    "branches",
    ("branch", "kind", "status", "length_mm", "found_share", *POSITION_COLUMNS, "region"),
    lambda pair: pair.derived(branch_rows),
    exact_on=ANY_GRID,
)
_DIAMETER_COLUMNS = ("reference_mm", "prediction_mm", "reference_by_area_mm", "prediction_by_area_mm")
DIAMETERS = Table(
    "diameters",
    ("along_mm", *_DIAMETER_COLUMNS, "widest", *POSITION_COLUMNS, "region", "piece"),
    lambda pair: pair.derived(diameter_rows),
    exact_on=("sheared",),
)
_exact = partial(Metric, exact_on=ANY_GRID)
# These count the voxels of a skeleton or a section, which between uneven slices stand for unequal lengths.
_of_skeleton = partial(Metric, exact_on=("sheared",))
_RADIUS = "The vessel's radius: a thinned wall keeps its centreline."
_PIECE_SIZE = "Size and place: one stray voxel counts as a piece."
_CONNECTED = "with 26 neighbours for the mask and 6 for the background, unless the protocol swaps them"

# fmt: off
METRICS = (
    _of_skeleton("cldice", "clDice", "", "higher", 0.0,
                 "The harmonic mean of the share of each mask's skeleton that lies inside the other mask.", cldice,
                 _RADIUS, formula="2 r p / (r + p), with r the reference's share and p the prediction's",
                 citation=citations.SHIT),
    _of_skeleton("centreline_found", "Centreline found", "", "higher", 0.0,
                 "The share of the reference's centreline that lies inside the prediction.", centreline_found,
                 f"{_RADIUS} Anything predicted in excess.", citation=citations.ZHANG),
    _exact("branches", "Branches", "count", None, None,
           "Stretches of the reference's centreline between forks or ends, other than its trunk.",
           lambda pair: len(_branch_statuses(pair)), "The prediction: it describes the reference.", table=BRANCHES),
    _exact("branches_missed", "Branches missed", "count", None, None,
           "Branches of which less than half lies in the prediction or within a voxel of it.",
           lambda pair: _branch_statuses(pair).count("missed"),
           "False branches, and a short break in a long branch.", citation=citations.ZHANG, table=BRANCHES),
    *_diameter_metrics("vessel_diameter", "mm", "vessel diameter", "largest diameter"),
    *_diameter_metrics("vessel_area_diameter", "by_area_mm", "vessel diameter by area",
                       "largest diameter of a circle with a section's area"),
    _exact("reference_components", "Reference pieces", "count", None, None, "Connected pieces of the reference.",
           lambda pair: _component_count(pair, pair.reference), _PIECE_SIZE, by_region=False),
    _exact("prediction_components", "Predicted pieces", "count", None, None, "Connected pieces of the prediction.",
           lambda pair: _component_count(pair, pair.prediction), _PIECE_SIZE, by_region=False),
    *(_exact(f"betti{order}_error", f"Betti-{order} error", "count", "lower", inf,
             f"The absolute difference in the number of {things}, {_CONNECTED}.", _betti_error(order),
             "Where: errors in different places cancel.", citation=citations.HU, by_region=False)
      for order, things in enumerate(("pieces", "loops", "cavities"))),
)
# fmt: on
FAMILIES = ()
