"""Novelty: how far a cell lies from the nearest of the words that cover the good cells."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fastseg.core.arguments import real_array
from fastseg.files.models import Model
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.kernels import words as kernels
from fastseg.inspection.surfaces.kernels.cells import FEATURES
from fastseg.inspection.surfaces.kernels.words import ABSENT, BLOCK, TOP, WORD_BITS, packed
from fastseg.inspection.surfaces.projection import Projection, principal_axes

OWN_CELL = ((0, 0),)
MAX_WORDS = 2**WORD_BITS
_WORDS, _LLOYD_STEPS = 256, 2
_ACCEPTED_WORDS = 48  # for one image
_SPAN = 4  # standard deviations either way that a byte holds
_NEIGHBOURS = 3


class Search:
    def __init__(self, words: np.ndarray) -> None:
        self._words = packed(words)
        self._biases = np.full(len(self._words) * BLOCK, ABSENT, np.int32)
        self._biases[: len(words)] = -(_squares(words) // 2)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's squared distance from its nearest word, and that word's number."""
        squares, labels = np.empty(len(points), np.float32), np.empty(len(points), np.int64)
        kernels.nearest(points, self._words, self._biases, squares, labels)
        return squares, labels


@dataclass(frozen=True, eq=False, repr=False)
class Codebook(Model, kind="surface-codebook"):
    """Words lie at (features − `mean`) · `axes` + 64. Distances count in a word's `radii`.

    A word's `weights` scale all evidence at the cells nearest to it. Only `accept` lowers them.
    """

    mean: np.ndarray
    axes: np.ndarray
    words: np.ndarray
    radii: np.ndarray
    weights: np.ndarray
    _projection: ClassVar[Projection]
    _search: ClassVar[Search]

    def __post_init__(self) -> None:
        words = real_array("words", self.words, np.uint8, (None, FEATURES), 0, TOP)
        if not 0 < len(words) <= MAX_WORDS:
            raise ValueError(f"there must be from 1 to {MAX_WORDS} words, not {len(words)}")
        self._set(
            mean=real_array("mean", self.mean, np.float32, (FEATURES,), 0, TOP),
            axes=real_array("axes", self.axes, np.float32, (FEATURES, FEATURES), -1e3, 1e3),
            words=words,
            radii=real_array("radii", self.radii, np.float32, (len(words),), 1e-3, 1e3),
            weights=real_array("weights", self.weights, np.float32, (len(words),), 0, 1),
            _search=Search(words),
        )
        self._set(_projection=_projection(self.mean, self.axes))

    def novelty(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's distance from its nearest word, and that word's number."""
        squares, labels = self._search(self.points(cells))
        distances = np.sqrt(squares, out=squares)
        distances /= self.radii.take(labels, mode="wrap")
        return distances.reshape(cells.shape), labels.reshape(cells.shape)

    def points(self, cells: Cells) -> np.ndarray:
        return self._projection(cells.features, cells.places, cells.offsets(OWN_CELL))

    def extended(self, points: np.ndarray) -> Self:
        """With words that cover these points too, as far as there is room."""
        room = min(_ACCEPTED_WORDS, MAX_WORDS - len(self.words))
        added = points[farthest_points(points, room)]
        like = np.concatenate([np.arange(len(self.words)), self._search(added)[1]])
        words = np.concatenate([self.words, added])
        return dataclasses.replace(
            self, words=words, radii=self.radii[like], weights=self.weights[like]
        )

    def weighted(self, points: np.ndarray, share: float) -> Self:
        """With the words nearest to these points left a `share` of their weights."""
        weights = self.weights.copy()
        weights[self._search(points)[1]] *= share
        return dataclasses.replace(self, weights=weights)


def fit_codebooks(features: np.ndarray, groups: np.ndarray, count: int) -> list[Codebook]:
    """For each of `count` groups, a codebook of the others' cells. Then one of all the cells.

    Words start as far apart as they can, so that rare cells are covered too.
    """
    mean, axes = (a.astype(np.float32) for a in principal_axes(features, FEATURES, 0.5))
    spread = ((features[::8] - mean) @ axes[:, 0]).std()
    axes *= TOP / 2 / _SPAN / max(spread, 1)
    points = _projection(mean, axes).of_rows(features)
    seeds = farthest_points(points, _WORDS)
    words = points[seeds]
    for _ in range(_LLOYD_STEPS):
        labels = groups * len(words) + Search(words)(points)[1]
        sums = np.zeros((count, len(words), FEATURES), np.int32)
        kernels.add_up(points, labels, sums.reshape(-1, FEATURES))
        sizes = np.bincount(labels, minlength=count * len(words)).reshape(count, -1, 1)
        words = np.where(sizes.any(axis=0), _means(sums.sum(axis=0), sizes.sum(axis=0)), words)
    # The axes' mean gain makes a radius of 1 a step of one feature, whatever the product.
    radii = _sparseness(words, groups[seeds]) * np.exp(np.log(np.linalg.norm(axes, axis=0)).mean())

    def without(group: int) -> Codebook:
        others = np.arange(count) != group
        size = sizes[others].sum(axis=0)
        kept = size[:, 0] > 0
        means = _means(sums[others].sum(axis=0), size)[kept]
        return Codebook(mean, axes, means, radii[kept], np.ones(len(means)))

    return [without(group if (groups != group).any() else count) for group in range(count + 1)]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """The numbers of at most `count` distinct points that cover the rest."""
    blocks = packed(points)
    own, gaps = np.zeros(len(blocks) * BLOCK, np.int32), np.full(len(blocks) * BLOCK, -1, np.int32)
    own[: len(points)], gaps[: len(points)] = _squares(points), 2**30
    chosen = np.empty(min(count, len(points)), np.int64)
    kernels.cover(points, blocks, own, gaps, chosen)
    return chosen[np.sort(np.unique(points[chosen], axis=0, return_index=True)[1])]


def _projection(mean: np.ndarray, axes: np.ndarray) -> Projection:
    return Projection(axes, np.full(FEATURES, (TOP + 1) / 2), mean)


def _squares(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points, dtype=np.int32)


def _means(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return ((sums + sizes // 2) // np.maximum(sizes, 1)).astype(np.uint8)


def _sparseness(words: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Above 1 where a word lies farther than most from the words of other goods."""
    squares = _squares(words)
    apart = squares[:, None] + squares - 2 * np.einsum("ik,jk->ij", words, words, dtype=np.int32)
    apart[groups[:, None] == groups] = apart.max()
    gaps = np.sqrt(np.sort(apart, axis=1)[:, :_NEIGHBOURS].mean(axis=1) + 1)
    return np.sqrt(gaps / np.median(gaps))
