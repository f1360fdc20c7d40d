"""How often each 95% interval holds the true value, on real and skewed scores.

The found structures of `abdomen-8-organs` (3 models, 18 cases) give one population per organ and metric. Samples
are drawn from it with replacement, so its own mean, median and share are the truth. The seed is fixed.

    python benchmarks/interval_coverage.py
"""

import numpy as np
from harness import DATA, print_row
from scipy import special, stats

import segscore
from segscore.analysis.statistics import estimates
from segscore.protocol.statistics import StatisticsSettings

SIZES, SAMPLES, SEED = (10, 20, 100), 1000, 0
SETTINGS = StatisticsSettings()
TAILS = np.array([0.025, 0.975])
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
    size, mean, error = samples.shape[1], samples.mean(1), stats.sem(samples, axis=1)
    [drawn] = estimates.resample_counts(size, SETTINGS)
    jackknifed = (samples.sum(1, keepdims=True) - samples) / (size - 1)
    percentile, bca = percentile_and_bca(samples, samples @ drawn / size, jackknifed, mean)
    t = np.array(estimates.quantiles_of(estimates.resampled_t(samples - mean[:, None], SETTINGS), *TAILS[::-1]))
    return {
        "Student's t": mean + stats.t.ppf(TAILS, size - 1)[:, None] * error,
        "percentile bootstrap": percentile,
        "BCa bootstrap": bca,
        "bootstrap-t": mean - t * error,
        "**bootstrap-t, at least Student's**": estimates.mean_interval(samples, SETTINGS),
    }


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
    """By estimate and interval, the coverage in each organ."""
    covered = {}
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
            ("mean difference", gaps.mean(), {"**as the mean**": estimates.mean_interval(paired, SETTINGS)}),
            ("median difference", np.median(gaps), {"**as the median**": estimates.median_interval(paired, 0.95)}),
        ):
            for name, (low, high) in intervals.items():
                covered.setdefault((estimate, name), []).append(np.mean((low <= truth) & (truth <= high)))
    return covered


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
    print_row("Estimate", "Interval", *columns, heading=True)
    for key in next(iter(columns.values())):
        print_row(*key, *(f"{100 * np.mean(own[key]):.0f} ({100 * min(own[key]):.0f})" for own in columns.values()))


if __name__ == "__main__":
    main()
