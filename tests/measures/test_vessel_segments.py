"""Segments that are found from the reference, and systematic error along them."""

import nibabel
import numpy as np
import pytest
from support import csv_rows
from vessel_support import AORTA, Canvas, bend, course

import segscore
from segscore.api.study import only_scene, pair_study

ARCH = ["brachiocephalic trunk", "left carotid", "left subclavian"]
VISCERAL = ["coeliac trunk", "superior mesenteric", "right renal", "left renal"]
ILIACS = ["right iliac", "left iliac"]
CHEST = ["ascending aorta", "arch", "descending aorta"]
CANVAS = Canvas(np.concatenate(list(AORTA.values())), (1.6, 1.6, 2.5))


def drawn(*names):
    return CANVAS.draw(*(AORTA[name] for name in names))


def found(image, regions="aorta", **options):
    """Each segment's positions, and the findings."""
    scene, findings = only_scene(pair_study(image, image, {"regions": regions, **options}))
    positions = {name: scene.grid.to_world(mask.indices()) for name, mask in scene.regions.items()}
    return positions, " ".join(finding.message for finding in findings)


def test_a_whole_aorta_is_cut_at_the_origins_in_any_stored_orientation():
    image = CANVAS.image(drawn(*AORTA))
    segments, said = found(image)
    assert (set(segments), said) == ({*CHEST, "abdominal aorta", *ARCH, *VISCERAL, *ILIACS}, "")
    for name in (*ARCH, *VISCERAL, *ILIACS):
        balls = AORTA[name]
        to_wall = np.linalg.norm(segments[name][:, None] - balls[:, :3], axis=2) - balls[:, 3]
        assert np.mean(to_wall.min(axis=1) < 0) > 0.6, name
    assert segments["abdominal aorta"][:, 2].max() == pytest.approx(-156, abs=3)  # the coeliac trunk's upper edge
    angles = np.degrees(np.arctan2(*segments["arch"][:, 1:].T))
    assert (angles.min(), angles.max()) == pytest.approx((-33, 38), abs=6)

    restored, _ = found(image.as_reoriented([[2, -1], [0, 1], [1, -1]]))
    for name, positions in segments.items():
        np.testing.assert_allclose(restored[name].mean(axis=0), positions.mean(axis=0), atol=1e-3)


@pytest.mark.parametrize(
    ("parts", "names", "reason"),
    [
        (["thoracic", *ARCH], [*CHEST, *ARCH], "abdominal aorta is not"),
        (
            ["abdominal", *VISCERAL, *ILIACS],
            ["descending aorta", "abdominal aorta", *VISCERAL, *ILIACS],
            "arch are not",
        ),
        (["thoracic", "abdominal"], ["trunk"], "arch are not"),
        (
            ["thoracic", "abdominal", *VISCERAL[:2]],
            ["thoracic aorta", "abdominal aorta", *VISCERAL[:2]],
            "arch are not",
        ),
        (["thoracic", *ARCH[1:]], ["trunk", "branch 1", "branch 2"], "arch are not"),
        (
            ["thoracic", "abdominal", *ARCH, "superior mesenteric"],
            [*CHEST[:2], "descending and abdominal aorta", *ARCH, "branch 1"],
            "abdominal aorta is not",
        ),
    ],
)
def test_without_its_landmark_a_segment_is_not_named(parts, names, reason):
    segments, said = found(CANVAS.image(drawn(*parts)))
    assert (set(segments), reason in said) == (set(names), True)


def test_a_bovine_arch_has_its_three_segments_and_numbered_branches():
    carotid = course((6, 24, 58, 4), (-12, 14, 85, 4))
    segments, said = found(CANVAS.image(drawn("thoracic", ARCH[0], ARCH[2]) | CANVAS.draw(carotid)))
    assert (list(segments), "2 branches" in said) == ([*CHEST, "arch branch 1", "arch branch 2"], True)


def test_a_short_common_trunk_is_no_usual_arch():
    carotid = course((4, 22, 45, 3.5), (-6, 13, 56, 3.5), (-12, 8, 82, 3.5))
    segments, _ = found(CANVAS.image(drawn("thoracic", ARCH[0], ARCH[2]) | CANVAS.draw(carotid)))
    assert list(segments) == [*CHEST, "arch branch 1", "arch branch 2", "arch branch 3"]


def test_a_renal_artery_that_leaves_forwards_is_no_mesenteric():
    renal = course((0, -35, -195, 3), (24, -3, -197, 3))
    segments, _ = found(CANVAS.image(drawn("abdominal", "superior mesenteric") | CANVAS.draw(renal)))
    assert list(segments) == ["trunk", "branch 1", "branch 2"]


def test_a_lone_iliac_artery_gets_a_note():
    assert "No fork" in found(CANVAS.image(drawn("abdominal", *VISCERAL, ILIACS[0])))[1]


@pytest.mark.parametrize("regions", ["aorta", "centreline:2"])
def test_the_ascending_aorta_below_the_arch_is_a_detached_piece(regions):
    segments, said = found(CANVAS.image(drawn("thoracic", "abdominal", *VISCERAL) & (CANVAS.z < 0)), regions)
    assert "not joined" in said
    assert segments.pop("detached pieces")[:, 1].min() > 20
    assert max(own[:, 1].max() for own in segments.values()) < 10


def test_lumens_and_branches_with_labels_of_their_own_are_one_vessel():
    labels = drawn("thoracic") * np.where(CANVAS.x > 2, 1, 2)
    labels[(labels == 0) & drawn(*ARCH)] = 3
    assert list(found(CANVAS.image(labels))[0]) == [*CHEST, *ARCH]


def test_an_array_without_orientation_gets_no_anatomical_name():
    segments, said = found(drawn("thoracic", *ARCH), spacing=CANVAS.spacing)
    assert (list(segments), "no orientation" in said) == (["trunk", "branch 1", "branch 2", "branch 3"], True)


def test_what_is_no_tube_has_no_segments():
    segments, said = found(CANVAS.image(CANVAS.draw([(0, 0, 0, 15), (0, 0, -100, 14)])))
    assert (segments, "no segments" in said) == ({}, True)


def test_any_tube_is_cut_into_equal_lengths_from_its_upper_end():
    tube = np.broadcast_to((np.hypot(CANVAS.x, CANVAS.y + 30) < 8) & (abs(CANVAS.z + 100) < 60), CANVAS.shape)
    segments, _ = found(CANVAS.image(tube), "centreline:4")
    assert list(segments) == ["segment 1", "segment 2", "segment 3", "segment 4"]
    assert [own[:, 2].mean() for own in segments.values()] == pytest.approx([-55, -85, -115, -145], abs=2.5)


def test_each_of_two_tubes_gets_its_own_lengths_and_a_thick_organ_is_no_aorta():
    labels = CANVAS.draw(course((-20, 0, 0, 6), (-20, 0, -80, 6))) + 2 * CANVAS.draw(
        course((20, 0, -100, 6), (20, 0, -200, 6))
    )
    rows = segscore.evaluate(*[CANVAS.image(labels)] * 2, regions="centreline:2", metrics="dice").to_frame()
    volumes = rows.pivot(index="structure", columns="region", values="reference_volume_ml")
    assert (volumes["segment 1"] / volumes["whole"]).tolist() == pytest.approx([0.5, 0.5], abs=0.03)
    assert "not shaped like an aorta" in found(labels == 1, spacing=7 * CANVAS.spacing)[1]


def test_the_real_aorta_has_five_branches_and_each_is_its_own_segment(shared):
    files = ["brachiocephalic_trunk", "common_carotid_artery_left", "subclavian_artery_left", "celiac_trunk"]
    files += ["superior_mesenteric_artery", "aorta"]
    images = [nibabel.load(shared / f"data/aorta-dissection/{name}.nii.gz") for name in files]
    parts = [np.asanyarray(image.dataobj) > 0 for image in images]
    whole = nibabel.Nifti1Image(np.any(parts, axis=0).astype(np.uint8), images[0].affine)
    branches = [*ARCH, *VISCERAL[:2]]
    rows = segscore.evaluate(whole, images[-1], regions="aorta", metrics="branches sensitivity").results.rows
    assert [row["region"] for row in rows] == ["whole", *CHEST, "abdominal aorta", *branches, "detached pieces"]
    assert [row["branches"] for row in rows] == [5, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0]
    assert [row["sensitivity"] > 0.5 for row in rows[1:]] == [True] * 4 + [False] * 6


def test_the_word_is_refused_beside_a_folder_of_that_name_and_both_remedies_work(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    tube = CANVAS.draw(course((0, 0, 0, 6), (0, 0, -60, 6)))
    for folder in ("aorta", "labels", "unet"):
        (tmp_path / folder).mkdir()
        CANVAS.image(tube).to_filename(f"{folder}/case.nii.gz")
    words = "evaluate", "labels", "unet", "--format", "csv"
    status, _, error = command(*words, "--regions", "aorta")
    assert (status, "--regions ./aorta" in error, "--set regions.segments=aorta" in error) == (2, True, True)
    for remedy, region in ((("--regions", "./aorta"), "1"), (("--set", "regions.segments=aorta"), "trunk")):
        assert [row["region"] for row in csv_rows(command(*words, *remedy)[1])] == ["whole", region]
    assert "N from 1 to 100" in command(*words, "--regions", "centreline:0")[2]


def test_systematic_errors_name_the_segment_and_the_side_of_the_curve(tmp_path):
    arch = bend(30, 180, 9, legs=45)
    errors = {
        "middle": (0, 0, 0, -1) * (arch[:, 2:3] > 8),
        "outer": np.column_stack([0.5 * arch[:, :3] / 30, 0.5 + 0 * arch[:, 3]]) * (arch[:, 2:3] > 0),
    }
    for case in range(7):
        canvas = Canvas(arch, (1.5, 1.5, 1.5), margin=4 + case / 5)
        for source, error in {"reference": 0, **errors}.items():
            (tmp_path / source).mkdir(exist_ok=True)
            canvas.image(canvas.draw(arch + error)).to_filename(tmp_path / source / f"{case}.nii")
    folders = [tmp_path / name for name in errors]
    options = {"regions": "centreline:3", "metrics": "dice", "signed_distances": True}
    comparison = segscore.compare(segscore.evaluate_cohort(tmp_path / "reference", folders, **options))
    means = comparison.systematic().set_index(["method", "part"])["mean"]
    assert means["middle"][["segment 1", "segment 2", "segment 3"]].tolist() == pytest.approx([0, -1, 0], abs=0.15)
    # The wall moves by (1 + cos θ) / 2, whose mean within 60° of either side is 0.91 and 0.09.
    assert means["outer"][["outer curve", "inner curve"]].tolist() == pytest.approx([0.91, 0.09], abs=0.12)
    said = " ".join(comparison.systematic_errors())
    assert "too small on average; 1.0 mm too thin along segment 2." in said
    assert "mm too thick on the outer curve" in said
