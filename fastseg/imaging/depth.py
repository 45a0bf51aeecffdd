"""Converting deep camera data."""

from typing import Any

import numpy as np

from fastseg.core.arguments import whole_number
from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.depth import keep_top_bits


def to_uint8(image: Any, bit_depth: int, *, workers: int | None = None) -> np.ndarray:
    """Keep the top 8 of `bit_depth` bits of integer camera data, of any shape.

    >>> to_uint8(np.array([0, 2048, 4095], np.uint16), 12).tolist()
    [0, 128, 255]
    """
    bit_depth = whole_number("bit_depth", bit_depth, 8, 16)
    values = np.asarray(image)
    if values.dtype.kind not in "iu":
        raise TypeError(f"to_uint8 takes integers, not {values.dtype}")
    threads, out = useful_workers(workers, values.size * 0.02), np.empty(values.shape, np.uint8)
    if not values.size:
        return out
    if values.dtype != np.uint16:
        _check_range(values, bit_depth)
    # A crop of a wider buffer stays a view.
    rows = values.astype(np.uint16, copy=False).reshape(len(values) if values.ndim > 1 else 1, -1)
    arguments = rows, bit_depth - 8, out.reshape(rows.shape)
    if max(over_rows(keep_top_bits, arguments, len(rows), threads)) >> bit_depth:
        _check_range(values, bit_depth)
    return out


def _check_range(values: np.ndarray, bit_depth: int) -> None:
    if (lowest := values.min()) < 0:
        raise ValueError(f"the image holds {lowest}: grey levels can't be negative")
    if (highest := int(values.max())) >> bit_depth:
        raise ValueError(
            f"the image holds {highest}, more than {bit_depth} bits can: state its real bit depth"
        )
