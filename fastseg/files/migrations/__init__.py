"""Upgrading the data of an older model file, one format version at a time.

A step takes one model's fields and returns those of the next version. Packed arrays have been
unpacked, small ones are still lists, and an inner model is a dict with its own `kind`. A step may
raise ValueError, TypeError, KeyError or IndexError for a damaged file.
"""

from collections.abc import Callable
from typing import Any

from fastseg.files.migrations import areas, parts, prints

VERSION = 2

Fields = dict[str, Any]

# By the version that a step starts from, and the kind of model. Other kinds didn't change.
_STEPS: dict[tuple[int, str], Callable[[Fields], Fields]] = {
    (1, "area-classifier"): areas.to_version_2,
    (1, "print-inspector"): prints.to_version_2,
    (1, "part-inspector"): parts.to_version_2,
}


def upgraded(fields: Fields, version: int) -> Fields:
    """The fields of a model of this format version, in today's."""
    for old in range(version, VERSION):
        fields = _stepped(fields, old)
    return fields


def _stepped(value: Any, version: int) -> Any:
    if not (isinstance(value, dict) and isinstance(kind := value.get("kind"), str)):
        return value
    fields = {name: _stepped(inner, version) for name, inner in value.items()}
    if (step := _STEPS.get((version, kind))) is None:
        return fields
    try:
        return step(fields) | {"kind": kind}
    except KeyError as error:
        raise ValueError(f"no field {error} in this {kind}") from error
    except IndexError as error:
        raise ValueError(f"this {kind} has a field of the wrong shape: {error}") from error
