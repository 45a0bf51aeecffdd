"""Where a part's objects belong, and how that layout lies in a frame."""

from typing import NamedTuple

import numpy as np

from fastseg.imaging.morphology import axes, thickness
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.kernels import objects
from fastseg.inspection.parts.kernels.objects import EDGE, HEM, ZONES

_ANGLES = np.radians(np.arange(-24.0, 25, 3))
_PROBES, _SCENE_SIDE = 192, 24
SCALE_LIMIT = 0.08


def as_complex(points: np.ndarray) -> np.ndarray:
    """(row, column) as row + i·column, so that an anticlockwise turn is a product."""
    return points[..., 0] + 1j * points[..., 1]


class Placement(NamedTuple):
    """A taught position p lies in the frame at turn · p + shift. `places` is for the kernels."""

    turn: complex
    shift: complex
    places: np.ndarray
    blobs: Components
    strays: np.ndarray  # the blobs that belong to no object


class Layout:
    """The taught objects' centres, shapes and outlines."""

    def __init__(self, zones: np.ndarray, scene: np.ndarray) -> None:
        self.zones, self.count = zones, int(zones.max()) // ZONES
        footprints = Components(np.maximum(zones, 0) // ZONES).table
        outlines = [self._outline(number, footprints) for number in range(1, self.count + 1)]
        self.centres, self.shapes, self.sizes, self.reach, self._probes = map(
            np.array, zip(*outlines, strict=True)
        )
        self._slots = np.column_stack([self.centres, self.shapes.mean(axis=1) / 2])
        self.step = max(2, int(self.shapes[:, 1].min() / 6))
        spots = scene_points(zones.shape)
        fixed = zones[spots[:, 0], spots[:, 1]] == 0
        self._scene_points, self._scene = as_complex(spots[fixed]), scene[fixed]

    def _outline(self, number: int, footprints: dict[str, np.ndarray]) -> tuple[np.ndarray, ...]:
        boxes = footprints["bbox"][footprints["label"] == number]
        if not len(boxes):
            raise ValueError(f"zones lacks object {number}")
        corner = boxes[:, :2].min(axis=0)
        zones = self.zones[tuple(map(slice, corner, boxes[:, 2:].max(axis=0)))] - ZONES * number
        body = (zones >= EDGE) & (zones < ZONES)
        pixels = np.argwhere(body)
        if np.count_nonzero(zones == EDGE) < 2:
            raise ValueError(f"zones lacks the body of object {number}")
        centre, (yy, yx, _, xx) = pixels.mean(axis=0), np.cov(pixels.T).ravel()
        band = np.argwhere((zones >= HEM) & (zones <= EDGE))
        band = band[(np.arange(_PROBES) * 0.6180339887 % 1 * len(band)).astype(int)]
        weights = np.where(body[band[:, 0], band[:, 1]], 1, -0.7)
        probes = np.array([*(band - centre).T, weights], np.float32)
        reach = np.maximum(centre, np.subtract(zones.shape, centre))
        shape = np.minimum(axes(np.array([yy, yx, xx])), (np.inf, thickness(body)))
        return centre + corner, shape, np.array(len(pixels)), reach, probes

    def outline(self, k: int) -> np.ndarray:
        """Points just inside an object's outline, from its centre."""
        return as_complex(self._probes[k].T[self._probes[k, 2] > 0])

    def place(self, frame: np.ndarray, kinds: np.ndarray, exposure: float) -> Placement | None:
        """Fit the layout to a frame, then each object to its pocket. None if no object is there."""
        coarse = np.empty(np.floor_divide(frame.shape[:2], self.step), np.uint8)
        objects.coarse_mask(kinds, self.step, coarse)
        blobs = Components(coarse, 4)
        sizes = blobs.table["size"] * self.step**2
        misfit = np.abs(np.log(sizes[:, None] / np.unique(self.sizes))).min(axis=1)
        chosen = np.argsort(misfit, kind="stable")[
            : min(np.count_nonzero(misfit < 1.4), 2 * self.count + 8)
        ]
        if not len(chosen):
            return None
        found = (blobs.table["centroid"][chosen] + 0.5) * self.step - 0.5
        turn, shift = self._best_guess(frame, found, exposure)
        points, centres = as_complex(found), as_complex(self.centres)
        distances = np.abs(points[:, None] - (turn * centres + shift))
        slots = distances.argmin(axis=1)
        housed = distances.min(axis=1) < 1.2 * self._slots[slots, 2]
        growth = np.log(sizes[chosen] / self.sizes[slots])
        usual = np.clip(np.sort(growth)[len(growth) // 2], -0.1, 0.3)  # coarse blobs run large
        whole = housed & (np.abs(growth - usual) < 0.2)
        if len(set(slots[whole])) >= 3:
            turn, shift = _similarity(centres[slots[whole]], points[whole])
        start = turn * centres + shift
        start[slots[whole]] = points[whole]
        pose = np.full((self.count, 2), (np.angle(turn), abs(turn)))
        homes = np.column_stack([start.real, start.imag, pose])
        places = homes.copy()
        objects.settle(kinds, self._probes, self.shapes, places)
        # An outline that has wandered off found nothing to hold on to, and goes back.
        lost = np.abs(as_complex(places) - start) > 0.25 * self.shapes[:, 1]
        places[lost] = homes[lost]
        return Placement(turn, shift, places, blobs, chosen[~housed])

    def _best_guess(
        self, frame: np.ndarray, found: np.ndarray, exposure: float
    ) -> tuple[complex, complex]:
        scores = np.empty((min(len(found), 3), self.count, len(_ANGLES)))
        objects.score_layouts(found, self._slots, self.zones, _ANGLES, scores)
        scores -= 0.2 * np.abs(_ANGLES)
        anchors, slots = np.nonzero(scores.max(axis=2) > scores.max() - 0.6 - 0.05 * scores.max())
        turns = np.exp(1j * _ANGLES[scores[anchors, slots].argmax(axis=1)])
        shifts = as_complex(found[anchors]) - turns * as_complex(self.centres[slots])
        # With a row missing, a regular grid fits in several ways. The card around it tells which.
        points = turns[:, None] * self._scene_points + shifts[:, None]
        rows, columns = (
            part.clip(0, n - 1).astype(int)
            for part, n in zip((points.real, points.imag), frame.shape, strict=False)
        )
        misses = np.abs(frame[rows, columns, :3].mean(axis=2) / exposure - self._scene)
        middle = complex(*self.zones.shape) / 2
        moved = np.abs(turns * middle + shifts - complex(*frame.shape[:2]) / 2) / abs(middle)
        costs = np.minimum(misses, 60).sum(axis=1) / max(len(self._scene), 1) + 12 * moved
        return complex(turns[costs.argmin()]), complex(shifts[costs.argmin()])


def scene_points(shape: tuple[int, ...]) -> np.ndarray:
    """An even grid of (row, column) positions over an image."""
    grid = np.argwhere(np.ones((_SCENE_SIDE, _SCENE_SIDE)))
    return ((grid + 0.5) * shape[:2] / _SCENE_SIDE).astype(int)


def _similarity(taught: np.ndarray, found: np.ndarray) -> tuple[complex, complex]:
    spokes = taught - taught.mean()
    turn = np.vdot(spokes, found) / np.vdot(spokes, spokes)
    turn *= np.clip(abs(turn), 1 - SCALE_LIMIT, 1 + SCALE_LIMIT) / abs(turn)
    return complex(turn), complex(found.mean() - turn * taught.mean())
