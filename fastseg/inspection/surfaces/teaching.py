"""Learning a surface from good images."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_number
from fastseg.core.frames import as_mask, size_text
from fastseg.core.workers import parallel_map, useful_workers
from fastseg.inspection.goods import Goods
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.self_check import limit_above, suspects_among
from fastseg.inspection.surfaces.calibration import NO_SCALES, calibrate
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.framing import Cutout, Framing, cut_out
from fastseg.inspection.surfaces.inspector import MAX_LEVELS, SurfaceInspector
from fastseg.inspection.surfaces.kernels.filters import FOLDS
from fastseg.inspection.surfaces.level import Level, judge
from fastseg.inspection.surfaces.placing import ALIKE, cutout_of, place
from fastseg.inspection.surfaces.sampling import GROUPS, Samples
from fastseg.inspection.surfaces.template import TemplateSums
from fastseg.locating.pose import Pose

_NARROWEST = 16  # pixels
_COARSEST = 24  # pixels across the last level, at least
_MOST_TEMPLATE_CELLS = 2**18
_LEARNING_NS = 50_000_000  # for a level
_DARKEST = 20  # grey levels of the highlights
_HEADROOM, _SUSPECT_TIMES = 1.04, 2.0
_USUAL_TIMES = 1.3  # goods that happen to be alike must not draw the limit closer than this
_OVERALL_TIMES, _LEAST_OVERALL = 1.6, 0.3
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
    used = [k for k, pose in enumerate(poses) if pose or not locator]
    sides = (
        [min(frames.shapes[k][:2]) for k in used]
        if framing.whole
        else [min(region[framing.box].shape)]
    )
    side = np.median(sides) / (2 if len(used) == 1 else 1)
    depth = min(max(int(math.log2(side / _COARSEST)), 0) + 1, MAX_LEVELS)

    def cutout(k: int) -> Cutout:
        return cutout_of(frames[used[k]], framing, locator, poses[used[k]], depth, workers)

    if len(used) == 1:
        quarters = _quarters(cutout(0))
        learnt = _Learnt(quarters.__getitem__, len(quarters), False, workers)
    else:
        learnt = _Learnt(cutout, len(used), True, workers)
        suspects = suspects_among(learnt.scores, 1, _SUSPECT_TIMES)
        if 0 < len(suspects) < len(used) - 1:
            used = [number for k, number in enumerate(used) if k not in suspects]
            learnt = _Learnt(cutout, len(used), True, workers)
    # The whole model seldom scores a good higher than the model of the others did, but it may.
    levels = learnt.levels(1)
    highest = max(judge(levels, cutout(k), workers).max() for k in range(len(used)))
    usual = np.full(len(learnt.scores), np.median(learnt.scores))
    floor = limit_above(usual, max(1, _HEADROOM * float(highest)), _USUAL_TIMES)
    limit = limit_above(learnt.scores, floor, _HEADROOM)
    # The first good gives the coordinates, and is the picture unless it is flawed.
    good = frames[0] if used[0] == 0 else framing.picture(cutout(0))
    inspector = SurfaceInspector(
        good=good,
        mask=region,
        levels=learnt.levels(limit),
        brightness=(
            min(learnt.brightnesses) / _EXPOSURE_TIMES,
            min(max(learnt.brightnesses) * _EXPOSURE_TIMES, 255),
        ),
        most_overall=limit_above(learnt.overall / limit, _LEAST_OVERALL, _OVERALL_TIMES),
        least_detail=min(learnt.details) * _DETAIL_SHARE,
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


class _Learnt:
    """The models of all the goods and of all but some, and the goods' left-out `scores`."""

    def __init__(
        self, cutout_of: Callable[[int], Cutout], count: int, comparable: bool, workers: int | None
    ) -> None:
        self._cutout_of, first = cutout_of, cutout_of(0)
        depth = len(first.levels)
        samples = [Samples(level, count) for level in range(depth)]
        sums = [
            TemplateSums(planes.grid)
            if comparable and math.prod(planes.grid) <= _MOST_TEMPLATE_CELLS
            else None
            for planes in first.levels
        ]
        self.brightnesses, self.details, threads = (
            [],
            [],
            useful_workers(workers, depth * _LEARNING_NS),
        )
        for number in range(count):
            cutout = cutout_of(number)
            self.brightnesses.append(cutout.brightness)
            self.details.append(cutout.detail())
            for level, (own, total) in enumerate(zip(samples, sums, strict=True)):
                own.add(cutout, number)
                if total:
                    total.add(_tones(cutout, level))
        self._sums = [total if total and total.likeness() >= ALIKE else None for total in sums]
        self._models = parallel_map(Samples.learn, samples, threads)
        self._scales, self.scores, self.overall = calibrate(self._left_out, count, workers)

    def _left_out(self, number: int) -> tuple[Cutout, list[Level]]:
        cutout = self._cutout_of(number)
        return cutout, [
            Level(
                filters[number % FOLDS],
                codebooks[number % GROUPS],
                sums.template(without=_tones(cutout, level)) if sums else None,
                *NO_SCALES,
            )
            for level, ((filters, codebooks), sums) in enumerate(
                zip(self._models, self._sums, strict=True)
            )
        ]

    def levels(self, limit: float) -> tuple[Level, ...]:
        return tuple(
            Level(
                filters[-1],
                codebooks[-1],
                sums.template() if sums else None,
                *scales._replace(limits=scales.limits * limit),
            )
            for (filters, codebooks), sums, scales in zip(
                self._models, self._sums, self._scales, strict=True
            )
        )


def _tones(cutout: Cutout, level: int) -> np.ndarray:
    return Cells(cutout.levels[level], cutout.gain).tones
