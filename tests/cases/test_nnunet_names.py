"""Where nnU-Net's dataset.json is found, and whose file counts."""

import json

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
    with pytest.raises(segscore.InputError, match=r"second.dataset\.json has .* not every method"):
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
