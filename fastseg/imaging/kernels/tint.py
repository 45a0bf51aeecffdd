"""Blending label colours with a grey copy of an image."""

from typing import Any

import numpy as np

from fastseg.core.kernels.rows import split_row
from fastseg.jit.compiler import IMAGE, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, count, index, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, total, where


def _blend(levels: list[Vec], label: Vec, palette: Memory) -> Vec:
    """Packed RGB. Each pixel is worked on as the bytes of one word."""
    red, green, blue = (level.to(np.uint32) for level in levels)
    grey = (total([red, green, blue]) + 1).to(np.uint16) // 3
    greys = grey.to(np.uint32) * 0x010101
    colour = palette.gather(label.to(np.int32) * 4, np.uint32)
    mean = (greys & colour) + ((greys ^ colour) >> 1 & 0x7F7F7F)  # with no carry between bytes
    words = where(label > 0, mean, red | green << 8 | blue << 16)
    return words.view(np.uint8).pick(i for i in range(4 * label.lanes) if i % 4 < 3)


@traced()
def _tint(
    image: Memory, labels: Memory, palette: Memory, rows: Memory, out: Memory, top: Vec, bottom: Vec
) -> None:
    whole = index(0), index(0), labels.shape[1]
    for y in count(top, bottom):
        for channels in (1, 3):
            with when((image.shape[2] > 1) == (channels > 1)):
                split_row(image[y], *whole, [rows[c] for c in range(channels)], 0)
        split_row(labels[y], *whole, [rows[3]], 0)
        planes = [rows[c * (image.shape[2] > 1).to(np.int64)] for c in range(3)]
        for x in sweep(0, labels.shape[1], lanes_of(np.uint32)):
            pixels = _blend([plane[x] for plane in planes], rows[3, x], palette)
            out[y].store_clipped(3 * x.start, pixels)


@kernel(IMAGE, IMAGE, reads("uint8", 2), writes("uint8", 2), INT, INT)
def tint(image: Any, labels: Any, palette: Any, out: Any, top: int, bottom: int) -> None:
    """Fill (H, 3·W) `out` from a (256, 4) `palette`. Pixels labelled 0 keep their own colour."""
    rows = np.zeros((4, labels.shape[1] + 64), np.uint8)
    _tint(image, labels, palette, rows, out, top, bottom)
