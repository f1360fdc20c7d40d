"""`--names tg263`, and the table of aliases that `check` proposes."""

import numpy as np
import pytest
from dicom_support import PATIENT, Scan, square
from format_support import codes, rows_of, save, save_named
from support import csv_rows

import segscore
from segscore import InputError

CLINIC = {"Lt Parotid": 1, "Mandible": 2, "Cord": 3}
VENDOR = {"Glnd_Parotid_L": 1, "bone_mandible": 2, "SpinalCord": 3}
VOXELS = np.zeros((8, 8, 24), np.uint8)
for label in range(1, 6):
    VOXELS[2:6, 2:6, 4 * label : 4 * label + 3] = label


@pytest.fixture
def named(tmp_path):
    files = (tmp_path / f"named{number}.seg.nrrd" for number in range(20))
    return lambda names: save_named(next(files), VOXELS, names)


def outcome(reference, prediction, **options):
    rows = rows_of(reference, prediction, **options)
    return {name: row["dice"] if row["status"] == "ok" else row["status"] for name, row in rows.items()}


def test_spellings_meet_under_the_standard_name(named, tmp_path):
    clinic, expected = named(CLINIC), {"Parotid_L": 1, "Bone_Mandible": 1, "SpinalCord": 1}
    assert outcome(clinic, named(VENDOR), names="tg263") == expected
    assert outcome(clinic, named(VENDOR), names="TG-263", labels="Parotid_L") == {"Parotid_L": 1}
    plain = save(tmp_path / "plain.nii", np.where(VOXELS < 4, VOXELS, 0))
    assert outcome(clinic, plain, names=["parotid_gland_left=1", "tg263", "mandible=2", "spinal_cord=3"]) == expected


@pytest.mark.parametrize(
    ("aliases", "expected"),
    [
        (["Cord=SpinalCanal"], {"SpinalCanal": "missed"}),
        (["Cord=Cord"], {"Cord": "missed"}),
        (["SpinalCord=Myelon"], {"Myelon": 1}),
        (["SpinalCord=Cord"], {"Cord": 1}),
        (["Cord=spinal cord"], {"SpinalCord": 1}),
    ],
)
def test_the_users_aliases_win(named, aliases, expected):
    found = outcome(named({"Cord": 3}), named({"SpinalCord": 3}), names="tg263", aliases=aliases)
    assert {name: status for name, status in found.items() if status != "unpaired"} == expected


@pytest.mark.parametrize("rival", ["SpinalCord", "Myelon", "CORD"])
def test_two_drawn_spellings_are_an_error_of_that_organ_alone(named, rival):
    clinic, vendor = named(CLINIC | {rival: 4}), named(VENDOR)
    result = segscore.evaluate(clinic, vendor, names="tg263")
    assert [row["status"] for row in result.results.rows] == ["ok", "ok", "bad-reference"]
    assert "same-name" not in codes(result)


def test_the_advised_alias_resolves_a_clash_and_an_empty_structure_yields(named):
    clinic, vendor = named(CLINIC | {"Myelon": 4}), named(VENDOR)
    assert any(
        "aliases='Myelon=Myelon'" in f.message for f in segscore.evaluate(clinic, vendor, names="tg263").findings
    )
    assert outcome(clinic, vendor, names="tg263", aliases="Myelon=Myelon")["SpinalCord"] == 1
    assert outcome(named({"SpinalCord": 9} | CLINIC), vendor, names="tg263")["SpinalCord"] == 1


def test_two_unions_of_one_organ_are_refused():
    with pytest.raises(InputError, match="all spellings of 'Lungs'"):
        segscore.dice(VOXELS, VOXELS, names=["tg263", "lung total=1+2", "both lungs=3+4"])


def test_nothing_uncertain_takes_effect_until_it_is_accepted(named, tmp_path):
    clinic = named(CLINIC | {"Tumour bed": 4, "Cochlea": 5})
    vendor = named({"Parotid_L_AI": 1, "bone_mandible": 2, "SpinalCord": 3, "tumor bed": 4, "zRing": 5})
    table = tmp_path / "aliases.csv"
    segscore.check(clinic, vendor, names="tg263", write_aliases=table)
    text = table.read_text(encoding="utf-8-sig")
    assert {row["alias"]: (row["name"], row["accept"]) for row in csv_rows(text)} == {
        "Parotid_L_AI": ("Parotid_L", "no"),
        "tumor bed": ("Tumour bed", "no"),
        "Cochlea": ("", ""),
        "Tumour bed": ("", ""),
        "Lt Parotid": ("Parotid_L", "yes"),
        "Mandible": ("Bone_Mandible", "yes"),
        "Cord": ("SpinalCord", "yes"),
    }
    unreviewed = outcome(clinic, vendor, aliases=table)
    assert unreviewed == outcome(clinic, vendor, names="tg263")
    assert (unreviewed["Parotid_L"], unreviewed["SpinalCord"]) == ("missed", 1)

    table.write_text(text.replace(",no,", ",Yes,").replace("SpinalCord,yes", "SpinalCord,no"), encoding="utf-8")
    reviewed = outcome(clinic, vendor, names="tg263", aliases=table)
    assert (reviewed["Parotid_L"], reviewed["Tumour bed"], reviewed["Cord"]) == (1, 1, "missed")
    with pytest.raises(InputError, match="was edited"):
        segscore.check(clinic, vendor, write_aliases=table)

    again = tmp_path / "again.csv"
    segscore.check(clinic, vendor, names="tg263", aliases=table, write_aliases=again)
    assert outcome(clinic, vendor, names="tg263", aliases=again) == reviewed


def test_without_the_nomenclature_the_references_spellings_are_kept(named, tmp_path):
    clinic, vendor, table = named(CLINIC), named(VENDOR), tmp_path / "aliases.csv"
    segscore.check(clinic, vendor, write_aliases=table)
    assert outcome(clinic, vendor, aliases=table) == dict.fromkeys(CLINIC, 1)


@pytest.mark.parametrize("answer", ["maybe", ""])
def test_an_unclear_answer_is_refused(tmp_path, answer):
    (table := tmp_path / "aliases.csv").write_text(f"alias,name,accept\nLeber,Liver,{answer}\n")
    with pytest.raises(InputError, match=r"line 2: .* Write yes or no"):
        segscore.dice(VOXELS, VOXELS, aliases=table)


def test_a_name_is_listed_without_the_patients_id(tmp_path):
    scan, contours = Scan(), [square((7, 7), 2.5, k) for k in (3, 4, 5)]
    scan.save_series(tmp_path / "clinic")
    rois = {"Lt Parotid": contours, f"Cord {PATIENT['PatientID']}": contours, "Rt Parotid": []}
    structures = scan.save_rtstruct(tmp_path / "clinic" / "RS.dcm", rois)
    segscore.check(structures, names="tg263", write_aliases=tmp_path / "aliases.csv")
    listed = csv_rows((tmp_path / "aliases.csv").read_text("utf-8-sig"))
    assert [row["alias"] for row in listed] == ["Cord id1", "Lt Parotid"]


@pytest.mark.parametrize("labels", [None, "Liver"])
@pytest.mark.parametrize(("neighbour", "landmark"), [("Ring 1cm", "Heart"), ("zygoma", "zygoma")])
def test_a_helper_is_no_landmark(tmp_path, neighbour, landmark, labels):
    names, shifted = {"Liver": 1, neighbour: 2, "Heart": 3}, VOXELS.copy()
    shifted[2:6, 2:6, :4] = 1
    reference = save_named(tmp_path / "a.seg.nrrd", VOXELS, names)
    prediction = save_named(tmp_path / "b.seg.nrrd", shifted, names)
    result = segscore.evaluate(reference, prediction, labels=labels, hotspots=True)
    assert [row["near"] for row in result.details["hotspots"].rows] == [landmark]
