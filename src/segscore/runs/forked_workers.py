"""Working on thousands of cases in forked processes. Small cases are mostly Python, which threads run in turns."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from segscore.base.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")
MIN_CASES = 1000  # fewer small ones take a second or two in any way
TRIAL_CASES = 8
BATCH_SECONDS = 0.1  # long beside the cost of sending a batch, and short enough for Ctrl-C to wait for

_work_on: Callable[[int], Any]  # set in each worker


def should_fork(case_count: int, jobs: int) -> bool:
    """A fork is safe only on Linux and without other threads, and a DataLoader's worker may have no children."""
    # Not `threading.active_count`, which goes on counting a finished helper of `map_in_threads` that once logged.
    is_safe = sys.platform == "linux" and len(sys._current_frames()) == 1
    return jobs > 1 and case_count >= MIN_CASES and is_safe and not multiprocessing.current_process().daemon


def map_in_forks(work: Callable[[Item], Value], items: Sequence[Item], jobs: int) -> Iterator[Value]:
    """`work` applied to each item, in order. Only its values are pickled."""
    # The first items load the kernels once for all workers, and show how long an item takes.
    seconds = []
    for item in items[:TRIAL_CASES]:
        start = time.perf_counter()
        value = work(item)
        seconds.append(time.perf_counter() - start)
        yield value
    rest = items[TRIAL_CASES:]
    batch_size = 1 + int(BATCH_SECONDS / max(sorted(seconds)[len(seconds) // 2], 1e-3))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (lambda at: work(rest[at]),))
    try:
        yield from pool.map(_worked_on, range(len(rest)), chunksize=batch_size)
    except BrokenExecutor as error:
        raise InputError(
            "A worker process died, perhaps for lack of memory. Try again with `--jobs 1`; "
            "a run with an output folder resumes."
        ) from error
    finally:
        # After an error or Ctrl-C, batches under way are finished and saved, and no other is begun.
        pool.shutdown(cancel_futures=True)


def _start_worker(work_on: Callable[[int], Any]) -> None:
    global _work_on
    _work_on = work_on
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a run that was killed would wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _worked_on(position: int) -> Any:
    return _work_on(position)
