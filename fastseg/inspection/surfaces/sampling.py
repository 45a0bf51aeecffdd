"""Gathering good and flawed cells to learn from, in memory that doesn't grow with the goods."""

import numpy as np

from fastseg.inspection.surfaces.cells import Cells, Planes
from fastseg.inspection.surfaces.codebook import Codebook, fit_codebooks
from fastseg.inspection.surfaces.flaw_filter import CROSS, FlawFilter, fit_flaw_filters
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels.cells import CELL, FEATURES
from fastseg.inspection.surfaces.kernels.filters import FOLDS
from fastseg.inspection.surfaces.planting import planted

GROUPS = 5 * FOLDS  # of goods that are left out together
_GOOD_CELLS, _FLAWED_CELLS = 20_000, 4_000
_MOST_PLANTED = 40  # goods
_PIECE, _MOST_PIECES = 80, 160  # the side in cells of a piece to plant in, and their number


class Samples:
    """The descriptors of one level."""

    def __init__(self, level: int, goods: int) -> None:
        self._level, self._goods, self._rng = level, goods, np.random.default_rng(level)
        self._good: list[tuple[np.ndarray, int]] = []
        self._flawed: list[tuple[np.ndarray, int]] = []
        # Coprime with the folds, so that each gets its share of flaws.
        self._stride = goods // _MOST_PLANTED | 1

    def add(self, cutout: Cutout, number: int) -> None:
        planes, inside = cutout.levels[self._level], cutout.cells_inside(self._level)
        group, wanted = number % GROUPS, -(-_GOOD_CELLS // self._goods)
        chosen = np.sort(self._some(np.flatnonzero(inside), wanted))
        for top, bottom in planes.bands():
            first, end = np.searchsorted(chosen, np.multiply((top, bottom), inside.shape[1]))
            if first < end:
                numbers = chosen[first:end] - top * inside.shape[1]
                cells = Cells(planes, cutout.gain, top, bottom)
                self._good.append((cells.descriptors(CROSS, numbers), group))
        if number % self._stride == 0 and len(chosen):
            self._plant(cutout, chosen, wanted - len(chosen), group)

    def _plant(self, cutout: Cutout, around: np.ndarray, spare: int, group: int) -> None:
        """Pieces lie across the grid of cells, so they add to a small level's good cells too."""
        planes, inside = cutout.levels[self._level], cutout.cells_inside(self._level)
        goods = -(-self._goods // self._stride)
        wanted = _FLAWED_CELLS // goods
        for _ in range(-(-_MOST_PIECES // goods)):
            middle = divmod(self._rng.choice(around), inside.shape[1])
            top, left = (
                max(min(k - _PIECE // 2, n - _PIECE), 0)
                for k, n in zip(middle, inside.shape, strict=True)
            )
            down, across = self._rng.integers(np.minimum(planes.pixels.shape[1:], CELL))
            pixels = planes.pixels[:, CELL * top + down :, CELL * left + across :]
            piece = Planes.of(pixels[:, : CELL * _PIECE, : CELL * _PIECE].transpose(1, 2, 0))
            judged = inside[top:, left:][: piece.grid[0], : piece.grid[1]].ravel()
            if spare > 0:
                numbers = self._some(np.flatnonzero(judged), spare)
                self._good.append((Cells(piece, cutout.gain).descriptors(CROSS, numbers), group))
                spare -= len(numbers)
            flawed, numbers = planted(piece, cutout.gain, self._rng)
            if (kept := judged[numbers]).any():
                numbers = numbers[kept]
            self._flawed.append((Cells(flawed, cutout.gain).descriptors(CROSS, numbers), group))
            wanted -= len(numbers)
            if wanted <= 0:
                return

    def _some(self, numbers: np.ndarray, most: int) -> np.ndarray:
        return (
            numbers
            if len(numbers) <= most
            else numbers[self._rng.integers(len(numbers), size=most)]
        )

    def learn(self) -> tuple[list[FlawFilter], list[Codebook]]:
        """Filters without each fold and codebooks without each group. The last of each has all."""
        (good, groups), (flawed, flawed_groups) = map(_stacked, (self._good, self._flawed))
        folds = np.concatenate([groups, flawed_groups]) % FOLDS
        return (
            fit_flaw_filters(good, flawed, folds, self._rng),
            fit_codebooks(good[:, :FEATURES].copy(), groups, min(self._goods, GROUPS)),
        )


def _stacked(parts: list[tuple[np.ndarray, int]]) -> tuple[np.ndarray, np.ndarray]:
    arrays, groups = zip(*parts, strict=True)
    return np.concatenate(arrays), np.repeat(groups, [len(array) for array in arrays])
