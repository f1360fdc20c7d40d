"""A case's inputs beside its masks: the scan, the map of regions and the dose, each read once."""

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.lazy import Remembering, lazy
from segscore.cases.manifest import NO_FILE, Companions, Source
from segscore.masks.align import frames_differ, on_grid
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Volume
from segscore.measures.regions import WHOLE
from segscore.protocol.reading import Reading
from segscore.protocol.schema import Protocol
from segscore.readers.placing import read_segmentation
from segscore.readers.read_dose import read_dose
from segscore.readers.read_sources import read_volume


class CompanionReader(Remembering):
    """Reads each companion when it is first needed, and once for all methods."""

    def __init__(self, companions: Companions, protocol: Protocol) -> None:
        self._companions, self._protocol = companions, protocol

    @lazy
    def _dose(self) -> Volume:
        return read_dose(_present(self._companions.dose, "dose"), self._protocol.clinical)

    @lazy
    def _image(self) -> Volume:
        return read_volume(_present(self._companions.image, "image"), "image")

    def _region_map(self, stored: Grid) -> Segmentation:
        reading = Reading(contours=self._protocol.reading.contours)
        region_map = read_segmentation(_present(self._companions.regions, "regions"), reading, "regions", stored)
        if region_map.look.soft or region_map.frames:
            raise InputError(
                f"{region_map.source} is not a label map with a single time point. Give one to `--regions=`."
            )
        if self._protocol.reading.same_grid or not (stored.placed and region_map.grid.placed):
            return on_grid(region_map, stored, same_grid=True)
        return region_map

    def regions(self, stored: Grid, grid: Grid) -> dict[str, Mask]:
        """The regions on the aligned `grid`. Where they overlap, the first keeps the voxel."""
        if self._companions.regions is None:
            return {}
        return self.derived(CompanionReader._regions, stored, grid)

    def _regions(self, stored: Grid, grid: Grid) -> dict[str, Mask]:
        region_map = self.derived(CompanionReader._region_map, stored)
        # Both now share one space, even if no header says where that is.
        region_map = replace(region_map, grid=replace(region_map.grid, placed=True))
        region_map = on_grid(region_map, replace(grid, placed=True))
        parts: dict[str, list[Mask]] = {}
        taken = Mask.empty()
        for structure in region_map.structures:
            name = self._protocol.regions.names.get(str(structure.label)) or structure.name or str(structure.label)
            if own := structure.mask - taken:
                parts.setdefault(name, []).append(own)
                taken = taken | own
        if WHOLE in parts:
            raise InputError(f"{region_map.source} has a region named {WHOLE!r}, the name for all of them. Rename it.")
        if not taken.shared_count(Mask.filling(grid.box)):
            raise InputError(f"{region_map.source} has no region inside the reference's image. Give this case's map.")
        return {name: Mask.union(masks) for name, masks in parts.items()}

    def dose(self, stored: Grid) -> Volume | None:
        """The dose on its own grid, in the space of the reference's `stored` grid."""
        return None if self._companions.dose is None else _in_space_of(self._dose, stored)

    def image(self, stored: Grid) -> Volume | None:
        """The scan on its own grid, in the space of the reference's `stored` grid."""
        return None if self._companions.image is None else _in_space_of(self._image, stored)


def _present(source: Source, role: str) -> Source:
    if source is NO_FILE:
        raise InputError(
            f"No {role} pairs with this case. Add its file: DICOM of the same scan, or one named like the reference."
        )
    return source


def _in_space_of(volume: Volume, stored: Grid) -> Volume:
    own = volume.grid
    if own.placed and stored.placed:
        if frames_differ(own.frame_of_reference, stored.frame_of_reference):
            raise InputError(
                f"{volume.source} has another DICOM frame of reference than the contours, so its coordinates are "
                "unrelated. Give the file that belongs to this scan."
            )
        return volume
    if own.array_shape != stored.array_shape:
        raise InputError(
            f"{volume.source} ({own}) cannot be placed on the masks ({stored}). "
            "Give both as files with a geometry, or as arrays of one shape."
        )
    storage_axes = dict(zip(own.array_axes, stored.array_axes, strict=True))
    return Volume(volume.source, stored.transposed([storage_axes.get(axis, 0) for axis in range(3)]), volume.values)
