"""The ways to search a tuning problem for its best breakpoints."""

from typing import Any, NamedTuple

import numpy as np

from fastseg.areas.kernels import optimisers
from fastseg.areas.kernels.match import LANES, MAX_STEP, V, best_v_breakpoints
from fastseg.areas.problem import Problem
from fastseg.core.workers import parallel_map, useful_workers

# The paper gives no settings. These give about its evaluation counts (Table 1).
_OPTIMISERS: dict[str, tuple[Any, ...]] = {
    "hill-climb": (optimisers.hill_climb,),
    "anneal": (optimisers.anneal, 1500, 1.0, 1e-3),
    "anneal-tuned": (optimisers.anneal, 22_000, 3.0, 1e-3),
    "genetic": (optimisers.evolve, 495, 0, False),
    "hybrid-elite": (optimisers.evolve, 250, 50, True),
    "hybrid-random": (optimisers.evolve, 400, 25, False),
}
METHODS = ("exact", *_OPTIMISERS)
_MAX_EVALUATIONS = 100_000
_RAMPS_A_TASK = 8 * LANES


class Solution(NamedTuple):
    """The six breakpoints, and the best match so far after each evaluation."""

    points: np.ndarray
    history: np.ndarray

    @property
    def match(self) -> float:
        return float(self.history[-1])


def solve(problem: Problem, method: str, rng: np.random.Generator, workers: int | None) -> Solution:
    if method == "exact":
        return _exact(problem, workers)
    search, *settings = _OPTIMISERS[method]
    state = rng.integers(2**63, size=1, dtype=np.uint64)
    log, tally, points = np.empty(_MAX_EVALUATIONS), np.zeros(2, np.int64), np.empty((6, 1))
    search(problem.bins, problem.v_table, problem.e_table, state, log, tally, *settings)
    optimisers.decode(int(tally[optimisers.BEST]), problem.v_table, problem.e_table, points, 0)
    return Solution(points[:, 0], log[: tally[optimisers.EVALUATIONS]].copy())


def _exact(problem: Problem, workers: int | None) -> Solution:
    """Try every ramp for e, and solve for v's. Each ramp counts as one evaluation."""
    bins, table = problem.bins, problem.v_table
    e1, e2 = np.triu_indices(len(problem.e_table))
    ramps = problem.e_table[np.array([e1, e2])[:, (e1 <= MAX_STEP) & (e2 - e1 <= MAX_STEP)]]
    ends = np.searchsorted(bins[V], [*table, np.inf], side="right")

    def solve_ramps(start: int) -> np.ndarray:
        chosen = np.arange(start, start + _RAMPS_A_TASK)
        out = np.empty((2, _RAMPS_A_TASK))
        best_v_breakpoints(bins, ends, table, ramps.take(chosen, axis=1, mode="clip"), out)
        return out

    count = ramps.shape[1]
    threads = useful_workers(workers, count * (bins.shape[1] + len(table) ** 2) / 2)
    solved = np.hstack(parallel_map(solve_ramps, range(0, count, _RAMPS_A_TASK), threads))
    matches, codes = solved[:, :count]
    best = matches.argmax()
    v = table[np.array(np.unravel_index(int(codes[best]), (len(table),) * 4))]
    return Solution(np.concatenate([v, ramps[:, best]]), np.maximum.accumulate(matches))
