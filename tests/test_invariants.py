"""No score depends on memory order, on the orientation of storage, or on how instances are numbered.

Every metric of the registry is asked for, so a new one is covered as it is declared.
SEGSCORE_INVARIANT_EXAMPLES sets how many scenes each property is tried on.
"""

import os
from dataclasses import dataclass
from itertools import permutations, product

import nibabel
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from support import blobs

import segscore
from segscore.metrics.registry import FAMILIES, METRICS

SEEDS = range(int(os.environ.get("SEGSCORE_INVARIANT_EXAMPLES", "24")))
# A family's example names a margin to `vessel`, which is label 2 here.
NAMES = [*METRICS, *(family.example.replace("vessel", "2") for family in FAMILIES)]
SPACINGS = [(1, 1, 1), (0.7, 0.7, 0.7), (0.8, 0.8, 2), (2.5, 1.1, 0.8), (0.5, 1.5, 1.5)]
CONVENTIONS = [
    "voxel",
    "voxel",
    "voxel",
    "mesh",
    "smooth",
    "surfel",
    "seg-metrics",
    "simpleitk",
    "pymia",
    "plastimatch",
]
# Each is on in some of the scenes.
SETTINGS = {
    "preprocessing.isotropic_mm": [1, 1.3, 2],
    "preprocessing.keep_largest": [True],
    "preprocessing.min_component_ml": [0.004],
    "preprocessing.erode_mm": [0.8],
    "preprocessing.apply_to": ["both"],
    "preprocessing.reference_slices_only": [["1"]],
    "preprocessing.ignore": [["3"]],
    "slices.annotated_only": ["case", "structure"],
    "slices.both_empty": ["one"],
    "lesions.neighbours": [6],
    "lesions.rules": ["brats2023-met"],
    "tubes.neighbours": [6],
}
STORAGE_COLUMNS = ("i", "j", "k", "slice")


def pick(random, choices):
    return choices[random.integers(len(choices))]


def boxes(random, shape):
    """Flat walls, even widths and equal pieces."""
    labels = np.zeros(shape, np.uint8)
    for _ in range(random.integers(2, 7)):
        corner = [random.integers(size - 1) for size in shape]
        labels[tuple(slice(at, at + pick(random, [2, 2, 4, 9])) for at in corner)] = pick(random, [1, 1, 1, 2, 3])
    return labels


def tiles(random, shape):
    coarse = random.choice(4, [size // 2 + 1 for size in shape], p=[0.65, 0.2, 0.1, 0.05])
    return np.kron(coarse, np.ones([2] * len(shape), int))[tuple(map(slice, shape))].astype(np.uint8)


def specks(random, shape):
    return random.choice(4, shape, p=[0.93, 0.04, 0.02, 0.01]).astype(np.uint8)


def smooth(random, shape):
    return np.array([1, 0, 0, 0, 2], np.uint8)[blobs(shape, random.integers(2**16), labels=4, smoothness=1.5)]


def symmetric(random, labels):
    for axis in range(labels.ndim):
        if random.random() < 0.7:
            labels = np.maximum(labels, np.flip(labels, axis))
    return np.maximum(labels, labels.swapaxes(0, 1)) if labels.shape[0] == labels.shape[1] else labels


@dataclass
class Example:
    arrays: dict  # by keyword of `evaluate`
    spacing: tuple
    options: dict


def example(random):
    shape = pick(random, [(10, 10, 10), (12, 9, 8), (9, 9, 6), (16, 16), (19, 14)])
    draw = pick(random, [boxes, boxes, tiles, specks, smooth])
    reference = draw(random, shape)
    if random.random() < 0.5:
        reference = symmetric(random, reference)
    shifted = np.roll(reference, 1, random.integers(len(shape)))
    grown = ndimage.grey_dilation(reference, size=3)
    prediction = pick(random, [draw(random, shape), symmetric(random, draw(random, shape)), shifted, grown])
    arrays = {"reference": reference, "prediction": prediction, "dose": random.uniform(0, 60, shape)}
    if random.random() < 0.5:
        arrays["regions"] = pick(random, [tiles, specks])(random, shape)
        arrays["regions"].flat[: 2 * reference[0].size] = 1  # so that some region outlasts resampling
    settings = {name: pick(random, values) for name, values in SETTINGS.items() if random.random() < 0.2}
    if "preprocessing.isotropic_mm" in settings:
        # Resampling leans as the masks decide. Were both their own mirror images, the dose and regions would tell.
        prediction[(0, 1, 2)[: len(shape)]] = 4
    if reference.max() != 3:
        settings.pop("preprocessing.ignore", None)
    settings |= {
        "lesions.min_iou": pick(random, [0, 0, 0.5]),
        "tubes.min_branch_mm": pick(random, [0, 2]),
        "hotspots.per_row": pick(random, [3, 20]),
        "clinical.stages.1": {"by": "axial_diameter", "cutoffs": [4, 8]},
        "clinical.constraints.1": ["Dmean < 30 Gy"],
    }
    options = {"convention": pick(random, CONVENTIONS), "tolerance": pick(random, [0, 1, 2]), "settings": settings}
    return Example(arrays, pick(random, SPACINGS)[: len(shape)], options)


def tables(arrays, **options):
    given = dict(arrays)
    sides = given.pop("reference"), given.pop("prediction")
    result = segscore.evaluate(*sides, metrics=NAMES, hotspots=True, **given, **options)
    return {"results": result.results.rows} | {name: table.rows for name, table in result.details.items()}


def assert_same(found, expected, without=()):
    """Sums are added up in another order, and a header's positions are rounded."""
    for name, rows in expected.items():
        assert len(found[name]) == len(rows), name
        for ours, theirs in zip(found[name], rows, strict=True):
            different = {column: value for column, value in theirs.items() if ours[column] != value}
            wanted = {column: value for column, value in different.items() if column not in without}
            assert {column: ours[column] for column in wanted} == pytest.approx(wanted, abs=1e-8, nan_ok=True), name


def in_other_memory(random, array):
    """An equal array whose axes lie in memory in any order, backwards or with gaps."""
    order = random.permutation(array.ndim)
    steps = [pick(random, [1, 1, -1, 2]) for _ in order]
    room = np.zeros([2 * array.shape[axis] for axis in order], array.dtype)
    view = room[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view = view[tuple(map(slice, array.shape))]
    view[...] = array
    return view


def placement(random, spacing):
    """An affine that is straight, tilted, or exactly between two anatomical directions."""
    degrees = pick(random, [(0, 0, 0), (0, 0, 0), (0, 90, 180), (10, -20, 5), (45, 0, 0), (0, 0, 45)])
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * (*spacing, 1)[:3]
    affine[:3, 3] = 7, -11, 30
    return affine


def image(array, affine):
    return nibabel.Nifti1Image(np.atleast_3d(array), affine)


def restored(random, original):
    """The same image in space, stored with its axes swapped and flipped."""
    turn = np.column_stack([random.permutation(3), random.choice([1, -1], 3)])
    turned = original.as_reoriented(turn)
    return nibabel.Nifti1Image(in_other_memory(random, np.asarray(turned.dataobj)), turned.affine)


def named_voxels(found, reference):
    """Where the voxels lie that the hot spots name by their index in the file."""
    indices = [[row[name] for name in "ijk"] for row in found["hotspots"]]
    return nibabel.affines.apply_affine(reference.affine, np.reshape(indices, (-1, 3)))


@pytest.mark.parametrize("seed", SEEDS)
def test_bare_arrays_score_alike_in_any_memory_order_and_flipped(seed):
    random = np.random.default_rng([1, seed])
    scene = example(random)
    options = {"spacing": scene.spacing, **scene.options}
    expected = tables(scene.arrays, **options)

    moved = {role: in_other_memory(random, array) for role, array in scene.arrays.items()}
    assert_same(tables(moved, **options), expected)

    axes = [axis for axis in range(len(scene.spacing)) if random.random() < 0.5] or [0]
    flipped = {role: np.flip(array, axes) for role, array in moved.items()}
    assert_same(tables(flipped, **options), {"results": expected["results"]})


@pytest.mark.parametrize("shear", [0, 0.37])
@pytest.mark.parametrize("seed", SEEDS)
def test_placed_images_score_alike_in_any_orientation(seed, shear):
    random = np.random.default_rng([2, seed])
    scene = example(random)
    affine = placement(random, scene.spacing)
    affine[:3, len(scene.spacing) - 1] += shear * affine[:3, 0]
    images = {role: image(array, affine) for role, array in scene.arrays.items()}
    options = dict(scene.options)
    if len(scene.spacing) == 3:
        options["settings"] |= {"slices.axis": pick(random, ["axial", "axial", "coronal", "sagittal"])}
        # Half a voxel off, every centre lies between two voxels. A whole voxel off, the grid is padded.
        shift = nibabel.affines.from_matvec(np.eye(3), [pick(random, [0, 0, 0.5, 1]), 0, 0])
        images["prediction"] = image(scene.arrays["prediction"], affine @ shift)
        options["resample"] = True
    turned = {role: restored(random, original) for role, original in images.items()}

    expected, found = tables(images, **options), tables(turned, **options)
    assert_same(found, expected, without=STORAGE_COLUMNS)
    places = named_voxels(found, turned["reference"]), named_voxels(expected, images["reference"])
    np.testing.assert_allclose(*places, atol=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_instances_score_alike_under_any_numbers(seed):
    random = np.random.default_rng([3, seed])
    shape = pick(random, [(8, 8), (6, 10), (4, 4, 4)])
    # Shifted tilings of equal blocks, in which nearly every overlap ties with another.
    count = np.prod(shape) // 2 ** len(shape)
    blocks = np.kron(np.arange(1, count + 1).reshape([size // 2 for size in shape]), np.ones([2] * len(shape), int))
    sides = {"reference": blocks, "prediction": np.roll(blocks, 1, random.integers(len(shape)))}
    for role, side in sides.items():
        sides[role] = np.where(random.random(count + 1)[side] < pick(random, [0, 0.3]), 0, side)
    dose = {"dose": np.ones(shape)}
    settings = {"lesions.min_iou": 0, "clinical.stages.instances": {"by": "volume", "cutoffs": [1]}}
    settings["clinical.constraints.instances"] = ["Dmean < 30 Gy"]
    options = {"instances": True, "spacing": (1,) * len(shape), "settings": settings}
    expected = tables(sides | dose, **options)

    renumbered = {role: np.append(0, 1 + random.permutation(count))[side] for role, side in sides.items()}
    found = tables(renumbered | dose, **options)
    for scored in (expected, found):  # the table lists instances by their numbers
        scored["lesions"].sort(key=lambda row: [row[name] for name in ("status", "x_mm", "y_mm", "z_mm")])
    assert_same(found, expected, without=["lesion", "partner"])

    flipped = {role: np.flip(side, 0) for role, side in renumbered.items()}
    assert_same(tables(flipped | dose, **options), {"results": expected["results"]})


def test_a_tube_of_even_width_scores_alike_in_all_48_poses_as_an_array_and_as_an_image():
    """Its centreline cannot lie in the middle, and the prediction holds the voxels on one side only."""
    reference = np.pad(np.ones((12, 4, 4), np.uint8), 2)
    prediction = reference.copy()
    prediction[:, 4:] = prediction[9:, :, 4:] = 0
    names = ["cldice", "centreline_found", "branches", "branches_missed"]

    def scores(*sides, **options):
        row = segscore.evaluate(*sides, metrics=names, **options).results.rows[0]
        return [row[name] for name in names]

    expected = scores(*(image(side, np.diag([-1.0, -1, 1, 1])) for side in (reference, prediction)))
    for order, steps in product(permutations(range(3)), product((1, -1), repeat=3)):
        turned = (side.transpose(order)[:: steps[0], :: steps[1], :: steps[2]] for side in (reference, prediction))
        assert scores(*turned, spacing=(1, 1, 1)) == expected
