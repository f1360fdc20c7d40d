"""What the benchmarks share: the real pairs, timing, and printing a table.

The data folder is `../shared/data` beside the checkout, or the one that SEGSCORE_DATA names.
"""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np

DATA = Path(os.environ.get("SEGSCORE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
TOLERANCE_MM = 3.37  # no distance on these grids equals it, so rounding decides no tie

PAIRS = {
    "abdomen, thin slices": ("abdomen-8-organs/{}/case_007.nii.gz", "reference", "DiceCE"),
    "abdomen, poor model": ("abdomen-8-organs/{}/case_055.nii.gz", "reference", "WCE"),
    "liver tumours, far islands": ("liver-tumours/{}/case_101.nii.gz", "reference", "CE"),
    "liver tumour, thick slices": ("liver-tumours/{}/case_174.nii.gz", "reference", "CE"),
    "kidney, two raters": ("kits23-raters/{}/case_00007.nii.gz", "annotation1", "annotation2"),
    "40 labels, small": ("totalseg-abdomen/{}/example_ct.nii.gz", "normal", "fast"),
    "spine": ("spine-mr/{}/semantic.nii.gz", "ref", "pred"),
    "aorta": ("aorta-dissection/{}.nii.gz", "aorta", "organ_aorta_T264"),
    "31 labels, 512 × 512": ("totalseg-512/{}/example_dicom.nii.gz", "2026", "2024"),
    "glioma": ("glioma-5-models/{}/TCGA-FG-6692.nii.gz", "majority-vote", "scan-20"),
    "abdomen, 3 mm": ("abdomen-8-organs/{}/case_050.nii.gz", "reference", "DiceTopK10"),
    "kidney, 5 mm": ("kits23-raters/{}/case_00020.nii.gz", "annotation2", "annotation3"),
    "spine, instances": ("spine-mr/{}/matched_instance.nii.gz", "ref", "pred"),
    "glioma, second": ("glioma-5-models/{}/TCGA-DU-7294.nii.gz", "majority-vote", "isen-20"),
}
# Never used for tuning.
FRESH_PAIRS = {
    "abdomen, third": ("abdomen-8-organs/{}/case_028.nii.gz", "reference", "WCE"),
    "liver tumours, third": ("liver-tumours/{}/case_191.nii.gz", "reference", "DiceCE"),
    "kidney, third": ("kits23-raters/{}/case_00011.nii.gz", "annotation1", "annotation3"),
    "glioma, third": ("glioma-5-models/{}/TCGA-DU-7294.nii.gz", "yixinmpl-20", "sanet0-20"),
}


@dataclass
class ArrayPair:
    """C-ordered uint8 arrays with labels 1 to `labels`, the form that suits every peer best."""

    name: str
    reference: np.ndarray
    prediction: np.ndarray
    spacing: tuple[float, ...]
    labels: int


def real_pairs(pairs=PAIRS):
    for name, (pattern, *sides) in pairs.items():
        images = [nibabel.load(DATA / pattern.format(side)) for side in sides]
        arrays = [np.asanyarray(image.dataobj).T for image in images]
        shared = np.flatnonzero(np.all([np.bincount(a.ravel(), minlength=256)[1:] for a in arrays], axis=0)) + 1
        renumbered = np.zeros(256, np.uint8)
        renumbered[shared] = np.arange(1, len(shared) + 1)
        spacing = tuple(float(size) for size in images[0].header.get_zooms()[::-1])
        yield ArrayPair(name, renumbered[arrays[0]], renumbered[arrays[1]], spacing, len(shared))


def timed(call, budget_s=1.5, clock=time.perf_counter):
    """(median seconds, the call's value). The first call only warms up, unless it alone uses the budget."""
    times = []
    while not times or (sum(times) < budget_s and len(times) < 200):
        start = clock()
        value = call()
        times.append(clock() - start)
    return statistics.median(times[1:] or times), value


def timed_process(words, repeats=3, statuses=(0,)):
    """(median seconds, peak megabytes, standard output) of a whole process, which must exit with one of `statuses`."""
    # A child's peak starts from its parent's, so a small process stands between this one and the command.
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "status = subprocess.run(sys.argv[1:]).returncode; usage = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr); sys.exit(status)"
    )
    words = [sys.executable, "-c", between, *map(str, words)]
    runs = [subprocess.run(words, capture_output=True, text=True, check=False) for _ in range(repeats)]
    for run in runs:
        if run.returncode not in statuses:
            sys.exit(f"{' '.join(words[3:])} exited with {run.returncode}:\n{run.stderr}")
    seconds, megabytes = zip(*(map(float, run.stderr.splitlines()[-1].split()) for run in runs), strict=True)
    return statistics.median(seconds), max(megabytes), runs[-1].stdout


def segscore_command(*words):
    return [sys.executable, "-m", "segscore", *words]


def print_row(*cells, heading=False):
    """One line of a Markdown table, printed as soon as it is known."""
    print(
        "| "
        + " | ".join(
            f"{cell:.3g}"
            if isinstance(cell, float) and cell < 1000
            else f"{cell:,.0f}"
            if isinstance(cell, float)
            else str(cell)
            for cell in cells
        )
        + " |",
        flush=True,
    )
    if heading:
        print("|" + "---|" * len(cells))
