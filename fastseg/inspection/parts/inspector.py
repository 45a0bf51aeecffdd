"""The part inspector."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fastseg.clustering.segmenter import Segmenter
from fastseg.core.arguments import real_array, real_number
from fastseg.core.frames import as_frame, check_channels
from fastseg.files.models import Model
from fastseg.imaging.tints import tinted
from fastseg.inspection.parts.examination import Blemish, Examination
from fastseg.inspection.parts.extras import extra_objects
from fastseg.inspection.parts.finder import Finder
from fastseg.inspection.parts.kernels.objects import RIM, ZONES
from fastseg.inspection.parts.layout import Layout, Placement, as_complex, scene_points
from fastseg.inspection.parts.zones import MAX_OBJECTS
from fastseg.inspection.report import Defect, Measurement, Report, box_around, verdict
from fastseg.locating.pose import Pose

_MISSING_BELOW = 0.35  # of an object's size
_RIM_SHARE = 0.006  # of an object's size, for a blemish at its outline
_SHARE_LIMIT = 0.25  # by which a colour's share of an object may change
_HUE_LIMIT, _SHADE_LIMIT = 16.0, 0.3  # for an object's colour as a whole


@dataclass(frozen=True, eq=False)
class PartInspector(Model, kind="part-inspector"):
    """Checks the objects of a part against a good one. See `fit_part_inspector`.

    `object_classes` are the segmenter's labels that objects consist of. `zones` maps the taught
    objects, and `scene` samples the brightness around them. `colours` has the surround's, then each
    object class's. For each object there are its `sizes`, `lengths` and the classes' `shares`.
    `size_limit` is a share of the size, and `colour_limits` the grey levels by which a pixel of
    each class may be darker, lighter or off in hue.
    """

    segmenter: Segmenter
    object_classes: Any
    zones: np.ndarray
    scene: np.ndarray
    brightness: float
    colours: np.ndarray
    sizes: np.ndarray
    lengths: np.ndarray
    shares: np.ndarray
    size_limit: float
    colour_limits: np.ndarray
    sensitivity: float = 1.0
    _layout: ClassVar[Layout]
    _finder: ClassVar[Finder]

    def __post_init__(self) -> None:
        if not isinstance(self.segmenter, Segmenter):
            raise TypeError(f"segmenter must be a Segmenter, not {type(self.segmenter).__name__}")
        classes = real_array(
            "object_classes", self.object_classes, int, (None,), 1, self.segmenter.n_classes
        )
        zones = real_array(
            "zones", self.zones, np.int32, (None, None), -1, ZONES * (MAX_OBJECTS + 1) - 1
        )
        count, kinds = int(zones.max(initial=0)) // ZONES, len(classes)
        if not (count and kinds) or len(set(classes)) < kinds:
            raise ValueError(
                "a part inspector needs at least one object, and distinct object classes"
            )
        for name, shape, low, high in (
            ("scene", (len(scene_points(zones.shape)),), 0, 255),
            ("colours", (kinds + 1, self.segmenter.channels), 0, 255),
            ("sizes", (count,), 1, 2**31),
            ("lengths", (count,), 1, 2**31),
            ("shares", (count, kinds), 0, 1),
            ("colour_limits", (kinds, 3), 0, 10_000),
        ):
            self._set(**{name: real_array(name, getattr(self, name), np.float64, shape, low, high)})
        self._set(
            object_classes=tuple(classes.tolist()),
            zones=zones,
            brightness=real_number("brightness", self.brightness, 1e-3, 255),
            size_limit=real_number("size_limit", self.size_limit, 1e-3, 1),
            sensitivity=real_number("sensitivity", self.sensitivity, 0.05, 20),
            _layout=Layout(zones, self.scene),
        )
        taught = self.segmenter, self.object_classes, self._layout, self.colours, self.brightness
        self._set(_finder=Finder(*taught))

    @property
    def n_objects(self) -> int:
        return len(self.sizes)

    def draw(self, good: Any) -> np.ndarray:
        """What was learnt: the first good image, with each object's inspected inside tinted."""
        return tinted(
            as_frame(good),
            np.where((self.zones > 0) & (self.zones % ZONES >= RIM), self.zones // ZONES, 0),
        )

    def inspect(self, image: Any, *, workers: int | None = None) -> Report:
        """Judge one frame. Each faulty object gives one defect, and `objects` measures them all."""
        frame = as_frame(image)
        check_channels(frame, self.segmenter.channels)
        if (exam := self._finder.examine(frame, workers)) is None:
            return verdict(
                0, [], ["no objects found: the frame is empty, or shows another product"]
            )
        placement, colours = exam.placement, self._finder.colours_at(exam.exposure)[1:]
        ratios = exam.rescale(self.sizes, self.lengths)
        strains = self._strains(exam, ratios, colours)
        defects, measurements, score = [], [], 0.0
        for k in range(self.n_objects):
            severity, defect = self._judge(k, frame, exam, ratios[k], strains[k])
            score = max(score, severity)
            defects += [defect] if defect else []
            if ratios[k] >= _MISSING_BELOW:
                measurements.append(_measurement(k, exam, passed=defect is None))
        unlike = len(defects) > max(2, 0.8 * self.n_objects)
        defects += extra_objects(frame, placement, self._layout, self.sizes.min(), colours)
        faults = ["hardly an object is as taught: this may be another product"] * unlike
        return verdict(
            score, defects, faults, pose=self._pose(placement), objects=tuple(measurements)
        )

    def _strains(self, exam: Examination, ratios: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """Each object's size and overall colour, as multiples of their limits."""
        # Glare adds to a size, so growth counts only as far as it is in the object's own colour.
        growth = np.maximum(np.minimum(ratios - 1, exam.spills) / 2, exam.spills / 4)
        size = np.maximum(1 - ratios, growth) / self.size_limit
        expected = colours + 1
        shade = (exam.colours.sum(axis=2, keepdims=True) + 1) / expected.sum(axis=1, keepdims=True)
        hue = np.abs(exam.colours - shade * expected).max(axis=2)
        off = np.maximum(
            hue / _HUE_LIMIT,
            np.abs(shade[..., 0] - 1) / (_SHADE_LIMIT + 10 / expected.mean(axis=1)),
        )
        colour = np.maximum(
            off * (self.shares > 0.05), np.abs(exam.shares - self.shares) / _SHARE_LIMIT
        )
        return np.column_stack([size, colour.max(axis=1)]) * self.sensitivity

    def _judge(
        self, k: int, frame: np.ndarray, exam: Examination, ratio: float, strains: np.ndarray
    ) -> tuple[float, Defect | None]:
        size, colour = map(float, strains)
        if ratio < _MISSING_BELOW:
            return size, self._whole(k, frame, exam, "missing", max(size, 2.0))
        smallest = self.smallest_blemish(k)
        limits = self.colour_limits * (exam.exposure / self.sensitivity)
        blemish = exam.blemish(k, limits, self.shares[k], smallest / 2)
        if blemish and blemish.at_rim and blemish.between < 0.5:
            # No two outlines are quite alike.
            smallest = max(smallest, _RIM_SHARE * float(self.sizes[k]))
        marked = (len(blemish.rows) / smallest) ** 0.5 if blemish else 0.0
        severity = max(size, colour, marked)
        if severity <= 1:
            return severity, None
        if blemish is None or marked <= 1:
            return severity, self._whole(
                k, frame, exam, "damaged" if size >= colour else "stained", severity
            )
        kind = self._blemish_kind(frame, blemish, exam.exposure)
        if kind == "damaged":
            return severity, self._whole(k, frame, exam, kind, severity)
        box, centroid = (
            box_around(*blemish[:2], frame.shape),
            (float(blemish.rows.mean()), float(blemish.columns.mean())),
        )
        return severity, Defect(box, centroid, len(blemish.rows), kind, severity)

    def smallest_blemish(self, k: int) -> float:
        """The pixels that a blemish in object `k` must exceed."""
        return max(3.5, 0.2 * float(self._layout.shapes[k, 1]))

    def _blemish_kind(self, frame: np.ndarray, blemish: Blemish, exposure: float) -> str:
        if blemish.between > 0.6 and blemish.length > 2.5 * blemish.width:
            return "cracked"
        colour = frame[blemish.rows, blemish.columns, :3].mean(axis=0) / exposure
        # Where a piece is gone, the background shows: in its own hue, however it is shaded.
        apart = colour - self._finder.backgrounds
        gaps = np.ptp(apart, axis=1) + 0.3 * np.abs(apart.mean(axis=1))
        return "damaged" if blemish.at_rim and gaps.min() < 18 else "stained"

    def _whole(
        self, k: int, frame: np.ndarray, exam: Examination, kind: str, severity: float
    ) -> Defect:
        """A defect that covers the place where the whole object belongs."""
        row, column, angle, scale = exam.places[k].tolist()
        outline = self._layout.outline(k) * scale * np.exp(1j * angle) + complex(row, column)
        box = box_around(outline.real, outline.imag, frame.shape)
        lost = abs(self.sizes[k] * scale**2 - exam.sizes[k] * (kind == "damaged"))
        centroid = min(max(row, box[0]), box[2] - 1.0), min(max(column, box[1]), box[3] - 1.0)
        return Defect(box, centroid, max(round(lost), 1), kind, severity)

    def _pose(self, placement: Placement) -> Pose:
        middle = as_complex(self._layout.centres).mean()
        shift = complex(placement.turn * middle + placement.shift - middle)
        angle = placement.places[0, 2] if self.n_objects == 1 else np.angle(placement.turn)
        return Pose((shift.real, shift.imag), math.degrees(angle), float(placement.places[0, 3]))


def _measurement(k: int, exam: Examination, passed: bool) -> Measurement:
    box, centroid, shape = (
        tuple(array[k].tolist()) for array in (exam.bboxes, exam.centroids, exam.shapes)
    )
    colour = tuple((exam.shares[k] @ exam.colours[k]).tolist())
    return Measurement(k, box, centroid, round(exam.sizes[k]), shape[0], shape[1], colour, passed)
