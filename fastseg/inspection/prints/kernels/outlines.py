"""Forgiving the ragged outlines of thresholded images."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.residual import LANES, LEFT, TOP, expectation, fixed
from fastseg.jit.compiler import FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, clip, maximum, minimum, where


@traced()
def _expect(golden: Memory, terms: Memory, out: Memory) -> None:
    for c in count(0, golden.shape[0]):
        for y in count(0, golden.shape[1] - 2 * TOP):
            for x, _, expected in expectation(golden[c], terms[c], y):
                out[c, y + TOP, x + LEFT] = expected + 4 >> 3


@kernel(reads("uint8", 3), reads("float64", 2), writes("int16", 3))
def expect(golden: Any, terms: Any, out: Any) -> None:
    """What `subtract` takes from the frame, in UNITs."""
    _expect(golden, terms, out)


@traced()
def _forgive(
    residual: Memory,
    expected: Memory,
    slack: Memory,
    steps: Memory,
    share: Vec,
    out: Memory,
    y: Vec,
) -> None:
    part = fixed(share, 16384, np.int16)
    for x in sweep(0, slack.shape[1], LANES):
        allowed, wanted = slack[y, x].to(np.int16), expected[y + TOP, x + LEFT]
        found = wanted + residual[y + TOP, x + LEFT]
        lows, highs = ([Variable(wanted), Variable(found)] for _ in range(2))
        for k in count(0, steps[allowed.fold(maximum).to(np.int64), 3]):
            place = y + TOP + steps[k, 0], x + LEFT + steps[k, 1]
            near = allowed >= steps[k, 2].to(np.int16)
            levels = expected[place], expected[place] + residual[place]
            for low, high, level in zip(lows, highs, levels, strict=True):
                low.value = where(near, minimum(low.value, level), low.value)
                high.value = where(near, maximum(high.value, level), high.value)
        # How far each image may move towards the other. A difference needs both to excuse it.
        rise = minimum(highs[0].value - wanted, found - lows[1].value)
        fall = minimum(wanted - lows[0].value, highs[1].value - found)
        rise, fall = ((room << 2).high_product(part) for room in (rise, fall))
        difference = found - wanted
        out[y + TOP, x + LEFT] = difference - clip(difference, -fall, rise)


@kernel(
    *(reads("int16", 3), reads("int16", 3), reads("uint8", 2), reads("int64", 2)),
    *(FLOAT, writes("int16", 3), INT, INT),
)
def forgive(
    residual: Any,
    expected: Any,
    slack: Any,
    steps: Any,
    share: float,
    out: Any,
    top: int,
    bottom: int,
) -> None:
    """Excuse a difference as far as each image has the other's level within √`slack` pixels.

    `steps` lists rows, columns and squared lengths, shortest first. Its last column counts the
    steps that a slack of that row's number allows.
    """
    for c in range(len(residual)):
        for y in range(top, bottom):
            _forgive(residual[c], expected[c], slack, steps, share, out[c], y)
