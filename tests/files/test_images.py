import warnings

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from benchmarks.scans import DATA
from fastseg import read_image
from fastseg.files import images
from tests.support import needs_data, noise

RGB = noise(12, 17, 3)
DEEP = np.random.default_rng(0).integers(0, 4096, (12, 17, 3), np.uint16)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pnm"])
@pytest.mark.parametrize("mode", ["RGB", "L", "1"])
def test_plain_files_come_back_unchanged(tmp_path, suffix, mode):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(path := tmp_path / f"a.{suffix}")
    assert_array_equal(read_image(path), picture.convert("RGB" if mode == "RGB" else "L"))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["RGB", "P", "LA", "RGBA"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_palette_and_alpha(tmp_path, suffix, mode, orientation):
    picture = Image.fromarray(RGB).convert(mode)
    picture.getexif()[274] = orientation
    picture.save(path := tmp_path / f"a.{suffix}", exif=picture.getexif())
    assert_array_equal(
        read_image(path), ImageOps.exif_transpose(picture).convert("L" if mode == "LA" else "RGB")
    )


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_bar_in_black_ink_alone_is_there(tmp_path, suffix):
    picture = Image.new("CMYK", (32, 32))
    picture.paste((0, 0, 0, 255), (0, 0, 32, 16))
    picture.save(path := tmp_path / f"a.{suffix}")
    assert read_image(path)[:14].max() < 10 < 245 < read_image(path)[18:].min()


def test_tiff_variants(tmp_path):
    path, grey = tmp_path / "a.tif", RGB[..., 0]
    tifffile.imwrite(path, RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert_array_equal(read_image(path), RGB)
    for white_is_zero in (~grey, ~(grey.astype(np.uint16) * 257)):
        tifffile.imwrite(path, white_is_zero, photometric="miniswhite")
        assert_array_equal(read_image(path), grey)
    Image.fromarray(RGB).save(path, compression="tiff_lzw")
    assert_array_equal(read_image(path), RGB)


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
@pytest.mark.parametrize("values", [DEEP, DEEP[..., 0]], ids=["colour", "grey"])
def test_sixteen_bits_are_scaled_or_asked_about(tmp_path, values, options):
    tifffile.imwrite(path := tmp_path / "a.tif", values, **options)
    with pytest.raises(ValueError, match=r"a\.tif.*bit_depth"):
        read_image(path)
    with pytest.raises(ValueError, match="more than 10 bits"):
        read_image(path, bit_depth=10)
    assert_array_equal(read_image(path, bit_depth=12), values >> 4)
    tifffile.imwrite(path, values << 4, **options)
    assert_array_equal(read_image(path), values >> 4)


def test_a_pgm_states_its_own_depth(tmp_path):
    (path := tmp_path / "a.pgm").write_bytes(b"P5 2 1 4095 " + np.array([0, 256], ">u2").tobytes())
    assert read_image(path).tolist() == read_image(path, bit_depth=12).tolist() == [[0, 16]]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "ppm"])
def test_truncated_files_are_named(tmp_path, suffix):
    Image.fromarray(noise(64, 64, 3)).save(path := tmp_path / f"a.{suffix}")
    content = path.read_bytes()
    for length in (0, 20, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=rf"a\.{suffix}.*truncated"):
            read_image(path)


def test_pages_floats_and_size_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.tif"
    for data, message in ((noise(3, 8, 8), "3 pages"), (np.zeros((8, 8), np.float32), "float")):
        tifffile.imwrite(path, data, photometric="minisblack")
        with pytest.raises(ValueError, match=message):
            read_image(path)
    path.write_bytes(b"P5 20000 10000 255 ")
    with pytest.raises(ValueError, match="limit"):
        read_image(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    with pytest.raises(ValueError, match=f"{images.MAX_PIXELS:,}"):
        read_image(path)


@pytest.mark.parametrize(
    "name", ["http://localhost/a.png", "imageio:none.png", "<video9>", "a.zip/b.png"]
)
def test_a_name_is_only_ever_a_local_file(name):
    with pytest.raises(OSError, match="No such file"):
        read_image(name)


@needs_data
@pytest.mark.filterwarnings("ignore:Palette images")
def test_real_files_read_as_their_siblings_do():
    def difference(first, second):
        a, b = (
            np.atleast_3d(read_image(DATA / "formats" / name)).astype(int)
            for name in (first, second)
        )
        return np.abs(a - b).mean()

    for name in (
        "hopper.tif",
        "hopper.jpg",
        "hopper.Lab.tif",
        "hopper_lzw.tif",
        "hopper_bigtiff.tif",
    ):
        assert difference("pillow/hopper.ppm", f"pillow/{name}") < 6, name
    for name in ("hopper_16bit.pgm", "hopper_16bit_plain.pgm", "hopper_gray.jpg"):
        assert difference("pillow/hopper_8bit.pgm", f"pillow/{name}") < 6, name
    assert difference("pillow/g4_orientation_1.tif", "pillow/g4_orientation_6.tif") < 9
    assert difference("pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg") < 25
    for path in (DATA / "formats" / "pngsuite").glob("basi*.png"):
        assert difference(path, path.with_name(path.name.replace("basi", "basn"))) == 0


@pytest.mark.parametrize("stamp", [np.s_[0, 0], np.s_[-1], np.s_[:, :2], np.s_[5::40, 7::30]])
@pytest.mark.parametrize("shape", [(64, 80), (64, 80, 3)])
def test_counters_and_hot_pixels_do_not_decide_the_depth(tmp_path, stamp, shape):
    values = noise(*shape).astype(np.uint16) << 4
    values[stamp] = 0xC001
    tifffile.imwrite(path := tmp_path / "a.tif", values)
    with pytest.raises(ValueError, match="bit_depth"):
        read_image(path)


@pytest.mark.parametrize("order", ["image, preview", "preview, image", "preview, image, preview"])
@pytest.mark.parametrize("bits", [8, 12])
def test_a_thumbnail_is_neither_a_page_nor_the_image(tmp_path, order, bits):
    values = RGB if bits == 8 else DEEP
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        for kind in order.split(", "):
            tiff.write(values if kind == "image" else RGB[::4, ::4, 0], subfiletype=kind != "image")
    assert_array_equal(read_image(path, bit_depth=bits), values >> bits - 8)


def test_a_thumbnail_alone_is_refused(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(RGB[::4, ::4], subfiletype=1, subifds=1)
        tiff.write(RGB)
    with pytest.raises(ValueError, match="preview"):
        read_image(path)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u4", "f4"])
@pytest.mark.parametrize("values", [RGB, RGB[..., 0]], ids=["colour", "grey"])
def test_samples_without_a_range_are_refused_as_such(tmp_path, values, dtype):
    photometric = "rgb" if values.ndim == 3 else "minisblack"
    tifffile.imwrite(path := tmp_path / "a.tif", values.astype(dtype), photometric=photometric)
    with pytest.raises(ValueError, match="no known range"):
        read_image(path)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("block", [b"not a TIFF header", b"II*\0", b"II*\0\xff\xff\0\0", b"I"])
def test_a_broken_exif_block_hides_nothing(tmp_path, suffix, block):
    Image.fromarray(RGB).save(plain := tmp_path / f"plain.{suffix}")
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + block)
    assert_array_equal(read_image(path), read_image(plain))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "ppm"])
def test_a_file_under_the_limit_reads_without_a_warning(tmp_path, monkeypatch, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 150)  # Pillow warns above it; its limit is twice
    filters = list(warnings.filters)
    assert read_image(path).shape == RGB.shape
    assert warnings.filters == filters
