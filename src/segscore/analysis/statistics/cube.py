"""A run's rows as arrays of shape (method, part, case), under its rules for empty masks.

- In means, the distances of found structures are capped at the diagonal or the penalty too. Otherwise a miss could
  score better than they do.
- The diagonal is that of the reference's image, or of the scan if `--image` gives a larger one. No prediction changes
  it. A 3D SEG, Slicer file or structure set does not say how large its scan is, so without one the diagonal is at least
  500 mm. So is that of a reference with an identity affine under `--same-grid`.
- A `spurious` row takes the run's largest diagonal, and so does an `error` row whose reference is empty. Such a case
  would otherwise have been left out, so a small image's diagonal could lower the mean.
- A metric that is infinite on failure but is no distance, such as RAVD or a Betti error, has no penalty. One failure
  makes its mean infinite, so read its median and `mean_ok`.
- Signed and one-sided metrics, such as RVD, show their counts of failures, and are neither tested nor ranked.
- Counts and volumes that are not ranked, such as `lesions_false`, are averaged over all scans. A scan that is rightly
  empty counts with its 0, whatever `empty.absent` says.
- A figure of the reference alone, such as `reference_diameter`, is the same for every method. Unless it is a count or a
  volume, it covers the cases whose reference holds the structure.
- `unpaired`, `not-drawn` and `bad-reference` rows are left out. So are undefined scores, such as the RVD of an empty
  reference.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.estimates import group_means, mean_of
from segscore.base.types import Bools, Floats, Row
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result
from segscore.runs.scores import FAILED, UNSCORED, numbered

OVERALL = "mean over structures"  # the `structure` of the rows that average all others
UNKNOWN_CONVENTION = "unknown"  # marks the rows that were imported, and not measured
_BY_GRAVITY = ("", *UNSCORED, "absent", "ok", "spurious", "missed", "error")  # the first stands for no row
_NO_ROW = -1


class Part(NamedTuple):
    """What one series of scores is about."""

    structure: str
    region: str = WHOLE


class Values(NamedTuple):
    """One metric's scores. NaN marks what stays out."""

    exact: Floats  # with infinities, for medians and ranks
    penalised: Floats  # for means


def takes_penalty(metric: Metric) -> bool:
    """Whether a failure is an infinite distance, for which a finite one can stand."""
    return metric.unit == "length" and metric.failure == inf


def is_tally(metric: Metric) -> bool:
    """Whether it is a plain count or volume, of which a scan with two empty masks has as true a value as any."""
    return not metric.better and metric.unit in ("count", "volume")


def worst_score(metric: Metric) -> float:
    return metric.failure if metric.failure is not None else inf if metric.better == "lower" else 0.0


class ScoreCube:
    """Where two or more structures occur in a reference, the last part is the mean over those.

    The seeds of a method are one method here: a case has the mean of their scores, and the worst of their statuses.
    """

    def __init__(self, run: Result, patients: Mapping[str, str] | None = None) -> None:
        self.run, self.scores, self.settings = run, run.results, run.protocol.statistics
        scores = run.results
        self.metrics = scores.metrics
        self.part_columns = ("structure", "region") if scores.has_regions else ("structure",)
        self.method_of = methods_of_seeds(scores)  # by the name in the run's rows
        self.methods, self._method_codes = numbered(list(self.method_of.values()))
        self.cases = scores.names("case")
        structures, regions = scores.names("structure"), scores.names("region")
        part_codes, by_part = numbered((scores.codes("structure") * len(regions) + scores.codes("region")).tolist())
        self.measured_parts = [
            Part(structures[code // len(regions)], regions[code % len(regions)]) for code in part_codes
        ]
        self._rows = np.full((len(self.method_of), len(part_codes), len(self.cases)), _NO_ROW)
        self._rows[scores.codes("method"), by_part, scores.codes("case")] = range(len(scores))
        gravities = np.array([_BY_GRAVITY.index(status) for status in scores.names("status")], np.int8)
        self._gravities = np.append(gravities[scores.codes("status")], np.int8(0))
        self._is_imported = np.zeros(len(self.method_of), bool)
        self._is_imported[scores.codes("method")] = [name == UNKNOWN_CONVENTION for name in scores.cells("convention")]
        self._patients = numbered([patients[case] if patients else run.patient_of(case) for case in self.cases])[1]
        diagonals = {case: facts.diagonal for case, facts in run.facts.items() if facts.diagonal}
        self._largest_diagonal = max(diagonals.values(), default=inf)
        self._diagonals = np.array([diagonals.get(case, self._largest_diagonal) for case in self.cases])

        # A structure that no reference holds would leave the mean with the one file that predicts it.
        held = (self.is_any("ok", "missed") | (self.is_any("error") & (self.reference_volumes() != 0))).any((0, 2))
        if run.protocol.empty.absent == "perfect":  # then every method has a score of each that was asked for
            asked_for = {selection.title for selection in run.protocol.scored_labels}
            held |= [part.structure in asked_for for part in self.measured_parts]
        averaged = [index for index, part in enumerate(self.measured_parts) if held[index] and part.region == WHOLE]
        self.averaged = averaged if len(averaged) > 1 else []
        self.parts = [*self.measured_parts, Part(OVERALL)] if self.averaged else self.measured_parts

    def restricted(self, chosen: Bools) -> "ScoreCube":
        """Only these cases of each structure. `chosen` broadcasts to (part, case), without the overall part."""
        chosen = np.broadcast_to(chosen, self._rows.shape[1:])
        kept, other = np.asarray(chosen.any(0)), copy(self)
        other._diagonals = self._diagonals[kept]
        other.cases = [case for case, keep in zip(self.cases, kept, strict=True) if keep]
        other._rows, other._patients = np.where(chosen, self._rows, _NO_ROW)[..., kept], self._patients[kept]
        return other

    def seeds_apart(self) -> "ScoreCube":
        """With each seed as a method of its own."""
        other = copy(self)
        other.method_of = {name: name for name in self.method_of}
        other.methods, other._method_codes = numbered(list(self.method_of))
        return other

    @property
    def has_seeds(self) -> bool:
        """Whether any method has several."""
        return len(self.methods) < len(self.method_of)

    @property
    def seeds_by_method(self) -> Bools:
        """(method, method of the run's rows): which are its seeds."""
        return np.asarray(np.arange(len(self.methods))[:, None] == self._method_codes)

    @property
    def imported(self) -> list[str]:
        """The methods whose scores were brought along."""
        return [self.methods[code] for code in np.unique(self._method_codes[self._is_imported])]

    def over_seeds(self, values: Floats) -> Floats:
        """Each method's mean, from a first axis that has the methods of the run's rows."""
        return group_means(values, self._method_codes, axis=0) if self.has_seeds else values

    def column(self, name: str) -> Floats:
        """A column of the results as it stands, without the overall part."""
        return self.over_seeds(np.take(np.append(self.scores.numbers(name), np.nan), self._rows))

    def reference_volumes(self) -> Floats:
        """(part, case), from whichever method's row has it."""
        return np.asarray(np.fmax.reduce(self.column("reference_volume_ml"), axis=0))

    def is_any(self, *statuses: str, overall: bool = False) -> Bools:
        """Which rows have one of these statuses. The overall part has its case's worst."""
        gravity = self._gravities[self._rows]
        if self.has_seeds:
            gravity = np.stack([gravity[is_own].max(0) for is_own in self.seeds_by_method])
        if overall and self.averaged:
            worst = gravity[:, self.averaged].max(1, keepdims=True)
            gravity = np.concatenate([gravity, np.where(worst < _BY_GRAVITY.index("absent"), 0, worst)], axis=1)
        return np.asarray(np.take([name in statuses for name in _BY_GRAVITY], gravity))

    def lacks(self, metric: Metric) -> Bools:
        """(method, 1, 1): the imported methods that came without this metric."""
        is_imported = np.isin(self.methods, self.imported)
        return np.asarray(is_imported & np.isnan(self.column(metric.name)).all((1, 2)))[:, None, None]

    @property
    def is_brought_in(self) -> Bools:
        """The failures that bring an `absent` row into the mean, which a small image's diagonal could lower."""
        return np.asarray(self.is_any("spurious") | (self.is_any("error") & (self.reference_volumes() == 0)))

    def penalties(self) -> Floats:
        """For each row, the distance that stands for infinity in a mean; NaN where failures are excluded."""
        policy = self.run.protocol.empty
        if policy.failed != "diagonal":
            return np.full((len(self.methods), *self._rows.shape[1:]), policy.penalty or np.nan)
        return np.where(self.is_brought_in, self._largest_diagonal, self._diagonals)

    def values(self, metric: Metric) -> Values:
        """The scores that summaries use. The overall part is a mean, and so holds penalties."""
        if self.has_seeds:
            return Values(*map(self.over_seeds, self.seeds_apart().values(metric)))
        exact, policy = self._scores(metric), self.run.protocol.empty
        penalised = exact
        if policy.failed == "exclude":
            penalised = np.where(np.isinf(exact) & (exact != metric.perfect), np.nan, exact)
        elif takes_penalty(metric):
            # Found structures are capped too, or a miss would beat one that lies beyond the penalty.
            penalised = np.minimum(exact, self.penalties())
        if not self.averaged:
            return Values(exact, penalised)
        overall = mean_of(penalised[:, self.averaged], axis=1)[:, None]
        unexcluded = mean_of(exact[:, self.averaged], axis=1)[:, None] if policy.failed == "exclude" else overall
        return Values(np.concatenate([exact, unexcluded], axis=1), np.concatenate([penalised, overall], axis=1))

    def _scores(self, metric: Metric) -> Floats:
        """(method, part, case): the rows' values, with those that failures and empty masks stand for."""
        exact = self.column(metric.name)
        if metric.better:
            applies = self._applies(metric) & ~self.lacks(metric)
            # A metric that works out its own failure value leaves it undefined where it does not apply.
            failures = ("error",) if metric.on_failure else FAILED
            unvalued = np.isnan(exact) & self.is_any(*failures)
            exact[applies & unvalued] = worst_score(metric)
            exact[applies & self.is_any("absent")] = metric.perfect
        elif not takes_penalty(metric):
            exact[np.isinf(exact)] = np.nan  # such as the RVD of an empty reference, which has none
        if metric.is_of_reference:
            # Which cases count must not depend on what a method predicts, nor on whether its file could be read.
            exact = np.where(np.isnan(exact), np.fmax.reduce(exact, axis=0), exact)
            if not is_tally(metric):
                exact[:, self.reference_volumes() == 0] = np.nan
        elif self.run.protocol.empty.absent == "exclude" and not is_tally(metric):
            exact[self.is_any("absent")] = np.nan
        exact[self.is_any(*UNSCORED, "")] = np.nan
        return exact

    def _applies(self, metric: Metric) -> Bools:
        """(part, 1): false where a structure was measured and never has this metric, as a liver has no tumour stage."""
        defined = ~np.isnan(self.column(metric.name)).all((0, 2))
        return np.asarray(defined | ~self.is_any("ok", "missed", "spurious").any((0, 2)))[:, None]

    def contest(self, metric: Metric) -> tuple[Values, Bools]:
        """The scores for comparing methods, and which rows are `absent`: perfect, but no contest among themselves."""
        is_excluded = self.run.protocol.empty.absent == "exclude"
        idle = self.is_any("absent", overall=True) & is_excluded & ~self.lacks(metric)
        if self.has_seeds:
            return Values(*map(self.over_seeds, self.seeds_apart().contest(metric)[0])), idle
        return Values(*(np.where(idle, metric.perfect, side) for side in self.values(metric))), idle

    @property
    def scored_structures(self) -> list[str]:
        """Without those that are only ever unscored or absent."""
        scored = np.flatnonzero(self.is_any("ok", "missed", "spurious").any((0, 2)))
        return list(dict.fromkeys(self.measured_parts[place].structure for place in scored))

    @property
    def leading_part(self) -> Part:
        """What stands for the whole run: the mean over structures, or else the one structure that a reference holds."""
        if self.averaged:
            return self.parts[-1]
        held = np.flatnonzero(self.is_any("ok", "missed").any((0, 2)))
        return Part(self.parts[held[0] if len(held) else 0].structure)

    @property
    def patient_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self._patients)))

    @property
    def repeated(self) -> bool:
        """Whether any patient has several cases."""
        return self.patient_count < len(self.cases)

    def by_patient(self, values: Floats) -> Floats:
        """Each patient's mean over their cases, along the last axis."""
        return group_means(values, self._patients) if self.repeated else values

    def limit_for(self, metric: Metric) -> float | None:
        """Summaries give the share of cases that are better than this."""
        limits = {self.scores.metric(name).name: limit for name, limit in self.settings.limits.items()}
        return limits.get(metric.name)

    def part_cells(self, part: Part) -> Row:
        return dict(zip(self.part_columns, part, strict=False))


def cells_of(columns: Mapping[str, NDArray[Any]]) -> Iterator[Row]:
    """Arrays of one shape as rows of plain numbers, in C order."""
    for cells in zip(*(array.ravel().tolist() for array in columns.values()), strict=True):
        yield dict(zip(columns, cells, strict=True))
