"""Teaching a part inspector from good parts."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastseg.clustering.fitting import fit_segmenter
from fastseg.clustering.segmenter import Segmenter
from fastseg.core.arguments import real_array
from fastseg.core.frames import as_mask, teaching_frames
from fastseg.imaging.morphology import grown
from fastseg.inspection.parts.discovery import discover
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.finder import sample_pixels
from fastseg.inspection.parts.inspector import PartInspector
from fastseg.inspection.parts.kernels.objects import RIM, ZONES
from fastseg.inspection.parts.layout import scene_points
from fastseg.inspection.parts.zones import map_zones

_SIZE_LIMIT = 0.06  # a chip of a tenth must show, whatever the measuring error
_COLOUR_FLOORS = 20.0, 70.0, 16.0  # darker; lighter, which is mostly glare; off in hue
_HEADROOM = 1.5


def fit_part_inspector(
    goods: Any,
    *,
    mask: Any = None,
    segmenter: Segmenter | None = None,
    object_classes: Sequence[int] | None = None,
    sensitivity: float = 1.0,
    workers: int | None = None,
) -> PartInspector:
    """Learn a part's objects from one good image or several: their layout, size, shape and colours.

    The first image sets the layout and the coordinates of `mask`; the others show what may vary.
    The objects are found by themselves unless `object_classes` names their labels, in `segmenter`
    or else in `fit_segmenter(goods[0])`. `inspector.draw(goods[0])` shows what was learnt.
    """
    frames = teaching_frames(goods)
    first = frames[0]
    judged = None if mask is None else as_mask(mask, first.shape)
    seeds = None
    if object_classes is None:
        segmenter, object_classes, seeds = discover(first, judged, segmenter, workers)
    segmenter = segmenter or fit_segmenter(first, mask=judged, workers=workers)
    classes = real_array("object_classes", object_classes, int, (None,), 1, segmenter.n_classes)
    labels = segmenter.predict(first, workers=workers) * (True if judged is None else judged)
    objects = np.isin(labels, classes)
    zones = map_zones(objects, seeds)
    if judged is not None:
        zones[~judged & (zones == 0)] = -1

    inside = (zones > 0) & (zones % ZONES >= RIM)
    bodies = objects & (zones > 0)
    members = [
        grown(bodies, 2) & ~grown(bodies, 1),
        *(inside & (labels == label) for label in classes),
    ]
    if not all(pixels.any() for pixels in members):
        raise ValueError("the objects are too thin to inspect, or don't show every object class")
    count, spots = zones.max() // ZONES, scene_points(first.shape)
    draft = PartInspector(
        segmenter,
        classes,
        zones,
        scene=first[spots[:, 0], spots[:, 1]].mean(axis=1),
        brightness=max(float(sample_pixels(first).mean()), 1.0),
        colours=np.array([np.median(first[pixels], axis=0) for pixels in members]),
        sizes=np.ones(count),
        lengths=np.ones(count),
        shares=np.ones((count, len(classes))),
        size_limit=_SIZE_LIMIT,
        colour_limits=np.zeros((len(classes), 3)),
        sensitivity=sensitivity,
    )
    return _calibrated(draft, frames, workers)


def _calibrated(
    draft: PartInspector, frames: list[np.ndarray], workers: int | None
) -> PartInspector:
    """Measure the good parts just as frames will be measured, and set limits that they clear."""
    first = draft._finder.examine(frames[0], workers, exposure=1.0)
    if first is None or first.sizes.min() < 1:
        raise ValueError("the first good image doesn't show the objects clearly")
    draft = dataclasses.replace(
        draft, sizes=first.sizes, lengths=first.shapes[:, 0], shares=first.shares
    )
    first.rescale(draft.sizes, draft.lengths)
    limits = _colour_limits(draft, first, spared=0)
    if (
        draft.n_objects >= 4
        and (limits > 2 * (strict := _colour_limits(draft, first, spared=1))).any()
    ):
        warnings.warn(
            "one object in good image 0 looks flawed, and its marks were not learnt", stacklevel=3
        )
        limits = strict
    draft = dataclasses.replace(draft, colour_limits=limits)
    report = dataclasses.replace(draft, sensitivity=1.0).inspect(frames[0], workers=workers)
    if len(report.defects) > 1:
        raise ValueError(
            f"good image 0 fails its own inspection ({', '.join(report.reasons)}), so its objects"
            " were not found: give a mask, or name their object_classes"
        )

    lenient = dataclasses.replace(draft, sensitivity=1 / _HEADROOM)
    for number, frame in enumerate(frames[1:], start=1):
        exam = draft._finder.examine(frame, workers)
        if exam is None or not lenient.inspect(frame, workers=workers).passed:
            warnings.warn(f"good image {number} looks flawed, and was left out", stacklevel=3)
            continue
        shrinkage = 1 - exam.rescale(draft.sizes, draft.lengths).min()
        draft = dataclasses.replace(
            draft,
            size_limit=max(draft.size_limit, _HEADROOM * shrinkage),
            colour_limits=np.maximum(draft.colour_limits, _colour_limits(draft, exam, spared=0)),
        )
    return draft


def _colour_limits(draft: PartInspector, exam: Examination, spared: int) -> np.ndarray:
    """Tighten each limit in turn, for as long as all but `spared` objects stay clear of it."""

    def marked(limits: np.ndarray, k: int) -> bool:
        smallest = draft.smallest_blemish(k) / 2
        blemish = exam.blemish(k, limits * exam.exposure, draft.shares[k], smallest)
        return blemish is not None and len(blemish.rows) >= smallest

    # Cracks in a dark object show the lighter surround, and that must not pass for glare.
    lighter = draft.colours[0].mean() - draft.colours[1:].mean()
    floors = np.minimum(_COLOUR_FLOORS, (255, 0.25 * lighter if lighter > 80 else 255, 255))
    limits = np.full_like(draft.colour_limits, 400)
    for column in (2, 0, 1):
        for kind in range(len(limits)):
            trial = limits.copy()
            for level in np.geomspace(250, floors[column] / _HEADROOM, 16):
                trial[kind, column] = level
                if sum(marked(trial, k) for k in range(draft.n_objects)) > spared:
                    break
                limits[kind, column] = level
    return limits * _HEADROOM
