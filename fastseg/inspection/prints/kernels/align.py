"""The stretch of a sheet and the register of its channels, from landmarks in a grid of cells.

A golden position moves by its cell's shift and its channel's, and then through the pose's matrix.
"""

from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, sweep, traced
from fastseg.jit.vectors import Vec, constant, where
from fastseg.locating.kernels.warp import LANES, STEP, sample

# A landmark's rows. Positions are in full-size pixels, and slopes in those of its own level.
DOWN, ACROSS, LEVEL, SLOPE_DOWN, SLOPE_ACROSS, WEIGHT = range(6)
_YY, _YX, _XX, _PULL_Y, _PULL_X, _FOUND, _EXPECTED = range(7)
_STIFFNESS = 1200.0  # how strongly a cell follows its neighbours, against squared slopes
_MOST_STRETCH, _MOST_REGISTER = 6.0, 1.0  # pixels


@traced()
def _measure(
    plane: Memory,
    width: Vec,
    zoom: Vec,
    marks: Memory,
    matrix: Memory,
    down: Vec,
    across: Vec,
    factor: Vec,
    sums: Memory,
) -> None:
    """Lucas and Kanade's normal equations for one cell, with outliers played down."""
    totals = [Variable(constant([0] * LANES, np.float32)) for _ in range(7)]
    zoom, down, across, factor = (value.to(np.float32) for value in (zoom, down, across, factor))
    for i in sweep(0, marks.shape[1], LANES):
        y, x = marks[DOWN, i] + down, marks[ACROSS, i] + across
        *place, depth = (
            matrix[k, 0].to(np.float32) * y
            + matrix[k, 1].to(np.float32) * x
            + matrix[k, 2].to(np.float32)
            for k in range(3)
        )
        shrink = 1 / (depth * zoom)
        y, x = (value * shrink + (0.5 / zoom - 0.5) for value in place)
        found, inside = sample(plane, width, y, x)
        expected, gy, gx = marks[LEVEL, i], marks[SLOPE_DOWN, i], marks[SLOPE_ACROSS, i]
        miss, steepness = expected - found * factor, gy * gy + gx * gx
        # The last factor keeps one hard edge from ruling a cell.
        pull = marks[WEIGHT, i] / ((1 + miss * miss / (150 + steepness)) * (1 + steepness / 40**2))
        terms = [gy * gy, gy * gx, gx * gx, gy * miss, gx * miss, found, expected]
        for running, term in zip(totals, terms, strict=True):
            running.value += where(inside, pull * term, 0)
    for k, running in enumerate(totals):
        sums[k] = running.value.fold().to(np.float64)


@helper
def _step(s: Any, hold: float, pull_y: float, pull_x: float, most: float) -> tuple[float, float]:
    yy, yx, xx = s[_YY] + hold, s[_YX], s[_XX] + hold
    share = 1 / (yy * xx - yx * yx)
    y, x = (xx * pull_y - yx * pull_x) * share, (yy * pull_x - yx * pull_y) * share
    return min(max(y, -most), most), min(max(x, -most), most)


@helper
def _solve_cells(sums: Any, stretch: Any) -> float:
    """Tie each cell's shift to its neighbours' like a membrane. Return the mean first move."""
    rows, columns, tie, moved = sums.shape[0], sums.shape[1], _STIFFNESS / 4, 0.0
    for turn in range(4):
        for row in range(rows):
            for column in range(columns):
                s, pull_y, pull_x, hold = sums[row, column], 0.0, 0.0, 0.1 * tie
                for side in range(4):
                    r, c = row + (side == 0) - (side == 1), column + (side == 2) - (side == 3)
                    if 0 <= r < rows and 0 <= c < columns:
                        pull_y += tie * stretch[r, c, 0]
                        pull_x += tie * stretch[r, c, 1]
                        hold += tie
                y, x = _step(s, hold, pull_y + s[_PULL_Y], pull_x + s[_PULL_X], _MOST_STRETCH)
                if turn == 0:
                    moved += (y - stretch[row, column, 0]) ** 2 + (x - stretch[row, column, 1]) ** 2
                stretch[row, column, 0], stretch[row, column, 1] = y, x
    return (moved / (rows * columns)) ** 0.5


@kernel(
    *(reads("uint8", 3), INT, FLOAT, reads("float32", 5), reads("float64", 2)),
    *(writes("float64", 3), writes("float64", 2), INT, FLOAT),
)
def refine(
    planes: Any,
    width: int,
    zoom: float,
    marks: Any,
    matrix: Any,
    stretch: Any,
    channels: Any,
    rounds: int,
    settled: float,
) -> None:
    """Improve `stretch` and `channels` on planes that are `zoom` times smaller.

    `marks` is (planes, rows, columns, 6, landmarks). `channels` holds each plane's shift and the
    factor that levels it. The rounds end once cells move by less than `settled` pixels.
    """
    rows, columns = stretch.shape[:2]
    own = np.zeros((len(planes), rows, columns, 7))
    for _ in range(rounds):
        sums, wholes = np.zeros((rows, columns, 7)), np.zeros((len(planes), 7))
        for c in range(len(planes)):
            whole = wholes[c]
            for row in range(rows):
                for column in range(columns):
                    y = stretch[row, column, 0] + channels[c, 0]
                    x = stretch[row, column, 1] + channels[c, 1]
                    s, cell = own[c, row, column], marks[c, row, column]
                    _measure(planes[c], width, zoom, cell, matrix, y, x, channels[c, 2], s)
                    for k in range(7):
                        whole[k] += s[k]
            channels[c, 2] = (whole[_EXPECTED] + 1) / (whole[_FOUND] + 1)
            down = across = 0.0
            if len(planes) > 1:  # plates are never quite in register
                hold = _STIFFNESS + 0.02 * (whole[_YY] + whole[_XX])
                down, across = _step(whole, hold, whole[_PULL_Y], whole[_PULL_X], _MOST_REGISTER)
                down = min(max(channels[c, 0] + down, -_MOST_REGISTER), _MOST_REGISTER)
                across = min(max(channels[c, 1] + across, -_MOST_REGISTER), _MOST_REGISTER)
                down, channels[c, 0] = down - channels[c, 0], down
                across, channels[c, 1] = across - channels[c, 1], across
            for row in range(rows):
                for column in range(columns):
                    s, total = own[c, row, column], sums[row, column]
                    y, x = stretch[row, column, 0] - down, stretch[row, column, 1] - across
                    s[_PULL_Y] = s[_PULL_Y] * zoom + s[_YY] * y + s[_YX] * x
                    s[_PULL_X] = s[_PULL_X] * zoom + s[_YX] * y + s[_XX] * x
                    for k in range(_FOUND):
                        total[k] += s[k]
        if _solve_cells(sums, stretch) < settled:
            break


@helper
def stretch_at(stretch: Any, cell: int, y: float, x: float) -> tuple[float, float]:
    """The shift at a golden position, between those of the cells around it."""
    bottom, right = stretch.shape[0] - 1, stretch.shape[1] - 1
    v, u = (
        min(max((y + 0.5) / cell - 0.5, 0.0), bottom),
        min(max((x + 0.5) / cell - 0.5, 0.0), right),
    )
    down = across = 0.0
    for corner in range(4):
        row, column = int(v) + corner // 2, int(u) + corner % 2
        weight = (1 - abs(v - row)) * (1 - abs(u - column))
        down += weight * stretch[min(row, bottom), min(column, right), 0]
        across += weight * stretch[min(row, bottom), min(column, right), 1]
    return down, across


@helper
def mapped(matrix: Any, y: float, x: float) -> tuple[float, float]:
    shrink = 1 / (matrix[2, 0] * y + matrix[2, 1] * x + matrix[2, 2])
    row = matrix[0, 0] * y + matrix[0, 1] * x + matrix[0, 2]
    return row * shrink, (matrix[1, 0] * y + matrix[1, 1] * x + matrix[1, 2]) * shrink


@kernel(reads("float64", 2), reads("float64", 3), INT, reads("float64", 2), writes("float32", 4))
def fill_field(matrix: Any, stretch: Any, cell: int, channels: Any, field: Any) -> None:
    """Where each channel of the golden image lies in the frame, as `warp` takes it."""
    for row in range(field.shape[2]):
        for column in range(field.shape[3]):
            y, x = float(row * STEP), float(column * STEP)
            down, across = stretch_at(stretch, cell, y, x)
            for c in range(len(field)):
                place = mapped(matrix, y + down + channels[c, 0], x + across + channels[c, 1])
                field[c, 0, row, column], field[c, 1, row, column] = place
