"""The table of scores, which storage, statistics, the terminal and the report all read.

- `method`: the name given as `NAME=PATH`, or else the folder's or the file's.
- `case`: the reference's file name without its extension. It is text, so read `007` with `dtype={"case": str}`.
- `frame`, `seed`, `fold`: only where the inputs have them. Frames count from 0, and the others are text.
- `structure`: the name that the file or you gave, or else the label number.
- `region`: only with `--regions`. `whole` is the structure as a whole.
- `label`: the reference's label value, if it has one.
- `status`: `ok`, `missed`, `spurious`, `error`, `absent`, `unpaired`, `not-drawn` or `bad-reference`.
- One column for each metric.
- `tolerance`: that of `nsd` and `boundary_f1`.
- `unit`: that of distances, which is `mm`, or `px` for a 2D image with no spacing.
- `convention`: the preset, and any part that was changed.

Numbers are written in full precision. `inf` is a real value, and an empty cell is undefined; `--format json` writes
these as `"inf"` and `null`. Files are UTF-8. Text that starts with `=`, `+`, `-` or `@` gets an apostrophe before it,
so that a spreadsheet does not run it. `load_run` removes that again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
from immutabledict import immutabledict
from numpy.typing import NDArray

from segscore.base.lazy import Remembering, lazy
from segscore.base.sheet import Sheet
from segscore.base.types import Bools, Cell, Floats, Ints, Row
from segscore.base.wording import counted
from segscore.cases.case_notes import CaseFacts
from segscore.cases.frames import scan_title
from segscore.measures.pair import Status
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.metrics.user_metrics import declaration_of, declared_metric
from segscore.protocol.schema import Protocol

if TYPE_CHECKING:
    import pandas as pd

KEY_COLUMNS = ("method", "case", "structure")
OTHER_COLUMNS = (
    *KEY_COLUMNS,
    "frame",
    "seed",
    "fold",
    "region",
    "label",
    "status",
    "tolerance",
    "unit",
    "convention",
)  # than metrics
WHOLE_COLUMNS = ("frame", "label")  # of whole numbers that may be missing
STATUSES: tuple[str, ...] = get_args(Status)
FAILED = ("missed", "spurious", "error")
REFUSED = ("error", "bad-reference")  # a finding says why
CLINIC_TITLES = immutabledict({"nsd": "Surface Dice", "assd": "Mean distance to agreement"})
UNSCORED = ("unpaired", "not-drawn", "bad-reference")  # there is no reference to score against
NO_REFERENCE_REASONS = {"not-drawn": "Not drawn in the reference", "bad-reference": "Unreadable in the reference"}
Key = tuple[str, str, str]  # method, case, structure


class Contour(NamedTuple):
    case: str
    structure: str


class Scores(Remembering):
    """One row per method, case and structure, held as columns.

    Attributes
    ----------
    columns
        The names of the columns, as in `results.csv`.
    rows
        One dictionary per row. Unlike `to_frame`, this does not load pandas.
    """

    def __init__(
        self,
        sheet: Sheet,
        metric_names: Sequence[str],
        ndim: int,
        user_metrics: Sequence[Metric] = (),
        titles: Mapping[str, str] = immutabledict(),
    ) -> None:
        self.columns, self.ndim, self._titles = sheet.columns, ndim, titles
        self.metric_names = [name for name in metric_names if name in sheet.columns]
        self.user_metrics = tuple(user_metrics)
        self._cells = {column: [row[column] for row in sheet.rows] for column in sheet.columns}

    @staticmethod
    def of_run(
        sheet: Sheet, protocol: Protocol, facts: Mapping[str, CaseFacts], user_metrics: Sequence[Metric] = ()
    ) -> "Scores":
        ndim = 3 if any(own.ndim == 3 for own in facts.values()) else 2
        # Without their functions, which may hold anything.
        declared = [declared_metric(declaration_of(metric)) for metric in user_metrics]
        titles = CLINIC_TITLES if protocol.clinical.wording == "radiotherapy" else immutabledict()
        return Scores(sheet, protocol.metrics, ndim, declared, titles)

    def with_sheet(self, sheet: Sheet) -> "Scores":
        return Scores(sheet, self.metric_names, self.ndim, self.user_metrics, self._titles)

    def with_rows(self, rows: Iterable[Row]) -> "Scores":
        """Other rows under the same columns."""
        return self.with_sheet(Sheet(self.columns, list(rows)))

    def __len__(self) -> int:
        return len(self._cells["status"])

    def __repr__(self) -> str:
        return f"<segscore.Scores: {counted(len(self), 'row')} of {', '.join(self.columns)}>"

    @lazy
    def rows(self) -> list[Row]:
        return [dict(zip(self.columns, cells, strict=True)) for cells in zip(*self._cells.values(), strict=True)]

    def to_frame(self) -> "pd.DataFrame":
        """The rows of `results.csv`, as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self._cells).astype({name: "Int64" for name in WHOLE_COLUMNS if name in self._cells})

    def cells(self, column: str) -> Sequence[Cell]:
        """In the column of cases, each frame of a time series is a scan of its own."""
        return self._scans if column == "case" else self._cells[column]

    @lazy
    def _scans(self) -> Sequence[Cell]:
        if "frame" not in self._cells:
            return self._cells["case"]
        return list(map(scan_title, map(str, self._cells["case"]), self._cells["frame"]))

    def numbers(self, column: str) -> Floats:
        """A column in which an undefined cell is NaN."""
        return self.derived(Scores._numbers, column)

    def _numbers(self, column: str) -> Floats:
        return np.array(self._cells[column], float)

    def names(self, column: str) -> list[str]:
        """The distinct values of a text column, in the order of the rows."""
        return self.derived(Scores._coded, column)[0]

    def codes(self, column: str) -> Ints:
        """Each row's position among `names(column)`."""
        return self.derived(Scores._coded, column)[1]

    def _coded(self, column: str) -> tuple[list[str], Ints]:
        cells = [WHOLE] * len(self) if column == "region" and not self.has_regions else self.cells(column)
        known, codes = numbered(cells)
        return ["" if name is None else str(name) for name in known], codes

    @property
    def scan_word(self) -> str:
        """What each of `names("case")` is."""
        return "frame" if "frame" in self._cells else "case"

    @property
    def has_regions(self) -> bool:
        return "region" in self._cells

    @lazy
    def status(self) -> NDArray[np.str_]:
        return np.array(self._cells["status"])

    @lazy
    def failed(self) -> Bools:
        return np.isin(self.status, FAILED)

    @lazy
    def whole(self) -> Bools:
        """The rows of whole structures, as opposed to regions."""
        return np.array([name == WHOLE for name in self.names("region")], bool)[self.codes("region")]

    @lazy
    def scored(self) -> Bools:
        """The rows that summaries count: whole structures, found or failed."""
        return self.whole & np.isin(self.status, ("ok", *FAILED))

    @lazy
    def position(self) -> dict[Key, int]:
        """Where each whole structure's row is."""
        return {self.key(row): row for row in np.flatnonzero(self.whole).tolist()}

    def key(self, row: int) -> Key:
        return str(self._cells["method"][row]), *self.contour(row)

    def contour(self, row: int) -> Contour:
        return Contour(str(self._scans[row]), str(self._cells["structure"][row]))

    @property
    def metrics(self) -> list[Metric]:
        return [self.metric(name) for name in self.metric_names]

    def metric(self, name: Cell) -> Metric:
        metric = find_metric(str(name), self.user_metrics)
        return replace(metric, title=self._titles[metric.name]) if metric.name in self._titles else metric

    @lazy
    def length_unit(self) -> str:
        """A case whose reference is unreadable has none."""
        return " or ".join(sorted(filter(None, self.names("unit"))))

    def unit(self, metric: Metric) -> str:
        """The unit of a metric's values in this run, as it is shown."""
        if metric.unit == "length":
            return self.length_unit
        if metric.unit == "volume" and not metric.of_user:
            return "ml" if self.ndim == 3 else f"{self.length_unit}²"
        return "" if metric.unit == "count" else metric.unit


def numbered(keys: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct keys in order of appearance, and each key's place among them."""
    places: dict[Any, int] = {}
    numbers = np.array([places.setdefault(key, len(places)) for key in keys], np.int64)
    return list(places), numbers


def key_of(row: Row) -> Key:
    return str(row["method"]), scan_of(row), str(row["structure"])


def scan_of(row: Row) -> str:
    """The row's case, with its frame if it has one."""
    return scan_title(str(row["case"]), row.get("frame"))


def is_whole(row: Row) -> bool:
    """Whether the row is about a whole structure, as opposed to a region of it."""
    return row.get("region", WHOLE) == WHOLE
