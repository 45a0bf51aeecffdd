"""An image at ever smaller sizes, each as a grid of described cells."""

import functools
from typing import NamedTuple

import numpy as np

from fastseg.core.frames import channels_of
from fastseg.core.scratch import scratch
from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD, halve
from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.surfaces.kernels import cells as kernels
from fastseg.inspection.surfaces.kernels.cells import (
    CELL,
    FEATURES,
    REACH,
    SLACK,
    STATISTICS,
    TONES,
)

Taps = tuple[tuple[int, int], ...]  # the cells, by their offsets, whose features make a descriptor
_BAND_CELLS, _FEWEST_ROWS = 16_384, 32  # a band stays in the cache, yet outweighs its overlap


class Planes(NamedTuple):
    """An image as (channels, rows, width + PAD)."""

    values: np.ndarray
    width: int

    @classmethod
    def of(cls, frame: np.ndarray, workers: int | None = 1) -> "Planes":
        height, width, _ = frame.shape
        values = scratch((channels_of(frame), height, width + PAD), np.uint8)
        return cls(planes_of(frame, workers, values), width)

    @property
    def pixels(self) -> np.ndarray:
        return self.values[..., : self.width]

    @property
    def grid(self) -> tuple[int, int]:
        return -(-self.values.shape[1] // CELL), -(-self.width // CELL)

    def halved(self, workers: int | None = 1) -> "Planes":
        """Unlike a `Pyramid`'s levels, it keeps the colour."""
        (channels, height, _), width = self.values.shape, (self.width + 1) // 2
        values = scratch((channels, (height + 1) // 2, width + PAD), np.uint8)

        def rows(top: int, bottom: int) -> None:
            for k in range(channels):
                halve(self.values[k : k + 1], self.width, values[k : k + 1], top, bottom)

        over_rows(rows, (), values.shape[1], useful_workers(workers, self.values.size * 0.1))
        return Planes(values, width)

    def bands(self) -> list[tuple[int, int]]:
        """Rows of cells to describe at a time."""
        rows, columns = self.grid
        step = max(_FEWEST_ROWS, _BAND_CELLS // columns)
        return [(top, min(top + step, rows)) for top in range(0, rows, step)]


class Cells:
    """The features, `tones` and `cracks` of some rows of cells, after levelling by a gain."""

    def __init__(
        self, planes: Planes, gain: float, top: int = 0, bottom: int | None = None
    ) -> None:
        height, width = planes.grid
        bottom = height if bottom is None else bottom
        first, last, rows = _rows(height, top, bottom)
        statistics = np.empty((last - first, STATISTICS, width + 2 + SLACK), np.int16)
        room = kernels.scratch(last - first, planes.width)
        kernels.measure(planes.values, planes.width, first, kernels.STEPS, room, statistics)
        features = np.empty((len(rows), FEATURES // 4, _pitch(width)), np.int32)
        tones = np.empty((len(rows), TONES + 1, width + SLACK), np.float32)
        kernels.describe(statistics, rows, width, gain, features, tones)
        self.shape = bottom - top, width
        self.features = features.view(np.uint8).ravel()
        self.tones = tones[REACH:-REACH, :TONES, :width]
        self.cracks = tones[REACH:-REACH, TONES, :width]

    @property
    def places(self) -> np.ndarray:
        """Where each cell's features start."""
        return _places(*self.shape)

    def offsets(self, taps: Taps) -> np.ndarray:
        """From a place to each four bytes of its descriptor."""
        return _offsets(self.shape[1], taps)

    def descriptors(self, taps: Taps, chosen: np.ndarray) -> np.ndarray:
        """A row of bytes for each of the cells with these numbers."""
        quads = (self.places[chosen, None] + self.offsets(taps)) // 4
        return self.features.view(np.int32)[quads].view(np.uint8)


def _pitch(width: int) -> int:
    return width + 2 * REACH + SLACK


@functools.lru_cache(256)
def _rows(height: int, top: int, bottom: int) -> tuple[int, int, np.ndarray]:
    """The rows of statistics that a band needs, and the three that each row of features smooths."""

    def mirrored(rows: np.ndarray) -> np.ndarray:
        return np.where(rows < 0, -rows, np.minimum(rows, 2 * (height - 1) - rows)).clip(
            0, height - 1
        )

    rows = mirrored(mirrored(np.arange(top - REACH, bottom + REACH))[:, None] + [-1, 0, 1])
    return int(rows.min()), int(rows.max()) + 1, rows - rows.min()


@functools.lru_cache(32)
def _places(rows: int, width: int) -> np.ndarray:
    starts = (np.arange(rows)[:, None] + REACH) * FEATURES * _pitch(width)
    return (starts + 4 * (np.arange(width) + REACH)).ravel()


@functools.lru_cache(64)
def _offsets(width: int, taps: Taps) -> np.ndarray:
    quads = range(0, FEATURES, 4)
    return np.array(
        [(dy * FEATURES + k) * _pitch(width) + 4 * dx for dy, dx in taps for k in quads]
    )
