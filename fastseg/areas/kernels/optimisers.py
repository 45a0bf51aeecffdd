"""The probabilistic optimisers of Bauer et al. (section 4), over six 8-bit genes in one integer.

A `problem` is (bins, v candidates, e candidates). `log` gets the best match so far after each
evaluation, and `tally` holds the evaluation count and the best chromosome.
"""

import math
from typing import Any

import numpy as np

from fastseg.areas.kernels.match import MAX_STEP, match_many, match_one
from fastseg.core.kernels.random import below, uniform, weighted
from fastseg.jit.compiler import BOOL, FLOAT, INT, helper, kernel, reads, writes

BITS = 48
POPULATION = 20
CROSSOVER_RATE, MUTATION_RATE = 0.8, 1 / BITS
EVALUATIONS, BEST = range(2)

_RUN = (
    *(reads("float64", 2), reads("float64"), reads("float64")),
    *(writes("uint64"), writes("float64"), writes("int64")),
)


@helper
def decode(chromosome: int, v_table: Any, e_table: Any, points: np.ndarray, column: int) -> None:
    """Each gene is a step along its table: itself, or its share of what remains of a short one."""
    place = 0
    for gene in range(6):
        table = v_table if gene < 4 else e_table
        place = 0 if gene == 4 else place
        place += (chromosome >> 8 * gene & 0xFF) * min(MAX_STEP + 1, len(table) - place) >> 8
        points[gene, column] = table[place]


@helper
def _evaluate(run: Any, chromosomes: np.ndarray, size: int, matches: np.ndarray) -> None:
    bins, v_table, e_table, points, log, tally = run
    for k in range(size):
        decode(chromosomes[k], v_table, e_table, points, k)
    if size == 1:
        matches[0] = match_one(bins, points)
    else:
        match_many(bins, points, size, matches)
    for k in range(size):
        done = tally[EVALUATIONS]
        if done == 0 or matches[k] > log[done - 1]:
            log[done], tally[BEST] = matches[k], chromosomes[k]
        else:
            log[done] = log[done - 1]
        tally[EVALUATIONS] += 1


@helper
def _fittest(matches: np.ndarray, size: int) -> int:
    best = 0
    for k in range(size):
        best = k if matches[k] > matches[best] else best
    return best


@helper
def _climb(run: Any, chromosome: int, match: float) -> tuple[int, float]:
    """Move to the best one-bit neighbour until none is better."""
    log, tally = run[4], run[5]
    neighbours, matches = np.empty(BITS, np.int64), np.empty(BITS)
    while tally[EVALUATIONS] + BITS <= len(log):
        for bit in range(BITS):
            neighbours[bit] = chromosome ^ 1 << bit
        _evaluate(run, neighbours, len(neighbours), matches)
        best = _fittest(matches, len(neighbours))
        if matches[best] <= match + 1e-12:
            break
        chromosome, match = neighbours[best], matches[best]
    return chromosome, match


@helper
def _start(problem: Any, state: Any, log: Any, tally: Any, size: int) -> tuple[Any, Any, Any]:
    """A run's working arrays, and `size` random chromosomes with their matches."""
    run = (*problem, np.zeros((6, BITS)), log, tally)
    chromosomes, matches = np.empty(size, np.int64), np.empty(BITS)
    for k in range(size):
        chromosomes[k] = below(state, 1 << BITS)
    _evaluate(run, chromosomes, size, matches)
    return run, chromosomes, matches


@kernel(*_RUN)
def hill_climb(bins: Any, v_table: Any, e_table: Any, state: Any, log: Any, tally: Any) -> None:
    run, chromosomes, matches = _start((bins, v_table, e_table), state, log, tally, np.int64(1))
    _climb(run, chromosomes[0], matches[0])


@kernel(*_RUN, INT, FLOAT, FLOAT)
def anneal(
    bins: Any,
    v_table: Any,
    e_table: Any,
    state: Any,
    log: Any,
    tally: Any,
    steps: int,
    hot: float,
    cold: float,
) -> None:
    """Flip one bit at a time under Metropolis's rule, cooling geometrically."""
    one = np.int64(1)
    run, trial, matches = _start((bins, v_table, e_table), state, log, tally, one)
    current, match = trial[0], matches[0]
    for step in range(steps):
        trial[0] = current ^ 1 << below(state, BITS)
        _evaluate(run, trial, one, matches)
        temperature = hot * (cold / hot) ** (step / steps)
        if uniform(state) < math.exp(min(matches[0] - match, 0.0) / temperature):
            current, match = trial[0], matches[0]


@kernel(*_RUN, INT, INT, BOOL)
def evolve(
    bins: Any,
    v_table: Any,
    e_table: Any,
    state: Any,
    log: Any,
    tally: Any,
    generations: int,
    climb_every: int,
    climb_from_best: bool,
) -> None:
    """Proportional selection, one-point crossover and bit mutation, with optional climbs."""
    size = np.int64(POPULATION)
    run, parents, matches = _start((bins, v_table, e_table), state, log, tally, size)
    children, cumulative = np.empty(size, np.int64), np.empty(size)
    for generation in range(1, generations + 1):
        if tally[EVALUATIONS] + size > len(log):
            break
        # Matches differ by little, so shares count from the worst (Goldberg's windowing).
        worst = matches[0]
        for k in range(size):
            worst = min(worst, matches[k])
        for k in range(size):
            cumulative[k] = (cumulative[k - 1] if k else 0.0) + matches[k] - worst + 1e-9
        for k in range(0, size, 2):
            a, b = parents[weighted(state, cumulative)], parents[weighted(state, cumulative)]
            crossed = uniform(state) < CROSSOVER_RATE
            swapped = (a ^ b) & (1 << 1 + below(state, BITS - 1)) - 1 if crossed else 0
            children[k], children[k + 1] = a ^ swapped, b ^ swapped
        for k in range(size):
            for bit in range(BITS):
                children[k] ^= (uniform(state) < MUTATION_RATE) << bit
        parents, children = children, parents
        _evaluate(run, parents, size, matches)
        if climb_every and generation % climb_every == 0:
            k = _fittest(matches, size) if climb_from_best else below(state, size)
            parents[k], matches[k] = _climb(run, parents[k], matches[k])
