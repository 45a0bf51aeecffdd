"""Finding the objects of a part.

`zones` maps the taught image: ZONES × (object + 1) + a zone near each object, and 0 elsewhere.
In `kinds`, an image, an object's pixel holds its colour's number from 1, and the rest 0.
A `place` is (row, column, angle, scale): where an object's taught centre lies in the frame.
"""

import math
from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, where

# From outside in. The outline runs between HEM and EDGE, and may wander within them.
OUTER, HEM, EDGE, RIM, INNER, ZONES = range(6)
_LANES = lanes_of(np.float32)


@helper
def _at(image: np.ndarray, y: float, x: float) -> int:
    """The nearest pixel's value, or 0 outside the image."""
    if -0.5 <= y < image.shape[0] - 0.5 and -0.5 <= x < image.shape[1] - 0.5:
        return np.int64(image[np.uint64(y + 0.5), np.uint64(x + 0.5)])
    return 0


@kernel(writes("uint8", 1), INT)
def keep_objects(labels: Any, count: int) -> None:
    """Turn labels into kinds, given that the first `count` classes are the objects'."""
    for i in range(len(labels)):
        labels[i] = labels[i] if labels[i] <= np.uint8(count) else np.uint8(0)


@kernel(reads("uint8", 2), INT, writes("uint8", 2))
def coarse_mask(kinds: Any, step: int, out: Any) -> None:
    """Squares that are partly object, by 3×3 samples. This bridges seams and drops specks."""
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            votes = 0
            for dy in (0, (step - 1) // 2, step - 1):
                for dx in (0, step // 2, step - 1):
                    votes += kinds[np.uint64(row * step + dy), np.uint64(column * step + dx)] > 0
            out[row, column] = votes >= 3 + (step > 2)


@kernel(
    reads("float64", 2),
    reads("float64", 2),
    reads("int32", 2),
    reads("float64"),
    writes("float64", 3),
)
def score_layouts(blobs: Any, slots: Any, zones: Any, angles: Any, scores: Any) -> None:
    """How many blobs land on objects, if blob a is object b and the part is turned by angle c.

    A slot is a taught centre and the distance at which a blob no longer counts.
    """
    for c, angle in enumerate(angles):
        cos, sin = math.cos(angle), math.sin(angle)
        for a in range(len(scores)):
            for b in range(len(slots)):
                score = 0.0
                for blob in blobs:
                    dy, dx = blob[0] - blobs[a, 0], blob[1] - blobs[a, 1]
                    y, x = slots[b, 0] + cos * dy + sin * dx, slots[b, 1] - sin * dy + cos * dx
                    k = _at(zones, y, x) // ZONES - 1
                    if k >= 0:
                        miss = (y - slots[k, 0]) ** 2 + (x - slots[k, 1]) ** 2
                        score += max(1 - miss / slots[k, 2] ** 2, 0.0)
                scores[a, b, c] = score


@traced(FLOAT)
def _overlap(kinds: Memory, probes: Memory, place: Memory) -> Vec:
    y, x, angle, scale = (place[k].to(np.float32) for k in range(4))
    cos, sin = (scale * angle.intrinsic(name) for name in ("cos", "sin"))
    score = Variable(constant([0] * _LANES, np.float32))
    for k in sweep(0, probes.shape[1], _LANES):
        dy, dx = probes[0, k], probes[1, k]
        found = kinds.nearest(y + cos * dy - sin * dx, x + sin * dy + cos * dx)
        score.value += where(found > 0, probes[2, k], 0)
    return score.value.fold().to(np.float64)


@kernel(reads("uint8", 2), reads("float32", 3), reads("float64", 2), writes("float64", 2))
def settle(kinds: Any, probes: Any, shapes: Any, places: Any) -> None:
    """Move and turn each outline to fit, by pattern search, as objects lie loose in their pockets.

    A probe is a column: an offset from the centre, and a weight that is positive inside the outline
    and negative outside. `shapes` holds each object's length and width.
    """
    for k, place in enumerate(places):
        best = _overlap(kinds, probes[k], place)
        step, moves, axes = shapes[k, 1] / 12, 0, 2
        while step > max(0.2, shapes[k, 1] / 100) and moves < 40:
            before = best
            for axis in range(axes):
                for sign in (-1, 2):
                    place[axis] += sign * step / (shapes[k, 0] / 2 if axis == 2 else 1)
                    score = _overlap(kinds, probes[k], place)
                    if score > best + 0.5:
                        best, moves = score, moves + 1
                        break
                else:
                    place[axis] -= step / (shapes[k, 0] / 2 if axis == 2 else 1)
            if best == before:  # turning before it is centred would lead astray
                step, axes = step / 2, 3


@helper
def _kind_towards(kinds: Any, y: int, x: int, dy: int, dx: int) -> int:
    kind = 0
    for distance in range(4, 0, -1):
        kind = _at(kinds, y + distance * dy, x + distance * dx) or kind
    return kind


@kernel(reads("uint8", 2), reads("int64"), reads("int64"), writes("int64"))
def find_neighbours(kinds: Any, rows: Any, columns: Any, out: Any) -> None:
    """Whether each pixel lies between one kind (1), in a seam between two (−1), or neither (0)."""
    for i in range(len(out)):
        out[i] = 0
        for dy in range(2):
            ahead = _kind_towards(kinds, rows[i], columns[i], dy, 1 - dy)
            behind = _kind_towards(kinds, rows[i], columns[i], -dy, dy - 1)
            if ahead and behind and out[i] >= 0:
                out[i] = 1 if ahead == behind else -1
