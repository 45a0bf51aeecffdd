"""Comparing each place on an object with the same place on the goods."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastseg.core.arguments import real_array
from fastseg.files.models import Model
from fastseg.inspection.surfaces.kernels.cells import TONES

ALIKE = 0.75  # the likeness from which each place is compared with itself
_LEAST_SPREAD = 3.0  # in a frame levelled to 100: frames of one piece understate the spread
_DETAIL = slice(5, None)  # the tones that measure contrast


@dataclass(frozen=True, eq=False, repr=False)
class Template(Model, kind="surface-template"):
    """The `mean` and `spread` of each cell's tones, as (rows, tones, columns)."""

    mean: np.ndarray
    spread: np.ndarray
    _factors: ClassVar[np.ndarray]

    def __post_init__(self) -> None:
        mean = real_array("mean", self.mean, np.float32, (None, TONES, None), -1e5, 1e5)
        if not mean.size:
            raise ValueError("a template must have cells")
        spread = real_array("spread", self.spread, np.float32, mean.shape, 1e-3, 1e5)
        self._set(mean=mean, spread=spread, _factors=np.float32(TONES**-0.5) / spread)

    def departures(self, tones: np.ndarray, top: int, grid: tuple[int, int]) -> np.ndarray:
        """In spreads, for the rows from `top` on. The template is stretched over the `grid`."""
        mean, factors = (
            _stretched(a, grid)[top : top + len(tones)] for a in (self.mean, self._factors)
        )
        gaps = tones - mean
        gaps *= factors
        return np.sqrt(np.einsum("ykx,ykx->yx", gaps, gaps))


class TemplateSums:
    """The goods' tones, added up place by place."""

    def __init__(self, grid: tuple[int, int]) -> None:
        self._grid, self._count = grid, 0
        self._sums, self._squares = np.zeros((2, grid[0], TONES, grid[1]))

    def add(self, tones: np.ndarray) -> None:
        tones = _stretched(tones, self._grid)
        self._count += 1
        self._sums += tones
        self._squares += tones * tones

    def likeness(self) -> float:
        """The share of the variance in the goods' detail that its place explains."""
        mean, squares = (a[:, _DETAIL] / self._count for a in (self._sums, self._squares))
        within = (squares - mean**2).mean() * self._count / max(self._count - 1, 1)
        overall = (squares.mean(axis=(0, 2)) - mean.mean(axis=(0, 2)) ** 2).mean()
        return float(1 - within / overall) if overall > 1e-6 else 0.0

    def template(self, without: np.ndarray | None = None) -> Template:
        sums, squares, count = self._sums, self._squares, self._count
        if without is not None:
            tones = _stretched(without, self._grid)
            sums, squares, count = sums - tones, squares - tones * tones, count - 1
        mean = sums / count
        return Template(mean, np.sqrt(squares / count - mean**2 + _LEAST_SPREAD**2))


def _stretched(values: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    for axis, length in zip((0, 2), grid, strict=True):
        if (old := values.shape[axis]) != length:
            values = values.take((2 * np.arange(length) + 1) * old // (2 * length), axis)
    return values
