import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import ball, blobs, csv_rows, mask_pairs, save_nifti

import segscore
from segscore.protocol.tasks import TASKS

SHAPE = (40, 40, 40)
ORGAN = ball(SHAPE, (20, 20, 20), 10)


def row_of(reference, prediction, spacing=(1, 1, 1), metrics="default counts", **settings):
    settings = {f"preprocessing.{name}": value for name, value in settings.items()}
    return segscore.evaluate(reference, prediction, spacing=spacing, metrics=metrics, settings=settings).results.rows[0]


@pytest.fixture
def pair(tmp_path):
    return [save_nifti(tmp_path / f"{side}/a.nii.gz", blobs((20, 18, 9), seed, 2)) for seed, side in enumerate("rp")]


def test_a_saved_protocol_repeats_a_run_exactly(tmp_path, pair, command):
    options = "--task organ --labels both=1+2 2 --tolerance 1 3 2=4 --convention medpy --set convention.neighbours=26"
    options += " preprocessing.min_component_ml=0.01 empty.failed=penalty empty.penalty=100"
    assert command("evaluate", *pair, "-o", tmp_path / "one", "--no-report", *options.split())[0] == 0
    assert command("evaluate", *pair, "-o", tmp_path / "two", "--no-report", "--protocol", tmp_path / "one")[0] == 0
    for name in ("results.csv", "summary.csv", "protocol.toml"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
    rows = csv_rows((tmp_path / "two/results.csv").read_text())
    assert [(row["structure"], row["tolerance"]) for row in rows] == [("both", "1.0"), ("2", "4.0")]
    assert rows[0]["convention"] == "medpy(neighbours=26)"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tolerence = 2", "Did you mean 'tolerance'"),
        ("[preprocessing]\nkeep_larges = true", "Did you mean 'keep_largest'"),
        ("tolerance = -1", "`tolerance` is not valid"),
        ('[empty]\nfailed = "drop"', "diagonal, exclude, penalty"),
        ("[empty]\npenalty = 100", "must be given together"),
        ('metrics = ["msd"]', "maximum"),
        ('task = "brain"', "Choose from: lesion"),
        ('convention = "monia"', "Did you mean 'monai'"),
        ("# nothing", "holds no setting"),
        ("tolerance = 2 mm", "line 1"),
    ],
)
def test_a_faulty_protocol_is_refused_with_what_to_write(tmp_path, pair, command, text, words):
    (tmp_path / "mine.toml").write_text(text)
    status, _, error = command("evaluate", *pair, "--protocol", tmp_path / "mine.toml")
    assert status == 2
    assert "mine.toml" in error
    assert words in error


@pytest.mark.parametrize("task", TASKS)
def test_a_task_gives_its_metrics(task):
    organ = ORGAN.repeat(3, axis=2)  # a ball has no centreline
    row = segscore.evaluate(organ, np.roll(organ, 1, 0), spacing=(1, 1, 1), task=task).results.rows[0]
    assert all(np.isfinite(row[name]) for name in TASKS[task])


def test_a_tolerance_for_no_structure_is_reported():
    result = segscore.evaluate(ORGAN, ORGAN, spacing=(1, 1, 1), labels="liver=1", tolerance={"livre": 5})
    assert [finding.code for finding in result.findings] == ["unused-setting"]


def test_small_pieces_are_dropped_by_volume_or_all_but_the_largest():
    prediction = ORGAN.copy()
    prediction[:2, :2, :2] = prediction[-1, -1, -1] = True
    assert [row_of(ORGAN, prediction, min_component_ml=ml)["fp"] for ml in (0.001, 0.008, 0.009)] == [9, 8, 0]
    assert row_of(ORGAN, prediction, keep_largest=True)["hd"] == 0
    assert row_of(prediction, prediction, keep_largest=True, apply_to="prediction")["fn"] == 9


@given(mask_pairs(largest=20), st.sampled_from([0.5, 1.0, 2.4, 5.0]))
def test_erosion_equals_a_distance_transform(pair, depth):
    mask, _, spacing = pair
    kept = ndimage.distance_transform_edt(np.pad(mask, 1), spacing) > depth * (1 + 1e-6)
    assert row_of(mask, mask, spacing, "counts", erode_mm=depth)["tp"] == kept.sum()


def test_isotropic_resampling_equals_repeating_thick_slices():
    reference, prediction = (blobs((6, 20, 20), seed) for seed in (1, 2))
    resampled = row_of(reference, prediction, (3, 1, 1), isotropic_mm=1)
    assert resampled == pytest.approx(row_of(reference.repeat(3, 0), prediction.repeat(3, 0)))


@pytest.mark.parametrize("convention", ["voxel", "surfel", "mesh"])
def test_an_ignored_label_is_not_scored_and_makes_no_false_surface(convention):
    reference, prediction = np.zeros((2, 30, 20), int)
    reference[:, :10] = prediction[:, :13] = 1
    reference[10:20], prediction[12:18] = 9, 1
    options = {"ignore_label": 9, "convention": {"name": convention, "border": "open"}, "metrics": "default counts"}
    (row,) = segscore.evaluate(reference, prediction, **options).results.rows
    assert (row["tp"], row["fp"], row["tn"]) == (200, 60, 140)
    assert (row["hd"], row["assd"]) == pytest.approx((3, 3))


def test_a_region_can_be_ignored():
    regions = np.broadcast_to(1 + (np.arange(40) >= 25), SHAPE)
    options = {
        "spacing": (1, 1, 1),
        "regions": regions,
        "settings": {"preprocessing.ignore": ["r2"], "regions.names": {"2": "r2"}},
    }
    rows = segscore.evaluate(ORGAN, ORGAN & (regions == 1), **options).results.rows
    assert [(row["region"], row["dice"], row["hd"]) for row in rows] == [("whole", 1, 0), ("1", 1, 0)]


def test_a_cord_can_be_scored_within_the_references_slices():
    reference, prediction = np.zeros((2, 8, 8, 20), bool)
    reference[2:6, 2:6, 5:10] = prediction[2:6, 2:6, :] = True
    assert row_of(reference, prediction, (1, 1, 3))["hd"] > 29
    assert row_of(reference, prediction, (1, 1, 3), reference_slices_only=["1"])["hd"] == 0
