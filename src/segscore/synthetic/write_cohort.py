"""The demo's cohort of phantoms, as files."""

import nibabel
import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from segscore.base.errors import InputError
from segscore.base.outputs import Outputs
from segscore.base.threads import map_in_threads, usable_cores
from segscore.synthetic.phantom import LOST_BRANCH, THINNING_MM, aortic_phantom, phantom_affine

CASE_COUNT = 12
FAULTS = {
    "thinned": f"the wall lies {THINNING_MM} mm too far in, all round",
    "lost-branch": f"the {LOST_BRANCH} artery is missing",
    "island": "a small stray piece lies far from the aorta",
}
NOTICE = "SYNTHETIC.txt"


def write_cohort(outputs: Outputs) -> None:
    """The references, and a folder for each fault."""
    folder, numbers = outputs.folder, range(1, CASE_COUNT + 1)
    sources = ("reference", *FAULTS)
    taken = [name for name in (*sources, "run") if (folder / name).exists()]
    if taken and not (folder / NOTICE).is_file():
        raise InputError(f"{folder / taken[0]} exists and is not the demo's. Choose another folder with `--output=`.")
    outputs.claim([NOTICE, *(_mask_file(source, number) for source in sources for number in numbers)])
    outputs.write_text(
        NOTICE, "These masks are synthetic. `segscore demo` made them, and replaces them when run again.\n"
    )
    map_in_threads(lambda number: _write_case(outputs, number), numbers, usable_cores())


def _mask_file(source: str, number: int) -> str:
    return f"{source}/case_{number:02}.nii.gz"


def _write_case(outputs: Outputs, number: int) -> None:
    phantom = aortic_phantom(seed=number)
    for name, voxels in {"reference": phantom.reference, **phantom.predictions}.items():
        _save(outputs, _mask_file(name, number), voxels)


def _save(outputs: Outputs, name: str, voxels: NDArray[np.uint8]) -> None:
    image = nibabel.Nifti1Image(voxels, phantom_affine())
    packed = gzip_ng.compress(image.to_bytes(), 2, mtime=0)  # type: ignore[no-untyped-call]
    outputs.write(name, lambda path: path.write_bytes(packed))
