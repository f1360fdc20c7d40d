"""The official scores as other programs read them: grand-challenge's metrics.json and nnU-Net's summary.json.

`metrics.json` is strict JSON, in which an undefined or infinite value is `null`. A column's name is the metric and the
structure, with `_` for any other sign, as in `Dice_tumor`.

- `case`: as in evalutils: for each column, the values by row number. `name` gives the cases.
- `aggregates`: as in evalutils: for each column, `mean`, `std`, `min`, `max`, `25pc`, `50pc`, `75pc` and `count`.
- `scores`: one number for each row of `official_summary.csv`, such as `Dice_mean` or `AggregatedDsc_mean`.

`summary.json` has nnU-Net's keys and numbers, and its `load_summary_json` reads it. A label's key is its number, and a
region's is written `(1, 2, 3)`. Where there is any region, a single label is written `(3,)`. A structure that is absent
in every case makes the Dice of `foreground_mean` NaN, as in nnU-Net. Files go by their case's name, and not by their
path.
"""

import json
import re
from collections.abc import Callable, Collection, Sequence
from math import isfinite
from pathlib import Path
from urllib.parse import quote

import numpy as np

from segscore.base.outputs import Outputs
from segscore.base.types import Cell, Row, number_of
from segscore.cases.manifest import Source
from segscore.protocol.schema import Protocol
from segscore.runs.official_cells import CAVEATS, OFFICIAL, OFFICIAL_SUMMARY
from segscore.runs.result import Result
from segscore.runs.scores import scan_of


def _file_names(protocol: Protocol, methods: Collection[str]) -> dict[str, tuple[str, str]]:
    """By the name of each file, its kind and its method. Among several methods, each has files of its own."""
    if protocol.challenge is None:
        return {}
    kinds = ("metrics", "summary") if protocol.challenge == "nnunet" else ("metrics",)
    return {
        f"{kind}.json" if len(methods) == 1 else f"{kind}.{quote(method, safe=' ')}.json": (kind, method)
        for kind in kinds
        for method in methods
    }


def files_to_claim(protocol: Protocol, methods: Collection[str]) -> list[str]:
    """All that a challenge may add to a run folder."""
    sheets = (OFFICIAL, OFFICIAL_SUMMARY, CAVEATS) if protocol.challenge else ()
    return [*(f"{sheet}.csv" for sheet in sheets), *_file_names(protocol, methods)]


def official_texts(run: Result) -> dict[str, str]:
    texts = {}
    for name, (kind, method) in _file_names(run.protocol, run.results.names("method")).items():
        rows, summary = (
            [row for row in run.details[sheet].rows if row["method"] == method]
            for sheet in (OFFICIAL, OFFICIAL_SUMMARY)
        )
        texts[name] = _WRITERS[kind](run, rows, summary) + "\n"
    return texts


def saved_official_files(outputs: Outputs) -> list[str]:
    """Those that an earlier run wrote into the folder."""
    names = [path.name for kind in _WRITERS for path in outputs.folder.glob(f"{kind}*.json")]
    return [name for name in names if outputs.checksums(name)]


def _metrics_json(run: Result, rows: Sequence[Row], summary: Sequence[Row]) -> str:
    """`case` and `aggregates` are as evalutils writes them. It is strict JSON, in which only null is no number."""
    places = {scan: str(place) for place, scan in enumerate(dict.fromkeys(map(scan_of, rows)))}
    by_column: dict[str, dict[str, Cell]] = {}
    for row in rows:
        by_column.setdefault(_column_name(row), {})[places[scan_of(row)]] = row["value"]
    cases = {name: {place: _finite(value) for place, value in own.items()} for name, own in by_column.items()}
    content = {
        "case": {"name": {place: scan for scan, place in places.items()}, **cases},
        "aggregates": {name: _described(list(own.values())) for name, own in by_column.items()},
        "scores": {_column_name(row): _finite(row["value"]) for row in summary},
    }
    return json.dumps(content, indent=1, allow_nan=False)


def _column_name(row: Row) -> str:
    """Without dots, since a leaderboard finds its column by a dotted path."""
    return (
        re.sub(r"\W+", "_", f"{row['metric']}_{row['structure']}".replace("+", "_plus_")).replace("__", "_").strip("_")
    )


def _finite(value: Cell) -> Cell:
    return value if isfinite(number_of(value)) else None


@np.errstate(invalid="ignore")
def _described(cells: Sequence[Cell]) -> Row:
    values = np.array(cells, float)
    values = values[~np.isnan(values)]
    described = dict.fromkeys(("mean", "std", "min", "max", "25pc", "50pc", "75pc"), np.nan)
    if len(values):
        described |= {"mean": values.mean(), "min": values.min(), "max": values.max()}
        described |= {f"{percent}pc": np.percentile(values, percent) for percent in (25, 50, 75)}
    if len(values) > 1:
        described["std"] = values.std(ddof=1)
    return {name: _finite(float(value)) for name, value in described.items()} | {"count": len(values)}


def _summary_json(run: Result, rows: Sequence[Row], summary: Sequence[Row]) -> str:
    """It names a file by its case, since a run folder holds no path. NaN is a bare word, as nnU-Net writes it."""
    by_scan: dict[str, list[Row]] = {}
    for row in rows:
        by_scan.setdefault(scan_of(row), []).append(row)
    endings = {case.name: _ending(case.reference) for case in run.manifest.cases}
    per_case = {scan + endings.get(scan, ""): _by_structure(own) for scan, own in by_scan.items()}
    means = _by_structure(summary)
    content = {
        "foreground_mean": means.pop("foreground_mean"),
        "mean": means,
        "metric_per_case": [
            {"metrics": per_case[file], "prediction_file": file, "reference_file": file} for file in sorted(per_case)
        ],
    }
    return json.dumps(content, indent=4, sort_keys=True)


def _ending(source: Source) -> str:
    found = re.search(r"\.[a-z]+(\.gz)?$", source.name) if isinstance(source, Path) else None
    return found[0] if found else ""


def _by_structure(rows: Sequence[Row]) -> dict[str, Row]:
    values: dict[str, Row] = {}
    for row in rows:
        values.setdefault(str(row["structure"]), {})[str(row["metric"])] = row["value"]
    return values


_WRITERS: dict[str, Callable[[Result, Sequence[Row], Sequence[Row]], str]] = {
    "metrics": _metrics_json,
    "summary": _summary_json,
}
