"""Fitting a homography to taught edges, each sought along its normal (after Steger).

A placing is a 3×3 matrix from the product's own coordinates to the frame's pixels. Those count
from the product's middle, in units of its radius.
"""

from typing import Any

import numpy as np

from fastseg.core.kernels.linear import solve
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, clip, constant, maximum, minimum, multiply_add, where

# The rows of an edge table. A normal points to the lighter side. Padding has no strength.
ROW, COLUMN, NORMAL_ROW, NORMAL_COLUMN, STRENGTH, WEIGHT = range(6)
# What is measured of each edge: its offset along the normal in pixels, the grey levels by which it
# rises over two pixels, and how far it can be trusted, from 0 to 1.
OFFSET, RISE, TRUST = range(3)
LANES = lanes_of(np.float32)
_REACH = 2  # pixels each way along the normal
_FAINTEST = 0.12  # of the taught rise
_NOISY = 15  # grey levels: a fainter edge is placed less exactly, and counts less
_PARAMETERS = 8  # two shifts, turn, scale, two shears, two of perspective
_PRIOR = 600.0  # the inverse variance of shear and perspective, against a pixel's
_STIFFER = 8.0  # while a placing is still far off, or it would bend to the nearest edges
_SMALLEST, _LARGEST, _MOST_TILT = 0.78, 1.28, 0.3


def _floats(value: float) -> Vec:
    return constant([value] * LANES, np.float32)


def _grey(planes: Memory, width: Vec, y: Vec, x: Vec) -> Vec:
    """The planes' sum, interpolated linearly. Borders replicate."""
    y = clip(y, 0, (planes.shape[1] - 1).to(np.float32))
    x = clip(x, 0, (width - 1).to(np.float32))
    row, column = y.to(np.int32), x.to(np.int32)
    pitch = planes.strides[1].to(np.int32)
    below = minimum(row + 1, (planes.shape[1] - 1).to(np.int32))
    down, across = y - row.to(np.float32), x - column.to(np.float32)
    level = Variable(_floats(0))
    for plane in count(0, planes.shape[0]):
        lines = []
        for line in (row, below):
            pair = planes[plane].gather(line * pitch + column, np.int32)
            left, right = ((pair >> shift & 0xFF).to(np.float32) for shift in (0, 8))
            lines.append(multiply_add(right - left, across, left))
        level.value += multiply_add(lines[1] - lines[0], down, lines[0])
    return level.value


@traced()
def _measure(
    planes: Memory,
    width: Vec,
    edges: Memory,
    placing: Memory,
    pixel: Vec,
    work: Memory,
    out: Memory,
) -> None:
    """`placing` leads to this level's pixels, of which one is `pixel` in the product's units."""
    every = Span(constant(0, np.int64), LANES)
    for i in sweep(0, edges.shape[1], LANES):
        u, v, nu, nv = (edges[k, i] for k in (ROW, COLUMN, NORMAL_ROW, NORMAL_COLUMN))
        y, x, depth = (placing[k, 0] * u + placing[k, 1] * v + placing[k, 2] for k in range(3))
        nearness = 1 / maximum(depth, 0.1)
        y, x, step = y * nearness, x * nearness, nearness * pixel.to(np.float32)
        ny, nx = ((placing[k, 0] * nu + placing[k, 1] * nv) * step for k in (0, 1))
        # The profile along the normal, and last the two sides of the edge's own direction.
        for k in count(0, 2 * _REACH + 3):
            t = (k - _REACH - 1).to(np.float32)
            work[k, every] = _grey(planes, width, multiply_add(ny, t, y), multiply_add(nx, t, x))
        rises = [work[k + 2, every] - work[k, every] for k in range(2 * _REACH + 1)]
        best, offset, rise = _floats(0), _floats(0), _floats(0)
        for k, here in enumerate(rises):
            before, after = rises[max(k - 1, 0)], rises[min(k + 1, 2 * _REACH)]
            place = _floats(k - _REACH)
            if 0 < k < 2 * _REACH:
                place += (after - before) / maximum(4 * here - 2 * (before + after), 1e-3)
            merit = where((here >= before) & (here >= after), here, 0) / (1 + place * place / 2)
            better = merit > best
            best, offset = maximum(best, merit), where(better, place, offset)
            rise = where(better, here, rise)
        y, x = multiply_add(ny, offset, y), multiply_add(nx, offset, x)
        for k in count(0, 2):
            t = (2 * k - 1).to(np.float32)
            work[k, every] = _grey(planes, width, multiply_add(nx, t, y), x - ny * t)
        sideways = work[1, every] - work[0, every]
        cos2 = rise * rise / (rise * rise + sideways * sideways + 1e-3)
        rise /= planes.shape[0].to(np.float32)
        strength = edges[STRENGTH, i]
        trust = clip(3 * cos2 - 1.5, 0, 1) * clip(rise / (_FAINTEST * strength + 1) - 0.5, 0, 1)
        inside = (minimum(y, x) >= 0) & (y <= (planes.shape[1] - 1).to(np.float32))
        inside &= (x <= (width - 1).to(np.float32)) & (strength > 0)
        out[OFFSET, i], out[RISE, i], out[TRUST, i] = offset, rise, where(inside, trust, 0)


@traced(FLOAT)
def _accumulate(edges: Memory, found: Memory, spread: Vec, terms: Memory, system: Memory) -> Vec:
    """The weighted normal equations, with the right side last. Return the weight that was found."""
    agreeing = Variable(_floats(0))
    for i in sweep(0, edges.shape[1], LANES):
        u, v, nu, nv = (edges[k, i] for k in (ROW, COLUMN, NORMAL_ROW, NORMAL_COLUMN))
        offset, outward = found[OFFSET, i], nu * u + nv * v
        agreeing.value += edges[WEIGHT, i] * found[TRUST, i] * clip(2 - abs(offset) * 1.5, 0, 1)
        ratio = offset / spread.to(np.float32)
        clear = found[RISE, i] / (found[RISE, i] + _NOISY)
        root = found[TRUST, i].intrinsic("sqrt") * clear / (1 + ratio * ratio)
        slopes = [nu, nv, nv * u - nu * v, outward, nu * u - nv * v, nu * v + nv * u]
        for k, term in enumerate([*slopes, -outward * u, -outward * v, offset]):
            terms[k, i] = term * root
    for a in count(0, _PARAMETERS):
        for b in count(a, _PARAMETERS + 1):
            running = Variable(_floats(0))
            for i in sweep(0, edges.shape[1], LANES):
                running.value = multiply_add(terms[a, i], terms[b, i], running.value)
            system[a, b] = running.value.fold().to(np.float64)
    return agreeing.value.fold().to(np.float64)


@helper
def _shape(m: Any) -> tuple[float, tuple[float, float, float, float]]:
    """A placing's radius in the frame, then its two shears and two terms of perspective."""
    yy, yx = m[0, 0] - m[0, 2] * m[2, 0], m[0, 1] - m[0, 2] * m[2, 1]
    xy, xx = m[1, 0] - m[1, 2] * m[2, 0], m[1, 1] - m[1, 2] * m[2, 1]
    cos, sin, stretch, shear = (yy + xx) / 2, (xy - yx) / 2, (yy - xx) / 2, (xy + yx) / 2
    square = cos * cos + sin * sin
    shears = (cos * stretch + sin * shear) / square, (cos * shear - sin * stretch) / square
    return np.sqrt(square), (shears[0], shears[1], m[2, 0], m[2, 1])


@helper
def _improve(m: Any, system: Any, pixel: float, stiffness: float) -> float:
    """Solve for a step and take it. Return about how many pixels it moved the product."""
    distortion = _shape(m)[1]
    # What the edges can't show, such as the turn of a disc, stays as it is, and undistorted.
    prior = _PRIOR * stiffness * pixel * pixel
    for a in range(_PARAMETERS):
        system[a, a] += 0.5 + 0.002 * (system[0, 0] + system[1, 1]) * (a == 2) + prior * (a >= 4)
        if a >= 4:
            system[a, _PARAMETERS] -= prior * distortion[a - 4] / pixel
        for b in range(a):
            system[a, b] = system[b, a]
    solve(system)
    d, moved = system[:, _PARAMETERS], 0.0
    for a in range(_PARAMETERS):
        d[a] *= pixel
        moved += d[a] * d[a]
    for row in range(3):
        p, q, r = m[row, 0], m[row, 1], m[row, 2]
        m[row, 0] += p * (d[3] + d[4]) + q * (d[5] + d[2]) + r * d[6]
        m[row, 1] += p * (d[5] - d[2]) + q * (d[3] - d[4]) + r * d[7]
        m[row, 2] += p * d[0] + q * d[1]
    depth = m[2, 2]
    for k in range(9):
        m[k // 3, k % 3] /= depth
    return np.sqrt(moved) / pixel


@kernel(
    *(reads("uint8", 3), INT, FLOAT, reads("float32", 2), FLOAT, INT),
    *(writes("float64", 3), writes("float64"), writes("float32", 2), INT, INT),
)
def fit_edges(
    planes: Any,
    width: int,
    zoom: float,
    edges: Any,
    radius: float,
    rounds: int,
    placings: Any,
    agreeing: Any,
    found: Any,
    first: int,
    stop: int,
) -> None:
    """Improve some placings on planes that are `zoom` times smaller than the frame.

    `agreeing` gets the weight of the edges found at each, or 0 if it is too distorted. `found`, if
    it has any columns, gets what was measured of every edge at the last.
    """
    own = np.empty((3, edges.shape[1]), np.float32)
    measured = found if found.shape[1] else own
    terms = np.empty((_PARAMETERS + 1, edges.shape[1]), np.float32)
    work, level = np.empty((2 * _REACH + 3, LANES), np.float32), np.empty((3, 3), np.float32)
    system, pixel = np.empty((_PARAMETERS, _PARAMETERS + 1)), zoom / radius
    for k in range(first, stop):
        placing, spread = placings[k], 2.0
        for round in range(rounds + 1):
            for column in range(3):
                level[2, column] = depth = placing[2, column]
                for row in range(2):
                    level[row, column] = (placing[row, column] + 0.5 * depth) / zoom - 0.5 * depth
            _measure(planes, width, edges, level, pixel, work, measured)
            agreeing[k] = _accumulate(edges, measured, spread, terms, system)
            if round == rounds or agreeing[k] < 3:
                break
            moved = _improve(placing, system, pixel, 1.0 if spread < 1 else _STIFFER)
            if moved < 0.1 and round:
                break
            spread = min(max(2 * moved, 0.5), spread)
        size, (a, b, c, d) = _shape(placing)
        tilt = np.sqrt(a * a + b * b) + np.sqrt(c * c + d * d)
        if not (_SMALLEST <= size / radius <= _LARGEST and tilt <= _MOST_TILT):
            agreeing[k] = 0
