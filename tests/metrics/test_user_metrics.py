"""A user's function as a full metric."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from math import inf, isnan

import numpy as np
import pytest
from hypothesis import given
from report_inputs import cohort
from support import csv_rows, mask_pairs

import segscore
from segscore.metrics.registry import USER_METRICS

PLUGIN = """
import numpy as np
import segscore

SCALE = {scale}

@segscore.metric(better="lower", unit="mm")
def centroid_gap(pair):
    '''The distance between the centroids.'''
    shift = np.argwhere(pair.prediction).mean(0) - np.argwhere(pair.reference).mean(0)
    return SCALE * np.linalg.norm(shift * pair.spacing)

@segscore.metric(better="higher", unit="%", perfect=100)
def percent_found(pair):
    return 100 * (pair.reference & pair.prediction).sum() / pair.reference.sum()
"""
MASK = np.pad(np.ones((4, 4), bool), 2)


@pytest.fixture(autouse=True)
def no_metric_stays_registered():
    yield
    USER_METRICS.clear()


@pytest.fixture
def study(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.format(scale=1))
    return *cohort(tmp_path, [f"c{number}" for number in range(7)]), tmp_path / "mine.py"


@given(mask_pairs())
def test_the_function_gets_both_masks_on_one_crop_in_the_users_axis_order(masks):
    reference, prediction, spacing = masks
    seen = []

    @segscore.metric()
    def look(pair):
        seen.append((pair.reference, pair.prediction, pair.spacing))
        return pair.distances.reference_to_prediction.distances.max()

    for order in "CF":
        given = np.asarray(reference, order=order), np.asarray(prediction, order=order)
        value = segscore.score("look", *given, spacing=spacing)
        assert value == segscore.score("hd_reference_to_prediction", *given, spacing=spacing)
    held = np.argwhere(reference | prediction)
    crop = tuple(slice(low, high + 1) for low, high in zip(held.min(0), held.max(0), strict=True))
    for ours, theirs, sizes in seen:
        assert np.array_equal(ours, np.pad(reference[crop], 1))
        assert np.array_equal(theirs, np.pad(prediction[crop], 1))
        assert sizes == pytest.approx(spacing)


def test_a_plugins_metric_gets_summaries_tests_tables_and_charts_without_the_plugin(study, tmp_path, command):
    reference, methods, plugin = study
    run = tmp_path / "run"
    assert command("evaluate", reference, *methods.values(), "--plugin", plugin, "-o", run)[0] == 0
    rows = csv_rows((run / "results.csv").read_text())
    assert [float(row["percent_found"]) for row in rows] == pytest.approx([100 * float(r["sensitivity"]) for r in rows])
    assert [float(row["centroid_gap"]) for row in rows if row["status"] == "missed"] == [inf]
    USER_METRICS.clear()

    summary = segscore.load_run(run).summary().set_index(["metric", "method", "structure"]).sort_index()
    for column in ("mean", "mean_low", "median"):
        assert summary.loc["percent_found", column].tolist() == pytest.approx(
            (100 * summary.loc["sensitivity", column]).tolist()
        )
    assert "diagonal" in summary.loc["centroid_gap", "penalty"].iloc[0]
    compared = segscore.compare(run, metrics="centroid_gap", settings={"statistics.limits.centroid_gap": 2})
    assert set(compared.to_frame()["better"]) == {"input1"}
    assert "Centroid gap (mm)" in compared.markdown("main")
    assert segscore.chart(run, "box", "percent_found").axes[0].get_ylabel() == "Percent found (%)"
    assert "The distance between the centroids." in segscore.write_report(run).read_text()
    assert command("qa", run)[0] == 3
    status, _, error = command("evaluate", reference, *methods.values(), "--protocol", run)
    assert (status, "--plugin" in error) == (2, True)


def test_a_resumed_run_notices_an_edited_plugin(study, tmp_path):
    reference, methods, plugin = study

    def gaps():
        run = segscore.evaluate_cohort(reference, methods, plugin=plugin, output=tmp_path / "run", report=False)
        return run.to_frame()["centroid_gap"]

    before = gaps()
    plugin.write_text(PLUGIN.format(scale=2))
    assert gaps().tolist() == (2 * before).tolist()


def test_workers_need_neither_the_plugin_nor_the_function(study):
    reference, methods, plugin = study
    expected = segscore.evaluate_cohort(reference, methods, plugin=plugin).to_frame()
    plugin.unlink()

    @segscore.metric()
    def local(pair):
        return pair.reference.sum()

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        metrics = ["centroid_gap", "local", "tp", "fn"]
        found = segscore.evaluate_cohort(reference, methods, metrics=metrics, executor=executor).to_frame()
    assert found["centroid_gap"].equals(expected["centroid_gap"])
    assert found["local"].tolist() == (found["tp"] + found["fn"]).tolist()


def test_a_fault_in_the_function_stops_the_run_instead_of_failing_the_method(study):
    @segscore.metric(better="higher")
    def broken(pair):
        return 1 / 0

    @segscore.metric()
    def several(pair):
        return pair.spacing

    line = broken.__code__.co_firstlineno + 2
    with pytest.raises(
        segscore.InputError, match=rf"case c\d, method good: .* broken raised ZeroDiv.* at line {line} "
    ):
        segscore.evaluate_cohort(*study[:2], metrics=["dice", "broken"])
    with pytest.raises(segscore.InputError, match="not one number"):
        segscore.score("several", MASK, MASK)


def test_a_miss_gets_the_failure_value_without_a_call():
    @segscore.metric(better="higher", failure=-1)
    def never(pair):
        raise AssertionError

    assert segscore.score("never", MASK, MASK & False) == -1
    assert isnan(segscore.score("never", MASK & False, MASK & False))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1", "has no metric"),
        ("x = (", "SyntaxError"),
        ("\nimport nowhere", "at line 2: ModuleNotFoundError"),
        ("import segscore\n@segscore.metric()\ndef hd99(pair): return 1", "already uses the name 'hd99'"),
        ("import segscore\n@segscore.metric()\ndef case(pair): return 1", "already uses the name 'case'"),
        ("import segscore\n@segscore.metric(better='lower', failure=0)\ndef gap(pair): return 1", "a miss could"),
        ("import segscore\n@segscore.metric()\ndef rater_a(pair): return 1", "already uses the name 'rater_a'"),
        ("import segscore\n@segscore.metric()\ndef _gap(pair): return 1", "without its leading underscore"),
        ("import segscore\n@segscore.metric(failure='x')\ndef gap(pair): return 1", "failure='x' is not a number"),
        ("import segscore\n@segscore.metric(unit=3)\ndef gap(pair): return 1", "unit=3 is not text"),
        ("import segscore\n@segscore.metric\ndef gap(pair): return 1", "@segscore.metric()"),
    ],
)
def test_a_faulty_plugin_is_refused_by_name(study, command, code, words):
    reference, methods, plugin = study
    plugin.write_text(code)
    status, _, error = command("evaluate", reference, methods["good"], "--plugin", plugin)
    assert (status, "mine.py" in error, words in error) == (2, True, True), error


def test_a_protocol_cannot_load_code(study, tmp_path):
    reference, methods, plugin = study
    (tmp_path / "p.toml").write_text(f"plugin = {str(plugin)!r}")
    words = [
        sys.executable,
        "-m",
        "segscore",
        "evaluate",
        reference,
        methods["good"],
        "--protocol",
        tmp_path / "p.toml",
    ]
    assert "Unknown setting 'plugin'" in subprocess.run(words, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("declared", "value", "advised"),
    [({"better": "higher"}, -2.0, "-inf"), ({"better": "lower", "failure": 0.1}, 0.5, "inf")],
)
def test_a_found_value_cannot_be_worse_than_a_miss(declared, value, advised):
    def fixed(pair):
        return value

    segscore.metric(**declared)(fixed)
    with pytest.raises(segscore.InputError, match=rf'failure=float\("{advised}"\)'):
        segscore.score("fixed", MASK, MASK)
    segscore.metric(**declared | {"failure": float(advised)})(fixed)
    assert segscore.score("fixed", MASK, MASK) == value


def test_rounding_past_the_failure_and_a_masked_value():
    @segscore.metric(better="higher", unit=None)
    def Rounded(pair):
        return 0.3 - 3 * 0.1

    @segscore.metric(better="higher")
    def masked(pair):
        return np.ma.masked

    row = segscore.evaluate(MASK, MASK, metrics=["Rounded", "masked"]).results.rows[0]
    assert row["rounded"] == 0
    assert isnan(row["masked"])


def test_a_users_unit_stays_and_small_values_keep_their_digits():
    @segscore.metric(better="lower", unit="ml")
    def small(pair):
        return 1.234e-4

    masks = [MASK, MASK]
    run = segscore.evaluate(masks, masks, batched=True, spacing=(1, 1), metrics="small")
    table = segscore.compare(run, statistic="mean").markdown("main")
    assert "Small (ml)" in table
    assert "0.000123 ± 0.00" in table


@pytest.mark.parametrize(
    ("declared", "values", "is_cut"),
    [
        ({"better": "lower", "unit": "mm"}, [0, 0.1, 0.2, 9], (True, False)),
        ({"better": "lower", "failure": 10}, [0, 0.1, 0.2, 9], (True, True)),
        ({"better": "higher"}, [0, 0.1, 0.2, 9], (True, False)),  # it passes the perfect 1
        ({}, [0, 0.1, 0.2, 9], (False, False)),
    ],
)
def test_the_interval_of_the_mean_is_cut_to_the_declared_range(declared, values, is_cut):
    @segscore.metric(**declared)
    def listed(pair):
        return values[pair.reference.sum() - 1]

    masks = [np.arange(90_000).reshape(300, 300) <= index for index in range(len(values))]
    settings = {"statistics.interval": "bootstrap-t"}  # the default never leaves the values
    run = segscore.evaluate(masks, masks, batched=True, spacing=(1, 1), metrics="listed", settings=settings)
    row = run.summary().set_index("metric").loc["listed"]
    assert row["mean_low"] == 0 if is_cut[0] else row["mean_low"] < 0
    assert row["mean_high"] == 10 if is_cut[1] else row["mean_high"] > 10


def test_compare_tells_two_functions_of_one_name_apart(study, tmp_path):
    reference, methods, plugin = study

    def run(name, code):
        plugin.write_text(code)
        segscore.evaluate_cohort(reference, methods["good"], plugin=plugin, output=tmp_path / name, report=False)
        return tmp_path / name

    first, doubled = run("first", PLUGIN.format(scale=1)), run("doubled", PLUGIN.format(scale=2))
    elsewhere = tmp_path / "elsewhere.py"
    elsewhere.write_bytes(f"# a remark\nOTHER = 3\n{PLUGIN.format(scale=1)}".replace("\n", "\r\n").encode())
    words = ["evaluate", reference, methods["poor"], "--plugin", elsewhere, "-o", tmp_path / "same", "--no-report"]
    subprocess.run([sys.executable, "-m", "segscore", *words], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    segscore.compare(first, tmp_path / "same")
    with pytest.raises(segscore.InputError, match="computed centroid_gap with different code"):
        segscore.compare(first, doubled)

    record = json.loads((first / "run.json").read_text())
    for declaration in record["user_metrics"]:
        del declaration["fingerprint"]
    (first / "run.json").write_text(json.dumps(record))
    compared = segscore.compare(first, doubled)
    assert compared.markdown() == pickle.loads(pickle.dumps(compared)).markdown()
    with pytest.raises(segscore.InputError, match="different code"):
        segscore.compare(first, doubled, tmp_path / "same")


STATEFUL = """
import functools, threading
import segscore
from beside import FACTOR

lock = threading.Lock()

@functools.lru_cache
def two():
    return 2

@segscore.metric(better="lower")
def stateful(pair):
    with lock:
        return two() * FACTOR
"""


def stateful_plugin(folder, factor):
    folder.mkdir()
    (folder / "beside.py").write_text(f"FACTOR = {factor}")
    (folder / "plugin.py").write_text(STATEFUL)
    return folder / "plugin.py"


@pytest.fixture(params=["pool", "dask"])
def workers(request):
    if request.param == "pool":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            yield executor
    else:
        distributed = pytest.importorskip("distributed")
        cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None)
        with cluster, distributed.Client(cluster, set_as_default=False) as client:
            yield client.get_executor(pure=False)


class Unrestorable:
    def __reduce__(self):
        return __import__, ("not_on_the_worker",)


def test_workers_run_any_plugin_and_survive_any_function(study, tmp_path, workers):
    def scores(**options):
        run = segscore.evaluate_cohort(study[0], study[1]["good"], executor=workers, **options)
        return set(run.to_frame()["stateful"])

    for held, words in ((threading.Lock(), "cannot be pickled"), (Unrestorable(), "not_on_the_worker")):

        @segscore.metric()
        def stateful(pair, held=held):
            return 1

        with pytest.raises(segscore.InputError, match=f"stateful cannot run on a worker.*{words}"):
            scores(metrics="stateful")
    for factor in (3, 4):  # each has its own neighbour of the same name
        assert scores(plugin=stateful_plugin(tmp_path / str(factor), factor)) == {2 * factor}
    (tmp_path / "4" / "beside.py").unlink()
    segscore.score("stateful", MASK, MASK, plugin=tmp_path / "3" / "plugin.py")
    (tmp_path / "3" / "beside.py").unlink()
    with pytest.raises(segscore.InputError, match="Workers need its libraries, and the files beside it"):
        scores(metrics="stateful")


def test_a_runs_protocol_needs_the_plugin_only_for_its_metric(study, tmp_path, command):
    reference, methods, plugin = study
    limit, folder = {"statistics.limits.centroid_gap": 2}, tmp_path / "run"
    run = segscore.evaluate_cohort(reference, methods, plugin=plugin, settings=limit, output=folder, report=False)
    USER_METRICS.clear()
    assert command("qa", folder, "--protocol", folder)[0] == 3
    for protocol in (folder, run.protocol):
        assert segscore.dice(MASK, MASK, protocol=protocol) == 1
        assert segscore.evaluate(MASK, MASK, protocol=protocol, metrics="dice").results.rows[0]["dice"] == 1
        assert segscore.evaluate(MASK, MASK, protocol=protocol, task="organ").results.rows[0]["dice"] == 1
        segscore.explain(MASK, MASK, protocol=protocol)


@pytest.mark.parametrize("keyword", ["protocol", "plugin"])
def test_a_path_option_that_is_no_path_is_refused(keyword):
    with pytest.raises(segscore.InputError, match=f"{keyword}= cannot be False"):
        segscore.score("dice", MASK, MASK, **{keyword: False})
