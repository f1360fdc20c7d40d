"""Several runs as one, if their numbers can stand side by side.

Runs can be compared if they have the same cases, structure names, reference files and protocol. Otherwise `compare`
shows what differs. Their protocols may differ in what is done to the predictions alone: `keep_largest`,
`min_component_ml`, `erode_mm`, `--threshold`, `--activation` and `--resample`. The methods paragraph then says what was
done to which. A method's name that occurs in two runs becomes `run/method`, and `NAME=FOLDER` names a run.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.option_words import option
from segscore.base.sheet import Sheet
from segscore.base.types import Cell, Row
from segscore.base.wording import structure_title
from segscore.cases.case_notes import CaseFacts
from segscore.cases.decode_values import Rules
from segscore.cases.manifest import FOLD, SEED, Manifest, Source
from segscore.measures.regions import WHOLE
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_differences
from segscore.protocol.tasks import VOLUMES
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result
from segscore.runs.scores import UNSCORED, is_whole, scan_of

# Sections that change no score and no comparison.
_IRRELEVANT = ("qa.", "hotspots.")
Value = TypeVar("Value")


def relevant_differences(first: Protocol, second: Protocol) -> dict[str, tuple[object, object]]:
    """Both values of each setting that changes a score or a comparison."""
    changed = protocol_differences(first, second)
    if set(first.metrics) == set(second.metrics):
        changed.pop("metrics", None)
    return {setting: values for setting, values in changed.items() if not setting.startswith(_IRRELEVANT)}


def setting_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(setting_text, value)) or "none"
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def merged(runs: Mapping[str, Result]) -> Result:
    """The methods of all runs, by the runs' names. A method that several have becomes `run/method`."""
    (first_name, first), *others = runs.items()
    if not others:
        return first
    for name, run in others:
        refuse_other_protocol(first_name, first, name, run)
        refuse_other_cases(first_name, first, name, run, same_files=True)
    _refuse_other_code(runs)
    method_of = {name: methods_of_seeds(run.results) for name, run in runs.items()}
    repeats = Counter(method for own in method_of.values() for method in set(own.values()))
    spelling: dict[str, Cell] = {}
    parts = []
    for name, run in runs.items():
        methods = {seed: f"{name}/{seed}" if repeats[method] > 1 else seed for seed, method in method_of[name].items()}
        parts.append(_Part(run, methods, spelling))
    rows = _completed([row for part in parts for row in part.rows(part.run.results.rows)], first)
    details = {
        name: Sheet(sheet.columns, [row for part in parts for row in part.rows(part.run.details[name].rows)])
        for name, sheet in first.details.items()
        if all(name in run.details and not run.of_raters for run in runs.values())
    }
    columns = tuple(dict.fromkeys(column for run in runs.values() for column in run.results.columns))
    sheet = Sheet(columns, [dict.fromkeys(columns, "") | row for row in rows])
    return replace(
        first,
        results=first.results.with_sheet(sheet),
        details=details,
        facts={case: _joined_facts(case, parts) for case in first.facts},
        findings=list(dict.fromkeys(finding for part in parts for finding in part.findings())),
        manifest=_joined_inputs(parts),
        sketches={},
        folder=None,
    )


class _Part(NamedTuple):
    """One run, under the names that it has among the others."""

    run: Result
    methods: dict[str, str]
    spelling: dict[str, Cell]  # of each structure, by its key; all parts share it

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            names: Row = {"method": self.methods[str(row["method"])]}
            if "structure" in row:
                names["structure"] = self.spelling.setdefault(name_key(str(row["structure"])), row["structure"])
            yield row | names

    def findings(self) -> list[Finding]:
        return [msgspec.structs.replace(own, method=self.methods.get(own.method, "")) for own in self.run.findings]

    def by_input(self, values: Mapping[str, Value]) -> dict[str, Value]:
        keys = {f"prediction {old}": f"prediction {new}" for old, new in self.methods.items()}
        return {keys.get(key, key): value for key, value in values.items()}


def _completed(rows: list[Row], first: Result) -> list[Row]:
    slots: dict[tuple[object, object, object], Row] = {}
    by_method: dict[str, dict[tuple[object, object, object], Row]] = {}
    for row in rows:
        slot = scan_of(row), row["structure"], row.get("region", WHOLE)
        by_method.setdefault(str(row["method"]), {})[slot] = row
        slots.setdefault(slot, row)
    complete = []
    for method, own in by_method.items():
        lost = {slot[0] for slot in own} - {slot[0] for slot, row in own.items() if row["status"] != "error"}
        complete += [own.get(slot) or _unpredicted(row, method, slot[0] in lost, first) for slot, row in slots.items()]
    return complete


def _joined_facts(case: str, parts: list[_Part]) -> CaseFacts:
    checksums: dict[str, list[str]] = {}
    rules: Rules = {}
    for part in reversed(parts):
        checksums |= part.by_input(part.run.facts[case].checksums)
        rules |= part.by_input(part.run.facts[case].value_rules or {})
    diagonal = max(part.run.facts[case].diagonal or 0 for part in parts) or None
    return msgspec.structs.replace(parts[0].run.facts[case], diagonal=diagonal, checksums=checksums, value_rules=rules)


def _joined_inputs(parts: list[_Part]) -> Manifest:
    """For pictures, which need the files of every method."""
    sources: dict[str, dict[str, Source]] = {}
    for part in parts:
        if not (part.run.manifest.cases and part.run.manifest.cases[0].is_on_disk):
            return Manifest()
        for case in part.run.manifest.cases:
            own = sources.setdefault(case.name, {})
            own |= {key: source for key, source in part.by_input(case.inputs()).items() if key not in own}
    return Manifest(tuple(case.with_inputs(sources[case.name]) for case in parts[0].run.manifest.cases))


def _unpredicted(other: Row, method: str, lost: bool, run: Result) -> Row:
    """This method's row for a structure that only another run's methods predict."""
    if other["status"] in ("ok", "missed") and is_whole(other):
        raise InputError(
            f"The runs name their structures differently: in case {other['case']}, {other['method']} has "
            f"{structure_title(other['structure'])}, but {method} does not. "
            "Evaluate all methods in one run, or name them with `--labels=`."
        )
    status = other["status"] if other["status"] in UNSCORED else "error" if lost else "absent"
    scores = {name: run.results.metric(name).failure if status == "error" else None for name in run.protocol.metrics}
    volumes = dict(zip(VOLUMES, (other[VOLUMES[0]], None if status == "error" else 0.0), strict=True))
    training = dict.fromkeys(other.keys() & {SEED, FOLD}, "")
    return other | scores | training | {"method": method, "status": status} | volumes


def refuse_other_protocol(first_name: str, first: Result, name: str, run: Result) -> None:
    lines = [
        f"  {setting}: {setting_text(ours)} in {first_name}, {setting_text(theirs)} in {name}"
        for setting, (ours, theirs) in relevant_differences(first.protocol, run.protocol).items()
    ]
    if first.results.has_regions != run.results.has_regions:
        lines.append("  `--regions=`: given for only one of them")
    if not lines and set(first.results.user_metrics) != set(run.results.user_metrics):
        lines.append("  `--plugin=`: their metrics are declared differently")
    if lines:
        raise InputError(
            f"The runs {first_name} and {name} have different protocols, so their scores cannot be compared:\n"
            + "\n".join(lines)
            + f"\nEvaluate again with {option('protocol', first.folder or first_name)}. To show the same methods "
            "under both protocols, give `segscore compare` the second run with `--robustness=`."
        )


def _refuse_other_code(runs: Mapping[str, Result]) -> None:
    known: dict[str, tuple[str, str]] = {}  # by metric: the first run that has its fingerprint, and that
    for name, run in runs.items():
        for metric in run.results.user_metrics:
            if metric.fingerprint is None:
                continue
            first_name, fingerprint = known.setdefault(metric.name, (name, metric.fingerprint))
            if fingerprint != metric.fingerprint:
                raise InputError(
                    f"The runs {first_name} and {name} computed {metric.name} with different code, so their scores "
                    "cannot be compared. Evaluate both with the same function."
                )


def refuse_other_cases(first_name: str, first: Result, name: str, run: Result, *, same_files: bool) -> None:
    remedy = (
        "Evaluate every method against the same references. "
        "If that run is another test set, give it to `segscore compare` with `--test-sets=`."
    )
    if unshared := sorted(first.facts.keys() ^ run.facts.keys()):
        holder = first_name if unshared[0] in first.facts else name
        raise InputError(
            f"The cases of {first_name} and {name} differ ({len(unshared)} in all): "
            f"{unshared[0]} is only in {holder}. {remedy}"
        )
    for case, facts in first.facts.items() if same_files else ():
        for role in ("reference", "regions", "dose"):
            ours, theirs = facts.checksums.get(role), run.facts[case].checksums.get(role)
            if ours and theirs and ours != theirs:
                raise InputError(f"The runs {first_name} and {name} read different {role} files for {case}. {remedy}")
