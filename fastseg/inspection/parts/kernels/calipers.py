"""Finding edges along an outline's normals, to a fraction of a pixel."""

import math

import numpy as np

from fastseg.imaging.kernels.outlines import AFTER, BEFORE, normal_at
from fastseg.inspection.parts.kernels.sampling import (
    CALIPER_ROWS,
    NX,
    NY,
    WEIGHTS,
    X,
    Y,
    read_colours,
    read_profiles,
)
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes

# Profiles are weighted so that an edge of the usual contrast falls by 1 from inside to outside.
REACH = 7  # samples on either side of the expected edge
SAMPLES = 2 * REACH + 1
NO_EDGE = 1e9
GREY_DISCOUNT = 0.85  # shade, glints and foil are grey, so an edge is better told by its hue
_FAINTEST, _FULL = 0.15, 0.5  # falls over two samples: of any edge, and of one beyond doubt
_LOWEST = 0.33  # the whole fall of any edge
_DISTANCE_COST = 0.05  # for each sample, of a full edge's merit
_BATCH = 256


@helper
def find_edge(profiles: np.ndarray, i: int, reach: int, contrast: float) -> float:
    """How many samples outwards of its middle profile i falls: the nearest of its clear edges."""
    best, merit, top, foot, last = 0, -NO_EDGE, 0.0, 0.0, 2 * reach
    for t in range(1, last):
        fall = profiles[t - 1, i] - profiles[t + 1, i]
        if fall > _FAINTEST * contrast:
            value = min(fall / (_FULL * contrast), 1.0) - _DISTANCE_COST * abs(t - reach)
            if value > merit:
                high = max(
                    profiles[t - 1, i], profiles[max(t - 2, 0), i], profiles[max(t - 3, 0), i]
                )
                low = min(
                    profiles[t + 1, i], profiles[min(t + 2, last), i], profiles[min(t + 3, last), i]
                )
                if high - low > _LOWEST * contrast:
                    best, merit, top, foot = t, value, high, low
    if not best:
        return NO_EDGE
    # A bevel or a shadow makes a stair of an edge, and no single level cuts that steadily.
    total = 0.0
    for share in (0.3, 0.5, 0.7):
        level, t = foot + share * (top - foot), best
        while profiles[t, i] <= level:
            t -= 1
        while profiles[t + 1, i] > level:
            t += 1
        total += t + (profiles[t, i] - level) / (profiles[t, i] - profiles[t + 1, i])
    return total / 3 - reach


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
    calipers = np.zeros((CALIPER_ROWS, _BATCH), np.float32)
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
            edge = find_edge(profiles, i, np.int64(REACH), 1.5 * fall + 1)
            move = moves[first + i]
            move[0], move[1] = calipers[NY, i], calipers[NX, i]
            move[2], move[3] = edge * blur if edge < NO_EDGE else 0.0, fall / (high - low + 1)


@helper
def median_along(values: np.ndarray, links: np.ndarray, out: np.ndarray) -> None:
    """Of each point and its two neighbours, so that no single caliper decides anything."""
    for i in range(len(links)):
        a, b = values[i + links[i, BEFORE]], values[i + links[i, AFTER]]
        out[i] = max(min(a, b), min(max(a, b), values[i]))
