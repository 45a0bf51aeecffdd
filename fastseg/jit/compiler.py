"""Kernels: serial, GIL-free, compiled for one signature when first called."""

import contextlib
import functools
import gc
import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from fastseg.jit import cache
from fastseg.jit.internals import compiler_lock, dump_code, load_code

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("fastseg")
KERNELS: list["Kernel"] = []
_timings: defaultdict[str, float] | None = None

if hasattr(os, "register_at_fork"):
    # A child forked in mid-compilation would wait for ever on a lock that nobody holds.
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=compiler_lock.release,
    )


def reads(dtype: str, ndim: int = 1, layout: str = "C") -> Any:
    """The type of an array that a kernel only reads. Layout "A" takes any strides."""
    return types.Array(getattr(types, dtype), ndim, layout, readonly=True)


def writes(dtype: str, ndim: int = 1, layout: str = "C") -> Any:
    """The type of an array that a kernel fills."""
    return types.Array(getattr(types, dtype), ndim, layout)


INT, FLOAT, BOOL, IMAGE = types.int64, types.float64, types.boolean, reads("uint8", 3, "A")


class Kernel:
    """A function that is compiled, or loaded from the cache, on its first call."""

    loading_seconds = 0.0  # over all kernels

    def __init__(self, function: Callable[..., Any], name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.arguments = name, arguments
        self._entry = cache.Entry(name, function, repr(arguments))
        # Symbols are named after the function, so each specialisation needs its own name.
        self._function = FunctionType(
            function.__code__, function.__globals__, name, None, function.__closure__
        )
        self.module, self.key = self._entry.module, self._entry.key
        self._function.__qualname__ = self.key
        self._compiled: Any = None
        KERNELS.append(self)

    def __call__(self, *arguments: Any) -> Any:
        compiled = self.load()
        if _timings is None:
            return compiled(*arguments)
        start = time.perf_counter()
        result = compiled(*arguments)
        _timings[self.name] += time.perf_counter() - start
        return result

    @property
    def cached(self) -> bool:
        return self._entry.read() is not None

    def load(self) -> Any:
        if self._compiled is not None:
            return self._compiled
        with compiler_lock:
            if self._compiled is None:
                start, dispatcher = time.perf_counter(), self._dispatcher()
                if not ((code := self._entry.read()) and load_code(dispatcher, code)):
                    announce_compiling()
                    log.debug("compiling %s", self.name, extra={"kernel": self.name})
                    with _collector_paused():
                        dispatcher.compile(self.arguments)
                    if code := dump_code(dispatcher):
                        self._entry.write(code)
                dispatcher.disable_compile()
                numba.typeof(np.empty(0))  # imports numpy.ma, which would stall the first frame
                self._compiled = dispatcher
                Kernel.loading_seconds += time.perf_counter() - start
        return self._compiled

    def assembly(self) -> str:
        """Compile afresh, since cached code keeps no listing."""
        dispatcher = self._dispatcher()
        dispatcher.compile(self.arguments)
        return dispatcher.inspect_asm(self.arguments)

    def _dispatcher(self) -> Any:
        return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(self._function)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, and searching them for cycles takes a seventh of it."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@functools.cache
def announce_compiling() -> None:
    log.info("compiling for this processor (once; later runs use the cache)")


def kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a kernel and the types of its arguments."""
    return lambda function: Kernel(function, function.__name__, arguments)


@contextlib.contextmanager
def timing_kernels() -> Iterator[dict[str, float]]:
    """Add up the seconds spent in each kernel. For profiling one thread."""
    global _timings
    _timings = defaultdict(float)
    try:
        yield _timings
    finally:
        _timings = None


def warmup() -> None:
    """Compile or load every kernel now, so that no later call does, whatever its frames' layout.

    The first call on a machine takes about 40 seconds, and fills the cache for later ones.

    Examples
    --------
    >>> warmup()  # doctest: +SKIP
    """
    for each in KERNELS:
        each.load()


def helper(function: Function) -> Function:
    """Let kernels call a function, which stays callable from Python too."""
    return register_jitable(error_model="numpy")(function)
