"""The solid inks, the paper and the tints of a golden image, and their colour in a frame."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastseg.areas.classifier import Area
from fastseg.imaging.filters import dilated, pooled
from fastseg.inspection.prints.comparison import Comparison
from fastseg.inspection.prints.kernels.criteria import read_swatches

_PROBES = 16_000
_FLAT, _SAME = 16, 12  # grey levels: within a flat place, and between places of one swatch
_LEAST_SHARE = 0.0006  # of the probes
_TILE = 8  # pixels: a tint's tone is its mean over squares of this side


class Kind(NamedTuple):
    side: int  # of the squares that are read
    squares: int  # the most in a swatch
    swatches: int  # the most


_SOLID, _TINT = Kind(3, 48, 8), Kind(_TILE, 16, 6)


class Swatches:
    """`red` is the red channel's number. Each swatch has a name such as "ink #1a8ccb"."""

    def __init__(self, golden: np.ndarray, areas: np.ndarray, red: int) -> None:
        self._red = red
        solids = _groups(*_flat_places(golden, areas), _SOLID)
        tints = _groups(*_even_tiles(golden, areas), _TINT)
        self.solids = len(solids)
        sides = [_SOLID.side] * len(solids) + [_TINT.side] * len(tints)
        squares, colours = [np.zeros((0, 4), np.int64)], []
        for number, (corners, side) in enumerate(zip(solids + tints, sides, strict=True)):
            squares.append(np.array([(number, y, x, side) for y, x in corners.tolist()]))
            rows, columns = (corners[:, k, None] + np.arange(side) for k in (0, 1))
            colours.append(golden[rows[:, :, None], columns[:, None]].mean(axis=(0, 1, 2)))
        self._squares = np.concatenate(squares)
        self._colours = np.array(colours).reshape(len(colours), golden.shape[2])
        lightness = self._colours.min(axis=1)
        paper = int(lightness[: self.solids].argmax()) if self.solids else None
        if paper is not None and lightness[paper] < max(128, 0.8 * self._colours.max()):
            paper = None
        white = np.full(golden.shape[2], 255.0) if paper is None else self._colours[paper]
        # A tint is read as a densitometer would: in the channel that it holds back most.
        self._filters = (self._colours / white).argmin(axis=1).tolist()
        self._white = white.tolist()
        self.names = [self._name(k, paper) for k in range(len(colours))]

    def read(self, comparison: Comparison) -> Iterator[tuple[int, float]]:
        """For each swatch in view: a solid's ΔE00, or a tint's gain in tone, in points."""
        out = np.zeros((len(self.names), len(self._white) + 2))
        planes = comparison.residual.planes, comparison.work.aligned
        read_swatches(*planes, self._squares, self._colours, self._red, out)
        for k, (*changes, pixels, delta_e) in enumerate(out.tolist()):
            if pixels >= _TILE**2:
                c = self._filters[k]
                yield k, delta_e if k < self.solids else -100 * changes[c] / self._white[c]

    def _name(self, number: int, paper: int | None) -> str:
        levels = np.resize(self._colours[number, :: -1 if self._red else 1], 3)
        code = "#" + bytes(np.rint(levels).astype(np.uint8)).hex()
        if number < self.solids:
            return f"{'paper' if number == paper else 'ink'} {code}"
        c = self._filters[number]
        return f"{max(1 - self._colours[number, c] / self._white[c], 0):.0%} tint {code}"


def _flat_places(golden: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The corners and colours of small squares with flat surroundings, and how many were tried."""
    step = max(2, round((areas.size / _PROBES) ** 0.5))
    height, width = areas.shape
    views = [
        np.s_[dy : height - 4 + dy : step, dx : width - 4 + dx : step]
        for dy, dx in itertools.product((0, 2, 4), repeat=2)
    ]
    levels = np.array([golden[view].transpose(2, 0, 1) for view in views])
    kinds = np.array([areas[view] for view in views])
    flat = (np.ptp(levels, axis=0).max(axis=0) <= _FLAT) & kinds.all(axis=0)
    colours = levels.sum(axis=0, dtype=np.int16)[:, flat] // len(views)
    return np.argwhere(flat) * step + 1, colours, int(np.count_nonzero(kinds[4]))


def _even_tiles(golden: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The same, for tiles of raster that are as light as their neighbours."""
    whole = np.s_[: len(areas) // _TILE, : areas.shape[1] // _TILE]
    raster = pooled((areas == Area.RASTER).view(np.uint8), _TILE, np.add)[whole] >= 0.9 * _TILE**2
    raster &= pooled(areas, _TILE, np.minimum)[whole] > 0
    small = Image.fromarray(np.squeeze(golden)).reduce(_TILE)
    means = np.atleast_3d(np.asarray(small))[whole].transpose(2, 0, 1).astype(np.int16, order="C")
    even = raster & ((dilated(means, 1) + dilated(-means, 1)).max(axis=0) <= 1.5 * _FLAT)
    return np.argwhere(even) * _TILE, means[:, even], int(np.count_nonzero(areas)) // _TILE**2


def _groups(corners: np.ndarray, colours: np.ndarray, tried: int, kind: Kind) -> list[np.ndarray]:
    """The corners of each common colour, commonest first. `colours` is (channels, places)."""
    groups: list[np.ndarray] = []
    keys = np.ravel_multi_index(tuple(colours >> 4), (16,) * len(colours))
    while len(keys) and len(groups) < kind.swatches:
        centre = colours[:, keys == np.bincount(keys).argmax()].mean(axis=1, keepdims=True)
        distances = np.abs(colours - centre.astype(np.int16)).max(axis=0)
        chosen, members = corners[distances <= _SAME], distances <= 2 * _SAME
        if len(chosen) < max(8, _LEAST_SHARE * tried):
            break
        spread = np.linspace(0, len(chosen) - 1, min(len(chosen), kind.squares)).astype(int)
        groups.append(chosen[spread])
        corners, colours, keys = corners[~members], colours[:, ~members], keys[~members]
    return groups
