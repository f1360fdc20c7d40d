"""Where nnU-Net's dataset.json is found, and whose file counts."""

import json

import nibabel
import numpy as np
import pytest
from support import needs_links, save_nifti

import segscore

MASK = np.pad(np.ones((3, 3, 3), np.uint8), 2)


@pytest.mark.parametrize("file", ["c0.nii.gz", "c0/seg.nii.gz"])
@pytest.mark.parametrize("way", ["itself", "link", "link to a link", "linked folder"])
@needs_links
def test_it_is_found_for_files_and_folders_through_links_and_subfolders(tmp_path, file, way):
    labels, predicted, links = tmp_path / "raw" / "labelsTs", tmp_path / "predicted", tmp_path / "links"
    for folder in (labels, predicted):
        save_nifti(folder / file, MASK, (1, 2, 3))
    (labels.parent / "dataset.json").write_text(json.dumps({"labels": {"background": 0, "liver": 1}}))
    if way == "link to a link":
        (labels / file).symlink_to((labels / file).rename(tmp_path / "stored.nii.gz"))
    if way == "linked folder":
        links.symlink_to(labels)
    else:
        (links / file).parent.mkdir(parents=True)
        (links / file).symlink_to(labels / file)
    reference = labels if way == "itself" else links
    assert segscore.evaluate(reference / file, predicted / file).results.names("structure") == ["liver"]
    assert segscore.evaluate_cohort(reference, predicted).results.names("structure") == ["liver"]


PLAIN = {"background": 0, "kidney": 1, "tumour": 2}
RULES = [{"kidney": 1, "ignore": 2}, {"kidney": [1, 2], "tumour": 2}]


@pytest.fixture
def folders(tmp_path):
    """The first method calls the tumour kidney, which both regions and an ignore label would hide."""
    reference = MASK.copy()
    reference[2] *= 2
    for name, voxels in {"labels": reference, "first": MASK, "second": reference}.items():
        save_nifti(tmp_path / name / "c0.nii.gz", voxels, (1, 2, 3))
    return tmp_path / "labels", tmp_path / "first", tmp_path / "second"


def declare(folder, labels):
    (folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    return folder / "dataset.json"


def dice_of_first(reference, *methods, **options):
    rows = segscore.evaluate_cohort(reference, methods, metrics="dice", **options).to_frame().query("method == 'first'")
    return dict(zip(rows["structure"], rows["dice"], strict=True))


@pytest.mark.parametrize("rules", RULES)
def test_one_methods_rules_reach_another_only_if_they_are_given(folders, rules):
    file = declare(folders[2], rules)
    with pytest.raises(segscore.InputError, match=r"second.dataset\.json could change the scores of first"):
        dice_of_first(*folders)
    assert dice_of_first(*folders, names=file)["kidney"] == 1
    assert dice_of_first(*folders, names=PLAIN) == {"kidney": 0.8, "tumour": 0}
    declare(folders[1], rules)
    assert dice_of_first(*folders) == dice_of_first(*folders[:2]) == dice_of_first(*folders, names=file)


@pytest.mark.parametrize("rules", RULES)
def test_another_method_does_not_undo_the_references_rules(folders, rules):
    declare(folders[0], rules)
    declare(folders[2], PLAIN)
    assert dice_of_first(*folders) == dice_of_first(*folders[:2])
    assert dice_of_first(*folders)["kidney"] == 1


def test_plain_names_hold_for_all_methods_unless_two_disagree(folders):
    declare(folders[2], PLAIN)
    assert dice_of_first(*folders) == {"kidney": 0.8, "tumour": 0}
    declare(folders[1], {"liver": 1})
    assert dice_of_first(*folders) == {"1": 0.8, "2": 0}
    assert "name the labels differently" in segscore.evaluate_cohort(folders[0], folders[1:]).findings[0].message


@pytest.mark.parametrize("named", ["labels", "first"])
def test_plain_names_are_not_forced_on_masks_with_names_of_their_own(folders, named):
    folder = folders[0].parent / named
    voxels = np.asarray(nibabel.load(folder / "c0.nii.gz").dataobj)
    (folder / "c0.nii.gz").unlink()
    save_nifti(folder / "c0" / "Niere.nii.gz", voxels > 0, (1, 2, 3))
    declare(folders[2], PLAIN)
    with pytest.raises(segscore.InputError, match="names of their own"):
        dice_of_first(*folders)


def test_other_names_do_not_drop_the_ignore_label(folders):
    declare(folders[0], RULES[0])
    with pytest.raises(segscore.InputError, match="ignore_label=2"):
        dice_of_first(*folders, names={"Niere": 1})
    assert dice_of_first(*folders, names={"Niere": 1}, ignore_label=2) == {"Niere": 1}
    assert dice_of_first(*folders, names={"Niere": 1, "Rest": 2}) == {"Niere": 0.8, "Rest": 0}


def test_an_added_methods_file_leaves_the_runs_settings_alone(folders, tmp_path):
    reference, first, second = folders
    saved = {"output": tmp_path / "run", "report": False}
    alone = dice_of_first(reference, first, **saved)
    declare(second, RULES[0])
    with pytest.raises(segscore.InputError, match="ignore_label=2"):
        dice_of_first(reference, second, add=True, **saved)
    declare(second, PLAIN)
    assert dice_of_first(reference, second, add=True, **saved) == alone
    assert dice_of_first(reference, second, add=True, ignore_label=2, overwrite=True, **saved) == {"1": 1}


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_method_that_numbers_the_labels_otherwise_is_named(folders, tmp_path, order):
    declare(folders[0], PLAIN)
    declare(folders[2], {"kidney": 2, "tumour": 1})
    saved = {"output": tmp_path / "run", "report": False}
    segscore.evaluate_cohort(folders[0], folders[order[0]], **saved)
    run = segscore.evaluate_cohort(folders[0], folders[order[1]], add=True, **saved)
    assert any("of second has other numbers for kidney and tumour" in finding.message for finding in run.findings)


def test_a_label_that_is_asked_for_is_not_ignored(folders):
    declare(folders[1], RULES[0])
    assert dice_of_first(*folders[:2], labels={"kidney": 1, "tumour": 2}) == {"kidney": 0.8, "tumour": 0}
