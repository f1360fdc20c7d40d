"""From the results of single cases to a run in which every method has every case and structure."""

from collections.abc import Collection, Iterator, Sequence
from math import nan
from typing import Any, NamedTuple

from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.base.names import name_key, natural_order
from segscore.base.sheet import Sheet
from segscore.base.types import Cell, Row
from segscore.base.wording import counted
from segscore.cases.check_cohort import checked_findings
from segscore.cases.manifest import Manifest
from segscore.kernels.ties import level_of
from segscore.measures.regions import WHOLE
from segscore.protocol.schema import Protocol
from segscore.runs.case_result import CaseResult
from segscore.runs.input_fields import cases_by_scan, with_covariates, with_training_columns
from segscore.runs.result import Result
from segscore.runs.score_case import HOTSPOTS, Scoring
from segscore.runs.scores import KEY_COLUMNS, Key, Scores, key_of
from segscore.runs.time_series import EJECTION, VOLUME_CURVE, ejection_sheet, with_frame_column
from segscore.runs.unscored_rows import unscored, unscored_statuses

# HD this far beyond HD95, and several times as large, points to a small part that lies far away.
LARGE_GAP_MM, LARGE_GAP_FACTOR = 10, 3


class _Structure(NamedTuple):
    name: str
    label: int | None


Structures = dict[str, _Structure]  # by the name's key


def assemble(manifest: Manifest, results: Sequence[CaseResult], scoring: Scoring) -> Result:
    protocol, notes = scoring.protocol, [result.notes for result in results]
    findings = checked_findings(manifest, notes, protocol)
    results = _with_lent_names(results)
    structures = _structures(results, protocol)
    by_region = manifest.cases[0].companions.regions is not None or protocol.regions.segments is not None

    rows = list(_completed(results, structures, scoring, by_region))
    if left_out := unscored_statuses(rows, notes, protocol):
        rows = [unscored(row, left_out[key], protocol) if (key := key_of(row)) in left_out else row for row in rows]
    keys = (*KEY_COLUMNS, "region") if by_region else KEY_COLUMNS
    columns = (*keys, "label", "status", *protocol.metrics, "tolerance", "unit", "convention")
    facts = {own.name: own.facts for own in notes}
    details = {
        table.name: Sheet((*KEY_COLUMNS, *table.columns), _detail_rows(results, table.name, structures, left_out))
        for table in scoring.tables(scoring.metrics())
    }
    sheet = Sheet(columns, rows)
    if any(case.fields for case in manifest.cases):
        cases = cases_by_scan(manifest, facts)
        sheet, facts = with_training_columns(sheet, cases), with_covariates(facts, cases)
    if series := [result for result in results if result.notes.facts.frame_of]:
        sheet = with_frame_column(sheet, facts)
        details = {name: with_frame_column(own, facts) for name, own in details.items()}
        volumes = Sheet(KEY_COLUMNS, _detail_rows(series, VOLUME_CURVE.name, structures, left_out))
        details[EJECTION] = ejection_sheet(with_frame_column(volumes, facts))
    if challenge := scoring.challenge():
        from segscore.runs.official_sheets import official_sheets

        official, of_challenge = official_sheets(challenge, protocol, manifest, rows, results, facts)
        details, findings = details | official, findings + of_challenge
    return Result(
        protocol=protocol,
        results=Scores.of_run(sheet, protocol, facts, scoring.user_metrics),
        details=details,
        findings=findings + _large_gaps(rows),
        facts=facts,
        manifest=manifest.without_arrays(),
        sketches={result.notes.name: result.sketch for result in results if result.sketch},
    )


def _with_lent_names(results: Sequence[CaseResult]) -> Sequence[CaseResult]:
    """Where only predictions have names, a case whose prediction is lost knows its structures by number alone."""
    if len(results) == 1:
        return results
    declared = {key for result in results for key in result.notes.declared}
    names: dict[str, set[str]] = {}
    for name, label in {structure for result in results for structure in result.notes.structures}:
        if label is not None and name != str(label):
            names.setdefault(str(label), set()).add(name)
    lent = {label: name for label, (name, *others) in names.items() if not others and name_key(name) not in declared}
    return [_renamed(result, lent) for result in results] if lent else results


def _renamed(result: CaseResult, lent: dict[str, str]) -> CaseResult:
    taken = {name for name, _ in result.notes.structures}
    names: dict[Cell, Cell] = {label: name for label, name in lent.items() if name not in taken}

    def renamed(rows: list[Row]) -> list[Row]:
        return [row | {"structure": names.get(row["structure"], row["structure"])} for row in rows]

    tables = {table: renamed(rows) for table, rows in result.tables.items()}
    return replace(result, rows=renamed(result.rows), tables=tables)


def _structures(results: Sequence[CaseResult], protocol: Protocol) -> Structures:
    """As a reference first spells them. They stand as selected, or else by label and name."""
    structures: Structures = {}
    only_predicted: Structures = {}
    for result in results:
        for row in result.rows:
            name, label = str(row["structure"]), row["label"]
            key = name_key(name)
            found = only_predicted if key in result.notes.undeclared else structures
            if key not in found:
                found[key] = _Structure(name, label if isinstance(label, int) else None)
    structures |= {key: structure for key, structure in only_predicted.items() if key not in structures}
    if not structures:  # masks that are all empty still get a row, which says so
        return {"1": _Structure("1", None)}
    if protocol.labels or len(structures) == 1:
        return structures
    return dict(sorted(structures.items(), key=lambda entry: _by_label_and_name(entry[1])))


def _by_label_and_name(structure: _Structure) -> tuple[Any, ...]:
    return structure.label is None, structure.label or 0, natural_order(structure.name)


def _completed(
    results: Sequence[CaseResult], structures: Structures, scoring: Scoring, by_region: bool
) -> Iterator[Row]:
    """The rows of all cases, and a blank one wherever a case lacks a structure or region that another holds."""
    scored: dict[tuple[object, ...], Row] = {}
    regions: dict[str, dict[str, None]] = {key: {WHOLE: None} for key in structures}
    for result in results:
        for row in result.rows:
            key, region = name_key(str(row["structure"])), str(row.get("region", WHOLE))
            scored[row["method"], row["case"], key, region] = row
            regions[key][region] = None
    for method in results[0].blanks:
        for result in results:
            case = result.notes.name
            for key, (name, label) in structures.items():
                for region in regions[key]:
                    found = scored.get((method, case, key, region))
                    if found is None:
                        tolerance = scoring.protocol.tolerance_for(name, label)
                        found = result.blanks[method] | {"label": label, "tolerance": tolerance}
                        if by_region:
                            found |= _region_blank(scored.get((method, case, key, WHOLE)), region, scoring)
                    yield found if found["structure"] == name else found | {"structure": name}


def _region_blank(whole: Row | None, region: str, scoring: Scoring) -> Row:
    """A structure that could not be read failed in each of its regions."""
    cells: Row = {"region": region}
    if whole and whole["status"] == "error":
        cells = whole | cells | {"reference_volume_ml": nan}
    if region != WHOLE:  # a case's blank row is that of a whole image
        cells |= {metric.name: nan for metric in scoring.metrics() if not metric.by_region or metric.name == "tn"}
    return cells


def _detail_rows(
    results: Sequence[CaseResult], table: str, structures: Structures, left_out: Collection[Key]
) -> list[Row]:
    """By method and case. Hot spots stand with the worst first."""
    by_method: dict[Cell, list[Row]] = {method: [] for method in results[0].blanks}
    for result in results:
        for row in result.tables[table]:
            spelt = row | {"structure": structures[name_key(str(row["structure"]))].name}
            if not left_out or key_of(spelt) not in left_out:
                by_method[row["method"]].append(spelt)
    rows = [row for own in by_method.values() for row in own]
    if table == HOTSPOTS.name:
        rows.sort(key=lambda row: level_of(row["distance_mm"] or 0), reverse=True)
    return rows


def _large_gaps(rows: list[Any]) -> list[Finding]:
    if not ("hd" in rows[0] and "hd95" in rows[0]):
        return []
    gaps = [
        row
        for row in rows
        if row["hd"] - row["hd95"] > LARGE_GAP_MM
        and row["hd"] > LARGE_GAP_FACTOR * row["hd95"]
        and row.get("region", WHOLE) == WHOLE
    ]
    if not gaps:
        return []
    worst = max(gaps, key=lambda row: row["hd"] - row["hd95"])
    message = (
        f"HD is far above HD95 in {counted(len(gaps), 'row')}: a small part, such as a branch or an island, "
        f"is far off. The widest gap is in {worst['method']}, {worst['case']}, structure {worst['structure']}: "
        f"HD {worst['hd']:.1f} and HD95 {worst['hd95']:.1f} {worst['unit']}."
    )
    return [Finding("hd-gap", "note", message)]
