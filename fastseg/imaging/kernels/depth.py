"""Narrowing 16-bit samples to 8 bits."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, lanes_of, sweep_inside, traced, when
from fastseg.jit.vectors import Vec, constant, maximum


@traced(INT)
def _keep_top_bits(values: Memory, shift: Vec, out: Memory, top: Vec, bottom: Vec) -> Vec:
    lanes, width = lanes_of(np.uint8), values.shape[1]
    highest = Variable(constant([0] * lanes, np.uint16))
    adjacent = (values.strides[1] == 2) & (width >= lanes)
    for y in count(top, bottom):
        target = out[y]
        for wanted, source, places in (
            (adjacent, values[y].flat(np.uint16, width), sweep_inside(0, width, lanes)),
            (~adjacent, values[y], count(0, width)),
        ):
            with when(wanted):
                for x in places:
                    highest.value = maximum(highest.value, samples := source[x])
                    target[x] = (samples >> shift.to(np.uint16)).to(np.uint8)
    return highest.value.fold(maximum).to(np.int64)


@kernel(reads("uint16", 2, "A"), INT, writes("uint8", 2), INT, INT)
def keep_top_bits(values: Any, shift: int, out: Any, top: int, bottom: int) -> int:
    """Shift a band of rows into `out`, and return its highest value."""
    return _keep_top_bits(values, shift, out, top, bottom)
