"""The picture of what an inspector judges, and how finely."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw

from fastseg.imaging.tints import tinted
from fastseg.inspection.self_check import BLIND, SelfCheck
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

_DIAMETERS = (3, 8, 21, BLIND - 1, BLIND)
_CAPTIONS = ("to 3 px", "to 8 px", "to 21 px", "larger", "blind")
_COLOURS = ((0, 114, 255), (0, 200, 120), (250, 230, 0), (255, 130, 0), (255, 0, 0))
_UNTRIED = len(_COLOURS) + 1
_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[1:_UNTRIED], _PALETTE[_UNTRIED] = _COLOURS, (170, 140, 255)


def acuity_map(
    frame: np.ndarray, pose: Pose | None, region: np.ndarray, check: SelfCheck | None
) -> np.ndarray:
    """The frame, tinted where it is judged by the smallest flaw found there, with a key."""
    labels = np.full(region.shape, _UNTRIED, np.uint8)
    if check:
        # A sliver of a cell got no spot, and shows the worst of its neighbours.
        around = sliding_window_view(np.pad(check.smallest, 1), (3, 3)).max(axis=(2, 3))
        smallest = np.where(check.smallest, check.smallest, around)
        grades = np.where(smallest, np.searchsorted(_DIAMETERS, smallest) + 1, _UNTRIED)
        rows, columns = (
            np.minimum(np.arange(side) // check.cell, cells - 1)
            for side, cells in zip(region.shape, grades.shape, strict=True)
        )
        labels = grades.astype(np.uint8)[rows][:, columns]
    picture = Image.fromarray(
        tinted(frame, projected(labels * region, pose, frame.shape), _PALETTE)
    )
    if check:
        pen, size = ImageDraw.Draw(picture), max(8, min(picture.width // 40, picture.height // 12))
        left = 0.0
        for text, colour in zip(
            ("spots found:", *_CAPTIONS), ((255, 255, 255), *_COLOURS), strict=True
        ):
            right = left + pen.textlength(text, font_size=size) + size
            pen.rectangle((left, 0, right, 1.5 * size), colour)
            pen.text((left + size / 2, size / 8), text, "black", font_size=size)
            left = right
    return np.array(picture)
