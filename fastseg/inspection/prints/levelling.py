"""The part of a frame's difference that its lighting and focus explain."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander

from fastseg.core.arguments import real_number
from fastseg.files.models import Model
from fastseg.inspection.prints.kernels import levelling as kernels
from fastseg.inspection.prints.kernels.residual import BLOCK, BLUR_ACROSS, BLUR_DOWN, GAIN
from fastseg.locating.kernels.warp import UNIT

# Half the variance, in square pixels, of the blur that second differences can take off or add.
_SHARPEST, _SOFTEST = -0.3, 0.35
_BOUNDS = {
    "darkest": (0.3, 1),
    "brightest": (1, 3),
    "unevenness": (0, 0.5),
    "cast": (0, 0.3),
    "black": (0, 128),
}


class Levels(NamedTuple):
    """How a frame compares with the golden image as a whole."""

    terms: np.ndarray  # each channel's, as applied: see `kernels.residual`
    light: np.ndarray  # each block's, as applied
    brightness: float
    cast: float  # the most by which a channel's gain departs from the mean
    blur: float  # pixels, along the axis that has gained the most
    likeness: float  # the correlation
    contrast: float  # the frame's, over the golden image's
    seen: int  # how many pixels were surveyed

    def unlevelled(self) -> Self:
        """For a thresholded frame, which shows nothing of its lighting or focus."""
        terms = np.zeros_like(self.terms)
        terms[:, GAIN] = 1
        return self._replace(terms=terms, light=np.ones_like(self.light), blur=0.0)


@dataclass(frozen=True)
class Levelling(Model, kind="levelling"):
    """How far a frame may differ from the golden image as a matter of lighting.

    Attributes
    ----------
    darkest, brightest : float
        The frame's brightness, over the taught.
    unevenness : float
        The share by which smooth lighting may vary across the product, either way.
    cast : float
        The share by which a channel's gain may depart from the mean.
    black : float
        The grey level at which the golden image's 0 may appear. Only artwork has one.
    """

    darkest: float = 0.7
    brightest: float = 1.35
    unevenness: float = 0.15
    cast: float = 0.025
    black: float = 0.0

    def __post_init__(self) -> None:
        self._set(**{k: real_number(k, getattr(self, k), *ends) for k, ends in _BOUNDS.items()})

    def __str__(self) -> str:
        black = f", black up to level {self.black:.0f}" * (self.black > 0)
        return (
            f"brightness {self.darkest:.0%} to {self.brightest:.0%},"
            f" unevenness {self.unevenness:.0%}, colour {self.cast:.1%}{black}"
        )

    def widest(self) -> Self:
        """For measuring what a frame would need."""
        return replace(self, darkest=0.4, brightest=2.5, unevenness=0.3, cast=0.15)

    def around(self, levels: Levels, margin: float) -> Self:
        """These limits, widened to `margin` times what a frame needed."""
        brightness, unevenness = (
            max(levels.brightness, 0.1) ** margin,
            np.abs(levels.light - 1).max(),
        )
        wanted = {
            "darkest": min(self.darkest, brightness),
            "brightest": max(self.brightest, brightness),
            "unevenness": max(self.unevenness, margin * float(unevenness)),
            "cast": max(self.cast, margin * levels.cast),
        }
        return replace(self, **{k: float(np.clip(v, *_BOUNDS[k])) for k, v in wanted.items()})


class Leveller:
    """Fits a gain for each channel, times polynomials down and across a grid of blocks."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._bases = []
        for side in shape:
            ends = np.append(np.arange(0, side, BLOCK), side)
            middles = (ends[:-1] + ends[1:]) / side - 1
            self._bases.append(legvander(middles, min(3, len(middles) // 3)).copy())

    def levels(self, blocks: np.ndarray, products: np.ndarray, limits: Levelling) -> Levels:
        """From the sums of `kernels.survey`. What `limits` leave unlevelled stays to be judged."""
        products = products.sum(axis=0)
        terms, light = np.empty((len(blocks), 4)), np.empty(blocks.shape[2:], np.float32)
        kernels.fit_terms(products, limits.black, terms)
        kernels.fit_lighting(blocks, *self._bases, limits.unevenness, light, terms)
        rows, count = terms.tolist(), len(terms)
        brightness = max(sum(row[GAIN] for row in rows) / count, 1e-3)
        casts = [row[GAIN] / brightness - 1 for row in rows]
        blur = max(sum(row[k] for row in rows) / count for k in (BLUR_DOWN, BLUR_ACROSS))
        applied = min(max(brightness, limits.darkest), limits.brightest)
        for row, cast in zip(rows, casts, strict=True):
            row[GAIN] = applied * (1 + min(max(cast, -limits.cast), limits.cast))
            row[BLUR_DOWN:] = (min(max(s, _SHARPEST), _SOFTEST) for s in row[BLUR_DOWN:])
        return Levels(
            np.array(rows),
            light,
            brightness,
            max(map(abs, casts)),
            math.sqrt(2 * max(blur, 0)),
            *_likeness(products.tolist()),
            int(blocks[0, kernels.SEEN].sum()),
        )


def _likeness(products: list[list[list[float]]]) -> tuple[float, float]:
    golden, found, joint = (
        sum(p[i][j] - p[0][i] * p[0][j] / max(p[0][0], 1) for p in products)
        for i, j in ((1, 1), (4, 4), (1, 4))
    )
    golden, found = max(golden, 0) + 1, max(found, 0) + UNIT**2
    return joint / math.sqrt(golden * found), math.sqrt(found / golden) / UNIT
