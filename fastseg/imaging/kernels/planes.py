"""Images as padded planes, (channels, rows, columns + PAD), and their smaller copies."""

from typing import Any

import numpy as np

from fastseg.core.kernels.rows import split_row
from fastseg.jit.compiler import IMAGE, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, count, index, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, total

PAD = 96  # columns that vectors may overhang


@traced()
def _split(image: Memory, planes: Memory, top: Vec, bottom: Vec) -> None:
    width = image.shape[1]
    for channels in (1, 3):
        with when(planes.shape[0] == channels):
            for y in count(top, bottom):
                rows = [planes[channel, y] for channel in range(channels)]
                split_row(image[y], index(0), index(0), width, rows, 0)
                for row in rows:
                    row[Span(width, 8)] = row[width - 1]


@kernel(IMAGE, writes("uint8", 3), INT, INT)
def split_planes(image: Any, planes: Any, top: int, bottom: int) -> None:
    _split(image, planes, top, bottom)


@traced()
def _halve(planes: Memory, width: Vec, sums: Memory, out: Memory, top: Vec, bottom: Vec) -> None:
    lanes, (channels, height, _) = lanes_of(np.uint16), planes.shape
    factor = 1 / (64 * channels).to(np.float32)
    for y in count(top, bottom):
        for x in sweep(0, width + 2, lanes):
            sums[x + 1] = 0
        for channel in count(0, channels):
            rows = [planes[channel, clip(2 * y + dy, 0, height - 1)] for dy in (-1, 0, 1, 2)]
            for x in sweep(0, width + 2, lanes):
                sums[x + 1] += _binomial([row[x].to(np.uint16) for row in rows])
        sums[0], half = sums[1], (width + 1) // 2
        for x in sweep(0, half, lanes // 2):
            pairs = [sums[Span(2 * x.start + dx, lanes)].view(np.int32) for dx in (0, 2)]
            taps = [part for pair in pairs for part in (pair & 0xFFFF, pair >> 16)]
            out[0, y, x] = (_binomial(taps).to(np.float32) * factor + 0.5).to(np.int32).to(np.uint8)
        out[0, y, Span(half, 8)] = out[0, y, half - 1]


def _binomial(taps: list[Vec]) -> Vec:
    return total([taps[0], taps[3]]) + total([taps[1], taps[2]]) * 3


@kernel(reads("uint8", 3), INT, writes("uint8", 3), INT, INT)
def halve(planes: Any, width: int, out: Any, top: int, bottom: int) -> None:
    """One grey plane of half the size, smoothed enough that a halftone leaves little moiré."""
    _halve(planes, width, np.empty(width + PAD, np.uint16), out, top, bottom)
