"""What is declared about a metric."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from math import inf, nan
from typing import Any, Literal, SupportsIndex

from segscore.base.findings import Finding
from segscore.base.types import Row
from segscore.masks.grid import Irregularity
from segscore.measures.pair import Pair
from segscore.metrics.citations import Citation

NUMBER = r"(\d+(?:\.\d+)?)"
ANY_GRID: tuple[Irregularity, ...] = ("sheared", "uneven")


class NotExact(Exception):
    """Raised by a metric that finds only while it measures that it has no exact meaning on an irregular grid."""


@dataclass(frozen=True)
class Table:
    """A file of the run folder with several rows per structure, written when one of its metrics is used."""

    name: str
    columns: tuple[str, ...]
    rows: Callable[[Pair], list[Row]]
    exact_on: tuple[Irregularity, ...] = ()  # as for a metric
    error_rows: Callable[[Pair], list[Row]] | None = None  # for a prediction that could not be scored

    def rows_of(self, pair: Pair) -> list[Row]:
        if pair.match.error:
            return self.error_rows(pair) if self.error_rows and pair.reference else []
        if pair.grid.irregularities.issubset(self.exact_on):
            return self.rows(pair)
        _decline(f"The table {self.name}", pair)
        return []


@dataclass(frozen=True)
class Metric:
    """A column of results."""

    name: str
    title: str
    # `length` is in the row's unit, and `volume` in millilitres or as an area in 2D. `count` is not shown.
    # Anything else, such as Gy, is shown as it stands.
    unit: str
    better: Literal["higher", "lower"] | None  # None: signed, one-sided or descriptive, and never ranked
    failure: float | None  # for missed, spurious and error rows; None: measured as usual where it can be
    definition: str
    compute: Callable[[Pair], float]
    blind_to: str = ""  # what it cannot see
    _: KW_ONLY
    formula: str = ""  # for the manual, where the definition is in words
    citation: Citation | None = None  # none for a plain count or size, and for a definition of our own
    headline: int | None = None  # its place, from 1, where only a few metrics are shown
    supplementary: bool = False  # whether a paper gives it in the table after the main one
    pooled: bool = False  # whether its mean, weighted by both volumes, is its value over all cases' voxels together
    table: Table | None = None
    by_region: bool = True  # False where a cut would change the answer
    on_failure: Callable[[Pair], float] | None = None  # instead of `failure`, where that depends on the pair
    needs: Literal["dose", "stages"] | None = None  # what a run must be given for it
    best: float | None = None  # instead of the usual perfect value, 0 or 1
    # The irregular grids on which it is exact. On any other it is left empty, for a failure as for a success.
    exact_on: tuple[Irregularity, ...] = ()
    # Set where it reads no more of a pair than this, its grid and its voxel counts. Then a batch is scored at once.
    made_of: Literal["sizes", "distances"] | None = None
    of_user: bool = False  # then nothing is known of its values but what was declared
    fingerprint: str | None = field(default=None, compare=False)  # of a user's source, where that could be read

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A built-in metric is pickled as its name, since its function may have none."""
        from segscore.metrics.registry import find_metric

        return super().__reduce_ex__(protocol) if self.of_user else (find_metric, (self.name,))

    @property
    def perfect(self) -> float:
        """The value of a prediction equal to its reference, for a ranked metric."""
        if self.best is not None:
            return self.best
        return 0.0 if self.better == "lower" else 1.0

    @property
    def is_of_reference(self) -> bool:
        """Whether the reference alone decides it."""
        return not self.of_user and (self.name.startswith("reference_") or self.name == "branches")

    def value(self, pair: Pair) -> float:
        if pair.grid.is_regular:
            return self._value(pair)
        if pair.grid.irregularities.issubset(self.exact_on):
            with suppress(NotExact):
                return self._value(pair)
        _decline(f"The metric {self.name}", pair)
        return nan

    def _value(self, pair: Pair) -> float:
        if pair.status == "ok":
            return self.compute(pair)
        if self.on_failure and pair.status != "absent":
            return self.on_failure(pair)
        if self.failure is None and pair.status != "error":
            return self.compute(pair)
        return nan if self.failure is None or pair.status == "absent" else self.failure


@dataclass(frozen=True)
class Family:
    """Metrics with a parameter in their name. `make` takes the name and the pattern's groups."""

    pattern: str
    example: str
    make: Callable[..., Metric]


def _decline(what: str, pair: Pair) -> None:
    message = (
        f"{what} has no exact meaning on a grid with {pair.grid.irregularity_text}, and is left empty. "
        "To measure it on resampled masks, pass `--set preprocessing.isotropic_mm=1`."
    )
    pair.findings.append(Finding("not-exact", "warning", message))


def ratio(part: float, whole: float) -> float:
    """A quotient that is infinite or undefined, never an error, when the whole is zero."""
    return part / whole if whole else part * inf
