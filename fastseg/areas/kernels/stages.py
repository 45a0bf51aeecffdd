"""A pipeline over the levels of a pyramid: push one image row in, get one result row out.

A stage is a stack of planes at one level, of which a few rolling rows are kept. It makes its next
row as soon as the rows that it reads exist, so bands and streams are the same thing. Every plane's
border is replicated, and no work is done outside the image.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastseg.jit.subroutines import call_shared
from fastseg.jit.tracing import Memory, Span, count, index, sweep, when
from fastseg.jit.vectors import Vec, clip, maximum

LINE = 64  # bytes in a cache line, and in the widest vector
OVERREAD = 4 * LINE  # bytes by which a load may pass the end of its row
_PAD = 2  # columns replicated on each side


class Planes(NamedTuple):
    """One row of each plane in a stage."""

    first: Memory
    pitch: Vec

    def plane(self, number: Any) -> Memory:
        dtype, margin = self.first.dtype, LINE // self.first.dtype.itemsize
        return self.first.flat(dtype, self.first.shape[0], number * self.pitch, margin)


class Row(NamedTuple):
    """The row being made. Its planes count from the first that belongs to the part at hand."""

    planes: Planes
    width: Vec
    channels: Vec
    settings: Memory

    def columns(self, lanes: int) -> Iterator[Span]:
        return sweep(0, self.width, lanes)


Window = list[Planes]  # the rows that are read, from the top; from a coarser stage, nearest first


class Part(NamedTuple):
    """Some planes of a stage. `fill` takes the `Row`, and a `Window` on each stage that it reads.

    A reach counts rows of the stage that is read, beyond those that lie under the row being made.
    """

    planes: int
    reads: Sequence[tuple["Stage", int]]
    fill: Callable[..., None]


class Stage:
    """Planes at 2 ** `level` image pixels a pixel, made from that level and those beside it."""

    def __init__(
        self, level: int, *parts: Part, dtype: Any = np.uint8, per_channel: bool = False
    ) -> None:
        self.level, self.parts, self.dtype = level, parts, np.dtype(dtype)
        self.planes, self.per_channel = sum(part.planes for part in parts), per_channel
        self.reads = [read for part in parts for read in part.reads]
        # Row y is made when image row (y << level) + delay arrives.
        self.delay: int = max((s.delay + self.lag(s, reach) for s, reach in self.reads), default=0)

    def lag(self, source: "Stage", reach: int) -> int:
        """The image rows from the start of a row to the start of the last that it reads."""
        if source.level > self.level:
            return 1 << self.level
        return reach + self.level - source.level << source.level

    def pitch(self, width: Any) -> Any:
        return ((width >> self.level) * self.dtype.itemsize + 3 * LINE) // LINE * LINE


@dataclass(frozen=True)
class Extent:
    """The image's rows so far, from `top` to before `bottom`, and the columns being worked on."""

    top: Vec
    bottom: Vec
    width: Vec
    channels: Vec


class Pipeline:
    """`last` and every stage that it needs."""

    def __init__(self, last: Stage) -> None:
        self.halo, self.last = last.delay, last
        self._stages = list(_sources_first(last, set()))
        self.grid = 1 << max(stage.level for stage in self._stages)
        self._depths = dict.fromkeys(self._stages, 1)
        self._leads = dict.fromkeys(self._stages, 0)  # image rows needed above the first result
        for stage in reversed(self._stages):
            for source, reach in stage.reads:
                kept = (stage.delay - source.delay >> source.level) + reach + 1
                kept += 2 * (source.level > stage.level)
                self._depths[source] = max(self._depths[source], 1 << (kept - 1).bit_length())
                lead = self._leads[stage] + stage.lag(source, reach)
                self._leads[source] = max(self._leads[source], lead)

    def scratch_bytes(self, width: int) -> int:
        return sum(self._bytes(stage, width) for stage in self._stages) + OVERREAD + LINE

    def _bytes(self, stage: Stage, width: Any) -> Any:
        return self._depths[stage] * stage.planes * stage.pitch(width)

    def push(
        self, scratch: Memory, settings: Memory, extent: Extent, now: Vec, first_result: Vec
    ) -> Iterator[tuple[Stage, Planes]]:
        """Make the rows that are due once image row `now` has arrived.

        The caller fills the stage that reads nothing, and takes `last`: each is yielded in turn.
        """
        starts, start = {}, index(LINE)
        for stage in self._stages:
            starts[stage], start = start, start + self._bytes(stage, extent.width)
        pitches = {stage: stage.pitch(extent.width) for stage in self._stages}

        def planes(stage: Stage, y: Vec) -> Planes:
            pitch = pitches[stage]
            offset = starts[stage] + (y & self._depths[stage] - 1) * stage.planes * pitch
            length = (pitch + OVERREAD - LINE) >> stage.dtype.itemsize // 2
            return Planes(scratch.flat(stage.dtype, length, offset), pitch)

        def window(stage: Stage, y: Vec, source: Stage, reach: int) -> Window:
            if source.level > stage.level:
                rows = [y >> 1, (y >> 1) + 2 * (y & 1) - 1]
            else:
                step = stage.level - source.level
                rows = [(y << step) + dy for dy in range(-reach, reach + step + 1)]
            top, bottom = extent.top >> source.level, extent.bottom - 1 >> source.level
            return [planes(source, clip(row, top, bottom)) for row in rows]

        for stage in self._stages:
            place, size = now - stage.delay, 1 << stage.level
            begin = maximum(extent.top, first_result - self._leads[stage]) & -size
            with when((place & size - 1 == 0) & (place >= begin) & (place < extent.bottom)):
                y, width = place >> stage.level, extent.width + size - 1 >> stage.level
                own, done = planes(stage, y), 0
                windows = {read: window(stage, y, *read) for read in dict.fromkeys(stage.reads)}
                for part in stage.parts:
                    row = Row(Planes(own.plane(done), own.pitch), width, extent.channels, settings)
                    part.fill(row, *(windows[read] for read in part.reads))
                    done += part.planes
                if stage is self.last or not stage.reads:
                    yield stage, own
                if stage is not self.last:
                    how_many = extent.channels if stage.per_channel else index(stage.planes)
                    call_shared((_pad, stage.dtype), _pad, own, how_many, width)


def _sources_first(stage: Stage, seen: set[Stage]) -> Iterator[Stage]:
    seen.add(stage)
    for source, _ in stage.reads:
        if source not in seen:
            yield from _sources_first(source, seen)
    yield stage


def _pad(planes: Planes, how_many: Vec, width: Vec) -> None:
    for number in count(0, how_many):
        row = planes.plane(number)
        row[Span(index(-_PAD), _PAD)], row[Span(width, _PAD)] = row[0], row[width - 1]
