"""The objects of one frame, each measured against its shape."""

import statistics

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.outlines import AREA, HOLES
from fastseg.imaging.outlines import Outlines
from fastseg.inspection.parts.kernels import columns, judging
from fastseg.inspection.parts.kernels.columns import GAIN, HUE, OFFSET, PRESENT
from fastseg.inspection.parts.kernels.measuring import measure_objects
from fastseg.inspection.parts.kernels.placing import place_objects
from fastseg.inspection.parts.shapes import Shapes, sizes_of
from fastseg.locating.pose import Pose

EXPOSURES = 0.65, 1.45  # of the taught one
_NO_HEAT, _NO_MASK = np.empty((0, 0), np.float32), np.empty((0, 0), np.uint8)
_SCALE_RANGE = 0.08  # by which loose objects may all be nearer or further
_SHADE = 0.25  # a change of brightness counts this much of a change of hue


def placed(
    shapes: Shapes, planes: np.ndarray, kinds: np.ndarray, poses: np.ndarray, workers: int | None
) -> np.ndarray:
    """States, with each row, column, angle and scale moved onto the object that is near it."""
    states = np.zeros((len(kinds), columns.STATE_COLUMNS))
    states[:, :4] = poses
    taught = shapes.rims, shapes.outlines.starts, shapes.table, shapes.probes, shapes.typical
    arguments = planes, *taught, shapes.blur, kinds, states
    over_rows(place_objects, arguments, len(kinds), useful_workers(workers, 2e4 * len(kinds)))
    return states


def poses_in_frame(places: np.ndarray, pose: Pose) -> np.ndarray:
    """Each taught row, column and angle under the product's pose, and the scale there."""
    (a, b, top), (c, d, left), (g, h, one) = pose.matrix.tolist()
    y, x, angles = places.T
    depth = g * y + h * x + one
    rows, columns = (a * y + b * x + top) / depth, (c * y + d * x + left) / depth
    turns = (a + d - rows * g - columns * h + 1j * (c - b - columns * g + rows * h)) / (2 * depth)
    return np.column_stack([rows, columns, angles + np.angle(turns), np.abs(turns)])


class Examination:
    """Each array has a row for each object.

    Those of a layout have `homes`: the poses where they belong, which also give their scale. Loose
    ones have the gauges of the `blobs` that they were seen as. `mask` is all that stands out from
    a plain background.
    """

    def __init__(
        self,
        shapes: Shapes,
        planes: np.ndarray,
        kinds: np.ndarray,
        states: np.ndarray,
        workers: int | None,
        *,
        mask: np.ndarray = _NO_MASK,
        blobs: np.ndarray | None = None,
        homes: np.ndarray | None = None,
    ) -> None:
        self.kinds, self.states = kinds, states
        self.scales = np.ones(len(kinds)) if homes is None else homes[:, columns.SCALE]
        self.indices, offsets = shapes.outlines.indices(kinds)
        self.found = np.empty((offsets[-1], columns.FOUND_COLUMNS), np.float32)
        arguments = planes, shapes.rims, *shapes.outlines[1:], shapes.table, shapes.probes
        over_rows(
            measure_objects,
            (
                *arguments,
                shapes.blur,
                mask.view(np.uint8),
                homes is None,
                kinds,
                offsets,
                states,
                self.found,
            ),
            len(kinds),
            useful_workers(workers, 100 * len(self.found)),
        )
        links = shapes.outlines.links.take(self.indices, 0)
        self.outlines = Outlines(self.found[:, :2].copy(), links, offsets)
        self.present = states[:, PRESENT] >= columns.MISSING_BELOW
        if homes is not None and not self.present.all():
            gone = ~self.present
            states[gone, :4] = homes[gone]
            self.outlines.points[gone[self.outlines.owners]] = shapes.laid(
                kinds[gone], homes[gone]
            ).points
        self.gauges = self.outlines.gauged()[0]
        self.whole = self.present
        if blobs is not None:
            # Dust may cling to a blob, but calipers can't follow the outline of a piece or a heap.
            bends = np.maximum.reduceat(np.abs(self.found[:, columns.DISTANCE]), offsets[:-1])
            self.whole = bends < 2 * shapes.table[kinds, columns.BEND]
            same = self.whole & (blobs[:, HOLES] <= self.gauges[:, HOLES])
            self.gauges[~same] = blobs[~same]

        levels = shapes.levels[kinds]
        seen = states[:, GAIN] * levels + states[:, OFFSET]
        gains = ((seen + 1) / (levels + 1))[self.present].tolist()
        self.exposure = min(max(statistics.median(gains or [1.0]), EXPOSURES[0]), EXPOSURES[1])
        shade = np.abs(seen - self.exposure * levels)
        if not shapes.pocketed:
            # Under uneven light, the background beside an object tells how bright it should be.
            around = states[:, columns.SURROUND :], shapes.table[kinds, columns.AROUND :]
            lit = np.divide(*(colours.sum(axis=1) + 10 * len(planes) for colours in around))
            shade = np.minimum(shade, np.abs(seen - lit.clip(*EXPOSURES) * levels))
        self._colour_errors = np.maximum(states[:, HUE], _SHADE * shade) / max(self.exposure, 1)
        self._ratios = sizes_of(self.gauges) / shapes.sizes[kinds]

    @property
    def growths(self) -> np.ndarray:
        """The shares by which the length, the width and the root of the area are too large."""
        return self._ratios / self.scales[:, None] - 1

    def share_scale(self) -> None:
        """Let several whole loose objects give the scale, as a card does for its own."""
        ratios = self._ratios[self.whole, 2]
        if len(ratios := ratios[np.abs(ratios - 1) < 1.5 * _SCALE_RANGE]) > 1:
            self.scales[:] = np.clip(np.median(ratios), 1 - _SCALE_RANGE, 1 + _SCALE_RANGE)

    def errors(
        self,
        shapes: Shapes,
        planes: np.ndarray,
        limits: np.ndarray,
        workers: int | None,
        notable: float = np.inf,
        heat: np.ndarray | None = None,
        sizes: np.ndarray | float = 1,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each object's error for each limit, and its worst place if that scores over `notable`.

        `sizes` is 0 for those of the length, width and area that are not to be judged.
        """
        count = len(self.kinds)
        errors, spots = np.zeros((count, judging.LIMITS)), np.zeros((count, judging.SPOT_COLUMNS))
        taught = shapes.rims, *shapes.outlines[1:], shapes.table, shapes.envelopes, limits
        objects = self.kinds, self.outlines.starts, self.states, self.found
        results = errors, spots, _NO_HEAT if heat is None else heat
        # Objects' boxes may overlap, so one thread paints the heat map.
        work = 2 * shapes.gauges[self.kinds, AREA].sum() * (heat is None)
        arguments = planes, *taught, shapes.blur, notable, *objects, *results
        over_rows(judging.judge_objects, arguments, count, useful_workers(workers, work))
        growths = self.growths
        if shapes.pocketed:
            # A clear pocket mirrors its object, which then looks larger, mostly on one side.
            growths = np.minimum(growths, np.maximum(0.5 * growths.min(axis=1, keepdims=True), 0))
        changes = np.maximum(np.abs(growths) - shapes.size_noise[self.kinds], 0)
        errors[:, judging.SIZE] = (changes * sizes).max(axis=1)
        errors[:, judging.COLOUR] = self._colour_errors
        return errors, spots
