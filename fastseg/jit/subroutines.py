"""Traced code that is emitted once and called from many places, which shortens compiling."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from llvmlite import ir

from fastseg.jit.internals import BOUNDSCHECK
from fastseg.jit.tracing import Memory
from fastseg.jit.vectors import Trace, Vec, in_scope


def call_shared(key: Hashable, function: Callable[..., None], *arguments: Any) -> None:
    """`function(*arguments)`, of which a kernel holds one copy for each `key`.

    The arguments are `Vec`s, `Memory`s, and lists or named tuples of them. The function may use no
    other traced value, and may not raise.
    """
    if BOUNDSCHECK:  # only the kernel's own body can raise
        return function(*arguments)
    values: list[Any] = []

    def collect(value: Any) -> Any:
        values.append(value)
        return value

    _mapped(list(arguments), collect)
    caller = Trace.builder
    emitted = vars(caller.module).setdefault("shared_functions", {})
    if key not in emitted:
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        emitted[key] = shared = ir.Function(caller.module, signature, f"shared{len(emitted)}")
        shared.linkage = "internal"
        shared.attributes.add("noinline")
        parameters: Iterator[Any] = iter(shared.args)
        Trace.builder = ir.IRBuilder(shared.append_basic_block("entry"))
        try:
            function(*_mapped(list(arguments), lambda _: next(parameters)))
            Trace.builder.ret_void()
        finally:
            Trace.builder = caller
    caller.call(emitted[key], values)
    return None


def _mapped(item: Any, change: Callable[[Any], Any]) -> Any:
    """The same structure, with each of its LLVM values changed."""
    if isinstance(item, Vec):
        return Vec(change(item.value), item.dtype)
    if isinstance(item, Memory):
        address = change(in_scope(item.address))
        shape, strides = (tuple(_mapped(list(v), change)) for v in (item.shape, item.strides))
        return replace(item, address=address, shape=shape, strides=strides)
    parts = [_mapped(part, change) for part in item]
    return parts if isinstance(item, list) else type(item)(*parts)
