"""Carrying a map of the good image, such as a mask or a heat map, into a frame."""

import numpy as np
from PIL import Image

from fastseg.locating.pose import Pose, inverse

# Pillow counts (x, y) from a pixel's corner.
_TO_PILLOW = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])


def projected(
    values: np.ndarray,
    pose: Pose | None,
    shape: tuple[int, ...],
    resample: Image.Resampling = Image.Resampling.NEAREST,
) -> np.ndarray:
    """Each pixel of a frame takes its value from the uint8 or float32 `values`, or else 0.

    Without a pose, the values are stretched over the frame.
    """
    picture, size = Image.fromarray(np.ascontiguousarray(values)), (shape[1], shape[0])
    if pose is None:
        return np.array(picture.resize(size, resample))
    back = np.einsum("ij,jk,kl->il", _TO_PILLOW, inverse(pose.matrix), inverse(_TO_PILLOW))
    terms = (back / back[2, 2]).ravel()[:8].tolist()
    # An affine map is several times as quick, and serves where it errs by under half a pixel.
    if (abs(terms[6]) + abs(terms[7])) * max(*size, *picture.size) ** 2 < 0.5:
        return np.array(picture.transform(size, Image.Transform.AFFINE, terms[:6], resample))
    return np.array(picture.transform(size, Image.Transform.PERSPECTIVE, terms, resample))
