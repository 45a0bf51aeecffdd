"""The classifier's two inputs, and the norm behind one of them."""

import functools
import math
from typing import Any

import numpy as np

from fastseg.areas.kernels.filters import AREA_KERNELS, SCALES, discrepancy_norms
from fastseg.core import bands
from fastseg.core.arguments import whole_number
from fastseg.core.frames import channels_of

_NO_SETTINGS = np.zeros(0, np.float32)


def check_scale(scale: Any) -> int:
    return whole_number("scale", scale, SCALES[0], SCALES[-1])


def area_plan(result: str, scale: int, settings: np.ndarray, image: Any) -> bands.Plan:
    channels = channels_of(image)
    pixel_ns = (0.15 + 0.1 * channels) * (1 if scale == 1 else 2.4)
    return bands.Plan(AREA_KERNELS[result, channels, scale], settings, pixel_ns)


def ring_features(image: Any, *, scale: int = 1, workers: int | None = None) -> tuple[Any, Any]:
    """The variation v and edge strength e of each pixel, as two (H, W) float32 arrays.

    At `scale=1` these are equations 5 and 6 of Bauer et al.; grey counts as three equal channels.

    >>> v, e = ring_features(np.array([[0, 0, 100]] * 3, np.uint8))
    >>> float(v[1, 1]), float(e[1, 1])
    (56250.0, 562.5)
    """
    planner = functools.partial(area_plan, "features", check_scale(scale), _NO_SETTINGS)
    both = bands.apply(planner, image, None, workers)
    return both[..., 0], both[..., 1]


def discrepancy_norm(x: Any, axis: int = -1) -> Any:
    """The largest absolute sum of consecutive values along `axis`, in linear time.

    This is definition 2 of Bauer et al.: the range of the prefix sums, the empty one included.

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
