"""The outlines of objects, as loops of points."""

from typing import NamedTuple, Self

import numpy as np

from fastseg.imaging.kernels import outlines as kernels
from fastseg.imaging.kernels.outlines import AFTER, BEFORE, FEWEST_POINTS, GAUGES
from fastseg.imaging.kernels.runs import REGION
from fastseg.imaging.regions import Components


class Outlines(NamedTuple):
    """Object k has the `points` from starts[k] to starts[k + 1]. The kernels explain `links`."""

    points: np.ndarray
    links: np.ndarray
    starts: np.ndarray

    @classmethod
    def traced(
        cls,
        mask: np.ndarray,
        blobs: Components,
        chosen: np.ndarray,
        spacing: float,
        smallest_hole: float,
    ) -> Self:
        """Around the `blobs` of a mask where `chosen` is true, a point every `spacing` pixels."""
        runs = blobs._runs[chosen[blobs._runs[:, REGION]]]
        runs = runs[np.argsort(runs[:, REGION], kind="stable")]
        # A pixel has four sides, and few blobs show more than the runs' ends and their boxes' rows.
        sizes, boxes = blobs.table["size"][chosen], blobs.table["bbox"][chosen]
        path = np.empty((4 * int(sizes.max(initial=0)), 2), np.float32)
        room = 4 * len(runs) + 4 * int((boxes[:, 3] - boxes[:, 1]).sum()) + FEWEST_POINTS
        while True:
            points, links = np.empty((room, 2), np.float32), np.empty((room, 2), np.int32)
            counts, walked = np.zeros(blobs.count, np.int64), mask.astype(np.uint8)
            arguments = spacing, smallest_hole, path, points, links, counts
            if (total := kernels.trace_loops(walked, runs, *arguments)) >= 0:
                return cls(points[:total], links[:total], np.append(0, counts[chosen].cumsum()))
            room *= 4

    @classmethod
    def of(cls, points: np.ndarray, loops: np.ndarray, owners: np.ndarray) -> Self:
        """From the points' count in each loop, and each loop's object, in rising order from 0."""
        ends = loops.cumsum()
        links = np.tile(np.array([-1, 1], np.int32), (len(points), 1))
        links[ends - loops, BEFORE], links[ends - 1, AFTER] = loops - 1, 1 - loops
        starts = np.append(0, np.bincount(owners, loops).cumsum()).astype(np.int64)
        return cls(np.array(points, np.float32), links, starts)

    @property
    def owners(self) -> np.ndarray:
        """Each point's object."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def loops(self) -> tuple[np.ndarray, np.ndarray]:
        """What `of` takes besides the points."""
        firsts = np.flatnonzero(self.links[:, BEFORE] > 0)
        return self.links[firsts, BEFORE] + 1, self.owners[firsts]

    def indices(self, objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the points of these objects are, and the `starts` that they would have alone."""
        counts = self.starts[objects + 1] - self.starts[objects]
        starts = np.concatenate([[0], counts.cumsum()])
        return np.repeat(self.starts[objects] - starts[:-1], counts) + np.arange(starts[-1]), starts

    def taken(self, objects: np.ndarray) -> "Outlines":
        """The outlines of these objects, in this order."""
        indices, starts = self.indices(objects)
        return Outlines(self.points.take(indices, 0), self.links.take(indices, 0), starts)

    def normals(self) -> np.ndarray:
        """Unit vectors that point out of the objects."""
        before, after = self.points[np.arange(len(self.points)) + self.links.T]
        across = (after - before)[:, ::-1] * (1, -1)
        return across / np.maximum(np.hypot(*across.T), 1e-6)[:, None]

    def gauged(self, orders: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """A row of gauges for each object, and one of harmonics up to `orders`."""
        count = len(self.starts) - 1
        gauges, harmonics = np.zeros((count, GAUGES)), np.zeros((count, orders), complex)
        kernels.gauge_loops(*self, gauges, harmonics)
        return gauges, harmonics

    def filled(
        self,
        shape: tuple[int, ...],
        growths: np.ndarray | float = 0.0,
        matrix: np.ndarray | None = None,
    ) -> np.ndarray:
        """An int32 image of the objects' numbers from 1, grown by so many pixels, then moved."""
        out, growths = np.zeros(shape[:2], np.int32), np.zeros(len(self.starts) - 1) + growths
        kernels.fill_loops(*self, growths, np.eye(3) if matrix is None else matrix, out)
        return out
