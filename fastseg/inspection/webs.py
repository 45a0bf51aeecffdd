"""An endless image that arrives in strips, and the reports along it."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import as_frame, check_channels
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import Box, Defect, Report, verdict

_GAP = 8  # pixels: defects this near to a seam, and to each other along it, are one


class Web:
    """The rows that are still needed. Strips are read only when their rows are asked for."""

    def __init__(self, strips: Iterable[ArrayLike], channels: int) -> None:
        self._strips, self._channels = iter(strips), channels
        self._buffer, self._first = np.empty((0, 0, channels), np.uint8), 0
        self._needed = 0
        self.length = 0  # the rows that have arrived
        self.ended = False

    def rows(self, start: int, stop: int) -> np.ndarray:
        """(rows, W, channels), fewer where the web ends. It is valid until the next call."""
        while self.length < stop and not self.ended:
            try:
                strip = next(self._strips)
            except StopIteration:
                self.ended = True
            else:
                self._add(as_frame(strip, allow_empty=True)[..., :3])
        return self._buffer[start - self._first : max(min(stop, self.length) - self._first, 0)]

    def forget(self, row: int) -> None:
        """No row before this one will be asked for again."""
        self._needed = max(self._needed, min(row, self.length))

    def _add(self, strip: np.ndarray) -> None:
        if not strip.size:
            return
        check_channels(strip, self._channels)
        if self.length and strip.shape[1] != self._buffer.shape[1]:
            widths = strip.shape[1], self._buffer.shape[1]
            raise ValueError("a strip is {} pixels wide, after {} before".format(*widths))
        if self.length - self._first + len(strip) > len(self._buffer):
            kept = self._buffer[self._needed - self._first : self.length - self._first]
            if 3 * (len(kept) + len(strip)) > 2 * len(self._buffer):
                self._buffer = np.empty((2 * (len(kept) + len(strip)), *strip.shape[1:]), np.uint8)
            if len(kept):
                self._buffer[: len(kept)] = kept
            self._first = self._needed
        self._buffer[self.length - self._first :][: len(strip)] = strip
        self.length += len(strip)


def on_web(report: Report, top: int, rows: tuple[int, int]) -> Report:
    """The report of a window that starts at row `top`, as that of these `rows` of the web."""

    def moved(items: tuple) -> tuple:
        return tuple(
            dataclasses.replace(
                item,
                bbox=(item.bbox[0] + top, item.bbox[1], item.bbox[2] + top, item.bbox[3]),
                centroid=(item.centroid[0] + top, item.centroid[1]),
            )
            for item in items
        )

    if pose := report.pose:
        matrix = pose.matrix + np.outer((top, 0, 0), pose.matrix[2])
        pose = dataclasses.replace(pose, shift=(pose.shift[0] + top, pose.shift[1]), matrix=matrix)
    defects, objects = moved(report.defects), moved(report.objects)
    return dataclasses.replace(report, defects=defects, objects=objects, pose=pose, rows=rows)


def joined(sections: Iterable[Report]) -> Iterator[Report]:
    """The reports of adjoining rows, with each defect listed once: in the section where it ends.

    A section that it only runs through is still a reject. Only a report with a defect at its end
    waits for the next.
    """
    waiting: Report | None = None
    for report in sections:
        if waiting is not None:
            waiting, report = _across_seam(waiting, report)
            yield waiting
        assert report.rows
        open_ended = any(defect.bbox[2] > report.rows[1] - _GAP for defect in report.defects)
        waiting = report if open_ended else None
        if waiting is None:
            yield report
    if waiting is not None:
        yield waiting


def _across_seam(before: Report, after: Report) -> tuple[Report, Report]:
    ended, later = [], list(after.defects)
    for defect in before.defects:
        if not any(_touch(defect.bbox, other.bbox) for other in after.defects):
            ended.append(defect)
            continue
        parts = [other for other in later if _touch(defect.bbox, other.bbox)]
        later = [other for other in later if other not in parts] + [_union([defect, *parts])]
    if len(ended) == len(before.defects):
        return before, after
    runs_on = Reason(Cause.CONTINUED, "a defect runs on into the next rows")
    return _with_defects(before, ended, runs_on), _with_defects(after, later)


def _touch(a: Box, b: Box) -> bool:
    return all(a[k] - _GAP < b[k + 2] and b[k] - _GAP < a[k + 2] for k in (0, 1))


def _union(parts: list[Defect]) -> Defect:
    tops, lefts, bottoms, rights = zip(*(part.bbox for part in parts), strict=True)
    sizes = [part.size for part in parts]
    row, column = np.average([part.centroid for part in parts], 0, np.maximum(sizes, 1)).tolist()
    return dataclasses.replace(
        max(parts, key=lambda part: part.severity),
        bbox=(min(tops), min(lefts), max(bottoms), max(rights)),
        centroid=(row, column),
        size=sum(sizes),
    )


def _with_defects(report: Report, defects: list[Defect], *more: Reason) -> Report:
    counts = verdict(0, report.defects).reasons
    others = [reason for reason in report.reasons if reason not in counts]
    new = verdict(report.score, defects, reasons=[*others, *more])
    return dataclasses.replace(report, score=new.score, defects=new.defects, reasons=new.reasons)
