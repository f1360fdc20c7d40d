"""Where nnU-Net's dataset.json is found."""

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
