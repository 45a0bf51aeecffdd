"""Finding a product wherever it lies."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_array
from fastseg.core.frames import as_frame, as_mask, size_text
from fastseg.files.models import Model
from fastseg.imaging.pyramid import Pyramid, PyramidPool
from fastseg.locating.edges import Edges
from fastseg.locating.footprint import Footprint
from fastseg.locating.foreground import foreground
from fastseg.locating.kernels.search import keep_rivals
from fastseg.locating.pose import Pose
from fastseg.locating.search import SCALE_RANGE, Search

# In pixels of the level that is searched: the least radius and width of the product.
_SEARCH_RADIUS, _SEARCH_WIDTH = 16, 7
_FEWEST_EDGES, _ENOUGH_EDGES = 8, 32
_HALVED_FROM = 20  # pixels of radius: searching the full-size frame is slow
_DECIDING_SIDE = (
    64  # pixels: finer detail than a product of this side shows may differ between pieces
)
_LEAST_SCORE, _SURE_SCORE = 0.4, 0.85
_MOST_CHANCE, _SIGMAS = 0.3, 8  # the best of a billion guesses in clutter stays within so many
_SYMMETRIC = 0.98  # of the edges coincide when the product is turned
_CLEARANCE = 0.75  # of the product's size, between the middles of two that don't overlap
_RIVALS = 4  # poses that are followed for one product, as symmetry may allow several
_TURN_COST, _SHIFT_COST = 0.03, 0.1  # of score, for half a turn and for a shift by the radius
_FORBIDDEN_COST = 0.12  # for a turn that the caller would reject
_SCALES, _MOST_TILT = (0.78, 1.28), 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Locator(Model, kind="locator"):
    """Finds a product by its edges. See `fit_locator`.

    Attributes
    ----------
    image : (H, W) uint8 ndarray
        The good image, in grey.
    mask : (H, W) bool ndarray
        True on the product.
    """

    image: np.ndarray
    mask: np.ndarray
    _footprint: ClassVar[Footprint]
    _edges: ClassVar[list[Edges]]
    _search: ClassVar[Search]
    _pyramids: ClassVar[PyramidPool]
    _metric: ClassVar[np.ndarray]

    def __post_init__(self) -> None:
        image = real_array("image", self.image, np.uint8, (None, None), 0, 255)
        mask = real_array("mask", self.mask, bool, image.shape, 0, 1)
        if not mask.any():
            raise ValueError("the mask leaves nothing of the product")
        footprint = Footprint(mask)
        zoom = min(footprint.radius / _SEARCH_RADIUS, footprint.width / _SEARCH_WIDTH)
        top = max(int(math.log2(zoom)), int(footprint.radius >= _HALVED_FROM))
        pyramid = Pyramid(1, image.shape[0], image.shape[1], top + 1).fill(image[..., None], 1)
        levels = [Edges(pyramid, k, mask, footprint) for k in range(top, -1, -1)]
        # Fine print may leave nothing to see on the smallest copies.
        enough = max(_FEWEST_EDGES, min(_ENOUGH_EDGES, max(edges.count for edges in levels)))
        while levels and levels[0].count < enough:
            del levels[0]
        if not levels:
            raise ValueError("the good image is blank: it has no edges to find the product by")
        self._set(
            image=image,
            mask=mask,
            _footprint=footprint,
            _edges=[edges for edges in levels if edges.count >= _FEWEST_EDGES],
            _pyramids=PyramidPool(max(levels[0].level + 1, 3)),
            _metric=footprint.metric() * footprint.radius / _CLEARANCE,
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
        """The product's top, left, bottom and right in a frame of this shape, ends exclusive."""
        corners = np.rint(pose.to_frame(self._footprint.corners)).clip(0, np.subtract(shape[:2], 1))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + 1
        return int(top), int(left), int(bottom), int(right)

    def pose_of(self, matrix: ArrayLike, score: float = 1) -> Pose:
        """The product's pose under a 3×3 matrix."""
        return Pose.of(matrix, self.middle, self._footprint.radius, score)

    def pyramid_of(self, frame: np.ndarray, workers: int | None) -> AbstractContextManager[Pyramid]:
        return self._pyramids.of(frame, workers)

    def search(
        self, pyramid: Pyramid, workers: int | None, max_angle: float = 180
    ) -> tuple[Pose, ...]:
        """`locate`, on a pyramid. A turn past `max_angle` is given only if it fits clearly best."""
        footprint, radius = self._footprint, self._footprint.radius
        room = math.prod(pyramid.sizes[0]) / (footprint.width * footprint.length)

        def rivals(
            placings: np.ndarray, scores: np.ndarray, edges: Edges, share: float, most: int
        ) -> np.ndarray:
            """The placings to go on with, best first. Among equals, the least changed is best."""
            turns = np.abs(np.arctan2(placings[:, 1, 0], placings[:, 0, 0])) / np.pi
            shifts = np.hypot(*(placings[:, :2, 2] - self.middle).T) / radius
            merits = scores - _TURN_COST * turns - _SHIFT_COST * np.minimum(shifts, 0.4)
            merits -= _FORBIDDEN_COST * (turns > max_angle / 180 + edges.pixel / 2)
            order = np.argsort(-merits, kind="stable")
            kept = np.empty(min(len(order), 12 + math.ceil(2 * _RIVALS * room)), np.int64)
            limits = 2.0 * radius, 2.5 * edges.pixel, share, most
            count = keep_rivals(placings[order], merits[order], self._metric, *limits, kept)
            return order[kept[:count]]

        placings, scores = self._search.guesses(pyramid, workers)
        placings = placings[rivals(placings, scores, self._edges[0], 0.7, 2 * _RIVALS)]
        # A fixtured product seldom moves, and one of fine print may have escaped the search.
        placings = np.concatenate([footprint.taught[None], placings])
        deciding = True
        for number, edges in enumerate(self._edges):
            before, last = placings.copy(), edges is self._edges[-1]
            shares = edges.refine(pyramid, placings, 3 if number else 6, workers)
            shares *= _plausible(placings, radius)
            if deciding:
                side = math.sqrt(footprint.width * footprint.length) / 2**edges.level
                scores, deciding = shares, side < _DECIDING_SIDE and not last
                if not deciding:
                    scores = shares * _beyond_chance(pyramid, edges, placings, shares)
            else:
                lost = shares < _LEAST_SCORE / 2
                placings[lost] = before[lost]
            found = np.flatnonzero(scores >= _LEAST_SCORE)
            if not len(found):
                return ()
            if len(found) > 1:
                merits = (scores + shares)[found] / 2
                found = found[rivals(placings[found], merits, edges, 0.85, 1 if last else _RIVALS)]
            placings, scores = placings[found], scores[found]
        # From the product's own coordinates to the good image's.
        placings[..., :2] /= radius
        placings[..., 2] -= placings[..., 0] * self.middle[0] + placings[..., 1] * self.middle[1]
        order = np.argsort(-scores, kind="stable")
        return tuple(self.pose_of(placings[k], scores[k]) for k in order)

    def _symmetry(self, pyramid: Pyramid) -> float:
        """The largest turn that need be searched, in degrees, for the product may repeat itself."""
        angles = 2 * np.pi / np.array([2, 3, 4, 6, 9.7])  # only a circle fits the last
        turns = np.tile(np.eye(3), (len(angles), 1, 1))
        turns[:, 0, 0] = turns[:, 1, 1] = np.cos(angles)
        turns[:, 1, 0], turns[:, 0, 1] = np.sin(angles), -np.sin(angles)
        centre = self._edges[0].centre
        turns[:, :2, 2] = centre - (turns[:, :2, :2] * centre).sum(axis=2)
        placings = np.einsum("ij,njk->nik", self._footprint.taught, turns)
        for edges in self._edges:
            same = edges.refine(pyramid, placings, 4, 1) >= _SYMMETRIC
            same &= np.abs(np.angle(placings[:, 0, 0] + 1j * placings[:, 1, 0])) > angles - 0.1
            if not same.any():
                return 180
            placings, angles = placings[same], angles[same]
        return math.degrees(angles[-1]) / 2 if angles[-1] > 1 else 0


def _beyond_chance(
    pyramid: Pyramid, edges: Edges, placings: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Whether each placing finds more edges than the clutter beside it would give by luck."""
    sure = shares >= _SURE_SCORE
    doubtful = ~sure & (shares >= _LEAST_SCORE)
    if doubtful.any():
        beside = placings[doubtful]
        beside[:, :2, 2] += np.array([4.3, 2.9]) * 2**edges.level
        chance = np.minimum(edges.refine(pyramid, beside, 0, 1), _MOST_CHANCE)
        luck = _SIGMAS * np.sqrt(chance * (1 - chance) / edges.count)
        sure[doubtful] = shares[doubtful] > chance + luck
    return sure


def _plausible(placings: np.ndarray, radius: float) -> np.ndarray:
    slopes = (placings[:, :2, :2] - placings[:, :2, 2:] * placings[:, 2:, :2]) / radius
    yy, yx, xy, xx = slopes.reshape(-1, 4).T
    scales = np.hypot(yy + xx, xy - yx) / 2
    tilts = np.hypot(yy - xx, xy + yx) / 2 + np.hypot(*placings[:, 2, :2].T)
    return (scales >= _SCALES[0]) & (scales <= _SCALES[1]) & (tilts <= _MOST_TILT)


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
    frame = as_frame(good)[..., :3]
    if mask is None:
        thing = foreground(frame)
        mask = np.ones(frame.shape[:2], bool) if thing is None else thing.mask
    return Locator(grey_of(frame), as_mask(mask, frame.shape))


def grey_of(frame: np.ndarray) -> np.ndarray:
    if frame.shape[2] == 1:
        return frame[..., 0]
    total = frame[..., 0].astype(np.uint16) + frame[..., 1] + frame[..., 2]
    return ((total + 1) // 3).astype(np.uint8)
