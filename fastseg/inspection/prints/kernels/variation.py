"""How good sheets differ, on maps of (shapes, rows, columns + PAD) in grey levels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS
from fastseg.jit.compiler import FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum, minimum, multiply_add, where

LANES = lanes_of(np.float32)
MOST_REACH = 16
_SUMS, _MAPS = reads("uint16", 3), reads("float32", 3)


def _levels(sums: Vec, shape: Vec) -> Vec:
    per_level = constant(SHAPE_SUMS, np.float32).lane(shape)
    return sums.to(np.int32).to(np.float32) * (1 / per_level)


def _largest(values: Iterator[Vec]) -> Vec:
    most = Variable(constant([0] * LANES, np.float32))
    for value in values:
        most.value = maximum(value, most.value)
    return most.value


def _pooled(
    value_at: Callable[[Vec, Span], Vec], y: Vec, height: Vec, width: Vec, reach: Vec, line: Memory
) -> Iterator[tuple[Span, Vec]]:
    """Along a row, the largest value within `reach` pixels, and 0 at least."""
    rows = maximum(y - reach, 0), minimum(y + reach + 1, height)
    for x in sweep(0, width, LANES):
        line[x + MOST_REACH] = _largest(value_at(row, x) for row in count(*rows))
    line[Span(width + MOST_REACH, MOST_REACH)] = 0
    for x in sweep(0, width, LANES):
        yield x, _largest(line[x + MOST_REACH + dx] for dx in count(-reach, reach + 1))


@traced()
def _spread_out(sums: Memory, reach: Vec, line: Memory, out: Memory, y: Vec) -> None:
    shapes, height, width = out.shape
    for k in count(0, shapes):

        def level(row: Vec, x: Span, k: Vec = k) -> Vec:
            return _levels(sums[k, row, x], k)

        for x, most in _pooled(level, y, height, width, reach, line):
            out[k, y].store_clipped(x.start, most)


@kernel(_SUMS, INT, writes("float32", 3), INT, INT)
def spread_out(sums: Any, reach: int, out: Any, top: int, bottom: int) -> None:
    """Each shape's largest difference within `reach` pixels. `out` has no padding."""
    line = np.zeros(sums.shape[2], np.float32)
    for y in range(top, bottom):
        _spread_out(sums, reach, line, out, y)


@traced()
def _add_squares(sums: Memory, squares: Memory, top: Vec, bottom: Vec) -> None:
    for k in count(0, sums.shape[0]):
        for y in count(top, bottom):
            for x in sweep(0, sums.shape[2] - PAD, LANES):
                level = _levels(sums[k, y, x], k)
                squares[k, y, x] += level * level


@kernel(_SUMS, writes("float32", 3), INT, INT)
def add_squares(sums: Any, squares: Any, top: int, bottom: int) -> None:
    _add_squares(sums, squares, top, bottom)


@traced()
def _widen(
    limits: Memory,
    squares: Memory,
    sums: Memory,
    gain: Vec,
    reach: Vec,
    line: Memory,
    out: Memory,
    peaks: Memory,
    y: Vec,
) -> None:
    height, width = sums.shape[1], sums.shape[2] - PAD
    peak = Variable(constant([0] * LANES, np.float32))
    for k in count(0, sums.shape[0]):

        def others(row: Vec, x: Span, k: Vec = k) -> Vec:
            own = _levels(sums[k, row, x], k)
            return squares[k, row, x] - own * own

        for x, most in _pooled(others, y, height, width, reach, line):
            square = multiply_add(most, gain.to(np.float32), limits[k, y, x] * limits[k, y, x])
            out[k, y, x] = limit = square.intrinsic("sqrt")
            inside = x.positions(np.int32) < width.to(np.int32)
            peak.value = maximum(where(inside, _levels(sums[k, y, x], k) / limit, 0), peak.value)
    peaks[y] = peak.value.fold(maximum)


@kernel(_MAPS, _MAPS, _SUMS, FLOAT, INT, writes("float32", 3), writes("float32"), INT, INT)
def widen(
    limits: Any,
    squares: Any,
    sums: Any,
    gain: float,
    reach: int,
    out: Any,
    peaks: Any,
    top: int,
    bottom: int,
) -> None:
    """Limits for the sheet that has these `sums`, and each row's worst ratio to them.

    They are √(limit² + gain × the other sheets' largest square within `reach`).
    """
    line = np.zeros(sums.shape[2], np.float32)
    for y in range(top, bottom):
        _widen(limits, squares, sums, gain, reach, line, out, peaks, y)
