"""The first guess of where a print lies, by trying every shift of a small copy."""

import math
from typing import Any

import numpy as np
from PIL import Image

from fastseg.locating.kernels import align

_SEARCH = 0.115  # of the frame, each way
# Along a long straight figure a turn looks like a shift, so a poor match tries turned copies too.
_TURNS, _GOOD_MATCH = (0.0, -1.7, 1.7), 0.9


class CoarseSearch:
    """Templates of a golden image that is `zoom` times smaller than its `mask`."""

    def __init__(self, small: np.ndarray, mask: np.ndarray, zoom: int) -> None:
        self._zoom, self._reach = zoom, np.ceil(np.multiply(small.shape, _SEARCH)).astype(int)
        margins = zip(small.shape, self._reach, (0, align.LANES), strict=True)
        rows, columns = (np.arange(-r, n + r + spare).clip(0, n - 1) for n, r, spare in margins)
        self._padding = rows[:, None] * small.shape[1] + columns
        chosen = mask[::zoom, ::zoom] if mask[::zoom, ::zoom].any() else np.ones(small.shape, bool)
        self._offsets = np.dot((len(columns), 1), np.nonzero(chosen))
        levels = small[chosen].astype(np.float32)
        self._mean, self._spread = float(levels.mean()), max(float(levels.std()), 1e-3)
        wider = Image.fromarray(np.pad(small.astype(np.float32), 4, mode="edge"))
        self._templates = []
        for degrees in _TURNS:
            turned = np.asarray(wider.rotate(degrees, Image.Resampling.BICUBIC))[4:-4, 4:-4][chosen]
            turned = turned - turned.mean()
            self._templates.append(turned / max(float(np.linalg.norm(turned)), 1e-3))
        # Among equally good shifts, as on a repeating print, the smallest is the likeliest.
        shifts = np.meshgrid(*(np.linspace(-1, 1, 2 * r + 1) for r in self._reach), indexing="ij")
        self._distance_cost = 0.01 * np.hypot(*shifts) / min(self._spread / 10, 1) ** 2

    def match(self, small: np.ndarray) -> tuple[Any, float, float, float]:
        """A first affine part, its levelling factor, its correlation and the relative contrast."""
        padded = small.ravel().take(self._padding) - np.float32(self._mean)
        scores = np.full((len(_TURNS), *2 * self._reach + 1), -np.inf, np.float32)
        for template, each in zip(self._templates, scores, strict=True):
            align.correlate(padded, self._offsets, template, each)
            if scores[0].max() > _GOOD_MATCH:
                break
        turn, *best = np.unravel_index((scores - self._distance_cost).argmax(), scores.shape)
        levels = padded.take(self._offsets + best[0] * padded.shape[1] + best[1])
        factor = (self._mean + 1) / (self._mean + float(levels.mean()) + 1)
        contrast = float(levels.std()) / self._spread
        (down, across), sin = (best - self._reach) * self._zoom, math.radians(_TURNS[turn])
        affine = np.array([[down, 0, -sin], [across, sin, 0]], np.float64)
        return affine, factor, float(scores[turn, *best]), contrast
