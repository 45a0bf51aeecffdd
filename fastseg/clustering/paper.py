"""The two searches of Merzougui et al., as printed."""

import numpy as np

from fastseg.clustering.points import Points, Solution
from fastseg.core.workers import parallel_map, useful_workers

POPULATION, GENERATIONS = 10, 10  # the paper gives neither


def plain_kmeans(points: Points, classes: int, rng: np.random.Generator) -> Solution:
    """Lloyd's algorithm from one random start (section 2.2)."""
    start = rng.choice(points.size, classes, replace=False, p=points.weights / points.weights.sum())
    found = points.descend(points.coordinates[:, start].T)
    return Solution(found.centres, found.errors)


def printed_ekm(
    points: Points,
    classes: int,
    rng: np.random.Generator,
    population: int | None,
    generations: int | None,
    workers: int | None,
) -> Solution:
    """Figure 2, whose step numbers the comments give."""
    size = population or POPULATION
    low, high = points.coordinates.min(axis=1), points.coordinates.max(axis=1)
    threads = useful_workers(workers, size * points.size * (4 + 0.1 * classes * points.dims))

    def assign(chromosomes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each class's coordinate sums and size, and each chromosome's error."""
        results = parallel_map(lambda c: points.descend(c, 1)[3:], list(chromosomes), threads)
        sums, errors = map(np.array, zip(*results, strict=True))
        return sums[..., :-2], sums[..., -2:-1], errors[:, 0]

    def update(chromosomes: np.ndarray) -> np.ndarray:
        sums, sizes, _ = assign(chromosomes)
        return (chromosomes + sums) / (1 + sizes)

    chromosomes = update(rng.uniform(low, high, (size, classes, points.dims)))  # 1.2 to 1.5
    sums, sizes, errors = assign(chromosomes)  # 1.6
    history = [errors.min()]
    odds = np.arange(size, 0, -1) / (size * (size + 1) / 2)
    for _ in range(generations or GENERATIONS):
        ranked = np.argsort(errors, kind="stable")  # 2.1
        chosen = np.append(ranked[0], rng.choice(ranked, size - 1, p=odds))  # 2.2
        chromosomes, sums, sizes = chromosomes[chosen], sums[chosen], sizes[chosen]  # 2.3
        means = np.divide(sums, sizes, out=chromosomes.copy(), where=sizes > 0)
        step = rng.uniform(0.5, 1) * (means - chromosomes)  # 2.4
        mutants = chromosomes + step * rng.standard_normal(step.shape)  # 2.5, equation 9
        inside = (low <= mutants) & (mutants <= high)  # constraint 5
        mutants = np.where(inside, mutants, rng.uniform(low, high, step.shape))
        if size > 1:
            chromosomes[1:] = update(mutants[1:])  # 2.6 and 2.7
        sums, sizes, errors = assign(chromosomes)  # 2.8
        history.append(errors.min())
    return Solution(chromosomes[errors.argmin()], np.array(history))
