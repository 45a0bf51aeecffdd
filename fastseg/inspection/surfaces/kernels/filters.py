"""Training and applying a bank of rectified filters, half for a flaw and half against."""

import functools
from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, traced
from fastseg.jit.vectors import Vec, clip, constant, joined, maximum, where

FOLDS, FOLD_FILTERS = 4, 16
FILTERS = FOLDS * FOLD_FILTERS
VOTES = np.tile(np.repeat([0.5, -0.5], FOLD_FILTERS // 2), FOLDS)  # log odds for a unit of response
_MOMENTUM, _MEMORY = 0.9, 0.99


def _logistic(odds: Vec) -> Vec:
    power = functools.reduce(lambda a, _: a * a, range(4), clip(odds, -16, 16) * (1 / 16) + 1)
    return power / (power + 1)


@traced()
def _train(
    points: Memory,
    flawed: Memory,
    folds: Memory,
    batches: Memory,
    rate: Vec,
    decay: Vec,
    room: Memory,
    filters: Memory,
) -> None:
    every, zero = Span(index(0), FILTERS), constant([0] * FILTERS, np.float32)
    votes = constant(VOTES.tolist(), np.float32)
    fold_of = constant([k // FOLD_FILTERS for k in range(FILTERS)], np.int32)
    (steps, size), inputs = batches.shape, filters.shape[0]
    forgotten = Variable(constant(1, np.float32))
    for step in count(0, steps):
        for k in count(0, size):
            number, response = batches[step, k], Variable(zero)
            for i in count(0, inputs):
                response.value += filters[i, every] * points[number, i]
            cast = maximum(response.value, 0) * votes
            odds = [
                cast.pick(range(start, start + FOLD_FILTERS)).fold().spread(FOLD_FILTERS)
                for start in range(0, FILTERS, FOLD_FILTERS)
            ]
            error = (_logistic(joined(odds)) - flawed[number]) * votes
            room[2 * inputs + k, every] = where(
                (response.value > 0) & (fold_of != folds[number]), error, 0
            )
        forgotten.value *= _MEMORY
        pace = rate.to(np.float32) * (steps - step).to(np.float32) / steps.to(np.float32)
        for i in count(0, inputs):
            summed = Variable(zero)
            for k in count(0, size):
                summed.value += room[2 * inputs + k, every] * points[batches[step, k], i]
            slope = summed.value / size.to(np.float32) + filters[i, every] * decay.to(np.float32)
            room[i, every] = mean = room[i, every] * _MOMENTUM + slope * (1 - _MOMENTUM)
            square = room[inputs + i, every] * _MEMORY + slope * slope * (1 - _MEMORY)
            room[inputs + i, every] = square
            spread = (square / (1 - forgotten.value)).intrinsic("sqrt") + 1e-6
            filters[i, every] -= mean * pace / spread


@kernel(
    reads("float32", 2),
    reads("float32"),
    reads("int32"),
    reads("int64", 2),
    FLOAT,
    FLOAT,
    writes("float32", 2),
    writes("float32", 2),
)
def train(
    points: Any,
    flawed: Any,
    folds: Any,
    batches: Any,
    rate: float,
    decay: float,
    room: Any,
    filters: Any,
) -> None:
    """Adam on the logistic loss. Each fold's filters never see that fold's points.

    `room` has two rows of zeros for each input, then a row for each point of a batch.
    """
    _train(points, flawed, folds, batches, rate, decay, room, filters)


@traced()
def _vote(responses: Memory, votes: Memory, out: Memory) -> None:
    every = Span(index(0), FILTERS)
    weights = votes[every]
    for k in count(0, responses.shape[0]):
        out[k] = (responses[k, every].to(np.int16) * weights).fold().to(np.float32)


@kernel(reads("uint8", 2), reads("int16"), writes("float32"))
def vote(responses: Any, votes: Any, out: Any) -> None:
    _vote(responses, votes, out)
