"""The match between a classifier and a binned reference (Bauer et al., equation 9).

`bins` has the rows below, padded with weightless columns to whole vectors. Weights sum to 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastseg.areas.kernels.rules import degrees, ramp
from fastseg.jit.compiler import FLOAT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum, minimum, total, where

V, E, WEIGHT, TARGETS = range(4)
LANES = lanes_of(np.float64)
MAX_STEP = 255  # one gene's reach in a table of candidates


def _filled(value: float) -> Vec:
    return constant([value] * LANES, np.float64)


def _ramp(x: Vec, start: Vec, stop: Vec) -> Vec:
    return ramp(x - start, 0.0, maximum(stop - start, 1e-300))


def _misses(bins: Memory, i: Any, memberships: Sequence[Any]) -> list[Vec]:
    return [degree - bins[TARGETS + k, i] for k, degree in enumerate(memberships)]


def _dot(a: Sequence[Any], b: Sequence[Any]) -> Vec:
    return total(constant(x, np.float64) * y for x, y in zip(a, b, strict=True))


def _error(bins: Memory, columns: Any, points: list[Vec]) -> Vec:
    error = Variable(_filled(0))
    for i in columns:
        features = bins[V, i], bins[V, i], bins[E, i]
        ramps = (_ramp(x, *points[2 * k : 2 * k + 2]) for k, x in enumerate(features))
        misses = _misses(bins, i, degrees(*ramps))
        error.value += bins[WEIGHT, i] * _dot(misses, misses)
    return error.value


def _per_cent(error: Vec) -> Vec:
    return 50 * (2 - error)


@traced(FLOAT)
def match_one(bins: Memory, points: Memory) -> Vec:
    """The match of the six breakpoints in the first column, with a bin in each vector lane."""
    columns = sweep(0, bins.shape[1], LANES)
    return _per_cent(_error(bins, columns, [points[k, 0] for k in range(6)]).fold())


@traced()
def match_many(bins: Memory, points: Memory, size: Vec, out: Memory) -> None:
    """The match of each column of breakpoints, with an individual in each vector lane."""
    for x in sweep(0, size, LANES):
        columns = count(0, bins.shape[1])
        out[x] = _per_cent(_error(bins, columns, [points[k, x] for k in range(6)]))


class _Side:
    """The extra error of moving bins a fraction x from "v is medium" towards low or high.

    It is x·linear + x²·square. On a ramp x is linear in v, so five prefix sums over the candidates
    give a whole ramp's error at once.
    """

    def __init__(self, work: Memory, first_row: int) -> None:
        self._work, self._first_row = work, first_row
        self._sums = [Variable(_filled(0)) for _ in range(5)]

    def add(self, weight: Vec, v: Vec, misses: list[Vec], direction: list[Any]) -> None:
        linear, square = 2 * weight * _dot(direction, misses), weight * _dot(direction, direction)
        terms = linear, linear * v, square, square * v, square * v * v
        for running, term in zip(self._sums, terms, strict=True):
            running.value += term

    def record(self, i: Vec) -> None:
        for k, running in enumerate(self._sums):
            self._work[i, self._first_row + k, _all_lanes()] = running.value

    def prefix(self, i: Vec) -> list[Vec]:
        return [self._work[i, self._first_row + k, _all_lanes()] for k in range(5)]

    def moved(self, i: Vec) -> Vec:
        """The error of moving every bin up to candidate i the whole way."""
        linear, _, square, _, _ = self.prefix(i)
        return linear + square

    def sloped(self, i: Vec, j: Vec, zero: Vec, one: Vec) -> Vec:
        """The error of the bins between two candidates, with x from 0 at `zero` to 1 at `one`."""
        l0, l1, s0, s1, s2 = (b - a for a, b in zip(self.prefix(i), self.prefix(j), strict=True))
        slope = 1 / where(one == zero, 1, one - zero)
        return slope * (l1 - zero * l0 + slope * (s2 - zero * (2 * s1 - zero * s0)))


class _Least:
    """In each lane, the least error offered so far and the code of the choice that gave it."""

    def __init__(self) -> None:
        self.error, self.code = Variable(_filled(np.inf)), Variable(_filled(0))

    def offer(self, error: Vec, code: Vec) -> None:
        self.code.value = where(error < self.error.value, code, self.code.value)
        self.error.value = minimum(error, self.error.value)


def _all_lanes() -> Span:
    return Span(index(0), LANES)


_LOW_ERROR, _LOW_CODE, WORK_ROWS = 10, 11, 12


@traced()
def _solve(
    bins: Memory, ends: Memory, table: Memory, ramps: Memory, work: Memory, out: Memory
) -> None:
    lanes, n = _all_lanes(), table.shape[0]
    for x in sweep(0, ramps.shape[1], LANES):
        low, high = _Side(work, 0), _Side(work, 5)
        medium_error = Variable(_filled(0))
        # `ends` has one more entry than `table`, for the bins above every candidate.
        for i in count(0, n + 1):
            for k in count(where(i > 0, ends[maximum(i - 1, 0)], 0), ends[i]):
                h = _ramp(bins[E, k], ramps[0, x], ramps[1, x])
                medium = degrees(1.0, 0.0, h)
                misses = _misses(bins, k, medium)
                medium_error.value += bins[WEIGHT, k] * _dot(misses, misses)
                for side, level in ((low, 0.0), (high, 1.0)):
                    moved = degrees(level, level, h)
                    direction = [a - b for a, b in zip(moved, medium, strict=True)]
                    side.add(bins[WEIGHT, k], bins[V, k], misses, direction)
            low.record(i)
            high.record(i)

        # As v2 ≤ v3, the two ramps are independent, and a running minimum joins them.
        best = _Least()
        for middle in count(0, n):
            first = _Least()
            for v1 in count(maximum(middle - MAX_STEP, 0), minimum(middle, MAX_STEP) + 1):
                error = low.moved(v1) + low.sloped(v1, middle, table[middle], table[v1])
                first.offer(error, (v1 * n + middle).to(np.float64))
            work[middle, _LOW_ERROR, lanes] = first.error.value
            work[middle, _LOW_CODE, lanes] = first.code.value
            first, second = _Least(), _Least()
            for v2 in count(maximum(middle - MAX_STEP, 0), middle + 1):
                first.offer(work[v2, _LOW_ERROR, lanes], work[v2, _LOW_CODE, lanes])
            for v4 in count(middle, minimum(middle + MAX_STEP + 1, n)):
                error = high.sloped(middle, v4, table[middle], table[v4]) - high.moved(v4)
                second.offer(error, (middle * n + v4).to(np.float64))
            code = first.code.value * (n * n).to(np.float64) + second.code.value
            best.offer(first.error.value + second.error.value, code)
        out[0, x] = _per_cent(medium_error.value + high.moved(n) + best.error.value)
        out[1, x] = best.code.value


@kernel(
    reads("float64", 2), reads("int64"), reads("float64"), reads("float64", 2), writes("float64", 2)
)
def best_v_breakpoints(
    bins: np.ndarray, ends: np.ndarray, table: np.ndarray, ramps: np.ndarray, out: np.ndarray
) -> None:
    """For each column (e1, e2) of `ramps`, the best match and its four indices into `table`.

    The bins are sorted by v, and `ends[i]` of them lie at or below `table[i]`. The indices are the
    digits of one number, in base `len(table)`.
    """
    _solve(bins, ends, table, ramps, np.empty((len(table) + 1, WORK_ROWS, LANES)), out)
