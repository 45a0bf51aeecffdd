"""The part inspector."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering.segmenter import Segmenter
from fastseg.core.arguments import one_of, real_array, real_number
from fastseg.imaging.kernels.outlines import AREA, HOLES, LENGTH, WIDTH
from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.inspector import Inspector, View
from fastseg.inspection.parts import accepting, layout_judging, loose_judging
from fastseg.inspection.parts.discovery import MAX_OBJECTS
from fastseg.inspection.parts.examination import Examination, poses_in_frame
from fastseg.inspection.parts.kernels import judging
from fastseg.inspection.parts.kernels.surround import UNJUDGED
from fastseg.inspection.parts.shapes import Shapes
from fastseg.inspection.parts.surround import Surround
from fastseg.inspection.parts.verdicts import GAUGES, Tolerances, Verdicts, out_of_tolerance
from fastseg.inspection.report import Report
from fastseg.inspection.webs import Web
from fastseg.locating.pose import Pose, turn_about
from fastseg.locating.projection import projected


@dataclass(frozen=True, eq=False, repr=False)
class PartInspector(Inspector, kind="part-inspector"):
    """Checks each object's outline, size and colours. See `fit_part_inspector` and `Inspector`.

    Attributes
    ----------
    picture : (H, W, channels) uint8 ndarray
        The first good image.
    shapes : Shapes
        What was learnt of each kind of object.
    kinds, places : ndarray
        Each object's shape, and its row, column and angle in radians in the picture.
    surround : Surround or None
        What may show between the objects of a layout.
    contrast : float or None
        By which objects differ from a plain background, as a share of its brightness. It is None
        if they lie on a card.
    stray_size : float
        The pixels from which anything beside loose objects is a reject.
    segmenter, object_classes : Segmenter, tuple of int
        The colours of the first good image, and those that its objects consist of.
    size_limit, outline_limit, colour_limit, speck_limit : float or None
        In place of the limits that were learnt.
    tolerances : dict
        The least and the most of a gauge, by its name.

    Examples
    --------
    >>> import dataclasses, fastseg
    >>> y, x = np.mgrid[-60:60, -60:60]
    >>> small, large = (np.where(np.hypot(y, x) < r, 200, 40).astype(np.uint8) for r in (40, 44))
    >>> inspector = fastseg.fit_part_inspector(small)
    >>> inspector.inspect(large).reasons
    ('1 damaged',)
    >>> dataclasses.replace(inspector, size_limit=0.15).inspect(large).passed
    True
    """

    picture: np.ndarray
    shapes: Shapes
    kinds: np.ndarray
    places: np.ndarray
    surround: Surround | None
    contrast: float | None
    stray_size: float
    segmenter: Segmenter
    object_classes: tuple[int, ...]
    size_limit: float | None = None
    outline_limit: float | None = None
    colour_limit: float | None = None
    speck_limit: float | None = None
    tolerances: Tolerances = field(default_factory=dict)
    # Mottles may hide the usual spot, and glare a stronger one, which on a dark object is light.
    _spot_contrasts: ClassVar[tuple[float, ...]] = 0.4, 0.55, 0.7, 0.9, 0.25
    _limits: ClassVar[np.ndarray]
    _region: ClassVar[np.ndarray]
    _free_sizes: ClassVar[np.ndarray]

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, kind in (
            ("shapes", Shapes),
            ("surround", Surround | None),
            ("segmenter", Segmenter),
        ):
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} can't be a {type(value).__name__}")
        if self.surround and len(self.surround.lowest) != self.channels:
            raise ValueError("surround and shapes must have the same channels")
        if self.contrast is not None:
            self._set(contrast=real_number("contrast", self.contrast, 1e-3, 10))
        elif self.locator is None:
            raise ValueError("objects on a card need a locator")
        picture = real_array("picture", self.picture, np.uint8, (None, None, self.channels), 0, 255)
        kinds = real_array("kinds", self.kinds, np.int64, (None,), 0, len(self.shapes) - 1)
        if not (picture.size and 0 < len(kinds) <= MAX_OBJECTS):
            raise ValueError(f"a part needs a picture, and from 1 to {MAX_OBJECTS} objects")
        reach, most = max(picture.shape) + 7, self.segmenter.n_classes
        classes = real_array("object_classes", self.object_classes, int, (None,), 1, most)
        self._set(
            picture=picture,
            kinds=kinds,
            places=real_array("places", self.places, np.float64, (len(kinds), 3), -reach, reach),
            stray_size=real_number("stray_size", self.stray_size, 1),
            object_classes=tuple(classes.tolist()),
            tolerances=checked_tolerances(self.tolerances),
        )
        limits = self.shapes.limits.copy()
        for name, columns in accepting.SETTINGS.items():
            if getattr(self, name) is not None:
                self._set(**{name: real_number(name, getattr(self, name), 1e-4, 1e6)})
                limits[:, columns] = getattr(self, name)
        self._set(
            _limits=limits,
            _region=self.shapes.laid(kinds, poses_in_frame(self.places, Pose())).filled(
                picture.shape
            )
            > 0,
            _free_sizes=np.array(
                [name not in self.tolerances for name in ("length", "width", "area")]
            ),
        )

    @property
    def n_objects(self) -> int:
        """How many objects were taught."""
        return len(self.kinds)

    @property
    def sizes(self) -> np.ndarray:
        """Each taught object's area in pixels."""
        return self.shapes.gauges[self.kinds, AREA]

    @property
    def channels(self) -> int:
        """1 if it was taught on grey images, and 3 if on colour."""
        return self.shapes.channels

    @property
    def good_image(self) -> np.ndarray:
        """The first good image."""
        return self.picture

    @property
    def region(self) -> np.ndarray:
        """True on the objects of `good_image`."""
        return self._region

    def inspect_each(
        self, image: ArrayLike, *, heat_map: bool = False, workers: int | None = None
    ) -> tuple[Report, ...]:
        """Judge every card in view by itself or, if none was taught, every object.

        Parameters
        ----------
        image, heat_map, workers
            As for `inspect`. Loose objects share one heat map.

        Returns
        -------
        tuple of Report
            In reading order. Loose objects may lie at any angle, and broken ones are among them.
            Objects that touch are one reject.

        Examples
        --------
        >>> import fastseg
        >>> y, x = np.mgrid[-40:40, -40:40]
        >>> disc = np.where(np.hypot(y, x) < 25, 200, 40).astype(np.uint8)
        >>> half = np.where(x < 0, disc, 40)
        >>> [*map(bool, fastseg.fit_part_inspector(disc).inspect_each(np.hstack([disc, half])))]
        [True, False]
        """
        if self.contrast is None:
            return super().inspect_each(image, heat_map=heat_map, workers=workers)
        with self._view(image, workers) as view:
            return tuple(map(self._in_millimetres, loose_judging.each_object(self, view, heat_map)))

    def _learnt(self) -> list[str]:
        where = (
            "loose"
            if self.locator is None
            else "on a card"
            if self.contrast is None
            else "in a layout"
        )
        count, mm = self.n_objects, self.pixel_size
        lines = [f"{count} object{'s' * (count > 1)}, {where}"]
        if self.object_classes:
            lines.append(f"in classes {list(self.object_classes)} of {self.segmenter.n_classes}")
        for kind, (gauge, limits) in enumerate(
            zip(self.shapes.gauges[:8], self._limits, strict=False)
        ):
            length, width = gauge[[LENGTH, WIDTH]] * (mm or 1)
            size = f"{length:.4g}×{width:.4g} {'mm' if mm else 'pixels'}"
            holes = f", {gauge[HOLES]:.0f} hole{'s' * int(gauge[HOLES] > 1)}" * int(
                gauge[HOLES] > 0
            )
            lines.append(
                f"{np.count_nonzero(self.kinds == kind)} of {size}{holes}. Limits: size"
                f" {limits[judging.SIZE]:.1%}, nicks {limits[judging.NICK]:.1f} pixels, colour"
                f" {limits[judging.COLOUR]:.0f} grey levels, specks {limits[judging.DARK]:.0f}"
                f" darker and {limits[judging.LIGHT]:.0f} lighter"
            )
        lines += [f"and {len(self.shapes) - 8} more shapes"] * (len(self.shapes) > 8)
        return lines + [
            f"{name} from {least} to {most}" for name, (least, most) in self.tolerances.items()
        ]

    def _find(self, view: View) -> list[Pose | None]:
        """A pack that is the same either way round may seem turned, if its capsules lie so."""
        poses, limit = super()._find(view), self.pose_limits.max_angle
        for k, pose in enumerate(poses):
            if (
                pose
                and self.locator
                and abs(pose.angle) > max(limit, 90)
                and self._half_turn is not None
            ):
                poses[k] = self.locator.pose_of(
                    np.einsum("ij,jk", pose.matrix, self._half_turn), pose.score
                )
        return poses

    @functools.cached_property
    def _looked_at(self) -> np.ndarray:
        """The objects of `good_image`, and the surround in which foreign matter is sought."""
        if self.surround is None:
            return self.region
        judged = (self.surround.highest[0] < UNJUDGED).view(np.uint8)
        cells = projected(judged, Pose(matrix=self.surround.to_frame(Pose())), self.picture.shape)
        return self.region | (cells > 0)

    @functools.cached_property
    def _half_turn(self) -> np.ndarray | None:
        """The matrix of a half turn, if that leaves the layout and its card as they are."""
        assert self.locator
        turn = Pose(matrix=turn_about(self.places[:, :2].mean(axis=0), 180))
        for mask, share in ((self.region, 0.8), (self.locator.mask, 0.95)):
            if projected(mask.view(np.uint8), turn, mask.shape)[mask].mean() < share:
                return None
        return turn.matrix

    def _planes(self, view: View) -> np.ndarray:
        return planes_of(view.frame) if view.pyramid is None else view.pyramid.levels[0]

    def _verdicts(
        self, view: View, planes: np.ndarray, exam: Examination, heat: np.ndarray | None
    ) -> Verdicts:
        """`heat` is raised to the objects' scores."""
        own = None if heat is None else np.zeros_like(heat)
        notable, shape = 1 / self.sensitivity, view.frame.shape
        errors, spots = exam.errors(
            self.shapes, planes, self._limits, view.workers, notable, own, self._free_sizes
        )
        unfit = out_of_tolerance(exam.gauges, self.tolerances, self.pixel_size or 1)
        excesses = errors / self._limits[exam.kinds]
        verdicts = Verdicts(self.shapes, exam, excesses, spots, unfit, self.sensitivity, shape)
        if heat is not None and own is not None:
            whole = np.append(0, verdicts.whole_scores).astype(np.float32)[
                exam.outlines.filled(shape)
            ]
            np.maximum(heat, np.maximum(whole, own * np.float32(self.sensitivity)), out=heat)
        return verdicts

    def _judge(self, view: View, pose: Pose | None, heat_map: bool) -> Report:
        heat = np.zeros(view.frame.shape[:2], np.float32) if heat_map else None
        if pose is None:
            return loose_judging.judge(self, view, self._planes(view), heat)
        return layout_judging.judge(self, view, pose, heat)

    def _sections(self, web: Web, workers: int | None) -> Iterator[Report]:
        if self.contrast is None:
            return super()._sections(web, workers)
        return loose_judging.sections(self, web, workers)

    def _widened(self, view: View, pose: Pose | None) -> tuple[dict[str, Any], list[str]]:
        return accepting.widened(self, view, pose)


def checked_tolerances(
    tolerances: Tolerances | None,
) -> dict[str, tuple[float | None, float | None]]:
    checked = {}
    for name, ends in dict(tolerances or {}).items():
        one_of("a tolerance's name", name, GAUGES)
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise ValueError(f"the tolerance of {name} must be (least, most), with None for no end")
        least, most = (None if end is None else real_number(name, end, 0) for end in ends)
        if (least is None and most is None) or (least or 0) > (math.inf if most is None else most):
            raise ValueError(f"the tolerance of {name} must be (least, most), not {ends}")
        checked[name] = least, most
    return checked
