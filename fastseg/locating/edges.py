"""The taught edges of a product on one level of a pyramid."""

import math

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.filters import pooled
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.footprint import Footprint
from fastseg.locating.kernels.edges import (
    COLUMN,
    LANES,
    NORMAL_COLUMN,
    NORMAL_ROW,
    OFFSET,
    RISE,
    ROW,
    STRENGTH,
    TRUST,
    WEIGHT,
    fit_edges,
)

_FAINTEST = 5.0  # grey levels over two pixels
_WEAKEST = 0.2  # of the strong edges' rise
_TRIES = 6  # pixels along each side of a cell
_MOST_CELLS = 640
_EVENNESS = 1.2  # an edge across all the others weighs 11 times as much as they do
_BORDER = 2  # pixels: nearer to the image's border, an edge can't be measured
_NOTHING = np.empty((3, 0), np.float32)
_EDGE_NS = 30


class Edges:
    """The strongest edge down and across in each cell of a grid, so as to cover the product.

    Their weights have a mean of 1. `crossing` counts those across the commonest direction.
    """

    def __init__(
        self, pyramid: Pyramid, level: int, mask: np.ndarray, footprint: Footprint
    ) -> None:
        self.level, self._zoom, self._radius = level, 2.0**level, footprint.radius
        # Many edges make a pose precise, but only the finest levels can use that.
        wanted = min(max(4 * self._radius / self._zoom, 128), _MOST_CELLS)
        points, normals = _candidates(pyramid.image(level), mask, 2**level, footprint, wanted)
        table = np.zeros((WEIGHT + 1, len(points)), np.float32)
        table[[ROW, COLUMN]] = (((points + 0.5) * self._zoom - 0.5) - footprint.middle).T
        table[[ROW, COLUMN]] /= self._radius
        table[[NORMAL_ROW, NORMAL_COLUMN]], table[STRENGTH] = normals.T, 1
        # Measuring them as frames will be measured cancels the measurement's own bias.
        for _ in range(3):
            self._keep(table)
            found = np.zeros((3, self.table.shape[1]), np.float32)
            self._fit(pyramid, footprint.taught[None], 0, np.zeros(1), found, 0, 1)
            table, (offset, rise, trust) = self.table, found[[OFFSET, RISE, TRUST]]
            table[[ROW, COLUMN]] += table[[NORMAL_ROW, NORMAL_COLUMN]] * offset * self.pixel
            table[STRENGTH] = rise
            sound = (trust > 0.9) & (rise >= _FAINTEST)
            table, offset = table[:, sound], offset[sound]
        table = table[:, np.abs(offset) < 0.1]
        if table.shape[1]:
            table = table[:, table[STRENGTH] >= _WEAKEST * np.quantile(table[STRENGTH], 0.8)]
        table = table[:, :: max(1, table.shape[1] // int(1.2 * wanted))]
        # Among many parallel edges, the few across them are all that fixes a slide.
        doubled = (table[NORMAL_ROW] + 1j * table[NORMAL_COLUMN]) ** 2
        usual = doubled.sum() / max(len(doubled), 1)
        self.crossing = len(doubled) * (1 - abs(usual)) / 2
        table[WEIGHT] = _EVENNESS - (doubled * usual.conjugate()).real
        table[WEIGHT] /= _EVENNESS - abs(usual) ** 2
        self._keep(table)

    @property
    def pixel(self) -> float:
        """One pixel of this level, in units of the product's radius."""
        return self._zoom / self._radius

    @property
    def centre(self) -> np.ndarray:
        """The edges' mean place, in the product's coordinates."""
        return self.table[[ROW, COLUMN], : self.count].mean(axis=1)

    def refine(
        self, pyramid: Pyramid, placings: np.ndarray, rounds: int, workers: int | None
    ) -> np.ndarray:
        """Improve (N, 3, 3) placings in place. Return the share of the edges found at each."""
        agreeing = np.zeros(len(placings))
        threads = useful_workers(workers, len(placings) * self.count * rounds * _EDGE_NS)
        over_rows(
            self._fit, (pyramid, placings, rounds, agreeing, _NOTHING), len(placings), threads
        )
        return agreeing / self.count

    def _keep(self, table: np.ndarray) -> None:
        self.count = table.shape[1]
        self.table = np.zeros((len(table), -(-self.count // LANES) * LANES), np.float32)
        self.table[:, : self.count] = table

    def _fit(self, pyramid: Pyramid, placings: np.ndarray, rounds: int, *rest: object) -> None:
        planes, (_, width) = pyramid.levels[self.level], pyramid.sizes[self.level]
        fit_edges(planes, width, self._zoom, self.table, self._radius, rounds, placings, *rest)


def _candidates(
    planes: np.ndarray, mask: np.ndarray, zoom: int, footprint: Footprint, wanted: float
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pixels and their unit gradients."""
    low = np.maximum(footprint.corners.min(axis=0) // zoom - 1, _BORDER).astype(int)
    high = np.minimum(
        footprint.corners.max(axis=0) // zoom + 2, np.array(planes.shape[1:]) - _BORDER
    )
    if (high <= low).any():
        return np.empty((0, 2)), np.empty((0, 2))
    cell = max(1, round(math.sqrt(np.prod(high - low) / wanted) / 2))
    step = -(-cell // _TRIES)
    tries = -(-cell // step)
    rows, columns = (np.arange(a, b, step).astype(int) for a, b in zip(low, high, strict=True))

    def near(dy: int, dx: int) -> np.ndarray:
        window = planes[:, rows[0] + dy :: step, columns[0] + dx :: step]
        return window[:, : len(rows), : len(columns)].sum(axis=0, dtype=np.int16)

    falling, rising = near(1, 1) - near(-1, -1), near(1, -1) - near(-1, 1)
    gy = falling + rising + 2 * (near(1, 0) - near(-1, 0))
    gx = falling - rising + 2 * (near(0, 1) - near(0, -1))
    # The outline itself counts, so a pixel next to the mask does.
    inside = np.zeros(gy.shape, bool)
    for dy, dx in ((-1, -1), (-1, 1), (0, 0), (1, -1), (1, 1)):
        y, x = (
            ((axis + d) * zoom + zoom // 2).clip(0, n - 1)
            for axis, d, n in zip((rows, columns), (dy, dx), mask.shape, strict=True)
        )
        inside |= mask[y].take(x, axis=1)
    grid = [-(-n // tries) for n in gy.shape]
    steep, power = np.abs(gy) > np.abs(gx), (gy.astype(np.int32) ** 2 + gx.astype(np.int32) ** 2)
    chosen = []
    for own in (steep, ~steep):
        padded = np.zeros(np.multiply(grid, tries), np.int32)
        padded[: len(rows), : len(columns)] = power * (own & inside)
        cells = padded.reshape(grid[0], tries, grid[1], tries)
        best = pooled(padded, tries)
        i, j = np.nonzero(best > (4 * len(planes) * _FAINTEST) ** 2)
        # The best of each 2×2 cells spread the edges, so that a hidden figure costs few of them.
        # At full size only precision matters, and far stronger ones may take their place.
        keep = best[i, j] == pooled(best, 2)[i // 2, j // 2]
        if zoom == 1 and wanted == _MOST_CELLS:
            merits = best[i, j] * np.where(keep, 16.0, 1)
            keep = np.sort(np.argsort(-merits, kind="stable")[: int(0.7 * wanted)])
        i, j = i[keep], j[keep]
        dy, dx = np.divmod(cells[i, :, j].reshape(-1, tries**2).argmax(axis=1), tries)
        chosen.append((i * tries + dy, j * tries + dx))
    y, x = np.concatenate(chosen, axis=1)
    normals = np.column_stack([gy[y, x], gx[y, x]]) / np.sqrt(power[y, x])[:, None]
    return np.column_stack([rows[y], columns[x]]), normals
