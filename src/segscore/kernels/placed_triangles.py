"""Exact distances to triangles that lie anywhere, as those of a mesh on a sheared or uneven grid do."""

import numpy as np

from segscore.base.types import Floats, Ints
from segscore.kernels.compile import inlined, kernel
from segscore.kernels.tree import CHILD, FIRST, MAX_DEPTH, STOP

Vector = tuple[float, float, float]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _side_square(start: Vector, end: Vector) -> float:
    """From the origin to a segment."""
    side = _minus(end, start)
    length_square = _dot(side, side)
    share = min(max(-_dot(start, side) / length_square, 0.0), 1.0) if length_square else 0.0
    nearest = start[0] + share * side[0], start[1] + share * side[1], start[2] + share * side[2]
    return _dot(nearest, nearest)


@kernel
def _triangle_square(triangles: Floats, at: int, point: Vector) -> float:
    """A triangle with two equal corners is a segment."""
    a = _minus((triangles[at, 0, 0], triangles[at, 0, 1], triangles[at, 0, 2]), point)
    b = _minus((triangles[at, 1, 0], triangles[at, 1, 1], triangles[at, 1, 2]), point)
    c = _minus((triangles[at, 2, 0], triangles[at, 2, 1], triangles[at, 2, 2]), point)
    normal = _cross(_minus(b, a), _minus(c, a))
    if min(_dot(_cross(a, b), normal), _dot(_cross(b, c), normal), _dot(_cross(c, a), normal)) > 0:
        return _dot(a, normal) ** 2 / _dot(normal, normal)
    return min(_side_square(a, b), _side_square(b, c), _side_square(c, a))


@inlined
def _box_square(boxes: Floats, node: int, point: Vector) -> float:
    z = max(boxes[node, 0] - point[0], point[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - point[1], point[1] - boxes[node, 4], 0.0)
    x = max(boxes[node, 2] - point[2], point[2] - boxes[node, 5], 0.0)
    return z * z + y * y + x * x


@kernel
def _nearest_triangle(point: Vector, guess: int, triangles: Floats, nodes: Ints, boxes: Floats, stack: Ints) -> int:
    nearest, least = guess, _triangle_square(triangles, guess, point)
    stack[0] = 0
    depth = 1
    while depth > 0:
        depth -= 1
        node = stack[depth]
        child = nodes[node, CHILD]
        is_hopeful = _box_square(boxes, node, point) < least
        if is_hopeful and child:
            second_is_nearer = _box_square(boxes, child + 1, point) < _box_square(boxes, child, point)
            stack[depth], stack[depth + 1] = child + 1 - second_is_nearer, child + second_is_nearer
            depth += 2
        elif is_hopeful:
            for triangle in range(nodes[node, FIRST], nodes[node, STOP]):
                square = _triangle_square(triangles, triangle, point)
                if square < least:
                    least, nearest = square, triangle
    return nearest


@kernel
def triangle_distances(points: Floats, triangles: Floats, nodes: Ints, boxes: Floats) -> Floats:
    """From each of (n, 3) points to the nearest triangle. Neighbouring points should follow each other."""
    distances, stack = np.empty(len(points)), np.empty(MAX_DEPTH, np.int64)
    nearest = len(triangles) - 1
    for index in range(len(points)):
        point = points[index, 0], points[index, 1], points[index, 2]
        # The last answer rules out most of the tree.
        nearest = _nearest_triangle(point, nearest, triangles, nodes, boxes, stack)
        distances[index] = np.sqrt(_triangle_square(triangles, nearest, point))
    return distances
