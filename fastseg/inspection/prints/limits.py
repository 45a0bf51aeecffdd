"""How far each pixel may differ, as limits on the residual's four shapes."""

from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import Area
from fastseg.core.workers import parallel_map, split, useful_workers
from fastseg.imaging.filters import dilated
from fastseg.inspection.prints.kernels import limits as kernels
from fastseg.inspection.prints.kernels.limits import LIMIT_STEP
from fastseg.inspection.prints.kernels.residual import LEFT, SHAPE_SUMS, TOP
from fastseg.inspection.prints.planes import Residual, as_planes, blank_planes, with_margins
from fastseg.locating.kernels.warp import UNIT

AT_LIMIT = 128  # the excess of a difference that just reaches its limit
_BAND, _REACH = 128, 12  # rows that get their limits together, and that one depends on each way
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
    Area.EDGE: Tolerance(16, 0.6, 0.45, 0.33),  # an outline may move
    Area.RASTER: Tolerance(16, 0.5, 0.36, 0.25),  # a tint is judged by its tone, not its dots
    Area.AQUARELLE: Tolerance(16, 0.55, 0.4, 0.35),  # a picture, by its local range
}
_UNEVEN = 0.008  # of a pixel's brightness, for the lighting that levelling misses
# Detail as sharp as a pixel is sampled differently in every frame, by this share of its contrast.
_ALIASING, _SMOOTH = (0.45, 0.35, 0.35, 0.12), (90, 70, 70, 70)
# The least limits over a thresholded outline. A straight one is rounded alike all along a line.
_AT_OUTLINES = (18, 56, 56, 10)
# A colour sensor has half as many red or blue pixels as green, so their finest detail counts less.
SPOT_WEIGHTS = {1: (1.0, 1.0, 1.0), 3: (0.75, 1.0, 0.75)}
# Cameras and JPEG keep colour at half the resolution: this share of a step in hue may be smeared.
_FRINGE = (0.5, 0.5, 0.5, 0.2)
# Demosaicing tints a straight edge all along it, by this share of its steepness beyond `_SOFT`.
_MOSAIC, _SOFT = (0, 0.45, 0.45, 0.18), 15


def factors_of(limits: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """As `Residual.weigh` takes them: 0 where nothing is compared."""
    planes = as_planes(limits)
    kernels.invert(planes, as_planes(compared[None])[0], AT_LIMIT * 65536 / SUMS_PER_STEP.ravel())
    return planes


def area_limits(
    golden: np.ndarray,
    areas: np.ndarray,
    spots: list[float],
    thresholded: bool,
    workers: int | None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """(4, H, W) uint16 limits in LIMIT_STEPs, for an (H, W, channels) image and its areas.

    `spots` replaces each area's tolerance. `Outlines` forgives a `thresholded` image's slips.
    """
    height, width, channels = golden.shape
    terms = np.zeros((len(SHAPE_SUMS), kernels.TERMS), np.float32)
    terms[:, kernels.UNEVEN] = _UNEVEN
    if thresholded:
        terms[:, kernels.LEAST] = _AT_OUTLINES
    else:
        terms[:, kernels.FRINGE], terms[:, kernels.MOSAIC] = (
            _FRINGE,
            np.multiply(_MOSAIC, channels > 1),
        )
        terms[:, kernels.ALIASING], terms[:, kernels.SMOOTH] = _ALIASING, _SMOOTH
        terms[:, kernels.SOFT], terms[:, kernels.SLIPS] = (
            _SOFT,
            [t.slip for t in TOLERANCES.values()],
        )
    shares = [(1, t.line_share, t.line_share, t.patch_share) for t in TOLERANCES.values()]
    terms[:, kernels.TOLERANCES] = np.transpose(shares) * spots
    planes = with_margins(golden)
    out = np.empty((len(SHAPE_SUMS), height, width), np.uint16) if out is None else out

    def fill(band: tuple[int, int]) -> None:
        top, bottom = max(band[0] - _REACH, 0), min(band[1] + _REACH, height)
        rows = np.multiply(planes[:, top : bottom + 2 * TOP], UNIT, dtype=np.int16, order="C")
        limits = _blended(rows, as_planes(areas[None, top:bottom])[0], terms)
        out[:, slice(*band)] = limits[:, band[0] - top : band[1] - top, :width]

    # Bands need little memory, and use it again.
    parallel_map(fill, split(height, height // _BAND), useful_workers(workers, out.size * 2))
    return out


def _blended(planes: np.ndarray, areas: np.ndarray, terms: np.ndarray) -> np.ndarray:
    movement, roughness = _changes(planes)
    fringes = _fringes(planes) if len(planes) > 1 else np.zeros_like(movement)
    straight = dilated(np.maximum(movement[1], movement[2]), 3)
    kernels.blend(areas, planes, roughness, fringes, straight, terms, movement)
    return movement


def _changes(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most that each shape's sum changes when the print moves by a pixel.

    The second array sums the changes pixel by pixel, so that light and dark don't cancel.
    """
    channels, rows, pitch = planes.shape
    size = rows - 2 * TOP, pitch - 2 * LEFT
    change, steepest = Residual(channels, *size), Residual(1, *size)
    movement, sums = (blank_planes(len(SHAPE_SUMS), *size, np.uint16) for _ in range(2))
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        step = dy * pitch + dx
        np.subtract(
            planes.ravel()[step:], planes.ravel()[:-step], out=change.planes.ravel()[:-step]
        )
        change.planes[:, 0] = 0
        np.maximum(movement, change.sums(1, sums), out=movement)
        # Moving back changes a sum as much as moving on changes its neighbour's.
        back, step = movement.reshape(len(sums), -1), dy * size[1] + dx
        np.maximum(back[:, step:], sums.reshape(len(sums), -1)[:, :-step], out=back[:, step:])
        for plane in np.abs(change.planes, out=change.planes):
            np.maximum(steepest.planes[0], plane, out=steepest.planes[0])
    return movement, dilated(steepest.sums(1, sums), 2)


def _fringes(planes: np.ndarray) -> np.ndarray:
    """Each shape's sum of how sharply the hue bends, over two pixels each way."""
    _, rows, pitch = planes.shape
    bends = Residual(1, rows - 2 * TOP, pitch - 2 * LEFT)
    inner = bends.planes.ravel()[2 * pitch : -2 * pitch]
    for hue in (planes[::2] - planes[1]).reshape(2, -1):
        bend = hue[2 * pitch : -2 * pitch] * np.int16(-4)
        for start in (0, 2 * pitch - 2, 2 * pitch + 2, 4 * pitch):
            bend += hue[start : start + len(bend)]
        np.maximum(inner, np.abs(bend, out=bend) >> 3, out=inner)
    return dilated(bends.sums(1), 1)
