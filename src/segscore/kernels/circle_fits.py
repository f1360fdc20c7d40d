"""At every crossing of a contour, the circle that best fits the crossings around it.

Unlike an average, a fitted circle shrinks nothing. Weights fall off exponentially along the contour, so the sums that a
fit needs are carried from one crossing to the next, however far they reach.
"""

import numpy as np

from segscore.base.types import Bools, Floats, Ints
from segscore.kernels.compile import inlined, kernel, subroutine

# A row for each crossing of a contour: its midpoint in the plane, its edge as a vector, its weight, and how much of all
# weights is left after the step to the next. Lengths are in units of the plane's mean spacing.
X, Y, EDGE_X, EDGE_Y, WEIGHT, DECAY = range(6)
# Chosen on the shapes of benchmarks/accuracy.py and on real organs. A longer reach rounds corners and loses bumps.
REACH = 0.47  # weights fall to 1/e along this share of the plane's longer spacing
REACH_BY_STEP = 0.2  # the reach grows by this power of a step's size, since a long step says little
OWN_SHARE = 0.3  # of its weight, for a crossing in its own fit
CORNER_RADIUS = 3.5  # on square pixels, a circle as tight as this is as likely a corner
STIFFNESS = 1e-5  # decides the fit where a contour has too few crossings
NEGLIGIBLE = 1e-18

# Weighted sums of 1, x, y, xx, xy, yy, xr, yr and rr, where r = xx + yy.
Sums = tuple[float, float, float, float, float, float, float, float, float]
_NO_SUMS = (0.0,) * 9


@subroutine
def _count_steps(axes: Ints, crossings: Ints, is_closed: bool, sizes: Ints) -> None:
    """For each crossing, how many in a row lie on edges of the same axis: the size of its step in the staircase."""
    first = 0
    for stop in range(1, len(crossings) + 1):
        if stop == len(crossings) or axes[crossings[stop]] != axes[crossings[first]]:
            for at in range(first, stop):
                sizes[at] = stop - first
            first = stop
    if is_closed and axes[crossings[0]] == axes[crossings[-1]]:
        head, tail = sizes[0], sizes[len(crossings) - 1]
        for at in range(-tail, head):
            sizes[at % len(crossings)] = head + tail


@kernel
def contour_rows(
    midpoints: Floats, axes: Ints, order: Ints, starts: Ints, open_count: int, x_axis: int, y_axis: int, aspect: float
) -> Floats:
    """`aspect` is the spacing along x over that along y."""
    rows, sizes = np.empty((len(order), 6)), np.empty(len(order), np.int64)
    x_size, y_size = np.sqrt(aspect), 1 / np.sqrt(aspect)
    reach = REACH * max(x_size, y_size)
    for at in range(len(order)):
        crossing, is_along_x = order[at], axes[order[at]] == x_axis
        rows[at, X], rows[at, Y] = midpoints[crossing, x_axis] * x_size, midpoints[crossing, y_axis] * y_size
        rows[at, EDGE_X], rows[at, EDGE_Y] = x_size * is_along_x, y_size * (not is_along_x)
    for contour in range(len(starts) - 1):
        first, stop = starts[contour], starts[contour + 1]
        _count_steps(axes, order[first:stop], contour >= open_count, sizes[first:])
        for at in range(first, stop):
            following = at + 1 if at + 1 < stop else first
            # The crossings of one step all err together, and those on longer edges by more.
            rows[at, WEIGHT] = 1 / (sizes[at] * (rows[at, EDGE_X] + rows[at, EDGE_Y]))
            length = np.sqrt((rows[following, X] - rows[at, X]) ** 2 + (rows[following, Y] - rows[at, Y]) ** 2)
            rows[at, DECAY] = np.exp(-length / (reach * min(sizes[at], sizes[following]) ** REACH_BY_STEP))
        if contour < open_count:
            rows[stop - 1, DECAY] = 0.0
    return rows


@subroutine
def _carried(sums: Sums, weight: float, dx: float, dy: float, decay: float) -> Sums:
    """With a point of this weight at the origin, and then all points moved by (dx, dy)."""
    w, x, y, xx, xy, yy, xr, yr, rr = sums
    w += weight
    square, along = dx * dx + dy * dy, dx * x + dy * y
    x_along, y_along = dx * xx + dy * xy, dx * xy + dy * yy
    r = xx + yy + 2 * along + square * w
    moved_x, moved_y = x + dx * w, y + dy * w
    rr += 4 * (dx * (xr + x_along) + dy * (yr + y_along)) + square * (r + xx + yy + 2 * along)
    return (
        decay * w,
        decay * moved_x,
        decay * moved_y,
        decay * (xx + dx * (x + moved_x)),
        decay * (xy + dx * y + dy * moved_x),
        decay * (yy + dy * (y + moved_y)),
        decay * (xr + 2 * x_along + square * x + dx * r),
        decay * (yr + 2 * y_along + square * y + dy * r),
        decay * rr,
    )


@inlined
def _step(sums: Sums, points: Floats, start: int, end: int, decay: float) -> Sums:
    """From the sums around one crossing to those around its neighbour."""
    here, there = np.uint64(start), np.uint64(end)
    return _carried(
        sums, points[here, WEIGHT], points[here, X] - points[there, X], points[here, Y] - points[there, Y], decay
    )


@subroutine
def _sums_at_the_seam(points: Floats) -> tuple[Sums, Sums]:
    """Of the crossings behind the first, and of those ahead of the last, lap after lap."""
    last = len(points) - 1
    count, behind_left, ahead_left = 0, points[last, DECAY], points[last, DECAY]
    while count < last and max(behind_left, ahead_left) > NEGLIGIBLE:
        behind_left, ahead_left = behind_left * points[last - 1 - count, DECAY], ahead_left * points[count, DECAY]
        count += 1
    behind = ahead = _NO_SUMS
    for left in range(count, 0, -1):
        behind = _step(behind, points, last - left, last - left + 1, points[last - left, DECAY])
        ahead = _step(ahead, points, left, left - 1, points[left - 1, DECAY])
    decay = points[last, DECAY] / (1 - behind_left)  # all earlier laps are a geometric series
    return _step(behind, points, last, 0, decay), _step(ahead, points, 0, last, decay)


@subroutine
def _fitted(behind: Sums, ahead: Sums, weight: float, corner_radius: float) -> tuple[float, float, float, float]:
    """The circle's normal (x, y) beside the crossing, how far along that it passes, and the weight of its points."""
    # Along the contour runs u, and across it v. The circle is v = gap + tilt·u + bend·r.
    along_x = ahead[1] * (behind[0] + weight) - behind[1] * (ahead[0] + weight)
    along_y = ahead[2] * (behind[0] + weight) - behind[2] * (ahead[0] + weight)
    scale = 1 / np.sqrt(along_x * along_x + along_y * along_y + NEGLIGIBLE)
    cosine, sine = along_x * scale, along_y * scale
    total = behind[0] + ahead[0] + OWN_SHARE * weight
    share = 1 / total
    x, y = (behind[1] + ahead[1]) * share, (behind[2] + ahead[2]) * share
    xx, xy, yy = (behind[3] + ahead[3]) * share, (behind[4] + ahead[4]) * share, (behind[5] + ahead[5]) * share
    xr, yr, rr = (behind[6] + ahead[6]) * share, (behind[7] + ahead[7]) * share, (behind[8] + ahead[8]) * share
    u, v, r = cosine * x + sine * y, cosine * y - sine * x, xx + yy
    # From here on the products are covariances.
    uu = cosine * cosine * xx + 2 * cosine * sine * xy + sine * sine * yy - u * u + STIFFNESS
    uv = cosine * sine * (yy - xx) + (cosine * cosine - sine * sine) * xy - u * v
    ur, vr, rr = cosine * xr + sine * yr - u * r, cosine * yr - sine * xr - v * r, rr - r * r + STIFFNESS
    inverse = 1 / (uu * rr - ur * ur)
    tilt, bend = (uv * rr - vr * ur) * inverse, (vr * uu - uv * ur) * inverse
    gap = v - tilt * u - bend * r
    if gap * bend > 0:  # towards the circle's centre, which would blunt a corner
        gap /= 1 + (2 * bend * corner_radius) ** 2
    return -sine - tilt * cosine, cosine - tilt * sine, gap, total


@kernel
def add_pulls(
    rows: Floats, order: Ints, starts: Ints, aspect: float, slides: Floats, pulls: Floats, firmness: Floats
) -> None:
    """Fit the crossings where they have slid to. Each should slide on by its pull over its firmness."""
    corner_radius = CORNER_RADIUS * min(aspect, 1 / aspect)  # long pixels make corners of their own
    longest = 0
    for contour in range(len(starts) - 1):
        longest = max(longest, starts[contour + 1] - starts[contour])
    room, behinds = np.empty((longest, 6)), [_NO_SUMS for _ in range(longest)]
    for contour in range(len(starts) - 1):
        first, size = starts[contour], starts[contour + 1] - starts[contour]
        points = room[:size]
        for at in range(size):
            row = np.uint64(first + at)
            slide = slides[np.uint64(order[row])]
            points[at, X], points[at, Y] = (
                rows[row, X] + slide * rows[row, EDGE_X],
                rows[row, Y] + slide * rows[row, EDGE_Y],
            )
            points[at, WEIGHT], points[at, DECAY] = rows[row, WEIGHT], rows[row, DECAY]
        behind, ahead = _sums_at_the_seam(points)
        behinds[0] = behind
        for at in range(1, size):
            behind = behinds[at] = _step(behind, points, at - 1, at, points[at - 1, DECAY])
        for at in range(size - 1, -1, -1):
            row = np.uint64(first + at)
            normal_x, normal_y, gap, weight = _fitted(behinds[at], ahead, rows[row, WEIGHT], corner_radius)
            # An edge that runs along the circle learns nothing from it.
            across = normal_x * rows[row, EDGE_X] + normal_y * rows[row, EDGE_Y]
            pulls[np.uint64(order[row])] += weight * across * gap
            firmness[np.uint64(order[row])] += weight * across * across
            if at:
                ahead = _step(ahead, points, at, at - 1, points[at - 1, DECAY])


@kernel
def mark_thin(
    midpoints: Floats, axes: Ints, order: Ints, starts: Ints, x_axis: int, y_axis: int, is_thin: Bools
) -> None:
    """Mark the crossings on the two sides of a closed contour around a single row of inside voxels."""
    for contour in range(len(starts) - 1):
        crossings = order[starts[contour] : starts[contour + 1]]
        before, along_x, turn = crossings[-1], 0, 0.0
        for crossing in crossings:
            along_x += axes[crossing] == x_axis
            turn += (midpoints[before, x_axis] + midpoints[crossing, x_axis]) * (
                midpoints[crossing, y_axis] - midpoints[before, y_axis]
            )
            before = crossing
        # A row has only two ends. The contour of a hole turns the other way.
        if turn < 0 and min(along_x, len(crossings) - along_x) == 2:
            for crossing in crossings:
                is_thin[crossing] |= (len(crossings) - along_x if axes[crossing] == x_axis else along_x) == 2
