"""What the protocol's scope has left out of a run."""

from collections.abc import Sequence

from segscore.base.findings import Finding
from segscore.base.names import name_key, natural_order
from segscore.base.organs.standard_names import is_organ
from segscore.base.wording import counted, listed
from segscore.cases.case_notes import CaseNotes
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.protocol.schema import Protocol
from segscore.protocol.scope import is_among


def unoffered_names(cases: Sequence[CaseNotes], protocol: Protocol) -> dict[str, dict[str, str]]:
    """By method and key, the structures that it need not predict and that none of its files names."""
    if protocol.labels or protocol.scope.must_predict == "all":
        return {}
    declared = {key for case in cases for key in case.declared}
    names = {name_key(name): name for name in sorted({name for case in cases for name, _ in case.structures})}
    optional = {key: name for key, name in names.items() if key in declared and not is_organ(name)}
    unoffered = {}
    for method in cases[0].offered:
        if offered := {key for case in cases for key in case.offered[method]}:  # numbers alone say nothing
            unoffered[method] = {key: name for key, name in optional.items() if key not in offered}
    return unoffered


def scope_findings(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    findings = []
    if helpers := sorted({name for case in cases for name in case.helpers}, key=natural_order):
        message = f"Left out, as {counted(len(helpers), 'helper structure')}: {listed(helpers, NAMES_SHOWN)}."
        findings.append(Finding("helpers-excluded", "note", message))
    if excluded := sorted({name for case in cases for name, _ in case.excluded}, key=natural_order):
        findings.append(Finding("structures-excluded", "note", f"Left out by `--exclude=`: {listed(excluded)}."))
    methods_lacking: dict[str, list[str]] = {}
    for method, names in unoffered_names(cases, protocol).items():
        if names:
            methods_lacking.setdefault(listed(list(names.values()), NAMES_SHOWN), []).append(method)
    for lacking, methods in methods_lacking.items():
        message = (
            f"Not scored, as no file of {listed(methods)} has the name: {lacking}. "
            "To count these as missed, pass `--set scope.must_predict=all`."
        )
        findings.append(Finding("not-offered", "note", message))
    return findings + _unused_patterns(cases, protocol)


def _unused_patterns(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    scope = protocol.scope
    if not (patterns := (*scope.exclude, *scope.not_drawn, *scope.always_drawn)):
        return []
    structures = {structure for case in cases for structure in case.structures | case.excluded}
    structures |= {(helper, None) for case in cases for helper in case.helpers}
    unused = [own for own in patterns if not any(is_among(name, label, [own]) for name, label in structures)]
    if not (unused and structures):
        return []
    message = (
        f"`--exclude=` or a [scope] setting names {', '.join(unused)}, but no structure of the run is called that."
    )
    return [Finding("unused-setting", "warning", message)]
