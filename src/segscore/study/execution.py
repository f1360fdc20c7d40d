"""Running the cases of a cohort, on threads or on any executor."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from segscore.base.findings import Finding
from segscore.study.assembly import assemble
from segscore.study.case import Case, CaseResult
from segscore.study.journal import Journal, case_checksums
from segscore.study.protocol import Protocol
from segscore.study.run import Run
from segscore.study.scoring import score_case

Progress = Callable[[int, int], None]  # cases finished, cases in all


@dataclass
class Runner:
    """Scores cases under one protocol. With a `folder`, finished cases are saved and reused."""

    protocol: Protocol
    jobs: int
    strict: bool = False
    hotspots: bool = False
    folder: Path | None = None
    executor: Executor | None = None
    progress: Progress | None = None
    _entries: set[Path] = field(default_factory=set)

    def run(self, cases: Sequence[Case], findings: list[Finding]) -> Run:
        results = self._results(cases, binary_255=True)
        # Whether 255 means 1 is a fact about the whole run, and is known only now.
        binary_255 = not any(result.holds_255_beside_others for result in results.values())
        if not binary_255:
            results |= self._results([case for case in cases if results[case.name].took_255_as_1], binary_255)
        run = assemble(cases, [results[case.name] for case in cases], self.protocol, findings)
        run.binary_255 = binary_255
        if self.folder:
            Journal(self.folder, self.protocol).keep_only(self._entries)
        return run

    def _results(self, cases: Sequence[Case], binary_255: bool) -> dict[str, CaseResult]:
        results = {}
        for result in self._finished(cases, binary_255):
            results[result.name] = result
            if self.progress:
                self.progress(len(results), len(cases))
        return results

    def _finished(self, cases: Sequence[Case], binary_255: bool) -> Iterator[CaseResult]:
        if len(cases) <= 1 and not self.executor:
            yield from (self._score(case, binary_255, self.jobs) for case in cases)
            return
        jobs_per_case = 1 if self.executor else -(-self.jobs // len(cases))
        with ExitStack() as stack:
            # These threads do the work, or else wait for the executor to do it.
            pool = ThreadPoolExecutor(MAX_REMOTE_CASES if self.executor else self.jobs)
            stack.callback(pool.shutdown, cancel_futures=True)
            pending: set[Future[CaseResult]] = {
                pool.submit(self._score, case, binary_255, jobs_per_case) for case in cases
            }
            while pending:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)

    def _score(self, case: Case, binary_255: bool, jobs: int) -> CaseResult:
        if not self.folder:
            return self._computed(case, binary_255, jobs)
        journal, checksums = Journal(self.folder, self.protocol), case_checksums(case)
        entry = journal.entry(case, checksums, binary_255)
        self._entries.add(entry)
        result = journal.load(entry)
        if result is None:
            result = self._computed(case, binary_255, jobs)
            result.facts.checksums = checksums
            journal.save(entry, result)
        return result

    def _computed(self, case: Case, binary_255: bool, jobs: int) -> CaseResult:
        arguments = {"strict": self.strict, "hotspots": self.hotspots, "binary_255": binary_255, "jobs": jobs}
        if self.executor:
            return self.executor.submit(score_case, case, self.protocol, **arguments).result()
        return score_case(case, self.protocol, **arguments)


MAX_REMOTE_CASES = 256
