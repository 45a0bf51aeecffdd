from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastseg
from fastseg import Area, AreaClassifier
from fastseg.areas.presets import PRESETS
from fastseg.display import samples
from tests import oracles
from tests.support import noise, patchy

WIDTHS = [*range(1, 10), 15, 16, 17, 31, 32, 33, 34, 63, 64, 65, 66, 127, 129]


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_paper_scale_agrees_with_the_oracle_at_every_shape(channels):
    model = AreaClassifier((2000, 30_000, 60_000, 150_000), (300, 700))
    for height in (1, 2, 3, 5):
        for width in WIDTHS:
            image = noise(height, width, *channels, seed=width)
            features = oracles.ring_features(image)
            degrees = oracles.memberships(*features, model.v, model.e)
            assert_array_equal(fastseg.ring_features(image), features)
            assert_allclose(model.memberships(image), degrees, atol=1e-6)
            assert_array_equal(model.predict(image), degrees.argmax(axis=2) + 1)


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", [(1, 1), (7, 70), (60, 45), (2, 3, 3), (50, 67, 3)])
def test_features_agree_with_the_oracle_up_to_full_contrast(scale, shape):
    stripes = np.zeros(shape, np.uint8)
    stripes[:, np.arange(shape[1]) // (3 * scale) % 2 == 0] = 255
    for image in (patchy(*shape), noise(*shape, high=2) * 255, noise(*shape) > 20, stripes):
        assert_allclose(
            fastseg.ring_features(image, scale=scale),
            oracles.ring_features(image, scale),
            1e-5,
            1e-3,
        )


def test_ties_steps_and_breakpoints_are_exact():
    image, rng = noise(12, 40, high=4), np.random.default_rng(0)
    v, e = (np.vectorize(Fraction, [object])(x) for x in oracles.ring_features(image))
    for _ in range(60):
        points = [
            sorted(rng.choice(rng.choice(x.ravel(), 3), n) + rng.integers(0, 2, n))
            for x, n in ((v, 4), (e, 2))
        ]
        exact, model = oracles.memberships(v, e, *points), AreaClassifier(*points)
        assert_array_equal(model.predict(image), exact.argmax(axis=2) + 1)
        assert_allclose(model.memberships(image), exact.astype(float), atol=1e-5)


@pytest.mark.parametrize("point", [-5, 0, 1e-30, 390_150, 1e12])
def test_steps_at_the_extremes_give_finite_memberships(point):
    image, model = noise(30, 30, high=2) * 255, AreaClassifier((point,) * 4, (point,) * 2)
    expected = oracles.memberships(*oracles.ring_features(image), model.v, model.e)
    assert_array_equal(model.memberships(image), expected)
    assert_array_equal(model.predict(image), expected.argmax(axis=2) + 1)


def test_an_edge_has_one_strength_whichever_way_it_turns():
    edge = np.array([[0, 0, 100]] * 3, np.uint8)
    assert {float(fastseg.ring_features(np.rot90(edge, k))[1][1, 1]) for k in range(4)} == {
        3 * 187.5
    }


def test_discrepancy_norm():
    x = np.random.default_rng(0).normal(size=(9, 4, 5))
    for axis in range(3):
        assert_allclose(
            fastseg.discrepancy_norm(x, axis), oracles.discrepancy(np.moveaxis(x, axis, 0))
        )
    assert fastseg.discrepancy_norm([]) == 0
    assert fastseg.discrepancy_norm(np.full(1000, 255, np.uint8)) == 255_000
    assert np.isnan(fastseg.discrepancy_norm([1, np.nan, 1]))


def test_the_default_finds_all_four_areas_and_favours_no_channel(sheet):
    image = samples.photograph(sheet)
    labels = fastseg.classify(image)
    boxes = (
        np.s_[480:545, 415:545],
        np.s_[129:131, 20:570],
        np.s_[180:228, 416:540],
        np.s_[180:420, 50:350],
    )
    for area, box in zip(Area, boxes, strict=True):
        assert (labels[box] == area).mean() > 0.85, area
    assert_array_equal(fastseg.classify(image[..., ::-1]), labels)


def test_distant_content_never_changes_a_label():
    image, model = patchy(90, 120, 3), AreaClassifier(*PRESETS[2], scale=2)
    other = np.hstack([image[:, :60], noise(90, 60, 3)])
    assert_array_equal(model.predict(image)[:, :44], model.predict(other)[:, :44])


@pytest.mark.parametrize(
    ("v", "e", "scale"),
    [
        ((1, 2, 3), (1, 2), 1),
        ((1, 3, 2, 4), (1, 2), 1),
        ((1, 2, 3, 4), (1, np.nan), 1),
        ((1, 2, 3, 4), (1, 2), 5),
        ((1, 2, 3, 4), (1, 2), "wide"),
    ],
)
def test_bad_settings_are_refused(v, e, scale):
    with pytest.raises(ValueError, match="must"):
        AreaClassifier(v, e, scale)
