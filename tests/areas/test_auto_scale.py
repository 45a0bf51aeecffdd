"""The default classifier: its kernel against the oracle, its seams, and what it sees in prints."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastseg
from benchmarks import rendered_prints, scans
from fastseg import Area
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.areas.network import fitted_network
from fastseg.core import bands
from tests import oracles
from tests.areas import oracles as auto_oracles
from tests.support import LAYOUTS, needs_data, noise, patchy

REACH = 109


@pytest.fixture(scope="module")
def whole():
    image = patchy(613, 541, 3)
    return image, np.dstack(fastseg.ring_features(image, scale="auto", workers=1))


@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3, 3), (17, 63), (33, 65, 4), (16, 128, 1), (5, 1031), (259, 150, 3)]
)
def test_every_result_agrees_with_the_oracle(shape):
    for image in (patchy(*shape), noise(*shape, high=2) * 255, noise(*shape, high=9)):
        features = auto_oracles.features(image, fitted_network())
        degrees = oracles.memberships(*features, DEFAULT_CLASSIFIER.v, DEFAULT_CLASSIFIER.e)
        assert_array_equal(fastseg.ring_features(image, scale="auto"), features)
        assert_allclose(DEFAULT_CLASSIFIER.memberships(image), degrees, atol=1e-6)
        assert_array_equal(fastseg.classify(image), degrees.argmax(axis=2) + 1)


@pytest.mark.usefixtures("eager_threads")
def test_bands_tiles_and_layouts_have_no_seams(whole, monkeypatch):
    image, expected = whole
    monkeypatch.setattr(bands, "TILE_WIDTH", 190)
    for workers, layout in enumerate(LAYOUTS.values(), start=1):
        features = fastseg.ring_features(layout(image), scale="auto", workers=workers)
        assert_array_equal(np.dstack(features), expected)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(("height", "workers"), [(1, 1), (37, 3), (999, 2)])
def test_strips_have_no_seams(whole, height, workers):
    for image in (whole[0], whole[0][:20]):
        strips = np.split(image, range(height, len(image), height))
        pieces = list(DEFAULT_CLASSIFIER.stream(strips, workers=workers))
        assert_array_equal(np.vstack(pieces), fastseg.classify(image))


@pytest.mark.parametrize("chunks", [(150, 131, 3), (70, -1, 1), (600, 530, 3)])
def test_dask_chunks_off_the_grid_have_no_seams(whole, chunks):
    lazy = da.from_array(whole[0], chunks)
    v, e = fastseg.ring_features(lazy, scale="auto")
    assert v.chunks == lazy.chunks[:2]
    assert_array_equal(da.dstack([v, e]).compute(scheduler="sync"), whole[1])


def test_content_beyond_the_reach_never_changes_a_feature(whole):
    image, expected = whole
    for start in range(200, 216):
        other, inside = 255 - image, np.s_[start : start + 3, start + 5 : start + 8]
        kept = tuple(slice(s.start - REACH, s.stop + REACH) for s in inside)
        other[kept] = image[kept]
        features = np.dstack(fastseg.ring_features(other, scale="auto"))
        assert_array_equal(features[inside], expected[inside])


@pytest.mark.parametrize("level", [0, 40, 128, 255])
def test_a_blank_frame_is_homogeneous_through_camera_noise(level):
    for spread in (0, 2):
        frame = np.random.default_rng(0).normal(level, spread, (200, 200, 3)).round().clip(0, 255)
        for image in (frame.astype(np.uint8), frame[..., 0].astype(np.uint8)):
            assert (fastseg.classify(image) == Area.HOMOGENEOUS).mean() > 0.99


@pytest.mark.parametrize("period", [2, 3, 5, 8, 11, 16])
def test_a_tint_that_fills_the_frame_is_raster(period):
    y, x = np.mgrid[:256, :256] * (2 * np.pi / period)
    for angle in np.radians([15, 45]):
        u, w = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        for wave in (np.cos(u), (np.cos(u) + np.cos(w)) / 2):
            image = (140 + 90 * np.clip(period / 3 * wave, -1, 1)).astype(np.uint8)
            assert (fastseg.classify(image) == Area.RASTER).mean() > 0.9


@pytest.mark.parametrize("period", [2, 6, 16])
def test_fresh_rendered_prints(period):
    sheets = [rendered_prints.render(period, seed) for seed in (2000, 2001)]
    recalls = scans.recalls([fastseg.classify(s.image) for s in sheets], [s.truth for s in sheets])
    assert np.mean(recalls) > 0.88


@needs_data
@pytest.mark.parametrize("factor", [1, 2])
def test_real_scans_at_any_size(factor):
    images, references = zip(
        *(scans.enlarged(scan, factor) for scan in scans.all_scans().values()), strict=True
    )
    assert min(scans.recalls(map(fastseg.classify, images), references)) > 0.85


@needs_data
def test_a_cartons_dim_text_is_edge():
    labels = fastseg.classify(fastseg.read_image(scans.DATA / "print" / "carton_1.bmp"))
    shares = np.bincount(labels[760:825, 900:1110].ravel(), minlength=5) / (65 * 210)
    assert shares[Area.EDGE] > 0.4
    assert shares[Area.RASTER :].sum() < 0.1
