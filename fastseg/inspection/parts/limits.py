"""Learning each shape's ranges and limits, by judging each good object by the others."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import ranges
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.columns import BEND
from fastseg.inspection.parts.kernels.judging import (
    BURR,
    COLOUR,
    DARK,
    INSET,
    LIGHT,
    LIMITS,
    NICK,
    PATCH,
    SHAPE,
    SIZE,
    TINT,
)
from fastseg.inspection.parts.shapes import Shapes
from fastseg.inspection.self_check import limit_above

_FOLDS = 5  # into which the objects are dealt, so that each is judged by the others

# The least limits, which one good object gets.
_NICK_FLOOR = 1.5, 0.01, 2.5  # pixels, or this share of the thickness, up to so many pixels
_SPECK_FLOOR, _PATCH_FLOOR, _COLOUR_FLOOR = 20.0, 10.0, 10.0  # grey levels
_SIZE_FLOOR, _UNSCALED_FLOOR = 0.04, 0.045  # with a layout to give the scale, and without
# A pocket's film shades what it covers, and makes its outline wave by this share of its thickness.
_FILM, _FILM_WAVES = 1.3, 0.035
_HEADROOM = 1.3
DEEPEST = 0.2  # of the thickness: the most that the limits of an outline are widened to
# A good object that is so many times over a floor, and over the others, is taken for flawed.
_FLAWED, _UNUSUAL = np.array([2, 3, 2, 1.5, 4, 1.5, 2, 3, 2]), 3.0


class Sample(NamedTuple):
    """The objects of good image `number`, of which those that are `sound` are learnt from."""

    number: int
    exam: Examination
    sound: np.ndarray


def _numbered(samples: list[Sample], count: int) -> Iterator[tuple[Sample, np.ndarray]]:
    """Each sample, with its objects' folds. Those of one kind take turns."""
    dealt = np.zeros(count, int)
    for sample in samples:
        folds = np.zeros(len(sample.sound), int)
        for k in np.flatnonzero(sample.sound):
            folds[k] = dealt[sample.exam.kinds[k]] % _FOLDS
            dealt[sample.exam.kinds[k]] += 1
        yield sample, folds


def with_ranges(
    shapes: Shapes, goods: Goods, samples: list[Sample], scaled: bool, workers: int | None
) -> tuple[Shapes, list[np.ndarray], list[np.ndarray]]:
    """The shapes with the sound objects' ranges and the least limits; for each sample, its objects'
    errors against the ranges of the others; and which of them look flawed.

    `scaled` says that a card or the other objects give an object's scale.
    """
    count = min(_FOLDS, sum(int(sample.sound.sum()) for sample in samples))
    low = np.full((count, *shapes.typical.shape), 255, np.uint8)
    high = np.zeros_like(low)
    for (number, exam, sound), folds in _numbered(samples, len(shapes)):
        for k, seen in ranges.object_ranges(
            shapes, planes_of(goods[number]), exam, sound, as_taught=len(samples) == 1
        ):
            at = folds[k], exam.kinds[k]
            low[at], high[at] = np.minimum(low[at], seen[0]), np.maximum(high[at], seen[1])

    def learnt_from(kept: np.ndarray, roaming: np.ndarray | None) -> Shapes:
        ends = low[kept].min(axis=0, initial=255), high[kept].max(axis=0, initial=0)
        darkest, lightest = ranges.envelope(shapes, *ends, roaming)
        return dataclasses.replace(shapes, darkest=darkest, lightest=lightest)

    def left_out(roaming: np.ndarray) -> list[np.ndarray]:
        errors = [np.zeros((len(sample.sound), LIMITS)) for sample in samples]
        for fold in range(count):
            others = learnt_from(np.arange(count) != fold, roaming)
            for error, ((number, exam, sound), folds) in zip(
                errors, _numbered(samples, len(shapes)), strict=True
            ):
                if (own := sound & (folds == fold)).any():
                    error[own] = exam.errors(
                        others, planes_of(goods[number]), shapes.limits, workers
                    )[0][own]
        return errors

    # Marks that most goods have, each in a place of its own, may turn up anywhere. So may glare.
    roaming, every = np.zeros((len(shapes), 2)), np.ones(count, bool)
    floors, errors = _floors(learnt_from(np.arange(count) == 0, None), scaled), left_out(roaming)
    kinds, table = _sound_rows(samples, errors)
    for kind in np.unique(kinds):
        marks = table[kinds == kind][:, [DARK, LIGHT]]
        common = np.quantile(marks, 0.5, axis=0, method="lower") > floors[kind, DARK] / 2
        roaming[kind] = 2 * marks.max(axis=0) * common
    if shapes.pocketed:
        roaming[:, 1] = np.maximum(
            roaming[:, 1], ranges.glare(shapes, low.min(axis=0), high.max(axis=0))
        )
    shapes_learnt = dataclasses.replace(learnt_from(every, roaming), limits=floors)
    return (
        shapes_learnt,
        left_out(roaming) if roaming.any() else errors,
        _flawed(shapes_learnt, samples, errors),
    )


def _floors(shapes: Shapes, scaled: bool) -> np.ndarray:
    """A rough surface differs from piece to piece about as it does from place to place."""
    floors = np.empty_like(shapes.limits)
    for kind, floor in enumerate(floors):
        body = shapes.body(kind, -INSET * shapes.blur)
        spans = (shapes.lightest[kind][body] - shapes.darkest[kind][body]).max(axis=1)
        roughness = np.median(spans) if len(spans) else 0
        floor[[DARK, LIGHT, TINT]] = max(_SPECK_FLOOR, 0.75 * _SPECK_FLOOR + 0.5 * roughness)
        floor[PATCH] = max(_PATCH_FLOOR, 0.3 * roughness)
    least, share, most = _NICK_FLOOR
    nicks = np.maximum(least * shapes.blur, share * shapes.thicknesses)
    floors[:, NICK] = floors[:, BURR] = nicks.clip(least, max(most, shapes.blur))
    floors[:, SHAPE], floors[:, COLOUR] = shapes.table[:, BEND], _COLOUR_FLOOR
    floors[:, SIZE] = _SIZE_FLOOR if scaled else _UNSCALED_FLOOR
    if shapes.pocketed:
        floors[:, DARK:SIZE] *= _FILM
        wavy = np.minimum(_FILM_WAVES * shapes.thicknesses, 3 * shapes.blur)
        floors[:, :DARK] = np.maximum(floors[:, :DARK], wavy[:, None] * (1, 1, 2))
    return floors


def _flawed(shapes: Shapes, samples: list[Sample], errors: list[np.ndarray]) -> list[np.ndarray]:
    """For each sample, the objects that stand out from the rest of their kind."""
    kinds, table = _sound_rows(samples, errors)
    floors, bounds = shapes.limits, np.full_like(shapes.limits, np.inf)
    for kind in np.flatnonzero(np.bincount(kinds) > 1):
        own = table[kinds == kind]
        usual = np.quantile(own, 0.6, axis=0, method="lower") * (1 + 2 / (len(own) - 1))
        bounds[kind] = np.maximum(_FLAWED * floors[kind], _UNUSUAL * usual)
        if len(own) == 2:  # one is the other's pattern, so its own errors say nothing
            bounds[kind, :DARK] = np.maximum(
                bounds[kind, :DARK], DEEPEST / 3 * shapes.thicknesses[kind]
            )
    return [
        (error > bounds[sample.exam.kinds]).any(axis=1)
        for sample, error in zip(samples, errors, strict=True)
    ]


def with_limits(
    shapes: Shapes, samples: list[Sample], errors: list[np.ndarray], scaled: bool
) -> Shapes:
    """The least limits, raised so that each sound object clears them when it is left out."""
    kinds, table = _sound_rows(samples, errors)
    limits = shapes.limits.copy()
    for kind, floors in enumerate(shapes.limits):
        own = table[kinds == kind]
        # Each object has drawn the middling outline towards its own.
        own[:, [NICK, BURR, SHAPE, SIZE]] *= len(own) / max(len(own) - 1, 1)
        # The ranges now take in the odd one too, so its colours need little headroom on top.
        if (own[:, DARK:SIZE] > floors[DARK:SIZE]).any():
            own[:, DARK:SIZE] /= 1 + 4 / len(own) ** 2
        limits[kind] = [
            limit_above(column, floor, _HEADROOM)
            for column, floor in zip(own.T, floors, strict=True)
        ]
        # With no layout to give the scale, the camera's distance adds to the objects' own spread.
        if not scaled:
            limits[kind, SIZE] = floors[SIZE] + limit_above(own[:, SIZE], 0, _HEADROOM)
    # However ragged the goods, a bite out of an object never passes.
    widest = np.maximum(DEEPEST * shapes.thicknesses[:, None], shapes.limits[:, :DARK])
    limits[:, :DARK] = np.minimum(limits[:, :DARK], widest)
    return dataclasses.replace(shapes, limits=limits)


def _sound_rows(samples: list[Sample], errors: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    sound = np.concatenate([sample.sound for sample in samples])
    return np.concatenate([sample.exam.kinds for sample in samples])[sound], np.concatenate(errors)[
        sound
    ]
