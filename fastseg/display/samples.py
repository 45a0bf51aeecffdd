"""Drawn products for the demo and the docs: a print with all four areas, a pack and a cloth."""

import functools
import itertools
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 592  # as RGB, one megabyte
_FINE = 2  # plate pixels along each side of a camera pixel
_PAPER = np.array([244, 241, 232], np.float32)
# What each of cyan, magenta, yellow and black lets through, and its screen's angle in degrees.
_INKS = ((0.1, 0.65, 0.9), (0.9, 0.15, 0.55), (1, 0.92, 0.1), (0.13, 0.12, 0.12))
_SCREEN_ANGLES = (15, 75, 0, 45)
_SCREEN_PERIOD = 3.6
_CLOTH_SIDE, _THREAD = 384, 4  # pixels


def _box(*corners: int) -> Any:
    return tuple(_FINE * corner for corner in corners)


def _town(width: int, height: int) -> Image.Image:
    """A hillside of small houses: a picture full of fine detail."""
    rng, picture = np.random.default_rng(1), Image.new("CMYK", (width, height), (110, 60, 120, 60))
    pen = ImageDraw.Draw(picture)
    for y in range(-20, height, 44):
        for x in rng.permutation(np.arange(-40, width, 66) + rng.integers(-20, 20)):
            wide, top = int(rng.integers(52, 84)), y + int(rng.integers(-14, 15))
            wall = (*rng.integers((0, 5, 10), (70, 80, 130)).tolist(), 0)
            pen.rectangle((x, top, x + wide, top + 80), wall, outline=(90, 70, 70, 130), width=3)
            roof = 40, int(rng.integers(120, 200)), 190, int(rng.integers(10, 90))
            pen.polygon(
                (x - 4, top, x + wide + 4, top, x + wide // 2, top - 22), roof, (0, 0, 0, 150), 2
            )
            for row, column in itertools.product((7, 31), range(x + 8, x + wide - 12, 19)):
                pen.rectangle((column, top + row, column + 8, top + row + 14), (150, 90, 70, 110))
    return picture.filter(ImageFilter.GaussianBlur(1.5))


def printed_sheet() -> Image.Image:
    """The design, screened and printed, finer than a camera sees it."""
    plates = Image.new("CMYK", (SIDE * _FINE,) * 2)
    pen = ImageDraw.Draw(plates)
    pen.rectangle(_box(0, 0, SIDE, 130), (0, 255, 255, 0))
    bare = 0, 0, 0, 1  # prints no dot; Pillow 13 takes a last value of 0 for transparent, even here
    pen.text(_box(36, 14), "HILLSIDE", bare, font_size=84 * _FINE, stroke_width=2 * _FINE)
    pen.ellipse(_box(470, 24, 554, 108), (0, 0, 255, 0))
    plates.paste(_town(330 * _FINE, 270 * _FINE), _box(36, 166))
    for k, tint in enumerate(((130, 0, 0, 0), (0, 110, 60, 0), (120, 0, 200, 30))):
        pen.rectangle(_box(402, 166 + 97 * k, 556, 242 + 97 * k), tint)
    pen.text(
        _box(36, 466), "Roasted coffee\n250 g, whole beans", (0, 0, 0, 255), font_size=36 * _FINE
    )
    pen.rectangle(_box(402, 470, 556, 556), (255, 255, 0, 0))

    y, x = np.ogrid[: SIDE * _FINE, : SIDE * _FINE]
    sheet = np.ones((*plates.size, 3), np.float32)
    for plate, ink, angle in zip(plates.split(), _INKS, np.radians(_SCREEN_ANGLES), strict=True):
        cos, sin = (2 * np.pi / (_SCREEN_PERIOD * _FINE) * f(angle) for f in (np.cos, np.sin))
        waves = (
            np.cos(phase, dtype=np.float32) for phase in (x * cos + y * sin, y * cos - x * sin)
        )
        sheet[np.asarray(plate) > 127.5 + 63 * sum(waves)] *= ink
    return Image.fromarray((sheet * _PAPER).astype(np.uint8))


def painted_reference() -> np.ndarray:
    """A few strokes of each area, for `photograph(printed_sheet())`."""
    strokes = np.zeros((SIDE, SIDE), np.uint8)
    strokes[480:545, 415:545] = strokes[140:155, 30:300] = 1
    strokes[129:131, 20:570] = strokes[469:471, 410:550] = 2
    strokes[180:228, 416:540] = strokes[280:325, 416:540] = 3
    strokes[180:280, 50:350] = 4
    return strokes


def with_flaws(sheet: Image.Image) -> Image.Image:
    """A speck of ink, a void and a fine streak."""
    flawed = sheet.copy()
    pen = ImageDraw.Draw(flawed)
    pen.ellipse(_box(470, 300, 477, 306), (70, 40, 60))
    pen.ellipse(_box(436, 84, 442, 90), (240, 200, 190))
    pen.line(_box(150, 250, 150, 290), (30, 30, 50), _FINE)
    return flawed


def photograph(sheet: Image.Image, seed: int | None = None) -> np.ndarray:
    """A camera frame. With a seed, the sheet also lies a little askew and the light varies."""
    rng, gain = np.random.default_rng(seed or 0), 1.0
    if seed is not None:
        shift, gain = tuple(rng.uniform(-6, 6, 2) * _FINE), rng.uniform(0.9, 1)
        sheet = sheet.rotate(rng.uniform(-0.5, 0.5), Image.Resampling.BICUBIC, translate=shift)
    frame = np.asarray(sheet.filter(ImageFilter.GaussianBlur(1.5)).reduce(_FINE))
    if seed is not None:
        frame = frame[12:-12, 12:-12]  # the turned sheet's corners are empty
    return _exposed(gain * frame, rng)


def _exposed(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (light + rng.normal(0.5, 1.2, light.shape)).clip(0, 255).astype(np.uint8)


def blister_pack(seed: int, flawed: bool = False) -> np.ndarray:
    """Ten tablets on a belt. In a flawed pack one is missing, one chipped and one stained."""
    rng, belt, pocket = np.random.default_rng(seed), (28, 30, 34), (84, 88, 96)
    scene = Image.new("RGB", (480 * _FINE, 300 * _FINE), belt)
    pen = ImageDraw.Draw(scene)
    pen.rounded_rectangle(_box(45, 55, 435, 245), 16 * _FINE, (128, 132, 140))
    for k, place in enumerate(itertools.product((107, 193), range(92, 400, 74))):
        row, column = _FINE * np.array(place)
        pen.circle((column, row), 30 * _FINE, pocket)
        y, x = (row, column) + rng.uniform(-2, 2, 2) * _FINE
        if not (flawed and k == 1):
            pen.circle((x, y), 22 * _FINE, (238, 214, 120))
        if flawed and k == 4:
            pen.circle((x - 11 * _FINE, y + 11 * _FINE), 10 * _FINE, pocket)
        if flawed and k == 7:
            pen.circle((x + 6 * _FINE, y - 5 * _FINE), 4 * _FINE, (120, 70, 40))
    angle, shift = rng.uniform(-4, 4), tuple(rng.uniform(-12, 12, 2) * _FINE)
    scene = scene.rotate(angle, Image.Resampling.BILINEAR, translate=shift, fillcolor=belt)
    frame = np.asarray(scene.filter(ImageFilter.GaussianBlur(1.2)).reduce(_FINE))
    return _exposed(rng.uniform(0.9, 1) * frame, rng)


def cloth(seed: int, flawed: bool = False) -> np.ndarray:
    """A piece of twill that no other matches. A flaw is a stain, a hole or a loose thread."""
    rng, threads = np.random.default_rng(seed), _CLOTH_SIDE // _THREAD + 2
    y, x = (np.arange(_CLOTH_SIDE) / _THREAD + rng.random() for _ in range(2))
    weft, warp = y.astype(int)[:, None], x.astype(int)
    shades = rng.normal(1, 0.04, (2, threads))
    on_top = (weft + warp + rng.integers(4)) % 4 < 2
    relief = 0.7 + 0.3 * np.sin(np.pi * np.where(on_top, x % 1, y[:, None] % 1))
    relief *= np.where(on_top, shades[0, warp], shades[1, weft]) * rng.normal(1, 0.04, relief.shape)
    colours = np.where(on_top[..., None], (70, 105, 165), (150, 170, 205))
    piece = Image.fromarray((relief[..., None] * colours).clip(0, 255).astype(np.uint8))
    if flawed:
        pen, (left, top) = ImageDraw.Draw(piece, "RGBA"), rng.uniform(40, _CLOTH_SIDE - 80, 2)
        if seed % 3 == 0:
            pen.ellipse((left, top, left + 30, top + 22), (70, 50, 20, 100))
        elif seed % 3 == 1:
            pen.ellipse((left, top, left + 11, top + 9), (20, 22, 30))
        else:
            pen.arc((left, top, left + 60, top + 40), 170, 320, (205, 215, 230), 2)
    frame = np.asarray(piece.filter(ImageFilter.GaussianBlur(0.6)))
    return _exposed(rng.uniform(0.94, 1) * frame, rng)


def coffee_label(seed: int, flawed: bool = False) -> np.ndarray:
    return photograph(with_flaws(_shared_sheet()) if flawed else _shared_sheet(), seed)


_shared_sheet = functools.cache(printed_sheet)
PRODUCTS = {"sheet": coffee_label, "pack": blister_pack, "cloth": cloth}
