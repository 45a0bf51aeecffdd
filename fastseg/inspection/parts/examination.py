"""The objects of one frame: their measurements, and the foreign pixels inside each."""

import itertools
from typing import NamedTuple

import numpy as np

from fastseg.imaging.morphology import axes, grown
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.kernels.objects import RIM, find_neighbours
from fastseg.inspection.parts.kernels.survey import (
    COLOURS,
    LANES,
    MOMENTS,
    ROUGHNESS,
    SPILL,
    mark_foreign,
    survey,
)
from fastseg.inspection.parts.layout import SCALE_LIMIT, Layout, Placement


class Blemish(NamedTuple):
    """Connected foreign pixels. `between` is the share that has the object on both sides."""

    rows: np.ndarray
    columns: np.ndarray
    at_rim: bool
    between: float
    length: float
    width: float


def _from_blends(pixels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each pixel's distance, in its worst channel, from the nearest blend of two colours."""
    distances = np.full(len(pixels), np.inf)
    for first, second in itertools.combinations(colours, 2):
        way = second - first
        share = ((pixels - first) @ way / (way @ way + 1)).clip(0, 1)
        distances = np.minimum(distances, np.abs(pixels - first - share[:, None] * way).max(axis=1))
    return distances


class Examination:
    """One frame's objects. Each array has a row for each taught object."""

    def __init__(
        self,
        planes: np.ndarray,
        kinds: np.ndarray,
        shape: tuple[int, ...],
        layout: Layout,
        placement: Placement,
        colours: np.ndarray,
        exposure: float,
    ) -> None:
        self._maps, self._layout = (planes, kinds, layout.zones), layout
        self.placement, self.places, self.exposure = placement, placement.places, exposure
        cos, sin = (np.abs(f(self.places[:, 2:3])) for f in (np.cos, np.sin))
        reach = (cos * layout.reach + sin * layout.reach[:, ::-1]) * self.places[:, 3:] + 1
        corners = np.hstack([self.places[:, :2] - reach, self.places[:, :2] + reach + 1])
        self._boxes = corners.astype(np.int64).clip(1, np.tile(shape[:2], 2) - 1)
        self._motions = np.empty((layout.count, 3, 2), np.float32)
        self._motions[:, 0], self._motions[:, 1] = self.places[:, :2], layout.centres
        self._set_scale(self.places[0, 3])
        count, (kind_count, channels) = layout.count, colours[1:].shape
        lanes = np.zeros((count, COLOURS + kind_count * (channels + 1), LANES), np.float32)
        self.bboxes, palette = np.empty((count, 4), np.int32), colours.astype(np.float32)
        for k in range(count):
            survey(*self._about(k), palette, lanes[k], self.bboxes[k])
        sums = lanes.sum(axis=2, dtype=np.float64)
        self.sizes = sums[:, MOMENTS]
        means = sums[:, MOMENTS + 1 : COLOURS] / np.maximum(self.sizes, 1)[:, None]
        self.centroids = self.places[:, :2] + means[:, :2]
        self.shapes = axes(means[:, 2:] - means[:, [0, 0, 1]] * means[:, [0, 1, 1]])
        self.spills = sums[:, SPILL] / layout.sizes
        by_kind = sums[:, COLOURS:].reshape(count, kind_count, channels + 1)
        samples = np.maximum(by_kind[..., 0].sum(axis=1, keepdims=True), 1)
        self.shares = by_kind[..., 0] / samples
        self.colours = (by_kind[..., 1:] + colours[1:]) / (by_kind[..., :1] + 1)
        self.noise = sums[:, ROUGHNESS].sum() / samples.sum()

    def rescale(self, taught_sizes: np.ndarray, taught_lengths: np.ndarray) -> np.ndarray:
        """Settle the part's scale, and return each object's size over what it should be."""
        ratios, scale = self.sizes / taught_sizes, self.places[0, 3]
        present = ratios > 0.75
        if present.sum() >= 3:
            # Focus and threshold fatten all objects alike, but only by so much.
            slack = 0.02 + 0.5 / self._layout.shapes[:, 1].min()
            ranked = np.sort(ratios[present])
            scale = np.clip(ranked[len(ranked) // 2] ** 0.5, scale - slack, scale + slack)
        elif present.any():
            longest = (self.shapes[:, 0] / taught_lengths)[present].max()
            scale = np.clip(longest, 1 - SCALE_LIMIT, 1 + SCALE_LIMIT)
        # A whole object's centre of gravity is a finer place than its fitted outline.
        whole = np.abs(ratios / scale**2 - 1) < 0.03
        self._motions[whole, 0] = self.centroids[whole]
        self._set_scale(scale)
        return ratios / scale**2

    def blemish(
        self, k: int, limits: np.ndarray, shares: np.ndarray, smallest: float
    ) -> Blemish | None:
        """The largest blemish in an object that should show its colours in these `shares`."""
        top, left, bottom, right = self._boxes[k].tolist()
        marks = np.zeros((bottom - top, right - left + LANES), np.uint8)
        palette = np.zeros((len(limits), 2, 3), np.float32)
        palette[:, 0, : self.colours.shape[2]] = self.colours[k]
        palette[:, 1] = np.hypot(limits, 2.5 * self.noise)
        # A colour that belongs only to other objects is foreign here.
        if mark_foreign(*self._about(k), palette[shares > 0.05], marks) < smallest:
            return None
        rows, columns = np.divmod(np.flatnonzero(marks > 0), marks.shape[1])
        sides = np.empty_like(rows)
        find_neighbours(self._maps[1], rows + top, columns + left, sides)
        flawed = sides >= 0
        seam = self._maps[0][:, rows[~flawed] + top, columns[~flawed] + left].T
        flawed[~flawed] = _from_blends(seam, self.colours[k]) > palette[:, 1, 0].max()
        rows, columns, sides = (values[flawed] for values in (rows, columns, np.abs(sides)))
        if len(rows) < smallest:
            return None
        foreign = np.zeros(marks.shape, bool)
        foreign[rows, columns] = True
        pieces = Components(grown(foreign, 1)).painted()[rows, columns]  # a fine crack is dashed
        largest = pieces == np.bincount(pieces).argmax()
        rows, columns = rows[largest], columns[largest]
        length, width = axes(np.cov(rows, columns, bias=True).ravel()[[0, 1, 3]])
        at_rim = bool((marks[rows, columns] == RIM).any())
        return Blemish(rows + top, columns + left, at_rim, sides[largest].mean(), length, width)

    def _set_scale(self, scale: float) -> None:
        self.places[:, 3] = scale
        self._motions[:, 2, 0], self._motions[:, 2, 1] = (
            f(self.places[:, 2]) / scale for f in (np.cos, np.sin)
        )

    def _about(self, k: int) -> tuple[object, ...]:
        return *self._maps, k, self._motions[k], self._boxes[k]
