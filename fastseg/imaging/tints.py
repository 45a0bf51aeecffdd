"""The colours of labels, and tinting an image with them."""

import colorsys

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import as_labels, size_text
from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.tint import tint

AREA_COLOURS = np.array(
    [(0, 0, 0), (0, 114, 255), (255, 0, 0), (0, 200, 0), (255, 0, 255)], np.uint8
)
_GOLDEN_HUES = [colorsys.hsv_to_rgb((0.15 + 0.382 * k) % 1, 0.9, 255) for k in range(251)]
PALETTE = np.vstack([AREA_COLOURS, np.array(_GOLDEN_HUES).astype(np.uint8)])


def tinted(
    frame: np.ndarray, labels: ArrayLike, palette: np.ndarray = PALETTE, workers: int | None = None
) -> np.ndarray:
    """A grey copy of a frame, blended with each label's colour of 256. Label 0 is left alone."""
    threads = useful_workers(workers, frame.shape[0] * frame.shape[1] * 0.4)
    labels = as_labels(labels)
    if labels.shape != frame.shape[:2]:
        sizes = size_text(labels.shape), size_text(frame.shape)
        raise ValueError("the labels are {} but the image is {}".format(*sizes))
    if labels.dtype != np.uint8:
        labels = np.where(labels > 0, (labels - 1) % 255 + 1, 0).astype(np.uint8)
    words, out = np.zeros((256, 4), np.uint8), np.empty((len(labels), 3 * frame.shape[1]), np.uint8)
    words[:, :3] = palette
    over_rows(tint, (frame, labels[..., None], words, out), len(out), threads)
    return out.reshape(*labels.shape, 3)
