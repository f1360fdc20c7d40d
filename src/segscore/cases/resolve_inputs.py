"""From what a user gives, whether paths, arrays or batches, to the manifest."""

import os
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any, Literal

from segscore.base.errors import InputError
from segscore.base.wording import counted
from segscore.cases.manifest import Case, Companions, Manifest, Source
from segscore.cases.pair_files import case_name, pair_files
from segscore.readers.objects import batch_entry

# What the reference holds: a case in each file or subfolder; a single case; or a case in each entry of its first axis.
Layout = Literal["cohort", "one case", "batch"]


def as_source(given: object) -> Source:
    return Path(given) if isinstance(given, str | os.PathLike) else given


def resolve_inputs(
    reference: object, predictions: Mapping[str, object], companions: Companions, layout: Layout
) -> Manifest:
    """`predictions` are by method."""
    sources = {method: as_source(prediction) for method, prediction in predictions.items()}
    given = Case("case", as_source(reference), sources, companions.each(as_source))
    if layout == "batch":
        return Manifest(_batch_cases(given))
    paths = {key: source for key, source in given.inputs().items() if isinstance(source, Path)}
    if given.is_on_disk:
        cases, findings = pair_files(paths, one_case=layout == "one case")
        return Manifest(tuple(cases), paths, tuple(findings))
    if isinstance(given.reference, Path):
        name = case_name(*paths.values())
        return Manifest((Case(name, given.reference, given.predictions, given.companions),))
    return Manifest((given,))


def _batch_cases(batch: Case) -> tuple[Case, ...]:
    """One case per entry of the first axis, or of a list. Cases are named by their position, from 0."""
    sizes = {}
    for role, entries in {"reference": batch.reference, **batch.predictions, **batch.companions.given()}.items():
        if isinstance(entries, Mapping) or not isinstance(entries, Sized) or getattr(entries, "ndim", 3) < 3:
            raise InputError(
                f"With batched=True, the {role} must be a list, or an array or a tensor with the cases on its first "
                "axis and two or more axes after it. For files, call segscore.evaluate_cohort."
            )
        sizes[role] = len(entries)
        if sizes[role] != sizes["reference"] or not sizes[role]:
            raise InputError(
                f"The reference holds {counted(sizes['reference'], 'case')} and the {role} {sizes[role]}. "
                "Give both the same cases, at least one, on their first axis."
            )
    return tuple(_batch_case(batch, index) for index in range(sizes["reference"]))


def _batch_case(batch: Case, index: int) -> Case:
    def entry(entries: Any) -> Source:
        return as_source(batch_entry(entries, index))

    predictions = {method: entry(entries) for method, entries in batch.predictions.items()}
    return Case(str(index), entry(batch.reference), predictions, batch.companions.each(entry))
