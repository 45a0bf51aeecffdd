"""Good images that are no plain photographs: renderings, thresholded images and raw mosaics."""

import numpy as np
from PIL import Image

from fastseg.core.workers import over_rows, useful_workers
from fastseg.inspection.prints.kernels.outlines import forgive
from fastseg.inspection.prints.planes import Residual, as_planes, enlarged, pooled

# The squared distance by which a thresholded outline may wander: among strokes that are thinner
# than `_BOLD` pixels, and elsewhere.
_FINE, _COARSE, _BOLD = 1, 9, 5.0
_SQUARE = 16
DUST = 16  # pixels: among bold shapes, smaller specks are faint dust that a threshold made solid
_ROUNDING = 0.6  # pixels by which a 1-bit outline may miss the true one, which a grey frame shows


def _steps() -> np.ndarray:
    """As `forgive` takes them."""
    y, x = np.mgrid[-3:4, -3:4].reshape(2, -1)
    lengths = y * y + x * x
    order = np.argsort(lengths, kind="stable")[1:]
    counts = np.searchsorted(lengths[order], np.arange(len(order)), side="right")
    return np.column_stack([y[order], x[order], lengths[order], counts])


_STEPS = _steps()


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


def softened(image: np.ndarray) -> np.ndarray:
    """A rendering, about as a lens would show it."""
    wide = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge").astype(np.uint16)
    wide = wide[:-2] + 2 * wide[1:-1] + wide[2:]
    return ((wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:] + 8) >> 4).astype(np.uint8)


class Outlines:
    """How ragged the outlines of a thresholded golden image may be."""

    def __init__(self, golden: np.ndarray) -> None:
        self.coarse = _stroke_widths(golden.min(axis=2) < 128) >= _BOLD
        slack = np.where(self.coarse, np.uint8(_COARSE), np.uint8(_FINE))
        self._slacks = [
            as_planes(enlarged(each, _SQUARE, golden.shape)[None])[0]
            for each in (np.full_like(slack, _FINE), slack)
        ]

    def is_coarse(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.coarse[rows // _SQUARE, columns // _SQUARE]

    def forgive(
        self,
        residual: Residual,
        expected: np.ndarray,
        ragged: bool,
        out: Residual,
        workers: int | None,
    ) -> None:
        """Fill `out` with what no wandering outline explains. `ragged` frames are 1-bit too."""
        share = 1.0 if ragged else _ROUNDING
        arguments = residual.planes, expected, self._slacks[ragged], _STEPS, share, out.planes
        over_rows(forgive, arguments, len(out.peaks), useful_workers(workers, expected.size * 0.5))


def _stroke_widths(ink: np.ndarray) -> np.ndarray:
    """For each square, how wide the strokes or the gaps around it are, in pixels.

    That is twice their area over their outline. Where there is little outline, it tends to the
    width that is typical of the whole image.
    """
    outline = np.zeros(ink.shape, np.uint16)
    outline[1:] += ink[1:] != ink[:-1]
    outline[:, 1:] += ink[:, 1:] != ink[:, :-1]
    dark, light, length = (
        _around(pooled(each.astype(np.uint16), _SQUARE, np.add)) for each in (ink, ~ink, outline)
    )
    area = 2 * np.minimum(dark, light)
    widths = (area / np.maximum(length, 1)).ravel()
    order = np.argsort(widths)
    shares = length.ravel()[order].cumsum()
    typical = widths[order[np.searchsorted(shares, shares[-1] / 2)]]
    prior = 3 * _SQUARE  # pixels of outline
    return (area + typical * prior) / (length + prior)


def _around(sums: np.ndarray) -> np.ndarray:
    wide = np.pad(sums.astype(np.float32), 1)
    wide = wide[:-2] + wide[1:-1] + wide[2:]
    return wide[:, :-2] + wide[:, 1:-1] + wide[:, 2:]
