"""How far each pixel may differ, as limits on the residual's four shapes."""

from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.inspection.prints.kernels.residual import LEFT, SHAPE_SUMS, TOP
from fastseg.inspection.prints.planes import Residual, as_planes, dilated, with_margins
from fastseg.locating.kernels.warp import UNIT

LIMIT_STEP = 0.5  # grey levels
AT_LIMIT = 128  # the excess of a difference that just reaches its limit
SUMS_PER_STEP = np.array(SHAPE_SUMS, np.float32)[:, None, None] * LIMIT_STEP


class Tolerance(NamedTuple):
    """What one kind of print may differ by.

    `spot` is in grey levels. Lines and patches average more noise away, and get the given shares
    of it. On top comes the change from moving the print by `slip` pixels.
    """

    spot: float
    line_share: float
    patch_share: float
    slip: float


TOLERANCES = {
    Area.HOMOGENEOUS: Tolerance(12, 0.6, 0.45, 0.3),  # flat colour is held tightly
    Area.EDGE: Tolerance(16, 0.6, 0.45, 0.4),  # an outline may move
    Area.RASTER: Tolerance(16, 0.5, 0.36, 0.25),  # a tint is judged by its tone, not its dots
    Area.AQUARELLE: Tolerance(16, 0.55, 0.4, 0.35),  # a picture, by its local range
}
_UNEVEN = 0.008  # of a pixel's brightness, for the lighting that levelling misses
# Detail as sharp as a pixel is sampled differently in every frame, by this share of its contrast.
_ALIASING, _SMOOTH = (0.45, 0.35, 0.35, 0.12), 70
# The least limits over a thresholded outline. A straight one is rounded alike all along a line.
_AT_OUTLINES = (18, 56, 56, 10)
# Cameras and JPEG keep colour at half the resolution: this share of a step in hue may be smeared.
_FRINGE = (0.5, 0.5, 0.5, 0.2)
# Demosaicing tints a straight edge all along it, by this share of its steepness beyond `_SOFT`.
_MOSAIC, _SOFT = (0, 0.6, 0.6, 0.11), 12


def factors_of(limits: np.ndarray) -> np.ndarray:
    """As `Residual.weigh` takes them."""
    planes = as_planes(limits)
    for plane, per_step in zip(planes, SUMS_PER_STEP.ravel(), strict=True):
        factors = np.float32(AT_LIMIT * 65536 / per_step) / np.maximum(plane, 1)
        plane[...] = np.minimum(factors, 0xFFFF, out=factors)
    return planes


def area_limits(
    golden: np.ndarray,
    areas: np.ndarray,
    spots: list[float],
    thresholded: bool,
    workers: int | None,
) -> np.ndarray:
    """(4, H, W) uint16 limits in LIMIT_STEPs, for an (H, W, channels) image and its areas.

    `spots` replaces each area's tolerance. `Outlines` forgives a `thresholded` image's slips.
    """
    height, width, channels = golden.shape
    table = np.array(
        [
            (spot, spot * each.line_share, spot * each.line_share, spot * each.patch_share)
            for each, spot in zip(TOLERANCES.values(), spots, strict=True)
        ],
        np.float32,
    )
    index = np.maximum(areas, 1).astype(np.intp) - 1
    slip = np.array(
        [each.slip * (not thresholded) for each in TOLERANCES.values()], np.float32
    ).take(index)
    planes = with_margins(golden).astype(np.int16) * np.int16(UNIT)

    def moved(image: np.ndarray, dy: int, dx: int) -> np.ndarray:
        return image[:, TOP + dy : TOP + dy + height, LEFT + dx : LEFT + dx + width]

    def sums(values: np.ndarray) -> np.ndarray:
        residual = Residual(*values.shape)
        residual.values[...] = values
        return residual.sums(workers)[..., :width]

    movement = np.zeros((4, height, width), np.uint16)
    steepest = np.zeros((1, height, width), np.int16)
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        change = moved(planes, dy, dx) - moved(planes, 0, 0)
        ahead = sums(change)
        np.maximum(movement, ahead, out=movement)
        # Moving back changes a sum as much as moving on changes its neighbour's.
        back = movement[:, dy:, max(dx, 0) : width + min(dx, 0)]
        np.maximum(back, ahead[:, : height - dy, max(-dx, 0) : width - max(dx, 0)], out=back)
        np.maximum(steepest, np.abs(change, out=change).max(axis=0), out=steepest)
    roughness = dilated(sums(steepest), 2)
    fringes, straight = np.zeros_like(movement), np.float32(0)
    if channels > 1 and not thresholded:
        steepness = dilated(np.maximum(movement[1], movement[2]), 5) * np.float32(1 / SHAPE_SUMS[1])
        straight = np.maximum(steepness - _SOFT, 0)
        hues = planes[::2] - planes[1]
        around = sum(moved(hues, *step) for step in ((0, 2), (0, -2), (2, 0), (-2, 0)))
        fringes = dilated(sums(np.abs(around - 4 * moved(hues, 0, 0)).max(axis=0)[None] >> 3), 1)

    uneven = moved(planes, 0, 0).max(axis=0) * np.float32(_UNEVEN / UNIT)
    limits = np.empty_like(movement)
    for k, per_level in enumerate(SHAPE_SUMS):
        limit = movement[k] * slip + fringes[k] * np.float32(_FRINGE[k])
        rough = np.maximum(roughness[k], round(_SMOOTH * per_level)) - round(_SMOOTH * per_level)
        aliasing = rough * np.float32(_ALIASING[k] * (not thresholded))
        limit += np.maximum(aliasing, straight * np.float32(_MOSAIC[k] * per_level))
        limit *= np.float32(1 / per_level)
        limit += table[:, k].take(index) + uneven
        if thresholded:
            np.maximum(limit, np.float32(_AT_OUTLINES[k]), out=limit, where=roughness[k] > 0)
        limits[k] = limit * np.float32(1 / LIMIT_STEP) + np.float32(0.5)
    return limits
