"""Type names shared by all layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Cell = str | int | float | None
Row = dict[str, Cell]
