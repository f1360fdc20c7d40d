"""What readers need to be told, because a file cannot say it."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, lt=1e9)]


class Reading(Struct, frozen=True, forbid_unknown_fields=True):
    """The protocol's `[reading]` section: how inputs become aligned masks."""

    spacing: tuple[Positive, ...] = ()  # in the array's own axis order
    threshold: float | None = None
    resample: bool = False
    same_grid: bool = False
    one_case: bool = False
    ignore_label: int | None = None  # the reference's voxels of this value are not scored
