"""What an inspection found. All positions are in the inspected image's own pixels."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.inspection.measurement import Measurement
from fastseg.inspection.reasons import Cause, DefectKind, Reason
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

MAX_DEFECTS = 100
FAILURE_SCORE = 100.0  # the least score of a frame that can't be judged

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Defect:
    """One place that is over its limit.

    Attributes
    ----------
    bbox : (int, int, int, int)
        Top, left, bottom and right, ends exclusive.
    centroid : (float, float)
        Row and column.
    size : int
        In pixels.
    kind : DefectKind
    severity : float
        Above 1, in multiples of the limit.
    area : Area or None
        The kind of print that it lies in.
    size_mm2, length_mm : float or None
        With a `pixel_size`: the size, and the longer side of the box.
    """

    bbox: Box
    centroid: tuple[float, float]
    size: int
    kind: DefectKind
    severity: float
    area: Area | None = None
    size_mm2: float | None = None
    length_mm: float | None = None


@dataclass(frozen=True)
class Criterion:
    """A figure measured on the whole product, such as an ink's ΔE00, and the most it may be.

    Attributes
    ----------
    name : str
        What was measured.
    subject : str
        On what: which ink, tint or pair of colours.
    value, limit : float
        In `unit`. The limit is that at the inspector's sensitivity.
    unit : str
    """

    name: str
    subject: str
    value: float
    limit: float
    unit: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """A verdict. It is true for a pass.

    Attributes
    ----------
    passed : bool
    score : float
        Above 1 exactly for a reject, and proportional to `sensitivity`. A frame that can't be
        judged scores at least 100.
    defects : tuple of Defect
        Worst first, and 100 at most.
    reasons : tuple of Reason
        Why it is a reject. Each is a string with a stable `code`.
    pose : Pose or None
        Where the product lies.
    objects : tuple of Measurement
        Each object of a part.
    heat_map : (H, W) float32 ndarray or None
        On request: 1 at the limit, and 0 where nothing was judged.
    judged : float
        The share of the product that was judged.
    criteria : tuple of Criterion
        What was measured on a print.
    gain : tuple of float
        The factor by which levelling found each channel brighter than taught.
    rows : (int, int) or None
        From `stream`: the rows of the web that this covers, the end exclusive.

    Examples
    --------
    >>> bool(Report(False, 2.5, (), (Reason(Cause.BLANK, "the frame is blank"),)))
    False
    """

    passed: bool
    score: float
    defects: tuple[Defect, ...]
    reasons: tuple[Reason, ...]
    pose: Pose | None = None
    objects: tuple[Measurement, ...] = ()
    heat_map: np.ndarray | None = field(default=None, compare=False)
    judged: float = 1.0
    criteria: tuple[Criterion, ...] = ()
    gain: tuple[float, ...] = ()
    rows: tuple[int, int] | None = None
    _region: np.ndarray | None = field(default=None, compare=False)  # the inspector's

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        outcome = "pass" if self.passed else f"reject ({'; '.join(self.reasons)})"
        return f"<Report: {outcome}, score {self.score:.2f}>"

    def judged_pixels(self, shape: tuple[int, ...]) -> np.ndarray:
        """Show where the frame was judged.

        Parameters
        ----------
        shape : tuple of int
            The frame's.

        Returns
        -------
        (H, W) bool ndarray
        """
        if self._region is None or not self.judged:
            return np.full(shape[:2], self.judged > 0)
        return projected(self._region.view(np.uint8), self.pose, shape) > 0

    def to_dict(self) -> dict[str, Any]:
        """Everything but the heat map, as plain data, with the reasons' `codes` added."""
        fields = dataclasses.asdict(dataclasses.replace(self, heat_map=None, _region=None))
        del fields["heat_map"], fields["_region"]
        for defect in fields["defects"]:
            defect["kind"] = str(defect["kind"])
            defect["area"] = defect["area"] and defect["area"].name.lower()
        if self.pose:
            fields["pose"]["matrix"] = self.pose.matrix.tolist()
        fields["reasons"] = tuple(map(str, self.reasons))
        return fields | {"codes": tuple(str(reason.code) for reason in self.reasons)}

    def to_json(self) -> str:
        """`to_dict`, as one line of JSON."""
        return json.dumps(self.to_dict(), allow_nan=False)


def verdict(
    score: float,
    defects: Iterable[Defect] = (),
    failures: Sequence[Reason] = (),
    reasons: Sequence[Reason] = (),
    **details: Any,
) -> Report:
    """Put findings together, so that a score above 1, a reject and a reason always coincide.

    `failures` say why the frame can't be judged, whatever the sensitivity. `reasons` name limits on
    the whole product that `score` accounts for. `details` are further fields of the report.
    """
    worst = sorted(defects, key=lambda defect: -defect.severity)
    counts = Counter(defect.kind for defect in worst[:MAX_DEFECTS])
    texts = [*failures, *reasons, *(Reason(kind, f"{n} {kind}") for kind, n in counts.items())]
    score = float(score) if math.isfinite(score) else FAILURE_SCORE
    score = max(score, FAILURE_SCORE * bool(failures), *(float(d.severity) for d in worst[:1]))
    if texts:
        score = max(score, math.nextafter(1, 2))
    elif score > 1:
        texts = [Reason(Cause.OVER_LIMIT, "over the limit")]
    return Report(not texts, score, tuple(worst[:MAX_DEFECTS]), tuple(texts), **details)


def unjudged(*failures: Reason) -> Report:
    """The reject of a frame in which nothing could be judged."""
    return verdict(0, (), failures, judged=0.0)


def failed(report: Report, failures: Sequence[Reason]) -> Report:
    """A report with further reasons to reject the frame, whatever the sensitivity."""
    if not failures:
        return report
    score, reasons = max(report.score, FAILURE_SCORE), (*failures, *report.reasons)
    return dataclasses.replace(report, passed=False, score=score, reasons=reasons)


def boxes_around(points: np.ndarray, shape: tuple[int, ...]) -> list[Box]:
    """For (boxes, points, 2) positions, the smallest boxes of whole pixels, inside the image."""
    pixels = np.rint(points).clip(0, np.subtract(shape[:2], 1)).astype(int)
    return [*map(tuple, np.hstack([pixels.min(axis=1), pixels.max(axis=1) + 1]).tolist())]
