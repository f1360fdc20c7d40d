"""Missing a structure, inventing one, or deleting a prediction never improves a summary or a rank."""

import shutil
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_runs import made_run
from support import ball, save_nifti

import segscore
from segscore.analysis.statistics.case_table import CaseTable
from segscore.analysis.statistics.comparison import Comparison
from segscore.metrics.registry import METRICS, find_metric

FEW = {"statistics_resamples": 200}


def assert_no_better(before, after, method):
    compared = 0
    for name, columns in (("summary", ("mean", "median", "q1", "q3", "within_limit")), ("ranking", ("rank",))):
        old, new = (
            {(row["structure"], row["metric"]): row for row in getattr(side, name).rows if row["method"] == method}
            for side in (before, after)
        )
        for (structure, metric), row in old.items():
            for column in columns if (better := find_metric(metric).better) and (structure, metric) in new else ():
                sign = {"rank": -1, "within_limit": 1}.get(column, 1 if better == "higher" else -1)
                value = new[structure, metric][column]
                if row[column] == row[column]:
                    assert sign * value <= sign * row[column] + 1e-9, (structure, metric, column)
                    compared += 1
    return compared


@st.composite
def cohorts(draw):
    count = draw(st.integers(1, 7))
    diagonals = [draw(st.sampled_from([60.0, 300.0, 900.0])) for _ in range(count)]
    held = {name: [draw(st.booleans()) or (name, case) == ("a", 0) for case in range(count)] for name in "ab"}

    def score(present, diagonal):
        found = st.tuples(st.sampled_from([0, 0.3, 0.9, 1]), st.sampled_from([0, 1.5, diagonal / 2, diagonal]))
        return draw(found | found | st.just("missed") if present else st.sampled_from(["absent", "spurious"]))

    scores = {m: {name: list(map(score, held[name], diagonals)) for name in held} for m in ("x", "y", "z")}
    options = draw(st.sampled_from([{}, {"empty_failed": "penalty", "empty_penalty": 40}, {"empty_absent": "perfect"}]))
    patients = {f"{case:03d}": draw(st.sampled_from("pqr")) for case in range(count)} if draw(st.booleans()) else None
    options = options | {"statistics_rank_by": draw(st.sampled_from(["cases", "mean"])), "diagonals": diagonals}
    return scores, held, options, CaseTable(patients, {}), draw(st.integers(0, count - 1))


@settings(max_examples=100)
@given(cohorts())
def test_on_any_scores(cohort):
    scores, held, options, table, case = cohort
    before = Comparison(made_run(scores, **options, **FEW), cases=table)
    changed = [deepcopy(scores), deepcopy(scores)]
    for name in held:
        changed[0]["x"][name][case] = "error" if held[name][case] else "error on absent"
    changed[1]["x"]["a"][case if held["a"][case] else 0] = "missed"
    for name in held:
        if scores["x"][name][case] == "absent":
            changed.append(deepcopy(scores))
            changed[-1]["x"][name][case] = "spurious"
    for worse in changed:
        assert assert_no_better(before, Comparison(made_run(worse, **options, **FEW), cases=table), "x")


def test_a_false_structure_in_a_small_image_does_not_lower_the_mean_distance():
    def mean_hd95(second_case):
        run = made_run({"x": {"a": ["missed", second_case]}}, diagonals=[900.0, 60.0], **FEW)
        return run.summary().query("metric == 'hd95'")["mean"].item()

    assert mean_hd95("absent") == mean_hd95("spurious") == 900


@pytest.mark.parametrize("failure", ["miss", "deletion", "deletion where absent", "deletion where spurious"])
def test_on_every_ranked_metric_of_real_masks(tmp_path, failure):
    shape, spacing = (30, 30, 30), (1, 1, 1)
    reference = ball(shape, (8, 8, 8), 5) + 2 * ball(shape, (20, 20, 20), 4).astype(np.uint8)
    # As bad as a found structure gets: far away, far too large, and in many pieces.
    dreadful = np.zeros(shape, np.uint8)
    dreadful[14:, 14:, ::2] = 1
    for case in range(3):
        save_nifti(tmp_path / f"reference/{case}.nii.gz", reference, spacing)
        save_nifti(tmp_path / f"x/{case}.nii.gz", np.roll(reference, case, 0) if case else dreadful, spacing)
        save_nifti(tmp_path / f"y/{case}.nii.gz", np.roll(reference, 2, 1), spacing)
        save_nifti(tmp_path / f"dose/{case}.nii.gz", np.indices(shape, np.float32)[0], spacing)
    for name, voxels in {
        "reference": 0 * reference,
        "x": dreadful * ("spurious" in failure),
        "y": 0 * reference,
    }.items():
        save_nifti(tmp_path / f"{name}/3.nii.gz", voxels, spacing)
    shutil.copy(tmp_path / "dose/0.nii.gz", tmp_path / "dose/3.nii.gz")
    metrics = [name for name, metric in METRICS.items() if metric.better]
    clinical = {
        "stages": {"1": {"by": "volume", "cutoffs": [1]}},
        "margins": {"1": 2},
        "constraints": {"1": "Dmax < 20 Gy"},
    }
    options = {"metrics": metrics, "dose": tmp_path / "dose", "settings": {"clinical": clinical}}

    def compared():
        folders = [tmp_path / "x", tmp_path / "y"]
        return Comparison(segscore.evaluate_cohort(tmp_path / "reference", folders, **options))

    before = compared()
    if failure == "miss":
        save_nifti(tmp_path / "x/0.nii.gz", 0 * dreadful, spacing)
    else:
        (tmp_path / f"x/{3 if 'where' in failure else 0}.nii.gz").unlink()
    assert assert_no_better(before, compared(), "x") > 10 * len(metrics)
