"""The poses in which a product is accepted."""

from dataclasses import dataclass, replace
from typing import Self

from fastseg.core.arguments import real_number, whole_number
from fastseg.files.models import Model
from fastseg.inspection.reasons import Cause, Reason
from fastseg.locating.pose import Pose


@dataclass(frozen=True)
class PoseLimits(Model, kind="pose-limits"):
    """How a product may lie. `sensitivity` doesn't change these.

    Attributes
    ----------
    max_angle : float
        Degrees either way from the first good image. 180 allows any turn.
    min_scale, max_scale : float
        Against the first good image.
    max_tilt : float
        Of `Pose.tilt`.
    max_cut : float
        The share of the product that may lie beyond any one side of the frame.
    max_count : int
        The products that `inspect` allows in a frame.

    Examples
    --------
    >>> PoseLimits(max_angle=180).max_count
    1
    """

    max_angle: float = 3.0
    min_scale: float = 0.88
    max_scale: float = 1.12
    max_tilt: float = 0.08
    max_cut: float = 0.03
    max_count: int = 1

    def __post_init__(self) -> None:
        self._set(
            max_angle=real_number("max_angle", self.max_angle, 0, 180),
            min_scale=real_number("min_scale", self.min_scale, 0, 1),
            max_scale=real_number("max_scale", self.max_scale, 1),
            max_tilt=real_number("max_tilt", self.max_tilt, 0),
            max_cut=real_number("max_cut", self.max_cut, 0, 1),
            max_count=whole_number("max_count", self.max_count, 1, 2**31),
        )

    def broken_by(self, pose: Pose, cut: float, count: int = 1) -> list[Reason]:
        """A reason for each limit that a product is outside."""
        reasons = []
        if abs(pose.angle) > self.max_angle:
            text = f"turned {_degrees(abs(pose.angle))}, limit {_degrees(self.max_angle)}"
            reasons.append(Reason(Cause.TURNED, text))
        if not self.min_scale <= pose.scale <= self.max_scale:
            limit = self.min_scale if pose.scale < 1 else self.max_scale
            reasons.append(Reason(Cause.SCALED, f"scaled to {pose.scale:.1%}, limit {limit:.1%}"))
        if pose.tilt > self.max_tilt:
            text = f"tilted by {pose.tilt:.1%}, limit {self.max_tilt:.1%}"
            reasons.append(Reason(Cause.TILTED, text))
        if cut > self.max_cut:
            text = f"{cut:.1%} cut off by the frame, limit {self.max_cut:.1%}"
            reasons.append(Reason(Cause.CUT_OFF, text))
        if count > self.max_count:
            text = f"{count} products in view, limit {self.max_count}"
            reasons.append(Reason(Cause.TOO_MANY, text))
        return reasons

    def around(self, pose: Pose, cut: float, count: int, margins: "PoseLimits") -> Self:
        """These limits, widened so that a product clears them by the `margins`."""
        return replace(
            self,
            max_angle=min(max(self.max_angle, abs(pose.angle) + margins.max_angle), 180),
            min_scale=min(self.min_scale, pose.scale * margins.min_scale),
            max_scale=max(self.max_scale, pose.scale * margins.max_scale),
            max_tilt=max(self.max_tilt, pose.tilt + margins.max_tilt),
            max_cut=min(max(self.max_cut, cut + margins.max_cut), 1),
            max_count=max(self.max_count, count),
        )

    def __str__(self) -> str:
        turn = "any turn" if self.max_angle == 180 else f"turn {_degrees(self.max_angle)}"
        return (
            f"{turn}, scale {self.min_scale:.0%} to {self.max_scale:.0%}, tilt {self.max_tilt:.0%},"
            f" {self.max_cut:.1%} cut off, {self.max_count} in a frame"
        )


def _degrees(angle: float) -> str:
    return f"{round(angle, 1):g}°"
