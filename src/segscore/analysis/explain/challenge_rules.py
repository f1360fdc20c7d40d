"""The numbers that benchmarks' scripts give by rules of their own: for empty masks, and in voxels."""

from collections.abc import Iterator, Sequence
from math import nan

from segscore.analysis.explain.changes import spacing_ignored
from segscore.analysis.explain.trials import ALL_STRUCTURES, Trials, joined
from segscore.base.types import Row
from segscore.challenges.registry import CHALLENGES
from segscore.measures.pair import Pair
from segscore.metrics.metric import Metric

MISTAKE = "a benchmark's own rule"
# By challenge, the official name of each of our metrics.
_SYNAPSE = {name: {"dice": "dice", "hd95": "hd95"} for name in ("synapse", "synapse-nnformer")}
_BRATS = {
    "brats2021": {"hd95": "Hausdorff95"},
    "brats2023-gli": {"hd95": "Legacy_HD95"},
    "brats2024-gli": {"hd95": "Legacy_HD95"},
}
_RULES = {
    "ok": "measures in voxels",
    "missed": "gives this to a missed structure",
    "spurious": "gives this to a spurious structure",
    "absent": "gives this to a structure that neither mask holds",
}


def challenge_rows(pairs: Sequence[Pair], trials: Trials) -> Iterator[Row]:
    """Only where a rule makes a difference. Papers on Synapse also give one mean for all organs."""
    sought = trials.sought
    for name, columns in (_SYNAPSE | _BRATS).items():
        if sought is None or sought.name not in columns:
            continue
        tried = [pair for pair in pairs if name in _SYNAPSE or pair.status != "ok"]
        rows = [_row(pair, name, columns, trials) for pair in tried]
        changed = [row for pair, row in zip(tried, rows, strict=True) if _is_changed(pair, sought, row)]
        yield from changed
        if name in _SYNAPSE and changed and len(rows) > 1:
            mistake, detail = joined(MISTAKE, "averaged over structures"), f"as {CHALLENGES[name].title} does"
            yield rows[0] | {"structure": ALL_STRUCTURES, "mistake": mistake, "detail": detail} | trials.means(rows)


def _is_changed(pair: Pair, sought: Metric, row: Row) -> bool:
    if pair.status == "ok":
        return sought.unit == "length" and spacing_ignored(pair) is not None
    return row[sought.name] != sought.value(pair)


def _row(pair: Pair, name: str, columns: dict[str, str], trials: Trials) -> Row:
    challenge = CHALLENGES[name]
    official = challenge.score(pair)
    values = {metric.name: official.get(columns.get(metric.name, ""), nan) for metric in trials.metrics}
    return {
        "structure": pair.match.name,
        # Where no convention matters, only the protocol's is tried.
        "convention": "medpy" if len(trials.conventions) > 1 else trials.conventions[0].name,
        "mistake": MISTAKE,
        "detail": f"{challenge.title} {_RULES[pair.status]}",
        **values,
    }
