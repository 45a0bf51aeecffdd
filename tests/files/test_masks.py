import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from fastseg.files.masks import read_mask
from tests.support import noise

SHOWN = np.zeros((40, 50), bool)
SHOWN[5:21, 9:] = SHOWN[30:, :13] = True
ONES, WHITE = SHOWN.astype(np.uint8), SHOWN * np.uint8(255)
NUMBERS = ONES * (1 + noise(40, 50, high=255))
PIXELS = {
    "bilevel": SHOWN,
    "0 and 1": ONES,
    "region numbers": NUMBERS,
    "16-bit 0 and 1": ONES.astype(np.uint16),
    "dark blue": np.dstack([0 * ONES, 0 * ONES, ONES]),
    "white on transparent": np.dstack([WHITE | 255] * 3 + [WHITE]),
    "black on transparent": np.dstack([0 * ONES, WHITE]),
    "half-opaque paint": np.dstack([WHITE | 255, 100 * ONES]),
    "white on opaque black": np.dstack([WHITE] * 3 + [WHITE | 255]),
}


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("style", PIXELS)
def test_a_mask_file_means_what_it_shows(tmp_path, style, suffix):
    Image.fromarray(PIXELS[style]).save(path := tmp_path / f"mask.{suffix}")
    assert_array_equal(read_mask(path), SHOWN, strict=True)


def test_palettes_count_by_colour_and_transparency(tmp_path):
    picture, path = Image.fromarray(1 - ONES), tmp_path / "mask.png"
    for ground, options in ((0, {}), (255, {"transparency": 1})):
        picture.putpalette([255, 0, 0, ground, ground, ground])
        picture.save(path, **options)
        assert_array_equal(read_mask(path), SHOWN)


def test_the_ripples_of_a_turned_jpeg_are_not_marks(tmp_path):
    (exif := Image.Exif())[274] = 3
    Image.fromarray(WHITE[::-1, ::-1]).save(path := tmp_path / "mask.jpg", quality=50, exif=exif)
    assert_array_equal(read_mask(path), SHOWN)


@pytest.mark.parametrize(
    ("pixels", "photometric"),
    [
        (NUMBERS.astype(np.int32), "minisblack"),
        (ONES.astype(np.float32), "minisblack"),
        (~ONES.astype(np.uint16), "miniswhite"),
        (np.dstack([ONES] * 3).astype(np.uint16), "rgb"),
    ],
)
def test_deep_label_images(tmp_path, pixels, photometric):
    tifffile.imwrite(path := tmp_path / "mask.tif", pixels, photometric=photometric)
    assert_array_equal(read_mask(path), SHOWN)
