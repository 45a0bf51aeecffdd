import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastseg
from fastseg import Area
from fastseg.imaging.tints import AREA_COLOURS, PALETTE
from tests.support import LAYOUTS, noise, patchy


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((4, 4), np.uint16), TypeError, "to_uint8"),
        (np.zeros((4, 4)), TypeError, "0..255"),
        (np.zeros((4, 4, 2), np.uint8), ValueError, "shaped"),
        (np.zeros(4, np.uint8), ValueError, "shaped"),
        (np.zeros((0, 4), np.uint8), ValueError, "no pixels"),
    ],
)
def test_bad_images_say_what_to_do(image, error, message):
    for function in (fastseg.classify, fastseg.segment, fastseg.window_features):
        with pytest.raises(error, match=message):
            function(image)


@pytest.mark.parametrize(
    "view", [np.s_[:40, :50], np.s_[::2, ::2], np.s_[39::-1, :50], np.s_[:40, 49::-1]]
)
def test_out_is_filled_in_place_and_nothing_beside_it(view):
    image, buffer = patchy(40, 50, 3), np.zeros((80, 100), np.uint8)
    out = buffer[view]
    assert fastseg.classify(image, out=out) is out
    assert_array_equal(out, fastseg.classify(image))
    assert np.count_nonzero(buffer) == out.size


def test_unusable_out_is_refused():
    image = noise(8, 8)
    for out in (
        image,
        image[::-1],
        np.empty((8, 9), np.uint8),
        np.broadcast_to(np.uint8(0), (8, 8)),
    ):
        with pytest.raises(ValueError, match="out"):
            fastseg.classify(image, out=out)
    with pytest.raises(TypeError, match="uint8"):
        fastseg.classify(image, out=np.empty((8, 8)))
    with pytest.raises(ValueError, match="workers"):
        fastseg.classify(image, workers=0)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_to_uint8_keeps_the_top_bits(bits):
    values = np.arange(2**bits).astype(np.uint16)
    assert_array_equal(fastseg.to_uint8(values, bits), values // 2 ** (bits - 8))
    with pytest.raises(ValueError, match=f"more than {bits - 1} bits"):
        fastseg.to_uint8(values, bits - 1)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("dtype", ["u2", ">u2", "i2", "i8"])
def test_to_uint8_checks_every_sample_of_any_layout(dtype):
    values = np.random.default_rng(0).integers(0, 4096, (7, 150, 3)).astype(dtype)
    unaligned = np.frombuffer(b" " + values.tobytes(), dtype, offset=1)
    views = values, values[:, 3:], values[::-1, :, 0], values.T, values[0, 0], values[0, 0, 0, ...]
    for view in (*views, unaligned, values[:0]):
        assert_array_equal(fastseg.to_uint8(view, 12, workers=2), view // 16)
    for view in views:
        view.flat[-1], kept = 4096, view.flat[-1]
        with pytest.raises(ValueError, match="holds 4096"):
            fastseg.to_uint8(view, 12, workers=2)
        view.flat[-1] = kept
    with pytest.raises(ValueError, match="negative"):
        fastseg.to_uint8([3, -1], 12)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_overlay_blends_by_halves_at_every_width(channels):
    for width in (6, 11, 16, 31, 64, 131):
        image, labels = noise(5, width, channels), noise(5, width, seed=1) * (noise(5, width) > 60)
        rgb = np.broadcast_to(image[..., :3], (5, width, 3)).astype(int)
        blend = ((rgb.sum(axis=2, keepdims=True) + 1) // 3 + PALETTE[labels]) // 2
        for arrange in (np.asarray, np.asfortranarray, LAYOUTS["padded rows"]):
            picture = fastseg.overlay(arrange(image), arrange(labels), workers=2)
            assert_array_equal(picture, np.where(labels[..., None], blend, rgb))


def test_overlay_tints_labels_and_leaves_zero_alone():
    image, labels = np.full((1, 3, 3), (10, 20, 30), np.uint8), np.array([[0, Area.RASTER, 300]])
    picture = fastseg.overlay(image, labels)
    assert picture[0, 0].tolist() == [10, 20, 30]
    assert picture[0, 1].tolist() == ((AREA_COLOURS[Area.RASTER] + 20) // 2).tolist()
    assert np.ptp(picture[0, 2]) > 50
    with pytest.raises(ValueError, match="3×1"):
        fastseg.overlay(image, labels.T)
