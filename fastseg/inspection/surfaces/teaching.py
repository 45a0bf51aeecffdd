"""Learning a surface from good images."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_number
from fastseg.core.frames import as_mask, size_text
from fastseg.inspection.goods import Goods
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.self_check import limit_above, suspects_among
from fastseg.inspection.surfaces.framing import Cutout, Framing, cut_out
from fastseg.inspection.surfaces.inspector import MAX_LEVELS, SurfaceInspector
from fastseg.inspection.surfaces.learning import Learnt
from fastseg.inspection.surfaces.placing import cutout_of, place
from fastseg.locating.pose import Pose

_NARROWEST = 16  # pixels
_COARSEST = 24  # pixels across the last level, at least
_DARKEST = 20  # grey levels of the highlights
_SUSPECT_TIMES = 2.0  # the median score
_BLANK_SHARE = 0.15  # of the median brightness or detail
_OVERALL_TIMES, _LEAST_OVERALL = 1.6, 0.3
_TINT_TIMES, _LEAST_TINT = 1.7, 8.0  # levelled grey levels
_EXPOSURE_TIMES, _DETAIL_SHARE = 2.0, 0.3
_TOO_SMALL = f"a surface needs {_NARROWEST} pixels each way"
_BLIND = (
    "the goods differ from each other as much as flaws would. Teach one inspector for each kind of"
    " product, or mask what varies. For separate objects with an outline use fit_part_inspector,"
    " and for a picture that repeats exactly fit_print_inspector"
)


def fit_surface_inspector(
    goods: ArrayLike | Iterable[ArrayLike],
    *,
    mask: ArrayLike | None = None,
    max_angle: float | None = None,
    sensitivity: float = 1.0,
    pixel_size: float | None = None,
    workers: int | None = None,
) -> SurfaceInspector:
    """Learn a surface that never repeats exactly, such as cloth, wood or a casting.

    Parameters
    ----------
    goods : array_like or iterable of array_like
        Good images of any sizes, all at one magnification. About twenty, each of another piece,
        set the limit well.
    mask : array_like, optional
        True where the first good image is to be judged. It follows an object that is located, and
        is otherwise stretched over each frame.
    max_angle : float, optional
        The degrees by which a located object may be turned. By default, 15 more than the goods.
    sensitivity : float
        Divides the limit.
    pixel_size : float, optional
        In millimetres.
    workers : int, optional
        The most threads. The model is the same for any number.

    Returns
    -------
    SurfaceInspector

    Examples
    --------
    >>> frames = np.random.default_rng(0).integers(110, 140, (9, 64, 64), np.uint8)
    >>> inspector = fit_surface_inspector(list(frames[1:]))
    >>> frames[0, 30, 10:50] = 20
    >>> inspector.inspect(frames[0]).reasons
    ('1 anomalous',)
    """
    if max_angle is not None:
        real_number("max_angle", max_angle, 0, 180)
    frames = Goods(goods)
    given = None if mask is None else as_mask(mask, frames.shapes[0])
    _check(frames, given)
    placement = place(frames, given, max_angle, workers)
    region = np.ones(frames.shapes[0][:2], bool) if given is None else given
    locator, poses, pose_limits = None, list[Pose | None]([None] * len(frames)), PoseLimits()
    if placement:
        locator, region, poses, pose_limits = placement
    framing = Framing(frames[0], region, bool(locator))
    sides = [min(shape[:2]) for shape in frames.shapes]
    side = np.median(sides) if framing.whole else min(region[framing.box].shape)

    def cutout(number: int, alone: bool = False) -> Cutout:
        depth = min(max(int(math.log2(side / (1 + alone) / _COARSEST)), 0) + 1, MAX_LEVELS)
        return cutout_of(frames[number], framing, locator, poses[number], depth, workers)

    def learn(numbers: list[int]) -> Learnt:
        if len(numbers) > 1:
            return Learnt(lambda k: cutout(numbers[k]), len(numbers), True, workers)
        quarters = _quarters(cutout(numbers[0], alone=True))
        return Learnt(quarters.__getitem__, len(quarters), False, workers)

    found = [number for number, pose in enumerate(poses) if pose or not locator]
    looks = {number: _look(cutout(number, len(found) == 1)) for number in found}
    # A frame that the camera dropped would teach that a blank one is good.
    least = _BLANK_SHARE * np.quantile([*looks.values()], 0.5, axis=0, method="higher")
    used = [number for number in found if (looks[number] >= least)[:2].all()] or found
    learnt = learn(used)
    suspects = suspects_among(learnt.scores, 1, _SUSPECT_TIMES)
    if 0 < len(suspects) < len(used) - 1:
        used = [number for k, number in enumerate(used) if k not in suspects]
        learnt = learn(used)
    limit, table = learnt.limit(), np.array([looks[number] for number in used])
    (brightness, detail), tints = table.T[:2], table[:, 2:]
    tint = (tints.min(axis=0) + tints.max(axis=0)) / 2
    # The first good gives the coordinates, and is the picture unless it is flawed.
    good = frames[0] if used[0] == 0 else framing.picture(cutout(used[0]))
    inspector = SurfaceInspector(
        good=good,
        mask=region,
        levels=learnt.levels(limit),
        patches=learnt.patches(limit),
        brightness=(min(brightness) / _EXPOSURE_TIMES, min(max(brightness) * _EXPOSURE_TIMES, 255)),
        most_overall=limit_above(learnt.overall / limit, _LEAST_OVERALL, _OVERALL_TIMES),
        tint=tuple(tint),
        most_tint=limit_above(np.hypot(*(tints - tint).T), _LEAST_TINT, _TINT_TIMES),
        least_detail=min(detail) * _DETAIL_SHARE,
        sensitivity=sensitivity,
        pixel_size=pixel_size,
        suspects=tuple(sorted({*range(len(frames))} - {*used})),
        locator=locator,
        pose_limits=pose_limits,
    )
    return inspector._checked(good, learnt.scores / limit if len(used) > 1 else [], _BLIND, workers)


def _check(goods: Goods, mask: np.ndarray | None) -> None:
    for number, shape in enumerate(goods.shapes):
        if min(shape[:2]) < _NARROWEST:
            raise ValueError(f"good image {number} is {size_text(shape)}: {_TOO_SMALL}")
    if mask is not None and min(mask.any(axis=0).sum(), mask.any(axis=1).sum()) < _NARROWEST:
        raise ValueError(f"the mask leaves too little: {_TOO_SMALL}")
    if not any(np.quantile(good[:: -(-len(good) // 100)], 0.995) >= _DARKEST for good in goods):
        raise ValueError("the good images are nearly black: add light, or check their bit depth")


def _look(cutout: Cutout) -> np.ndarray:
    return np.array([cutout.brightness, cutout.detail(), *cutout.tint()])


def _quarters(whole: Cutout) -> list[Cutout]:
    """A single good's quarters stand in for several goods."""
    image, quarters = whole.levels[0].pixels.transpose(1, 2, 0), []
    for rows in np.s_[: len(image) // 2, len(image) // 2 :]:
        for columns in np.s_[: image.shape[1] // 2, image.shape[1] // 2 :]:
            inside = None if whole.inside is None else whole.inside[rows, columns]
            if inside is None or inside.any():
                levels = cut_out(image[rows, columns], len(whole.levels), 1).levels
                quarters.append(Cutout(levels, whole.brightness, inside))
    return quarters
