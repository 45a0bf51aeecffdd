"""Measuring how each placed object's colours and outline differ from its shape's."""

import math

import numpy as np

from fastseg.imaging.kernels.outlines import BEFORE
from fastseg.inspection.parts.kernels.calipers import (
    NO_EDGE,
    REACH,
    SAMPLES,
    find_edges,
    median_along,
)
from fastseg.inspection.parts.kernels.columns import (
    AROUND,
    BEND,
    BROAD,
    COLOUR,
    COLUMN,
    CONTRAST,
    DISTANCE,
    GAIN,
    HUE,
    LOCAL,
    MISSING_BELOW,
    OFFSET,
    OUTSIDE,
    PRESENT,
    PROBES,
    ROW,
    SLACK,
    SURROUND,
    THICKNESS,
)
from fastseg.inspection.parts.kernels.placing import FEW, aim
from fastseg.inspection.parts.kernels.sampling import (
    CALIPER_ROWS,
    LANES,
    NX,
    NY,
    WEIGHTS,
    X,
    Y,
    quantile,
    read_colours,
    read_profiles,
)
from fastseg.jit.compiler import BOOL, FLOAT, INT, helper, kernel, reads, writes

_FAR = 32  # samples across an object, for an edge that is nowhere near
_CLIPPED = 250
_DIM = 30.0**2  # below about this level, a change of exposure is taken as an offset


@helper
def _expose(
    colours: np.ndarray,
    probes: np.ndarray,
    shape: np.ndarray,
    channels: int,
    state: np.ndarray,
    values: np.ndarray,
) -> None:
    """From the probes' colours: the object's colour, exposure and hue, and how much is there."""
    n, present = 0, 0
    for j in range(PROBES):
        seen = taught = used = along = square = change = 0.0
        highest, lowest = -NO_EDGE, NO_EDGE
        for channel in range(channels):
            level, expected = colours[channel, j], probes[j, WEIGHTS + channel]
            if max(level, expected) < _CLIPPED:
                seen, taught, used = seen + level, taught + expected, used + 1
            rise, usual = level - state[SURROUND + channel], expected - shape[AROUND + channel]
            along, square = along + rise * usual, square + usual * usual
            change += rise * rise
            highest, lowest = max(highest, rise), min(lowest, rise)
            state[COLOUR + channel] += level / PROBES
        # Something of another hue is there too, though it is not the right thing.
        present += (
            along > max(MISSING_BELOW * square, 0.8 * math.sqrt(square * change))
            or highest - lowest > 70
        )
        if used:
            values[n] = (seen * taught + _DIM * used**2) / (taught**2 + _DIM * used**2)
            n += 1
    gain = min(max(quantile(values, n, 0.5), 0.2), 5.0) if n > PROBES // 8 else 1.0
    highest, lowest, offset = -NO_EDGE, NO_EDGE, 0.0
    for channel in range(channels):
        for j in range(PROBES):
            level, expected = colours[channel, j], probes[j, WEIGHTS + channel]
            error = level - min(gain * expected, 255)
            values[j] = min(error, 0) if expected >= _CLIPPED else error
        error = quantile(values, np.int64(PROBES), 0.5)
        highest, lowest, offset = max(highest, error), min(lowest, error), offset + error / channels
    state[PRESENT], state[GAIN], state[OFFSET] = present / PROBES, gain, offset
    state[HUE] = highest - lowest


@helper
def _walk(mask: np.ndarray, calipers: np.ndarray, i: int, reach: float) -> float:
    """The pixels outwards along a caliper to a mask's edge, or twice the reach if there is none.

    By a corner, a caliper may run along just outside the edge. So it looks to both sides too.
    """
    way, ny, nx = 0, calipers[NY, i], calipers[NX, i]
    for t in range(int(reach)):
        for side in range(-1, 2):
            along = way * t * (0.6 if side else 1.0)
            y = int(calipers[Y, i] + along * (ny + 0.6 * side * nx) + 0.5)
            x = int(calipers[X, i] + along * (nx - 0.6 * side * ny) + 0.5)
            on = mask[min(max(y, 0), len(mask) - 1), min(max(x, 0), mask.shape[1] - 1)]
            if not way:
                way = 1 if on else -1
            elif (on > 0) != (way > 0):
                return way * (t - 0.5)
    return way * 2 * reach


@helper
def _split_bends(found: np.ndarray, rim: np.ndarray, links: np.ndarray, bend: float) -> None:
    """Tell nicks and burrs, which are local, from the gentle bends of a whole outline."""
    first = 0
    while first < len(found):
        n = links[first, BEFORE] + 1
        half, total = min(max(n // 16, 8), (n - 1) // 2), 0.0
        for i in range(first, first + n):
            distance = found[i, DISTANCE]
            found[i, BROAD] = min(distance + rim[i, SLACK], 0) + max(
                distance - rim[i, SLACK + 1], 0
            )
        for i in range(-2 * half - 1, n):
            ahead, behind = i + half, i - half - 1
            ahead += n * (ahead < 0) - n * (ahead >= n)
            total += min(max(found[first + ahead, BROAD], -bend), bend)
            if i >= 0:
                total -= min(max(found[first + behind + n * (behind < 0), BROAD], -bend), bend)
                local, k = found[first + i, DISTANCE] - total / (2 * half + 1), first + i
                found[k, LOCAL] = min(local + rim[k, SLACK], 0) + max(local - rim[k, SLACK + 1], 0)
        first += n


@kernel(
    *(reads("uint8", 3), reads("float32", 2), reads("int32", 2), reads("int64")),
    *(
        reads("float64", 2),
        reads("float32", 3),
        FLOAT,
        reads("uint8", 2),
        BOOL,
        reads("int64"),
        reads("int64"),
    ),
    *(writes("float64", 2), writes("float32", 2), INT, INT),
)
def measure_objects(
    planes: np.ndarray,
    rims: np.ndarray,
    all_links: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    probes: np.ndarray,
    blur: float,
    mask: np.ndarray,
    certain: bool,
    kinds: np.ndarray,
    offsets: np.ndarray,
    states: np.ndarray,
    all_found: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill in each placed object's state, and find its outline, which starts at its offset.

    Unless it is empty, a `mask` of the objects has the last word where a caliper finds no edge.
    If they are `certain` to be there, none is taken for missing.
    """
    room, channels, zero = PROBES, len(planes), np.int64(0)
    for k in range(start, stop):
        room = max(room, offsets[k + 1] - offsets[k] + LANES)
    calipers, spare = (
        np.zeros((CALIPER_ROWS, room), np.float32),
        np.zeros((CALIPER_ROWS, room), np.float32),
    )
    profiles, colours = np.empty((_FAR, room), np.float32), np.empty((2, 3, room), np.float32)
    values, others, lost = (
        np.empty(room, np.float32),
        np.empty(room, np.float32),
        np.empty(room, np.int64),
    )
    for k in range(start, stop):
        kind, state, found = kinds[k], states[k], all_found[offsets[k] : offsets[k + 1]]
        rim, links = (
            rims[starts[kind] : starts[kind + 1]],
            all_links[starts[kind] : starts[kind + 1]],
        )
        n, shape, few = len(rim), shapes[kind], np.int64(FEW)
        aim(rim, zero, n / FEW, few, state, spare)
        read_colours(planes, spare, few, 2 * blur, colours[0])
        for channel in range(channels):
            state[SURROUND + channel] = quantile(colours[0, channel], few, 0.5)
        aim(probes[kind], zero, 1.0, np.int64(PROBES), state, spare)
        read_colours(planes, spare, np.int64(PROBES), 0.0, colours[0])
        _expose(colours[0], probes[kind], shape, channels, state, values)
        state[PRESENT] = max(state[PRESENT], MISSING_BELOW * certain)

        aim(rim, zero, 1.0, n, state, calipers)
        read_profiles(planes, calipers, n, np.int64(-REACH), blur, np.int64(SAMPLES), profiles)
        # From here on, `others` is the level that each profile should have outside the object.
        for i in range(n):
            weights = rim[i, WEIGHTS] + rim[i, WEIGHTS + 1] + rim[i, WEIGHTS + 2]
            others[i] = state[GAIN] * rim[i, OUTSIDE] + state[OFFSET] * weights
        for j in range(FEW):
            i = j * n // FEW
            values[j] = min(profiles[REACH + 2, i], profiles[REACH + 4, i]) - others[i]
            values[FEW + j] = max(profiles[REACH - 1, i], profiles[REACH - 3, i]) - others[i]
        low = quantile(values, few, 0.5)
        contrast = max(quantile(values[FEW:], few, 0.6) - low, 0.3)
        losses = 0
        for i in range(n):
            values[i] = contrast
        find_edges(profiles, n, np.int64(REACH), values)
        for i in range(n):
            others[i] += low + 0.5 * contrast  # and now the level halfway up the edge
            edge = values[i]
            values[i] = edge * blur if edge < NO_EDGE and state[PRESENT] >= MISSING_BELOW else 0.0
            if edge == NO_EDGE and len(mask) and state[PRESENT] >= MISSING_BELOW:
                values[i] = _walk(mask, calipers, i, shape[THICKNESS])
            elif edge == NO_EDGE and state[PRESENT] >= MISSING_BELOW:
                way = 1 if profiles[REACH, i] > others[i] else -1
                others[i] += 0.15 * way * contrast  # a shaded side is still the object
                for row in range(CALIPER_ROWS):
                    spare[row, losses] = calipers[row, i] * (way if NY <= row <= NX else 1)
                lost[losses] = way * (i + 1)
                losses += 1

        step = max(blur, shape[THICKNESS] / _FAR)
        samples = min(_FAR, int(shape[THICKNESS] / step) + 2)
        read_profiles(planes, spare, losses, zero, step, samples, profiles)
        for side in range(2):
            read_colours(planes, spare, losses, (4 * side - 2) * blur, colours[side])
        for j in range(losses):
            i, way, square = abs(lost[j]) - 1, 1 if lost[j] > 0 else -1, 0.0
            for channel in range(channels):
                square += (colours[0, channel, j] - colours[1, channel, j]) ** 2
            # An edge of other colours, as at a seam or a glint, is still an edge.
            if square < (0.4 * contrast * rim[i, CONTRAST]) ** 2:
                values[i] = way * 2 * shape[THICKNESS]
                for t in range(1, samples):
                    before, after = (
                        way * (profiles[t - 1, j] - others[i]),
                        way * (profiles[t, j] - others[i]),
                    )
                    if after <= 0:
                        values[i] = (
                            way * step * (t - min(-after / (max(before, 0) - after + 1e-6), 1.0))
                        )
                        break

        median_along(values, links, others)
        y, x = state[ROW], state[COLUMN]
        for i in range(n):
            # A caliper that never met the object again adds no point of its own.
            distance = min(max(others[i], -shape[THICKNESS]), shape[THICKNESS] / 2)
            if others[i] > -1.5 * shape[THICKNESS]:
                y, x = (
                    calipers[Y, i] + distance * calipers[NY, i],
                    calipers[X, i] + distance * calipers[NX, i],
                )
            else:
                distance /= 2
            found[i, Y], found[i, X], found[i, DISTANCE] = y, x, distance
        _split_bends(found, rim, links, shape[BEND])
