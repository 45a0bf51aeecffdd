"""From each level's cues to one map of evidence."""

import functools
from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, clip, interleave, maximum, minimum, total

FILTER, NOVELTY, TEMPLATE, CRACK = range(4)
CUES = 4
PATH = 3  # cells either way that a crack is followed, and the zeros that surround the cues
_SIDE = 0.107  # the weight of a neighbour in a Gaussian of half a cell
_LANES = lanes_of(np.float32)


def _best_path(cues: Memory, y: Vec, x: Span, down: int, right: int) -> Vec:
    """The most that a path gathers as it leaves in one direction, swerving by up to 45°."""
    best: list[Vec] = []
    for step in range(PATH, 0, -1):
        sides = range(-step, step + 1)
        here = [cues[y + step * down + s * right, x + step * right + s * down] for s in sides]
        onward = [functools.reduce(maximum, best[k : k + 3]) for k in range(len(best) - 2)]
        best = [a + b for a, b in zip(here, onward, strict=True)] if best else here
    return functools.reduce(maximum, best)


@traced()
def _pool(cues: Memory, cells: Vec, top: Vec, out: Memory) -> None:
    def smooth(values: list[Vec]) -> Vec:
        return (values[0] + values[2]) * _SIDE + values[1] * (1 - 2 * _SIDE)

    for row in count(0, out.shape[1]):
        y = top + row + PATH
        for cue in count(0, CRACK):
            for x in sweep(PATH, cells + PATH, _LANES):
                lines = ([cues[cue, y + dy, x + dx] for dx in (-1, 0, 1)] for dy in (-1, 0, 1))
                out[cue, row, x - PATH] = smooth([*map(smooth, lines)])
        for x in sweep(PATH, cells + PATH, _LANES):
            upright, level = (
                total(_best_path(cues[CRACK], y, x, way * dy, way * dx) for way in (1, -1))
                for dy, dx in ((1, 0), (0, 1))
            )
            out[CRACK, row, x - PATH] = (maximum(upright, level) + 2 * cues[CRACK, y, x]) * (
                1 / (2 * PATH + 2)
            )


@kernel(reads("float32", 3), INT, INT, writes("float32", 3))
def pool(cues: Any, cells: int, top: int, out: Any) -> None:
    """Rows from `top` on, each cue smoothed, but cracks averaged along their likeliest path."""
    _pool(cues, cells, top, out)


@traced()
def _enlarge(coarse: Memory, cells: Vec, top: Vec, line: Memory, out: Memory) -> None:
    half = (cells + 1) // 2
    for row in count(0, out.shape[0]):
        y = top + row
        near, far = (coarse[clip(y // 2 + k, 0, coarse.shape[0] - 1)] for k in (0, y % 2 * 2 - 1))
        for x in sweep(0, half, _LANES // 2):
            line[x + 1] = near[x] * 0.75 + far[x] * 0.25
        line[0], line[half + 1] = line[1], line[half]
        for x in sweep(0, half, _LANES // 2):
            pair = [line[x + 1] * 0.75 + line[x + dx] * 0.25 for dx in (0, 2)]
            out[row, Span(2 * x.start, _LANES)] = interleave(pair)


@traced()
def _add_cues(
    pooled: Memory,
    cells: Vec,
    sides: Memory,
    factors: Memory,
    offsets: Memory,
    weights: Memory,
    out: Memory,
) -> None:
    for y in count(0, out.shape[0]):
        weight = weights[minimum(y, weights.shape[0] - 1)]
        for x in sweep(0, cells, _LANES):
            excesses = [
                maximum(pooled[cue, y, x] * factors[cue, sides[y], x] - offsets[cue], 0)
                for cue in range(CUES)
            ]
            out[y, x] += total(excess * excess for excess in excesses) * weight[x]


_MAP = reads("float32", 2)


@kernel(
    reads("float32", 3),
    INT,
    INT,
    reads("int64"),
    reads("float32", 3),
    reads("float32"),
    _MAP,
    _MAP,
    writes("float32"),
    writes("float32", 2),
)
def add_evidence(
    pooled: Any,
    cells: int,
    top: int,
    sides: Any,
    factors: Any,
    offsets: Any,
    weights: Any,
    coarse: Any,
    line: Any,
    out: Any,
) -> None:
    """The next coarser level's evidence, plus the weighted squares of each cue's excess.

    `sides` picks each row's `factors`. The last row of `weights` stands for any that it lacks.
    """
    _enlarge(coarse, cells, top, line, out)
    _add_cues(pooled, cells, sides, factors, offsets, weights, out)
