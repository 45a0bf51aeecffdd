"""Judging objects that have their places, on a card or a tray."""

from typing import TYPE_CHECKING

import numpy as np

from fastseg.inspection.inspector import View
from fastseg.inspection.parts.background import foreground
from fastseg.inspection.parts.examination import Examination, placed, poses_in_frame
from fastseg.inspection.parts.kernels import columns
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import Report, verdict
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

if TYPE_CHECKING:
    from fastseg.inspection.parts.inspector import PartInspector

_UNLIKE = Reason(Cause.WRONG_PRODUCT, "hardly an object is as taught: this may be another product")


def examine(
    inspector: "PartInspector", planes: np.ndarray, pose: Pose, workers: int | None
) -> Examination:
    """The objects of the layout."""
    homes = poses_in_frame(inspector.places, pose)
    states = placed(inspector.shapes, planes, inspector.kinds, homes, workers)
    if inspector.contrast is None:
        return Examination(inspector.shapes, planes, inspector.kinds, states, workers, homes=homes)
    if inspector.n_objects == 1:
        homes[:, columns.SCALE] = 1  # a lone object can't vouch for its own scale
    mask = foreground(planes, inspector.contrast, workers)
    return Examination(
        inspector.shapes, planes, inspector.kinds, states, workers, mask=mask, homes=homes
    )


def surround_scores(
    inspector: "PartInspector",
    planes: np.ndarray,
    pose: Pose,
    exam: Examination,
    sound: np.ndarray,
    workers: int | None,
) -> tuple[np.ndarray, float]:
    assert inspector.surround
    shapes, kinds = inspector.shapes, exam.kinds
    # Whatever is wrong in a pocket is its object's one defect.
    margins = np.where(sound, shapes.table[kinds, columns.BEND], 0.45 * shapes.thicknesses[kinds])
    margins += 2 * shapes.blur
    objects = shapes.laid(kinds, exam.states)
    return inspector.surround.scores(
        planes, pose, objects, margins, exam.exposure, shapes.blur, workers
    )


def judge(inspector: "PartInspector", view: View, pose: Pose, heat: np.ndarray | None) -> Report:
    """Each object in its place, and what lies between them. `heat` is raised to the scores."""
    planes, shape = inspector._planes(view), view.frame.shape
    exam = examine(inspector, planes, pose, view.workers)
    verdicts = inspector._verdicts(view, planes, exam, heat)
    defects, score = list(verdicts.defects().values()), verdicts.scores.max()
    reasons = [_UNLIKE] * (len(defects) > max(2, 0.8 * inspector.n_objects))
    if inspector.surround:
        cells, peak = surround_scores(
            inspector, planes, pose, exam, verdicts.plain_scores <= 1, view.workers
        )
        score = max(score, peak * inspector.sensitivity)
        if peak * inspector.sensitivity > 1:
            defects += inspector.surround.defects(
                cells * np.float64(inspector.sensitivity), pose, shape
            )
        if heat is not None:
            on_frame = Pose(matrix=inspector.surround.to_frame(pose))
            np.maximum(
                heat,
                projected(cells * np.float32(inspector.sensitivity), on_frame, shape),
                out=heat,
            )
    objects = tuple(
        m
        for m, there in zip(verdicts.measurements(inspector.pixel_size), exam.present, strict=True)
        if there
    )
    gain, judged = (exam.exposure,) * inspector.channels, 1 - inspector._cut(view, pose)
    return verdict(
        score,
        defects,
        (),
        reasons,
        objects=objects,
        heat_map=heat,
        gain=gain,
        judged=judged,
        _region=inspector._looked_at,
    )
