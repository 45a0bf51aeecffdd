"""Weighted point sets in the kernels' layout, and their summaries as cells."""

from typing import NamedTuple

import numpy as np

from fastseg.clustering.kernels import kmeans
from fastseg.clustering.kernels.cells import GRID_AXES, merge_on_grid, split_cells

_GRID_FROM = 50_000  # larger sets are thinned on a grid
_GRID_BOXES = 2**20, 2**17


class Descent(NamedTuple):
    """Where k-means stopped: `sums` and `gaps` are as in `kernels.kmeans`."""

    centres: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray
    sums: np.ndarray
    errors: np.ndarray


class Points:
    """M points of N coordinates, given as (N, M), with positive weights."""

    def __init__(
        self, coordinates: np.ndarray, weights: np.ndarray, scales: float | np.ndarray = 1
    ) -> None:
        self.dims, self.size = coordinates.shape
        room = -(-self.size // kmeans.BLOCK) * kmeans.BLOCK
        self.padded = np.empty((self.dims, room)), np.zeros(room)
        self.coordinates, self.weights = (array[..., : self.size] for array in self.padded)
        np.multiply(coordinates, np.reshape(scales, (-1, 1)), out=self.coordinates)
        self.padded[0][:, self.size :] = self.coordinates[:, :1]
        self.weights[:] = weights
        # Bytes are eight times quicker to scan for their range.
        self._scanned = (
            (coordinates, scales) if coordinates.itemsize == 1 else (self.coordinates, 1)
        )

    def thinned(self, least: int) -> list["Points"]:
        """The points, then a large set's merges on ever coarser grids while `least` are left."""
        versions = [self]
        if self.size > _GRID_FROM and self.dims <= GRID_AXES:
            for boxes in _GRID_BOXES:
                versions.append(versions[-1]._merged(boxes))
        return [self, *(version for version in versions[1:] if version.size >= least)]

    def _merged(self, most_boxes: int) -> "Points":
        source, scales = self._scanned
        low, high = (end(source, axis=1) * np.float64(scales) for end in (np.min, np.max))
        extent = high - low
        sides = max(extent.max(), 1e-300) * np.geomspace(1e-5, 1, 120)
        boxes = np.floor(extent * (1 / sides[:, None])) + 1
        finest = np.argmax(boxes.prod(axis=1) <= most_boxes)
        steps = np.cumprod([1, *boxes[finest]])
        sums = np.zeros((min(int(steps[-1]), self.size), GRID_AXES + 1))
        used = merge_on_grid(*self.padded, low, steps, sides[finest], sums)
        weights = sums[:used, -1]
        return Points(sums[:used, : self.dims].T / weights, weights)

    def descend(
        self, centres: np.ndarray, steps: int = 1000, tolerance: float = 0, single: bool = False
    ) -> Descent:
        """Run k-means from `centres`. One step only assigns the points."""
        centres, log = np.array(centres, np.float64, order="C"), np.empty(steps)
        labels, gaps, sums = kmeans.workspace(self.padded[0], len(centres))
        taken = kmeans.descend(*self.padded, centres, labels, gaps, sums, tolerance, single, log)
        return Descent(centres, labels[: self.size], gaps[:, : self.size], sums, log[:taken])


class Cells:
    """Ever finer summaries of a point set, made by halving the cells of largest squared error."""

    def __init__(self, points: Points, most: int) -> None:
        self.versions = points.thinned(most)
        self._rows = np.column_stack([*self.versions[-1].coordinates, self.versions[-1].weights])
        most = min(most, len(self._rows))
        self._ranges, self._cells = np.empty((most, 2), np.int64), np.empty((most, points.dims + 1))
        self._spreads, self._count = np.empty((most, points.dims)), 0

    def refine(self, wanted: int) -> Points:
        """`wanted` cells, or one for each distinct point if there are fewer."""
        state = self._rows, self._ranges, self._cells, self._spreads
        self._count = split_cells(*state, self._count, min(wanted, len(self._cells)))
        cells = self._cells[: self._count].T
        return Points(cells[:-1], cells[-1])

    @property
    def errors(self) -> np.ndarray:
        """The squared error within each cell, along each axis."""
        return self._spreads[: self._count]
