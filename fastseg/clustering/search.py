"""Clustering any weighted observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastseg.clustering.evolution import cell_counts, evolve
from fastseg.clustering.paper import plain_kmeans, printed_ekm
from fastseg.clustering.points import Cells, Descent, Points
from fastseg.core.arguments import one_of, whole_number
from fastseg.core.workers import useful_workers

METHODS = ("ekm", "ekm-paper", "kmeans")
MAX_CLUSTERS = 1000
_LARGEST = 1e100  # squares, times weights, must stay finite


@dataclass(frozen=True, eq=False)
class Clustering:
    """`centers` is (K, N), by rising sum of coordinates, and `labels` indexes it.

    `sse` is the weighted sum of squared distances, and `history` its best value by generation.
    """

    centers: np.ndarray
    labels: np.ndarray
    sse: float
    history: np.ndarray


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

    def run(self, points: Points, classes: int) -> Descent:
        cells = Cells(points, cell_counts(classes)[1])
        if (distinct := cells.refine(classes).size) < classes:
            raise ValueError(f"can't form {classes} classes from {distinct} distinct points")
        settings = self.rng, self.population, self.generations, self.workers
        if self.method == "kmeans":
            return plain_kmeans(points, classes, self.rng)
        if self.method == "ekm-paper":
            return printed_ekm(points, classes, *settings)
        return evolve(points, cells, classes, *settings)


def cluster(
    points: Any,
    n_classes: int,
    *,
    weights: Any = None,
    method: str = "ekm",
    rng: Any = 0,
    population: int | None = None,
    generations: int | None = None,
    workers: int | None = None,
) -> Clustering:
    """Group (M, N) observations into `n_classes`, for the least weighted squared error.

    `method` is "ekm", or the paper's "ekm-paper" or "kmeans". One seed gives the same bits for any
    number of workers.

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
