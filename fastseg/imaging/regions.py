"""Connected regions of a label image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import as_labels
from fastseg.imaging.kernels import runs as kernels
from fastseg.imaging.kernels.runs import (
    FIRST_COLUMN,
    HOLES,
    REGION,
    RIGHT,
    ROW,
    SIZE,
    START,
    STOP,
    TOP,
)

MAX_PIXELS = 2**31 - 1


class Components:
    """The regions of a label image, as a table and as the runs of pixels that form them."""

    def __init__(self, labels: Any, connectivity: int = 8) -> None:
        labels = as_labels(labels)
        if connectivity not in (4, 8):
            raise ValueError(f"connectivity must be 4 or 8, not {connectivity!r}")
        if labels.size > MAX_PIXELS:
            raise ValueError(f"the labels are over the limit of {MAX_PIXELS:,} pixels")
        self.shape, width = labels.shape, labels.shape[1]
        narrow = labels.itemsize == 1
        flat = (labels.view(np.uint8) if narrow else labels.astype(np.int64, copy=False)).ravel()
        self._runs = _find_runs(flat, width)
        loops = np.zeros(len(self._runs), np.int32)
        join = kernels.JOIN_RUNS["uint8" if narrow else "int64"]
        self.count = join(flat, width, self._runs, connectivity // 8, loops)
        counts, sums = np.zeros((self.count, HOLES + 1), np.int64), np.zeros((self.count, 5))
        kernels.measure_regions(self._runs, loops, counts, sums)
        first = counts[:, [TOP, FIRST_COLUMN]]
        means = sums / counts[:, SIZE, None]
        self.table = {
            "label": labels[first[:, 0], first[:, 1]],
            "size": counts[:, SIZE],
            "bbox": counts[:, TOP : RIGHT + 1],
            "centroid": first + means[:, :2],
            "moments": means[:, 2:] - means[:, [0, 0, 1]] * means[:, [0, 1, 1]],
            "holes": counts[:, HOLES],
        }

    def painted(self, values: Any = None) -> np.ndarray:
        """An int32 image of each region's value, by default its number from 1."""
        values = np.arange(1, self.count + 1) if values is None else values
        out = np.zeros(self.shape, np.int32)
        kernels.paint_runs(self._runs, np.ascontiguousarray(values, np.int32), out)
        return out

    def pixels(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and region of every pixel in the regions where `chosen` is true."""
        runs = self._runs[chosen[self._runs[:, REGION]]]
        lengths = runs[:, STOP] - runs[:, START]
        columns = np.repeat(runs[:, STOP] - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return np.repeat(runs[:, ROW], lengths), columns, np.repeat(runs[:, REGION], lengths)


def _find_runs(flat: np.ndarray, width: int) -> np.ndarray:
    find = kernels.FIND_RUNS["uint8" if flat.itemsize == 1 else "int64"]
    runs, row, found = np.empty((flat.size // 16 + width + 1, 4), np.int32), 0, 0
    while True:
        row, more = find(flat, width, row, runs[found:])
        found += more
        if row * width == flat.size:
            return runs[:found]
        expected = found * flat.size // (row * width) * 9 // 8
        runs, earlier = np.empty((max(expected, 2 * found) + width + 1, 4), np.int32), runs
        runs[:found] = earlier[:found]


def regions(labels: ArrayLike, *, connectivity: int = 8) -> dict[str, np.ndarray]:
    """The connected regions of equal, non-zero labels, in the order of their first pixels.

    Parameters
    ----------
    labels : array_like of int or bool
        A label image, shaped (H, W).
    connectivity : {8, 4}
        With 4, pixels that touch only at a corner are apart.

    Returns
    -------
    dict of numpy.ndarray
        A table with a row for each region. Its columns are
        `label` (its value in `labels`), `size` in pixels, `bbox` (top, left, bottom, right; ends
        exclusive), `centroid` (row, column), `moments` (the variance of rows, the covariance and
        the variance of columns) and `holes`.

    Examples
    --------
    >>> regions(np.array([[1, 1, 0, 2], [0, 0, 0, 2]]))["bbox"].tolist()
    [[0, 0, 1, 2], [0, 3, 2, 4]]
    """
    return Components(labels, connectivity).table


def reading_order(centres: np.ndarray, width: float) -> np.ndarray:
    """A new line starts wherever one lies over half a width below the one before."""
    down = np.argsort(centres[:, 0], kind="stable")
    lines = (np.diff(centres[down, 0], prepend=0) > width / 2).cumsum()
    return down[np.lexsort((centres[down, 1], lines))]
