"""Square blocks of pixels or cells. Those at the far edges may be smaller."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, index, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum, minimum

MEANS = 4  # three channels and the grain
_LANES = lanes_of(np.int16)


@traced()
def _add_rows(planes: Memory, width: Vec, top: Vec, bottom: Vec, sums: Memory) -> None:
    channels = [planes[minimum(index(c), planes.shape[0] - 1)] for c in range(3)]
    for x in sweep(0, width, _LANES):
        totals = [Variable(constant([0] * _LANES, np.int16)) for _ in range(MEANS)]
        for y in count(top, bottom, 2):
            levels = [channel[y, x].to(np.int16) for channel in channels]
            right = channels[1][y, x + 1].to(np.int16)
            below = channels[1][minimum(y + 1, planes.shape[1] - 1), x].to(np.int16)
            step = 2 * levels[1] - right - below
            for each, value in zip(totals, [*levels, maximum(step, -step)], strict=True):
                each.value += value
        for k, each in enumerate(totals):
            sums[k, x] = each.value


@kernel(reads("uint8", 3), INT, INT, writes("int16", 2), writes("float32", 3))
def block_means(planes: Any, width: int, side: int, sums: Any, out: Any) -> None:
    """Over every second row: each channel's mean, and the mean step between neighbouring pixels."""
    for row in range(out.shape[1]):
        top, bottom = row * side, min(row * side + side, planes.shape[1])
        _add_rows(planes, width, top, bottom, sums)
        sums[MEANS - 1, width - 1] = sums[MEANS - 1, width - 2] if width > 1 else 0
        for k in range(MEANS):
            for column in range(out.shape[2]):
                left, right, total = column * side, min(column * side + side, width), 0
                for x in range(np.uint64(left), np.uint64(right)):
                    total += sums[k, x]
                out[k, row, column] = total / ((bottom - top + 1) // 2 * (right - left))


@kernel(reads("float32", 2), INT, writes("float32", 2))
def block_heat(heat: Any, side: int, out: Any) -> None:
    """The root mean square of every second cell of every second row."""
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            total, cells = 0.0, 0
            for y in range(row * side, min(row * side + side, heat.shape[0]), 2):
                for x in range(column * side, min(column * side + side, heat.shape[1]), 2):
                    total += heat[y, x] * heat[y, x]
                    cells += 1
            out[row, column] = np.sqrt(total / cells)


@kernel(reads("float32", 2), writes("float32", 2))
def raise_to_mean(values: Any, out: Any) -> None:
    """Raise each of `out` to the mean of the 3×3 values round it. Borders replicate."""
    rows, columns = values.shape
    for y in range(rows):
        for x in range(columns):
            total = 0.0
            for near in (max(y - 1, 0), y, min(y + 1, rows - 1)):
                line = values[near]
                total += line[max(x - 1, 0)] + line[x] + line[min(x + 1, columns - 1)]
            out[y, x] = max(out[y, x], total / 9)
