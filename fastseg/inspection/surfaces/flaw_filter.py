"""Filters that are learnt for each product, to tell planted flaws from its good cells."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastseg.core.arguments import real_array, real_number
from fastseg.files.models import Model
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.kernels.cells import FEATURES, REACH
from fastseg.inspection.surfaces.kernels.filters import (
    FILTERS,
    FOLD_FILTERS,
    FOLDS,
    VOTES,
    train,
    vote,
)
from fastseg.inspection.surfaces.kernels.words import TOP
from fastseg.inspection.surfaces.projection import Projection, principal_axes

CROSS = (0, 0), (-REACH, 0), (REACH, 0), (0, -REACH), (0, REACH)
_LENGTH = len(CROSS) * FEATURES
_AXES = 64
_STEPS, _GOOD_BATCH, _FLAWED_BATCH, _RATE, _DECAY = 1000, 192, 64, 0.02, 4e-4
_FINENESS = 4  # steps of a byte to a unit of response


@dataclass(frozen=True, eq=False, repr=False)
class FlawFilter(Model, kind="surface-filter"):
    """Each filter's response is (descriptor − `mean`) · `filters` + `offsets`, or 0 if negative.

    Those whose `votes` are 1 speak for a flaw, and those of −1 against. Their balance is the log
    odds of a flaw, of which good cells typically have `usual`.
    """

    mean: np.ndarray
    filters: np.ndarray
    offsets: np.ndarray
    votes: np.ndarray
    usual: float = 0.0
    _projection: ClassVar[Projection]

    def __post_init__(self) -> None:
        self._set(
            mean=real_array("mean", self.mean, np.float32, (_LENGTH,), 0, TOP),
            filters=real_array("filters", self.filters, np.float32, (_LENGTH, FILTERS), -1e3, 1e3),
            offsets=real_array("offsets", self.offsets, np.float32, (FILTERS,), -1e6, 1e6),
            votes=real_array("votes", self.votes, np.int16, (FILTERS,), -1, 1),
            usual=real_number("usual", self.usual, -1e3, 1e3),
        )
        if not self.votes.any():
            raise ValueError("votes must not all be 0")
        self._set(
            _projection=Projection(self.filters * _FINENESS, self.offsets * _FINENESS, self.mean)
        )

    def odds(self, cells: Cells) -> np.ndarray:
        """Each cell's log odds of a flaw, above the usual."""
        responses = self._projection(cells.features, cells.places, cells.offsets(CROSS))
        return self._balance(responses).reshape(cells.shape)

    def _balance(self, responses: np.ndarray) -> np.ndarray:
        balance = np.empty(len(responses), np.float32)
        vote(responses, self.votes, balance)
        folds = np.count_nonzero(self.votes) / FOLD_FILTERS
        return balance * np.float32(VOTES[0] / _FINENESS / folds) - np.float32(self.usual)


def fit_flaw_filters(
    good: np.ndarray, flawed: np.ndarray, folds: np.ndarray, rng: np.random.Generator
) -> list[FlawFilter]:
    """For each fold, the filters that never saw it. Then all of them together.

    `folds` has an entry for each of the good descriptors, and then for each of the flawed.
    """
    descriptors = np.concatenate([good, flawed])
    mean, axes = (a.astype(np.float32) for a in principal_axes(descriptors, _AXES, 1))
    points = np.ones((len(descriptors), _AXES + 1), np.float32)
    points[:, :_AXES] = (descriptors - mean) @ axes
    batches = np.hstack(
        [
            rng.integers(0, len(good), (_STEPS, _GOOD_BATCH)),
            rng.integers(len(good), len(points), (_STEPS, _FLAWED_BATCH)),
        ]
    )
    weights = rng.normal(0, 0.5 * _AXES**-0.5, (_AXES + 1, FILTERS)).astype(np.float32)
    room = np.zeros((2 * len(weights) + batches.shape[1], FILTERS), np.float32)
    is_flawed = (np.arange(len(points)) >= len(good)).astype(np.float32)
    train(points, is_flawed, folds.astype(np.int32), batches, _RATE, _DECAY, room, weights)
    whole = FlawFilter(mean, axes @ weights[:_AXES], weights[_AXES], np.sign(VOTES))
    responses = whole._projection.of_rows(good[:: max(1, len(good) // 2000)].copy())
    whole = dataclasses.replace(whole, usual=float(np.median(whole._balance(responses))))
    own = np.arange(FILTERS) // FOLD_FILTERS
    return [
        *(dataclasses.replace(whole, votes=whole.votes * (own == k)) for k in range(FOLDS)),
        whole,
    ]
