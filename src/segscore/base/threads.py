"""Work spread over threads. They are started per call: a lasting pool hangs in forked workers."""

import os
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path
from threading import Lock
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
Progress = Callable[[int, int], None]  # is told how many items are finished, and how many there are


def usable_cores() -> int:
    """The cores that this process may really use, given its affinity and its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _quota_cores() or allowed)


@cache
def _quota_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        if (cgroup / names[0]).is_file():
            quota, period = " ".join((cgroup / name).read_text("ascii") for name in names).split()
            return ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None


def map_in_threads(work: Callable[[Item], Value], items: Sequence[Item], jobs: int) -> list[Value]:
    """`work` applied to each item, in order. The calling thread is one of the `jobs`."""
    if jobs <= 1 or len(items) <= 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    values: dict[int, Value] = {}
    errors: dict[int, BaseException] = {}

    def drain() -> None:
        with suppress(IndexError):  # none is left
            while not errors:
                index, item = waiting.popleft()
                try:
                    values[index] = work(item)
                except BaseException as error:
                    errors[index] = error

    def help_out(busy: Lock) -> None:
        try:
            drain()
        finally:
            busy.release()

    # A pool would cost as much as scoring a small structure, and so would waiting for a `Thread` to start and end.
    helpers = [Lock() for _ in range(min(jobs, len(items)) - 1)]
    for busy in helpers:
        busy.acquire()
        start_new_thread(help_out, (busy,))
    drain()
    for busy in helpers:
        busy.acquire()
    if errors:
        raise errors[min(errors)]
    return [values[index] for index in range(len(items))]
