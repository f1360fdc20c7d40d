"""The rows that have nothing to be scored against, which only the whole run can tell."""

from collections.abc import Sequence
from math import nan

from segscore.base.names import name_key
from segscore.base.types import Row
from segscore.cases.case_notes import CaseNotes
from segscore.cases.check_cohort import unpaired_names
from segscore.cases.check_scope import unoffered_names
from segscore.protocol.schema import Protocol
from segscore.protocol.tasks import VOLUMES
from segscore.runs.scores import Key, is_whole, key_of


def unscored_statuses(rows: Sequence[Row], notes: Sequence[CaseNotes], protocol: Protocol) -> dict[Key, str]:
    """`unpaired`, `not-drawn` or `bad-reference`, for each contour that has one of these."""
    unpaired, scope = unpaired_names(notes), protocol.scope
    refused_cases = {case.name for case in notes if case.is_reference_refused}
    faulty = {(case.name, key) for case in notes for key in case.faulty_in_reference}
    if not (unpaired or refused_cases or faulty or scope.not_drawn or scope.must_predict != "all"):
        return {}
    unoffered = unoffered_names(notes, protocol)
    statuses = {}
    for row in filter(is_whole, rows):
        method, case, structure = key = key_of(row)
        label = row["label"] if isinstance(row["label"], int) else None
        if name_key(structure) in unpaired or name_key(structure) in unoffered.get(method, ()):
            statuses[key] = "unpaired"
        elif case in refused_cases or (case, name_key(structure)) in faulty:
            statuses[key] = "bad-reference"
        elif row["reference_volume_ml"] == 0 and scope.may_be_undrawn(structure, label):
            statuses[key] = "not-drawn"
    return statuses


def unscored(row: Row, status: str, protocol: Protocol) -> Row:
    return row | {name: nan for name in protocol.metrics if name not in VOLUMES} | {"status": status}
