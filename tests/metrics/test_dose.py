"""Dose figures against analytic fields, SciPy and phantoms."""

from math import isnan

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qa_support import box, only_row
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation
from support import ball, blobs, csv_rows, save_nifti

import segscore
from segscore import InputError
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Volume
from segscore.measures.dvh import dvh_of
from segscore.protocol.dose_terms import parse_constraint, parse_statistic

SHAPE, SPACING = (100, 30, 12), (0.5, 1.0, 2.5)


def organ(first, stop):
    """From x = (first − ½) / 2 to (stop − ½) / 2 mm, with a cross-section of 200 mm²."""
    return box(SHAPE, (first, stop), (10, 20), (2, 10))


def image(voxels):
    return nibabel.Nifti1Image(voxels, np.diag([*SPACING, 1]))


def gradient(degrees=(0, 0, 0), shape=(36, 34, 32), centre=(25, 15, 15)):
    """10 Gy + x · 1 Gy/mm, on a coarser, flipped and perhaps rotated grid."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * [-2.0, 2.5, 3.0]
    affine[:3, 3] = centre - affine[:3, :3] @ (np.array(shape) - 1) / 2
    x = np.tensordot(affine[0, :3], np.indices(shape), 1) + affine[0, 3]
    return nibabel.Nifti1Image(10 + x, affine)


def scored(reference, prediction, dose=None, **clinical):
    dose = gradient() if dose is None else dose
    return segscore.evaluate(image(reference), image(prediction), dose=dose, settings={"clinical": clinical})


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 0, 90), (20, -35, 50)])
def test_a_box_in_a_gradient(degrees):
    # The reference gets 19.75 to 39.75 Gy evenly, and the prediction 24.75 to 49.75 Gy.
    expected = {
        "dmean": (29.75, 37.25),
        "dmax": (39.5, 49.5),  # at the last voxel's centre
        "dmin": (20, 25),
        "d95": (20.75, 26),
        "d50": (29.75, 37.25),
        "d1cc": (34.75, 44.75),
        "v29.75gy": (50, 80),
        "v29.75gy_cc": (2, 4),
        "v50pct": (75, 100),
    }
    statistics = list(expected)
    result = scored(organ(20, 60), organ(30, 80), gradient(degrees), dose_statistics=statistics, prescription_gy=49.5)
    row = only_row(result)
    for name, (reference, prediction) in expected.items():
        found = [row[column] for column in (f"reference_{name}", f"prediction_{name}", f"{name}_difference")]
        assert found == pytest.approx([reference, prediction, prediction - reference], abs=1e-4), name
        assert row[f"{name}_error"] == abs(found[2])

    dvh = result.details["dvh"].to_frame()
    assert dvh.dose_gy.is_monotonic_increasing and len(dvh) <= 252
    assert (dvh.reference_ml.iloc[0], dvh.prediction_percent.iloc[-1]) == (pytest.approx(4), 0)
    exact = np.interp(dvh.dose_gy, [19.75, 39.75], [100, 0])
    assert np.abs(dvh.reference_percent - exact).max() <= 1.25 + 1e-9  # half a layer of voxels


def test_a_sphere_in_a_gradient():
    sphere = ball(SHAPE, (25.1, 14.6, 13.7), 12, SPACING).astype(np.uint8)
    row = only_row(scored(sphere, sphere, dose_statistics=["Dmean", "V41.1Gy"]))
    assert row["reference_dmean"] == pytest.approx(35.1, abs=0.02)
    assert row["reference_v41.1gy"] == pytest.approx(100 * 5 / 32, abs=1)  # the cap of height r / 2


@given(st.integers(0, 999), st.sampled_from([0, 0, 17, 90]), st.sampled_from([0.4, 1.0, 2.7]))
def test_samples_are_those_of_scipy(seed, degrees, size):
    random = np.random.default_rng(seed)
    voxels, values = blobs((5, 6, 14), seed) > 0, random.random((7, 6, 8), np.float32)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("x", degrees, degrees=True).as_matrix() * size * random.choice([-1, 1], 3)
    affine[:3, 3] = [2, 2.5, 6.5] - affine[:3, :3] @ [3, 2.5, 3.5] + random.normal(size=3) / 4
    dose = Volume("dose", Grid(values.shape, affine, (0, 1, 2)), values)
    at = dose.grid.to_indices(np.argwhere(voxels))
    inside = ((at >= -0.501) & (at <= np.array(values.shape) - 0.499)).all(axis=1)
    expected = inside * map_coordinates(values.astype(float), at.T, order=1, mode="nearest")
    dvh = dvh_of(Mask.from_dense(voxels), Grid(voxels.shape, np.eye(4), (0, 1, 2)), dose, zero_outside=True)
    assert dvh.coverage == inside.mean()
    np.testing.assert_allclose(np.sort(dvh.doses_gy), np.sort(expected) if inside.any() else [], atol=1e-12)


def short_dose():
    """It ends at x = 34.75 mm."""
    return gradient(shape=(20, 34, 32), centre=(14.75, 15, 15))


def test_a_contour_beyond_the_dose_has_no_figures_and_gains_nothing():
    result = scored(organ(20, 60), organ(30, 80), short_dose())
    row = only_row(result)
    assert (row["dose_coverage"], row["reference_dmean"]) == pytest.approx((0.8, 29.75))
    assert all(isnan(row[column]) for column in ("prediction_dmean", "prediction_dmax", "d95_difference"))
    assert row["dmean_error"] == short_dose().get_fdata().max()
    assert result.details["dvh"].to_frame().prediction_percent.isna().all()
    assert any("covers 80% of the prediction's 1" in f.message and f.severity == "warning" for f in result.findings)


def test_the_rest_counts_as_zero_only_on_request_and_never_for_a_whole_contour():
    row = only_row(scored(organ(60, 80), organ(80, 90), short_dose(), outside_dose="zero", dose_statistics="V1Gy"))
    assert row["reference_v1gy"] == 50
    assert isnan(row["prediction_v1gy"])


def test_a_dose_that_is_not_a_number_is_not_a_dose():
    dose = gradient()
    dose.dataobj[17:19] = np.nan
    row = only_row(scored(organ(20, 60), organ(20, 30), dose))
    assert isnan(row["reference_dmax"]) and row["prediction_dmax"] == pytest.approx(24.5)


@pytest.mark.parametrize("scale", [1, 100])
def test_a_dose_that_looks_like_cgy_is_queried(scale):
    dose = nibabel.Nifti1Image(scale * gradient().get_fdata(), gradient().affine)
    codes = [finding.code for finding in scored(organ(20, 60), organ(20, 60), dose).findings]
    assert ("dose-unit" in codes) == (scale == 100)


def test_a_miss_keeps_the_reference_dose_and_has_the_largest_error():
    row = only_row(scored(organ(20, 60), organ(0, 0), constraints={"1": ["Dmax < 45 Gy", "Dmean < 1 Gy"]}))
    assert (row["reference_dmean"], row["dmean_error"], row["constraints_changed"]) == pytest.approx((29.75, 70, 2))


def test_a_structure_smaller_than_2_cc_has_no_d2cc():
    row = only_row(scored(organ(20, 40), organ(20, 39), dose_statistics="D2cc"))
    assert row["reference_d2cc"] == pytest.approx(20) and isnan(row["prediction_d2cc"])


@pytest.mark.parametrize(
    ("constraint", "results", "counts"),
    [
        ("Dmax <= 39.5 Gy", ("met", "broken"), (1, 1, 0)),
        ("Dmax < 39.5 Gy", ("broken", "broken"), (0, 0, 0)),
        ("Dmax < 49.6 Gy", ("met", "met"), (0, 0, 0)),
        ("D95% >= 50%", ("broken", "met"), (1, 0, 1)),
        ("V2975cGy < 3 cc", ("met", "broken"), (1, 1, 0)),
    ],
)
def test_constraints_and_their_verdict(constraint, results, counts):
    result = scored(organ(20, 60), organ(30, 80), constraints={"1": constraint}, prescription_gy=50)
    (detail,), row = result.details["constraints"].rows, only_row(result)
    assert (detail["reference_result"], detail["prediction_result"]) == results
    assert (row["constraints_changed"], row["constraints_broken"], row["constraints_hidden"]) == counts
    assert segscore.qa(result, settings={"qa.min_dice": 0.6}).needs_review == bool(counts[0])


def test_a_constraint_that_cannot_be_checked_goes_to_review():
    result = scored(organ(30, 80), organ(30, 80), short_dose(), constraints={"1": "Dmax < 60 Gy"})
    assert segscore.qa(result).contours.rows[0]["reasons"] == "constraint Dmax < 60 Gy could not be checked"


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("dmean", ["Mean", "D_mean", "mean dose"]),
        ("d95", ["D95%", "d 95", "D95.0 %"]),
        ("d0.03cc", ["D0.03cc", "D.03 cm³", "D0.03ml"]),
        ("v20gy", ["V20Gy[%]", "V20 Gy", "V2000cGy"]),
        ("v20gy_cc", ["V20Gy[cc]", "V20Gy (cc)"]),
    ],
)
def test_spellings_of_a_statistic(name, spellings):
    assert {parse_statistic(text).name for text in (name, *spellings)} == {name}


@pytest.mark.parametrize(
    "text",
    ["Dmax < 45", "Dmax = 45 Gy", "Dmax < 45,5 Gy", "V20Gy < 30 Gy", "Dmax < 3 cc", "D101% > 1 Gy", "D2% < 107%"],
)
def test_an_unclear_constraint_is_refused(text):
    with pytest.raises(InputError):
        parse_constraint(text, None)
    with pytest.raises(InputError, match=r"like|prescription_gy"):
        scored(organ(20, 60), organ(20, 60), constraints={"1": text})


def test_a_dose_metric_needs_a_dose():
    with pytest.raises(InputError, match="dose="):
        segscore.evaluate(image(organ(20, 60)), image(organ(20, 60)), metrics="D95")


@pytest.mark.parametrize("kind", ["uint16", "float16", ">i4"])
def test_a_dose_as_a_bare_array_lies_on_the_masks(kind):
    dose = np.asfortranarray(np.indices(SHAPE)[0].astype(kind))
    row = only_row(segscore.evaluate(organ(20, 60), organ(30, 80), spacing=SPACING, dose=dose))
    assert (row["reference_dmean"], row["prediction_dmax"]) == pytest.approx((39.5, 79))


def test_each_case_of_a_cohort_has_its_own_dose(tmp_path, command):
    for case in (1, 2, 3):
        save_nifti(tmp_path / "reference" / f"p{case}.nii", organ(20, 60), SPACING)
        save_nifti(tmp_path / "auto" / f"p{case}.nii", organ(22, 62), SPACING)
        if case < 3:
            save_nifti(tmp_path / "dose" / f"p{case}.nii", case * gradient().get_fdata(), affine=gradient().affine)
    folders = tmp_path / "reference", tmp_path / "auto", "--dose", tmp_path / "dose"
    status, out, err = command("evaluate", *folders, "-o", tmp_path / "run", "--no-report", "--format", "csv")
    rows = csv_rows(out)
    assert [float(row["dmean_difference"]) for row in rows[:2]] == pytest.approx([1, 2])
    assert (status, rows[2]["dmean_difference"], rows[2]["dice"]) == (1, "", "0.95") and "p3" in err
    assert {row["case"] for row in csv_rows((tmp_path / "run" / "dvh.csv").read_text())} == {"p1", "p2"}
    summary = {row["metric"]: row for row in csv_rows((tmp_path / "run" / "summary.csv").read_text())}
    assert float(summary["dmean_error"]["mean"]) == pytest.approx(1.5)
