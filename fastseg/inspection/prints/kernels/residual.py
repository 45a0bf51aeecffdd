"""The difference between an aligned frame and the golden image, and its size at four shapes.

Planes are a whole number of BLOCKs wide. The golden image and the residual also have margins.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, constant, maximum, total, where
from fastseg.locating.kernels.warp import STEP, UNIT

LANES = lanes_of(np.int16)
BLOCK = STEP  # the side of the squares over which brightness is levelled
TOP, LEFT = 8, 32  # the margins, on both sides
WHITE = 255 * UNIT
# The shapes: a 3×3 spot, a 15×1 and a 1×15 line, and a 9×9 patch. Their sums per grey level:
SHAPE_SUMS = (9 * UNIT, 15 * UNIT, 15 * UNIT, 81 * UNIT / 4)
# A channel's terms: its gain, the level of its black, and half the variance of its blur each way.
GAIN, BLACK, BLUR_DOWN, BLUR_ACROSS = range(4)
RING = 16  # rows of sums over three columns; the two after them hold running sums
_LINES, _PATCHES = RING, RING + 1


def bends(golden: Memory, y: Vec, x: Span) -> tuple[Vec, Vec, Vec]:
    """Golden levels, and their second differences down and across."""
    here, above, below, left, right = (
        golden[y + TOP + dy, x + LEFT + dx].to(np.int16)
        for dy, dx in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
    )
    return here, above + below - (here << 1), left + right - (here << 1)


def fixed(value: Vec, one: int, dtype: Any) -> Vec:
    return (value * one + 0.5).to(np.int32).to(dtype)


@traced()
def _subtract(
    aligned: Memory,
    golden: Memory,
    judged: Memory,
    inverses: Memory,
    terms: Memory,
    residual: Memory,
    y: Vec,
) -> None:
    """In 32nds of a grey level."""
    down, across = (fixed(terms[k], 32768, np.int16) for k in (BLUR_DOWN, BLUR_ACROSS))
    black, keep = fixed(terms[BLACK], 32, np.int16), fixed(1 - terms[BLACK] / 255, 16384, np.int16)
    for x in sweep(0, aligned.shape[1], LANES):
        level, bend_down, bend_across = bends(golden, y, x)
        blur = (bend_down << 6).high_product(down) + (bend_across << 6).high_product(across)
        expected = (clip((level << 5) + blur, 0, 255 * 32) << 2).high_product(keep) + black
        raw = aligned[y, x]
        found = (raw << 5).view(np.uint16).high_product(inverses[x.start >> 5]).view(np.int16)
        # Where the camera clipped, in the frame or in the golden image, the truth may be brighter.
        least, most = (
            where(clipped, 0, constant(bound, np.int16))
            for clipped, bound in ((raw > WHITE - UNIT, -WHITE), (level >= 254, WHITE))
        )
        difference = clip(found - expected + 5 >> 3, least, most)
        residual[y + TOP, x + LEFT] = where((raw >= 0) & (judged[y, x] != 0), difference, 0)


@kernel(
    *(reads("int16", 3), reads("uint8", 3), reads("uint8", 2), reads("float32", 2)),
    *(reads("float64", 2), writes("int16", 3), INT, INT),
)
def subtract(
    aligned: Any,
    golden: Any,
    judged: Any,
    light: Any,
    terms: Any,
    residual: Any,
    first: int,
    stop: int,
) -> None:
    """Fill some rows of blocks of `residual` with the levelled frame less what is expected.

    The frame is divided by its block's `light` and its channel's gain, which multiply to over ¼.
    """
    inverses = np.empty(light.shape[1], np.uint16)
    for band in range(first, stop):
        for c in range(len(aligned)):
            for block in range(len(inverses)):
                inverses[block] = np.int32(
                    min(16384 / (light[band, block] * terms[c, GAIN]), 65535)
                )
            for y in range(band * BLOCK, min((band + 1) * BLOCK, len(judged))):
                _subtract(aligned[c], golden[c], judged, inverses, terms[c], residual[c], y)


@traced()
def _advance(residual: Memory, sums: Memory, y: Vec, top: Vec) -> None:
    """Bring the running sums to row y, in a band from `top`. The margin's first row is zeros."""
    entering, leaving = maximum(y + TOP + 7, 0), where(y > top, y + TOP - 8, 0)
    fresh = maximum(y + TOP + 4, 0)
    for c in count(0, residual.shape[0]):
        for x in sweep(LEFT, residual.shape[2] - LEFT, LANES):
            sums[c, _LINES, x] += residual[c, entering, x] - residual[c, leaving, x]
            three = total(residual[c, fresh, x + dx] for dx in (-1, 0, 1))
            sums[c, _PATCHES, x] += three - sums[c, y - 5 & RING - 1, x]
            sums[c, y + 4 & RING - 1, x] = three


def _shapes(sums: Memory, weights: Memory, y: Vec) -> Iterator[tuple[Span, list[Vec]]]:
    """Yield, along a row, each shape's largest absolute sum over the channels."""
    above, here, below = (y + dy & RING - 1 for dy in (-1, 0, 1))
    for x in sweep(LEFT, sums.shape[2] - LEFT, LANES):
        peaks = [Variable(constant([0] * LANES, np.int16)) for _ in SHAPE_SUMS]
        for c in count(0, sums.shape[0]):
            spot = abs(total(sums[c, row, x] for row in (above, here, below))).view(np.uint16)
            values = (
                (spot << 1).high_product(weights[c]).view(np.int16),
                sums[c, _LINES, x],
                total(sums[c, here, x + dx] for dx in range(-6, 7, 3)),
                total(sums[c, _PATCHES, x + dx] >> 2 for dx in (-3, 0, 3)) + 1,
            )
            for peak, value in zip(peaks, values, strict=True):
                peak.value = maximum(peak.value, abs(value))
        yield x - LEFT, [peak.value.view(np.uint16) for peak in peaks]


@traced()
def _weigh(
    sums: Memory, weights: Memory, factors: Memory, out: Memory, peaks: Memory, y: Vec
) -> None:
    with when(factors.shape[0] == 0):
        for x, values in _shapes(sums, weights, y):
            for k, value in enumerate(values):
                out[k, y, x] = value
    with when(factors.shape[0] > 0):
        peak = Variable(constant([0] * LANES, np.uint16))
        for x, values in _shapes(sums, weights, y):
            worst = values[0].high_product(factors[0, y, x])
            for k in range(1, len(values)):
                worst = maximum(worst, values[k].high_product(factors[k, y, x]))
            out[0, y, x], peak.value = worst, maximum(worst, peak.value)
        peaks[y] = peak.value.fold(maximum)


@kernel(
    *(reads("int16", 3), reads("uint16"), reads("uint16", 3)),
    *(writes("uint16", 3), writes("uint16"), INT, INT),
)
def weigh(
    residual: Any, weights: Any, factors: Any, out: Any, peaks: Any, top: int, bottom: int
) -> None:
    """Each pixel's worst shape, as sum × factor ÷ 65536, and each row's peak.

    Each channel's spot counts by its weight, in 32768ths.
    With no factors, `out` gets the four sums themselves. The first and last columns must be zeros.
    """
    shape = len(residual), RING + 2, residual.shape[2]
    size = shape[0] * shape[1] * shape[2]
    memory = np.zeros(size + 32, np.int16)
    start = -np.int64(memory.ctypes.data) % 64 // 2
    sums = memory[start : start + size].reshape(shape)
    for y in range(top - 14, bottom):
        _advance(residual, sums, y, top)
        if y >= top:
            _weigh(sums, weights, factors, out, peaks, y)
