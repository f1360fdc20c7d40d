"""TG-263's dose terms, and those that release 0.1.0 stored without a unit."""

import json
import shutil
import tomllib
from math import isnan
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from qa_support import only_row

import segscore
from segscore import InputError
from segscore.api.build_protocol import build_protocol
from segscore.metrics.registry import find_metric
from segscore.protocol.dose_terms import parse_constraint, parse_statistic

ORGAN = np.ones((100, 2, 5), np.uint8)  # 1 cc, which gets 0 to 50 Gy evenly
DOSE = np.indices(ORGAN.shape)[0] / 2 + 0.25
TERMS = {
    "V20Gy[%]": ("v20gy", 60),
    "V2000cGy[cc]": ("v20gy_cc", 0.6),
    "V95%[cc]": ("v95pct_cc", 0.24),
    "V95%[%]": ("v95pct", 24),
    "CV20Gy[%]": ("cv20gy", 40),
    "CV25%[cc]": ("cv25pct_cc", 0.2),
    "D95%[Gy]": ("d95", 2.5),
    "D0.5%[Gy]": ("d0.5", 49.75),
    "D0.03cc[Gy]": ("d0.03cc", 48.5),
    "D0.03cc[cGy]": ("d0.03cc_cgy", 4850),
    "D2%[%]": ("d2_rel", 122.5),
    "DC0.7cc[Gy]": ("dc0.7cc", 35),
    "DC10%[%]": ("dc10_rel", 12.5),
    "Mean[Gy]": ("dmean", 25),
    "Mean[%]": ("dmean_rel", 62.5),
    "Max[Gy]": ("dmax", 49.75),
    "Min[cGy]": ("dmin_cgy", 25),
}


def scored(prediction=ORGAN, metrics=None, **clinical):
    settings = {"clinical": {"prescription_gy": 40, **clinical}}
    return segscore.evaluate(ORGAN, prediction, spacing=1, dose=DOSE, metrics=metrics, settings=settings)


@pytest.mark.parametrize("term", TERMS)
def test_a_term_as_a_statistic_a_metric_and_a_constraint(term):
    name, expected = TERMS[term]
    assert find_metric(f"{name}_error").title == f"{parse_statistic(term).title} error"
    limits = [f"{term} < {expected * 1.01:.4f}", f"{term} <= {expected * 0.99:.4f}"]
    result = scored(dose_statistics=term, constraints={"1": limits})
    assert only_row(result)[f"reference_{name}"] == pytest.approx(expected)
    assert [row["reference_result"] for row in result.details["constraints"].rows] == ["met", "broken"]
    assert only_row(scored(metrics=f"prediction_{term}"))[f"prediction_{name}"] == pytest.approx(expected)


def test_a_miss_has_the_largest_error_in_each_unit():
    row = only_row(scored(0 * ORGAN, dose_statistics=["Max[cGy]", "Max[%]", "CV1Gy", "DC2cc"]))
    assert (row["dmax_cgy_error"], row["dmax_rel_error"], row["cv1gy_error"]) == pytest.approx((4975, 124.375, 100))
    assert isnan(row["reference_dc2cc"])


@pytest.mark.parametrize(
    "text", ["V107 < 2%", "V20 (%) < 35%", "V20[cc] < 3", "CV15 > 700 cc", "D0.03 < 5 Gy", "D95[%] > 95"]
)
def test_a_level_needs_its_unit_and_the_advice_has_one(text):
    with pytest.raises(InputError, match="does not say what") as refusal:
        parse_constraint(text, 60)
    assert parse_statistic(str(refusal.value).split("like ")[1].split()[0].rstrip(",")).level_unit


@pytest.mark.parametrize("text", ["V20Gy < 30", "V20Gy[%] < 30 cc", "V20Gy[Gy] < 3", "Mean[cc] < 3", "Max[Gy] < 107%"])
def test_a_limit_needs_one_unit(text):
    with pytest.raises(InputError, match="like"):
        parse_constraint(text, 60)


def test_a_relative_dose_needs_the_prescription():
    with pytest.raises(InputError, match="prescription_gy"):
        scored(dose_statistics="D2%[%]", prescription_gy=None)


FORMER = {
    "dose_statistics": ["V20", "V20cc", "V20 (%)", "D0.03", "D2(cc)", "D95(%)", "Dmean"],
    "constraints": {"liver": ["V107 < 2%", "V20Gy[cc] < 30%", "Dmax < 45 Gy"], "-cyst": "V20 <= 3 ml"},
    "prescription_gy": 60.0,
}


def test_a_stored_term_without_its_unit_keeps_its_meaning(tmp_path, command):
    folder = shutil.copytree(Path(__file__).parents[1] / "runs" / "format-1", tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    record["protocol"]["clinical"] |= FORMER
    record["protocol"]["statistics"]["limits"] = {"V20_error": 5.0, "v20cc_error": 1.0, "d0.5_error": 2.0}
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "protocol.toml").write_text(tomli_w.dumps(record["protocol"]))

    protocol = segscore.load_run(folder).protocol
    assert protocol.clinical.dose_statistics == ("V20Gy", "V20Gy[cc]", "V20%", "D0.03%", "D2cc", "D95%", "Dmean")
    assert dict(protocol.clinical.constraints) == {
        "liver": ("V107Gy < 2%", "V20Gy < 30%", "Dmax < 45 Gy"),
        "-cyst": "V20Gy <= 3 cc",
    }
    assert list(protocol.statistics.limits) == ["V20gy_error", "v20gycc_error", "d0.5_error"]
    for stored in (folder, folder / "protocol.toml"):
        assert build_protocol({"protocol": stored, "dose": "a dose"}).clinical == protocol.clinical
    assert [command(name, folder)[0] for name in ("compare", "qa")] == [0, 3]

    # What a user wrote is never guessed at, wherever it lies.
    edited = tomllib.loads((folder / "protocol.toml").read_text())
    edited["clinical"]["constraints"]["liver"] = "V95 > 98%"
    (folder / "protocol.toml").write_text(tomli_w.dumps(edited))
    for own in (folder, shutil.copy(folder / "protocol.toml", tmp_path)):
        with pytest.raises(InputError, match="does not say what"):
            build_protocol({"protocol": own, "dose": "a dose"})
