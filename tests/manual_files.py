"""The files that the manual's guides take a reader to have. All are small and synthetic."""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from support import ball, save_nifti

SHAPE, SPACING = (36, 30, 12), (0.8, 0.8, 3.0)
CASES = [f"case_{number:02d}" for number in range(1, 9)]


def organs(case, method="labels"):
    """A liver and a spleen, which every method gets wrong in a way of its own."""
    random = np.random.default_rng([CASES.index(case), *method.encode()])
    labels = np.zeros(SHAPE, np.uint8)
    for label, centre, radius in ((1, (9, 12, 16), 7), (2, (23, 12, 16), 4)):
        labels[ball(SHAPE, centre + random.uniform(-0.7, 0.7, 3), radius + random.uniform(-0.5, 0.5), SPACING)] = label
    return labels


def save(path, voxels):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        Image.fromarray(voxels).save(path)
    elif path.suffix == ".npz":
        np.savez(path, probabilities=voxels)
    else:
        save_nifti(path, voxels, SPACING)


def cohort(folder, cases=CASES, values=(0, 1, 2)):
    for case in cases:
        save(f"{folder}/{case}.nii.gz", np.array(values, np.uint8)[organs(case, folder)])


def folds(folder):
    for fold in range(2):
        cohort(folder.format(fold=fold), CASES[fold::2])


def write_table(name, heading, rows):
    Path(name).write_text("\n".join([heading, *map(",".join, zip(CASES, rows, strict=True))]) + "\n")


def nested_layouts():
    for number, case in enumerate(CASES):
        save(f"data/patient{number // 2}/{case}_gt.nii.gz", organs(case))
    for case in CASES[:2]:
        for index in range(SHAPE[2]):
            save(f"truth/{case}/{index}.png", organs(case)[..., index])
            save(f"out/{case}_slice{index}.png", organs(case, "out")[..., index])
    folds("cv/fold_{fold}/validation")


def nnunet_layout():
    for folder in ("labelsTr", "labelsTs", "predicted"):
        cohort(folder)
    for configuration in ("2d", "3d_fullres"):
        folds(f"nnUNetTrainer__nnUNetPlans__{configuration}/fold_{{fold}}/validation")
    for case in CASES:
        save(f"probabilities/{case}.npz", np.stack([0.1 + 0.7 * (label == organs(case, "p").T) for label in range(3)]))
    Path("dataset.json").write_text(json.dumps({"labels": {"background": 0, "liver": 1, "spleen": 2}}))
    Path("splits_final.json").write_text(json.dumps([{"train": CASES[1::2], "val": CASES[::2]}]))


def write_files():
    """Into the current folder."""
    plain = (
        *("labels", "unet", "resunet", "swin", "rater1", "rater2", "rater3"),
        *("site-b/labels", "site-b/unet", "site-b/resunet", "cells/labels", "cells/model"),
        *("july/clinical", "july/auto", "august/clinical", "august/auto"),
    )
    for folder in plain:
        cohort(folder)
    cohort("input/predictions")
    shutil.copytree("labels", "ground-truth")
    for folder in ("tumours/labels", "tumours/unet"):
        cohort(folder, values=(0, 1, 1))
    for folder in ("brats/labels", "brats/unet", "brats/swin"):
        cohort(folder, values=(0, 2, 3))
    for folder in ("brats2021/labels", "brats2021/unet"):
        cohort(folder, values=(0, 2, 4))
    for run in ("unet/seed1", "unet/seed2", "swin/seed1", "swin/seed2"):
        folds(f"runs/{run}/fold_{{fold}}")
    for case in CASES:
        save(f"scans/{case}.nii.gz", organs(case).astype(np.int16) * 500 - 1000)
    nested_layouts()
    nnunet_layout()
    patients = ["A,north", "A,north", "B,south", "C,south", "D,north", "E,south", "F,north", "G,south"]
    write_table("cases.csv", "case,patient,centre", patients)
    write_table("theirs.csv", "case,dice_liver,dice_spleen", ["0.95,0.91"] * len(CASES))
    Path("output").mkdir()
