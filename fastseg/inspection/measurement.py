"""What was measured of one object of a part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """One object of a part, gauged on its outline to a fraction of a pixel.

    Attributes
    ----------
    index : int
        Its place in the taught layout, in reading order. Loose objects count as they lie.
    bbox : (int, int, int, int)
        Top, left, bottom and right, ends exclusive.
    centroid : (float, float)
        Row and column.
    size : int
        The area, rounded.
    length, width : float
        As by calipers: the width is the narrowest extent, and the length at right angles to it.
    colour : tuple of float
        The mean of each channel.
    passed : bool
    area : float
        In square pixels, less the holes.
    holes : int
    roundness : float
        4π · area / perimeter² of the outer outline: 1 for a circle, and 0.79 for a square.
    length_mm, width_mm, area_mm2 : float or None
        With a `pixel_size`.
    """

    index: int
    bbox: tuple[int, int, int, int]
    centroid: tuple[float, float]
    size: int
    length: float
    width: float
    colour: tuple[float, ...]
    passed: bool
    area: float
    holes: int
    roundness: float
    length_mm: float | None = None
    width_mm: float | None = None
    area_mm2: float | None = None
