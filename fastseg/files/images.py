"""Reading and writing image files."""

import contextlib
import itertools
import os
import re
import struct
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from fastseg.core.arguments import whole_number
from fastseg.core.frames import size_text
from fastseg.core.pictures import colours, is_deep
from fastseg.files.atomic import PathLike, replacing
from fastseg.imaging.depth import to_uint8

MAX_PIXELS = 178_956_970  # Pillow's own default
SOFTWARE = "fastseg"  # what the PNG files that `write_png` makes are stamped with
_FORMATS = "PNG", "JPEG", "BMP", "PPM", "TIFF"
_DAMAGE = OSError, SyntaxError, EOFError, TypeError, LookupError, OverflowError, struct.error
_TOO_LARGE = Image.DecompressionBombWarning
_NO_RANGE = "float, signed and 32-bit samples have no known range: save 8 or 16 bits, unsigned"
_Tag = ExifTags.Base

_filtering = threading.Lock()  # warning filters belong to the whole process
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_filtering.acquire,
        after_in_parent=_filtering.release,
        after_in_child=_filtering.release,
    )


def read_image(path: PathLike, *, bit_depth: int | None = None) -> np.ndarray:
    """Read a local PNG, JPEG, TIFF, BMP or PNM file as it looks: upright, grey or RGB.

    Parameters
    ----------
    path : str or path
        The file. Its content decides the format, whatever its name.
    bit_depth : int, optional
        How many bits of a 16-bit file are used, from 8 to 16. It is needed when all but a few
        values lie below 16,384. It has no effect on 8-bit files.

    Returns
    -------
    numpy.ndarray
        uint8, shaped (H, W) or (H, W, 3). Alpha is dropped.

    Raises
    ------
    ValueError
        If the file is damaged, too large, ambiguous or of another kind. The message names it.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("CMYK", (3, 2), (0, 0, 0, 255)).save(f"{folder}/black.tif")
    ...     image = read_image(f"{folder}/black.tif")
    >>> image.shape, int(image.max())
    ((2, 3, 3), 0)
    """
    if bit_depth is not None:
        whole_number("bit_depth", bit_depth, 8, 16)
    with opened(path) as picture:
        bits = _tag(picture, _Tag.BitsPerSample, 16)
        if picture.mode == "F" or bits > 16 or _tag(picture, _Tag.SampleFormat, 1) != 1:
            raise ValueError(_NO_RANGE)
        if is_deep(picture) and _pnm_maximum(picture) not in (None, 0xFFFF):
            bit_depth = 16  # the file states its range, and Pillow stretches it
        deep = is_deep(picture) or _has_deep_colour(picture)
        values = samples(path, picture, low_bytes=bit_depth not in (None, 16))
        if deep and bit_depth is None and bits == 16:
            _refuse_if_ambiguous(values)
        if deep:
            values = to_uint8(values, bit_depth or bits)
        return upright(~values if is_negative(picture) else values, picture)


def read_painting(path: PathLike) -> tuple[np.ndarray, np.ndarray | None]:
    """A painted file's RGBA colours, and its raw indices if it is a palette or grey image."""
    with opened(path) as picture:
        rgba, indexed = np.array(picture.convert("RGBA")), picture.mode in ("P", "L", "I;16")
        return upright(rgba, picture), upright(np.array(picture), picture) if indexed else None


def write_png(path: PathLike, pixels: np.ndarray, palette: np.ndarray | None = None) -> None:
    """Write atomically. With an (N, 3) `palette`, the pixels are its indices."""
    picture, stamp = Image.fromarray(pixels), PngInfo()
    stamp.add_text("Software", SOFTWARE)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    with replacing(path) as file:
        picture.save(file, "PNG", compress_level=1, pnginfo=stamp)


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """The file's one page, checked but not decoded. Errors in the block will name the file."""
    with Path(path).open("rb") as file:
        try:
            yield _header(file)
        except Image.UnidentifiedImageError as error:
            raise ValueError(
                f"{path}: truncated, or not a PNG, JPEG, TIFF, BMP or PNM file, or of signed or"
                " float colour, which has no known range"
            ) from error
        except (ValueError, Image.DecompressionBombError) as error:
            cause = str(error).partition(", could be")[0]
            damaged = cause.startswith(("not enough", "buffer is not", "Reached EOF"))
            raise ValueError(f"{path}: {'truncated: ' * damaged}{cause}") from error
        except _DAMAGE as error:
            cause = f"truncated, damaged or of an unsupported layout: {error}"
            raise ValueError(f"{path}: {cause}") from error


def _header(file: BinaryIO) -> Any:
    """Pillow warns from half its limit on. The filter is held only while the header is read."""
    with _filtering, warnings.catch_warnings(action="ignore", category=_TOO_LARGE):
        return _only_page(Image.open(file, formats=_FORMATS))


def _only_page(picture: Any) -> Any:
    def is_page(number: int) -> bool:
        picture.seek(number)
        preview_or_mask = _tag(picture, _Tag.NewSubfileType, 0) & 0b101
        return not preview_or_mask and _tag(picture, _Tag.SubfileType, 1) != 2

    count = getattr(picture, "n_frames", 1)
    if picture.format == "TIFF":
        if not (pages := list(itertools.islice(filter(is_page, range(count)), 2))):
            raise ValueError("its only page is marked as a preview: save the full image as a TIFF")
        picture.seek(pages[0])
        count = count if len(pages) > 1 else 1
    if picture.format != "MPO" and count > 1:  # a camera's JPEG may carry previews
        raise ValueError(f"it has {count} pages: save each page as its own file")
    if picture.width * picture.height > MAX_PIXELS:
        size = size_text(picture.size[::-1])
        raise ValueError(f"{size} is over the limit of {MAX_PIXELS:,} pixels")
    if picture.format == "TIFF":  # before version 13, Pillow warns again if it has to find memory
        stored = picture.tag_v2[_Tag.ImageWidth], picture.tag_v2[_Tag.ImageLength]
        picture.im = Image.new(picture.mode, stored, None).im
    return picture


def samples(path: PathLike, picture: Any, *, low_bytes: bool = True) -> np.ndarray:
    """An opened file's grey or RGB values at their full depth.

    Without `low_bytes`, 16-bit colour comes in steps of 256, and in half the time.
    """
    layouts, deep_colour = _layouts(picture), _has_deep_colour(picture)
    if deep_colour and _tag(picture, _Tag.PlanarConfiguration, 1) == 2:
        raise ValueError("planar 16-bit colour isn't supported: save it interleaved")
    values = colours(picture)
    if "LA;16B" in layouts:  # which Pillow opens as RGBA
        values = values[..., 0]
    if deep_colour:
        values = values.astype(np.uint16) << 8
        return values | _low_bytes(path) if low_bytes else values
    return values


def is_negative(picture: Any) -> bool:
    """Whether 0 is white in `samples`. Pillow inverts such files only up to 8 bits."""
    return picture.mode.startswith("I;16") and _tag(picture, _Tag.PhotometricInterpretation, 1) == 0


def upright(pixels: np.ndarray, picture: Any) -> np.ndarray:
    """Turn a decoded picture's pixels as its EXIF block says. One that is broken says nothing."""
    orientation = None
    with contextlib.suppress(ValueError, *_DAMAGE):
        orientation = picture.getexif().get(_Tag.Orientation)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _layouts(picture: Any) -> list[str]:
    """Pillow's names for how the file stores its samples."""
    return [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in picture.tile]


def _tag(picture: Any, tag: int, default: int) -> int:
    return int(np.ravel(getattr(picture, "tag_v2", {}).get(tag, default))[0])


def _pnm_maximum(picture: Any) -> int | None:
    """The white level of a PNM file that Pillow rescales."""
    if picture.format != "PPM" or picture.mode == "1" or picture.tile[0].codec_name == "raw":
        return None
    return picture.tile[0].args[1]


def _has_deep_colour(picture: Any) -> bool:
    stored = any(re.search(";16[BLN]$", layout) for layout in _layouts(picture))
    stated = _tag(picture, _Tag.BitsPerSample, 8) == 16 or _pnm_maximum(picture) == 0xFFFF
    return (stored or stated) and not is_deep(picture)


def _refuse_if_ambiguous(values: np.ndarray) -> None:
    # Cameras stamp counters into a row or a column, and sensors have hot pixels.
    strays = min(2 * max(values.shape[:2]) * values[0, 0].size, values.size // 16)
    if np.count_nonzero(values >= 2**14) <= strays:
        raise ValueError(
            "all or nearly all its 16-bit values lie below 16,384, so it may hold 10- to 14-bit "
            "data: give its bit_depth (--bit-depth on the command line)"
        )


def _low_bytes(path: PathLike) -> np.ndarray:
    """Pillow keeps only each sample's high byte. Told the opposite byte order, it gives the low."""
    opposite = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    with Path(path).open("rb") as file:
        picture = _header(file)
        for k, (tile, layout) in enumerate(zip(picture.tile, _layouts(picture), strict=True)):
            if not re.fullmatch("RGB[AX]?;16[BLN]", layout):
                raise ValueError("its samples' low 8 bits can't be read: save an RGB PNG or TIFF")
            swapped = layout[:-1] + opposite[layout[-1]]
            arguments = swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:])
            picture.tile[k] = tile._replace(args=arguments)
        return colours(picture)
