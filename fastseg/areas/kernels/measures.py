"""What `scale="auto"` measures: contrast and detail at five levels of a pyramid, near and far.

A screen's contrast dies out at the level where its dots merge, a picture's goes on, and text lies
on an even ground. Every plane is bytes, and every measure is roughly a logarithm. docs/areas.md
lists them.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastseg.areas.kernels.stages import Part, Row, Stage, Window
from fastseg.jit.subroutines import call_shared
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of
from fastseg.jit.vectors import Vec, average, constant

LANES = lanes_of(np.uint8)


def _least(*terms: Vec) -> Vec:
    return functools.reduce(lambda a, b: a.intrinsic("umin", b), terms)


def _most(*terms: Vec) -> Vec:
    return functools.reduce(lambda a, b: a.intrinsic("umax", b), terms)


def _apart(a: Vec, b: Vec) -> Vec:
    return _most(a, b) - _least(a, b)


def _binomial(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    inner = average(b, c)
    return average(average(average(a, d), inner), inner)


def _compressed(x: Vec) -> Vec:
    """About 32·log2(1 + x), as the least of four lines."""
    multiples = [x]
    for _ in range(4):
        multiples.append(multiples[-1].intrinsic("uadd.sat", multiples[-1]))
    lines = multiples[2].intrinsic("uadd.sat", 48), x.intrinsic("uadd.sat", 112), (x >> 2) + 190
    return _least(multiples[4], *lines)


class Filter(NamedTuple):
    """A function of one plane's rows at some columns, and its reach."""

    apply: Callable[[list[Memory], Span], Vec]
    reach: int


def _shrinking(combine: Callable[..., Vec], reach: int) -> Filter:
    """Combine down and then across, over each pair of pixels and `reach` more on each side."""

    def apply(rows: list[Memory], x: Span) -> Vec:
        starts = [2 * x.start + dx for dx in range(-reach, reach + 1, 2)]
        pairs = [combine(*(row[Span(start, 2 * x.lanes)] for row in rows)) for start in starts]
        return combine(*(pair.pick(range(k, pair.lanes, 2)) for pair in pairs for k in (0, 1)))

    return Filter(apply, reach)


def _around(rows: list[Memory], x: Span) -> list[Vec]:
    return [row[x + dx] for row in rows for dx in (-1, 0, 1)]


def _range(values: Sequence[Vec]) -> Vec:
    return _most(*values) - _least(*values)


def _detail(rows: list[Memory], x: Span) -> Vec:
    """The change along the direction in which there is least: none beside a straight outline."""
    around = _around(rows, x)
    changes = [_apart(value, around[4]) for value in around[:4] + around[5:]]
    return _least(*(_most(changes[k], changes[7 - k]) for k in range(4)))


def _blur(rows: list[Memory], x: Span) -> Vec:
    def weigh(a: Vec, b: Vec, c: Vec) -> Vec:
        return average(average(a, c), b)

    return weigh(*(weigh(*(row[x + dx] for row in rows)) for dx in (-1, 0, 1)))


def doubled(rows: list[Memory], x: Span) -> Vec:
    """Interpolate linearly from the next coarser level."""
    near, far = (row[Span((x.start >> 1) - 1, x.lanes)] for row in rows)
    between = average(near, average(near, far))
    near = between.pick(k // 2 + 1 for k in range(x.lanes))
    far = between.pick(k // 2 + 2 * (k % 2) for k in range(x.lanes))
    return average(near, average(near, far))


_MEAN, _LEAST, _MOST = (_shrinking(combine, 0) for combine in (average, _least, _most))
_HALVED, _FLOOR, _PEAK = (_shrinking(combine, 1) for combine in (_binomial, _least, _most))
_SPREAD = Filter(lambda rows, x: _range(_around(rows, x)), 1)
_SLOPE = Filter(
    lambda rows, x: _range([rows[0][x], rows[2][x], *(rows[1][x + dx] for dx in (-1, 0, 1))]), 1
)
_DETAIL, _BLUR, DOUBLED = Filter(_detail, 1), Filter(_blur, 1), Filter(doubled, 0)


def rows_of(window: Window, plane: Any) -> list[Memory]:
    return [planes.plane(plane) for planes in window]


def each(filter: Filter, source: Stage, planes: range | None = None) -> Part:
    """Filter some planes of a stage, by default all."""
    chosen = planes or range(source.planes)

    def apply(row: Row, window: Window, first: Vec, how_many: Vec) -> None:
        for k in count(0, how_many):
            rows, out = rows_of(window, first + k), row.planes.plane(k)
            for x in row.columns(LANES):
                out[x] = filter.apply(rows, x)

    def fill(row: Row, window: Window) -> None:
        how_many = row.channels if source.per_channel else index(len(chosen))
        call_shared(filter, apply, row, window, index(chosen.start), how_many)

    return Part(len(chosen), [(source, filter.reach)], fill)


def _across(filter: Filter, source: Stage, combine: Callable[..., Vec] = _most) -> Part:
    """One compressed plane: by default, the filter's result in the channel where it is largest."""

    def apply(row: Row, window: Window, how_many: Vec) -> None:
        for x in row.columns(LANES):
            result = Variable(constant([255 * (combine is _least)] * LANES, np.uint8))
            for k in count(0, how_many):
                result.value = combine(result.value, filter.apply(rows_of(window, k), x))
            row.planes.plane(0)[x] = _compressed(result.value)

    def fill(row: Row, window: Window) -> None:
        how_many = row.channels if source.per_channel else index(source.planes)
        call_shared((filter, combine), apply, row, window, how_many)

    return Part(1, [(source, filter.reach)], fill)


def _pointwise(function: Callable[[list[Vec]], Vec], source: Stage) -> Part:
    """One plane, from the source's first, middle and last. In a grey image those are the same."""

    def fill(row: Row, window: Window) -> None:
        n = row.channels if source.per_channel else source.planes
        planes = [window[0].plane(k) for k in (0, n >> 1, n - 1)]
        for x in row.columns(LANES):
            row.planes.plane(0)[x] = function([plane[x] for plane in planes])

    return Part(1, [(source, 0)], fill)


def _one(plane: int) -> range:
    return range(plane, plane + 1)


def _envelopes(source: Stage, lightest: int, darkest: int) -> Stage:
    parts = each(_MOST, source, _one(lightest)), each(_LEAST, source, _one(darkest))
    return Stage(source.level + 1, *parts)


IMAGE = Stage(0, Part(3, [], lambda row: None), per_channel=True)
_levels = [IMAGE]
for _level in range(1, 5):
    _levels.append(Stage(_level, each(_HALVED, _levels[-1]), per_channel=True))

SLOPE = Stage(0, _across(_SLOPE, IMAGE))
_pairs = Stage(
    1,
    each(_MEAN, SLOPE),
    _across(_SPREAD, _levels[1]),
    each(_LEAST, SLOPE),
    each(_MOST, SLOPE),
    _pointwise(lambda rgb: average(average(rgb[0], rgb[2]), rgb[1]), _levels[1]),
)
_grounds = {2: _envelopes(_pairs, 4, 4)}
for _level in (3, 4):
    _grounds[_level] = _envelopes(_grounds[_level - 1], 0, 1)
_colours = Stage(
    3,
    _pointwise(lambda rgb: _apart(*rgb[:2]), _levels[3]),
    _pointwise(lambda rgb: _apart(*rgb[1:]), _levels[3]),
)

CELLS = Stage(
    2,
    each(_MEAN, _pairs, range(2)),  # slope, contrast 1
    _across(_SPREAD, _levels[2]),
    _across(_DETAIL, _levels[2]),
    each(_LEAST, _pairs, range(1, 3)),  # contrast 1, slope
    each(_MOST, _pairs, _one(3)),  # slope
)
NEAR = Stage(
    3,
    each(_HALVED, CELLS),
    _across(_SPREAD, _levels[3]),
    _across(_DETAIL, _levels[3]),
    _across(_SPREAD, _colours),
    _across(_SPREAD, _grounds[3], _least),
    _pointwise(lambda envelopes: _compressed(envelopes[0]), _grounds[3]),
    each(_FLOOR, CELLS, range(3)),
    each(_PEAK, CELLS, range(2)),
)
_far = Stage(4, each(_HALVED, NEAR))
_coarse = Stage(
    4,
    _across(_SPREAD, _levels[4]),
    _across(_DETAIL, _levels[4]),
    _across(_DETAIL, Stage(4, each(_BLUR, _levels[4]), per_channel=True)),
    _across(_SPREAD, _grounds[4], _least),
    each(_PEAK, NEAR, _one(CELLS.planes)),  # contrast 3
    each(_SPREAD, _far, range(1, 3)),  # how uneven contrasts 1 and 2 are
)
_wide = Stage(4, each(_BLUR, Stage(4, each(_BLUR, _far), each(_BLUR, _coarse))))

MEASURES = {2: [CELLS], 3: [NEAR], 4: [_far, _coarse, _wide]}
