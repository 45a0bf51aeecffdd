"""An image at ever smaller sizes."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD, halve, split_planes

MAX_PIXELS = 1_000_000_000  # with padding: kernels reach into a plane by 32-bit offsets
_COARSEST_PIXELS, _NARROWEST = 96 * 96, 16


class Pyramid:
    """A frame's planes, then ever smaller grey copies. The buffers serve frame after frame.

    The middle of pixel i on level k lies at (i + 0.5) · 2ᵏ − 0.5 in the frame. Without a `depth`,
    the last level is the first of about 96×96 pixels.
    """

    def __init__(self, channels: int, height: int, width: int, depth: int | None = None) -> None:
        if height * (width + PAD) > MAX_PIXELS:
            raise ValueError(f"the frame is over the limit of {MAX_PIXELS:,} pixels: use stream")
        self.sizes = [(height, width)]
        while len(self.sizes) < (depth or 2) or (
            not depth and height * width > _COARSEST_PIXELS and min(height, width) >= 2 * _NARROWEST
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


class PyramidPool:
    """Pyramids for any number of threads. Fresh buffers cost a page fault for every 4 KB."""

    def __init__(self, depth: int) -> None:
        self._depth, self._spare = depth, deque[Pyramid]()

    @contextmanager
    def of(self, frame: np.ndarray, workers: int | None) -> Iterator[Pyramid]:
        shape = 1 if frame.shape[2] == 1 else 3, frame.shape[0], frame.shape[1]
        try:
            pyramid = self._spare.pop()
        except IndexError:
            pyramid = None
        if pyramid is None or pyramid.image(0).shape != shape:
            pyramid = Pyramid(*shape, self._depth)
        yield pyramid.fill(frame, workers)
        self._spare.append(pyramid)
