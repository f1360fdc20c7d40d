"""What `measure` needs of a mask's surface, under any convention."""

from typing import Protocol, Self

from segscore.base.types import Floats
from segscore.surfaces.distances import Elements


class Surface(Protocol):
    elements: Elements

    def elements_beside(self, other: Self) -> Elements:
        """The `elements`, with whatever the surface knows of their side of the other."""
        return self.elements

    def distances_to(self, other: Self, jobs: int) -> Floats:
        """One distance per element; infinite if the other has no surface."""
