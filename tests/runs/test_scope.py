"""Which structures are scored, and where the lack of one is a failure."""

import pytest
from dicom_support import Scan, square
from qa_support import box

import segscore

SHAPE = [square((6, 7), 2.5, k) for k in (3, 4, 5)]


@pytest.fixture
def score(tmp_path):
    """Each patient is the reference's ROIs and the vendor's. A name that ends in ! is left empty."""

    def call(*patients, **options):
        for number, sides in enumerate(patients):
            scan = Scan()
            for folder, names in zip(("clinical", "vendor"), sides, strict=True):
                if names is not None:
                    rois = {name.rstrip("!"): [] if name.endswith("!") else SHAPE for name in names.split()}
                    scan.save_rtstruct(tmp_path / folder / f"p{number}.dcm", rois)
        options = {"task": "radiotherapy", "spacing": 1, "hotspots": True} | options
        return segscore.evaluate_cohort(tmp_path / "clinical", tmp_path / "vendor", **options)

    return call


def statuses(result):
    found = {}
    for row in result.results.rows:
        found.setdefault(row["structure"], []).append(row["status"])
    return found


def test_what_the_clinician_did_not_draw_is_counted_and_not_scored(score):
    result = score(("Heart Liver", "Heart Liver"), ("Heart", "Heart Liver"), ("Heart Liver!", "Heart"), ("Heart", None))
    assert statuses(result) == {"Heart": ["ok", "ok", "ok", "error"], "Liver": ["ok", *["not-drawn"] * 3]}
    summary = result.summary().set_index(["structure", "metric"]).loc["Liver", "hd95"]
    assert (summary["n"], summary["not-drawn"], summary["mean"]) == (1, 3, 0)
    assert result.details["hotspots"].rows == []
    assert segscore.qa(result).pass_rates.to_frame().set_index("structure").loc["Liver", "not_drawn"] == 3


def test_targets_can_be_held_to_the_reference(score):
    result = score(("GTVn Liver", "GTVn Liver"), ("Heart", "GTVn Liver Heart"), settings={"scope.always_drawn": "GTV*"})
    assert (statuses(result)["GTVn"], statuses(result)["Liver"]) == (["ok", "spurious"], ["ok", "not-drawn"])


def test_other_tasks_take_it_as_a_setting():
    both, first = box((9, 9), (1, 3), (1, 3)) + 2 * box((9, 9), (5, 8), (5, 8)), box((9, 9), (1, 3), (1, 3))
    for settings, status in ({}, "spurious"), ({"scope.not_drawn": [2]}, "not-drawn"):
        result = segscore.evaluate([both, first], [both, both], batched=True, settings=settings)
        assert statuses(result)["2"] == ["ok", status]


def test_a_vendor_need_not_offer_a_target_but_must_offer_an_organ(score):
    patient = "Heart Liver PTV GTV zRing Cord_PRV", "Heart GTV! Couch"
    result = score(patient)
    assert statuses(result) == {"Heart": ["ok"], "Liver": ["missed"], "PTV": ["unpaired"], "GTV": ["missed"]}
    assert {"not-offered", "helpers-excluded"} <= {finding.code for finding in result.findings}
    assert statuses(score(patient, labels=["PTV", "zRing"])) == {"PTV": ["missed"], "zRing": ["missed"]}
    assert statuses(score(patient, settings={"scope.must_predict": "all"}))["PTV"] == ["missed"]
    assert statuses(score(patient, task="organ"))["zRing"] == ["missed"]


def test_a_task_has_its_settings_also_over_a_saved_protocol(score):
    patient = "Heart zRing", "Heart"
    saved = score(patient, task="organ", exclude="Liver").protocol
    scope = score(patient, protocol=saved).protocol.scope
    assert (scope.exclude, scope.exclude_helpers) == (("Liver",), True)


@pytest.mark.parametrize(
    ("exclude", "kept"), [("l*", ["Canal", "Eye_L"]), ("*_l", ["Canal", "Liver"]), (["eye l", 13], ["Canal"])]
)
def test_exclude_takes_names_stars_and_labels(score, exclude, kept):
    assert list(statuses(score(("Canal Eye_L Liver",) * 2, exclude=exclude))) == kept


def test_an_exclusion_that_is_misspelt_or_total_is_not_passed_over(score):
    assert "unused-setting" in {finding.code for finding in score(("Heart",) * 2, exclude="Hart").findings}
    with pytest.raises(segscore.InputError, match="Every structure is excluded"):
        score(("Heart",) * 2, exclude="*")


def test_a_mean_over_fewer_structures_is_marked(score, tmp_path, command):
    score(*[("Heart Liver PTV", "Heart Liver")] * 2)
    folders = [tmp_path / "clinical", f"all={tmp_path / 'clinical'}", tmp_path / "vendor"]
    command("evaluate", *folders, "--task", "radiotherapy", "--spacing", 1, "--no-report", "-o", tmp_path / "run")
    assert "For vendor it is over fewer structures" in " ".join(command("compare", tmp_path / "run")[1].split())
