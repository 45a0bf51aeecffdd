"""Blending label colours with a grey copy of an image."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import IMAGE, kernel, reads, writes
from fastseg.jit.tracing import Memory, count, traced
from fastseg.jit.vectors import total, where


@traced()
def _tint(image: Memory, labels: Memory, palette: Memory, out: Memory) -> None:
    step = (image.shape[2] > 1).to(np.int64)
    for y in count(0, labels.shape[0]):
        for x in count(0, labels.shape[1]):
            label, levels = labels[y, x], [image[y, x, c * step].to(np.uint32) for c in range(3)]
            grey, colour = (total(levels) + 1) // 3, palette[label]
            for c, level in enumerate(levels):
                out[y, x, c] = where(label > 0, grey + colour[c].to(np.uint32) >> 1, level).to(
                    np.uint8
                )


@kernel(IMAGE, reads("uint8", 2, "A"), reads("uint8", 2), writes("uint8", 3))
def tint(image: Any, labels: Any, palette: Any, out: Any) -> None:
    """Pixels labelled 0 keep their own colour."""
    _tint(image, labels, palette, out)
