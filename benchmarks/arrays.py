"""Arrays in memory: Dice, HD, HD95, ASSD and NSD beside exacta, mikan-rs, MONAI and MedPy.

python benchmarks/arrays.py [--slow-peers]
"""

import statistics
import sys
import warnings

import numpy as np
from harness import FRESH_PAIRS, PAIRS, TOLERANCE_MM, print_row, real_pairs, timed

import segscore

METRICS = ["dice", "hd", "hd95", "assd", "nsd"]


def ours(pair, convention="voxel"):
    result = segscore.evaluate(
        pair.reference,
        pair.prediction,
        spacing=pair.spacing,
        metrics=METRICS,
        tolerance=TOLERANCE_MM,
        convention=convention,
    )
    return {name: [row[name] for row in result.results.rows] for name in METRICS}


def exacta(pair, surface="voxels"):
    from exacta.functional import evaluate

    chosen = {"surface": surface}
    names = {"dice": {}, "hausdorff_distance": chosen, "hd95": chosen, "assd": chosen}
    names["nsd"] = chosen | {"tolerance": TOLERANCE_MM}
    scores = evaluate(
        pair.prediction[None],
        pair.reference[None],
        metrics=names,
        spacing=pair.spacing,
        num_classes=pair.labels + 1,
        include_background=False,
    )
    return {name: scores[theirs][0] for name, theirs in zip(METRICS, names, strict=True)}


def mikan(pair):
    from mikan import ArrayEvaluator

    labels, names = list(range(1, pair.labels + 1)), METRICS[:4]
    scores = ArrayEvaluator(pair.reference, pair.prediction, pair.spacing[::-1]).labels(labels).metrics(names)
    if pair.labels == 1 and not isinstance(scores, dict):
        return dict(zip(names, ([score] for score in scores), strict=True))
    return {name: [scores[str(label)][name] for label in labels] for name in names}


def monai(pair):
    import torch
    from monai import metrics

    def one(label):
        masks = [torch.from_numpy(side == label)[None, None] for side in (pair.prediction, pair.reference)]
        shared = {"include_background": True, "spacing": pair.spacing}
        return (
            metrics.compute_dice(*masks),
            metrics.compute_hausdorff_distance(*masks, **shared),
            metrics.compute_hausdorff_distance(*masks, percentile=95, **shared),
            metrics.compute_average_surface_distance(*masks, symmetric=True, **shared),
            metrics.compute_surface_dice(*masks, [TOLERANCE_MM], **shared),
        )

    scores = np.array([[float(score) for score in one(label)] for label in range(1, pair.labels + 1)])
    return dict(zip(METRICS, scores.T, strict=True))


def medpy(pair):
    from medpy.metric import binary
    from scipy.ndimage import find_objects

    scores = []
    for label in range(1, pair.labels + 1):
        # Cropped for it: on whole volumes MedPy takes many minutes.
        masks = [side == label for side in (pair.prediction, pair.reference)]
        box = find_objects((masks[0] | masks[1]).view(np.uint8))[0]
        masks = [mask[box] for mask in masks]
        distances = (measure(*masks, pair.spacing) for measure in (binary.hd, binary.hd95, binary.assd))
        scores.append([binary.dc(*masks), *distances])
    return dict(zip(METRICS, np.transpose(scores), strict=False))


def check_agreement(pair, peer, scores):
    """Under the peer's own convention. MONAI computes in float32."""
    expected = ours(pair, "voxel" if peer is exacta else peer.__name__)
    for name, values in scores.items():
        limit = 1e-3 if peer is monai else 1e-6
        np.testing.assert_allclose(values, expected[name], atol=limit, err_msg=f"{pair.name} {peer.__name__} {name}")


def main():
    warnings.simplefilter("ignore")
    peers = [exacta, mikan, monai, medpy] if "--slow-peers" in sys.argv else [exacta]
    print_row("Pair", "Voxels", "Labels", "segscore ms", *(f"{p.__name__} ms" for p in peers), "× exacta", heading=True)
    ratios = []
    for pair in real_pairs(PAIRS | FRESH_PAIRS):
        ours(pair), exacta(pair)
        seconds, _ = timed(lambda: ours(pair))
        peer_seconds = []
        for peer in peers:
            taken, scores = timed(lambda: peer(pair))
            check_agreement(pair, peer, scores)
            peer_seconds.append(taken)
        ratios.append(peer_seconds[0] / seconds)
        shape = " × ".join(map(str, pair.reference.shape))
        print_row(pair.name, shape, pair.labels, *(1000 * taken for taken in (seconds, *peer_seconds)), ratios[-1])
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f} × exacta; least {min(ratios):.1f} ×.")


if __name__ == "__main__":
    main()
