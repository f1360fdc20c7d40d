"""The segments of an aorta, from the origins of its branches. What has no landmark gets no name.

`--regions aorta` finds each case's segments from its reference alone. Its rules were tuned on synthetic shapes and on
one real aorta, so look at the segments in the report.

- `ascending aorta`, `arch`, `descending aorta`: the arch runs from the near edge of the first branch that rises from it
  to the far edge of the last. That takes three such branches, or two of which the first is the wider.
- `abdominal aorta`: it begins at the upper edge of the coeliac trunk, because a mask does not show the diaphragm.
- `brachiocephalic trunk`, `left carotid`, `left subclavian`: three branches of the arch in their usual arrangement.
  Those of any other arch, such as a bovine one whose first two part above the wall, are `arch branch 1` and so on.
- `coeliac trunk`, `superior mesenteric`: the first two branches that leave forwards below the arch, if they are at most
  35 mm apart and, seen from above, face the same way within 30°.
- `left renal`, `right renal`: the only branch on its side, from the coeliac trunk to 35 mm below the superior
  mesenteric artery.
- `left iliac`, `right iliac`: the two limbs of a fork at the lower end, if they are about equally wide at their
  origins. They do not count to the aorta's diameter.
- `branch 1` and so on: any other branch, numbered along the aorta. A number need not mean the same artery in two
  patients.
- `detached pieces`: all of the reference that is not joined to its main vessel, such as the ascending aorta in a scan
  that ends below the arch. The mask does not show where such pieces belong.

A branch's segment holds all that arises from it. If a landmark is missing, a note says so, and the segments on either
side stay one: `thoracic aorta`, `descending and abdominal aorta`, or just `trunk`. So an aorta without its branches has
only `trunk`, and so has one in a 2D image or in an array with no orientation. All scored structures count as one aorta
together.

No fork is found if the mask has only one iliac artery, or only stumps. An iliac artery then counts as aorta, also for
the diameter, and a note warns of that.
"""

from itertools import pairwise

import numpy as np

from segscore.measures.vessels.segments import Division, Origin, origins_of
from segscore.measures.vessels.vessel import Trunk

RIGHT, ANTERIOR, SUPERIOR = range(3)
_ASCENDING, _ARCH, _DESCENDING, _ABDOMINAL, _END = range(5)
# By the first of the four segments that a part of the trunk may hold, and the one after its last.
_PART_NAMES = {
    (_ASCENDING, _ARCH): "ascending aorta",
    (_ARCH, _DESCENDING): "arch",
    (_DESCENDING, _ABDOMINAL): "descending aorta",
    (_ABDOMINAL, _END): "abdominal aorta",
    (_ASCENDING, _ABDOMINAL): "thoracic aorta",
    (_DESCENDING, _END): "descending and abdominal aorta",
    (_ASCENDING, _END): "trunk",
}
_MOST_USUAL_MM, _MOST_ANEURYSM_MM = 70, 150  # of the diameter
_ARCH_DEPTH_MM = 50  # the arch's branches arise within this of the centreline's top
_CHEST_MM = 100, 300  # the least and the most that the centreline falls from its top to the diaphragm
_NEIGHBOUR_MM = 35  # the farthest from the coeliac trunk to the superior mesenteric artery, and from that to a renal
_LEAST_SHARE = 0.14  # of the aorta's radius; a thinner branch, such as an intercostal, is no landmark
_VERTEBRAL_SHARE = 0.55  # of the subclavian's radius; a branch before it that is thinner is no carotid
_FACING_COSINE = 0.6
_ALIKE_DEGREES = 30  # the most between the coeliac trunk and the superior mesenteric artery, seen from above
_ABOVE_FORK_MM = 80  # the aorta runs on at least this far below the coeliac trunk

_NO_ORIENTATION = "The mask is 2D or has no orientation, so no part of the aorta can be named."
_NO_ARCH = (
    "The ascending aorta and the arch are not set apart. That takes an arch with its branches, "
    "from the brachiocephalic trunk to the left subclavian artery."
)
_ODD_ARCH = "The arch has {} branches that are not the usual three. They are numbered, and the arch spans them all."
_NO_COELIAC = (
    "The abdominal aorta is not set apart. That takes the coeliac trunk, with the superior mesenteric artery below it."
)
_NO_FORK = (
    "No fork into two iliac arteries is found. If the mask reaches below the fork, an iliac artery counts as aorta."
)


def may_be_aorta(trunk: Trunk) -> bool:
    """A way through a heap of organs has a trunk and branches too, but is far too wide."""
    diameters_mm = trunk.own_sections.largest_diameters
    return bool(np.median(diameters_mm) <= _MOST_USUAL_MM and diameters_mm.max() <= _MOST_ANEURYSM_MM)


def aortic_division(trunk: Trunk) -> Division:
    origins = origins_of(trunk)
    if not (trunk.space.grid.placed and trunk.space.ndim == 3):
        return Division([], [_PART_NAMES[_ASCENDING, _END]], _with_numbers({}, origins), (_NO_ORIENTATION,))
    stout = [own for own in origins if own.radius_mm >= _LEAST_SHARE * trunk.usual_radius_mm and not own.ends_trunk]
    of_arch, of_abdomen = _arch_branches(trunk, stout), _abdominal_branches(trunk, stout)
    iliacs = _iliacs(trunk, origins)
    starts_mm: dict[int, float] = {}
    names, notes = {own.limb: name for name, own in (of_abdomen | iliacs).items()}, []
    if of_arch:
        starts_mm[_ARCH] = of_arch[0].along_mm - of_arch[0].radius_mm
        starts_mm[_DESCENDING] = of_arch[-1].along_mm + of_arch[-1].radius_mm
        if _is_usual_arch(of_arch):
            arch_names = ["brachiocephalic trunk", "left carotid", "left subclavian"]
        else:
            arch_names = [f"arch branch {number + 1}" for number in range(len(of_arch))]
            notes.append(_ODD_ARCH.format(len(of_arch)))
        names |= {own.limb: name for own, name in zip(of_arch, arch_names, strict=True)}
    else:
        notes.append(_NO_ARCH)
    if coeliac := of_abdomen.get("coeliac trunk"):
        starts_mm[_ABDOMINAL] = coeliac.along_mm - coeliac.radius_mm
    else:
        notes.append(_NO_COELIAC)

    first = _DESCENDING if (of_abdomen or iliacs) and not trunk.is_arched else _ASCENDING
    is_branched_below = bool(origins) and origins[-1].course[0, SUPERIOR] < _top_mm(trunk) - _CHEST_MM[0]
    ends_in_chest = of_arch and not is_branched_below and np.ptp(trunk.positions[:, SUPERIOR]) <= _CHEST_MM[1]
    bounds = [first, *starts_mm, _ABDOMINAL if ends_in_chest else _END]
    part_names = [_PART_NAMES[span] for span in pairwise(bounds)]
    ends_above_fork = ends_in_chest or (coeliac and trunk.length_mm - coeliac.along_mm < _ABOVE_FORK_MM)
    if starts_mm and not (iliacs or ends_above_fork):
        notes.append(_NO_FORK)
    return Division(list(starts_mm.values()), part_names, _with_numbers(names, origins), tuple(notes))


def _top_mm(trunk: Trunk) -> float:
    return float(trunk.positions[:, SUPERIOR].max())


def _arch_branches(trunk: Trunk, origins: list[Origin]) -> list[Origin]:
    """Those that rise from the top of an arch, if they can include its first and its last."""
    rising = [
        own
        for own in origins
        if own.course[0, SUPERIOR] >= _top_mm(trunk) - _ARCH_DEPTH_MM
        and own.course[:, SUPERIOR].max() > own.course[0, SUPERIOR] + own.radius_mm
    ]
    # Of two, the first is the wider if it is the brachiocephalic trunk or a bovine arch's common trunk.
    are_enough = len(rising) > 2 or (len(rising) == 2 and rising[0].radius_mm > rising[1].radius_mm)
    return rising if trunk.is_arched and are_enough else []


def _is_usual_arch(branches: list[Origin]) -> bool:
    if len(branches) != 3:
        return False
    first, second, third = branches
    if _arises_from(second, first):
        return False
    is_first_rightmost = first.course[:, RIGHT].max() > max(own.course[:, RIGHT].max() for own in (second, third))
    is_first_widest = first.radius_mm >= second.radius_mm
    return bool(is_first_rightmost and is_first_widest and second.radius_mm >= _VERTEBRAL_SHARE * third.radius_mm)


def _arises_from(branch: Origin, other: Origin) -> bool:
    """Whether a branch parts from the other only above the wall, as from a short common trunk."""
    apart_mm = np.linalg.norm(other.course - branch.course[0], axis=1).min()
    is_above_wall = branch.from_line_mm - other.from_line_mm > branch.radius_mm
    return bool(is_above_wall and apart_mm <= branch.radius_mm + other.radius_mm)


def _abdominal_branches(trunk: Trunk, origins: list[Origin]) -> dict[str, Origin]:
    """The first two that leave forwards, if close and alike. Just below them, a lone one on a side is a renal."""
    highest_mm = _top_mm(trunk) - _CHEST_MM[0] if trunk.is_arched else np.inf
    below = [own for own in origins if own.course[0, SUPERIOR] < highest_mm]
    forwards = [own for own in below if own.facing[ANTERIOR] > _FACING_COSINE]
    if len(forwards) < 2 or not _are_coeliac_and_mesenteric(*forwards[:2]):
        return {}
    found = {"coeliac trunk": forwards[0], "superior mesenteric": forwards[1]}
    near = [own for own in below if forwards[0].along_mm < own.along_mm <= forwards[1].along_mm + _NEIGHBOUR_MM]
    for side, sign in (("right", 1), ("left", -1)):
        renals = [own for own in near if sign * own.facing[RIGHT] > _FACING_COSINE and own is not forwards[1]]
        if len(renals) == 1:
            found[f"{side} renal"] = renals[0]
    return found


def _are_coeliac_and_mesenteric(upper: Origin, lower: Origin) -> bool:
    """A renal artery may leave forwards too, just below the mesenteric, but it faces more to its side."""
    upper_degrees, lower_degrees = (np.degrees(np.arctan2(*own.facing[[RIGHT, ANTERIOR]])) for own in (upper, lower))
    are_close = lower.along_mm - upper.along_mm <= _NEIGHBOUR_MM
    return bool(are_close and abs(lower_degrees - upper_degrees) <= _ALIKE_DEGREES)


def _iliacs(trunk: Trunk, origins: list[Origin]) -> dict[str, Origin]:
    """The two limbs of a fork at the trunk's lower end."""
    limbs = [own for own in origins if own.ends_trunk and own.along_mm > trunk.length_mm / 2]
    if len(limbs) != 2 or any(own.course[-1, SUPERIOR] > own.course[0, SUPERIOR] for own in limbs):
        return {}
    left, right = sorted(limbs, key=lambda own: own.course[:, RIGHT].mean())
    return {"right iliac": right, "left iliac": left}


def _with_numbers(names: dict[int, str], origins: list[Origin]) -> dict[int, str]:
    """A name for every branch, in the order of their origins."""
    unnamed = [own.limb for own in origins if own.limb not in names]
    return {own.limb: names.get(own.limb) or f"branch {unnamed.index(own.limb) + 1}" for own in origins}
