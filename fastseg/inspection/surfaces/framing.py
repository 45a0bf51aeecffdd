"""Cutting out of a frame what is to be judged: in the taught pose, masked and levelled."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.filters import pooled
from fastseg.imaging.kernels.planes import PAD
from fastseg.imaging.morphology import bounding_box
from fastseg.inspection.inspector import View
from fastseg.inspection.surfaces.cells import Planes
from fastseg.inspection.surfaces.kernels.cells import CELL, MEAN_LEVEL
from fastseg.inspection.surfaces.kernels.masks import fill_outside, sum_inside
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected
from fastseg.locating.warping import rectified

_DARK = 10  # grey levels added to the brightness, or levelling would enlarge noise without end


def brightness_of(total: int, squares: int) -> float:
    """The mean level, weighted by the level, so that a dark ground has little say in it."""
    return squares / max(total, 1)


class Look(NamedTuple):
    """Measures of a frame as a whole."""

    brightness: float
    detail: float
    tint: np.ndarray


@dataclass
class Cutout:
    """Ever smaller `levels`. `matrix` takes the largest to the frame; None means that it is that.

    `inside` is true on the pixels to judge, or None for all. One row of it stands for every row.
    """

    levels: list[Planes]
    brightness: float
    inside: np.ndarray | None = None
    matrix: np.ndarray | None = None
    judged: float = 1.0
    _cells: list[np.ndarray] = field(default_factory=list)

    @property
    def gain(self) -> float:
        return MEAN_LEVEL / (self.brightness + _DARK)

    def cells_inside(self, level: int) -> np.ndarray:
        """True on a level's cells that hold any pixel to judge."""
        if self.inside is None:
            return np.ones(self.levels[level].grid, bool)
        while len(self._cells) <= level:
            self._cells.append(
                pooled(self._cells[-1], 2) if self._cells else pooled(self.inside, CELL)
            )
        return np.broadcast_to(self._cells[level], self.levels[level].grid)

    def look(self) -> Look:
        return Look(self.brightness, self.detail(), self.tint())

    def tint(self) -> np.ndarray:
        """The mean of red and of blue, less that of green, in levelled grey levels."""
        pixels = self.levels[-1].pixels
        means = pixels.sum(axis=(1, 2)) * (self.gain / pixels[0].size)
        return means[[0, -1]] - means[len(means) // 2]

    def detail(self) -> float:
        """The mean step between neighbours in a small copy, in which noise has little part."""
        pixels = self.levels[max(len(self.levels) - 2, 0)].pixels
        pixels = pixels[len(pixels) // 2, :: max(1, pixels.shape[1] // 64)].astype(np.int16)
        steps = (
            np.abs(pixels[1:] - pixels[:-1]).sum() + np.abs(pixels[:, 1:] - pixels[:, :-1]).sum()
        )
        return float(steps * self.gain / pixels.size)


def cut_out(
    image: np.ndarray,
    depth: int,
    workers: int | None,
    inside: np.ndarray | None = None,
    filler: "Filler | None" = None,
) -> Cutout:
    """The image's levels. What isn't `inside` is first replaced, so that it has no say at all."""
    planes = Planes.of(image, workers)
    threads = useful_workers(workers, planes.values.size * 0.05)
    mask = _padded(np.ones((1, planes.width), bool) if inside is None else inside)
    brightness = _brightness(planes, mask, threads)
    if filler is not None:
        arguments = *planes, mask, filler.planes.values, (brightness + 1) / (filler.brightness + 1)
        over_rows(fill_outside, arguments, len(image), threads)
    levels = [planes]
    while len(levels) < depth:
        levels.append(levels[-1].halved(workers))
    return Cutout(levels, brightness, inside)


class Filler:
    """A good image, continued smoothly beyond its region."""

    def __init__(self, image: np.ndarray, inside: np.ndarray) -> None:
        self.planes = Planes.of(image if inside.all() else _continued(image, inside))
        self.brightness = _brightness(self.planes, _padded(inside), 1)


class Framing:
    """The `region` of a `good` image, found again in other frames."""

    def __init__(self, good: np.ndarray, region: np.ndarray, located: bool) -> None:
        self.good, self.region, self._located = good, region, located
        self.box = rows, columns = bounding_box(region)
        self._shift = np.array([[1, 0, rows.start], [0, 1, columns.start], [0, 0, 1.0]])
        self._inside, self.whole = region[self.box].copy(), bool(region.all())
        self._size = np.count_nonzero(region)
        plain = not located and self._size == self._inside.size
        self._filler = None if plain else Filler(good[self.box], self._inside)
        self._resized: Framing | None = None

    def cutout(self, view: View, pose: Pose | None, depth: int) -> Cutout:
        """Without a pose, the region is stretched over the frame."""
        if pose is not None and view.pyramid is not None:
            matrix = np.einsum("ij,jk->ik", pose.matrix, self._shift)
            image, seen = rectified(view.pyramid, matrix, self._inside.shape, view.workers)
            seen &= self._inside
            cutout = cut_out(image, depth, view.workers, seen, self._filler)
            cutout.matrix, cutout.judged = matrix, np.count_nonzero(seen) / self._size
        elif self.whole:
            cutout = cut_out(view.frame, depth, view.workers)
        elif view.frame.shape[:2] != self.region.shape:
            cutout = self._stretched(view.frame.shape).cutout(view, None, depth)
        else:
            inside = None if self._filler is None else self._inside
            cutout = cut_out(view.frame[self.box], depth, view.workers, inside, self._filler)
            cutout.matrix = self._shift
        return cutout

    def picture(self, cutout: Cutout) -> np.ndarray:
        """The good image, with another good's cutout in place of its own."""
        picture = self.good.copy()
        for channel, plane in enumerate(cutout.levels[0].pixels):
            picture[(*self.box, channel)] = projected(plane, None, self._inside.shape)
        return picture

    def across_web(self, width: int) -> "tuple[slice, np.ndarray | None, Filler | None]":
        """The columns that the region reaches, and the mask and filler for every row of them."""
        if self.whole:
            return slice(0, width), None, None
        own = self if width == self.region.shape[1] else self._stretched((len(self.region), width))
        inside = np.atleast_2d(own._inside.any(axis=0))
        if inside.all():
            return own.box[1], None, None
        weights = own._inside[..., None]
        line = (own.good[own.box] * weights).sum(axis=0) / weights.sum(axis=0).clip(1)
        return own.box[1], inside, Filler(line[None].astype(np.uint8), inside)

    def _stretched(self, shape: tuple[int, ...]) -> "Framing":
        last = self._resized
        if last is None or last.region.shape != shape[:2]:
            good = np.dstack(
                [projected(plane, None, shape) for plane in self.good.transpose(2, 0, 1)]
            )
            # Any pixel of the region keeps its place, however small the frame.
            picture = Image.fromarray(self.region.astype(np.float32))
            region = np.asarray(picture.resize((shape[1], shape[0]), Image.Resampling.BOX)) > 0
            last = self._resized = Framing(good, region, False)
        return last


def _padded(inside: np.ndarray) -> np.ndarray:
    mask = np.zeros((len(inside), inside.shape[1] + PAD), np.uint8)
    mask[:, : inside.shape[1]] = inside
    return mask


def _brightness(planes: Planes, mask: np.ndarray, threads: int) -> float:
    sums = np.empty((2, planes.values.shape[1]), np.int64)
    over_rows(sum_inside, (*planes, mask, sums), sums.shape[1], threads)
    return brightness_of(*sums.sum(axis=1).tolist())


def _continued(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The image, with each pixel outside taken from the smallest neighbourhood that reaches in."""

    def filled(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if weights.size == 1:
            return weighted / weights
        smaller = (np.asarray(Image.fromarray(a).reduce(2)) for a in (weighted, weights))
        around = Image.fromarray(filled(*smaller)).resize(
            weights.shape[::-1], Image.Resampling.BILINEAR
        )
        return weighted + (1 - weights) * np.asarray(around)

    weights = inside.astype(np.float32)
    planes = [filled(plane * weights, weights) for plane in image.transpose(2, 0, 1)]
    return np.rint(np.dstack(planes)).clip(0, 255).astype(np.uint8)
