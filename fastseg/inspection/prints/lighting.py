"""The part of a frame's difference that lighting explains, from the brightness of its blocks.

Sums go through `einsum`. A large `@` wakes BLAS's threads, which then spin on the caller's cores.
"""

import math

import numpy as np
from numpy.polynomial.legendre import legvander

from fastseg.inspection.prints.kernels.residual import BLOCK
from fastseg.locating.kernels.warp import UNIT

# How far a frame may differ from the golden image before it is no longer a matter of lighting.
BRIGHTNESS_LIMITS = 0.7, 1.35
LIGHTING_LIMIT = 0.15  # across the frame
COLOUR_LIMIT = 0.05  # between channels


class Lighting:
    """Smooth fields on a grid of blocks: polynomials down it times polynomials across it."""

    def __init__(self, blocks: list[int]) -> None:
        self._bases = [legvander(np.linspace(-1, 1, n), min(3, n // 3)).T.copy() for n in blocks]
        self._pairs = [
            (basis[:, None] * basis).reshape(-1, basis.shape[1]) for basis in self._bases
        ]
        self._ridge = np.eye(math.prod(map(len, self._bases))) * 30 * BLOCK**2

    def correction(self, found: np.ndarray, expected: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Each channel's gain times one smooth field, fitted so that flaws count for little."""
        found, expected = (sums / (UNIT * np.maximum(seen, 1.0)) + 1 for sums in (found, expected))
        colour = _weighted_sums(found + 8, seen) / _weighted_sums(expected + 8, seen)
        base = (colour * expected).mean(axis=0)
        left = miss = found.mean(axis=0) - base
        for scale in (6, 2, 1):
            weights = seen / (1 + (left / scale) ** 2)
            change = self._fitted(base, miss, weights)
            left = miss - base * change
        lit = expected * (1 + change)
        weights = weights * lit / (1 + (found - colour * lit) ** 2 / 9)
        return _weighted_sums(found, weights) / _weighted_sums(lit, weights) * (1 + change)

    def _fitted(self, base: np.ndarray, miss: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The field that, times `base`, comes nearest to `miss` by weighted least squares."""
        down, across = self._bases
        m, n, pull = len(down), len(across), (weights * base).astype(np.float64)
        by_pairs = _product(self._pairs[0], self._pairs[1], pull * base)
        normal = by_pairs.reshape(m, m, n, n).swapaxes(1, 2)
        target = _product(down, across, pull * miss).ravel()
        terms = np.linalg.solve(normal.reshape(m * n, -1) + self._ridge, target)
        return _product(down.T, across.T, terms.reshape(m, n))


def _product(down: np.ndarray, across: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """down · grid · acrossᵀ."""
    return np.einsum("ay,by->ab", down, np.einsum("bx,yx->by", across, grid))


def _weighted_sums(grids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (grids * weights).sum(axis=(1, 2), keepdims=True)


def within_limits(wanted: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Level only what lighting can explain. The rest stays in the residual, to be judged."""
    channels = np.maximum(_weighted_sums(wanted, seen) / seen.sum(), 1e-3)
    brightness = float(channels.mean())
    field = (wanted[0] / channels[0]).clip(1 - LIGHTING_LIMIT, 1 + LIGHTING_LIMIT)
    colour = (channels / brightness).clip(1 - COLOUR_LIMIT / 2, 1 + COLOUR_LIMIT / 2)
    low, high = BRIGHTNESS_LIMITS
    gains = (min(max(brightness, low), high) * colour * field).astype(np.float32)
    if low <= brightness <= high:
        return gains, []
    return gains, [f"the frame's brightness is {brightness:.0%} of the taught"]
