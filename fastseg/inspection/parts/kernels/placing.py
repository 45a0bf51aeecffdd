"""Laying each taught shape on its object."""

import math

import numpy as np

from fastseg.core.kernels.linear import solve
from fastseg.inspection.parts.kernels.calipers import (
    NO_EDGE,
    SAMPLES,
    find_edges,
)
from fastseg.inspection.parts.kernels.columns import (
    AGREEMENT,
    ANGLE,
    COLUMN,
    LENGTH,
    PROBES,
    ROW,
    SCALE,
    THICKNESS,
    TURNS,
)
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

_PLAY = 0.35  # of its thickness, by which an object may lie off its place
FEW = 48  # calipers that place an object
_VOTES = 5  # steps either way


@helper
def aim(
    table: np.ndarray, first: int, step: float, n: int, pose: np.ndarray, out: np.ndarray
) -> None:
    """Calipers from every `step` rows of a table, in the frame."""
    cos, sin = math.cos(pose[ANGLE]), math.sin(pose[ANGLE])
    row, column, scale = pose[ROW], pose[COLUMN], pose[SCALE]
    for i in range(n):
        k = np.uint64(first + int(i * step))
        y, x, ny, nx = table[k, Y], table[k, X], table[k, NY], table[k, NX]
        out[Y, i], out[X, i] = (
            row + scale * (cos * y - sin * x),
            column + scale * (sin * y + cos * x),
        )
        out[NY, i], out[NX, i] = cos * ny - sin * nx, sin * ny + cos * nx
        for channel in range(WEIGHTS, WEIGHTS + 3):
            out[channel, i] = table[k, channel]


@helper
def _best_turn(colours: np.ndarray, probes: np.ndarray, typical: np.ndarray, turns: int) -> float:
    """Of the turns that the outline allows, the one that suits the colours, or else the least."""
    height, width, channels = typical.shape
    seen = taught = 1.0
    for j in range(PROBES):
        for channel in range(channels):
            seen, taught = seen + colours[channel, j], taught + probes[j, WEIGHTS + channel]
    best, least, gain = 0.0, NO_EDGE, seen / taught
    for k in range(turns):
        turn, cost = 2 * math.pi * k / turns, 0.0
        cos, sin = math.cos(turn), math.sin(turn)
        for j in range(PROBES):
            y = int(height // 2 + 0.5 + cos * probes[j, Y] + sin * probes[j, X])
            x = int(width // 2 + 0.5 + cos * probes[j, X] - sin * probes[j, Y])
            y, x = min(max(y, 0), height - 1), min(max(x, 0), width - 1)
            for channel in range(channels):
                cost += abs(colours[channel, j] - gain * typical[y, x, channel])
        cost = (cost + 2 * PROBES * channels) * (1 - 0.05 * cos)
        if cost < least:
            best, least = turn, cost
    return best


@helper
def _vote(calipers: np.ndarray, profiles: np.ndarray, step: float, pose: np.ndarray) -> None:
    """Shift a pose to where most calipers see an edge."""
    for t in range(2 * _VOTES + 1):
        for i in range(FEW):
            profiles[t, i] = min(max(profiles[t, i] - profiles[t + 2, i], 0), 0.7)
    most, down, across = -1.0, 0, 0
    for dy in range(-_VOTES, _VOTES + 1):
        for dx in range(-_VOTES, _VOTES + 1):
            if dy * dy + dx * dx <= _VOTES**2:
                votes = np.float32(-0.015 * (dy * dy + dx * dx))
                for i in range(np.uint64(0), np.uint64(FEW), np.uint64(2)):
                    t = np.int32(
                        calipers[NY, i] * np.float32(dy)
                        + calipers[NX, i] * np.float32(dx)
                        + np.float32(_VOTES + 0.5)
                    )
                    votes += profiles[np.uint32(t), i]
                if votes > most:
                    most, down, across = votes, dy, dx
    pose[ROW] += down * step
    pose[COLUMN] += across * step


@helper
def _improve(
    calipers: np.ndarray,
    profiles: np.ndarray,
    step: float,
    width: float,
    radius: float,
    pose: np.ndarray,
    system: np.ndarray,
) -> None:
    """One step of least squares for shift, turn and scale. Edges `width` steps off don't count."""
    for a in range(4):
        for b in range(5):
            system[a, b] = 0.3 * (a == b)  # a round object's turn stays as it is
    agreement, terms, edges = 0.0, system[4], profiles[SAMPLES - 1]
    for i in range(FEW):
        edges[i] = 0.7  # of the taught contrast, as coarse steps miss some of it
    find_edges(profiles, np.int64(FEW), np.int64(4), edges)
    for i in range(FEW):
        edge = edges[i]
        if abs(edge) < width:
            y, x = (calipers[Y, i] - pose[ROW]) / radius, (calipers[X, i] - pose[COLUMN]) / radius
            ny, nx, weight = calipers[NY, i], calipers[NX, i], (1 - (edge / width) ** 2) ** 2
            terms[0], terms[1], terms[2], terms[3] = ny, nx, nx * y - ny * x, ny * y + nx * x
            terms[4] = edge * step
            agreement += weight / FEW
            for a in range(4):
                for b in range(5):
                    system[a, b] += weight * terms[a] * terms[b]
    solve(system[:4])
    for a in range(4):
        pose[a] += system[a, 4] / (radius if a >= ANGLE else 1.0)
    pose[AGREEMENT] = agreement


@kernel(
    *(reads("uint8", 3), reads("float32", 2), reads("int64"), reads("float64", 2)),
    *(
        reads("float32", 3),
        reads("uint8", 4),
        FLOAT,
        reads("int64"),
        writes("float64", 2),
        INT,
        INT,
    ),
)
def place_objects(
    planes: np.ndarray,
    rim: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    probes: np.ndarray,
    typical: np.ndarray,
    blur: float,
    kinds: np.ndarray,
    states: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Improve each state's pose: by a vote, then by least squares at ever finer steps."""
    calipers = np.zeros((CALIPER_ROWS, PROBES), np.float32)
    profiles, system = np.empty((SAMPLES, PROBES), np.float32), np.empty((5, 5))
    few, many = np.int64(FEW), np.int64(PROBES)
    for k in range(start, stop):
        kind, pose = kinds[k], states[k]
        shape, first, scale = shapes[kind], starts[kind], pose[SCALE]
        every, finest = (starts[kind + 1] - first) / FEW, max(blur, 0.005 * shape[LENGTH])
        step, left = max(finest, _PLAY * shape[THICKNESS] / _VOTES), 3
        for stage in range(16):
            if shape[TURNS] > 1 and (stage == 0 or left == 1):
                aim(probes[kind], np.int64(0), 1.0, many, pose, calipers)
                read_colours(planes, calipers, many, 0.0, profiles)
                pose[ANGLE] += _best_turn(profiles, probes[kind], typical[kind], int(shape[TURNS]))
            aim(rim, first, every, few, pose, calipers)
            reach = 4 if stage else _VOTES + 1
            read_profiles(planes, calipers, few, -reach, step, 2 * reach + 1, profiles)
            if stage:
                _improve(
                    calipers,
                    profiles,
                    step,
                    2.5 if left > 1 else 1.5,
                    shape[LENGTH] / 2,
                    pose,
                    system,
                )
                pose[SCALE] = min(max(pose[SCALE], 0.93 * scale), 1.07 * scale)
                left -= step == finest
                step = max(finest, step / 2)
            else:
                _vote(calipers, profiles, step, pose)
            if not left:
                break
