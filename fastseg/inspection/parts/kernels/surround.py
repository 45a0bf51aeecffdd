"""Foreign matter around the objects: colours that no good showed there, with a crisp edge."""

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.inspection.parts.kernels.sampling import LANES, bilinear
from fastseg.jit.compiler import BOOL, FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, maximum, where

UNJUDGED = 1000  # as the highest level of a cell
_NEAR = 4
_SLIGHT = 0.25  # a lower score is taken for shading, whatever its edges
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


def _step(plane: Memory, middles: Vec, hop: Vec) -> Vec:
    a, b = (plane.gather(end, np.uint8).to(np.int32) for end in (middles + hop, middles - hop))
    return (a - b).to(np.float32)


@traced(BOOL)
def _is_crisp(planes: Memory, row: Vec, column: Vec, reach: Vec, run: Vec, least: Vec) -> Vec:
    """Whether a step lies within `reach` runs, or _NEAR. Glare and shadows fade away instead.

    Steps are averaged over five lines, which evens out a foil's texture. A lane is a pixel of the
    row or the column, and all must lie in the frame.
    """
    pitch, crisp = planes.shape[2].to(np.int32), Variable(index(0))
    lanes = Span(index(0), 2 * _NEAR).positions(np.int32) - _NEAR
    lanes = clip(lanes, -reach.to(np.int32), reach.to(np.int32)) * run.to(np.int32)
    for channel in count(0, planes.shape[0]):
        for way in count(0, 2):
            along, across = (where(way == k, pitch, 1) for k in (0, 1))
            middles = row.to(np.int32) * pitch + column.to(np.int32) + lanes * along

            plane, hop = planes[channel], along * run.to(np.int32)

            with when((abs(_step(plane, middles, hop)) > least.to(np.float32)).bits() != 0):
                near, far = (Variable(lanes.to(np.float32) * 0) for _ in range(2))
                for line in count(-2, 3):
                    near.value += _step(plane, middles + across * line.to(np.int32), hop)
                    far.value += _step(plane, middles + across * line.to(np.int32), 3 * hop)
                steep = abs(near.value) > maximum(_CRISP * abs(far.value), 5 * least.to(np.float32))
                crisp.value |= steep.bits().to(np.int64)
    return crisp.value != 0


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
    peak, border = 0.0, (_NEAR + 3) * run
    for row in range(top, bottom):
        line = out[row]
        for column in range(len(line)):
            if line[column] > 0:
                depth = terms[6] * row + terms[7] * column + terms[8]
                y = int((terms[0] * row + terms[1] * column + terms[2]) / depth + 0.5)
                x = int((terms[3] * row + terms[4] * column + terms[5]) / depth + 0.5)
                inside = border <= min(y, x, planes.shape[1] - 1 - y, planes.shape[2] - PAD - 1 - x)
                step = min(max(least, 0.5 * line[column] / terms[11]), 1.6 * least)
                if line[column] > _SLIGHT and inside and _is_crisp(planes, y, x, reach, run, step):
                    peak = max(peak, line[column])
                else:
                    line[column] = -line[column]
    return peak
