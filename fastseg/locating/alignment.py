"""Aligning frames to a golden image, from coarse to fine so as not to lock on to a halftone."""

import math
from typing import NamedTuple

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.coarse_search import CoarseSearch
from fastseg.locating.kernels import align
from fastseg.locating.kernels.landmarks import PARTS, steepest_pixels
from fastseg.locating.kernels.old_warp import warp
from fastseg.locating.pose import Pose

_CELLS_ACROSS = 16


class Alignment(NamedTuple):
    """A golden position p, from the image's middle, lies in the frame at p + affine · (1, p)."""

    affine: np.ndarray
    middle: np.ndarray
    field: np.ndarray  # as `kernels.warp` takes it
    cell: int
    likeness: float  # the correlation of the smallest copies
    contrast: float  # the frame's, over the golden image's

    @property
    def pose(self) -> Pose:
        (down, yy, yx), (across, xy, xx) = self.affine.tolist()
        cos, sin = 1 + (yy + xx) / 2, (xy - yx) / 2
        return Pose((down, across), math.degrees(math.atan2(sin, cos)), math.hypot(sin, cos))

    def to_frame(self, positions: np.ndarray) -> np.ndarray:
        """(2, N) golden positions, in the frame."""
        nodes = positions // self.cell + 1
        offsets = positions - (nodes - 0.5) * self.cell
        return positions + self.field[0][:, nodes[0], nodes[1]] + self.affine[:, 1:] @ offsets


class Aligner:
    """Landmarks of a golden image at every size."""

    def __init__(self, golden: np.ndarray, mask: np.ndarray) -> None:
        height, width, channels = golden.shape
        pyramid = Pyramid(channels, height, width).fill(golden, 1)
        self._cell = 32 * max(
            min(2, min(height, width) // 96), -(-max(height, width) // (32 * _CELLS_ACROSS)), 1
        )
        self._grid = -(-height // self._cell), -(-width // self._cell)
        self._middle = (np.array([height, width]) - 1) / 2
        nodes = (np.mgrid[: self._grid[0] + 2, : self._grid[1] + 2] - 0.5) * self._cell
        self._nodes = nodes - self._middle[:, None, None]
        self._centres = np.ascontiguousarray(self._nodes[:, 1:-1, 1:-1].reshape(2, -1).T)
        self._inner = np.ix_(*(np.arange(-1, n + 1).clip(0, n - 1) for n in self._grid))
        self._marks = [
            self._landmarks(planes, mask[:: 2**level, :: 2**level], 2**level)
            for level, planes in enumerate(pyramid.levels)
        ]
        self._coarse = CoarseSearch(pyramid.image(-1)[0], mask, 2 ** (len(pyramid.levels) - 1))

    def locate(self, pyramid: Pyramid) -> Alignment:
        local = np.zeros((*self._grid, 2))
        channels = np.zeros((len(pyramid.levels[0]), 3))
        affine, channels[:, 2], likeness, contrast = self._coarse.match(pyramid.image(-1)[0])
        top = len(pyramid.levels) - 1
        steps = [(level, 8 if level == top else 3, False) for level in range(top, 0, -1)]
        for level, rounds, by_cell in [
            *steps,
            (min(top, 2), 3, True),
            (1, 3, True),
            (0, 2, False),
            (0, 3, True),
        ]:
            planes, (_, width) = pyramid.levels[level], pyramid.sizes[level]
            golden = self._marks[level], self._centres, self._middle
            align.refine(
                planes, width, 2.0**level, *golden, affine, local, channels, rounds, by_cell
            )
            channels[len(planes) :, 2] = channels[0, 2]
        shared = affine[:, :1] + affine[:, 1:] @ self._nodes.reshape(2, -1)
        shared = shared.reshape(self._nodes.shape) + local[self._inner].transpose(2, 0, 1)
        field = np.ascontiguousarray(shared + channels[:, :2, None, None].clip(-1, 1), np.float32)
        return Alignment(affine, self._middle, field, self._cell, likeness, contrast)

    def resample(
        self, pyramid: Pyramid, alignment: Alignment, out: np.ndarray, workers: int | None
    ) -> None:
        """Fill `out` with the frame's planes in the golden image's place."""
        planes, (height, width) = pyramid.levels[0], pyramid.sizes[0]
        arguments = planes, width, alignment.field, self._cell, out
        over_rows(warp, arguments, height, useful_workers(workers, planes.size * 0.4))

    def _landmarks(self, planes: np.ndarray, mask: np.ndarray, zoom: int) -> np.ndarray:
        tries = min(16, -(-self._cell // (PARTS * zoom)))
        spacing = self._cell / zoom / PARTS / tries
        rows, columns = (
            ((np.arange(cells * PARTS * tries) + 0.5) * spacing).astype(np.int64).reshape(-1, tries)
            for cells in self._grid
        )
        marks = np.zeros((len(planes), len(self._centres), align.WEIGHT + 1, 2 * PARTS**2), "f4")
        for plane, own in zip(planes, marks, strict=True):
            steepest_pixels(plane.ravel(), plane.shape[1], mask, rows, columns, own)
        marks[:, :, :2] -= ((self._centres + self._middle + 0.5) / zoom - 0.5)[..., None]
        return marks
