"""Runs that differ only in what was done to the predictions, which can be compared case by case."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from segscore.analysis.statistics.merge_runs import relevant_differences
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.cases.manifest import Manifest
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import complete_tables, protocol_from_tables
from segscore.protocol.tasks import VOLUMES
from segscore.runs.result import Result
from segscore.runs.scores import scan_of

_CLEAN_UP = tuple(f"preprocessing.{name}" for name in ("min_component_ml", "keep_largest", "erode_mm", "apply_to"))
_READING = ("reading.threshold", "reading.activation", "reading.resample")
TREATMENTS = "treatments"  # among a run's details: by method, each setting in which the runs differed


def under_one_protocol(runs: Mapping[str, Result]) -> Mapping[str, Result]:
    """With the protocol that they share, and their own settings as `TREATMENTS`. Any other runs stay as they are."""
    first, *others = runs.values()
    differing = {setting for run in others for setting in relevant_differences(first.protocol, run.protocol)}
    if not differing or not all(_is_of_predictions(setting, runs) for setting in differing):
        return runs
    if not all(_has_same_references(first, run) for run in others):
        return runs
    shared = _without(first.protocol, differing)
    changed = {}
    for name, run in runs.items():
        rows: list[Row] = [
            {"method": method, "setting": setting, "value": _cell(value)}
            for setting, (_, value) in relevant_differences(shared, run.protocol).items()
            for method in run.results.names("method")
            if setting != "preprocessing.apply_to"
        ]
        details = {**run.details, TREATMENTS: Sheet(("method", "setting", "value"), rows)}
        # Pictures are drawn from the files and the protocol, and so would show masks that were never scored.
        changed[name] = replace(run, protocol=shared, details=details, manifest=Manifest())
    return changed


def _is_of_predictions(setting: str, runs: Mapping[str, Result]) -> bool:
    if setting in _CLEAN_UP:
        steps = [run.protocol.preprocessing for run in runs.values()]
        return not any(own.cleans and own.apply_to == "both" for own in steps)
    if setting.startswith("reading.sources."):
        return not setting.startswith("reading.sources.reference.") and setting.endswith((".threshold", ".activation"))
    return setting in _READING


def _has_same_references(first: Result, second: Result) -> bool:
    """A threshold for all files also cuts a soft reference."""
    volumes = {(scan_of(row), row["structure"], row.get("region")): row[VOLUMES[0]] for row in first.results.rows}
    pairs = [
        (row[VOLUMES[0]], volumes.get((scan_of(row), row["structure"], row.get("region"))))
        for row in second.results.rows
    ]
    ours, theirs = np.array(pairs, float).T
    return bool((np.isclose(ours, theirs, rtol=1e-9, atol=0) | np.isnan(ours - theirs)).all())


def _without(protocol: Protocol, settings: set[str]) -> Protocol:
    """With these settings at their defaults."""

    def pruned(tables: Mapping[str, object], prefix: str) -> dict[str, object]:
        return {
            key: pruned(value, f"{prefix}{key}.") if isinstance(value, dict) else value
            for key, value in tables.items()
            if prefix + key not in settings
        }

    return protocol_from_tables(pruned(complete_tables(protocol), ""), "the runs")


def _cell(value: object) -> str | float:
    return value if isinstance(value, int | float) else str(value)
