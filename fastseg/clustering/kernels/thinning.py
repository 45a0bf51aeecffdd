"""Smaller sets that stand in for a large one, each made in a single pass.

The large set is (N, M), as bytes with whole counts or as floats. It is widened and scaled chunk by
chunk, as a whole copy in float64 would take longer to write than the pass takes.
"""

from typing import Any

import numpy as np

from fastseg.clustering.kernels.kmeans import BLOCK, two_nearest
from fastseg.jit.compiler import FLOAT, INT, Kernel, helper, reads, writes
from fastseg.jit.tracing import (
    Memory,
    Span,
    Variable,
    count,
    index,
    lanes_of,
    sweep,
    traced,
    true_lanes,
    until_clear,
    when,
)
from fastseg.jit.vectors import Vec, interleave, minimum, total, where

GRID_AXES = 4
LANES = lanes_of(np.float64)
_CHUNK = 15 * BLOCK  # no power of two, so that the rows don't share cache sets


@helper
def _widen(source: Any, counts: Any, scales: Any, start: int, points: Any, weights: Any) -> None:
    """Fill a chunk. Past the end of the source, it repeats a point with no weight."""
    size = min(_CHUNK, len(counts) - start)
    for axis in range(len(source)):
        row, scale, target = source[axis, start:], scales[axis], points[axis]
        for i in range(size):
            target[np.uint64(i)] = row[np.uint64(i)] * scale
        for i in range(size, _CHUNK):
            target[np.uint64(i)] = target[0]
    for i in range(size):
        weights[np.uint64(i)] = counts[np.uint64(start + i)]
    for i in range(size, _CHUNK):
        weights[np.uint64(i)] = 0


@traced(INT)
def _merge_chunk(
    points: Memory,
    weights: Memory,
    low: Memory,
    steps: Memory,
    side: Vec,
    slots: Memory,
    sums: Memory,
    before: Vec,
) -> Vec:
    dims, lanes, used = points.shape[0], lanes_of(np.float64), Variable(before)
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


def _merge_on_grid(
    source: Any, counts: Any, scales: Any, low: Any, steps: Any, side: float, sums: Any
) -> int:
    """Sum the points that share a box of a grid, and return how many boxes are used.

    Zeroed `sums` has a row for each box: GRID_AXES weighted coordinates, then the weight.
    """
    points, weights = np.empty((len(source), _CHUNK)), np.empty(_CHUNK)
    slots, used = np.zeros(int(steps[-1]), np.int32), 0
    for start in range(0, len(counts), _CHUNK):
        _widen(source, counts, scales, start, points, weights)
        used = _merge_chunk(points, weights, low, steps, side, slots, sums, used)
    return used


def _in_one_register(block: Vec) -> Vec:
    return total(block.pick(range(start, start + LANES)) for start in range(0, BLOCK, LANES))


@traced(INT)
def _sift_chunk(
    points: Memory,
    weights: Memory,
    centres: Memory,
    margin: Vec,
    near: Memory,
    sums: Memory,
    before: Vec,
) -> Vec:
    dims, kept, lanes = points.shape[0], Variable(before), Span(index(0), LANES)
    for x in sweep(0, _CHUNK, BLOCK):
        label, _, nearest, second = two_nearest(points, x, centres)
        room = kept.value + BLOCK <= near.shape[0]
        lead = second - nearest - margin * margin  # √second < √nearest + margin, without the roots
        close = (lead < 0) | (lead * lead < 4 * margin * margin * nearest)
        doubtful = close & (weights[x] > 0) & room
        for lane in true_lanes(doubtful):
            for axis in count(0, dims):
                near[kept.value, axis] = points[axis, x.start + lane]
            near[kept.value, dims] = weights[x.start + lane]
            kept.value += 1
        waiting = Variable(~doubtful)
        for lane in until_clear(waiting):
            k = label.lane(lane)
            members = waiting.value & (label == k)
            weight = where(members, weights[x], 0)
            for axis in count(0, dims):
                sums[k, axis, lanes] += _in_one_register(weight * points[axis, x])
            sums[k, dims, lanes] += _in_one_register(weight)
            sums[k, dims + 1, lanes] += _in_one_register(weight * nearest)
            waiting.value &= ~members
    return kept.value


def _sift(
    source: Any, counts: Any, scales: Any, centres: Any, margin: float, near: Any, sums: Any
) -> int:
    """Copy the points that lie near a boundary, while there is room, and return their count.

    Their two least distances differ by less than `margin`, and their rows in `near` end
    with the weight. The others are added to zeroed `sums`, (K, N + 2, LANES): for each class its
    weighted coordinates, weight and squared error, all spread over the last axis.
    """
    points, weights, kept = np.empty((len(source), _CHUNK)), np.empty(_CHUNK), 0
    for start in range(0, len(counts), _CHUNK):
        _widen(source, counts, scales, start, points, weights)
        kept = _sift_chunk(points, weights, centres, margin, near, sums, kept)
    return kept


def _for_each_dtype(function: Any, *arguments: Any) -> dict[str, Kernel]:
    return {
        dtype: Kernel(
            function,
            f"{function.__name__[1:]}_{dtype}",
            (reads(dtype, 2), reads(counts), reads("float64"), *arguments),
        )
        for dtype, counts in (("uint8", "int64"), ("float64", "float64"))
    }


_ROW, _TABLE = reads("float64"), writes("float64", 2)
MERGE_ON_GRID = _for_each_dtype(_merge_on_grid, _ROW, _ROW, FLOAT, _TABLE)
SIFT = _for_each_dtype(_sift, reads("float64", 2), FLOAT, _TABLE, writes("float64", 3))
