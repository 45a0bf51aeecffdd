"""Teaching a part inspector from good parts."""

import dataclasses
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering.segmenter import Segmenter
from fastseg.core.frames import as_mask
from fastseg.imaging.kernels.outlines import AREA
from fastseg.imaging.morphology import filled, grown
from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import layout_judging, surroundings
from fastseg.inspection.parts.discovery import Discovery, discover
from fastseg.inspection.parts.inspector import PartInspector, checked_tolerances
from fastseg.inspection.parts.kernels.columns import AGREEMENT
from fastseg.inspection.parts.learning import learnt
from fastseg.inspection.parts.patterns import first_shapes
from fastseg.inspection.parts.verdicts import Tolerances
from fastseg.inspection.placement import find_product
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.locating.pose import Pose

_MARGINS = PoseLimits(max_angle=24, min_scale=0.91, max_scale=1.09, max_cut=0.05)
_STRAY = 12, 0.01  # in pixels, and as a share of the smallest object: less is dust
_BLIND = "the good objects differ so much: use more alike ones, or the surface inspector"


def fit_part_inspector(
    goods: ArrayLike | Iterable[ArrayLike],
    *,
    mask: ArrayLike | None = None,
    max_angle: float | None = None,
    pixel_size: float | None = None,
    tolerances: Tolerances | None = None,
    size_limit: float | None = None,
    outline_limit: float | None = None,
    colour_limit: float | None = None,
    speck_limit: float | None = None,
    segmenter: Segmenter | None = None,
    object_classes: Sequence[int] | None = None,
    sensitivity: float = 1.0,
    workers: int | None = None,
) -> PartInspector:
    """Learn a part's objects: their layout, outlines, sizes and colours.

    Parameters
    ----------
    goods : array_like or iterable of array_like
        One good image or several. The first sets the layout, and all show what may vary.
    mask : array_like, optional
        True around the objects to learn in the first image, or just on a dab of each.
    max_angle : float, optional
        The degrees by which `inspect` lets the part turn. By default, 24 more than the goods did.
    pixel_size : float, optional
        In millimetres.
    tolerances : dict, optional
        (least, most) for any of "length", "width", "area", "holes" and "roundness", with None for
        no end. They are in millimetres if there is a `pixel_size`, and else in pixels. Each takes
        the place of `size_limit` for its gauge, and `sensitivity` doesn't change it.
    size_limit : float, optional
        The share by which the length, the width or the root of the area may differ.
    outline_limit : float, optional
        The pixels by which an outline may differ.
    colour_limit, speck_limit : float, optional
        The grey levels by which a patch or a whole object, and a speck, may differ.
    segmenter : Segmenter, optional
        Tells the colours of the objects from those of their card.
    object_classes : sequence of int, optional
        The objects' labels, in `segmenter` or else in `fit_segmenter(goods[0])`.
    sensitivity : float
        Divides every limit.
    workers : int, optional
        The most threads.

    Returns
    -------
    PartInspector
        Limits that were not given are learnt. `describe` and `draw` show what was.

    Examples
    --------
    >>> y, x = np.mgrid[:96, :96]
    >>> disc = np.where(np.hypot(y - 48, x - 48) < 40, 190, 40).astype(np.uint8)
    >>> inspector = fit_part_inspector(disc, pixel_size=0.1)
    >>> round(inspector.inspect(disc).objects[0].length_mm)
    8
    >>> disc[44, 40:] = 40
    >>> inspector.inspect(disc).reasons
    ('1 cracked',)
    """
    tolerances, frames = checked_tolerances(tolerances), Goods(goods)
    if not isinstance(segmenter, Segmenter | None):
        raise TypeError(f"segmenter must be a Segmenter, not {type(segmenter).__name__}")
    first = frames[0]
    pointed = None if mask is None else as_mask(mask, first.shape)
    found = discover(first, pointed, segmenter, object_classes, workers)
    shapes, kinds, places = first_shapes(
        planes_of(first), found.objects, found.card is not None, workers
    )
    draft = PartInspector(
        first,
        shapes,
        kinds,
        places,
        surround=None,
        contrast=found.contrast,
        stray_size=max(_STRAY[0], _STRAY[1] * shapes.gauges[:, AREA].min()),
        segmenter=found.segmenter,
        object_classes=found.classes,
        pose_limits=_MARGINS
        if max_angle is None
        else dataclasses.replace(_MARGINS, max_angle=max_angle),
    )
    # A mask that is much more than the objects is the area to judge. Any other only points.
    area = (
        pointed if pointed is not None and pointed.sum() > 2 * filled(found.objects).sum() else None
    )
    draft, poses = _located(draft, frames, found, area, max_angle, workers)
    draft, samples, scores = learnt(draft, frames, poses, workers)
    if draft.locator:
        draft, samples = surroundings.with_surround(
            draft, frames, poses, samples, found, area, workers
        )
    else:
        draft = surroundings.with_scatter(draft, frames, samples, max_angle, workers)
    used = [sample.number for sample in samples]
    suspects = tuple(sorted(set(range(len(frames))) - set(used)))
    if len(suspects) > max(len(frames) / 2, 2):
        raise ValueError(
            f"{len(suspects)} of the {len(frames)} good images are unlike the first, in which"
            f" {draft.n_objects} objects were found. If that is wrong, point at them with a mask."
            " A product that never repeats is for the surface inspector"
        )
    for number in suspects:
        warnings.warn(f"good image {number} looks flawed, and was left out", stacklevel=2)
    if not samples[0].sound.all():
        warnings.warn(
            "one object in good image 0 looks flawed, and its marks were not learnt", stacklevel=2
        )
    inspector = dataclasses.replace(
        draft,
        size_limit=size_limit,
        outline_limit=outline_limit,
        colour_limit=colour_limit,
        speck_limit=speck_limit,
        tolerances=tolerances,
        sensitivity=sensitivity,
        pixel_size=pixel_size,
        suspects=suspects,
    )
    left_out = [scores[number] for number in used] if len(used) > 1 else []
    return inspector._checked(first, left_out, _BLIND, workers)


def _located(
    draft: PartInspector,
    goods: Goods,
    found: Discovery,
    area: np.ndarray | None,
    max_angle: float | None,
    workers: int | None,
) -> tuple[PartInspector, list[Pose | None]]:
    """With a locator and each good's pose, unless the objects lie loose."""
    loose = draft, list[Pose | None]()
    if found.card is None and draft.n_objects == 1 and not found.others.any():
        return loose
    product = grown(
        found.objects if found.card is None else found.card, round(4 * draft.shapes.blur)
    )
    if area is not None and found.card is not None:
        product &= area | grown(found.objects, 4)
    placement = find_product(goods, product, max_angle, _MARGINS, workers)
    contrast = found.contrast if found.card is None else None
    located = dataclasses.replace(
        draft, locator=placement.locator, pose_limits=placement.limits, contrast=contrast
    )
    if found.card is None and len(goods) > 1:
        alike = sum(
            bool(
                pose
                and layout_judging.examine(located, planes_of(frame), pose, workers)
                .states[:, AGREEMENT]
                .min()
                > 0.4
            )
            for frame, pose in zip(goods, placement.poses, strict=True)
        )
        if 2 * (alike - 1) < len(goods) - 1 and draft.n_objects > 1:
            return loose
    return located, placement.poses
