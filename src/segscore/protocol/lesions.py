"""The protocol's `[lesions]` section."""

from typing import Literal

from segscore.protocol.section import Section, Share

LesionRules = Literal["overlap", "brats2023-gli", "brats2023-ssa", "brats2023-ped", "brats2023-men", "brats2023-met"]


class LesionSettings(Section, frozen=True):
    rules: LesionRules = "overlap"
    instances: bool = False
    split_binary: bool = True  # whether the instances of a binary mask are its pieces
    neighbours: Literal[6, 18, 26] = 26
    matching: Literal["greedy", "optimal", "any"] = "greedy"
    min_iou: Share = 0.5  # of a match one to one
