"""What a pose leaves unaligned: paper stretch, and channels that are out of register."""

from typing import NamedTuple

import numpy as np

from fastseg.imaging.pyramid import Pyramid
from fastseg.inspection.prints.kernels import align
from fastseg.inspection.prints.kernels.landmarks import PARTS, RIM, steepest_pixels
from fastseg.locating.warping import steps_over

_CELLS_ACROSS = 16
_COARSEST_PIXELS, _NARROWEST = 96 * 96, 16  # a copy that is so small is not halved again
# From coarse to fine, so as not to lock on to a halftone: the pyramid's level, the most rounds, and
# the mean move of the cells, in pixels, below which they have settled.
_STAGES = ((2, 4, 0.3), (1, 4, 0.15), (0, 4, 0.04))


class Alignment(NamedTuple):
    """A golden position moves by `stretch` and by its channel's shift, then through `matrix`."""

    matrix: np.ndarray
    stretch: np.ndarray  # (rows, columns, 2), for squares of `cell` pixels
    cell: int
    channels: np.ndarray  # (channels, 3): rows and columns of shift, and a levelling factor

    def field(self, shape: tuple[int, ...]) -> np.ndarray:
        down, across = steps_over(shape)
        field = np.empty((len(self.channels), 2, down + 1, across + 1), np.float32)
        align.fill_field(*self, field)
        return field


class Aligner:
    """Landmarks of an (H, W, channels) golden image, at the three largest sizes."""

    def __init__(self, golden: np.ndarray, mask: np.ndarray) -> None:
        height, width, channels = golden.shape
        rows, columns = (height + 1) // 2, (width + 1) // 2
        small = rows * columns <= _COARSEST_PIXELS or min(rows, columns) < 2 * _NARROWEST
        levels = Pyramid(channels, height, width, len(_STAGES) - small).fill(golden, 1).levels
        self._cell = 32 * max(
            min(2, min(height, width) // 96),
            -(-int((height * width) ** 0.5) // (32 * _CELLS_ACROSS)),
            1,
        )
        self._grid = -(-height // self._cell), -(-width // self._cell)
        self.marks = [
            self._landmarks(planes, mask[:: 2**level, :: 2**level], 2**level)
            for level, planes in enumerate(levels)
        ]

    def align(self, pyramid: Pyramid, matrix: np.ndarray) -> Alignment:
        stretch, channels = np.zeros((*self._grid, 2)), np.zeros((len(self.marks[0]), 3))
        channels[0, 2] = 1
        for level, rounds, settled in _STAGES:
            if level < min(len(self.marks), len(pyramid.levels)):
                channels[:, 2] = channels[0, 2]
                frame = pyramid.levels[level], pyramid.sizes[level][1], 2.0**level
                align.refine(*frame, self.marks[level], matrix, stretch, channels, rounds, settled)
        return Alignment(matrix, stretch, self._cell, channels)

    def _landmarks(self, planes: np.ndarray, mask: np.ndarray, zoom: int) -> np.ndarray:
        tries = min(16, -(-self._cell // (PARTS * zoom)))
        spacing = self._cell / zoom / PARTS / tries
        rows, columns = (
            ((np.arange(cells * PARTS * tries) + 0.5) * spacing).astype(np.int64).reshape(-1, tries)
            for cells in self._grid
        )
        marks = np.zeros((len(planes), *self._grid, align.WEIGHT + 1, 2 * PARTS**2), np.float32)
        usable = np.zeros(planes.shape[1:], bool)
        usable[:, : mask.shape[1]][:, RIM:-RIM] = mask[:, RIM:-RIM]
        for plane, own in zip(planes, marks, strict=True):
            cells = own.reshape(-1, *own.shape[2:])
            steepest_pixels(plane, usable, rows, columns, cells)
        marks[..., :2, :] = (marks[..., :2, :] + 0.5) * zoom - 0.5
        return marks
