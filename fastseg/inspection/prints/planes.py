"""Images as the kernels take them: planes of whole blocks, whose rows start on cache lines."""

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.prints.kernels import median
from fastseg.inspection.prints.kernels.residual import BLOCK, LEFT, SHAPE_SUMS, TOP, weigh

_CACHE_LINE = 64
_NO_FACTORS = np.zeros((0, 0, 0), np.uint16)


def blank_planes(count: int, height: int, width: int, dtype: DTypeLike) -> np.ndarray:
    shape = count, height, width + -width % BLOCK
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def as_planes(maps: np.ndarray) -> np.ndarray:
    """(N, H, W) maps, with zeros to their right."""
    count, height, width = maps.shape
    planes = blank_planes(count, height, width, maps.dtype)
    planes[..., :width] = maps
    return planes


def with_margins(image: np.ndarray) -> np.ndarray:
    """An (H, W, channels) image as planes whose margins repeat its border."""
    margins = (0, 0), (TOP, TOP), (LEFT, LEFT + -image.shape[1] % BLOCK)
    return np.pad(planes_of(image)[..., : image.shape[1]], margins, mode="edge")


class Residual:
    """Differences in UNITs, inside the margins of zeros that the shape sums need.

    Each channel's spot sums count by its weight, which is 1 at most.
    """

    def __init__(self, channels: int, height: int, width: int, weights: ArrayLike = 1) -> None:
        self._weights = np.full(channels, np.multiply(weights, 32768)).astype(np.uint16)
        self.planes = blank_planes(channels, height + 2 * TOP, width + 2 * LEFT, np.int16)
        self.values = self.planes[:, TOP:-TOP, LEFT : LEFT + width]
        self.peaks = np.zeros(height, np.uint16)

    def weigh(self, factors: np.ndarray, out: np.ndarray, workers: int | None) -> None:
        threads = useful_workers(workers, self.values.size * 0.3)
        over_rows(
            weigh, (self.planes, self._weights, factors, out, self.peaks), len(self.peaks), threads
        )

    def sums(self, workers: int | None, out: np.ndarray | None = None) -> np.ndarray:
        """Each shape's sum in its worst channel, as four uint16 planes."""
        _, height, width = self.values.shape
        out = blank_planes(len(SHAPE_SUMS), height, width, np.uint16) if out is None else out
        self.weigh(_NO_FACTORS, out, workers)
        return out


class Stack:
    """Room for a few uint8 arrays of one shape, and their median."""

    def __init__(self, room: int, shape: tuple[int, ...]) -> None:
        self._shape, self._size, self._count = shape, math.prod(shape), 0
        self._rows = np.zeros((room, self._size + -self._size % median.PIECE), np.uint8)

    def add(self, values: np.ndarray) -> None:
        self._rows[self._count, : self._size].reshape(self._shape)[...] = values
        self._count += 1

    def ranked(self, rank: int, workers: int | None) -> np.ndarray:
        """In each place, the value that `rank` others lie below."""
        rows, out = self._rows[: self._count], np.empty(self._rows.shape[1], np.uint8)
        threads = useful_workers(workers, rows.size * 0.05)
        over_rows(median.select, (rows, rank, out), len(out) // median.PIECE, threads)
        return out[: self._size].reshape(self._shape)

    def distances(self, values: np.ndarray) -> np.ndarray:
        """Each array's root mean square difference from these, over a sample of its places."""
        places = np.s_[: self._size : max(self._size // 20_000, 1) | 1]
        changes = self._rows[: self._count, places] - values.ravel()[places].astype(np.float32)
        return np.sqrt(np.mean(changes * changes, axis=1))
