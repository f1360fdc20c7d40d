import json

import numpy as np
import pytest
from format_support import (
    organs,
    save,
    statuses,
)
from hypothesis import given
from hypothesis import strategies as st
from support import csv_rows

import segscore
from segscore import InputError
from segscore.base.text_table import read_text_table
from segscore.readers.name_files import read_aliases, read_names

NAMES = {"liver": 1, "left kidney": 2}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dataset.json", '{"name": "x", "labels": {"background": 0, "liver": 1, "left kidney": 2}}'),
        ("v1.json", '{"labels": {"0": "background", "1": "liver", "2": "left kidney"}}'),
        ("plain.json", '{"liver": "1", "left kidney": [2]}'),
        (
            "snap.txt",
            '# ITK-SnAP\n 0 0 0 0 0 0 0 "Clear Label"\n 1 255 0 0 0.5 1 1 "liver"\n2 0 9 0 1 1 1 "left kidney"',
        ),
        ("slicer.ctbl", "# Color table\n0 Background 0 0 0 0\n1 liver 221 130 101 255\n2 left kidney 1 2 3 255\n"),
        ("slicer.csv", "LabelValue,Name,Color_R,Color_G\n1,liver,3,4\n2,left kidney,5,6"),
        ("list.txt", "1: liver\n2 left kidney\n"),
        ("a.csv", "label,name\n1,liver\n2,left kidney\n"),
        ("a.csv", "\ufeffOur labels, 2024\r\n\r\n;ID;LABEL\r\n;1,0; liver \r\n;;\r\n;2.00E+00;left kidney\r\n"),
        ("a.csv", "Labels\nliver\t1\nleft kidney\t2"),
        ("a.csv", "Nummer;Bezeichnung\n1;liver\n2;left kidney"),
        ("a.csv", "label name\n1 liver\n2 left kidney"),
    ],
)
def test_every_kind_of_name_file(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_names(tmp_path / name) == (NAMES, None)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"label,name\n1,liver\n1,spleen", "label 1 is both"),
        ("a.csv", b"label,name\n1,liver\n2,Liver", "given twice"),
        ("a.csv", b"label,name\n1,liver\n2,b\n3,c\n1.5,d", "line 5"),
        ("a.csv", b"label,name\n1,kidney, left", "more cells than the header"),
        ("a.csv", "label,name\n1,Größe".encode("cp1252"), "UTF-8"),
        ("a.csv", "label,name\n1,liver".encode("utf-16-le"), "UTF-8"),
        ("a.csv", b"", "is empty"),
        ("a.csv", b"label,name\n#N/A,a\n2,b\n3,c", "line 2"),
        ("a.csv", b"label;name\n1;a\n2;b\n3.000;c", "line 4"),
        ("a.json", b'{"labels": {"a": 1, "a": 2}}', "given twice"),
        ("a.json", b'{"labels": {"a": -1}}', "whole numbers"),
        ("a.json", b'{"labels": ', "not valid JSON"),
        ("a.json", b"[1]", "no table of labels"),
        ("a.txt", b"1 a 1 2 3 4\n2 b 1 2 3 4\n3 c 1 2", "'3 c 1 2' is not a label"),
    ],
)
def test_unclear_name_files_are_refused(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_names(tmp_path / name)


def test_alias_tables(tmp_path):
    path = tmp_path / "aliases.csv"
    path.write_text("Aliases\nName;Alias\nLiver;Leber\n\nLiver;Foie\n")
    assert read_aliases(path) == {"Leber": "Liver", "Foie": "Liver"}
    for text, cause in {
        "Leber,Liver": "no header",
        "alias,name\na,b\nA,c": "both",
        "alias,name\na,b\nb,c": "final",
    }.items():
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_aliases(path)


def test_a_table_keeps_text_as_text(tmp_path):
    (path := tmp_path / "cases.csv").write_text('Case\n\nCASE ID|Site\n007|"a|b, c"\nCASE ID|Site\n010\n')
    table = read_text_table(path, ["case", "case_id"])
    assert (table.column("case", "case_id"), table.column("site"), table.column("age")) == (0, 1, None)
    assert table.lines == ((4, ("007", "a|b, c")), (6, ("010", "")))


WORDS = [
    "label",
    "name",
    "alias",
    "1",
    "2",
    "+",
    "liver",
    ",",
    ";",
    "\t",
    "\n",
    "\n",
    " ",
    '"',
    "#",
    "{",
    "}",
    ":",
    "²",
    "9" * 5000,
]


@given(st.lists(st.sampled_from(WORDS), max_size=30), st.sampled_from([".csv", ".json"]))
def test_any_text_is_read_or_refused(tmp_path_factory, words, ending):
    (path := tmp_path_factory.mktemp("text") / f"a{ending}").write_text("".join(words), encoding="utf-8")
    for read in (read_names, read_aliases):
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error)


@pytest.fixture
def nnunet(tmp_path):
    """The folders as nnU-Net leaves them: regions, an ignore label and saved probabilities."""
    reference = np.where(organs() == 4, 3, organs())
    save(tmp_path / "labelsTs" / "case_001.nii.gz", reference)
    save(tmp_path / "predicted" / "case_001.nii.gz", np.where(reference == 3, 1, reference))
    np.savez(tmp_path / "predicted" / "case_001.npz", probabilities=np.zeros((2, 3, 4, 5)))
    (tmp_path / "predicted" / "case_001.pkl").write_bytes(b"not read")
    labels = {"background": 0, "whole tumour": [1, 2], "core": 2, "ignore": 3}
    (tmp_path / "predicted" / "dataset.json").write_text(json.dumps({"labels": labels, "regions_class_order": [1, 2]}))
    return tmp_path


@pytest.mark.parametrize("given_names", [True, False])
def test_nnunet_regions_and_the_ignore_label(nnunet, command, given_names):
    names = ["--names", nnunet / "predicted" / "dataset.json"] * given_names
    words = [
        "evaluate",
        nnunet / "labelsTs",
        nnunet / "predicted",
        "--format",
        "csv",
        "--no-report",
        "-o",
        nnunet / "run",
    ]
    status, printed, _ = command(*words, *names)
    assert status == 0
    assert {row["structure"]: float(row["dice"]) for row in csv_rows(printed)} == {"core": 1, "whole tumour": 1}
    reading = segscore.load_run(nnunet / "run").protocol.reading
    assert (reading.names, reading.ignore_label) == ({"whole tumour": (1, 2), "core": 2}, 3)


def test_the_references_dataset_file_comes_first(nnunet):
    (nnunet / "dataset.json").write_text('{"labels": {"liver": 1}}')
    run = segscore.evaluate_cohort(nnunet / "labelsTs", nnunet / "predicted")
    assert run.results.names("structure") == ["liver", "2", "3"]


def test_labels_reach_the_numbers_inside_a_region(nnunet):
    pair = (nnunet / folder / "case_001.nii.gz" for folder in ("labelsTs", "predicted"))
    found = statuses(*pair, names=nnunet / "predicted" / "dataset.json", labels=[1, "Whole_Tumour"])
    assert found == {"1": "ok", "whole tumour": "ok"}
