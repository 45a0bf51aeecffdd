"""Judging loose objects: all that were taught together, each by itself, or along a belt."""

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fastseg.imaging.kernels.outlines import AREA, LENGTH
from fastseg.inspection.inspector import View
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels import columns
from fastseg.inspection.parts.loose import Scatter
from fastseg.inspection.parts.verdicts import (
    MISSING_SCORE,
)
from fastseg.inspection.reasons import Cause, DefectKind, Reason
from fastseg.inspection.report import Defect, Report, unjudged, verdict
from fastseg.inspection.webs import Web, on_web
from fastseg.locating.pose import Pose

if TYPE_CHECKING:
    from fastseg.inspection.parts.inspector import PartInspector

_CUT_OFF = Reason(Cause.CUT_OFF, "cut off by the frame")
_NO_OBJECTS = Reason(
    Cause.NOT_FOUND, "no objects found: the frame is empty, or shows another product"
)


def scatter_of(inspector: "PartInspector", planes: np.ndarray, workers: int | None) -> Scatter:
    assert inspector.contrast
    # A stated size in pixels or millimetres means a camera that stays put.
    scaled = (
        inspector.n_objects > 1 and inspector.pixel_size is None and inspector.size_limit is None
    )
    return Scatter(inspector.shapes, planes, inspector.contrast, scaled, workers)


def judge(
    inspector: "PartInspector", view: View, planes: np.ndarray, heat: np.ndarray | None
) -> Report:
    """The taught number of objects, wherever they lie, and nothing else."""
    scatter, shape = scatter_of(inspector, planes, view.workers), view.frame.shape
    if (exam := scatter.examine(scatter.likeliest(inspector.n_objects))) is None:
        return unjudged(_NO_OBJECTS)
    verdicts = inspector._verdicts(view, planes, exam, heat)
    defects, failures = (
        list(verdicts.defects().values()),
        [_CUT_OFF] * bool(scatter.cut_off.any()),
    )
    strays = scatter.strays(exam, inspector.stray_size / inspector.sensitivity, heat)
    defects += strays[0]
    # Objects of the right number may still be of the wrong kinds.
    lacking = np.bincount(inspector.kinds, minlength=len(inspector.shapes)) - np.bincount(
        exam.kinds, minlength=len(inspector.shapes)
    )
    whole, middle = (0, 0, shape[0], shape[1]), ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    for size in np.repeat(inspector.shapes.gauges[:, AREA], lacking.clip(0)):
        defects.append(
            Defect(
                whole,
                middle,
                round(size),
                DefectKind.MISSING,
                MISSING_SCORE * inspector.sensitivity,
            )
        )
    pose = pose_of(inspector, exam, 0) if inspector.n_objects == 1 else None
    failures += inspector.pose_limits.broken_by(Pose(angle=turn_of(inspector, exam)), 0)
    return verdict(
        max(verdicts.scores.max(), strays[1]),
        defects,
        failures,
        objects=tuple(verdicts.measurements(inspector.pixel_size)),
        heat_map=heat,
        gain=(exam.exposure,) * inspector.channels,
        pose=pose,
    )


def turn_of(inspector: "PartInspector", exam: Examination) -> float:
    """The degrees by which a lone, whole object's outline is turned. For any other it is 0."""
    if inspector.n_objects > 1 or not (exam.whole[0] and inspector.shapes.symmetries[0]):
        return 0.0
    return abs(
        math.remainder(pose_of(inspector, exam, 0).angle, 360 / inspector.shapes.symmetries[0])
    )


def pose_of(inspector: "PartInspector", exam: Examination, k: int) -> Pose:
    """From the first taught object of its kind to object k."""
    y, x, taught = inspector.places[np.argmax(inspector.kinds == exam.kinds[k])].tolist()
    row, column, angle, scale, agreement = exam.states[k, : columns.PRESENT].tolist()
    cos, sin = scale * math.cos(angle - taught), scale * math.sin(angle - taught)
    matrix = [
        [cos, -sin, row - cos * y + sin * x],
        [sin, cos, column - sin * y - cos * x],
        [0, 0, 1],
    ]
    return Pose.of(matrix, (y, x), 0, min(agreement, 1))


def each_object(inspector: "PartInspector", view: View, heat_map: bool) -> Iterator[Report]:
    planes = inspector._planes(view)
    scatter = scatter_of(inspector, planes, view.workers)
    if (exam := scatter.examine(scatter.pieces())) is None:
        return
    heat = np.zeros(view.frame.shape[:2], np.float32) if heat_map else None
    verdicts = inspector._verdicts(view, planes, exam, heat)
    defects, region = verdicts.defects(), inspector.region if inspector.n_objects == 1 else None
    for k, item in enumerate(verdicts.measurements(inspector.pixel_size)):
        yield verdict(
            verdicts.scores[k],
            [defects[k]] if k in defects else [],
            [_CUT_OFF] * bool(scatter.cut_off[k]),
            pose=pose_of(inspector, exam, k),
            objects=(dataclasses.replace(item, passed=False) if scatter.cut_off[k] else item,),
            heat_map=heat,
            gain=(exam.exposure,) * inspector.channels,
            _region=region,
        )


def sections(inspector: "PartInspector", web: Web, workers: int | None) -> Iterator[Report]:
    """Loose objects belong to the window in which they begin. A longer heap is cut off."""
    length, start = math.ceil(inspector.shapes.gauges[:, LENGTH].max()), 0
    earlier: list[tuple[int, ...]] = []
    while len(window := web.rows(top := max(start - length, 0), start + 6 * length)):
        last = web.ended and web.length <= start + 6 * length
        with inspector._view(window, workers) as view:
            reports = [on_web(r, top, (0, 0)) for r in each_object(inspector, view, False)]
        seen, earlier = earlier, []
        for report in reports:
            # Windows outline an object a little differently, so their shares overlap.
            box = report.objects[0].bbox
            own = box[0] >= start - 4 and (last or box[0] < start + 4 * length)
            if own and all(np.abs(np.subtract(box, other)[[0, 1]]).max() > 4 for other in seen):
                earlier.append(box)
                yield dataclasses.replace(report, rows=(box[0], box[2]))
        if last:
            return
        start += 4 * length
        web.forget(start - length)
