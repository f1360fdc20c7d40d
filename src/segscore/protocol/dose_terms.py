"""Dose statistics and constraints, as physicists and TG-263 write them: D95%, D2cc[Gy], V20Gy[%] < 35.

Statistics are written as in AAPM TG-263, and the unit of the result may follow in brackets. Without one, a dose is in
Gy and a volume in percent. A dose in `%` is a percentage of `clinical.prescription_gy`.

| Statistic | In column names | Meaning |
|---|---|---|
| `Dmean`, `Dmax`, `Dmin` | `dmean`, `dmax`, `dmin` | The mean, highest and lowest dose; also `Mean[Gy]` and so on |
| `D95%`, `D0.03cc[Gy]` | `d95`, `d0.03cc` | The least dose to the hottest part of that size |
| `DC700cc[Gy]`, `DC10%` | `dc700cc`, `dc10` | The highest dose to the coldest part of that size |
| `D2%[%]`, `Mean[cGy]` | `d2_rel`, `dmean_cgy` | Any such dose as a percentage of the prescription, or in cGy |
| `V20Gy[%]`, `V2000cGy`, `V95%` | `v20gy`, `v20gy`, `v95pct` | The percentage of the volume with at least that dose |
| `CV15Gy[%]` | `cv15gy` | The percentage of the volume with at most that dose |
| `V20Gy[cc]`, `CV15Gy[cc]` | `v20gy_cc`, `cv15gy_cc` | Either volume in cm³ |

The dose to a part is empty if the structure is smaller than that part. `V107` is refused, because it may mean 107 Gy or
107%. `D95` is read as `D95%`, but `D0.03` and `D95[%]` are refused. A run of release 0.1.0 that stored such a term
still opens, and there `V20` means `V20Gy`.

A constraint is a statistic, one of `<`, `<=`, `>` and `>=`, and a limit. The limit needs its unit, in brackets or after
the number: `V20Gy[%] < 30` is the same as `V20Gy < 30%`. If both are given, they must agree.
"""

import operator
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from segscore.base.errors import InputError

Unit = Literal["Gy", "cGy", "%", "cc"]

NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
UNITS: dict[str, Unit] = {"gy": "Gy", "cgy": "cGy", "%": "%", "cc": "cc"}
CGY_PER_GY = 100
# Dose files hold float32 or scaled integers, so a uniform 20.1 Gy must still count as 20.1 Gy.
DOSE_ROUNDING = 1e-6

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPELLINGS = {"≤": "<=", "≥": ">=", "pct": "%", "ml": "cc", "cm3": "cc", "cm³": "cc"}
_UNIT = "(gy|cgy|%|cc)"
# A column's name has no room for [%], so there a dose relative to the prescription ends in `rel`.
_DOSE_UNITS: dict[str | None, Unit] = {None: "Gy", "gy": "Gy", "cgy": "cGy", "%": "%", "rel": "%"}
_IN_DOSE_UNIT = "(?::?(gy|cgy|%|rel))?"


class Statistic(NamedTuple):
    """One number read off a dose-volume histogram. `dc` and `cv` are `d` and `v` from the cold end."""

    kind: Literal["mean", "max", "min", "d", "dc", "v", "cv"]
    level: float = 0.0
    level_unit: str = ""  # for a dose: % or cc of the volume; for a volume: Gy, or % of the prescription
    unit: Unit = "Gy"  # of the result; for a dose, % is of the prescription

    @property
    def is_volume(self) -> bool:
        return self.kind in ("v", "cv")

    @property
    def needs_prescription(self) -> bool:
        return (self.level_unit if self.is_volume else self.unit) == "%"

    @property
    def _has_usual_unit(self) -> bool:
        return self.unit == ("%" if self.is_volume else "Gy")

    @property
    def _term(self) -> str:
        return f"{self.kind.upper()}{self.level:g}{self.level_unit}" if self.level_unit else f"D{self.kind}"

    @property
    def title(self) -> str:
        if self._has_usual_unit:
            return self._term
        return f"{self._term}/Rx" if self.unit == "%" else f"{self._term} ({self.unit})"

    @property
    def name(self) -> str:
        """Its part of a column's name."""
        name = self._term.lower().replace("%", "pct" if self.is_volume else "")
        return name if self._has_usual_unit else f"{name}_{self.unit.lower().replace('%', 'rel')}"

    @property
    def meaning(self) -> str:
        if self.is_volume:
            dose = f"{self.level:g} Gy" if self.level_unit == "Gy" else f"{self.level:g}% of the prescription"
            volume = "volume" if self.unit == "cc" else "percentage of the volume"
            return f"the {volume} that gets {'at least' if self.kind == 'v' else 'at most'} {dose}"
        part = f"{self.level:g} {self.level_unit}".replace(" %", "%")
        meaning = {
            "mean": "the mean dose",
            "max": "the highest dose",
            "min": "the lowest dose",
            "d": f"the least dose to the hottest {part}",
            "dc": f"the highest dose to the coldest {part}",
        }[self.kind]
        return f"{meaning}, as a percentage of the prescription" if self.unit == "%" else meaning


class Constraint(NamedTuple):
    """A limit on a statistic, in that statistic's unit."""

    text: str
    statistic: Statistic
    comparison: str
    limit: float

    def is_met(self, value: float) -> bool:
        at_limit = abs(value - self.limit) <= DOSE_ROUNDING * self.limit
        return bool(_COMPARISONS[self.comparison](self.limit if at_limit else value, self.limit))


def plain_term(text: str) -> str:
    """In one spelling. A unit in brackets follows a colon, which tells V20[%] from V20%."""
    text = re.sub(r"[\s_]", "", text.lower())
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    return re.sub(r"[()\[\]]", "", re.sub(rf"[(\[]{_UNIT}[)\]]", r":\1", text))


@lru_cache(maxsize=1024)
def parse_statistic(text: str) -> Statistic:
    return _statistic(plain_term(text), text)


def _statistic(plain: str, text: str) -> Statistic:
    for kind in ("mean", "max", "min"):
        if found := re.fullmatch(f"(?:{kind}|d{kind}|{kind}dose){_IN_DOSE_UNIT}", plain):
            return Statistic(kind, unit=_DOSE_UNITS[found[1]])
    if found := re.fullmatch(f"(d|dc){NUMBER}(%|cc)?{_IN_DOSE_UNIT}", plain):
        level, level_unit = float(found[2]), found[3] or "%"
        if not found[3] and (level < 1 or found[4] == "%"):
            term = f"{found[1].upper()}{found[2]}"
            raise InputError(f"{text!r} does not say what {found[2]} is. Write it like {term}% or {term}cc")
        if level_unit == "cc" or level <= 100:
            return Statistic("d" if found[1] == "d" else "dc", level, level_unit, _DOSE_UNITS[found[4]])
    elif found := re.fullmatch(f"(v|cv){NUMBER}(gy|cgy|%)?(?::?{_UNIT})?", plain):
        if not found[3]:
            term = f"{found[1].upper()}{found[2]}"
            raise InputError(
                f"{text!r} does not say what {found[2]} is. Write it like {term}Gy, or like {term}% for a "
                "percentage of the prescription"
            )
        level = float(found[2]) / CGY_PER_GY if found[3] == "cgy" else float(found[2])
        level_unit, unit = "%" if found[3] == "%" else "Gy", UNITS[found[4] or "%"]
        if unit in ("%", "cc"):
            return Statistic("v" if found[1] == "v" else "cv", level, level_unit, unit)
    raise InputError(
        f"Cannot understand the dose statistic {text!r}. Write it like Dmean, Max[Gy], D95%, D0.03cc[Gy], D2%[%], "
        "V20Gy, V95%[cc], CV15Gy[cc] or DC700cc"
    )


@lru_cache(maxsize=1024)
def parse_constraint(text: str, prescription_gy: float | None) -> Constraint:
    """The unit stands in brackets after the statistic, after the limit, or in both places."""
    found = re.fullmatch(f"(.+?)(<=|>=|<|>){NUMBER}(?::?{_UNIT})?", plain_term(text))
    if found:
        term, comparison, limit = found[1], found[2], float(found[3])
        statistic, bracketed = _statistic(term, text), term.partition(":")[2]
        unit = UNITS.get(found[4] or bracketed)
        if bracketed and unit == statistic.unit:
            return Constraint(text.strip(), statistic, comparison, limit)
        if not bracketed and statistic.is_volume and unit in ("%", "cc"):
            return Constraint(text.strip(), statistic._replace(unit=unit), comparison, limit)
        if not (bracketed or statistic.is_volume) and unit in ("Gy", "cGy", "%"):
            limit_gy = limit * gray_per(unit, prescription_gy, text)
            return Constraint(text.strip(), statistic._replace(unit="Gy"), comparison, limit_gy)
    raise InputError(
        f"Cannot understand the constraint {text!r}. Write it with a decimal point and one unit for the limit, like "
        "Dmax < 45 Gy, D95% >= 95%, V20Gy < 10.5 cc or V20Gy[%] < 35"
    )


def gray_per(unit: str, prescription_gy: float | None, text: str) -> float:
    """The size of a unit of dose: Gy, cGy, or % of the prescription. `text` is what needs it."""
    if unit != "%":
        return 1 / CGY_PER_GY if unit == "cGy" else 1.0
    if prescription_gy is None:
        raise InputError(f"{text!r} is relative to the prescription. Set clinical.prescription_gy, or write it in Gy")
    return prescription_gy / 100
