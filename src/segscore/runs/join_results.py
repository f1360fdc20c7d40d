"""One case's results for earlier methods, together with those for methods that were added."""

from msgspec.structs import replace

from segscore.runs.case_result import CaseResult


def can_be_joined(earlier: CaseResult, added: CaseResult) -> bool:
    """Not if one method has lent its names to the reference's numbers, which the others must then share."""
    names = {label: name for name, label in earlier.notes.structures if label is not None}
    return all(names.get(label, name) == name for name, label in added.notes.structures if label is not None)


def joined_results(earlier: CaseResult, added: CaseResult) -> CaseResult:
    """A method's scores do not depend on the others, so this is what scoring all at once gives."""
    ours, theirs = earlier.notes, added.notes
    said = {finding.text for finding in ours.findings if finding.severity != "error" or not finding.method}
    notes = replace(
        ours,
        facts=replace(ours.facts, software=ours.facts.software | theirs.facts.software),
        findings=ours.findings + [finding for finding in theirs.findings if finding.text not in said],
        refused=ours.refused + theirs.refused,
        is_lost=ours.is_lost and theirs.is_lost,
        faulty_in_reference=ours.faulty_in_reference | theirs.faulty_in_reference,
        units=ours.units | theirs.units,
        structures=ours.structures | theirs.structures,
        undeclared=ours.undeclared | theirs.undeclared,
        declared=ours.declared | theirs.declared,
        known_names=ours.known_names | theirs.known_names,
        terms_found=ours.terms_found | theirs.terms_found,
        ignored=ours.ignored | theirs.ignored,
        excluded=ours.excluded | theirs.excluded,
        helpers=ours.helpers | theirs.helpers,
        offered=ours.offered | theirs.offered,
        looks=ours.looks | theirs.looks,
    )
    tables = {name: rows + added.tables[name] for name, rows in earlier.tables.items()}
    return CaseResult(notes=notes, rows=earlier.rows + added.rows, tables=tables, blanks=earlier.blanks | added.blanks)
