"""Choosing the pixels of a golden image that frames are aligned by."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.align import (
    ACROSS,
    DOWN,
    LEVEL,
    SLOPE_ACROSS,
    SLOPE_DOWN,
    WEIGHT,
)
from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, constant, maximum, where

PARTS = 4  # along each side of a cell
RIM = 2  # pixels that a slope reaches
_LANES = lanes_of(np.int16)


def _slope(plane: Memory, y: Vec, x: Vec | Span, dy: Any, dx: Any) -> Vec:
    """In eighths. A wide stencil, since a plain difference understates a fine screen's slope."""
    back, before, after, beyond = (
        plane[y + k * dy, x + k * dx].to(np.int16) for k in (-2, -1, 1, 2)
    )
    return 6 * (after - before) - (beyond - back)


@traced(INT)
def _eighths_at(plane: Memory, y: Vec, x: Vec, dy: Vec, dx: Vec) -> Vec:
    return _slope(plane, y, x, dy, dx).to(np.int64)


@traced()
def _steepest_rows(plane: Memory, usable: Memory, rows: Memory, keys: Memory) -> None:
    """By axis and column: the slope's size, above bits that favour the first of equal rows."""
    for x in sweep(RIM, plane.shape[1] - _LANES - RIM, _LANES):
        best = [Variable(constant([0] * _LANES, np.int32)) for _ in range(2)]
        for a in count(0, rows.shape[0]):
            y, order = rows[a], (0xFF - a << 8).to(np.int32)
            with when((y >= RIM) & (y < plane.shape[0] - RIM)):
                for key, (dy, dx) in zip(best, ((1, 0), (0, 1)), strict=True):
                    own = abs(_slope(plane, y, x, dy, dx)).to(np.int32) << 16 | order
                    key.value = where(usable[y, x], maximum(key.value, own), key.value)
        for axis, key in enumerate(best):
            keys[axis, x] = key.value


@kernel(
    *(reads("uint8", 2), reads("boolean", 2), reads("int64", 2), reads("int64", 2)),
    writes("float32", 3),
)
def steepest_pixels(plane: Any, usable: Any, rows: Any, columns: Any, marks: Any) -> None:
    """In each part of each cell of a padded plane, the pixels of steepest slope down and across.

    `rows[i]` and `columns[j]` are those tried in part (i, j) of the whole plane. `marks` starts as
    zeros, is laid out as `align` takes it, and gets positions from the plane's corner.
    """
    keys = np.zeros((2, plane.shape[1]), np.int32)
    for i in range(len(rows)):
        _steepest_rows(plane, usable, rows[i], keys)
        for j in range(len(columns)):
            cell = i // PARTS * (len(columns) // PARTS) + j // PARTS
            for axis in range(2):
                best = 0
                for b in range(columns.shape[1]):
                    best = max(best, keys[axis, min(columns[j, b], plane.shape[1] - 1)] | 0xFF - b)
                if best > 0xFF:
                    y, x = rows[i, ~best >> 8 & 0xFF], columns[j, ~best & 0xFF]
                    mark = marks[cell, :, 2 * (i % PARTS * PARTS + j % PARTS) + axis]
                    mark[DOWN], mark[ACROSS], mark[LEVEL], mark[WEIGHT] = y, x, plane[y, x], 1
                    mark[SLOPE_DOWN] = _eighths_at(plane, y, x, 1, 0) / 8
                    mark[SLOPE_ACROSS] = _eighths_at(plane, y, x, 0, 1) / 8
