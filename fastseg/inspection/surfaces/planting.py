"""Drawing flaws into a good image, for the filters to learn from."""

import functools

import numpy as np

from fastseg.inspection.surfaces.cells import Planes
from fastseg.inspection.surfaces.kernels.cells import CELL, MEAN_LEVEL

SPACING = 32  # pixels between flaws
_SHAPES = 512
_RADII = 1.2, 4.5  # of spots, in pixels
_FAINTEST, _STRONGEST = 0.1, 0.8  # of the level that a flaw covers
_DARK_SHARE, _TINTED_SHARE = 0.65, 0.3
_GLOW = 0.6  # of the mean level: a light flaw shows even on black
_VISIBLE = 0.05  # of the mean level


@functools.cache
def _shapes() -> np.ndarray:
    """The opacities of curved lines and of spots."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:SPACING, :SPACING] - SPACING // 2

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (_SHAPES, 1, 1))

    line, radius, angle = uniform(0, 1) < 0.5, np.exp(uniform(*np.log(_RADII))), uniform(0, np.pi)
    width = np.where(line, uniform(0.5, 1.5), radius)
    length = np.where(line, uniform(7, 20), radius * uniform(1, 2))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    squared = (along / length) ** 2 + ((across + uniform(-0.02, 0.02) * along**2) / width) ** 2
    return np.exp(-np.minimum(squared * np.sqrt(squared), 30)).astype(np.float32)


def planted(planes: Planes, gain: float, rng: np.random.Generator) -> tuple[Planes, np.ndarray]:
    """A copy with flaws all over it, and the numbers of the cells in their middles."""
    channels, height, width = planes.pixels.shape
    middles = [np.arange(rng.integers(min(n, SPACING)), n, SPACING) for n in (height, width)]
    rows, columns = (
        np.arange(m[0] - SPACING // 2, m[-1] + SPACING // 2).clip(0, n - 1)
        for m, n in zip(middles, (height, width), strict=True)
    )
    down, across = map(len, middles)
    tiles = (
        planes.pixels[:, rows]
        .take(columns, axis=2)
        .reshape(channels, down, SPACING, across, SPACING)
    )
    tiles = (
        tiles.transpose(1, 3, 0, 2, 4).reshape(-1, channels, SPACING, SPACING).astype(np.float32)
    )
    changed = (tiles + _changes(tiles, MEAN_LEVEL / gain, rng)).clip(0, 255) + 0.5
    core = np.s_[..., SPACING // 2 - 2 : SPACING // 2 + 3, SPACING // 2 - 2 : SPACING // 2 + 3]
    contrasts = np.abs(changed[core] - tiles[core]).max(axis=(1, 2, 3)) * gain / MEAN_LEVEL
    sheet = changed.astype(np.uint8).reshape(down, across, channels, SPACING, SPACING)
    sheet = sheet.transpose(2, 0, 3, 1, 4).reshape(channels, len(rows), len(columns))
    values = planes.values.copy()
    top, left = (max(SPACING // 2 - m[0], 0) for m in middles)
    target = values[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    target[...] = sheet[:, top : top + target.shape[1], left : left + target.shape[2]]
    cells = middles[0][:, None] // CELL * planes.grid[1] + middles[1] // CELL
    return Planes(values, width), cells.ravel()[contrasts > _VISIBLE]


def _changes(tiles: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    count, channels = tiles.shape[:2]

    def chance(share: float) -> np.ndarray:
        return rng.random((count, 1, 1, 1)) < share

    contrast = np.exp(rng.uniform(np.log(_FAINTEST), np.log(_STRONGEST), (count, 1, 1, 1)))
    tint = rng.uniform(-0.5, 1.5, (count, channels, 1, 1))
    contrast = contrast * np.where(chance(_TINTED_SHARE * (channels > 1)), tint, 1)
    dark = chance(_DARK_SHARE)
    factor, offset = (
        np.where(dark, -contrast, contrast),
        np.where(dark, 0, contrast * _GLOW * level),
    )
    changes = tiles * factor.astype(np.float32) + offset.astype(np.float32)
    return changes * _shapes()[rng.integers(_SHAPES, size=count), None]
