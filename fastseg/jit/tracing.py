"""Vector loops for kernels.

A `@traced` function runs once, while its kernel compiles, and each operation on a `Vec` emits
code. So Python's own `if` and `for` specialise and unroll; `when`, `count` and `sweep` are the
branches and loops that remain at run time.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

from fastseg.jit.vectors import (
    REGISTER_BYTES,
    Trace,
    Vec,
    call,
    clip,
    constant,
    llvm_type,
    maximum,
    minimum,
    total,
)

_BYTES = ir.IntType(8).as_pointer()


def lanes_of(dtype: Any) -> int:
    """How many values fill a register."""
    return REGISTER_BYTES // np.dtype(dtype).itemsize


def index(value: Any) -> Vec:
    return constant(value, np.int64)


@dataclass(frozen=True, eq=False)
class Span:
    """Neighbouring positions in a row. Indexing with one loads or stores a vector."""

    start: Vec
    lanes: int

    def __add__(self, offset: Any) -> "Span":
        return Span(self.start + offset, self.lanes)

    def __sub__(self, offset: Any) -> "Span":
        return Span(self.start - offset, self.lanes)

    def positions(self, dtype: Any) -> Vec:
        return self.start.to(dtype) + constant(range(self.lanes), dtype)


@dataclass(frozen=True, eq=False)
class Memory:
    """An array. A `Span` index needs adjacent elements on the last axis.

    Valid indices on the last axis start at `-margin`. They are checked under NUMBA_BOUNDSCHECK.
    """

    address: Any
    dtype: np.dtype
    shape: tuple[Vec, ...]
    strides: tuple[Vec, ...]
    margin: Any = 0

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        address = self._locate(keys)
        if len(keys) < len(self.shape):
            return Memory(address, self.dtype, self.shape[len(keys) :], self.strides[len(keys) :])
        pointer = Trace.builder.bitcast(address, self._type(keys[-1]).as_pointer())
        return Vec(Trace.builder.load(pointer, align=1), self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        keys = key if isinstance(key, tuple) else (key,)
        vector = constant(value, self.dtype).spread(getattr(keys[-1], "lanes", 1))
        pointer = Trace.builder.bitcast(self._locate(keys), self._type(keys[-1]).as_pointer())
        Trace.builder.store(vector.value, pointer, align=1)

    def store_clipped(self, start: Vec, vector: Vec) -> None:
        """Store in a row, leaving out the lanes that would pass its end."""
        room = maximum(self.shape[0] - start, 0)
        with Trace.builder.if_else((room >= vector.lanes).value, likely=True) as (whole, part):
            with whole:
                self[Span(start, vector.lanes)] = vector
            with part:
                # Copied in halving pieces: a call to memcpy would spill every register.
                spill = cgutils.alloca_once_value(Trace.builder, vector.value)
                lanes = replace(self, address=Trace.builder.bitcast(spill, _BYTES))
                lanes = lanes.flat(self.dtype, vector.lanes)
                for size in (1 << bit for bit in range((vector.lanes - 1).bit_length())):
                    with when(room & size != 0):
                        piece = Span(room & -2 * size, size)
                        self.flat(self.dtype, self.shape[0])[piece + start] = lanes[piece]

    def gather(self, offsets: Vec, dtype: Any) -> Vec:
        """In each lane, the value that starts so many bytes from here."""
        whole = self.flat(np.uint8, self.shape[0] * self.strides[0])
        vector = ir.Constant(llvm_type(dtype, offsets.lanes), None)
        for lane in range(offsets.lanes):
            item = whole[Span(offsets.lane(lane).to(np.int64), np.dtype(dtype).itemsize)].view(
                dtype
            )
            vector = Trace.builder.insert_element(vector, item.value, ir.IntType(32)(lane))
        return Vec(vector, dtype)

    def nearest(self, *places: Vec) -> Vec:
        """In each lane, the element nearest to a position. Borders replicate."""
        offsets = total(
            clip((place + 0.5).to(np.int32), 0, length.to(np.int32) - 1) * stride.to(np.int32)
            for place, length, stride in zip(places, self.shape, self.strides, strict=True)
        )
        return self.gather(offsets, self.dtype)

    def flat(self, dtype: Any, length: Any, offset: Any = 0, margin: Any = 0) -> "Memory":
        """The memory from `offset` bytes on, as a row of adjacent values."""
        address, dtype = Trace.builder.gep(self.address, [index(offset).value]), np.dtype(dtype)
        return Memory(address, dtype, (index(length),), (index(dtype.itemsize),), margin)

    def prefetch(self, offset: Vec) -> None:
        """Start fetching the cache line `offset` bytes on. This never faults."""
        flags = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        call("llvm.prefetch.p0", ir.VoidType(), self.flat(np.uint8, 0, offset).address, *flags)

    def misalignment(self, boundary: int) -> Vec:
        """The bytes from here to the next multiple of `boundary`."""
        return -Vec(Trace.builder.ptrtoint(self.address, ir.IntType(64)), np.int64) & boundary - 1

    def _type(self, key: Any) -> Any:
        return llvm_type(self.dtype, getattr(key, "lanes", 1))

    def _locate(self, keys: tuple[Any, ...]) -> Any:
        offset = index(0)
        for key, length, stride in zip(keys, self.shape, self.strides, strict=False):
            span = key if isinstance(key, Span) else Span(index(key).to(np.int64), 1)
            if span.lanes > 1:
                stride = index(self.dtype.itemsize)
            if config.BOUNDSCHECK:
                with when((span.start < -self.margin) | (span.start + span.lanes > length)):
                    Trace.context.call_conv.return_user_exc(Trace.builder, IndexError, ())
            offset += span.start * stride
        return Trace.builder.gep(self.address, [offset.value])


class Variable:
    """A value that a run-time loop or branch may change."""

    def __init__(self, initial: Vec) -> None:
        self._slot = cgutils.alloca_once_value(Trace.builder, initial.value)
        self._dtype = initial.dtype

    @property
    def value(self) -> Vec:
        return Vec(Trace.builder.load(self._slot), self._dtype)

    @value.setter
    def value(self, new: Vec) -> None:
        Trace.builder.store(new.value, self._slot)


def when(condition: Vec) -> Any:
    """`with when(condition):` is a run-time `if`."""
    return Trace.builder.if_then(condition.value)


def _loop(
    state: Variable, going: Callable[[Vec], Vec], advance: Callable[[Vec], Vec]
) -> Iterator[Vec]:
    builder = Trace.builder
    test, body, end = (builder.append_basic_block(name) for name in ("test", "body", "end"))
    builder.branch(test)
    builder.position_at_end(test)
    current = state.value
    builder.cbranch(going(current).value, body, end)
    builder.position_at_end(body)
    yield current
    state.value = advance(current)
    # The loop is as wide as it should be. LLVM's own widening would only cost compile time.
    hint = builder.module.add_metadata(["llvm.loop.disable_nonforced"])
    loop = ir.values.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    loop.operands = (loop, hint)
    builder.branch(test).set_metadata("llvm.loop", loop)
    builder.position_at_end(end)


def count(start: Any, stop: Any, step: Any = 1) -> Iterator[Vec]:
    """A run-time `range` with a positive step."""
    return _loop(Variable(index(start)), lambda i: i < stop, lambda i: i + step)


def true_lanes(condition: Vec) -> Iterator[Vec]:
    """A run-time loop over the numbers of the lanes in which a comparison holds."""
    for bits in _loop(Variable(condition.bits()), lambda b: b != 0, lambda b: b & b - 1):
        yield _lowest(bits)


def until_clear(flags: Variable) -> Iterator[Vec]:
    """A run-time loop that yields the first true lane, until its body has cleared them all."""
    for left in _loop(flags, lambda lanes: lanes.bits() != 0, lambda _: flags.value):
        yield _lowest(left.bits())


def _lowest(bits: Vec) -> Vec:
    return Vec(Trace.builder.cttz(bits.value, cgutils.true_bit), np.int64)


def sweep(start: Any, stop: Any, lanes: int) -> Iterator[Span]:
    """Cover a range with vectors. The last may pass `stop`, so the memory must be padded."""
    for position in count(start, stop, lanes):
        yield Span(position, lanes)


def sweep_inside(start: Any, stop: Vec, lanes: int) -> Iterator[Span]:
    """Cover a range of at least `lanes` values. The last vector steps back to end at `stop`."""
    for position in count(start, stop, lanes):
        yield Span(minimum(position, stop - lanes), lanes)


def _wrap(kind: Any, value: Any) -> Any:
    if not isinstance(kind, types.Array):
        return Vec(value, str(kind))
    array = Trace.context.make_array(kind)(Trace.context, Trace.builder, value)
    shape, strides = (
        tuple(Vec(item, np.int64) for item in cgutils.unpack_tuple(Trace.builder, field))
        for field in (array.shape, array.strides)
    )
    address = Trace.builder.bitcast(array.data, _BYTES)
    return Memory(address, np.dtype(str(kind.dtype)), shape, strides)


def traced(result: Any = types.void) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function of `Memory` and `Vec` arguments that returns a `result`."""

    def decorate(function: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            Trace.context, Trace.builder = context, builder
            returned = function(*map(_wrap, signature.args, values))
            return context.get_dummy_value() if returned is None else returned.value

        def typer(context: Any, *kinds: Any) -> Any:
            return result(*map(types.unliteral, kinds)), emit

        # Numba binds arguments by signature, and would pack `*kinds` into one tuple.
        names = ["context", *inspect.signature(function).parameters]
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
        typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        typer.__name__ = function.__name__
        return intrinsic(typer)

    return decorate
