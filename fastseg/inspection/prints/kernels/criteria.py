"""A printer's measurements: the colour of swatches, and the register of plates."""

import math
from typing import Any

import numpy as np

from fastseg.core.kernels.linear import solve
from fastseg.inspection.prints.kernels.align import stretch_at
from fastseg.inspection.prints.kernels.residual import LEFT, TOP
from fastseg.jit.compiler import INT, helper, kernel, reads, writes
from fastseg.locating.kernels.warp import UNIT

PLATES = 4
REACH = 4  # pixels either way in which an edge is sought
_BENDS = 6  # the terms of a small homography, less its shift


@helper
def _linear(level: float) -> float:
    level = min(max(level, 0.0), 255.0) / 255
    return ((level + 0.055) / 1.055) ** 2.4 if level > 0.04045 else level / 12.92


@helper
def _root(share: float) -> float:
    return share ** (1 / 3) if share > 0.008856 else 7.787 * share + 16 / 116


@helper
def _lab(levels: Any, red: int) -> tuple[float, float, float]:
    """CIELAB under D65 of sRGB or grey levels, whose channel `red` is the first or the last."""
    last = len(levels) - 1
    r, g, b = _linear(levels[red]), _linear(levels[last // 2]), _linear(levels[last - red])
    x = _root(0.433953 * r + 0.376219 * g + 0.189828 * b)
    y = _root(0.212671 * r + 0.715160 * g + 0.072169 * b)
    z = _root(0.017758 * r + 0.109477 * g + 0.872765 * b)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@helper
def _delta_e(first: tuple[float, float, float], second: tuple[float, float, float]) -> float:
    """CIEDE2000."""
    (l1, a1, b1), (l2, a2, b2) = first, second
    power = ((math.hypot(a1, b1) + math.hypot(a2, b2)) / 2) ** 7.0
    stretch = 1.5 - 0.5 * math.sqrt(power / (power + 25.0**7))
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = math.hypot(a1, b1), math.hypot(a2, b2)
    turn = math.atan2(a1 * b2 - b1 * a2, a1 * a2 + b1 * b2)
    hue = (math.atan2(b1, a1) + turn / 2 if c1 > 0 else math.atan2(b2, a2)) % (2 * math.pi)
    chroma, off_mid = (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    weight = 1 - 0.17 * math.cos(hue - math.radians(30)) + 0.24 * math.cos(2 * hue)
    weight += 0.32 * math.cos(3 * hue + math.radians(6)) - 0.2 * math.cos(
        4 * hue - math.radians(63)
    )
    d_light = (l2 - l1) / (1 + 0.015 * off_mid / math.sqrt(20 + off_mid))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    d_hue = 2 * math.sqrt(c1 * c2) * math.sin(turn / 2) / (1 + 0.015 * chroma * weight)
    blue = math.radians(60) * math.exp(-(((math.degrees(hue) - 275) / 25) ** 2))
    rotation = -2 * math.sqrt(chroma**7.0 / (chroma**7.0 + 25.0**7)) * math.sin(blue)
    return math.sqrt(max(d_light**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue, 0.0))


@kernel(
    *(reads("int16", 3), reads("int16", 3), reads("int64", 2), reads("float64", 2), INT),
    writes("float64", 2),
)
def read_swatches(
    residual: Any, aligned: Any, squares: Any, colours: Any, red: int, out: Any
) -> None:
    """Fill zeros with each swatch's mean residual by channel, its pixels in view, and its ΔE00.

    A square is a swatch's number, a row, a column and a side. `colours` are the golden ones.
    """
    channels = len(residual)
    for k in range(len(squares)):
        swatch, top, left, side = squares[k, 0], squares[k, 1], squares[k, 2], squares[k, 3]
        if aligned[0, top + side // 2, left + side // 2] >= 0:
            out[swatch, channels] += side * side
            for c in range(channels):
                total = 0
                for y in range(np.uint64(top + TOP), np.uint64(top + TOP + side)):
                    for x in range(np.uint64(left + LEFT), np.uint64(left + LEFT + side)):
                        total += residual[c, y, x]
                out[swatch, c] += total
    found = np.empty(channels)
    for swatch in range(len(out)):
        for c in range(channels):
            out[swatch, c] /= UNIT * max(out[swatch, channels], 1.0)
            found[c] = colours[swatch, c] + out[swatch, c]
        out[swatch, channels + 1] = _delta_e(_lab(colours[swatch], red), _lab(found, red))


@helper
def _crossing(golden: Any, residual: Any, y: int, x: int, axis: int, level: float) -> float:
    """How far along the axis the frame passes `level`, in the sense of its sign. NaN if nowhere."""
    for k in range(2 * REACH):
        step = k // 2 if k % 2 == 0 else -1 - k // 2
        v, u = y + TOP + step * (1 - axis), x + LEFT + step * axis
        here = golden[v, u] + residual[v, u] / UNIT - abs(level)
        v, u = v + 1 - axis, u + axis
        after = golden[v, u] + residual[v, u] / UNIT - abs(level)
        if here * level <= 0 < after * level:
            return step + here / (here - after)
    return math.nan


@kernel(
    *(reads("uint8", 3), reads("int16", 3), reads("int16", 3), reads("int64", 2)),
    *(reads("float64", 2), reads("float64", 3), INT, reads("float64", 2), writes("float64", 2)),
)
def read_register(
    golden: Any,
    residual: Any,
    aligned: Any,
    edges: Any,
    profiles: Any,
    stretch: Any,
    cell: int,
    channels: Any,
    out: Any,
) -> None:
    """Each plate's rows and columns of shift, and how many of its edges were found.

    A homography takes what all plates share.
    An edge is a plate, a channel, a row, a column and an axis. Its profile is the signed level that
    it passes, where along the axis it does, and its unit normal.
    """
    size, longest = _BENDS + 2 * PLATES, max(aligned.shape[1], aligned.shape[2])
    rows, system = np.zeros((len(edges), size + 1)), np.zeros((size, size + 1))
    for plate in range(PLATES):
        out[plate, 2] = 0
    for k in range(len(edges)):
        plate, c, y, x, axis = edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3], edges[k, 4]
        moved = _crossing(golden[c], residual[c], y, x, axis, profiles[k, 0]) - profiles[k, 1]
        if aligned[c, y, x] >= 0 and not math.isnan(moved):
            down, across = stretch_at(stretch, cell, float(y), float(x))
            ny, nx, row = profiles[k, 2], profiles[k, 3], rows[k]
            v, u = (y - aligned.shape[1] / 2) / longest, (x - aligned.shape[2] / 2) / longest
            row[0], row[1], row[2], row[3] = ny * v, ny * u, nx * v, nx * u
            row[4], row[5] = (ny * v + nx * u) * v, (ny * v + nx * u) * u
            row[_BENDS + 2 * plate], row[_BENDS + 2 * plate + 1] = ny, nx
            row[size] = ny * (down + channels[c, 0]) + nx * (across + channels[c, 1])
            row[size] += moved * profiles[k, 2 + axis]
            out[plate, 2] += 1
    weights = np.ones(len(edges))
    for _ in range(2):
        for i in range(size):
            for j in range(size + 1):
                system[i, j] = 0.01 * (i == j)
        for k in range(len(rows)):
            for i in range(size):
                if rows[k, i] != 0:
                    pull = weights[k] * rows[k, i]
                    for j in range(size + 1):
                        system[i, j] += pull * rows[k, j]
        solve(system)
        for k in range(len(rows)):
            miss = rows[k, size]
            for i in range(size):
                miss -= rows[k, i] * system[i, size]
            weights[k] = 1 / (1 + miss * miss / 0.3**2)
    for i in range(2 * PLATES):
        out[i // 2, i % 2] = system[_BENDS + i, size]
