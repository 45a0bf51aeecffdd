"""The print inspector."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from fastseg.areas.classifier import Area
from fastseg.core.arguments import real_array, real_number
from fastseg.core.frames import as_frame, check_channels, size_text
from fastseg.files.models import Model
from fastseg.imaging.regions import Components
from fastseg.inspection.prints.comparison import Comparer, Workspace, padded
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS
from fastseg.inspection.report import MAX_DEFECTS, Defect, Report, box_around, verdict
from fastseg.locating.alignment import Alignment
from fastseg.locating.kernels.warp import UNIT

SMALLEST_SIDE = 32
LIMIT_STEP = 0.5  # grey levels
_AT_LIMIT = 128  # the excess of a difference that just reaches its limit
_GAP = 8  # flagged pixels in touching squares of this side are one defect
_FLOOD = 0.2  # of the judged pixels
_CORE = 0.35  # a defect's own pixels differ by at least this share of its worst one


@dataclass(frozen=True, eq=False)
class PrintInspector(Model, kind="print-inspector"):
    """Checks frames against a golden print. See `fit_print_inspector`.

    `golden` is (H, W, channels). `areas` holds each pixel's `Area`, or 0 where nothing is judged.
    `limits` is (4, H, W): the mean difference allowed over a spot, a vertical line, a horizontal
    line and a patch, in half grey levels. `suspects` numbers the teaching images that were left out
    as flawed. For another sensitivity, use `dataclasses.replace(inspector, sensitivity=...)`.
    """

    golden: np.ndarray
    areas: np.ndarray
    limits: np.ndarray
    min_sizes: Any
    sensitivity: float = 1.0
    suspects: Any = ()
    _comparer: ClassVar[Comparer]
    _factors: ClassVar[np.ndarray]

    def __post_init__(self) -> None:
        golden = real_array("golden", self.golden, np.uint8, (None, None, None), 0, 255)
        size = golden.shape[:2]
        if min(size) < SMALLEST_SIDE or golden.shape[2] not in (1, 3):
            raise ValueError(
                f"golden must be at least {SMALLEST_SIDE} pixels a side, of 1 or 3 channels"
            )
        self._set(
            golden=golden,
            areas=real_array("areas", self.areas, np.uint8, size, 0, 4),
            limits=real_array("limits", self.limits, np.uint16, (4, *size), 1, 0xFFFF),
            min_sizes=tuple(real_array("min_sizes", self.min_sizes, int, (4,), 1, 2**31).tolist()),
            sensitivity=real_number("sensitivity", self.sensitivity, 0.05, 20),
            suspects=tuple(real_array("suspects", self.suspects, int, (None,), 0, 2**31).tolist()),
        )
        if not self.areas.any():
            raise ValueError("the mask leaves nothing to inspect")
        full = np.array(SHAPE_SUMS, np.float32)[:, None, None] * LIMIT_STEP
        factors = np.minimum(_AT_LIMIT * 65536 / full / self.limits, 0xFFFF).astype(np.uint16)
        self._set(
            _comparer=Comparer(golden, self.areas > 0), _factors=padded(factors * (self.areas > 0))
        )

    def inspect(self, image: Any, *, heat_map: bool = False, workers: int | None = None) -> Report:
        """Judge one frame. The `heat_map` is (H, W) float32, with 1 at each pixel's limit."""
        frame = self._checked(image)
        with self._comparer.compare(frame, workers) as comparison:
            work, alignment, faults = comparison.work, comparison.alignment, comparison.faults
            if work is None:
                return verdict(0, [], faults)
            work.residual.weigh(self._factors, work.excess, workers)
            per_step = self.sensitivity / _AT_LIMIT
            rows = np.flatnonzero(work.residual.peaks * per_step > 1)
            defects: list[Defect] = []
            if len(rows):
                defects, flooded = self._defects(work, rows, alignment)
                if flooded:
                    unlike = alignment.likeness < 0.8
                    faults += [
                        "wrong product, or alignment failed" if unlike else "a flood of defects"
                    ]
            heat = self._heat_map(work, alignment) if heat_map else None
            score = work.residual.peaks.max() * per_step
        return verdict(score, defects, faults, pose=alignment.pose, heat_map=heat)

    def _checked(self, image: Any) -> np.ndarray:
        frame = as_frame(image)
        if frame.shape[:2] != self.areas.shape:
            sizes = size_text(frame.shape), size_text(self.areas.shape)
            raise ValueError("the frame is {} but the inspector was taught on {}".format(*sizes))
        check_channels(frame, self.golden.shape[2])
        return frame

    def _defects(
        self, work: Workspace, rows: np.ndarray, alignment: Alignment
    ) -> tuple[list[Defect], bool]:
        """The worst defects, and whether they are too many to list."""
        flagged = work.excess[0, rows] > int(_AT_LIMIT / self.sensitivity)
        found, x = np.divmod(np.flatnonzero(flagged), flagged.shape[1])
        y = rows[found]
        top, left = y[0] // _GAP, x.min() // _GAP
        squares = y // _GAP - top, x // _GAP - left
        grid = np.zeros((squares[0][-1] + 1, squares[1].max() + 1), bool)
        grid[squares] = True
        groups = Components(grid)
        group = groups.painted()[squares] - 1
        order = np.argsort(group, kind="stable")
        sizes = np.bincount(group)
        stops = sizes.cumsum()
        defects: list[Defect] = []
        for k in np.argsort(-sizes, kind="stable"):
            if sizes[k] < min(self.min_sizes) or len(defects) > MAX_DEFECTS:
                break
            members = order[stops[k] - sizes[k] : stops[k]]
            if defect := self._defect(work, y[members], x[members], alignment):
                defects.append(defect)
        return defects, len(defects) > MAX_DEFECTS or len(y) > _FLOOD * self._comparer.judged

    def _defect(
        self, work: Workspace, y: np.ndarray, x: np.ndarray, alignment: Alignment
    ) -> Defect | None:
        excess = work.excess[0, y, x] * (self.sensitivity / _AT_LIMIT)
        differences = work.residual.values[:, y, x] / UNIT
        # The shapes smear a flaw beyond its outline, so measure only what really differs.
        strength = np.abs(differences).max(axis=0)
        core = strength >= _CORE * strength.max()
        area = Area(int(np.bincount(self.areas[y[core], x[core]]).argmax()))
        size = int(core.sum())
        if size < self.min_sizes[area - 1]:
            return None
        change = differences[:, core].mean(axis=1)
        kind = "too light" if change.sum() > 0 else "too dark"
        kind = "off colour" if np.ptp(change) > 1.5 * abs(change.mean()) else kind
        rows, columns = alignment.to_frame(np.array([y[core], x[core]]))
        severity = float(excess.max() * (1 + (excess - 1).sum() / 500) ** 0.25)
        centroid = float(rows.mean()), float(columns.mean())
        return Defect(
            box_around(rows, columns, self.areas.shape), centroid, size, kind, severity, area
        )

    def _heat_map(self, work: Workspace, alignment: Alignment) -> np.ndarray:
        height, width = self.areas.shape
        heat = work.excess[0, :, :width] * np.float32(self.sensitivity / _AT_LIMIT)
        back = np.linalg.inv(np.eye(2) + alignment.affine[:, 1:])
        middle = alignment.middle + 0.5
        offset = middle - back @ (middle + alignment.affine[:, 0])
        matrix = np.column_stack([back[::-1, ::-1], offset[::-1]]).ravel().tolist()
        return np.array(
            Image.fromarray(heat).transform((width, height), Image.Transform.AFFINE, matrix)
        )
