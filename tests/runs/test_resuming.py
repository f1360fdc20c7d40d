import errno
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from support import blobs, needs_fork, needs_signals, save_nifti

import segscore
from segscore.base.threads import _quota_cores, map_in_threads
from segscore.runs import forked_workers
from segscore.runs import run_cases as execution
from segscore.runs.record_log import RecordLog

CASES = 12


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(CASES):
        labels = blobs((48, 40, 30), seed, labels=3)
        save_nifti(tmp_path / f"reference/{seed}.nii.gz", labels)
        save_nifti(tmp_path / f"unet/{seed}.nii.gz", np.roll(labels, 2, axis=0))
    return tmp_path


@pytest.fixture
def computed(monkeypatch):
    """The names of the cases that get scored, as opposed to reused."""
    names, score_case = [], execution.score_case
    monkeypatch.setattr(execution, "score_case", lambda case, *rest: names.append(case.name) or score_case(case, *rest))
    return names


def results_of(folder, **options):
    segscore.evaluate_cohort("reference", "unet", output=folder, report=False, **options)
    return Path(folder, "results.csv").read_bytes()


def saved_cases(folder="run"):
    return [record for path in Path(folder, ".cases").glob("*.log") for record in RecordLog(path).read()]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_only_cases_whose_files_changed_are_computed_again(cohort, computed):
    first = results_of("run")
    computed.clear()
    assert (results_of("run"), computed) == (first, [])
    save_nifti(cohort / "unet/3.nii.gz", blobs((48, 40, 30), 99, labels=3))
    second = results_of("run")
    assert computed == ["3"]
    assert first != second == results_of("fresh")
    assert (results_of("run"), len(saved_cases())) == (second, CASES)


def test_a_changed_protocol_reuses_nothing(cohort, computed):
    results_of("run")
    assert results_of("run", tolerance=1, overwrite=True) == results_of("fresh", tolerance=1)
    assert len(computed) == 3 * CASES


def test_after_ctrl_c_the_same_call_resumes(cohort, computed):
    def interrupt(finished, total):
        if finished == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        results_of("run", progress=interrupt, jobs=1)
    with pytest.raises(segscore.InputError, match="unfinished"):
        segscore.load_run("run")
    resumed = results_of("run")
    assert len(computed) == CASES
    assert resumed == results_of("fresh")


def test_after_a_full_disk_the_same_call_resumes(cohort, monkeypatch):
    open_file = Path.open

    def fill_up(path, mode="r", *rest, **options):
        if mode == "ab" and len(saved_cases()) >= 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_file(path, mode, *rest, **options)

    with monkeypatch.context() as patch, pytest.raises(segscore.InputError, match="No space left"):
        patch.setattr(Path, "open", fill_up)
        results_of("run")
    assert not list(cohort.rglob(".partial*"))
    assert results_of("run") == results_of("fresh")


def test_a_kill_loses_no_finished_case(cohort, computed):
    words = [sys.executable, "-m", "segscore", "evaluate", "reference", "unet", "-o", "run", "--no-report"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(saved_cases()) >= 3)
        process.kill()
    finished = len(saved_cases())
    resumed = results_of("run")
    assert len(computed) == CASES - finished
    assert resumed == results_of("fresh")


@pytest.mark.parametrize(
    "spoil", [lambda log: log[:-9], lambda log: log[:-20] + bytes(20), lambda log: log + bytes(40)]
)
def test_a_log_with_a_spoilt_end_loses_only_its_last_case(cohort, computed, spoil):
    first = results_of("run")
    [log] = Path("run/.cases").iterdir()
    log.write_bytes(spoil(log.read_bytes()))
    assert results_of("run") == results_of("run") == first
    assert len(computed) <= CASES + 1


def test_a_second_run_is_kept_out_of_a_folder_until_the_first_ends(cohort, command):
    refusals = []

    def start_another(finished, total):
        if finished == 1:
            refusals.append(command("evaluate", "reference", "reference", "-o", "run", "--overwrite"))
            refusals.append(command("raters", "reference", "unet", "-o", "run"))

    assert results_of("run", progress=start_another) == results_of("run") == results_of("fresh")
    assert [(status, "Another run is being written into run" in said) for status, _, said in refusals] == [
        (2, True)
    ] * 2


FORKED_RUN = """
import os, sys, segscore
from segscore.runs import forked_workers, run_cases
forked_workers.MIN_CASES = forked_workers.TRIAL_CASES = 2
run_cases.usable_cores = lambda: 2
parent, score_case = os.getpid(), run_cases.score_case
def in_worker(case, *rest):
    if os.getpid() != parent:
        exec(sys.argv[1])
    return score_case(case, *rest)
run_cases.score_case = in_worker
segscore.evaluate_cohort("reference", "unet", output="run", report=False)
"""


@needs_fork
@pytest.mark.parametrize(
    ("in_worker", "status", "said"),
    [
        ("os.write(2, b'forked')", 0, "forked"),
        ("os._exit(1)", 1, "A worker process died"),
        ("raise segscore.InputError('refused')", 1, "InputError: refused"),
        ("os.getppid() == parent and os.kill(parent, 9)", -9, ""),  # the pipes close only if its workers end too
    ],
)
def test_forked_workers_give_the_same_bytes_however_they_end(cohort, computed, in_worker, status, said):
    ended = subprocess.run([sys.executable, "-c", FORKED_RUN, in_worker], capture_output=True, text=True, timeout=300)
    assert ended.returncode == status and said in ended.stderr
    saved = len(saved_cases())
    resumed = results_of("run")
    assert len(computed) == CASES - saved and (status or saved == CASES)
    assert resumed == results_of("fresh")


def test_nothing_is_forked_beside_other_threads():
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(forked_workers.should_fork, 10**6, 2).result()


def test_processes_give_the_same_bytes_as_threads(cohort):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert results_of("run", executor=pool) == results_of("fresh")


def test_a_dead_pool_gets_a_message(cohort):
    with ThreadPoolExecutor(1, initializer=sys.exit) as pool, pytest.raises(segscore.InputError, match="worker died"):
        results_of("run", executor=pool)


def test_a_cancelled_case_gets_a_message(cohort):
    class Stopped(Executor):
        def submit(self, *_):
            future = Future()
            future.cancel()
            return future

    with pytest.raises(segscore.InputError, match="scheduler stops"):
        results_of("run", executor=Stopped())


def test_a_file_that_workers_could_not_reach_is_tried_again(cohort):
    class Unmounted(ThreadPoolExecutor):
        def submit(self, score, case, *settings):
            return super().submit(score, replace(case, predictions={"unet": cohort / "gone.nii.gz"}), *settings)

    with Unmounted(1) as pool, pytest.raises(segscore.InputError, match="No case could be scored"):
        results_of("run", executor=pool)
    assert results_of("run") == results_of("fresh")


@needs_signals
def test_a_dask_cluster_survives_the_death_of_a_worker(cohort, command):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, ThreadPoolExecutor(1) as killer:
        victim = next(iter(cluster.workers.values())).pid
        os.kill(victim, signal.SIGSTOP)  # it keeps its share of the cases, so the run cannot end before the kill

        def kill_midway():
            try:
                wait_until(saved_cases)
                return len(saved_cases())
            finally:
                os.kill(victim, signal.SIGKILL)

        killed_at = killer.submit(kill_midway)
        status, _, _ = command(
            "evaluate", "reference", "unet", "-o", "run", "--no-report", "--scheduler", cluster.scheduler_address
        )
    assert status == 0
    assert killed_at.result() < CASES
    assert Path("run/results.csv").read_bytes() == results_of("fresh")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert _quota_cores(tmp_path) == cores


def test_threads_keep_order_and_pass_on_errors():
    assert map_in_threads(lambda number: number * 2, range(50), 4) == list(range(0, 100, 2))
    with pytest.raises(IndexError):
        map_in_threads([0, 1].__getitem__, range(5), 3)
