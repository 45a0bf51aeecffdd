"""Summaries of a point set: small cells, each standing in for its points at their mean.

Here a point is a row: its coordinates, then its weight.
"""

from typing import Any

import numpy as np

from fastseg.clustering.kernels.kmeans import POINTS
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, index, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, interleave, minimum, total, where

GRID_AXES = 4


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


@traced(INT)
def _merge_on_grid(
    points: Memory,
    weights: Memory,
    low: Memory,
    steps: Memory,
    side: Vec,
    slots: Memory,
    sums: Memory,
) -> Vec:
    dims, lanes, used = points.shape[0], lanes_of(np.float64), Variable(index(0))
    # The last axis stands in for any that the points lack, so that the loops have fixed lengths.
    axes = [minimum(index(axis), dims - 1) for axis in range(GRID_AXES)]
    grid = [
        (points[a], low[a], where(a == k, steps[a], 0).to(np.int32)) for k, a in enumerate(axes)
    ]
    for x in sweep(0, weights.shape[0], lanes):
        boxes = total(
            ((row[x] - start) * (1 / side)).to(np.int32) * step for row, start, step in grid
        )
        weight = weights[x]
        moments = interleave([row[x] * weight for row, *_ in grid])
        for lane in range(lanes):
            box = boxes.lane(lane)
            with when(slots[box] == 0):
                used.value += 1
                slots[box] = used.value.to(np.int32)
            box_sums = sums[slots[box] - 1]
            box_sums[Span(index(0), GRID_AXES)] += moments.pick(
                range(lane * GRID_AXES, (lane + 1) * GRID_AXES)
            )
            box_sums[GRID_AXES] += weight.lane(lane)
    return used.value


@kernel(*POINTS, reads("float64"), reads("float64"), FLOAT, writes("float64", 2))
def merge_on_grid(points: Any, weights: Any, low: Any, steps: Any, side: float, sums: Any) -> int:
    """Sum the padded (N, M) points that share a box of a grid, and return how many boxes are used.

    Zeroed `sums` has a row for each box: GRID_AXES weighted coordinates, then the weight.
    """
    return _merge_on_grid(
        points, weights, low, steps, side, np.zeros(int(steps[-1]), np.int32), sums
    )
