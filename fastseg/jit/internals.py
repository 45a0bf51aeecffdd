"""All that fastseg uses of Numba's private API, which any release of Numba may change.

Without the part that caching needs, kernels compile at every start. Without the rest, importing
fastseg fails with a plain message.
"""

import contextlib
import pickle
import sys
from typing import Any

import llvmlite
import numba
import numpy as np

try:
    from numba.core import config
    from numba.core.base import BaseContext
    from numba.core.callconv import CPUCallConv
    from numba.core.cgutils import (
        alloca_once,
        alloca_once_value,
        get_or_insert_function,
        unpack_tuple,
    )
    from numba.core.codegen import get_host_cpu_features
    from numba.core.compiler_lock import global_compiler_lock as compiler_lock

    BOUNDSCHECK, CACHE_DIR = bool(config.BOUNDSCHECK), config.CACHE_DIR
    CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    _NEEDED = BaseContext.make_array, BaseContext.get_dummy_value, CPUCallConv.return_user_exc
except (ImportError, AttributeError) as error:
    raise ImportError(
        f"this fastseg can't work with Numba {numba.__version__} ({error}): "
        'upgrade fastseg, or run pip install "numba==0.68.*"'
    ) from error

__all__ = ["alloca_once", "alloca_once_value", "compiler_lock", "get_or_insert_function"]

_CHANGED = ImportError, AttributeError, TypeError  # what a moved or altered private name raises


def array_parts(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any, Any]:
    """The address, shape and strides of an array, as LLVM values."""
    array = context.make_array(kind)(context, builder, value)
    return array.data, unpack_tuple(builder, array.shape), unpack_tuple(builder, array.strides)


def emit_raise(context: Any, builder: Any, error: type[Exception], message: str) -> None:
    context.call_conv.return_user_exc(builder, error, (message,))


def no_value(context: Any) -> Any:
    return context.get_dummy_value()


def build() -> str | None:
    """All but the source that decides a kernel's machine code. None if Numba won't tell."""
    with contextlib.suppress(*_CHANGED):
        from numba.core.registry import cpu_target

        processor = cpu_target.target_context.codegen().magic_tuple()
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        return repr((versions, processor, BOUNDSCHECK, config.OPT))
    return None


def user_cache_folder() -> str | None:
    with contextlib.suppress(*_CHANGED):
        from numba.misc.appdirs import AppDirs

        return AppDirs("fastseg", appauthor=False).user_cache_dir
    return None


def load_code(dispatcher: Any, payload: bytes) -> bool:
    """Give a dispatcher the machine code from `dump_code`. False if this Numba can't."""
    with contextlib.suppress(*_CHANGED):
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        # Ready code needs only the runtime. A full refresh would import SciPy, if installed.
        rtsys.initialize(context := dispatcher.targetctx)
        compiled = CompileResult._rebuild(context, *pickle.loads(payload))
        context.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])
        dispatcher.add_overload(compiled)
        return True
    return False


def dump_code(dispatcher: Any) -> bytes | None:
    """A compiled dispatcher's machine code. None if this Numba can't give it."""
    with contextlib.suppress(*_CHANGED):
        from numba.core.serialize import dumps

        (compiled,) = dispatcher.overloads.values()
        return dumps(compiled._reduce())
    return None
