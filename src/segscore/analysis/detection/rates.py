"""The rates of detection, pooled over a cohort, with intervals from resampling its patients.

The lesions of one patient are alike, so patients are resampled, each with all their scans. The intervals describe the
choice of patients, and not the spread between seeds.

Their ends are percentiles of the bootstrap samples. With few patients those lie too close, so they are taken at Φ(−t
√(n / (n − 1))) and its complement, where t is Student's quantile and n the number of patients in the denominator. A
bootstrap finds no uncertainty where nothing went wrong, so the interval is then widened to hold the one for independent
lesions. That is Wilson's for the shares and, through found / (found + missed + false), for F1, and the exact Poisson
interval for false lesions per scan. A few large lesions skew a volume, so its upper end is at least Student's for its
logarithm, but never beyond the worst patient.
"""

from collections.abc import Mapping
from itertools import groupby
from math import isnan, nan, sqrt
from typing import Literal, NamedTuple

import numpy as np

from segscore.analysis.detection.tallies import ALL_SIZES, Tallies, Tally, tallies_of
from segscore.analysis.statistics.estimates import quantiles_of, resample_counts, share_interval
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row
from segscore.protocol.statistics import StatisticsSettings
from segscore.runs.result import Result


class Rate(NamedTuple):
    """The quotient of two weighted sums of a `Tally`'s fields."""

    part: Mapping[str, int]
    whole: Mapping[str, int]
    kind: Literal["share", "f1", "count", "volume"]

    def terms(self, counts: Floats) -> list[Floats]:
        """The part and the whole, from an array whose first axis has the fields."""
        return [
            np.sum([weight * counts[Tally._fields.index(field)] for field, weight in weights.items()], axis=0)
            for weights in (self.part, self.whole)
        ]


RATES = {
    "sensitivity": Rate({"found": 1}, {"found": 1, "missed": 1}, "share"),
    "precision": Rate({"found": 1}, {"found": 1, "false": 1}, "share"),
    "f1": Rate({"found": 2}, {"found": 2, "missed": 1, "false": 1}, "f1"),
    "false_per_scan": Rate({"false": 1}, {"searched_scans": 1}, "count"),
    "missed_volume_ml": Rate({"missed_volume": 1}, {"scans": 1}, "volume"),
    "false_volume_ml": Rate({"false_volume": 1}, {"searched_scans": 1}, "volume"),
    "patient_sensitivity": Rate({"detected": 1}, {"positive": 1}, "share"),
    "patient_specificity": Rate({"cleared": 1}, {"negative": 1}, "share"),
}
_TOTALS = {
    "scans": "scans",
    "unscored_scans": "unscored_scans",
    "found": "found",
    "missed": "missed",
    "false": "false",
    "positive_patients": "positive",
    "negative_patients": "negative",
}
COLUMNS = (
    *("structure", "size", "method", "seeds", "patients", *_TOTALS),
    *(name + end for name in RATES for end in ("", "_low", "_high")),
)


def detection_sheet(run: Result, patients: Mapping[str, str] | None = None) -> Sheet:
    """One row per structure, size group and method. It is empty unless the run has a lesion metric."""
    if "lesions" not in run.details:
        return Sheet(COLUMNS, [])
    rows, settings = [], run.protocol.statistics
    for _, of_structure in groupby(tallies_of(run, patients), key=lambda own: own.structure):
        tallies = _of_occupied_sizes(list(of_structure))
        counts = np.stack([own.counts for own in tallies])
        resampled = np.concatenate([counts @ drawn for drawn in resample_counts(counts.shape[-1], settings)], axis=-1)
        rows += [_row(own, totals, settings) for own, totals in zip(tallies, resampled, strict=True)]
    return Sheet(COLUMNS, rows)


def _of_occupied_sizes(tallies: list[Tallies]) -> list[Tallies]:
    sizes = {own.size for own in tallies if any((own.of(status) > 0).any() for status in ("found", "missed", "false"))}
    return [own for own in tallies if own.size == ALL_SIZES or own.size in sizes]


def _row(tallies: Tallies, resampled: Floats, settings: StatisticsSettings) -> Row:
    """`resampled` has the total of each field in each bootstrap sample."""
    row: Row = {"structure": tallies.structure, "size": tallies.size, "method": tallies.method}
    row |= {"seeds": tallies.seeds, "patients": len(tallies.of("scans"))}
    for column, field in _TOTALS.items():
        total = round(float(tallies.of(field).sum()), 9)  # thirds of three seeds add up to whole lesions
        row[column] = int(total) if total.is_integer() else total
    for name, rate in RATES.items():
        row[name], row[f"{name}_low"], row[f"{name}_high"] = estimate(rate, tallies.counts, resampled, settings)
    return row


@np.errstate(invalid="ignore", divide="ignore")
def estimate(rate: Rate, counts: Floats, resampled: Floats, settings: StatisticsSettings) -> tuple[float, ...]:
    """The rate and its interval."""
    parts, wholes = rate.terms(counts)
    part, whole = float(parts.sum()), float(wholes.sum())
    if not whole > 0 or isnan(part):
        return nan, nan, nan
    if len(parts) < 2:
        return part / whole, nan, nan
    tail = _expanded_tail(int(np.count_nonzero(wholes)), settings.confidence)
    percentiles = quantiles_of(np.divide(*rate.terms(resampled)), tail, 1 - tail)
    # Resampling alone finds no uncertainty where all patients are alike, as when nothing was missed.
    ends = [*map(float, percentiles), *_closed_form_interval(parts, wholes, rate, settings)]
    return part / whole, min(ends), max(ends)


def _expanded_tail(patients: int, confidence: float) -> float:
    """For few patients a bootstrap's percentiles lie too close, as the normal ones do beside Student's."""
    from scipy import special  # slow to load

    count = max(patients, 2)
    return float(special.ndtr(sqrt(count / (count - 1)) * special.stdtrit(count - 1, (1 - confidence) / 2)))


def _closed_form_interval(parts: Floats, wholes: Floats, rate: Rate, settings: StatisticsSettings) -> list[float]:
    """For shares and counts, the one that holds if all lesions are independent."""
    from scipy import special

    def wilson(hits: float, trials: float) -> list[float]:
        return [float(end) for end in share_interval(np.array(hits / trials), np.array(trials), settings.confidence)]

    part, whole, tail = float(parts.sum()), float(wholes.sum()), (1 - settings.confidence) / 2
    match rate.kind:
        case "share":
            return wilson(part, whole)
        case "f1":  # it rises with the share of found lesions among the found, missed and false
            return [2 * end / (1 + end) for end in wilson(part / 2, whole - part / 2)]
        case "count":  # Poisson's
            low = special.gammaincinv(part, tail) if part else 0
            return [float(end / whole) for end in (low, special.gammaincinv(part + 1, 1 - tail))]
        case "volume":  # a few large lesions skew it: Student's upper end for its logarithm, up to the worst patient
            relative_error = np.std(parts - wholes * part / whole, ddof=1) * sqrt(len(parts)) / (part or 1)
            high = part / whole * np.exp(special.stdtrit(len(parts) - 1, 1 - tail) * relative_error)
            return [float(min(high, np.nanmax(parts / wholes)))]
