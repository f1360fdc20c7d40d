"""How often `segscore trend` raises a false alarm, and how often it finds a 15% shrinkage of the parotids.

python benchmarks/trend_alarms.py [SERIES]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from trend_support import NOISES, changes_of, finds_shrinkage, shrunk_runs, unchanged_runs


def main(count: int) -> None:
    random = np.random.default_rng(1)
    for noise in NOISES:
        alarms = sum(bool(changes_of(unchanged_runs(random, noise=noise))) for _ in range(count))
        print(f"{noise}: any change is reported in {alarms / count:.1%} of {count} unchanged series", flush=True)
    for noise, spread in (*((noise, 0.07) for noise in NOISES), ("normal", 0.05), ("normal", 0.1), ("normal", 0.15)):
        shares = []
        for patients in (4, 8, 16):
            series = (shrunk_runs(random, patients, noise=noise, spread=spread) for _ in range(count // 5))
            shares.append(f"{np.mean([finds_shrinkage(runs) for runs in series]):.0%} after {patients}")
        print(f"{noise}, spread {spread:.0%}: shrinkage is found in {', '.join(shares)} patients", flush=True)
    reports = reviews = 0
    for runs in (unchanged_runs(random) for _ in range(count // 5)):
        changes = [change for end in range(2, len(runs) + 1) for *_, change in changes_of(runs[:end])]
        reports += bool(changes)
        reviews += any(change.needs_review for change in changes)
    print(
        f"called after each of 12 periods: some call reports a change in {reports / (count // 5):.0%} of unchanged "
        f"series, and asks for review in {reviews / (count // 5):.0%}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
