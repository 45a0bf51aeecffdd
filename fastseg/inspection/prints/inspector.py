"""The print inspector."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from fastseg.core.arguments import one_of, real_array
from fastseg.core.frames import size_text
from fastseg.inspection.inspector import Inspector, View
from fastseg.inspection.prints.comparison import RIM, Comparer, compared_box
from fastseg.inspection.prints.criteria import CriterionLimits, Gauge
from fastseg.inspection.prints.judge import Judge, Settings
from fastseg.inspection.prints.levelling import Levelling
from fastseg.inspection.prints.repeats import Repeats
from fastseg.inspection.prints.variable import MEASURES, zones_of
from fastseg.inspection.prints.widening import widened
from fastseg.inspection.report import Box, Report
from fastseg.inspection.webs import Web, joined
from fastseg.locating.pose import Pose

SMALLEST_SIDE = 32
CHANNEL_ORDERS = "RGB", "BGR"


@dataclass(frozen=True, eq=False, repr=False)
class PrintInspector(Inspector, kind="print-inspector"):
    """Checks frames against a golden print. See `fit_print_inspector`, and `Inspector` for its use.

    Images and boxes are in the coordinates of the first good image.

    Attributes
    ----------
    golden : (H, W, channels) uint8 ndarray
    areas : (H, W) uint8 ndarray
        Each pixel's `Area`, or 0 where nothing is judged.
    limits : (4, H, W) uint16 ndarray
        The mean difference allowed over a spot, a vertical line, a horizontal line and a patch, in
        half grey levels.
    min_sizes : tuple of int
        For each `Area`, the pixels of the smallest defect.
    criterion_limits : CriterionLimits
        On `colour`, `tone`, `register` and `blur`.
    levelling : Levelling
        How much of a difference is put down to lighting.
    spot_weights : tuple of float
        How much each of three channels counts in a spot. A grey print takes the first.
    thresholded : bool
        Whether `golden` is black and white, so that its outlines may be ragged.
    channel_order : {"RGB", "BGR"}
    variable : (H, W) bool ndarray or None
        True in the zones whose content may change.
    zone_ranges : (zones, 2, 7) ndarray
        The least and the most that the goods showed in each zone, in reading order, of the print's
        length, height, steepness along and across, contrast, widest gap and area.
    suggested_variable : tuple of (top, left, bottom, right)
        The places outside `variable` that differed in most goods.

    Examples
    --------
    >>> import fastseg
    >>> good = np.random.default_rng(0).integers(60, 200, (12, 12), np.uint8)
    >>> fastseg.fit_print_inspector(good.repeat(12, 0).repeat(12, 1))
    <PrintInspector: a grey print of 144×144 pixels; sensitivity 1>
    """

    golden: np.ndarray
    areas: np.ndarray
    limits: np.ndarray
    min_sizes: tuple[int, ...]
    _: KW_ONLY
    criterion_limits: CriterionLimits = field(default_factory=CriterionLimits)
    levelling: Levelling = field(default_factory=Levelling)
    spot_weights: tuple[float, ...] = (1.0, 1.0, 1.0)
    thresholded: bool = False
    channel_order: str = "RGB"
    variable: np.ndarray | None = None
    zone_ranges: np.ndarray = field(default_factory=lambda: np.zeros(0))
    suggested_variable: tuple[Box, ...] = ()
    _region: ClassVar[np.ndarray]
    _judging: ClassVar[Judge]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_images()
        self._check_settings()
        if not self.areas.any():
            raise ValueError("the mask leaves nothing to inspect")
        self._set(_region=self.areas > 0)
        self._region.flags.writeable = False
        self._set(_judging=self._judge_for(self.golden, self.areas, self.limits, self.variable))

    def _check_images(self) -> None:
        golden = real_array("golden", self.golden, np.uint8, (None, None, None), 0, 255)
        size = golden.shape[:2]
        if min(size) < SMALLEST_SIDE or golden.shape[2] not in (1, 3):
            raise ValueError(
                f"golden must be at least {SMALLEST_SIDE} pixels a side, of 1 or 3 channels"
            )
        self._set(golden=golden, areas=real_array("areas", self.areas, np.uint8, size, 0, 4))
        self._set_limits(self.limits)
        if self.variable is not None:
            self._set(variable=real_array("variable", self.variable, bool, size, 0, 1))
            if (self.variable & (self.areas == 0)).any():
                raise ValueError("variable must lie where areas are judged")

    def _set_limits(self, limits: np.ndarray) -> None:
        self._set(limits=real_array("limits", limits, np.uint16, (4, *self.areas.shape), 1, 0xFFFF))

    def _check_settings(self) -> None:
        kinds = {"criterion_limits": CriterionLimits, "levelling": Levelling, "thresholded": bool}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} can't be a {type(value).__name__}")
        if self.locator is None:
            raise ValueError("a print inspector needs a locator")
        one_of("channel_order", self.channel_order, CHANNEL_ORDERS)
        ranges, boxes = (
            np.zeros((0, *shape)) if np.size(values) == 0 else values
            for values, shape in (
                (self.zone_ranges, (2, len(MEASURES))),
                (self.suggested_variable, (4,)),
            )
        )
        boxes = real_array("suggested_variable", boxes, int, (None, 4), 0, max(self.areas.shape))
        self._set(
            spot_weights=tuple(
                real_array("spot_weights", self.spot_weights, float, (3,), 0.5, 1).tolist()
            ),
            min_sizes=tuple(real_array("min_sizes", self.min_sizes, int, (4,), 1, 2**31).tolist()),
            zone_ranges=real_array(
                "zone_ranges", ranges, float, (None, 2, len(MEASURES)), 1e-6, 1e12
            ),
            suggested_variable=tuple(map(tuple, boxes.tolist())),
        )

    def _settle(self, **fields: Any) -> None:
        """Set what teaching has measured with this model, which it has not yet shared."""
        self._set(**fields)
        self._check_settings()
        self._judging.settings = self._settings()
        if "limits" in fields:
            self._set_limits(self.limits)
            self._judging.set_limits(self.limits)

    def _settings(self) -> Settings:
        return Settings(*(getattr(self, name) for name in Settings._fields))

    def _judge_for(
        self,
        golden: np.ndarray,
        areas: np.ndarray,
        limits: np.ndarray,
        variable: np.ndarray | None,
        top: int = 0,
    ) -> Judge:
        """`golden` is this model's, or one with `top` more rows before it and some after."""
        compared = areas > 0 if variable is None else (areas > 0) & ~variable
        if not compared.any():
            raise ValueError("variable leaves nothing to align on: mark the changing zones alone")
        zones = zones_of(self.golden, self.variable, top)
        if len(zones) != len(self.zone_ranges):
            raise ValueError(f"zone_ranges must hold one entry for each of {len(zones)} zones")
        comparer = Comparer(
            golden,
            compared,
            compared_box(areas),
            spot_weights=self.spot_weights[: self.channels],
            own=np.s_[top : top + len(self.golden)],
            rendered=self.levelling.black > 0,
            thresholded=self.thresholded,
        )
        gauge = Gauge(comparer, areas, self.channel_order)
        return Judge(comparer, gauge, zones, areas, limits, self._settings())

    @property
    def channels(self) -> int:
        """1 if it was taught on grey images, and 3 if on colour."""
        return self.golden.shape[2]

    @property
    def good_image(self) -> np.ndarray:
        """The golden print."""
        return self.golden

    @property
    def region(self) -> np.ndarray:
        """An (H, W) bool array that is true where the golden print is judged."""
        return self._region

    def _learnt(self) -> list[str]:
        kind = "black-and-white" if self.thresholded else "grey" if self.channels == 1 else "colour"
        lines = [f"a {kind} print of {size_text(self._judging.comparer.shape)} pixels"]
        if names := self._judging.gauge.swatches.names:
            lines.append(f"measured on every sheet: {', '.join(names)}")
        lines += [f"limits: {self.criterion_limits}", f"levelled: {self.levelling}"]
        lines += [f"variable data: {zone}" for zone in self._judging.zones]
        return lines + [
            "differs in most goods, so may be variable: rows {} to {}, columns {} to {}".format(
                *box[::2], *box[1::2]
            )
            for box in self.suggested_variable
        ]

    def _judge(self, view: View, pose: Pose | None, heat_map: bool) -> Report:
        assert pose
        return self._judging.report(view, pose, heat_map)

    def _widened(self, view: View, pose: Pose | None) -> tuple[dict[str, Any], list[str]]:
        assert pose
        return widened(self._judging, self.limits, view, pose)

    def _sections(self, web: Web, workers: int | None) -> Iterator[Report]:
        """A print that fills its image from top to bottom repeats without a gap."""
        rows = self._judging.comparer.box[0]
        if rows.start > RIM or rows.stop < len(self.golden) - RIM:
            return super()._sections(web, workers)
        return joined(Repeats(self, web, workers))
