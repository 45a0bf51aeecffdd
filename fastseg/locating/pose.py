"""Where a product lies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pose:
    """The product against the taught one: (rows, columns) of shift, and degrees anticlockwise."""

    shift: tuple[float, float]
    angle: float
    scale: float
