"""How far each surface's HD95 moves when only every fifth slice of real organs is kept: the table in docs/accuracy.md.

python benchmarks/thick_slices.py
"""

import nibabel
import numpy as np
from harness import DATA, print_row

import segscore

FOLDER = DATA / "abdomen-8-organs"
SURFACES = ("voxel", "surfel", "mesh", "smooth")
KEPT_SLICE = 5
FEW_CASES, FEW_LABELS = ("case_007", "case_018", "case_043"), (1, 2, 3, 4)


def hd95_by_label(masks, spacing, surface):
    rows = segscore.evaluate(*masks, spacing=spacing, convention=surface, metrics=["hd95"]).results.rows
    return {row["label"]: row["hd95"] for row in rows if row["status"] == "ok"}


def moves_mm():
    """For each organ of the cases with 1 mm slices, by first slice and surface: HD95 on thick slices less on all."""
    moves = {}
    for path in sorted((FOLDER / "reference").glob("*.nii.gz")):
        images = nibabel.load(path), nibabel.load(FOLDER / "DiceCE" / path.name)
        spacing = np.array(images[0].header.get_zooms(), float)
        if spacing[2] != 1:
            continue
        masks = [np.asanyarray(image.dataobj) for image in images]
        for column, surface in enumerate(SURFACES):
            thin = hd95_by_label(masks, spacing, surface)
            for first in range(KEPT_SLICE):
                kept = [mask[:, :, first::KEPT_SLICE] for mask in masks]
                for label, thick in hd95_by_label(kept, spacing * (1, 1, KEPT_SLICE), surface).items():
                    own = moves.setdefault(
                        (path.name.partition(".")[0], label), np.full((KEPT_SLICE, len(SURFACES)), np.nan)
                    )
                    own[first, column] = thick - thin[label]
    return moves


def main():
    moves = moves_mm()
    few = np.concatenate([moves[case, label] for case in FEW_CASES for label in FEW_LABELS])
    every = np.concatenate(list(moves.values()))
    print_row("Move of HD95, mm", *SURFACES, heading=True)
    for title, figures in {
        f"Mean of {len(few) // KEPT_SLICE} organs": np.nanmean(few, axis=0),
        f"Mean of all {len(moves)}": np.nanmean(every, axis=0),
        f"Median of all {len(moves)}": np.nanmedian(every, axis=0),
        f"Mean absolute move of all {len(moves)}": np.nanmean(np.abs(every), axis=0),
    }.items():
        print_row(title, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
