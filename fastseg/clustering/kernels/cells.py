"""Summaries of a point set: small cells, each standing in for its points at their mean.

Here a point is a row of coordinates, padded with zeros to a multiple of AXES.
"""

from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, kernel, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum

AXES = 4  # in one vector


@traced(FLOAT)
def _describe(
    rows: Memory, weights: Memory, start: Vec, stop: Vec, mean: Memory, spread: Memory
) -> Vec:
    """Fill in a cell's mean and its squared error along each axis, and return its weight."""
    weight = Variable(constant(0, np.float64))
    for axes in sweep(0, rows.shape[1], AXES):
        first, second = (Variable(constant([0] * AXES, np.float64)) for _ in range(2))
        origin, weight.value = rows[start, axes], 0  # so equal points have exactly no spread
        for i in count(start, stop):
            offset = rows[i, axes] - origin
            weight.value += weights[i]
            first.value += weights[i] * offset
            second.value += weights[i] * offset * offset
        shift = first.value / weight.value
        mean[axes] = origin + shift
        spread[axes] = maximum(second.value - first.value * shift, 1e-15 * second.value)
    return weight.value


@traced(INT)
def _partition(rows: Memory, weights: Memory, start: Vec, stop: Vec, axis: Vec, cut: Vec) -> Vec:
    middle = Variable(start)
    for i in count(start, stop):
        below, j = rows[i, axis] <= cut, middle.value
        for axes in sweep(0, rows.shape[1], AXES):
            # Swapping regardless avoids an unpredictable branch.
            rows[i, axes], rows[j, axes] = rows[j, axes], rows[i, axes]
        weights[i], weights[j] = weights[j], weights[i]
        middle.value += below.to(np.int64)
    return middle.value


_ROWS = writes("float64", 2), writes("float64")


@kernel(*_ROWS, writes("int64", 2), *_ROWS, writes("float64", 2), INT, INT)
def split_cells(
    rows: Any,
    weights: Any,
    ranges: Any,
    means: Any,
    masses: Any,
    spreads: Any,
    made: int,
    wanted: int,
) -> int:
    """Halve the cells of largest squared error, until there are `wanted` or all are single points.

    Continue from the cells `made`, and return the new count. Each cell's rows are kept together.
    """
    if made == 0:
        ranges[0, 0], ranges[0, 1], made = 0, len(rows), 1
        masses[0] = _describe(rows, weights, 0, len(rows), means[0], spreads[0])
    bar = np.inf
    while made < wanted and bar > 0:
        highest, cell = 0.0, 0
        while cell < made < wanted:
            axis = 0
            for other in range(spreads.shape[1]):
                axis = other if spreads[cell, other] > spreads[cell, axis] else axis
            if spreads[cell, axis] <= bar:
                highest, cell = max(highest, spreads[cell, axis]), cell + 1
                continue
            start, stop, cut = ranges[cell, 0], ranges[cell, 1], means[cell, axis]
            middle = _partition(rows, weights, start, stop, axis, cut)
            if middle == stop:  # the mean rounded up to the largest value
                middle = _partition(rows, weights, start, stop, axis, np.nextafter(cut, -np.inf))
            if not start < middle < stop:
                spreads[cell, axis] = 0
                continue
            ranges[cell, 1], ranges[made, 0], ranges[made, 1] = middle, middle, stop
            masses[cell] = _describe(rows, weights, start, middle, means[cell], spreads[cell])
            masses[made] = _describe(rows, weights, middle, stop, means[made], spreads[made])
            made += 1
        bar = highest * 0.75
    return made
