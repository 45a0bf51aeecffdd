"""The skeleton of every neighbourhood kernel: push one image row in, get one result row out.

All state lies in a few rolling rows of scratch memory. So a band of a frame and a stream of strips
are the same thing, and both behave as if the image's border were replicated without end.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastseg.jit.compiler import IMAGE, INT, Kernel, reads, writes
from fastseg.jit.tracing import (
    Memory,
    Span,
    count,
    index,
    lanes_of,
    sweep,
    sweep_inside,
    traced,
    when,
)
from fastseg.jit.vectors import (
    PERMUTES_BYTES,
    Vec,
    clip,
    constant,
    look_up,
    maximum,
    minimum,
    where,
    widened,
)

_LINE = 64  # bytes in a cache line, and pixels in the widest vector
_PUSHED, _HALO = range(2)  # the scratch memory's header
_SLACK = 5 * _LINE  # pixels beside each scratch row, for vectors that overhang it
# A load waits for any recent store that lies a multiple of 4 KB away. With rows spaced in these
# steps, that store is seldom one from the last few vectors.
_SPACING = 8 * _LINE


def _pitch(width: Any, halo: Any) -> Any:
    return (width + 2 * halo + _SLACK + _SPACING - _LINE) // _SPACING * _SPACING


def _split_pixels(
    flat: Memory, x: Span, pixel_bytes: int, dtype: np.dtype, shift: int
) -> list[Vec]:
    """One vector for each byte of the packed pixels at `x`, shifted left."""
    start, size = x.start * pixel_bytes, x.lanes * pixel_bytes
    places = [range(channel, size, pixel_bytes) for channel in range(pixel_bytes)]
    if not PERMUTES_BYTES or pixel_bytes == 1:
        return [flat[Span(start, size)].pick(place).to(dtype) << shift for place in places]
    if dtype.itemsize == 1:
        registers = [flat[Span(start + offset, _LINE)] for offset in range(0, size, _LINE)]
        return [look_up(registers, constant(place, dtype)) << shift for place in places]
    # Two overlapping registers hold all the pixels, and one permute both splits and widens.
    low, high = (flat[Span(start + offset, _LINE)] for offset in (0, size - _LINE))
    orders = [[i if i < _LINE else i + 2 * _LINE - size for i in place] for place in places]
    return [widened(low, high, order, shift).view(dtype) for order in orders]


def split_row(
    source: Memory, left: Vec, start: Vec, stop: Vec, rows: list[Memory], shift: int
) -> None:
    """Copy each channel of the pixels from left + start to left + stop into its own row."""
    dtype = rows[0].dtype
    lanes, copied = lanes_of(dtype), start
    for pixel_bytes in (1,) if len(rows) == 1 else (3, 4):
        # Vectors read whole pixels, so a view that hides the fourth byte stops one short.
        length = (source.shape[0] - 1) * pixel_bytes + source.shape[1]
        end = minimum(stop, length // pixel_bytes - left)
        packed = (source.strides[0] == pixel_bytes) & (end - start >= lanes)
        if len(rows) > 1:
            packed &= source.strides[1] == 1
        with when(packed):
            flat = source.flat(np.uint8, length)
            for x in sweep_inside(start, end, lanes):
                samples = _split_pixels(flat, x + left, pixel_bytes, dtype, shift)
                for row, values in zip(rows, samples, strict=False):
                    row[x] = values
        copied = where(packed, end, copied)
    for column in count(copied, stop):
        for channel, row in enumerate(rows):
            row[column] = source[column + left, channel].to(dtype) << shift


class Step:
    """One pushed row, as a filter sees it. Column 0 is the first column of the result."""

    def __init__(
        self, image: Memory, y: Vec, left: Vec, width: Vec, halo: Any, scratch: Memory, pushed: Vec
    ) -> None:
        self.width, self.halo = width, halo
        self.complete = pushed >= 2 * halo  # whether the rows so far determine a result row
        self.fixed_bytes = self.bytes_per_halo = 0  # the scratch that each column needs
        self._source, self._strides = image[clip(y, 0, image.shape[0] - 1)], image.strides
        self._left, self._scratch, self._pushed = left, scratch, pushed

    def rows(self, depth: int | None, dtype: Any, reach: Any = 0) -> "Rolling":
        """Scratch rows, zero at first, that extend `reach` columns beyond the result's.

        A `depth` of None keeps the whole window, 2·halo + 1 rows.
        """
        size, pitch = np.dtype(dtype).itemsize, _pitch(self.width, self.halo)
        first = self.fixed_bytes + self.bytes_per_halo * self.halo
        self.fixed_bytes += (depth or 1) * size
        self.bytes_per_halo += 0 if depth else 2 * size
        kept = index(depth or 2 * self.halo + 1)

        def row(age: Any) -> Memory:
            slot = ((self._pushed + kept - age).to(np.uint64) % kept.to(np.uint64)).to(np.int64)
            offset = (slot * size + first) * pitch + (_LINE + reach) * size
            return self._scratch.flat(dtype, pitch - _LINE - reach, offset, _LINE + reach)

        return row

    def columns(self, lanes: int, reach: Any = 0) -> Iterator[Span]:
        return sweep(-reach, self.width + reach, lanes)

    def results(self, lanes: int) -> Iterator[Span]:
        """The columns to yield, if a row is due. The last vector steps back over some."""
        with when(self.complete):
            yield from sweep_inside(0, maximum(self.width, lanes), lanes)

    def prefetch(self, x: Span, channels: int) -> None:
        """Fetch the next image row at `x`. Call it where there is arithmetic to hide the wait."""
        row_bytes, pixel_bytes, _ = self._strides
        for line in range(0, x.lanes * channels, _LINE):
            self._source.prefetch(row_bytes + (x.start + self._left) * pixel_bytes + line)

    def unpack(
        self, channels: int, depth: int | None, dtype: Any, shift: int = 0
    ) -> list["Rolling"]:
        """Split the pushed row into one plane a channel, shifted left and padded by the halo."""
        source, left, halo, lanes = self._source, self._left, self.halo, lanes_of(dtype)
        planes = [
            self.rows(depth, dtype, (halo + _LINE - 1) // _LINE * _LINE) for _ in range(channels)
        ]
        newest = [plane(0) for plane in planes]
        start, stop = maximum(-left, -halo), minimum(source.shape[0] - left, self.width + halo)
        split_row(source, left, start, stop, newest, shift)
        for channel, row in enumerate(newest):
            first, last = (source[x + left, channel].to(dtype) << shift for x in (start, stop - 1))
            for offset in count(0, halo, lanes):
                row[Span(start - lanes - offset, lanes)] = first
                row[Span(stop + offset, lanes)] = last
        return planes


Rolling = Callable[[Any], Memory]  # the row pushed so many steps ago
Results = Iterator[tuple[Span, list[Vec]]]  # the vectors lie end to end
Filter = Callable[[Step, Memory], Results]


class RowKernel:
    """A filter compiled with its loop over rows.

    The filter takes a `Step` and its settings, and yields the values for each of `Step.results`:
    `depth` interleaved values of `dtype` for each pixel. Without a `halo`, one kernel serves any
    that is given to `with_halo`.
    """

    grid = 1

    def __init__(
        self, name: str, filter: Filter, halo: int | None, dtype: str, depth: int = 1
    ) -> None:
        self.halo, self.dtype, self.depth = halo or 0, np.dtype(dtype), depth
        self._column_bytes = 0

        @traced(INT)
        def push_rows(
            image: Memory,
            settings: Memory,
            out: Memory,
            scratch: Memory,
            left: Vec,
            first: Vec,
            stop: Vec,
        ) -> Vec:
            reach = halo or scratch[_HALO]
            rows = scratch.flat(np.uint8, 0, _LINE + scratch.misalignment(_LINE))
            before, width = scratch[_PUSHED], out.shape[1] // depth
            silent = maximum(2 * reach - before, 0)
            # A row that is shorter than a vector is made elsewhere, and copied.
            spare, narrow = Memory.local(dtype, _LINE * depth), width < _LINE
            for y in count(first, stop):
                step = Step(image, y, left, width, reach, rows, before + y - first)
                due = y - first - silent  # no row is, until the window is full
                length = where((due >= 0) & (due < out.shape[0]), out.shape[1], 0)
                row = out.flat(dtype, length, due * out.strides[0])
                target = spare.either(narrow, row)
                for x, result in filter(step, settings):
                    start = x.start * depth
                    for piece in result:
                        target[Span(start, piece.lanes)] = piece
                        target.prefetch(out.strides[0] + start * self.dtype.itemsize)
                        start += piece.lanes
                with when(narrow & step.complete):
                    for k in count(0, row.shape[0]):
                        row[k] = spare[k]
            scratch[_PUSHED] = before + stop - first
            return index(step.fixed_bytes + step.bytes_per_halo * reach)

        def run(
            image: Any, settings: Any, out: Any, scratch: Any, left: int, first: int, stop: int
        ) -> int:
            return push_rows(image, settings, out, scratch, left, first, stop)

        arguments = IMAGE, reads("float32"), writes(dtype, 2, "A"), writes("int64"), INT, INT, INT
        self.push = Kernel(run, name, arguments)

    def load(self) -> None:
        self.push.load()

    def with_halo(self, halo: int) -> "RowKernel":
        twin = copy.copy(self)
        twin.halo, twin._column_bytes = halo, 0
        return twin

    def scratch(self, width: int) -> np.ndarray:
        """Fresh state for results that are `width` pixels wide."""
        if not self._column_bytes:
            # Only the compiled filter knows its needs. Pushing no rows makes it say.
            nothing = np.zeros((1, 1, 1), np.uint8), np.zeros(0, np.float32)
            out = np.zeros((0, 0), self.dtype)
            self._column_bytes = self.push(*nothing, out, self._state(0), 0, 0, 0)
        return self._state(self._column_bytes * _pitch(width, self.halo))

    def _state(self, size: int) -> np.ndarray:
        state = np.zeros((size + 2 * _LINE) // 8, np.int64)
        state[_HALO] = self.halo
        return state
