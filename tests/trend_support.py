"""A simulated clinic: runs of twelve organs, whose scores hang together as real ones do."""

import numpy as np

from segscore.analysis.trend.changes import DEFAULT_ALPHA, changes_in
from segscore.analysis.trend.history import history_of
from segscore.api.build_protocol import build_protocol
from segscore.base.sheet import Sheet
from segscore.cases.case_notes import CaseFacts
from segscore.runs.result import Result
from segscore.runs.scores import Scores

ORGANS = (
    *("Parotid_L", "Parotid_R", "Glnd_Submand_L", "Glnd_Submand_R", "Brainstem", "SpinalCord", "Bone_Mandible"),
    *("Cavity_Oral", "Larynx", "Esophagus", "Lens_L", "Lens_R"),
)
UNEDITED_SHARES = np.array([0.1, 0.1, 0.2, 0.2, 0.4, 0.5, 0.6, 0.05, 0.02, 0.1, 0.9, 0.9])
PROTOCOL = build_protocol({"metrics": ["dice", "apl"]})
# Each has a mean of 0 and a standard deviation of 1.
NOISES = {
    "normal": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.exponential(size=shape) - 1,
    "heavy-tailed": lambda random, shape: random.standard_t(3, shape) / np.sqrt(3),
}


def clinic_run(random, patients, *, noise="normal", spread=0.07, shrinkage=0.0, software=""):
    """`spread` is the standard deviation of an edited contour's volume error. Only the parotids shrink.

    Of the organs, 10% are not drawn and 1% are missed. Half the variance is the patient's, and shared by all organs.
    """
    shape = patients, len(ORGANS)

    def shared_noise():
        return (NOISES[noise](random, (patients, 1)) + NOISES[noise](random, shape)) / np.sqrt(2)

    is_edited = random.random(shape) > UNEDITED_SHARES
    ratios = np.clip(1 + spread * shared_noise(), 0.1, None) ** is_edited
    ratios[:, :2] *= 1 - shrinkage
    misplaced = np.clip(0.08 + 0.03 * shared_noise(), 0.005, 0.9) * is_edited
    dice = 2 * np.minimum(ratios, 1) * (1 - misplaced) / (1 + ratios)
    lengths = 4000 * (1 - dice) * random.lognormal(0, 0.3, shape)
    volumes = random.lognormal(3, 0.3, shape)
    statuses = random.choice(["ok", "missed", "not-drawn"], shape, p=[0.89, 0.01, 0.1])
    rows = []
    for place in np.ndindex(shape):
        status, volume = str(statuses[place]), float(volumes[place])
        scores = {
            "ok": (float(dice[place]), float(lengths[place]), volume, volume * float(ratios[place])),
            "missed": (0.0, 2500.0, volume, 0.0),
            "not-drawn": (np.nan, np.nan, 0.0, volume),
        }[status]
        row = {"method": "auto", "case": f"patient{place[0]}", "structure": ORGANS[place[1]], "label": None}
        row |= dict(zip(("dice", "apl", "reference_volume_ml", "prediction_volume_ml"), scores, strict=True))
        rows.append(row | {"status": status, "tolerance": 2.0, "unit": "mm", "convention": "voxel"})
    facts = {row["case"]: CaseFacts(diagonal=500.0, ndim=3, software={"auto": software}) for row in rows}
    return Result(protocol=PROTOCOL, results=Scores.of_run(Sheet(tuple(rows[0]), rows), PROTOCOL, facts), facts=facts)


def unchanged_runs(random, periods=12, **settings):
    """A baseline of 20 to 30 patients, and periods of 4 to 10."""
    sizes = [random.integers(20, 31), *random.integers(4, 11, periods)]
    return [clinic_run(random, size, **settings) for size in sizes]


def shrunk_runs(random, patients=8, **settings):
    """Up to ten unchanged periods, and then periods of four patients whose parotids are 15% smaller."""
    before = unchanged_runs(random, random.integers(0, 11), **settings)
    return before + [clinic_run(random, 4, shrinkage=0.15, **settings) for _ in range(patients // 4)]


def changes_of(runs):
    """(structure, quantity, change) for each change after the first run."""
    history = history_of({str(place): run for place, run in enumerate(runs)}, baseline=["0"])
    found = [(history.series[change.series], change) for change in changes_in(history, DEFAULT_ALPHA)]
    return [(series.structure, series.quantity.name, change) for series, change in found]


def finds_shrinkage(runs):
    return any(structure.startswith("Parotid") and change.needs_review for structure, _, change in changes_of(runs))
