"""Deciding whether the goods show one object, and whether it must be located first."""

from collections.abc import Iterable

import numpy as np

from fastseg.imaging.morphology import grown
from fastseg.inspection.goods import Goods
from fastseg.inspection.inspector import View
from fastseg.inspection.placement import Placement, find_product
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.framing import Cutout, Framing
from fastseg.inspection.surfaces.template import ALIKE, TemplateSums
from fastseg.locating.foreground import foreground
from fastseg.locating.locator import Locator
from fastseg.locating.pose import Pose

_TRIED = 6  # goods
_TRIAL_CELLS = 64  # across the product
_WORTH_LOCATING, _AS_GOOD = 0.1, -0.02  # of likeness
_MOST_LOST, _MOST_CUT = 0.1, 0.15
_SURROUND = 0.08  # of an object's size: a burr or a stray fibre lies outside its outline
_MARGINS = PoseLimits(max_angle=15, max_cut=0.05)


def cutout_of(
    frame: np.ndarray,
    framing: Framing,
    locator: Locator | None,
    pose: Pose | None,
    depth: int,
    workers: int | None,
) -> Cutout:
    if locator is None:
        return framing.cutout(View(frame, None, workers), None, depth)
    with locator.pyramid_of(frame, workers) as pyramid:
        return framing.cutout(View(frame, pyramid, workers), pose, depth)


def place(
    goods: Goods, mask: np.ndarray | None, max_angle: float | None, workers: int | None
) -> Placement | None:
    """Where the product lies in each good, if it is one object whose detail then matches.

    The placement's mask is the region to judge.
    """
    first, whole = goods[0], np.ones(goods.shapes[0][:2], bool)
    if len(goods) < 2:
        return None
    thing = foreground(first) if mask is None else None
    product = thing.mask if thing else whole if mask is None else mask
    region = grown(product, round(_SURROUND * product.sum() ** 0.5)) if thing else product
    tried = Goods(goods[k] for k in np.unique(np.linspace(0, len(goods) - 1, _TRIED).astype(int)))
    try:
        trial = find_product(tried, product, None, _MARGINS, workers)
    except ValueError:  # it has no edges
        return None
    found = [k for k, pose in enumerate(trial.poses) if pose]
    if len(found) < max(len(tried) - 1, 2) or trial.limits.max_cut > _MOST_CUT + _MARGINS.max_cut:
        return None
    depth = max(round(np.log2(region.sum() ** 0.5 / 4 / _TRIAL_CELLS)), 0) + 1
    located, fixed = Framing(first, region, True), Framing(first, region, False)
    aligned = _likeness(
        cutout_of(tried[k], located, trial.locator, trial.poses[k], depth, workers) for k in found
    )
    as_given = _likeness(cutout_of(tried[k], fixed, None, None, depth, workers) for k in found)
    # A lone object may come to lie elsewhere. A scene is located only if that is a clear gain,
    # since what moves into view then goes unjudged.
    if aligned < max(ALIKE, as_given + (_WORTH_LOCATING if product.all() else _AS_GOOD)):
        return None
    placement = find_product(goods, product, max_angle, _MARGINS, workers)
    lost = sum(pose is None for pose in placement.poses)
    return placement._replace(mask=region) if lost <= _MOST_LOST * len(goods) else None


def _likeness(cutouts: Iterable[Cutout]) -> float:
    sums = None
    for cutout in cutouts:
        sums = sums or TemplateSums(cutout.levels[-1].grid)
        sums.add(Cells(cutout.levels[-1], cutout.gain).tones)
    return sums.likeness() if sums else 0.0
