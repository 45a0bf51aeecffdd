"""The classifier's two inputs, and the norm behind one of them."""

import functools
import math
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastseg.areas.kernels.auto_scale import AUTO_KERNELS
from fastseg.areas.kernels.filters import AREA_KERNELS, SCALES, discrepancy_norms
from fastseg.areas.network import Network, fitted_network
from fastseg.core import bands
from fastseg.core.arguments import whole_number
from fastseg.core.frames import channels_of

AUTO: Final = "auto"
Scale = int | Literal["auto"]


def check_scale(scale: Any) -> Scale:
    if isinstance(scale, str):
        if scale != AUTO:
            raise ValueError(f"scale must be a whole number or {AUTO!r}, not {scale!r}")
        return AUTO
    return whole_number("scale", scale, SCALES[0], SCALES[-1])


def check_network(network: Any, scale: Scale) -> Network | None:
    """The weights that a scale uses: none for a number, and by default this release's."""
    if not isinstance(network, Network | None):
        raise TypeError(f"network must be another classifier's, not {type(network).__name__}")
    return (network or fitted_network()) if scale == AUTO else None


def context_of(scale: Scale) -> int:
    """How far a crop must extend for its features to be those of the whole image."""
    return bands.overlap_of(_kernel("features", 1, scale))


def _kernel(result: str, channels: int, scale: Scale) -> bands.Kernel:
    return AUTO_KERNELS[result] if scale == AUTO else AREA_KERNELS[result, channels, scale]


def area_planner(
    result: str, scale: Scale, breakpoints: np.ndarray, network: Network | None
) -> bands.Planner:
    settings = network.settings(breakpoints) if network else breakpoints
    return functools.partial(_plan, result, scale, settings)


def _plan(result: str, scale: Scale, settings: np.ndarray, image: Any) -> bands.Plan:
    channels = channels_of(image)
    pixel_ns = 0.7 if scale == AUTO else (0.15 + 0.1 * channels) * (1 if scale == 1 else 2.4)
    return bands.Plan(_kernel(result, channels, scale), settings, pixel_ns)


@functools.cache
def _feature_planner(scale: Scale) -> bands.Planner:
    return area_planner("features", scale, np.zeros(6, np.float32), check_network(None, scale))


def ring_features(
    image: ArrayLike, *, scale: Scale = 1, workers: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The two inputs of the fuzzy rules, at each pixel.

    Parameters
    ----------
    image : array_like
        uint8 or bool. Grey counts as three equal channels. A Dask array gives lazy results.
    scale : {1, 2, 3, 4, "auto"}, optional
        1 gives equations 5 and 6 of Bauer et al. "auto" gives what `classify` uses, from 0 to 255.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    v, e : numpy.ndarray
        The variation and the edge strength, each (H, W) float32.

    Examples
    --------
    >>> v, e = ring_features(np.array([[0, 0, 100]] * 3, np.uint8))
    >>> float(v[1, 1]), float(e[1, 1])
    (56250.0, 562.5)
    """
    both = bands.apply(_feature_planner(check_scale(scale)), image, None, workers)
    return both[..., 0], both[..., 1]


def discrepancy_norm(x: ArrayLike, axis: int = -1) -> np.ndarray | np.float64:
    """The largest absolute sum of consecutive values, in linear time.

    This is definition 2 of Bauer et al.: the range of the prefix sums, the empty one included.

    Parameters
    ----------
    x : array_like
        Real numbers.
    axis : int, optional
        The axis along which values are consecutive.

    Returns
    -------
    numpy.ndarray or numpy.float64
        The norms, shaped as `x` without that axis.

    Examples
    --------
    >>> float(discrepancy_norm([1, 1])), float(discrepancy_norm([1, -1, 1, -1]))
    (2.0, 1.0)
    """
    values = np.asarray(x)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"x must hold real numbers, not {values.dtype}")
    values = np.moveaxis(values, axis, -1)
    norms = np.empty(math.prod(values.shape[:-1]))
    rows = np.ascontiguousarray(values, np.float64).reshape(len(norms), values.shape[-1])
    discrepancy_norms(rows, norms)
    return norms.reshape(values.shape[:-1])[()]
