"""The kernels, against plain NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import fastseg
from fastseg.imaging.kernels import outlines as columns
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.pyramid import planes_of
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.background import foreground
from fastseg.inspection.parts.kernels.sampling import quantile
from tests.inspection.parts.drawing import discs


@pytest.mark.parametrize("seed", range(4))
def test_outlines_fill_and_gauge_as_their_pixels_count(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(90, 130)), 5)
    blobs = Components(mask := field > 0)
    outlines = Outlines.traced(mask, blobs, np.ones(blobs.count, bool), 1.0, 0)
    numbers, count = ndimage.label(mask, np.ones((3, 3)))
    assert np.mean(outlines.filled(mask.shape) != numbers) < 0.003
    gauges, labels = outlines.gauged()[0], range(1, count + 1)
    sizes = ndimage.sum_labels(mask, numbers, labels)
    assert_allclose(gauges[:, columns.AREA], sizes, rtol=0.01, atol=5)
    centres = np.array(ndimage.center_of_mass(mask, numbers, labels))
    assert_allclose(gauges[sizes > 50, columns.CENTROID :][:, :2], centres[sizes > 50], atol=0.3)
    ways = np.exp(1j * np.radians(np.arange(0, 180, 0.1)))
    for k in range(count):
        points = outlines.points[outlines.owners == k] @ (1, 1j)
        assert gauges[k, columns.WIDTH] == pytest.approx(
            np.ptp((points[:, None] * ways).real, axis=0).min(), rel=0.04
        )


def test_quantiles():
    rng = np.random.default_rng(0)
    for n in (1, 2, 7, 48):
        values = rng.integers(0, 9, n).astype(np.float32)
        for share in (0, 0.5, 0.6, 1):
            assert quantile(values.copy(), n, share) == np.sort(values)[min(int(share * n), n - 1)]


@pytest.mark.parametrize("workers", [1, 3])
def test_objects_stand_out_from_a_vignette(eager_threads, workers):
    y, x = np.indices((203, 301))
    body = (np.hypot(y - 60, x - 50) < 30) | (np.hypot(y - 120, x - 170) < 55)
    light = 230 - 0.004 * ((y - 100) ** 2 + (x - 150) ** 2)
    frame = (light * np.where(body, 0.55, 1)).astype(np.uint8)[..., None]
    assert_array_equal(foreground(planes_of(frame), 0.15, workers), body)


def test_a_speck_scores_its_smoothed_contrast():
    inspector = fastseg.fit_part_inspector(discs((150, 150, 60)), speck_limit=10, colour_limit=999)
    frame = discs((150, 150, 60))
    frame[140:146, 150:157] = np.random.default_rng(0).integers(130, 256, (6, 7, 3))
    weights = np.outer([1, 2, 1], [1, 2, 1])[..., None] / 16
    excess = (ndimage.correlate(frame * 1.0, weights) - 200)[135:150, 145:162]
    expected = np.maximum(np.abs(excess).max(axis=2), np.ptp(excess, axis=2)) / 10
    heat = inspector.inspect(frame, heat_map=True).heat_map[135:150, 145:162]
    assert_allclose(heat[expected > 0.5], expected[expected > 0.5], atol=1e-3)
