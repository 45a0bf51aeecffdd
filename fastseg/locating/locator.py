"""Finding a product wherever it lies."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_array, whole_number
from fastseg.core.frames import (
    as_frame,
    as_mask,
    channels_of,
    size_text,
    teaching_frame,
)
from fastseg.core.scratch import Pool
from fastseg.files.models import Model
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.edges import Edges
from fastseg.locating.footprint import Footprint
from fastseg.locating.foreground import foreground
from fastseg.locating.pose import Pose, turn_about
from fastseg.locating.refinement import Refinement
from fastseg.locating.search import SCALE_RANGE, Search

_SEARCH_WIDTH = 7  # the product's least, in pixels of the level that is searched
_FEWEST_EDGES, _ENOUGH_EDGES, _ENOUGH_CROSSING = 8, 32, 10
_HALVED_FROM = 20  # pixels of radius: searching the full-size frame is slow
_STEADY = 0.8  # of the edges
_SYMMETRIC = 0.98  # of the edges coincide when the product is turned
_ROOM_FOR_TWO = 0.4  # of the product's width: a narrower gap beside it can't show another's middle
_UNMOVED_SCORE = 0.93  # at which a product found near its taught place is not sought elsewhere


@dataclass(frozen=True, eq=False, repr=False)
class Locator(Model, kind="locator"):
    """Finds a product by its edges. See `fit_locator`.

    Attributes
    ----------
    image : (H, W) uint8 ndarray
        The good image, in grey.
    mask : (H, W) bool ndarray
        True on the product.
    search_radius : int
        The product's least radius in pixels, on the small copy that is searched. Doubling it finds
        products whose coarse look varies, and makes the search up to 16 times as slow.
    """

    image: np.ndarray
    mask: np.ndarray
    search_radius: int = 16
    _footprint: ClassVar[Footprint]
    _edges: ClassVar[list[Edges]]
    _search: ClassVar[Search]
    _pyramids: ClassVar[Pool[Pyramid]]

    def __post_init__(self) -> None:
        image = real_array("image", self.image, np.uint8, (None, None), 0, 255)
        mask = real_array("mask", self.mask, bool, image.shape, 0, 1)
        if not mask.any():
            raise ValueError("the mask leaves nothing of the product")
        footprint = Footprint(mask)
        radius = whole_number("search_radius", self.search_radius, 8, 128)
        zoom = min(footprint.radius / radius, footprint.width / _SEARCH_WIDTH)
        top = max(int(math.log2(zoom)), int(footprint.radius >= _HALVED_FROM))
        pyramid = Pyramid(1, image.shape[0], image.shape[1], top + 1).fill(image[..., None], 1)
        levels = [Edges(pyramid, k, mask, footprint) for k in range(top, -1, -1)]
        # Fine print may leave nothing to see on the smallest copies.
        enough = max(_FEWEST_EDGES, min(_ENOUGH_EDGES, max(edges.count for edges in levels)))
        while levels and levels[0].count < enough:
            del levels[0]
        if not levels:
            raise ValueError("the good image is blank: it has no edges to find the product by")
        del levels[: _first_telling(levels[:3], image, footprint)]
        self._set(
            image=image,
            mask=mask,
            search_radius=radius,
            _footprint=footprint,
            _edges=[edges for edges in levels if edges.count >= _FEWEST_EDGES],
            _pyramids=Pool(functools.partial(Pyramid, depth=max(levels[0].level + 1, 3))),
        )
        self._set(_search=Search(levels[0], self._symmetry(pyramid)))

    def __repr__(self) -> str:
        size = f"{self._footprint.length:.0f}×{self._footprint.width:.0f}"
        return f"<Locator: a product of {size} pixels, in a {size_text(self.image.shape)} image>"

    def locate(self, image: ArrayLike, *, workers: int | None = None) -> tuple[Pose, ...]:
        """Find every copy of the product.

        Parameters
        ----------
        image : array_like
            A frame of any size, grey or colour.
        workers : int, optional
            The most threads.

        Returns
        -------
        tuple of Pose
            Best first, and empty if the product is absent. A symmetric product gets the least turn.
        """
        with self.pyramid_of(as_frame(image), workers) as pyramid:
            return self.search(pyramid, workers)

    @property
    def middle(self) -> tuple[float, float]:
        """The row and column in the good image whose movement is `Pose.shift`."""
        return self._footprint.middle

    @property
    def reach(self) -> int:
        """The most pixels that the product can extend from its middle, in a frame."""
        return math.ceil(self._footprint.radius * (1 + SCALE_RANGE)) + 4

    @property
    def spacing(self) -> float:
        """The product's width in pixels, which is the least distance between two middles."""
        return self._footprint.width

    def cut(self, pose: Pose, shape: tuple[int, ...]) -> float:
        """The largest share of the product that lies beyond one side of a frame of this shape."""
        return self._footprint.cut(pose, shape)

    def bbox(self, pose: Pose, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        """The upright box around the product, for cropping.

        Parameters
        ----------
        pose : Pose
        shape : tuple of int
            The frame's. The box is kept inside it.

        Returns
        -------
        (int, int, int, int)
            Top, left, bottom and right, ends exclusive.
        """
        corners = np.rint(pose.to_frame(self._footprint.corners)).clip(0, np.subtract(shape[:2], 1))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + 1
        return int(top), int(left), int(bottom), int(right)

    def pose_of(self, matrix: ArrayLike, score: float = 1) -> Pose:
        """The product's pose under a 3×3 matrix."""
        return Pose.of(matrix, self.middle, self._footprint.radius, score)

    @contextmanager
    def pyramid_of(self, frame: np.ndarray, workers: int | None) -> Iterator[Pyramid]:
        with self._pyramids.lent(channels_of(frame), *frame.shape[:2]) as pyramid:
            yield pyramid.fill(frame, workers)

    def search(
        self, pyramid: Pyramid, workers: int | None, max_angle: float = 180
    ) -> tuple[Pose, ...]:
        """`locate`, on a pyramid. A turn past `max_angle` is given only if it fits clearly best."""
        footprint = self._footprint
        refinement = Refinement(self._edges, footprint, pyramid, max_angle, workers)
        # A fixtured product seldom moves, and one of fine print may escape the search.
        placings, scores = footprint.taught[None], np.zeros(0)
        if footprint.widest_gap(pyramid.sizes[0]) < _ROOM_FOR_TWO * footprint.width:
            placings, scores = refinement.run(placings.copy(), _UNMOVED_SCORE)
        if not len(scores):
            guesses = refinement.promising(*self._search.guesses(pyramid, workers))
            placings, scores = refinement.run(np.concatenate([footprint.taught[None], guesses]))
        # From the product's own coordinates to the good image's.
        placings[..., :2] /= footprint.radius
        placings[..., 2] -= placings[..., 0] * self.middle[0] + placings[..., 1] * self.middle[1]
        order = np.argsort(-scores, kind="stable")
        return tuple(self.pose_of(placings[k], scores[k]) for k in order)

    def _symmetry(self, pyramid: Pyramid) -> float:
        """The largest turn that need be searched, in degrees, for the product may repeat itself."""
        angles = 2 * np.pi / np.array([2, 3, 4, 6, 9.7])  # only a circle fits the last
        turns = [turn_about(self._edges[0].centre, angle) for angle in np.degrees(angles)]
        placings = np.einsum("ij,njk->nik", self._footprint.taught, turns)
        for edges in self._edges:
            same = edges.refine(pyramid, placings, 4, 1) >= _SYMMETRIC
            same &= np.abs(np.angle(placings[:, 0, 0] + 1j * placings[:, 1, 0])) > angles - 0.1
            if not same.any():
                return 180
            placings, angles = placings[same], angles[same]
        return math.degrees(angles[-1]) / 2 if angles[-1] > 1 else 0


def _first_telling(levels: list[Edges], image: np.ndarray, footprint: Footprint) -> int:
    """The first level whose edges run both ways, and stay when the image moves by half a pixel.

    Small copies show fine print as moiré, and lines of text as mere stripes.
    """
    half = sum(1 << edges.level >> 1 for edges in levels[::2])
    moved = np.pad(image, ((half, 0), (half, 0)), mode="edge")[..., None]
    pyramid = Pyramid(1, len(moved), moved.shape[1], levels[0].level + 1).fill(moved, 1)
    placing = footprint.taught + np.outer((half, half, 0), (0, 0, 1))
    for number, edges in enumerate(levels):
        steady = edges.refine(pyramid, placing[None], 0, 1)[0] >= _STEADY
        if steady and edges.crossing >= _ENOUGH_CROSSING:
            return number
    return 0


def fit_locator(good: ArrayLike, *, mask: ArrayLike | None = None) -> Locator:
    """Learn to find a product at any position and angle, within 15% of its size.

    Parameters
    ----------
    good : array_like
        An image of the product.
    mask : array_like, optional
        True on the product. By default that is the one thing on a plain background, or else the
        whole image.

    Returns
    -------
    Locator

    Examples
    --------
    >>> good = np.zeros((120, 120), np.uint8)
    >>> good[30:90, 40:60] = good[70:90, 40:90] = 200
    >>> (pose,) = fit_locator(good).locate(np.rot90(good))
    >>> round(pose.angle)
    90
    """
    frame = teaching_frame(good)
    if mask is None:
        thing = foreground(frame)
        mask = np.ones(frame.shape[:2], bool) if thing is None else thing.mask
    return Locator(grey_of(frame), as_mask(mask, frame.shape))


def grey_of(frame: np.ndarray) -> np.ndarray:
    if frame.shape[2] == 1:
        return frame[..., 0]
    total = frame[..., 0].astype(np.uint16) + frame[..., 1] + frame[..., 2]
    return ((total + 1) // 3).astype(np.uint8)
