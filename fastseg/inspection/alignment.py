"""Aligning frames to a golden image, from coarse to fine so as not to lock on to a halftone."""

import math
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fastseg.inspection.report import Pose
from fastseg.kernels import align
from fastseg.kernels.planes import PAD, halve, split_planes
from fastseg.kernels.warp import warp
from fastseg.workers import over_rows, useful_workers

_SEARCH = 0.115  # of the frame, each way
_COARSEST_PIXELS, _NARROWEST = 96 * 96, 16
_CELLS_ACROSS = 16
# Along a long straight figure a turn looks like a shift, so a poor match tries turned copies too.
_TURNS, _GOOD_MATCH = (0.0, -1.7, 1.7), 0.9


class Pyramid:
    """A frame's planes, then ever smaller grey copies. The buffers serve frame after frame."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        self.sizes = [(height, width)]
        while len(self.sizes) < 2 or (
            height * width > _COARSEST_PIXELS and min(height, width) >= 2 * _NARROWEST
        ):
            height, width = (height + 1) // 2, (width + 1) // 2
            self.sizes.append((height, width))
        self.levels = [
            np.zeros((1 if level else channels, rows, columns + PAD), np.uint8)
            for level, (rows, columns) in enumerate(self.sizes)
        ]

    def fill(self, frame: np.ndarray, workers: int | None) -> "Pyramid":
        threads = useful_workers(workers, frame.size * 0.05)
        over_rows(split_planes, (frame, self.levels[0]), len(frame), threads)
        for larger, smaller, (_, width) in zip(
            self.levels, self.levels[1:], self.sizes, strict=False
        ):
            threads = useful_workers(workers, larger.size * 0.05)
            over_rows(halve, (larger, width, smaller), smaller.shape[1], threads)
        return self

    def image(self, level: int) -> np.ndarray:
        return self.levels[level][..., : self.sizes[level][1]]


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
            self._landmarks(pyramid.image(level), mask[:: 2**level, :: 2**level], 2**level)
            for level in range(len(pyramid.levels))
        ]
        self._prepare_search(pyramid.image(-1)[0], mask, 2 ** (len(pyramid.levels) - 1))

    def locate(self, pyramid: Pyramid) -> Alignment:
        local = np.zeros((*self._grid, 2))
        channels = np.zeros((len(pyramid.levels[0]), 3))
        affine, channels[:, 2], likeness, contrast = self._search(pyramid.image(-1)[0])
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

    def _prepare_search(self, small: np.ndarray, mask: np.ndarray, zoom: int) -> None:
        self._zoom, self._reach = zoom, np.ceil(np.multiply(small.shape, _SEARCH)).astype(int)
        margins = zip(small.shape, self._reach, (0, align.LANES), strict=True)
        rows, columns = (np.arange(-r, n + r + spare).clip(0, n - 1) for n, r, spare in margins)
        self._padding = rows[:, None] * small.shape[1] + columns
        chosen = mask[::zoom, ::zoom] if mask[::zoom, ::zoom].any() else np.ones(small.shape, bool)
        self._offsets = np.dot((len(columns), 1), np.nonzero(chosen))
        levels = small[chosen].astype(np.float32)
        self._mean, self._spread = float(levels.mean()), max(float(levels.std()), 1e-3)
        wider = Image.fromarray(np.pad(small.astype(np.float32), 4, mode="edge"))
        self._templates = []
        for degrees in _TURNS:
            turned = np.asarray(wider.rotate(degrees, Image.Resampling.BICUBIC))[4:-4, 4:-4][chosen]
            turned = turned - turned.mean()
            self._templates.append(turned / max(float(np.linalg.norm(turned)), 1e-3))
        # Among equally good shifts, as on a repeating print, the smallest is the likeliest.
        shifts = np.meshgrid(*(np.linspace(-1, 1, 2 * r + 1) for r in self._reach), indexing="ij")
        self._distance_cost = 0.01 * np.hypot(*shifts) / min(self._spread / 10, 1) ** 2

    def _search(self, small: np.ndarray) -> tuple[Any, float, float, float]:
        """A first affine part, its levelling factor, its correlation and the relative contrast."""
        padded = small.ravel().take(self._padding) - np.float32(self._mean)
        scores = np.full((len(_TURNS), *2 * self._reach + 1), -np.inf, np.float32)
        for template, each in zip(self._templates, scores, strict=True):
            align.correlate(padded, self._offsets, template, each)
            if scores[0].max() > _GOOD_MATCH:
                break
        turn, *best = np.unravel_index((scores - self._distance_cost).argmax(), scores.shape)
        levels = padded.take(self._offsets + best[0] * padded.shape[1] + best[1])
        factor = (self._mean + 1) / (self._mean + float(levels.mean()) + 1)
        contrast = float(levels.std()) / self._spread
        (down, across), sin = (best - self._reach) * self._zoom, math.radians(_TURNS[turn])
        affine = np.array([[down, 0, -sin], [across, sin, 0]], np.float64)
        return affine, factor, float(scores[turn, *best]), contrast

    def _landmarks(self, planes: np.ndarray, mask: np.ndarray, zoom: int) -> np.ndarray:
        """In each sixteenth of each cell, the pixels of steepest slope down and across."""
        tries = min(16, -(-self._cell // (4 * zoom)))
        places = []
        for axis, cells in enumerate(self._grid):
            along = (np.arange(cells * 4 * tries) + 0.5) * (self._cell / zoom / 4 / tries)
            shape = [1] * 6
            shape[axis::2] = cells, 4, tries
            places.append(along.astype(int).reshape(shape))
        y, x = (place.reshape(len(self._centres), 16, -1) for place in np.broadcast_arrays(*places))
        height, width = mask.shape
        usable = (y >= 2) & (y < height - 2) & (x >= 2) & (x < width - 2)
        y, x = y.clip(2, height - 3), x.clip(2, width - 3)
        usable &= mask[y, x]
        marks = []
        for plane in planes:

            def at(dy: int, dx: int, plane: np.ndarray = plane) -> np.ndarray:
                return plane[y + dy, x + dx].astype(np.float32)

            # A wide stencil, since a plain difference understates the slope of a fine screen.
            slopes = [
                usable
                * (
                    0.75 * (at(dy, dx) - at(-dy, -dx))
                    - 0.125 * (at(2 * dy, 2 * dx) - at(-2 * dy, -2 * dx))
                )
                for dy, dx in ((1, 0), (0, 1))
            ]
            centres = (self._centres + self._middle + 0.5) / zoom - 0.5
            rows = [y - centres[:, :1, None], x - centres[:, 1:, None], at(0, 0), *slopes, usable]
            best = np.stack([np.abs(slope).argmax(axis=2) for slope in slopes], axis=2)
            marks.append([np.take_along_axis(row, best, 2).reshape(len(y), -1) for row in rows])
        return np.ascontiguousarray(np.swapaxes(marks, 1, 2), np.float32)
