"""Rendered shapes of exactly known size, with blur and noise. Needs NumPy and SciPy."""

import numpy as np
from scipy import ndimage

OUTLINES = ("disc", "ellipse", "capsule", "rectangle", "ring")
_FINE = 4  # samples along each side of a pixel


def _inside(outline, at, length, width):
    along, across = np.abs(at.real), np.abs(at.imag)
    if outline == "capsule":
        return np.hypot(np.maximum(along - (length - width) / 2, 0), across) < width / 2
    if outline == "rectangle":
        return (along < length / 2) & (across < width / 2)
    radius = np.hypot(2 * along / length, 2 * across / width)
    return (radius < 1) & (radius > (0.55 if outline == "ring" else -1))


def dimensions(outline, rng):
    """A random length and width."""
    length = rng.uniform(40, 160)
    return length, length if outline in ("disc", "ring") else length * rng.uniform(0.4, 0.75)


def render(
    outline, length, width, rng, *, angle=0, blur=1.0, colours=(200, 40), nick=0, speck=None
):
    """An RGB image, and the row and column of its flaw.

    `nick` is the depth of a round notch in pixels. `speck` is the colour of one, 5 pixels wide.
    """
    side = int(1.2 * np.hypot(length, width * (outline == "rectangle"))) + 16
    middle, turn = complex(*(side / 2 + rng.uniform(-2, 2, 2))), np.exp(1j * np.radians(angle))
    fine = (np.arange(side * _FINE) + 0.5) / _FINE - 0.5
    at = (fine[:, None] + 1j * fine - middle) / turn
    body, ray = _inside(outline, at, length, width), np.exp(2j * np.pi * rng.random())
    steps = np.arange(0, length, 0.05) * ray
    place = steps[_inside(outline, steps, length, width)][-1]
    layers = [(body, colours[0])]
    if nick:
        body &= np.abs(at - place) > nick
    if speck is not None:
        place -= ray * rng.uniform(4, 0.2 * width)
        layers.append((body & (np.abs(at - place) < 2.5), speck))
    image = np.full((side, side, 3), colours[1], float)
    for mask, colour in layers:
        cover = mask.reshape(side, _FINE, side, _FINE).mean(axis=(1, 3))[..., None]
        image += cover * (colour - image)
    image = ndimage.gaussian_filter(image, (blur, blur, 0)) + rng.normal(0, 3, image.shape)
    place = place * turn + middle
    return np.rint(image).clip(0, 255).astype(np.uint8), (place.real, place.imag)
