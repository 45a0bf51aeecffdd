"""What a Pillow image shows. NumPy alone would give its palette indices or its inks."""

import numpy as np
from PIL import Image


def is_deep(picture: Image.Image) -> bool:
    return picture.mode.startswith(("I", "F"))


def colours(picture: Image.Image) -> np.ndarray:
    """Grey (H, W) or RGB (H, W, 3), without alpha. Grey of over 8 bits keeps its dtype."""
    if is_deep(picture) or picture.mode in ("L", "RGB"):
        return np.array(picture)
    grey = picture.mode in ("1", "LA", "La")
    if picture.mode in ("P", "PA"):
        grey = not np.ptp(np.reshape(picture.getpalette() or [0] * 3, (-1, 3)), axis=1).any()
        picture = picture.convert("RGBA")  # Pillow warns if it has to drop a palette's alpha
    if picture.mode in ("La", "RGBa"):
        picture = picture.convert(picture.mode.upper())
    return np.array(picture.convert("L" if grey else "RGB"))


def marked(picture: Image.Image, samples: np.ndarray) -> np.ndarray:
    """Where a picture whose colours are `samples` is neither black nor transparent.

    Strokes in black alone, on a transparent ground, count as marks too.
    """
    levels = samples if samples.ndim == 2 else samples.max(axis=2)
    lossy = picture.format in ("JPEG", "MPO") or "jpeg" in str(picture.info.get("compression"))
    marks = levels > levels.max() // 2 if lossy else levels != 0  # JPEG leaves ripples in black
    if not picture.has_transparency_data:
        return marks
    if is_deep(picture):
        return marks & (levels != picture.info["transparency"])
    alpha = np.asarray(picture.convert("RGBA"))[..., 3]
    shown = alpha > alpha.max() // 2
    return marks & shown if shown.all() or marks[shown].any() else shown
