"""Good images that are no plain photographs: renderings, thresholded images and raw mosaics."""

import numpy as np
from PIL import Image


def _some_rows(image: np.ndarray) -> np.ndarray:
    return image[:: max(1, len(image) // 48)]


def is_thresholded(image: np.ndarray) -> bool:
    """Whether the image is black and white, so that its outlines are known only to whole pixels."""
    rows = np.ascontiguousarray(_some_rows(image))
    low, high = int(rows.min()), int(rows.max())
    if low >= 16 or high <= 239:
        return False
    between = np.count_nonzero((rows > low + 64) & (rows < high - 64))
    bright = rows > (low + high) // 2
    return bool(between <= 0.04 * np.count_nonzero(bright[:, 1:] != bright[:, :-1]))


def is_rendering(image: np.ndarray) -> bool:
    """Whether the image is free of a sensor's noise, and has detail as sharp as a pixel."""
    steps = np.abs(np.diff(_some_rows(image).astype(np.int16), axis=1))
    faint, sharp = np.count_nonzero((steps > 0) & (steps < 4)), np.count_nonzero(steps > 100)
    return bool(faint < sharp and np.count_nonzero(steps) < steps.size / 2)


def is_mosaic(image: np.ndarray) -> bool:
    """Whether parts of a grey image alternate from pixel to pixel, as under a Bayer filter."""
    if image.shape[2] != 1 or is_thresholded(image):
        return False
    height, width = (side - side % 2 for side in image.shape[:2])
    sites = (image[y:height:2, x:width:2, 0] for y in (0, 1) for x in (0, 1))
    a, b, c, d = (np.asarray(Image.fromarray(site).reduce(8), np.int16) for site in sites)
    # Only a checker pattern counts: a slope or an edge gives rows or columns that differ too.
    checker = np.abs(a + d - b - c)
    return bool(np.mean(checker > 16) > 0.04)
