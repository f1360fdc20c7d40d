"""SEG, RTSTRUCT, series and dose."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_support import Scan, circle, item, square
from format_support import (
    AFFINE,
    LPS,
    OBLIQUE,
    centres,
    codes,
    make_affine,
    organs,
    read_centres,
    rows_of,
    save,
    scores,
    statuses,
)
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

import segscore
from segscore import InputError
from segscore.masks.contours import Polygons, filled
from segscore.protocol.clinical import ClinicalSettings
from segscore.protocol.reading import Reading
from segscore.readers.dicom import rtstruct
from segscore.readers.dicom.file import decimals
from segscore.readers.placing import read_segmentation
from segscore.readers.read_dose import read_dose
from segscore.readers.read_sources import files_read, read_masks, read_volume

FEET_FIRST = OBLIQUE @ np.diag([1, 1, -1, 1])
SAGITTAL = make_affine(degrees=(0, 90, 0))
OVERLAPPING = {"Liver": organs() == 1, "Lésion": np.roll(organs() == 1, 3, axis=2) & (np.arange(12) != 7)}


def read(path, **reading):
    return read_segmentation(path, Reading(**reading), "reference")


def assert_holds(segmentation, masks, affine):
    assert [structure.name for structure in segmentation.structures] == list(masks)
    for structure, mask in zip(segmentation.structures, masks.values(), strict=True):
        assert read_centres(structure, segmentation.grid) == pytest.approx(centres(mask, affine), abs=1e-3)


def inside(contours, shape=(15, 18, 12)):
    """The even-odd rule by scikit-image, one voxel centre at a time."""
    mask = np.zeros(shape, bool)
    for contour in contours:
        mask[:, :, int(contour[0, 2])] ^= points_in_poly(np.argwhere(np.ones(shape[:2])), contour[:, :2]).reshape(
            shape[:2]
        )
    return mask


@pytest.mark.parametrize("affine", [AFFINE, FEET_FIRST, SAGITTAL])
@pytest.mark.parametrize("options", [{}, {"omit_empty": False}, {"state_step": False}, {"kind": "FRACTIONAL"}])
def test_seg_frames_are_placed_by_position(tmp_path, affine, options):
    masks = OVERLAPPING | {"Spleen": organs() == 9}
    assert_holds(read(Scan(affine).save_seg(tmp_path / "seg.dcm", masks, **options)), masks, affine)


def test_a_label_map_seg_drops_its_padding(tmp_path):
    masks = {"Liver": organs() == 1, "Padding": organs() == 2, "Node": organs() == 4}
    path = Scan().save_seg(tmp_path / "seg.dcm", masks, kind="LABELMAP")
    assert_holds(read(path), masks, AFFINE)
    dataset = pydicom.dcmread(path)
    dataset.add_new("PixelPaddingValue", "US", 2)
    dataset.save_as(path)
    assert [structure.name for structure in read(path).structures] == ["Liver", "Node"]


def test_a_label_map_may_use_0_for_a_structure(tmp_path):
    dataset = pydicom.dcmread(
        Scan().save_seg(tmp_path / "seg.dcm", {"Liver": organs() == 1}, "LABELMAP", omit_empty=False)
    )
    dataset.SegmentSequence.append(item(SegmentNumber=0, SegmentLabel="Stroma"))
    dataset.save_as(tmp_path / "seg.dcm")
    assert_holds(read(tmp_path / "seg.dcm"), {"Stroma": organs() != 1, "Liver": organs() == 1}, AFFINE)


def test_a_scan_in_one_multi_frame_file(tmp_path):
    dataset = pydicom.dcmread(Scan(OBLIQUE).save_seg(tmp_path / "ct.dcm", {"": organs()}, "LABELMAP", omit_empty=False))
    dataset.Modality = "CT"
    scaling = item(RescaleSlope=10, RescaleIntercept=-1000)
    dataset.SharedFunctionalGroupsSequence[0].PixelValueTransformationSequence = [scaling]
    dataset.save_as(tmp_path / "ct.dcm")
    assert np.array_equal(read_volume(tmp_path, "image").values.T, organs() * 10.0 - 1000)


def test_a_compressed_seg(tmp_path):
    dataset = pydicom.dcmread(Scan().save_seg(tmp_path / "seg.dcm", OVERLAPPING, kind="FRACTIONAL"))
    dataset.compress(pydicom.uid.RLELossless)
    dataset.save_as(tmp_path / "seg.dcm")
    assert_holds(read(tmp_path / "seg.dcm"), OVERLAPPING, AFFINE)


def test_true_fractions_need_a_threshold(tmp_path):
    fractions = (organs() == 1) * 0.75 + (organs() == 2) * 0.25
    path = Scan().save_seg(tmp_path / "seg.dcm", {"Liver": fractions}, kind="FRACTIONAL")
    with pytest.raises(InputError, match=r"threshold=0\.5"):
        rows_of(path, path)
    assert_holds(read(path, threshold=0.75), {"Liver": organs() == 1}, AFFINE)


@pytest.mark.parametrize(("slices", "thickness"), [([2, 3, 4, 9], 1.25), ([2, 9], 2.5), ([0, 2, 4, 7], 2.5)])
def test_a_seg_that_states_only_its_thickness(tmp_path, slices, thickness):
    masks = {"Rod": (organs()[:, :, 4] == 1)[..., None] & np.isin(np.arange(12), slices)}
    dataset = pydicom.dcmread(Scan().save_seg(tmp_path / "seg.dcm", masks, state_step=False))
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = thickness
    dataset.save_as(tmp_path / "seg.dcm")
    assert read(tmp_path / "seg.dcm").grid.spacing[0] == pytest.approx(2.5)


@pytest.mark.parametrize("organisation", ["TILED_FULL", "TILED_SPARSE"])
def test_the_tiles_of_a_slide(tmp_path, organisation):
    slide = np.zeros((10, 12), bool)  # two tiles down and three across, which overhang the slide
    slide[1:7, 2:10] = slide[8, 0] = True
    tiles = slide.reshape(2, 5, 3, 4).transpose(3, 1, 0, 2).reshape(4, 5, 6)
    scan = Scan(shape=tiles.shape)
    size = {"TotalPixelMatrixRows": 9, "TotalPixelMatrixColumns": 11, "DimensionOrganizationType": organisation}
    dataset = pydicom.dcmread(
        scan.save_seg(tmp_path / "seg.dcm", {"Tissue": tiles[..., ::-1]}, omit_empty=False, **size)
    )
    for number, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        row, column = number // 3 * 5 + 1, number % 3 * 4 + 1
        place = item(RowPositionInTotalImagePixelMatrix=row, ColumnPositionInTotalImagePixelMatrix=column)
        frame.PlanePositionSlideSequence = [place]
    if organisation == "TILED_FULL":
        del dataset.PerFrameFunctionalGroupsSequence
    dataset.save_as(tmp_path / "seg.dcm")
    row = rows_of(tmp_path / "seg.dcm", slide[:9, :11])["Tissue"]
    assert (row["dice"], row["unit"]) == (1, "mm")


def test_segs_of_one_frame_are_still_3d(tmp_path):
    scan, (first, second) = Scan(), np.zeros((2, 15, 18, 12), bool)
    first[3:9, 3:9, 2] = second[3:9, 3:9, 9] = True
    low, high = scan.save_seg(tmp_path / "a.dcm", {"a": first}), scan.save_seg(tmp_path / "b.dcm", {"a": second})
    assert rows_of(low, low)["a"]["reference_volume_ml"] == pytest.approx(36 * 0.8 * 1.1 * 2.5 / 1000)
    assert rows_of(low, high)["a"]["hd"] == pytest.approx(7 * 2.5)


@pytest.mark.parametrize("kind", ["BINARY", "LABELMAP"])
def test_a_seg_written_by_highdicom(tmp_path, kind):
    import highdicom as hd
    from pydicom.sr.codedict import codes as concepts

    scan = Scan(OBLIQUE)
    slices = [
        pydicom.dcmread(path)
        for path in sorted(scan.save_series(tmp_path / "ct").iterdir(), key=lambda p: -int(p.name[2:]))
    ]
    for image in slices:
        image.update(dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyTime"], ""))
        image.update({"StudyInstanceUID": "1.2.3", "SliceThickness": 2.5, "ReferringPhysicianName": ""})
    labels = np.where(organs() == 4, 3, organs())
    segments = [
        hd.seg.SegmentDescription(n, name, concepts.SCT.Organ, concepts.SCT.Liver, "MANUAL")
        for n, name in enumerate("abc", 1)
    ]
    seg = hd.seg.Segmentation(slices, labels.T, kind, segments, hd.UID(), 2, hd.UID(), 1, "none", "none", "1", "1")
    seg.save_as(tmp_path / "seg.dcm")
    assert_holds(read(tmp_path / "seg.dcm"), {name: labels == n for n, name in enumerate("abc", 1)}, OBLIQUE)


def test_other_frames_of_reference_are_refused(tmp_path):
    ours, theirs = Scan(), Scan()
    seg, contours = ours.save_seg(tmp_path / "a.dcm", OVERLAPPING), {"Liver": [square((5, 5), 7.5, 3)]}
    for prediction in (
        theirs.save_seg(tmp_path / "b.dcm", OVERLAPPING),
        theirs.save_rtstruct(tmp_path / "c.dcm", contours),
    ):
        with pytest.raises(InputError, match="frames of reference"):
            scores(seg, prediction)
        assert statuses(seg, prediction, same_grid=True)["Liver"] == "ok"


@given(st.integers(0, 2**16), st.integers(1, 4))
def test_filling_agrees_with_scikit_image(seed, count):
    random = np.random.default_rng(seed)
    sizes = random.integers(3, 12, count)
    contours = [np.column_stack([random.uniform(0, 14, (size, 2)), [random.integers(2)] * size]) for size in sizes]
    mask = filled(Polygons(np.concatenate(contours)[:, ::-1], sizes), np.array([int(c[0, 2]) for c in contours]))
    assert np.array_equal(mask.to_dense(((0, 0, 0), (12, 18, 15))).T, inside(contours))


def test_neighbours_share_no_voxel_and_leave_none_out():
    left, right = (filled(Polygons(square((x, 4), 2, 0)[:, ::-1], np.array([4])), np.array([0])) for x in (3, 7))
    assert (left.count, right.count, (left | right).count) == (16, 16, 32)


OUTER, INNER, ISLAND = (circle((7.2, 8.3), radius, 4) for radius in (6.1, 3.7, 1.6))
KEYHOLE = np.concatenate([OUTER, OUTER[:1], INNER[:1], INNER[::-1]])


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize("affine", [AFFINE, FEET_FIRST, SAGITTAL])
@pytest.mark.parametrize("syntax", [pydicom.uid.ImplicitVRLittleEndian, pydicom.uid.ExplicitVRLittleEndian])
def test_contours_on_the_series_beside_them(tmp_path, affine, syntax):
    scan = Scan(affine)
    Scan().save_series(tmp_path / "another")
    scan.save_series(tmp_path / "ct")
    rois = {
        "Nested": [OUTER, INNER, ISLAND],
        "Keyhole": [KEYHOLE],
        "Xor": [("CLOSEDPLANAR_XOR", OUTER), ("CLOSEDPLANAR_XOR", INNER)],
        "Varian": [("INTERPOLATED_PLANAR", ISLAND)],
        "Twice": [ISLAND, ISLAND],
        "Isocentre": [("POINT", OUTER[:1])],
        "Wire": [("OPEN_PLANAR", OUTER)],
        "Größe": [],
    }
    path = scan.save_rtstruct(tmp_path / "structures" / "rs.dcm", rois, syntax=syntax)
    ring, island = inside([OUTER, INNER]), inside([ISLAND])
    masks = {
        "Nested": ring | island,
        "Keyhole": ring,
        "Xor": ring,
        "Varian": island,
        "Twice": island,
        "Größe": ring & False,
    }
    assert_holds(read(path), masks, affine)
    assert codes(read(path)) == {"open-contours", "repeated-contours"}
    assert set(files_read(path)) == {path, *(tmp_path / "ct").iterdir()}


BLADDER = [circle((7.2, 8.3), 3 + k / 3, k) for k in range(3, 8)]


def test_the_grid_comes_from_the_image_or_else_the_other_side(tmp_path):
    scan, mask = Scan(OBLIQUE), inside(BLADDER)
    contours = scan.save_rtstruct(tmp_path / "a" / "b" / "rs.dcm", {"Bladder": BLADDER})
    with pytest.raises(InputError, match=r"image=.*spacing="):
        scores(contours, contours)
    transposed = save(tmp_path / "mask.nrrd", mask.T.astype(np.uint8), OBLIQUE[:, [2, 1, 0, 3]])
    for other in (transposed, scan.save_seg(tmp_path / "seg.dcm", {"BLADDER": mask})):
        assert rows_of(contours, other)["Bladder"]["dice"] == 1
        assert [row["dice"] for row in rows_of(other, contours).values()] == [1]
    for image in (scan.save_series(tmp_path / "x" / "ct"), tmp_path / "x" / "ct" / "IM3", transposed):
        volume_ml = rows_of(contours, contours, image=image)["Bladder"]["reference_volume_ml"]
        assert volume_ml == pytest.approx(mask.sum() * 0.8 * 1.1 * 2.5 / 1000)


def test_a_borrowed_grid_is_extended_to_hold_every_contour(tmp_path):
    mask, corner = inside(BLADDER), np.array([[1, 0, 0, 6], [0, 1, 0, 7], [0, 0, 1, 4], [0, 0, 0, 1]])
    part = save(tmp_path / "part.nii", mask[6:9, 7:10, 4:6].astype(np.uint8), AFFINE @ corner)
    row = rows_of(Scan().save_rtstruct(tmp_path / "rs.dcm", {"Bladder": BLADDER}), part)["Bladder"]
    assert row["dice"] == pytest.approx(2 * 18 / (18 + mask.sum()))


@pytest.mark.parametrize("affine", [AFFINE, OBLIQUE, SAGITTAL])
def test_without_a_grid_the_planes_give_the_slices(tmp_path, affine):
    scan = Scan(affine)
    path = scan.save_rtstruct(tmp_path / "rs.dcm", {"Rod": [circle((0, 0), 30, k, 360) for k in (1, 2, 3, 7)]})
    true_ml = np.pi * 30 * 0.8 * 30 * 1.1 * 4 * 2.5 / 1000
    for spacing in ((1,), (0.5, 0.7), (1, 1, 2.5)):
        assert rows_of(path, path, spacing=spacing)["Rod"]["reference_volume_ml"] == pytest.approx(true_ml, rel=0.005)
    with pytest.raises(InputError, match=r"2\.5 to 10 mm apart"):
        scores(path, path, spacing=(1, 1, 0.5))


@pytest.mark.parametrize(("scale", "shift", "cause"), [(1, 0.3, "off the slices"), (1 / 3, 0, "stripes")])
def test_other_slices_need_resampling(tmp_path, scale, shift, cause):
    contours = Scan().save_rtstruct(tmp_path / "rs.dcm", {"Bladder": BLADDER})
    nearest = np.rint(np.arange(int(11 / scale)) * scale + shift).astype(int)
    affine = AFFINE @ np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, scale, shift], [0, 0, 0, 1]])
    voxels = save(tmp_path / "mask.nii", inside(BLADDER)[:, :, nearest].astype(np.uint8), affine)
    with pytest.raises(InputError, match=f"{cause}.*resample=True"):
        scores(contours, voxels)
    assert rows_of(contours, voxels, resample=True)["Bladder"]["dice"] == 1


def test_uneven_and_oblique_planes_keep_their_volume(tmp_path):
    heights = [0, 0.8, 1.6, 2.4, 4.4, 6.4, 8.4]  # 2 mm apart, then 5 mm
    path = Scan().save_rtstruct(tmp_path / "rs.dcm", {"Rod": [square((0, 0), 12, k) for k in heights]})
    true_ml = 24 * 0.8 * 24 * 1.1 * (1 + 21 + 2.5) / 1000
    image = save(tmp_path / "x.nii", organs(), make_affine((0.7, 0.7, 0.7), (20, 10, 0)))
    for options, error in (({"spacing": [0.2]}, 1e-6), ({"image": image}, 0.02)):
        assert rows_of(path, path, resample=True, **options)["Rod"]["reference_volume_ml"] == pytest.approx(
            true_ml, rel=error
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("bad", [("CLOSED_CURVE", OUTER), np.add(OUTER, (0, 0, 0.5)), OUTER * np.nan, OUTER * 1e6])
def test_one_bad_roi_costs_one_row(tmp_path, command, bad):
    scan = Scan()
    scan.save_series(tmp_path)
    reference = scan.save_rtstruct(tmp_path / "a.dcm", {"Bladder": BLADDER, "Node": [ISLAND]})
    prediction = scan.save_rtstruct(tmp_path / "b.dcm", {"Bladder": BLADDER, "Node": [bad]})
    assert statuses(reference, prediction) == {"Bladder": "ok", "Node": "error"}
    status, _, said = command("evaluate", reference, prediction)
    assert status == 1
    assert "Node: In b/b.dcm" in said


def test_every_spelling_of_a_decimal_string():
    assert decimals("1\\ -2.50e1 ").tolist() == [1, -25]
    assert decimals("+1\\.5\\007\\3.").tolist() == [1, 0.5, 7, 3]


def test_the_contour_point_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(rtstruct, "MAX_CONTOUR_POINTS", 200)
    with pytest.raises(InputError, match="over 200 contour points"):
        read(Scan().save_rtstruct(tmp_path / "rs.dcm", {"Bladder": BLADDER}))


def test_a_series_with_repeated_slices_has_no_grid(tmp_path):
    with pytest.raises(InputError, match="same position"):
        read_volume(Scan().save_series(tmp_path, slices=[0, 1, 2, 1, 2]), "image")


def test_a_series_agrees_with_simpleitk(tmp_path):
    values = np.random.default_rng(0).integers(-500, 500, (15, 18, 12)) * 2
    volume = read_volume(Scan(OBLIQUE).save_series(tmp_path, values), "image")
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    assert np.array_equal(volume.values, sitk.GetArrayFromImage(expected))
    assert np.array_equal(volume.values.T, values)
    assert volume.grid.affine[:, [2, 1, 0, 3]] == pytest.approx(OBLIQUE, abs=1e-5)


@pytest.mark.parametrize(("affine", "first_offset"), [(OBLIQUE, 0), (FEET_FIRST, 0), (LPS @ AFFINE, 7.25)])
def test_a_dose_is_in_gray_and_in_place(tmp_path, affine, first_offset):
    gray, scan = organs() * 15.125, Scan(affine)
    scan.save_dose(tmp_path / "beam.dcm", gray / 2, DoseSummationType="BEAM")
    scan.save_dose(tmp_path / "plan.dcm", gray, first_offset)
    dose = read_dose(tmp_path, ClinicalSettings())
    indices = np.rint(dose.grid.to_indices(centres(gray > 60, affine))).astype(int)
    assert dose.values[tuple(indices.T)] == pytest.approx(60.5)
    assert dose.values.sum() == pytest.approx(gray.sum())


def test_files_in_the_wrong_role(tmp_path):
    scan = Scan()
    relative = scan.save_dose(tmp_path / "dose.dcm", organs(), DoseUnits="RELATIVE")
    with pytest.raises(InputError, match="in Gy"):
        read_volume(relative, "dose")
    with pytest.raises(InputError, match="RTDOSE, and not a mask"):
        read(relative)
    with pytest.raises(InputError, match="RTSTRUCT without a scan"):
        read_volume(scan.save_rtstruct(tmp_path / "rs.dcm", {}), "image")


def test_real_segs_equal_their_nrrd_counterparts(shared):
    folder = shared / "data" / "dicom-seg-dcmqi"
    for seg, counterpart, labels in [
        ("liver.dcm", "liver_seg.nrrd", None),
        ("partial_overlaps.dcm", "partial_overlaps-1.nrrd", [1, 4, 5]),
        ("partial_overlaps.dcm", "partial_overlaps-2.nrrd", [2]),
        ("partial_overlaps.dcm", "partial_overlaps-3.nrrd", [3]),
        ("sparse-labelmap-noppv.dcm", "sparse_labelmap_noppv_seg.nrrd", None),
        ("sparse-labelmap-ppv5.dcm", "sparse_labelmap_ppv5_seg.nrrd", [1]),
    ]:
        rows = rows_of(folder / seg, folder / counterpart, labels=labels)
        assert [row["dice"] for row in rows.values()] == [1] * len(labels or [1])


@pytest.mark.parametrize(
    "name", ["rt-prostate-phantom/rtstruct.dcm", "rt-proton-phantom/rtstruct.dcm", "rt-breast-dicompyler/rtss.dcm"]
)
def test_real_contours_keep_their_polygon_volume(shared, tmp_path, name):
    (path := tmp_path / "rs.dcm").write_bytes((shared / "data" / name).read_bytes())  # away from any series
    segmentation, compared = read(path, spacing=(1,)), 0
    for roi, structure in zip(read_masks(path, Reading(), "reference").rois, segmentation.structures, strict=True):
        polygons = np.split(roi.polygons.points, roi.polygons.firsts[1:]) if roi.polygons else []
        area = 0
        for points in polygons:
            others = (other for other in polygons if other is not points and other[0, 2] == points[0, 2])
            depth = sum(points_in_poly(points[:, :2], other[:, :2]).mean() > 0.5 for other in others)
            area += (
                (-1) ** depth
                * abs(points[:, 0] @ np.roll(points[:, 1], 1) - points[:, 1] @ np.roll(points[:, 0], 1))
                / 2
            )
        if area * segmentation.grid.spacing[0] > 10_000:
            compared += 1
            assert structure.mask.count == pytest.approx(area, rel=0.02), roi.name
    assert compared >= 4


def test_a_real_early_slicer_segmentation_lies_around_its_contours(shared):
    folder = shared / "data" / "rt-prostate-phantom"
    grown, shrunk = (
        segscore.evaluate(
            folder / "rtstruct.dcm", folder / f"{name}_5_5_5_Bladder.seg.nrrd", labels="Bladder:1"
        ).results.rows[0]
        for name in ("Expanded", "Shrunk")
    )
    assert (grown["sensitivity"], shrunk["precision"]) == (1, 1)


def test_every_real_mask_opens(shared):
    folders = ["dicom-seg-*", "slicer-seg-nrrd", "metaimage", "odd-headers", "spine-mr/*", "totalseg-*/*", "aorta-*"]
    paths = [path for folder in folders for path in (shared / "data").glob(f"{folder}/*.*")]
    masks = [path for path in paths if path.suffix != ".raw" and not path.name.startswith(("nibabel_", "iliac_"))]
    assert len(masks) > 45
    for path in masks:
        assert any(structure.mask for structure in read(path, threshold=0.5).structures), path


def test_same_grid_keeps_omitted_frames_in_place(tmp_path):
    masks = organs() == 1, np.roll(organs() == 1, 2, axis=2)
    segs = [Scan().save_seg(tmp_path / f"{number}.dcm", {"1": mask}) for number, mask in enumerate(masks)]
    files = [save(tmp_path / f"{number}.nii.gz", mask.astype(np.uint8)) for number, mask in enumerate(masks)]
    for reference in (segs[0], files[0]):
        assert scores(reference, segs[1], same_grid=True) == pytest.approx(scores(*files))


def test_the_image_gives_a_seg_its_omitted_frames_back(tmp_path):
    scan, mask = Scan(), (organs() == 1).astype(np.uint8)
    seg, series = scan.save_seg(tmp_path / "a.dcm", {"Liver": mask}), scan.save_series(tmp_path / "x" / "ct")
    lost = save(tmp_path / "lost.nii.gz", mask, np.eye(4))
    for other, options in ((mask, {}), (lost, {"resample": True})):
        with pytest.raises(InputError, match="image="):
            segscore.evaluate(seg, other, **options)
    for other, options in ((mask, {}), (lost, {"same_grid": True})):
        assert rows_of(seg, other, image=series, **options)["Liver"]["dice"] == 1


def test_a_borrowed_grid_must_meet_a_contour(tmp_path):
    path = Scan().save_rtstruct(tmp_path / "a.dcm", {"Liver": [square((5, 6), 2.5, k) for k in (3, 4)]})
    with pytest.raises(InputError, match="a header looks lost"):
        segscore.evaluate(path, save(tmp_path / "a.nii.gz", organs() % 2, LPS @ AFFINE))
