"""Growing, filling and measuring blobs."""

from typing import Any

import numpy as np

from fastseg.imaging.regions import Components


def grown(mask: np.ndarray, steps: int) -> np.ndarray:
    """Dilate by an octagon, or erode if `steps` is negative."""
    if steps < 0:
        return ~grown(~mask, -steps)
    return spread(mask, steps, np.logical_or, square_first=False)


def spread(values: np.ndarray, steps: int, pick: np.ufunc, square_first: bool = True) -> np.ndarray:
    """The minimum or maximum over an octagon, along the first two axes.

    The steps take a square and a cross by turns.
    """
    values = values.copy()
    for step in range(steps):
        source = values.copy()
        pick(values[1:], source[:-1], out=values[1:])
        pick(values[:-1], source[1:], out=values[:-1])
        source = source if step % 2 == square_first else values.copy()
        pick(values[:, 1:], source[:, :-1], out=values[:, 1:])
        pick(values[:, :-1], source[:, 1:], out=values[:, :-1])
    return values


def bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns around what isn't zero, and a margin. An empty mask gives all."""

    def span(used: Any) -> slice:
        before, after = (max(int(way.argmax()) - margin, 0) for way in (used, used[::-1]))
        return slice(before, len(used) - after)

    return span(mask.any(axis=1)), span(mask.any(axis=0))


def axes(moments: np.ndarray) -> np.ndarray:
    """(..., 2): the length and width of the ellipse with these second moments."""
    yy, yx, xx = np.moveaxis(moments, -1, 0)
    mean, gap = (yy + xx) / 2 + 1 / 12, np.hypot((yy - xx) / 2, yx)
    return 4 * np.sqrt(np.stack([mean + gap, np.maximum(mean - gap, 1 / 12)], axis=-1))


def thickness(body: np.ndarray) -> float:
    """4 × area over perimeter: a disc's diameter, and less than the width of a ring."""
    outline = np.count_nonzero(body & ~grown(np.pad(body, 1), -1)[1:-1, 1:-1])
    return float(4 * body.sum() / max(outline, 1))


def solidity(table: dict[str, np.ndarray]) -> np.ndarray:
    return table["size"] / (np.pi / 4 * axes(table["moments"]).prod(axis=-1))


def clear_of_border(table: dict[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    boxes = table["bbox"]
    return np.minimum(boxes[:, :2], np.subtract(shape[:2], boxes[:, 2:])).min(axis=1) > 0


def filled(mask: np.ndarray, largest: float = np.inf) -> np.ndarray:
    gaps = Components(~mask, 4)
    holes = clear_of_border(gaps.table, mask.shape) & (gaps.table["size"] <= largest)
    return mask | (gaps.painted(holes) > 0)
