"""Model files: versioned JSON that holds a model's fields. docs/files.md gives the format."""

import base64
import dataclasses
import json
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fastseg.core.arguments import one_of, whole_number
from fastseg.files.atomic import PathLike, replacing
from fastseg.files.migrations import VERSION, Fields, upgraded

MAX_MODEL_BYTES = 2**30  # for the file, and again for its arrays once unpacked
_READABLE_SIZE = 2048  # smaller arrays are written as plain numbers
_DTYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<i4", "<f4", "<f8")
_KINDS: dict[str, Any] = {}


class Model:
    """The base of frozen dataclasses that check their own fields and save to one file."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind, _KINDS[kind] = kind, cls

    def save(self, path: PathLike) -> None:
        """Write the model, whole and atomically, for `fastseg.load`.

        Parameters
        ----------
        path : str or path
            The JSON file to write or replace.
        """
        document = {"format": "fastseg", "version": VERSION} | _encode(self)
        content = json.dumps(document, indent=1, default=_encode, allow_nan=False).encode()
        if max(len(content), _array_bytes(self)) > MAX_MODEL_BYTES:
            raise ValueError(f"{path}: the model is over the limit of {MAX_MODEL_BYTES:,} bytes")
        with replacing(path) as file:
            file.write(content + b"\n")

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), _fields(self))

    def _set(self, **fields: Any) -> None:
        """Store checked fields, from `__post_init__`."""
        self.__dict__.update(fields)


def _fields(model: Any) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}


def _rebuilt(cls: type[Model], fields: Fields) -> Model:
    return cls(**fields)


def _array_bytes(value: Any) -> int:
    if isinstance(value, Model):
        return sum(map(_array_bytes, _fields(value).values()))
    if isinstance(value, tuple):
        return sum(map(_array_bytes, value))
    return getattr(value, "nbytes", 0)


def _encode(value: Any) -> Any:
    if isinstance(value, Model):
        return {"kind": value.kind} | _fields(value)
    if 0 < value.size <= _READABLE_SIZE:
        return value.tolist()
    packed = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
    return {"dtype": value.dtype.str, "shape": value.shape, "zlib": packed}


def _each_model(function: Callable[[Fields], Any], value: Any) -> Any:
    """Apply a function to a field that holds a model's fields, or a list of such."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_each_model(function, item) for item in value]
    return function(value) if isinstance(value, dict) and "kind" in value else value


def _built(fields: Fields) -> Any:
    cls = _KINDS[one_of("kind", fields.pop("kind", None), _KINDS)]
    expected = {field.name for field in dataclasses.fields(cls)}
    for problem, names in (("unknown", {*fields} - expected), ("no", expected - {*fields})):
        if names:
            raise ValueError(f"{problem} field {min(names)!r} in this {cls.kind}")
    return cls(**{name: _each_model(_built, value) for name, value in fields.items()})


class _Unpacker:
    """Turns a file's packed arrays into arrays, within one budget of memory."""

    def __init__(self) -> None:
        self._room = MAX_MODEL_BYTES

    def fields(self, document: Fields) -> Fields:
        return {name: self._value(value) for name, value in document.items()}

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict) and "zlib" in value:
            return self._array(value)
        return _each_model(self.fields, value)

    def _array(self, entry: dict[str, Any]) -> np.ndarray:
        dtype = np.dtype(one_of("dtype", entry.get("dtype"), _DTYPES))
        shape = [whole_number("shape", n, 0, MAX_MODEL_BYTES) for n in entry.get("shape", ())]
        size = math.prod(shape) * dtype.itemsize
        self._room -= size
        if self._room < 0:
            raise ValueError(f"its arrays are over the limit of {MAX_MODEL_BYTES:,} bytes")
        unpacker = zlib.decompressobj()
        content = unpacker.decompress(base64.b64decode(entry["zlib"], validate=True), size + 1)
        if len(content) != size or not unpacker.eof:
            raise ValueError(f"an array's data doesn't fit its shape {shape}")
        return np.frombuffer(content, dtype).reshape(shape)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} appears twice")
        fields[name] = value
    return fields


def load(path: PathLike) -> Any:
    """Open a model that `model.save` wrote, in this release or any earlier one.

    Parameters
    ----------
    path : str or path
        A local file. Nothing in it is ever run.

    Returns
    -------
    AreaClassifier, Segmenter, Locator or Inspector
        Whichever was saved.

    Examples
    --------
    >>> import fastseg
    >>> fastseg.AreaClassifier((20, 60, 300, 500), (60, 120)).save("areas.json")
    >>> fastseg.load("areas.json").kind
    'area-classifier'
    """
    file = Path(path)
    if file.stat().st_size > MAX_MODEL_BYTES:
        raise ValueError(f"{path}: over the limit of {MAX_MODEL_BYTES:,} bytes for a model")
    try:
        document = json.loads(file.read_bytes(), object_pairs_hook=_unique)
        if not isinstance(document, dict) or document.pop("format", None) != "fastseg":
            raise ValueError('not a fastseg model: it lacks "format": "fastseg"')
        version = whole_number("version", document.pop("version", None), 1, 2**63)
        if version > VERSION:
            raise ValueError(f"format version {version} is newer than {VERSION}: upgrade fastseg")
        return _built(upgraded(_Unpacker().fields(document), version))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not a fastseg model, or truncated: {error}") from error
    except (ValueError, TypeError, OverflowError, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from error


def load_as(path: PathLike, *kinds: type[Model]) -> Any:
    """`load`, for a caller that can use only some kinds of model."""
    model = load(path)
    if not isinstance(model, kinds):
        wanted = " or ".join(name for name, cls in _KINDS.items() if issubclass(cls, kinds))
        raise ValueError(f"{path}: the model's kind is {model.kind}, but {wanted} is needed here")
    return model
