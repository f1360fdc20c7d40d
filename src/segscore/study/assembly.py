"""From the results of single cases to a run in which every method has every case and structure."""

from collections.abc import Sequence

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key, natural_order
from segscore.base.types import Row
from segscore.study.case import KEY_COLUMNS, Case, CaseResult
from segscore.study.matching import refuse_terms_not_found
from segscore.study.protocol import VOLUMES, Protocol
from segscore.study.run import Run, Sheet
from segscore.study.selection import parse_labels


def assemble(cases: Sequence[Case], results: Sequence[CaseResult], protocol: Protocol, findings: list[Finding]) -> Run:
    findings = findings + [finding for result in results for finding in result.findings]
    if all(blanks[0]["status"] == "error" for result in results for blanks in result.blanks.values()):
        first = next(finding for finding in findings if finding.severity == "error")
        raise InputError(f"No case could be scored. The first reason: {first.message}")
    refuse_terms_not_found(parse_labels(protocol.labels), {term for r in results for term in r.terms_found})

    structures = _structures(results, protocol)
    _refuse_unused_tolerances(protocol, structures)
    unpaired = {key for result in results for key in result.undeclared}
    unpaired -= {key for result in results for key in result.declared}
    rows: list[Row] = []
    scored: dict[tuple[object, object, str], list[Row]] = {}
    for result in results:
        for row in result.rows:
            scored.setdefault((row["method"], result.name, name_key(str(row["structure"]))), []).append(row)
    for method in cases[0].predictions:
        for result in results:
            for key, (name, label) in structures.items():
                own = scored.get((method, result.name, key))
                if own is None:
                    filling: Row = {"label": label, "tolerance": protocol.tolerance_for(name, label)}
                    own = [blank | filling for blank in result.blanks[method]]
                for row in own:
                    row["structure"] = name
                    if key in unpaired:
                        row.update(dict.fromkeys(set(protocol.metrics) - set(VOLUMES)), status="unpaired")
                rows += own

    columns = (*KEY_COLUMNS, "label", "status", *protocol.metrics, "tolerance", "unit", "convention")
    return Run(protocol, Sheet(columns, rows), {}, findings, {r.name: r.facts for r in results}, list(cases))


def _structures(results: Sequence[CaseResult], protocol: Protocol) -> dict[str, tuple[str, int | None]]:
    """Each structure's first spelling and label, by its key: as selected, or else by label and name."""
    structures: dict[str, tuple[str, int | None]] = {}
    for spelt_by_reference in (True, False):
        for result in results:
            for row in result.rows:
                name, label = str(row["structure"]), row["label"]
                if name_key(name) not in structures and spelt_by_reference != (name_key(name) in result.undeclared):
                    structures[name_key(name)] = name, label if isinstance(label, int) else None
    if protocol.labels:
        return structures
    return dict(sorted(structures.items(), key=lambda item: (item[1][1] is None, item[1][1], natural_order(item[0]))))


def _refuse_unused_tolerances(protocol: Protocol, structures: dict[str, tuple[str, int | None]]) -> None:
    """A misspelt name would silently get the default tolerance."""
    known = {*structures, *(str(label) for _, label in structures.values())}
    if protocol.tolerances and not known & set(map(name_key, protocol.tolerances)):
        raise InputError("None of the structures that have a tolerance occurs in the run. Correct their names.")
