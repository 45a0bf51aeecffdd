"""Labelling window features by the nearest centre.

Less the part that is the same for every centre, a squared distance is linear in the features. For
whole grey levels it is scaled into integers whose low bits hold the label, so that each centre
costs a paired multiplication and a minimum. A processor that permutes bytes looks the same answers
up for grey.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastseg.core.kernels.rows import Results, Step
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of, when
from fastseg.jit.vectors import (
    PERMUTES_BYTES,
    Vec,
    constant,
    joined,
    look_up,
    maximum,
    minimum,
    multiply_add,
    pair_products,
    total,
    where,
    widened,
)

USE_MEDIAN, _CLASSES, _DETAIL_LIMIT, _REJECT_DISTANCE, _LABEL_BITS, _PIECES, _BASE = range(7)
_FIRST_RECORD = _BASE + 1
_FEATURE_SHIFT = 7  # the label bits that a feature can make room for in int16; factors do the rest
_HELD_TABLES = 4  # in registers: most grey models need no more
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

    # Only differences between centres matter, so one scores 0 for free. A middle one needs the
    # fewest bits.
    base = np.abs(factors[:, None] - factors).max(axis=(1, 2)).argmin()
    factors, constants = factors - factors[base], constants - constants[base]
    bits = classes.bit_length()
    highest = 255 * np.abs(factors).sum(axis=1).max() + np.abs(constants).max() + 1
    spare = 2 ** max(bits - _FEATURE_SHIFT, 0)
    scale = min(32_000 / spare / (np.abs(factors).max() + 1e-9), 2.0 ** (30 - bits) / highest)
    whole = np.rint(factors * scale)
    # Make up for the factors' rounding at each centre, where its pixels lie.
    drift = (factors * scale - whole) * centres
    constants = constants * scale + np.column_stack([drift[:, :-1].sum(axis=1), drift.sum(axis=1)])
    records["whole_factors"][:, :dims] = whole * spare
    records["whole_constants"] = np.rint(constants) * 2**bits + np.arange(1, classes + 1)[:, None]
    tables = np.zeros((0, 256), np.uint8)
    if dims == 2 and PERMUTES_BYTES:
        tables = _grey_tables(records, 2 ** min(bits, _FEATURE_SHIFT))
    limits = min(detail_limit, 255), min(reject_distance, 255)
    head = np.array([median, classes, *limits, bits, len(tables) // 2, base], np.float32)
    return np.concatenate([head, records.view(np.float32), tables.ravel().view(np.float32)])


def _grey_tables(records: np.ndarray, unit: int) -> np.ndarray:
    """The integer scores' verdicts, as tables by grey level.

    First come the labels for detail and for no DMGL. Each further pair holds a DMGL, and the label
    above it. A score is linear in DMGL, so the next label is that of the first line to cross.
    """
    levels = np.arange(256)
    by_level, slopes = records["whole_factors"][:, :2].T.astype(np.int64) * unit
    plain, scores = records["whole_constants"].T[..., None] + by_level[:, None] * levels
    best = scores.argmin(axis=0)
    tables = [plain.argmin(axis=0) + 1, best + 1]
    while True:
        closing = slopes[best] - slopes[:, None]
        crossings = np.where(closing > 0, (scores - scores[best, levels]) // closing.clip(1), 255)
        last = crossings.min(axis=0).clip(max=255)
        if len(tables) >= _HELD_TABLES and (last >= 255 - levels).all():  # no maximum passes 255
            return np.array(tables, np.uint8)
        best = (scores + slopes[:, None] * (last + 1)).argmin(axis=0)
        tables += [last, best + 1]


def _flags_of(x: Span) -> Span:
    """The bytes for a bit of each pixel at `x`, which are quicker to store than a whole vector."""
    return Span((x.start + x.lanes - 1) // x.lanes * (x.lanes // 8), x.lanes // 8)


class Labeller:
    """Labels a row in a sweep of its own: fused with the features, each step waits for the last."""

    def __init__(self, step: Step, settings: Memory, channels: int, dtype: str) -> None:
        self._step, self._settings = step, settings
        self._dmgl, *self._levels, self._contrasts = (
            step.rows(1, dtype)(0) for _ in range(channels + 2)
        )
        self._details = step.rows(1, np.uint8)(0)
        self._classes, self._pieces, self._base = (
            settings[k].to(np.int64) for k in (_CLASSES, _PIECES, _BASE)
        )
        self._bits = settings[_LABEL_BITS].to(np.int32)
        self._detail_limit = settings[_DETAIL_LIMIT].to(dtype)
        self._reject = settings[_REJECT_DISTANCE]
        self._held: list[list[Vec]] = []

    def keep(self, x: Span, own: list[Vec], mgl: list[Vec], dmgl: Vec) -> None:
        """Note the features at `x`. Detail that the window smoothed goes by its own level."""
        pairs = list(zip(own, mgl, strict=True))
        gap = functools.reduce(maximum, (maximum(a, b) - minimum(a, b) for a, b in pairs))
        detail = gap > self._detail_limit
        self._dmgl[x], self._details[_flags_of(x)] = where(detail, 0, dmgl), detail.packed()
        for row, (a, b) in zip(self._levels, pairs, strict=True):
            row[x] = where(detail, a, b)
        with when(self._reject >= 0):
            self._contrasts[x] = maximum(dmgl, gap)

    def labels(self) -> Results:
        """The nearest centre's class, along the row."""
        with when(self._step.complete):
            if len(self._levels) == 1 and PERMUTES_BYTES and self._dmgl.dtype == np.uint8:
                self._held = [self._table(number) for number in range(_HELD_TABLES)]
            for x in self._step.results(lanes_of(np.uint8)):
                self._step.prefetch(x, len(self._levels))
                yield x, [self._label(x)]

    def _label(self, x: Span) -> Vec:
        levels, detail = [row[x] for row in self._levels], self._details[_flags_of(x)].unpacked()
        if self._dmgl.dtype.kind == "f":
            search = self._by_floats
        else:
            search = self._by_tables if self._held else self._by_integers
        best = Variable(search([*levels, self._dmgl[x]], detail))
        with when(self._reject >= 0):
            least = Variable(constant(np.inf, np.float32).spread(x.lanes))
            for _, (centre,) in self._records("levels"):
                gaps = [level.to(np.float32) - centre[c] for c, level in enumerate(levels)]
                least.value = minimum(total(x * x for x in gaps), least.value)
            # An outline blends two classes, so it may lie further off by the contrast around it.
            allowed = self._contrasts[x].to(np.float32) + self._reject
            best.value = where(least.value > allowed * allowed * len(levels), 0, best.value)
        return best.value

    def _table(self, number: Any) -> list[Vec]:
        start = 4 * _FIRST_RECORD + self._classes * _RECORD.itemsize
        row = self._settings.flat(np.uint8, 256, start + 256 * number)
        return [row[Span(index(k), 64)] for k in range(0, 256, 64)]

    def _by_tables(self, features: list[Vec], detail: Vec) -> Vec:
        level, dmgl = features
        plain, flat, limit, above = (look_up(table, level) for table in self._held)
        best = Variable(where(dmgl > limit, above, where(detail, plain, flat)))
        for number in count(_HELD_TABLES, 2 * self._pieces, 2):
            limit, above = (look_up(self._table(number + k), level) for k in (0, 1))
            best.value = where(dmgl > limit, above, best.value)
        return best.value

    def _records(self, *names: str, but_base: bool = False) -> Iterator[tuple[Vec, list[Memory]]]:
        assert _RECORD.fields
        fields = [_RECORD.fields[name][:2] for name in names]
        for place in count(0, self._classes - but_base):
            k = place + (place >= self._base).to(np.int64) if but_base else place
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
        shift, lanes = minimum(self._bits, _FEATURE_SHIFT).to(np.uint16), detail.lanes
        side_by_side = [pixel + side * lanes for pixel in range(lanes) for side in (0, 1)]
        quarters = [side_by_side[k : k + lanes // 2] for k in range(0, 2 * lanes, lanes // 2)]
        pairs = [
            joined([widened(first, second, quarter, shift) for quarter in quarters]).view(np.int16)
            for first, second in zip(features[::2], features[1::2], strict=True)
        ]
        least = Variable((self._base + 1).to(np.int32).spread(lanes))
        records = self._records("whole_factors", "whole_constants", but_base=True)
        for _, (factors, constants) in records:
            score = where(detail, constants[0], constants[1])
            for k, pair in enumerate(pairs):
                both = factors[Span(index(2 * k), 2)].view(np.int32).spread(lanes)
                score += pair_products(pair, both.view(np.int16))
            least.value = minimum(score, least.value)
        labels = least.value.view(np.uint8).pick(range(0, 4 * lanes, 4))
        return labels & ((constant(1, np.int32) << self._bits) - 1).to(np.uint8)
