"""Trying every position, turn and scale of a template of edge directions.

A point scores the cosine between its taught direction and the frame's gradient, so lighting doesn't
matter and clutter averages out. The cosines are bytes, one padded plane for each direction, and a
template is a list of offsets into them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, clip, constant, maximum, where

DIRECTIONS = 16
UNIT = 7  # a cosine of 1, so that a group's sum fits a signed byte
GROUP = 16  # points
LANES = lanes_of(np.int8)
_RUN = 16  # vectors that take each template together
_FLOATS = lanes_of(np.float32)


@traced()
def _respond(
    planes: Memory, width: Vec, floor: Vec, margin: Vec, line: Memory, out: Memory, y: Vec, row: Vec
) -> None:
    height = planes.shape[1]
    for k in count(0, 3):
        for x in sweep(0, width + 1, _FLOATS):
            level = Variable(constant([0] * _FLOATS, np.int32))
            for plane in count(0, planes.shape[0]):
                level.value += planes[plane, clip(y + k - 1, 0, height - 1), x].to(np.int32)
            line[k, x + 1] = level.value.to(np.float32)
        line[k, 0] = line[k, 1]
    noise = (floor * planes.shape[0].to(np.float64) * 4).to(np.float32)
    for x in sweep(0, width, _FLOATS):
        rows = [[line[k, x + dx] for dx in range(3)] for k in range(3)]
        down = [below - above for above, below in zip(rows[0], rows[2], strict=True)]
        across = [right - left for left, _, right in rows]
        gy, gx = (a + b + b + c for a, b, c in (down, across))
        factor = UNIT / (gy * gy + gx * gx + noise * noise).intrinsic("sqrt")
        factor = where(x.positions(np.int32) < width.to(np.int32), factor, 0)
        for k in range(DIRECTIONS // 2):
            angle = 2 * math.pi * k / DIRECTIONS
            cosine = (gy * math.cos(angle) + gx * math.sin(angle)) * factor
            byte = ((cosine + (UNIT + 1.5)).to(np.int32) - (UNIT + 1)).to(np.int8)
            out[k, row, x + margin] = byte
            out[k + DIRECTIONS // 2, row, x + margin] = -byte


@kernel(reads("uint8", 3), INT, FLOAT, INT, INT, writes("int8", 3))
def respond(planes: Any, width: int, floor: float, margin: int, top: int, out: Any) -> None:
    """Each direction's cosines, from row `top` on. A rise below `floor` grey levels counts less."""
    line = np.zeros((3, width + 2 * _FLOATS + 2), np.float32)
    for y in range(max(top, 0), min(top + out.shape[1], planes.shape[1])):
        _respond(planes, width, floor, margin, line, out, y, y - top)


@traced()
def _score(
    responses: Memory, offsets: Memory, sectors: Memory, needed: Memory, run: Memory, best: Memory
) -> None:
    # Vectors that are still in play go on a list, since a branch for each is mostly mispredicted.
    starts, totals = Memory.local(np.int64, _RUN), Memory.local(np.int16, _RUN * LANES)

    def listed(k: Vec) -> tuple[Vec, Vec]:
        return starts[k], totals[Span(k * LANES, LANES)]

    def sift(own: Memory, group: Any, length: Vec, entry: Callable[[Vec], Any]) -> Vec:
        points = [own[group * GROUP + k].to(np.int64) for k in range(GROUP)]
        least, kept = needed[group], Variable(index(0))
        for k in count(0, length):
            start, before = entry(k)
            sums = [responses[Span(start + point, LANES)] for point in points]
            while len(sums) > 1:
                sums = [a + b for a, b in zip(sums[::2], sums[1::2], strict=True)]
            running = sums[0].to(np.int16) + before
            starts[kept.value], totals[Span(kept.value * LANES, LANES)] = start, running
            kept.value += ((running >= least).bits() != 0).to(np.int64)
        return kept.value

    for template in count(0, offsets.shape[0]):
        own, sector = offsets[template], best[sectors[template]]
        left = Variable(sift(own, 0, run.shape[0], lambda k: (run[k], 0)))
        for group in count(1, needed.shape[0]):
            left.value = sift(own, group, left.value, listed)
        for k in count(0, left.value):
            start, total = listed(k)
            code = total.to(np.int32) << 16 | (0xFFFF - template).to(np.int32)
            sector[Span(start, LANES)] = maximum(sector[Span(start, LANES)], code)


@kernel(
    *(reads("int8"), reads("int32", 2), reads("int64"), reads("int16"), reads("int64")),
    *(writes("int32", 2), INT, INT),
)
def score_templates(
    responses: Any,
    offsets: Any,
    sectors: Any,
    needed: Any,
    starts: Any,
    best: Any,
    first: int,
    stop: int,
) -> None:
    """For the vectors of positions at some `starts`, the best template in each sector of turns.

    `best` gets the sum above the template's inverted number. A template is dropped once no lane has
    the sum that is `needed` after a group.
    """
    for k in range(first, stop, _RUN):
        _score(responses, offsets, sectors, needed, starts[k : min(k + _RUN, stop)], best)


@kernel(reads("int32", 2), INT, INT, writes("int64", 2))
def find_peaks(best: Any, pitch: int, least: int, out: Any) -> int:
    """The (position, code) of sums that top their neighbours in a sector. Return how many."""
    found, size = 0, best.shape[1]
    for sector in range(len(best)):
        codes = best[sector]
        for place in range(size):
            score = codes[place] >> 16
            if score < least:
                continue
            peak = True
            for k in range(9):
                other = place + (k // 3 - 1) * pitch + k % 3 - 1
                if 0 <= other < size and (codes[other] >> 16) + (k < 4) > score:
                    peak = False
            if peak and found < len(out):
                out[found, 0], out[found, 1] = place, codes[place]
                found += 1
    return found


@kernel(
    *(reads("float64", 3), reads("float64"), reads("float64", 2), FLOAT, FLOAT, FLOAT, INT),
    writes("int64"),
)
def keep_rivals(
    placings: Any,
    merits: Any,
    metric: Any,
    cell: float,
    same: float,
    share: float,
    most: int,
    kept: Any,
) -> int:
    """Of placings in falling order of merit, fill `kept` with those to go on with. Return how many.

    One that overlaps a better one is its rival. It stays if it has a `share` of that merit, is
    not within `same` of the product's radius from another, and is among the first `most`. No two
    overlap that are over `cell` pixels apart, so groups are filed by cells of that side.
    """
    size = len(kept)
    members, sizes = np.empty((size, most), np.int64), np.zeros(size + 1, np.int64)
    newest, earlier = np.full(4 * size, -1), np.empty(size, np.int64)
    total = groups = 0
    for k in range(len(placings)):
        m, group = placings[k], groups
        row, column = int(m[0, 2] / cell + 1), int(m[1, 2] / cell + 1)
        for j in range(9):
            g = newest[((row + j // 3 - 1) * 977 + column + j % 3 - 1) % len(newest)]
            while g >= 0:
                if g < group and _overlaps(m, placings[members[g, 0]], metric):
                    group = g
                g = earlier[g]
        keep = sizes[group] < most
        for r in range(sizes[group] * keep):
            n, gap = placings[members[group, r]], 0.0
            for j in range(6):
                gap += (m[j // 3, j % 3] - n[j // 3, j % 3]) ** 2
            keep &= gap > same * same * (n[0, 0] ** 2 + n[1, 0] ** 2)
            keep &= merits[k] >= share * merits[members[group, r]]
        if keep:
            if group == groups:
                slot = (row * 977 + column) % len(newest)
                earlier[group], newest[slot], groups = newest[slot], group, groups + 1
            members[group, sizes[group]], kept[total] = k, k
            sizes[group] += 1
            total += 1
            if total == size:
                break
    return total


@helper
def _overlaps(m: Any, n: Any, metric: Any) -> bool:
    dy, dx = m[0, 2] - n[0, 2], m[1, 2] - n[1, 2]
    cos, sin = (n[0, 0] + n[1, 1]) / 2, (n[1, 0] - n[0, 1]) / 2
    u, v = cos * dy + sin * dx, cos * dx - sin * dy
    across, along = metric[0, 0] * u + metric[0, 1] * v, metric[1, 0] * u + metric[1, 1] * v
    return across * across + along * along < (cos * cos + sin * sin) ** 2
