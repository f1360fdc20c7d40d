"""Scoring one case. `score_case` is all that a thread, a process or a cluster worker runs."""

from collections.abc import Callable, Sequence
from math import nan
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.threads import map_in_threads
from segscore.base.types import Row
from segscore.cases.case_notes import case_notes
from segscore.cases.decode_values import Rules
from segscore.cases.manifest import Case
from segscore.cases.prepare import NO_GRID, PreparedCase, PreparedMethod, prepare_variants
from segscore.masks.mask import Mask
from segscore.measures import hotspots, surface_parts
from segscore.measures.pair import Match, Pair
from segscore.measures.regions import WHOLE, region_pairs
from segscore.metrics.metric import ANY_GRID, Metric, Table
from segscore.metrics.registry import USER_METRICS, find_metric
from segscore.metrics.slices import SLICES
from segscore.metrics.user_metrics import MetricError
from segscore.protocol.schema import Protocol
from segscore.runs.case_result import CaseResult, Sketch
from segscore.runs.official_cells import official_cells, official_findings
from segscore.runs.time_series import VOLUME_CURVE
from segscore.surfaces.measure import RUNS_PER_THREAD

if TYPE_CHECKING:
    from segscore.challenges.challenge import Challenge

HOTSPOTS = Table("hotspots", hotspots.COLUMNS, hotspots.hotspot_rows, ANY_GRID)
SIGNED_DISTANCES = Table("signed_distances", surface_parts.COLUMNS, surface_parts.part_rows, ANY_GRID)
# Of `RUNS_PER_THREAD`. Where structures are smaller on average, threads wait for each other longer than they save.
MIN_SHARE_FOR_THREADS = 0.1
# A larger prediction, such as noise, does not keep its surface once it is scored. A whole body has about 150,000 runs.
MAX_KEPT_RUNS = 250_000
BLANK = Match("", None, Mask.empty(), Mask.empty())
Value = TypeVar("Value")


class Scoring(Struct, frozen=True):
    """What is to be measured. It can be sent to a worker that has loaded no plugin."""

    protocol: Protocol
    user_metrics: tuple[Metric, ...]
    strict: bool = False  # whether refused input raises, instead of giving error rows
    with_hotspots: bool = False
    with_signed_distances: bool = False
    variants: tuple[Protocol, ...] = ()  # further protocols, which read the files as the first does

    @staticmethod
    def of(
        protocol: Protocol, *, strict: bool = False, with_hotspots: bool = False, with_signed_distances: bool = False
    ) -> "Scoring":
        named = dict.fromkeys([*protocol.metrics, *protocol.statistics.limits])
        user_metrics = tuple(USER_METRICS[name] for name in named if name in USER_METRICS)
        return Scoring(
            protocol,
            user_metrics,
            strict=strict,
            with_hotspots=with_hotspots,
            with_signed_distances=with_signed_distances,
        )

    @property
    def protocols(self) -> tuple[Protocol, ...]:
        return self.protocol, *self.variants

    def under(self, protocol: Protocol, *variants: Protocol) -> "Scoring":
        return replace(self, protocol=protocol, variants=variants)

    def metrics(self) -> list[Metric]:
        return [find_metric(name, self.user_metrics) for name in self.protocol.metrics]

    def challenge(self) -> "Challenge | None":
        if self.protocol.challenge is None:
            return None
        from segscore.challenges.registry import find_challenge

        return find_challenge(self.protocol.challenge, self.metrics())

    def tables(self, metrics: Sequence[Metric]) -> list[Table]:
        tables = {metric.table.name: metric.table for metric in metrics if metric.table}
        is_asked_for = {HOTSPOTS: self.with_hotspots, SIGNED_DISTANCES: self.with_signed_distances}
        return [*(table for table, is_asked in is_asked_for.items() if is_asked), *tables.values()]


def score_case(case: Case, scoring: Scoring, rules: Rules | None = None, jobs: int = 1) -> list[CaseResult]:
    """One result for each protocol, and so on for each frame of a time series."""
    prepared = prepare_variants(case, scoring.protocols, rules, jobs)
    return [score_prepared(own, scoring.under(protocol), jobs) for protocol, own in prepared]


def score_prepared(prepared: PreparedCase, scoring: Scoring, jobs: int) -> CaseResult:
    metrics = scoring.metrics()
    wanted_tables = scoring.tables(metrics) if prepared.frame_of is None else [*scoring.tables(metrics), VOLUME_CURVE]
    scorer = _Scorer(prepared, scoring.protocol, metrics, wanted_tables, jobs, scoring.challenge())
    rows: list[Row] = []
    tables: dict[str, list[Row]] = {table.name: [] for table in scorer.tables}
    methods, blanks, noticed = {}, {}, {}
    for method, own in prepared.methods.items():
        if scoring.strict:
            own.require_scorable()
        try:
            structures = scorer.structures(method, own)
        except InputError as error:  # such as a distance on a grid without a spacing
            if scoring.strict or isinstance(error, MetricError):
                raise
            own = own.refused(error.text)
            structures = scorer.structures(method, own)
        for scored in structures:
            rows += scored.rows
            for name, detail_rows in scored.tables.items():
                tables[name] += detail_rows
        methods[method], blanks[method] = own, scorer.blank(method, own)
        noticed[method] = [finding for scored in structures for finding in scored.findings]
        noticed[method] += official_findings(scorer.challenge, own, scoring.protocol)
    prepared = replace(prepared, methods=methods)
    sketch = None if prepared.case.is_on_disk else Sketch(prepared)
    return CaseResult(notes=case_notes(prepared, noticed), rows=rows, tables=tables, blanks=blanks, sketch=sketch)


class _Scored(NamedTuple):
    """One structure of one method."""

    rows: list[Row]  # the whole, then its regions
    tables: dict[str, list[Row]]
    findings: list[Finding]


class _Scorer(Struct, frozen=True):
    prepared: PreparedCase
    protocol: Protocol
    metrics: Sequence[Metric]
    tables: Sequence[Table]
    jobs: int
    challenge: "Challenge | None"

    def structures(self, method: str, prepared: PreparedMethod) -> list[_Scored]:
        scene, matches = prepared.scene, prepared.scene.matches
        if prepared.refusal:
            matches = tuple(match._replace(error=prepared.refusal) for match in matches)

        def score(index: int, jobs: int) -> _Scored:
            scored = self._scored(method, Pair.of(matches[index], scene, self.protocol, jobs))
            if len(matches[index].prediction.runs) > MAX_KEPT_RUNS:
                matches[index].prediction.forget_derived()
            return scored

        sizes = [len(match.reference.runs) + len(match.prediction.runs) for match in matches]
        # Slices are small however large the structure is.
        return map_by_size(score, sizes, self.jobs, self.protocol.convention.surface, in_turn=SLICES in self.tables)

    def blank(self, method: str, prepared: PreparedMethod) -> Row:
        match = BLANK._replace(error=prepared.refusal) if prepared.refusal else BLANK
        return self._row(method, Pair.of(match, prepared.scene, self.protocol))

    def _scored(self, method: str, pair: Pair) -> _Scored:
        rows = [self._row(method, pair)]
        if pair.scene.regions and not pair.match.error:
            rows += [self._row(method, part, region) for region, part in region_pairs(pair).items()]
        keys: Row = {"method": method, "case": self.prepared.title, "structure": pair.match.name}
        tables = {table.name: [keys | row for row in table.rows_of(pair)] for table in self.tables}
        return _Scored(rows, tables, pair.findings)

    def _row(self, method: str, pair: Pair, region: str = WHOLE) -> Row:
        keys: Row = {"method": method, "case": self.prepared.title}
        if self.prepared.case.companions.regions is not None or self.protocol.regions.segments:
            keys["region"] = region
        try:
            if region == WHOLE:
                return row_of(pair, keys, self.metrics) | official_cells(self.challenge, pair)
            undefined: Row = {metric.name: nan for metric in self.metrics if not metric.by_region}
            return row_of(pair, keys, [metric for metric in self.metrics if metric.by_region]) | undefined
        except MetricError as error:
            raise MetricError(f"In case {self.prepared.title}, method {method}: {error.text}") from error.__cause__


def row_of(pair: Pair, keys: Row, metrics: Sequence[Metric]) -> Row:
    """`keys` say whose pair it is."""
    row: Row = {
        "structure": pair.match.name,
        "label": pair.match.label,
        "status": pair.status,
        "tolerance": pair.tolerance,
        "unit": None if pair.grid is NO_GRID else pair.grid.unit,
        "convention": pair.convention.name,
        **keys,
    }
    for metric in metrics:
        row[metric.name] = metric.value(pair)
    return row


def map_by_size(
    work: Callable[[int, int], Value], run_counts: Sequence[int], jobs: int, surface: str, *, in_turn: bool = False
) -> list[Value]:
    """`work` on each structure, given its index and its share of the threads. The largest are begun first."""
    total = sum(run_counts)

    def with_share(index: int) -> Value:
        # A structure that is most of the work gets most of the threads.
        return work(index, max(1, round(jobs * run_counts[index] / (total or 1))))

    is_large = total > MIN_SHARE_FOR_THREADS * RUNS_PER_THREAD[surface] * len(run_counts) and not in_turn
    largest_first = sorted(range(len(run_counts)), key=run_counts.__getitem__, reverse=True)
    values = map_in_threads(with_share, largest_first, jobs if is_large else 1)
    by_index = dict(zip(largest_first, values, strict=True))
    return [by_index[index] for index in range(len(run_counts))]
