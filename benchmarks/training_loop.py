"""Batches of a validation loop: `segscore.Accumulator` beside exacta, from label maps and from logits.

python benchmarks/training_loop.py [--seed N] [--batches N] [--threads N] [--seconds S] [--settle S] [--no-logits]

The batches are crops of the abdominal cohort around voxels of its organs, chosen by the seed. Seeds 0 to 2 were used
for tuning. The calls take turns, so that a busy machine slows them alike.
"""

import argparse
import statistics
import time

import nibabel
import numpy as np
import torch
from exacta import functional as exacta
from harness import DATA, print_row

import segscore

COHORT = DATA / "abdomen-8-organs"
METHODS = ("DiceCE", "DiceTopK10", "WCE")
CLASSES = 9
SHAPES = {"32 × 256 × 256": (32, (1, 256, 256)), "2 × 96³": (2, (96, 96, 96))}
UPDATES_PER_EPOCH = 20
CALLS_PER_TURN = 3


def volume_pair(random):
    """A reference, one method's prediction, and their spacing."""
    path = random.choice(sorted((COHORT / "reference").iterdir()))
    images = nibabel.load(path), nibabel.load(COHORT / random.choice(METHODS) / path.name)
    spacing = [float(size) for size in images[0].header.get_zooms()[::-1]]
    return *(np.asanyarray(image.dataobj).T for image in images), spacing


def crops(random, volume, shape, count):
    *sides, _ = volume
    centres = np.argwhere(sides[0][::2, ::4, ::4]) * (2, 4, 4)
    for centre in random.choice(centres, count):
        low = np.clip(centre - np.array(shape) // 2, 0, np.maximum(np.subtract(sides[0].shape, shape), 0))
        cut = [side[tuple(map(slice, low, low + shape))] for side in sides]
        yield [np.pad(own, [(0, lacking) for lacking in np.subtract(shape, own.shape)]).squeeze() for own in cut]


def batch_of(random, volumes, count, shape):
    """Half of the cases from each volume, with that volume's spacing."""
    cases = [case for volume in volumes for case in crops(random, volume, shape, count // 2)]
    reference, prediction = (torch.from_numpy(np.array(side, np.int64)) for side in zip(*cases, strict=True))
    spacings = np.repeat([volume[2][1 - reference.ndim :] for volume in volumes], count // 2, axis=0)
    return reference, prediction, spacings


def peer(reference, prediction, spacing, metrics):
    shared = {"num_classes": CLASSES, "include_background": False}
    if metrics == ["dice"]:
        return {"dice": exacta.dice(prediction, reference, **shared)}
    return exacta.evaluate(prediction, reference, metrics=metrics, spacing=spacing.tolist(), **shared)


def check_agreement(scores, theirs):
    for row in scores.result().results.rows:
        for name, values in theirs.items():
            expected = float(values[int(row["case"]), row["label"] - 1])
            np.testing.assert_allclose(row[name], expected, atol=1e-6, err_msg=str(row))


def median_ms(calls, budget_s, settling_s=0):
    # One thread's processor time does not depend on what else the machine is doing.
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    times, start = [[] for _ in calls], time.perf_counter()
    while not times[0] or time.perf_counter() - start < budget_s:
        for call, own in zip(calls, times, strict=True):
            # OpenMP's threads spin for a while after the peer's work, and the caches hold its data.
            turn_start = time.perf_counter()
            while time.perf_counter() - turn_start < settling_s:
                call()
            for _ in range(CALLS_PER_TURN):
                before = clock()
                call()
                own.append(clock() - before)
    return [1000 * statistics.median(own) for own in times]


def measured(reference, prediction, spacing, metrics, arguments):
    """Milliseconds per batch: our update, our share of the epoch's compute, and the peer."""
    has_logits = prediction.is_floating_point()
    scores = segscore.Accumulator(metrics=metrics, activation="softmax" if has_logits else None, jobs=arguments.threads)

    def ours():
        scores.update(reference, prediction, spacing=spacing)

    def theirs():
        return peer(reference, prediction.argmax(1) if has_logits else prediction, spacing, metrics)

    ours()
    check_agreement(scores, theirs())
    for _ in range(UPDATES_PER_EPOCH - 1):
        ours()
    (compute_ms,) = median_ms([scores.compute], 0)
    update_ms, peer_ms = median_ms([ours, theirs], arguments.seconds, arguments.settle)
    return update_ms, compute_ms / UPDATES_PER_EPOCH, peer_ms


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--batches", type=int, default=5)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=1, help="for each timing")
    parser.add_argument("--settle", type=float, default=0.05, help="seconds of untimed calls at the start of a turn")
    parser.add_argument("--no-logits", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    random, timings = np.random.default_rng(arguments.seed), {}
    for _ in range(arguments.batches):
        volumes = volume_pair(random), volume_pair(random)
        for title, (count, shape) in SHAPES.items():
            reference, labels, spacings = batch_of(random, volumes, count, shape)
            predictions = {"labels": labels}
            if not arguments.no_logits:
                predictions["logits"] = torch.randn(count, CLASSES, *labels.shape[1:]).scatter_(1, labels[:, None], 9.0)
            for kind, prediction in predictions.items():
                for metrics in (["dice"], ["dice", "hd95"]):
                    own = timings.setdefault((title, kind, " and ".join(metrics)), [])
                    own.append(measured(reference, prediction, spacings[0], metrics, arguments))
    heading = "update ms", "compute ms per batch", "exacta ms", "× exacta", "least", "× with compute"
    print_row("Batch", "From", "Metrics", *heading, heading=True)
    for key, own in timings.items():
        update, compute, peer_ms = np.transpose(own)
        means = [statistics.geometric_mean(column) for column in (update, compute, peer_ms, peer_ms / update)]
        print_row(*key, *means, float(min(peer_ms / update)), statistics.geometric_mean(peer_ms / (update + compute)))
    print("\nGeometric means over the batches. From logits, exacta's time includes PyTorch's argmax.")


if __name__ == "__main__":
    main()
