"""Summaries within groups of cases.

`--by` repeats the summary in each group. It does not test the groups against each other.

- `size` gives the thirds of each structure's reference volumes, and `empty reference`.
- `slice_thickness`, or a column of numbers, gives each value, or thirds if there are more than six. So write codes as
  text, such as `site 7`.
- A column of text gives each value, up to 100. Empty cells form `unknown`.
"""

from collections.abc import Sequence

import numpy as np

from segscore.analysis.statistics.case_table import CaseTable
from segscore.analysis.statistics.cube import OVERALL, ScoreCube
from segscore.analysis.statistics.summary import STATISTICS, summary_sheet
from segscore.analysis.statistics.user_tables import AMBIGUOUS_COMMA, BLANK, number_in_cell
from segscore.base.errors import InputError, unknown_choice
from segscore.base.names import name_key, natural_order
from segscore.base.sheet import Sheet
from segscore.base.types import Bools, Floats, Row

THICKNESS, SIZE, UNKNOWN = "slice_thickness", "size", "unknown"
MAX_NUMERIC_GROUPS = 6  # a numeric covariate with more values is cut into thirds
MAX_GROUPS = 100


def subgroup_sheet(cube: ScoreCube, covariates: Sequence[str], table: CaseTable | None) -> Sheet:
    """The summary's rows for each group of each covariate."""
    facts, rows = cube.run.facts, []
    names_in_run = dict.fromkeys(name for own in facts.values() for name in own.covariates)
    columns = {name: {case: own.covariates.get(name, "") for case, own in facts.items()} for name in names_in_run}
    for covariate in covariates:
        name, groups = _groups(cube, covariate, columns | (table.covariates if table else {}))
        for group, chosen in groups.items():
            # Size groups hold other cases for each structure, and so have no mean over structures.
            skipped = OVERALL if chosen.ndim == 2 else None
            names: Row = {"covariate": name, "group": group}
            if chosen.any():
                summary = summary_sheet(cube.restricted(chosen))
                rows += [names | row for row in summary.rows if row["structure"] != skipped]
    return Sheet(("covariate", "group", "method", *cube.part_columns, "metric", *STATISTICS), rows)


def _groups(cube: ScoreCube, covariate: str, columns: dict[str, dict[str, str]]) -> tuple[str, dict[str, Bools]]:
    key = name_key(covariate)
    for heading, cells in columns.items():
        if name_key(heading) == key:
            return heading, _by_cell(heading, [cells[case] for case in cube.cases])
    if key == name_key(THICKNESS):
        thickness = np.array([cube.run.facts[case].slice_thickness for case in cube.cases], float)
        return THICKNESS, _by_number(thickness.round(2), " mm")
    if key == SIZE:
        return SIZE, _by_size(cube.reference_volumes())
    error = unknown_choice("covariate", covariate, [*columns, THICKNESS, SIZE])
    if columns:
        raise error
    raise InputError(f"{error.text} Others come from the columns of a table given with `--case-table=`.")


def _number(heading: str, cell: str) -> float | None:
    """None for text."""
    if AMBIGUOUS_COMMA.fullmatch(cell):
        raise InputError(f"In the column {heading!r}, the comma of {cell} is ambiguous. Write a point, or nothing.")
    return number_in_cell(cell)


def _by_cell(heading: str, cells: list[str]) -> dict[str, Bools]:
    cells = ["" if BLANK.fullmatch(cell) else cell for cell in cells]
    numbers = {cell: _number(heading, cell) for cell in cells if cell}
    texts = [cell for cell, number in numbers.items() if number is None]
    if not texts:
        return _by_number(np.array([numbers.get(cell) for cell in cells], float), "")
    if len(numbers) - len(texts) > max(MAX_NUMERIC_GROUPS, len(texts)):
        raise InputError(f"The column {heading!r} holds numbers, but also {texts[0]!r}. Make it a number, or clear it.")
    spelling = {cell.casefold(): cell for cell in reversed(cells)}
    if len(spelling) > MAX_GROUPS:
        raise InputError(
            f"The column {heading!r} has {len(spelling)} values. Merge them into at most {MAX_GROUPS} groups."
        )
    keys = np.array([cell.casefold() for cell in cells])
    blank_last = sorted(spelling, key=lambda key: (not key, natural_order(key)))
    return {spelling[key] or UNKNOWN: keys == key for key in blank_last}


def _by_number(values: Floats, unit: str) -> dict[str, Bools]:
    known = ~np.isnan(values)
    edges = np.unique(values[known])
    if len(edges) > MAX_NUMERIC_GROUPS:
        edges = np.unique(np.quantile(values[known], [1 / 3, 2 / 3, 1], method="inverted_cdf"))
    groups = {}
    for place in range(len(edges)):
        chosen = known & (np.searchsorted(edges, values) == place)
        ends = dict.fromkeys(f"{end:.10g}" for end in (values[chosen].min(), values[chosen].max()))
        groups[" to ".join(ends) + unit] = chosen
    return groups | {UNKNOWN: ~known}


def _by_size(volumes: Floats) -> dict[str, Bools]:
    """Thirds of each structure's reference volumes. Spurious structures have a group of their own."""
    thirds = np.full(volumes.shape, -1)
    for own, row in zip(volumes, thirds, strict=True):
        if (held := own > 0).any():
            row[held] = np.searchsorted(np.quantile(own[held], [1 / 3, 2 / 3]), own[held])
    groups = {name: thirds == place for place, name in enumerate(("small", "medium", "large"))}
    return groups | {"empty reference": volumes == 0, UNKNOWN: np.isnan(volumes)}
