"""A run's rows as arrays of shape (method, part, case), under its rules for empty masks."""

from collections.abc import Iterator, Mapping
from copy import copy
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.estimates import mean_of
from segscore.base.types import Bools, Floats, Row
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.runs.result import Result
from segscore.runs.scores import FAILED, STATUSES, UNSCORED, numbered

OVERALL = "mean over structures"  # the `structure` of the rows that average all others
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


def _worst(metric: Metric) -> float:
    return metric.failure if metric.failure is not None else inf if metric.better == "lower" else 0.0


class ScoreCube:
    """Where two or more structures occur in a reference, the last part is the mean over those."""

    def __init__(self, run: Result, patients: Mapping[str, str] | None = None) -> None:
        self.run, self.scores, self.settings = run, run.results, run.protocol.statistics
        scores = run.results
        self.metrics = scores.metrics
        self.part_columns = ("structure", "region") if scores.has_regions else ("structure",)
        self.methods, self.cases = scores.names("method"), scores.names("case")
        structures, regions = scores.names("structure"), scores.names("region")
        part_codes, by_part = numbered((scores.codes("structure") * len(regions) + scores.codes("region")).tolist())
        self.measured_parts = [
            Part(structures[code // len(regions)], regions[code % len(regions)]) for code in part_codes
        ]
        self._rows = np.full((len(self.methods), len(part_codes), len(self.cases)), _NO_ROW)
        self._rows[scores.codes("method"), by_part, scores.codes("case")] = range(len(scores))
        status_codes = np.array([STATUSES.index(status) for status in scores.names("status")], np.int8)
        self._statuses = np.append(status_codes[scores.codes("status")], _NO_ROW)
        self._patients = numbered([patients[case] if patients else run.patient_of(case) for case in self.cases])[1]
        diagonals = {case: facts.diagonal for case, facts in run.facts.items() if facts.diagonal}
        self._largest_diagonal = max(diagonals.values(), default=inf)
        self._diagonals = np.array([diagonals.get(case, self._largest_diagonal) for case in self.cases])

        # A structure that no reference holds would leave the mean with the one file that predicts it.
        held = (self.is_any("ok", "missed") | (self.is_any("error") & (self.reference_volumes() != 0))).any((0, 2))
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

    def column(self, name: str) -> Floats:
        """A column of the results as it stands, without the overall part."""
        return np.take(np.append(self.scores.numbers(name), np.nan), self._rows)

    def reference_volumes(self) -> Floats:
        """(part, case), from whichever method's row has it."""
        return np.asarray(np.fmax.reduce(self.column("reference_volume_ml"), axis=0))

    def is_any(self, *statuses: str, overall: bool = False) -> Bools:
        """Which rows have one of these statuses. The overall part has its case's worst."""
        status = self._statuses[self._rows]
        if overall and self.averaged:
            worst = np.full_like(status[:, :1], _NO_ROW)
            for code in map(STATUSES.index, ("absent", "ok", "spurious", "missed", "error")):
                worst[(status[:, self.averaged] == code).any(1, keepdims=True)] = code
            status = np.concatenate([status, worst], axis=1)
        return np.asarray(np.take([name in statuses for name in STATUSES] + [False], status))

    def penalties(self) -> Floats:
        """For each row, the distance that stands for infinity in a mean; NaN where failures are excluded."""
        policy = self.run.protocol.empty
        if policy.failed != "diagonal":
            return np.full(self._rows.shape, policy.penalty or np.nan)
        # A lost file brings an `absent` row into the mean, which a small image's diagonal could lower.
        brought_in = self.is_any("error") & (self.reference_volumes() == 0)
        return np.where(brought_in, self._largest_diagonal, self._diagonals)

    def values(self, metric: Metric) -> Values:
        """The scores that summaries use. The overall part is a mean, and so holds penalties."""
        exact, policy = self.column(metric.name), self.run.protocol.empty
        if metric.better:
            applies = self._applies(metric)
            # A metric that works out its own failure value leaves it undefined where it does not apply.
            failures = ("error",) if metric.on_failure else FAILED
            unvalued = np.isnan(exact) & self.is_any(*failures)
            exact[applies & unvalued] = _worst(metric)
            exact[applies & self.is_any("absent")] = metric.perfect
        elif not takes_penalty(metric):
            exact[np.isinf(exact)] = np.nan  # such as the RVD of an empty reference, which has none
        exact[self.is_any(*UNSCORED)] = np.nan
        if policy.absent == "exclude":
            exact[self.is_any("absent")] = np.nan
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

    def _applies(self, metric: Metric) -> Bools:
        """(part, 1): false where a structure was measured and never has this metric, as a liver has no tumour stage."""
        defined = ~np.isnan(self.column(metric.name)).all((0, 2))
        return np.asarray(defined | ~self.is_any("ok", "missed", "spurious").any((0, 2)))[:, None]

    def contest(self, metric: Metric) -> tuple[Values, Bools]:
        """The scores for comparing methods, and which rows are `absent`: perfect, but no contest among themselves."""
        idle = self.is_any("absent", overall=True) & (self.run.protocol.empty.absent == "exclude")
        return Values(*(np.where(idle, metric.perfect, side) for side in self.values(metric))), idle

    @property
    def scored_structures(self) -> list[str]:
        """Without those that are only ever unscored or absent."""
        scored = np.flatnonzero(self.is_any("ok", "missed", "spurious").any((0, 2)))
        return list(dict.fromkeys(self.measured_parts[place].structure for place in scored))

    @property
    def patient_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self._patients)))

    @property
    def repeated(self) -> bool:
        """Whether any patient has several cases."""
        return self.patient_count < len(self.cases)

    @np.errstate(invalid="ignore")
    def by_patient(self, values: Floats) -> Floats:
        """Each patient's mean over their cases, along the last axis."""
        if not self.repeated:
            return values
        order = np.argsort(self._patients, kind="stable")
        firsts = np.unique(self._patients[order], return_index=True)[1]
        present = ~np.isnan(values[..., order])
        total = np.add.reduceat(np.where(present, values[..., order], 0), firsts, axis=-1)
        return np.asarray(np.where(np.isnan(total), -inf, total) / np.add.reduceat(present * 1, firsts, axis=-1))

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
