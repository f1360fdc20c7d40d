"""A study as it lies on disk gives the values of the plain layout."""

import json
import os
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from dicom_support import Scan
from format_support import organs
from PIL import Image
from support import SPACING, ball, blobs, csv_rows, needs_any_bytes_in_names, save_nifti

import segscore
from segscore import InputError

CASES = ["001", "002", "010", "011"]
SHAPE = (14, 16, 12)


def truth(case):
    return np.pad(blobs((10, 12, 8), int(case), labels=2), 2)


def guess(case):
    return np.roll(truth(case), 1, axis=int(case) % 3)


def picture(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values.astype(np.uint8)).save(name)


def values(*inputs, **options):
    rows = segscore.evaluate_cohort(*inputs, **options).to_frame()
    return pytest.approx(rows[["dice", "hd95", "reference_volume_ml"]].to_numpy(), rel=1e-6)


def codes(result):
    return [finding.code for finding in result.findings if finding.code != "cut-by-view"]


def proposed(*inputs):
    with pytest.raises(InputError) as refusal:
        segscore.evaluate_cohort(*inputs)
    return re.findall(r"'([^' ]*\{[^']*)'", str(refusal.value))


@pytest.fixture(autouse=True)
def plain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for case in CASES:
        save_nifti(Path(f"ref/{case}.nii.gz"), truth(case))
        save_nifti(Path(f"unet/{case}.nii.gz"), guess(case))
    return values("ref", "unet").expected


@pytest.fixture
def folds():
    for number, case in enumerate(CASES):
        save_nifti(Path(f"cv/fold_{number % 2}/validation/{case}.nii.gz"), guess(case))
    Path("cv/fold_0/validation/summary.json").write_text("{}")


@pytest.mark.parametrize("ending", ["/{case}.nii.gz", "/{case}", "/*", ""])
def test_folds_are_one_method(plain, folds, ending):
    assert values("ref", f"unet=cv/fold_{{fold}}/validation{ending}") == plain


def test_folds_have_a_column_and_are_a_covariate(folds):
    segscore.evaluate_cohort("ref", "cv/fold_{fold}/validation", output="run", report=False)
    rows = segscore.load_run("run").to_frame().drop_duplicates("case")
    assert (set(rows["method"]), rows["fold"].tolist()) == ({"cv"}, list("0101"))
    assert segscore.compare("run", by="fold").subgroups().groupby("group")["n"].max().tolist() == [2, 2]


def test_folds_given_as_methods_get_their_pattern(plain, folds):
    (pattern,) = proposed("ref", ["cv/fold_0/validation", "cv/fold_1/validation"])
    assert values("ref", pattern) == plain


def test_a_case_in_two_folds_is_refused(folds):
    shutil.copy("unet/001.nii.gz", "cv/fold_1/validation")
    with pytest.raises(InputError, match="001 is in fold 0 and in fold 1"):
        values("ref", "cv/fold_{fold}/validation/{case}.nii.gz")


def test_each_seed_is_scored(plain):
    for seed in "12":
        shutil.copytree("unet", f"runs/s{seed}")
    run = segscore.evaluate_cohort("ref", "unet=runs/s{seed}/{case}.nii.gz").to_frame()
    assert run.groupby("seed")["dice"].mean().tolist() == pytest.approx([plain[:, 0].mean()] * 2)


@pytest.fixture
def stacks():
    for case in CASES:
        for number in range(SHAPE[2]):
            picture(f"chaos/{case}/Ground/GT_{number}.png", truth(case)[:, :, number])
            picture(f"out/{case}_slice{number + 1:03}.png", guess(case)[:, :, number])
    return "chaos/{case}/Ground/GT_{slice}.png", "out/{case}_slice{slice}.png"


SLICE_FIRST = np.roll(SPACING, 1)


def test_slices_are_scored_as_a_volume(plain, stacks):
    assert values(*stacks, spacing=SLICE_FIRST) == plain
    assert set(codes(segscore.evaluate_cohort(*stacks, spacing=SLICE_FIRST))) == {"slices-renumbered"}


@pytest.mark.parametrize(("lost", "cause"), [(4, "lacks slice 4"), (12, "11 against 12")])
def test_a_missing_slice_fails_its_case(stacks, lost, cause):
    Path(f"out/002_slice{lost:03}.png").unlink()
    run = segscore.evaluate_cohort(*stacks, spacing=SLICE_FIRST, resample=True)
    assert {row["case"] for row in run.results.rows if row["status"] == "error"} == {"002"}
    assert any(cause in finding.message for finding in run.findings)


def test_a_folder_of_slices_is_not_scored_as_structures(stacks):
    for case in CASES:
        shutil.copytree(f"chaos/{case}/Ground", f"flat/{case}")
    assert proposed("flat", "flat") == ["{case}/GT_{slice}.png"]


def test_names_from_0_against_1_are_refused():
    for number in range(4):
        picture(f"r/gt{number}.png", np.eye(9)), picture(f"p/out{number + 1}.png", np.eye(9))
    run = segscore.evaluate_cohort(*proposed("r", "p"), spacing=1)
    assert (run.results.numbers("dice").tolist(), codes(run)) == ([1], ["slices-renumbered"])


def test_slices_that_are_scored_as_cases_are_noticed(stacks):
    assert "slices-as-cases" in codes(segscore.evaluate_cohort("out", "out", metrics="dice"))


@pytest.fixture
def acdc():
    for case, (patient, frame) in zip(CASES, [(1, 1), (1, 12), (2, 1), (2, 9)], strict=True):
        name = f"patient{patient:03}_frame{frame:02}"
        save_nifti(Path(f"acdc/patient{patient:03}/{name}_gt.nii.gz"), truth(case))
        save_nifti(Path(f"acdc/patient{patient:03}/{name}.nii.gz"), np.random.default_rng(0).random(SHAPE) * 900)
        save_nifti(Path(f"out/{name}.nii.gz"), guess(case))


def test_masks_among_their_scans(plain, acdc):
    assert values(proposed("acdc", "out")[0], "out") == plain
    assert values("acdc/*/*_gt.nii.gz", "out") == plain


def test_patients_count_once_and_stay_out_of_the_record(acdc):
    run = segscore.evaluate_cohort("acdc/{patient}/{case}_gt.nii.gz", "out", output="run", report=False)
    assert set(run.summary()["n"]) == {2}
    assert [own["patient"] for own in json.loads(Path("run/run.json").read_text())["cases"].values()] == [1, 1, 2, 2]


def test_frames_in_files_of_their_own(plain, acdc):
    patterns = "acdc/{case}/{case}_frame{frame}_gt.nii.gz", "out/{case}_frame{frame}.nii.gz"
    assert values(*patterns) == plain
    run = segscore.evaluate_cohort(*patterns, image="acdc/{case}/{case}_frame{frame}.nii.gz", output="run")
    assert run.to_frame()["frame"].tolist()[::2] == [1, 12, 1, 9]
    volumes = [(truth(case) == 1).sum() for case in CASES[:2]]
    assert run.details["ejection_fraction"].rows[0]["reference_ef"] == pytest.approx(
        100 - 100 * min(volumes) / max(volumes)
    )


def test_several_masks_of_one_image_are_united():
    first, second = ball((40, 40), (10, 10), 6), ball((40, 40), (22, 10), 6)
    for number in (1, 2, 3):
        picture(f"busi/benign ({number}).png", np.random.default_rng(0).integers(255, size=(40, 40)))
        picture(f"busi/benign ({number})_mask.png", first * 255)
        picture(f"out/benign ({number}).png", first * 1 + second * 2 * (number == 2) * ~first)
        picture(f"masks/benign ({number})_mask.png", first * 255)
    for folder in ("busi", "masks"):
        picture(f"{folder}/benign (2)_mask_1.png", second & ~first)
    assert proposed("masks", "out")[-1] == "masks/{case}_mask{part}.png"
    run = segscore.evaluate_cohort("busi/{case}_mask{part}.png", "out", labels="lesion=1:1+2")
    assert run.results.numbers("dice").tolist() == [1, 1, 1]
    run = segscore.evaluate_cohort("busi/{case}_mask{part}.png", "out", instances=True, metrics="lesion_f1")
    assert run.results.numbers("lesion_f1").tolist() == [1, 1, 1]


def test_a_file_for_each_structure(plain):
    for case in CASES:
        for label, name in ((1, "left_kidney"), (2, "liver")):
            save_nifti(Path(f"parts/{case}_{name}.nii.gz"), guess(case) == label)
    with pytest.raises(InputError, match="may be '001' or '001_left'"):
        values("ref", "parts/{case}_{structure}.nii.gz")
    assert values("ref", "parts/{case:d}_{structure}.nii.gz", names={"left kidney": 1, "liver": 2}) == plain


def test_case_folders_beside_a_loose_file_are_scored(plain):
    for side in ("ref", "unet"):
        for case in CASES[:3]:
            Path(f"{side}/{case}").mkdir()
            Path(f"{side}/{case}.nii.gz").rename(f"{side}/{case}/seg.nii.gz")
    assert values("ref", "unet") == plain


def test_every_file_is_used_or_listed(plain):
    shutil.copytree("unet", "unet/postprocessed")
    shutil.copy("unet/001.nii.gz", "unet/099.nii.gz")
    Path("ref/notes.txt").write_text("")
    assert values("ref", "unet") == plain
    result = segscore.check("ref", "unet", cases=CASES[1:])
    assert {"skipped-masks", "no-reference"} <= set(codes(result))
    files = [path for side in ("ref", "unet") for path in Path(side).rglob("*") if path.is_file()]
    assert len(result.inputs.rows) + sum(row["count"] for row in result.skipped.rows) == len(files)


def test_several_structure_sets_of_one_scan_are_not_cases():
    for patient in "ab":
        scan = Scan()
        Path(f"export/{patient}").mkdir(parents=True)
        for name in ("RS_clinical", "RS_vendor"):
            scan.save_rtstruct(
                Path(f"export/{patient}/{name}.dcm"),
                {"Liver": [np.array([[2.5, 2.5, z], [8.5, 2.5, z], [8.5, 8.5, z]]) for z in (2, 3, 4)]},
            )
    with pytest.raises(InputError, match="several structure sets for 2 scans"):
        segscore.evaluate_cohort("export", "export")
    run = segscore.evaluate_cohort("export/{case}/RS_clinical*.dcm", "export/{case}/RS_vendor.dcm", spacing=1)
    assert run.results.names("case") == ["a", "b"]


def test_choosing_cases(folds):
    Path("splits_final.json").write_text(json.dumps([{"train": CASES[1::2], "val": CASES[::2]}]))
    Path("list.csv").write_text("Case;Site\r\n1;A\r\n\r\n10;B\r\n")
    for cases in ("predicted", "splits_final.json:0", "list.csv", [1, "010.nii.gz"], ["*10", "001"]):
        run = segscore.evaluate_cohort("ref", "cv/fold_0/validation", cases=cases)
        assert (run.results.names("case"), run.results.names("status")) == (CASES[::2], ["ok"])
    segscore.evaluate_cohort("ref", "unet", cases="001", output="run")
    assert "left out 3 of the 4 references" in Path("run/report.html").read_text()
    with pytest.raises(InputError, match="No reference is called 012"):
        segscore.evaluate_cohort("ref", "unet", cases=["001", "012"])


def as_a_spreadsheet(text):
    text = re.sub(r"^0+", "", text.replace(",", ";").replace("/", "\\"), flags=re.MULTILINE)
    return "Study inputs;;\r\n" + text.replace("case;role", "Case;ROLE").replace("\n", "\r\n") + ";;;\r\n"


@pytest.mark.parametrize("saved", [str, as_a_spreadsheet])
def test_a_written_manifest_gives_the_same_run(command, folds, stacks, saved):
    inputs = stacks[0], "a=" + stacks[1], "b=out/{case}_slice{slice}.png", "--spacing", *SLICE_FIRST
    Path("out/011_slice001.png").unlink()
    Path("tables").mkdir()
    command("check", *inputs, "--write-manifest", "tables/inputs.csv")
    Path("tables/saved.csv").write_text(saved(Path("tables/inputs.csv").read_text("utf-8-sig")))
    expected = command("evaluate", *inputs, "--format", "csv")[:2]
    assert command("evaluate", "--manifest", "tables/saved.csv", *inputs[3:], "--format", "csv")[:2] == expected
    assert len(csv_rows(expected[1])) == 16


def test_an_edited_manifest_is_not_written_over():
    segscore.check("ref", "unet", write_manifest="inputs.csv")
    edited = Path("inputs.csv").read_text().replace("unet,", "U-Net,")
    Path("inputs.csv").write_text(edited)
    with pytest.raises(InputError, match="overwrite"):
        segscore.check("ref", "unet", write_manifest="inputs.csv")
    assert segscore.evaluate_cohort(manifest="inputs.csv").results.names("method") == ["U-Net"]


def test_a_manifest_gives_each_case_its_spacing():
    np.save("r.npy", organs() == 2), np.save("p.npy", np.roll(organs() == 2, 1, axis=0))
    lines = ["case;role;file;Spacing (mm)"]
    for case, spacing in (("a", "2,5 0,8 0,8"), ("b", "4x1x1"), ("c", "(1.5, 1.0, 1.0)")):
        lines += [f"{case};reference;r.npy;{spacing}", f"{case};prediction;p.npy;"]
    Path("inputs.csv").write_text("\n".join(lines))
    assert segscore.evaluate_cohort(manifest="inputs.csv").results.numbers("hd").tolist() == [2.5, 4, 1.5]


@needs_any_bytes_in_names
def test_names_in_other_spellings_are_the_same(command):
    spellings = {"001": ("Müller", unicodedata.normalize("NFD", "Müller")), "002": ("a b", "a\N{NO-BREAK SPACE}b")}
    spellings["010"] = (os.fsdecode(b"J\xf6rg"),) * 2
    for case, names in spellings.items():
        for side, name in zip(("ref", "unet"), names, strict=True):
            Path(f"{side}/{case}.nii.gz").rename(f"{side}/{name}.nii.gz")
    assert command("evaluate", "ref", "unet", "-o", "run")[0] == command("report", "run")[0] == 0
    assert command("check", "ref", "unet", "--write-manifest", "inputs.csv")[0] == 0
    for run in (segscore.load_run("run"), segscore.evaluate_cohort(manifest="inputs.csv")):
        assert (set(run.results.names("case")), run.results.names("status")) == (
            {"011", "Müller", "a b", "J%F6rg"},
            ["ok"],
        )


def test_slices_in_folders_that_are_numbered_like_them():
    for case in "12":
        for number in range(6):
            picture(f"r/{case}/{number}.png", np.eye(9))
    assert proposed("r", "r") == ["{case}/{slice}.png"]


def test_volumes_that_each_count_from_another_number(plain, stacks):
    for case in CASES:
        for number in range(SHAPE[2]):
            picture(f"flat/{case}_slice{number:03}.png", truth(case)[:, :, number])
    assert values(*proposed("flat", "out"), spacing=SLICE_FIRST) == plain
    assert values(*proposed("chaos", "out"), stacks[1], spacing=SLICE_FIRST) == plain


def test_the_folds_of_two_models_are_noticed(folds):
    shutil.copytree("cv", "other")
    given = [f"{model}/fold_{fold}/validation" for model in ("cv", "other") for fold in "01"]
    assert proposed("ref", given) == ["model=cv/fold_{fold}/validation"]


@pytest.mark.parametrize(
    "layout", ["fold_{number}/validation/{case}.nii.gz", "site{number}/final/{case}_out.nii.gz", "{case}/a/b.nii.gz"]
)
def test_the_proposed_pattern_pairs_every_case(plain, layout):
    for number, case in enumerate(CASES):
        path = save_nifti(Path("deep", layout.format(number=number % 2, case=case)), guess(case))
        np.savez(path.with_name(path.name.replace(".nii.gz", ".npz")), np.eye(3))
    assert values("ref", *proposed("ref", "deep")) == plain


@pytest.mark.parametrize("layout", ["{case}-{name}.nii.gz", "{name}/{case}.nii.gz"])
def test_a_file_for_each_structure_is_proposed_as_that(plain, layout):
    for case in CASES:
        for label, name in ((1, "kidney"), (2, "liver")):
            save_nifti(Path("parts", layout.format(case=case, name=name)), guess(case) == label)
    assert values("ref", *proposed("ref", "parts"), names={"kidney": 1, "liver": 2}) == plain


def test_a_further_mask_that_a_pattern_passes_over_is_noticed():
    for name in ("a_mask", "a_mask_1"):
        picture(f"r/{name}.png", np.eye(9))
    assert "skipped-masks" in codes(segscore.evaluate_cohort("r/{case}_mask.png", "r/a_mask.png"))


def test_folders_of_seeds_and_folds_are_proposed_as_those(plain):
    for seed in range(2):
        for number, case in enumerate(CASES):
            save_nifti(Path(f"runs/seed{seed}/fold_{number % 2}/{case}.nii.gz"), guess(case))
    (pattern,) = proposed("ref", "runs")
    assert Path(pattern) == Path("runs/seed{seed}/fold_{fold}/{case}.nii.gz")
