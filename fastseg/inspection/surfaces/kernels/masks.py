"""Pixels inside a mask, and outside it. A mask's last row stands for any that it lacks."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, minimum, pair_products, where

_LANES = lanes_of(np.int32)
_RUN = 2**15  # pixels whose squares an int32 holds


@traced()
def _sum_inside(
    planes: Memory, width: Vec, inside: Memory, out: Memory, top: Vec, bottom: Vec
) -> None:
    for y in count(top, bottom):
        row = inside[minimum(y, inside.shape[0] - 1)]
        out[0, y] = out[1, y] = 0
        for channel in count(0, planes.shape[0]):
            for start in count(0, width, _RUN):
                sums = [Variable(constant([0] * _LANES, np.int32)) for _ in range(2)]
                for x in sweep(start, minimum(start + _RUN, width), 2 * _LANES):
                    level = where(row[x] != 0, planes[channel, y, x], 0).to(np.int16)
                    for each, factor in zip(sums, (level * 0 + 1, level), strict=True):
                        each.value += pair_products(level, factor)
                for k, each in enumerate(sums):
                    out[k, y] += each.value.fold().to(np.int64)


@kernel(reads("uint8", 3), INT, reads("uint8", 2), writes("int64", 2), INT, INT)
def sum_inside(planes: Any, width: int, inside: Any, out: Any, top: int, bottom: int) -> None:
    """Each row's sum of levels, and of their squares. The mask is padded with zeros."""
    _sum_inside(planes, width, inside, out, top, bottom)


@traced()
def _fill(
    planes: Memory, width: Vec, inside: Memory, filler: Memory, gain: Vec, top: Vec, bottom: Vec
) -> None:
    for channel in count(0, planes.shape[0]):
        for y in count(top, bottom):
            row, other = (a[minimum(y, a.shape[0] - 1)] for a in (inside, filler[channel]))
            for x in sweep(0, width + 8, _LANES):
                level = minimum(other[x].to(np.float32) * gain.to(np.float32) + 0.5, 255)
                kept = planes[channel, y, x]
                planes[channel, y, x] = where(row[x] != 0, kept, level.to(np.int32).to(np.uint8))


@kernel(writes("uint8", 3), INT, reads("uint8", 2), reads("uint8", 3), FLOAT, INT, INT)
def fill_outside(
    planes: Any, width: int, inside: Any, filler: Any, gain: float, top: int, bottom: int
) -> None:
    _fill(planes, width, inside, filler, gain, top, bottom)
