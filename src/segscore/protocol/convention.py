"""A convention: everything that turns two masks into boundary numbers, as plain data.

Any part can be changed on top of a preset, as in `--convention "medpy(neighbours=26)"` or `--set
convention.border=open`. Parts that mean nothing together, such as `neighbours` on a mesh, are refused. Columns keep
their meaning under every preset, and where a library lacks a metric, the column holds the preset's rules applied to it.

No preset copies a library's treatment of empty masks. A distance that equals the tolerance, up to the rounding of a
header, is within it; in other libraries the rounding decides. Ignored voxels make no surface, and a surfel or triangle
beside them counts by the share of its eight voxels that are scored.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from segscore.base.errors import unknown_choice

MESHES = ("mesh", "smooth")
WEIGHTED_SURFACES = ("surfel", *MESHES, "contour")
# Parts that only some surfaces have.
_SURFACES_OF_PART = {
    "neighbours": ("voxel",),
    "target_neighbours": ("voxel",),
    "border": ("voxel", "surfel", "mesh", "smooth"),
    "triangles": ("mesh",),
    "flat": ("surfel",),
    "means": ("voxel", "surfel", "mesh", "smooth"),
}


class Convention(Struct, frozen=True, forbid_unknown_fields=True, cache_hash=True):
    """Which surface is measured, and how its distances become one number."""

    #: The preset that the other parts start from. Changed parts show in it, as in `voxel(neighbours=26)`.
    name: str = "voxel"
    #: `voxel`: the centres of the voxels that have a background neighbour, each counting once. `surfel`: the voxel
    #: corners between inside and outside, weighted by the area of marching cubes there. `mesh`: the centres of
    #: marching-cubes triangles, weighted by area and measured to the nearest point anywhere on the other mesh; in 2D,
    #: marching squares. `smooth`: that mesh, moved onto a smooth surface. `volume`: every voxel, at distance 0 inside
    #: the other mask. `contour`: the polygons of two structure sets.
    surface: Literal["voxel", "surfel", "mesh", "smooth", "volume", "contour"] = "voxel"
    #: For `voxel`: which neighbours count. In 2D, 6 means 4 and the others mean 8.
    neighbours: Literal[6, 18, 26] = 6
    #: For `voxel`: the same, for the surface that distances run to.
    target_neighbours: Literal["same", 6, 18, 26] = "same"
    #: Whether a mask has a surface where the image ends. With `open`, one that fills the image has none: distances to
    #: it are infinite, and undefined if both masks fill it.
    border: Literal["closed", "open"] = "closed"
    #: For `mesh`. `symmetric` joins each polygon's sides to its centre, so flipping the files changes nothing.
    #: `lorensen` is the classic table, which depends on the orientation.
    triangles: Literal["symmetric", "lorensen"] = "symmetric"
    #: For `surfel` in 2D. A `slab` is a plate 1 mm thick, whose flat sides count.
    flat: Literal["outline", "slab"] = "outline"
    #: Whether a percentile is the larger of the two directions', one over both together, or their mean. `hd` is always
    #: the largest distance.
    directions: Literal["max", "pooled", "mean"] = "max"
    #: `linear` interpolates as NumPy does. `index` takes the sorted distance at 0.95 n, rounded half up, and
    #: `index-floor` rounds down. `area` takes the first at which the summed weight reaches 95%; all surfaces but
    #: `voxel` and `volume` need it.
    percentile: Literal["linear", "index", "index-floor", "area"] = "linear"
    #: What mean distances are taken over.
    means: Literal["surface", "volume"] = "surface"
    #: Whether NSD is the share of both surfaces together, or the mean of their two shares.
    nsd: Literal["pooled", "mean"] = "pooled"

    def __post_init__(self) -> None:
        for part, surfaces in _SURFACES_OF_PART.items():
            if self.surface not in surfaces and getattr(self, part) != _DEFAULTS[part]:
                raise ValueError(
                    f"`{part} = {getattr(self, part)}` means nothing for the {self.surface} surface. "
                    f"Leave it out, or choose the surface {' or '.join(surfaces)}"
                )
        if self.surface in WEIGHTED_SURFACES and self.percentile != "area":
            raise ValueError(
                f"`percentile = {self.percentile}` counts elements, but those of the {self.surface} surface "
                'differ in area. Use `percentile = "area"`, or the voxel surface'
            )

    @property
    def is_on_contours(self) -> bool:
        """Whether volumes, overlap, distances and dose come from a structure set's polygons, and not from voxels."""
        return self.surface == "contour"


_DEFAULTS = dict(zip(Convention.__struct_fields__, Convention.__struct_defaults__, strict=True))

# Those that any two masks can be measured under.
PRESETS = {
    convention.name: convention
    for convention in (
        Convention(),
        Convention("surfel", surface="surfel", percentile="area"),
        Convention("mesh", surface="mesh", percentile="area"),
        Convention("smooth", surface="smooth", percentile="area"),
        Convention("monai"),
        Convention("metrics-reloaded"),
        Convention("medpy", directions="pooled"),
        Convention("deepmind", surface="surfel", percentile="area"),
        Convention("pymia", surface="surfel", flat="slab", percentile="area", means="volume"),
        Convention("meshmetrics", surface="mesh", triangles="lorensen", percentile="area"),
        Convention("panoptica", directions="pooled", nsd="mean"),
        Convention("seg-metrics", neighbours=26, border="open", directions="pooled"),
        Convention("mikan", border="open", percentile="index"),
        Convention("simpleitk", surface="volume"),
        Convention("plastimatch", directions="mean", percentile="index-floor"),
    )
}
NAMED = PRESETS | {"contour": Convention("contour", surface="contour", percentile="area")}
# The names under which these libraries are installed or imported.
_SYNONYMS = {
    "metricsreloaded": "metrics-reloaded",
    "surface-distance": "deepmind",
    "pymeshmetrics": "meshmetrics",
    "mikan-rs": "mikan",
    "sitk": "simpleitk",
}


def with_preset(convention: Any) -> Any:
    """A preset's parts under the user's own. Changed parts show in the name, which every row carries."""
    if isinstance(convention, Convention):
        convention = msgspec.to_builtins(convention)
    if isinstance(convention, str):
        convention = {"name": convention}
    if not isinstance(convention, Mapping):
        return convention
    own = {part: value.strip().lower() if isinstance(value, str) else value for part, value in convention.items()}
    written, _, changes = str(own.pop("name", "voxel")).removesuffix(")").partition("(")
    name = _preset_name(written)
    # A row's name, such as `voxel(neighbours=26)`, can be given back as it stands.
    own = _parts_in(changes) | own
    own = {part: int(value) if str(value).isdecimal() else value for part, value in own.items()}
    preset = msgspec.to_builtins(NAMED[name])
    parts = preset | _following(own.get("surface", preset["surface"]), preset["surface"]) | own
    changed = [f"{part}={value}" for part, value in parts.items() if value != preset.get(part)]
    return parts | {"name": f"{name}({' '.join(changed)})" if changed else name}


def _preset_name(written: str) -> str:
    name = "-".join(written.replace("_", " ").split())
    name = _SYNONYMS.get(name, name)
    if name not in NAMED:
        raise unknown_choice("convention", name, NAMED)
    return name


def _parts_in(changes: str) -> dict[str, str]:
    """From text such as `neighbours=26, border = open`."""
    parts = {}
    for setting in re.sub(r"\s*=\s*", "=", changes).replace(",", " ").split():
        part, _, value = setting.partition("=")
        parts[part] = value
    return parts


def _following(surface: object, preset_surface: str) -> dict[str, object]:
    """Where the user changes a preset's surface, the parts that must change with it."""
    parts = {part: _DEFAULTS[part] for part, surfaces in _SURFACES_OF_PART.items() if surface not in surfaces}
    if (surface in WEIGHTED_SURFACES) != (preset_surface in WEIGHTED_SURFACES):
        parts["percentile"] = "area" if surface in WEIGHTED_SURFACES else "linear"
    return parts
