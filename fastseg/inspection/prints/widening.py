"""Widening a print's limits just enough for one frame to pass."""

from typing import Any

import numpy as np

from fastseg.imaging.filters import dilated
from fastseg.imaging.regions import Components
from fastseg.inspection.inspector import View
from fastseg.inspection.prints.comparison import Comparison
from fastseg.inspection.prints.judge import Judge
from fastseg.inspection.prints.limits import AT_LIMIT, SUMS_PER_STEP
from fastseg.inspection.prints.variable import worst_of
from fastseg.locating.pose import Pose

# The next photograph of the same sheet has other noise, and is aligned a little differently.
_MARGIN, _REACH = 1.25, 2
_LIGHT_MARGIN = 1.1
_PLACES_NAMED = 3


def widened(
    judge: Judge, limits: np.ndarray, view: View, pose: Pose
) -> tuple[dict[str, Any], list[str]]:
    """The fields of a `PrintInspector` that must change, and a line on each."""
    settings, comparer = judge.settings, judge.comparer
    changes: dict[str, Any] = {}
    notes, levelling = [], settings.levelling
    with comparer.compare(view, pose.matrix, levelling.widest()) as comparison:
        wanted = levelling.around(comparison.levels, _LIGHT_MARGIN)
    if levelling.around(comparison.levels, 1) != levelling:
        changes["levelling"] = levelling = wanted
        notes.append(f"levelling, to {levelling}")

    with comparer.compare(view, pose.matrix, levelling) as comparison:
        margin = _MARGIN * settings.sensitivity
        readings = judge.gauge.read(comparison)
        over = [
            r for r in readings if settings.criterion_limits.share(r) * settings.sensitivity > 1
        ]
        if over:
            changes["criterion_limits"] = settings.criterion_limits.around(over, margin)
            notes.append(f"limits, to {changes['criterion_limits']}")

        ranges = settings.zone_ranges.copy()
        for zone, taught in zip(judge.zones, ranges, strict=True):
            measures = zone.measure(comparison, comparer.corner)
            if measures is not None and worst_of(measures, taught)[0] * settings.sensitivity > 1:
                taught[:] = np.minimum(taught[0], measures), np.maximum(taught[1], measures)
                changes["zone_ranges"] = ranges
                notes.append(f"the variable data at {zone}")

        judge.weigh(comparison, view.workers)
        if comparison.residual.peaks.max() * settings.sensitivity > AT_LIMIT:
            changes["limits"] = limits = limits.copy()
            notes.append(_raise_limits(judge, comparison, limits[:, *comparer.box], view.workers))
    return changes, notes


def _raise_limits(
    judge: Judge, comparison: Comparison, limits: np.ndarray, workers: int | None
) -> str:
    """Around what is over its limit or nearly so, in place. Return where."""
    (height, width), sensitivity = judge.comparer.shape, judge.settings.sensitivity
    over = comparison.work.excess[0, :height, :width] > AT_LIMIT / (_MARGIN * sensitivity)
    near = dilated(over, 2 * _REACH)
    sums = dilated(comparison.residual.sums(workers)[..., :width], _REACH)[:, near]
    needed = np.ceil(sums / SUMS_PER_STEP[:, 0] * (_MARGIN * sensitivity))
    limits[:, near] = np.maximum(limits[:, near], np.minimum(needed, 0xFFFF))
    table = Components(near).table
    largest = table["centroid"][np.argsort(-table["size"])[:_PLACES_NAMED]] + judge.comparer.corner
    places = "; ".join(f"row {row:.0f}, column {column:.0f}" for row, column in largest)
    others = len(table["size"]) - len(largest)
    more = f"; and {others} more" * (others > 0)
    return f"the limits of {np.count_nonzero(near):,} pixels, near {places}{more}"
