"""The five fuzzy rules of Bauer, Bodenhofer and Klement (section 3), under the product t-norm."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import helper
from fastseg.jit.vectors import Vec, constant, interleave, maximum, minimum, where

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


def memberships(v: Vec, e: Vec, ramps: Ramps) -> tuple[Vec, ...]:
    return degrees(*(ramp(x, *ends) for x, ends in zip((v, v, e), ramps, strict=True)))


def result(name: str, v: Vec, e: Vec, ramps: Ramps, unit: float = 1) -> Vec:
    """One of `RESULTS`, with each pixel's values together. v, e and `ramps` count in `unit`s."""
    if name == "labels":
        return label(v, e, ramps)
    return interleave([v * unit, e * unit] if name == "features" else memberships(v, e, ramps))


def label(v: Vec, e: Vec, ramps: Ramps) -> Vec:
    """The largest of `degrees`, ties going to the lowest, without computing them.

    As b > 0 implies a = 1, H loses when a·(1 + max(h, 1 − h)) > 1; then E wins when
    (1 − h)·(1 + max(b, 1 − b)) ≤ 1; and otherwise A beats R when b > 1 − b. Multiplying through by
    the ramps' widths leaves no division, so exact ties stay exact.
    """
    (v1, v2), (v3, v4), (e1, e2) = ramps
    a_width, b_width, h_width = v2 - v1, v4 - v3, e2 - e1
    a, h, not_h = v - v1, e - e1, e2 - e
    one_plus_b, one_plus_not_b = v - (v3 - b_width), (v4 + b_width) - v
    varied = a * (h_width + minimum(maximum(h, not_h), h_width)) > a_width * h_width
    textured = not_h * minimum(maximum(one_plus_b, one_plus_not_b), 2 * b_width) > h_width * b_width
    texture = where(one_plus_b > one_plus_not_b, constant(4, np.uint8), 3)
    return where(varied, where(textured, texture, 2), 1)
