"""Following a repeating print along an endless web."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fastseg.areas.classifier import Area
from fastseg.inspection.prints.comparison import RIM, Comparison
from fastseg.inspection.prints.judge import Judge
from fastseg.inspection.prints.limits import TOLERANCES, area_limits
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import Report, failed, unjudged
from fastseg.inspection.webs import Web, on_web
from fastseg.locating.pose import Pose, inverse

if TYPE_CHECKING:
    from fastseg.inspection.prints.inspector import PrintInspector

_SLACK = 2.0  # rows by which two measurements of one length may differ
_OVERLAP = 14  # rows: as far as a shape reaches, and a repeat may lie from its place
_SEAM = 10  # rows on each side of a seam whose limits depend on the other side
_ALONG = 20.0  # degrees: a print that is turned further doesn't run along the web
_DRIFT = 0.1  # of a repeat: how far from where it was expected the next one is sought
_WIDEST_GAP = 0.5  # of a repeat: more than this between two is a missing one


class Repeats:
    """The reports of one web, a repeat at a time. Together they cover each row once.

    Matrices here take the golden image to the web, whose rows count from its start.
    """

    def __init__(self, inspector: "PrintInspector", web: Web, workers: int | None) -> None:
        assert inspector.locator
        self._inspector, self._locator = inspector, inspector.locator
        self._web, self._workers = web, workers
        self._height, self._width = inspector.areas.shape
        self._lead = 0  # the rows by which the judge's golden image runs on at each end
        self._margin = 2 * _OVERLAP + round(_DRIFT * self._height)
        self._period = 0.0  # in the golden image's rows, once it is known

    def __iter__(self) -> Iterator[Report]:
        done, expected = 0, None
        while len(self._web.rows(done, done + 1)):
            matrix = None if expected is None else self._near(expected)
            if matrix is None or self._top(matrix) > done + _OVERLAP:
                matrix = self._acquired(done, expected if matrix is None else matrix)
            if matrix is None:
                end = done + len(self._web.rows(done, done + self._height))
                absent = unjudged(
                    Reason(Cause.NOT_FOUND, "the print was not found running along the web")
                )
                yield dataclasses.replace(absent, rows=(done, end))
            else:
                first = self._close_gap(matrix, done) if expected is not None else done
                expected = _lowered(matrix, self._pitch(matrix))
                end = max(round(self._top(expected)), done + 1)
                end = done + len(self._web.rows(done, end))
                yield self._report(matrix, first, done, end)
            done = end
            self._web.forget(done - 2 * self._height - self._margin)

    def _top(self, matrix: np.ndarray) -> float:
        """The row at which a repeat starts, in the middle of the web."""
        return float(Pose(matrix=matrix).to_frame((0, self._width / 2))[0])

    def _close_gap(self, matrix: np.ndarray, done: int) -> int:
        """The first row to judge. A repeat may start in what was taken for the gap before it."""
        early = done - self._top(matrix)
        if self._period <= self._height or early <= _SLACK:
            return done
        period = self._period * (1 - early / self._pitch(matrix))
        self._period = period if period > self._height + _SLACK else self._height
        self._lead = 0
        return max(round(done - early), 0)

    def _pitch(self, matrix: np.ndarray) -> float:
        """The rows of the web from this repeat to the next."""
        length = self._top(_moved(matrix, self._height)) - self._top(matrix)
        return length * self._period / self._height

    def _found(self, start: int, stop: int) -> list[np.ndarray]:
        """The repeats that lie nearly whole within some rows, first to last."""
        start = max(start, 0)
        window = self._web.rows(start, stop)
        if len(window) < self._height / 2:
            return []
        with self._inspector._view(window, self._workers) as view:
            poses = [
                pose
                for pose in self._inspector._products(view)
                if pose and abs(pose.angle) < _ALONG
            ]
        cuts = [self._locator.cut(pose, window.shape) for pose in poses]
        most = max(min(cuts, default=0), 0.2)
        whole = (pose for pose, cut in zip(poses, cuts, strict=True) if cut <= most)
        return sorted((_lowered(pose.matrix, start) for pose in whole), key=self._top)

    def _near(self, expected: np.ndarray) -> np.ndarray | None:
        top = self._top(expected)
        bottom = self._top(_moved(expected, self._height))
        found = self._found(round(top) - self._margin, round(bottom) + self._margin)
        if self._web.length < bottom - _OVERLAP:  # too little is left to find it by
            return expected
        nearest = min(found, key=lambda matrix: abs(self._top(matrix) - top), default=None)
        return None if nearest is None or abs(self._top(nearest) - top) > self._margin else nearest

    def _acquired(self, done: int, expected: np.ndarray | None) -> np.ndarray | None:
        """The repeat that holds the row `done`, counted back from the next that can be found."""
        found = self._found(done - _OVERLAP, done + 3 * self._height + self._margin)
        if not found:
            return expected
        if not self._period:
            self._period = self._period_of(found)
        matrix = found[0]
        pitch = self._pitch(matrix)
        skipped = max(math.ceil((self._top(matrix) - done - _SLACK) / pitch), 0)
        return _lowered(matrix, -pitch * skipped)

    def _period_of(self, found: list[np.ndarray]) -> float:
        """The good image shows one repeat exactly, or most of one, or more than one."""
        period = np.inf
        if len(found) > 1:
            second = Pose(matrix=found[1]).to_frame((0, self._width / 2))
            period = Pose(matrix=inverse(found[0])).to_frame(second)[0]
        if abs(period - self._height) <= _SLACK:
            return self._height
        if period > self._height and (own := _own_period(self._inspector.golden)):
            return own
        fits = self._height / 2 <= period <= self._height * (1 + _WIDEST_GAP)
        return float(period) if fits else self._height

    def _endless_judge(self) -> Judge:
        """For a golden image that runs on into the repeats before it and after it."""
        model, period, lead = self._inspector, round(self._period), self._lead
        rows = np.arange(-lead, max(period, self._height) + lead)
        rim = RIM * (period <= self._height - 2 * RIM)  # an overlap shows those rows better
        rows += period * (rows < rim) - period * (rows >= self._height - rim)
        shown = (rows >= 0) & (rows < self._height)
        rows = rows.clip(0, self._height - 1)
        golden, limits = model.golden[rows], model.limits[:, rows]
        areas = model.areas[rows.clip(RIM, self._height - RIM - 1)] * shown[:, None]
        if period > self._height:  # what lies in the gap is unknown, and slips into the rim
            areas = model.areas[rows] * shown[:, None]
        spots = [TOLERANCES[area].spot for area in Area]
        for seam in np.flatnonzero(np.diff(rows) < 0) + 1:
            strip = np.s_[max(seam - 2 * _SEAM, 0) : seam + 2 * _SEAM]
            needed = area_limits(golden[strip], areas[strip], spots, model.thresholded, 1)
            near = np.abs(np.arange(len(rows))[strip] - seam) <= _SEAM
            limits[:, strip] = np.maximum(limits[:, strip], needed * near[:, None])
        variable = None if model.variable is None else model.variable[rows]
        return model._judge_for(golden, areas, limits, variable, lead)

    def _report(self, matrix: np.ndarray, first: int, done: int, end: int) -> Report:
        """Of the rows from `done` to `end`, and of any before them from the `first`."""
        # A turned repeat reaches into its neighbours' rows at the web's sides.
        slant = min(abs(matrix[0, 1]) * self._width / 2, self._height / 2 - _OVERLAP)
        if _OVERLAP + slant > self._lead + 2:
            self._lead = _OVERLAP + max(round(1.5 * slant), 0)
            self._judge = self._endless_judge()
        start = max(first - self._margin - 2 * self._lead, 0)
        window = self._web.rows(start, end + self._margin + 2 * self._lead)
        matrix = _lowered(matrix, -start)
        pose, longer = self._locator.pose_of(matrix), Pose(matrix=_moved(matrix, -self._lead))
        # Only the web's sides can cut a repeat off.
        cut = self._locator.cut(
            Pose(matrix=_lowered(matrix, 4 * self._height)), (2**30, window.shape[1])
        )
        confine = functools.partial(_confine, first=first - start, stop=end - start)
        with self._inspector._view(window, self._workers) as view:
            report = self._judge.report(view, longer, False, confine)
        report = failed(report, self._inspector.pose_limits.broken_by(pose, cut))
        share = min(self._height / self._period, 1) * (1 - cut) * (report.judged > 0)
        return on_web(
            dataclasses.replace(report, pose=pose, judged=float(share)), start, (done, end)
        )


def _moved(matrix: np.ndarray, rows: float) -> np.ndarray:
    """The same pose for a print that lies so many of its own rows further on."""
    moved = matrix.copy()
    moved[:, 2] += rows * matrix[:, 0]
    return moved


def _lowered(matrix: np.ndarray, rows: float) -> np.ndarray:
    """The same pose in an image that starts so many rows earlier."""
    return matrix + np.outer((rows, 0, 0), matrix[2])


def _confine(comparison: Comparison, first: int, stop: int) -> None:
    """Keep the excess of the frame's rows from `first` to `stop`, and of one more each way."""
    peaks, pose = comparison.residual.peaks, Pose(matrix=comparison.alignment.matrix)
    excess = comparison.work.excess[0, : len(peaks)]
    (a, b, c), _, (d, e, f) = pose.matrix.tolist()
    x = np.arange(excess.shape[1])
    low, high = (
        (row * (e * x + f) - b * x - c) / (a - row * d) for row in (first - 1.5, stop + 0.5)
    )
    y = np.arange(len(peaks))
    cut = np.flatnonzero((y < low.max()) | (y > high.min()))
    excess[cut] *= (cut[:, None] >= low) & (cut[:, None] <= high)
    peaks[cut] = excess[cut].max(axis=1)


def _own_period(golden: np.ndarray) -> int:
    """A long shift down under which an image matches itself, with detail in the overlap, or 0."""
    small = Image.fromarray(golden[RIM:-RIM, :, golden.shape[2] // 2])
    rows = np.asarray(small.resize((32, small.height), Image.Resampling.BOX), np.float32)
    misses = {}
    for lag in range(len(rows) // 2, len(rows) - 16):
        detail = rows[lag:].std(axis=0).mean()
        if detail > 4:
            misses[lag] = float(np.abs(rows[lag:] - rows[:-lag]).mean() / detail)
    best = min(misses, key=misses.__getitem__, default=0)
    return best if best and misses[best] < 0.2 else 0
