"""Shapes whose scores follow from geometry. No answer here was recorded from a run."""

from collections.abc import Iterator, Sequence
from math import acos, hypot, inf, pi, prod, sin, sqrt
from typing import NamedTuple

import numpy as np

from segscore.base.types import Bools

SURFACES = ("voxel", "surfel", "mesh", "smooth")
EXACT = 1e-9
# The limits for round shapes allow for their voxels: a share of a voxel, or of the volume.
DICE_LIMIT = 0.002


class Answer(NamedTuple):
    metric: str
    expected: float
    limit: float = EXACT
    conventions: Sequence[str] = ("voxel",)


class KnownPair(NamedTuple):
    name: str
    reference: Bools
    prediction: Bools
    spacing: tuple[float, ...]
    answers: Sequence[Answer]


def known_pairs() -> Iterator[KnownPair]:
    yield from _spheres()
    yield from _boxes()
    yield from _cylinders()
    yield _shortened_tube()


def ball(shape: Sequence[int], spacing: Sequence[float], radius: float, shift: Sequence[float] = (0, 0, 0)) -> Bools:
    """The voxels whose centre lies within `radius` of the image's centre, moved by `shift`. All in mm."""
    squares = np.zeros(())
    for size, step, moved in zip(shape, spacing, shift, strict=False):
        squares = np.add.outer(squares, ((np.arange(size) - (size - 1) / 2) * step - moved) ** 2)
    return squares <= radius**2


def _spheres() -> Iterator[KnownPair]:
    spacing, radius = (2.5, 0.8, 1.1), 20.0
    sphere = ball((20, 56, 42), spacing, radius)
    for axis, step in enumerate(spacing):
        lens_share = 1 - 3 * step / (4 * radius) + step**3 / (16 * radius**3)
        answers = Answer("hd", step, conventions=SURFACES), Answer("dice", lens_share, limit=DICE_LIMIT)
        yield KnownPair(f"sphere moved one voxel along axis {axis}", sphere, np.roll(sphere, 1, axis), spacing, answers)

    spacing, outer, inner = (0.5, 0.5, 0.5), 14.0, 10.0
    yield KnownPair(
        "nested spheres",
        ball((60, 60, 60), spacing, outer),
        ball((60, 60, 60), spacing, inner),
        spacing,
        (
            Answer("dice", 2 * inner**3 / (inner**3 + outer**3), limit=DICE_LIMIT),
            Answer("hd95", outer - inner, limit=0.35, conventions=SURFACES),
            Answer("assd", outer - inner, limit=0.35, conventions=SURFACES),
            Answer("nsd_at_3", 0, conventions=SURFACES),
            Answer("nsd_at_5", 1, conventions=SURFACES),
        ),
    )
    circles = ball((300, 150), (0.1, 0.2), outer), ball((300, 150), (0.1, 0.2), inner)
    yield KnownPair(
        "nested circles", *circles, (0.1, 0.2), [Answer("assd", outer - inner, limit=0.1, conventions=SURFACES)]
    )


def _boxes() -> Iterator[KnownPair]:
    spacing, sides, margins = (3.0, 0.5, 1.0), (4, 30, 12), (1, 8, 2)
    outer = np.ones([side + 2 * margin for side, margin in zip(sides, margins, strict=True)], bool)
    inner = np.pad(np.ones(sides, bool), [(margin, margin) for margin in margins])
    corner_to_corner = hypot(*(margin * step for margin, step in zip(margins, spacing, strict=True)))
    answers = (
        Answer("dice", 2 * prod(sides) / (prod(sides) + outer.size)),
        Answer("prediction_volume_ml", prod(sides) * prod(spacing) / 1000),
        Answer("hd", corner_to_corner, conventions=("voxel", "surfel", "simpleitk")),
    )
    yield KnownPair("nested boxes", outer, inner, spacing, answers)

    slices = np.indices(outer.shape)[0]
    opened = [f"{surface}(border=open)" for surface in SURFACES]
    walls = [Answer("assd", 2 * spacing[0], conventions=opened)]
    yield KnownPair("boxes that show one face, two slices apart", slices < 2, slices < 4, spacing, walls)
    yield KnownPair("missed box", inner, np.zeros_like(inner), spacing, (Answer("dice", 0), Answer("hd95", inf)))


def _cylinders() -> Iterator[KnownPair]:
    spacing = (1.0, 0.1, 0.1)

    def cylinder(radius: float, sideways: float = 0) -> Bools:
        return np.broadcast_to(ball((310, 310), spacing[1:], radius, (0, sideways)), (4, 310, 310))

    # With an open border the ends are no surface, as if the cylinder went on.
    endless = [f"{surface}(border=open)" for surface in SURFACES]
    for thinning in 1, 2, 3:
        left = 15 - thinning
        answers = (
            Answer("dice", 2 * left**2 / (15**2 + left**2), limit=DICE_LIMIT),
            Answer("assd", thinning, limit=0.06, conventions=endless),
        )
        name = f"cylinder of radius 15 mm thinned by {thinning} mm"
        yield KnownPair(name, cylinder(15), cylinder(left), spacing, answers)

    ratio = 2 / (2 * 12)
    lens_share = 2 / pi * (acos(ratio) - ratio * sqrt(1 - ratio**2))
    # At an angle a from the direction across the move, the walls are about 2 sin(a) mm apart.
    answers = (
        Answer("dice", lens_share, limit=DICE_LIMIT),
        Answer("hd95", 2 * sin(0.95 * pi / 2), limit=0.05, conventions=endless),
    )
    yield KnownPair("cylinder of radius 12 mm moved by 2 mm", cylinder(12, -1), cylinder(12, 1), spacing, answers)


def _shortened_tube() -> KnownPair:
    spacing = (2.0, 0.8, 0.8)
    section, position_mm = ball((30, 30), spacing[1:], 10), 2.0 * np.arange(150)[:, None, None]
    answers = Answer("dice", 2 * 290 / (300 + 290)), Answer("hd", 10, limit=0.01, conventions=SURFACES)
    tubes = section & (position_mm < 300), section & (position_mm < 290)
    return KnownPair("300 mm tube without its last 10 mm", *tubes, spacing, answers)
