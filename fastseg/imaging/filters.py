"""Filters over squares of pixels, in NumPy."""

import numpy as np


def dilated(maps: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` places each way, along the last two axes."""
    maps, spare, covered = maps.copy(), np.empty(maps.shape, maps.dtype), 0
    while covered < reach:
        step = min(covered + 1, reach - covered)
        for source, out in ((maps, spare), (spare.swapaxes(-1, -2), maps.swapaxes(-1, -2))):
            out[..., :step] = source[..., :step]
            np.maximum(source[..., step:], source[..., :-step], out=out[..., step:])
            np.maximum(out[..., :-step], source[..., step:], out=out[..., :-step])
        covered += step
    return maps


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
