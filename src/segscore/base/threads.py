"""Work spread over threads. Pools are made per call: a lasting one hangs in forked workers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import ceil
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def usable_cores() -> int:
    """The cores that this process may really use, given its affinity and its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _quota_cores() or allowed)


@cache
def _quota_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        if (cgroup / names[0]).is_file():
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None


def map_in_threads(work: Callable[[Item], Value], items: Sequence[Item], jobs: int) -> list[Value]:
    """`work` applied to each item, in order."""
    if jobs <= 1 or len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(jobs, len(items))) as pool:
        return list(pool.map(work, items))
