"""Scoring on some slices only, while the dose stays that of the whole contour."""

from math import pi

import numpy as np
import pytest
from contour_support import drawn, on_slices, organ_row, ring
from qa_support import box, only_row

import segscore

SHAPE = (20, 8, 8)
SETTINGS = ("reference_slices_only", "shared_slices_only")


def cord(first, stop):
    return box(SHAPE, (first, stop), (2, 6), (2, 6))


def scored(reference, prediction, setting, **more):
    settings = {f"preprocessing.{setting}": "1", "clinical.constraints": {"1": "Dmax < 12 Gy"}, **more}
    dose = np.indices(SHAPE)[0].astype(float)
    return segscore.evaluate(reference, prediction, spacing=(3, 1, 1), dose=dose, settings=settings)


@pytest.mark.parametrize("cleans", [False, True])
@pytest.mark.parametrize(("setting", "dice", "hd"), [(SETTINGS[0], 6 / 7, 6), (SETTINGS[1], 1, 0)])
def test_the_dose_is_that_of_the_whole_contour(setting, dice, hd, cleans):
    prediction = cord(4, 16) | cord(19, 20) if cleans else cord(4, 16)
    result = scored(cord(2, 10), prediction, setting, **{"preprocessing.keep_largest": cleans})
    row = only_row(result)
    assert (row["dice"], row["hd"]) == pytest.approx((dice, hd))
    assert (row["reference_dmean"], row["prediction_dmax"], row["constraints_broken"]) == (5.5, 15, 1)
    assert result.details["dvh"].rows[0]["prediction_ml"] == pytest.approx(12 * 16 * 0.003)
    assert "few-shared-slices" not in [finding.code for finding in result.findings]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("prediction", [cord(12, 16), cord(0, 2) | cord(14, 16)])
def test_contours_that_share_no_slice_are_scored_whole(setting, prediction):
    result = scored(cord(4, 10), prediction, setting)
    row = only_row(result)
    assert (row["status"], row["dice"], row["prediction_volume_ml"]) == ("ok", 0, pytest.approx(0.192))
    assert row["hd"] >= 18 and any("share no slice" in finding.message for finding in result.findings)


def test_a_gap_still_counts_and_few_shared_slices_are_pointed_out():
    assert only_row(scored(cord(2, 12), cord(2, 6) | cord(8, 16), SETTINGS[1]))["sensitivity"] == 0.8
    assert only_row(scored(cord(2, 12), cord(0, 0), SETTINGS[1]))["status"] == "missed"
    findings = scored(cord(2, 12), cord(10, 16), SETTINGS[1]).findings
    assert any("only 20% of the reference" in f.message and f.severity == "warning" for f in findings)


@pytest.mark.parametrize(("setting", "slices"), [(SETTINGS[0], 4), (SETTINGS[1], 3)])
def test_polygons_are_cut_too(tmp_path, setting, slices):
    files = drawn(tmp_path, on_slices(ring(4), 0, 1, 2, 3), on_slices(ring(4), 1, 2, 3, 4, 5))
    options = {"settings": {f"preprocessing.{setting}": "organ"}, "metrics": "default apl"}
    row = organ_row(files, convention="contour", **options)
    volumes = row["reference_volume_ml"], row["prediction_volume_ml"]
    assert volumes == pytest.approx((slices * 0.04 * pi, 3 * 0.04 * pi), rel=1e-4)
    assert row["apl"] == organ_row(files, **options)["apl"] == pytest.approx((slices - 3) * 8 * pi, rel=1e-4)
