"""What a run adds for time series: a column of frames, and the ejection fraction.

`ejection_fraction.csv` has a row for each method, case and structure. Frames in which the reference lacks the structure
are left out.

- `reference_ef`, `prediction_ef`: (largest − smallest) / largest volume, in percent. In 2D it is the change of area.
- `ef_error`: prediction − reference, in points.
- `…_largest`, `…_smallest`: each mask's extreme volumes, in ml; as areas in 2D, or in voxels without a spacing.
- `…_largest_frame`, `…_smallest_frame`: the frames that have them.

`evaluate` prints the bias and the limits of agreement. `compare --show ejection` adds their interval and the ICC.
"""

from collections.abc import Mapping
from math import isnan, nan

from segscore.base.sheet import Sheet
from segscore.base.types import Cell, Row, number_in
from segscore.cases.case_notes import CaseFacts
from segscore.measures.pair import Pair
from segscore.metrics.metric import ANY_GRID, Table

EJECTION = "ejection_fraction"
_SIDES = ("reference", "prediction")
_PARTS = ("ef", "largest", "smallest", "largest_frame", "smallest_frame")
_COLUMNS = ("method", "case", "structure", "ef_error", *(f"{side}_{part}" for part in _PARTS for side in _SIDES))


def _volumes(pair: Pair) -> list[Row]:
    """Without a spacing, voxels give the same fraction."""
    size = 1.0 if isnan(pair.grid.voxel_volume) else pair.grid.voxel_volume
    return [{"reference": pair.sizes.reference * size, "prediction": pair.sizes.prediction * size}]


VOLUME_CURVE = Table("volume_curve", _SIDES, _volumes, ANY_GRID)


def with_frame_column(sheet: Sheet, facts: Mapping[str, CaseFacts]) -> Sheet:
    """While a run is put together, a frame goes by its title. Its sheets have the case and the frame apart."""
    rows = []
    for row in sheet.rows:
        case, frame = facts[str(row["case"])].frame_of or (row["case"], None)
        rows.append({"method": row["method"], "case": case, "frame": frame} | row | {"case": case})
    return Sheet((*sheet.columns[:2], "frame", *sheet.columns[2:]), rows)


def ejection_sheet(volumes: Sheet) -> Sheet:
    """From the rows of VOLUME_CURVE. Frames in which the reference lacks a structure were not drawn, and stay out."""
    curves: dict[tuple[Cell, Cell, Cell], list[Row]] = {}
    for row in volumes.rows:
        if row["reference"]:
            curves.setdefault((row["method"], row["case"], row["structure"]), []).append(row)
    rows = []
    for (method, case, structure), curve in curves.items():
        if len(curve) > 1:
            row = {"method": method, "case": case, "structure": structure}
            row |= _ejection(curve, "reference") | _ejection(curve, "prediction")
            row["ef_error"] = number_in(row, "prediction_ef") - number_in(row, "reference_ef")
            rows.append({column: row[column] for column in _COLUMNS})
    return Sheet(_COLUMNS, rows)


def _ejection(curve: list[Row], side: str) -> Row:
    """In percent, between the side's own largest and smallest frames."""
    volumes = [number_in(row, side) for row in curve]
    largest, smallest = max(volumes), min(volumes)
    fraction = 100 * (largest - smallest) / largest if largest else nan
    frames = (curve[volumes.index(volume)]["frame"] for volume in (largest, smallest))
    return {f"{side}_{part}": cell for part, cell in zip(_PARTS, (fraction, largest, smallest, *frames), strict=True)}
