"""Labelling window features by the nearest centre.

Less the part that is the same for every centre, a squared distance is linear in the features. For
whole grey levels it is scaled into integers whose low bits hold the label, so that each centre
costs a paired multiplication and a minimum.
"""

import functools
import operator
from collections.abc import Iterator

import numpy as np

from fastseg.jit.tracing import Memory, Span, Variable, count, index, when
from fastseg.jit.vectors import (
    Vec,
    constant,
    maximum,
    minimum,
    multiply_add,
    pair_products,
    total,
    where,
)

USE_MEDIAN, _CLASSES, _DETAIL_LIMIT, _REJECT_DISTANCE, _LABEL_BITS, _FIRST_RECORD = range(6)
# A centre's record. Each pair of constants is for pixels judged without DMGL, and with it.
_RECORD = np.dtype(
    [
        ("levels", "f4", 3),
        ("factors", "f4", 4),
        ("constants", "f4", 2),
        ("whole_factors", "i2", 4),
        ("whole_constants", "i4", 2),
    ]
)


def settings_for(
    centres: np.ndarray,
    dmgl_weight: float,
    median: bool,
    detail_limit: float,
    reject_distance: float,
) -> np.ndarray:
    """The kernels' settings. A negative `reject_distance` rejects nothing."""
    classes, dims = centres.shape
    weights = np.append(np.full(dims - 1, 1 / (dims - 1)), dmgl_weight**2)
    factors, squares = -2 * weights * centres, weights * centres**2
    constants = np.column_stack([squares[:, :-1].sum(axis=1), squares.sum(axis=1)])
    records = np.zeros(classes, _RECORD)
    records["levels"][:, : dims - 1], records["factors"][:, :dims] = centres[:, :-1], factors
    records["constants"] = constants

    # Only differences between centres matter, and dropping their mean frees bits for precision.
    factors, constants = factors - factors.mean(axis=0), constants - constants.mean(axis=0)
    bits = classes.bit_length()
    highest = 255 * np.abs(factors).sum(axis=1).max() + np.abs(constants).max() + 1
    # The features take 7 of the label's bits at most, to stay in int16, and the factors the rest.
    spare = 2 ** max(bits - 7, 0)
    scale = min(32_000 / spare / (np.abs(factors).max() + 1e-9), 2.0 ** (30 - bits) / highest)
    whole = np.rint(factors * scale)
    # Make up for the factors' rounding at each centre, where its pixels lie.
    drift = (factors * scale - whole) * centres
    constants = constants * scale + np.column_stack([drift[:, :-1].sum(axis=1), drift.sum(axis=1)])
    records["whole_factors"][:, :dims] = whole * spare
    records["whole_constants"] = np.rint(constants) * 2**bits + np.arange(1, classes + 1)[:, None]
    head = np.array(
        [median, classes, min(detail_limit, 255), min(reject_distance, 255), bits], "f4"
    )
    return np.concatenate([head, records.view(np.float32)])


class Labeller:
    """Reads the settings once for a whole row."""

    def __init__(self, settings: Memory) -> None:
        self._settings, self._classes = settings, settings[_CLASSES].to(np.int64)
        self._detail_limit, self._reject = settings[_DETAIL_LIMIT], settings[_REJECT_DISTANCE]
        self._bits = settings[_LABEL_BITS].to(np.int32)

    def label(self, own: list[Vec], mgl: list[Vec], dmgl: Vec) -> Vec:
        """The nearest centre's class. Detail that the window smoothed goes by its own level."""
        pairs = list(zip(own, mgl, strict=True))
        gap = functools.reduce(maximum, (maximum(a, b) - minimum(a, b) for a, b in pairs))
        detail = gap > self._detail_limit.to(gap.dtype)
        levels = [where(detail, a, b) for a, b in pairs]
        search = self._by_floats if gap.dtype.kind == "f" else self._by_integers
        best = Variable(search([*levels, where(detail, 0, dmgl)], detail))
        with when(self._reject >= 0):
            least = Variable(constant(np.inf, np.float32).spread(gap.lanes))
            for _, (centre,) in self._records("levels"):
                gaps = [level.to(np.float32) - centre[c] for c, level in enumerate(levels)]
                least.value = minimum(total(x * x for x in gaps), least.value)
            # An outline blends two classes, so it may lie further off by the contrast around it.
            allowed = maximum(dmgl, gap).to(np.float32) + self._reject
            best.value = where(least.value > allowed * allowed * len(own), 0, best.value)
        return best.value

    def _records(self, *names: str) -> Iterator[tuple[Vec, list[Memory]]]:
        assert _RECORD.fields
        fields = [_RECORD.fields[name][:2] for name in names]
        for k in count(0, self._classes):
            start = 4 * _FIRST_RECORD + k * _RECORD.itemsize
            yield (
                k,
                [self._settings.flat(kind.base, kind.shape[0], start + at) for kind, at in fields],
            )

    def _by_floats(self, features: list[Vec], detail: Vec) -> Vec:
        least = Variable(constant(np.inf, np.float32).spread(detail.lanes))
        best = Variable(constant(0, np.uint8).spread(detail.lanes))
        for k, (factors, constants) in self._records("factors", "constants"):
            score = where(detail, constants[0], constants[1])
            for place, feature in enumerate(features):
                score = multiply_add(feature, factors[place], score)
            best.value = where(score < least.value, k.to(np.uint8) + 1, best.value)
            least.value = minimum(score, least.value)
        return best.value

    def _by_integers(self, features: list[Vec], detail: Vec) -> Vec:
        # Pixels go in four phases, by their place in a 32-bit word, so none has to cross lanes.
        unit, lanes = (
            constant(1, np.int16) << minimum(self._bits, 7).to(np.int16),
            detail.lanes // 4,
        )
        words = [feature.view(np.uint32) for feature in features]
        flags = where(detail, constant(0x80, np.uint8), 0).view(np.int32)
        phases = []
        for phase in range(4):
            pairs = [
                _byte_pair(words[k], words[k + 1], phase) * unit for k in range(0, len(words), 2)
            ]
            least = Variable(constant(2**31 - 1, np.int32).spread(lanes))
            phases.append((pairs, flags << 24 - 8 * phase < 0, least))
        for _, (factors, constants) in self._records("whole_factors", "whole_constants"):
            for pairs, plain, least in phases:
                score = where(plain, constants[0], constants[1])
                for k, pair in enumerate(pairs):
                    both = factors[Span(index(2 * k), 2)].view(np.int32).spread(lanes)
                    score += pair_products(pair, both.view(np.int16))
                least.value = minimum(score, least.value)
        mask = (constant(1, np.int32) << self._bits) - 1
        labels = ((least.value & mask) << 8 * phase for phase, (*_, least) in enumerate(phases))
        return functools.reduce(operator.or_, labels).view(np.uint8)


def _byte_pair(first: Vec, second: Vec, phase: int) -> Vec:
    """One byte from each word of two vectors, side by side as int16."""
    return (first >> 8 * phase & 0xFF | (second >> 8 * phase & 0xFF) << 16).view(np.int16)
