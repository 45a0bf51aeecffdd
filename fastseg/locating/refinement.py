"""Following guesses down a pyramid, until each product has one placing left."""

import math
from collections.abc import Sequence

import numpy as np

from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.edges import Edges
from fastseg.locating.footprint import Footprint
from fastseg.locating.kernels.search import keep_rivals

_DECIDING_SIDE = 64  # pixels: finer detail than a product this large shows may vary between pieces
_LEAST_SCORE, _SURE_SCORE = 0.4, 0.85
_MOST_CHANCE, _SIGMAS = 0.3, 8  # the best of a billion guesses in clutter stays within so many
_SAME = 0.6  # pixels of a level, between two placings that would come to the same
_RIVALS = 4  # placings that are followed for one product, as symmetry may allow several
_TURN_COST, _SHIFT_COST = 0.03, 0.1  # of score, for half a turn and for a shift by the radius
_FORBIDDEN_COST = 0.12  # for a turn that the caller would reject


class Refinement:
    """Of one frame. A turn past `max_angle` is kept only where it fits clearly best."""

    def __init__(
        self,
        levels: Sequence[Edges],
        footprint: Footprint,
        pyramid: Pyramid,
        max_angle: float,
        workers: int | None,
    ) -> None:
        self._levels, self._footprint, self._pyramid = levels, footprint, pyramid
        self._max_angle, self._workers = max_angle, workers
        self._room = math.prod(pyramid.sizes[0]) / (footprint.width * footprint.length)

    def promising(self, placings: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        """The guesses that are worth refining. Bounding them bounds a frame's time."""
        return placings[self._rivals(placings, cosines, self._levels[0], 0.7, 2 * _RIVALS)]

    def run(
        self, placings: np.ndarray, least: float = _LEAST_SCORE
    ) -> tuple[np.ndarray, np.ndarray]:
        """The placings that reach the `least` score, refined, and their scores."""
        footprint, deciding = self._footprint, True
        side = math.sqrt(footprint.width * footprint.length)
        for number, edges in enumerate(self._levels):
            before, last = placings.copy(), edges is self._levels[-1]
            shares = edges.refine(self._pyramid, placings, 3 if number else 6, self._workers)
            if deciding:
                scores, deciding = shares, side < _DECIDING_SIDE << edges.level and not last
                if not deciding and shares.min() < _SURE_SCORE:
                    scores = shares * self._beyond_chance(edges, placings, shares)
            elif shares.min() < _LEAST_SCORE / 2:
                lost = shares < _LEAST_SCORE / 2
                placings[lost] = before[lost]
            found = np.flatnonzero(scores >= least)
            if len(found) > 1:
                merits, most = (scores + shares)[found] / 2, 1 if last else _RIVALS
                found = found[self._rivals(placings[found], merits, edges, 0.85, most)]
            placings, scores = placings[found], scores[found]
            if not len(found):
                break
        return placings, scores

    def _rivals(
        self, placings: np.ndarray, scores: np.ndarray, edges: Edges, share: float, most: int
    ) -> np.ndarray:
        """The placings to go on with, best first. Among equals, the least changed is best."""
        footprint = self._footprint
        turns = np.abs(np.arctan2(placings[:, 1, 0], placings[:, 0, 0])) / np.pi
        shifts = np.hypot(*(placings[:, :2, 2] - footprint.middle).T) / footprint.radius
        merits = scores - _TURN_COST * turns - _SHIFT_COST * np.minimum(shifts, 0.4)
        merits -= _FORBIDDEN_COST * (turns > self._max_angle / 180 + edges.pixel / 2)
        order = np.argsort(-merits, kind="stable")
        kept = np.empty(min(len(order), 12 + math.ceil(2 * _RIVALS * self._room)), np.int64)
        limits = 2.0 * footprint.radius, _SAME * edges.pixel, share, most
        count = keep_rivals(placings[order], merits[order], footprint.metric, *limits, kept)
        return order[kept[:count]]

    def _beyond_chance(self, edges: Edges, placings: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Whether each placing finds more edges than the clutter beside it would give by luck."""
        sure = shares >= _SURE_SCORE
        doubtful = ~sure & (shares >= _LEAST_SCORE)
        if doubtful.any():
            beside = placings[doubtful]
            beside[:, :2, 2] += np.array([4.3, 2.9]) * 2**edges.level
            chance = np.minimum(edges.refine(self._pyramid, beside, 0, 1), _MOST_CHANCE)
            luck = _SIGMAS * np.sqrt(chance * (1 - chance) / edges.count)
            sure[doubtful] = shares[doubtful] > chance + luck
        return sure
