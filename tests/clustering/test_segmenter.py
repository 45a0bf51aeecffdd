import dataclasses

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastseg
from benchmarks import levels
from tests import oracles
from tests.support import noise, patchy

WINDOWS = [(3, "mean"), (3, "median"), (1, "median"), (5, "median"), (7, "mean"), (17, "median")]


def tablets(*colours):
    image = np.full((40, 30 * len(colours), 3), 30.0)
    for k, colour in enumerate(colours):
        image[8:32, 30 * k + 5 : 30 * k + 25] = colour
    return (image + np.random.default_rng(0).normal(0, 2, image.shape)).astype(np.uint8)


@pytest.mark.parametrize(("window", "statistic"), WINDOWS)
def test_features_agree_with_the_oracle(window, statistic):
    for shape in ((1, 1), (2, 63), (5, 64), (4, 130), (20, 3), (6, 66, 3)):
        for image in (noise(*shape), noise(*shape, high=2) * 255):
            found = fastseg.window_features(image, window=window, statistic=statistic)
            assert_allclose(found, oracles.window_features(image, window, statistic), atol=1e-4)


def test_the_widest_window_does_not_overflow():
    for statistic in ("mean", "median"):
        mgl, dmgl = fastseg.window_features(
            np.full((2, 70), 255, np.uint8), window=101, statistic=statistic
        )
        assert (mgl == 255).all()
        assert not dmgl.any()


@pytest.mark.parametrize(("window", "statistic"), WINDOWS[:5])
@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("weighted", [True, False])
def test_labels_are_the_nearest_centres(window, statistic, channels, weighted):
    image = patchy(45, 83, *channels)
    model = fastseg.fit_segmenter(image, 5, window=window, statistic=statistic, weighted=weighted)
    distances = oracles.class_distances(image, model)
    chosen = np.take_along_axis(distances, model.predict(image)[..., None] - 1, axis=2)
    assert_allclose(chosen[..., 0], distances.min(axis=2), atol=0.5)
    plain = oracles.class_distances(image, dataclasses.replace(model, detail_limit=None))
    assert model.sse == pytest.approx(plain.min(axis=2).sum(), rel=1e-5)


@pytest.mark.parametrize("classes", [1, 2, 127, 128, 255])
@pytest.mark.parametrize("channels", [1, 3])
def test_any_centres_fit_the_integer_scores(classes, channels):
    rng, image = np.random.default_rng(classes), noise(20, 70, channels)
    image[:8] = 255 * (image[:8] > 127)
    model = fastseg.Segmenter(
        rng.uniform(-20, 275, (classes, channels + 1)).clip(0, 255), dmgl_weight=1, detail_limit=99
    )
    distances = oracles.class_distances(image, model)
    chosen = np.take_along_axis(distances, model.predict(image)[..., None] - 1, axis=2)
    assert_allclose(chosen[..., 0], distances.min(axis=2), rtol=5e-3, atol=0.5)


@pytest.mark.parametrize("weight", [0, 0.25, 1, 100])
def test_grey_labels_are_right_at_every_level_and_rise(weight):
    level, peak = (x.ravel() for x in np.triu_indices(256))
    image = np.tile(level.repeat(3).astype(np.uint8), (3, 1))
    image[0, 1::3] = peak
    centres = np.random.default_rng(1).uniform(0, 255, (30, 2))
    model = fastseg.Segmenter(centres, dmgl_weight=weight)
    distances = (level[:, None] - centres[:, 0]) ** 2
    distances += (weight * ((peak - level)[:, None] - centres[:, 1])) ** 2
    chosen = distances[np.arange(len(level)), model.predict(image)[1, 1::3] - 1]
    assert_allclose(chosen, distances.min(axis=1), atol=1 + weight**2)


def test_many_colours_settle_on_their_class_means():
    image = noise(400, 400, 3)
    model = fastseg.fit_segmenter(image, 6, weighted=False)
    distances = oracles.class_distances(image, model)
    assert model.sse == pytest.approx(distances.min(axis=2).sum(), rel=1e-9)
    mgl, dmgl = oracles.window_features(image, 3, "median")
    points = np.dstack([mgl, dmgl.max(axis=2)])
    means = [points[distances.argmin(axis=2) == k].mean(axis=0) for k in range(6)]
    assert_allclose(model.centers, means, atol=0.2)


def test_synth1_comes_out_exactly_for_every_seed():
    sample = levels.synth1()
    for seed in range(20):
        assert_array_equal(fastseg.segment(sample.image, rng=seed), sample.labels + 1)
    assert np.bincount(sample.labels.ravel()).tolist() == [3352, 7339, 6755]


def test_ids_hold_on_a_frame_that_lacks_a_class():
    image = levels.synth1().image
    assert np.unique(fastseg.fit_segmenter(image).predict(np.maximum(image, 60))).tolist() == [2, 3]


def test_a_one_pixel_crack_survives():
    sample = levels.cracked_disc()
    assert (fastseg.segment(sample.image)[sample.detail] == 1).all()


def test_the_count_is_right_on_random_levels():
    right = [
        fastseg.fit_segmenter(s.image).n_classes == n
        for n, *_, s in levels.suite(seed=77, repeats=1)
    ]
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("trial", [*levels.LIGHTS, "close levels"])
def test_the_count_holds_under_shading_and_for_close_levels(trial):
    light, gap = levels.LIGHTS.get(trial, lambda a, y, x: a), 30 if trial in levels.LIGHTS else 15
    right = [
        fastseg.fit_segmenter(levels.shaded(s.image, light), method="kmeans").n_classes == n
        for n, *_, s in levels.suite(seed=78, repeats=1, min_gap=gap)
    ]
    assert np.mean(right) >= 0.93


def test_nothing_hides_between_the_sample_sites():
    spot, stripes = np.full((2, 1000, 1000), 200, np.uint8)
    stripes[np.arange(1000) % 10 < 5] = 20
    assert fastseg.fit_segmenter(stripes).n_classes == 2
    for corner in range(100, 900, 133):
        (image := spot.copy())[corner : corner + 7, corner : corner + 7] = 20
        assert fastseg.fit_segmenter(image).n_classes == 2


@pytest.mark.parametrize("shape", [(1, 30_000), (30_000, 2), (150, 200)])
def test_any_shape_mask_or_chunking_gives_the_same_count(shape):
    thirds = np.arange(shape[0] * shape[1]).reshape(shape) * 3 // (shape[0] * shape[1])
    image = (40 + 60 * thirds + noise(*shape, high=5)).astype(np.uint8)
    for mask, classes in ((None, 3), (thirds != 1, 2)):
        eager = fastseg.fit_segmenter(image, mask=mask)
        lazy_mask = None if mask is None else da.from_array(mask, 7000)
        lazy = fastseg.fit_segmenter(
            da.from_array(image, (shape[0] // 2 + 1, 9000)), mask=lazy_mask
        )
        assert eager.n_classes == classes
        assert eager.scores == lazy.scores


def test_the_papers_entropy_follows_its_equations():
    image = patchy(24, 30)
    model = fastseg.fit_segmenter(image, "entropy", weighted=False, statistic="mean", max_classes=4)
    distances, count = oracles.class_distances(image, model), model.n_classes
    entropy = np.log(count)
    for label in range(count):
        exponents = -count * distances[distances.argmin(axis=2) == label, label]
        p = np.exp(exponents - exponents.max()) / np.exp(exponents - exponents.max()).sum()
        entropy -= p[p > 0] @ np.log(p[p > 0]) / count
    assert list(model.scores) == [2, 3, 4]
    assert max(model.scores.values()) == model.scores[count] == pytest.approx(entropy, rel=1e-3)


def test_colours_of_equal_brightness_are_two_classes():
    image = tablets((200, 60, 60), (60, 200, 60))
    labels = fastseg.segment(image)
    assert {labels[20, 15], labels[20, 45]} == {2, 3} == set(np.unique(labels)) - {1}
    with pytest.raises(ValueError, match="fitted on colour"):
        fastseg.fit_segmenter(image).predict(image[..., 0])


def test_foreign_colours_are_rejected_on_request():
    known, other = tablets((200, 60, 60), (60, 200, 60)), tablets((200, 60, 60), (60, 60, 200))
    model = fastseg.fit_segmenter(known, reject=True)
    assert model.predict(known).all()
    assert not model.predict(other)[10:30, 37:53].any()
    assert model.predict(other)[:, :30].all()
    assert fastseg.fit_segmenter(known).predict(other).all()


def test_masks_and_several_images():
    image = levels.synth1().image
    middle = np.pad(np.ones((60, 83), bool), ((31, 31), (30, 30)))
    assert fastseg.fit_segmenter(image, mask=middle).n_classes == 2
    assert_array_equal(fastseg.segment(image, mask=middle) > 0, middle)
    flats = [np.full((9, 9 + level), level, np.uint8) for level in (200, 10)]
    assert fastseg.fit_segmenter(flats).centers.tolist() == [[10, 0], [200, 0]]


@pytest.mark.parametrize("n_classes", ["auto", "entropy"])
def test_nothing_to_tell_apart_gives_one_class(n_classes):
    blank = np.full((20, 20), 9, np.uint8)
    for image, mask in ((blank, None), (blank[:1, :1], None), (noise(20, 20), blank == 0)):
        model = fastseg.fit_segmenter(image, n_classes, mask=mask)
        assert model.n_classes == 1
        assert (model.predict(image) == 1).all()
    with pytest.raises(ValueError, match="2 classes from 1 distinct"):
        fastseg.segment(blank, 2)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_camera_noise_alone_is_one_class(channels):
    image = np.random.default_rng(0).normal(120, 4, (100, 100, *channels)).astype(np.uint8)
    assert fastseg.fit_segmenter(image).n_classes == 1
