"""Taking a patient's identifiers out of the names of structures, before anything else has seen them."""

from collections.abc import Sequence

from immutabledict import immutabledict
from msgspec.structs import replace

from segscore.masks.contours import Contours
from segscore.masks.meshes import Meshes
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.reading import Reading
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.identifiers import harmless_name


def with_harmless_names(
    side: Segmentation | Contours | Meshes, headers: Sequence[DicomHeader]
) -> Segmentation | Contours | Meshes:
    def shown(name: str | None) -> str | None:
        return name and harmless_name(name, headers)

    def renamed(structures: tuple[Structure, ...]) -> tuple[Structure, ...]:
        return tuple(replace(structure, name=shown(structure.name)) for structure in structures)

    if isinstance(side, Contours):
        return replace(side, rois=tuple(replace(roi, name=shown(roi.name)) for roi in side.rois))
    if isinstance(side, Meshes):
        return replace(side, meshes=tuple(replace(mesh, name=shown(mesh.name)) for mesh in side.meshes))
    return replace(
        side,
        structures=renamed(side.structures),
        frames=tuple(map(renamed, side.frames)),
        label_names={label: harmless_name(name, headers) for label, name in side.label_names.items()},
    )


def with_harmless_aliases(reading: Reading, headers: Sequence[DicomHeader]) -> Reading:
    """An alias may spell a name as the file has it, or as it is shown."""
    if not (headers and reading.aliases):
        return reading
    shown = {harmless_name(alias, headers): name for alias, name in reading.aliases.items()}
    return replace(reading, aliases=immutabledict({**shown, **reading.aliases}))
