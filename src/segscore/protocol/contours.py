"""The protocol's `[reading.contours]` section: how a structure set's polygons become voxels."""

from typing import Literal

from segscore.protocol.section import Section


class ContourSettings(Section, frozen=True):
    """How contours become voxels."""

    #: What a contour means that runs through the centres of voxels: it lists the border `voxels`, or it is a `polygon`
    #: like any other. With `auto`, the files of rt-utils list voxels, and other such files are refused.
    through_centres: Literal["auto", "voxels", "polygon"] = "auto"
