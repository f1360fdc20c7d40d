"""Each preset on the pairs for which its official code was run: whether the values agree, and how long it takes.

The time is that of `segscore.evaluate` on the two files in a warm process. The official times were taken on a busy
machine, so the ratios are only indicative.

    python benchmarks/challenges.py [--cpu-time] [--once] [NAME ...]
"""

import csv
import re
import sys
import time
from math import isclose, isnan
from statistics import median

from harness import DATA, print_row, timed

import segscore
from segscore.challenges.registry import CHALLENGES

# The official code takes these on maps of lesion numbers, which corrupts them where there are several lesions.
CORRUPTED_IN_2024 = ("Sensitivity", "Specificity", "Legacy_HD95")


def recorded_pairs(names):
    pairs = {}
    with (DATA.parent / "expected" / "challenges.csv").open(newline="") as stream:
        for row in csv.DictReader(stream):
            if row["challenge"] in names:
                key = row["challenge"], row["reference"], row["prediction"], row["labels"], float(row["seconds"])
                pairs.setdefault(key, {})[row["structure"], row["metric"]] = float(row["value"])
    return pairs


def labels_of(note):
    if note.startswith("regions"):
        return ["1+2+4", "1+4", "4"]
    return re.findall(r"\w+=[\d+]+", note) or None


def differing(name, result, expected):
    found = {(row["structure"], row["metric"]): row["value"] for row in result.details["official"].rows}
    wrong = {
        key: (found[key], value)
        for key, value in expected.items()
        if not (isclose(found[key], value, rel_tol=1e-5, abs_tol=1e-5) or (isnan(found[key]) and isnan(value)))
    }
    bugs = {key for key in wrong if name.startswith("brats2024") and key[1] in CORRUPTED_IN_2024}
    return {key: wrong[key] for key in wrong.keys() - bugs}, len(bugs)


def main():
    clock = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
    budget_s = 1e-9 if "--once" in sys.argv else 1.0
    names = [word for word in sys.argv[1:] if not word.startswith("--")] or list(CHALLENGES)
    pairs, faults = recorded_pairs(names), []
    headings = "Values", "Official bug", "Official, s", "segscore, s", "Least ratio where over 1 s"
    print_row("Challenge", *headings, heading=True)
    for name in names:
        times, value_count, bug_count = [], 0, 0
        for (challenge, reference, prediction, note, official_s), expected in pairs.items():
            if challenge != name:
                continue

            def score():
                return segscore.evaluate(DATA / reference, DATA / prediction, challenge=name, labels=labels_of(note))

            wrong, bugs = differing(name, score(), expected)
            faults += [(name, reference, prediction, wrong)] if wrong else []
            times.append((official_s, timed(score, budget_s, clock)[0]))
            value_count, bug_count = value_count + len(expected), bug_count + bugs
        if times:
            least = min((theirs / ours for theirs, ours in times if theirs > 1), default="")
            print_row(name, value_count, bug_count, *(median(own) for own in zip(*times, strict=True)), least)
    assert not faults, "\n".join(map(str, faults))


if __name__ == "__main__":
    main()
