import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastseg
from fastseg import Area
from fastseg.core import frames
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "mode", ["P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "RGBA", "RGBX", "LA", "1"]
)
def test_a_pillow_image_is_its_colours(mode):
    colours = np.array([[[0, 0, 0], [255, 0, 0], [0, 102, 255], [255, 255, 255]]], np.uint8)
    picture = Image.fromarray(colours).convert("P" if mode == "PA" else mode).convert(mode)
    expected = np.asarray(picture.convert("L"))[..., None] if mode in ("LA", "1") else colours
    (frame,) = map(frames.as_frame, frames.each_array("images", picture))
    assert frame.shape == expected.shape
    assert np.abs(frame.astype(int) - expected).max() <= (25 if mode in ("LAB", "HSV") else 3)


class Labelled:
    """Wraps an array as xarray does, which has Dask's protocol whatever it holds."""

    def __init__(self, values):
        self.values, self.ndim = values, values.ndim

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values)

    def __dask_graph__(self):
        return getattr(self.values, "dask", None)


@pytest.mark.parametrize("wrap", [Labelled, lambda a: Labelled(da.from_array(a)), memoryview])
def test_array_likes_are_their_pixels(wrap):
    image = patchy(40, 50, 3)
    assert_array_equal(
        fastseg.fit_segmenter(wrap(image), 3).predict(wrap(image)), fastseg.segment(image, 3)
    )


def test_frames_and_masks_may_come_in_a_reused_buffer():
    def camera(arrays):
        buffer = np.empty_like(arrays[0])
        for buffer[:] in arrays:
            yield buffer

    images = [patchy(40, 50, seed=seed) for seed in range(3)]
    masks = [image > 99 for image in images]
    references = [fastseg.classify(image) for image in images]
    reused = fastseg.tune_classifier(camera(images), camera(references)).classifier
    listed = fastseg.tune_classifier(images, references).classifier
    assert (reused.v, reused.e) == (listed.v, listed.e)
    assert_array_equal(
        fastseg.fit_segmenter(camera(images), 3, mask=camera(masks)).centers,
        fastseg.fit_segmenter(images, 3, mask=masks).centers,
    )


def test_a_pillow_mask_means_what_it_shows():
    mask = Image.fromarray(indices := noise(9, 9, high=2))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    assert_array_equal(fastseg.segment(noise(9, 9), 2, mask=mask) > 0, indices == 0)
