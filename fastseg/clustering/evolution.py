"""The default search: an evolution strategy whose every child is settled by k-means."""

import math
from typing import NamedTuple

import numpy as np

from fastseg.clustering.kernels.kmeans import FEW_CLASSES, FRESH, JITTER, KEEP, MOVE, breed
from fastseg.clustering.points import Cells, Points, Solution
from fastseg.core.workers import over_rows, useful_workers

POPULATION, GENERATIONS = 12, 100
_SAME = 1e-6  # errors this close, as a ratio, are one solution
_HASTY = 2e-4  # on a tight budget, a child has settled once a pass gains less
_RIVALS = 0.004  # solutions this close to the best may yet win on finer cells
_LARGE = 100_000  # in a larger set no single point matters, nor the last millionths of the error
_CELLS_A_CLASS = 24
_PASSES_A_CHILD, _FULL_SEARCH = 10, 200  # roughly; the second is in children
# Work is counted as in `_pass_work`. A unit takes some tens of picoseconds.
_UNIT_NS = 0.04
_LEAST_BUDGET = 4e9


def _pass_work(size: int, dims: int, classes: int) -> int:
    return size * (dims + 3) * (classes + 4)


class Effort(NamedTuple):
    """How hard to search. The budget counts work, not time, so results are reproducible."""

    budget: float
    coarse_cells: int
    fine_cells: int
    population: int
    generations: int
    patience: int  # full generations that may bring nothing
    tolerance: float

    @classmethod
    def of(
        cls,
        points: Points,
        classes: int,
        pixels: int | None,
        population: int | None,
        generations: int | None,
    ) -> "Effort":
        # Enough to beat ten starts of k-means. With more dimensions, those need fewer passes.
        passes = 40 + 1600 / (points.dims + 3)
        budget = max(passes * _pass_work(points.size, points.dims, classes), _LEAST_BUDGET)
        if pixels is not None and points.dims > 2:  # or a thumbnail would take a megapixel's time
            budget = min(budget, (pixels * (classes + 4)) ** 2 / 700)
        if population or generations:
            budget = math.inf
        # The budget pays for so many cells, over all children.
        paid = budget / (_PASSES_A_CHILD * _pass_work(1, points.dims, classes))
        coarse = int(max(_CELLS_A_CLASS * classes, min(paid / _FULL_SEARCH, 512)))
        children, few = paid / min(coarse, points.size), classes <= FEW_CLASSES
        # Few classes need many starts. Many need a long line of small improvements.
        affordable = int(min(max(children / (2 if few else 8), 2), POPULATION))
        return cls(
            budget,
            coarse_cells=coarse,
            fine_cells=8 * coarse,
            population=population or affordable,
            generations=generations or GENERATIONS,
            patience=4 + classes // 12,
            tolerance=_SAME if few or children > _FULL_SEARCH else _HASTY,
        )


class _Population:
    """The best distinct solutions on one level of cells, best first."""

    def __init__(
        self, cells: Points, lost: float, effort: Effort, states: np.ndarray, workers: int | None
    ) -> None:
        self._cells, self._lost, self._effort = cells, lost, effort
        self._states, self._workers = states, workers
        self._mass = float(cells.weights.sum()) * cells.dims
        self.members: list[tuple[float, np.ndarray]] = []
        self.history: list[float] = []  # each generation's best error
        self.spent = 0

    def breed(self, parents: np.ndarray, changes: np.ndarray) -> bool:
        """Add a generation, and tell whether it improved on the best."""
        cells, size, classes = self._cells, len(changes), parents.shape[1]
        children, errors = np.empty((size, classes, cells.dims)), np.empty(size)
        best = self.members[0][0] if self.members else math.inf
        work = _pass_work(cells.size, cells.dims, classes)
        threads = useful_workers(self._workers, size * _PASSES_A_CHILD * work * _UNIT_NS)
        settings = math.sqrt(best / self._mass), self._effort.tolerance
        arguments = *cells.padded, parents, changes, self._states, children, errors, *settings
        self.spent += work * sum(over_rows(breed, arguments, size, threads))

        everyone = [*self.members, *zip((errors + self._lost).tolist(), children, strict=True)]
        everyone.sort(key=lambda member: member[0])
        self.members = everyone[:1]
        for member in everyone[1:]:
            if member[0] - self.members[-1][0] > _SAME * everyone[0][0]:
                self.members.append(member)
        del self.members[self._effort.population :]
        self.history.append(self.members[0][0])
        return self.history[-1] < best * (1 - 10 * _SAME)

    def evolve(self, pattern: tuple[int, ...], budget: float, patience: int) -> None:
        """Breed until the budget is spent, or several generations bring nothing."""
        effort, idle = self._effort, 0
        changes = np.array((pattern * effort.population)[: effort.population], np.int64)
        while self.spent < budget and len(self.history) <= effort.generations:
            if idle * effort.population >= patience * POPULATION or self.history[-1] <= 0:
                return
            idle = 0 if self.breed(self.rivals(5), changes) else idle + 1

    def rivals(self, slack: float) -> np.ndarray:
        limit = self.members[0][0] * (1 + slack * _RIVALS)
        return np.array([centres for error, centres in self.members if error <= limit])


def evolve(
    points: Points,
    cells: Cells,
    classes: int,
    effort: Effort,
    rng: np.random.Generator,
    workers: int | None,
) -> Solution:
    """Explore on coarse cells, polish on fine ones, and finish on the points themselves."""
    # Each place in a generation draws its own random numbers, whichever thread fills it.
    states = rng.integers(2**63, size=(effort.population, 1), dtype=np.uint64)

    def population(wanted: int, least_saving: int) -> _Population:
        if cells.source.size <= least_saving * wanted:  # cells wouldn't repay their making
            return _Population(cells.source, 0, effort, states, workers)
        cells.split(wanted)
        return _Population(cells.points, float(cells.errors.sum()), effort, states, workers)

    coarse = population(effort.coarse_cells, 2)
    coarse.breed(np.empty((0, classes, points.dims)), np.full(effort.population, FRESH))
    coarse.evolve(
        (MOVE, FRESH if classes <= FEW_CLASSES else MOVE, MOVE, JITTER),
        0.6 * effort.budget,
        effort.patience,
    )

    left = effort.budget - coarse.spent
    affordable = left / (_PASSES_A_CHILD * _pass_work(effort.fine_cells, points.dims, classes))
    polishing = affordable > effort.population
    fine = population(effort.fine_cells, 2 if polishing else 6)
    rivals = coarse.rivals(3)[
        : int(min(max(affordable, 4 if classes <= FEW_CLASSES else 2), effort.population))
    ]
    fine.breed(rivals, np.full(len(rivals), KEEP))
    if polishing:
        # In more dimensions, boundaries seldom stick between whole grey levels.
        fine.evolve((JITTER,), left, effort.patience if points.dims <= 2 else 1)

    centres = fine.members[0][1]
    if points.size <= _LARGE:
        found = points.descend(centres, single=True)
        centres, error = found.centres, found.errors[-1]
    else:
        centres, error = points.settle(cells.source.descend(centres, tolerance=1e-6), 1e-5)
    # Labelling whole cells can only overstate an error, bar the thinning of very large sets.
    history = np.minimum.accumulate([*coarse.history, *fine.history, 0])
    return Solution(centres, np.maximum(history, error))
