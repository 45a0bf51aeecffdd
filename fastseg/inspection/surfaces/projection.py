"""A linear map of descriptors, in bytes."""

import numpy as np

from fastseg.inspection.surfaces.kernels.cells import COLOUR, FEATURES
from fastseg.inspection.surfaces.kernels.words import AXIS_SHIFT, TOP, packed, project

# Two features of colour must be heard among thirty of texture.
_EMPHASIS = np.where(np.isin(np.arange(FEATURES), COLOUR), 6.0, 1.0)


class Projection:
    """(descriptor − `mean`) · `axes` + `offsets`, rounded, and kept from 0 to 127."""

    def __init__(self, axes: np.ndarray, offsets: np.ndarray, mean: np.ndarray) -> None:
        self._gain = int(np.clip(np.ceil(np.abs(axes).max() / TOP * 2**AXIS_SHIFT), 1, 2**20))
        unit = 2**AXIS_SHIFT / self._gain
        whole = np.rint(axes * unit).clip(-TOP, TOP)
        self._axes = packed(whole.T.astype(np.int8))
        # Measured from the mean, the axes' rounding matters far less.
        starts = (offsets + 0.5) * unit - np.einsum("i,ij->j", mean, whole)
        self._offsets = np.rint(starts).clip(-(2**30), 2**30).astype(np.int32)

    def __call__(self, features: np.ndarray, places: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        points = np.empty((len(places), len(self._offsets)), np.uint8)
        project(features, places, offsets, self._axes, self._offsets, self._gain, points)
        return points

    def of_rows(self, descriptors: np.ndarray) -> np.ndarray:
        count, length = descriptors.shape
        return self(descriptors.ravel(), np.arange(count) * length, np.arange(0, length, 4))


def principal_axes(
    descriptors: np.ndarray, count: int, power: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the main axes, each divided by its standard deviation to this power."""
    sample = descriptors[:: max(1, len(descriptors) // 4000)].astype(np.float64)
    mean = sample.mean(axis=0)
    emphasis = np.resize(_EMPHASIS, len(mean))
    sample = (sample - mean) * emphasis
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    # The least variances are mostly rounding, which whitening must not enlarge.
    steadied = variances + variances.mean() / 100 + 0.1
    return mean, (emphasis[:, None] * axes * steadied ** (-power / 2))[:, ::-1][:, :count]
