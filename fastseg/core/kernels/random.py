"""Random numbers for kernels (SplitMix64). The state is a one-element uint64 array.

Each search task owns a state, so results never depend on threads, and passing one costs nothing:
a NumPy `Generator` takes microseconds to enter compiled code.
"""

import math

import numpy as np

from fastseg.jit.compiler import helper


@helper
def uniform(state: np.ndarray) -> float:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper
def below(state: np.ndarray, stop: int) -> int:
    return int(uniform(state) * stop)


@helper
def normal(state: np.ndarray) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(state))) * math.cos(2 * math.pi * uniform(state))


@helper
def weighted(state: np.ndarray, running_total: np.ndarray) -> int:
    """An index, drawn in proportion to the weights whose running total is given."""
    target, low, high = uniform(state) * running_total[-1], 0, len(running_total) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if running_total[middle] <= target else (low, middle)
    return low
