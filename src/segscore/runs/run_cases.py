"""Running the cases of a cohort, on threads or on any executor."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from numbers import Integral
from typing import TypeVar

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.threads import Progress, usable_cores
from segscore.cases.case_notes import CaseNotes
from segscore.cases.decode_values import NO_RULE, Looks, Rules, source_looks, value_rules
from segscore.cases.manifest import Case, Manifest
from segscore.protocol.accepted_values import value_text
from segscore.protocol.schema import Protocol
from segscore.runs.assemble import assemble
from segscore.runs.case_result import CaseResult, by_protocol
from segscore.runs.forked_workers import map_in_forks, should_fork
from segscore.runs.journal import Journal
from segscore.runs.result import Result
from segscore.runs.score_case import Scoring, score_case

MAX_CASES_ON_EXECUTOR = 512  # at one time


class HasNotes(typing.Protocol):
    @property
    def notes(self) -> CaseNotes: ...


Outcome = TypeVar("Outcome", bound=HasNotes)
Value = TypeVar("Value")
# From a case, its value rules and its threads to an outcome for each frame.
Work = Callable[[Case, Rules | None, int], Sequence[Outcome]]


def thread_count(jobs: int | None) -> int:
    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise InputError(
            f"`--jobs=` cannot be {value_text(jobs)}. Give a whole number from 1, or leave it out to use every core."
        )
    cores = usable_cores()
    return min(jobs or cores, cores)


@dataclass(frozen=True)
class Workers:
    """Where the cases are worked on, and who hears of the progress."""

    jobs: int
    progress: Progress | None = None
    executor: Executor | None = None
    may_fork: bool = False  # whether the work is all segscore's own code, and on files
    _submitted: set[Future[list[CaseResult]]] = field(default_factory=set)

    def each_case(self, work: Work[Outcome], cases: Sequence[Case], protocol: Protocol) -> list[Outcome]:
        """The outcomes in the order of the cases and their frames."""
        outcomes = self._by_name(work, cases, {})
        if len(cases) > 1:
            # How a source's values are read depends on all its files, and is known only now.
            misread = _misread(cases, {name: own[0].notes.looks for name, own in outcomes.items()}, protocol)
            outcomes |= self._by_name(work, [case for case in cases if case.name in misread], misread)
        return [outcome for case in cases for outcome in outcomes[case.name]]

    def _by_name(
        self, work: Work[Outcome], cases: Sequence[Case], rules: Mapping[str, Rules]
    ) -> dict[str, Sequence[Outcome]]:
        def named_work(case: Case, jobs: int) -> tuple[str, Sequence[Outcome]]:
            return case.name, work(case, rules.get(case.name), jobs)

        outcomes = {}
        for name, own in self._as_finished(named_work, cases):
            outcomes[name] = own
            if self.progress:
                self.progress(len(outcomes), len(cases))
        return outcomes

    def _as_finished(self, work: Callable[[Case, int], Value], cases: Sequence[Case]) -> Iterator[Value]:
        if len(cases) <= 1 or (self.jobs == 1 and not self.executor):
            yield from (work(case, self.jobs) for case in cases)
            return
        if self.may_fork and not self.executor and should_fork(len(cases), self.jobs):
            yield from map_in_forks(lambda case: work(case, 1), cases, self.jobs)
            return
        # These threads do the work, or else wait for the executor to do it.
        pool = ThreadPoolExecutor(MAX_CASES_ON_EXECUTOR if self.executor else self.jobs)
        jobs_per_case = -(-self.jobs // len(cases))
        try:
            for future in as_completed([pool.submit(work, case, jobs_per_case) for case in cases]):
                yield future.result()
        finally:
            # After an error or Ctrl-C, cases under way are finished and saved, and no other is begun.
            pool.shutdown(wait=False, cancel_futures=True)
            for submitted in list(self._submitted):
                submitted.cancel()
            pool.shutdown()

    def score(self, case: Case, scoring: Scoring, rules: Rules | None, jobs: int) -> list[CaseResult]:
        if not self.executor:
            return score_case(case, scoring, rules, jobs)
        try:
            future = self.executor.submit(score_case, case.with_absolute_paths(), scoring, rules)
            self._submitted.add(future)
            result = future.result()
        except CancelledError as error:
            raise InputError(
                f"Case {case.name} was cancelled, as happens when a cluster's scheduler stops. "
                "Start the cluster again; a run with an output folder resumes."
            ) from error
        except BrokenExecutor as error:
            raise InputError(
                f"A worker died while case {case.name} was waiting or running, perhaps for lack of memory. "
                "Call again with a new executor; a run with an output folder resumes."
            ) from error
        self._submitted.discard(future)
        return result


def _misread(cases: Sequence[Case], looks: Mapping[str, Looks], protocol: Protocol) -> dict[str, Rules]:
    """The rules of the cases that, judged by themselves, were read otherwise than their sources are."""
    sources = source_looks(list(looks.values()))
    due = {case.name: corrected_rules(case, looks[case.name], sources, protocol) for case in cases}
    return {name: rules for name, rules in due.items() if rules is not None}


def corrected_rules(case: Case, own: Looks, sources: Looks, protocol: Protocol) -> Rules | None:
    """None if the case, judged by itself, is read as its sources are."""
    rules = value_rules(case, own, sources, protocol)
    if rules == value_rules(case, own, own, protocol):
        return None
    return {key: rules.get(key, NO_RULE) for key in own}


def score_cases(manifest: Manifest, scoring: Scoring, workers: Workers, journal: Journal | None = None) -> Result:
    """With a `journal`, each finished case is saved at once, and one that was saved before is reused."""
    (run,) = score_variants(manifest, scoring, workers, journal)
    return run


def score_variants(manifest: Manifest, scoring: Scoring, workers: Workers, journal: Journal | None) -> list[Result]:
    """One run for each of the scoring's protocols."""
    # A case that is refused by itself may be right beside the others.
    lenient = scoring if len(manifest.cases) == 1 else replace(scoring, strict=False)

    def work(case: Case, rules: Rules | None, jobs: int) -> list[CaseResult]:
        def score(case: Case, protocols: Sequence[Protocol]) -> list[CaseResult]:
            return workers.score(case, lenient.under(*protocols), rules, jobs)

        results = journal.results(case, rules, score) if journal else score(case, scoring.protocols)
        return results if rules is None else [result.with_facts(value_rules=rules) for result in results]

    results = workers.each_case(work, manifest.cases, scoring.protocol)
    if scoring.strict and lenient is not scoring:
        raise_first_refusal(results)
    apart = zip(scoring.protocols, by_protocol(results, len(scoring.protocols)), strict=True)
    return [assemble(manifest, own, scoring.under(protocol)) for protocol, own in apart]


def raise_first_refusal(results: Sequence[CaseResult]) -> None:
    for notes in (result.notes for result in results):
        for finding in notes.findings:
            if finding.severity == "error" and (notes.refused or finding.code != "not-scored"):
                raise InputError(f"In case {notes.name}: {finding.text}")
