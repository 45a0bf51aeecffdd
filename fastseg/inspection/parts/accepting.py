"""Widening a part inspector just as far as one frame needs."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from fastseg.imaging.morphology import grown
from fastseg.inspection.inspector import View
from fastseg.inspection.parts import layout_judging, loose_judging, ranges
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.columns import BROAD, LOCAL
from fastseg.inspection.parts.kernels.judging import (
    BURR,
    COLOUR,
    DARK,
    LIGHT,
    NICK,
    PATCH,
    SHAPE,
    SIZE,
    TINT,
)
from fastseg.inspection.parts.kernels.surround import UNJUDGED
from fastseg.inspection.parts.shapes import Shapes
from fastseg.locating.pose import Pose

if TYPE_CHECKING:
    from fastseg.inspection.parts.inspector import PartInspector

# The limits that each of the user's settings replaces.
SETTINGS = {
    "size_limit": [SIZE],
    "outline_limit": [NICK, BURR, SHAPE],
    "colour_limit": [PATCH, COLOUR],
    "speck_limit": [DARK, LIGHT, TINT],
}
_ROOM = 0.8  # the score that an accepted frame may keep, so that the next like it passes too
_NEIGHBOURS = 3  # points on either side that share an outline's slack


def widened(
    inspector: "PartInspector", view: View, pose: Pose | None
) -> tuple[dict[str, Any], list[str]]:
    """The changed fields, and a line on each change."""
    planes, fields, lines = inspector._planes(view), dict[str, Any](), []
    if pose is None:
        scatter = loose_judging.scatter_of(inspector, planes, view.workers)
        if (exam := scatter.examine(scatter.likeliest(inspector.n_objects))) is None:
            raise ValueError("it shows no object")
        if (
            stray := scatter.strays(exam, 1 / inspector.sensitivity, None)[1]
        ) > inspector.stray_size:
            fields["stray_size"] = stray / _ROOM
            lines.append(f"the size of strays, to {stray / _ROOM:.0f} pixels")
        turn, limits = loose_judging.turn_of(inspector, exam), inspector.pose_limits
        if turn > limits.max_angle:
            fields["pose_limits"] = dataclasses.replace(limits, max_angle=min(turn + 1, 180))
            lines.append(f"the turn, to {min(turn + 1, 180):.0f}°")
    else:
        exam = layout_judging.examine(inspector, planes, pose, view.workers)
    if not exam.present.all():
        raise ValueError("an object is missing from it")
    fields |= _objects(inspector, view, planes, exam, lines)
    if pose and (surround := inspector.surround):
        cells, peak = layout_judging.surround_scores(
            inspector, planes, pose, exam, exam.present, view.workers
        )
        if peak * inspector.sensitivity > 1:
            where = grown(
                np.abs(cells[:, : surround.lowest.shape[2]]) * inspector.sensitivity > _ROOM, 2
            )
            nothing = np.zeros(view.frame.shape[:2], bool)
            seen = ranges.surround_range(surround, view.frame, pose, nothing, exam.exposure)
            low, high = (np.moveaxis(end, 2, 0) for end in ranges.widened(*seen, 2))
            fields["surround"] = dataclasses.replace(
                surround,
                lowest=np.minimum(surround.lowest, np.where(where, low, UNJUDGED)),
                highest=np.maximum(surround.highest, np.where(where, high, -UNJUDGED)),
            )
            pixels = np.count_nonzero(where) * surround.step**2
            lines.append(f"the colours of {pixels} pixels around the objects")
    return fields, lines


def _objects(
    inspector: "PartInspector", view: View, planes: np.ndarray, exam: Examination, lines: list[str]
) -> dict[str, Any]:
    shapes, allowed = inspector.shapes, inspector._limits / inspector.sensitivity
    heat = np.zeros(view.frame.shape[:2], np.float32)
    errors, _ = exam.errors(
        shapes, planes, allowed, view.workers, np.inf, heat, inspector._free_sizes
    )
    over, limits, fields = errors > allowed[exam.kinds], shapes.limits.copy(), {}
    for name, column in (("size_limit", SIZE), ("colour_limit", COLOUR)):
        if over[:, column].any():
            needed = errors[:, column] * over[:, column] * inspector.sensitivity * 1.05
            np.maximum.at(limits[:, column], exam.kinds, needed)
            if getattr(inspector, name) is not None:
                fields[name] = float(needed.max())
            lines.append(f"{name}, to {needed.max():.3g}")
    bent, marked = over[:, :DARK].any(axis=1), over[:, DARK:SIZE].any(axis=1)
    darkest, lightest = shapes.darkest.copy(), shapes.lightest.copy()
    for k, seen in ranges.object_ranges(shapes, planes, exam, marked, whole=True):
        hot = ranges.picture_of(heat, exam.states[k], darkest.shape[1:3]) > _ROOM / 2
        where, kind, (low, high) = grown(hot, 3), exam.kinds[k], ranges.widened(*seen, 2)
        np.minimum(darkest[kind], low, out=darkest[kind], where=where[..., None])
        np.maximum(lightest[kind], high, out=lightest[kind], where=where[..., None])
        lines.append(f"the colours of {np.count_nonzero(where)} pixels, for object {k}")
    slack = _slack(shapes, exam, allowed, bent)
    lines += [f"a stretch of the outline, for object {k}" for k in np.flatnonzero(bent)]
    return fields | {
        "shapes": dataclasses.replace(
            shapes, limits=limits, darkest=darkest, lightest=lightest, slack=slack
        )
    }


def _slack(shapes: Shapes, exam: Examination, allowed: np.ndarray, bent: np.ndarray) -> np.ndarray:
    owners = exam.outlines.owners
    limits, local, broad = (
        _ROOM * allowed[exam.kinds[owners]],
        exam.found[:, LOCAL],
        exam.found[:, BROAD],
    )
    needs = np.column_stack(
        [
            np.maximum(way * local - limits[:, k], way * broad - limits[:, SHAPE])
            for way, k in ((-1, NICK), (1, BURR))
        ]
    )
    more = np.zeros_like(shapes.slack)
    np.maximum.at(more, exam.indices, needs * bent[owners, None])
    neighbours = np.arange(len(more)) + shapes.outlines.links.T
    for _ in range(_NEIGHBOURS):
        more = np.maximum(more, more[neighbours].max(axis=0))
    return shapes.slack + more
