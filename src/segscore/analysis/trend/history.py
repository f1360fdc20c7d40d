"""Runs as periods, each with one value per patient for every method, structure and quantity."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from segscore.analysis.statistics.cube import ScoreCube
from segscore.analysis.statistics.estimates import mean_of
from segscore.analysis.trend.comparable import case_identities, have_same_cases, new_cases, protocol_findings
from segscore.analysis.trend.quantities import Quantity, chosen_quantities, values_of
from segscore.base.errors import InputError, unknown_choice
from segscore.base.findings import Finding
from segscore.base.lazy import lazy
from segscore.base.names import name_key
from segscore.base.types import Floats, Ints
from segscore.base.wording import counted, listed
from segscore.measures.regions import WHOLE
from segscore.runs.result import Result
from segscore.runs.scores import FAILED

ONLY_METHOD = "prediction"  # where each run has one method, under a name of its own


class Series(NamedTuple):
    method: str
    structure: str
    quantity: Quantity


class Period(NamedTuple):
    label: str
    is_baseline: bool
    values: Floats  # (patient, series), with NaN where a patient has none
    failures: Ints  # by series, how many structures were missed, spurious or not scored
    software: dict[str, tuple[str, ...]]  # by method, the versions that are known


@dataclass
class History:
    periods: list[Period]
    series: list[Series]
    is_paired: bool  # then every period has the same patients, in the same order
    findings: list[Finding]

    @lazy
    def baseline(self) -> Floats:
        """(patient, series). A patient who is in several of the baseline's runs has their mean."""
        parts = [period.values for period in self.periods if period.is_baseline]
        return mean_of(np.array(parts), axis=0) if self.is_paired else np.concatenate(parts)

    def values(self, series: int, periods: Collection[int]) -> Floats:
        return known(np.concatenate([self.periods[period].values[:, series] for period in periods]))

    def new_software(self, method: str) -> dict[int, str]:
        """By period, the versions that the last period to name any did not have."""
        changes: dict[int, str] = {}
        before: tuple[str, ...] = ()
        for position, period in enumerate(self.periods):
            now = period.software.get(method, ())
            if before and (new := [version for version in now if version not in before]):
                changes[position] = listed(new)
            before = now or before
        return changes


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def history_of(
    runs: Mapping[str, Result], baseline: Collection[str], metrics: Sequence[str] = (), structures: Sequence[str] = ()
) -> History:
    findings = protocol_findings(runs)
    identities = case_identities(runs)
    if is_paired := have_same_cases(identities):
        first_label, first = next(iter(runs.items()))
        patients = dict.fromkeys(runs, _by_patient(first, list(identities[first_label].values())))
    else:
        cases, repeats = new_cases(identities)
        patients = {label: _by_patient(run, cases[label]) for label, run in runs.items()}
        findings += repeats
    quantities = chosen_quantities(runs, metrics, is_paired=is_paired)
    with_hd = all("hd" in run.results.metric_names for run in runs.values())
    names = _Names.of(runs.values(), structures)
    if names.methods != _methods_of(runs.values()):
        message = "Each run has one method, under different names. They are followed as one."
        findings.append(Finding("one-method", "note", message))
    for label, run in runs.items():
        if cases_lost := set(run.results.codes("case")[run.results.status == "bad-reference"].tolist()):
            message = f"In {label}, unreadable references leave out contours of {counted(len(cases_lost), 'case')}."
            findings.append(Finding("bad-reference", "warning", message))
    periods = [
        _period(label, run, patients[label], names, quantities, is_baseline=label in baseline, with_hd=with_hd)
        for label, run in runs.items()
    ]

    series = [Series(*each) for each in product(names.methods, names.structures.values(), quantities)]
    kept = np.flatnonzero(np.any([~np.isnan(period.values).all(axis=0) for period in periods], axis=0))
    if not len(kept):
        raise InputError("These runs hold no score to follow. See what their files hold with `segscore check`.")
    periods = [period._replace(values=period.values[:, kept], failures=period.failures[kept]) for period in periods]
    return History(periods, [series[place] for place in kept], is_paired, findings)


class _Names(NamedTuple):
    """The methods and structures of all runs."""

    methods: list[str]
    structures: dict[str, str]  # by key

    @staticmethod
    def of(runs: Collection[Result], chosen: Sequence[str]) -> "_Names":
        methods = _methods_of(runs)
        if len(methods) > 1 and all(len(run.results.names("method")) == 1 for run in runs):
            methods = [ONLY_METHOD]
        structures: dict[str, str] = {}
        for name in (name for run in runs for name in run.results.names("structure")):
            structures.setdefault(name_key(name), name)
        for name in chosen:
            if name_key(name) not in structures:
                raise unknown_choice("structure", name, list(structures.values()))
        return _Names(methods, {key: structures[key] for key in map(name_key, chosen)} or structures)

    def place_of(self, method: str) -> int:
        return self.methods.index(method) if len(self.methods) > 1 else 0


def _methods_of(runs: Collection[Result]) -> list[str]:
    return list(dict.fromkeys(method for run in runs for method in run.results.names("method")))


def _by_patient(run: Result, cases: list[str]) -> list[list[str]]:
    patients: dict[int | str, list[str]] = {}
    for case in cases:
        patients.setdefault(run.patient_of(case), []).append(case)
    return list(patients.values())


def _period(
    label: str,
    run: Result,
    patients: list[list[str]],
    names: _Names,
    quantities: list[Quantity],
    *,
    is_baseline: bool,
    with_hd: bool,
) -> Period:
    cube = ScoreCube(run)
    place_of_case = {case: place for place, case in enumerate(cube.cases)}
    groups = [[place_of_case[case] for case in cases] for cases in patients]
    by_case = np.stack([values_of(cube, quantity, with_hd=with_hd) for quantity in quantities], axis=2)
    by_patient = np.stack([mean_of(by_case[..., group]) for group in groups])
    failed = cube.is_any(*FAILED)[..., np.concatenate(groups)].sum(axis=-1)

    shape = len(names.methods), len(names.structures), len(quantities)
    values, failures = np.full((len(groups), *shape), np.nan), np.zeros(shape, np.int64)
    methods = list(map(names.place_of, cube.methods))
    place_of_structure = {key: place for place, key in enumerate(names.structures)}
    for position, part in enumerate(cube.measured_parts):
        if part.region == WHOLE and (structure := place_of_structure.get(name_key(part.structure))) is not None:
            values[:, methods, structure] = by_patient[:, :, position]
            failures[methods, structure] = failed[:, position, None]
    software = {}
    for method, place in zip(cube.methods, methods, strict=True):
        versions = {facts.software.get(method, "") for facts in run.facts.values()}
        software[names.methods[place]] = tuple(sorted(versions - {""}))
    return Period(label, is_baseline, values.reshape(len(groups), -1), failures.ravel(), software)
