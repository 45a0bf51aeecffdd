"""Choosing the pixels of a golden image that frames are aligned by."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.align import (
    ACROSS,
    DOWN,
    LEVEL,
    SLOPE_ACROSS,
    SLOPE_DOWN,
    WEIGHT,
)
from fastseg.jit.compiler import INT, helper, kernel, reads, writes

PARTS = 4  # along each side of a cell
_RIM = 2


@helper
def _slope(flat: Any, place: int, step: int) -> int:
    """In eighths. A wide stencil, since a plain difference understates a fine screen's slope."""
    near = np.int64(flat[np.uint64(place + step)]) - flat[np.uint64(place - step)]
    far = np.int64(flat[np.uint64(place + 2 * step)]) - flat[np.uint64(place - 2 * step)]
    return 6 * near - far


@helper
def _is_usable(mask: Any, y: int, x: int) -> bool:
    return _RIM <= y < mask.shape[0] - _RIM and _RIM <= x < mask.shape[1] - _RIM and mask[y, x]


@kernel(
    *(reads("uint8"), INT, reads("boolean", 2, "A"), reads("int64", 2), reads("int64", 2)),
    writes("float32", 3),
)
def steepest_pixels(flat: Any, pitch: int, mask: Any, rows: Any, columns: Any, marks: Any) -> None:
    """In each part of each cell of a plane, the pixels of steepest slope down and across.

    `rows[i]` and `columns[j]` are those tried in part (i, j) of the whole plane. `marks` starts as
    zeros, is laid out as `align` takes it, and gets positions from the plane's corner.
    """
    for i in range(len(rows)):
        for j in range(len(columns)):
            # The slope's size, then bits that favour the first of equals. 0 is none.
            down = across = 0
            for a in range(rows.shape[1]):
                for b in range(columns.shape[1]):
                    y, x, order = rows[i, a], columns[j, b], 0xFFFF - (a << 8 | b)
                    if _is_usable(mask, y, x):
                        down = max(down, abs(_slope(flat, y * pitch + x, pitch)) << 16 | order)
                        across = max(across, abs(_slope(flat, y * pitch + x, 1)) << 16 | order)
            cell = i // PARTS * (len(columns) // PARTS) + j // PARTS
            for axis, best in enumerate((down, across)):
                if best:
                    y, x = rows[i, ~best >> 8 & 0xFF], columns[j, ~best & 0xFF]
                    mark = marks[cell, :, 2 * (i % PARTS * PARTS + j % PARTS) + axis]
                    mark[DOWN], mark[ACROSS], mark[WEIGHT] = y, x, 1
                    mark[LEVEL] = flat[y * pitch + x]
                    mark[SLOPE_DOWN] = _slope(flat, y * pitch + x, pitch) / 8
                    mark[SLOPE_ACROSS] = _slope(flat, y * pitch + x, 1) / 8
