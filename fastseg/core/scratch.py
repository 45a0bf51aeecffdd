"""Large working arrays whose memory serves frame after frame.

Fresh memory costs a page fault for every 4 KB, and threads take those one after another.
"""

import contextlib
import math
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

Buffers = TypeVar("Buffers")

_SMALLEST, _LARGEST = 2**20, 2**26  # bytes: the allocator itself reuses less, and more isn't kept
_spare: deque[np.ndarray] = deque(maxlen=12)


def scratch(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `numpy.empty`. The memory comes back when the array and all its views are gone."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    block = _block(size)
    # Behind a memoryview this array is the base of all its views, so it outlives them.
    array = np.frombuffer(block.data, dtype)
    weakref.finalize(array, _spare.append, block)
    return array.reshape(shape)


def _block(size: int) -> np.ndarray:
    with contextlib.suppress(IndexError):  # another thread took the last
        for _ in range(len(_spare)):
            if (block := _spare.popleft()).size == size:
                return block
            _spare.append(block)
    return np.empty(size, np.uint8)


class Pool(Generic[Buffers]):
    """Buffers that keep their content, such as margins of zeros, for any number of threads."""

    def __init__(self, make: Callable[..., Buffers]) -> None:
        self._make, self._spare = make, deque[tuple[tuple[Hashable, ...], Buffers]]()

    @contextlib.contextmanager
    def lent(self, *form: Hashable) -> Iterator[Buffers]:
        """`make(*form)`, or one that was made so before."""
        try:
            made_as, buffers = self._spare.pop()
        except IndexError:
            made_as = None
        if made_as != form:
            buffers = self._make(*form)
        yield buffers
        self._spare.append((form, buffers))
