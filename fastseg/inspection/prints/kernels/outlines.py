"""Forgiving the ragged outlines of thresholded images."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.residual import LANES, LEFT, TOP, fixed
from fastseg.jit.compiler import FLOAT, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, clip, maximum, minimum, where
from fastseg.locating.kernels.warp import UNIT

_RINGING = 16 * UNIT  # between thresholded images, so little comes from JPEG or resampling
_NEAREST = 4  # the first of the steps, which lead to a pixel's direct neighbours


@traced()
def _forgive(
    residual: Memory, golden: Memory, bold: Memory, steps: Memory, share: Vec, out: Memory, y: Vec
) -> None:
    def levels(dy: Any, dx: Any) -> tuple[Vec, Vec]:
        place = y + TOP + dy, x + LEFT + dx
        wanted = golden[place].to(np.int16) * UNIT
        return wanted, wanted + residual[place]

    part = fixed(share, 16384, np.int16)
    for x in sweep(0, bold.shape[1], LANES):
        far, (wanted, found) = bold[y, x] != 0, levels(0, 0)
        lows, highs = ([Variable(wanted), Variable(found)] for _ in range(2))
        for k in count(0, where(far.bits() != 0, steps.shape[0], _NEAREST)):
            near = far | (k < _NEAREST)
            for low, high, level in zip(lows, highs, levels(steps[k, 0], steps[k, 1]), strict=True):
                low.value = where(near, minimum(low.value, level), low.value)
                high.value = where(near, maximum(high.value, level), high.value)
        # How far each image would come towards the other if its outline moved.
        rise, fall = (
            where(far, minimum(first, second), (first + second << 2).high_product(part))
            for first, second in (
                (highs[0].value - wanted, found - lows[1].value),
                (wanted - lows[0].value, highs[1].value - found),
            )
        )
        excused = clip(found - wanted, -maximum(fall, _RINGING), maximum(rise, _RINGING))
        out[y + TOP, x + LEFT] = found - wanted - excused


@kernel(
    *(reads("int16", 3), reads("uint8", 3), reads("uint8", 2), reads("int64", 2)),
    *(FLOAT, writes("int16", 3), INT, INT),
)
def forgive(
    residual: Any, golden: Any, bold: Any, steps: Any, share: float, out: Any, top: int, bottom: int
) -> None:
    """Fill `out` with the part of a residual that no movement of the outlines explains.

    Where shapes are `bold`, a pixel is excused if each image has the other's level within the
    `steps`. Elsewhere, each image may move a `share` of the way to its direct neighbours.
    """
    for c in range(len(residual)):
        for y in range(top, bottom):
            _forgive(residual[c], golden[c], bold, steps, share, out[c], y)
