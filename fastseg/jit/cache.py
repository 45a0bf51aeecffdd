"""A disk cache for compiled kernels that treats a damaged, stale or unwritable entry as a miss.

Numba's own raises on a damaged file or a read-only install, and serves stale code after a helper
in another file has changed.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, config, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

_PACKAGE = Path(__file__).parents[1]


def directories() -> list[Path]:
    """Where kernels are looked for. New ones go to the first that can be written."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR) / "fastseg"]
    return [_PACKAGE / "__pycache__", Path(AppDirs("fastseg", appauthor=False).user_cache_dir)]


@functools.cache
def _target() -> str:
    cpu = cpu_target.target_context.codegen().magic_tuple()
    build = (sys.version, numba.__version__, config.BOUNDSCHECK, cpu)
    return hashlib.sha256(repr(build).encode()).hexdigest()[:12]


@functools.cache
def _sources() -> bytes:
    files = sorted([*_PACKAGE.glob("jit/*.py"), *_PACKAGE.glob("**/kernels/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _seal(payload: bytes) -> bytes:
    """One digest catches both a damaged file and changed sources."""
    return hashlib.sha256(_sources() + payload).digest()


class KernelCache(caching.NullCache):
    """The cache entry of one kernel, in the form that Numba's dispatcher expects."""

    def __init__(self, name: str) -> None:
        self._paths = [folder / f"{name}.{_target()}.kernel" for folder in directories()]

    def read(self) -> bytes | None:
        for path in self._paths:
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                if content[:32] == _seal(content[32:]):
                    return content[32:]
        return None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        payload = self.read()
        if payload is None:
            return None
        # Ready code needs only the runtime. A full refresh would import SciPy, if installed.
        rtsys.initialize(target_context)
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        payload = serialize.dumps(data._reduce())
        for path in self._paths:
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_seal(payload) + payload)
                draft.replace(path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
