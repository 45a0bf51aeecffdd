"""The place that a product takes up in its good image."""

import math

import numpy as np

from fastseg.locating.pose import Pose

_SAMPLES = 1024
_CLEARANCE = 0.75  # of the product's size
_PLASTIC = 1.324717957244746  # its powers spread points evenly over a square


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """The (N, 2) corners, in order, of the smallest convex polygon around a mask's pixels."""
    rows = np.flatnonzero(mask.any(axis=1))
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, 256).astype(int))]
    lines = mask[rows]
    lefts, rights = lines.argmax(axis=1), mask.shape[1] - 1 - lines[:, ::-1].argmax(axis=1)
    corners: list[tuple[int, int]] = []
    for ys, xs in ((rows, lefts), (rows[::-1], rights[::-1])):
        # A point in line with its neighbours is no corner.
        bends = np.diff(np.diff(xs) / np.diff(ys)) != 0
        kept = np.concatenate([[True], bends, [True]])[: len(ys)]
        chain: list[tuple[int, int]] = []
        for y, x in zip(ys[kept].tolist(), xs[kept].tolist(), strict=True):
            while len(chain) > 1:
                (y0, x0), (y1, x1) = chain[-2:]
                if (y1 - y0) * (x - x0) > (x1 - x0) * (y - y0):
                    break
                chain.pop()
            chain.append((y, x))
        corners += chain
    return np.array(corners, np.float64)


class Footprint:
    """A mask's convex hull and its moments."""

    def __init__(self, mask: np.ndarray) -> None:
        self.corners = convex_hull(mask)
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        self._box: list[float] = [*low.tolist(), *high.tolist()]
        steps = np.arange(4 * _SAMPLES)[:, None] / [_PLASTIC, _PLASTIC**2]
        points = low - 0.5 + (steps + 0.5) % 1 * (high - low + 1)
        y, x = np.rint(points).clip(low, high).astype(int).T
        inside = points[mask[y, x]]
        self._samples = (inside if len(inside) else self.corners)[:_SAMPLES]
        self.middle: tuple[float, float] = tuple(((low + high) / 2).tolist())
        self.radius = max(float(np.hypot(*(self.corners - self.middle).T).max()), 1.0)
        # From coordinates that count radii from the middle, to the good image's.
        self.taught = np.diag([self.radius, self.radius, 1])
        self.taught[:2, 2] = self.middle
        self.width, self.length, across = self._narrowest()
        # Under this map of radii, two copies that don't overlap have their middles over 1 apart.
        axes = np.array(
            [[math.cos(across), math.sin(across)], [-math.sin(across), math.cos(across)]]
        )
        self.metric = axes * self.radius / _CLEARANCE / [[self.width], [self.length]]

    def _narrowest(self) -> tuple[float, float, float]:
        """The least caliper width, the length at right angles to it, and its direction."""
        angles = np.radians(np.arange(180))
        spans = np.ptp(
            self.corners[:, :1] * np.cos(angles) + self.corners[:, 1:] * np.sin(angles), axis=0
        )
        best = int(spans.argmin())
        return float(spans[best] + 1), float(spans[best - 90] + 1), float(angles[best])

    def widest_gap(self, shape: tuple[int, ...]) -> float:
        """The most pixels between the unmoved product and a side of a frame of this shape."""
        top, left, bottom, right = self._box
        return max(top, left, shape[0] - bottom, shape[1] - right)

    def cut(self, pose: Pose, shape: tuple[int, ...]) -> float:
        corners, ends = pose.to_frame(self.corners), np.subtract(shape[:2], 0.5)
        if corners.min() >= -0.5 and (corners <= ends).all():
            return 0.0
        y, x = pose.to_frame(self._samples).T
        beyond = y < -0.5, x < -0.5, y > ends[0], x > ends[1]
        return max(map(np.count_nonzero, beyond)) / len(y)
