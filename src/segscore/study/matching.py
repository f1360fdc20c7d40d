"""Which structure of the prediction answers which structure of the reference."""

from collections.abc import Sequence
from dataclasses import replace

from segscore.base.errors import InputError
from segscore.base.names import name_key
from segscore.details.pair import Match
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.study.selection import Selection, terms_of

_NOTHING = Structure(Mask.empty())


def holds_255_beside_others(segmentation: Segmentation) -> bool:
    return len(segmentation.structures) > 1 and any(s.label == 255 for s in segmentation.structures)


def with_255_as_1(segmentation: Segmentation) -> Segmentation:
    """A 0/255 mask as the 0/1 mask that it means. Anything else comes back as the same object."""
    if [(s.label, s.name) for s in segmentation.structures[:2]] != [(255, None)]:
        return segmentation
    return replace(segmentation, structures=(replace(segmentation.structures[0], label=1),))


def match_structures(
    reference: Segmentation, prediction: Segmentation, selections: Sequence[Selection]
) -> tuple[list[Match], set[str]]:
    """The structures to score, and the terms of the selections that occur on either side."""
    if not selections:
        return match_all(reference, prediction), set()
    matches, found = [], set()
    for selection in selections:
        ours = _look_up(reference, selection.reference, found)
        theirs = _look_up(prediction, selection.prediction or selection.reference, found)
        name = selection.name or selection.reference
        label = int(selection.reference) if selection.reference.isdecimal() else None
        matches.append(Match(name, label, Mask.union(s.mask for s in ours), Mask.union(s.mask for s in theirs)))
    return matches, found


def match_all(reference: Segmentation, prediction: Segmentation) -> list[Match]:
    ours, theirs = ({s.label or 0: s for s in side.structures} for side in (reference, prediction))
    return [
        Match(str(label), label, ours.get(label, _NOTHING).mask, theirs.get(label, _NOTHING).mask)
        for label in sorted(ours | theirs)
    ]


def _look_up(segmentation: Segmentation, text: str, found: set[str]) -> list[Structure]:
    chosen = []
    for term in terms_of(text):
        for structure in segmentation.structures:
            if name_key(term) in (str(structure.label), name_key(structure.name or "")):
                chosen.append(structure)
                found.add(term)
    return chosen


def refuse_terms_not_found(selections: Sequence[Selection], found: set[str]) -> None:
    """A requested label that occurs nowhere in the run is a mistake, not an absent structure."""
    for selection in selections:
        for term in terms_of(selection.reference) + terms_of(selection.prediction or ""):
            if term not in found:
                raise InputError(
                    f"The label {term!r} occurs in no reference and no prediction. "
                    "Correct --labels; `segscore check` lists the labels that the files hold."
                )
