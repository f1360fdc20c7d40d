"""Which structures are targets, and which are only aids to planning.

These are recognised by name, with or without `--names tg263`.

- Targets: `GTVp`, `HR-CTV`, `ITV`, `PTV_6000`, `Prostate_CTV` and the like.
- Planning aids, or helpers: `zParotid`, `_tmp`, `Ring 1cm`, `SpinalCord_PRV05`, `Cord+5mm`, `PTV_opt`, `Avoid_post`,
  `Lungs-GTV`, `Dose 95[%]`, `CouchSurface`, `Bolus`, `Scar wire`, `Marker 1`, `BODY`, `External` and the like.

A planning aid is never named as the structure near an error. `Zygoma`, `Vertebral body`, `External carotid` and
`Inguinal ring` are no planning aids. Separators never tell two names apart, so `_Parotid_L` still pairs with
`Parotid_L`.
"""

import re
from functools import lru_cache

from segscore.base.organs.standard_names import is_organ, plain_words

MAX_NAME_LENGTH = 64  # of an ROI in DICOM
_TARGET = re.compile(r"(hr|ir|lr|[ilrp])?[gcip]tv[a-z]*")
# These make a helper of any name.
_HELPER_WORD = re.compile(
    r"prv|opti?|optim|optimi[sz](e|ation)|avoid(ance)?|couch[a-z]*|bolus|isodose|isocent(er|re)|override|minus|dummy"
)
_OPTIC = re.compile(r"opti? (n|nrv|nerv[a-z]*|chiasma?|dis[ck]|cup|tract|rad[a-z]*)\b")
# These also occur in anatomy: a vertebral body, the external carotid, an inguinal ring. They make a helper only beside
# an organ, a target, numbers or each other and the words of `_FILLERS`.
_AIDS = frozenset(
    plain_words(
        "ring rings shell wire wires marker markers fiducial fiducials bb bbs table tabletop rail rails baseplate "
        "headrest dose iso hot cold hotspot coldspot nt nts overlap crop cropped exp expanded expansion margin help "
        "helper tuning"
    )
)
_OUTLINES = frozenset(
    plain_words("body external outline bodycontour outercontour bodyoutline patient patientoutline korper koerper")
)
_FILLERS = frozenset(
    plain_words(
        "mm cm gy cgy inner outer in out high mid low contour surface interior top spot scar skin gold ct cbct whole "
        "l r lt rt left right ant post sup inf lat med"
    )
)
_NOT_PREFIXED = re.compile(r"z (line|dis[ck]|band)s?\b")
_DOSE_LEVEL = re.compile(r"\s*[\d.,]+\s*(%|c?gy)(\s*\(.*\))?\s*", re.IGNORECASE)
_MARGIN = re.compile(r"(.+?)[\s_]*(?:\+[\s_]*[\d.,]+[\s_]*(?:[mc]m)?|[\d.,]+[\s_]*[mc]m)\s*", re.IGNORECASE)
_OPERATOR = re.compile(r"(?P<minus>[-−]|[\s_](?:sub|not|excl|out)[\s_])|[+&]|[\s_](?:and|in)[\s_]", re.IGNORECASE)


def is_target(name: str) -> bool:
    """A GTV, CTV, ITV, PTV or one of their kin, such as `GTVp` or `HR-CTV`. `Lungs-GTV` and `zPTV` are helpers."""
    return _names_target(name) and not is_helper(name)


@lru_cache(maxsize=8192)
def is_helper(name: str) -> bool:
    """Whether a structure serves the planning, and is neither an organ nor a target."""
    words = plain_words(name)
    return (
        _has_prefix(name, words)
        or any(map(_HELPER_WORD.fullmatch, _OPTIC.sub("", " ".join(words)).split()))
        or _is_aid(words)
        or _is_derived(name)
        or bool(_DOSE_LEVEL.fullmatch(name))
    )


def _names_target(name: str) -> bool:
    return any(map(_TARGET.fullmatch, plain_words(name)))


def _is_anatomy(name: str) -> bool:
    bare = name.strip(" _")
    return bare.casefold() in _OUTLINES or is_organ(bare)


def _is_drawn_for_itself(name: str) -> bool:
    return _names_target(name) or _is_anatomy(name)


def _has_prefix(name: str, words: list[str]) -> bool:
    """The z of `zygoma` and of `Z line` is none."""
    if name.startswith("_"):
        return True
    if not words or not name.startswith(("z", "Z")) or _NOT_PREFIXED.match(" ".join(words)):
        return False
    rest = name.lstrip("zZ")
    return bool(rest) and (not words[0].strip("z") or _is_drawn_for_itself(rest) or _is_aid(plain_words(rest)))


def _is_aid(words: list[str]) -> bool:
    others = [word for word in words if not (word in _AIDS or word in _FILLERS or word.isdecimal())]
    if _AIDS.isdisjoint(words):
        return "".join(others) in _OUTLINES or "".join(words) in _OUTLINES
    return _OUTLINES.issuperset(others) or _is_drawn_for_itself(" ".join(others))


def _is_derived(name: str) -> bool:
    """An expansion such as `Cord+5mm`, or what a Boolean operation leaves, such as `Lungs-GTV`."""
    if len(name) > MAX_NAME_LENGTH:
        return False
    if (grown := _MARGIN.fullmatch(name)) and _is_drawn_for_itself(grown[1]):
        return "+" in name or not _names_target(name)  # `PTV_5mm` may be the target itself
    for sign in _OPERATOR.finditer(name):
        first, second = name[: sign.start()], name[sign.end() :]
        subtracts = bool(sign["minus"])
        if _names_target(second):  # but `GTVp+GTVn` is a target
            if _is_drawn_for_itself(first) and (subtracts or not _names_target(first)):
                return True
        elif subtracts and _is_anatomy(first) and _is_anatomy(second):
            return True
    return False
