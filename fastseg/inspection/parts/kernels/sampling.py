"""Reading padded planes between their pixels, and order statistics."""

from collections.abc import Callable

import numpy as np

from fastseg.imaging.kernels.planes import PAD
from fastseg.jit.compiler import helper
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, clip

LANES = 16
# The rows of a batch of calipers: where each lies, where it points, and its channels' weights.
Y, X, NY, NX, WEIGHTS, CALIPER_ROWS = 0, 1, 2, 3, 4, 7


def bilinear(planes: Memory, y: Vec, x: Vec) -> Callable[[Vec | int], Vec]:
    """A function from a channel to its level at each lane's position. Borders replicate."""
    height, pitch = planes.shape[1].to(np.int32), planes.shape[2].to(np.int32)
    y = clip(y, 0, (height - 1).to(np.float32))
    x = clip(x, 0, (pitch - PAD - 1).to(np.float32))
    row, column = y.to(np.int32), x.to(np.int32)
    down, across = y - row.to(np.float32), x - column.to(np.float32)
    offsets = [clip(row + k, 0, height - 1) * pitch + column for k in (0, 1)]

    def level(channel: Vec | int) -> Vec:
        pairs = (planes[channel].gather(offset, np.uint16).to(np.int32) for offset in offsets)
        upper, lower = (
            _between((pair & 255).to(np.float32), (pair >> 8).to(np.float32), across)
            for pair in pairs
        )
        return _between(upper, lower, down)

    return level


def _between(a: Vec, b: Vec, share: Vec) -> Vec:
    return a + (b - a) * share


@traced()
def _profiles(
    planes: Memory, calipers: Memory, n: Vec, first: Vec, step: Vec, samples: Vec, out: Memory
) -> None:
    for i in sweep(0, n, LANES):
        for t in count(0, samples):
            along = ((first + t).to(np.float64) * step).to(np.float32)
            y, x = (calipers[Y + k, i] + calipers[NY + k, i] * along for k in (0, 1))
            level, total = bilinear(planes, y, x), Variable(y * 0)
            for channel in count(0, planes.shape[0]):
                total.value += level(channel) * calipers[WEIGHTS + channel, i]
            out[t, i] = total.value


@helper
def read_profiles(
    planes: np.ndarray,
    calipers: np.ndarray,
    n: int,
    first: int,
    step: float,
    samples: int,
    out: np.ndarray,
) -> None:
    """out[t, i] is caliper i's weighted colour, (first + t) steps outwards."""
    _profiles(planes, calipers, n, first, step, samples, out)


@traced()
def _colours(planes: Memory, calipers: Memory, n: Vec, along: Vec, out: Memory) -> None:
    for i in sweep(0, n, LANES):
        y, x = (calipers[Y + k, i] + calipers[NY + k, i] * along.to(np.float32) for k in (0, 1))
        level = bilinear(planes, y, x)
        for channel in count(0, planes.shape[0]):
            out[channel, i] = level(channel)


@helper
def read_colours(
    planes: np.ndarray, calipers: np.ndarray, n: int, along: float, out: np.ndarray
) -> None:
    """out[:, i] is the colour so many pixels outwards along caliper i."""
    _colours(planes, calipers, n, along, out)


@helper
def quantile(values: np.ndarray, n: int, share: float) -> float:
    """Of the first n values, which are reordered."""
    k, low, high = min(int(share * n), n - 1), 0, n - 1
    while low < high:
        pivot, i, j = values[k], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < k else low, j if k < i else high
    return values[k] if n else 0.0
