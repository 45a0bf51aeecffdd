"""Reading and writing image files."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fastseg.core.arguments import whole_number
from fastseg.core.frames import size_text
from fastseg.files.atomic import PathLike, replacing
from fastseg.imaging.depth import to_uint8

MAX_PIXELS = 178_956_970  # Pillow's own limit, which a host program may have lifted
SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff"}
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF")
_Tag = ExifTags.Base


def read_image(path: PathLike, *, bit_depth: int | None = None) -> np.ndarray:
    """Read a local PNG, JPEG, TIFF, BMP or PNM file as upright uint8, (H, W) or (H, W, 3).

    Alpha is dropped. `bit_depth` says how many bits of a 16-bit file are used, and is needed when
    all its values lie below 16,384. It has no effect on 8-bit files.
    """
    if bit_depth is not None:
        whole_number("bit_depth", bit_depth, 8, 16)
    with _opened(path) as header:
        if header.mode in ("I", "F") or header.mode.startswith("I;"):
            return _deep_grey(path, header, bit_depth)
        palette_is_grey = header.mode == "P" and not np.ptp(_palette(header), axis=1).any()
        grey = header.mode in ("1", "L", "LA") or palette_is_grey or "LA;16B" in _layouts(header)
        mode = "L" if grey else "RGB"
        pixels = _decode(path, None if mode == header.mode else mode)  # converting would copy
        return _deep_colour(pixels, header, bit_depth) if _has_deep_colour(header) else pixels


def read_painting(path: PathLike) -> tuple[np.ndarray, np.ndarray | None]:
    """A painted file's RGBA colours, and its raw indices if it is a palette or grey image."""
    with _opened(path) as header:
        indexed = header.mode in ("P", "L", "I;16")
        return _decode(path, "RGBA"), _decode(path, header.mode) if indexed else None


def write_png(path: PathLike, pixels: np.ndarray, palette: np.ndarray | None = None) -> None:
    """Write atomically. With an (N, 3) `palette`, the pixels are its indices."""
    picture = Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    with replacing(path) as file:
        picture.save(file, "PNG", compress_level=1)


@contextlib.contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    """The file's checked header. Errors in the block are reworded to name the file."""
    with Path(path).open("rb") as file:
        try:
            header = Image.open(file, formats=_FORMATS)
            if header.width * header.height > MAX_PIXELS:
                size = size_text(header.size[::-1])
                raise ValueError(f"{size} is over the limit of {MAX_PIXELS:,} pixels")
            # A camera's JPEG may carry previews, which aren't pages.
            if header.format != "MPO" and (pages := getattr(header, "n_frames", 1)) > 1:
                raise ValueError(f"it has {pages} pages: save each page as its own file")
            yield header
        except UnidentifiedImageError as error:
            kinds = "PNG, JPEG, TIFF, BMP or PNM"
            raise ValueError(f"{path}: truncated, or not a supported kind of {kinds}") from error
        except (ValueError, Image.DecompressionBombError) as error:
            cause = str(error).partition(", could be")[0]
            damaged = cause.startswith(("not enough", "buffer is not"))
            raise ValueError(f"{path}: {'truncated: ' * damaged}{cause}") from error
        except (OSError, SyntaxError, EOFError, TypeError, KeyError) as error:
            raise ValueError(
                f"{path}: truncated, damaged or of an unsupported layout: {error}"
            ) from error


def _decode(path: PathLike, mode: str | None) -> np.ndarray:
    # Given a name instead of a file, imageio would fetch URLs and open devices.
    with Path(path).open("rb") as file, iio.imopen(file, "r", plugin="pillow") as reader:
        pixels = reader.read(index=0, mode=mode)  # type: ignore[call-arg]
        # imageio's own `rotate` mirrors palette images on the wrong axis.
        return _upright(pixels, reader.metadata(index=0, exclude_applied=False).get("Orientation"))


def _upright(pixels: np.ndarray, orientation: Any) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _palette(header: Any) -> np.ndarray:
    return np.reshape(header.getpalette(), (-1, 3))


def _layouts(header: Any) -> list[str]:
    """Pillow's names for how the file stores its samples."""
    return [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in header.tile]


def _tag(header: Any, tag: int, default: int) -> int:
    return int(np.ravel(getattr(header, "tag_v2", {}).get(tag, default))[0])


def _pnm_maximum(header: Any) -> int | None:
    """The white level of a PNM file that Pillow rescales."""
    rescaled = header.format == "PPM" and header.mode != "1" and header.tile[0].codec_name != "raw"
    return header.tile[0].args[1] if rescaled else None


def _has_deep_colour(header: Any) -> bool:
    stored = any(re.search(";16[BLN]$", layout) for layout in _layouts(header))
    return stored or _tag(header, _Tag.BitsPerSample, 8) == 16 or _pnm_maximum(header) == 0xFFFF


def _refuse_if_ambiguous(highest: int) -> None:
    if highest < 2**14:
        raise ValueError(
            "all its 16-bit values lie below 16,384, so it may hold 10- to 14-bit data: "
            "give its bit_depth (--bit-depth on the command line)"
        )


def _deep_grey(path: PathLike, header: Any, bit_depth: int | None) -> np.ndarray:
    bits = _tag(header, _Tag.BitsPerSample, 16)
    if header.mode == "F" or bits > 16 or _tag(header, _Tag.SampleFormat, 1) != 1:
        raise ValueError("float, signed and 32-bit samples have no known range: save 8 or 16 bits")
    values = _decode(path, None)
    if _pnm_maximum(header) not in (None, 0xFFFF):
        bit_depth = 16  # the file states its range, and Pillow has stretched it
    elif bit_depth is None and bits == 16:
        _refuse_if_ambiguous(values.max())
    pixels = to_uint8(values, bit_depth or bits)
    return ~pixels if _tag(header, _Tag.PhotometricInterpretation, 1) == 0 else pixels


def _deep_colour(high_bytes: np.ndarray, header: Any, bit_depth: int | None) -> np.ndarray:
    """Pillow keeps only each sample's high byte. Told the opposite byte order, it gives the low."""
    layouts = _layouts(header)
    if _tag(header, _Tag.PlanarConfiguration, 1) == 2:
        raise ValueError("planar 16-bit colour isn't supported: save it interleaved")
    if bit_depth is None:
        _refuse_if_ambiguous(int(high_bytes.max()) << 8)
    if bit_depth in (None, 16):
        return high_bytes
    if not all(re.fullmatch("RGB[AX]?;16[BLN]", layout) for layout in layouts):
        raise ValueError(f"{bit_depth}-bit data can't be read from it: save an RGB PNG or TIFF")
    opposite = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    for k, (tile, layout) in enumerate(zip(header.tile, layouts, strict=True)):
        swapped = layout[:-1] + opposite[layout[-1]]
        arguments = swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:])
        header.tile[k] = tile._replace(args=arguments)
    low_bytes = _upright(np.asarray(header)[..., :3], header.getexif().get(_Tag.Orientation))
    return to_uint8(high_bytes.astype(np.uint16) << 8 | low_bytes, bit_depth)
