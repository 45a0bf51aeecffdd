"""The median of a stack of images."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, lanes_of, sweep, traced
from fastseg.jit.vectors import Vec, constant, where

LANES = lanes_of(np.uint8)
PIECE = 64  # values


@traced()
def _select(stack: Memory, rank: Vec, out: Memory, first: Vec, stop: Vec) -> None:
    zeros = constant([0] * LANES, np.uint8)
    for x in sweep(first * PIECE, stop * PIECE, LANES):
        found = Variable(zeros)
        for bit in count(0, 8):
            guess, below = (
                found.value | constant(128, np.uint8) >> bit.to(np.uint8),
                Variable(zeros),
            )
            for k in count(0, stack.shape[0]):
                below.value += (stack[k, x] < guess).to(np.uint8)
            found.value = where(below.value <= rank.to(np.uint8), guess, found.value)
        out[x] = found.value


@kernel(reads("uint8", 2), INT, writes("uint8"), INT, INT)
def select(stack: Any, rank: int, out: Any, first: int, stop: int) -> None:
    """For some PIECEs of columns, the value that sorting would put in row `rank`, bit by bit."""
    _select(stack, rank, out, first, stop)
