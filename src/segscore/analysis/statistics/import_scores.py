"""Scores from elsewhere as further methods of a run. What a file leaves out is a failure, and so never helps.

The file can be CSV, xlsx or the `summary.json` of nnU-Net v2, and in Python a data frame. A table needs a column
`case`, with the cases' names or file names. Each number's structure and metric come from its heading, as in
`dice_liver`, `Liver DSC (%)`, `liver` or `HD95`, or else from the columns `structure`, `metric` and `value`. If the
table names no metric, `--metrics` must name one. A workbook may have a sheet for each metric or structure, named after
it. The columns `method`, `seed` and `frame` tell several apart.

Only the run's own metrics, structures and cases are used, and a note lists the rest.

- A missing row, an empty cell or NaN is a failure with the worst score, and a warning says so. Where the reference is
  empty too, write a Dice of 1, or `absent` in a column `status`. nnU-Net's file says that by itself.
- A Dice of 0 with a distance of 0 is a miss, with an infinite distance.
- A Dice is in percent if it has a % sign, or if its column is mostly above 1.
- A metric without any value, in any seed, is `n/a`. The other methods are compared without this one.
- A structure without any value is refused. Choose the others with `--structures`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf, isnan, nan
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from segscore.analysis.statistics.cube import UNKNOWN_CONVENTION, worst_score
from segscore.analysis.statistics.read_scores import FileScores, Score, Vocabulary, read_scores
from segscore.analysis.statistics.select_scores import method_names, structure_names
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.sheet import Sheet
from segscore.base.types import Row, number_in
from segscore.base.wording import counted, listed
from segscore.cases.case_names import loosely
from segscore.cases.frames import scan_title
from segscore.cases.manifest import FOLD, SEED
from segscore.cases.pair_names import pair_names
from segscore.metrics.metric import Metric
from segscore.protocol.tasks import VOLUMES
from segscore.readers.registry import file_stem
from segscore.runs.result import Result
from segscore.runs.scores import UNSCORED, Contour, Scores, is_whole, scan_of

if TYPE_CHECKING:
    from segscore.analysis.statistics.user_tables import TableSource

_NAMES_LISTED = 6
_OVERLAPS = ("dice", "iou")
_Given = dict[Contour, dict[str, Score]]  # by metric


def with_imported(run: Result, sources: Mapping[str, "TableSource"], chosen_metrics: Sequence[str]) -> Result:
    """Each source is the method of its name, unless it has a column with several methods."""
    if not sources:
        return run
    references, vocabulary = _reference_rows(run), _vocabulary(run, chosen_metrics)
    rows, findings, taken = list(run.results.rows), [], set(method_names(run))
    for name, source in sources.items():
        found = read_scores(source, name, vocabulary)
        by_method = _by_method(found, run, references)
        methods = {method for method, _ in by_method}
        names = {method: f"{name}/{method}" if method in taken else method for method in methods}
        if len(methods) == 1:
            names = dict.fromkeys(methods, name)
        if shared := taken.intersection(names.values()):
            raise InputError(f"There is already a method {min(shared)}. Name {found.title} otherwise, as NAME=FILE.")
        taken.update(names.values())
        for (method, seed), given in by_method.items():
            cells: Row = {"method": f"{names[method]} seed {seed}" if seed else names[method], SEED: seed}
            # A seed that lacks a metric which another has brought has failed in it.
            ranked = _ranked_among([own for (other, _), own in by_method.items() if other == method], run.results)
            own = [row | cells for row in _method_rows(given, ranked, references, run.results)]
            findings += _gap_findings(found.title, own, given, ranked)
            rows += own
        if found.unused:
            skipped = listed(list(found.unused), _NAMES_LISTED)
            findings.append(Finding("scores-skipped", "note", f"In {found.title}, these were not used: {skipped}."))
    columns = tuple(dict.fromkeys([*run.results.columns, SEED]))
    sheet = Sheet(columns, [dict.fromkeys(columns, "") | row for row in rows])
    return replace(run, results=run.results.with_sheet(sheet), findings=[*run.findings, *findings])


def _reference_rows(run: Result) -> dict[Contour, Row]:
    """For each whole structure of each case, a row that knows the reference's volume, if any does."""
    rows: dict[Contour, Row] = {}
    for row in filter(is_whole, run.results.rows):
        contour = Contour(scan_of(row), str(row["structure"]))
        if contour not in rows or isnan(number_in(rows[contour], VOLUMES[0])):
            rows[contour] = row
    return rows


def _vocabulary(run: Result, chosen_metrics: Sequence[str]) -> Vocabulary:
    structures = structure_names(run)
    for selection in run.protocol.labels:
        if selection.name in structures and all(term.isdecimal() for term in selection.reference):
            structures.setdefault("+".join(sorted(selection.reference, key=int)), selection.name)
    metrics = [metric for metric in run.results.metrics if metric.name != VOLUMES[0]]
    return Vocabulary(structures, metrics, chosen_metrics[0] if len(chosen_metrics) == 1 else None)


def _by_method(found: FileScores, run: Result, references: Mapping[Contour, Row]) -> dict[tuple[str, str], _Given]:
    """By the file's method and seed, and under the run's names for the cases."""
    cases = _case_names(run, {score.case for score in found.scores})
    by_method: dict[tuple[str, str], _Given] = {}
    placed = []
    for score in found.scores:
        case = cases.get(score.case, "")
        scan = scan_title(case, int(score.frame)) if score.frame.isdecimal() else case
        if Contour(scan, score.structure) in references:
            placed.append(score._replace(case=scan))
        else:
            found.unused[score.case] = None
    _refuse_unrelated(found, placed, references)
    for score in _as_measured(placed, run.results, references):
        own = by_method.setdefault((score.method, score.seed), {}).setdefault(Contour(score.case, score.structure), {})
        earlier = own.setdefault(score.metric, score)
        if repr(earlier.value) != repr(score.value):
            raise InputError(
                f"{score.place}: {score.structure} of {score.case} already has another {score.metric}. Keep one row "
                "for it, or tell the rows apart by a column named method or seed."
            )
    return by_method


def _case_names(run: Result, given: Iterable[str]) -> dict[str, str]:
    """The run's case for each name that plainly means one."""
    names = set(map(run.case_of, run.facts))
    loose: dict[str, set[str]] = {}
    for name, spelling in [*((name, name) for name in names), *run.file_names().items()]:
        loose.setdefault(loosely(spelling), set()).add(name)
    meant = {text: {text} if text in names else loose.get(loosely(text), set()) for text in given}
    if found := {text: min(own) for text, own in meant.items() if len(own) == 1}:
        return found
    stems = {file_stem(Path(text)): text for text in meant}
    return {stems[stem]: name for name, stem in pair_names(sorted(names), sorted(stems)).items()}


def _refuse_unrelated(found: FileScores, placed: Sequence[Score], references: Mapping[Contour, Row]) -> None:
    if found.scores and not placed:
        raise InputError(
            f"{found.title} has none of the run's cases: it has {found.scores[0].case!r}, and the run "
            f"{next(iter(references)).case!r}. Name them as in results.csv."
        )
    held = {row["structure"] for row in references.values() if row["status"] in ("ok", "missed")}
    if missing := sorted(map(str, held - {score.structure for score in placed})):
        unused = f" These were not understood: {listed(list(found.unused), _NAMES_LISTED)}." if found.unused else ""
        raise InputError(
            f"{found.title} has no score of {listed(missing, _NAMES_LISTED)}.{unused} Name its structures and metrics "
            "as in results.csv, in columns such as dice_liver or in a column named structure. To leave structures "
            "out, choose the others with `--structures=`."
        )


def _as_measured(given: Sequence[Score], scores: Scores, references: Mapping[Contour, Row]) -> Iterable[Score]:
    """With percentages as shares. A spreadsheet stores 95% as 0.95 under any heading, so a share's size decides."""
    for name in dict.fromkeys(score.metric for score in given):
        metric, own = scores.metric(name), [score for score in given if score.metric == name]
        least, most = _possible_range(metric)
        positive = [score.value for score in own if score.value > 0]
        is_large = median(positive or [0]) > 1 or any(score.is_percent and score.value > 1 for score in own)
        for score in own:
            is_percent = is_large if most == 1 else score.is_percent and not metric.unit
            # A 1 says that both masks are empty, even among percentages.
            marks_empty = score.value == 1 and references[Contour(score.case, score.structure)][VOLUMES[0]] == 0
            value = score.value / 100 if is_percent and not marks_empty else score.value
            if value < least or value > most + 1e-6:
                raise InputError(
                    f"{score.place}: {metric.title} cannot be {score.value:g}. Correct it, or clear it for a failure."
                )
            yield score._replace(value=value)


def _possible_range(metric: Metric) -> Sequence[float]:
    if metric.of_user or not metric.better:
        return -inf, inf
    return sorted((metric.perfect, worst_score(metric)))


def _ranked_among(seeds: Sequence[_Given], scores: Scores) -> list[Metric]:
    cells = (own for given in seeds for own in given.values())
    brought = {name for own in cells for name, score in own.items() if not isnan(score.value)}
    return [metric for metric in scores.metrics if metric.better and metric.name in brought]


def _method_rows(
    given: _Given, ranked: Sequence[Metric], references: Mapping[Contour, Row], scores: Scores
) -> Iterable[Row]:
    for contour, reference in references.items():
        own = given.get(contour, {})
        values = {name: score.value for name, score in own.items() if not isnan(score.value)}
        status = _status(reference, values, ranked, is_empty=any(score.is_empty for score in own.values()))
        cells: Row = dict.fromkeys(scores.metric_names, nan)
        if status not in UNSCORED:
            cells |= values
        for metric in ranked:
            if status == "absent":
                cells[metric.name] = nan
            elif status not in UNSCORED and (metric.name not in values or _fails(metric, status)):
                cells[metric.name] = worst_score(metric)
        cells |= {VOLUMES[0]: reference[VOLUMES[0]], "status": status, "convention": UNKNOWN_CONVENTION}
        yield reference | dict.fromkeys(reference.keys() & {FOLD}, "") | cells


def _fails(metric: Metric, status: str) -> bool:
    """Whatever the file holds: some tools give an empty prediction the distance 0."""
    return status != "ok" and metric.failure is not None


def _status(reference: Row, values: Mapping[str, float], ranked: Sequence[Metric], *, is_empty: bool) -> str:
    if reference["status"] in UNSCORED:
        return str(reference["status"])
    overlap = next((values[name] for name in _OVERLAPS if name in values), None)
    is_empty = is_empty or values.get(VOLUMES[1]) == 0
    if reference[VOLUMES[0]] == 0:
        if is_empty or overlap == 1:
            return "absent"
        return "error" if overlap is None else "spurious"
    distances = [values.get(metric.name, inf) for metric in ranked if metric.unit == "length"]
    if is_empty or (overlap == 0 and distances and all(distance in (0, inf) for distance in distances)):
        return "missed"
    return "ok" if values else "error"


def _gap_findings(title: str, rows: Sequence[Row], given: _Given, ranked: Sequence[Metric]) -> list[Finding]:
    """Of the rows that fail only because the file says nothing."""
    gaps = Counter[bool]()  # by whether the reference is empty
    first_gap = None
    for row in rows:
        own = given.get(Contour(scan_of(row), str(row["structure"])), {})
        was_filled = any(metric.name not in own or isnan(own[metric.name].value) for metric in ranked)
        if row["status"] == "error" or (row["status"] == "ok" and was_filled):
            gaps[row[VOLUMES[0]] == 0] += 1
            first_gap = first_gap or row
    if first_gap is None:
        return []
    message = (
        f"{title} lacks a score in {counted(gaps.total(), 'row')}, such as {first_gap['structure']} of "
        f"{scan_of(first_gap)}. Each counts as a failure."
    )
    if gaps[True]:
        message += (
            f" In {gaps[True]:,} of them the reference is empty: if the prediction is too, "
            "write a Dice of 1, or absent in a column named status."
        )
    return [Finding("scores-missing", "warning", message, method=str(first_gap["method"]))]
