"""From an examination to the defects and measurements of a report."""

from collections.abc import Mapping

import numpy as np

from fastseg.imaging.kernels import outlines
from fastseg.imaging.kernels.outlines import AREA, CENTROID, HOLES, LENGTH, ROUNDNESS, WIDTH
from fastseg.imaging.morphology import axes
from fastseg.inspection.measurement import Measurement
from fastseg.inspection.parts.edges import SPACING
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels import columns, judging
from fastseg.inspection.parts.kernels.judging import COLOUR, INWARD, OUTWARD, PIXELS, SIZE, SUMS
from fastseg.inspection.parts.shapes import Shapes
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import FAILURE_SCORE, Defect

# The gauges that may have tolerances: each one's column, and its power of the pixel size.
GAUGES = {
    "length": (LENGTH, 1),
    "width": (WIDTH, 1),
    "area": (AREA, 2),
    "holes": (HOLES, 0),
    "roundness": (ROUNDNESS, 0),
}
MISSING_SCORE = 25.0  # a reject even at the least sensitivity
_WIDEST_CRACK = 5.0  # blurs, as the smoothed scores show it
_OTHER_COLOUR = 25.0  # grey levels from any blend of an object and its surround
_SECOND_OBJECT = 0.1  # of the length, by which two objects in one place exceed it

Tolerances = Mapping[str, tuple[float | None, float | None]]


def out_of_tolerance(gauges: np.ndarray, tolerances: Tolerances, pixel_size: float) -> np.ndarray:
    outside = np.zeros(len(gauges), bool)
    for name, (least, most) in tolerances.items():
        values = gauges[:, GAUGES[name][0]] * pixel_size ** GAUGES[name][1]
        outside |= values < (-np.inf if least is None else least)
        outside |= values > (np.inf if most is None else most)
    return outside


def pixel_boxes(gauges: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose middles lie within each outline's box, kept inside the frame."""
    boxes = np.ceil(gauges[:, outlines.BOX : outlines.BOX + 4]).astype(int)
    boxes[:, :2] = np.minimum(np.maximum(boxes[:, :2], 0), (shape[0] - 1, shape[1] - 1))
    boxes[:, 2:] = np.minimum(np.maximum(boxes[:, 2:], boxes[:, :2] + 1), shape[:2])
    return boxes


class Verdicts:
    """Each object's `scores` at the sensitivity, and its one defect if that is over 1.

    `excesses` are the errors over their limits, and `unfit` objects are outside a tolerance.
    """

    def __init__(
        self,
        shapes: Shapes,
        exam: Examination,
        excesses: np.ndarray,
        spots: np.ndarray,
        unfit: np.ndarray,
        sensitivity: float,
        shape: tuple[int, ...],
    ) -> None:
        self._shapes, self._exam, self._spots, self._shape = shapes, exam, spots, shape
        self._excesses, self._unfit = excesses * sensitivity, unfit & exam.present
        self.plain_scores = np.where(exam.present, excesses.max(axis=1), MISSING_SCORE)
        self.scores = np.maximum(self.plain_scores * sensitivity, FAILURE_SCORE * self._unfit)
        whole = np.where(exam.present, self._excesses[:, SIZE:].max(axis=1), self.scores)
        self.whole_scores = np.where(self._unfit, self.scores, whole)

    def measurements(self, pixel_size: float | None) -> list[Measurement]:
        """Of every object, there or not."""
        gauges, channels = self._exam.gauges, self._shapes.channels
        sizes = np.maximum(gauges.take([LENGTH, WIDTH, AREA], axis=1), 0)
        fields = [
            range(len(gauges)),
            map(tuple, pixel_boxes(gauges, self._shape).tolist()),
            map(tuple, gauges[:, CENTROID : CENTROID + 2].tolist()),
            np.rint(sizes[:, 2]).astype(int).tolist(),
            *sizes.T[:2].tolist(),
            map(tuple, self._exam.states[:, columns.COLOUR :][:, :channels].tolist()),
            (self.scores <= 1).tolist(),
            sizes[:, 2].tolist(),
            gauges[:, HOLES].astype(int).tolist(),
            gauges[:, ROUNDNESS].tolist(),
        ]
        if pixel_size:
            fields += (sizes * pixel_size ** np.array([1, 1, 2])).T.tolist()
        return list(map(Measurement, *fields))

    def defects(self) -> dict[int, Defect]:
        """By object. A flaw that has a place is boxed there, and any other around the object."""
        bad, exam = np.flatnonzero(self.scores > 1), self._exam
        if not len(bad):
            return {}
        gauges, excesses, spots = exam.gauges[bad], self._excesses[bad], self._spots[bad]
        local = (spots[:, PIXELS] > 0) & (excesses[:, :SIZE].max(axis=1) > 1)
        kinds = np.select(
            [~exam.present[bad], local, self._unfit[bad], excesses[:, SIZE] >= excesses[:, COLOUR]],
            ["missing", self._local_kinds(bad), "off size", "damaged"],
            "stained",
        )
        boxes = np.where(local[:, None], spots[:, :PIXELS], pixel_boxes(gauges, self._shape))
        sizes = np.where(local, spots[:, PIXELS], gauges[:, AREA]).clip(1)
        centroids = np.where(
            local[:, None],
            spots[:, SUMS : SUMS + 2] / sizes[:, None],
            gauges[:, CENTROID : CENTROID + 2],
        ).clip(boxes[:, :2], boxes[:, 2:] - 1)
        defects = map(
            Defect,
            map(tuple, boxes.astype(int).tolist()),
            map(tuple, centroids.tolist()),
            np.rint(sizes).astype(int).tolist(),
            map(DefectKind, kinds.tolist()),
            self.scores[bad].tolist(),
        )
        return dict(zip(bad.tolist(), defects, strict=True))

    def _local_kinds(self, objects: np.ndarray) -> np.ndarray:
        spots, states = self._spots[objects], self._exam.states[objects]
        blur, channels, pixels = self._shapes.blur, self._shapes.channels, spots[:, PIXELS].clip(1)
        means = spots[:, SUMS:INWARD] / pixels[:, None]
        length = 0.87 * axes(means[:, 2:] - means[:, [0, 0, 1]] * means[:, [0, 1, 1]])[:, 0]
        width, along_outline = (
            pixels / length,
            (spots[:, INWARD] + spots[:, OUTWARD]) * SPACING * blur,
        )
        cracked = (
            (width < _WIDEST_CRACK * blur) & (length > 1.8 * width) & (along_outline < 0.6 * length)
        )

        around = states[:, columns.SURROUND :][:, :channels]
        way = states[:, columns.COLOUR :][:, :channels] - around
        colour = spots[:, judging.LEVELS :][:, :channels] / pixels[:, None] - around
        share = ((colour * way).sum(axis=1) / ((way * way).sum(axis=1) + 1)).clip(0, 1)
        off = colour - share[:, None] * way
        foreign = np.maximum(np.ptp(off, axis=1), 0.3 * np.abs(off).max(axis=1)) > _OTHER_COLOUR
        outwards = spots[:, OUTWARD] > spots[:, INWARD]
        second = outwards & (self._exam.growths[objects, 2] > _SECOND_OBJECT)
        damaged = outwards | ((spots[:, INWARD] > 0) & ~foreign)
        return np.select(
            [second, cracked & ~outwards, damaged], ["extra", "cracked", "damaged"], "stained"
        )
