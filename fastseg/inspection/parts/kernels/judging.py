"""Scoring each object's pixels and outline, and describing its worst place."""

import math

import numpy as np

from fastseg.imaging.kernels.outlines import MOST_CROSSINGS, find_spans
from fastseg.imaging.kernels.planes import PAD
from fastseg.inspection.parts.kernels.columns import (
    ANGLE,
    BEND,
    BROAD,
    COLUMN,
    DISTANCE,
    GAIN,
    LOCAL,
    MISSING_BELOW,
    OFFSET,
    PRESENT,
    ROW,
    SCALE,
)
from fastseg.inspection.parts.kernels.sampling import LANES, NX, NY, X, Y
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, maximum, minimum, total, where

# What has a limit. The first three are in pixels, SIZE is a share, and the rest are grey levels.
NICK, BURR, SHAPE, DARK, LIGHT, TINT, PATCH, SIZE, COLOUR, LIMITS = range(10)
# An object's worst place: its box, its pixels' count and sums, and the calipers that point to it.
BOX, PIXELS, SUMS, INWARD, OUTWARD, LEVELS, SPOT_COLUMNS = 0, 4, 5, 10, 11, 12, 15
INSET = 2.2  # blurs inside an outline, where the background no longer mixes in
_BLOCK = 8  # the side of a patch
# The terms of one object: frame to shape (six), gain, offset, and 1 over three limits.
_GAIN, _OFFSET, _FACTORS, _TERMS = 6, 7, 8, 11


def _smoothed(plane: Memory, y: Vec, x: Span) -> Vec:
    rows = [plane[y + dy] for dy in (-1, 0, 1)]
    columns = [
        total(row[x + dx].to(np.int16) << int(k == 1) for k, row in enumerate(rows))
        for dx in (-1, 0, 1)
    ]
    return (columns[0] + columns[2] + columns[1] * 2).to(np.int32).to(np.float32) * (1 / 16)


@traced()
def _score_span(
    planes: Memory,
    envelope: Memory,
    terms: Memory,
    y: Vec,
    left: Vec,
    right: Vec,
    scores: Memory,
    sums: Memory,
    peaks: Memory,
) -> None:
    """How far a row's smoothed pixels lie outside the envelope. `scores` starts at `left`."""
    height, width = (envelope.shape[k].to(np.int32) for k in (0, 1))
    lanes, row = Span(index(0), LANES), y.to(np.float32)
    for x in sweep(left, right, LANES):
        columns = x.positions(np.int32)
        v, u = (
            clip(
                (columns.to(np.float32) * terms[k + 1] + (row * terms[k] + terms[k + 2])).to(
                    np.int32
                ),
                0,
                side - 1,
            )
            for k, side in ((0, height), (3, width))
        )
        words = envelope.gather((v * width + u) * 8, np.int64)
        lows, highs = words.to(np.int32), (words >> 32).to(np.int32)
        zero = columns.to(np.float32) * 0
        most, least = Variable(zero - 1e9), Variable(zero + 1e9)
        for channel in count(0, planes.shape[0]):
            shift, level = channel.to(np.int32) * 8, _smoothed(planes[channel], y, x)
            low, high = ((word >> shift) & 255 for word in (lows, highs))
            floor, ceiling = (
                end.to(np.float32) * terms[_GAIN] + terms[_OFFSET] for end in (low, high)
            )
            # A clipped level says only that the true one is at least as high.
            over = where(high == 255, zero, maximum(level - ceiling, 0))
            excess = over + minimum(level - minimum(floor, 255), 0)
            most.value, least.value = maximum(most.value, excess), minimum(least.value, excess)
        inside = columns < right.to(np.int32)
        parts = [
            where(inside, maximum(part, 0), zero)
            for part in (-least.value, most.value, most.value - least.value)
        ]
        score = zero
        for k, part in enumerate(parts):
            peaks[k, lanes] = maximum(peaks[k, lanes], part)
            score = maximum(score, part * terms[_FACTORS + k])
        with when((score > 0).bits() != 0):
            scores[x - left] = score
            sums[x - left] += maximum(parts[0], maximum(parts[1], parts[2]))


@helper
def _score_patches(sums: np.ndarray, limit: float, scores: np.ndarray, paint: bool) -> float:
    """The highest mean excess of a block. Its pixels' scores may be raised to show it."""
    worst = 0.0
    for row in range(len(sums)):
        for left in range(0, sums.shape[1] - _BLOCK + 1, _BLOCK):
            mean = np.float32(0)
            for x in range(_BLOCK):
                mean += sums[row, np.uint64(left + x)]
            mean /= _BLOCK**2
            worst = max(worst, mean)
            if paint and mean > 0.02 * limit:
                block, peak = scores[row * _BLOCK : (row + 1) * _BLOCK], 1e-9
                for y in range(len(block)):
                    for x in range(left, left + _BLOCK):
                        peak = max(peak, block[y, x])
                for y in range(len(block)):
                    for x in range(left, left + _BLOCK):
                        block[y, x] *= max(mean / limit / peak, 1.0)
    return worst


@helper
def _outline_score(point: np.ndarray, limits: np.ndarray) -> float:
    local = max(-point[LOCAL] / limits[NICK], point[LOCAL] / limits[BURR])
    return max(local, abs(point[BROAD]) / limits[SHAPE])


@helper
def _paint_outline(
    found: np.ndarray,
    taught: np.ndarray,
    limits: np.ndarray,
    half: int,
    top: int,
    left: int,
    scores: np.ndarray,
) -> None:
    """Give each caliper's score to the pixels between the taught outline and the found one."""
    for i in range(len(found)):
        score, distance = _outline_score(found[i], limits), found[i, DISTANCE]
        steps = int(abs(distance) / (half + 1)) + 1
        for step in range(steps):
            along = distance * (step + 0.5) / steps
            row = int(taught[i, Y] + along * taught[i, NY] - top)
            column = int(taught[i, X] + along * taught[i, NX] - left)
            for y in range(max(row - half, 0), min(row + half + 2, len(scores))):
                for x in range(max(column - half, 0), min(column + half + 2, scores.shape[1])):
                    scores[y, x] = max(scores[y, x], score)


@helper
def _flood(scores: np.ndarray, seed: int, least: float, queue: np.ndarray) -> tuple[int, float]:
    """Negate the adjoining scores of `least` or more. Returns how many, and their excess."""
    height, width = scores.shape
    queue[0], waiting, done, excess = seed, 1, 0, 0.0
    scores[seed // width, seed % width] *= -1
    while done < waiting:
        row, column = queue[done] // width, queue[done] % width
        done, excess = done + 1, excess - scores[row, column] - least
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                if scores[y, x] >= least:
                    scores[y, x], queue[waiting] = -scores[y, x], y * width + x
                    waiting += 1
    return waiting, excess


@helper
def _describe(
    planes: np.ndarray,
    scores: np.ndarray,
    peak: float,
    notable: float,
    top: int,
    left: int,
    spot: np.ndarray,
) -> None:
    """Add up the weightiest stretch of scores that goes over `notable`, and zero the others."""
    least = max(min(0.5 * peak, max(notable, min(0.25 * peak, 2.0))), 1e-6)
    flat, width = scores.reshape(scores.size), scores.shape[1]
    queue, first, count, used, most = np.empty(len(flat), np.int32), 0, 0, 0, -1.0
    for seed in range(len(flat)):
        if flat[seed] >= max(0.999 * notable, least):
            size, excess = _flood(scores, seed, least, queue[used:])
            if excess > most:
                first, count, most = used, size, excess
            used += size
    for k in range(len(flat)):
        flat[k] = 0
    spot[BOX], spot[BOX + 1], spot[PIXELS] = planes.shape[1], planes.shape[2], count
    for k in range(first, first + count):
        flat[queue[k]] = 1
        y, x = queue[k] // width + top, min(queue[k] % width + left, planes.shape[2] - PAD - 1)
        spot[BOX], spot[BOX + 1] = min(spot[BOX], y), min(spot[BOX + 1], x)
        spot[BOX + 2], spot[BOX + 3] = max(spot[BOX + 2], y + 1), max(spot[BOX + 3], x + 1)
        for j, term in enumerate((y, x, y * y, y * x, x * x)):
            spot[SUMS + j] += term
        for channel in range(len(planes)):
            spot[LEVELS + channel] += planes[channel, y, x]


@kernel(
    *(reads("uint8", 3), reads("float32", 2), reads("int32", 2), reads("int64")),
    *(reads("float64", 2), reads("uint8", 4), reads("float64", 2), FLOAT, FLOAT),
    *(reads("int64"), reads("int64"), reads("float64", 2), reads("float32", 2)),
    *(writes("float64", 2), writes("float64", 2), writes("float32", 2), INT, INT),
)
def judge_objects(
    planes: np.ndarray,
    rims: np.ndarray,
    all_links: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    envelopes: np.ndarray,
    all_limits: np.ndarray,
    blur: float,
    notable: float,
    kinds: np.ndarray,
    offsets: np.ndarray,
    states: np.ndarray,
    all_found: np.ndarray,
    errors: np.ndarray,
    spots: np.ndarray,
    heat: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Each object's highest errors up to PATCH, and its worst place if that scores over `notable`.

    An envelope holds four bytes of the darkest colour, then four of the lightest. `heat` is
    raised to the scores, unless it is empty.
    """
    height, width = planes.shape[1], planes.shape[2] - PAD
    terms = np.empty(_TERMS, np.float32)
    for k in range(start, stop):
        kind, state, found = kinds[k], states[k], all_found[offsets[k] : offsets[k + 1]]
        if state[PRESENT] < MISSING_BELOW:
            continue
        rim, links = (
            rims[starts[kind] : starts[kind + 1]],
            all_links[starts[kind] : starts[kind + 1]],
        )
        limits, error, n = all_limits[kind], errors[k], len(rim)
        cos, sin, scale = math.cos(state[ANGLE]), math.sin(state[ANGLE]), state[SCALE]
        taught, inner = np.empty((n, 4), np.float32), np.empty((n, 2), np.float32)
        top, left, bottom, right = height, width, 0, 0
        for i in range(n):
            y = taught[i, Y] = state[ROW] + scale * (cos * rim[i, Y] - sin * rim[i, X])
            x = taught[i, X] = state[COLUMN] + scale * (sin * rim[i, Y] + cos * rim[i, X])
            ny = taught[i, NY] = cos * rim[i, NY] - sin * rim[i, NX]
            nx = taught[i, NX] = sin * rim[i, NY] + cos * rim[i, NX]
            # Colours are judged as far as the object goes, but a deep bite is left to show.
            along = min(max(found[i, DISTANCE], -4 * shapes[kind, BEND]), 0.0) - INSET * blur
            inner[i, 0], inner[i, 1] = y + along * ny, x + along * nx
            along = max(found[i, DISTANCE], 0.0) + 2 * blur
            y, x = y + along * ny, x + along * nx
            top, left = min(top, int(y)), min(left, int(x))
            bottom, right = max(bottom, int(y) + 1), max(right, int(x) + 1)
            error[NICK], error[BURR] = (
                max(error[NICK], -found[i, LOCAL]),
                max(error[BURR], found[i, LOCAL]),
            )
            error[SHAPE] = max(error[SHAPE], abs(found[i, BROAD]))
        top, left, bottom, right = (
            max(top, 1),
            max(left, 1),
            min(bottom, height - 1),
            min(right, width - 1),
        )
        if bottom <= top or right <= left:
            continue

        envelope = envelopes[kind]
        terms[0], terms[1], terms[3], terms[4] = cos / scale, sin / scale, -sin / scale, cos / scale
        for axis in range(2):
            origin = terms[3 * axis] * state[ROW] + terms[3 * axis + 1] * state[COLUMN]
            terms[3 * axis + 2] = envelope.shape[axis] // 2 + 0.5 - origin
        terms[_GAIN], terms[_OFFSET] = state[GAIN], state[OFFSET]
        for j in range(3):
            terms[_FACTORS + j] = 1 / limits[DARK + j]
        rows, columns = bottom - top, right - left + LANES
        spans, peaks = (
            np.empty((rows, MOST_CROSSINGS + 1), np.int32),
            np.zeros((3, LANES), np.float32),
        )
        scores, sums = (
            np.zeros((rows, columns), np.float32),
            np.zeros((-(-rows // _BLOCK), columns), np.float32),
        )
        find_spans(inner, links, top, rows, right, spans)
        for row in range(rows):
            for end in range(1, spans[row, 0], 2):
                x = max(spans[row, end], left)
                lines = scores[row, x - left :], sums[row // _BLOCK, x - left :]
                _score_span(
                    planes,
                    envelope,
                    terms,
                    top + row,
                    x,
                    np.int64(spans[row, end + 1]),
                    lines[0],
                    lines[1],
                    peaks,
                )
        for j in range(3):
            for lane in range(LANES):
                error[DARK + j] = max(error[DARK + j], peaks[j, lane])
        error[PATCH], peak = _score_patches(sums, limits[PATCH], scores, np.bool_(False)), 0.0
        for j in range(PATCH + 1):
            peak = max(peak, error[j] / limits[j])
        if peak <= notable and not len(heat):
            continue

        _score_patches(sums, limits[PATCH], scores, np.bool_(True))
        _paint_outline(found, taught, limits, int(0.6 * blur * scale), top, left, scores)
        for row in range(rows if len(heat) else 0):
            for x in range(right - left):
                heat[top + row, left + x] = max(heat[top + row, left + x], scores[row, x])
        if peak > notable:
            _describe(planes, scores, peak, notable, top, left, spots[k])
            for i in range(n):
                along = 0.5 * found[i, DISTANCE]
                row = min(max(int(taught[i, Y] + along * taught[i, NY] - top), 0), rows - 1)
                column = min(max(int(taught[i, X] + along * taught[i, NX] - left), 0), columns - 1)
                if scores[row, column] and _outline_score(found[i], limits) > min(0.5 * peak, 0.7):
                    spots[k, INWARD if along < 0 else OUTWARD] += 1
