"""A disk cache for compiled kernels that treats a damaged, stale or unwritable entry as a miss.

Numba's own raises on a damaged file or a read-only install, and serves stale code after a helper
in another file has changed. Here an entry is sealed with the module that declares the kernel, and
with every module of the package that this one imports, directly or not.
"""

import contextlib
import functools
import hashlib
import inspect
import itertools
import marshal
import re
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastseg.jit import internals

_PACKAGE = "fastseg"
_declared: Counter[str] = Counter()


def directories() -> list[Path]:
    """Where kernels are looked for. New ones go to the first that can be written."""
    if internals.CACHE_DIR:
        return [Path(internals.CACHE_DIR) / _PACKAGE]
    folders = [Path(__file__).parents[1] / "__pycache__", internals.user_cache_folder()]
    return [Path(folder) for folder in folders if folder]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


_build = functools.cache(internals.build)


@functools.cache
def _read_module(name: str) -> tuple[str, tuple[str, ...]]:
    """A digest of a module, with or without its .py file, and the names at its top level."""
    loader: Any = sys.modules[name].__loader__
    code = loader.get_code(name)
    return _digest(loader.get_source(name) or marshal.dumps(code, 2)), code.co_names


@functools.cache
def _imports(name: str) -> set[str]:
    """The package's modules that a module names, absolutely, relatively or after `from`."""
    _, words = _read_module(name)
    absolute = {word for word in words if word.partition(".")[0] == _PACKAGE}
    bases = {*absolute, *itertools.accumulate(name.split("."), "{}.{}".format)}
    return (absolute | {f"{base}.{word}" for base in bases for word in words}) & sys.modules.keys()


def _sources(module: str) -> str | None:
    """A digest of all that a module's kernels can be made of. None where that can't be told."""
    if module.partition(".")[0] != _PACKAGE:
        return None
    found, waiting = set(), {module}
    try:
        while waiting:
            found.add(name := waiting.pop())
            waiting |= _imports(name) - found
    except (ImportError, OSError, AttributeError, KeyError, SyntaxError):
        return None
    return _digest(*(_read_module(name)[0] for name in sorted(found)))


def _declaring_module() -> str:
    """The module that is being imported. A factory in another may be building its kernel."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return "" if frame is None else frame.f_globals.get("__name__", "")


class Entry:
    """One kernel's place in the cache. Only kernels declared as the package is imported have one.

    The sources are read at once, as an upgrade may replace them while the program runs.
    """

    def __init__(self, name: str, function: Callable[..., Any], signature: str) -> None:
        self.module = module = _declaring_module()
        identity = _digest(module, function.__module__, name, signature)
        _declared[identity] += 1  # a factory may make namesakes
        word = re.sub(r"\W", "_", name)
        self.key = f"{word}_{_digest(identity, _declared[identity])[:12]}"
        self._sources = _sources(module)

    def read(self) -> bytes | None:
        for path in self._paths():
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                if content[:32] == self._seal(content[32:]):
                    return content[32:]
        return None

    def write(self, code: bytes) -> None:
        for path in self._paths():
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(code) + code)
                draft.replace(path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()

    def _paths(self) -> list[Path]:
        if self._sources is None or _build() is None:
            return []
        return [folder / f"{self.key}.{_digest(_build())[:12]}.kernel" for folder in directories()]

    def _seal(self, code: bytes) -> bytes:
        """One digest catches a damaged file, another kernel's file and changed sources."""
        return hashlib.sha256(f"{self.key}{self._sources}{_build()}".encode() + code).digest()
