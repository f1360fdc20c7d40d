import json
from math import nan

import pandas as pd
import pytest
from made_runs import made_run, row_of, skewed

import segscore

OURS = {"liver": skewed(0, 8), "left kidney": skewed(1, 8)}
THEIRS = {"liver": skewed(2, 8, -1), "left kidney": [*skewed(3, 7, -1), "missed"]}


def long_frame():
    return made_run({"theirs": THEIRS}).to_frame()[["case", "structure", "dice", "hd95"]]


def wide_frame():
    frame = long_frame().pivot(index="case", columns="structure")
    return frame.set_axis([f"{name.title()} {metric.upper()}" for metric, name in frame], axis=1)


def saved(tmp_path, name, write):
    write(tmp_path / name)
    return tmp_path / name


def sheets(path, frames):
    with pd.ExcelWriter(path) as book:
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name)


def by_metric():
    frame = long_frame().pivot(index="case", columns="structure")
    return {"HD95 (mm)": frame["hd95"], "ASSD": frame["hd95"] / 3, "Dice score": frame["dice"]}


SOURCES = {
    "a sheet for each metric": lambda tmp: saved(tmp, "a.xlsx", lambda path: sheets(path, by_metric())),
    "a sheet for each structure": lambda tmp: saved(
        tmp,
        "a.xlsx",
        lambda path: sheets(
            path, {name: own.drop(columns="structure") for name, own in long_frame().groupby("structure")}
        ),
    ),
    "another tool's names": lambda tmp: long_frame().assign(case=lambda frame: "case_" + frame.case + "_pred.nii.gz"),
    "frame": lambda tmp: long_frame(),
    "frame with two levels": lambda tmp: long_frame().pivot(index="case", columns="structure"),
    "long": lambda tmp: saved(tmp, "a.csv", long_frame().to_csv),
    "longer": lambda tmp: saved(tmp, "a.csv", long_frame().melt(["case", "structure"], var_name="Metric").to_csv),
    "wide": lambda tmp: saved(tmp, "a.CSV", wide_frame().to_csv),
    "workbook": lambda tmp: saved(tmp, "a.xlsx", lambda path: wide_frame().rename(int).to_excel(path, startrow=2)),
    "European Excel": lambda tmp: saved(
        tmp,
        "a.csv",
        lambda path: wide_frame().to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    ),
    "percent": lambda tmp: long_frame().assign(dice=lambda frame: 100 * frame.dice),
    "percent signs": lambda tmp: long_frame().assign(dice=lambda frame: (100 * frame.dice).astype(str) + " %"),
    "percent in headings only": lambda tmp: long_frame().rename(columns={"dice": "DSC (%)", "hd95": "95% HD (mm)"}),
    "paths": lambda tmp: long_frame().assign(case=lambda frame: "C:\\data\\" + frame.case + ".nii.gz"),
    "distance 0 for a miss": lambda tmp: long_frame().replace(float("inf"), 0),
    "results.csv": lambda tmp: made_run({"x": THEIRS}, folder=tmp / "run").folder / "results.csv",
}


@pytest.mark.parametrize("form", SOURCES)
def test_every_form_gives_the_comparison_of_one_run(tmp_path, form):
    imported = segscore.compare(made_run({"ours": OURS}), {"theirs": SOURCES[form](tmp_path)}, metrics="dice hd95")
    measured = segscore.compare(made_run({"ours": OURS, "theirs": THEIRS}), metrics="dice hd95")
    pd.testing.assert_frame_equal(imported.to_frame(), measured.to_frame())
    pd.testing.assert_frame_equal(*(own.summary().drop(columns="pooled_dice") for own in (imported, measured)))
    assert "theirs†" in imported.markdown("main") and "convention that is unknown" in imported.methods_paragraph()


@pytest.mark.parametrize("gap", ["no row", "blank"])
def test_what_a_file_leaves_out_is_a_failure(gap):
    run = made_run({"ours": {"s": [(0.9, 1), (0.9, 1), "absent", "absent"]}})
    frame = pd.DataFrame({"case": [0, 1, 2, 3], "dice": [0.6, nan, nan, 1]})
    result = segscore.compare(run, {"theirs": frame if gap == "blank" else frame.dropna()})
    row = row_of(result.comparison.summary, method="theirs", metric="dice")
    assert (row["error"], row["absent"], row["mean"]) == (2, 1, pytest.approx(0.2))
    [finding] = result.findings
    assert finding.severity == "warning" and "lacks a score in 2 rows" in finding.message


def test_a_metric_that_a_file_lacks_is_left_to_the_other_methods():
    both = {"a": OURS, "b": THEIRS}
    result = segscore.compare(made_run(both), {"c": long_frame().drop(columns="hd95")})
    alone = segscore.compare(made_run(both))
    assert set(result.table().xs("c†", level="Method")["HD95 (mm)"]) == {"n/a"}
    for part in ("to_frame", "ranking"):
        ours, theirs = (
            getattr(own, part)().query("metric == 'hd95'").reset_index(drop=True) for own in (result, alone)
        )
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs)
    assert [metric.name for metric in result.rules.metrics] == ["dice"]


def test_nnunets_summary(tmp_path, command):
    made_run(
        {"ours": {"1": [(0.9, 1)] * 3, "both": [(0.8, 1), "absent", "absent"]}},
        folder=tmp_path,
        labels=["1", "both=1+2"],
    )

    def entry(case, first, second, predicted):
        numbers = {"1": (first, 9), "(1, 2)": (second, predicted)}
        metrics = {key: {"Dice": dice, "IoU": dice / (2 - dice), "n_pred": n} for key, (dice, n) in numbers.items()}
        return {"reference_file": f"/gt/{case}.nii.gz", "prediction_file": f"/out/{case}.nii.gz", "metrics": metrics}

    entries = [entry("000", 0.5, 0.6, 9), entry("001", 0.6, nan, 0), entry("002", 0.7, 0.0, 3)]
    (tmp_path / "summary.json").write_text(json.dumps({"metric_per_case": entries}))
    status, out, error = command(
        "compare", tmp_path, f"nnU-Net={tmp_path / 'summary.json'}", "--show", "main", "--format", "json"
    )
    rows = {row["structure"]: row for row in json.loads(out) if (row["method"], row["metric"]) == ("nnU-Net", "dice")}
    assert status == 0 and "warning" not in error and rows["1"]["mean"] == pytest.approx(0.6)
    assert [rows["both"][column] for column in ("mean", "absent", "spurious")] == [0.3, 1, 1]


def test_a_file_may_hold_several_methods_and_seeds():
    frame = pd.concat(long_frame().assign(model=model, seed=seed) for model in ("x", "ours") for seed in (1, 2))
    result = segscore.compare(made_run({"ours": OURS}), {"file": frame})
    assert result.comparison.cube.methods == ["ours", "x", "file/ours"] and set(result.spread().seeds) == {2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,dice_liver\n000,0.9", "no score of left kidney"),
        ("case,liver,left_kidney\n000,0.9,0.9", "does not say which metric"),
        ("case,dice_liver,dice_left_kidney\npatient7,0.9,0.9", "none of the run's cases"),
        ("case,dice_liver,dice_left_kidney\n000,0.9,-1", "line 2: Dice cannot be -1"),
        ("case,dice_liver,dice_left_kidney\n000,0.9,90\n001,0.9,0.9", "Dice cannot be 90"),
        ("case,dice_liver,dice_left_kidney\n000,0.9,good", "'good' is not a number"),
        ("case;hd95_liver;hd95_left_kidney\n000;1,250;3", "comma of 1,250 is ambiguous"),
        ("case,dice_liver,dice_left_kidney\n000,0.9,0.9\n0,0.8,0.9", "line 3: liver of 000 already has another"),
    ],
)
def test_refusals(tmp_path, text, cause):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(segscore.InputError, match=cause):
        segscore.compare(made_run({"ours": OURS}), tmp_path / "theirs.csv")


def test_sheets_that_nothing_tells_apart_are_refused(tmp_path):
    sheets(tmp_path / "a.xlsx", {"old": wide_frame(), "final": wide_frame()})
    with pytest.raises(segscore.InputError, match="sheets old and final"):
        segscore.compare(made_run({"ours": OURS}), tmp_path / "a.xlsx")


def test_a_seed_without_a_metric_has_failed_in_it():
    seeds = pd.concat([long_frame().assign(seed=1), long_frame().assign(seed=2, dice=nan)])
    result = segscore.compare(made_run({"ours": OURS}), {"theirs": seeds})
    mean = row_of(result.comparison.summary, method="theirs", structure="liver", metric="dice")["mean"]
    assert mean == pytest.approx(long_frame().query("structure == 'liver'").dice.mean() / 2)
    assert [finding.code for finding in result.findings] == ["scores-missing"]


@pytest.mark.parametrize("written", [1, 100])
def test_two_empty_masks_among_percentages(written):
    run = made_run({"ours": {"liver": [(0.9, 1), (0.8, 2), "absent"]}})
    theirs = pd.DataFrame({"case": ["000", "001", "002"], "dice": [70, 90, written]})
    row = segscore.compare(run, {"theirs": theirs}).summary().query("method == 'theirs' and metric == 'dice'")
    assert (row["mean"].item(), row["absent"].item()) == (pytest.approx(0.8), 1)
