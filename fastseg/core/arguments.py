"""Checking numbers, choices and tables."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int and not isinstance(value, np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return int(value)


def real_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (low <= float(value) <= high and math.isfinite(value)):
        raise ValueError(f"{name} must be finite and from {low:g} to {high:g}, not {value}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def real_array(
    name: str, values: Any, dtype: Any, shape: tuple[int | None, ...], low: float, high: float
) -> np.ndarray:
    """A checked, read-only copy, so that no array can change a model. None is any length."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers")
    if array.ndim != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} must be shaped {shape}, not {array.shape}".replace("None", "N"))
    if array.size and not (low <= array.min() <= array.max() <= high and np.isfinite(array.max())):
        raise ValueError(f"{name} must be finite and from {low:g} to {high:g}")
    copy = np.array(array, dtype, order="C")
    if copy.dtype.kind != "f" and array.dtype.kind == "f" and (copy != array).any():
        raise ValueError(f"{name} must hold whole numbers")
    copy.flags.writeable = False
    return copy
