"""The fuzzy classifier of print areas."""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.areas.features import AUTO, Scale, area_planner, check_network, check_scale
from fastseg.areas.kernels.rules import degrees, ramp
from fastseg.areas.network import Network
from fastseg.areas.presets import PRESETS
from fastseg.core import bands
from fastseg.core.arguments import real_number
from fastseg.files.models import Model

_LARGEST = 1e12  # the rules multiply two widths in float32
_NARROWEST = 2.0**-20


class Area(enum.IntEnum):
    """The four kinds of print, as they appear in a label image.

    Attributes
    ----------
    HOMOGENEOUS
        Flat ink or bare paper.
    EDGE
        On or beside an outline.
    RASTER
        A halftone that looks even from a distance.
    AQUARELLE
        A picture with fine, chaotic detail.

    Examples
    --------
    >>> Area(3).name
    'RASTER'
    """

    HOMOGENEOUS = 1
    EDGE = 2
    RASTER = 3
    AQUARELLE = 4


@dataclass(frozen=True)
class AreaClassifier(Model, kind="area-classifier"):
    """Five fuzzy rules over the ring features (Bauer et al., section 3).

    Parameters
    ----------
    v : tuple of float
        Four rising breakpoints: the variation goes from low to medium, and then to high.
    e : tuple of float
        Two rising breakpoints: the edge strength goes from low to high.
    scale : {1, 2, 3, 4, "auto"}, optional
        1 is the paper's 3×3 ring. 2 to 4 look wider, for halftone periods of up to about 5, 9 and
        13 pixels. "auto", which `classify` uses, suits any period from 2 to 16.
    network : Network, optional
        The weights from which "auto" makes its features, such as another classifier's `network`. By
        default, this release's. They are saved with the classifier. A numbered scale keeps none.

    Examples
    --------
    >>> paper = AreaClassifier(v=(20, 60, 300, 500), e=(60, 120))
    >>> paper.predict(np.array([[0, 0, 0, 99]], np.uint8)).tolist()
    [[1, 1, 2, 2]]
    """

    v: tuple[float, ...]
    e: tuple[float, ...]
    scale: Scale = 1
    network: Network | None = field(default=None, repr=False)
    _planners: ClassVar[dict[str, bands.Planner]]

    def __post_init__(self) -> None:
        self._set(v=_rising("v", self.v, 4), e=_rising("e", self.e, 2))
        self._set(scale=check_scale(self.scale))
        self._set(network=check_network(self.network, self.scale))
        settings = self.scale, np.ravel(_ramps(self)), self.network
        results = "labels", "memberships"
        self._set(_planners={name: area_planner(name, *settings) for name in results})

    def predict(
        self, image: ArrayLike, *, out: np.ndarray | None = None, workers: int | None = None
    ) -> np.ndarray:
        """Label each pixel with the area in which its membership is highest.

        Parameters
        ----------
        image : array_like
            uint8 or bool, grey or colour. A Dask array gives lazy labels.
        out : numpy.ndarray, optional
            A writable (H, W) uint8 array to fill.
        workers : int, optional
            The most threads to use. By default, as many as there are processors.

        Returns
        -------
        numpy.ndarray
            (H, W) uint8 `Area` values. A tie goes to the lowest.

        Examples
        --------
        >>> DEFAULT_CLASSIFIER.predict(np.zeros((1, 3), np.uint8)).tolist()
        [[1, 1, 1]]
        """
        return bands.apply(self._planners["labels"], image, out, workers)

    def memberships(self, image: ArrayLike, *, workers: int | None = None) -> np.ndarray:
        """Each pixel's degree in the four areas.

        Parameters
        ----------
        image : array_like
            uint8 or bool, grey or colour. A Dask array gives a lazy result.
        workers : int, optional
            The most threads to use. By default, as many as there are processors.

        Returns
        -------
        numpy.ndarray
            (H, W, 4) float32, in the order of `Area`. Each pixel's sum to 1.

        Examples
        --------
        >>> paper = AreaClassifier(v=(20, 60, 300, 500), e=(60, 120))
        >>> paper.memberships(np.array([[0, 0, 0, 99]], np.uint8))[0, 2].tolist()
        [0.0, 1.0, 0.0, 0.0]
        """
        return bands.apply(self._planners["memberships"], image, None, workers)

    def stream(
        self, strips: Iterable[ArrayLike], *, workers: int | None = None
    ) -> Iterator[np.ndarray]:
        """Label an endless image strip by strip.

        Parameters
        ----------
        strips : iterable of array_like
            Images of one width and any heights, top first. They may share one buffer.
        workers : int, optional
            The most threads to use. By default, as many as there are processors.

        Returns
        -------
        iterator of numpy.ndarray
            Pieces that lag by the scale's reach, and join to give exactly `predict`'s labels.

        Examples
        --------
        >>> strips = (np.zeros((100, 8), np.uint8) for _ in range(3))
        >>> [len(piece) for piece in DEFAULT_CLASSIFIER.stream(strips)]
        [91, 100, 109]
        """
        return bands.stream(self._planners["labels"], strips, workers)


def _ramps(classifier: AreaClassifier) -> list[tuple[np.float32, np.float32]]:
    return [_ramp(*ends) for ends in (classifier.v[:2], classifier.v[2:], classifier.e)]


def degrees_of(classifier: AreaClassifier, v: np.ndarray, e: np.ndarray) -> np.ndarray:
    """The memberships of given features, along a new first axis."""
    pairs = zip((v, v, e), _ramps(classifier), strict=True)
    return np.array(degrees(*(ramp(x, *ends) for x, ends in pairs)))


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


DEFAULT_CLASSIFIER = AreaClassifier(*PRESETS[AUTO], AUTO)


def classify(
    image: ArrayLike, *, out: np.ndarray | None = None, workers: int | None = None
) -> np.ndarray:
    """Label each pixel of a print with its `Area`, for halftone periods from 2 to 16 pixels.

    Parameters
    ----------
    image : array_like
        uint8 or bool, grey or colour. A Dask array gives lazy labels.
    out : numpy.ndarray, optional
        A writable (H, W) uint8 array to fill.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    numpy.ndarray
        (H, W) uint8 `Area` values.

    Examples
    --------
    >>> Area(classify(np.full((9, 9, 3), 200, np.uint8))[4, 4]).name
    'HOMOGENEOUS'
    """
    return DEFAULT_CLASSIFIER.predict(image, out=out, workers=workers)
