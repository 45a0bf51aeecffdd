"""Measuring the groups of pixels that are over their limits."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.align import mapped, stretch_at
from fastseg.inspection.prints.kernels.residual import LEFT, TOP
from fastseg.jit.compiler import INT, helper, kernel, reads, writes

SQUARE = 8  # flagged pixels in touching squares of this side are one defect
_CORE = 0.35  # a defect's own pixels differ by at least this share of its worst one
# A group's columns. From SIZE on they are over its own pixels, and places are in the frame.
PEAK, FLAGGED, STRONGEST, SIZE, ROWS, COLUMNS, TOPMOST, LEFTMOST, LOWEST, RIGHTMOST = range(10)
CHANGES, AREAS, END = 10, 13, 18


@helper
def _is_surrounded(groups: Any, i: int, j: int) -> bool:
    if not (0 < i < groups.shape[0] - 1 and 0 < j < groups.shape[1] - 1):
        return False
    return min(groups[i - 1, j], groups[i + 1, j], groups[i, j - 1], groups[i, j + 1]) > 0


@kernel(
    *(reads("uint16", 2), INT, reads("int16", 3), reads("uint8", 2), reads("int32", 2), INT),
    *(reads("uint16", 2), INT),
    *(reads("float64", 2), reads("float64", 3), INT, writes("float64", 2)),
)
def measure_groups(
    excess: Any,
    threshold: int,
    residual: Any,
    areas: Any,
    groups: Any,
    top: int,
    tallest: Any,
    stride: int,
    matrix: Any,
    stretch: Any,
    cell: int,
    table: Any,
) -> None:
    """Fill a table of zeros. `groups` numbers the squares from 1, and starts at the row `top`.

    `tallest` holds the highest excess of each column of a square. Inside a group, one pixel in
    `stride` each way stands for the rest.
    The shapes smear a flaw beyond its outline, so a first pass finds how much it really differs.
    """
    for second in range(2):
        for i in range(groups.shape[0]):
            for j in range(groups.shape[1]):
                if groups[i, j] == 0:
                    continue
                group, y0, x0 = table[groups[i, j] - 1], top + i * SQUARE, j * SQUARE
                # So small a square takes the mapping as linear.
                down, across = stretch_at(stretch, cell, float(y0), float(x0))
                v, u = mapped(matrix, y0 + down, x0 + across)
                below = mapped(matrix, y0 + down + 1, x0 + across)
                beside = mapped(matrix, y0 + down, x0 + across + 1)
                for x in range(x0, x0 + SQUARE):
                    group[PEAK] = max(group[PEAK], tallest[i, np.uint64(x)])
                step = np.uint64(stride if _is_surrounded(groups, i, j) else 1)
                weight, bottom = float(step * step), np.uint64(min(y0 + SQUARE, len(areas)))
                for y in range(np.uint64(y0), bottom, step):
                    for x in range(np.uint64(x0), np.uint64(x0 + SQUARE), step):
                        if excess[y, x] <= threshold:
                            continue
                        place, strength = (y + np.uint64(TOP), x + np.uint64(LEFT)), 0
                        for c in range(len(residual)):
                            strength = max(strength, abs(np.int64(residual[c][place])))
                        if not second:
                            group[STRONGEST] = max(group[STRONGEST], strength)
                            group[FLAGGED] += weight
                        elif strength >= _CORE * group[STRONGEST]:
                            dy, dx = np.int64(y) - y0, np.int64(x) - x0
                            row = v + dy * (below[0] - v) + dx * (beside[0] - v)
                            column = u + dy * (below[1] - u) + dx * (beside[1] - u)
                            if group[SIZE] == 0:
                                group[TOPMOST] = group[LOWEST] = row
                                group[LEFTMOST] = group[RIGHTMOST] = column
                            group[SIZE] += weight
                            group[ROWS] += weight * row
                            group[COLUMNS] += weight * column
                            group[TOPMOST] = min(group[TOPMOST], row)
                            group[LOWEST] = max(group[LOWEST], row)
                            group[LEFTMOST] = min(group[LEFTMOST], column)
                            group[RIGHTMOST] = max(group[RIGHTMOST], column)
                            group[AREAS + areas[y, x]] += weight
                            for c in range(len(residual)):
                                group[CHANGES + c] += weight * residual[c][place]
