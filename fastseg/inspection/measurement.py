"""What was measured of one object of a part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """One object of a part. `index` is its place in the taught layout, in reading order."""

    index: int
    bbox: tuple[int, int, int, int]
    centroid: tuple[float, float]
    size: int
    length: float
    width: float
    colour: tuple[float, ...]
    passed: bool
