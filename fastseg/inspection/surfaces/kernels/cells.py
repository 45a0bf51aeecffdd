"""Describing each cell of 4×4 pixels by its edges, lines, spots and colour."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, count, index, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, clip, maximum, minimum, total, where

CELL = 4
FEATURES, TONES = 32, 8
COLOUR = 28, 29  # among the features
REACH = 2  # cells of mirrored border round the features
SLACK = 16  # columns of cells that vectors may overhang
MEAN_LEVEL = 100.0  # a frame is levelled to this
# Statistics come in pairs, one of each sign. The oriented ones have a pair for each direction.
_EDGES, _RIDGES, _LINES, _SPOTS, _LEVEL, _CHROMA, _EXTREMES, STATISTICS = (
    0,
    8,
    16,
    24,
    26,
    27,
    29,
    31,
)
_DIRECTIONS = (0, 1), (1, 1), (1, 0), (1, -1)
_ACROSS = (2, 0), (1, -1), (0, 2), (1, 1)
_HALF_LINE, _RIM = 3, 5  # pixels
_LEFT = 32  # the grey rows' padding, which keeps them aligned
_DARK = 10.0  # added to a level before dividing by it, as the darkest parts are mostly noise
_WORDS, _FLOATS = lanes_of(np.int16), lanes_of(np.float32)


@traced()
def _add_planes(planes: Memory, width: Vec, first: Vec, grey: Memory) -> None:
    """Three times the grey level, from row `first` on. Borders replicate."""
    channels, height, _ = planes.shape
    for y in count(0, grey.shape[0]):
        rows = [
            planes[minimum(index(c), channels - 1), clip(first + y, 0, height - 1)]
            for c in range(3)
        ]
        for x in sweep(0, width, _WORDS):
            grey[y, x + _LEFT] = total(row[x].to(np.int16) for row in rows)
        grey[y, Span(index(0), _LEFT)] = grey[y, _LEFT]
        grey[y, Span(width + _LEFT, 64)] = grey[y, width + _LEFT - 1]


def _store(row: Memory, x: Span, values: Sequence[Vec], combine: Callable[..., Vec]) -> None:
    """Combine the values of a cell's rows, then of its columns."""
    merged = functools.reduce(combine, values)
    for bits in (16, 32):
        merged = combine(merged, (merged.view(np.uint64) >> bits).view(np.int16))
    row[Span(x.start // CELL + 1, x.lanes // CELL)] = merged.view(np.uint64).to(np.int16)


def _store_signs(out: Memory, first: Any, x: Span, values: list[Vec]) -> None:
    for sign, parts in enumerate((values, [-value for value in values])):
        _store(out[first + sign], x, [maximum(part, 0) for part in parts], Vec.__add__)


def _store_peaks(out: Memory, first: Any, x: Span, groups: list[tuple[Vec, list[Vec]]]) -> None:
    """How far a middle is darker, and lighter, than all that surrounds it."""
    darker = [functools.reduce(minimum, around) - middle for middle, around in groups]
    lighter = [middle - functools.reduce(maximum, around) for middle, around in groups]
    for sign, parts in enumerate((darker, lighter)):
        _store(out[first + sign], x, [*parts, parts[0] * 0], maximum)


@traced()
def _oriented(grey: Memory, width: Vec, top: Vec, steps: Memory, sums: Memory, out: Memory) -> None:
    rows = range(CELL)
    for k in count(0, len(_DIRECTIONS)):
        dy, dx, ny, nx = (steps[k, n] for n in range(4))
        for x in sweep(0, width, _WORDS):
            ahead, middle, behind = (
                [grey[top + y + n * dy, x + _LEFT + n * dx] for y in rows] for n in (1, 0, -1)
            )
            _store_signs(out, _EDGES + 2 * k, x, [ahead[y] - behind[y] for y in rows])
            _store_signs(
                out, _RIDGES + 2 * k, x, [ahead[y] + behind[y] - 2 * middle[y] for y in rows]
            )
        for y in count(-ny, CELL + ny):
            for x in sweep(_LEFT - 2, width + _LEFT + 2 + CELL, _WORDS):
                along = range(-_HALF_LINE, _HALF_LINE + 1)
                sums[y + 2, x] = total(grey[top + y + n * dy, x + n * dx] for n in along)
        for x in sweep(0, width, _WORDS):
            lines = ([sums[y + 2 + n * ny, x + _LEFT + n * nx] for n in (0, 1, -1)] for y in rows)
            _store_peaks(out, _LINES + 2 * k, x, [(line, flanks) for line, *flanks in lines])


@traced()
def _unoriented(grey: Memory, planes: Memory, width: Vec, top: Vec, row: Vec, out: Memory) -> None:
    ring = [(dy, dx) for dy in (-2, 0, 2) for dx in (-2, 0, 2) if dy or dx]
    for x in sweep(0, width, _WORDS):
        spots = [
            (grey[top + y, x + _LEFT], [grey[top + y + dy, x + _LEFT + dx] for dy, dx in ring])
            for y in range(CELL)
        ]
        _store_peaks(out, _SPOTS, x, spots)
        for place, combine in (_LEVEL, Vec.__add__), (_EXTREMES, minimum), (_EXTREMES + 1, maximum):
            _store(out[place], x, [middle for middle, _ in spots], combine)
        rows = [minimum(row + y, planes.shape[1] - 1) for y in range(CELL)]
        first, second, third = (
            total(planes[minimum(index(c), planes.shape[0] - 1), y, x].to(np.int16) for y in rows)
            for c in range(3)
        )
        inside = x.positions(np.int32) < width.to(np.int32)
        for k, chroma in enumerate((first - third, 2 * second - first - third)):
            _store(out[_CHROMA + k], x, [where(inside, chroma, 0)], Vec.__add__)
    cells = (width + CELL - 1) // CELL
    for k in count(0, 2):  # the last cell may be a part of one
        last = out[_CHROMA + k, cells].to(np.int64) * CELL // (width - CELL * (cells - 1))
        out[_CHROMA + k, cells] = last.to(np.int16)
    for k in count(0, STATISTICS):
        out[k, 0], out[k, cells + 1] = out[k, minimum(cells, 2)], out[k, maximum(cells - 1, 1)]


STEPS = np.hstack([_DIRECTIONS, _ACROSS])


def scratch(rows: int, width: int) -> np.ndarray:
    """Room for `measure` to work on so many rows of cells."""
    return np.empty(
        (CELL * rows + 2 * _RIM + 2 * CELL, (width + 4 * _LEFT + 31) // 32 * 32), np.int16
    )


@kernel(reads("uint8", 3), INT, INT, reads("int64", 2), writes("int16", 2), writes("int16", 3))
def measure(planes: Any, width: int, first: int, steps: Any, room: Any, out: Any) -> None:
    """The statistics of the rows of cells from `first` on, with a mirrored column either side."""
    sums, grey = room[: 2 * CELL], room[2 * CELL :]
    _add_planes(planes, width, CELL * first - _RIM, grey)
    for y in range(len(out)):
        _oriented(grey, width, _RIM + CELL * y, steps, sums, out[y])
        _unoriented(grey, planes, width, _RIM + CELL * y, CELL * (first + y), out[y])


def _log2(value: Vec) -> Vec:
    """Exact at powers of two and linear between them, so every processor agrees."""
    return (value.view(np.int32) - (127 << 23)).to(np.float32) * 2.0**-23


def _quad(values: Sequence[Vec]) -> Vec:
    """Four features of each cell, as seven-bit bytes side by side."""
    whole = (clip(value + 0.5, 0, 127).to(np.int32) << 8 * k for k, value in enumerate(values))
    return functools.reduce(Vec.__or__, whole)


@traced()
def _describe(
    above: Memory, row: Memory, below: Memory, cells: Vec, gain: Vec, out: Memory, tones: Memory
) -> None:
    unit = (gain / 3).to(np.float32)
    summed, lined = unit / CELL**2, unit / (2 * _HALF_LINE + 1)

    def smooth(k: Any, x: Span, factor: Vec) -> Vec:
        left, middle, right = (
            total(r[k, x + dx].to(np.int32) << w for r, w in ((above, 0), (row, 1), (below, 0)))
            for dx in range(3)
        )
        return (left + 2 * middle + right).to(np.float32) * (factor / 16)

    def own(k: int, x: Span, factor: Vec) -> Vec:
        return row[k, x + 1].to(np.float32) * factor

    def energy(k: Any, x: Span, factor: Vec) -> Vec:
        return _log2(smooth(k, x, factor) + 1) * 16.6

    for quad in count(0, _SPOTS // 4):
        factor = where(quad < _LINES // 4, summed, lined)
        for x in sweep(0, cells, _FLOATS):
            out[quad, x + REACH] = _quad([energy(4 * quad + k, x, factor) for k in range(4)])
    for x in sweep(0, cells, _FLOATS):
        level = smooth(_LEVEL, x, summed)
        chroma = [smooth(_CHROMA + k, x, summed * size) for k, size in enumerate((3, 3**0.5))]
        darkest, lightest = (own(_EXTREMES + k, x, unit) for k in (0, 1))
        # Between two bright lines lies a dark one, but a crack is darker than the mean as well.
        line = functools.reduce(maximum, (own(k, x, lined) for k in range(_LINES, _SPOTS, 2)))
        crack = maximum(minimum(line, level - darkest), 0) / (level + _DARK)
        middle = _log2(level + _DARK)
        ranges = middle - _log2(darkest + _DARK), _log2(lightest + _DARK) - middle
        spots = [energy(_SPOTS + k, x, unit) for k in (0, 1)]
        out[6, x + REACH] = _quad([*spots, (level + 4).intrinsic("sqrt") * 6, crack * 150])
        out[7, x + REACH] = _quad([c * 0.84 + 64 for c in chroma] + [r * 48 + 10 for r in ranges])
        tones[TONES, x] = crack
        across, down, ridges = (
            total(own(k, x, summed) for k in group)
            for group in ((0, 1), (4, 5), range(_RIDGES, _LINES, 4))
        )
        for k, tone in enumerate([level, *chroma, darkest, lightest, across, down, ridges]):
            tones[k, x] = tone
    for quad in count(0, FEATURES // 4):
        for k in range(1, REACH + 1):
            inward = minimum(cells - 1, k)
            out[quad, REACH - k] = out[quad, REACH + inward]
            out[quad, REACH + cells - 1 + k] = out[quad, REACH + cells - 1 - inward]


@kernel(reads("int16", 3), reads("int64", 2), INT, FLOAT, writes("int32", 3), writes("float32", 3))
def describe(statistics: Any, rows: Any, cells: int, gain: float, out: Any, tones: Any) -> None:
    """Features as (rows, quads, columns), from the three `rows` of statistics that each smooths.

    `tones` are plain levels and contrasts, followed by the relative depth of any dark line.
    """
    for y in range(len(out)):
        above, row, below = statistics[rows[y, 0]], statistics[rows[y, 1]], statistics[rows[y, 2]]
        _describe(above, row, below, cells, gain, out[y], tones[y])
