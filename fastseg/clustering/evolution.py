"""The default search: an evolution strategy whose every child is settled by k-means."""

import numpy as np

from fastseg.clustering.kernels.kmeans import FRESH, JITTER, KEEP, MOVE, breed
from fastseg.clustering.points import Cells, Descent, Points
from fastseg.core.workers import parallel_map, split, useful_workers

POPULATION = 12
_SAME = 1e-6  # errors this close, as a ratio, are one solution
_RIVALS = 0.004  # solutions this close to the best may yet win on finer cells


class _Population:
    """The best distinct solutions on one level of cells, best first."""

    def __init__(self, cells: Points, lost: float, rng: np.random.Generator, workers: int | None):
        self._cells, self._lost, self._rng, self._workers = cells, lost, rng, workers
        self.members, self.errors = np.empty(0), np.empty(0)

    def breed(self, parents: np.ndarray, changes: np.ndarray) -> bool:
        """Add a generation, and tell whether it improved on the best."""
        children, errors = parents.copy(), np.empty(len(parents))
        states = self._rng.integers(2**63, size=(len(parents), 1), dtype=np.uint64)
        best = self.errors[0] if len(self.errors) else np.inf
        spread = np.sqrt(best / self._cells.weights.sum() / self._cells.dims)

        def run(part: tuple[int, int]) -> None:
            share = (array[slice(*part)] for array in (children, changes, states, errors))
            breed(*self._cells.padded, *share, spread, _SAME)

        threads = useful_workers(self._workers, 1.5 * self._cells.size * parents.size)
        parallel_map(run, split(len(parents), 1 if threads == 1 else 2 * threads), threads)
        errors += self._lost
        if len(self.errors):
            children, errors = (
                np.concatenate([self.members, children]),
                np.append(self.errors, errors),
            )
        order = np.argsort(errors, kind="stable")
        distinct = np.append(True, np.diff(errors[order]) > _SAME * errors[order[0]])
        kept = order[distinct][: len(parents)]
        self.members, self.errors = children[kept], errors[kept]
        return bool(self.errors[0] < best * (1 - 10 * _SAME))

    def evolve(self, changes: np.ndarray, patience: int, generations: int) -> list[float]:
        """Breed until `patience` generations bring nothing. Return each one's best error."""
        history: list[float] = []
        idle = 0
        while idle < patience and len(history) < generations and self.errors[0] > 0:
            # Rank selection, which strongly favours the leaders.
            ranks = (self._rng.random(len(changes)) ** 3 * len(self.rivals(5))).astype(int)
            idle = 0 if self.breed(self.members[ranks], changes) else idle + 1
            history.append(self.errors[0])
        return history

    def rivals(self, slack: float = 1) -> np.ndarray:
        return self.members[self.errors <= self.errors[0] * (1 + slack * _RIVALS)]


def cell_counts(classes: int) -> tuple[int, int]:
    coarse = max(512, 24 * classes)
    return coarse, 8 * coarse


def evolve(
    points: Points,
    cells: Cells,
    classes: int,
    rng: np.random.Generator,
    population: int | None,
    generations: int | None,
    workers: int | None,
) -> Descent:
    """Explore on coarse cells, polish on fine ones, and finish on the points themselves."""
    size, generations = population or POPULATION, generations or 100
    coarse_count, fine_count = cell_counts(classes)
    patience = 4 + classes // 12

    coarse = _Population(cells.refine(coarse_count), cells.errors.sum(), rng, workers)
    coarse.breed(np.zeros((size, classes, points.dims)), np.full(size, FRESH))
    history = [coarse.errors[0]]
    explore = (MOVE, FRESH, MOVE, JITTER) if classes <= 12 else (MOVE, MOVE, MOVE, JITTER)
    history += coarse.evolve(np.resize(explore, size), patience, generations)

    fine = _Population(cells.refine(fine_count), cells.errors.sum(), rng, workers)
    fine.breed(coarse.rivals(3), np.full(len(coarse.rivals(3)), KEEP))
    history += fine.evolve(np.full(size, JITTER), patience, generations)

    large = points.size > 100_000  # then no single point matters, nor the last millionths
    centres = fine.members[0]
    for merged in cells.versions[1:2]:  # most steps are taken here, where they cost little
        centres = merged.descend(centres, tolerance=3e-7).centres
    result = points.descend(centres, tolerance=3e-6 * large, single=not large)
    # Labelling whole cells can only overstate an error, bar the thinning of very large sets.
    history = np.maximum(np.minimum.accumulate(history), result.errors[-1]).tolist()
    return result._replace(errors=np.array([*history, result.errors[-1]]))
