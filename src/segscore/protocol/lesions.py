"""The protocol's `[lesions]` section."""

from typing import Literal

from segscore.protocol.section import Section, Share

LesionRules = Literal["overlap", "brats2023-gli", "brats2023-ssa", "brats2023-ped", "brats2023-men", "brats2023-met"]


class LesionSettings(Section, frozen=True):
    """What a lesion is, and when it counts as found."""

    #: `overlap` follows the settings below. The others are the rules of BraTS 2023, which have their own matching.
    rules: LesionRules = "overlap"
    #: Whether label values are instance IDs. Each is then one lesion, whatever its number in the other mask, and all
    #: together form the structure `instances`.
    instances: bool = False
    #: Whether the instances of a mask with one value are its connected pieces.
    split_binary: bool = True
    #: The connectivity of a lesion.
    neighbours: Literal[6, 18, 26] = 26
    #: `greedy` pairs lesions one to one, the highest IoU first. `optimal` finds the most pairs that reach `min_iou`,
    #: and among those the largest sum of IoU; above an IoU of 0.5 the two agree. With `any`, a lesion is found if a
    #: predicted one shares a voxel with it. It is scored against all that do, one predicted lesion may find several,
    #: and a predicted lesion is false only if it touches none.
    matching: Literal["greedy", "optimal", "any"] = "greedy"
    #: The least IoU of a one-to-one match, as in panoptic quality. A lesion that overlaps its prediction by less counts
    #: as one missed and one false. 0 accepts any overlap.
    min_iou: Share = 0.5
