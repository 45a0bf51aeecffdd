"""The features v and e of the eight-pixel ring, at the paper's scale and at wider ones.

Planes hold 8 × the grey level, so that the ring's mean is a whole number in 16 bits.
docs/areas.md defines the wider scales and gives their reasons.
"""

from collections.abc import Iterator

import numpy as np

from fastseg.core.kernels.rows import Rolling, Step
from fastseg.jit.tracing import Memory, Span, index, lanes_of, sweep
from fastseg.jit.vectors import (
    Vec,
    average,
    constant,
    maximum,
    minimum,
    multiply_add,
    sum_of_squares,
    total,
)

RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
LANES = lanes_of(np.int16)

GRAIN_STEP, GRAIN_CAP = 16, 511  # v is averaged in these steps, up to this many: it fits 16 bits
BUSY_CAP = 128  # an outline counts towards busyness no more than fine detail does
BUSY_TAPS = range(-3, 4)
BUSY_E, BUSIEST = 1 / 34, 90  # e is lowered by BUSY_E × busyness², counted up to BUSIEST
SCREEN_V = 800  # the most that halftone dots alone contribute to v
BUSY_V = 20  # and how much more each unit of busyness allows

Features = Iterator[tuple[Span, Vec, Vec]]


def _reaches(scale: int) -> tuple[int, int]:
    """The radius of the descreening box and its ring, and the spacing of the busyness taps."""
    return 2 * (scale - 1), 4 * (scale - 1)


def halo(scale: int) -> int:
    radius, spacing = _reaches(scale)
    return max(1, 2 * radius + spacing * BUSY_TAPS[-1])


def unit(channels: int, scale: int) -> float:
    """Grey stands for three equal channels. At scale 1 the rules' multiplications see to that."""
    return (3 // channels if scale == 1 else 1) / 8


def features(step: Step, channels: int, scale: int) -> Features:
    """v and e along the result row, as float32 that count in `unit`s."""
    return _paper_features(step, channels) if scale == 1 else _wide_features(step, channels, scale)


def _window(plane: Rolling, radius: int) -> dict[int, Memory]:
    return {dy: plane(radius - dy * radius) for dy in (-1, 0, 1)}


def _ring(window: dict[int, Memory], x: Span, radius: int = 1) -> list[Vec]:
    return [window[dy][x + dx * radius] for dy, dx in RING]


def _mean(ring: list[Vec]) -> Vec:
    """Exact, as the levels are multiples of 8."""
    half = len(ring) // 2
    return average(_mean(ring[:half]), _mean(ring[half:])) if half else ring[0]


def _three_channels(value: Vec, channels: int) -> Vec:
    return value * (3 // channels)


def _discrepancy(ring: list[Vec]) -> Vec:
    """The range of the prefix sums of ring − mean.

    That is the last sum's distance below the highest plus its distance above the lowest. Counting
    both up from the least int16 lets saturation clamp them at zero, and the two biases cancel.
    """
    mean = _mean(ring)
    below = above = constant(-0x8000, np.int16)
    for value in ring[:-1]:  # the eighth sum is zero, like the empty one
        below = below.intrinsic("ssub.sat", value - mean)
        above = above.intrinsic("sadd.sat", value - mean)
    return below + above


class _Variance:
    """8v = 8·Σ level² − (Σ level)², sharing each pixel's square among its eight neighbours.

    It takes two sweeps, since a pixel needs the columns on both sides. Two short loops also
    overlap better in the processor than one long chain of dependent steps.
    """

    def __init__(self, step: Step, planes: list[Rolling], reach: int) -> None:
        squares = step.rows(2, np.int32, reach)
        self._oldest, self._middle = squares(0), squares(1)
        self._columns, self._own = (step.rows(1, np.int32, reach)(0) for _ in range(2))
        self._windows = [_window(plane, 1) for plane in planes]
        self._start, self._stop = index(-reach), step.width + reach + 1

    def gather(self) -> Iterator[tuple[Span, Vec]]:
        """The first sweep. It yields the paper's 8e, which costs least while the ring is loaded."""
        self._add_column(Span(self._start - LANES, LANES))
        for x in sweep(self._start, self._stop, LANES):
            # One channel at a time: three rings don't fit the registers.
            rings = (_ring(window, x) for window in self._windows)
            means, ranges = zip(*((_mean(ring), _discrepancy(ring)) for ring in rings), strict=True)
            self._own[x] = self._add_column(x) - sum_of_squares(means)
            yield x, total(ranges)

    def __getitem__(self, x: Span) -> Vec:
        return self._columns[x - 1] + self._own[x] + self._columns[x + 1]

    def _add_column(self, x: Span) -> Vec:
        """Sum the squares down three rows. Return the sum without the ring's own centre."""
        square = sum_of_squares([window[1][x] for window in self._windows]) >> 3
        ends = square + self._oldest[x]
        self._oldest[x], self._columns[x] = square, ends + self._middle[x]
        return ends


def _paper_features(step: Step, channels: int) -> Features:
    variance = _Variance(step, step.unpack(channels, 3, np.int16, shift=3), 0)
    edges = step.rows(1, np.int16)(0)
    for x, edge in variance.gather():
        step.prefetch(x, channels)
        edges[x] = edge
    for x in step.results(lanes_of(np.float32)):
        yield x, variance[x].to(np.float32), edges[x].to(np.float32)


def _wide_features(step: Step, channels: int, scale: int) -> Features:
    radius, spacing = _reaches(scale)
    busy_reach = spacing * BUSY_TAPS[-1]
    planes = step.unpack(channels, 2 * radius + 2, np.int16, shift=3)
    grain_taps = range(-scale - 1, scale + 2)
    grain = _grain_columns(step, planes, grain_taps[-1])
    smooth = _box_means(step, planes, radius, busy_reach + radius)

    edges = step.rows(2 * busy_reach + 2, np.int16, busy_reach)
    busy = step.rows(1, np.uint16, busy_reach)(0)
    newest, middle, oldest = edges(0), edges(busy_reach), edges(2 * busy_reach + 1)
    windows = [_window(plane, radius) for plane in smooth]
    for x in step.columns(LANES, busy_reach):
        step.prefetch(x, channels)
        edge = total([_discrepancy(_ring(rows, x, radius)) for rows in windows])
        newest[x] = edge = _three_channels(edge, channels)
        gained, lost = (minimum(value >> 3, BUSY_CAP) for value in (edge, oldest[x]))
        busy[x] += (gained - lost).to(np.uint16)

    busy_count = len(BUSY_TAPS) * (2 * busy_reach + 1)
    for x in step.results(LANES):
        busy_sum = total(busy[x + tap * spacing] for tap in BUSY_TAPS).to(np.float32)
        grain_sum = total(grain[x + dx] for dx in grain_taps).to(np.float32)
        v = minimum(
            grain_sum * (8 * GRAIN_STEP / len(grain_taps) ** 2),
            multiply_add(busy_sum, 8 * BUSY_V / busy_count, 8 * SCREEN_V),
        )
        crowding = minimum(busy_sum, BUSIEST * busy_count)
        lowering = crowding * (-8 * BUSY_E / busy_count**2)
        yield x, v, maximum(multiply_add(lowering, crowding, middle[x].to(np.float32)), 0)


def _grain_columns(step: Step, planes: list[Rolling], reach: int) -> Memory:
    """The paper's v, summed down each column over the rows within `reach` of the result row."""
    variance = _Variance(step, planes, reach)
    delay = step.halo - 1 - reach
    grains = step.rows(delay + 2 * reach + 2, np.uint16, reach)
    sums = step.rows(1, np.uint16, reach)(0)
    newest, gained, lost = grains(0), grains(delay), grains(delay + 2 * reach + 1)
    for _ in variance.gather():
        pass
    for x in step.columns(LANES, reach):
        steps = _three_channels(variance[x], len(planes)).to(np.uint32) // (8 * GRAIN_STEP)
        newest[x] = minimum(steps, GRAIN_CAP).to(np.uint16)
        sums[x] += gained[x] - lost[x]
    return sums


def _box_means(step: Step, planes: list[Rolling], radius: int, reach: int) -> list[Rolling]:
    """Each plane's mean over a square, rounded to a whole grey level."""
    side = 2 * radius + 1
    sums = [step.rows(1, np.uint16, reach + radius)(0) for _ in planes]
    changes = [(plane(0), plane(side)) for plane in planes]
    for x in step.columns(LANES, reach + radius):
        for column, (gained, lost) in zip(sums, changes, strict=True):
            column[x] += ((gained[x] - lost[x]) >> 3).to(np.uint16)
    means = [step.rows(side, np.int16, reach) for _ in planes]
    newest = [mean(0) for mean in means]
    for x in step.columns(LANES, reach):
        for column, row in zip(sums, newest, strict=True):
            box = total(column[x + dx] for dx in range(-radius, radius + 1))
            row[x] = ((box + side**2 // 2) // side**2).to(np.int16) << 3
    return means
