"""An image at ever smaller sizes."""

import numpy as np

from fastseg.core.frames import channels_of
from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD, halve, split_planes

MAX_PIXELS = 1_000_000_000  # with padding: kernels reach into a plane by 32-bit offsets


def planes_of(
    frame: np.ndarray, workers: int | None = 1, out: np.ndarray | None = None
) -> np.ndarray:
    """A frame as kernels read it: (1 or 3, rows, columns + PAD)."""
    height, width, _ = frame.shape
    out = np.zeros((channels_of(frame), height, width + PAD), np.uint8) if out is None else out
    over_rows(split_planes, (frame, out), height, useful_workers(workers, frame.size * 0.05))
    return out


def image_of(planes: np.ndarray) -> np.ndarray:
    """The inverse of `planes_of`, as a view."""
    return planes[..., :-PAD].transpose(1, 2, 0)


class Pyramid:
    """A frame's planes, then ever smaller grey copies. The buffers serve frame after frame.

    The middle of pixel i on level k lies at (i + 0.5) · 2ᵏ − 0.5 in the frame.
    """

    def __init__(self, channels: int, height: int, width: int, depth: int) -> None:
        if height * (width + PAD) > MAX_PIXELS:
            raise ValueError(f"the frame is over the limit of {MAX_PIXELS:,} pixels: use stream")
        self.sizes = [(height, width)]
        for _ in range(depth - 1):
            height, width = (height + 1) // 2, (width + 1) // 2
            self.sizes.append((height, width))
        self.levels = [
            np.zeros((1 if level else channels, rows, columns + PAD), np.uint8)
            for level, (rows, columns) in enumerate(self.sizes)
        ]

    def fill(self, frame: np.ndarray, workers: int | None) -> "Pyramid":
        planes_of(frame, workers, self.levels[0])
        for larger, smaller, (_, width) in zip(
            self.levels, self.levels[1:], self.sizes, strict=False
        ):
            threads = useful_workers(workers, larger.size * 0.05)
            over_rows(halve, (larger, width, smaller), smaller.shape[1], threads)
        return self

    def image(self, level: int) -> np.ndarray:
        return self.levels[level][..., : self.sizes[level][1]]
