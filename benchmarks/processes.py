"""Whole processes, from files to CSV: a cohort, one CT pair, a very large pair, help and the first call.

python benchmarks/processes.py
"""

import csv
import gzip
import io
import os
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from harness import DATA, print_row, segscore_command, timed_process

ABDOMEN = DATA / "abdomen-8-organs"
FOLDERS = [ABDOMEN / name for name in ("reference", "DiceCE", "DiceTopK10", "WCE")]
PEER_SCRIPT = Path(__file__).with_name("peer_script.py")


def beside_peers(title, inputs, peers, scratch, repeats):
    seconds, megabytes, output = timed_process(segscore_command("evaluate", *inputs, "--format", "csv"), 5)
    ours = {(row["method"], row["case"], row["label"]): row for row in csv.DictReader(io.StringIO(output))}
    print_row(f"{title}: segscore", seconds, megabytes, "")
    for peer in peers:
        theirs, megabytes, _ = timed_process(
            [sys.executable, PEER_SCRIPT, peer, scratch / "peer.csv", *inputs], repeats
        )
        for method, file, label, dice, hd, *_ in csv.reader((scratch / "peer.csv").read_text().splitlines()):
            row = ours[method, file.removesuffix(".nii.gz"), label]
            if row["status"] == "ok":
                np.testing.assert_allclose([float(dice), float(hd)], [float(row["dice"]), float(row["hd"])], atol=1e-4)
        print_row(f"{title}: SimpleITK and {peer}", theirs, megabytes, theirs / seconds)


def write_large(path, radius_change):
    """1024 × 1024 × 1500 voxels with three long organs, written a slice at a time."""
    header = nibabel.Nifti1Image(np.zeros((1, 1, 1), np.uint8), np.diag([0.4, 0.4, 0.5, 1])).header
    header.set_data_shape((1024, 1024, 1500))
    header.set_data_offset(352)
    rows, columns = np.ogrid[:1024, :1024]
    squares = [(rows - row) ** 2 + (columns - column) ** 2 for row, column in ((330, 330), (700, 720), (200, 850))]
    with gzip.open(path, "wb", compresslevel=1) as stream:
        stream.write(header.binaryblock + bytes(4))
        for index in range(1500):
            plane = np.zeros((1024, 1024), np.uint8)
            for label, (square, radius) in enumerate(zip(squares, (300, 200, 90), strict=True), 1):
                plane[square < int((radius + radius_change) ** 2 * (1 - ((index - 750) / 740) ** 2))] = label
            stream.write(plane)
    return path


def main(scratch):
    print_row("Job", "Seconds", "Peak MB", "Times slower", heading=True)
    pair = [folder / "case_007.nii.gz" for folder in FOLDERS[:2]]
    beside_peers("One CT pair", pair, ["mikan", "exacta"], scratch, 3)
    beside_peers("18 cases, 3 models", FOLDERS, ["exacta"], scratch, 1)

    def alone(title, *words, repeats=3):
        print_row(title, *timed_process(segscore_command(*words), repeats)[:2], "")

    alone("18 cases, 3 models, with summary and hot spots", "evaluate", *FOLDERS)
    alone("The same into a run folder", "evaluate", *FOLDERS, "-o", scratch / "run", "--no-report", repeats=1)
    large = write_large(scratch / "a.nii.gz", 0), write_large(scratch / "b.nii.gz", -4)
    alone("1024 × 1024 × 1500 pair", "evaluate", *large, repeats=1)
    alone("--help", "--help", repeats=9)
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "no-kernels-yet")
    alone("One CT pair, first call after installing", "evaluate", *pair, repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
