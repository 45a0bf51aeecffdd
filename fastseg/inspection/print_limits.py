"""Each area's criterion, as limits on the residual's four shapes."""

from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.inspection.comparison import Residual, in_units
from fastseg.kernels.ring import RING


class Criterion(NamedTuple):
    """What one kind of print may differ by.

    `tolerance` is the grey levels allowed over a spot. Lines and patches average more noise away,
    and get the given shares of it. On top comes the change from moving the print by `slip` pixels.
    """

    tolerance: float
    line_share: float
    patch_share: float
    slip: float


CRITERIA = {
    Area.HOMOGENEOUS: Criterion(12, 0.6, 0.45, 0.3),  # flat colour is held tightly
    Area.EDGE: Criterion(16, 0.6, 0.45, 0.5),  # an outline may move
    Area.RASTER: Criterion(16, 0.5, 0.36, 0.25),  # a tint is judged by its tone, not its dots
    Area.AQUARELLE: Criterion(16, 0.55, 0.4, 0.4),  # a picture, by its local range
}
_UNEVEN = 0.008  # of a pixel's brightness, for the lighting that levelling misses
_RAGGED = 3  # pixels by which an outline wanders once a camera has thresholded it
_THRESHOLDED_TOLERANCE = 60  # there a flaw has full contrast, and less is resampling
# Detail as sharp as a pixel is sampled differently in every frame, by this share of its contrast.
_ALIASING, _SMOOTH = np.array([0.45, 0.35, 0.35, 0.12], np.float32)[:, None, None], 70
# Ever more cautious readings of the good sheets' differences: how far in pixels a difference may
# turn up from where it was seen, and by how many times it may be exceeded.
CAUTIONS = ((1, 3.0), (3, 4.0), (8, 4.5), (8, 6.0))


def is_thresholded(golden: np.ndarray) -> bool:
    """Whether the image is bilevel, so that its outlines are known only to whole pixels."""
    low, high = int(golden.min()), int(golden.max())
    between = np.count_nonzero(
        (golden > low + (high - low) // 4) & (golden < high - (high - low) // 4)
    )
    bright = golden > (low + high) // 2
    steps = np.count_nonzero(bright[1:] != bright[:-1]) + np.count_nonzero(
        bright[:, 1:] != bright[:, :-1]
    )
    return bool(low < 16 and high > 239 and between < 0.02 * steps)


def _movement(golden: np.ndarray, reach: int, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The most that each shape changes when the print moves by up to `reach` pixels.

    The second array is its mean change pixel by pixel, in which light and dark don't cancel.
    """
    height, width, channels = golden.shape
    planes = in_units(golden)
    wider = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)), mode="edge")
    residual, most = Residual(channels, height, width), np.zeros((4, height, width), np.float32)
    steepest = np.zeros_like(planes)
    for distance in range(1, reach + 1):
        for dy, dx in RING:
            if distance < 3 or not (dy and dx):
                top, left = reach + distance * dy, reach + distance * dx
                np.subtract(
                    wider[:, top : top + height, left : left + width], planes, out=residual.values
                )
                np.maximum(most, residual.shapes(workers), out=most)
                np.maximum(steepest, np.abs(residual.values), out=steepest)
    residual.values[...] = steepest
    return most, residual.shapes(workers)


def area_limits(
    golden: np.ndarray, memberships: np.ndarray, tolerances: list[float], workers: int | None
) -> np.ndarray:
    """(4, H, W) limits in grey levels, blended from the criteria by each pixel's memberships."""
    shares = [(1, c.line_share, c.line_share, c.patch_share) for c in CRITERIA.values()]
    floors = np.float32(np.transpose(shares) * tolerances)
    limits = np.einsum("sa,hwa->shw", floors, memberships, optimize=True)
    limits += np.float32(_UNEVEN) * golden.max(axis=2)
    if is_thresholded(golden):
        return limits + _movement(golden, _RAGGED, workers)[0] + _THRESHOLDED_TOLERANCE
    slips = memberships @ np.array([criterion.slip for criterion in CRITERIA.values()], np.float32)
    moved, roughness = _movement(golden, 1, workers)
    return limits + slips * moved + _ALIASING * np.maximum(_spread_out(roughness, 2) - _SMOOTH, 0)


def with_variation(limits: np.ndarray, mean_square: np.ndarray, caution: int) -> np.ndarray:
    """Widen limits where good sheets differ. A few sheets say little, so neighbours are pooled."""
    reach, times = CAUTIONS[caution]
    return np.sqrt(limits**2 + np.float32(times**2) * _spread_out(mean_square, reach))


def _spread_out(maps: np.ndarray, reach: int) -> np.ndarray:
    """Each map's maximum within `reach` pixels, in doubling steps."""
    pooled, covered = maps.copy(), 0
    while covered < reach:
        step = min(covered + 1, reach - covered)
        for view in (pooled, pooled.swapaxes(1, 2)):
            np.maximum(view[:, step:], view[:, :-step], out=view[:, step:])
            np.maximum(view[:, :-step], view[:, step:], out=view[:, :-step])
        covered += step
    return pooled
