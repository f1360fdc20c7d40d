"""What patterns and manifests say of a case, as a run keeps it."""

from collections.abc import Mapping

from msgspec.structs import replace

from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.cases.case_notes import CaseFacts
from segscore.cases.manifest import FOLD, PATIENT, SEED, Case, Manifest
from segscore.runs.scores import Scores


def cases_by_scan(manifest: Manifest, facts: Mapping[str, CaseFacts]) -> dict[str, Case]:
    cases = {case.name: case for case in manifest.cases}
    return {scan: cases.get(scan) or cases[(own.frame_of or (scan,))[0]] for scan, own in facts.items()}


def with_covariates(facts: Mapping[str, CaseFacts], cases: Mapping[str, Case]) -> dict[str, CaseFacts]:
    """Patients are numbered, so that the run's record holds no ID."""
    numbers: dict[str, int] = {}
    changed = {}
    for scan, own in facts.items():
        covariates = cases[scan].covariates()
        patient = covariates.pop(PATIENT, "").casefold()
        number = numbers.setdefault(patient, len(numbers) + 1) if patient else None
        changed[scan] = replace(own, patient=number, covariates=covariates)
    return changed


def with_training_columns(sheet: Sheet, cases: Mapping[str, Case]) -> Sheet:
    """The seed and the fold of each row's prediction, where the inputs have them."""
    given = {name for case in cases.values() for own in case.fields.values() for name in own}
    names = [name for name in (SEED, FOLD) if name in given]
    if not names:
        return sheet
    # A prediction that is missing has its method's seed, and the fold of the other methods' files.
    seeds = {key: own[SEED] for case in cases.values() for key, own in case.fields.items() if SEED in own}
    folded = {key for case in cases.values() for key, own in case.fields.items() if FOLD in own}

    def cells(case: Case, key: str) -> Row:
        fold = case.field(FOLD, key) or (case.covariates().get(FOLD) if key in folded else None)
        return {SEED: case.field(SEED, key) or seeds.get(key, ""), FOLD: fold or ""}

    rows = []
    for row in sheet.rows:
        own = cells(cases[str(row["case"])], f"prediction {row['method']}")
        rows.append(row | {name: own[name] for name in names})
    return Sheet((*sheet.columns[:2], *names, *sheet.columns[2:]), rows)


def methods_of_seeds(scores: Scores) -> dict[str, str]:
    """By each name in the column of methods, the method that it is a seed of, or else itself."""
    methods = {name: name for name in scores.names("method")}
    if SEED in scores.columns:
        for name, seed in set(zip(scores.cells("method"), scores.cells(SEED), strict=True)):
            if seed:
                methods[str(name)] = str(name).removesuffix(f" seed {seed}")
    return methods
