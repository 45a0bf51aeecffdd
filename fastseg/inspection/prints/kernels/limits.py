"""A golden image's limits, on planes of (shapes, rows, columns)."""

from typing import Any

import numpy as np

from fastseg.inspection.prints.kernels.residual import LEFT, SHAPE_SUMS, TOP
from fastseg.jit.compiler import kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, maximum, minimum, where
from fastseg.locating.kernels.warp import UNIT

LANES = lanes_of(np.float32)
LIMIT_STEP = 0.5  # grey levels
# A shape's terms. The first two hold one value for each area.
TOLERANCES, SLIPS = slice(0, 4), slice(4, 8)
UNEVEN, FRINGE, ALIASING, SMOOTH, MOSAIC, SOFT, LEAST, TERMS = range(8, 16)


def _real(values: Vec) -> Vec:
    return values.to(np.int32).to(np.float32)


@traced()
def _blend(
    areas: Memory,
    golden: Memory,
    roughness: Memory,
    fringes: Memory,
    straight: Memory,
    terms: Memory,
    movement: Memory,
    y: Vec,
) -> None:
    for k in count(0, len(SHAPE_SUMS)):
        own, per_sum = terms[k], 1 / constant(SHAPE_SUMS, np.float32).lane(k)
        for x in sweep(0, areas.shape[1], LANES):
            brightest = Variable(golden[0, y + TOP, x + LEFT])
            for c in count(1, golden.shape[0]):
                brightest.value = maximum(brightest.value, golden[c, y + TOP, x + LEFT])
            limit, slip = own[TOLERANCES.start], own[SLIPS.start]
            for area in range(1, 4):
                chosen = areas[y, x].to(np.int32) == area + 1
                limit = where(chosen, own[TOLERANCES.start + area], limit)
                slip = where(chosen, own[SLIPS.start + area], slip)
            rough = _real(roughness[k, y, x]) * per_sum
            # Sampling and the camera's coarser colour spoil the same detail, so they don't add up.
            mosaic = (_real(straight[y, x]) * (1 / SHAPE_SUMS[1]) - own[SOFT]) * own[MOSAIC]
            tinting = maximum(mosaic, 0) + _real(fringes[k, y, x]) * own[FRINGE] * per_sum
            sampling = maximum((rough - own[SMOOTH]) * own[ALIASING], tinting)
            limit += _real(brightest.value) * (own[UNEVEN] / UNIT) + sampling
            limit += _real(movement[k, y, x]) * slip * per_sum
            limit = where(rough > 0, maximum(limit, own[LEAST]), limit)
            movement[k, y, x] = (limit * (1 / LIMIT_STEP) + 0.5).to(np.int32).to(np.uint16)


@kernel(
    *(reads("uint8", 2), reads("int16", 3), reads("uint16", 3), reads("uint16", 3)),
    *(reads("uint16", 2), reads("float32", 2), writes("uint16", 3)),
)
def blend(
    areas: Any,
    golden: Any,
    roughness: Any,
    fringes: Any,
    straight: Any,
    terms: Any,
    movement: Any,
) -> None:
    """Replace the shape sums of `movement` by limits, in LIMIT_STEPs."""
    for y in range(len(areas)):
        _blend(areas, golden, roughness, fringes, straight, terms, movement, y)


@traced()
def _invert(limits: Memory, compared: Memory, numerators: Memory) -> None:
    for k in count(0, limits.shape[0]):
        for y in count(0, limits.shape[1]):
            for x in sweep(0, limits.shape[2], LANES):
                factor = minimum(numerators[k] / _real(limits[k, y, x]), 0xFFFF)
                limits[k, y, x] = where(compared[y, x], factor, 0).to(np.int32).to(np.uint16)


@kernel(writes("uint16", 3), reads("boolean", 2), reads("float32"))
def invert(limits: Any, compared: Any, numerators: Any) -> None:
    """Divide each shape's numerator by its limits, in place. What isn't `compared` becomes 0."""
    _invert(limits, compared, numerators)
