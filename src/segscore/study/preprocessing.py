"""The protocol's changes to the masks, made between alignment and scoring."""

from collections.abc import Callable

from segscore.details.pair import Scene
from segscore.masks.segmentation import Segmentation
from segscore.study.companions import Companions
from segscore.study.protocol import Protocol


def prepared_scene(
    reference: Segmentation,
    prediction: Segmentation,
    match: Callable[[Segmentation, Segmentation], Scene],
    protocol: Protocol,
    companions: Companions,
) -> Scene:
    return match(reference, prediction)
