"""Projecting descriptors, finding their nearest words and choosing words, by byte dot products.

A point is a row of seven-bit values. A matrix that points are multiplied by is packed in blocks of
BLOCK columns, as (blocks, quads, BLOCK × 4), so that a vector holds four values of each column.
"""

import functools
from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of, sweep, traced
from fastseg.jit.vectors import (
    REGISTER_BYTES,
    Vec,
    add_quad_products,
    clip,
    constant,
    maximum,
    minimum,
)

LANES = lanes_of(np.int32)
BLOCK = 2 * LANES
WORD_BITS = 10  # a word's number rides in the low bits of its score
ABSENT = -(2**20)  # the bias of a word that is never nearest
TOP = 127
AXIS_SHIFT = 16
_TOGETHER = 8 if REGISTER_BYTES == 64 else 4  # points whose sums fill the registers


def packed(rows: np.ndarray) -> np.ndarray:
    """(..., n, 4q) bytes as blocks. Missing rows are zero."""
    *outer, length, width = rows.shape
    full = np.zeros((*outer, -(-length // BLOCK) * BLOCK, width), np.int8)
    full[..., :length, :] = rows
    quads = full.view(np.int32).reshape(*outer, -1, BLOCK, width // 4)
    return np.ascontiguousarray(quads.swapaxes(-1, -2)).view(np.int8)


def _halves(row: Memory, start: Any, lanes: int = LANES) -> list[Vec]:
    return [row[Span(index(start) + half * lanes, lanes)] for half in (0, 1)]


def _products(quad_of: Any, points: int, block: Memory, initial: list[Vec]) -> list[list[Vec]]:
    """For each point, `initial` plus its products with a block, as two vectors."""
    sums = [[Variable(half) for half in initial] for _ in range(points)]
    for quad in count(0, block.shape[0]):
        columns = _halves(block[quad], 0, 4 * LANES)
        for point, pair in enumerate(sums):
            values = quad_of(point, quad).view(np.int32).spread(LANES).view(np.uint8)
            for each, column in zip(pair, columns, strict=True):
                each.value = add_quad_products(each.value, values, column)
    return [[each.value for each in pair] for pair in sums]


@traced()
def _project(
    cells: Memory,
    places: Memory,
    taps: Memory,
    axes: Memory,
    offsets: Memory,
    gain: Vec,
    out: Memory,
) -> None:
    for first in count(0, places.shape[0], _TOGETHER):
        numbers = [minimum(first + k, places.shape[0] - 1) for k in range(_TOGETHER)]
        starts = [places[number].to(np.int64) for number in numbers]
        for block in count(0, axes.shape[0]):
            sums = _products(
                lambda k, quad, starts=starts: cells[Span(starts[k] + taps[quad], 4)],
                _TOGETHER,
                axes[block],
                _halves(offsets, block * BLOCK),
            )
            for number, pair in zip(numbers, sums, strict=True):
                for half, each in enumerate(pair):
                    value = clip(each * gain.to(np.int32) >> AXIS_SHIFT, 0, TOP).to(np.uint8)
                    out[number, Span(block * BLOCK + half * LANES, LANES)] = value


@kernel(
    reads("uint8"),
    reads("int64"),
    reads("int64"),
    reads("int8", 3),
    reads("int32"),
    INT,
    writes("uint8", 2),
)
def project(
    cells: Any, places: Any, taps: Any, axes: Any, offsets: Any, gain: int, out: Any
) -> None:
    """The point of each place, whose descriptor is the four bytes at each tap from it."""
    _project(cells, places, taps, axes, offsets, gain, out)


@traced()
def _nearest(
    points: Memory, words: Memory, biases: Memory, squares: Memory, labels: Memory
) -> None:
    lane = constant(range(LANES), np.int32)
    for first in count(0, points.shape[0], _TOGETHER):
        numbers = [minimum(first + k, points.shape[0] - 1) for k in range(_TOGETHER)]
        rows = [points[number] for number in numbers]
        best = [Variable(constant([-(2**31)] * LANES, np.int32)) for _ in rows]
        for block in count(0, words.shape[0]):
            sums = _products(
                lambda k, quad, rows=rows: rows[k][Span(4 * quad, 4)],
                _TOGETHER,
                words[block],
                _halves(biases, block * BLOCK),
            )
            names = [lane + (block * BLOCK + half * LANES).to(np.int32) for half in (0, 1)]
            for each, pair in zip(best, sums, strict=True):
                scores = (s << WORD_BITS | name for s, name in zip(pair, names, strict=True))
                each.value = functools.reduce(maximum, scores, each.value)
        for number, row, each in zip(numbers, rows, best, strict=True):
            score, own = each.value.fold(maximum), Variable(constant([0] * 16, np.int32))
            for start in count(0, 4 * words.shape[1], 16):
                values = row[Span(start, 16)].to(np.int32)
                own.value += values * values
            squares[number] = maximum(own.value.fold() - 2 * (score >> WORD_BITS), 0).to(np.float32)
            labels[number] = (score & 2**WORD_BITS - 1).to(np.int64)


@kernel(reads("uint8", 2), reads("int8", 3), reads("int32"), writes("float32"), writes("int64"))
def nearest(points: Any, words: Any, biases: Any, squares: Any, labels: Any) -> None:
    """Each point's nearest word and squared distance. A bias is minus half a word's square."""
    _nearest(points, words, biases, squares, labels)


@traced()
def _cover(points: Memory, blocks: Memory, own: Memory, gaps: Memory, chosen: Memory) -> None:
    last = Variable(index(0))
    for k in count(0, chosen.shape[0]):
        chosen[k], row, square = last.value, points[last.value], own[last.value]
        widest = Variable(constant([-1] * LANES, np.int64))
        for block in count(0, blocks.shape[0]):
            zeros = [constant([0] * LANES, np.int32)] * 2
            (pair,) = _products(
                lambda _, quad, row=row: row[Span(4 * quad, 4)], 1, blocks[block], zeros
            )
            for half, product in enumerate(pair):
                x = Span(block * BLOCK + half * LANES, LANES)
                gaps[x] = gap = minimum(gaps[x], own[x] + square - 2 * product)
                widest.value = maximum(widest.value, gap.to(np.int64) << 32 | x.positions(np.int64))
        last.value = widest.value.fold(maximum) & 2**32 - 1


@kernel(reads("uint8", 2), reads("int8", 3), reads("int32"), writes("int32"), writes("int64"))
def cover(points: Any, blocks: Any, own: Any, gaps: Any, chosen: Any) -> None:
    """Choose each time the point farthest from all chosen so far, starting with the first."""
    _cover(points, blocks, own, gaps, chosen)


@traced()
def _add_up(points: Memory, labels: Memory, sums: Memory) -> None:
    for k in count(0, points.shape[0]):
        for x in sweep(0, points.shape[1], 16):
            sums[labels[k], x] += points[k, x].to(np.int32)


@kernel(reads("uint8", 2), reads("int64"), writes("int32", 2))
def add_up(points: Any, labels: Any, sums: Any) -> None:
    """Add each point to its label's row."""
    _add_up(points, labels, sums)
