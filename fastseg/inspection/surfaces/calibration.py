"""Setting each cue's scale from goods that are judged by a model of the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels.heat import CRACK, CUES, FILTER, NOVELTY, TEMPLATE
from fastseg.inspection.surfaces.level import (
    RINGS,
    SIDES,
    Cues,
    Level,
    cues_of,
    heat_of,
    overall_heat,
    sides,
)
from fastseg.inspection.surfaces.patches import patch_heat

# For each cue: log odds; steps of a feature; spreads; and depth, as a share of the level.
_LEAST_LIMITS = np.array([6.0, 8.0, 3.0, 0.03])
_WEIGHTS = np.array([1.0, 0.6, 0.6, 0.5])  # the filters raise the fewest false alarms
_POWER = 8  # of a mean that follows the peaks
_HIGHEST_SHARE = 0.15  # of the goods: their scores show how long a cue's tail is
_MOST_MEASURED = 40
_CRACK_LEVELS = 3  # a wider dark line is mostly a shadow or an outline, and is left to the filters
_MUTE = 1e9
# A small flaw on the very edge hides a side of its outline, and gives only this share of a cue.
_IN_VIEW = {FILTER: (0.8, 0.7), NOVELTY: (0.89, 0.8)}  # on an edge, and in a corner

LeftOut = Callable[[int], tuple[Cutout, list[Level]]]  # a good, and the levels that never saw it


class Scales(NamedTuple):
    allowances: np.ndarray
    baselines: np.ndarray
    limits: np.ndarray


NO_SCALES = Scales(np.ones((CUES, SIDES, SIDES)), np.zeros(CUES), np.ones(CUES))


class _Good(NamedTuple):
    number: int
    cutout: Cutout
    levels: list[Level]
    cues: list[Cues]


class _Survey(NamedTuple):
    """One good's cues on one level, by ring of the border."""

    medians: np.ndarray
    powers: np.ndarray
    counts: np.ndarray
    peaks: np.ndarray


class Calibration(NamedTuple):
    """Each level's scales, and under them each good's highest, patch and overall heat."""

    scales: list[Scales]
    scores: np.ndarray
    patches: np.ndarray
    overall: np.ndarray


def calibrate(left_out: LeftOut, count: int, workers: int | None) -> Calibration:
    """Cues are measured afresh for each step, so that memory doesn't grow with the goods."""

    def each(numbers: Iterable[int]) -> Iterator[_Good]:
        for number in numbers:
            cutout, levels = left_out(number)
            yield _Good(number, cutout, levels, cues_of(levels, cutout, workers))

    measured = np.unique(np.linspace(0, count - 1, _MOST_MEASURED).round().astype(int)).tolist()
    surveys = [[_survey(own) for own in good.cues] for good in each(measured)]
    fitted = [_scales(*level) for level in enumerate(zip(*surveys, strict=True))]

    def scales(factors: np.ndarray, without: int = -1) -> list[Scales]:
        return [
            Scales(
                others[measured.index(without)] if without in measured else whole.allowances,
                whole.baselines,
                np.minimum(whole.limits * factors, _MUTE),
            )
            for whole, others in fitted
        ]

    def heat(good: _Good, factors: np.ndarray) -> np.ndarray:
        number, _, levels, cues = good
        pairs = zip(levels, scales(factors, number), strict=True)
        return heat_of([replace(level, **own._asdict()) for level, own in pairs], cues, workers)

    alone = np.where(np.eye(CUES), 1, _MUTE)
    by_cue = np.sort([[heat(good, one).max() for one in alone] for good in each(measured)], 0)
    highest = by_cue[-round(max(_HIGHEST_SHARE * len(measured), 1)) :].mean(axis=0)
    factors = np.maximum(highest, 1) / _WEIGHTS
    heats = ((heat(good, factors), good.cutout) for good in each(range(count)))
    figures = [(own.max(), patch_heat(own, cutout), overall_heat(own)) for own, cutout in heats]
    return Calibration(scales(factors), *np.array(figures, float).T)


def _survey(cues: Cues) -> _Survey:
    rows, columns = cues.grid
    inside = np.broadcast_to(cues.weights[:, :columns], cues.grid)
    values = np.maximum(cues.pooled(0, rows)[..., :columns], 0) * inside
    step = max(1, round((np.count_nonzero(inside) / 2000) ** 0.5))
    sample = values[:, ::step, ::step][:, inside[::step, ::step] > 0]
    medians = np.median(sample, axis=1) if sample.size else np.zeros(CUES)
    powers = values
    for _ in range(_POWER.bit_length() - 1):
        powers = powers * powers
    return _Survey(
        medians,
        _by_ring(powers, np.add),
        _by_ring(inside[None], np.add),
        _by_ring(values, np.maximum),
    )


def _by_ring(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
    (rows, tops), (columns, lefts) = (
        np.unique(sides(n), return_index=True) for n in values.shape[1:]
    )
    out = np.zeros((len(values), SIDES, SIDES))
    out[:, rows[:, None], columns] = combine.reduceat(combine.reduceat(values, lefts, 2), tops, 1)
    return out


def _scales(number: int, surveys: Sequence[_Survey]) -> tuple[Scales, list[np.ndarray]]:
    """A level's scales, and the allowances without each good."""
    medians, powers, counts, peaks = (np.array(field) for field in zip(*surveys, strict=True))
    total, cells = powers.sum(axis=0), counts.sum(axis=0)
    others = [
        _allowances(number, total - own, cells - count)
        for own, count in zip(powers, counts, strict=True)
    ]
    baselines = np.median(medians, axis=0)
    usual = np.median((peaks / others).max(axis=(2, 3)), axis=0)
    limits = np.maximum(usual - baselines, _LEAST_LIMITS)
    if number >= _CRACK_LEVELS:
        limits[CRACK] = _MUTE
    return Scales(_allowances(number, total, cells), baselines, limits), others


def _allowances(number: int, powers: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How much higher each cue runs at the border, where a cell has fewer neighbours to go by."""
    means = (np.maximum(powers, 0) / np.maximum(counts, 1)) ** (1 / _POWER)
    means = np.maximum(means, np.maximum(means[:, RINGS, None], means[:, :, RINGS, None]))
    middle = means[:, RINGS, RINGS, None, None]
    allowances = np.where(middle > 0, means / np.maximum(middle, 1e-9), 1).clip(1, 10)
    allowances[TEMPLATE] = 1
    if number == 0:
        outer = np.isin(np.arange(SIDES), (0, SIDES - 1)).astype(int)
        for cue, shares in _IN_VIEW.items():
            allowances[cue] *= np.take((1, *shares), outer[:, None] + outer)
    return allowances
