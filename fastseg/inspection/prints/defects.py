"""Grouping the pixels that are over their limits into defects."""

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.imaging.regions import Components
from fastseg.inspection.prints.comparison import Comparison
from fastseg.inspection.prints.kernels import defects as kernels
from fastseg.inspection.prints.kernels.defects import AREAS, CHANGES, PEAK, SIZE, SQUARE
from fastseg.inspection.prints.limits import AT_LIMIT
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import MAX_DEFECTS, Defect

_AREAS = list(Area)
_SAMPLED_FROM = 0.1  # of the print: so much is a reject whatever its exact size, and must be quick


class Groups:
    """The squares in which the excess is above a threshold, joined where they touch."""

    def __init__(self, comparison: Comparison, areas: np.ndarray, threshold: int) -> None:
        self._excess, self._residual = comparison.work.excess[0], comparison.residual
        rows = np.flatnonzero(self._residual.peaks > threshold)
        self._top = top = int(rows[0]) // SQUARE * SQUARE
        self._band = self._excess[top : int(rows[-1]) // SQUARE * SQUARE + SQUARE]
        tallest = self._band.reshape(-1, SQUARE, self._band.shape[1]).max(axis=1)
        squares = Components((tallest > threshold).view(np.uint64) != 0)
        self.numbers, self.table = squares.painted(), np.zeros((squares.count, kernels.END))
        self.corners = squares.table["bbox"][:, :2] * SQUARE + (top, 0)
        many = np.count_nonzero(self.numbers) * SQUARE**2 > _SAMPLED_FROM * self._excess.size
        stride = SQUARE // 2 if many else 1
        images = self._excess, threshold, self._residual.planes, areas
        kernels.measure_groups(
            *images, self.numbers, top, tallest, stride, *comparison.alignment[:3], self.table
        )
        self.areas = self.table[:, AREAS + 1 :].argmax(axis=1)  # counted from 0

    def erase(self, chosen: np.ndarray) -> None:
        """Take the excess out of the `chosen` groups' squares."""
        rows, columns = np.nonzero(np.append(False, chosen)[self.numbers])
        self._band.reshape(len(self.numbers), SQUARE, -1, SQUARE)[rows, :, columns] = 0
        peaks = self._residual.peaks[self._top :][: len(self._band)]
        peaks[:] = self._band[: len(peaks)].max(axis=1)

    def worst(self, sensitivity: float, shape: tuple[int, ...]) -> list[Defect]:
        """The defects, in a frame of this shape."""
        order = np.argsort(-self.table[:, PEAK], kind="stable")[:MAX_DEFECTS]
        table, channels = self.table[order], len(self._residual.planes)
        last = shape[0] - 1, shape[1] - 1
        boxes = np.rint(table[:, kernels.TOPMOST : CHANGES]).clip(0, last * 2) + np.array(
            [0, 0, 1, 1]
        )
        defects = []
        for row, box, area in zip(
            table.tolist(), boxes.astype(int).tolist(), self.areas[order].tolist(), strict=True
        ):
            size, changes = row[SIZE], row[CHANGES : CHANGES + channels]
            kind = DefectKind.TOO_LIGHT if sum(changes) > 0 else DefectKind.TOO_DARK
            if max(changes) - min(changes) > 1.5 * abs(sum(changes)) / channels:
                kind = DefectKind.OFF_COLOUR
            centroid = row[kernels.ROWS] / size, row[kernels.COLUMNS] / size
            severity = row[PEAK] / AT_LIMIT * sensitivity
            defects.append(Defect(tuple(box), centroid, int(size), kind, severity, _AREAS[area]))
        return defects
