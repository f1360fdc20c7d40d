"""Saying what changed, and when."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from segscore.analysis.trend.changes import Change
from segscore.analysis.trend.history import History
from segscore.analysis.trend.quantities import UNEDITED, Quantity
from segscore.base.wording import counted, listed, structure_title
from segscore.report.numbers import in_sentence, number_text


class Statement(NamedTuple):
    method: str
    structure: str
    text: str
    needs_review: bool


def overview(history: History, changes: Sequence[Change]) -> str:
    """What was compared, and the verdict on the whole."""
    baseline = listed([period.label for period in history.periods if period.is_baseline], most=3)
    later = [period for period in history.periods if not period.is_baseline]
    if history.is_paired:
        patients = counted(len(history.baseline), "patient")
        compared = f"{counted(len(later), 'version')} against {baseline}, on the same {patients}"
    else:
        patients = counted(sum(len(period.values) for period in later), "patient")
        compared = f"{counted(len(later), 'period')} with {patients} against {len(history.baseline):,} in {baseline}"
    to_review = {history.series[change.series][:2] for change in changes if change.needs_review}
    if to_review:
        return f"{compared}: {counted(len(to_review), 'structure')} to review."
    return f"{compared}: {'nothing to review' if changes else 'no change was found'}."


def statements(history: History, changes: Sequence[Change]) -> list[Statement]:
    """One for the changes of a structure that share their time and their verdict. Those to review come first."""
    groups: dict[tuple[object, ...], list[Change]] = {}
    for change in changes:
        method, structure, _ = history.series[change.series]
        # Metrics may date a lasting change a little differently.
        when = "lasting" if change.is_current and not history.is_paired else tuple(change.periods)
        groups.setdefault((method, structure, change.verdict, change.against, when), []).append(change)
    return [_statement(history, sorted(group, key=lambda change: -change.strength)) for group in groups.values()]


def _statement(history: History, changes: list[Change]) -> Statement:
    """The clearest of the changes comes first, and gives the date."""
    lead = changes[0]
    method, structure, _ = history.series[lead.series]
    subject = structure_title(structure)
    if any(series.method != method for series in history.series):
        subject += f" of {method}"
    clauses = []
    for change in changes:
        quantity = history.series[change.series].quantity
        clause = f"{in_sentence(quantity.title)} went from {_text(quantity, change.before)} to "
        clause += _text(quantity, change.after)
        if change.periods[0] != lead.periods[0]:
            clause += f" (since {history.periods[change.periods[0]].label})"
        clauses.append(clause)
    text = f"{subject} {_when(history, lead)}: {listed(clauses)}."
    if failures := sum(int(history.periods[period].failures[lead.series]) for period in lead.periods):
        patients = counted(sum(len(history.periods[period].values) for period in lead.periods), "patient")
        text += f" Among {patients}, it was missed, spurious or not scored in {counted(failures, 'case')}."
    new_software = history.new_software(method)
    # The start of a change is not known to the period.
    near = [lead.periods[0]] if history.is_paired else [lead.periods[0] + step for step in (0, -1, 1)]
    if (place := next((place for place in near if place in new_software), None)) is not None:
        text += f" {new_software[place]} came into use in {history.periods[place].label}."
    return Statement(method, structure, text, lead.needs_review)


def _when(history: History, change: Change) -> str:
    first, last = (history.periods[change.periods[end]].label for end in (0, -1))
    state = "different" if change.verdict == "changed" else change.verdict
    if history.is_paired:
        other = "the baseline" if change.against is None else history.periods[change.against].label
        return f"is {state} in {first} than in {other}"
    if change.is_current:
        return f"has been {state} since {first}"
    return f"was {state} in {first}" if first == last else f"was {state} from {first} to {last}"


def _text(quantity: Quantity, value: float) -> str:
    if quantity.metric or not isfinite(value):
        return f"{number_text(quantity.metric, value)} {quantity.unit}".strip()
    return f"{value:.0%}" if quantity is UNEDITED else f"{value:+z.1%}".replace("-", "−")
