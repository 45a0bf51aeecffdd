"""The fuzzy classifier of print areas."""

import enum
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fastseg.areas.features import area_plan, check_scale
from fastseg.areas.presets import DEFAULT_SCALE, PRESETS
from fastseg.core import bands
from fastseg.core.arguments import real_number
from fastseg.files.models import Model

_LARGEST = 1e12  # the rules multiply two widths in float32
_NARROWEST = 2.0**-20


class Area(enum.IntEnum):
    """The four kinds of print, as they appear in a label image."""

    HOMOGENEOUS = 1
    EDGE = 2
    RASTER = 3
    AQUARELLE = 4


@dataclass(frozen=True)
class AreaClassifier(Model, kind="area-classifier"):
    """Five fuzzy rules over the ring features (Bauer et al., section 3).

    `v` holds four rising breakpoints and `e` two. `scale=1` is the paper's 3×3 ring; 2 to 4 look
    wider, for halftone periods of up to about 5, 9 and 13 pixels.

    >>> paper = AreaClassifier(v=(20, 60, 300, 500), e=(60, 120))
    >>> paper.predict(np.array([[0, 0, 0, 99]], np.uint8)).tolist()
    [[1, 1, 2, 2]]
    """

    v: tuple[float, ...]
    e: tuple[float, ...]
    scale: int = 1
    _labels: ClassVar[functools.partial[bands.Plan]]

    def __post_init__(self) -> None:
        self._set(v=_rising("v", self.v, 4), e=_rising("e", self.e, 2))
        self._set(scale=check_scale(self.scale))
        self._set(_labels=self._planner("labels"))

    def predict(self, image: Any, *, out: Any = None, workers: int | None = None) -> Any:
        """Each pixel's `Area`, as (H, W) uint8. A tie goes to the lowest label."""
        return bands.apply(self._labels, image, out, workers)

    def memberships(self, image: Any, *, workers: int | None = None) -> Any:
        """Each pixel's degree in the four areas, as (H, W, 4) float32 that sums to 1."""
        return bands.apply(self._planner("memberships"), image, None, workers)

    def stream(self, strips: Iterable[Any], *, workers: int | None = None) -> Iterator[np.ndarray]:
        """Label an endless image strip by strip. The pieces join to give `predict`'s labels."""
        return bands.stream(self._labels, strips, workers)

    def _planner(self, result: str) -> bands.Planner:
        ramps = [_ramp(*ends) for ends in (self.v[:2], self.v[2:], self.e)]
        return functools.partial(area_plan, result, self.scale, np.float32(8) * np.ravel(ramps))


def _rising(name: str, values: Any, length: int) -> tuple[float, ...]:
    if np.ndim(values) != 1 or len(values) != length:
        raise ValueError(f"{name} must hold {length} breakpoints, not {values!r}")
    points = tuple(real_number(name, value, -_LARGEST, _LARGEST) for value in values)
    if list(points) != sorted(points):
        raise ValueError(f"the breakpoints in {name} must not fall: {points}")
    return points


def _ramp(start: float, stop: float) -> tuple[np.float32, np.float32]:
    """Round to float32. A step becomes a ramp too narrow for any feature to lie on."""
    low, high = np.float32(start), np.float32(stop)
    if float(low) > start:
        low = np.nextafter(low, np.float32(-np.inf))
    return low, max(high, low + max(np.abs(np.spacing(low)), np.float32(_NARROWEST)))


DEFAULT_CLASSIFIER = AreaClassifier(*PRESETS[DEFAULT_SCALE], DEFAULT_SCALE)


def classify(image: Any, *, out: Any = None, workers: int | None = None) -> Any:
    """Each pixel's `Area` by the default classifier, as (H, W) uint8.

    >>> Area(classify(np.full((9, 9, 3), 200, np.uint8))[4, 4]).name
    'HOMOGENEOUS'
    """
    return DEFAULT_CLASSIFIER.predict(image, out=out, workers=workers)
