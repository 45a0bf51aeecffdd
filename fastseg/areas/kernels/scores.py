"""Weighing the measures into v and e, with one hidden layer of rectified sums.

The sums are linear, so each level adds its own measures at its own resolution, and the total is
interpolated on the way down. Only the first `FINE_UNITS` go below level 3.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fastseg.areas.kernels.measures import DOUBLED, LANES, MEASURES, SLOPE, doubled, each, rows_of
from fastseg.areas.kernels.stages import Part, Row, Stage, Window
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of
from fastseg.jit.vectors import (
    Vec,
    add_quad_products,
    clip,
    constant,
    interleave,
    joined,
    maximum,
    minimum,
    where,
)

UNITS, FINE_UNITS = 72, 40
GRAIN, OUTLINE, ALLOWANCE, PICTURE = range(4)  # the scores
MEDIUM, HIGH = 64, 192  # where v stops being low and starts being high; e is high from 128
SUM_SHIFT = 4  # the bits dropped from a sum, so that it fits in 16

# The settings are int32: six breakpoints, a pair of int16 for each score's offset, and a row for
# each unit. A row has its measures' int8 weights, in whole words for each level, and then its start
# and, as pairs, its threshold and its weight in each score.
COUNTS = {level: sum(stage.planes for stage in stages) for level, stages in MEASURES.items()}
_WORDS = {level: -(-n // 4) for level, n in COUNTS.items()}
_OFFSETS, _ROWS = 6, 10
_START = sum(_WORDS.values())
_THRESHOLD, _WEIGHTS, _ROW_WORDS = _START + 1, _START + 2, _START + 6
_UNIT_LANES, _SUM_LANES = lanes_of(np.int16), lanes_of(np.int32)


def _word(settings: Memory, place: Vec | int, dtype: type) -> Vec:
    return settings[place].spread(_SUM_LANES).view(dtype)


def _unit_word(row: Row, unit: Vec, word: int, dtype: type) -> Vec:
    return _word(row.settings, unit * _ROW_WORDS + (_ROWS + word), dtype)


def _adder(row: Row, level: int, windows: list[Window], x: Span) -> Callable[[Vec], Vec]:
    """Load a level's measures. The result gives a unit's weighted sum of them, modulo 2¹⁶."""
    stages = zip(MEASURES[level], windows, strict=True)
    planes = [window[0].plane(k) for stage, window in stages for k in range(stage.planes)]
    planes += planes[: -len(planes) % 4]
    values = [plane[x] for plane in planes]
    quads = [interleave(values[k : k + 4]) for k in range(0, len(values), 4)]
    halves = [[quad.pick(range(k, k + LANES)) for quad in quads] for k in (0, LANES)]
    first = sum(words for finer, words in _WORDS.items() if finer < level)

    def add(unit: Vec) -> Vec:
        weights = [_unit_word(row, unit, first + k, np.int8) for k in range(len(quads))]
        sums = []
        for half in halves:
            total = constant([0] * _SUM_LANES, np.int32)
            if level == max(MEASURES):
                total = _unit_word(row, unit, _START, np.int32)
            for quad, weight in zip(half, weights, strict=True):
                total = add_quad_products(total, quad, weight)
            sums.append(total >> SUM_SHIFT)
        return joined(sums).to(np.uint16)

    return add


def _units(row: Row, level: int, windows: list[Window], x: Span) -> Iterator[tuple[Vec, Vec]]:
    """Each unit's sum over this level and the coarser ones, whose window comes last."""
    add = _adder(row, level, windows[: len(MEASURES[level])], x)
    for unit in count(0, FINE_UNITS if level == min(MEASURES) else UNITS):
        if level == max(MEASURES):
            yield unit, add(unit)
        else:
            yield unit, add(unit) + doubled(rows_of(windows[-1], unit), x)


def _sums(level: int, *coarser: Stage) -> Stage:
    def fill(row: Row, *windows: Window) -> None:
        for x in row.columns(_UNIT_LANES):
            for unit, total in _units(row, level, list(windows), x):
                row.planes.plane(unit)[x] = total

    reads = [(stage, 0) for stage in (*MEASURES[level], *coarser)]
    return Stage(level, Part(UNITS, reads, fill), dtype=np.uint16)


def _score(row: Row, x: Span, scores: list[int], units: Iterator[tuple[Vec, Vec]]) -> None:
    totals = [Variable(_word(row.settings, _OFFSETS + score, np.int16)) for score in scores]
    for unit, total in units:
        threshold = _unit_word(row, unit, _THRESHOLD, np.uint16)
        excess = total.intrinsic("usub.sat", threshold).view(np.int16)
        for score, running in zip(scores, totals, strict=True):
            weight = _unit_word(row, unit, _WEIGHTS + score, np.int16)
            running.value = running.value.intrinsic("sadd.sat", excess.high_product(weight))
    for k, running in enumerate(totals):
        row.planes.plane(k)[x] = clip(running.value, 0, 255).to(np.uint8)


def _picture_score(row: Row, sums: Window) -> None:
    for x in row.columns(_UNIT_LANES):
        _score(row, x, [PICTURE], ((k, sums[0].plane(k)[x]) for k in count(FINE_UNITS, UNITS)))


def _fine_scores(row: Row, *windows: Window) -> None:
    for x in row.columns(_UNIT_LANES):
        _score(row, x, [GRAIN, OUTLINE, ALLOWANCE], _units(row, 2, list(windows), x))


def _features(row: Row, scores: Window, slopes: Window) -> None:
    for x in row.columns(LANES):
        grain, outline, allowance, picture = (doubled(rows_of(scores, k), x) for k in range(4))
        slope, allowance = (
            (value ^ 128).view(np.int8) for value in (slopes[0].plane(0)[x], allowance)
        )
        e = maximum(outline, slope.intrinsic("ssub.sat", allowance).view(np.uint8) ^ 128)
        textured = minimum(grain, maximum(picture, (MEDIUM + HIGH) // 2))
        v = where((grain > MEDIUM) & (picture > HIGH), picture, textured)
        # The rules see an outline only where v is not low.
        row.planes.plane(0)[x] = maximum(v, e.intrinsic("usub.sat", 128 - MEDIUM))
        row.planes.plane(1)[x] = e


_near_sums = _sums(3, _sums(4))
_scores = Stage(
    2,
    Part(3, [(stage, 0) for stage in (*MEASURES[2], _near_sums)], _fine_scores),
    each(DOUBLED, Stage(3, Part(1, [(_near_sums, 0)], _picture_score))),
)
FEATURES = Stage(0, Part(2, [(Stage(1, each(DOUBLED, _scores)), 0), (SLOPE, 0)], _features))
