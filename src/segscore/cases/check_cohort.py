"""What shows only when all cases are set side by side. One pair is a cohort of one."""

from collections.abc import Sequence

from segscore.base.by_structure import unused_names
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.organs.standard_names import standard_name
from segscore.base.wording import listed, structure_title
from segscore.cases.case_notes import CaseNotes
from segscore.cases.check_names import patient_name_findings
from segscore.cases.check_scope import scope_findings
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.cases.manifest import Manifest
from segscore.protocol.reading import SIDES
from segscore.protocol.schema import Protocol

MIXED_THICKNESS_RATIO = 1.5
UNPAIRED_SHOWN = 12


def checked_findings(manifest: Manifest, cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    """Every finding of a run. Raises InputError if its scores would mean nothing."""
    findings = cohort_findings(manifest, cases, protocol)
    if all(case.is_lost for case in cases):
        first = next(finding for finding in findings if finding.severity == "error")
        raise InputError(f"No case could be scored. The first reason: {first.text}")
    if refusals := cohort_refusals(cases, protocol):
        raise InputError(refusals[0].text)
    return findings


def cohort_findings(manifest: Manifest, cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    findings = list(manifest.findings)
    for case in cases:
        findings += case.findings
    findings += _spacing_findings(cases)
    if unpaired := unpaired_names(cases):
        message = f"Not scored, as no reference has the name: {listed([*unpaired.values()], UNPAIRED_SHOWN)}."
        findings.append(Finding("unpaired", "warning", message))
    findings += scope_findings(cases, protocol) + patient_name_findings(manifest, cases, protocol)
    return findings + _absent_labels(cases, protocol) + _unused_settings(cases, protocol)


def cohort_refusals(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    """What rules out the run as a whole."""
    return [*_labels_not_found(cases, protocol), *_all_excluded(cases), *_mixed_units(cases)]


def unpaired_names(cases: Sequence[CaseNotes]) -> dict[str, str]:
    """The predicted names that no reference of the run declares, by their keys."""
    declared = {key for case in cases for key in case.declared}
    return {key: name for case in cases for key, name in case.undeclared.items() if key not in declared}


def _lacking_terms(cases: Sequence[CaseNotes], protocol: Protocol) -> list[str]:
    """The requested labels that occur in no mask of the run."""
    if not protocol.labels:
        return []
    found = {"*"} | {term for case in cases for term in case.terms_found}
    return list(dict.fromkeys(term for own in protocol.scored_labels for term in own.terms if term not in found))


def _absent_labels(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    if not (lacking := _lacking_terms(cases, protocol)) or _labels_not_found(cases, protocol):
        return []
    names = listed([structure_title(term) for term in lacking], NAMES_SHOWN)
    message = f"No reference and no prediction holds {names}. Check `--labels=`."
    return [Finding("label-absent", "warning", message)]


def _labels_not_found(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    """A case may lack any label. A name that nothing declares, or masks that hold only other labels, are mistakes."""
    lacking = _lacking_terms(cases, protocol)
    if not lacking:
        return []
    known = {key for case in cases for key in case.known_names} | set(map(name_key, protocol.reading.names))
    unknown = [term for term in lacking if not term.isdecimal() and name_key(term) not in known]
    advice = "Correct `--labels=`; `segscore check` lists the labels that the files hold."
    if "0" in lacking and not any(protocol.reading.of_source(side).background for side in SIDES):
        message = "The label 0 is the background. Leave it out of `--labels=`, or give another with `--background=`."
    elif (
        unknown and protocol.reading.nomenclature and (standard := standard_name(unknown[0])) not in (None, unknown[0])
    ):
        message = f"Under `--names tg263`, {unknown[0]!r} is called {standard}. Write that in `--labels=`."
    elif unknown:
        message = f"No reference and no prediction has a structure named {unknown[0]!r}. {advice}"
    elif _are_other_labels(cases):
        message = (
            f"The label {lacking[0]!r} occurs in no reference and no prediction, nor does any other asked for. {advice}"
        )
    else:
        return []
    return [Finding("label-not-found", "error", message)]


def _are_other_labels(cases: Sequence[CaseNotes]) -> bool:
    """Whether no requested label occurs in a cohort of files. A batch or one pair may well lack them all."""
    return len(cases) > 1 and all(case.is_on_disk and not case.terms_found for case in cases)


def _all_excluded(cases: Sequence[CaseNotes]) -> list[Finding]:
    if any(case.structures for case in cases) or not any(case.excluded or case.helpers for case in cases):
        return []
    message = (
        "Every structure is excluded, or is a helper such as a ring or the couch. "
        "Name those to score with `--labels=`, or exclude fewer."
    )
    return [Finding("all-excluded", "error", message)]


def _mixed_units(cases: Sequence[CaseNotes]) -> list[Finding]:
    examples = {unit: case.name for case in cases for unit in case.units}
    if len(examples) < 2:
        return []
    message = (
        f"Case {examples['mm']} is in millimetres, but case {examples['px']} has no spacing, so their scores cannot "
        "be summarised together. Give `--spacing=`, or score them in separate runs."
    )
    return [Finding("mixed-units", "error", message)]


def _spacing_findings(cases: Sequence[CaseNotes]) -> list[Finding]:
    thickness = {case.name: case.facts.slice_thickness for case in cases if case.facts.slice_thickness}
    if len(thickness) < 2:
        return []
    findings = []
    thinnest, thickest = min(thickness.values()), max(thickness.values())
    if thickest > MIXED_THICKNESS_RATIO * thinnest:
        message = (
            f"Slices are {thinnest:.3g} to {thickest:.3g} mm thick across the cases. "
            "Boundary metrics depend on that, so compare methods on the same cases."
        )
        findings.append(Finding("mixed-thickness", "note", message))
    of_1_mm = [case.name for case in cases if case.name in thickness and is_1_mm(case.facts.spacing)]
    if 0 < len(of_1_mm) < len(thickness):
        names = listed(of_1_mm, NAMES_SHOWN)
        message = f"The spacing is exactly 1 mm in {names}, unlike in the other cases. It may have been lost."
        findings.append(Finding("spacing-lost", "warning", message))
    return findings


def is_1_mm(spacing: tuple[float, ...]) -> bool:
    return all(abs(size - 1) <= 1e-6 for size in spacing)


def _unused_settings(cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    """A misspelt name would get the default without a word. A protocol may also name more than a run holds."""
    steps = protocol.preprocessing
    named = [*protocol.tolerances, *steps.reference_slices_only, *steps.shared_slices_only]
    named += protocol.clinical.structure_names
    if not (named or steps.ignore):
        return []
    unused = unused_names(named, {structure for case in cases for structure in case.structures})
    ignored = {key for case in cases for key in case.ignored}
    unused += [name for name in steps.ignore if name_key(name) not in ignored]
    if not unused:
        return []
    message = f"The protocol has settings for {', '.join(unused)}, but no structure of the run is called that."
    return [Finding("unused-setting", "warning", message)]
