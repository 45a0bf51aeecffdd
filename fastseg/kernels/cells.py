"""Summaries of a point set: small cells, each standing in for its points at their mean.

Here a point is a row: its coordinates, then its weight.
"""

from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes


@helper
def _describe(rows: Any, start: int, stop: int, cell: np.ndarray, spread: np.ndarray) -> None:
    """Fill in a cell's mean and weight, and its squared error along each axis."""
    dims = len(spread)
    for axis in range(dims):
        # Measured from the first point, equal points have exactly no spread.
        origin, weight, first, second = rows[start, axis], 0.0, 0.0, 0.0
        for i in range(start, stop):
            row = np.uint64(i)
            offset = rows[row, axis] - origin
            weight += rows[row, dims]
            first += rows[row, dims] * offset
            second += rows[row, dims] * offset * offset
        cell[axis], cell[dims] = origin + first / weight, weight
        spread[axis] = max(second - first * first / weight, 1e-15 * second)


@helper
def _partition(rows: np.ndarray, start: int, stop: int, axis: int, cut: float) -> int:
    middle = np.uint64(start)
    for i in range(start, stop):
        row = np.uint64(i)
        below = rows[row, axis] <= cut
        for column in range(rows.shape[1]):  # swapping regardless avoids an unpredictable branch
            rows[row, column], rows[middle, column] = rows[middle, column], rows[row, column]
        middle += np.uint64(below)
    return np.int64(middle)


@kernel(
    writes("float64", 2), writes("int64", 2), writes("float64", 2), writes("float64", 2), INT, INT
)
def split_cells(rows: Any, ranges: Any, cells: Any, spreads: Any, count: int, wanted: int) -> int:
    """Halve the cells of largest squared error, until there are `wanted` or all are single points.

    Continue from `count` cells, and return the new count. Each cell's rows are kept together.
    """
    if count == 0:
        ranges[0, 0], ranges[0, 1], count = 0, len(rows), 1
        _describe(rows, ranges[0, 0], ranges[0, 1], cells[0], spreads[0])
    bar = np.inf
    while count < wanted and bar > 0:
        highest, cell = 0.0, 0
        while cell < count < wanted:
            axis = 0
            for other in range(spreads.shape[1]):
                axis = other if spreads[cell, other] > spreads[cell, axis] else axis
            if spreads[cell, axis] <= bar:
                highest, cell = max(highest, spreads[cell, axis]), cell + 1
                continue
            start, stop = ranges[cell, 0], ranges[cell, 1]
            middle = _partition(rows, start, stop, axis, cells[cell, axis])
            if middle == stop:  # the mean rounded up to the largest value
                middle = _partition(
                    rows, start, stop, axis, np.nextafter(cells[cell, axis], -np.inf)
                )
            if not start < middle < stop:
                spreads[cell, axis] = 0
                continue
            ranges[cell, 1], ranges[count, 0], ranges[count, 1] = middle, middle, stop
            _describe(rows, start, middle, cells[cell], spreads[cell])
            _describe(rows, middle, stop, cells[count], spreads[count])
            count += 1
        bar = highest * 0.75
    return count


@kernel(
    reads("float64", 2),
    reads("float64"),
    reads("float64"),
    reads("int64"),
    FLOAT,
    writes("float64", 2),
)
def merge_on_grid(points: Any, weights: Any, low: Any, steps: Any, side: float, rows: Any) -> int:
    """Sum the (N, M) points that share a box of a grid into zeroed `rows`, and return how many."""
    dims, used = len(points), 0
    slots = np.zeros(steps[dims], np.int32)
    for i in range(len(weights)):
        box = 0
        for axis in range(dims):
            box += int((points[axis, i] - low[axis]) * (1 / side)) * steps[axis]
        if slots[box] == 0:
            slots[box] = used = used + 1
        row = np.uint64(slots[box] - 1)
        for axis in range(dims):
            rows[row, axis] += weights[i] * points[axis, i]
        rows[row, dims] += weights[i]
    return used
