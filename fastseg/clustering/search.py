"""Clustering any weighted observations."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering.evolution import Effort, evolve
from fastseg.clustering.paper import plain_kmeans, printed_ekm
from fastseg.clustering.points import Cells, Points, Solution
from fastseg.core.arguments import one_of, whole_number
from fastseg.core.workers import useful_workers

Method = Literal["ekm", "ekm-paper", "kmeans"]
Seed = int | np.random.Generator | np.random.SeedSequence | None
METHODS = get_args(Method)
MAX_CLUSTERS = 1000
_LARGEST = 1e100  # squares, times weights, must stay finite


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """What `cluster` found.

    Attributes
    ----------
    centers : numpy.ndarray
        (K, N), by rising sum of coordinates.
    labels : numpy.ndarray
        Each point's row in `centers`, from 0.
    sse : float
        The weighted sum of squared distances.
    history : numpy.ndarray
        The least `sse` so far, by generation.
    """

    centers: np.ndarray
    labels: np.ndarray
    sse: float
    history: np.ndarray

    def __repr__(self) -> str:
        sizes = f"{len(self.labels):,} points in {len(self.centers)} classes"
        return f"<Clustering: {sizes}, sse {self.sse:.6g}>"


@dataclass(frozen=True)
class Search:
    """A method and its settings."""

    method: str
    rng: np.random.Generator
    population: int | None
    generations: int | None
    workers: int | None

    def __post_init__(self) -> None:
        one_of("method", self.method, METHODS)
        useful_workers(self.workers, 0)
        for name, most in (("population", 10_000), ("generations", 100_000)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), 1, most)

    def run(self, points: Points, classes: int, pixels: int | None = None) -> Solution:
        """The best classes found. For an image, `pixels` keeps the effort in proportion."""
        effort = Effort.of(points, classes, pixels, self.population, self.generations)
        cells = Cells(points, effort.fine_cells)
        if (distinct := cells.split(classes)) < classes:
            raise ValueError(f"can't form {classes} classes from {distinct} distinct points")
        if self.method == "kmeans":
            return plain_kmeans(points, classes, self.rng)
        if self.method == "ekm-paper":
            return printed_ekm(
                points, classes, self.rng, self.population, self.generations, self.workers
            )
        return evolve(points, cells, classes, effort, self.rng, self.workers)


def cluster(
    points: ArrayLike,
    n_classes: int,
    *,
    weights: ArrayLike | None = None,
    method: Method = "ekm",
    rng: Seed = 0,
    population: int | None = None,
    generations: int | None = None,
    workers: int | None = None,
) -> Clustering:
    """Group observations into classes, for the least weighted squared error.

    Parameters
    ----------
    points : array_like
        (M, N) real numbers: a row for each observation.
    n_classes : int
        From 1 to 1,000, and at most the number of distinct points.
    weights : array_like, optional
        M numbers, none negative. A point of weight 0 is only labelled.
    method : {"ekm", "ekm-paper", "kmeans"}
        The default evolution strategy, the paper's as printed, or k-means from one random start.
    rng : int or numpy.random.Generator, optional
        The seed. One seed gives the same bits for any number of workers.
    population, generations : int, optional
        The children in each generation, and the most generations in each stage. Giving either
        lifts the default search's limit on work, which grows with M, N and `n_classes`.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    Clustering
        Its `centers`, `labels`, `sse` and `history`.

    Examples
    --------
    >>> cluster([[0], [1], [10], [11]], 2).centers.tolist()
    [[0.5], [10.5]]
    """
    search = Search(method, np.random.default_rng(rng), population, generations, workers)
    classes = whole_number("n_classes", n_classes, 1, MAX_CLUSTERS)
    values = _finite("points", points)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"points must be shaped (M, N) and not empty, not {values.shape}")
    weights = np.ones(len(values)) if weights is None else _finite("weights", weights)
    if weights.shape != values.shape[:1] or weights.min() < 0 or not weights.any():
        raise ValueError(f"weights must be {len(values)} numbers, none negative and not all zero")
    everything = Points(values.T, weights)
    counted = everything if weights.all() else Points(values[weights > 0].T, weights[weights > 0])
    found = search.run(counted, classes)
    centres = found.centres[np.lexsort([*found.centres.T[::-1], found.centres.sum(axis=1)])]
    final = everything.descend(centres, 1)
    return Clustering(centres, final.labels.astype(np.intp), float(final.errors[0]), found.errors)


def _finite(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {array.dtype}")
    array = array.astype(np.float64, copy=False)
    if not (np.abs(array) <= _LARGEST).all():
        raise ValueError(f"{name} must not hold NaN, infinity or values beyond {_LARGEST:g}")
    return array
