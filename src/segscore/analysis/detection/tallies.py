"""What each method found, missed and invented in each patient.

`compare --show detection` pools the lesions of all scans. `detection.csv` has these rates, each with its interval in
`_low` and `_high`:

- `sensitivity`: found / (found + missed).
- `precision`: found / (found + false).
- `f1`: 2 found / (2 found + missed + false).
- `false_per_scan`: false lesions / all scans, also those that are rightly empty.
- `missed_volume_ml`, `false_volume_ml`: the whole volume of the missed and of the false lesions / all scans. In 2D it
  is an area.
- `patient_sensitivity`: of the patients with a lesion, the share in whom at least one is found. A false lesion
  elsewhere does not count.
- `patient_specificity`: of the patients with no lesion on any scan, the share in whom none is predicted.

Beside them stand the counts `seeds`, `patients`, `scans`, `unscored_scans`, `found`, `missed`, `false`,
`positive_patients` and `negative_patients`. Found lesions are counted in the reference, even where one predicted lesion
finds two. A scan whose reference is unreadable, or does not outline the structure, is left out for all methods.

**Sizes.** A lesion's size is its longest diameter in 3D: that of the reference's lesion if it is found or missed, and
its own if it is false. A lesion of exactly a limit's size is in the larger group. Within a group, patient sensitivity
covers the patients who have a lesion of that size. Specificity still covers those with no lesion at all, and counts
false lesions of that size.

**Missing predictions.** Every lesion of such a scan counts as missed, and a patient without lesions counts against
specificity. The file may have held any number of false lesions, so that method's precision, F1, false lesions per scan
and false volume are `n/a`. `--set empty.failed=exclude` gives them from the other scans, which may favour it. A run of
release 0.1.0 does not list such a scan's lesions, so its other numbers are `n/a` too.

**Seeds.** Each patient's counts are averaged over the seeds, and those means are pooled. So `found` may be a fraction,
and more seeds do not pass for more patients. Whether a patient was detected is decided for each seed first.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats, Row, number_of
from segscore.masks.grid import HEADER_ROUNDING
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result
from segscore.runs.scores import UNSCORED, is_whole, key_of

ALL_SIZES = "all"


class SizeGroup(NamedTuple):
    name: str
    least: float  # of a lesion's longest diameter
    below: float

    def holds(self, lesion: Row) -> bool:
        # Ten voxels of 1 mm are 10 mm across, however the header rounded their size.
        return self.name == ALL_SIZES or self.least <= number_of(lesion["diameter_mm"]) * HEADER_ROUNDING < self.below


class Tally(NamedTuple):
    """One patient's counts. Each is NaN where it cannot be known."""

    scans: float
    unscored_scans: float
    found: float
    missed: float
    missed_volume: float
    searched_scans: float  # those in which false lesions were counted
    false: float
    false_volume: float
    positive: float  # 1 if the patient has a lesion
    detected: float  # 1 if one of those was found
    negative: float  # 1 if the patient has no lesion of any size
    cleared: float  # 1 if none was predicted either


@dataclass(frozen=True)
class Tallies:
    """Those of one method, structure and size group."""

    structure: str
    size: str
    method: str
    seeds: int
    counts: Floats  # (field of a `Tally`, patient): the mean over the seeds

    def of(self, field: str) -> Floats:
        return np.asarray(self.counts[Tally._fields.index(field)])


class _Scan(NamedTuple):
    row: Row  # of results
    lesions: Sequence[Row]

    @property
    def is_unscored(self) -> bool:
        return self.row["status"] == "error"

    @property
    def has_reference(self) -> bool:
        return bool(self.row["reference_volume_ml"])


def size_groups(cuts: Sequence[float]) -> list[SizeGroup]:
    groups = [SizeGroup(ALL_SIZES, 0, inf)]
    for least, below in pairwise([0, *sorted(set(cuts)), inf]) if cuts else ():
        if not least:
            name = f"under {below:g}"
        elif below == inf:
            name = f"{least:g} or more"
        else:
            name = f"{least:g} to {below:g}"
        groups.append(SizeGroup(name, least, below))
    return groups


def tallies_of(run: Result, patients: Mapping[str, str] | None) -> Iterator[Tallies]:
    """By structure, size group and method. `patients` says whose each scan is, where the run does not."""
    skips_unscored = run.protocol.empty.failed == "exclude"
    for structure, by_method in _scans(run, patients).items():
        for size in size_groups(run.protocol.statistics.lesion_sizes):
            for method, by_seed in by_method.items():
                tallies = [[_tally(scans, size, skips_unscored) for scans in own.values()] for own in by_seed.values()]
                yield Tallies(structure, size.name, method, len(by_seed), np.mean(tallies, axis=0).T)


_ByPatient = dict[object, list[_Scan]]


def _scans(run: Result, patients: Mapping[str, str] | None) -> dict[str, dict[str, dict[str, _ByPatient]]]:
    """By structure, method, seed and patient. Which scans count depends on the reference alone."""
    rows = [row for row in run.results.rows if is_whole(row)]
    lesions, method_of = run.details_by_key("lesions"), methods_of_seeds(run.results)
    scored = (row for row in rows if row["status"] not in UNSCORED)
    with_reference = {key_of(row)[1:] for row in scored if not isnan(number_of(row["reference_volume_ml"]))}
    # Scores that were imported come without their lesions.
    unlisted = {row["method"] for row in rows if row["status"] == "ok"} - {method for method, _, _ in lesions}
    scans: dict[str, dict[str, dict[str, _ByPatient]]] = {}
    for row in rows:
        seeded, scan, structure = key = key_of(row)
        if (scan, structure) in with_reference and seeded not in unlisted:
            by_patient = scans.setdefault(structure, {}).setdefault(method_of[seeded], {}).setdefault(seeded, {})
            patient = patients[scan] if patients else run.patient_of(scan)
            by_patient.setdefault(patient, []).append(_Scan(row, lesions.get(key, ())))
    return scans


def _tally(scans: Sequence[_Scan], size: SizeGroup, skips_unscored: bool) -> Tally:
    everything = [lesion for scan in scans for lesion in scan.lesions]
    found, missed, false = (
        [lesion for lesion in everything if lesion["status"] == status and size.holds(lesion)]
        for status in ("found", "missed", "false")
    )
    unscored = [scan for scan in scans if scan.is_unscored]
    # A lost file may have held any number of false lesions, so that every finite count could reward its loss.
    false_known = nan if unscored and not skips_unscored else 1
    # Release 0.1 did not list the lesions of a scan that it could not score.
    missed_known = nan if any(scan.has_reference and not scan.lesions for scan in unscored) else 1
    is_negative = all(lesion["status"] == "false" for lesion in everything)
    return Tally(
        scans=len(scans),
        unscored_scans=len(unscored),
        found=len(found),
        missed=missed_known * len(missed),
        missed_volume=missed_known * sum(number_of(lesion["reference_volume_ml"]) for lesion in missed),
        searched_scans=len(scans) - len(unscored),
        false=false_known * len(false),
        false_volume=false_known * sum(number_of(lesion["prediction_volume_ml"]) for lesion in false),
        positive=missed_known * bool(found or missed),
        detected=bool(found),
        negative=missed_known * is_negative,
        cleared=is_negative and not (false or unscored),
    )
