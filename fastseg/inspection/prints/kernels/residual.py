"""The difference between an aligned frame and the golden image, and its size at four shapes."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, constant, maximum, minimum, total, where
from fastseg.locating.kernels.warp import UNIT, UNSEEN

LANES = lanes_of(np.int16)
BLOCK = 32  # the side of the squares over which brightness is levelled
TOP, LEFT = 7, 32  # the zero margins of a residual plane
# The shapes: a 3×3 spot, a 15×1 and a 1×15 line, and a 9×9 patch. Their sums per grey level:
SHAPE_SUMS = (9 * UNIT, 15 * UNIT, 15 * UNIT, 81 * UNIT / 4)


@traced()
def _subtract(
    aligned: Memory,
    golden: Memory,
    judged: Memory,
    gains: Memory,
    residual: Memory,
    sums: Memory,
    band: Vec,
) -> None:
    rows = band * BLOCK, minimum((band + 1) * BLOCK, aligned.shape[0])
    for block in count(0, gains.shape[1]):
        # Fixed point: `gain` takes 256 × a level to UNITs, and `inverse` undoes it for 8 × a UNIT.
        gain = (gains[band, block] * (UNIT * 256) + 0.5).to(np.int32).to(np.uint16)
        inverse = (8192 / gains[band, block] + 0.5).to(np.int32).to(np.int16)
        totals = [Variable(constant([0] * LANES, np.uint16)) for _ in range(3)]
        for x in sweep(block * BLOCK, (block + 1) * BLOCK, LANES):
            for running in totals:
                running.value = running.value * 0
            for y in count(*rows):
                seen = (aligned[y, x] != UNSEEN) & (judged[y, x] != 0)
                expected = (golden[y, x].to(np.uint16) << 8 | 32).high_product(gain)
                expected = where(seen, minimum(expected, 255 * UNIT), 0).to(np.int16)
                found = where(seen, aligned[y, x], 0)
                residual[y + TOP, x + LEFT] = ((found - expected << 3) + 4).high_product(inverse)
                for running, term in zip(totals, (found, expected, seen), strict=True):
                    running.value += term.to(np.uint16)
            for k, running in enumerate(totals):
                sums[k, band, block] += running.value.to(np.int32).fold().to(np.float32)


@kernel(
    *(reads("int16", 3), reads("uint8", 3), reads("uint8", 2), reads("float32", 3)),
    *(writes("int16", 3), writes("float32", 4), INT, INT),
)
def subtract(
    aligned: Any,
    golden: Any,
    judged: Any,
    gains: Any,
    residual: Any,
    sums: Any,
    first: int,
    stop: int,
) -> None:
    """Fill `residual` with aligned ÷ gain − golden, over some rows of blocks.

    `sums[c]` gathers each block's found and expected brightness, and its count of judged pixels.
    """
    for band in range(first, stop):
        for c in range(len(aligned)):
            _subtract(aligned[c], golden[c], judged, gains[c], residual[c], sums[c], band)


def _shapes(residual: Memory, columns: Memory, y: Vec, width: Vec) -> Any:
    """Yield, along a row, each shape's largest absolute sum over the channels."""
    for c in count(0, residual.shape[0]):
        for x in sweep(LEFT, LEFT + width, LANES):
            column = residual[c, y + TOP, x]
            for k, (near, far) in enumerate(((1, 1), (2, 4), (5, 7))):
                reach = [dy for n in range(near, far + 1) for dy in (-n, n)]
                column += total(residual[c, y + TOP + dy, x] for dy in reach)
                columns[c, k, x] = column >> 2 if k == 1 else column
    for x in sweep(LEFT, LEFT + width, LANES):
        peaks = [Variable(constant([0] * LANES, np.int16)) for _ in SHAPE_SUMS]
        for c in count(0, residual.shape[0]):
            sums = (
                total(columns[c, 0, x + dx] for dx in range(-1, 2)),
                columns[c, 2, x],
                total(residual[c, y + TOP, x + dx] for dx in range(-7, 8)),
                total(columns[c, 1, x + dx] for dx in range(-4, 5)) + 4,  # the shift rounds down
            )
            for peak, value in zip(peaks, sums, strict=True):
                peak.value = maximum(peak.value, abs(value))
        yield x - LEFT, [peak.value.to(np.uint16) for peak in peaks]


@traced()
def _weigh(
    residual: Memory,
    factors: Memory,
    columns: Memory,
    out: Memory,
    peaks: Memory,
    y: Vec,
    width: Vec,
) -> None:
    peak = Variable(constant([0] * LANES, np.uint16))
    x: Span
    for x, sums in _shapes(residual, columns, y, width):
        with when(factors.shape[0] == 0):
            for k, value in enumerate(sums):
                out[k, y, x] = value
        with when(factors.shape[0] > 0):
            worst = sums[0].high_product(factors[0, y, x])
            for k in range(1, len(sums)):
                worst = maximum(worst, sums[k].high_product(factors[k, y, x]))
            out[0, y, x], peak.value = worst, maximum(worst, peak.value)
    peaks[y] = peak.value.fold(maximum)


@kernel(reads("int16", 3), reads("uint16", 3), writes("uint16", 3), writes("uint16"), INT, INT, INT)
def weigh(
    residual: Any, factors: Any, out: Any, peaks: Any, width: int, top: int, bottom: int
) -> None:
    """Each pixel's worst shape, as sum × factor ÷ 65536, and each row's peak.

    With no factors, `out` gets the four sums themselves.
    """
    columns = np.zeros((len(residual), 3, residual.shape[2]), np.int16)
    for y in range(top, bottom):
        _weigh(residual, factors, columns, out, peaks, y, width)
