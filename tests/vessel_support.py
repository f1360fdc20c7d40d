"""Tubes whose diameters and branches are known from their formulas. Lengths are in millimetres."""

import nibabel
import numpy as np
from scipy.spatial.transform import Rotation


def _places(balls):
    return np.append(0, np.linalg.norm(np.diff(balls[:, :3], axis=0), axis=1).cumsum())


def course(*balls):
    """Balls (x, y, z, radius), a millimetre apart, along straight lines between the given ones."""
    balls = np.array(balls, float)
    places = _places(balls)
    even = np.linspace(0, places[-1], int(places[-1]) + 2)
    return np.stack([np.interp(even, places, column) for column in balls.T], axis=1)


def bend(bend_mm, degrees, radius, legs=40):
    """An arc about the origin with its top at +z, which runs from +y to -y, and a straight leg at either end."""
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, 60))
    arc = np.stack([0 * angles, -np.sin(angles) * bend_mm, np.cos(angles) * bend_mm, 0 * angles + radius], axis=1)
    down = np.array([0, np.cos(angles[0]), np.sin(angles[0]), 0]) * legs
    return course(arc[0] + down, *arc, arc[-1] + down * (1, -1, 1, 1))


def swollen(balls, share, radius, spread_mm=18):
    """With a fusiform aneurysm of this largest radius, at a share of the way."""
    places = _places(balls)
    swelling = np.exp(-(((places - share * places[-1]) / spread_mm) ** 2) / 2)
    return np.column_stack([balls[:, :3], balls[:, 3] + swelling * (radius - balls[:, 3])])


def turned(balls, degrees):
    balls = np.array(balls, float)
    return np.column_stack([Rotation.from_euler("xyz", degrees, degrees=True).apply(balls[:, :3]), balls[:, 3]])


class Canvas:
    """A grid in RAS around some balls, on which any balls can be drawn."""

    def __init__(self, balls, spacing, margin=4.3):
        self.spacing = np.array(spacing, float)
        self.origin = (balls[:, :3] - balls[:, 3:]).min(axis=0) - margin
        self.shape = (((balls[:, :3] + balls[:, 3:]).max(axis=0) + margin - self.origin) / spacing).astype(int) + 1
        self.axes = [self.origin[axis] + spacing[axis] * np.arange(self.shape[axis]) for axis in range(3)]
        self.x, self.y, self.z = np.ix_(*self.axes)

    def draw(self, *courses):
        voxels = np.zeros(self.shape, bool)
        for *centre, radius in np.concatenate(courses):
            offsets = [axis - at for axis, at in zip(self.axes, centre, strict=True)]
            box = tuple(slice(*own.searchsorted([-radius, radius])) for own in offsets)
            x, y, z = np.ix_(*(own[part] ** 2 for own, part in zip(offsets, box, strict=True)))
            voxels[box] |= x + y < radius**2 - z
        return voxels

    def image(self, voxels):
        affine = nibabel.affines.from_matvec(np.diag(self.spacing), self.origin)
        return nibabel.Nifti1Image(voxels.astype(np.uint8), affine)


# The arch has its top at z = 35, and the descending aorta runs down y = -35.
AORTA = {
    "thoracic": np.concatenate([bend(35, 180, 12), course((0, -35, -40, 12), (0, -35, -130, 11))]),
    "abdominal": course((0, -35, -130, 11), (0, -35, -270, 9)),
    "brachiocephalic trunk": course((0, 18, 30, 6.5), (8, 26, 60, 6.5), (25, 26, 85, 6)),
    "left carotid": course((0, 0, 35, 4), (-5, 2, 85, 4)),
    "left subclavian": course((0, -17, 30, 5), (-8, -24, 62, 5), (-30, -24, 85, 4.5)),
    "coeliac trunk": course((0, -35, -160, 4), (0, 0, -160, 3.5)),
    "superior mesenteric": course((0, -35, -176, 3.5), (0, -10, -182, 3.5), (0, 0, -215, 3)),
    "right renal": course((0, -35, -192, 3), (40, -38, -196, 3)),
    "left renal": course((0, -35, -195, 3), (-40, -38, -199, 3)),
    "right iliac": course((0, -35, -270, 6), (28, -30, -325, 5.5)),
    "left iliac": course((0, -35, -270, 6), (-28, -30, -325, 5.5)),
}
