"""A convention: everything that turns two masks into boundary numbers, as plain data."""

from typing import Literal

from msgspec import Struct


class Convention(Struct, frozen=True, forbid_unknown_fields=True):
    """Which surface is measured, and how its distances are reduced."""

    name: str = "voxel"
    surface: Literal["voxel"] = "voxel"
    neighbours: Literal[6, 18, 26] = 6
    border: Literal["closed", "open"] = "closed"
    directions: Literal["max", "pooled", "mean"] = "max"
    percentile: Literal["linear"] = "linear"
    nsd: Literal["pooled", "mean"] = "pooled"


PRESETS = {
    "voxel": Convention(),
    "monai": Convention("monai"),
}
