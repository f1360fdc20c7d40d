"""One label map in every voxel format, written by other libraries, and what a reader should make of it."""

import nibabel
import nrrd
import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import segscore

LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def make_affine(spacing=(0.8, 1.1, 2.5), degrees=(0, 0, 0), origin=(31.0, -12.5, 7.25)):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    affine[:3, 3] = origin
    return affine


AFFINE, OBLIQUE = make_affine(), make_affine(degrees=(12, -25, 40))


def organs(shift=0):
    """Three labels without any symmetry, clear of the border."""
    voxels = np.zeros((15, 18, 12), np.uint8)
    voxels[2 : 8 + shift, 3:9, 2:7] = 1
    voxels[3:5, 9:12, 2:4] = 1
    voxels[10:13, 2 : 7 + shift, 4:10] = 2
    voxels[6 - shift : 11, 13:16, 1:5] = 4
    return voxels


def itk_image(voxels, affine):
    image, lps = sitk.GetImageFromArray(np.ascontiguousarray(voxels.T)), LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps[:3, 3].tolist())
    return image


def _by_nibabel(kind, **options):
    return lambda path, voxels, affine: nibabel.save(kind(voxels, affine, **options), path)


def _by_itk(compressed):
    return lambda path, voxels, affine: sitk.WriteImage(itk_image(voxels, affine), str(path), compressed)


def _by_pynrrd(space, signs, **fields):
    def write(path, voxels, affine):
        moved = np.diag([*signs, 1]) @ affine
        header = {"space": space, "space directions": moved[:3, :3].T, "space origin": moved[:3, 3], **fields}
        nrrd.write(str(path), voxels, header)

    return write


def _qform_only(path, voxels, affine):
    image = nibabel.Nifti1Image(voxels, None)
    image.set_qform(affine, 1)
    nibabel.save(image, path)


def _big_endian(path, voxels, affine):
    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_dtype(voxels.dtype)
    nibabel.save(nibabel.Nifti1Image(voxels, affine, header), path)


WRITERS = {
    "one.nii.gz": _by_nibabel(nibabel.Nifti1Image),
    "plain.nii": _by_nibabel(nibabel.Nifti1Image),
    "two.nii.gz": _by_nibabel(nibabel.Nifti2Image),
    "pair.hdr": _by_nibabel(nibabel.Nifti1Pair),
    "pair.img.gz": _by_nibabel(nibabel.Nifti2Pair),
    "qform.nii.gz": _qform_only,
    "big.nii": _big_endian,
    "itk.nii.gz": _by_itk(True),
    "freesurfer.mgz": _by_nibabel(nibabel.MGHImage),
    "freesurfer.mgh": _by_nibabel(nibabel.MGHImage),
    "gzip.nrrd": _by_itk(True),
    "raw.nrrd": _by_itk(False),
    "detached.nhdr": _by_itk(True),
    "bzip2.nrrd": _by_pynrrd("right-anterior-superior", (1, 1, 1), encoding="bzip2"),
    "text.nrrd": _by_pynrrd("LAS", (-1, 1, 1), encoding="ascii"),
    "metres.nrrd": _by_pynrrd("RAS", (0.001,) * 3, **{"space units": ["m"] * 3}),
    "zlib.mha": _by_itk(True),
    "raw.mha": _by_itk(False),
    "detached.mhd": _by_itk(False),
    "zraw.mhd": _by_itk(True),
}


def save(path, voxels, affine=AFFINE):
    """By the writer of this file name, or else by the first for its ending."""
    path.parent.mkdir(parents=True, exist_ok=True)
    ending = "".join(path.suffixes[-2:] if path.suffix == ".gz" else path.suffix)
    (WRITERS.get(path.name) or next(w for name, w in WRITERS.items() if name.endswith(ending)))(path, voxels, affine)
    return path


def save_segments(path, segments, affine=AFFINE):
    """A Slicer segmentation from (name, layer, value, mask) tuples."""
    layers = np.zeros((1 + max(segment[1] for segment in segments), *segments[0][3].shape), np.uint8)
    fields = {}
    for number, (name, layer, value, mask) in enumerate(segments):
        layers[layer][mask] = value
        for key, text in {"ID": f"S{number}", "Name": name, "Layer": layer, "LabelValue": value}.items():
            fields[f"Segment{number}_{key}"] = text
    lps = LPS @ affine
    directions = " ".join(f"({','.join(map(str, column))})" for column in lps[:3, :3].T)
    header = (
        f"NRRD0004\ntype: unsigned char\ndimension: 4\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, layers.shape))}\nspace directions: none {directions}\n"
        f"kinds: list domain domain domain\nencoding: raw\nspace origin: ({','.join(map(str, lps[:3, 3]))})\n"
    ) + "".join(f"{key}:={text}\n" for key, text in fields.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"{header}\n".encode() + layers.tobytes("F"))
    return path


def save_named(path, voxels, names, affine=AFFINE):
    """`names` maps each name to the label that it has in `voxels`, or to (that label, its number in the file)."""
    numbers = {name: label if isinstance(label, tuple) else (label, label) for name, label in names.items()}
    return save_segments(path, [(name, 0, value, voxels == label) for name, (label, value) in numbers.items()], affine)


def centres(mask, affine):
    """The sorted RAS position of every voxel of a dense mask."""
    return _sorted(nibabel.affines.apply_affine(affine, np.argwhere(mask)))


def read_centres(structure, grid):
    return _sorted(grid.to_world(structure.mask.indices()))


def _sorted(points):
    return points[np.argsort(points @ (1, np.pi * 100, np.e * 10_000))]


def rows_of(reference, prediction, **options):
    return {row["structure"]: row for row in segscore.evaluate(reference, prediction, **options).results.rows}


def statuses(reference, prediction, **options):
    return {name: row["status"] for name, row in rows_of(reference, prediction, **options).items()}


def scores(reference, prediction, **options):
    """A few numbers of each structure, in one flat table that `pytest.approx` takes."""
    rows = rows_of(reference, prediction, **options)
    return {f"{name} {metric}": row[metric] for name, row in rows.items() for metric in ("dice", "hd", "assd")}


def codes(result):
    return {finding.code for finding in result.findings}
