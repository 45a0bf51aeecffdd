"""Laying each taught shape on its object, and measuring how their outlines differ."""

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

# A taught outline point: a caliper's rows, the weighted colour outside, the colours' distance,
# and the pixels that `accept` has allowed inwards and outwards.
OUTSIDE, CONTRAST, SLACK, RIM_COLUMNS = 7, 8, 9, 11
# A shape: its thickness and length, how many turns to try, how far its outline may bend in pixels,
# and the colour around it.
THICKNESS, LENGTH, TURNS, BEND, AROUND, SHAPE_COLUMNS = 0, 1, 2, 3, 4, 7
# An object: its pose, the share of calipers that agree with it, the share of it that is there, its
# colours as gain · taught + offset, its error of hue, its own colour and that around it.
ROW, COLUMN, ANGLE, SCALE, AGREEMENT, PRESENT, GAIN, OFFSET, HUE = range(9)
COLOUR, SURROUND, STATE_COLUMNS = 9, 12, 15
# A found outline point: where it is, and its distance outwards from the taught one: whole, beyond
# the slack, and beyond the bend of its neighbourhood too.
DISTANCE, BROAD, LOCAL, FOUND_COLUMNS = 2, 3, 4, 5

MISSING_BELOW = 0.35  # of an object
PROBES = 128
_PLAY = 0.35  # of its thickness, by which an object may lie off its place
_FEW = 48  # calipers that place an object
_VOTES = 5  # steps either way
_FAR = 32  # samples across an object, for an edge that is nowhere near
_CLIPPED = 250
_DIM = 30.0**2  # below about this level, a change of exposure is taken as an offset


@helper
def _aim(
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
        for i in range(_FEW):
            profiles[t, i] = min(max(profiles[t, i] - profiles[t + 2, i], 0), 0.7)
    most, down, across = -1.0, 0, 0
    for dy in range(-_VOTES, _VOTES + 1):
        for dx in range(-_VOTES, _VOTES + 1):
            if dy * dy + dx * dx <= _VOTES**2:
                votes = np.float32(-0.015 * (dy * dy + dx * dx))
                for i in range(np.uint64(0), np.uint64(_FEW), np.uint64(2)):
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
    for i in range(_FEW):
        edges[i] = 0.7  # of the taught contrast, as coarse steps miss some of it
    find_edges(profiles, np.int64(_FEW), np.int64(4), edges)
    for i in range(_FEW):
        edge = edges[i]
        if abs(edge) < width:
            y, x = (calipers[Y, i] - pose[ROW]) / radius, (calipers[X, i] - pose[COLUMN]) / radius
            ny, nx, weight = calipers[NY, i], calipers[NX, i], (1 - (edge / width) ** 2) ** 2
            terms[0], terms[1], terms[2], terms[3] = ny, nx, nx * y - ny * x, ny * y + nx * x
            terms[4] = edge * step
            agreement += weight / _FEW
            for a in range(4):
                for b in range(5):
                    system[a, b] += weight * terms[a] * terms[b]
    for a in range(4):
        for other in range(4):
            factor = system[other, a] / system[a, a] * (other != a)
            for b in range(5):
                system[other, b] -= factor * system[a, b]
    for a in range(4):
        pose[a] += system[a, 4] / system[a, a] / (radius if a >= ANGLE else 1.0)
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
    few, many = np.int64(_FEW), np.int64(PROBES)
    for k in range(start, stop):
        kind, pose = kinds[k], states[k]
        shape, first, scale = shapes[kind], starts[kind], pose[SCALE]
        every, finest = (starts[kind + 1] - first) / _FEW, max(blur, 0.005 * shape[LENGTH])
        step, left = max(finest, _PLAY * shape[THICKNESS] / _VOTES), 3
        for stage in range(16):
            if shape[TURNS] > 1 and (stage == 0 or left == 1):
                _aim(probes[kind], np.int64(0), 1.0, many, pose, calipers)
                read_colours(planes, calipers, many, 0.0, profiles)
                pose[ANGLE] += _best_turn(profiles, probes[kind], typical[kind], int(shape[TURNS]))
            _aim(rim, first, every, few, pose, calipers)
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
        n, shape, few = len(rim), shapes[kind], np.int64(_FEW)
        _aim(rim, zero, n / _FEW, few, state, spare)
        read_colours(planes, spare, few, 2 * blur, colours[0])
        for channel in range(channels):
            state[SURROUND + channel] = quantile(colours[0, channel], few, 0.5)
        _aim(probes[kind], zero, 1.0, np.int64(PROBES), state, spare)
        read_colours(planes, spare, np.int64(PROBES), 0.0, colours[0])
        _expose(colours[0], probes[kind], shape, channels, state, values)
        state[PRESENT] = max(state[PRESENT], MISSING_BELOW * certain)

        _aim(rim, zero, 1.0, n, state, calipers)
        read_profiles(planes, calipers, n, np.int64(-REACH), blur, np.int64(SAMPLES), profiles)
        # From here on, `others` is the level that each profile should have outside the object.
        for i in range(n):
            weights = rim[i, WEIGHTS] + rim[i, WEIGHTS + 1] + rim[i, WEIGHTS + 2]
            others[i] = state[GAIN] * rim[i, OUTSIDE] + state[OFFSET] * weights
        for j in range(_FEW):
            i = j * n // _FEW
            values[j] = min(profiles[REACH + 2, i], profiles[REACH + 4, i]) - others[i]
            values[_FEW + j] = max(profiles[REACH - 1, i], profiles[REACH - 3, i]) - others[i]
        low = quantile(values, few, 0.5)
        contrast = max(quantile(values[_FEW:], few, 0.6) - low, 0.3)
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
