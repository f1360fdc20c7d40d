"""On which side of the other surface each element lies."""

import numpy as np

from segscore.base.types import Floats
from segscore.details.pair import Pair


def signed_distances(pair: Pair) -> tuple[Floats, Floats]:
    """For the reference's and the prediction's elements: positive where the prediction is too large."""
    forward, backward = pair.distances.reference_to_prediction, pair.distances.prediction_to_reference
    return (
        np.where(pair.match.prediction.contains(forward.elements.keys), forward.distances, -forward.distances),
        np.where(pair.match.reference.contains(backward.elements.keys), -backward.distances, backward.distances),
    )
