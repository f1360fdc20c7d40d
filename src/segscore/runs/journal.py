"""Each finished case, saved at once, so that an interrupted run can go on where it stopped."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

import msgspec
from msgspec.structs import replace

from segscore.base.files import writing
from segscore.base.source_digest import source_digest
from segscore.cases.decode_values import Rules
from segscore.cases.manifest import NO_FILE, Case, Source
from segscore.metrics.user_function import UserFunction
from segscore.metrics.user_metrics import declaration_of
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import FileGroup
from segscore.runs.case_result import CaseResult, by_protocol, in_turns
from segscore.runs.input_checksums import case_files, checksums_of
from segscore.runs.join_results import can_be_joined, joined_results
from segscore.runs.record_log import RecordLog
from segscore.runs.score_case import Scoring

JOURNAL = ".cases"
PACKAGE = Path(__file__).parents[1]
_RESULTS = msgspec.msgpack.Decoder(list[CaseResult])
_APPENDING = Lock()  # Windows seeks the end and then writes, so two threads could write to one place
Score = Callable[[Case, Sequence[Protocol]], list[CaseResult]]  # as `score_case` gives them


class _Entry(msgspec.Struct):
    key: str  # a digest of the case's name and its value rules
    inputs: dict[str, str]  # for each input, a digest of all else that the results depend on, but for the protocol
    results: msgspec.Raw  # decoded only if they are current, because other code may have saved other fields


class _Log:
    """The saved cases of one protocol."""

    def __init__(self, run_folder: Path, protocol: Protocol) -> None:
        self.file = RecordLog(run_folder / JOURNAL / f"{_digest(protocol)}.log")
        self._saved: dict[str, _Entry] = {}
        for record in self.file.read():
            with suppress(msgspec.DecodeError):
                entry = msgspec.msgpack.decode(record, type=_Entry)
                self._saved[entry.key] = entry
        self.file.keep_only(map(msgspec.msgpack.encode, self._saved.values()))

    def current(self, key: str, inputs: dict[str, str], case: Case) -> list[CaseResult]:
        """The saved results, if the case differs from their entry by no more than further methods."""
        entry = self._saved.pop(key, None)
        if entry is None or not entry.inputs.items() <= inputs.items():
            return []
        if any(not role.startswith("prediction ") for role in inputs.keys() - entry.inputs.keys()):
            return []
        with suppress(msgspec.DecodeError):
            saved = _RESULTS.decode(entry.results)
            return [] if _failed_on_a_file(case, saved[0]) else saved
        return []

    def save(self, key: str, inputs: dict[str, str], results: list[CaseResult]) -> None:
        record = msgspec.msgpack.encode(_Entry(key, inputs, msgspec.Raw(msgspec.msgpack.encode(results))))
        with _APPENDING:
            self.file.append(record)


class Journal:
    """One log per protocol, with an entry for each case. Only the holder of the folder's lock may open it."""

    def __init__(self, run_folder: Path, scoring: Scoring) -> None:
        self._folder = run_folder / JOURNAL
        self._logs = {protocol: _Log(run_folder, protocol) for protocol in scoring.protocols}
        # A version number would miss an edit, and with it the numbers that the edit changes.
        self._code: list[object] = [source_digest(PACKAGE)]
        for metric in scoring.user_metrics:
            assert isinstance(metric.compute, UserFunction)
            self._code += [declaration_of(metric), metric.compute.state_digest()]

    def results(self, case: Case, rules: Rules | None, score: Score) -> list[CaseResult]:
        """The saved results if the code and the files are unchanged. New methods or protocols are scored alone."""
        files = case_files(case)
        checksums = checksums_of(files)
        # A file's name can be a structure's name.
        inputs = {
            key: _digest(
                (self._code, case.spacing, _layout(source), checksums.get(key), [f.name for f in files.get(key, ())])
            )
            for key, source in case.inputs().items()
        }
        key = _digest((case.name, case.frame_of, rules))
        results = {protocol: log.current(key, inputs, case) for protocol, log in self._logs.items()}
        unfinished = {protocol: own for protocol, own in results.items() if _methods(own) != list(case.predictions)}
        if unfinished:
            scored = _with_added_methods(unfinished, case, score) or score(case, list(unfinished))
            for protocol, own in zip(unfinished, by_protocol(scored, len(unfinished)), strict=True):
                results[protocol] = [result.with_facts(checksums=checksums) for result in own]
                self._logs[protocol].save(key, inputs, results[protocol])
        return in_turns(results.values())

    def forget_other_protocols(self) -> None:
        with writing(self._folder):
            for other in set(self._folder.iterdir()) - {log.file.path for log in self._logs.values()}:
                if other.is_dir():  # format 1 had a folder for each
                    shutil.rmtree(other)
                else:
                    other.unlink()


def _layout(source: Source) -> object:
    return [(member.slice, member.structure) for member in source.members] if isinstance(source, FileGroup) else None


def _methods(results: list[CaseResult]) -> list[str]:
    return list(results[0].blanks) if results else []


def _with_added_methods(saved: dict[Protocol, list[CaseResult]], case: Case, score: Score) -> list[CaseResult]:
    """Empty if all methods must be scored together."""
    methods = list(case.predictions)
    known, *others = map(_methods, saved.values())
    if not known or methods[: len(known)] != known or any(other != known for other in others):
        return []
    new = {method: case.predictions[method] for method in methods[len(known) :]}
    earlier, added = in_turns(saved.values()), score(replace(case, predictions=new), list(saved))
    if len(added) != len(earlier) or not all(map(can_be_joined, earlier, added)):
        return []
    return list(map(joined_results, earlier, added))


def _failed_on_a_file(case: Case, result: CaseResult) -> bool:
    """The cause may have passed while the file is unchanged, as when a worker could not reach it."""
    return any(case.predictions[method] is not NO_FILE for method in result.notes.refused)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
