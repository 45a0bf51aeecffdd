"""What every inspector does: find the product, then judge it."""

import abc
import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_array, real_number
from fastseg.core.frames import as_frame, check_channels, each_array
from fastseg.files.models import Model
from fastseg.imaging.pyramid import Pyramid
from fastseg.imaging.regions import reading_order
from fastseg.inspection.acuity_map import acuity_map
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import Report, failed, unjudged
from fastseg.inspection.self_check import MOST_BLIND, SelfCheck, plant_flaws, refuse_if_blind
from fastseg.inspection.webs import Web, on_web
from fastseg.locating.locator import Locator
from fastseg.locating.pose import Pose

MIN_SENSITIVITY, MAX_SENSITIVITY = 0.05, 20.0
_ACCEPTING_MARGINS = PoseLimits(0.5, 0.995, 1.005, 0.005, 0.005)
_BLANK = 8  # grey levels between the darkest and the brightest part of a frame


class View(NamedTuple):
    """One frame: (H, W, channels), its pyramid if there is a locator, and the most threads."""

    frame: np.ndarray
    pyramid: Pyramid | None
    workers: int | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspector(Model, abc.ABC):
    """Passes or rejects frames. It is frozen, so any number of threads may share one.

    `fit_print_inspector`, `fit_part_inspector` and `fit_surface_inspector` each teach one kind.
    To change a setting, use `dataclasses.replace(inspector, sensitivity=1.5)`.

    Attributes
    ----------
    sensitivity : float
        Divides every limit but those of the pose.
    pixel_size : float or None
        In millimetres. With it, reports give sizes in millimetres too.
    suspects : tuple of int
        The good images that were left out as flawed.
    locator : Locator or None
        Finds the product. Without one, the whole frame is judged.
    pose_limits : PoseLimits
    self_check : SelfCheck or None
        What teaching measured about this model.
    widenings : tuple of str
        What `accept` has widened, oldest first.

    Examples
    --------
    >>> import fastseg
    >>> good = np.random.default_rng(0).integers(60, 200, (12, 12), np.uint8)
    >>> good = good.repeat(12, 0).repeat(12, 1)
    >>> inspector = fastseg.fit_print_inspector(good)
    >>> frame = good.copy()
    >>> frame[62:70, 62:70] = 0
    >>> inspector.inspect(frame).reasons
    ('1 too dark',)
    >>> bool(inspector.accept(frame).inspect(frame))
    True
    """

    sensitivity: float = 1.0
    pixel_size: float | None = None
    suspects: tuple[int, ...] = ()
    locator: Locator | None = None
    pose_limits: PoseLimits = PoseLimits()  # noqa: RUF009 (frozen)
    self_check: SelfCheck | None = None
    widenings: tuple[str, ...] = ()
    _spot_contrasts: ClassVar[tuple[float, ...]] = (0.4,)  # for the self-check, tried in turn

    def __post_init__(self) -> None:
        kinds = {
            "locator": Locator | None,
            "self_check": SelfCheck | None,
            "pose_limits": PoseLimits,
        }
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} can't be a {type(value).__name__}")
        if not isinstance(self.widenings, list | tuple) or {*map(type, self.widenings)} - {str}:
            raise TypeError("widenings must be a list of strings")
        self._set(
            sensitivity=real_number(
                "sensitivity", self.sensitivity, MIN_SENSITIVITY, MAX_SENSITIVITY
            ),
            suspects=tuple(real_array("suspects", self.suspects, int, (None,), 0, 2**31).tolist()),
            widenings=tuple(self.widenings),
        )
        if self.pixel_size is not None:
            self._set(pixel_size=real_number("pixel_size", self.pixel_size, 1e-9, 1e9))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._learnt()[0]}; sensitivity {self.sensitivity:g}>"

    @property
    @abc.abstractmethod
    def channels(self) -> int:
        """1 if it was taught on grey images, and 3 if on colour."""

    @property
    @abc.abstractmethod
    def good_image(self) -> np.ndarray:
        """An (H, W, channels) picture of a good product, in the first good image's coordinates."""

    @property
    @abc.abstractmethod
    def region(self) -> np.ndarray:
        """An (H, W) bool array that is true where `good_image` is judged."""

    def inspect(
        self, image: ArrayLike, *, heat_map: bool = False, workers: int | None = None
    ) -> Report:
        """Judge one frame as a whole.

        Parameters
        ----------
        image : array_like
            A frame of any size, grey or colour as taught.
        heat_map : bool
            Whether to give the report one.
        workers : int, optional
            The most threads.

        Returns
        -------
        Report
            A reject, too, if the product is absent, is outside `pose_limits`, or has more others
            beside it than were taught.
        """
        with self._view(image, workers) as view:
            poses = self._find(view)
            if poses:
                report = self._report(view, poses[0], heat_map, len(poses))
            else:
                report = unjudged(_absence(view.frame))
        if heat_map and report.heat_map is None:
            return dataclasses.replace(report, heat_map=np.zeros(view.frame.shape[:2], np.float32))
        return report

    def inspect_each(
        self, image: ArrayLike, *, heat_map: bool = False, workers: int | None = None
    ) -> tuple[Report, ...]:
        """Judge every product in view by itself.

        Parameters
        ----------
        image, heat_map, workers
            As for `inspect`.

        Returns
        -------
        tuple of Report
            In reading order. It is empty if no product is found, so check its length. They share
            one heat map, of the whole frame.
        """
        with self._view(image, workers) as view:
            shared = np.zeros(view.frame.shape[:2], np.float32) if heat_map else None
            reports = []
            for pose in self._in_reading_order(self._products(view)):
                report = self._report(view, pose, heat_map)
                if shared is not None:
                    if report.heat_map is not None:
                        np.maximum(shared, report.heat_map, out=shared)
                    report = dataclasses.replace(report, heat_map=shared)
                reports.append(report)
            return tuple(reports)

    def stream(
        self, strips: Iterable[ArrayLike], *, workers: int | None = None
    ) -> Iterator[Report]:
        """Judge an endless web or belt, in constant memory.

        Parameters
        ----------
        strips : iterable of array_like
            Of one width and any heights, even in one reused buffer.
        workers : int, optional
            The most threads.

        Returns
        -------
        iterator of Report
            One for each product or section, with its `rows`. Rows count from the web's start.
        """
        return map(self._in_millimetres, self._sections(Web(strips, self.channels), workers))

    def accept(
        self, images: ArrayLike | Iterable[ArrayLike], *, workers: int | None = None
    ) -> Self:
        """Turn false rejects into passes, without the original goods.

        Parameters
        ----------
        images : array_like or iterable of array_like
            Frames that should pass.
        workers : int, optional
            The most threads.

        Returns
        -------
        Inspector
            A new one, widened only as far as these need. Its `widenings` say where.
        """
        inspector = self
        for number, image in enumerate(each_array("images", images)):
            try:
                inspector = inspector._accepting(image, workers)
            except ValueError as error:
                raise ValueError(f"image {number} can't be accepted: {error}") from error
        return inspector

    def draw(self, good: ArrayLike) -> np.ndarray:
        """Show what is judged, and how finely.

        Parameters
        ----------
        good : array_like
            A good image.

        Returns
        -------
        (H, W, 3) uint8 ndarray
            The image, tinted where it is judged by the smallest planted flaw found there.
        """
        with self._view(good, None) as view:
            pose = next(iter(self._find(view)), Pose())
            return acuity_map(view.frame, pose, self.region, self.self_check)

    def describe(self) -> str:
        """What was learnt, the pose limits and the self-check's figures, a line for each."""
        lines = self._learnt()
        lines += [f"pose limits: {self.pose_limits}"] * bool(self.locator)
        lines += self.self_check.lines() if self.self_check else []
        return "\n".join([*lines, *(f"widened: {text}" for text in self.widenings)])

    @abc.abstractmethod
    def _learnt(self) -> list[str]:
        """Lines for `describe`. The first is short, and serves the repr too."""

    @abc.abstractmethod
    def _judge(self, view: View, pose: Pose | None, heat_map: bool) -> Report:
        """The `verdict` on the product at this pose, which is None without a locator."""

    @abc.abstractmethod
    def _widened(self, view: View, pose: Pose | None) -> tuple[dict[str, Any], list[str]]:
        """The changed fields with which this rejected product passes, and a line on each."""

    def _find(self, view: View) -> list[Pose | None]:
        """The products that `inspect` counts, the one to judge first."""
        if self.locator is None or view.pyramid is None:
            return [None]
        return [*self.locator.search(view.pyramid, view.workers, self.pose_limits.max_angle)]

    def _products(self, view: View) -> list[Pose | None]:
        """The products that `inspect_each` judges."""
        return self._find(view)

    def _sections(self, web: Web, workers: int | None) -> Iterator[Report]:
        """Separate products on a belt. Windows overlap, so each is whole in one of them."""
        assert self.locator
        reach, start = self.locator.reach, 0
        judged: list[tuple[int, int]] = []
        while len(window := web.rows(top := max(start - reach, 0), start + 4 * reach)):
            last = web.ended and web.length <= start + 4 * reach
            with self._view(window, workers) as view:
                poses = [pose for pose in self._products(view) if pose]
                earlier, judged, reports = judged, [], []
                for pose in sorted(poses, key=lambda pose: pose.shift[0]):
                    row, column = np.add(self.locator.middle, pose.shift) + np.array([top, 0])
                    # Windows place a product a little differently, so their shares overlap.
                    own = (not start or row >= start) and (last or row < start + 3 * reach)
                    near = self.locator.spacing / 2
                    if own and all(np.hypot(row - y, column - x) > near for y, x in earlier):
                        judged.append((row, column))
                        first, _, end, _ = self.locator.bbox(pose, window.shape)
                        report = self._report(view, pose, False)
                        reports.append(on_web(report, top, (top + first, top + end)))
            yield from reports
            if last:
                return
            start += 3 * reach - max(reach // 4, 2)
            web.forget(start - reach)

    def _checked(
        self, good: np.ndarray, left_out: ArrayLike, cause: str, workers: int | None
    ) -> Self:
        """This model with its self-check, or an error that gives the `cause` if it is blind.

        `good` is a good frame in the coordinates of `good_image`.
        """
        plain = self if self.sensitivity == 1 else dataclasses.replace(self, sensitivity=1.0)

        def heat_of(frame: np.ndarray) -> np.ndarray | None:
            with plain._view(frame, workers) as view:
                return plain._judge(view, Pose() if self.locator else None, True).heat_map

        for share in self._spot_contrasts:
            check = plant_flaws(heat_of, good, self.region, left_out, share)
            if check.blind <= MOST_BLIND:
                break
        refuse_if_blind(check, good, cause)
        self._set(self_check=check)  # teaching has not yet shared this model
        return self

    @contextmanager
    def _view(self, image: ArrayLike, workers: int | None) -> Iterator[View]:
        frame = as_frame(image)
        check_channels(frame, self.channels)
        if self.locator is None:
            yield View(frame, None, workers)
        else:
            with self.locator.pyramid_of(frame, workers) as pyramid:
                yield View(frame, pyramid, workers)

    def _cut(self, view: View, pose: Pose | None) -> float:
        return self.locator.cut(pose, view.frame.shape) if self.locator and pose else 0.0

    def _report(self, view: View, pose: Pose | None, heat_map: bool, count: int = 1) -> Report:
        failures = self.pose_limits.broken_by(pose, self._cut(view, pose), count) if pose else []
        # Outside its limits, a pose is the reason: the defects that it would bring are not.
        if any(reason.code != Cause.TOO_MANY for reason in failures):
            report = unjudged(*failures)
        else:
            report = failed(self._judge(view, pose, heat_map), failures)
        region = self.region if report._region is None else report._region
        report = dataclasses.replace(report, pose=report.pose or pose, _region=region)
        return self._in_millimetres(report)

    def _in_millimetres(self, report: Report) -> Report:
        if (mm := self.pixel_size) is None or not report.defects:
            return report
        defects = (
            dataclasses.replace(
                defect,
                size_mm2=defect.size * mm**2,
                length_mm=max(defect.bbox[k + 2] - defect.bbox[k] for k in (0, 1)) * mm,
            )
            for defect in report.defects
        )
        return dataclasses.replace(report, defects=tuple(defects))

    def _in_reading_order(self, poses: list[Pose | None]) -> list[Pose | None]:
        if self.locator is None or len(poses) < 2:
            return poses
        shifts = np.array([pose.shift for pose in poses if pose])
        return [poses[k] for k in reading_order(shifts, self.locator.spacing)]

    def _accepting(self, image: ArrayLike, workers: int | None) -> Self:
        with self._view(image, workers) as view:
            if not (poses := self._find(view)):
                raise ValueError(_absence(view.frame))
            changes: dict[str, Any] = {}
            pose, notes, cut = poses[0], [], self._cut(view, poses[0])
            if pose and (broken := self.pose_limits.broken_by(pose, cut, len(poses))):
                if broken[-1].code == Cause.TOO_MANY:
                    raise ValueError(f"{broken[-1]}: judge such frames with inspect_each")
                changes["pose_limits"] = self.pose_limits.around(pose, cut, 1, _ACCEPTING_MARGINS)
                notes.append(f"pose limits, to {changes['pose_limits']}")
            if not self._judge(view, pose, False):
                fields, lines = self._widened(view, pose)
                changes, notes = changes | fields, notes + lines
            if not changes:
                return self
            wider = dataclasses.replace(self, **changes, widenings=(*self.widenings, *notes))
            if not (report := wider._report(view, pose, False, len(poses))):
                raise ValueError("; ".join(report.reasons))
        if (check := self.self_check) is None:
            return wider
        cause = (
            "the image differs from the goods nearly everywhere: teach again, with it among them"
        )
        return wider._checked(wider.good_image, check.left_out, cause, workers)


def _absence(frame: np.ndarray) -> Reason:
    if (
        np.ptp(np.quantile(frame[:: -(-len(frame) // 64), ::7, :3].mean(axis=2), (0.01, 0.99)))
        < _BLANK
    ):
        return Reason(Cause.BLANK, "the frame is blank")
    return Reason(Cause.NOT_FOUND, "the product was not found: it is absent, or the wrong product")
