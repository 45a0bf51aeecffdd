"""An image at ever smaller sizes."""

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD, halve, split_planes

_COARSEST_PIXELS, _NARROWEST = 96 * 96, 16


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
