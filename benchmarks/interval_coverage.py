"""How often each 95% interval holds the true value, on real and skewed scores.

The found structures of `abdomen-8-organs` (3 models, 18 cases) give one population per organ and metric. Samples
are drawn from it with replacement, so its own mean, median and share are the truth. The seed is fixed.

    python benchmarks/interval_coverage.py
"""

from typing import get_args

import numpy as np
from harness import DATA, print_row
from scipy import special

import segscore
from segscore.analysis.statistics import estimates
from segscore.protocol.statistics import IntervalKind, StatisticsSettings

SIZES, SAMPLES, SEED = (10, 20, 100), 1000, 0
SETTINGS = StatisticsSettings()
TAILS = np.array([0.025, 0.975])
KINDS = {kind: f"**`{kind}`**" if kind == SETTINGS.interval else f"`{kind}`" for kind in get_args(IntervalKind)}
LIMITS = {"dice": 0.8, "hd95": 5.0}  # limits that many, but not all, cases meet


def percentile_and_bca(samples, resampled, jackknifed, estimate):
    ordered = np.sort(resampled)
    bias = special.ndtri(
        np.clip(((resampled < estimate[:, None]) + (resampled <= estimate[:, None]) * 1).mean(1) / 2, 1e-4, 1 - 1e-4)
    )
    pull = jackknifed.mean(1, keepdims=True) - jackknifed
    acceleration = np.nan_to_num((pull**3).sum(1) / (6 * (pull**2).sum(1) ** 1.5))
    shifted = bias + special.ndtri(TAILS)[:, None]
    levels = special.ndtr(bias + shifted / (1 - acceleration * shifted))
    bca = ordered[np.arange(len(samples)), (levels * (ordered.shape[1] - 1)).round().astype(int)]
    return np.quantile(resampled, TAILS, axis=1), bca


def mean_intervals(samples):
    """Each choice of `statistics.interval`."""
    return {title: estimates.mean_interval(samples, StatisticsSettings(interval=kind)) for kind, title in KINDS.items()}


def median_intervals(samples):
    size, ordered = samples.shape[1], np.sort(samples)
    # The median of a resample lies at the middle of its sorted positions. Every size here is even.
    middle = np.sort(np.random.default_rng(SEED).integers(size, size=(SETTINGS.resamples, size)))[
        :, size // 2 - 1 : size // 2 + 1
    ]
    jackknifed = np.repeat(ordered[:, [size // 2, size // 2 - 1]], size // 2, axis=1)
    percentile, bca = percentile_and_bca(samples, ordered[:, middle].mean(2), jackknifed, np.median(samples, axis=1))
    return {
        "percentile bootstrap": percentile,
        "BCa bootstrap": bca,
        "**order statistics**": estimates.median_interval(samples, SETTINGS.confidence),
    }


def coverages(found, metric, size, random):
    """By estimate and interval, each organ's coverage, and its share of intervals that reach the worst case."""
    covered, at_worst = {}, {}
    for _, organ in found.groupby("structure"):
        population = organ[metric].to_numpy()
        samples = random.choice(population, (SAMPLES, size))
        share = estimates.share_interval((samples < LIMITS[metric]).mean(1), np.array(size), SETTINGS.confidence)
        scores = organ.pivot(index="case", columns="method", values=metric).dropna()
        gaps = (scores.DiceCE - scores.WCE).to_numpy()
        paired = random.choice(gaps, (SAMPLES, size))
        for estimate, truth, intervals in (
            ("mean", population.mean(), mean_intervals(samples)),
            ("median", np.median(population), median_intervals(samples)),
            ("share", np.mean(population < LIMITS[metric]), {"**Wilson**": share}),
            ("mean difference", gaps.mean(), mean_intervals(paired)),
            ("median difference", np.median(gaps), {"**as the median**": estimates.median_interval(paired, 0.95)}),
        ):
            for name, (low, high) in intervals.items():
                covered.setdefault((estimate, name), []).append(np.mean((low <= truth) & (truth <= high)))
                if estimate == "mean":
                    reached = low <= samples.min(1) if metric == "dice" else high >= samples.max(1)
                    at_worst.setdefault((estimate, name), []).append(np.mean(reached))
    return covered, at_worst


def print_shares(columns, worst):
    print_row("Estimate", "Interval", *columns, heading=True)
    for key in next(iter(columns.values())):
        print_row(*key, *(f"{100 * np.mean(own[key]):.0f} ({100 * worst(own[key]):.0f})" for own in columns.values()))


@np.errstate(invalid="ignore")
def main():
    folder = DATA / "abdomen-8-organs"
    models = [folder / name for name in ("DiceCE", "DiceTopK10", "WCE")]
    found = (
        segscore.evaluate_cohort(folder / "reference", models, metrics=list(LIMITS)).to_frame().query("status == 'ok'")
    )
    random = np.random.default_rng(SEED)
    titles = {"dice": "Dice", "hd95": "HD95"}
    columns = {f"{titles[m]}, n = {size}": coverages(found, m, size, random) for m in LIMITS for size in SIZES}
    print("Coverage in percent: the mean over organs (the worst organ). Defaults are bold.\n")
    print_shares({title: covered for title, (covered, _) in columns.items()}, min)
    print("\nThe percentage of intervals that reach the sample's worst case: the mean over organs (the worst organ).\n")
    print_shares({title: at_worst for title, (_, at_worst) in columns.items()}, max)


if __name__ == "__main__":
    main()
