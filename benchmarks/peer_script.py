"""What a careful user would write with another library: SimpleITK to read, and volumes cropped to their labels.

python benchmarks/peer_script.py exacta|mikan OUTPUT.csv REFERENCE PREDICTION...
"""

import csv
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk

TOLERANCE_MM = 2.0


def with_exacta(reference, prediction, spacing, labels):
    from exacta.functional import evaluate

    metrics = {"dice": {}, "hausdorff_distance": {}, "hd95": {}, "assd": {}, "nsd": {"tolerance": TOLERANCE_MM}}
    options = {"spacing": spacing, "num_classes": labels + 1, "include_background": False}
    scores = evaluate(prediction[None], reference[None], metrics=metrics, **options)
    return np.transpose([scores[name][0] for name in metrics])


def with_mikan(reference, prediction, spacing, labels):
    from mikan import ArrayEvaluator

    chosen = ArrayEvaluator(reference, prediction, spacing[::-1]).labels(list(range(1, labels + 1)))
    return [list(scores.values()) for scores in chosen.metrics(["dice", "hd", "hd95", "assd"]).values()]


def case_rows(score, reference_file, prediction_files):
    image = sitk.ReadImage(reference_file)
    reference = sitk.GetArrayViewFromImage(image)
    for file in prediction_files:
        prediction = sitk.GetArrayFromImage(sitk.ReadImage(file))
        either = reference | prediction
        plane = either.any(axis=0)
        held = map(np.flatnonzero, (either.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0)))
        box = tuple(slice(max(indices[0] - 1, 0), indices[-1] + 2) for indices in held)
        crops = reference[box].copy(), prediction[box].copy()
        scores = score(*crops, image.GetSpacing()[::-1], int(max(map(np.max, crops))))
        yield from ([file.parent.name, file.name, label, *row] for label, row in enumerate(scores, 1))


def main(peer, output, reference, *predictions):
    score, reference = {"exacta": with_exacta, "mikan": with_mikan}[peer], Path(reference)
    if reference.is_dir():
        cases = [(file, [Path(folder, file.name) for folder in predictions]) for file in sorted(reference.iterdir())]
    else:
        cases = [(reference, map(Path, predictions))]
    with ThreadPoolExecutor(2) as pool, Path(output).open("w", newline="") as stream:
        for rows in pool.map(lambda case: list(case_rows(score, *case)), cases):
            csv.writer(stream).writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
