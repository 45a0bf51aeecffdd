"""The kernel of `scale="auto"`. One compiled loop serves every result and channel count."""

import functools

import numpy as np

from fastseg.areas.kernels import rules
from fastseg.areas.kernels.measures import IMAGE as IMAGE_STAGE
from fastseg.areas.kernels.scores import FEATURES
from fastseg.areas.kernels.stages import LINE, Extent, Pipeline, Planes
from fastseg.core.kernels.rows import split_row
from fastseg.jit.compiler import IMAGE, INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, count, index, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, joined, maximum, minimum, where

_PIPELINE = Pipeline(FEATURES)
_HALO, _GRID = _PIPELINE.halo, _PIPELINE.grid
# The scratch memory's header. Rows count from a multiple of the grid, at or above the first pushed.
_PUSHED, _FIRST, _TOP, _BOTTOM, _RESULT = range(5)
_NEVER = 2**62


def _write(out: Memory, features: Planes, skipped: Vec, settings: Memory, result: Vec) -> None:
    ramps = [tuple(settings[k + end].view(np.float32) for end in (0, 1)) for k in (0, 2, 4)]
    for number, (name, (dtype, depth)) in enumerate(rules.RESULTS.items()):
        with when(result == number):
            width = out.shape[0] // (np.dtype(dtype).itemsize * depth)
            row = out.flat(dtype, width * depth)
            for x in sweep(0, width, lanes_of(np.float32)):
                v, e = (features.plane(k)[x + skipped].to(np.float32) for k in (0, 1))
                row.store_clipped(x.start * depth, joined(rules.result(name, v, e, ramps)))


@traced()
def _push_rows(
    image: Memory,
    settings: Memory,
    out: Memory,
    state: Memory,
    left: Vec,
    width: Vec,
    first: Vec,
    stop: Vec,
) -> None:
    height = image.shape[0]
    scratch = state.flat(np.uint8, 0, LINE + state.misalignment(LINE))
    start = maximum(left - _HALO, 0) & -_GRID
    columns = minimum(left + width + _HALO, image.shape[1]) - start
    channels = where(image.shape[2] == 1, index(1), 3)

    before = state[_PUSHED]
    with when(before == 0):
        state[_FIRST] = first & _GRID - 1
        state[_TOP], state[_BOTTOM] = state[_FIRST] + maximum(-first, 0), _NEVER
    silent, shift = maximum(2 * _HALO - before, 0), state[_FIRST] + before - first
    with when(stop > height):
        state[_BOTTOM] = minimum(state[_BOTTOM], shift + height)
    state[_PUSHED] = before + stop - first
    extent = Extent(state[_TOP], state[_BOTTOM], columns, channels)
    first_result, result = state[_FIRST] + _HALO, state[_RESULT]

    for y in count(maximum(first, 0), stop):
        for stage, planes in _PIPELINE.push(scratch, settings, extent, y + shift, first_result):
            if stage is IMAGE_STAGE:
                for n in (1, 3):
                    with when(channels == n):
                        rows = [planes.plane(k) for k in range(n)]
                        split_row(image[y], start, index(0), columns, rows, 0)
            else:
                _write(out[y - first - silent], planes, left - start, settings, result)


@kernel(IMAGE, reads("int32"), writes("uint8", 2, "A"), writes("int64"), INT, INT, INT, INT)
def area_auto_scale(
    image: np.ndarray,
    settings: np.ndarray,
    out: np.ndarray,
    state: np.ndarray,
    left: int,
    width: int,
    first: int,
    stop: int,
) -> None:
    _push_rows(image, settings, out, state, left, width, first, stop)


@functools.lru_cache
def _state_words(width: int) -> int:
    return (_PIPELINE.scratch_bytes(width + 2 * _HALO + _GRID) + 2 * LINE) // 8


class AutoScaleKernel:
    """The kernel for one of `rules.RESULTS`, as `core.bands` drives it."""

    halo, grid = _HALO, _GRID

    def __init__(self, result: str) -> None:
        dtype, self.depth = rules.RESULTS[result]
        self.dtype, self._number = np.dtype(dtype), list(rules.RESULTS).index(result)

    def load(self) -> None:
        area_auto_scale.load()

    def scratch(self, width: int) -> np.ndarray:
        state = np.empty(_state_words(width), np.int64)
        state[_PUSHED], state[_RESULT] = 0, self._number
        return state

    def push(
        self,
        image: np.ndarray,
        settings: np.ndarray,
        out: np.ndarray,
        scratch: np.ndarray,
        left: int,
        first: int,
        stop: int,
    ) -> None:
        width = out.shape[1] // self.depth
        area_auto_scale(image, settings, out.view(np.uint8), scratch, left, width, first, stop)


AUTO_KERNELS = {result: AutoScaleKernel(result) for result in rules.RESULTS}
