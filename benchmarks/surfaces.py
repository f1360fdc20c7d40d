"""The surfel, mesh and smooth surfaces beside exacta's, on arrays in memory: Dice, HD, HD95, ASSD and NSD.

exacta's mesh is that of our `meshmetrics` preset, so that preset's values are checked against it. Our
own `mesh` and `smooth` have about twice as many triangles.

    python benchmarks/surfaces.py [--fresh] [--cpu-time]
"""

import sys
import time
from functools import partial
from statistics import geometric_mean

import numpy as np
from arrays import METRICS, exacta, ours
from harness import FRESH_PAIRS, PAIRS, print_row, real_pairs, timed

# Each of exacta's surfaces, with the conventions timed beside it. The first must give its values.
CONVENTIONS = {"surfels": ["surfel"], "mesh": ["meshmetrics", "mesh", "smooth"]}


def main():
    clock = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
    pairs = list(real_pairs(FRESH_PAIRS if "--fresh" in sys.argv else PAIRS))
    for surface, conventions in CONVENTIONS.items():
        columns = [text for name in conventions for text in (f"{name}, ms", "times as fast")]
        print_row("Pair", f"exacta {surface}, ms", *columns, "Largest difference", heading=True)
        ratios = {name: [] for name in conventions}
        for pair in pairs:
            their_seconds, expected = timed(partial(exacta, pair, surface), 1.0, clock)
            cells, values = [], []
            for name in conventions:
                ours(pair, name)  # compiles, which must not use up the budget
                seconds, found = timed(partial(ours, pair, name), 1.0, clock)
                ratios[name].append(their_seconds / seconds)
                cells += [1000 * seconds, ratios[name][-1]]
                values.append(np.array([found[metric] for metric in METRICS]))
            difference = float(np.abs(values[0] - [expected[metric] for metric in METRICS]).max())
            print_row(pair.name, 1000 * their_seconds, *cells, difference)
            assert difference < 1e-4, f"{conventions[0]} and exacta disagree on {pair.name}"
        means = [cell for found in ratios.values() for cell in ("", geometric_mean(found))]
        print_row("Geometric mean", "", *means, "")
        print()


if __name__ == "__main__":
    main()
