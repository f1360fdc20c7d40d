"""How well the limits agree with what reviewers decided.

The limits agree with a decision if they flag a contour that is to be edited or rejected, or pass one that is accepted.
`confirm` counts as passed. Decisions change no verdict, pass rate or exit status. `review_agreement.csv` counts the
contours that:

- `decided`, `agreed`: have a decision, and on which the limits agree with it.
- `flagged_changed`, `flagged_accepted`: were sent to review, and then edited or rejected, or else accepted.
- `passed_changed`, `passed_accepted`: were within the limits, likewise.
- `flagged_undecided`, `passed_undecided`: have no decision.
- `disputed`: have different decisions by different reviewers.

The share that agrees has Wilson's interval, which takes contours as independent. It describes the contours that were
decided, and those are seldom a random sample.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segscore.analysis.qa.decisions import Decided, is_disputed, outcome
from segscore.analysis.qa.pass_rates import by_structure_and_method
from segscore.analysis.qa.verdicts import Judgement
from segscore.analysis.statistics.estimates import share_interval
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.base.wording import counted

# Flagged is a verdict of review, and changed a decision to edit or to reject.
OUTCOMES = ("flagged_changed", "flagged_accepted", "passed_changed", "passed_accepted")
COLUMNS = ("method", "structure", "decided", "agreed", *OUTCOMES, "flagged_undecided", "passed_undecided", "disputed")


@dataclass(frozen=True)
class Agreement:
    sheet: Sheet  # one row for each method and structure
    total: Counter[str]
    confidence: float

    def __str__(self) -> str:
        total = self.total
        if not total["decided"]:
            return "None of these contours has a decision."
        rate = total["agreed"] / total["decided"]
        low, high = share_interval(np.array([rate]), np.array([total["decided"]]), self.confidence)
        sentences = [
            f"The limits agree with the reviewers on {total['agreed']:,} of "
            f"{counted(total['decided'], 'decided contour')} ({rate:.0%}; {100 * self.confidence:g}% interval "
            f"{low.item():.0%} to {high.item():.0%})."
        ]
        if flagged := total["flagged_changed"] + total["flagged_accepted"]:
            sentences.append(f"Of {flagged:,} sent to review, the reviewers accepted {total['flagged_accepted']:,}.")
        if passed := total["passed_changed"] + total["passed_accepted"]:
            sentences.append(f"Of {passed:,} within the limits, they would edit or reject {total['passed_changed']:,}.")
        elif total["passed_undecided"]:
            sentences.append("No contour within the limits has a decision, so what the limits miss is not known.")
        if total["flagged_undecided"]:
            sentences.append(f"Still to review: {total['flagged_undecided']:,}.")
        if total["disputed"]:
            sentences.append(f"Reviewers differ on {total['disputed']:,}, where the strictest decision counts.")
        return " ".join(sentences)


def agreement(judged: Sequence[Judgement], decided: Decided, confidence: float) -> Agreement:
    rows: list[Row] = []
    total = Counter[str]()
    for (structure, method), own in by_structure_and_method(judged).items():
        counts = _counts(own, decided)
        rows.append({"method": method, "structure": structure} | {column: counts[column] for column in COLUMNS[2:]})
        total += counts
    return Agreement(Sheet(COLUMNS, rows), total, confidence)


def _counts(judged: Sequence[Judgement], decided: Decided) -> Counter[str]:
    counts = Counter[str]()
    for judgement in judged:
        decisions = decided.get(judgement.contour.id, [])
        by_limits = "flagged" if judgement.verdict == "review" else "passed"
        by_reviewers = {"": "undecided", "accept": "accepted"}.get(outcome(decisions), "changed")
        counts[f"{by_limits}_{by_reviewers}"] += 1
        counts["disputed"] += is_disputed(decisions)
    counts["decided"] = sum(counts[name] for name in OUTCOMES)
    counts["agreed"] = counts["flagged_changed"] + counts["passed_accepted"]
    return counts
