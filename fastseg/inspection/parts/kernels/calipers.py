"""Finding edges along an outline's normals, to a fraction of a pixel."""

import math
from functools import reduce

import numpy as np

from fastseg.imaging.kernels.outlines import AFTER, BEFORE, normal_at
from fastseg.inspection.parts.kernels.sampling import (
    CALIPER_ROWS,
    LANES,
    NX,
    NY,
    WEIGHTS,
    X,
    Y,
    read_colours,
    read_profiles,
)
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, maximum, minimum, total, where

# Profiles are weighted so that an edge of the usual contrast falls by 1 from inside to outside.
REACH = 7  # samples on either side of the expected edge
SAMPLES = 2 * REACH + 1
NO_EDGE = 2.0**20
GREY_DISCOUNT = 0.85  # shade, glints and foil are grey, so an edge is better told by its hue
_FAINTEST, _FULL = 0.15, 0.5  # falls over two samples: of any edge, and of one beyond doubt
_LOWEST = 0.33  # the whole fall of any edge
_DISTANCE_COST = 0.05  # for each sample, of a full edge's merit
_BATCH = 256


@traced()
def _edges(profiles: Memory, n: Vec, reach: Vec, edges: Memory) -> None:
    last, middle = 2 * reach, reach.to(np.float32)
    for i in sweep(0, n, LANES):
        contrast = edges[i]
        zero, full = i.positions(np.int32).to(np.float32) * 0, 1 / (_FULL * contrast)
        best, merit, top, foot = (Variable(zero + start) for start in (0, -NO_EDGE, 0, 0))
        for t in count(1, last):
            inner = [profiles[maximum(t - k, 0), i] for k in (1, 2, 3)]
            outer = [profiles[minimum(t + k, last), i] for k in (1, 2, 3)]
            fall, high, low = inner[0] - outer[0], reduce(maximum, inner), reduce(minimum, outer)
            value = minimum(fall * full, 1) - _DISTANCE_COST * abs(t.to(np.float32) - middle)
            clear = (fall > _FAINTEST * contrast) & (high - low > _LOWEST * contrast)
            better = clear & (value > merit.value)
            for kept, new in ((best, t.to(np.float32)), (merit, value), (top, high), (foot, low)):
                kept.value = where(better, new, kept.value)
        # A bevel or a shadow makes a stair of an edge, and no single level cuts that steadily.
        levels = [foot.value + share * (top.value - foot.value) for share in (0.3, 0.5, 0.7)]
        places = [Variable(zero + NO_EDGE) for _ in levels]
        for t in count(0, last):
            before, after = profiles[t, i], profiles[t + 1, i]
            run = 1 / (before - after)
            for level, place in zip(levels, places, strict=True):
                here = t.to(np.float32) + (before - level) * run
                nearer = abs(here - best.value) < abs(place.value - best.value)
                place.value = where((before > level) & (after <= level) & nearer, here, place.value)
        mean = total(place.value for place in places) * (1 / 3) - middle
        edges[i] = where((best.value > 0) & (mean < middle + 1), mean, NO_EDGE)


@helper
def find_edges(profiles: np.ndarray, n: int, reach: int, edges: np.ndarray) -> None:
    """How many samples outwards of its middle each profile falls, at its nearest clear edge.

    `edges` starts with the contrast that each should have.
    """
    _edges(profiles, n, reach, edges)


@kernel(
    *(reads("uint8", 3), reads("float32", 2), reads("int32", 2), FLOAT),
    *(writes("float32", 2), writes("float32", 2), INT, INT),
)
def snap_points(
    planes: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    blur: float,
    moves: np.ndarray,
    colours: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Each point's normal, the pixels to its edge and that edge's slope; and the rim's colour."""
    calipers, edges = np.zeros((CALIPER_ROWS, _BATCH), np.float32), np.ones(_BATCH, np.float32)
    profiles, inner = np.empty((SAMPLES, _BATCH), np.float32), np.empty((3, _BATCH), np.float32)
    for first in range(start, stop, _BATCH):
        n = min(_BATCH, stop - first)
        for i in range(n):
            calipers[Y, i], calipers[X, i] = points[first + i, 0], points[first + i, 1]
            calipers[NY, i], calipers[NX, i] = normal_at(points, links, first + i)
        read_colours(planes, calipers, n, -2 * blur, inner)
        read_colours(planes, calipers, n, 2 * blur, profiles)
        for i in range(n):
            grey, square = 0.0, 1e-3
            for channel in range(len(planes)):
                grey += (inner[channel, i] - profiles[channel, i]) / len(planes)
                colours[first + i, channel] = inner[channel, i]
            for channel in range(len(planes)):
                calipers[WEIGHTS + channel, i] = (
                    inner[channel, i] - profiles[channel, i] - GREY_DISCOUNT * grey
                )
                square += calipers[WEIGHTS + channel, i] ** 2
            for channel in range(len(planes)):
                calipers[WEIGHTS + channel, i] /= math.sqrt(square)
        read_profiles(planes, calipers, n, np.int64(-REACH), blur, np.int64(SAMPLES), profiles)
        for i in range(n):
            high, low, fall = profiles[REACH, i], profiles[REACH, i], 0.0
            for t in range(1, REACH):
                high, low = max(high, profiles[t, i]), min(low, profiles[2 * REACH - t, i])
            for t in range(2, 2 * REACH - 1):
                fall = max(fall, profiles[t - 1, i] - profiles[t + 1, i])
            edges[i], moves[first + i, 3] = 1.5 * fall + 1, fall / (high - low + 1)
        find_edges(profiles, n, np.int64(REACH), edges)
        for i in range(n):
            moves[first + i, 0], moves[first + i, 1] = calipers[NY, i], calipers[NX, i]
            moves[first + i, 2] = edges[i] * blur if edges[i] < NO_EDGE else 0.0


@helper
def median_along(values: np.ndarray, links: np.ndarray, out: np.ndarray) -> None:
    """Of each point and its two neighbours, so that no single caliper decides anything."""
    for i in range(len(links)):
        a, b = values[i + links[i, BEFORE]], values[i + links[i, AFTER]]
        out[i] = max(min(a, b), min(max(a, b), values[i]))
