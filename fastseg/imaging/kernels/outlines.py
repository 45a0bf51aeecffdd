"""Outlines as closed loops of points: tracing them, filling them and gauging them.

A loop runs anticlockwise around its object, so a hole's runs clockwise. `links` holds, for each
point, how far away in the array the points before and after it are.
"""

import math

import numpy as np

from fastseg.imaging.kernels.runs import REGION, ROW, START
from fastseg.jit.compiler import FLOAT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, traced
from fastseg.jit.vectors import Vec, maximum, minimum

BEFORE, AFTER = range(2)
# The columns of a gauge. FILLED is the area with the holes.
AREA, FILLED, LENGTH, WIDTH, PERIMETER, ROUNDNESS, HOLES = range(7)
CENTROID, BOX, GAUGES = 7, 9, 13
FEWEST_POINTS = 8
MOST_CROSSINGS = 64  # of one row by one outline
_DIRECTIONS = 16
_ROUNDING = 0.08  # σ² / (3 × spacing)², as a tip recedes by σ² / 2 times its curvature
_NEAR_EQUAL = 0.3  # pixels between two widths


@helper
def _follow(mask: np.ndarray, row: int, column: int, path: np.ndarray) -> tuple[int, float]:
    """Walk the cracks around a blob, from a pixel's left side. Returns the steps and the area."""
    y, x, dy, dx, steps, area = row, column, 1, 0, 0, 0.0
    while steps == 0 or y != row or x != column or dy != 1:
        if dy == 1:
            mask[y, x] = 2  # this left side has been walked
        path[steps, 0], path[steps, 1] = y + 0.5 * dx, x - 0.5 * dy
        area -= dy * (x - 0.5 * dy)
        steps += 1
        v, u = y + dy + dx, x + dx - dy
        if 0 <= v < mask.shape[0] and 0 <= u < mask.shape[1] and mask[v, u]:
            y, x, dy, dx = v, u, dx, -dy
        elif 0 <= y + dy < mask.shape[0] and 0 <= x + dx < mask.shape[1] and mask[y + dy, x + dx]:
            y, x = y + dy, x + dx
        else:
            dy, dx = -dx, dy
    return steps, area


@kernel(
    *(writes("uint8", 2), reads("int32", 2), FLOAT, FLOAT),
    *(writes("float32", 2), writes("float32", 2), writes("int32", 2), writes("int64")),
)
def trace_loops(
    mask: np.ndarray,
    runs: np.ndarray,
    spacing: float,
    smallest_hole: float,
    path: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Evenly spaced points around the regions of `runs`. Returns how many, or -1 if out of room."""
    total = 0
    for run in range(len(runs)):
        if mask[runs[run, ROW], runs[run, START]] == 2:
            continue
        steps, area = _follow(mask, np.int64(runs[run, ROW]), np.int64(runs[run, START]), path)
        if -smallest_hole < area < 0:
            continue
        n = max(FEWEST_POINTS, int(0.85 * steps / spacing))
        if total + n > len(points):
            return -1
        for i in range(n):
            place = i * steps / n
            k, share = int(place), place - int(place)
            a, b, c, d = (k - 1) % steps, k, (k + 1) % steps, (k + 2) % steps
            for axis in range(2):
                ends = (1 - share) * path[a, axis] + share * path[d, axis]
                middle = (2 - share) * path[b, axis] + (1 + share) * path[c, axis]
                points[total + i, axis] = 0.25 * (ends + middle)
            links[total + i, BEFORE] = -1 if i else n - 1
            links[total + i, AFTER] = 1 if i < n - 1 else 1 - n
        total += n
        counts[runs[run, REGION]] += n
    return total


@helper
def normal_at(points: np.ndarray, links: np.ndarray, i: int) -> tuple[float, float]:
    """The unit vector that points out of the object."""
    a, b = i + links[i, BEFORE], i + links[i, AFTER]
    dy, dx = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    inverse = 1 / math.sqrt(dy * dy + dx * dx + 1e-9)
    return dx * inverse, -dy * inverse


@helper
def find_spans(
    points: np.ndarray, links: np.ndarray, top: int, rows: int, width: int, spans: np.ndarray
) -> None:
    """The pixels that loops wind round. A row of `spans` is a count, then starts and stops."""
    for row in range(rows):
        spans[row, 0] = 0
    for i in range(len(points)):
        j = i + links[i, AFTER]
        y, x, v, u = points[i, 0] - top, points[i, 1], points[j, 0] - top, points[j, 1]
        for row in range(max(math.ceil(min(y, v)), 0), min(math.ceil(max(y, v)), rows)):
            column = min(max(math.ceil(x + (u - x) * (row - y) / (v - y)), 0), width)
            crossing, k = 2 * column + (v > y), spans[row, 0]
            if k < MOST_CROSSINGS:
                spans[row, 0] += 1
                while k > 0 and spans[row, k] > crossing:
                    spans[row, k + 1] = spans[row, k]
                    k -= 1
                spans[row, k + 1] = crossing
    for row in range(rows):
        winding = ends = 0
        for k in range(1, spans[row, 0] + 1):
            crossing, was = spans[row, k], winding > 0
            winding += 2 * (crossing & 1) - 1
            if was != (winding > 0):
                ends += 1
                spans[row, ends] = crossing >> 1
        spans[row, 0] = ends & -2


@kernel(
    reads("float32", 2),
    reads("int32", 2),
    reads("int64"),
    reads("float64"),
    reads("float64", 2),
    writes("int32", 2),
)
def fill_loops(
    points: np.ndarray,
    links: np.ndarray,
    starts: np.ndarray,
    growths: np.ndarray,
    matrix: np.ndarray,
    out: np.ndarray,
) -> None:
    """Paint each object's number from 1, with its outline grown and then taken through `matrix`."""
    moved, spans = np.empty_like(points), np.empty((len(out), MOST_CROSSINGS + 1), np.int32)
    for k in range(len(starts) - 1):
        top, bottom = len(out), 0
        for i in range(starts[k], starts[k + 1]):
            ny, nx = normal_at(points, links, i)
            y, x = points[i, 0] + growths[k] * ny, points[i, 1] + growths[k] * nx
            depth = max(matrix[2, 0] * y + matrix[2, 1] * x + matrix[2, 2], 1e-3)
            for axis in range(2):
                moved[i, axis] = (
                    matrix[axis, 0] * y + matrix[axis, 1] * x + matrix[axis, 2]
                ) / depth
            top, bottom = min(top, int(moved[i, 0])), max(bottom, int(moved[i, 0]) + 1)
        top, bottom, own = max(top, 0), min(bottom, len(out)), slice(starts[k], starts[k + 1])
        find_spans(moved[own], links[own], top, bottom - top, out.shape[1], spans)
        for row in range(bottom - top):
            for end in range(1, spans[row, 0], 2):
                line = out[top + row, spans[row, end] : spans[row, end + 1]]
                for x in range(len(line)):
                    line[x] = k + 1


@traced()
def _extents(points: Memory, first: Vec, stop: Vec, table: Memory) -> None:
    """Row 2 of `table` gets the extent along each direction in its rows 0 and 1."""
    lanes = Span(index(0), _DIRECTIONS)
    cos, sin = table[0, lanes], table[1, lanes]
    low, high = Variable(cos * 0 + 1e9), Variable(cos * 0 - 1e9)
    for i in count(first, stop):
        along = cos * points[i, 0] + sin * points[i, 1]
        low.value, high.value = minimum(low.value, along), maximum(high.value, along)
    table[2, lanes] = high.value - low.value


@helper
def _rounding(points: np.ndarray, links: np.ndarray, first: int, stop: int, angle: float) -> float:
    """What blur has taken off the two ends along a direction, by how sharply they curve.

    The spacing of the points stands for the blur, which is what they are spaced by.
    """
    cos, sin, lost = np.float32(math.cos(angle)), np.float32(math.sin(angle)), 0.0
    for _ in range(2):
        cos, sin, tip, most = -cos, -sin, first, np.float32(-1e30)
        for i in range(np.uint64(first), np.uint64(stop)):
            along = cos * points[i, 0] + sin * points[i, 1]
            tip, most = np.int64(i) if along > most else tip, max(along, most)
        drops = 1.0
        for way in range(2):
            i = tip
            for _step in range(3):
                i += links[i, way]
            drops *= min(max(most - cos * points[i, 0] - sin * points[i, 1] - 0.15, 0.0), 5.0)
        lost += _ROUNDING * math.sqrt(drops)  # beside a corner, one side drops only by noise
    return lost


@helper
def _calipers(
    points: np.ndarray, links: np.ndarray, first: int, stop: int, table: np.ndarray
) -> tuple[float, float]:
    """The extent at right angles to the narrowest one, and that one."""
    angle, step, width = 0.0, math.pi / _DIRECTIONS, 0.0
    for turn in range(5):
        for k in range(_DIRECTIONS):
            heading = angle + (k - _DIRECTIONS // 2) * step + (turn == 4) * math.pi / 2
            table[0, k], table[1, k] = math.cos(heading), math.sin(heading)
        _extents(points, first, stop, table)
        if turn < 4:
            best = 0
            for k in range(_DIRECTIONS):
                best = k if table[2, k] < table[2, best] else best
            # Noise picks the narrowest among near equals, so their middle is the truer direction.
            total, moment, near = 0.0, 0.0, 0
            for k in range(max(best - 5, 0), min(best + 6, _DIRECTIONS)):
                weight = max(table[2, best] + _NEAR_EQUAL - table[2, k], 0.0)
                total, moment, near = total + weight, moment + weight * k, near + (weight > 0)
            angle, width = angle + (moment / total - _DIRECTIONS // 2) * step, table[2, best]
            step = step / (_DIRECTIONS // 2) if near < 3 or not turn else 0.0
    across = table[2, _DIRECTIONS // 2] + _rounding(points, links, first, stop, angle + math.pi / 2)
    return max(across, width), min(across, width)


@kernel(
    reads("float32", 2),
    reads("int32", 2),
    reads("int64"),
    writes("float64", 2),
    writes("complex128", 2),
)
def gauge_loops(
    points: np.ndarray,
    links: np.ndarray,
    starts: np.ndarray,
    gauges: np.ndarray,
    harmonics: np.ndarray,
) -> None:
    """Each object's gauges, and the harmonics of its area by angle, as shares. Both start at 0."""
    table = np.empty((3, _DIRECTIONS), np.float32)
    for k in range(len(gauges)):
        gauge, first, stop = gauges[k], starts[k], starts[k + 1]
        origin = complex(points[first, 0], points[first, 1])
        top, left, bottom, right = origin.real, origin.imag, origin.real, origin.imag
        area, around, moment = 0.0, 0.0, 0j
        for i in range(first, stop):
            j = i + links[i, AFTER]
            a = complex(points[i, 0], points[i, 1]) - origin
            b = complex(points[j, 0], points[j, 1]) - origin
            wedge = 0.5 * (a.real * b.imag - a.imag * b.real)
            area += wedge
            around += math.sqrt((a - b).real ** 2 + (a - b).imag ** 2)
            moment += wedge * (a + b)
            top, bottom = min(top, points[i, 0]), max(bottom, points[i, 0])
            left, right = min(left, points[i, 1]), max(right, points[i, 1])
            if j < i:
                if area > gauge[FILLED]:
                    gauge[FILLED], gauge[ROUNDNESS] = area, min(4 * math.pi * area / around**2, 1.0)
                gauge[HOLES] += area < -1
                gauge[AREA] += area
                gauge[PERIMETER] += around
                area = around = 0.0
        centre = origin + moment * (1 / (3 * max(gauge[AREA], 1.0)))
        gauge[CENTROID] = min(max(centre.real, top), bottom)
        gauge[CENTROID + 1] = min(max(centre.imag, left), right)
        gauge[BOX], gauge[BOX + 1], gauge[BOX + 2], gauge[BOX + 3] = top, left, bottom, right
        gauge[LENGTH], gauge[WIDTH] = _calipers(points, links, first, stop, table)
        for i in range(first, stop if harmonics.shape[1] else first):
            j = i + links[i, AFTER]
            a = complex(points[i, 0], points[i, 1]) - centre
            b = complex(points[j, 0], points[j, 1]) - centre
            heading = (a + b) * (1 / math.sqrt((a + b).real ** 2 + (a + b).imag ** 2 + 1e-9))
            term = complex(0.5 * (a.real * b.imag - a.imag * b.real) / max(gauge[FILLED], 1.0))
            for order in range(harmonics.shape[1]):
                harmonics[k, order] += term
                term *= heading
