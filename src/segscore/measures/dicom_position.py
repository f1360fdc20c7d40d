"""Positions as planning systems show them."""

from segscore.base.types import Row, number_in
from segscore.measures.places import POSITION_COLUMNS


def dicom_position(spot: Row) -> tuple[float, float, float]:
    """A hot spot's RAS position in DICOM's patient coordinates, in mm."""
    right, anterior, superior = (number_in(spot, column) for column in POSITION_COLUMNS)
    return 0 - right, 0 - anterior, superior
