"""The weights that turn the measures of `scale="auto"` into v and e."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastseg.areas.kernels.scores import COUNTS, FINE_UNITS, PICTURE, SUM_SHIFT, UNITS
from fastseg.core.arguments import real_array
from fastseg.files.models import Model

_MEASURES, _SCORES, _INT16 = sum(COUNTS.values()), PICTURE + 1, 2**15 - 1
_SHAPES_AND_RANGES = {
    "weights": ((UNITS, _MEASURES), -127, 127),
    "thresholds": ((UNITS,), 0, _INT16),
    "outputs": ((UNITS, _SCORES), -_INT16, _INT16),
    "offsets": ((_SCORES,), -_INT16, _INT16),
}


@dataclass(frozen=True, eq=False, repr=False)
class Network(Model, kind="area-network"):
    """Whole numbers, as the kernel uses them. scripts/fit_network.py fits them.

    A unit is the excess of its weighted sum of the measures over its threshold. A score is its
    offset, plus each unit times its output in 65,536ths.
    """

    weights: np.ndarray  # (units, measures), from the finest level to the coarsest
    thresholds: np.ndarray  # (units,)
    outputs: np.ndarray  # (units, scores)
    offsets: np.ndarray  # (scores,)

    def __post_init__(self) -> None:
        for name, limits in _SHAPES_AND_RANGES.items():
            self._set(**{name: real_array(name, getattr(self, name), np.int32, *limits)})
        highest = self.starts + 255 * np.maximum(self.weights, 0).sum(axis=1)
        if highest.max() >> SUM_SHIFT > _INT16:
            raise ValueError(f"the weights of unit {highest.argmax()} are too large to be summed")
        fine, coarse = np.s_[:FINE_UNITS], np.s_[FINE_UNITS:]
        if self.weights[coarse, : COUNTS[2]].any():
            raise ValueError(f"from unit {FINE_UNITS} on, the first {COUNTS[2]} weights must be 0")
        if self.outputs[fine, PICTURE].any() or self.outputs[coarse, :PICTURE].any():
            raise ValueError(
                f"outputs must give the last score to the units from {FINE_UNITS} on, "
                "and the other scores to the rest"
            )

    def _numbers(self) -> bytes:
        return b"".join(getattr(self, name).tobytes() for name in _SHAPES_AND_RANGES)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._numbers() == other._numbers()

    def __hash__(self) -> int:
        return hash(self._numbers())

    def __repr__(self) -> str:
        return f"<Network of {UNITS} units>"

    @property
    def starts(self) -> np.ndarray:
        return starts_of(self.weights)

    def settings(self, breakpoints: np.ndarray) -> np.ndarray:
        """Packed with six float32 breakpoints, as `kernels.scores` lays them out."""
        levels = np.split(self.weights, np.cumsum(list(COUNTS.values()))[:-1], axis=1)
        words = [
            np.pad(level, ((0, 0), (0, -level.shape[1] % 4))).astype(np.int8).view(np.int32)
            for level in levels
        ]
        rest = _pairs(np.column_stack([self.thresholds, self.outputs]))
        rows = np.column_stack([*words, self.starts.astype(np.int32), rest])
        return np.concatenate([breakpoints.view(np.int32), _pairs(self.offsets), rows.ravel()])


def starts_of(weights: np.ndarray) -> np.ndarray:
    """What each sum starts from, so that no measures and no rounding make it negative."""
    return -255 * np.minimum(weights, 0).sum(axis=1) + (len(COUNTS) << SUM_SHIFT)


def _pairs(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.uint16).repeat(2, axis=-1).view(np.int32)


@functools.cache
def fitted_network() -> Network:
    """This release's weights, which a new classifier takes as its own."""
    return Network(**json.loads(Path(__file__).with_suffix(".json").read_bytes()))
