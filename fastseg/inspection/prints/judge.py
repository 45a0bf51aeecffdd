"""Judging one product against a golden print and its limits."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastseg.inspection.inspector import View
from fastseg.inspection.prints.comparison import Comparer, Comparison
from fastseg.inspection.prints.criteria import CriterionLimits, Gauge, reason_for
from fastseg.inspection.prints.defects import Groups
from fastseg.inspection.prints.kernels.defects import FLAGGED, SIZE
from fastseg.inspection.prints.kernels.residual import GAIN
from fastseg.inspection.prints.levelling import Levelling, Levels
from fastseg.inspection.prints.limits import AT_LIMIT, factors_of
from fastseg.inspection.prints.outlines import DUST
from fastseg.inspection.prints.planes import as_planes
from fastseg.inspection.prints.variable import Zone, worst_of
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import (
    MAX_DEFECTS,
    Criterion,
    Defect,
    Report,
    boxes_around,
    unjudged,
    verdict,
)
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

_FLOOD, _MOST = 0.2, 0.75  # of the compared pixels
_BLANK = 0.1  # of the taught contrast
_UNLIKE = 0.5  # the correlation below which a flood over most of the print has another cause
_SPECKS = AT_LIMIT // 2  # the excess at which a speck is measured, whatever the sensitivity


class Settings(NamedTuple):
    """See `PrintInspector`."""

    sensitivity: float
    min_sizes: tuple[int, ...]
    levelling: Levelling
    criterion_limits: CriterionLimits
    zone_ranges: np.ndarray


class Judge:
    """`areas` and `limits` are those of the whole golden image, as are the zones' boxes."""

    def __init__(
        self,
        comparer: Comparer,
        gauge: Gauge,
        zones: Sequence[Zone],
        areas: np.ndarray,
        limits: np.ndarray,
        settings: Settings,
    ) -> None:
        self.comparer, self.gauge, self.zones, self.settings = comparer, gauge, zones, settings
        self._areas = as_planes(areas[comparer.box][None])[0]
        self.set_limits(limits)
        self._pixels = np.count_nonzero(comparer.compared)

    def set_limits(self, limits: np.ndarray) -> None:
        self._factors = factors_of(limits[:, *self.comparer.box], self.comparer.compared)

    def report(
        self,
        view: View,
        pose: Pose,
        heat_map: bool,
        confine: Callable[[Comparison], None] | None = None,
    ) -> Report:
        """On a web, `confine` takes the excess out of the rows that other reports cover."""
        settings = self.settings
        with self.comparer.compare(view, pose.matrix, settings.levelling) as comparison:
            levels = comparison.levels
            if failure := _failure(levels, settings.levelling):
                return unjudged(failure)
            self.weigh(comparison, view.workers)
            if confine:
                confine(comparison)
            score, defects, reasons = self._defects(comparison, view.frame.shape)
            heat = self._heat(comparison) if heat_map else None
            zones = list(self._variable_data(comparison, pose, view.frame.shape))
            for zone, defect in zones:
                score = max(score, defect.severity)
                defects += [defect] * (defect.severity > 1)
                if heat is not None:
                    heat[zone.slices(self.comparer.corner)][zone.inside] = defect.severity
            readings = self.gauge.read(comparison)
        criteria = settings.criterion_limits.applied(readings, settings.sensitivity)
        worst = {each.name: each for each in sorted(criteria, key=_share)}.values()
        reasons += [reason_for(each) for each in worst if _share(each) > 1]
        failures = []
        if len(zones) < len(self.zones) and not confine:
            failures = [Reason(Cause.CUT_OFF, "variable data is cut off by the frame")]
        if heat is not None:
            heat = projected(heat, Pose(matrix=comparison.alignment.matrix), view.frame.shape)
        return verdict(
            max(score, *map(_share, worst)),
            defects,
            failures,
            reasons,
            judged=comparison.share,
            heat_map=heat,
            criteria=tuple(criteria),
            gain=tuple(levels.terms[:, GAIN].tolist()),
        )

    def weigh(self, comparison: Comparison, workers: int | None) -> None:
        """Fill the comparison's excess, less that of specks below the minimum size."""
        comparison.residual.weigh(self._factors, comparison.work.excess, workers)
        if comparison.ragged and (outlines := self.comparer.outlines):
            outlines.discount(comparison.work.excess[0], comparison.residual.peaks)
        specks = comparison.ragged or max(self.settings.min_sizes) > 1
        if specks and comparison.residual.peaks.max() > _SPECKS:
            self._erase_specks(comparison)

    def _defects(
        self, comparison: Comparison, shape: tuple[int, ...]
    ) -> tuple[float, list[Defect], list[Reason]]:
        """The score of the pixels, the worst defects, and a reason if those are too many."""
        sensitivity, peaks = self.settings.sensitivity, comparison.residual.peaks
        peak, threshold = int(peaks.max()), int(AT_LIMIT / sensitivity)
        score = peak / AT_LIMIT * sensitivity
        if peak <= threshold:
            return score, [], []
        groups = Groups(comparison, self._areas, threshold)
        flagged = groups.table[:, FLAGGED].sum()
        reasons = []
        if flagged > _MOST * self._pixels and comparison.levels.likeness < _UNLIKE:
            reasons = [Reason(Cause.WRONG_PRODUCT, "wrong product, or alignment failed")]
        elif flagged > _FLOOD * self._pixels or len(groups.table) > MAX_DEFECTS:
            reasons = [Reason(Cause.FLOOD, "a flood of defects")]
        return score, groups.worst(sensitivity, shape), reasons

    def _erase_specks(self, comparison: Comparison) -> None:
        groups = Groups(comparison, self._areas, _SPECKS)
        least = np.take(self.settings.min_sizes, groups.areas)
        if comparison.ragged and (outlines := self.comparer.outlines):
            least = np.maximum(least, DUST * outlines.is_bold(*groups.corners.T))
        groups.erase(groups.table[:, SIZE] < least)

    def _variable_data(
        self, comparison: Comparison, pose: Pose, shape: tuple[int, ...]
    ) -> Iterator[tuple[Zone, Defect]]:
        """Each zone in view, as a defect whose severity may be below 1."""
        for zone, taught in zip(self.zones, self.settings.zone_ranges, strict=True):
            if (measures := zone.measure(comparison, self.comparer.corner)) is not None:
                score, kind = worst_of(measures, taught)
                top, left, bottom, right = zone.box
                corners = [(y, x) for y in (top, bottom - 1) for x in (left, right - 1)]
                points = pose.to_frame(corners)
                (box,), centroid = boxes_around(points[None], shape), tuple(points.mean(0).tolist())
                yield (
                    zone,
                    Defect(box, centroid, zone.size, kind, score * self.settings.sensitivity),
                )

    def _heat(self, comparison: Comparison) -> np.ndarray:
        height, width = self.comparer.shape
        excess = comparison.work.excess[0, :height, :width]
        return excess * np.float32(self.settings.sensitivity / AT_LIMIT)


def _failure(levels: Levels, limits: Levelling) -> Reason | None:
    """Why a frame can't be judged."""
    if not levels.seen:
        return Reason(Cause.CUT_OFF, "none of the print is in view")
    if levels.contrast < _BLANK:
        return Reason(Cause.BLANK, "the frame is blank")
    if not limits.darkest <= levels.brightness <= limits.brightest:
        text = f"the frame's brightness is {levels.brightness:.0%} of the taught"
        return Reason(Cause.EXPOSURE, text)
    return None


def _share(criterion: Criterion) -> float:
    return abs(criterion.value) / criterion.limit
