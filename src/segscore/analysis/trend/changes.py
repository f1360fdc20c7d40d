"""What changed in a history, when, and whether for the worse.

Scores count by their ranks, so skew and outliers do no harm. Every stretch of consecutive periods is compared with all
other patients, and must differ from the baseline in the same direction. It is reported if 999 shuffles of whole
patients rarely give so large a difference in any structure, metric and stretch. Once a change is found, the other
series are tested in its periods alone, with Bonferroni's correction.

A change lasts until later patients are unlike it and like the baseline. Its start is an estimate, and may move by a
period as more runs come in. Versions get signed-rank tests, with each patient's signs shuffled together.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from segscore.analysis.trend.history import History, known
from segscore.analysis.trend.levels import MIN_BASELINE, level_of
from segscore.analysis.trend.rank_tests import Shift, paired_shifts, unpaired_shifts
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.types import Bools, Floats, Ints
from segscore.base.wording import counted, listed, structure_title

DEFAULT_ALPHA = 0.03  # below 5% by more than the error of the shuffles
FEW_PATIENTS = 15
FEW_PAIRS = 10
Verdict = Literal["worse", "changed", "better"]


class Change(NamedTuple):
    series: int
    periods: list[int]
    against: int | None  # the period that it differs from, or None for the baseline
    before: float
    after: float
    verdict: Verdict
    is_current: bool  # whether it lasts to the series' last value
    strength: float  # in standard errors
    p: float

    @property
    def needs_review(self) -> bool:
        return self.is_current and self.verdict != "better"


def changes_in(history: History, alpha: float) -> list[Change]:
    """Those that need review come first, and then the latest."""
    _refuse_if_nothing_is_compared(history)
    changes = _of_versions(history, alpha) if history.is_paired else _of_periods(history, alpha)
    return sorted(changes, key=lambda change: (not change.needs_review, -change.periods[-1], change.series))


def _of_periods(history: History, alpha: float) -> Iterator[Change]:
    tested = [place for place, period in enumerate(history.periods) if not period.is_baseline]
    has_baseline = _has_baseline(history)
    baseline, *periods = (
        np.where(has_baseline, values, np.nan)
        for values in (history.baseline, *(history.periods[place].values for place in tested))
    )
    for shift in unpaired_shifts(baseline, periods, alpha):
        held = [tested[own] for own in shift.periods if len(known(periods[own][:, shift.series]))]
        yield _change(history, shift, held, None)


def _of_versions(history: History, alpha: float) -> Iterator[Change]:
    """Each version against the baseline, and against the one before: it may lose some of what that had gained."""
    contrasts: list[tuple[int, int | None]] = []
    for place, period in enumerate(history.periods):
        if not period.is_baseline:
            contrasts.append((place, None))
            if place and not history.periods[place - 1].is_baseline:
                contrasts.append((place, place - 1))
    with np.errstate(invalid="ignore"):  # two infinities are a tie, which stays out like any other
        differences = [history.periods[place].values - _compared(history, against) for place, against in contrasts]
    for shift in paired_shifts(differences, alpha):
        place, against = contrasts[shift.periods.start]
        yield _change(history, shift, [place], against)


def _compared(history: History, against: int | None) -> Floats:
    return history.baseline if against is None else history.periods[against].values


def _change(history: History, shift: Shift, periods: list[int], against: int | None) -> Change:
    quantity = history.series[shift.series].quantity
    before = level_of(known(_compared(history, against)[:, shift.series]), quantity)
    after = level_of(history.values(shift.series, periods), quantity)
    verdict: Verdict = "changed"
    if quantity.better == "nearer zero":
        verdict = "better" if abs(after) < abs(before) else "worse"
    elif quantity.better:
        verdict = "better" if (shift.z > 0) == (quantity.better == "higher") else "worse"
    later = (period for period in history.periods[periods[-1] + 1 :] if not period.is_baseline)
    is_current = not any(len(known(period.values[:, shift.series])) for period in later)
    return Change(shift.series, periods, against, before, after, verdict, is_current, abs(shift.z), shift.p)


def _counts(values: Floats) -> Ints:
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=0))


def _has_baseline(history: History) -> Bools:
    return _counts(history.baseline) >= (1 if history.is_paired else MIN_BASELINE)


def _refuse_if_nothing_is_compared(history: History) -> None:
    """A script would take that for no change."""
    later = np.concatenate([period.values for period in history.periods if not period.is_baseline])
    if not (_has_baseline(history) & (_counts(later) > 0)).any():
        raise InputError(
            f"No structure of any method has scores both for {MIN_BASELINE} patients of the baseline and in a later "
            "run. Name methods and structures alike in all runs, or give more runs to `--baseline=`."
        )


def blind_spots(history: History) -> list[Finding]:
    """Where no change can be found, so that silence is not taken for good news."""
    findings = []
    last = next(period for period in reversed(history.periods) if not period.is_baseline)
    if lacking := _organs(history, _has_baseline(history)):
        message = f"The baseline has too few patients with {lacking} to find a change there."
        findings.append(Finding("no-baseline", "warning", message))
    if gone := _organs(history, (_counts(last.values) > 0) | (_counts(history.baseline) == 0)):
        findings.append(Finding("not-in-last-run", "warning", f"{last.label} has no score for {gone}."))
    enough = FEW_PAIRS if history.is_paired else FEW_PATIENTS
    if len(history.baseline) < enough:
        message = (
            f"The baseline has {counted(len(history.baseline), 'patient')}. "
            f"With fewer than {enough}, even a large change may go unseen."
        )
        findings.append(Finding("few-patients", "warning", message))
    return findings


def _organs(history: History, is_fine: Bools) -> str:
    """Those of which no series is fine."""
    has_several = len({series.method for series in history.series}) > 1
    fine: dict[str, bool] = {}
    for series, own in zip(history.series, is_fine.tolist(), strict=True):
        title = structure_title(series.structure) + (f" of {series.method}" if has_several else "")
        fine[title] = fine.get(title, False) or own
    return listed([title for title, own in fine.items() if not own], most=5)
