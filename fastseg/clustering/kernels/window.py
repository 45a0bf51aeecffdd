"""The window features MGL and DMGL (Merzougui et al.), alone or fused with labelling."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastseg.clustering.kernels import nearest
from fastseg.core.kernels.rows import Results, Rolling, RowKernel, Step
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, when
from fastseg.jit.vectors import Vec, constant, maximum, minimum, weave, where

LANES = lanes_of(np.uint8)


class Window(NamedTuple):
    """For each channel: the pixels' own levels, their MGL and their window's maximum."""

    x: Span
    own: list[Vec]
    level: list[Vec]
    peak: list[Vec]

    @property
    def rises(self) -> list[Vec]:
        return [peak - level for peak, level in zip(self.peak, self.level, strict=True)]

    @property
    def dmgl(self) -> Vec:
        """The largest over the channels."""
        return functools.reduce(maximum, self.rises)


def _sorted(a: Vec, b: Vec, c: Vec) -> tuple[Vec, Vec, Vec]:
    low, high = minimum(a, b), maximum(a, b)
    return minimum(low, c), maximum(low, minimum(high, c)), maximum(high, c)


def _median_3x3(step: Step, channels: int, settings: Memory) -> Iterator[Window]:
    """With each row sorted, the median is that of the top low, middle middle and bottom high."""
    planes = [[plane(age) for age in range(3)] for plane in step.unpack(channels, 3, np.uint8)]
    for x in step.results(LANES):
        window = Window(x, [], [], [])
        for rows in planes:
            triples = (_sorted(row[x - 1], row[x], row[x + 1]) for row in rows)
            lows, middles, highs = (_sorted(*rank) for rank in zip(*triples, strict=True))
            window.own.append(rows[1][x])
            window.level.append(_sorted(lows[2], middles[1], highs[0])[1])
            window.peak.append(highs[2])
        yield window


def _offsets(halo: Any) -> Iterable[Any]:
    return range(-halo, halo + 1) if isinstance(halo, int) else count(-halo, halo + 1)


def _zeros(dtype: Any) -> Vec:
    return constant([0] * LANES, dtype)


def _sum_and_peak(pairs: Iterable[tuple[Vec, Vec]], dtype: Any) -> tuple[Vec, Vec]:
    running, highest = Variable(_zeros(dtype)), Variable(_zeros(np.uint8))
    for term, level in pairs:
        running.value += term.to(dtype)
        highest.value = maximum(highest.value, level)
    return running.value, highest.value


def _median(plane: Rolling, x: Span, halo: Any) -> Vec:
    """Settle the median bit by bit, by counting the levels that lie below a trial value."""
    median, rank = Variable(_zeros(np.uint8)), (2 * halo * (halo + 1)).to(np.uint16)
    for bit in count(0, 8):
        trial = median.value | constant(128, np.uint8) >> bit.to(np.uint8)
        lower = Variable(_zeros(np.uint16))
        for dy in _offsets(halo):
            row = plane(halo - dy)
            for dx in _offsets(halo):
                lower.value += (row[x + dx] < trial).to(np.uint16)
        median.value = where(lower.value <= rank, trial, median.value)
    return median.value


def _any_window(step: Step, channels: int, settings: Memory) -> Iterator[Window]:
    halo, planes = step.halo, step.unpack(channels, None, np.uint8)
    fixed = isinstance(halo, int)
    columns = [(step.rows(1, np.uint16, halo)(0), step.rows(1, np.uint8, halo)(0)) for _ in planes]
    area = constant((2 * halo + 1) * (2 * halo + 1), np.int64).to(np.float32)
    with when(step.complete):
        for plane, (sums, peaks) in zip(planes, columns, strict=True):
            for x in step.columns(LANES, halo):
                levels = ((plane(halo - dy)[x],) * 2 for dy in _offsets(halo))
                sums[x], peaks[x] = _sum_and_peak(levels, np.uint16)
        for x in step.results(LANES):
            window = Window(x, [], [], [])
            for plane, (sums, peaks) in zip(planes, columns, strict=True):
                pairs = ((sums[x + dx], peaks[x + dx]) for dx in _offsets(halo))
                box, peak = _sum_and_peak(pairs, np.uint16 if fixed else np.int32)
                level = Variable(box.to(np.float32) / area)
                if not fixed:
                    with when(settings[nearest.USE_MEDIAN] > 0):
                        level.value = _median(plane, x, halo).to(np.float32)
                window.own.append(plane(halo)[x].to(np.float32))
                window.level.append(level.value)
                window.peak.append(peak.to(np.float32))
            yield window


def _build(result: str, channels: int, shape: str) -> RowKernel:
    windows = _median_3x3 if shape == "median_3" else _any_window
    feature_type = "uint8" if shape == "median_3" else "float32"

    def segment_row(step: Step, settings: Memory) -> Results:
        if result == "labels":
            labeller = nearest.Labeller(step, settings, channels, feature_type)
            for window in windows(step, channels, settings):
                labeller.keep(window.x, window.own, window.level, window.dmgl)
            yield from labeller.labels()
            return
        for window in windows(step, channels, settings):
            step.prefetch(window.x, channels)
            if result == "points":
                yield window.x, weave([*window.level, window.dmgl])
                continue
            lanes = lanes_of(np.float32)
            for start in range(0, LANES, lanes):
                level, rise = (
                    [plane.pick(range(start, start + lanes)).to(np.float32) for plane in feature]
                    for feature in (window.level, window.rises)
                )
                values = [value for pair in zip(level, rise, strict=True) for value in pair]
                yield Span(window.x.start + start, lanes), weave(values)

    name, halo = f"window_{result}_{channels}_channel_{shape}", None if shape == "any" else 1
    dtype, depth = {
        "labels": ("uint8", 1),
        "points": (feature_type, channels + 1),
        "features": ("float32", 2 * channels),
    }[result]
    return RowKernel(name, segment_row, halo, dtype, depth)


_KERNELS = {
    (result, channels, shape): _build(result, channels, shape)
    for result in ("labels", "points", "features")
    for channels in (1, 3)
    for shape in ("median_3", "mean_3", "any")
}


@functools.cache
def window_kernel(result: str, channels: int, window: int, statistic: str) -> RowKernel:
    if window == 3:
        return _KERNELS[result, channels, f"{statistic}_3"]
    return _KERNELS[result, channels, "any"].with_halo(window // 2)
