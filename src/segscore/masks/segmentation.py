"""What a file or an array holds."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from immutabledict import immutabledict
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from segscore.base.findings import Finding
from segscore.masks.drawing import Drawing
from segscore.masks.grid import Grid
from segscore.masks.look import Look
from segscore.masks.mask import Mask

_name_of = attrgetter("name")


class Structure(Struct, frozen=True):
    """One label, segment or ROI. It has a label, a name or both, and is empty if only declared."""

    mask: Mask
    label: int | None = None
    name: str | None = None
    error: str = ""  # why this structure alone could not be read
    drawing: Drawing | None = None  # the polygons that its voxels were filled from


class Segmentation(Struct, frozen=True):
    """Structures on one grid. They may overlap."""

    source: str  # how messages name it: the path as given, or a description of the array
    grid: Grid
    structures: tuple[Structure, ...]
    findings: tuple[Finding, ...] = ()
    # A table of all that a model can predict. Unlike a declared structure, an unused entry gets no row.
    label_names: Mapping[int, str] = immutabledict()
    unions: Mapping[str, tuple[int, ...]] = immutabledict()  # names that stand for several labels
    cropped: bool = False  # the grid may end where the structures end, not where the scan does
    is_drawn: bool = False  # it was filled from a structure set
    position_lost: bool = False  # the format has room for a position, and the header gives none
    look: Look = Look()  # of the values that it was decoded from
    frames: tuple[tuple[Structure, ...], ...] = ()  # of a time series, which has them instead of `structures`

    def moved(self, grid: Grid, move: Callable[[Mask], Mask]) -> "Segmentation":
        """The same structures on another grid."""
        structures = tuple(Structure(move(s.mask), s.label, s.name, s.error, s.drawing) for s in self.structures)
        return replace(self, grid=grid, structures=structures)

    def noting(self, *findings: Finding) -> "Segmentation":
        return replace(self, findings=self.findings + findings) if findings else self

    def with_label_names(self, label_names: Mapping[int, str]) -> "Segmentation":
        structures = tuple(replace(s, name=label_names.get(s.label or 0)) for s in self.structures)
        return replace(self, structures=structures, label_names=label_names)

    @property
    def has_names(self) -> bool:
        return bool(self.label_names or self.unions) or any(map(_name_of, self.structures))


class Volume(Struct, frozen=True):
    """A scan or a dose on its own grid. `values` has the grid's shape, in storage order."""

    source: str
    grid: Grid
    values: NDArray[Any]
