"""Labels are never merged, dropped or renumbered silently."""

import numpy as np
import pytest
from format_support import (
    codes,
    organs,
    rows_of,
    save,
    save_named,
    save_segments,
    statuses,
)
from support import SPACING

import segscore
from segscore import InputError
from segscore.base.names import name_key, near_name

NAMES = {"Liver": 1, "Kidney_L": 2, "Kidney_R": 4}


@pytest.fixture
def named(tmp_path):
    files = (tmp_path / f"named{number}.seg.nrrd" for number in range(9))
    return lambda names, voxels=None: save_named(next(files), organs() if voxels is None else voxels, names)


@pytest.fixture
def plain(tmp_path):
    files = (tmp_path / f"plain{number}.nii" for number in range(9))
    return lambda numbers=(0, 1, 2, 0, 4): save(next(files), np.array(numbers, np.uint8)[organs()])


def dice(reference, prediction, **options):
    return {name: row["dice"] for name, row in rows_of(reference, prediction, **options).items()}


def cohort(tmp_path, *cases, **options):
    """Statuses by case and structure. Each case is a pair of (path) -> file functions or of arrays."""
    for number, pair in enumerate(cases):
        for folder, side in zip(("reference", "model"), pair, strict=True):
            if isinstance(side, dict):
                save_named(tmp_path / folder / f"c{number}.seg.nrrd", organs(), side)
            elif side is not None:
                save(tmp_path / folder / f"c{number}.nii", side.astype(np.uint8))
    run = segscore.evaluate_cohort(tmp_path / "reference", tmp_path / "model", **options)
    return {f"{row['case']} {row['structure']}": row["status"] for row in run.results.rows}


def test_names_match_and_never_numbers(named):
    renumbered = named({"KIDNEY R": (4, 1), "liver": (1, 2), "kidney-l": (2, 4)})
    rows = rows_of(named(NAMES), renumbered)
    assert [(name, row["label"], row["dice"]) for name, row in rows.items()] == [(n, k, 1) for n, k in NAMES.items()]


def test_a_name_that_no_reference_declares_is_unpaired(tmp_path):
    found = cohort(tmp_path, ({"Liver": 1}, NAMES), ({"Liver": 1, "Kidney_L": 9}, {"Liver": 1}))
    assert found == {
        "c0 Liver": "ok", "c0 Kidney_L": "spurious", "c0 Kidney_R": "unpaired",
        "c1 Liver": "ok", "c1 Kidney_L": "absent", "c1 Kidney_R": "unpaired",
    }  # fmt: skip


def test_a_selection_does_not_make_a_declared_name_unpaired(tmp_path):
    found = cohort(tmp_path, ({"Liver": 1}, NAMES), (NAMES, NAMES), labels="left=Kidney_L")
    assert found == {"c0 left": "spurious", "c1 left": "ok"}


def test_near_names_are_suggested_and_aliases_apply_them(named):
    reference, prediction = named(NAMES), named({"Liver": 1, "Lt kidneys": 2})
    result = segscore.evaluate(reference, prediction)
    assert statuses(reference, prediction) == {
        "Liver": "ok",
        "Kidney_L": "missed",
        "Kidney_R": "missed",
        "Lt kidneys": "unpaired",
    }
    assert ["aliases='Lt kidneys=Kidney_L'" in f.message for f in result.findings if f.code == "near-name"] == [True]
    assert dice(reference, prediction, aliases=["LT_KIDNEYS=Kidney_L"]) == {"Liver": 1, "Kidney_L": 1, "Kidney_R": 0}


@pytest.mark.parametrize(
    ("name", "other", "is_near"),
    [
        ("Parotid_L", "left parotid", True),
        ("FemoralHeadRt", "Femoral Head R", True),
        ("Oesophagus", "Esophagus", True),
        ("Parotid_L", "Parotid_R", False),
        ("Lung", "Lung_L", False),
        ("rib_left_11", "rib_left_12", False),
        ("Liver", "Spleen", False),
    ],
)
def test_near_names_keep_sides_and_numbers(name, other, is_near):
    assert (near_name(name, [other]) == other) == is_near


def test_separators_between_digits_matter():
    assert name_key("PTV 54/60") == name_key("ptv_54_60") != name_key("PTV5460")
    assert name_key("-1") != name_key("1")


def test_structures_that_share_a_name(tmp_path, named):
    lesions = [("Lesion", 0, label, organs() == label) for label in (1, 2)]
    twice, whole = save_segments(tmp_path / "twice.seg.nrrd", lesions), named({"Lesion": 1}, np.isin(organs(), (1, 2)))
    assert dice(twice, whole) == {"Lesion": 1}
    assert "same-name" in codes(segscore.evaluate(twice, whole))
    assert dice(twice, twice, labels=["1:1", "2:2"]) == {"Lesion (1)": 1, "Lesion (2)": 1}
    for name, other, aliases in (("PTV_1", "ptv1", {}), ("Heart", "Cor", {"Cor": "Heart"})):
        found = statuses(named({name: 1, "Lung": 4}), named({name: 1, other: 2, "Lung": 4}), aliases=aliases)
        assert found == {name: "error", "Lung": "ok"}


def test_one_side_has_names_and_the_same_numbers(named, plain):
    assert dice(named(NAMES), plain()) == dice(plain(), named(NAMES)) == dict.fromkeys(NAMES, 1)
    assert statuses(named(NAMES | {"Spleen": 9}), plain())["Spleen"] == "absent"


def test_a_lone_structure_matches_a_lone_structure(named, plain):
    lone, binary = named({"Spleen": (9, 1), "Kidney_L": (2, 7)}), plain((0, 0, 1, 0, 0))
    assert statuses(lone, binary) == statuses(binary, lone) == {"Kidney_L": "ok", "Spleen": "absent"}


def test_an_empty_side_needs_no_numbers(named, plain):
    assert statuses(named(NAMES), plain([0] * 5)) == dict.fromkeys(NAMES, "missed")
    assert statuses(plain([0] * 5), named(NAMES)) == dict.fromkeys(NAMES, "spurious")
    assert statuses(plain(), named({"Spleen": 9})) == dict.fromkeys("124", "missed")


def test_otherwise_labels_must_say_what_is_meant(named, plain):
    names, numbers = named(NAMES), plain((0, 6, 2, 0, 0))
    for pair in ((names, numbers), (numbers, names)):
        for labels in (None, "Liver"):
            with pytest.raises(InputError, match=r"(?s)1 Liver.*labels="):
                dice(*pair, labels=labels)
        assert dice(*pair, labels=["liver=6", 2]) == {"liver": 1, "Kidney_L": 1}
        assert dice(*pair, names={"liver": 6, "Kidney_L": 2})["Kidney_L"] == 1
    assert dice(names, numbers, labels="Liver:6") == dice(numbers, names, labels="6:liver") == {"Liver": 1}


def test_labels_select_name_and_unite(plain):
    reference, prediction = plain(), plain((0, 1, 4, 0, 2))
    found = dice(reference, prediction, labels=["kidneys=2+4", "1", "left=2:4"])
    assert list(found.items()) == [("kidneys", 1), ("1", 1), ("left", 1)]
    assert dice(reference, prediction, labels={"both": [2, 4], "liver": 1}) == {"both": 1, "liver": 1}


def test_labels_take_names_or_the_references_numbers(named):
    reference, prediction = named(NAMES | {"PTV+5": 9}), named({"Liver": (1, 4), "Kidney_R": (4, 1), "Kidney_L": 2})
    assert dice(reference, prediction, labels=[1, "kidney r", "all=liver+2"]) == {"Liver": 1, "Kidney_R": 1, "all": 1}
    assert statuses(reference, prediction, labels="PTV+5") == {"PTV+5": "absent"}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["0"], "is the background"), (["1+livr"], "has a structure named 'livr'"),
     (["liver"], "has a structure named 'liver'"),
     (["1", "1"], "twice"), (["6=liver"], "name comes first"), (["a="], "Cannot understand")],
)  # fmt: skip
def test_labels_that_are_mistakes(plain, labels, cause):
    with pytest.raises(InputError, match=cause):
        dice(plain(), plain(), labels=labels)


def test_methods_with_and_without_names_share_their_rows(named, plain):
    run = segscore.evaluate_cohort(plain(), {"numbered": plain(), "named": named(NAMES)})
    assert [(row["structure"], row["dice"]) for row in run.results.rows] == [(name, 1) for name in NAMES] * 2


def test_a_failed_case_keeps_the_names_that_predictions_lend(tmp_path):
    found = cohort(tmp_path, (organs() == 1, {"Liver": 1}), (organs() == 1, None), (organs() == 1, {"Liver": 9}))
    assert found == {"c0 Liver": "ok", "c1 Liver": "error", "c2 Liver": "missed"}


BINARY = (organs() == 1).astype(np.uint8)


def test_255_means_1_in_a_binary_run(tmp_path):
    assert cohort(tmp_path, (BINARY, BINARY * 255), (BINARY * 255, BINARY)) == {"c0 1": "ok", "c1 1": "ok"}


def test_255_is_a_label_once_any_file_holds_it_beside_another(tmp_path):
    both = np.where(organs() == 2, 255, BINARY)
    found = cohort(tmp_path, (BINARY, BINARY * 255), (both, both))
    assert found == {"c0 1": "missed", "c0 255": "spurious", "c1 1": "ok", "c1 255": "ok"}


def test_255_stays_where_the_user_names_it():
    white = BINARY * 255
    assert statuses(white, white, labels=[255], spacing=SPACING) == {"255": "ok"}
    assert statuses(white, white, names={"vessel": 255}, spacing=SPACING) == {"vessel": "ok"}
    assert statuses(white, BINARY, names={"vessel": 1}, spacing=SPACING) == {"vessel": "ok"}
    assert statuses(white, organs() == 2, ignore_label=255, spacing=SPACING) == {"1": "spurious"}


@pytest.mark.parametrize("named_first", [True, False])
def test_a_name_with_a_number_overrides_equal_sets_of_labels(tmp_path, named_first):
    voxels = organs() % 4
    sides = [save_named(tmp_path / "a.seg.nrrd", voxels, {"Bladder": 1, "Rectum": 2})]
    sides.insert(named_first, save(tmp_path / "b.nii.gz", np.choose(voxels, np.uint8([0, 2, 1]))))
    rows = rows_of(*sides, labels=["Bladder=2", "Rectum=1"])
    assert [rows[name]["dice"] for name in ("Bladder", "Rectum")] == [1, 1]
    assert rows["Bladder"]["reference_volume_ml"] == pytest.approx((voxels == 1).sum() * 0.8 * 1.1 * 2.5 / 1000)
    warning = next(f.message for f in segscore.evaluate(*sides).findings if f.code == "labels-permuted")
    assert list(dice(*sides, labels=warning.split("'")[-2]).values()) == [1]


def test_labels_of_a_float_array():
    voxels = organs().astype(float)
    assert dice(voxels, voxels, spacing=SPACING, labels=np.unique(voxels)[1:]) == {"1": 1, "2": 1, "4": 1}
    with pytest.raises(InputError, match="0 is the background"):
        dice(voxels, voxels, spacing=SPACING, labels=np.unique(voxels))


@pytest.mark.parametrize(
    ("predicted", "is_suggested"),
    [({"Expanded": 1}, True), ({"Blader": 1, "Rectum": 2}, True), ({"Rectum": 2}, False), ({"Kidney_L": 1}, False)],
)
def test_a_selected_name_that_the_prediction_lacks(named, predicted, is_suggested):
    result = segscore.evaluate(named({"Bladder": 1, "Rectum": 2}), named(predicted), labels="Bladder")
    assert result.results.rows[0]["status"] == "missed"
    assert ("near-name" in codes(result)) == is_suggested


def test_one_spacing_stands_for_all_axes():
    assert rows_of(organs(), organs(1), spacing=2) == rows_of(organs(), organs(1), spacing=(2, 2, 2))
