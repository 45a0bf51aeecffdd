"""Filters over squares of pixels, in NumPy."""

import numpy as np


def dilated(maps: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` places each way, along the last two axes."""
    *outer, height, width = maps.shape
    # With the border repeated, whole rows of memory can be shifted, which is far quicker.
    wide = np.pad(maps, [(0, 0)] * len(outer) + [(reach, reach)] * 2, "edge")
    wide = np.ascontiguousarray(wide)
    values, spare, side = wide.ravel(), np.empty(wide.size, wide.dtype), 2 * reach + 1
    for stride in (1, wide.shape[-1]):
        covered = 1
        while covered < side:
            step = min(covered, side - covered) * stride
            np.maximum(values[:-step], values[step:], out=spare[:-step])
            values, spare, covered = spare, values, covered + step // stride
    return values.reshape(wide.shape)[..., :height, :width].copy()


def softened(image: np.ndarray) -> np.ndarray:
    """(H, W, channels), under a 3×3 binomial: about as a lens would show it."""
    wide = np.pad(image.transpose(2, 0, 1), ((0, 0), (1, 1), (1, 1)), "edge")
    wide = wide.astype(np.uint16, order="C")
    wide = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    wide = (wide[..., :-2] + 2 * wide[..., 1:-1] + wide[..., 2:] + 8) >> 4
    return np.stack(list(wide.astype(np.uint8)), axis=2)


def pooled(maps: np.ndarray, side: int, combine: np.ufunc = np.maximum) -> np.ndarray:
    """One value for each square of the last two axes."""
    for _ in range(2):
        out = maps[..., ::side, :].copy(order="K")
        for k in range(1, side):
            part = maps[..., k::side, :]
            combine(out[..., : part.shape[-2], :], part, out=out[..., : part.shape[-2], :])
        maps = out.swapaxes(-1, -2)
    return maps


def enlarged(maps: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `pooled`: each value over its whole square."""
    return maps.repeat(side, axis=-1)[..., : shape[1]].repeat(side, axis=-2)[..., : shape[0], :]
