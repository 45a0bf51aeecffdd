"""Each area's criterion, as limits on the residual's four shapes."""

from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.areas.kernels.ring import RING
from fastseg.core.workers import over_rows, useful_workers
from fastseg.inspection.prints.comparison import Residual, in_units
from fastseg.inspection.prints.kernels.variation import spread_out
from fastseg.locating.kernels.warp import UNIT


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


def is_thresholded(golden: np.ndarray) -> bool:
    """Whether the image is bilevel, so that its outlines are known only to whole pixels."""
    low, high = int(golden.min()), int(golden.max())
    if low >= 16 or high <= 239:
        return False
    between = np.count_nonzero(
        (golden > low + (high - low) // 4) & (golden < high - (high - low) // 4)
    )
    bright = golden > (low + high) // 2
    steps = np.count_nonzero(bright[1:] != bright[:-1]) + np.count_nonzero(
        bright[:, 1:] != bright[:, :-1]
    )
    return bool(between < 0.02 * steps)


def _movement(planes: np.ndarray, reach: int, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The most that each shape's sum changes when the print moves by up to `reach` pixels.

    The second array sums the changes pixel by pixel, so that light and dark don't cancel.
    """
    _, height, width = planes.shape
    wider = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)), mode="edge")
    residual = Residual(*planes.shape)
    change, whole, steepest = residual.values, residual.planes, np.zeros_like(residual.planes)
    sums, most = residual.blank_maps(np.uint16), residual.blank_maps(np.uint16)
    for distance in range(1, reach + 1):
        for dy, dx in RING:
            if distance < 3 or not (dy and dx):
                top, left = reach + distance * dy, reach + distance * dx
                np.subtract(wider[:, top : top + height, left : left + width], planes, out=change)
                np.maximum(most, residual.sums(sums, workers), out=most)
                np.maximum(steepest, np.abs(whole, out=whole), out=steepest)
    whole[...] = steepest
    return most, residual.sums(sums, workers)


def area_limits(
    golden: np.ndarray, memberships: np.ndarray, tolerances: list[float], workers: int | None
) -> np.ndarray:
    """(4, H, W) limits in grey levels, blended from the criteria by each pixel's memberships."""
    terms = [
        (*np.multiply((1, c.line_share, c.line_share, c.patch_share), tolerance), c.slip)
        for c, tolerance in zip(CRITERIA.values(), tolerances, strict=True)
    ]
    table = np.array(terms, np.float32).T
    # Row by row: one large product would wake BLAS's threads.
    blended = np.empty((len(table), *golden.shape[:2]), np.float32)
    np.matmul(table, memberships.swapaxes(1, 2), out=blended.swapaxes(0, 1))
    limits, slips = blended[:-1], blended[-1]
    planes, extra = in_units(golden), np.empty_like(limits)
    limits += np.float32(_UNEVEN / UNIT) * planes.max(axis=0)

    def largest(sums: np.ndarray, reach: int) -> np.ndarray:
        threads = useful_workers(workers, 0.2 * extra.size)
        over_rows(spread_out, (sums, reach, extra), len(golden), threads)
        return extra

    if is_thresholded(golden):
        return limits + largest(_movement(planes, _RAGGED, workers)[0], 0) + _THRESHOLDED_TOLERANCE
    moved, roughness = _movement(planes, 1, workers)
    limits += np.multiply(largest(moved, 0), slips, out=extra)
    np.subtract(largest(roughness, 2), _SMOOTH, out=extra)
    limits += np.multiply(extra.clip(0, out=extra), _ALIASING, out=extra)
    return limits
