"""How well predicted volumes, diameters and ejection fractions agree with the reference's: Bland-Altman and the ICC.

`bias` is the mean of prediction − reference. `lower_limit` and `upper_limit` are Bland and Altman's: the bias ± 1.96
SD. `icc` is the intraclass correlation, McGraw and Wong's ICC(A,1): two-way, absolute agreement, single measures. A
missed or spurious structure has the volume 0 in its empty mask. `error` rows are counted and left out. A run with
vessel diameters has rows for those too, which the column `quantity` tells apart.
"""

from itertools import product
from math import isnan
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import count_of, mean_interval, mean_of, sd_of
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Ints, Row, number_in
from segscore.metrics.registry import find_metric
from segscore.protocol.tasks import VESSEL_DIAMETERS, VOLUMES
from segscore.runs.time_series import EJECTION

COLUMNS = ("n", "error", "bias", "bias_low", "bias_high", "lower_limit", "upper_limit", "icc", "icc_low", "icc_high")
# The reference's metric and the prediction's, of each quantity that a run may hold.
QUANTITIES = {"volume": VOLUMES, "vessel_diameter": VESSEL_DIAMETERS}


def agreement_sheet(cube: ScoreCube) -> Sheet:
    """One row per quantity, method and structure. A missed or spurious structure has size 0 on its empty side."""
    held = [quantity for quantity, names in QUANTITIES.items() if set(names) <= set(cube.scores.metric_names)]
    rows = [row for quantity in held for row in _quantity_rows(cube, quantity)]
    return Sheet(("method", *cube.part_columns, *COLUMNS, "unit", "quantity"), rows)


def _quantity_rows(cube: ScoreCube, quantity: str) -> list[Row]:
    names = QUANTITIES[quantity]
    measured = cube.is_any("ok", "missed", "spurious") & ~np.isnan(cube.column(names[1]))
    reference, prediction = (np.where(measured, cube.column(name), np.nan) for name in names)
    numbers = _agreement(cube, reference, prediction) | {"error": cube.is_any("error").sum(-1)}
    labels: Row = {"unit": cube.scores.unit(find_metric(names[0])), "quantity": quantity}
    return [
        {"method": method} | cube.part_cells(part) | cells | labels
        for (method, part), cells in zip(product(cube.methods, cube.measured_parts), cells_of(numbers), strict=True)
        if cells["n"]
    ]


def ejection_agreement_sheet(cube: ScoreCube) -> Sheet:
    """One row per method and structure of a run of time series, in percentage points."""
    columns = ("method", "structure", "reference_ef", "prediction_ef", *(name for name in COLUMNS if name != "error"))
    seeds, structures = cube.scores.names("method"), cube.scores.names("structure")
    scan_of_case = {cube.run.case_of(scan): place for place, scan in enumerate(cube.cases)}
    reference, prediction = np.full((2, len(seeds), len(structures), len(cube.cases)), np.nan)
    for row in cube.run.details[EJECTION].rows if EJECTION in cube.run.details else ():
        if not isnan(number_in(row, "ef_error")):
            place = seeds.index(str(row["method"])), structures.index(str(row["structure"]))
            reference[place][scan_of_case[str(row["case"])]] = row["reference_ef"]
            prediction[place][scan_of_case[str(row["case"])]] = row["prediction_ef"]
    reference, prediction = cube.over_seeds(reference), cube.over_seeds(prediction)
    means = {"reference_ef": mean_of(reference), "prediction_ef": mean_of(prediction)}
    numbers = means | _agreement(cube, reference, prediction)
    rows: list[Row] = [
        {"method": method, "structure": structure} | cells
        for (method, structure), cells in zip(product(cube.methods, structures), cells_of(numbers), strict=True)
        if cells["n"]
    ]
    return Sheet(columns, rows)


def _agreement(cube: ScoreCube, reference: Floats, prediction: Floats) -> dict[str, NDArray[Any]]:
    """Along the last axis, which holds the cube's cases."""
    gaps, confidence = prediction - reference, cube.settings.confidence
    by_patient = cube.by_patient(gaps)
    numbers: dict[str, NDArray[Any]] = {"n": count_of(by_patient), "bias": mean_of(by_patient)}
    numbers["bias_low"], numbers["bias_high"] = mean_interval(by_patient, cube.settings)
    # The limits are about single scans, whose spread a patient's mean would hide.
    reach = NormalDist().inv_cdf((1 + confidence) / 2) * sd_of(gaps)
    numbers["lower_limit"], numbers["upper_limit"] = numbers["bias"] - reach, numbers["bias"] + reach
    numbers["icc"], numbers["icc_low"], numbers["icc_high"] = icc(reference, prediction, numbers["n"], confidence)
    return numbers


@np.errstate(invalid="ignore", divide="ignore")
def icc(first: Floats, second: Floats, subjects: Ints, confidence: float) -> tuple[Floats, Floats, Floats]:
    """McGraw and Wong's ICC(A,1) for two raters, with an interval for that many independent subjects."""
    from scipy import special  # slow to load

    count, gaps = count_of(first), second - first
    between, residual = sd_of(first + second) ** 2 / 2, sd_of(gaps) ** 2 / 2
    raters = count * mean_of(gaps) ** 2 / 2
    spread = 2 * raters + (count - 2) * residual
    value = count * (between - residual) / (count * between + spread)
    odds = 2 * value / (count * (1 - value))
    rater_part, residual_part = odds * raters, (1 + odds * (count - 1)) * residual
    degrees = (rater_part + residual_part) ** 2 / (rater_part**2 + residual_part**2 / (subjects - 1))
    level = (1 + confidence) / 2
    scaled = (
        between / special.fdtri(subjects - 1, degrees, level),
        between * special.fdtri(degrees, subjects - 1, level),
    )
    low, high = (np.where(value == 1, 1, count * (side - residual) / (count * side + spread)) for side in scaled)
    return value, low, high
