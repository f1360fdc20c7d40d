"""`segscore compare` on many cases and on many methods, and STAPLE beside SimpleITK's.

python benchmarks/analysis.py
"""

import csv
import io
import tempfile
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from harness import DATA, print_row, segscore_command, timed, timed_process
from scipy import stats

from segscore.analysis.raters.consensus import consensus
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.cases.case_notes import CaseFacts
from segscore.masks.mask import Mask
from segscore.metrics.registry import find_metric
from segscore.protocol.schema import Protocol
from segscore.runs.result import Result
from segscore.runs.scores import Scores
from segscore.runs.store import save_run

METHODS, CASES, STRUCTURES = 5, 1000, 20


def large_run(folder, shape=(METHODS, CASES, STRUCTURES)):
    """Skewed scores for every default metric, with 1% of the structures missed. Returns the HD95 values."""
    protocol, random = Protocol(), np.random.default_rng(0)
    missed, columns = random.random(shape) < 0.01, {}
    for metric in map(find_metric, protocol.metrics):
        loss = random.lognormal(np.arange(shape[0])[:, None, None] / 20, 0.7, shape)
        values = np.exp(-loss / 8) if metric.better == "higher" else 3 * loss
        columns[metric.name] = np.where(missed, metric.failure or 0.0, values) if metric.better else values
    cells = zip(
        product(*map(range, shape)), missed.ravel(), *(c.ravel().tolist() for c in columns.values()), strict=True
    )
    rows = [
        {"method": f"m{method}", "case": f"{case:04d}", "structure": f"s{structure}", "label": structure + 1}
        | {"status": "missed" if miss else "ok", **dict(zip(columns, values, strict=True))}
        | {"tolerance": 2.0, "unit": "mm", "convention": "voxel"}
        for (method, case, structure), miss, *values in cells
    ]
    facts = {f"{case:04d}": CaseFacts(diagonal=700.0, slice_thickness=3.0, ndim=3) for case in range(shape[1])}
    scores = Scores.of_run(Sheet(tuple(rows[0]), rows), protocol, facts)
    save_run(Result(protocol=protocol, results=scores, facts=facts), Outputs(folder))
    return columns["hd95"]


def time_compare():
    print_row(f"{CASES:,} cases × {STRUCTURES} structures × {METHODS} methods", "seconds", "MB", heading=True)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        hd95 = large_run(run)
        for title, options in (
            ("", ()),
            (" -o DIR", ("-o", Path(scratch) / "paper")),
            (" --format csv", ("--format", "csv")),
        ):
            seconds, megabytes, printed = timed_process(segscore_command("compare", run, *options))
            print_row(f"segscore compare RUN{title}", seconds, megabytes)
    tests = [row for row in csv.DictReader(io.StringIO(printed)) if row["family"] == "hd95, all structures"]
    assert len(tests) == STRUCTURES * METHODS * (METHODS - 1) // 2
    for row in tests:
        a, b = (hd95[int(row[side][1:]), :, int(row["structure"][1:])] for side in ("method_a", "method_b"))
        expected = stats.wilcoxon(np.subtract(a, b, out=np.zeros(CASES), where=a != b)).pvalue
        assert np.isclose(float(row["p"]), expected, rtol=1e-9, atol=0)


def time_challenge():
    methods, cases, structures = shape = 40, 30, 8
    print()
    print_row(f"{cases} cases × {structures} structures × {methods} methods", "seconds", "MB", heading=True)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        large_run(run, shape)
        for title, options in (
            ("", ()),
            (" --show leaderboard", ("--show", "leaderboard")),
            (" --layout wide -o DIR", ("--layout", "wide", "-o", Path(scratch) / "paper")),
        ):
            seconds, megabytes, _ = timed_process(segscore_command("compare", run, *options))
            print_row(f"segscore compare RUN{title}", seconds, megabytes)


def time_staple():
    print()
    print_row(
        "STAPLE of three raters' arrays",
        "voxels",
        "segscore ms",
        "SimpleITK ms",
        "times",
        "voxels that differ",
        heading=True,
    )
    for case, label, name in (("case_00007", 1, "kidney"), ("case_00007", 2, "tumour"), ("case_00010", 1, "kidney")):
        images = (nibabel.load(DATA / f"kits23-raters/annotation{rater}/{case}.nii.gz") for rater in "123")
        arrays = [np.ascontiguousarray(label == np.asanyarray(image.dataobj).T).view(np.uint8) for image in images]
        theirs_in, box = [sitk.GetImageFromArray(array) for array in arrays], ((0, 0, 0), arrays[0].shape)

        def ours(arrays=arrays, box=box):
            return consensus([Mask.from_dense(array) for array in arrays], "staple", arrays[0].size).to_dense(box)

        ours()
        our_s, mask = timed(ours)
        their_s, probability = timed(lambda images=theirs_in: sitk.STAPLE(images, 1.0))
        differing = np.count_nonzero(mask != (sitk.GetArrayViewFromImage(probability) > 0.5))
        print_row(f"{case}, {name}", f"{mask.size:,}", 1000 * our_s, 1000 * their_s, their_s / our_s, differing)
        assert differing == 0


if __name__ == "__main__":
    time_compare()
    time_challenge()
    time_staple()
