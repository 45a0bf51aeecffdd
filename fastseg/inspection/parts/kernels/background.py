"""A plain background under uneven light, and what differs from it."""

import numpy as np

from fastseg.inspection.parts.kernels.sampling import LANES, quantile
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, maximum

DARK = 40.0  # grey levels added to the background's, so that noise on black is no contrast
_SEED_CONTRAST = 0.12  # from the border's usual colour


@helper
def _contrast(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    most = level = 0.0
    for channel in range(len(a)):
        most, level = max(most, abs(a[channel, i] - b[channel, j])), level + a[channel, i]
    return most / (level / len(a) + DARK)


@kernel(reads("uint8", 3), INT, INT, FLOAT, writes("float32", 3))
def fit_background(
    planes: np.ndarray, width: int, step: int, smooth: float, field: np.ndarray
) -> float:
    """The background's colour at every `step` pixels. Returns the share that shows it.

    It is all that can be reached from the border by steps of less than the contrast `smooth`.
    """
    channels, rows, columns = field.shape
    cells, height = field.reshape(channels, rows * columns), planes.shape[1]
    for channel in range(channels):
        for row in range(rows):
            middle = min(row * step, height - 1)
            for column in range(columns):
                x, total = max(min(column * step, width - 2) - 1, 0), 0
                for y in range(middle - 1, middle + 2):
                    line = planes[channel, min(max(y, 0), height - 1)]
                    total += line[x] + line[x + 1] + line[x + 2]
                field[channel, row, column] = total / 9
    queue, border = np.empty(rows * columns, np.int64), 0
    for row in range(rows):
        for column in range(0, columns, columns - 1 if 0 < row < rows - 1 else 1):
            queue[border] = row * columns + column
            border += 1
    values, usual = np.empty(border, np.float32), np.empty((channels, 1), np.float32)
    for channel in range(channels):
        for k in range(border):
            values[k] = cells[channel, queue[k]]
        usual[channel, 0] = quantile(values, border, 0.5)
    # 0: hidden; 1: reached; 2: reached, but beside something else, whose shadow it may show.
    state, waiting, done = np.zeros(rows * columns, np.uint8), 0, 0
    for k in range(border):
        if _contrast(usual, 0, cells, queue[k]) < min(_SEED_CONTRAST, 2 * smooth):
            state[queue[k]], queue[waiting] = 1, queue[k]
            waiting += 1
    while done < waiting:
        cell = queue[done]
        column = cell % columns
        done += 1
        for side in range(4):
            other = cell + (2 * (side & 1) - 1) * (columns if side > 1 else 1)
            inside = column != (side & 1) * (columns - 1) or side > 1
            new = inside and 0 <= other < len(state) and not state[other]
            if new and _contrast(cells, cell, cells, other) < smooth:
                state[other], queue[waiting] = 1, other
                waiting += 1
    for cell in range(len(state)):
        if not state[cell]:
            for side in range(4):
                other = cell + (2 * (side & 1) - 1) * (columns if side > 1 else 1)
                if 0 <= other < len(state) and state[other]:
                    state[other] = 2
    # Each other cell takes the nearest background on its four sides, the nearer the more.
    sums = np.zeros((channels + 1, len(state)), np.float32)
    for side in range(4):
        lines, length = (rows, columns) if side < 2 else (columns, rows)
        along, across = (1, columns) if side < 2 else (columns, 1)
        for line in range(lines):
            last, distance = -1, 0
            for k in range(length):
                cell = line * across + (length - 1 - k if side & 1 else k) * along
                distance += 1
                if state[cell] == 1:
                    last, distance = cell, 0
                elif last >= 0:
                    sums[channels, cell] += 1 / distance
                    for channel in range(channels):
                        sums[channel, cell] += cells[channel, last] / distance
    for cell in range(len(state)):
        if state[cell] != 1:
            for channel in range(channels):
                known = sums[channel, cell] + 1e-6 * usual[channel, 0]
                cells[channel, cell] = known / (sums[channels, cell] + 1e-6)
    return waiting / len(state)


@traced()
def _mark_row(
    planes: Memory, y: Vec, width: Vec, rows: Memory, down: Vec, contrast: Vec, out: Memory
) -> None:
    for x in sweep(0, width, LANES):
        zero = x.positions(np.int32).to(np.float32) * 0
        most, level = Variable(zero), Variable(zero)
        for channel in count(0, planes.shape[0]):
            upper = rows[0, channel, x]
            expected = upper + (rows[1, channel, x] - upper) * down.to(np.float32)
            gap = abs(planes[channel, y, x].to(np.int32).to(np.float32) - expected)
            most.value, level.value = maximum(most.value, gap), level.value + expected
        mean = level.value * (1 / planes.shape[0].to(np.float32))
        differs = most.value > (mean + DARK) * contrast.to(np.float32)
        out[y].store_clipped(x.start, differs.to(np.uint8))


@kernel(reads("uint8", 3), reads("float32", 3), INT, FLOAT, writes("uint8", 2), INT, INT)
def mark_foreground(
    planes: np.ndarray,
    field: np.ndarray,
    step: int,
    contrast: float,
    out: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    """1 where a channel differs from the background by over `contrast` times its level."""
    channels, _, columns = field.shape
    rows = np.zeros((2, channels, columns * step + LANES), np.float32)
    for row in range(top // step, (bottom - 1) // step + 2):
        # The two rows take turns at being the upper one.
        for channel in range(channels):
            for column in range(columns - 1):
                level = field[channel, row, column]
                slope = (field[channel, row, column + 1] - level) / step
                for k in range(step):
                    rows[row & 1, channel, np.uint64(column * step + k)] = level + slope * k
        for y in range(max((row - 1) * step, top), min(row * step, bottom)):
            down = y / step - (row - 1)
            _mark_row(planes, y, out.shape[1], rows, down if row & 1 else 1 - down, contrast, out)
