"""The outline and picture of each kind of object: from the first good, then averaged over all."""

import dataclasses

import numpy as np

from fastseg.imaging.filters import softened
from fastseg.imaging.kernels.outlines import CENTROID
from fastseg.imaging.morphology import filled, grown, thickness
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.pyramid import image_of, planes_of
from fastseg.imaging.regions import Components, reading_order
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import loose, ranges
from fastseg.inspection.parts.discovery import MAX_OBJECTS
from fastseg.inspection.parts.edges import SPACING, blur_of, faired, smoothed
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.columns import DISTANCE, SCALE
from fastseg.inspection.parts.kernels.judging import LIMITS
from fastseg.inspection.parts.limits import DEEPEST, Sample
from fastseg.inspection.parts.shapes import Shapes, thickness_of

_ALIKE = 0.25  # the distance in `loose.features` within which objects are of one shape
_MOST_PIXELS = 2**26  # of all the shapes' pictures
_LINT = 0.015  # of the objects' thickness: twice this is too thin to be part of one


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
        reading_order(
            found.gauges[:, CENTROID : CENTROID + 2], np.median(thickness_of(found.gauges))
        )
    )
    kinds, examples = _grouped(loose.features(*found[1:]))
    frame = softened(image_of(planes))
    while True:
        chosen = found.taken(examples)
        if pocketed:  # the ripples are the film's
            chosen.outlines.points[:] = faired(*chosen.outlines[:2])
        shapes = _shapes_of(chosen, frame, planes, blur, pocketed)
        states = loose.settled(shapes, planes, found, kinds, workers)
        # Of just two that differ much, neither can be called the flawed one. They are two shapes.
        exam = Examination(shapes, planes, kinds, states, workers, mask=objects)
        bends = np.maximum.reduceat(np.abs(exam.found[:, DISTANCE]), exam.outlines.starts[:-1])
        odd = bends > np.maximum(DEEPEST / 2 * shapes.thicknesses, 2 * blur)[kinds]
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
            softened(image_of(planes)),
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
