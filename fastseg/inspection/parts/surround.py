"""The card or belt around a part's objects, and foreign matter on it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastseg.core.arguments import real_array, whole_number
from fastseg.core.workers import over_rows, useful_workers
from fastseg.files.models import Model
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.kernels.sampling import LANES
from fastseg.inspection.parts.kernels.surround import UNJUDGED, score_surround
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import MAX_DEFECTS, Defect, boxes_around
from fastseg.locating.pose import Pose, inverse

_FAINTEST_STEP = 24.0  # grey levels across two pixels, at the edge of foreign matter
LIGHT_RANGE = 0.85, 1.15  # of the objects' exposure, as a card catches the light


@dataclass(frozen=True, eq=False, repr=False)
class Surround(Model, kind="part-surround"):
    """The colours that may show between the objects, on a grid over the first good image.

    Attributes
    ----------
    origin : (int, int)
        The row and column of the first cell.
    step : int
        The pixels from cell to cell.
    lowest, highest : (channels, H, W) int16 ndarray
        The range of the brightness, and for colour of red less green and blue less green. A cell
        whose highest brightness is 1,000 is not judged.
    limits : (2,) ndarray
        In grey levels beyond that range, for brightness and for hue.
    """

    origin: np.ndarray
    step: int
    lowest: np.ndarray
    highest: np.ndarray
    limits: np.ndarray
    _ranges: ClassVar[list[np.ndarray]]

    def __post_init__(self) -> None:
        lowest = real_array("lowest", self.lowest, np.int16, (None,) * 3, -UNJUDGED, UNJUDGED)
        if not lowest.size or len(lowest) not in (1, 3):
            raise ValueError(f"lowest must hold one grid or three, not {lowest.shape}")
        self._set(
            origin=real_array("origin", self.origin, np.int32, (2,), 0, 2**30),
            step=whole_number("step", self.step, 1, 256),
            lowest=lowest,
            highest=real_array(
                "highest", self.highest, np.int16, lowest.shape, -UNJUDGED, UNJUDGED
            ),
            limits=real_array("limits", self.limits, np.float64, (2,), 1e-3, 1e6),
        )
        padding = (0, 0), (0, 0), (0, -lowest.shape[2] % LANES)
        ends = self.lowest, self.highest
        self._set(_ranges=[np.pad(end, padding, constant_values=UNJUDGED) for end in ends])

    def __repr__(self) -> str:
        return f"<Surround: {self.lowest.shape[2]}×{self.lowest.shape[1]} cells>"

    def to_frame(self, pose: Pose) -> np.ndarray:
        """The matrix from cells to the frame."""
        matrix = pose.matrix * (self.step, self.step, 1)
        matrix[:, 2] += (pose.matrix[:, :2] * self.origin).sum(axis=1)
        return matrix

    def scores(
        self,
        planes: np.ndarray,
        pose: Pose,
        objects: Outlines,
        margins: np.ndarray,
        exposure: float,
        blur: float,
        workers: int | None,
    ) -> tuple[np.ndarray, float]:
        """Each cell's score, negative unless it is at a crisp edge, and the highest."""
        matrix, shape = self.to_frame(pose), self._ranges[0].shape[1:]
        covered = objects.filled(shape, margins, inverse(matrix))
        gains = [exposure * share for share in LIGHT_RANGE]
        terms = np.array([*matrix.ravel(), *gains, *(1 / self.limits)], np.float32)
        out, crisp = np.zeros(shape, np.float32), (self.step, round(blur), _FAINTEST_STEP)
        arguments = planes, terms, *self._ranges, covered, *crisp, out
        peaks = over_rows(
            score_surround, arguments, len(out), useful_workers(workers, 4 * out.size)
        )
        return out, max(peaks)

    def defects(self, scores: np.ndarray, pose: Pose, shape: tuple[int, ...]) -> list[Defect]:
        """The stretches of unusual cells that somewhere score over 1."""
        cells = np.argwhere(scores > 1)
        blobs = Components(np.abs(scores) > 0.5)
        numbers = blobs.painted()[*cells.T]
        order = np.argsort(numbers, kind="stable")
        cells, firsts = cells[order], np.flatnonzero(np.diff(numbers[order], prepend=0))
        peaks = np.maximum.reduceat(scores[*cells.T], firsts)
        sizes = blobs.table["size"][numbers[order][firsts] - 1] * self.step**2
        # Only the crisp cells set a box, since glare beside a flaw is no part of it.
        points, half = Pose(matrix=self.to_frame(pose)).to_frame(cells), self.step / 2
        lows, highs = (
            np.minimum.reduceat(points, firsts) - half,
            np.maximum.reduceat(points, firsts) + half,
        )
        worst, defects = np.argsort(-peaks, kind="stable")[:MAX_DEFECTS], []
        boxes = boxes_around(np.stack([lows, highs], axis=1)[worst], shape)
        for box, size, peak in zip(
            boxes, sizes[worst].tolist(), peaks[worst].tolist(), strict=True
        ):
            top, left, bottom, right = box
            middle = (top + bottom - 1) / 2, (left + right - 1) / 2
            size = min(size, (bottom - top) * (right - left))
            defects.append(Defect(box, middle, size, DefectKind.EXTRA, peak))
        return defects
