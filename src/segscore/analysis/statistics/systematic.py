"""Where a method errs across patients: each part's mean signed distance, and whether it differs from 0.

A patient's scans, and a method's seeds, are averaged first. The table then has `patients`, `mean`, `sd`, the interval
from `low` to `high`, the `p` of a t-test against 0, and `p_adjusted` by Holm's method over all methods, structures and
parts. An error is `supported` if `p_adjusted` is at most `statistics.alpha`, its interval excludes 0, and it is at
least 0.1 mm. That takes six patients or more.
"""

from collections.abc import Mapping
from itertools import product
from statistics import fmean

import numpy as np

from segscore.analysis.statistics.estimates import count_of, fewest_for_interval, mean_interval, mean_of, sd_of
from segscore.analysis.statistics.hypotheses import adjusted
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row, number_of
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result
from segscore.runs.score_case import SIGNED_DISTANCES
from segscore.runs.scores import key_of

COLUMNS = (
    *("structure", "method", "part", "patients", "mean", "sd", "low", "high"),
    *("p", "p_adjusted", "supported", "unshifted"),
)
# A large cohort shows any error to differ from 0, also one that nobody could see or correct.
LEAST_ERROR_MM = 0.1

_Series = tuple[str, str, str]  # structure, method and part


def systematic_sheet(run: Result, patients: Mapping[str, str] | None = None) -> Sheet:
    """One row per structure, method and part. `patients` says whose each scan is, where the run does not."""
    by_series = _patient_means(run, patients, "signed_mm")
    if not by_series:
        return Sheet(COLUMNS, [])
    settings = run.protocol.statistics
    values = np.full((len(by_series), max(map(len, by_series.values()))), np.nan)
    for line, of_patients in zip(values, by_series.values(), strict=True):
        line[: len(of_patients)] = of_patients
    counts, means = count_of(values), mean_of(values)
    lows, highs = np.full((2, len(values)), np.nan)
    for count in np.unique(counts[counts > 1]):  # so that no series is resampled with another's patients
        lows[counts == count], highs[counts == count] = mean_interval(values[counts == count, :count], settings)
    p = np.where(counts >= fewest_for_interval(settings.confidence), _p_of_no_error(values), np.nan)
    p_adjusted = adjusted(p, "holm")
    supported = (p_adjusted <= settings.alpha) & (lows * highs > 0) & (np.abs(means) >= LEAST_ERROR_MM)
    unshifted = np.array(list(map(fmean, _patient_means(run, patients, "unshifted_mm").values())))
    cells = (own.tolist() for own in (counts, means, sd_of(values), lows, highs, p, p_adjusted, supported, unshifted))
    lines = zip(by_series, zip(*cells, strict=True), strict=True)
    rows: list[Row] = [dict(zip(COLUMNS, (*series, *own), strict=True)) for series, own in lines]
    return Sheet(COLUMNS, rows)


@np.errstate(invalid="ignore", divide="ignore")
def _p_of_no_error(values: Floats) -> Floats:
    """Student's two-sided test of each series. A rank test of a dozen patients could not survive the correction."""
    from scipy import special  # slow to load

    counts, means = count_of(values), mean_of(values)
    t = np.where(means == 0, 0, means * np.sqrt(counts) / sd_of(values))
    return np.asarray(2 * special.stdtr(counts - 1, -np.abs(t)))


def _patient_means(run: Result, patients: Mapping[str, str] | None, column: str) -> dict[_Series, list[float]]:
    """Each patient's mean over their scans and the method's seeds, in the run's order of structures and methods."""
    method_of = methods_of_seeds(run.results)
    found: dict[tuple[str, str], dict[str, dict[object, list[float]]]] = {
        key: {} for key in product(run.results.names("structure"), method_of.values())
    }
    for row in run.details[SIGNED_DISTANCES.name].rows if SIGNED_DISTANCES.name in run.details else ():
        seeded, scan, structure = key_of(row)
        by_patient = found[structure, method_of[seeded]].setdefault(str(row["part"]), {})
        patient = patients[scan] if patients else run.patient_of(scan)
        by_patient.setdefault(patient, []).append(number_of(row[column]))
    return {
        (structure, method, part): list(map(fmean, by_patient.values()))
        for (structure, method), by_part in found.items()
        for part, by_patient in by_part.items()
    }
