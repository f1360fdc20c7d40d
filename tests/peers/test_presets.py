"""Each preset against the numbers that its library gave on the synthetic pairs. record.py writes them."""

from functools import cache
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np
import pytest
from peers.pairs import PAIRS, TOLERANCE_MM
from support import csv_rows

import segscore

RECORDED = csv_rows(Path(__file__).with_name("recorded.csv").read_text(encoding="utf-8"))
CALLS = sorted({(row["library"], row["convention"]) for row in RECORDED})
LABEL_COLUMNS = {"library", "version", "convention", "pair", "checksum"}
METRICS = [column for column in RECORDED[0] if column not in LABEL_COLUMNS]

# The record has twelve digits, and no value reaches 100.
FLOAT64_LIMIT = 1e-9
# These compute in float32, whose step at 30 mm is 2e-6. MeshMetrics does so for its vertices.
FLOAT32_LIBRARIES = {"monai", "plastimatch", "pymeshmetrics", "seg-metrics"}
FLOAT32_LIMIT = 1e-5
# Plastimatch's distance map puts a few voxels too far away, which raises a mean by up to 0.0033 mm on these pairs.
PLASTIMATCH_MEAN_LIMIT = 0.005

# Values that a preset does not reproduce. Each has a test of its own below.
DEPARTURES = {
    ("plastimatch", "one_slice", "hd95"),
    ("plastimatch", "one_slice", "masd"),
    ("plastimatch", "single_voxel", "hd95"),
}


def evaluate(reference, prediction, spacing, convention):
    options = {"spacing": spacing, "convention": convention, "metrics": METRICS, "tolerance": TOLERANCE_MM}
    return segscore.evaluate(reference, prediction, **options)


@cache
def result_of(pair_name, convention):
    pair = PAIRS[pair_name]
    return evaluate(pair.reference, pair.prediction, pair.spacing, convention)


def limit(library, metric):
    if (library, metric) == ("plastimatch", "masd"):
        return PLASTIMATCH_MEAN_LIMIT
    return FLOAT32_LIMIT if library in FLOAT32_LIBRARIES else FLOAT64_LIMIT


def recorded(**columns):
    return [row for row in RECORDED if columns.items() <= row.items()]


def mismatches(convention, rows):
    """The recorded values that a convention does not give."""
    found = []
    for row in rows:
        (ours,) = result_of(row["pair"], convention).results.rows
        for metric in METRICS:
            if not row[metric] or (row["library"], row["pair"], metric) in DEPARTURES:
                continue
            if ours[metric] != pytest.approx(float(row[metric]), abs=limit(row["library"], metric)):
                found.append(f"{row['pair']}: {metric} is {ours[metric]}, but {row[metric]} in {row['library']}")
    return found


@pytest.fixture(scope="module")
def parts_of_presets():
    """Every preset that `explain` knows, so that a new one cannot go unchecked."""
    pair = PAIRS["shifted_2d"]
    rows = segscore.explain(pair.reference, pair.prediction, spacing=pair.spacing).rows
    conventions = [result_of("shifted_2d", row["convention"]).protocol.convention for row in rows]
    return {convention.name: msgspec.structs.replace(convention, name="") for convention in conventions}


@pytest.mark.parametrize(("library", "convention"), CALLS)
def test_a_preset_gives_its_librarys_numbers(library, convention):
    assert mismatches(convention, recorded(library=library, convention=convention)) == []


@pytest.mark.parametrize(("library", "convention"), CALLS)
def test_the_record_is_of_these_very_pairs(library, convention):
    volumes_only = library in ("mikan-rs", "plastimatch")
    expected = {name: pair.checksum for name, pair in PAIRS.items() if pair.reference.ndim == 3 or not volumes_only}
    found = {row["pair"]: row["checksum"] for row in recorded(library=library, convention=convention)}
    assert found == expected, "The pairs have changed. Run record.py."


def test_every_preset_of_a_library_has_a_record(parts_of_presets):
    unrecorded = {name for name in parts_of_presets if not recorded(convention=name)}
    # `mesh` and `smooth` are segscore's own. Metrics Reloaded is not on PyPI, and has MONAI's rules.
    assert unrecorded == {"mesh", "smooth", "metrics-reloaded"}
    assert parts_of_presets["metrics-reloaded"] == parts_of_presets["monai"]


def test_the_record_tells_apart_any_two_presets_with_different_parts(parts_of_presets):
    def record_of(preset):
        return [row for row in RECORDED if parts_of_presets.get(row["convention"]) == parts_of_presets[preset]]

    for first, second in combinations(parts_of_presets, 2):
        if parts_of_presets[first] == parts_of_presets[second] or {first, second} == {"mesh", "smooth"}:
            continue
        # Either's record will do: MedPy has no NSD, which is all that separates it from panoptica.
        rows = record_of(first) + record_of(second)
        assert mismatches(first, rows) or mismatches(second, rows), (first, second)


def test_no_distance_between_voxels_ties_with_the_tolerance():
    for name, pair in PAIRS.items():
        steps = np.indices(pair.reference.shape).T * pair.spacing
        assert np.abs(np.linalg.norm(steps, axis=-1) - TOLERANCE_MM).min() > 1e-3, name


def test_plastimatch_scores_masks_that_share_one_slice_in_2d():
    # It crops to the masks, and sees no surface along an axis that is then one voxel long.
    pair = PAIRS["one_slice"]
    (theirs,) = recorded(library="plastimatch", pair="one_slice")
    slices = pair.reference.any(axis=0), pair.prediction.any(axis=0)
    (ours,) = evaluate(*slices, pair.spacing[1:], "plastimatch").results.rows
    for metric in ("hd", "hd95", "masd"):
        assert ours[metric] == pytest.approx(float(theirs[metric]), abs=FLOAT32_LIMIT)


def test_plastimatchs_hd95_of_zero_for_single_voxels_is_not_copied():
    # Its rank, 0.95 n rounded down, lies before the only distance.
    (theirs,) = recorded(library="plastimatch", pair="single_voxel")
    (ours,) = result_of("single_voxel", "plastimatch").results.rows
    assert float(theirs["hd95"]) == 0
    assert ours["hd95"] == pytest.approx(float(theirs["hd"]), abs=FLOAT32_LIMIT)
