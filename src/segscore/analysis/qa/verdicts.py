"""Which contours need a second look, and why.

The run needs `dice` and `hd`, in millimetres. HD is the maximum, and not HD95. Each contour gets a category:

| | HD ≤ 20 mm | HD > 20 mm |
|---|---|---|
| Dice ≥ 0.7 | `pass` | `local-error` |
| Dice < 0.7 | `low-overlap`, typical of small structures | `failed` |

Missed, spurious and unscored contours are `failed`, and always go to review. The gate then decides the verdict:

- `category` asks for the category `pass`.
- `size-limit` also asks for HD ≤ k·√V.
- `three-step` asks for a Dice above 0.75 and HD ≤ k·√V, and then for a person's decision on each remaining error.

The size limit is in mm, with V the reference's volume in cm³, so it needs 3D images. One k does not suit every organ:
an HD of 8.2 mm on a 42.3 cm³ prostate is k = 1.26, and 2.1 mm on a 0.8 cm³ optic nerve is k = 2.35. Set it per
structure, or fit it with a baseline. Neither this limit nor that of drift is ever below the diagonal of one voxel.

Under any gate, a contour also goes to review if:

- a metric breaks one of your limits, or has no value
- its HD is more than 15% above the baseline's 90th percentile
- it has more pieces than the reference, where the run counts pieces
- a dose constraint changes its answer or cannot be checked, or the stage changes
- a branch, a lesion or a region is missed, or a lesion is false
- the run warned that the case's spacing may be lost

The verdict is `accept` if no limit is broken, and `review` if one is. Under `three-step` it is `confirm` if no limit is
broken but errors wait for a decision. An error is a hot spot. A run saves the worst three of each contour, so evaluate
with `--set hotspots.per_row=100` to list all.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite, isnan, nan

from segscore.analysis.qa.baseline import Baseline
from segscore.analysis.qa.contours import Contour, contours_of, has_metrics
from segscore.base.lazy import lazy
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.base.wording import counted, listed
from segscore.masks.grid import HEADER_ROUNDING
from segscore.measures.dicom_position import dicom_position
from segscore.metrics.metric import Metric
from segscore.protocol.qa_limits import Gate, Limits, QaSettings
from segscore.runs.result import Result
from segscore.runs.scores import KEY_COLUMNS

CATEGORIES = ("pass", "local-error", "low-overlap", "failed")
VERDICTS = ("review", "confirm", "accept")
DICOM_COLUMNS = ("dicom_x", "dicom_y", "dicom_z")  # of the worst error
COLUMNS = (
    *(*KEY_COLUMNS, "label", "category", "verdict", "reasons"),
    *("dice", "hd", "size_limit", "drift_limit", "worst_error", *DICOM_COLUMNS, "contour_id"),
)
_NOT_SCORED = {
    "missed": "missed: only the reference has it",
    "spurious": "spurious: only the prediction has it",
    "error": "could not be scored",
    "ok": "has no surface to measure",
}
_UNCHECKED = "could not be checked"
_LOST_PARTS = {
    "branches_missed": ("branch is missed", "branches are missed"),
    "lesions_missed": ("lesion is missed", "lesions are missed"),
    "lesions_false": ("lesion is false", "lesions are false"),
}


@dataclass(frozen=True)
class Judgement:
    """One contour held to its limits."""

    contour: Contour
    gate: Gate
    limits: Limits
    baseline_p90: float = nan

    @property
    def size_limit(self) -> float:
        return self._at_least_a_voxel(self.limits.k * self.contour.root_volume)

    @property
    def drift_limit(self) -> float:
        return self._at_least_a_voxel(self.baseline_p90 * (1 + self.limits.drift_percent / 100))

    def _at_least_a_voxel(self, limit_mm: float) -> float:
        """A limit that is worked out must not ask for more than the grid can tell. NaN stays."""
        return self.contour.voxel_mm if limit_mm < self.contour.voxel_mm else limit_mm

    @property
    def category(self) -> str:
        if not self.contour.scored:
            return "failed"
        too_far = self._hd_exceeds(self.limits.max_hd)
        if self.contour.dice < self.limits.min_dice:
            return "failed" if too_far else "low-overlap"
        return "local-error" if too_far else "pass"

    @lazy
    def reasons(self) -> list[str]:
        """Every limit that it breaks."""
        if not self.contour.scored:
            return [_NOT_SCORED[str(self.contour.row["status"])]]
        return [*self._gate_reasons(), *self._bound_reasons(), *self._further_reasons(), *self._losses()]

    @property
    def is_unchecked(self) -> bool:
        """Whether it breaks no limit, but lacks a figure that one needs, such as a dose."""
        reasons = self.reasons
        return bool(reasons) and all(reason.endswith(_UNCHECKED) for reason in reasons)

    @property
    def verdict(self) -> str:
        if self.reasons:
            return "review"
        return "confirm" if self.gate == "three-step" and self.contour.hotspots else "accept"

    def _hd_exceeds(self, limit: float) -> bool:
        return self.contour.hd > limit * HEADER_ROUNDING

    def _hd_reason(self, limit: float, called: str, origin: str = "") -> Iterator[str]:
        if self._hd_exceeds(limit):
            hd, shown_limit = _told_apart(self.contour.hd, limit, 1)
            yield f"HD {hd} mm is above {called}{shown_limit} mm{origin}"

    def _gate_reasons(self) -> Iterator[str]:
        dice, limits = self.contour.dice, self.limits
        if self.gate == "three-step":
            if dice <= limits.accept_dice:
                yield "Dice {} is not above {}".format(*_told_apart(dice, limits.accept_dice, 2))
        else:
            if dice < limits.min_dice:
                yield "Dice {} is below {}".format(*_told_apart(dice, limits.min_dice, 2))
            yield from self._hd_reason(limits.max_hd, "")
        if self.gate != "category":
            yield from self._hd_reason(self.size_limit, "the size limit of ")

    def _bound_reasons(self) -> Iterator[str]:
        for name, kind, limit in self.limits.bounds:
            metric = self.contour.metrics(name)
            value, unit = self.contour.number(metric.name), unit_suffix(metric)
            slack = abs(limit) * (HEADER_ROUNDING - 1)
            if isnan(value):
                yield f"{metric.title} {_UNCHECKED}"
            elif kind == "at_least" and value < limit - slack:
                yield "{0} {2}{1} is below {3}{1}".format(metric.title, unit, *_told_apart(value, limit, 2))
            elif kind == "at_most" and value > limit + slack:
                yield "{0} {2}{1} is above {3}{1}".format(metric.title, unit, *_told_apart(value, limit, 2))
            elif kind == "within" and abs(value) > limit + slack:
                size, shown_limit = _told_apart(abs(value), limit, 2)
                yield f"{metric.title} {'−' if value < 0 else '+'}{size}{unit} is beyond ±{shown_limit}{unit}"

    def _losses(self) -> Iterator[str]:
        """What the run itself reports as lost, however good the overlap is."""
        for column, words in _LOST_PARTS.items():
            if (count := self.contour.number(column)) > 0:
                yield f"{count:g} {words[count > 1]}"
        if self.contour.lost_regions:
            yield f"nothing is predicted in {listed(self.contour.lost_regions)}"
        if self.contour.has_lost_spacing:
            yield "the spacing may have been lost, so distances cannot be trusted"

    def _further_reasons(self) -> Iterator[str]:
        number = self.contour.number
        is_one_voxel = self.drift_limit == self.contour.voxel_mm
        origin = " (a voxel's diagonal)" if is_one_voxel else f" (baseline P90 + {self.limits.drift_percent:g}%)"
        yield from self._hd_reason(self.drift_limit, "the drift limit of ", origin)
        pieces, expected = number("prediction_components"), number("reference_components")
        if pieces > expected + self.limits.extra_pieces:
            yield f"fragmented: {pieces:g} pieces, where the reference has {expected:g}"
        for row in self.contour.constraints:
            before, after = row["reference_result"], row["prediction_result"]
            if "unknown" in (before, after):
                yield f"constraint {row['constraint']} {_UNCHECKED}"
            elif row["changed"]:
                yield f"constraint {row['constraint']} goes from {before} to {after}"
        if number("stage_changed") > 0:
            yield "the stage changes"

    @property
    def reasons_text(self) -> str:
        """As every table and page gives them."""
        if self.verdict == "confirm":
            return f"{counted(len(self.contour.hotspots), 'error')} to confirm"
        return "; ".join(self.reasons)

    @property
    def row(self) -> Row:
        contour, spots = self.contour, self.contour.hotspots
        return {
            **{column: contour.row[column] for column in (*KEY_COLUMNS, "label")},
            "category": self.category,
            "verdict": self.verdict,
            "reasons": self.reasons_text,
            "dice": contour.dice,
            "hd": contour.hd,
            "size_limit": self.size_limit,
            "drift_limit": self.drift_limit,
            "worst_error": spots[0]["description"] if spots else "",
            **dict(zip(DICOM_COLUMNS, dicom_position(spots[0] if spots else {}), strict=True)),
            "contour_id": contour.id,
        }


def unit_suffix(metric: Metric) -> str:
    """QA is only for runs in millimetres."""
    unit = {"length": "mm", "volume": "ml", "count": ""}.get(metric.unit, metric.unit)
    return f" {unit}" if unit else ""


def _told_apart(value: float, limit: float, decimals: int) -> tuple[str, str]:
    """Both as text, with as many decimals as show that they differ."""
    while isfinite(value) and value != limit and round(value, decimals) == round(limit, decimals):
        decimals += 1
    return f"{value:.{decimals}f}", f"{limit:.{decimals}f}"


def can_judge(run: Result) -> bool:
    return has_metrics(run, "dice", "hd") and all(row["unit"] != "px" for row in run.results.rows)


def judgements(contours: list[Contour], settings: QaSettings, baseline: Baseline | None) -> list[Judgement]:
    known: dict[tuple[str, int | None], tuple[Limits, float]] = {}
    for structure in dict.fromkeys(contour.structure for contour in contours):
        usual = baseline.of(*structure) if baseline else None
        if usual:
            known[structure] = settings.limits_for(*structure, fitted_k=usual.k), usual.hd_p90
        else:
            known[structure] = settings.limits_for(*structure), nan
    return [Judgement(contour, settings.gate, *known[contour.structure]) for contour in contours]


def judge(run: Result, settings: QaSettings | None = None, baseline: Baseline | None = None) -> Sheet:
    """The rows of `qa.csv`, by default under the run's own limits."""
    return as_sheet(judgements(contours_of(run), settings or run.protocol.qa, baseline))


def tally(rows: Iterable[Row]) -> str:
    """How many rows of `qa.csv` have each verdict, in a sentence."""
    counts = Counter(row["verdict"] for row in rows)
    to_confirm = f", {counts['confirm']} with errors to confirm" if counts["confirm"] else ""
    return f"Contours: {counts['review']} to review{to_confirm}, {counts['accept']} accepted."


def as_sheet(judged: list[Judgement]) -> Sheet:
    return Sheet(COLUMNS, [judgement.row for judgement in judged])
