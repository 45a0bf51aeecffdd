"""Learning shapes and their limits from the objects of the goods."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastseg.imaging.kernels.outlines import CENTROID
from fastseg.imaging.morphology import filled, grown, thickness
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.regions import Components
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import loose, ranges
from fastseg.inspection.parts.background import planes_of
from fastseg.inspection.parts.discovery import MAX_OBJECTS
from fastseg.inspection.parts.edges import SPACING, blur_of, faired, smoothed
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.fitting import BEND, DISTANCE, SCALE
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
from fastseg.inspection.parts.shapes import Shapes, thickness_of
from fastseg.inspection.self_check import limit_above

_ALIKE = 0.25  # the distance in `loose.features` within which objects are of one shape
_MOST_PIXELS = 2**26  # of all the shapes' pictures
_LINT = 0.015  # of the objects' thickness: twice this is too thin to be part of one
_FOLDS = 5  # into which the objects are dealt, so that each is judged by the others

# The least limits, which one good object gets.
_NICK_FLOOR = 1.5, 0.01, 2.5  # pixels, or this share of the thickness, up to so many pixels
_SPECK_FLOOR, _PATCH_FLOOR, _COLOUR_FLOOR = 20.0, 10.0, 10.0  # grey levels
_SIZE_FLOOR, _UNSCALED_FLOOR = 0.04, 0.045  # with a layout to give the scale, and without
# A pocket's film shades what it covers, and makes its outline wave by this share of its thickness.
_FILM, _FILM_WAVES = 1.3, 0.035
_HEADROOM = 1.3
_DEEPEST = 0.2  # of the thickness: the most that the limits of an outline are widened to
# A good object that is so many times over a floor, and over the others, is taken for flawed.
_FLAWED, _UNUSUAL = np.array([2, 3, 2, 1.5, 4, 1.5, 2, 3, 2]), 3.0


class Sample(NamedTuple):
    """The objects of good image `number`, of which those that are `sound` are learnt from."""

    number: int
    exam: Examination
    sound: np.ndarray


def first_shapes(
    planes: np.ndarray, objects: np.ndarray, pocketed: bool, workers: int | None
) -> tuple[Shapes, np.ndarray, np.ndarray]:
    """A shape for each kind of object in a mask, and each object's kind and place."""
    # A glint may be as light as the background, but is too narrow for a hole.
    holes = filled(objects) & ~objects
    objects = (objects | holes) & ~(holes & grown(grown(holes, -1), 3))
    objects = _without_lint(objects)
    blobs = Components(objects)
    if blobs.count > MAX_OBJECTS:
        raise ValueError(
            f"found {blobs.count} objects in the good image: the limit is {MAX_OBJECTS}"
        )
    every, hole = np.ones(blobs.count, bool), loose.smallest_hole_in(blobs.table["size"].min())
    blur = blur_of(planes, Outlines.traced(objects, blobs, every, SPACING, hole), workers)
    found = loose.traced(planes, objects, blobs, every, blur, hole, workers)
    found = found.taken(
        loose.reading_order(
            found.gauges[:, CENTROID : CENTROID + 2], np.median(thickness_of(found.gauges))
        )
    )
    kinds, examples = _grouped(loose.features(*found[1:]))
    frame = ranges.smoothed_frame(planes)
    while True:
        chosen = found.taken(examples)
        if pocketed:  # the ripples are the film's
            chosen.outlines.points[:] = faired(*chosen.outlines[:2])
        shapes = _shapes_of(chosen, frame, planes, blur, pocketed)
        states = loose.settled(shapes, planes, found, kinds, workers)
        # Of just two that differ much, neither can be called the flawed one. They are two shapes.
        exam = Examination(shapes, planes, kinds, states, workers, mask=objects)
        bends = np.maximum.reduceat(np.abs(exam.found[:, DISTANCE]), exam.outlines.starts[:-1])
        odd = bends > np.maximum(_DEEPEST / 2 * shapes.thicknesses, 2 * blur)[kinds]
        odd = np.setdiff1d(np.flatnonzero(odd & (np.bincount(kinds) == 2)[kinds]), examples)
        if pocketed or not len(odd):
            return shapes, kinds, states[:, :3]
        kinds[odd], examples = len(examples) + np.arange(len(odd)), np.append(examples, odd)


def _without_lint(objects: np.ndarray) -> np.ndarray:
    """Dust and lint cling to an outline. The calipers will find its true corners again."""
    lint = min(round(_LINT * thickness(objects)), 8)
    blobs, pieces = Components(objects), Components(grown(grown(objects, -lint), lint))
    numbers, owners = blobs.painted(), np.zeros(pieces.count + 1, int)
    owners[pieces.painted()] = numbers
    # An object that would lose much has thin parts of its own, and stays as it is.
    main = pieces.table["size"] > 0.95 * blobs.table["size"][owners[1:] - 1]
    return (pieces.painted(main) > 0) | (objects & ~np.isin(numbers, owners[1:][main]))


def _grouped(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each object's group, and each group's most ordinary member."""
    kinds, examples = np.full(len(features), -1), list[int]()
    while len(left := np.flatnonzero(kinds < 0)):
        near = left[np.linalg.norm(features[left] - features[left[0]], axis=1) < _ALIKE]
        distances = np.linalg.norm(features[left] - np.median(features[near], axis=0), axis=1)
        kinds[left[distances <= max(_ALIKE, distances.min())]] = len(examples)
        examples.append(left[distances.argmin()])
    return kinds, np.array(examples)


def _shapes_of(
    found: loose.Traced, frame: np.ndarray, planes: np.ndarray, blur: float, pocketed: bool
) -> Shapes:
    outlines, centres = found.outlines, found.gauges[:, CENTROID : CENTROID + 2]
    points = outlines.points - centres[outlines.owners]
    size = tuple(2 * (1.1 * np.abs(points).max(axis=0) + 3).astype(int) + 1)
    if len(centres) * size[0] * size[1] > _MOST_PIXELS:
        raise ValueError(
            f"the {len(centres)} kinds of object are over the limit of {_MOST_PIXELS:,} pixels"
        )
    typical = np.array(
        [ranges.picture_of(frame, np.array([*centre, 0, 1]), size) for centre in centres]
    )
    inside, outside = np.rint(_side_colours(planes, outlines, blur))
    loops, owners = outlines.loops()
    slack, limits = np.zeros_like(points), np.ones((len(centres), LIMITS))
    return Shapes(
        points.round(3),
        loops,
        owners,
        inside,
        outside,
        slack,
        typical,
        typical,
        typical,
        limits,
        blur,
        pocketed,
    )


def _side_colours(planes: np.ndarray, outlines: Outlines, blur: float) -> np.ndarray:
    """Inside and outside each point, at the distances where they differ most."""
    normals = outlines.normals() * blur
    rows, columns = np.moveaxis(
        outlines.points + normals * np.array([2, 4, -1, -2, -3])[:, None, None], 2, 0
    )
    colours = np.stack([ranges.nearest(plane, rows, columns) for plane in planes], axis=2).astype(
        float
    )
    colours = np.array(
        [smoothed(smoothed(side, outlines.links), outlines.links) for side in colours]
    )
    contrasts = np.abs(colours[2:, None] - colours[:2]).sum(axis=3).reshape(6, -1)
    inside, outside = np.divmod(contrasts.argmax(axis=0), 2)
    return colours[[inside + 2, outside], np.arange(len(inside))]


def averaged(shapes: Shapes, goods: Goods, samples: list[Sample]) -> Shapes:
    """The shapes with the middling outline, size and colours of the sound objects."""
    members: list[list[tuple[np.ndarray, float]]] = [[] for _ in range(len(shapes))]
    pictures, sides = (
        np.zeros(shapes.typical.shape, np.float32),
        np.zeros((2, *shapes.inside.shape)),
    )
    for number, exam, sound in samples:
        planes = planes_of(goods[number])
        frame, colours = (
            ranges.smoothed_frame(planes),
            _side_colours(planes, exam.outlines, shapes.blur),
        )
        for k in np.flatnonzero(sound):
            kind, state, own = (
                exam.kinds[k],
                exam.states[k],
                slice(*exam.outlines.starts[k : k + 2]),
            )
            members[kind].append(
                (exam.found[own, DISTANCE] / state[SCALE], state[SCALE] / exam.scales[k])
            )
            pictures[kind] += ranges.levelled(
                ranges.picture_of(frame, state, pictures.shape[1:3]), state
            )
            sides[:, exam.indices[own]] += ranges.levelled(colours[:, own].astype(np.uint8), state)
    points, typical, normals = (
        shapes.points.copy(),
        shapes.typical.copy(),
        shapes.outlines.normals(),
    )
    colours = np.array([shapes.inside, shapes.outside])
    for kind, group in enumerate(members):
        if len(group) > 1:
            own, (moves, scales) = (
                slice(*shapes.outlines.starts[kind : kind + 2]),
                zip(*group, strict=True),
            )
            moves = smoothed(np.median(moves, axis=0), shapes.outlines.links[own])
            scale = np.clip(np.median(scales), 0.9, 1.1)
            points[own] = (points[own] + normals[own] * moves[:, None]) * scale
            typical[kind], colours[:, own] = (
                np.rint(pictures[kind] / len(group)),
                np.rint(sides[:, own] / len(group)),
            )
    if shapes.pocketed:
        points = faired(points, shapes.outlines.links)
    return dataclasses.replace(
        shapes, points=points.round(3), typical=typical, inside=colours[0], outside=colours[1]
    )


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
        for k, seen in ranges.object_ranges(shapes, planes_of(goods[number]), exam, sound):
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
                bounds[kind, :DARK], _DEEPEST / 3 * shapes.thicknesses[kind]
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
        limits[kind] = [
            limit_above(column, floor, _HEADROOM)
            for column, floor in zip(own.T, floors, strict=True)
        ]
        # With no layout to give the scale, the camera's distance adds to the objects' own spread.
        if not scaled:
            limits[kind, SIZE] = floors[SIZE] + limit_above(own[:, SIZE], 0, _HEADROOM)
    # However ragged the goods, a bite out of an object never passes.
    widest = np.maximum(_DEEPEST * shapes.thicknesses[:, None], shapes.limits[:, :DARK])
    limits[:, :DARK] = np.minimum(limits[:, :DARK], widest)
    return dataclasses.replace(shapes, limits=limits)


def _sound_rows(samples: list[Sample], errors: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    sound = np.concatenate([sample.sound for sample in samples])
    return np.concatenate([sample.exam.kinds for sample in samples])[sound], np.concatenate(errors)[
        sound
    ]
