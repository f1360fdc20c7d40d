"""Orientation, meshes and signed distances, against shapes whose answers are known."""

from itertools import permutations, product

import nibabel
import numpy as np
import pytest
from hypothesis import given
from PIL import ExifTags, Image
from report_inputs import lopsided_pair
from scipy import ndimage
from scipy.spatial import KDTree
from support import ball, mask_pairs, save_nifti

import segscore
from segscore.api.backgrounds import with_backgrounds
from segscore.masks.mask import Mask
from segscore.report.viewer.case_views import CaseViews
from segscore.report.viewer.display_mesh import surface_mesh
from segscore.report.viewer.heat import coloured_surfaces


def only_view(run):
    rows = run.results
    return CaseViews(run, rows.names("case")[0]).view(rows.names("structure")[0])


def volume_of(mesh):
    a, b, c = np.moveaxis(mesh.vertices[mesh.faces], 1, 0)
    return abs(np.einsum("ij,ij", a, np.cross(b, c))) / 6


def test_every_way_of_storing_a_patient_gives_the_same_picture(tmp_path):
    paths = lopsided_pair(tmp_path)[:2]
    reference, prediction = (nibabel.load(path) for path in paths)
    # From RAS to: towards the feet, the back and the left.
    expected = np.flip(np.asarray(prediction.dataobj).T) > 0
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        turn = np.array([order, signs]).T
        stored = [image.as_reoriented(turn) for image in (reference, prediction)]
        view = only_view(segscore.evaluate(*stored, metrics=["dice"]))
        assert np.array_equal(view.panels[0].prediction.to_dense(view.grid.box), expected)
        assert view.grid.spacing == (3, 1, 1)
        first, step = view.slice_numbering(0)
        in_file = np.asarray(stored[1].dataobj).take(round(first + step * 6), order[2])
        assert in_file.sum() == expected[6].sum() != expected[7].sum()


def test_methods_on_differently_padded_grids_line_up(tmp_path):
    voxels = ball((20, 20, 20), (9, 10, 11), 6)
    moved = np.eye(4)
    moved[:3, 3] = 40, 50, 60
    padded = moved.copy()
    padded[:3, 3] -= 3
    reference = save_nifti(tmp_path / "reference.nii.gz", voxels, affine=moved)
    methods = {
        "plain": reference,
        "padded": save_nifti(tmp_path / "padded.nii.gz", np.pad(voxels, (3, 7)), affine=padded),
    }
    plain, other = only_view(segscore.evaluate_cohort(reference, methods)).panels
    assert np.array_equal(plain.prediction.runs, other.prediction.runs)
    assert plain.prediction.count == voxels.sum()


def test_a_slice_is_numbered_as_in_its_file_even_if_that_is_tilted(tmp_path):
    affine = np.array([[1, 0, 0, 0], [0, 1, 1.2, 0], [0, 0, 3, 0], [0, 0, 0, 1]])
    voxels = np.zeros((20, 20, 30), bool)
    voxels[5:15, 5:15, 23] = True
    path = save_nifti(tmp_path / "tilted.nii", voxels, affine=affine)
    view = only_view(segscore.evaluate(path, path, metrics=["dice"]))
    assert view.slice_number(0, view.focus(view.panels[0])) == 23


def test_a_photograph_in_memory_keeps_its_colours():
    photograph = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    mask = ball((30, 40), (15, 20), 12)
    views = CaseViews(with_backgrounds(segscore.evaluate(mask, mask), photograph), "case")
    view = views.view("1")
    assert np.array_equal(views.scan(view).shades(view.grid.box)[0], photograph)


@pytest.mark.parametrize(("orientation", "stored_turns"), [(1, 0), (3, 2), (6, 1), (6, 0)])
def test_a_photograph_lies_as_its_masks_do_whatever_its_exif_says(tmp_path, orientation, stored_turns):
    photograph, exif = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(photograph, stored_turns)).save(tmp_path / "photo.png", exif=exif)
    mask = ball((30, 40), (15, 20), 12)
    views = CaseViews(with_backgrounds(segscore.evaluate(mask, mask), tmp_path / "photo.png"), "case")
    view = views.view("1")
    assert np.array_equal(views.scan(view).shades(view.grid.box)[0], photograph)


def test_a_mesh_encloses_its_shape():
    spacing = (2.0, 1.0, 0.8)
    mesh = surface_mesh(Mask.from_dense(ball((30, 60, 70), (30, 30, 28), 24, spacing)), spacing, 3000)
    assert len(mesh.faces) <= 3000
    assert volume_of(mesh) * np.prod(spacing) == pytest.approx(4 / 3 * np.pi * 24**3, rel=0.04)
    radii = np.linalg.norm(mesh.vertices * spacing - (30, 30, 28), axis=1)
    assert np.abs(radii - 24).max() < max(spacing)


def test_simplifying_keeps_islands_and_thin_branches():
    voxels = ball((90, 90, 130), (40, 40, 40), 35)
    voxels[40, 40, 70:125] = True  # a branch one voxel wide
    voxels[85, 85, 120] = voxels[80:87, 2:9, 100:107] = True
    mesh = surface_mesh(Mask.from_dense(voxels), (1.0, 1.0, 1.0), 2000)
    assert len(mesh.faces) < 2500
    shown = KDTree(mesh.vertices[np.unique(mesh.faces)])
    assert shown.query((85, 85, 120))[0] < 1
    assert shown.query((40, 40, 124))[0] < 5  # its tip may be blunted, by a tenth of its length
    assert shown.query((83, 5, 103))[0] < 4


@given(mask_pairs(ndims=(3,)))
def test_every_piece_of_any_mask_has_triangles(pair):
    voxels, _, spacing = pair
    mesh = surface_mesh(Mask.from_dense(voxels), spacing, 50)
    pieces, count = ndimage.label(voxels, np.ones((3, 3, 3)))
    corners = mesh.vertices[np.unique(mesh.faces)]
    assert np.isfinite(corners).all()
    nearest = np.argwhere(voxels)[KDTree(np.argwhere(voxels)).query(corners)[1]]
    assert set(pieces[tuple(nearest.T)]) == set(range(1, count + 1))


@pytest.mark.parametrize("growth", [4, -4])
@pytest.mark.parametrize("convention", ["voxel", "mesh"])
def test_colours_are_signed_millimetres(growth, convention):
    spacing, shape = (0.5, 0.5, 0.8), (90, 90, 56)
    reference, prediction = (ball(shape, (22, 22, 22), radius, spacing) for radius in (15, 15 + growth))
    view = only_view(segscore.evaluate(reference, prediction, spacing=spacing, convention=convention))
    for surface in coloured_surfaces(view.panels[0], 2000):
        assert surface.distances == pytest.approx(growth, abs=max(spacing))


def test_the_view_opens_at_the_worst_error_even_if_the_run_kept_no_hot_spots():
    reference = ball((40, 40, 40), (12, 12, 12), 8)
    prediction = reference.copy()
    prediction[35, 30, 33] = True
    view = only_view(segscore.evaluate(reference, prediction, spacing=(1, 1, 1)))
    panel = view.panels[0]
    assert np.array_equal([view.focus(panel)], (panel.prediction - panel.reference).indices())
