"""Weighted k-means: the assignment step that every method shares, and local search on top of it.

Points are (N, M), padded with weightless ones to a multiple of BLOCK. `sums` has a row for each
class: its weighted coordinate sums, its weight and its count of points.
"""

import math
from typing import Any

import numpy as np

from fastseg.core.kernels.random import below, normal, uniform, weighted
from fastseg.jit.compiler import BOOL, FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import (
    Memory,
    Span,
    Variable,
    count,
    index,
    lanes_of,
    sweep,
    traced,
    true_lanes,
    until_clear,
    when,
)
from fastseg.jit.vectors import Vec, constant, maximum, minimum, multiply_add, where

BLOCK = 4 * lanes_of(np.float64)
FRESH, MOVE, JITTER, KEEP = range(4)  # how a child comes from its parent
NEAREST, SECOND = range(2)  # the rows of `labels`, and of `gaps`, their squared distances
FEW_CLASSES = 12  # with more, a fresh start seldom beats a parent
POINTS = reads("float64", 2), reads("float64")


def _block(value: float) -> Vec:
    return constant([value] * BLOCK, np.float64)


def _squared_distance(points: Memory, x: Span, centre: Memory) -> Vec:
    distance = Variable(_block(0))
    for axis in count(0, points.shape[0]):
        gap = points[axis, x] - centre[axis]
        distance.value = multiply_add(gap, gap, distance.value)
    return distance.value


def two_nearest(points: Memory, x: Span, centres: Memory) -> tuple[Vec, Vec, Vec, Vec]:
    """A block's nearest and second centres, then its squared distances to them."""
    nearest, second = Variable(_block(np.inf)), Variable(_block(np.inf))
    label, rival = (Variable(constant([0] * BLOCK, np.int16)) for _ in range(2))
    for k in count(0, centres.shape[0]):
        distance = _squared_distance(points, x, centres[k])
        closer, this = distance < nearest.value, k.to(np.int16)
        rival.value = where(closer, label.value, where(distance < second.value, this, rival.value))
        label.value = where(closer, this, label.value)
        second.value = minimum(second.value, maximum(distance, nearest.value))
        nearest.value = minimum(distance, nearest.value)
    return label.value, rival.value, nearest.value, second.value


def _transfer(points: Memory, weights: Memory, sums: Memory, i: Vec, old: Vec, new: Vec) -> None:
    dims = points.shape[0]
    with when(weights[i] > 0):
        for label, sign in ((old, -1.0), (new, 1.0)):
            weight = weights[i] * sign
            for axis in count(0, dims):
                sums[label, axis] += weight * points[axis, i]
            sums[label, dims] += weight
            sums[label, dims + 1] += sign


def _enrol(points: Memory, weights: Memory, sums: Memory, x: Span, label: Vec) -> None:
    """Add a block of points that had no class, one class at a time."""
    dims, waiting = points.shape[0], Variable(weights[x] > 0)
    for lane in until_clear(waiting):
        k = label.lane(lane)
        members = waiting.value & (label == k)
        weight = where(members, weights[x], 0)
        for axis in count(0, dims):
            sums[k, axis] += (weight * points[axis, x]).fold()
        sums[k, dims] += weight.fold()
        sums[k, dims + 1] += members.bits().intrinsic("ctpop").to(np.float64)
        waiting.value &= ~members


@traced(FLOAT)
def _assign(
    points: Memory, weights: Memory, centres: Memory, labels: Memory, gaps: Memory, sums: Memory
) -> Vec:
    """Label each point by its nearest centre, and return the squared error.

    Only points that change class touch `sums`, so later rounds run at the speed of the distances.
    """
    error = Variable(_block(0))
    for x in sweep(0, weights.shape[0], BLOCK):
        label, rival, nearest, second = two_nearest(points, x, centres)
        gaps[NEAREST, x], gaps[SECOND, x] = nearest, second
        error.value = multiply_add(nearest, weights[x], error.value)
        old = labels[NEAREST, x]
        labels[NEAREST, x], labels[SECOND, x] = label, rival
        with when(old.lane(0) < 0):
            _enrol(points, weights, sums, x, label)
        for lane in true_lanes((old != label) & (old >= 0)):
            i = x.start + lane
            _transfer(points, weights, sums, i, old.lane(lane), labels[NEAREST, i])
    return error.value.fold()


@traced(FLOAT)
def _try_centre(
    points: Memory, weights: Memory, centre: Memory, before: Memory, after: Memory
) -> Vec:
    """Each point's weighted squared distance once `centre` is added, and their sum."""
    error = Variable(_block(0))
    for x in sweep(0, weights.shape[0], BLOCK):
        after[x] = share = minimum(_squared_distance(points, x, centre) * weights[x], before[x])
        error.value += share
    return error.value.fold()


@helper
def _place(centres: np.ndarray, k: int, points: np.ndarray, i: int) -> None:
    for axis in range(len(points)):
        centres[k, axis] = points[axis, i]


@helper
def _accumulate(values: np.ndarray, out: np.ndarray) -> None:
    running = 0.0
    for i in range(len(values)):
        out[i] = running = running + values[i]


@helper
def _seed(points: Any, weights: Any, centres: Any, state: Any, trials: int) -> None:
    """k-means++, keeping the best of a few draws for each centre."""
    shares, cumulative = np.empty((2, len(weights))), np.empty(len(weights))
    for i in range(len(weights)):
        shares[0, i] = np.inf
    _accumulate(weights, cumulative)
    for k in range(len(centres)):
        least, choice = np.inf, 0
        for _ in range(trials if k else 1):
            i = weighted(state, cumulative)
            _place(centres, k, points, i)
            error = _try_centre(points, weights, centres[k], shares[0], shares[1])
            if error < least:
                least, choice = error, i
        _place(centres, k, points, choice)
        _try_centre(points, weights, centres[k], shares[0], shares[0])
        _accumulate(shares[0], cumulative)


@traced(INT)
def _hartigan(points: Memory, weights: Memory, labels: Memory, gaps: Memory, sums: Memory) -> Vec:
    """Move points to their second class wherever that lowers the error, and count them.

    Unlike Lloyd's rule, this counts a point's pull on both centres.
    """
    dims, lightest, moved = (
        points.shape[0],
        Variable(constant(np.inf, np.float64)),
        Variable(index(0)),
    )
    for k in count(0, sums.shape[0]):
        lightest.value = minimum(lightest.value, sums[k, dims])
    for x in sweep(0, weights.shape[0], BLOCK):
        low, pull = lightest.value, weights[x]
        doubtful = gaps[SECOND, x] * (low - pull) < gaps[NEAREST, x] * (low + pull)
        for lane in true_lanes(doubtful & (pull > 0)):
            i = x.start + lane
            own, other, weight = labels[NEAREST, i], labels[SECOND, i], weights[i]
            held, joined = sums[own, dims], sums[other, dims]
            saved, added = held * (joined + weight), joined * (held - weight)
            hopeful = gaps[SECOND, i] * added < gaps[NEAREST, i] * saved
            with when(hopeful & (sums[own, dims + 1] > 1) & (added > 0)):
                # Earlier moves have shifted the means since the gaps were measured.
                here, there = (_gap_to_mean(points, i, sums[k]) for k in (own, other))
                with when(there * added < here * saved):
                    _transfer(points, weights, sums, i, own, other)
                    labels[NEAREST, i] = other
                    moved.value += 1
    return moved.value


def _gap_to_mean(points: Memory, i: Vec, sums: Memory) -> Vec:
    distance, scale = Variable(constant(0, np.float64)), 1 / sums[points.shape[0]]
    for axis in count(0, points.shape[0]):
        gap = points[axis, i] - sums[axis] * scale
        distance.value = multiply_add(gap, gap, distance.value)
    return distance.value


@helper
def _promised_gain(centres: np.ndarray, sums: np.ndarray) -> float:
    """How much the error falls once centres move to their means. Infinite if a class is empty."""
    dims, gain = centres.shape[1], 0.0
    for k in range(len(centres)):
        if sums[k, dims + 1] == 0:
            return np.inf
        for axis in range(dims):
            gain += sums[k, dims] * (centres[k, axis] - sums[k, axis] / sums[k, dims]) ** 2
    return gain


@helper
def _update(points: Any, weights: Any, centres: Any, gaps: Any, sums: Any) -> None:
    """Move each centre to its class's mean, or to the worst point if its class is empty."""
    dims = len(points)
    for k in range(len(centres)):
        if sums[k, dims + 1] > 0:
            for axis in range(dims):
                centres[k, axis] = sums[k, axis] / sums[k, dims]
            continue
        worst = 0
        for i in range(len(weights)):
            if weights[i] * gaps[NEAREST, i] > weights[worst] * gaps[NEAREST, worst]:
                worst = i
        _place(centres, k, points, worst)
        gaps[NEAREST, worst] = 0


@helper
def _descend(
    problem: Any, centres: Any, work: Any, tolerance: float, single: bool, log: Any
) -> int:
    """Lloyd's algorithm, with Hartigan's moves if `single`. Log each error; return their count."""
    (points, weights), (labels, gaps, sums) = problem, work
    for step in range(len(log)):
        log[step] = _assign(points, weights, centres, labels, gaps, sums)
        enough = tolerance * log[step]
        if step == len(log) - 1:
            break
        gain = _promised_gain(centres, sums)
        if gain < np.inf and step > 1 and log[step - 2] - log[step] <= enough:
            break  # rounding alone can keep points moving
        moved = single and len(centres) > 1 and _hartigan(points, weights, labels, gaps, sums) > 0
        if step > 0 and gain <= enough and not moved:
            break
        _update(points, weights, centres, gaps, sums)
    return step + 1


@helper
def _move_centres(problem: Any, centres: Any, work: Any, state: Any) -> None:
    """Take centres that are cheap to lose into classes with large errors, both chosen noisily."""
    (points, weights), (labels, gaps, sums) = problem, work
    _assign(points, weights, centres, labels, gaps, sums)
    stakes, cumulative = np.zeros((2, len(centres))), np.empty(len(weights))
    for i in range(len(weights)):
        own = labels[NEAREST, i]
        stakes[0, own] += weights[i] * (gaps[SECOND, i] - gaps[NEAREST, i])
        stakes[1, own] += weights[i] * gaps[NEAREST, i]
    moves = int(max(len(centres) / 12, 1) ** uniform(state))
    noise = 0.05 * 30 ** (uniform(state) / moves)
    for k in range(len(centres)):
        stakes[0, k] *= math.exp(noise * normal(state))
        stakes[1, k] *= math.exp(noise * normal(state))
    for _ in range(moves):
        spare, crowded = 0, 0
        for k in range(len(centres)):
            spare = k if stakes[0, k] < stakes[0, spare] else spare
            crowded = k if stakes[1, k] > stakes[1, crowded] else crowded
        for i in range(len(weights)):
            cumulative[i] = weights[i] * gaps[NEAREST, i] * (labels[NEAREST, i] == crowded)
            if labels[NEAREST, i] == spare:
                stakes[0, labels[SECOND, i]] = np.inf  # it is cheap only while its neighbours stay
        _accumulate(cumulative, cumulative)
        _place(centres, spare, points, weighted(state, cumulative))
        stakes[0, spare], stakes[0, crowded], stakes[1, crowded] = np.inf, np.inf, 0


@helper
def _jitter(centres: np.ndarray, spread: float, state: np.ndarray) -> None:
    """Equation 7: a Gaussian step, for every centre or for a few.

    On whole grey levels each boundary sticks between two levels, and only a step that a run of
    neighbouring centres takes together comes free. So half the steps are of that kind.
    """
    sigma, share = spread * 0.05 * 20 ** uniform(state), 1 + below(state, 2) * (len(centres) // 6)
    together = below(state, 2) == 0
    ends = centres[below(state, len(centres)), 0], centres[below(state, len(centres)), 0]
    moving = np.empty(len(centres), np.bool_)
    for k in range(len(centres)):
        between = min(ends) <= centres[k, 0] <= max(ends)
        moving[k] = between if together else below(state, share) == 0
    for axis in range(centres.shape[1]):
        common = normal(state)
        for k in range(len(centres)):
            centres[k, axis] += moving[k] * sigma * (common if together else normal(state))


@helper
def workspace(points: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels, gaps and sums, with no point assigned yet."""
    dims, size = points.shape
    labels = np.empty((2, size), np.int16)
    labels[NEAREST, :] = -1
    return labels, np.empty((2, size)), np.zeros((classes, dims + 2))


_WORK = writes("int16", 2), writes("float64", 2), writes("float64", 2)


@kernel(*POINTS, writes("float64", 2), *_WORK, FLOAT, BOOL, writes("float64"))
def descend(
    points: Any,
    weights: Any,
    centres: Any,
    labels: Any,
    gaps: Any,
    sums: Any,
    tolerance: float,
    single: bool,
    log: Any,
) -> int:
    """Descend for at most `len(log)` assignments. A log of one only assigns."""
    return _descend((points, weights), centres, (labels, gaps, sums), tolerance, single, log)


@kernel(
    *POINTS,
    reads("float64", 3),
    reads("int64"),
    writes("uint64", 2),
    writes("float64", 3),
    writes("float64"),
    FLOAT,
    FLOAT,
    INT,
    INT,
)
def breed(
    points: Any,
    weights: Any,
    parents: Any,
    changes: Any,
    states: Any,
    children: Any,
    errors: Any,
    spread: float,
    tolerance: float,
    first: int,
    stop: int,
) -> int:
    """Make a range of the (P, K, N) `children`, each with its squared error once it has settled.

    `parents` come best first. Return the work done, in passes over the points.
    """
    problem, classes, log, passes = (points, weights), children.shape[1], np.empty(300), 0
    for child in range(first, stop):
        centres, state, work = children[child], states[child], workspace(points, classes)
        # Rank selection, which strongly favours the leaders.
        rank = child if changes[child] == KEEP else int(uniform(state) ** 3 * len(parents))
        if changes[child] == FRESH:
            most = 2 + int(math.log(classes))
            trials = most - below(state, most if classes <= FEW_CLASSES else 1)
            _seed(points, weights, centres, state, trials)
            passes += trials + 1
        else:
            for k in range(classes):
                for axis in range(len(points)):
                    centres[k, axis] = parents[rank, k, axis]
        if changes[child] == MOVE:
            _move_centres(problem, centres, work, state)
        elif changes[child] == JITTER:
            _jitter(centres, spread, state)
        steps = _descend(problem, centres, work, tolerance, np.bool_(True), log)
        errors[child], passes = log[steps - 1], passes + steps + 1
    return passes
