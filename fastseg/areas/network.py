"""The weights that turn the measures of `scale="auto"` into v and e."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastseg.areas.kernels.scores import COUNTS, SUM_SHIFT


class Network(NamedTuple):
    """Whole numbers, as the kernel uses them. scripts/fit_network.py fits them.

    A unit is the excess of its weighted sum of the measures over its threshold. A score is its
    offset, plus each unit times its output in 65,536ths.
    """

    weights: np.ndarray  # (units, measures), from the finest level to the coarsest
    thresholds: np.ndarray  # (units,)
    outputs: np.ndarray  # (units, scores)
    offsets: np.ndarray  # (scores,)

    @property
    def starts(self) -> np.ndarray:
        """What each sum starts from, so that no measures and no rounding make it negative."""
        return -255 * np.minimum(self.weights, 0).sum(axis=1) + (len(COUNTS) << SUM_SHIFT)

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


def _pairs(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.uint16).repeat(2, axis=-1).view(np.int32)


@functools.cache
def fitted_network() -> Network:
    fields = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return Network(**{name: np.array(values) for name, values in fields.items()})
