"""The register between the plates of a colour print, from edges that one ink alone draws."""

import math
from collections.abc import Iterator

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.inspection.prints.comparison import Comparer, Comparison
from fastseg.inspection.prints.kernels import align
from fastseg.inspection.prints.kernels.criteria import PLATES, read_register
from fastseg.inspection.prints.kernels.residual import LEFT, TOP

_NAMES = "cyan", "magenta", "yellow", "black"
_BLACK = 3
# The share of an ink's density that shows in the next channel: cyan in green, magenta in blue.
_LEAKS = 0.22, 0.33
_PURITY = 0.85  # of an edge's step in density, that its plate must explain
_LEAST_SHARE = 0.8  # of the print in view: in less, one plate's shift may look like a stretch
_LEAST_STEP = 32  # grey levels
_FEWEST, _MOST = 6, 48  # edges of a plate, along each axis


class Plates:
    """`red` is the red channel's number. A grey print, or one of a single ink, has no pairs."""

    def __init__(self, comparer: Comparer, areas: np.ndarray, red: int) -> None:
        self._planes = comparer.planes
        edges, profiles = _edges(comparer, areas, red)
        chosen, counts = [np.zeros(0, int)], {}
        for plate in range(PLATES):
            found = [np.flatnonzero((edges[:, 0] == plate) & (edges[:, 4] == k)) for k in (0, 1)]
            if min(map(len, found)) >= _FEWEST:
                counts[plate] = sum(map(len, found))
                chosen += [each[:: -(-len(each) // _MOST)] for each in found]
        self._edges, self._profiles = (each[np.concatenate(chosen)] for each in (edges, profiles))
        self._key = _BLACK if _BLACK in counts else max(counts, key=counts.__getitem__, default=0)
        self._others = [plate for plate in counts if plate != self._key]

    def read(self, comparison: Comparison) -> Iterator[tuple[str, float]]:
        """How many pixels each plate has moved against black, or else the commonest."""
        if self._others and comparison.share >= _LEAST_SHARE:
            work, alignment, out = comparison.work, comparison.alignment, np.empty((PLATES, 3))
            images = self._planes, work.residual.planes, work.aligned
            read_register(*images, self._edges, self._profiles, *alignment[1:], out)
            plates = out.tolist()
            *key, key_edges = plates[self._key]
            for plate in self._others:
                *shift, edges = plates[plate]
                if min(edges, key_edges) >= 2 * _FEWEST:
                    yield f"{_NAMES[plate]} to {_NAMES[self._key]}", math.dist(shift, key)


def _edges(comparer: Comparer, areas: np.ndarray, red: int) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks that belong to one plate, and their profiles, as `read_register` takes them."""
    planes, marks = comparer.planes, comparer.aligner.marks[0]
    if len(planes) == 1:
        return np.zeros((0, 5), np.int64), np.zeros((0, 4))
    channel, axis = (
        np.broadcast_to(each, marks[..., 0, :].shape)
        for each in (np.arange(3)[:, None, None, None], np.arange(marks.shape[-1]) % 2)
    )
    marks = np.moveaxis(marks, -2, 0)
    down, across = np.abs(marks[align.SLOPE_DOWN]), np.abs(marks[align.SLOPE_ACROSS])
    steep = np.where(axis, across, down) > np.maximum(np.where(axis, down, across), _LEAST_STEP / 3)
    channel, axis, marks = channel[steep], axis[steep], marks[:, steep]
    y, x = marks[align.DOWN].astype(np.int64), marks[align.ACROSS].astype(np.int64)
    steps, each = np.arange(-2, 3)[:, None], np.arange(len(y))
    pitch = planes.shape[2]
    places = (y + TOP) * pitch + x + LEFT + steps * np.where(axis, 1, pitch)
    own = planes.take(places + channel * planes[0].size).astype(np.float32)
    light, dark = (
        planes.reshape(3, -1).take(places[end, each], axis=1).astype(np.float32)
        for end in (own.argmax(axis=0), own.argmin(axis=0))
    )
    densities = np.log((light + 4) / (dark + 4))[:: -1 if red else 1]
    ink = 2 - channel if red else channel
    step = densities[ink, each]
    cyan = densities[0]
    magenta = densities[1] - _LEAKS[0] * cyan
    amounts = np.array([cyan, magenta, densities[2] - _LEAKS[1] * magenta])
    pure = (amounts[ink, each] >= _PURITY * step) & (densities.min(axis=0) <= 0.25 * step)
    # In red, a step that green shows more strongly is magenta's.
    pure &= step >= _PURITY * np.abs(densities).max(axis=0)
    black = (ink == 1) & (densities.min(axis=0) >= _PURITY * densities.max(axis=0))

    level = (own.max(axis=0) + own.min(axis=0)) / 2
    slopes = marks[[align.SLOPE_DOWN, align.SLOPE_ACROSS]]
    sense = np.sign(slopes[axis, each])
    before, here, after = (own[1:4] - level) * sense
    # The profile passes the level just after the landmark, or else just before it.
    low, high = np.where(here <= 0, here, before), np.where(here <= 0, after, here)
    place = low / np.minimum(low - high, -1) - (here > 0)
    kept = (pure | black) & (low <= 0) & (high > 0) & (np.ptp(own, axis=0) >= _LEAST_STEP)
    kept &= areas[y, x] != Area.RASTER
    edges = np.column_stack([np.where(black, _BLACK, ink), channel, y, x, axis])
    normals = slopes / np.hypot(*slopes)
    return edges[kept], np.column_stack([level * sense, place, *normals])[kept].astype(np.float64)
