"""Foreign matter around the objects: colours that no good showed there, with a crisp edge."""

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.inspection.parts.kernels.sampling import LANES, bilinear
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced, when
from fastseg.jit.vectors import Vec, maximum, where

UNJUDGED = 1000  # as the highest level of a cell
_CRISP = 0.66  # of a step's height, that it climbs in the middle third of its run


def opponents(red, green, blue):  # type: ignore[no-untyped-def]
    """Brightness and two differences, of arrays or vectors. BGR merely swaps the last two."""
    return (red + green + blue) * (1 / 3), red - green, blue - green


@traced()
def _score_cells(
    planes: Memory,
    terms: Memory,
    low: Memory,
    high: Memory,
    covered: Memory,
    out: Memory,
    top: Vec,
    bottom: Vec,
) -> None:
    height, width = planes.shape[1].to(np.float32), (planes.shape[2] - PAD).to(np.float32)
    for row in count(top, bottom):
        for x in sweep(0, out.shape[1], LANES):
            judged = (covered[row, x] == 0) & (high[0, row, x] < UNJUDGED)
            with when(judged.bits() != 0):
                columns = x.positions(np.int32).to(np.float32)
                y, u, depth = (
                    columns * terms[k + 1] + (row.to(np.float32) * terms[k] + terms[k + 2])
                    for k in (0, 3, 6)
                )
                y, u = y / depth, u / depth
                level, score = bilinear(planes, y, u), Variable(columns * 0)
                first = level(0)
                for channels in (1, 3):
                    with when(planes.shape[0] == channels):
                        parts = opponents(first, level(1), level(2)) if channels == 3 else [first]
                        for k, part in enumerate(parts):
                            floor, ceiling = (
                                end[k, row, x].to(np.int32).to(np.float32) * terms[9 + side]
                                for side, end in enumerate((low, high))
                            )
                            excess = maximum(floor - part, part - ceiling) * terms[11 + min(k, 1)]
                            score.value = maximum(score.value, excess)
                seen = (y >= 0) & (u >= 0) & (y < height) & (u < width)
                out[row, x] = where(judged & seen, score.value, 0)


@helper
def _step(plane: np.ndarray, y: int, x: int, dy: int, dx: int, across: int) -> float:
    """The change of level over (dy, dx) either way, averaged along so many lines on each side."""
    total, down = 0, np.int64(dy != 0)
    for k in range(-across, across + 1):
        v, u = y + k * (1 - down), x + k * down
        total += np.int64(plane[v + dy, u + dx]) - np.int64(plane[v - dy, u - dx])
    return abs(total) / (2 * across + 1)


@helper
def _is_crisp(
    planes: np.ndarray, row: int, column: int, reach: int, run: int, least: float
) -> bool:
    """Whether a step lies within reach. Glare and shadows fade away, and texture averages out."""
    for k in range(4 * reach + 2):
        dy, dx = k & 1, 1 - (k & 1)
        y, x = row + dy * (k // 2 - reach), column + dx * (k // 2 - reach)
        dy, dx = dy * run, dx * run
        if (
            3 * run <= y < planes.shape[1] - 3 * run
            and 3 * run <= x < planes.shape[2] - PAD - 3 * run
        ):
            for plane in planes:
                if _step(plane, y, x, dy, dx, np.int64(0)) > least:
                    far = _step(plane, y, x, 3 * dy, 3 * dx, np.int64(2))
                    if _step(plane, y, x, dy, dx, np.int64(2)) > max(least, _CRISP * far):
                        return True
    return False


@kernel(
    *(reads("uint8", 3), reads("float32"), reads("int16", 3), reads("int16", 3)),
    *(reads("int32", 2), INT, INT, FLOAT, writes("float32", 2), INT, INT),
)
def score_surround(
    planes: np.ndarray,
    terms: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    covered: np.ndarray,
    reach: int,
    run: int,
    least: float,
    out: np.ndarray,
    top: int,
    bottom: int,
) -> float:
    """Each cell's score, negated unless it is at a crisp edge. Returns the highest.

    `terms` are the matrix from cells to the frame, the gains of `low` and `high`, and 1 over the
    limits of brightness and hue. `out` starts at 0, and its width is a multiple of LANES.
    """
    _score_cells(planes, terms, low, high, covered, out, top, bottom)
    peak = 0.0
    for row in range(top, bottom):
        line = out[row]
        for column in range(len(line)):
            if line[column] > 0:
                depth = terms[6] * row + terms[7] * column + terms[8]
                y = int((terms[0] * row + terms[1] * column + terms[2]) / depth + 0.5)
                x = int((terms[3] * row + terms[4] * column + terms[5]) / depth + 0.5)
                if _is_crisp(
                    planes,
                    y,
                    x,
                    reach,
                    run,
                    min(max(least, 0.5 * line[column] / terms[11]), 1.6 * least),
                ):
                    peak = max(peak, line[column])
                else:
                    line[column] = -line[column]
    return peak
