"""The scored cases that an accumulator holds: rows and notes, and no voxels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import natural_order
from segscore.cases.decode_values import NO_RULE, Looks, ValueRule, source_looks, value_rules
from segscore.cases.frames import scan_title
from segscore.cases.manifest import NO_FILE, Case, Manifest
from segscore.masks.look import Look
from segscore.protocol.schema import Protocol
from segscore.runs.assemble import assemble
from segscore.runs.case_result import CaseResult
from segscore.runs.result import Result
from segscore.runs.score_batch import Frames
from segscore.runs.score_case import Scoring
from segscore.runs.scores import FAILED

METHOD = "prediction"
SCORED = ("ok", *FAILED)


@dataclass
class Accumulated:
    """Cases have the user's names, or else their positions from 0."""

    cases: dict[str, Frames] = field(default_factory=dict)
    are_named: bool = False
    _looks: list[Looks] = field(default_factory=list)  # merged when they are asked for

    def looks(self) -> Looks:
        """Of all cases so far, by source."""
        self._looks = [source_looks(self._looks)]
        return self._looks[0]

    def require_naming(self, are_named: bool) -> None:
        if self.cases and are_named != self.are_named:
            raise InputError("Some batches came with cases= and some without. Name the cases of every batch, or none.")

    def add(self, cases: Sequence[tuple[str, Frames]], *, are_named: bool) -> None:
        """A name that was seen before counts once. Nothing is added if that name stood for another reference."""
        if not cases:
            return
        self.require_naming(are_named)
        added: dict[str, Frames] = {}
        for name, frames in cases:
            if not are_named:
                name = str(len(self.cases) + len(added))
            if (earlier := self.cases.get(name) or added.get(name)) is None:
                added[name] = [_kept(frame, name) for frame in frames]
            elif _reference_sizes(earlier) != _reference_sizes(frames):
                raise InputError(
                    f"Two cases with different references are both called {name!r}. In cases=, give each slice or "
                    "patch a name of its own."
                )
        self.cases |= added
        self.are_named = are_named
        self._looks += [frames[0].notes.looks for frames in added.values()]

    def refuse_other_scores(self, cases: Sequence[tuple[str, Frames]], metrics: Sequence[str]) -> None:
        """Within one process, keeping a case's first scores would hide a forgotten reset, or a name that is shared."""
        here: dict[str, Frames] = {}
        for name, frames in cases:
            first = self.cases.get(name) or here.setdefault(name, frames)
            if first is not frames and _cells(first, SCORED, metrics) != _cells(frames, SCORED, metrics):
                raise InputError(
                    f"Case {name!r} came before with other scores. Call reset() after each epoch, and in cases=, give "
                    "each slice or patch a name of its own."
                )

    def only(self, names: Sequence[str]) -> "Accumulated":
        return Accumulated({name: self.cases[name] for name in names}, are_named=True, _looks=[self.looks()])

    def structures(self) -> list[str]:
        """The names of all that have a row, by their labels."""
        seen = set().union(*(frame.notes.structures for frames in self.cases.values() for frame in frames))
        return [name for name, _ in sorted(seen, key=lambda own: (own[1] is None, own[1], natural_order(own[0])))]

    def result(self, scoring: Scoring, findings: tuple[Finding, ...]) -> Result:
        predictions = {METHOD: NO_FILE}
        manifest = Manifest(tuple([Case(name, NO_FILE, predictions) for name in self.cases]), findings=findings)
        sources = self.looks()
        for case in manifest.cases:
            _refuse_misread(case, self.cases[case.name][0], sources, scoring.protocol)
        return assemble(manifest, [frame for frames in self.cases.values() for frame in frames], scoring)


def _kept(result: CaseResult, name: str) -> CaseResult:
    """Under this name, and without its masks."""
    notes, facts = result.notes, result.notes.facts
    title = scan_title(name, facts.frame_of[1]) if facts.frame_of else name
    if title == notes.name:
        return replace(result, sketch=None)
    findings = [replace(finding, case=title) for finding in notes.findings]
    facts = replace(facts, frame_of=facts.frame_of and (name, facts.frame_of[1]))
    return replace(
        result,
        notes=replace(notes, name=title, facts=facts, findings=findings),
        rows=[row | {"case": title} for row in result.rows],
        tables={table: [row | {"case": title} for row in rows] for table, rows in result.tables.items()},
        blanks={method: row | {"case": title} for method, row in result.blanks.items()},
        sketch=None,
    )


def _cells(frames: Frames, statuses: Sequence[str], columns: Sequence[str]) -> set[str]:
    """Of the rows with these statuses. As text, so that NaN equals itself."""
    rows = [row for frame in frames for row in frame.rows if row["status"] in statuses]
    return {str([row[column] for column in ("structure", *columns)]) for row in rows}


def _reference_sizes(frames: Frames) -> set[str]:
    return _cells(frames, ("ok", "missed"), ["reference_volume_ml"])


def _refuse_misread(case: Case, result: CaseResult, sources: Looks, protocol: Protocol) -> None:
    """A run reads a case again if the others show that its values are not what they seemed. Here they are gone."""
    own = result.notes.looks
    due, applied = value_rules(case, own, sources, protocol), result.notes.facts.value_rules
    if applied is None:
        applied = value_rules(case, own, own, protocol)
    for key in due | applied:
        rule, used, role = due.get(key, NO_RULE), applied.get(key, NO_RULE), key.partition(" ")[0]
        if rule.refusal:
            raise InputError(f"In case {case.name}: The {role} {rule.refusal}")
        if rule.are_logits != used.are_logits and rule.are_logits is not None:
            raise InputError(
                f"In case {case.name}: Only the cases of other batches show whether the {role} holds logits or "
                "probabilities. For logits, pass `--threshold 0` with the sigmoid. For probabilities, pass "
                "`--threshold 0.5` in its place."
            )
        if _effect(rule, own[key]) != _effect(used, own[key]):
            values = " to ".join(map(str, sorted({own[key].lowest_label, own[key].highest_label})))
            raise InputError(
                f"In case {case.name}: The {role} holds {values}, which other batches show to mean something else. "
                "Say what is meant with `--labels=`, `--ignore-label=` or `--threshold=`."
            )


def _effect(rule: ValueRule, own: Look) -> ValueRule:
    """Cutting changes nothing in a soft mask that happens to hold only 0 and 1."""
    is_idle = own.highest_label == 1 and 0 < (rule.cut_labels_at or 0) <= 1
    return replace(rule, cut_labels_at=None) if is_idle else rule
