"""A run's rows as QA sees them: one contour each, with its hot spots and constraints."""

from collections.abc import Callable
from dataclasses import dataclass
from math import hypot, isnan, nan, sqrt

from segscore.base.errors import InputError
from segscore.base.files import text_checksum
from segscore.base.types import Row, number_in
from segscore.cases.check_cohort import is_1_mm
from segscore.measures.places import POSITION_COLUMNS
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import VOLUMES
from segscore.runs.result import Result
from segscore.runs.scores import UNSCORED, Key, is_whole, key_of, scan_of


@dataclass(frozen=True)
class Contour:
    row: Row
    id: str  # it changes whenever the contour does
    ndim: int | None
    hotspots: list[Row]  # the worst first
    constraints: list[Row]
    most_hotspots: int  # that the run saved of any contour
    metrics: Callable[[str], Metric]  # by any of their names
    voxel_mm: float = 0.0  # the diagonal of a voxel: a distance up to that may be the grid's own
    lost_regions: tuple[str, ...] = ()
    has_lost_spacing: bool = False

    def number(self, column: str) -> float:
        return number_in(self.row, column)

    @property
    def structure(self) -> tuple[str, int | None]:
        label = self.row["label"]
        return str(self.row["structure"]), label if isinstance(label, int) else None

    @property
    def dice(self) -> float:
        return self.number("dice")

    @property
    def hd(self) -> float:
        return self.number("hd")

    @property
    def scored(self) -> bool:
        return self.row["status"] == "ok" and not isnan(self.hd)

    @property
    def hotspots_cut_short(self) -> bool:
        return self.scored and len(self.hotspots) >= self.most_hotspots

    @property
    def root_volume(self) -> float:
        """√V, with V the reference's volume in cm³. NaN where there is none."""
        return sqrt(self.number("reference_volume_ml") or nan) if self.ndim == 3 else nan


def has_metrics(run: Result, *names: str) -> bool:
    return set(names) <= set(run.results.columns)


def how_to_add(*names: str) -> str:
    return f"Evaluate again with {' '.join(names)} added to `--metrics=`, or with `--task radiotherapy`."


def whole_rows(run: Result) -> list[Row]:
    """The rows that stand for a contour: not a region, and neither absent nor without a reference."""
    return [row for row in run.results.rows if is_whole(row) and row["status"] not in ("absent", *UNSCORED)]


def contours_of(run: Result) -> list[Contour]:
    if missing := [name for name in ("dice", "hd") if not has_metrics(run, name)]:
        raise InputError(
            f"QA needs Dice and the maximum HD, and this run lacks {' and '.join(missing)}. {how_to_add(*missing)}"
        )
    rows = whole_rows(run)
    if any(row["unit"] == "px" for row in rows):
        raise InputError(
            "QA limits are in millimetres, and this run's images have no spacing. Evaluate again with `--spacing=`. "
            "With `--spacing 1 1`, the limits are in pixels."
        )
    hotspots, constraints = run.details_by_key("hotspots"), run.details_by_key("constraints")
    lost_regions: dict[Key, list[str]] = {}
    for row in run.results.rows:
        if row["status"] == "missed" and not is_whole(row):
            lost_regions.setdefault(key_of(row), []).append(str(row["region"]))
    without_spacing = _without_spacing(run)
    return [
        Contour(
            row | {"case": scan_of(row), "frame": None},
            id=_contour_id(run, row),
            ndim=run.facts[scan_of(row)].ndim,
            hotspots=hotspots.get(key_of(row), []),
            constraints=constraints.get(key_of(row), []),
            most_hotspots=run.protocol.hotspots.per_row,
            metrics=run.results.metric,
            voxel_mm=hypot(*run.facts[scan_of(row)].spacing),
            lost_regions=tuple(lost_regions.get(key_of(row), ())),
            has_lost_spacing=scan_of(row) in without_spacing,
        )
        for row in rows
    ]


def _contour_id(run: Result, row: Row) -> str:
    """Of its names, its two files and its Dice, which preprocessing changes. Limits and other methods play no part."""
    checksums = run.facts[scan_of(row)].checksums
    content: list[object] = [
        sorted(set(checksums.get(role, ()))) for role in ("reference", f"prediction {row['method']}")
    ]
    numbers = [number_in(row, "dice")]
    if not all(content):  # arrays have no checksum, so all that was measured of them stands in
        numbers += [number_in(row, column) for column in ("hd", *VOLUMES)]
        spots = run.details_by_key("hotspots").get(key_of(row), ())
        numbers += [number_in(spot, column) for spot in spots for column in POSITION_COLUMNS]
    content += [*key_of(row), row["status"], *(f"{number:.6g}" for number in numbers)]
    return f"id{text_checksum(ascii(content))[:14]}"  # the letters keep a spreadsheet from reading a number


def _without_spacing(run: Result) -> set[str]:
    """A finding of the whole run is about the cases that have exactly 1 mm."""
    cases = {finding.case for finding in run.findings if finding.code == "spacing-lost"}
    if "" in cases:
        cases |= {case for case, facts in run.facts.items() if facts.spacing and is_1_mm(facts.spacing)}
    return cases
