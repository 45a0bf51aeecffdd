"""Cubic resampling: of scattered points, and of whole planes along a smooth field.

A field holds, for every STEP-th row and column of the result, the row and the column to take from.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.jit.compiler import INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, count, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, constant, minimum, multiply_add, where

LANES = lanes_of(np.float32)
STEP = 32
UNIT = 4  # warped planes count quarter grey levels
UNSEEN = -0x8000  # a warped pixel that lies outside the frame
_SHORTS = lanes_of(np.int16)
_SHARPNESS = -0.75  # Keys's parameter: keeps more of a fine screen than the usual −0.5
_MOST_DRIFT = 0.94  # pixels in a STEP, so that five loads serve all of a vector's lanes
_LEAD = 2 * STEP  # unused columns before a row of the first pass


def _floor(value: Vec) -> Vec:
    return value.intrinsic("floor")


def _cubic(t: Vec, taps: list[Vec]) -> Vec:
    """Interpolate at `t` between the middle two of four taps."""
    before, here, after, beyond = taps
    bend = multiply_add(t, beyond - here, (1 - t) * (before - after)) * _SHARPNESS
    bend = multiply_add(after - here, t + t - 1, bend)
    return multiply_add(t, multiply_add(1 - t, bend, after - here), here)


def _short_cubic(t: Vec, taps: list[Vec]) -> Vec:
    """`_cubic` on int16 taps, with `t` in 65536ths."""
    before, here, after, beyond = taps
    hump = t.high_product(~t)
    late = hump.high_product(t)
    blend = (t - hump + late + late ^ 0x8000).view(np.int16)
    first, last = ((w - (w >> 2)).view(np.int16) for w in (hump - late, late))
    middle = (here + after >> 1) + blend.high_product(after - here)
    return middle - first.high_product(before - after) - last.high_product(beyond - here)


def sample(plane: Memory, width: Vec, y: Vec, x: Vec) -> tuple[Vec, Vec]:
    """A plane's levels at scattered positions, and whether each lies inside it."""
    bottom, right = (plane.shape[0] - 3).to(np.float32), (width - 3).to(np.float32)
    row, column = clip(_floor(y), 1, bottom), clip(_floor(x), 1, right)
    pitch = plane.strides[0].to(np.int32)
    corner = (row.to(np.int32) - 1) * pitch + column.to(np.int32) - 1
    lines = []
    for dy in range(4):
        four = plane.gather(corner + pitch * dy, np.int32)
        lines.append(_cubic(x - column, [(four >> 8 * k & 0xFF).to(np.float32) for k in range(4)]))
    return _cubic(y - row, lines), (row == _floor(y)) & (column == _floor(x))


def _between(nodes: Memory, part: Vec, k: Any) -> Vec:
    """A value `part` of the way from one row of nodes to the next."""
    return multiply_add(nodes[1, k] - nodes[0, k], part, nodes[0, k])


def _path(nodes: Memory, part: Vec, k: Vec, first: Any) -> list[Vec]:
    """The rows and columns to take from, for LANES pixels from the `first` after node k."""
    along = (constant(range(LANES), np.float32) + first) * (1 / STEP)
    ends = [[_between(nodes[axis], part, k + n) for n in (0, 1)] for axis in (0, 1)]
    return [multiply_add(along, last - start, start) for start, last in ends]


def _is_inside(place: list[Vec], height: Vec, width: Vec) -> Vec:
    y, x = place
    bottom, right = height.to(np.float32) - 1.9, width.to(np.float32) - 1.9
    return (minimum(y, x) >= 0.9) & (y <= bottom) & (x <= right)


@traced()
def _gather_row(
    plane: Memory, width: Vec, nodes: Memory, part: Vec, steps: Vec, out: Memory
) -> None:
    for k in count(0, steps):
        for first in count(0, STEP, LANES):
            y, x = _path(nodes, part, k, first.to(np.float32))
            level, inside = sample(plane, width, y, x)
            level = multiply_add(clip(level, 0, 255), UNIT, 0.5).to(np.int32)
            out[Span(k * STEP + first, LANES)] = where(inside, level, UNSEEN).to(np.int16)


def _plan(nodes: Memory, part: Vec, steps: Vec, stride: int, plan: Memory) -> None:
    """For each step: a whole position, the rest in 32768ths, and how that drifts over the step."""
    for k in sweep(0, steps, LANES):
        start, last = _between(nodes, part, k), _between(nodes, part, k + 1) - stride
        whole = _floor(minimum(start, last) - 0.001)
        for row, value in enumerate((whole, (start - whole) * 32768, (last - start) * 32768)):
            plan[row, k] = value.to(np.int32)


def _planned(plan: Memory, k: Vec, first: int, tap: Callable[[Vec], Vec]) -> Vec:
    """Interpolate a vector from the `first` pixel of step k. `tap` loads from a whole position."""
    ramp = constant([1024 * (first + lane) for lane in range(_SHORTS)], np.int16)
    t = (ramp.high_product(plan[2, k].to(np.int16)) << 1) + plan[1, k].to(np.int16)
    loaded = [tap(plan[0, k].to(np.int64) + n) for n in range(-1, 4)]
    taps = [where(t < 0, loaded[n + 1], loaded[n]) for n in range(4)]
    return _short_cubic((t << 1).view(np.uint16), taps)


@traced()
def _down_columns(
    plane: Memory, rows: Memory, part: Vec, left: Vec, steps: Vec, plan: Memory, line: Memory
) -> None:
    """The first pass: where one row's path crosses each of the frame's columns from `left` on."""
    _plan(rows, part, steps, 0, plan)
    for k in count(0, steps):
        for first in range(0, STEP, _SHORTS):
            x = Span(left + k * STEP + first, _SHORTS)

            def tap(y: Vec, x: Span = x) -> Vec:
                return plane[clip(y, 0, plane.shape[0] - 1), x].to(np.int16) << 5

            line[x + _LEAD] = _planned(plan, k, first, tap)


@traced()
def _along_path(
    line: Memory,
    nodes: Memory,
    part: Vec,
    steps: Vec,
    height: Vec,
    width: Vec,
    plan: Memory,
    out: Memory,
) -> None:
    """The second pass, which also marks what lies outside the frame."""
    _plan(nodes[1], part, steps, STEP, plan)
    for ks in sweep(0, steps, LANES):
        ends = [[_between(nodes[axis], part, ks + n) for axis in (0, 1)] for n in (0, 1)]
        starts, stops = (_is_inside(end, height, width) for end in ends)
        plan[3, ks] = (starts & stops).to(np.int32)
    for k in count(0, steps):
        for first in range(0, STEP, _SHORTS):

            def tap(x: Vec, first: int = first) -> Vec:
                return line[Span(clip(x + _LEAD, 0, width + _LEAD) + first, _SHORTS)]

            level = _planned(plan, k, first, tap) + 4 >> 3
            out[Span(k * STEP + first, _SHORTS)] = clip(level, 0, 255 * UNIT)
        with when(plan[3, k] == 0):
            for start in count(0, STEP, LANES):
                inside = _is_inside(_path(nodes, part, k, start.to(np.float32)), height, width)
                x = Span(k * STEP + start, LANES)
                out[x] = where(inside, out[x], UNSEEN)


@helper
def _crossings(nodes: Any, steps: int, width: int, rows: Any) -> tuple[int, int]:
    """Fill `rows` with where two rows of nodes cross every STEP-th column of the frame.

    Return the first such column and the count of steps, which is −1 unless the nodes are upright.
    """
    for n in range(2):
        for k in range(steps):
            rise, run = nodes[0, n, k + 1] - nodes[0, n, k], nodes[1, n, k + 1] - nodes[1, n, k]
            if not (abs(rise) < _MOST_DRIFT and abs(run - STEP) < _MOST_DRIFT):
                return 0, -1
    left = int(min(max(min(nodes[1, 0, 0], nodes[1, 1, 0]) - 2, 0), width))
    right = int(min(max(max(nodes[1, 0, steps], nodes[1, 1, steps]) + 4, 0), width + 2))
    crossed = (right - left + STEP - 1) // STEP
    for n in range(2):
        k = 0
        for j in range(crossed + 1):
            while k < steps - 1 and nodes[1, n, k + 1] < left + j * STEP:
                k += 1
            part = (left + j * STEP - nodes[1, n, k]) / (nodes[1, n, k + 1] - nodes[1, n, k])
            rows[n, j] = nodes[0, n, k] + part * (nodes[0, n, k + 1] - nodes[0, n, k])
    return left, crossed


@kernel(reads("uint8", 3), INT, reads("float32", 4), writes("int16", 3), INT, INT)
def warp(planes: Any, width: int, field: Any, out: Any, first: int, stop: int) -> None:
    """Fill some bands of STEP rows with `planes` at the places that `field` gives, in UNITs.

    The field is (1 or channels, 2, rows, columns), and `out` has room for its every column.
    """
    steps, height = field.shape[3] - 1, planes.shape[1]
    room = max(steps, width // STEP) + 2 * LANES
    nodes, rows = np.zeros((2, 2, room), np.float32), np.zeros((2, room), np.float32)
    plan, line = np.zeros((4, room), np.int32), np.zeros(_LEAD + width + PAD, np.int16)
    for band in range(first, stop):
        for c in range(len(planes)):
            for axis in range(2):
                for n in range(2):
                    for k in range(steps + 1):
                        nodes[axis, n, k] = field[min(c, len(field) - 1), axis, band + n, k]
            left, crossed = _crossings(nodes, steps, width, rows)
            for y in range(band * STEP, min((band + 1) * STEP, out.shape[1])):
                part = np.float32((y - band * STEP) / STEP)
                if crossed < 0:
                    _gather_row(planes[c], width, nodes, part, steps, out[c, y])
                else:
                    _down_columns(planes[c], rows, part, left, crossed, plan, line)
                    _along_path(line, nodes, part, steps, height, width, plan, out[c, y])
