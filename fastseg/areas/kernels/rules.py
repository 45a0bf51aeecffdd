"""The five fuzzy rules of Bauer, Bodenhofer and Klement (section 3), under the product t-norm."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import helper
from fastseg.jit.vectors import Vec, constant, maximum, minimum, multiply_add, weave, where

Ramps = list[tuple[Vec, Vec]]  # where a, b and h start and stop rising; never of zero width
RESULTS = {"labels": ("uint8", 1), "features": ("float32", 2), "memberships": ("float32", 4)}


@helper
def ramp(x: Any, start: Any, stop: Any) -> Any:
    """Rise from 0 at `start` to 1 at `stop`, which must be the larger."""
    return np.minimum(np.maximum((x - start) / (stop - start), 0.0), 1.0)


@helper
def degrees(a: Any, b: Any, h: Any) -> tuple[Any, Any, Any, Any]:
    """Memberships (H, E, R, A), from "v is not low", "v is high" and "e is high"."""
    return 1 - a, a * h, (a - b) * (1 - h), b * (1 - h)


def result(name: str, v: Vec, e: Vec, ramps: Ramps, unit: float = 1) -> list[Vec]:
    """One of `RESULTS`, pixel after pixel. v and e count in `unit`s."""
    if name == "labels":
        return [_label(v, e, ramps, unit)]
    if name == "features":
        return weave([v * unit, e * unit])
    rises = (_rise(x, unit, *ends) for x, ends in zip((v, v, e), ramps, strict=True))
    return weave(degrees(*rises))


def _larger(a: Vec, b: Any) -> Vec:
    """Of floats, one not negative. Their bits compare alike, and in twice as many units."""
    return maximum(a.view(np.int32), constant(b, a.dtype).view(np.int32)).view(a.dtype)


def _smaller(a: Vec, b: Any) -> Vec:
    return minimum(a.view(np.int32), constant(b, a.dtype).view(np.int32)).view(a.dtype)


def _rise(x: Vec, unit: float, start: Vec, stop: Vec) -> Vec:
    """`ramp`, without a division for each pixel. The slope is rounded so as to reach 1."""
    slope = 1 / (stop - start)
    slope = where((stop - start) * slope < 1, slope * (1 + 2.0**-23), slope)
    return _smaller(_larger(multiply_add(x, unit, -start) * slope, 0), 1)


def _label(v: Vec, e: Vec, ramps: Ramps, unit: float) -> Vec:
    """The largest of `degrees`, ties going to the lowest, without computing them.

    As b > 0 implies a = 1, H loses when a·(1 + max(h, 1 − h)) > 1; then E wins when
    (1 − h)·(1 + max(b, 1 − b)) ≤ 1; and otherwise A beats R when b > 1 − b. Multiplying through by
    the ramps' widths leaves no division, so exact ties stay exact.
    """

    def above(x: Vec, level: Vec) -> Vec:
        return multiply_add(x, unit, -level)

    def below(x: Vec, level: Vec) -> Vec:
        return multiply_add(x, -unit, level)

    (v1, v2), (v3, v4), (e1, e2) = ramps
    a_width, b_width, h_width = v2 - v1, v4 - v3, e2 - e1
    one_plus_b, one_plus_not_b = above(v, v3 - b_width), below(v, v4 + b_width)
    surer_h = _smaller(_larger(above(e, e1 - h_width), below(e, e2 + h_width)), 2 * h_width)
    surer_b = _smaller(_larger(one_plus_b, one_plus_not_b), 2 * b_width)
    varied = above(v, v1) * surer_h > a_width * h_width
    textured = below(e, e2) * surer_b > h_width * b_width
    texture = where(one_plus_b > one_plus_not_b, constant(4, np.uint8), 3)
    return where(varied, where(textured, texture, 2), 1)
