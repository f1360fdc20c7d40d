"""Exact distances to polygons that lie in layers: within a layer, and to the surface of their prisms."""

from typing import NamedTuple

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.compile import inlined, kernel

BOUND_SLACK_MM = 1e-6  # so that rounding cannot put a bound below the distance that it bounds


class LayeredEdges(NamedTuple):
    """Closed outlines. A few edges in a row are a stretch, whose box lets a search pass them by."""

    edges: Floats  # (n, 4): x and y of the start, then of the end; none has the length 0
    boxes: Floats  # of each stretch: the lowest x and y, then the highest
    first_edges: Ints  # of each stretch, and the count of all
    first_stretches: Ints  # of each layer, and the count of all


@inlined
def _edge_square(x0: float, y0: float, x1: float, y1: float) -> float:
    """From the origin to an edge."""
    dx, dy = x1 - x0, y1 - y0
    share = min(max(-(x0 * dx + y0 * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    return (x0 + share * dx) ** 2 + (y0 + share * dy) ** 2


@inlined
def _look_from(x: float, y: float, outlines: LayeredEdges, layer: int, limit_square: float) -> tuple[float, bool]:
    """The squared distance to a layer's outline, or the limit if that is less, and whether the point is inside."""
    edges, boxes, first_edges, first_stretches = outlines
    least, is_inside = limit_square, False
    for stretch in range(first_stretches[layer], first_stretches[layer + 1]):
        across = max(boxes[stretch, 0] - x, x - boxes[stretch, 2], 0.0)
        along = max(boxes[stretch, 1] - y, y - boxes[stretch, 3], 0.0)
        if across * across + along * along < least:
            for at in range(first_edges[stretch], first_edges[stretch + 1]):
                least = min(least, _edge_square(edges[at, 0] - x, edges[at, 1] - y, edges[at, 2] - x, edges[at, 3] - y))
        if along == 0 and x <= boxes[stretch, 2]:
            for at in range(first_edges[stretch], first_edges[stretch + 1]):
                x0, y0, x1, y1 = edges[at, 0] - x, edges[at, 1] - y, edges[at, 2] - x, edges[at, 3] - y
                if (y0 > 0) != (y1 > 0) and (x0 * y1 > x1 * y0) == (y1 > 0):
                    is_inside = not is_inside
    return least, is_inside


@kernel
def prism_distances(points: Floats, outlines: LayeredEdges, bounds: Floats) -> tuple[Floats, Bools]:
    """From each of (n, 3) points to the surface of the prisms, and whether it lies inside them.

    Layer n reaches from height `bounds[n]` to the next. The first and the last are empty and endless.
    Neighbouring points should follow each other.
    """
    distances, are_inside = np.empty(len(points)), np.empty(len(points), np.bool_)
    distance, last_x, last_y, last_z, own = np.inf, 0.0, 0.0, 0.0, 0
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        while z >= bounds[own + 1]:
            own += 1
        while z < bounds[own]:
            own -= 1
        # The last answer rules out most layers and stretches.
        moved = np.sqrt((x - last_x) ** 2 + (y - last_y) ** 2 + (z - last_z) ** 2)
        least, is_inside = _look_from(x, y, outlines, own, (distance + moved + BOUND_SLACK_MM) ** 2)
        for step in (-1, 1):
            for layer in range(own + step, -1 if step < 0 else len(bounds) - 1, step):
                gap_square = (bounds[layer + (step < 0)] - z) ** 2
                if gap_square >= least:
                    break
                flat_square, is_inside_there = _look_from(x, y, outlines, layer, least - gap_square)
                # Where the side changes, a level face lies straight above or below.
                least = gap_square + (flat_square if is_inside_there == is_inside else 0.0)
        distance, last_x, last_y, last_z = np.sqrt(least), x, y, z
        distances[index], are_inside[index] = distance, is_inside
    return distances, are_inside


@inlined
def _comes_near(edges: Floats, first_edges: Ints, stretch: int, other: int, gap: float) -> bool:
    """Whether a vertex of one stretch is within `gap` of an edge of the other that does not end at it."""
    for vertex in range(first_edges[stretch], first_edges[stretch + 1]):
        x, y = edges[vertex, 0], edges[vertex, 1]
        for at in range(first_edges[other], first_edges[other + 1]):
            x0, y0, x1, y1 = edges[at, 0] - x, edges[at, 1] - y, edges[at, 2] - x, edges[at, 3] - y
            is_close = max(min(x0, x1), -max(x0, x1), min(y0, y1), -max(y0, y1)) < gap
            if is_close and (x0 or y0) and (x1 or y1) and _edge_square(x0, y0, x1, y1) < gap * gap:
                return True
    return False


@kernel
def have_narrows(outlines: LayeredEdges, gap: float) -> Bools:
    """For each layer, whether its outline anywhere comes within `gap` of itself."""
    edges, boxes, first_edges, first_stretches = outlines
    found = np.zeros(len(first_stretches) - 1, np.bool_)
    for layer in range(len(found)):
        for stretch in range(first_stretches[layer], first_stretches[layer + 1]):
            for other in range(first_stretches[layer], first_stretches[layer + 1]):
                across = max(boxes[stretch, 0] - boxes[other, 2], boxes[other, 0] - boxes[stretch, 2])
                along = max(boxes[stretch, 1] - boxes[other, 3], boxes[other, 1] - boxes[stretch, 3])
                if max(across, along) < gap and not found[layer]:
                    found[layer] = _comes_near(edges, first_edges, stretch, other, gap)
    return found


@inlined
def _span_within(x0: float, y0: float, x1: float, y1: float, reach: float) -> tuple[float, float]:
    """The part of the x axis that is within reach of an edge. Where none is, the start lies past the end."""
    start, end = np.inf, -np.inf
    for x, y in ((x0, y0), (x1, y1)):
        if abs(y) <= reach:
            half = np.sqrt(reach * reach - y * y)
            start, end = min(start, x - half), max(end, x + half)
    dx, dy = x1 - x0, y1 - y0
    scale = reach / np.sqrt(dx * dx + dy * dy)
    for side in (-scale, scale):  # the edge, moved by the reach to either side
        share = -(y0 + side * dx) / dy
        if 0 <= share <= 1:
            crossing = x0 - side * dy + share * dx
            start, end = min(start, crossing), max(end, crossing)
    return start, end


@inlined
def _uncovered(length: float, spans: Floats, count: int) -> float:
    """How much of the way from 0 to `length` lies in none of the first `count` spans."""
    reached = uncovered = 0.0
    while reached < length:
        farthest, next_start = reached, length
        for at in range(count):
            if spans[at, 0] <= reached:
                farthest = max(farthest, spans[at, 1])
            else:
                next_start = min(next_start, spans[at, 0])
        if farthest == reached:
            uncovered, farthest = uncovered + (next_start - reached), next_start
        reached = farthest
    return uncovered


@kernel
def lengths_beyond(edges: Floats, layers: Ints, outlines: LayeredEdges, reach: float) -> Floats:
    """How much of each edge is out of reach of the outline in the layer that is given for it."""
    others, boxes, first_edges, first_stretches = outlines
    lengths, spans = np.empty(len(edges)), np.empty((len(others), 2))
    for index in range(len(edges)):
        x, y, end_x, end_y = edges[index, 0], edges[index, 1], edges[index, 2], edges[index, 3]
        length = np.sqrt((end_x - x) ** 2 + (end_y - y) ** 2)
        cos, sin, count = (end_x - x) / length, (end_y - y) / length, 0
        for stretch in range(first_stretches[layers[index]], first_stretches[layers[index] + 1]):
            across = max(boxes[stretch, 0] - max(x, end_x), min(x, end_x) - boxes[stretch, 2])
            along = max(boxes[stretch, 1] - max(y, end_y), min(y, end_y) - boxes[stretch, 3])
            if max(across, along) > reach:
                continue
            for at in range(first_edges[stretch], first_edges[stretch + 1]):
                x0, y0, x1, y1 = others[at, 0] - x, others[at, 1] - y, others[at, 2] - x, others[at, 3] - y
                # Turned so that this edge runs along the x axis.
                start, end = _span_within(
                    x0 * cos + y0 * sin, y0 * cos - x0 * sin, x1 * cos + y1 * sin, y1 * cos - x1 * sin, reach
                )
                if start < length and end > 0:
                    spans[count, 0], spans[count, 1] = start, end
                    count += 1
        lengths[index] = _uncovered(length, spans, count)
    return lengths
