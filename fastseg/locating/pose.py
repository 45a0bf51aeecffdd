"""Where a product lies."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Pose:
    """How the product lies in a frame, against how it lay in the good image.

    Attributes
    ----------
    shift : (float, float)
        The rows and columns by which the product's middle has moved.
    angle : float
        The turn about that middle, in degrees anticlockwise, from -180 to 180.
    scale : float
        The size, over the taught size.
    tilt : float
        The share by which perspective or shear takes the scale away from `scale`, at most.
    score : float
        The share of the taught edges that were found, from 0 to 1.
    matrix : (3, 3) ndarray
        Takes (row, column, 1) in the good image to the frame, up to a factor.

    Examples
    --------
    >>> pose = Pose.of([[0, -1, 50], [1, 0, 0], [0, 0, 1]])
    >>> pose.angle, pose.to_frame([10, 0]).tolist()
    (90.0, [50.0, 10.0])
    """

    shift: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    scale: float = 1.0
    tilt: float = 0.0
    score: float = 1.0
    matrix: np.ndarray = field(default_factory=lambda: np.eye(3), repr=False, compare=False)

    @classmethod
    def of(
        cls,
        matrix: ArrayLike,
        middle: tuple[float, float] = (0, 0),
        radius: float = 0,
        score: float = 1,
    ) -> Self:
        """The pose of a product that reaches `radius` from its taught `middle`."""
        array = np.array(matrix, np.float64)
        (a, b, top), (c, d, left), (g, h, one) = array.tolist()
        y, x = middle
        depth = g * y + h * x + one
        row, column = (a * y + b * x + top) / depth, (c * y + d * x + left) / depth
        yy, yx, xy, xx = (
            slope / depth for slope in (a - row * g, b - row * h, c - column * g, d - column * h)
        )
        cos, sin = (yy + xx) / 2, (xy - yx) / 2
        scale = math.hypot(cos, sin)
        tilt = math.hypot(yy - xx, xy + yx) / (2 * scale) + math.hypot(g, h) * radius / abs(depth)
        array /= depth
        array.flags.writeable = False
        angle = math.degrees(math.atan2(sin, cos))
        return cls((row - y, column - x), angle, scale, tilt, float(score), array)

    def to_frame(self, points: ArrayLike) -> np.ndarray:
        """Find places of the good image in the frame.

        Parameters
        ----------
        points : (..., 2) array_like
            Rows and columns in the good image.

        Returns
        -------
        (..., 2) ndarray
            Rows and columns in the frame.
        """
        array = np.asarray(points, np.float64)
        y, x = array[..., 0], array[..., 1]
        row, column, depth = (a * y + b * x + c for a, b, c in self.matrix.tolist())
        return np.stack([row / depth, column / depth], axis=-1)


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a 3×3 matrix, without LAPACK, whose threads make a fork unsafe."""
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    rows = (
        (e * i - f * h, c * h - b * i, b * f - c * e),
        (f * g - d * i, a * i - c * g, c * d - a * f),
        (d * h - e * g, b * g - a * h, a * e - b * d),
    )
    return np.array(rows) / (a * rows[0][0] + b * rows[1][0] + c * rows[2][0])


def turn_about(middle: ArrayLike, degrees: float) -> np.ndarray:
    """The matrix of an anticlockwise turn about a row and a column."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    y, x = np.asarray(middle, np.float64).tolist()
    return np.array(
        [[cos, -sin, y - cos * y + sin * x], [sin, cos, x - sin * y - cos * x], [0, 0, 1]]
    )
