"""Inputs chosen to defeat a surface search, and training loops, beside exacta.

python benchmarks/hard_shapes.py
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from arrays import check_agreement, exacta, ours
from harness import ArrayPair, print_row, timed

RANDOM = np.random.default_rng(0)
THICK = (2.5, 0.8, 0.8)


def ball(shape, centre, radius):
    axes = np.ogrid[tuple(map(slice, shape))]
    return (sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True)) <= radius**2).astype(np.uint8)


def shapes():
    cube, middle = (192,) * 3, (96,) * 3
    for share in (0.5, 0.01):
        noise = (RANDOM.random((2, 128, 128, 128)) < share).astype(np.uint8)
        yield ArrayPair(f"noise, {share:.0%} of 128³", *noise, (1.0, 1.0, 1.0), 1)
    shell = ball(cube, middle, 90) - ball(cube, middle, 86)
    for radius in (5, 30):
        yield ArrayPair(f"ball of radius {radius} in a shell of 90", ball(cube, middle, radius), shell, (1.0,) * 3, 1)
    yield ArrayPair("two balls far apart", ball(cube, (35,) * 3, 30), ball(cube, (155,) * 3, 30), THICK, 1)
    cells = np.arange(1, 2001, dtype=np.int16).reshape(10, 10, 20).repeat(8, 0).repeat(12, 1).repeat(8, 2)
    yield ArrayPair("2,000 labels", cells, np.pad(cells, [(1, 0), (2, 0), (1, 0)])[:80, :120, :160].copy(), THICK, 2000)


def organs(shape, seed, spacing):
    """Three overlapping balls, and the same moved and resized a little."""
    random, sides = np.random.default_rng(seed), np.zeros((2, *shape), np.uint8)
    for label in (1, 2, 3):
        centre, radius = np.multiply(shape, 0.15 + 0.18 * label), min(shape) * random.uniform(0.12, 0.16)
        for side in sides:
            side[ball(shape, centre + random.normal(0, 1.5, len(shape)), radius + random.normal()) > 0] = label
    return ArrayPair("", *sides, spacing, 3)


def as_tensors(pair):
    return ArrayPair(
        "", *(torch.from_numpy(side).long() for side in (pair.reference, pair.prediction)), pair.spacing, 3
    )


class Scored(torch.utils.data.Dataset):
    def __init__(self, score, pairs):
        self.score, self.pairs = score, pairs

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, index):
        return float(self.score(self.pairs[index])["hd95"][0])


def loops():
    plane = organs((256, 256), 0, (0.8, 0.8))
    yield "one 256 × 256 slice, 10,000 times", plane, lambda score: [score(plane) for _ in range(10_000)]
    volumes = [as_tensors(organs((96, 96, 96), seed, THICK)) for seed in range(40)] * 5
    yield "200 int64 tensors of 96³", volumes[0], lambda score: list(map(score, volumes))

    def in_threads(score):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(score, volumes))

    def in_workers(score):
        return list(torch.utils.data.DataLoader(Scored(score, volumes), num_workers=2))

    yield "the same from 4 threads", volumes[0], in_threads
    yield "the same in 2 DataLoader workers", volumes[0], in_workers


def main():
    print_row("Input", "segscore ms", "exacta ms", "× exacta", heading=True)
    jobs = [*((pair.name, pair, lambda score, pair=pair: score(pair)) for pair in shapes()), *loops()]
    for name, sample, work in jobs:
        check_agreement(sample, exacta, exacta(sample))
        seconds, theirs = (timed(lambda: work(score))[0] for score in (ours, exacta))
        print_row(name, 1000 * seconds, 1000 * theirs, theirs / seconds)


if __name__ == "__main__":
    main()
