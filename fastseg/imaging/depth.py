"""Converting deep camera data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import whole_number
from fastseg.core.frames import as_array, is_lazy
from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.depth import keep_top_bits


def to_uint8(image: ArrayLike, bit_depth: int, *, workers: int | None = None) -> np.ndarray:
    """Keep the top 8 bits of deep camera data.

    Parameters
    ----------
    image : array_like of int
        Samples of any shape and strides, in the low `bit_depth` bits. A Dask array stays lazy.
    bit_depth : int
        The camera's bits for each sample, from 8 to 16.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    numpy.ndarray
        uint8, of the same shape.

    Raises
    ------
    ValueError
        If a value is negative or too large for `bit_depth`, or the dtype has fewer bits.

    Examples
    --------
    >>> to_uint8(np.array([0, 2048, 4095], np.uint16), 12).tolist()
    [0, 128, 255]
    """
    bit_depth = whole_number("bit_depth", bit_depth, 8, 16)
    values: Any = image if is_lazy(image) else as_array(image)
    if values.dtype.kind not in "iu":
        raise TypeError(f"to_uint8 takes integers, not {values.dtype}")
    if 8 * values.itemsize < bit_depth:
        raise ValueError(
            f"{values.dtype} can't hold {bit_depth} bits: if these are a camera's raw bytes, "
            "use .view(numpy.uint16), and if they are grey levels, use them as they are"
        )
    if is_lazy(values):
        useful_workers(workers, 0)
        meta = np.empty((0,) * values.ndim, np.uint8)
        return values.map_blocks(to_uint8, bit_depth, workers=workers or 1, meta=meta)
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
            f"the image holds {highest}, more than {bit_depth} bits can: state its real bit depth, "
            "or turn off any counter that the camera stamps into its frames"
        )
