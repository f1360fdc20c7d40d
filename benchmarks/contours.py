"""Real structure sets against a copy that is moved within its planes: on voxels, and on the polygons.

    python benchmarks/contours.py

The volume of fine voxels is an independent check of the polygons', and the script fails if they differ by over 1%.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pydicom
from harness import DATA, print_row, timed

import segscore

FILES = ("rt-breast-dicompyler/rtss.dcm", "rt-prostate-phantom/rtstruct.dcm")
SHIFT_MM = (2.3, 1.1, 0)


def moved_copy(path, folder):
    dataset = pydicom.dcmread(path, force=True)
    for roi in dataset.ROIContourSequence:
        for contour in roi.get("ContourSequence", ()):
            contour.ContourData = (np.reshape(contour.ContourData, (-1, 3)) + SHIFT_MM).round(3).ravel().tolist()
    dataset.save_as(folder / path.name)
    return folder / path.name


def volumes(path, **options):
    rows = segscore.evaluate(path, path, metrics="reference_volume_ml", **options).results.rows
    return np.array([row["reference_volume_ml"] for row in rows if row["status"] == "ok"])


def main():
    print_row("Structure set", "Radiotherapy task, s", "Under contour, s", "Largest difference in volume", heading=True)
    for name in FILES:
        with tempfile.TemporaryDirectory() as folder:
            # Away from any scan, so that `spacing` gives the pixels.
            files = shutil.copy(DATA / name, Path(folder) / "reference.dcm"), moved_copy(DATA / name, Path(folder))
            on_voxels, on_polygons = volumes(files[0], spacing=0.05), volumes(files[0], spacing=1, convention="contour")
            seconds = [
                timed(lambda: segscore.evaluate(*files, spacing=1, task="radiotherapy", convention=convention), 5)[0]
                for convention in ("voxel", "contour")
            ]
        difference = np.abs(on_voxels / on_polygons - 1)
        print_row(name, *(f"{each:.2f}" for each in seconds), f"{difference.max():.2%}")
        if difference.max() > 0.01:
            sys.exit("The volumes differ.")


if __name__ == "__main__":
    main()
