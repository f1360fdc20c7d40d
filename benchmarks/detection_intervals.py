"""How often the intervals of lesion detection hold the true rate, on simulated cohorts.

Patients differ in their number of lesions (3 on average), in how easily those are found (70%), and in their false
lesions (2). Volumes are log-normal.
"""

import numpy as np

from segscore.analysis.detection.rates import RATES, estimate
from segscore.analysis.detection.tallies import Tally
from segscore.analysis.statistics.estimates import resample_counts
from segscore.base.types import Floats
from segscore.protocol.statistics import StatisticsSettings

COHORTS = 1000
SIZES = (14, 50, 200)


def cohort(patients: int, rng: np.random.Generator) -> Floats:
    lesions, false = (rng.negative_binomial(1, 1 / (1 + mean), patients) for mean in (3, 2))
    found = rng.binomial(lesions, rng.beta(2.1, 0.9, patients))
    fields = {
        "scans": np.ones(patients),
        "unscored_scans": np.zeros(patients),
        "found": found,
        "missed": lesions - found,
        "missed_volume": (lesions - found) * rng.lognormal(size=patients),
        "searched_scans": np.ones(patients),
        "false": false,
        "false_volume": false * rng.lognormal(size=patients),
        "positive": lesions > 0,
        "detected": found > 0,
        "negative": lesions == 0,
        "cleared": (lesions == 0) & (false == 0),
    }
    return np.array([fields[name] for name in Tally._fields], float)


def main() -> None:
    rng, settings = np.random.default_rng(0), StatisticsSettings()
    population = cohort(2_000_000, rng).sum(1)
    for patients in SIZES:
        drawn = np.hstack(list(resample_counts(patients, settings)))
        cohorts = [cohort(patients, rng) for _ in range(COHORTS)]
        for name, rate in RATES.items():
            truth = np.divide(*rate.terms(population))
            values, lows, highs = np.transpose([estimate(rate, own, own @ drawn, settings) for own in cohorts])
            held = ((lows <= truth) & (truth <= highs))[~np.isnan(values)]
            print(f"{patients:4} patients  {name:20} {held.mean():.1%}")


if __name__ == "__main__":
    main()
