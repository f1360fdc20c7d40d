"""A run's official scores: those of each case, their means, and where an official rule rewarded a failure.

- `official.csv`: `method`, `case`, `structure`, `metric` and `value`, under the official names. An undefined value is
  an empty cell.
- `official_summary.csv`: each method's scores over all cases, for each structure and as the plain mean over structures.
- `official_caveats.csv`: each value that a doubtful rule changed, and what it would be without that rule.
- `metrics.json`: the scores for grand-challenge.org.
- `summary.json`: under `nnunet`, the file that nnU-Net writes.

Without a doubtful rule, a failure would score a Dice of 0 and the benchmark's penalty, or else the image's diagonal. An
absent structure would be perfect, distances would be in mm, and no predicted lesion would be erased or forgiven.

With several methods, each has JSON files of its own, such as `metrics.unet.json`.

A missing or unreadable prediction scores the worst that any could, even for a structure that the reference lacks: Dice
0, the benchmark's penalty or else the image's diagonal, and infinity where there is no bound. Under `hecktor2022` and
`stardist`, which add up the cases, one such case brings the score to 0. A case whose reference is unreadable is left
out for all methods.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, isclose, isnan

from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.sheet import Sheet
from segscore.base.types import Cell, Row, number_in, number_of
from segscore.base.wording import counted, listed, structure_title
from segscore.cases.case_notes import CaseFacts
from segscore.cases.manifest import Manifest
from segscore.cases.nnunet_files import names_in_any_folder
from segscore.challenges.challenge import Caveat, Challenge
from segscore.challenges.cohort import OfficialScores, mean_of_defined
from segscore.challenges.presets import departures
from segscore.protocol.schema import Protocol
from segscore.runs.case_result import CaseResult
from segscore.runs.official_cells import CAVEATS, OFFICIAL, OFFICIAL_SUMMARY, values_in
from segscore.runs.scores import KEY_COLUMNS, Key, is_whole
from segscore.runs.time_series import with_frame_column

_COLUMNS = (*KEY_COLUMNS, "metric", "value")
STRUCTURES_SHOWN = 5


def official_sheets(
    challenge: Challenge,
    protocol: Protocol,
    manifest: Manifest,
    rows: Sequence[Row],
    results: Sequence[CaseResult],
    facts: Mapping[str, CaseFacts],
) -> tuple[dict[str, Sheet], list[Finding]]:
    """From the run's rows, which hold their official cells."""
    scored = _by_official_key(challenge, protocol, rows, results)
    official = {key: values for key, row in scored.items() if (values := values_in(row, OFFICIAL))}
    sheets = {OFFICIAL: Sheet(_COLUMNS, _long_rows(official))}
    summary = OfficialScores(challenge, sheets[OFFICIAL].rows).summary_rows()
    findings, changed = departures(challenge, protocol, names_in_any_folder(manifest)), []
    for caveat in challenge.caveats:
        own = list(_changed_values(caveat, scored, official))
        findings += _caveat_findings(challenge, caveat, own, official)
        changed += own
    if challenge.caveats:
        sheets[CAVEATS] = Sheet((*_COLUMNS, "without_rule", "rule"), changed)
    if any(own.frame_of for own in facts.values()):
        sheets = {name: with_frame_column(sheet, facts) for name, sheet in sheets.items()}
    sheets[OFFICIAL_SUMMARY] = Sheet(("method", "structure", "metric", "value"), summary)
    return sheets, findings + _unscored_findings(scored, official) + _undefined_means(challenge, summary)


def _by_official_key(
    challenge: Challenge, protocol: Protocol, rows: Sequence[Row], results: Sequence[CaseResult]
) -> dict[Key, Row]:
    """A structure that has no row in the run is in neither mask."""
    whole = list(filter(is_whole, rows))
    by_key = {(row["method"], row["case"], name_key(str(row["structure"]))): row for row in whole}
    labels = {str(row["structure"]): row["label"] if isinstance(row["label"], int) else None for row in whole}
    names = challenge.structures(protocol, labels)
    return {
        (method, case.notes.name, official): by_key.get((method, case.notes.name, name_key(ours)), case.blanks[method])
        for method in results[0].blanks
        for case in results
        for ours, official in names.items()
    }


def _long_rows(values: Mapping[Key, Row]) -> list[Row]:
    return [
        dict(zip(_COLUMNS, (*key, metric, value), strict=True))
        for key, own in values.items()
        for metric, value in own.items()
    ]


def _changed_values(caveat: Caveat, scored: Mapping[Key, Row], official: Mapping[Key, Row]) -> Iterator[Row]:
    for row in _long_rows({key: values_in(scored[key], caveat.code) for key in official}):
        value = official[str(row["method"]), str(row["case"]), str(row["structure"])][str(row["metric"])]
        if not isclose(number_of(value), number_in(row, "value"), rel_tol=1e-6):
            yield row | {"value": value, "without_rule": row["value"], "rule": caveat.rule.rstrip(",")}


def _caveat_findings(
    challenge: Challenge, caveat: Caveat, changed: Sequence[Row], official: Mapping[Key, Row]
) -> Iterator[Finding]:
    """One for each method whose scores the rule changed."""
    for method in dict.fromkeys(str(row["method"]) for row in changed):
        own = [row for row in changed if row["method"] == method]
        as_scored = {key: values for key, values in official.items() if key[0] == method}
        without = dict(as_scored)
        for row in own:
            key = method, str(row["case"]), str(row["structure"])
            without[key] = without[key] | {str(row["metric"]): row["without_rule"]}
        before, after = _overall(challenge, as_scored), _overall(challenge, without)
        metrics = list(dict.fromkeys(str(row["metric"]) for row in own))
        shown = [metric for metric in metrics if metric in challenge.shown] or metrics
        means = [f"{metric} would be {_text(after[metric])} instead of {_text(before[metric])}" for metric in shown]
        widest = max(own, key=_size_of_change)
        count = len({(row["case"], row["structure"]) for row in own})
        message = (
            f"The official rule that {caveat.rule} changed {count:,} of {counted(len(as_scored), 'row')}. Without "
            f"it, the mean {listed(means)}. The largest change is in {widest['case']}, "
            f"{structure_title(widest['structure'])}: {widest['metric']} is {_text(widest['value'])} and would be "
            f"{_text(widest['without_rule'])}."
        )
        yield Finding(caveat.code, "warning", message, method=method)


def _overall(challenge: Challenge, values: Mapping[Key, Row]) -> dict[str, float]:
    """Of one method, over its cases and then its structures."""
    summary = OfficialScores(challenge, _long_rows(values)).over_cases()
    return {metric: float(mean_of_defined(own[0])) for metric, own in summary.items()}


def _size_of_change(row: Row) -> float:
    change = abs(number_in(row, "without_rule") - number_in(row, "value"))
    return inf if isnan(change) else change


def _text(value: Cell) -> str:
    return "undefined" if isnan(number_of(value)) else f"{number_of(value):.4g}"


def _undefined_means(challenge: Challenge, summary: Sequence[Row]) -> list[Finding]:
    undefined = dict.fromkeys(str(row["structure"]) for row in summary if isnan(number_in(row, "value")))
    if challenge.has_fixed_structures or challenge.overall not in undefined:
        return []
    names = listed([structure_title(name) for name in undefined if name != challenge.overall], STRUCTURES_SHOWN)
    message = (
        f"No case gives a score for {names}, so the mean over structures is undefined too. "
        "If there is no such structure in this data set, choose the others with `--labels=`."
    )
    return [Finding("official-undefined", "note", message)]


def _unscored_findings(scored: Mapping[Key, Row], official: Mapping[Key, Row]) -> list[Finding]:
    lost: dict[str, set[str]] = {}
    for method, case, structure in official:
        if scored[method, case, structure]["status"] == "error":
            lost.setdefault(method, set()).add(case)
    findings = []
    for method, cases in lost.items():
        message = (
            f"In {counted(len(cases), 'case')} without a usable prediction, the official scores are the worst that "
            "any prediction could get. Outside a leaderboard, you can score only the cases that have one, with "
            "`--cases predicted`."
        )
        findings.append(Finding("official-unscored", "warning", message, method=method))
    return findings
