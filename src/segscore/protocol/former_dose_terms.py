"""Dose terms that release 0.1.0 stored without a unit, respelt as it understood them: V20 was V20Gy."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from segscore.base.errors import InputError
from segscore.protocol.dose_terms import NUMBER, UNITS, parse_constraint, parse_statistic, plain_term

_FORMER_TERM = f"([dv]){NUMBER}(gy|cgy|%)?(cc)?(?:(<=|>=|<|>){NUMBER}(gy|cgy|%|cc))?"
_FORMER_METRIC = f"(?i)^(reference_|prediction_)?v{NUMBER}(?=(_?cc)?(_difference|_error)?$)"


def with_dose_units(tables: dict[str, Any]) -> dict[str, Any]:
    """Only for a protocol that segscore stored. What can be read today keeps its spelling."""
    migrations: dict[tuple[str, str], Callable[[object], object]] = {
        ("clinical", "dose_statistics"): partial(_respelt, parse=parse_statistic),
        ("clinical", "constraints"): partial(_respelt, parse=partial(parse_constraint, prescription_gy=1.0)),
        ("statistics", "limits"): _with_respelt_metrics,
    }
    for (name, setting), migrate in migrations.items():
        if isinstance(section := tables.get(name), dict) and setting in section:
            tables = tables | {name: section | {setting: migrate(section[setting])}}
    return tables


def _with_respelt_metrics(limits: object) -> object:
    if not isinstance(limits, dict):
        return limits
    return {re.sub(_FORMER_METRIC, r"\g<0>gy", name): limit for name, limit in limits.items()}


def _respelt(terms: object, parse: Callable[[str], object]) -> object:
    if isinstance(terms, dict):
        return {structure: _respelt(own, parse) for structure, own in terms.items()}
    if isinstance(terms, list):
        return [_respelt(term, parse) for term in terms]
    if isinstance(terms, str):
        try:
            parse(terms)
        except InputError:
            return _as_it_was_read(terms)
    return terms


def _as_it_was_read(text: str) -> str:
    """Brackets meant nothing, and a limit's unit came before the statistic's."""
    found = re.fullmatch(_FORMER_TERM, plain_term(text).replace(":", ""))
    if not found:
        return text
    letter, level, level_unit, in_cc, comparison, limit, limit_unit = found.groups()
    term = f"V{level}{UNITS[level_unit or 'gy']}" if letter == "v" else f"D{level}{in_cc or '%'}"
    if comparison:
        return f"{term} {comparison} {limit} {UNITS[limit_unit]}".replace(" %", "%")
    return f"{term}[cc]" if letter == "v" and in_cc else term
