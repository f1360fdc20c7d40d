"""On which side of the other surface each element lies."""

from itertools import product

import numpy as np

from segscore.base.types import Bools, Floats
from segscore.kernels.keys import indices_of, key_of
from segscore.masks.mask import Mask
from segscore.measures.element_voxels import cell_axes
from segscore.measures.pair import Pair
from segscore.surfaces.distances import Elements

_LEAST_LEAD = 1e-9  # above what rounding leaves of a draw


def signed_distances(pair: Pair) -> tuple[Floats, Floats]:
    """For the reference's and the prediction's elements: positive where the prediction is too large."""
    forward, backward = pair.distances.reference_to_prediction, pair.distances.prediction_to_reference
    reference, prediction = pair.match.reference, pair.match.prediction
    return (
        np.where(inside_other(forward.elements, reference, prediction), forward.distances, -forward.distances),
        np.where(inside_other(backward.elements, prediction, reference), -backward.distances, backward.distances),
    )


def inside_other(elements: Elements, own: Mask, other: Mask) -> Bools:
    """An element between voxels is inside the other mask if that holds more of the voxels around it than its own.

    If both hold as many, the nearer voxels count for more.
    """
    if elements.inside_other is not None:
        return elements.inside_other
    axes = cell_axes(elements)
    if not axes:
        return other.contains(elements.keys)
    steps = list(product(*((0, 1) if axis in axes else (0,) for axis in range(3))))
    corners = (elements.keys - key_of(step) for step in steps)
    leads = np.array([other.contains(keys).view(np.int8) - own.contains(keys).view(np.int8) for keys in corners])
    total = leads.sum(axis=0, dtype=np.int8)
    inside: Bools = total > 0
    tied = np.flatnonzero((total == 0) & leads.any(axis=0))
    if len(tied):
        offsets = elements[tied].indices - indices_of(elements.keys[tied])
        nearness = (1 - np.abs(offsets + np.array(steps)[:, None])).prod(axis=2)
        inside[tied] = (leads[:, tied] * nearness).sum(axis=0) > _LEAST_LEAD
    return inside
