"""Judging a surface: each patch against what good patches look like."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_array, real_number
from fastseg.core.frames import check_channels, check_image, is_lazy
from fastseg.inspection.inspector import Inspector, View
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import Report, unjudged, verdict
from fastseg.inspection.surfaces import chunks
from fastseg.inspection.surfaces.accepting import accepting
from fastseg.inspection.surfaces.defects import defects_in, heat_map_of
from fastseg.inspection.surfaces.framing import Cutout, Framing, Look, cut_out
from fastseg.inspection.surfaces.kernels.cells import CELL
from fastseg.inspection.surfaces.level import Level, judge, overall_heat
from fastseg.inspection.surfaces.patches import Patches
from fastseg.inspection.webs import Web, joined, on_web
from fastseg.locating.locator import Locator
from fastseg.locating.pose import Pose, turn_about

MAX_LEVELS = 7
_SAME_SIZE = 0.15  # of a side
_SLACK = 1.1  # by which `accept` clears a limit on the whole frame


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceInspector(Inspector, kind="surface-inspector"):
    """Finds what is unlike the goods, at every scale. See `fit_surface_inspector` and `Inspector`.

    Attributes
    ----------
    good : (H, W, channels) uint8 ndarray
        A good image.
    mask : (H, W) bool ndarray
        Where it is judged.
    levels : tuple
        What was learnt at full size, and at each halving.
    patches : Patches
        What was learnt of wide patches.
    brightness : (float, float)
        The least and the most brightness of a frame that can be judged. That is its mean level,
        weighted by the level.
    most_overall : float
        The most that the root mean square of a frame's heat may be, counted up to the limit.
    tint : (float, float)
        The goods' mean red and mean blue, less their mean green, in levelled grey levels.
    most_tint : float
        The farthest that a frame's tint may lie from that.
    least_detail : float
        The mean step between pixels of a small, levelled copy, below which a frame is blank.

    Examples
    --------
    >>> import fastseg
    >>> good = np.random.default_rng(0).integers(110, 140, (96, 96), np.uint8)
    >>> fastseg.fit_surface_inspector(good).inspect(np.full((96, 96), 125, np.uint8)).reasons
    ('the frame is blank, or far out of focus',)
    """

    good: np.ndarray
    mask: np.ndarray
    levels: tuple[Level, ...]
    patches: Patches
    brightness: tuple[float, float]
    most_overall: float
    tint: tuple[float, float]
    most_tint: float
    least_detail: float
    _spot_contrasts = 0.4, 0.8  # fainter spots may be natural to the product
    _framing: ClassVar[Framing]
    _unplaced: ClassVar[list[Level]]

    def __post_init__(self) -> None:
        super().__post_init__()
        good = real_array("good", self.good, np.uint8, (None, None, None), 0, 255)
        mask = real_array("mask", self.mask, bool, good.shape[:2], 0, 1)
        if good.shape[2] not in (1, 3) or not mask.any():
            raise ValueError("good must have 1 or 3 channels, and the mask must leave some of it")
        if not isinstance(self.levels, list | tuple) or {*map(type, self.levels)} != {Level}:
            raise TypeError("levels must be a list of surface levels")
        if len(self.levels) > MAX_LEVELS:
            raise ValueError(f"there must be at most {MAX_LEVELS} levels")
        if not isinstance(self.patches, Patches):
            raise TypeError("patches must be surface patches")
        self._set(
            good=good,
            mask=mask,
            levels=tuple(self.levels),
            brightness=tuple(
                real_array("brightness", self.brightness, float, (2,), 0, 255).tolist()
            ),
            most_overall=real_number("most_overall", self.most_overall, 1e-3),
            tint=tuple(real_array("tint", self.tint, float, (2,), -1e4, 1e4).tolist()),
            most_tint=real_number("most_tint", self.most_tint, 1e-3),
            least_detail=real_number("least_detail", self.least_detail, 0),
            _framing=Framing(good, mask, self.locator is not None),
            _unplaced=[dataclasses.replace(level, template=None) for level in self.levels],
        )

    @property
    def channels(self) -> int:
        return self.good.shape[2]

    @property
    def good_image(self) -> np.ndarray:
        return self.good

    @property
    def region(self) -> np.ndarray:
        return self.mask

    def heat_map(self, image: ArrayLike, *, workers: int | None = None) -> Any:
        """How unlike the goods each pixel is, without a verdict.

        Parameters
        ----------
        image : array_like or Dask array
            A frame of any size.
        workers : int, optional
            The most threads. Dask uses its own.

        Returns
        -------
        (H, W) float32 ndarray or Dask array
            1 at the limit. For a Dask array it is lazy, and equals that of the whole frame.

        Examples
        --------
        >>> import fastseg
        >>> good = np.random.default_rng(0).integers(110, 140, (96, 96), np.uint8)
        >>> fastseg.fit_surface_inspector(good).heat_map(good).shape
        (96, 96)
        """
        if not is_lazy(image):
            return self.inspect(image, heat_map=True, workers=workers).heat_map
        frame = self._lazy_frame(image)
        if self._by_windows(frame.shape):
            return chunks.lazy_pixels(self._lazy_cells(frame)[0], frame)
        whole = frame.rechunk(-1).map_blocks(
            functools.partial(self.heat_map, workers=1),
            drop_axis=2,
            meta=np.empty((0, 0), np.float32),
        )
        return whole.rechunk(frame.chunks[:2])

    def inspect(
        self, image: ArrayLike, *, heat_map: bool = False, workers: int | None = None
    ) -> Report:
        """Judge one frame as a whole. A Dask array is never held in memory at once.

        Parameters
        ----------
        image, heat_map, workers
            As for `Inspector.inspect`.

        Returns
        -------
        Report
            For a Dask array, its heat map is a Dask array too.
        """
        if not is_lazy(image):
            return super().inspect(image, heat_map=heat_map, workers=workers)
        frame = self._lazy_frame(image)
        if self._by_windows(frame.shape):
            heat, look = chunks.computed(*self._lazy_cells(frame))
            report = self._in_millimetres(self._verdict(heat, look, None, frame.shape))
        else:
            report = super().inspect(frame, workers=workers)
        return dataclasses.replace(report, heat_map=self.heat_map(frame) if heat_map else None)

    def _by_windows(self, shape: tuple[int, ...]) -> bool:
        """An object or a masked frame is as large as a good, so it is judged in one piece."""
        placed = any(level.template for level in self._levels_for(shape))
        return self.locator is None and self._framing.whole and not placed

    def _levels_for(self, shape: tuple[int, ...]) -> Sequence[Level]:
        """In a frame of quite another size than the goods, no place matches one of theirs."""
        pairs = zip(shape, self.mask.shape, strict=False)
        alike = self.locator or all(abs(new - old) <= _SAME_SIZE * old for new, old in pairs)
        return self.levels if alike else self._unplaced

    def _lazy_frame(self, image: Any) -> Any:
        check_image(image)
        check_channels(image, self.channels)
        return image[..., None] if image.ndim == 2 else image[..., :3]

    def _lazy_cells(self, frame: Any) -> tuple[Any, Any, Any]:
        return chunks.lazy_cells(
            frame, len(self.levels), functools.partial(self._heat, self._unplaced, workers=1)
        )

    def _heat(self, levels: Sequence[Level], cutout: Cutout, workers: int | None) -> np.ndarray:
        heat = judge(levels, cutout, workers)
        self.patches.raise_heat(heat, cutout)
        heat *= self.sensitivity
        return heat

    def _learnt(self) -> list[str]:
        rows, columns = self.mask.shape
        kind = (
            "a located object"
            if self.locator
            else "an object in one pose"
            if any(level.template for level in self.levels)
            else "a texture"
        )
        (darkest, brightest), coarsest = self.brightness, CELL << len(self.levels) - 1
        return [
            f"{kind}, {len(self.levels)} scales",
            f"taught on {columns}×{rows} pixels, in cells of {CELL} to {coarsest}",
            f"frames are levelled if their brightness is from {darkest:.0f} to {brightest:.0f}",
        ]

    def _find(self, view: View) -> list[Pose | None]:
        """A plain or round object may be missed, or seem turned, and yet pass as it lies."""
        poses = super()._find(view)
        first = next(iter(poses), Pose())
        if self.locator is None or first is None or not any(each.template for each in self.levels):
            return poses
        if poses and not self.pose_limits.broken_by(first, 0):
            return poses
        unturned = _unturned(first, self.locator)
        report = self._judge(view, unturned, False)
        matches = report.judged and report.score <= self.sensitivity
        return [unturned, *poses[1:]] if matches else poses

    def _products(self, view: View) -> list[Pose | None]:
        return super()._find(view)

    def _judge(self, view: View, pose: Pose | None, heat_map: bool) -> Report:
        cutout, shape = self._framing.cutout(view, pose, len(self.levels)), view.frame.shape
        heat = self._heat(self._levels_for(view.frame.shape), cutout, view.workers)
        details: dict[str, Any] = {
            "judged": cutout.judged,
            "heat_map": heat_map_of(heat, cutout, shape) if heat_map else None,
        }
        return self._verdict(heat, cutout.look(), cutout.matrix, shape, **details)

    def _verdict(
        self,
        heat: np.ndarray,
        look: Look,
        matrix: np.ndarray | None,
        shape: tuple[int, ...],
        seams: bool = False,
        **details: Any,
    ) -> Report:
        if failure := self._failure(look.brightness, look.detail):
            return dataclasses.replace(unjudged(failure), heat_map=details.get("heat_map"))
        defects, overall = (
            defects_in(heat, matrix, shape, seams),
            self._overall(heat) / self.most_overall,
        )
        peak, reasons = float(heat.max()), []
        colour = math.dist(look.tint, self.tint) / self.most_tint * self.sensitivity
        if max(overall, colour) > max(peak, 1):
            text = "unlike the goods all over" if overall > colour else "not the goods' colour"
            reasons.append(Reason(Cause.WRONG_PRODUCT, text))
        return verdict(max(peak, overall, colour), defects, reasons=reasons, **details)

    def _overall(self, heat: np.ndarray) -> float:
        """Heat counts only up to the limit, or one strong flaw would seem to lie all over."""
        return overall_heat(np.minimum(heat, np.float32(self.sensitivity)))

    def _failure(self, brightness: float, detail: float) -> Reason | None:
        darkest, brightest = self.brightness
        if detail < self.least_detail:
            return Reason(Cause.BLANK, "the frame is blank, or far out of focus")
        if not darkest <= brightness <= brightest:
            way, limit = ("under", darkest) if brightness < darkest else ("over", brightest)
            return Reason(
                Cause.EXPOSURE, f"{way}exposed: brightness {brightness:.0f}, limit {limit:.0f}"
            )
        return None

    def _widened(self, view: View, pose: Pose | None) -> tuple[dict[str, Any], list[str]]:
        cutout = self._framing.cutout(view, pose, len(self.levels))
        if cutout.detail() < self.least_detail:
            raise ValueError("the frame is blank, or far out of focus")
        fields: dict[str, Any] = {}
        notes, (darkest, brightest) = [], self.brightness
        if not darkest <= cutout.brightness <= brightest:
            ends = (
                min(darkest, cutout.brightness / _SLACK),
                max(brightest, min(cutout.brightness * _SLACK, 255)),
            )
            fields["brightness"] = ends
            notes.append("the brightness, to from {:.0f} to {:.0f}".format(*ends))
        levels = self._levels_for(view.frame.shape)
        heat = self._heat(levels, cutout, view.workers)
        if defects := defects_in(heat, cutout.matrix, view.frame.shape):
            wider = accepting(levels, cutout, self.sensitivity, view.workers)
            heat = judge(wider, cutout, view.workers)
            fields["patches"] = self.patches.accepting(heat, cutout, self.sensitivity)
            fields["patches"].raise_heat(heat, cutout)
            heat *= self.sensitivity
            fields["levels"] = [
                dataclasses.replace(old, codebook=new.codebook)
                for old, new in zip(self.levels, wider, strict=True)
            ]
            row, column = defects[0].centroid
            others = f" and at {len(defects) - 1} more places" * (len(defects) > 1)
            notes.append(f"patches like those at row {row:.0f}, column {column:.0f}{others}")
        if self._overall(heat) > self.most_overall:
            fields["most_overall"] = self._overall(heat) * _SLACK
            notes.append(f"the overall heat, to {fields['most_overall']:.2f}")
        if (off := math.dist(cutout.tint(), self.tint) * self.sensitivity) > self.most_tint:
            fields["most_tint"] = off * _SLACK
            notes.append(f"the colour, to within {fields['most_tint']:.1f} levels")
        return fields, notes

    def _sections(self, web: Web, workers: int | None) -> Iterator[Report]:
        return (
            super()._sections(web, workers)
            if self.locator
            else joined(self._stretches(web, workers))
        )

    def _stretches(self, web: Web, workers: int | None) -> Iterator[Report]:
        """Equal stretches of the web, each judged with enough rows round it to leave no seam."""
        depth, start, across = len(self.levels), 0, None
        halo, _ = chunks.halo_of(depth)
        while len(window := web.rows(top := max(start - halo, 0), start + 3 * halo)) > start - top:
            # The last stretch takes in the rest, so that none is only a few rows long.
            end = top + len(window)
            stop = end if end < start + 3 * halo else start + 2 * halo
            columns, inside, filler = across = across or self._framing.across_web(window.shape[1])
            cutout = cut_out(window[:, columns], depth, workers, inside, filler)
            heat = self._heat(self._unplaced, cutout, workers)
            own = heat[(start - top) // CELL : -((top - stop) // CELL)]
            shift = np.array([[1, 0, 0], [0, 1, columns.start], [0, 0, 1]])
            shape = stop - start, window.shape[1]
            report = self._verdict(own, cutout.look(), shift, shape, seams=True)
            yield on_web(report, start, (start, stop))
            start = stop
            web.forget(start - halo)


def _unturned(pose: Pose, locator: Locator) -> Pose:
    """The same place, size and tilt, with the turn about the object's middle taken back."""
    back = turn_about(locator.middle, -pose.angle)
    return locator.pose_of(np.einsum("ij,jk->ik", pose.matrix, back), pose.score)
