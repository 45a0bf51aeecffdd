"""Separating one product from a plain background."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from fastseg.imaging.regions import Components
from fastseg.locating.footprint import convex_hull

_WORKING_PIXELS = 1_500_000
_LEAST_CONTRAST = 16  # grey levels from the background
_PLAIN = 0.85  # of the image's border is background
_ALONE = 0.97  # of all that isn't background lies within the product's outline
_SOLID = 0.7  # of the inside of that outline isn't background


class Foreground(NamedTuple):
    """The product's convex outline, filled, and whether the background is the darker."""

    mask: np.ndarray
    on_dark: bool


def foreground(frame: np.ndarray) -> Foreground | None:
    """None unless the frame shows a single solid thing, clear of its border, on a plain ground."""
    step = max(1, int((frame.shape[0] * frame.shape[1] / _WORKING_PIXELS) ** 0.5 + 0.5))
    small = frame[::step, ::step]
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]]).astype(np.int16)
    ground = np.median(border, axis=0).astype(np.uint8)
    departures = np.abs(border - ground).max(axis=1)
    threshold = max(_LEAST_CONTRAST, 2 * np.quantile(departures, _PLAIN))
    if threshold > 4 * _LEAST_CONTRAST:
        return None
    apart = np.zeros(small.shape[:2], bool)
    for plane, level in zip(small.transpose(2, 0, 1), ground.tolist(), strict=True):
        apart |= (plane < max(level - int(threshold), 0)) | (
            plane > min(level + int(threshold), 255)
        )
    blobs = Components(apart)
    sizes, boxes = blobs.table["size"], blobs.table["bbox"]
    if not blobs.count:
        return None
    # Dark print on a dark belt can cut a product into pieces. Specks are not among them.
    pieces = sizes >= max(sizes.max() / 20, 64)
    if (
        not pieces.any()
        or (boxes[pieces, :2] == 0).any()
        or (boxes[pieces, 2:] == apart.shape).any()
    ):
        return None
    corners = convex_hull(blobs.painted(pieces) > 0)
    hull = _filled(corners, apart.shape)
    inside = np.count_nonzero(apart & hull)
    if inside < _ALONE * sizes[sizes > 8].sum() or inside < _SOLID * np.count_nonzero(hull):
        return None
    if sizes.max() < inside / 2:  # several products in a row
        return None
    on_dark = bool(small[::3, ::3][hull[::3, ::3]].mean() > ground.mean())
    return Foreground(hull if step == 1 else _filled(corners * step, frame.shape), on_dark)


def _filled(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    picture = Image.new("1", (shape[1], shape[0]))
    ImageDraw.Draw(picture).polygon([(x, y) for y, x in corners.tolist()], 1)
    return np.asarray(picture) != 0
