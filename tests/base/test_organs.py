"""Only what is certain gets a standard name, and no ordinary label is taken for a helper."""

from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segscore.base.names import words_of
from segscore.base.organs.roles import is_helper, is_target
from segscore.base.organs.standard_names import proposed_name, spellings_of, standard_name
from segscore.base.organs.table import ANATOMY_WORDS, ORGANS

STANDARD = sorted({organ.format(side) for organ in ORGANS for side in "LR"})
SPELLINGS = {
    "Parotid_L": "Lt Parotid;PAROTID LEFT;parotid_gland_left;Glnd_Parotid_L;LParotid;PAROTIDLEFT;Parotis (li)",
    "Glnd_Submand_R": "SMG_R;Rt Submandibular Gland;Submand-R",
    "Glnd_Lacrimal_L": "Tränendrüse links;lacrimal_gland_l",
    "SpinalCord": "Cord;spinal_cord;Rückenmark;Moelle épinière",
    "SpinalCanal": "Spinal Canal;Canal_Spinal",
    "OpticNrv_R": "optic_nerve_right;Nrv_Optic_R;R Opt Nerve",
    "Femur_Head_L": "Femoral Head Lt;FemHead_L;L_Head_Femur;Femur_L_Head",
    "Femur_L": "femur_left",
    "Lung_LUL": "lung_upper_lobe_left;LUL",
    "Lung_RML": "lung_middle_lobe_right",
    "Lungs": "Lung_Total;Both lungs",
    "Heart": "Cœur;HEART",
    "VB_L1": "vertebrae_L1",
    "Rib01_L": "rib_left_1",
    "Rib12_R": "rib_right_12",
    "V_Venacava_I": "inferior_vena_cava;IVC",
    "Musc_Constrict": "Constrictors",
    "Musc_Constrict_S": "PCM_sup;Constrictor_S;superior_pharyngeal_constrictor",
}
HELPERS = (
    "zParotid;Z_ring;zptv;z1;_tmp;Parotid_L_PRV;SpinalCord_PRV05;Parotid_L-PTV;Lungs - ITV;Brain-Brainstem;Body-PTV;"
    "Bladder&PTV;PTV70-PTV60;Cord+5mm;Cord_5mm;PTV+5;PTV_opt;optPTV;Avoid_post;Ring 1cm;Ring_PTV;Dose 95[%];50Gy;"
    "CouchSurface;Bolus 5mm;Scar wire;Marker 1;BODY;External;Outer Contour;Patient outline;Parotid minus PTV"
)
ORDINARY = (
    "zygoma;Zygomatic bone;zone 1;Z-line;Zunge;vertebral body;pancreas body;body of stomach;External carotid;"
    "inguinal ring;ring enhancing lesion;Opt_Nerve;optic disc;Opt Chiasm;nodule 5mm;CD8+;Brain-Stem;Lung-L;"
    "tumor margin;Uterus+Cervix;foreign body;ciliary body;orbitVolume;Lung~_L;1;"
)
TARGETS = "GTV;GTVp;LCTVn;HR-CTV;ITV;IGTV;PTV_60Gy;PTV!_Low;PTV_6000-03;CTV-Prostate;Prostate_CTV;GTVp+GTVn;ptv1"


@pytest.mark.parametrize(("standard", "spellings"), SPELLINGS.items(), ids=SPELLINGS)
def test_spellings_of_one_organ(standard, spellings):
    assert {name: standard_name(name) for name in spellings.split(";")} == dict.fromkeys(spellings.split(";"), standard)


def test_what_is_not_certain_keeps_its_name():
    doubtful = (
        "Parotid;Lung;Lung~_L;Parotid_L_AI;Parotid_L^vendor;Lungs^Ex;Parotid_L1;Parotid_D;Lung R-L;Lung_L+R;Cochlear;"
        "Parotid_S;Retinal;Liver_L;Liver+;_Parotid_L;Orbit_L;T1;L1;Canal;kidney_cyst_left;Rib_1_2_L"
    )
    assert [name for name in f"{doubtful};{HELPERS};{TARGETS}".split(";") if standard_name(name)] == []


def test_the_table_keeps_the_standards_rules_and_no_spelling_means_two_organs():
    assert [name for name in STANDARD if standard_name(name) != name or len(name) > 16 or " " in name] == []
    meanings = defaultdict(set)
    for organ in ORGANS:
        for spelling in spellings_of(organ):
            meanings[spelling, "{}" in organ].add(organ)
    assert [organs for organs in meanings.values() if len(organs) > 1] == []
    assert {word for name in STANDARD for word in name.lower().split("_") if word.isalpha()} <= ANATOMY_WORDS


@settings(max_examples=100, derandomize=True)
@given(st.sampled_from([organ for organ in ORGANS if organ.endswith("_{}")]), st.data())
def test_the_side_is_the_names_own_even_in_a_proposal(organ, data):
    word, side = data.draw(st.sampled_from([("L", "L"), ("left", "L"), ("Rt", "R"), ("RIGHT", "R")]))
    words = words_of(organ)
    words.insert(data.draw(st.integers(0, len(words))), word)
    assert standard_name(data.draw(st.sampled_from("_ -.")).join(words)) == organ.format(side)
    assert proposed_name(" ".join([*words, "vendor"])).name == organ.format(side)


def test_proposals():
    expected = {"AI_Parotid_L": "Parotid_L", "Parotd_R": "Parotid_R", "Parotide_D": "Parotid_R", "Lungs^Ex": "Lungs"}
    assert {name: proposed_name(name).name for name in expected} == expected
    assert [proposed_name(name) for name in ("Parotid", "Lung~_L", "Lung R-L", "rib 13 L", "Tumour")] == [None] * 5


def test_helpers_targets_and_the_rest():
    names = [*f"{HELPERS};{TARGETS};{ORDINARY}".split(";"), *STANDARD]
    assert [name for name in names if is_helper(name)] == HELPERS.split(";")
    assert [name for name in names if is_target(name)] == TARGETS.split(";")
