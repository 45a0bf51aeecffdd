"""The first step of teaching: finding the product in each good image."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import as_mask
from fastseg.inspection.goods import Goods
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.locating.foreground import foreground
from fastseg.locating.locator import Locator, fit_locator
from fastseg.locating.pose import Pose

_ANY_TURN_FROM = 60.0  # degrees between two goods: no fixture is as loose as this


class Placement(NamedTuple):
    """`mask` is the product in the first good. A pose is None where the product wasn't found."""

    locator: Locator
    mask: np.ndarray
    poses: list[Pose | None]
    limits: PoseLimits


def find_product(
    goods: Goods,
    mask: ArrayLike | None,
    max_angle: float | None,
    margins: PoseLimits,
    workers: int | None,
    ignore: np.ndarray | None = None,
) -> Placement:
    """Fit a locator to the first good, find the product in each, and allow what they show.

    Without a mask, the product is the one thing on a plain background, or else the whole image.
    `margins` are the limits that a single good would get. No edges are learnt within `ignore`.
    """

    def placed(product: np.ndarray) -> Placement:
        locator = fit_locator(goods[0], mask=product if ignore is None else product & ~ignore)
        return Placement(locator, product, *_poses(locator, goods, max_angle, margins, workers))

    first = goods[0]
    if mask is not None:
        return placed(as_mask(mask, first.shape))
    if thing := foreground(first):
        placement = placed(thing.mask)
        # A light ground may be the product's own paper, which must be judged, unless the thing is
        # free to move over it.
        turns = placement.limits.max_angle > _ANY_TURN_FROM / 2
        if thing.on_dark or turns or _roams(placement.poses, first.shape):
            return placement
    return placed(np.ones(first.shape[:2], bool))


def _roams(poses: Sequence[Pose | None], shape: tuple[int, ...]) -> bool:
    shifts = [pose.shift for pose in poses if pose]
    return bool((np.ptp(shifts, axis=0) > 0.1 * np.array(shape[:2])).any())


def _poses(
    locator: Locator,
    goods: Goods,
    max_angle: float | None,
    margins: PoseLimits,
    workers: int | None,
) -> tuple[list[Pose | None], PoseLimits]:
    poses: list[Pose | None] = []
    seen = []
    for number, frame in enumerate(goods):
        found = locator.locate(frame, workers=workers)
        poses.append(pose := next(iter(found), None) if number else Pose())
        if pose:
            seen.append((pose, locator.cut(pose, frame.shape), len(found)))
    turn, size, tilt = np.ptp([(pose.angle, pose.scale, pose.tilt) for pose, *_ in seen], axis=0)
    # A few goods that vary widely understate how the next may lie.
    doubt = 2 / math.sqrt(len(seen))
    limits = margins = replace(
        margins,
        max_angle=180 if turn > _ANY_TURN_FROM else max(margins.max_angle, doubt * turn),
        min_scale=min(margins.min_scale, 1 - doubt * size),
        max_scale=max(margins.max_scale, 1 + doubt * size),
        max_tilt=max(margins.max_tilt, doubt * tilt),
    )
    for sighting in seen:
        limits = limits.around(*sighting, margins)
    return poses, limits if max_angle is None else replace(limits, max_angle=max_angle)
