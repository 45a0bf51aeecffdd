"""Painted references: checking arrays, and reading what paint programs save."""

import numpy as np

from fastseg.areas.features import Scale, ring_features
from fastseg.areas.presets import PRESETS
from fastseg.core.frames import size_text
from fastseg.files.atomic import PathLike
from fastseg.files.images import read_painting
from fastseg.imaging.tints import AREA_COLOURS

_COLOUR_TOLERANCE = 12  # for colour management's rounding; blends of two areas lie further off


def check_size(reference: np.ndarray, image: np.ndarray) -> None:
    if reference.shape[:2] != image.shape[:2]:
        sizes = size_text(reference.shape), size_text(image.shape)
        raise ValueError("the reference is {} but its image is {} (width×height)".format(*sizes))


def as_areas(reference: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A checked reference's strongest area at each pixel, as uint8 with 0 for unpainted."""
    if reference.ndim < 2 or reference.shape[2:] not in ((), (4,)):
        raise ValueError(
            f"a reference is (H, W) labels or (H, W, 4) memberships, not {reference.shape}"
        )
    check_size(reference, image)
    if reference.ndim == 2:
        if reference.dtype.kind not in "iu":
            raise TypeError(f"a reference's labels must be integers, not {reference.dtype}")
        if reference.min() < 0 or reference.max() > 4:
            raise ValueError("a reference's labels must be 0 (unpainted) or an Area, from 1 to 4")
        return reference.astype(np.uint8, copy=False)
    if not (reference.min() >= 0 and reference.max() <= 1 + 1e-6):
        raise ValueError("a reference's memberships must lie between 0 and 1")
    areas = np.empty(reference.shape[:2], np.uint8)
    for row, memberships in zip(areas, reference, strict=True):
        row[:] = (memberships.argmax(axis=1) + 1) * memberships.any(axis=1)
    return areas


def outline_pixels(image: np.ndarray, scale: Scale) -> np.ndarray:
    """Where e is among the image's highest, as a start for painting Edge."""
    e = ring_features(image, scale=scale)[1]
    return (e >= max(np.quantile(e, 0.98), 0.25 * e.max())) & (e > PRESETS[scale][1][0])


def _is_solid(pixels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether most of these pixels have the same number as those below and beside them."""
    alike = (numbers[:-1, :-1] == numbers[1:, :-1]) & (numbers[:-1, :-1] == numbers[:-1, 1:])
    return bool(np.count_nonzero(pixels[:-1, :-1] & alike) > 0.5 * np.count_nonzero(pixels))


def read_reference(
    path: PathLike, image: np.ndarray, *, may_be_blank: bool = False
) -> tuple[np.ndarray, int]:
    """A reference file's labels, and how many pixels of a stray colour were left unpainted.

    Strokes in the four area colours count, however the file stores them. Failing those, palette
    indices or grey levels 1 to 4 are the areas.
    """
    colours, indices = read_painting(path)
    try:
        check_size(colours, image)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    rgb, visible = colours[..., :3].astype(np.int16), colours[..., 3] >= 128
    labels = np.zeros(image.shape[:2], np.uint8)
    for area, colour in enumerate(AREA_COLOURS[1:], start=1):
        labels[np.abs(rgb - colour).max(axis=2) <= _COLOUR_TOLERANCE] = area
    grey = np.ptp(rgb, axis=2) == 0
    blank = ~visible | (grey & (rgb[..., 0] % 255 == 0))
    # Strokes may be painted on a copy of the image, where the print itself is no stroke.
    unchanged = (rgb == np.atleast_3d(image)[..., :3]).all(axis=2)
    unchanged &= unchanged.mean() > 0.25
    blank |= unchanged
    labels[blank] = 0
    stray = ~blank & (labels == 0)
    numbers = np.where(grey, rgb[..., 0], 0) if indices is None else indices
    numbered = (numbers >= 1) & (numbers <= 4) & visible & ~unchanged
    # Under a foreign palette a colour may match by chance, but the others then form solid strokes,
    # where a soft brush leaves only thin rims.
    foreign = numbered & (labels == 0)
    if numbered.any() and not numbered.all() and (not labels.any() or _is_solid(foreign, numbers)):
        labels, stray = np.where(numbered, numbers, 0).astype(np.uint8), (numbers > 4) & ~blank
    if not (labels.any() or may_be_blank):
        names = ", ".join(f"#{bytes(colour).hex()}" for colour in AREA_COLOURS[1:])
        raise ValueError(f"{path}: no strokes found: paint in {names}, or with indices 1 to 4")
    return labels, int(stray.sum())
