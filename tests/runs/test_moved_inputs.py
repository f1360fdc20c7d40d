"""A run finds its inputs however their paths were typed, and after it has moved with them."""

import json
import shutil
from pathlib import Path

import pytest
from dicom_support import Scan, square
from report_inputs import cohort, lopsided_pair
from support import needs_links

from segscore.runs import run_cases

EVALUATE = ("evaluate", "clinical", "auto", "-o", "out/run")


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    for case in "ab":
        scan = Scan()
        scan.save_series(folder / "clinical" / case)
        for side, half in ("clinical", 2.5), ("auto", 3.5):
            scan.save_rtstruct(folder / side / case / "RS.dcm", {"Cord": [square((6, 7), half, k) for k in (2, 3, 4)]})
    monkeypatch.chdir(folder)
    return folder


def page(run="out/run"):
    return Path(run, "report.html").read_bytes()


@pytest.mark.parametrize("prefix", ["", "../project/", "../link/"])
@pytest.mark.parametrize("image", [(), ("--image", "clinical")])
@needs_links
def test_a_run_of_dicom_on_relative_paths_gives_the_same_report_again(project, command, monkeypatch, prefix, image):
    (project.parent / "link").symlink_to(project)
    assert command("evaluate", f"{prefix}clinical", f"{prefix}auto", *image, "-o", "out/run")[0] == 0
    first = page()
    monkeypatch.chdir(project.parent)
    assert command("report", "project/out/run")[::2] == (0, "")
    assert page("project/out/run") == first and b"pictures of 2 structures" in first


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_that_has_moved_keeps_working(project, command, monkeypatch, carry):
    command(*EVALUATE)
    first = page()
    monkeypatch.chdir(carry(project, project.parent / "deeper" / "renamed"))
    assert command("report", "out/run")[::2] == (0, "") and page() == first
    assert "on other inputs" in command("evaluate", "auto", "clinical", "-o", "out/run")[2]
    monkeypatch.setattr(run_cases, "score_case", None)
    assert command(*EVALUATE)[0] == 0


def test_a_project_of_format_1_that_has_moved_keeps_working(project, command, monkeypatch):
    command(*EVALUATE)
    shutil.rmtree("out/run/.segscore")
    (key,) = Path("out/segscore-keys").iterdir()
    local, record = (json.loads(path.read_text()) for path in (key, Path("out/run/run.json")))
    del local["folder"], local["patients"]
    key.unlink()
    for facts in record["cases"].values():  # it listed the slices of a relative path twice
        facts["checksums"]["reference"] += facts["checksums"]["reference"][1:]
    Path("out/run/inputs.local.json").write_text(json.dumps(local))
    Path("out/run/run.json").write_text(json.dumps(record | {"format_version": 1}))
    monkeypatch.chdir(project.rename(project.with_name("renamed")))
    assert command("report", "out/run")[::2] == (0, "")
    assert command(*EVALUATE)[0] == 0
    assert "clinical" not in Path("out/run/inputs.local.json").read_text()


def test_a_run_that_moves_alone_beside_other_files_of_those_names_keeps_its_own(tmp_path, command):
    reference, predictions = cohort(tmp_path / "first", ["a", "b"], shape=(36, 30))
    cohort(tmp_path / "second", ["b", "a"], shape=(36, 30))
    command("evaluate", reference, *predictions.values(), "-o", tmp_path / "first/run")
    moved = shutil.move(tmp_path / "first/run", tmp_path / "second/run")
    assert command("report", moved)[::2] == (0, "")


@pytest.mark.parametrize("lost", ["auto/a/RS.dcm", "clinical/b/IM0", "out/run/inputs.local.json"])
def test_a_report_is_not_replaced_by_one_with_fewer_pictures(project, command, lost):
    command(*EVALUATE)
    first = page()
    Path(lost).unlink()
    status, _, said = command("report", "out/run")
    assert (status, page()) == (2, first) and "cannot be made again" in said
    assert command("report", "out/run", "--output", "other.html")[0] == 0
    assert command("report", "out/run", "--overwrite")[0] == command("report", "out/run")[0] == 0
    assert page() != first


def test_a_report_keeps_the_scans_that_were_added_to_it(tmp_path, command):
    reference, prediction, scan = lopsided_pair(tmp_path)
    evaluate = "evaluate", reference, prediction, "-o", tmp_path / "run"
    command(*evaluate)
    command("report", tmp_path / "run", "--image", scan)
    with_scan = page(tmp_path / "run")
    assert (command(*evaluate)[0], command("report", tmp_path / "run")[0]) == (0, 2)
    assert page(tmp_path / "run") == with_scan
