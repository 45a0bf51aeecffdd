"""What an inspection found. All positions are in the inspected image's own pixels."""

import dataclasses
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.locating.pose import Pose

MAX_DEFECTS = 100
_UNJUDGED_SCORE = 100.0  # for a frame that is rejected as a whole

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Defect:
    """`bbox` is (top, left, bottom, right), ends exclusive. `severity` is above 1."""

    bbox: Box
    centroid: tuple[float, float]
    size: int
    kind: str
    severity: float
    area: Area | None = None  # the kind of print that it lies in


@dataclass(frozen=True)
class Measurement:
    """One object of a part. `index` is its place in the taught layout, in reading order."""

    index: int
    bbox: Box
    centroid: tuple[float, float]
    size: int
    length: float
    width: float
    colour: tuple[float, ...]
    passed: bool


@dataclass(frozen=True)
class Report:
    """A verdict. `score` is above 1 for a reject, which always has `reasons`."""

    passed: bool
    score: float
    defects: tuple[Defect, ...]
    reasons: tuple[str, ...]
    pose: Pose | None = None
    objects: tuple[Measurement, ...] = ()
    heat_map: np.ndarray | None = dataclasses.field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the heat map, as plain data."""
        fields = dataclasses.asdict(dataclasses.replace(self, heat_map=None))
        del fields["heat_map"]
        for defect in fields["defects"]:
            defect["area"] = defect["area"] and defect["area"].name.lower()
        return fields

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)


def verdict(score: float, defects: list[Defect], faults: list[str], **details: Any) -> Report:
    """Put findings together. `faults` are reasons to reject the frame as a whole."""
    defects = sorted(defects, key=lambda defect: -defect.severity)[:MAX_DEFECTS]
    counts = Counter(defect.kind for defect in defects)
    reasons = (*faults, *(f"{count} {kind}" for kind, count in counts.items()))
    scores = [min(score, 1.0), _UNJUDGED_SCORE * bool(faults), *(d.severity for d in defects)]
    return Report(not reasons, float(max(scores)), tuple(defects), reasons, **details)


def box_around(rows: Any, columns: Any, shape: tuple[int, ...]) -> Box:
    """The smallest box of whole pixels that holds some positions, kept inside the image."""
    (top, bottom), (left, right) = (
        [min(max(round(float(end)), 0), length - 1) for end in (np.min(values), np.max(values))]
        for values, length in zip((rows, columns), shape, strict=False)
    )
    return top, left, bottom + 1, right + 1
