"""Timing one frame."""

import time
from collections.abc import Callable
from typing import TypeVar

from fastseg.jit.compiler import Kernel

Value = TypeVar("Value")


def timed(function: Callable[[], Value]) -> tuple[Value, float]:
    """A result, and the milliseconds that it took, not counting the loading of kernels."""
    loading, start = Kernel.loading_seconds, time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start - (Kernel.loading_seconds - loading)
    return result, round(1e3 * seconds, 3)
