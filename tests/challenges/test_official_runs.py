"""A challenge in a run: its options, its files, lost predictions, and the leaderboard."""

import json
import shutil
from math import hypot, isnan

import numpy as np
import pytest
from challenge_oracles import ORACLES, expected, random_boxes
from support import csv_rows, save_nifti

import segscore
from segscore.api.study import pair_study
from segscore.challenges.registry import CHALLENGES
from segscore.runs.run_cases import Workers, score_cases
from segscore.runs.score_case import Scoring

SHAPE, SPACING = (12, 9, 7), (1.0, 1.0, 2.5)
QUIET = {"report": False, "jobs": 1}


def official(result, sheet="official", **only):
    rows = [row for row in result.details[sheet].rows if all(row[key] == value for key, value in only.items())]
    return {(row["structure"], row["metric"]): row["value"] for row in rows}


def messages(result, code):
    return [finding.message for finding in result.findings if finding.code == code]


def saved(folder, masks):
    for number, mask in enumerate(masks):
        save_nifti(folder / f"case{number}.nii.gz", mask, SPACING)
    return folder


@pytest.fixture
def cohort(tmp_path):
    """Three references, and two methods: `same` is right, and `other` is not."""
    masks = np.array([random_boxes(np.random.default_rng(seed), SHAPE, (1, 2, 3)) for seed in range(3)])
    for name, side in ("labels", 0), ("same", 0), ("other", 1):
        saved(tmp_path / name, masks[:, side])
    return masks


def test_the_command_leads_with_the_official_scores_and_writes_them(cohort, tmp_path, command):
    run = tmp_path / "run"
    status, out, _ = command("evaluate", tmp_path / "labels", tmp_path / "other", "--challenge", "KiTS23", "-o", run)
    assert (status, out.split(".")[0]) == (0, "Official scores of KiTS23")
    page = (run / "report.html").read_text(encoding="utf-8")
    assert page.index("Official scores of KiTS23") < page.index('id="overview"')
    rows = csv_rows((run / "official.csv").read_text())
    assert list(rows[0]) == ["method", "case", "structure", "metric", "value"]
    wanted = [expected("kits23", *case, SPACING) for case in cohort]
    assert [float(row["value"]) for row in rows] == pytest.approx([value for case in wanted for value in case.values()])

    tumour = [case["tumor", "Dice"] for case in wanted]
    content = json.loads((run / "metrics.json").read_text())
    assert content["case"]["name"] == {"0": "case0", "1": "case1", "2": "case2"}
    assert list(content["case"]["Dice_tumor"].values()) == pytest.approx(tumour)
    described = {"mean": np.mean(tumour), "std": np.std(tumour, ddof=1), "min": min(tumour), "max": max(tumour)}
    described |= {f"{percent}pc": np.percentile(tumour, percent) for percent in (25, 50, 75)}
    assert content["aggregates"]["Dice_tumor"] == pytest.approx(described | {"count": 3})
    mean_dice = np.mean([value for case in wanted for (_, metric), value in case.items() if metric == "Dice"])
    assert content["scores"]["Dice_mean"] == pytest.approx(mean_dice)


def test_resuming_adding_loading_and_a_saved_protocol_give_the_same_official_scores(cohort, tmp_path):
    labels, run, options = tmp_path / "labels", tmp_path / "run", {"challenge": "brats2024-ssa", **QUIET}
    options["labels"] = {"NETC": 3, "SNFH": 1, "ET": 2}
    at_once = segscore.evaluate_cohort(labels, [tmp_path / "other", tmp_path / "same"], **options)
    for _ in range(2):
        segscore.evaluate_cohort(labels, tmp_path / "other", output=run, **options)
    segscore.evaluate_cohort(labels, tmp_path / "same", output=run, add=True, **QUIET)
    assert sorted(path.name for path in run.glob("metrics*.json")) == ["metrics.other.json", "metrics.same.json"]
    again = segscore.evaluate_cohort(labels, [tmp_path / "other", tmp_path / "same"], protocol=run)
    shutil.rmtree(run / ".segscore")  # as when a folder is copied without its hidden files
    for result in segscore.load_run(run), again:
        assert result.protocol == at_once.protocol
        for sheet in "official", "official_summary", "official_caveats":
            assert result.details[sheet].rows == at_once.details[sheet].rows
    renumbered = np.array([0, 2, 3, 1], np.uint8)[cohort[0]]
    wanted = expected("brats2024-ssa", *renumbered, SPACING)
    assert official(at_once, method="other", case="case0") == pytest.approx(wanted)


@pytest.mark.parametrize("name", [name for name in CHALLENGES if not name.endswith(("ssa", "ped", "men"))])
def test_a_lost_prediction_never_beats_one_that_was_given(name):
    random, labels = np.random.default_rng(1), ORACLES[name][1]
    reference, prediction = random_boxes(random, SHAPE, labels[:2], 5)
    given = [prediction, prediction * 0, np.where(reference, 0, labels[-1]).astype(np.uint8)]
    options = {"challenge": name, "spacing": SPACING, "labels": [1, 2, 3] if name == "nnunet" else None}
    ranking = CHALLENGES[name].ranking
    for own in reference, reference * 0:
        with_lost = leniently([reference, own], [reference, np.full(SHAPE, np.nan)], options)
        assert "1 case without a usable prediction" in messages(with_lost, "official-unscored")[0]
        lost = official(with_lost, "official_summary")
        for theirs in given:
            result = segscore.evaluate([reference, own], [reference, theirs], batched=True, **options)
            for (structure, metric), value in official(result, "official_summary").items():
                if metric in ranking.metrics and not isnan(value):
                    sign = 1 if ranking.metrics[metric] == "higher" else -1
                    assert sign * lost[structure, metric] <= sign * value + 1e-9, (structure, metric)


def leniently(references, predictions, options):
    """A batch in which a refusal gives error rows, as it does in a cohort of files."""
    study = pair_study(references, predictions, options, batched=True)
    return score_cases(study.manifest, Scoring.of(study.protocol), Workers(1))


def test_a_missing_or_unreadable_file_scores_the_worst_and_an_unreadable_reference_nothing(cohort, tmp_path):
    (tmp_path / "same" / "case0.nii.gz").unlink()
    for file in "other/case0.nii.gz", "labels/case2.nii.gz":
        (tmp_path / file).write_bytes(b"no image")
    methods = [tmp_path / "same", tmp_path / "other"]
    result = segscore.evaluate_cohort(
        tmp_path / "labels", methods, challenge="synapse", output=tmp_path / "run", **QUIET
    )
    worst = {(str(n), name): value for n in range(1, 9) for name, value in (("dice", 0), ("hd95", hypot(*SHAPE)))}
    assert official(result, method="same", case="case0") == official(result, method="other", case="case0") == worst
    assert official(result, case="case2") == {}
    assert official(result, "official_summary", method="same")["1", "dice"] == 0.5


def test_a_rule_that_rewards_a_failure_is_counted_and_undone():
    reference, prediction = np.zeros((2, *SHAPE), np.uint8)
    reference[:3, :3, :2], prediction[:3, :3, 2:4] = 1, 1
    reference[5, 5, 5], prediction[9, 5, 5] = 2, 3
    result = segscore.evaluate(reference, prediction, spacing=SPACING, challenge="synapse", labels=[1, 2, 3])
    diagonal = hypot(*SHAPE)
    changes = [
        [row[key] for key in ("structure", "metric", "value", "without_rule")]
        for row in result.details["official_caveats"].rows
    ]
    assert changes == [["3", "dice", 1, 0], ["3", "hd95", 0, diagonal], ["2", "hd95", 0, diagonal], ["1", "hd95", 2, 5]]
    (spurious,) = messages(result, "official-spurious")
    assert "changed 1 of 3 rows" in spurious
    assert f"dice would be 0 instead of 0.3333 and hd95 would be {(2 + diagonal) / 3:.4g} instead of 0.6667" in spurious
    assert [(row["status"], row["dice"]) for row in result.results.rows] == [("ok", 0), ("missed", 0), ("spurious", 0)]


@pytest.mark.parametrize(
    ("name", "has_false_lesion", "code", "metric", "value", "without"),
    [
        ("brats2023-gli", False, "official-small-lesions", "LesionWise_Score_HD95", 0, 374),
        ("brats2024-men-rt", True, "official-false-lesions", "LesionWise_Score_Dice", 1, 0),
        ("atm22", False, "official-missed", "precision", 100, 0),
        ("wmh2017", False, "official-missed", "H95", np.nan, hypot(12, 9, 17.5)),
    ],
)
def test_the_other_rules_that_reward_a_failure(name, has_false_lesion, code, metric, value, without):
    reference, prediction = np.zeros((2, *SHAPE), np.uint8)
    reference[:2, :2, :2], prediction[6:, 4:, 4:] = 1, has_false_lesion
    result = segscore.evaluate(reference, prediction, spacing=SPACING, challenge=name)
    row = next(row for row in result.details["official_caveats"].rows if row["metric"] == metric)
    assert (row["value"], row["without_rule"]) == pytest.approx((value, without), nan_ok=True)
    assert len(messages(result, code)) == 1


def test_brats_2024_says_what_a_whole_region_scores_with_its_small_predicted_lesions():
    reference = np.zeros((30, 6, 6), np.uint8)
    reference[:4, :4, :4] = 1
    prediction = reference.copy()
    prediction[20, :4, :4] = 1
    result = segscore.evaluate(reference, prediction, spacing=(1, 1, 1), challenge="brats2024-men-rt")
    row = next(row for row in result.details["official_caveats"].rows if row["metric"] == "Legacy_Dice")
    assert (row["value"], row["without_rule"]) == (1, 128 / 144)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"challenge": "kits"}, "Did you mean 'kits23'.*brats2023-gli.*stardist, own"),
        ({"labels": "liver=1"}, "no structure 'liver'.*kidney_and_mass=1"),
        ({"labels": "tumor=1"}, "which labels make up kidney_and_mass"),
        ({"exclude": "tumor"}, "scope.exclude.*not be those of KiTS23"),
        ({"instances": True}, "lesions.instances"),
        ({"settings": "preprocessing.isotropic_mm=1"}, "preprocessing.isotropic_mm"),
        ({"challenge": "hovernet", "labels": 1}, "labels=.*not be those of HoVer-Net"),
        ({"challenge": "own", "settings": "empty.failed=exclude"}, "reward a miss"),
    ],
)
def test_what_would_give_other_scores_under_the_official_name_is_refused(options, words):
    with pytest.raises(segscore.InputError, match=words):
        segscore.evaluate(np.ones(SHAPE), np.ones(SHAPE), spacing=SPACING, **{"challenge": "kits23", **options})


def test_other_settings_change_our_scores_alone_or_are_named(cohort):
    def run(**options):
        return segscore.evaluate(*cohort[0], spacing=SPACING, challenge="kits23", **options)

    usual, other = run(), run(tolerance=3, convention="medpy")
    assert official(other) == official(usual)
    assert not [finding for finding in usual.findings if finding.code.startswith("official")]
    assert {row["tolerance"] for row in other.results.rows} == {3}
    assert "follow your tolerance and convention" in messages(other, "official-unchanged")[0]
    assert (
        "after preprocessing.keep_largest"
        in messages(run(settings="preprocessing.keep_largest=true"), "official-cleaned")[0]
    )
    assert "after reading.ignore_label" in messages(run(ignore_label=3), "official-cleaned")[0]


def test_labels_give_another_numbering_and_a_structure_without_one_is_absent(cohort):
    reference, prediction = cohort[0]
    swapped = np.array([0, 2, 1, 3], np.uint8)[prediction]
    result = segscore.evaluate(reference, swapped, spacing=SPACING, challenge="flare22", labels=["aorta=1:2", "LK=2:1"])
    renumbered = np.array([0, 5, 13, 0], np.uint8)[cohort[0]]
    assert official(result) == expected("flare22", *renumbered, SPACING)
    assert "does not name Liver, RK" in messages(result, "official-unnamed")[0]


def test_files_that_the_official_code_would_misread_are_named(cohort, tmp_path):
    old_numbers = np.where(cohort[0, 0] == 3, 4, cohort[0, 0]).astype(np.uint8)
    flipped = np.diag([-1, 1, 2.5, 1])
    flipped[0, 3] = SHAPE[0] - 1
    files = tmp_path / "labels" / "case0.nii.gz", save_nifti(tmp_path / "p.nii", old_numbers[::-1], affine=flipped)
    result = segscore.evaluate(*files, challenge="brats2023-met")
    assert "p.nii holds label 4" in messages(result, "official-labels")[0]
    assert "same_grid=True" in messages(result, "official-grid")[0]
    by_index = segscore.evaluate(*files, challenge="brats2023-met", same_grid=True)
    assert official(by_index) == pytest.approx(expected("brats2023-met", cohort[0, 0], old_numbers[::-1], SPACING))


def test_nnunets_summary_has_the_regions_of_the_data_set_and_leaves_out_ignored_voxels(cohort, tmp_path):
    regions = {"background": 0, "whole": [1, 2], "core": [2], "never": [5], "ignore": 3}
    (tmp_path / "other" / "dataset.json").write_text(json.dumps({"labels": regions}))
    run = tmp_path / "run"
    segscore.evaluate_cohort(tmp_path / "labels", tmp_path / "other", challenge="nnunet", output=run, **QUIET)
    text = (run / "summary.json").read_text()
    content = json.loads(text)
    assert text == json.dumps(content, indent=4, sort_keys=True) + "\n"
    assert list(content) == ["foreground_mean", "mean", "metric_per_case"]
    assert list(content["mean"]) == ["(1, 2)", "(2,)", "(5,)"]
    for number, (case, (reference, prediction)) in enumerate(zip(content["metric_per_case"], cohort, strict=True)):
        assert case["reference_file"] == case["prediction_file"] == f"case{number}.nii.gz"
        ours, theirs = (np.isin(side, (1, 2))[reference != 3] for side in (reference, prediction))
        counts = [case["metrics"]["(1, 2)"][name] for name in ("TP", "FP", "TN")]
        assert counts == [(ours & theirs).sum(), (~ours & theirs).sum(), (~ours & ~theirs).sum()]
        assert case["metrics"]["(5,)"]["TN"] == len(ours)
    assert isnan(content["foreground_mean"]["Dice"])
    assert content["foreground_mean"]["TP"] == pytest.approx(np.mean([own["TP"] for own in content["mean"].values()]))


def test_a_summary_that_nnunet_wrote_is_not_replaced(cohort, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "summary.json").write_text("{}")
    with pytest.raises(segscore.InputError, match=r"summary\.json exists"):
        segscore.evaluate_cohort(tmp_path / "labels", tmp_path / "other", challenge="nnunet", output=tmp_path / "run")
    assert not (tmp_path / "run" / ".cases").exists()


def test_a_challenge_of_ones_own_gives_the_means_of_its_protocol(cohort, tmp_path):
    (tmp_path / "other" / "case1.nii.gz").unlink()
    empty = {"failed": "penalty", "penalty": 3, "absent": "perfect"}
    protocol = {"challenge": "own", "labels": ["a=1", "b=2+3", "c=9"], "metrics": ["dice", "hd95"], "empty": empty}
    result = segscore.evaluate_cohort(tmp_path / "labels", tmp_path / "other", protocol=protocol)
    means = {
        (row["structure"].removesuffix(" over structures"), row["metric"]): row["mean"]
        for row in result.summary_sheet.rows
    }
    found = {key: value for key, value in official(result, "official_summary").items() if key[0] != "mean"}
    assert found == pytest.approx({key: means[key] for key in found})
    assert (found["c", "dice"], found["c", "hd95"]) == pytest.approx((2 / 3, 1))


def test_the_leaderboard_of_kits_averages_two_ranks_and_lets_the_tumour_decide(tmp_path, command):
    reference = np.zeros((40, 12, 12), np.uint8)
    reference[:30], reference[30:36, 3:9, 3:9] = 1, 2
    rough, holed = reference.copy(), reference.copy()
    rough[30:36, 3] *= 0  # a whole layer of the tumour, which is within the tolerance
    holed[15, 6, 6] = 0  # one voxel of the kidney, which is far from its surface
    methods = [
        saved(tmp_path / name, [own] * 3) for name, own in (("rough", rough), ("holed", holed), ("none", 0 * rough))
    ]
    run = tmp_path / "run"
    segscore.evaluate_cohort(
        saved(tmp_path / "labels", [reference] * 3), methods, challenge="kits23", output=run, **QUIET
    )
    board = csv_rows(command("compare", run, "--show", "leaderboard", "--format", "csv")[1])
    places = [(row["method"], float(row["score"]), int(row["rank"]), float(row["stability"])) for row in board]
    assert places == [("holed", 1.5, 1, 1), ("rough", 1.5, 2, 1), ("none", 3, 3, 1)]
    assert "Official leaderboard of KiTS23" in command("compare", run)[1]
    chosen = segscore.compare(run, methods=["none", "rough"], rename={"rough": "R"}).leaderboard()
    assert chosen["method"].tolist() == ["R", "none"]
    assert "SD" not in segscore.compare(run, weights={"dice": 2}).leaderboard()


def test_explain_takes_one_structure_of_a_challenges_run(cohort):
    protocol = segscore.evaluate(*cohort[0], spacing=SPACING, challenge="kits23").protocol
    found = segscore.explain(*cohort[0], spacing=SPACING, protocol=protocol, labels=2, metrics="dice")
    assert found.rows[0]["dice"] == pytest.approx(expected("kits23", *cohort[0], SPACING)["tumor", "Dice"])


def test_the_stability_of_a_pooled_score_comes_from_resampling_the_cases(tmp_path):
    large, small = np.zeros((2, *SHAPE), np.uint8)
    large[:8], large[8:], small[0, 0, 0], small[5, 5, 5] = 1, 2, 1, 2
    predictions = {"of-large": [large, 0 * small, 0 * small], "of-small": [0 * large, small, small]}
    labels = saved(tmp_path / "labels", [large, small, small])
    runs = [
        segscore.evaluate_cohort(labels, saved(tmp_path / name, masks), challenge="hecktor2022")
        for name, masks in predictions.items()
    ]
    first = segscore.compare(runs).leaderboard().iloc[0]
    assert first["method"] == "of-large"
    assert first["stability"] == pytest.approx(1 - (2 / 3) ** 3, abs=0.03)  # it wins wherever the large case is drawn


@pytest.mark.parametrize(
    ("label", "metric", "value", "cause"),
    [
        (3, "dice", "1.0", "TransUNet's script) gives this to a spurious"),
        (2, "hd95", "0.0", "TransUNet's script) gives this to a missed"),
        (2, "hd95", "374", "BraTS 2023 GLI gives this to a missed"),
        (1, "hd95", "2.00", "measures in voxels"),
        (None, "dice", "0.3333", "averaged over structures (as Synapse (TransUNet's script) does)"),
    ],
)
def test_explain_knows_the_rules_of_the_scripts(label, metric, value, cause):
    reference, prediction = np.zeros((2, *SHAPE), np.uint8)
    reference[:3, :3, :2], prediction[:3, :3, 2:4] = 1, 1
    reference[5, 5, 5], prediction[9, 5, 5] = 2, 3
    found = segscore.explain(reference, prediction, spacing=SPACING, labels=label, metric=metric, value=value)
    assert cause in " ".join(found.verdict)


def test_in_a_challenge_of_ones_own_no_lost_file_leaves_a_mean_and_every_metric_is_ranked(cohort, tmp_path):
    (tmp_path / "other/case1.nii.gz").unlink()
    metrics = ["dice", "nsd", "hd95", "false_volume_ml", "rvd"]
    methods = [tmp_path / "same", tmp_path / "other"]
    result = segscore.evaluate_cohort(tmp_path / "labels", methods, challenge="own", metrics=metrics, labels=1)
    means = official(result, "official_summary", method="other")
    assert means["1", "false_volume_ml"] == means["1", "rvd"] == np.inf
    comparison = segscore.compare(result, weights={"nsd": 2})
    assert [metric.name for metric in comparison.rules.metrics] == metrics[:3]
    assert "Official scores of this challenge" in segscore.compare(result).markdown("official")


def test_a_mask_beside_its_scan_is_the_case_as_in_brats_men_rt(cohort, tmp_path):
    mask = (cohort[0, 0] > 0).astype(np.uint8)
    save_nifti(tmp_path / "rt/MEN-1/MEN-1_gtv.nii.gz", mask, SPACING)
    save_nifti(tmp_path / "rt/MEN-1/MEN-1_t1c.nii.gz", np.random.default_rng(0).random(SHAPE) * 900, SPACING)
    save_nifti(tmp_path / "sent/MEN-1.nii.gz", mask, SPACING)
    result = segscore.evaluate_cohort(tmp_path / "rt", tmp_path / "sent", challenge="brats2024-men-rt")
    assert official(result)["GTV", "GT_Complete_Volume"] == mask.sum() * 2.5


def test_submissions_that_the_organisers_would_read_otherwise_are_named(cohort, tmp_path):
    regions = {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": [3]}
    (tmp_path / "other/dataset.json").write_text(json.dumps({"labels": regions, "regions_class_order": [1, 2, 3]}))
    result = segscore.evaluate_cohort(tmp_path / "labels", tmp_path / "other", challenge="brats2023-gli")
    assert "tumor core is the labels 2+3" in messages(result, "official-labels")[0]
    coarse = save_nifti(tmp_path / "coarse.nii.gz", cohort[0, 0, ::2, ::2], (2.0, 2.0, 2.5))
    result = segscore.evaluate(tmp_path / "labels/case0.nii.gz", coarse, challenge="hecktor2022")
    assert "rejects such a submission" in messages(result, "official-grid")[0]


@pytest.mark.parametrize("rules", [{"challenge": "kits23"}, {"challenge": "own", "labels": ["tumor=2", "cyst=3"]}])
def test_an_entry_cannot_have_a_label_ignored(cohort, tmp_path, rules):
    def scored():
        return segscore.evaluate_cohort(tmp_path / "labels", tmp_path / "other", **rules, **QUIET)

    honest = scored()
    labels = {"background": 0, "kidney": 1, "tumor": 2, "ignore": 3}
    (tmp_path / "other" / "dataset.json").write_text(json.dumps({"labels": labels}))
    with_file = scored()
    assert with_file.protocol == honest.protocol
    assert official(with_file, "official_summary") == pytest.approx(official(honest, "official_summary"), nan_ok=True)


def test_a_listed_structure_that_no_reference_holds_counts_on_the_leaderboard(cohort, tmp_path):
    painted = cohort[:, 0].copy()
    painted[:, 0, 0, 0] = 4
    predictions = [saved(tmp_path / "painted", painted), tmp_path / "same"]
    rules = {"challenge": "own", "labels": [1, 2, 4], "metrics": "dice", "settings": {"empty.absent": "perfect"}}
    result = segscore.evaluate_cohort(tmp_path / "labels", predictions, **rules, **QUIET)
    means = result.summary().query("structure == 'mean over structures'").set_index("method")["mean"]
    for method in ("painted", "same"):
        assert means[method] == pytest.approx(official(result, "official_summary", method=method)["mean", "dice"])
    assert segscore.compare(result).leaderboard().set_index("method")["rank"].to_dict() == {"same": 1, "painted": 2}


def test_an_option_that_sets_the_official_ranking_aside_says_so(cohort, tmp_path):
    predictions = [tmp_path / "same", tmp_path / "other"]
    result = segscore.evaluate_cohort(tmp_path / "labels", predictions, challenge="kits23", **QUIET)
    assert not segscore.compare(result).findings
    other_rules = segscore.compare(result, tie_break="dice")
    assert messages(other_rules, "official-unused")
    assert other_rules.table("official").equals(segscore.compare(result).table("official"))
