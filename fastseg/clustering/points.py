"""Weighted point sets in the kernels' layout, and their summaries as cells."""

from typing import NamedTuple

import numpy as np

from fastseg.clustering.kernels import kmeans, thinning
from fastseg.clustering.kernels.cells import AXES, split_cells

_GRID_FROM = 30_000  # larger sets are thinned on a grid
_GRID_BOXES = 2**17
_BOX_SIDES = np.geomspace(1e-5, 1, 120)  # to choose from, as shares of the longest extent
_DOUBTFUL = 1 / 24  # the share of a large set that is near enough to a boundary to cross it


class Descent(NamedTuple):
    """Where k-means stopped: `sums` and `gaps` are as in `kernels.kmeans`."""

    centres: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray
    sums: np.ndarray
    errors: np.ndarray


class Solution(NamedTuple):
    """What a search found: the last of the `errors` is that of the `centres`."""

    centres: np.ndarray
    errors: np.ndarray


class Points:
    """M points of N coordinates, given as (N, M), with positive weights."""

    def __init__(
        self, coordinates: np.ndarray, weights: np.ndarray, scales: float | np.ndarray = 1
    ) -> None:
        self.dims, self.size = coordinates.shape
        self._room = self.size // 4  # for the points near a boundary
        self._padded: tuple[np.ndarray, np.ndarray] | None = None
        self._source = coordinates, weights, np.ones(self.dims) * scales
        if coordinates.dtype == np.uint8 and weights.dtype == np.int64:  # a tally stays in bytes
            self._source = np.ascontiguousarray(coordinates), *self._source[1:]
        else:
            self._source = *self.padded, np.ones(self.dims)

    @property
    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """Scaled coordinates and weights, in whole blocks."""
        if self._padded is None:
            source, counts, scales = self._source
            room = -(-self.size // kmeans.BLOCK) * kmeans.BLOCK
            self._padded = coordinates, weights = np.empty((self.dims, room)), np.zeros(room)
            np.multiply(source, scales[:, None], out=coordinates[:, : self.size])
            coordinates[:, self.size :], weights[: self.size] = coordinates[:, :1], counts
        return self._padded

    @property
    def coordinates(self) -> np.ndarray:
        return self.padded[0][:, : self.size]

    @property
    def weights(self) -> np.ndarray:
        return self.padded[1][: self.size]

    def thinned(self, least: int) -> "Points":
        """A large set merged on a grid, if that leaves `least` points. Otherwise the set itself."""
        if self.size <= _GRID_FROM or self.dims > thinning.GRID_AXES:
            return self
        source, _, scales = self._source
        low, high = source.min(axis=1) * scales, source.max(axis=1) * scales
        extent = high - low
        sides = max(extent.max(), 1e-300) * _BOX_SIDES
        boxes = np.floor(extent * (1 / sides[:, None])) + 1
        finest = np.argmax(boxes.prod(axis=1) <= _GRID_BOXES)
        steps = np.cumprod([1, *boxes[finest]])
        sums = np.zeros((min(int(steps[-1]), self.size), thinning.GRID_AXES + 1))
        merge = thinning.MERGE_ON_GRID[source.dtype.name]
        if (used := merge(*self._source, low, steps, sides[finest], sums)) < least:
            return self
        return Points(sums[:used, : self.dims].T / sums[:used, -1], sums[:used, -1])

    def descend(
        self, centres: np.ndarray, steps: int = 1000, tolerance: float = 0, single: bool = False
    ) -> Descent:
        """Run k-means from `centres`. One step only assigns the points."""
        centres, log = np.array(centres, np.float64, order="C"), np.empty(steps)
        labels, gaps, sums = kmeans.workspace(self.padded[0], len(centres))
        taken = kmeans.descend(*self.padded, centres, labels, gaps, sums, tolerance, single, log)
        labels, gaps = labels[kmeans.NEAREST, : self.size], gaps[:, : self.size]
        return Descent(centres, labels, gaps, sums, log[:taken])

    def settle(self, rough: Descent, tolerance: float) -> tuple[np.ndarray, float]:
        """Finish k-means in few passes, given its result on a summary. Return centres and error."""
        margins = np.sort(np.diff(np.sqrt(rough.gaps), axis=0)[0])
        centres, margin, error = rough.centres, margins[int(_DOUBTFUL * len(margins))], np.inf
        while True:
            summary, hidden = self._sifted(centres, margin)
            if summary.size < len(centres):  # a class has no points
                found = self.descend(centres, tolerance=tolerance)
                return found.centres, found.errors[-1]
            found = summary.descend(centres, tolerance=tolerance / 10)
            drift = np.sqrt(((found.centres - centres) ** 2).sum(axis=1).max())
            if 2 * drift < margin and summary.size < self._room - kmeans.BLOCK:
                return found.centres, found.errors[-1] + hidden  # no other point has changed class
            before, error = error, found.errors[0] + hidden
            if min(found.errors[0] - found.errors[-1], before - error) <= tolerance * error:
                return centres, error
            centres = found.centres

    def _sifted(self, centres: np.ndarray, margin: float) -> tuple["Points", float]:
        """The points near a boundary, and one for the rest of each class. Also the error within."""
        near = np.empty((self._room, self.dims + 1))
        lanes = np.zeros((len(centres), self.dims + 2, thinning.LANES))
        sift = thinning.SIFT[self._source[0].dtype.name]
        kept = sift(*self._source, centres, margin, near, lanes)
        sums = lanes.sum(axis=2)
        filled = sums[:, -2] > 0
        weights, errors = sums[filled, -2:].T
        means = sums[filled, :-2] / weights[:, None]
        hidden = errors - weights * ((means - centres[filled]) ** 2).sum(axis=1)
        rows = np.vstack([near[:kept], np.column_stack([means, weights])])
        return Points(rows.T[:-1], rows.T[-1]), max(float(hidden.sum()), 0)


class Cells:
    """Ever finer summaries of a point set, made by halving the cells of largest squared error."""

    def __init__(self, points: Points, most: int) -> None:
        self.source = source = points.thinned(most)
        most, width = min(most, source.size), -(-source.dims // AXES) * AXES
        self._rows, self._weights = np.zeros((source.size, width)), source.weights.copy()
        self._rows[:, : source.dims] = source.coordinates.T
        self._ranges, self._masses = np.empty((most, 2), np.int64), np.empty(most)
        self._means, self._spreads = np.empty((2, most, width))
        self.count = 0

    def split(self, wanted: int) -> int:
        """Make `wanted` cells, or one for each distinct point if there are fewer."""
        state = self._rows, self._weights, self._ranges, self._means, self._masses, self._spreads
        self.count = split_cells(*state, self.count, min(wanted, len(self._masses)))
        return self.count

    @property
    def points(self) -> Points:
        """Each cell's mean and weight."""
        return Points(self._means[: self.count, : self.source.dims].T, self._masses[: self.count])

    @property
    def errors(self) -> np.ndarray:
        """The squared error within each cell, along each axis."""
        return self._spreads[: self.count, : self.source.dims]
