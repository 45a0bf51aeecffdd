"""Vector loops for kernels.

A `@traced` function runs once, while its kernel compiles, and each operation on a `Vec` emits
code. So Python's own `if` and `for` specialise and unroll; `when`, `count` and `sweep` are the
branches and loops that remain at run time.
"""

import contextlib
import dis
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import CodeType, FrameType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastseg.jit.internals import (
    BOUNDSCHECK,
    alloca_once,
    alloca_once_value,
    array_parts,
    emit_raise,
    no_value,
)
from fastseg.jit.vectors import (
    REGISTER_BYTES,
    Trace,
    Vec,
    call,
    clip,
    constant,
    in_scope,
    llvm_type,
    maximum,
    minimum,
    total,
    typed,
    where,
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
    writable: bool = True
    strided: bool = False  # whether the last axis may have gaps, as with layout "A"

    @classmethod
    def local(cls, dtype: Any, length: int) -> "Memory":
        """A short row on the stack."""
        slot = alloca_once(Trace.builder, ir.ArrayType(llvm_type(dtype), length))
        return cls(Trace.builder.bitcast(slot, _BYTES), np.dtype(dtype), (), ()).flat(dtype, length)

    def either(self, chosen: Vec, other: "Memory") -> "Memory":
        """This row if `chosen` holds, or else another of its dtype."""
        address = Trace.builder.select(chosen.value, self.address, other.address)
        length = where(chosen, self.shape[0], other.shape[0])
        return replace(other, address=address, shape=(length,))

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        address = self._locate(keys)
        if len(keys) < len(self.shape):
            shape, strides = self.shape[len(keys) :], self.strides[len(keys) :]
            return replace(self, address=address, shape=shape, strides=strides, margin=0)
        pointer = Trace.builder.bitcast(address, self._type(keys[-1]).as_pointer())
        return Vec(Trace.builder.load(pointer, align=1), self._stored).to(self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        keys = key if isinstance(key, tuple) else (key,)
        if not self.writable:
            raise TypeError("this array is read-only: declare it with `writes`")
        if len(keys) < len(self.shape):
            raise TypeError(f"a store needs {len(self.shape)} indices, not {len(keys)}")
        vector = typed(value, self.dtype).to(self._stored).spread(getattr(keys[-1], "lanes", 1))
        pointer = Trace.builder.bitcast(self._locate(keys), self._type(keys[-1]).as_pointer())
        Trace.builder.store(vector.value, pointer, align=1)

    def adjacent(self) -> "Memory":
        """This array, fit for `Span` indices. The kernel raises if its last axis has gaps."""
        if self.strided:
            gaps = (self.strides[-1] != self.dtype.itemsize) & (self.shape[-1] > 1)
            _raise_when(gaps, ValueError, "the last axis of an array must have no gaps")
        return replace(self, strided=False)

    def store_clipped(self, start: Vec, vector: Vec) -> None:
        """Store in a row, leaving out the lanes that would pass its end."""
        row, room = self.adjacent(), maximum(self.shape[0] - start, 0)
        with Trace.builder.if_else((room >= vector.lanes).value, likely=True) as (whole, part):
            with whole:
                row[Span(start, vector.lanes)] = vector
            with part:
                # Copied in halving pieces: a call to memcpy would spill every register.
                spill = alloca_once_value(Trace.builder, vector.to(self._stored).value)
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
        address = Trace.builder.gep(in_scope(self.address), [_place(offset).value])
        shape, strides = (index(length),), (index(np.dtype(dtype).itemsize),)
        return Memory(address, np.dtype(dtype), shape, strides, margin, self.writable)

    def prefetch(self, offset: Vec) -> None:
        """Start fetching the cache line `offset` bytes on. This never faults."""
        flags = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        call("llvm.prefetch.p0", ir.VoidType(), self.flat(np.uint8, 0, offset).address, *flags)

    def misalignment(self, boundary: int) -> Vec:
        """The bytes from here to the next multiple of `boundary`."""
        return -Vec(Trace.builder.ptrtoint(self.address, ir.IntType(64)), np.int64) & boundary - 1

    @property
    def _stored(self) -> np.dtype:
        """A comparison's lane is one bit, but a bool array's element is a byte."""
        return np.dtype(np.uint8) if self.dtype.kind == "b" else self.dtype

    def _type(self, key: Any) -> Any:
        return llvm_type(self._stored, getattr(key, "lanes", 1))

    def _locate(self, keys: tuple[Any, ...]) -> Any:
        if len(keys) > len(self.shape):
            raise TypeError(f"{len(keys)} indices for an array of {len(self.shape)} axes")
        offset = index(0)
        for axis, key in enumerate(keys):
            if (
                isinstance(key, int)
                and key < 0
                and isinstance(self.margin, int)
                and not self.margin
            ):
                raise TypeError("a negative index doesn't count from the end")
            span, stride = key if isinstance(key, Span) else Span(key, 1), self.strides[axis]
            start = _place(span.start)
            if span.lanes > 1:
                if self.strided or axis < len(self.shape) - 1:
                    raise TypeError(
                        'a Span needs a last axis without gaps: use layout "C", or .adjacent()'
                    )
                stride = index(self.dtype.itemsize)
            if BOUNDSCHECK:
                outside = (start < -self.margin) | (start + span.lanes > self.shape[axis])
                _raise_when(outside, IndexError, "index is out of bounds")
            offset += start * stride
        return Trace.builder.gep(in_scope(self.address), [offset.value])


def _place(key: Any) -> Vec:
    place = index(key)
    if place.dtype.kind == "f" or place.lanes > 1:
        raise TypeError("an index is one integer, or a Span: for one in each lane, use gather")
    return place.to(np.int64)


def _raise_when(condition: Vec, error: type[Exception], message: str) -> None:
    with Trace.builder.if_then(condition.value, likely=False):
        emit_raise(Trace.context, Trace.builder, error, message)


class Variable:
    """A value that a run-time loop or branch may change. It keeps its first dtype and lanes."""

    def __init__(self, initial: Vec) -> None:
        self._slot = alloca_once_value(Trace.builder, initial.value)
        self._dtype, self._lanes = initial.dtype, initial.lanes

    @property
    def value(self) -> Vec:
        return Vec(Trace.builder.load(self._slot), self._dtype)

    @value.setter
    def value(self, new: Any) -> None:
        Trace.builder.store(typed(new, self._dtype).spread(self._lanes).value, self._slot)


@contextlib.contextmanager
def _scope() -> Iterator[None]:
    """Code that may not run. Its values are refused once it has ended."""
    first, blocks = Trace.builder.block, Trace.builder.function.blocks
    before = len(blocks)
    yield
    Trace.closed.update([first, *blocks[before:]])


@contextlib.contextmanager
def when(condition: Vec) -> Iterator[None]:
    """`with when(condition):` is a run-time `if`."""
    if condition.dtype.kind != "b" or condition.lanes > 1:
        raise TypeError("`when` takes one comparison: for several lanes, use `where` or .bits()")
    with Trace.builder.if_then(condition.value), _scope():
        yield


@functools.cache
def _carried_names(code: CodeType, position: int) -> set[str]:
    """The names that the `for` statement at `position` reads first, and assigns later."""
    steps = list(dis.get_instructions(code))
    loop = [step for step in steps if step.offset <= position][-1]
    first_use: dict[str, str] = {}
    assigned: set[str] = set()
    for step in steps if loop.opname == "FOR_ITER" else ():
        if loop.offset < step.offset < loop.argval:
            uses = re.findall("(LOAD|STORE)_(?:FAST|DEREF)(?!_AND_CLEAR)", step.opname)
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            for use, name in zip(uses, names, strict=False):
                first_use.setdefault(name, use)
                assigned |= {name} if use == "STORE" else set()
    return {name for name in assigned if first_use[name] == "LOAD"}


def _carried_values(frame: FrameType | None) -> dict[str, Any]:
    """What the `for` statements that drive this generator hand from one round to the next."""
    values: dict[str, Any] = {}
    while frame is not None and frame.f_code.co_flags & inspect.CO_GENERATOR:
        if (frame := frame.f_back) is not None:
            names = _carried_names(frame.f_code, frame.f_lasti)
            values |= {name: frame.f_locals.get(name) for name in names}
    return values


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
    before = _carried_values(inspect.currentframe())
    with _scope():
        yield current
        state.value = advance(current)
    # The body is traced once, so each round would start from the name's first value.
    for name, value in _carried_values(inspect.currentframe()).items():
        if value is not before.get(name) and isinstance(value, Vec | Span | Memory):
            raise TypeError(f"`{name}` changes from round to round: keep it in a Variable")
    # The loop is as wide as it should be. LLVM's own widening would only cost compile time.
    hint = builder.module.add_metadata(["llvm.loop.disable_nonforced"])
    loop = ir.values.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    loop.operands = (loop, hint)
    builder.branch(test).set_metadata("llvm.loop", loop)
    builder.position_at_end(end)


def count(start: Any, stop: Any, step: Any = 1) -> Iterator[Vec]:
    """A run-time `range` with a positive step."""
    if not isinstance(step, Vec) and step < 1:
        raise TypeError(f"count takes a positive step, not {step}")
    return _loop(Variable(index(start)), lambda i: i < stop, lambda i: i + step)


def true_lanes(condition: Vec) -> Iterator[Vec]:
    """A run-time loop over the numbers of the lanes in which a comparison holds."""
    for bits in _loop(Variable(condition.bits()), lambda b: b != 0, lambda b: b & b - 1):
        yield lowest_bit(bits)


def until_clear(flags: Variable) -> Iterator[Vec]:
    """A run-time loop that yields the first true lane, until its body has cleared them all."""
    for left in _loop(flags, lambda lanes: lanes.bits() != 0, lambda _: flags.value):
        yield lowest_bit(left.bits())


def lowest_bit(bits: Vec) -> Vec:
    """The number of the lowest set bit, of 64 that aren't all clear."""
    return Vec(Trace.builder.cttz(bits.value, ir.IntType(1)(1)), np.int64)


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
    data, *fields = array_parts(Trace.context, Trace.builder, kind, value)
    shape, strides = (tuple(Vec(item, np.int64) for item in field) for field in fields)
    address, dtype = Trace.builder.bitcast(data, _BYTES), np.dtype(str(kind.dtype))
    return Memory(address, dtype, shape, strides, 0, kind.mutable, kind.layout != "C")


def traced(result: Any = types.void) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function of `Memory` and `Vec` arguments that returns a `result`."""

    def decorate(function: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            Trace.context, Trace.builder = context, builder
            Trace.closed.clear()
            returned = function(*map(_wrap, signature.args, values))
            if returned is None and result == types.void:
                return no_value(context)
            if returned is None or result == types.void:
                raise TypeError(f"{function.__name__} is declared to return {result}")
            return typed(returned, str(result)).spread(1).value

        def typer(context: Any, *kinds: Any) -> Any:
            return result(*map(types.unliteral, kinds)), emit

        # Numba binds arguments by signature, and would pack `*kinds` into one tuple.
        names = ["context", *inspect.signature(function).parameters]
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
        typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        typer.__name__ = function.__name__
        return intrinsic(typer)

    return decorate
