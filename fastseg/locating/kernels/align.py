"""Finding where a frame lies against the golden image, from landmarks in a grid of cells.

A shift takes a golden position to the frame. It is an affine part, plus each cell's own, plus each
channel's own, all in full-size pixels.
"""

from typing import Any

import numpy as np

from fastseg.jit.compiler import BOOL, FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum, where
from fastseg.locating.kernels.warp import LANES, sample

# A landmark's rows. Positions are from the cell's centre, in the pixels of the landmark's level.
DOWN, ACROSS, LEVEL, SLOPE_DOWN, SLOPE_ACROSS, WEIGHT = range(6)
_YY, _YX, _XX, _PULL_Y, _PULL_X, _FOUND, _EXPECTED = range(7)
_STIFFNESS = 1200.0  # how strongly a cell follows its neighbours, against squared slopes
_MOST_LOCAL = 6.0
_MOST_SLOPE = 0.05  # of turn or scale: beyond it, the lanes of one vector drift too far to warp


def _zeros() -> Vec:
    return constant([0] * LANES, np.float32)


@traced()
def _correlate(plane: Memory, offsets: Memory, template: Memory, scores: Memory) -> None:
    flat = plane.flat(np.float32, plane.shape[0] * plane.shape[1])
    for dy in count(0, scores.shape[0]):
        for dx in sweep(0, scores.shape[1], LANES):
            first, second, joint = (Variable(_zeros()) for _ in range(3))
            for i in count(0, offsets.shape[0]):
                level = flat[Span(offsets[i] + dy * plane.shape[1] + dx.start, LANES)]
                first.value += level
                second.value += level * level
                joint.value += level * template[i]
            size = offsets.shape[0].to(np.float32)
            spread = maximum(second.value - first.value * first.value / size, size * 0.01)
            scores[dy].store_clipped(dx.start, joint.value / spread.intrinsic("sqrt"))


@kernel(reads("float32", 2), reads("int64"), reads("float32"), writes("float32", 2))
def correlate(plane: Any, offsets: Any, template: Any, scores: Any) -> None:
    """At every shift, the correlation with a template of zero mean and unit length."""
    _correlate(plane, offsets, template, scores)


@traced()
def _measure(plane: Memory, width: Vec, marks: Memory, where_to: Memory, sums: Memory) -> None:
    """Lucas and Kanade's normal equations for one cell, with outliers played down."""
    totals = [Variable(_zeros()) for _ in range(7)]
    for i in sweep(0, marks.shape[1], LANES):
        y, x = (
            where_to[axis, 0]
            + where_to[axis, 1] * marks[DOWN, i]
            + where_to[axis, 2] * marks[ACROSS, i]
            for axis in (0, 1)
        )
        found, inside = sample(plane, width, y, x)
        expected, gy, gx = marks[LEVEL, i], marks[SLOPE_DOWN, i], marks[SLOPE_ACROSS, i]
        miss, steepness = expected - found * where_to[2, 0], gy * gy + gx * gx
        weight = where(inside, marks[WEIGHT, i], 0) / (1 + miss * miss / (150 + steepness))
        pull = weight / (1 + steepness * (1 / 40**2))  # so that one hard edge doesn't rule a cell
        terms = [pull * gy * gy, pull * gy * gx, pull * gx * gx, pull * gy * miss, pull * gx * miss]
        for running, term in zip(totals, [*terms, pull * found, pull * expected], strict=True):
            running.value += where(inside, term, 0)
    for k, running in enumerate(totals):
        sums[k] = running.value.fold().to(np.float64)


@helper
def _step(yy: float, yx: float, xx: float, pull_y: float, pull_x: float) -> tuple[float, float]:
    determinant = yy * xx - yx * yx
    return (xx * pull_y - yx * pull_x) / determinant, (yy * pull_x - yx * pull_y) / determinant


@helper
def _solve_affine(sums: Any, centres: Any, affine: Any, zoom: float) -> None:
    system, basis = np.zeros((6, 7)), np.ones(3)
    for cell in range(len(centres)):
        basis[1], basis[2] = centres[cell, 0], centres[cell, 1]
        for i in range(6):
            for j in range(6):
                system[i, j] += sums[cell, i // 3 + j // 3] * basis[i % 3] * basis[j % 3]
            system[i, 6] += sums[cell, _PULL_Y + i // 3] * basis[i % 3] * zoom
    # What the print can't show, such as a slide along parallel lines, is left as it is.
    for i in range(3):
        damping = 0.004 * (system[i, i] + system[i + 3, i + 3]) + 1.0
        for row in (i, i + 3):
            system[row, row] += damping
    for i in range(6):
        for row in range(6):
            factor = (row != i) * system[row, i] / system[i, i]
            for column in range(7):
                system[row, column] -= factor * system[i, column]
    for i in range(6):
        value = affine[i // 3, i % 3] + system[i, 6] / system[i, i]
        affine[i // 3, i % 3] = min(max(value, -_MOST_SLOPE), _MOST_SLOPE) if i % 3 else value


@helper
def _solve_cells(sums: Any, local: Any, zoom: float) -> None:
    """Each cell's own shift, tied to its neighbours' like a membrane (Gauss and Seidel)."""
    rows, columns = local.shape[:2]
    for cell in range(len(sums)):
        s, y, x = (
            sums[cell],
            local[cell // columns, cell % columns, 0],
            local[cell // columns, cell % columns, 1],
        )
        s[_PULL_Y] = s[_PULL_Y] * zoom + s[_YY] * y + s[_YX] * x
        s[_PULL_X] = s[_PULL_X] * zoom + s[_YX] * y + s[_XX] * x
    tie = _STIFFNESS / 4
    for _ in range(6):
        for row in range(rows):
            for column in range(columns):
                s = sums[row * columns + column]
                pull_y, pull_x, hold = s[_PULL_Y], s[_PULL_X], 0.1 * tie
                for r, c in (
                    (row - 1, column),
                    (row + 1, column),
                    (row, column - 1),
                    (row, column + 1),
                ):
                    if 0 <= r < rows and 0 <= c < columns:
                        pull_y, pull_x = (
                            pull_y + tie * local[r, c, 0],
                            pull_x + tie * local[r, c, 1],
                        )
                        hold += tie
                y, x = _step(s[_YY] + hold, s[_YX], s[_XX] + hold, pull_y, pull_x)
                local[row, column, 0] = min(max(y, -_MOST_LOCAL), _MOST_LOCAL)
                local[row, column, 1] = min(max(x, -_MOST_LOCAL), _MOST_LOCAL)


@kernel(
    *(reads("uint8", 3), INT, FLOAT, reads("float32", 4), reads("float64", 2), reads("float64")),
    *(writes("float64", 2), writes("float64", 3), writes("float64", 2), INT, BOOL),
)
def refine(
    planes: Any,
    width: int,
    zoom: float,
    marks: Any,
    centres: Any,
    middle: Any,
    affine: Any,
    local: Any,
    channels: Any,
    rounds: int,
    by_cell: bool,
) -> None:
    """Improve the affine part, or `by_cell` the rest, on planes that are `zoom` times smaller.

    `marks` is (planes, cells, 6, landmarks), and `centres` count from the image's `middle`.
    `channels` holds each plane's shift and the factor that levels its brightness.
    """
    where_to, one = np.zeros((3, 3), np.float32), np.empty(7)
    shifts = local.reshape(len(centres), 2)
    for _ in range(rounds):
        sums = np.zeros((len(centres), 7))
        for c in range(len(planes)):
            whole = np.zeros(7)
            for cell in range(len(centres)):
                for axis in range(2):
                    shift = affine[axis, 0] + shifts[cell, axis] + channels[c, axis]
                    for other in range(2):
                        shift += affine[axis, other + 1] * centres[cell, other]
                        where_to[axis, other + 1] = affine[axis, other + 1] + (axis == other)
                    where_to[axis, 0] = (
                        middle[axis] + centres[cell, axis] + shift + 0.5
                    ) / zoom - 0.5
                where_to[2, 0] = channels[c, 2]
                _measure(planes[c], width, marks[c, cell], where_to, one)
                for k in range(7):
                    sums[cell, k] += one[k]
                    whole[k] += one[k]
            channels[c, 2] = (whole[_EXPECTED] + 1) / (whole[_FOUND] + 1)
            if len(planes) > 1 and not by_cell:  # plates are never quite in register
                hold = _STIFFNESS + 0.02 * (whole[_YY] + whole[_XX])
                y, x = _step(
                    whole[_YY] + hold, whole[_YX], whole[_XX] + hold, whole[_PULL_Y], whole[_PULL_X]
                )
                channels[c, 0] += y
                channels[c, 1] += x
        if by_cell:
            _solve_cells(sums, local, zoom)
        elif len(planes) == 1:
            _solve_affine(sums, centres, affine, zoom)
