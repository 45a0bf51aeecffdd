"""Cubic resampling: of scattered points, and of whole planes along a smooth field."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, clip, maximum, minimum, multiply_add, where

LANES = lanes_of(np.float32)
UNIT = 4  # aligned planes count quarter grey levels
UNSEEN = -0x8000  # an aligned pixel that lies outside the frame
_SHARPNESS = -0.75  # Keys's parameter: keeps more of a fine screen than the usual −0.5
_LEAD = 32  # unused columns before a row of the first pass


def _floor(value: Vec) -> Vec:
    return value.intrinsic("floor")


def _cubic(t: Vec, taps: list[Vec]) -> Vec:
    """Interpolate at `t` between the middle two of four taps."""
    before, here, after, beyond = taps
    bend = multiply_add(t, beyond - here, (1 - t) * (before - after)) * _SHARPNESS
    bend = multiply_add(after - here, t + t - 1, bend)
    return multiply_add(t, multiply_add(1 - t, bend, after - here), here)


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


def _along(position: Vec, tap: Callable[[Vec], Vec]) -> Vec:
    """Interpolate where the lanes' positions differ by less than one, so five loads serve all."""
    base = _floor(minimum(position.lane(0), position.lane(LANES - 1)))
    loaded = [tap(base.to(np.int64) + k) for k in range(-1, 4)]
    t = position - base
    carry = t >= 1
    taps = [where(carry, loaded[k + 1], loaded[k]) for k in range(4)]
    return _cubic(where(carry, t - 1, t), taps)


@traced()
def _warp_row(
    plane: Memory, knots: Memory, cell: Vec, y: Vec, line: Memory, out: Memory, width: Vec
) -> None:
    """Resample down the frame's columns onto the row's path, and then along that path."""
    height = plane.shape[0]
    for second_pass in (False, True):
        for k in count(0, knots.shape[1] - 1):
            start = k * cell - cell // 2
            (dy, dx), (rise, stretch) = ([knots[axis, k + n] for axis in (0, 1)] for n in (0, 1))
            rise, stretch, span = rise - dy, stretch - dx, cell.to(np.float32)
            if not second_pass:
                first, last = (_floor(d).to(np.int64) + start for d in (dx, dx + stretch + span))
                slope = rise / (span + stretch)
                for u in sweep(maximum(first, 0), minimum(last, width + 2), LANES):
                    offset = multiply_add((u - start).positions(np.float32) - dx, slope, dy)

                    def row(k: Vec, u: Span = u) -> Vec:
                        return plane[clip(y + k, 0, height - 1), u].to(np.int32).to(np.float32)

                    line[u + _LEAD] = _along(offset, row)
                continue
            for x in sweep(maximum(start, 0), minimum(start + cell, width), LANES):
                part = (x - start).positions(np.float32) * (1 / span)
                offset = multiply_add(part, stretch, dx)

                def column(k: Vec, x: Span = x) -> Vec:
                    return line[Span(clip(x.start + k + _LEAD, 0, width + _LEAD), LANES)]

                level = multiply_add(clip(_along(offset, column), 0, 255), UNIT, 0.5)
                u, v = (
                    x.positions(np.float32) + offset,
                    multiply_add(part, rise, dy + y.to(np.float32)),
                )
                seen = (minimum(u, v) >= 0.9) & (u <= width.to(np.float32) - 1.9)
                seen &= (v <= height.to(np.float32) - 1.9) & (
                    x.positions(np.int32) < width.to(np.int32)
                )
                out[x] = where(seen, level.to(np.int32), UNSEEN).to(np.int16)


@kernel(reads("uint8", 3), INT, reads("float32", 4), INT, writes("int16", 3), INT, INT)
def warp(planes: Any, width: int, field: Any, cell: int, out: Any, top: int, bottom: int) -> None:
    """`out[c, y, x]` is `planes[c]` at (y, x) + `field[c]`, in UNITs.

    The field is (channels, 2, rows, columns) of nodes `cell` apart, the first at −cell / 2.
    """
    knots, line = np.empty((2, field.shape[3]), np.float32), np.zeros(width + PAD, np.float32)
    for y in range(top, bottom):
        node, part = (y + cell // 2) // cell, (y + cell // 2) % cell / cell
        for c in range(len(planes)):
            for axis in range(2):
                for k in range(field.shape[3]):
                    above, below = field[c, axis, node, k], field[c, axis, node + 1, k]
                    knots[axis, k] = above + part * (below - above)
            _warp_row(planes[c], knots, cell, y, line, out[c, y], width)
