"""A head-and-neck phantom of ellipsoids, as a clinic and two vendors might outline it. Lengths are DICOM's mm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from segscore.base.types import Floats

PIXEL_MM, SLICE_MM, PIXELS, SLICES = 1.25, 2.5, 128, 40
SLICE_HEIGHTS_MM = SLICE_MM * (np.arange(SLICES) - SLICES // 2)
# Each beam's dose in Gy at the origin, and its gradient along x, y and z in Gy/mm.
BEAMS = np.array([[12, 0.12, 0.0, 0.0], [10, 0.0, -0.08, 0.0], [10, 0.04, 0.0, -0.1]])
FRACTIONS = 35
_CONTOUR_POINTS = 48


class Ellipsoid(NamedTuple):
    centre: tuple[float, ...]
    radii: tuple[float, ...]

    def contours(self) -> Iterator[Floats]:
        """One polygon for each slice that it crosses."""
        angles = np.linspace(0.1, 0.1 + 2 * np.pi, _CONTOUR_POINTS, endpoint=False)
        for height in SLICE_HEIGHTS_MM:
            if (share := 1 - ((height - self.centre[2]) / self.radii[2]) ** 2) > 0.1:
                across = np.column_stack([np.cos(angles), np.sin(angles)]) * self.radii[:2] * np.sqrt(share)
                yield np.column_stack([across + self.centre[:2], np.full(_CONTOUR_POINTS, height)])


class Organ(NamedTuple):
    shape: Ellipsoid
    clinic_spellings: tuple[str, ...]  # used in turn
    vendor_spellings: tuple[str, str]


class Vendor(NamedTuple):
    manufacturer: str
    version: str
    scale: float  # of every radius
    scatter_mm: float  # of every centre


def _pair(centre: tuple[float, ...], radii: tuple[float, ...], clinic: str, vendors: str) -> Iterator[Organ]:
    for sign, words in (1, ("L", "Lt", "left")), (-1, ("R", "Rt", "right")):
        first, second = vendors.format(*words).split(",")
        shape = Ellipsoid((sign * centre[0], *centre[1:]), radii)
        yield Organ(shape, tuple(clinic.format(*words).split(",")), (first, second))


ORGANS = (
    Organ(Ellipsoid((0, 15, 28), (11, 10, 17)), ("Brainstem", "BRAIN STEM"), ("Brainstem", "brain_stem")),
    Organ(Ellipsoid((0, 22, -18), (5, 5, 27)), ("Cord", "SpinalCord", "Myelon"), ("SpinalCord", "spinal_cord")),
    Organ(Ellipsoid((0, -35, 2), (20, 22, 14)), ("Oral Cavity", "OralCavity"), ("Cavity_Oral", "oral_cavity")),
    *_pair((48, 10, 5), (11, 15, 20), "Parotid_{0},{1} Parotid,PAROTID {2}", "Parotid_{0},parotid_gland_{2}"),
    *_pair((28, -18, -25), (8, 9, 11), "SMG_{0},{1} Submandibular", "Glnd_Submand_{0},submandibular_gland_{2}"),
    *_pair((30, 8, 36), (3, 3, 4), "Cochlea_{0},{1} Cochlea", "Cochlea_{0},cochlea_{2}"),
)
PLANNING_STRUCTURES = {
    "PTV_7000": Ellipsoid((18, -5, -10), (16, 16, 18)),
    "zRing_7000": Ellipsoid((18, -5, -10), (26, 26, 28)),
    "Cord_PRV05": Ellipsoid((0, 22, -18), (10, 10, 29)),
    "BODY": Ellipsoid((0, 0, 0), (72, 68, 400)),
    "CouchSurface": Ellipsoid((0, 74, 0), (70, 3, 400)),
}
VENDORS = (Vendor("VendorA Medical", "2.1", 1.0, 0.6), Vendor("VendorB", "7.0.3", 0.9, 1.0))
Outlines = dict[str, Ellipsoid | None]  # by name; None where an ROI was made and left empty


def structure_sets(patient: int) -> list[Outlines]:
    """The clinic's, then each vendor's. Patients count from 0.

    The clinic leaves out some cochleas and a gland. The second vendor draws too small, and loses one organ.
    """
    random = np.random.default_rng(patient)
    shapes = [_varied(organ.shape, random.uniform(0.9, 1.1), random.normal(0, 1, 3)) for organ in ORGANS]
    clinic: Outlines = {}
    for organ, shape in zip(ORGANS, shapes, strict=True):
        name = organ.clinic_spellings[patient % len(organ.clinic_spellings)]
        if not ("Cochlea" in name and patient % 4 == 1):
            clinic[name] = None if name == "SMG_L" and patient % 4 == 2 else shape
    sets = [clinic | PLANNING_STRUCTURES]
    for place, vendor in enumerate(VENDORS):
        drawn: Outlines = {
            organ.vendor_spellings[place]: _varied(shape, vendor.scale, random.normal(0, vendor.scatter_mm, 3))
            for organ, shape in zip(ORGANS, shapes, strict=True)
        }
        sets.append(drawn)
    if patient == 3:
        sets[-1]["submandibular_gland_right"] = None
    return sets


def _varied(shape: Ellipsoid, scale: float, shift_mm: Floats) -> Ellipsoid:
    return Ellipsoid(tuple(shape.centre + shift_mm), tuple(scale * np.array(shape.radii)))
