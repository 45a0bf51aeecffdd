import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.warping import rectified
from tests import oracles
from tests.support import noise


def homography(degrees, scale, shift, keystone):
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [keystone, -keystone, 1]])


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(
    "pose",
    [
        (0, 1, (0, 0), 0),
        (1.5, 0.98, (3.3, -6.6), 0),
        (-1.2, 1.02, (-20.5, 41.2), 2e-5),
        (0.3, 1, (2, -300), 0),
        (2.5, 1, (0, 0), 0),
        (130, 1.1, (120, 60), 2e-5),
    ],
)
def test_a_rectified_frame_agrees_with_the_oracle(pose):
    frame, matrix = ndimage.gaussian_filter(noise(90, 150, 3), (1, 1, 0)), homography(*pose)
    pyramid = Pyramid(3, 90, 150, 1).fill(frame, 1)
    image, seen = rectified(pyramid, matrix, (70, 133), 1)
    y, x, depth = np.tensordot(matrix, [*np.mgrid[:70, :133], np.ones((70, 133))], 1)
    y, x = y / depth, x / depth
    room = np.minimum(np.minimum(y, 89 - y), np.minimum(x, 149 - x))
    assert seen[room > 1.05].all()
    assert not seen[room < 0.85].any()
    for c in range(3):
        assert_allclose(image[..., c][seen], oracles.cubic(frame[..., c], y, x)[seen], atol=1.25)
    assert not image[~seen].any()
    assert_array_equal(rectified(pyramid, matrix, (70, 133), 3)[0], image)
