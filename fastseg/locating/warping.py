"""Resampling a frame into the good image's place."""

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.kernels.warp import STEP, UNIT, UNSEEN, warp


def steps_over(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many of a field's steps cover an image, down and across."""
    return -(-shape[0] // STEP), -(-shape[1] // STEP)


def warp_into(pyramid: Pyramid, field: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    """Fill int16 planes with the frame along a field. See `kernels.warp`."""
    arguments = pyramid.levels[0], pyramid.sizes[0][1], field, out
    over_rows(warp, arguments, field.shape[2] - 1, useful_workers(workers, out.size * 0.3))


def rectified(
    pyramid: Pyramid, matrix: np.ndarray, shape: tuple[int, ...], workers: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """A frame as it would be with its product in the taught place, and where it shows that.

    `matrix` takes (row, column, 1) of the result to the frame. The image is (H, W, channels) uint8,
    with 0 where the frame, less a rim of a pixel, has nothing to show.
    """
    down, across = steps_over(shape)
    y, x = np.arange(down + 1.0)[:, None] * STEP, np.arange(across + 1.0) * STEP
    rows, columns, depth = (a * y + b * x + c for a, b, c in np.asarray(matrix).tolist())
    field = (np.array([[rows, columns]]) / depth).astype(np.float32)
    planes = np.empty((len(pyramid.levels[0]), shape[0], across * STEP), np.int16)
    warp_into(pyramid, field, planes, workers)
    image = np.empty((shape[0], shape[1], len(planes)), np.uint8)
    for channel, plane in enumerate(planes[..., : shape[1]]):
        image[..., channel] = (np.maximum(plane, 0) + UNIT // 2) // UNIT
    return image, planes[0, :, : shape[1]] != UNSEEN
