"""Model files: versioned JSON that holds a model's fields. docs/files.md gives the format."""

import base64
import dataclasses
import json
import math
import zlib
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fastseg.core.arguments import one_of, whole_number
from fastseg.files.atomic import PathLike, replacing

VERSION = 1
MAX_MODEL_BYTES = 2**30  # for the file, and again for its arrays once unpacked
_READABLE_SIZE = 2048  # smaller arrays are written as plain numbers
_DTYPES = ("|b1", "|u1", "<u2", "<i4", "<f4", "<f8")
_KINDS: dict[str, Any] = {}


class Model:
    """The base of frozen dataclasses that check their own fields and save to one file."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind, _KINDS[kind] = kind, cls

    def save(self, path: PathLike) -> None:
        """Write the model, whole and atomically, for `fastseg.load`."""
        document = {"format": "fastseg", "version": VERSION} | _encode(self)
        content = json.dumps(document, indent=1, default=_encode, allow_nan=False).encode()
        unpacked = sum(getattr(value, "nbytes", 0) for value in _fields(self).values())
        if max(len(content), unpacked) > MAX_MODEL_BYTES:
            raise ValueError(f"{path}: the model is over the limit of {MAX_MODEL_BYTES:,} bytes")
        with replacing(path) as file:
            file.write(content + b"\n")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(_fields(self).values())

    def _set(self, **fields: Any) -> None:
        """Store checked fields, from `__post_init__`."""
        self.__dict__.update(fields)


def _fields(model: Any) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}


def _encode(value: Any) -> Any:
    if isinstance(value, Model):
        return {"kind": value.kind} | _fields(value)
    if 0 < value.size <= _READABLE_SIZE:
        return value.tolist()
    packed = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
    return {"dtype": value.dtype.str, "shape": value.shape, "zlib": packed}


class _Decoder:
    def __init__(self) -> None:
        self._room = MAX_MODEL_BYTES

    def model(self, document: dict[str, Any]) -> Any:
        cls = _KINDS[one_of("kind", document.pop("kind", None), _KINDS)]
        expected = {field.name for field in dataclasses.fields(cls)}
        for problem, names in (("unknown", {*document} - expected), ("no", expected - {*document})):
            if names:
                raise ValueError(f"{problem} field {min(names)!r} in this {cls.kind}")
        return cls(**{name: self._value(value) for name, value in document.items()})

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict) and "kind" in value:
            return self.model(value)
        if isinstance(value, dict) and "zlib" in value:
            return self._array(value)
        return value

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
    """Open a model that `model.save` wrote. Nothing in the file is ever run."""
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
        return _Decoder().model(document)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not a fastseg model, or truncated: {error}") from error
    except (ValueError, TypeError, OverflowError, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from error


def load_as(path: PathLike, *kinds: type[Model]) -> Any:
    """`load`, for a caller that can use only some kinds of model."""
    model = load(path)
    if not isinstance(model, kinds):
        wanted = " or ".join(kind.kind for kind in kinds)
        raise ValueError(f"{path}: the model's kind is {model.kind}, but {wanted} is needed here")
    return model
