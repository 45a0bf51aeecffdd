"""Rendered prints whose areas are known exactly, at any halftone period.

A sheet is a grid of panels: bare paper, flat ink, tints and pictures, some with text or shapes on
them. It is drawn finer than the camera sees it, screened, blurred and photographed.
"""

import io
import itertools
import string
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

PERIODS = (2, 3, 4, 6, 8, 12, 16)
SCREENS = ("dots", "dots", "lines", "stochastic")
HOMOGENEOUS, EDGE, RASTER, AQUARELLE = 1, 2, 3, 4
# What each of cyan, magenta, black and yellow absorbs, and its screen's angle in degrees.
INKS = np.float32([(0.9, 0.38, 0.1), (0.12, 0.85, 0.45), (0.87, 0.88, 0.88), (0.02, 0.08, 0.88)])
ANGLES = (15, 75, 45, 0)
LEAST_STEP = 50  # grey levels, at full contrast: fainter outlines are not judged


class Sheet(NamedTuple):
    """`truth` is 0 beside outlines, where either answer is right. `ground` ignores outlines."""

    image: np.ndarray
    truth: np.ndarray
    ground: np.ndarray


def render(period, seed):
    """A sheet whose screens repeat every `period` pixels. A finer camera gives a larger image."""
    side = 416 + round(28 * period)
    rng = np.random.default_rng([seed, round(100 * period)])
    press = _Press(rng, period)
    grey = press.grey
    printed = np.ones((side * press.fine, side * press.fine, 3), np.float32)
    tones, ground = np.ones((side, side, 3), np.float32), np.full((side, side), HOMOGENEOUS, "u1")
    parts = np.zeros((side, side), np.uint8)  # a number for each panel, and for its lettering

    cuts = [_cuts(rng, side, count) for count in rng.permutation([3, rng.integers(2, 4)])]
    kinds = [HOMOGENEOUS, RASTER, AQUARELLE] * 2 + [HOMOGENEOUS, RASTER, RASTER]
    kinds = rng.permutation(kinds[: len(cuts[0]) * len(cuts[1])])
    for k, (box, kind) in enumerate(zip(itertools.product(*cuts), kinds, strict=True)):
        fine_box, shape = press.finely(box), ground[box].shape
        printed[fine_box], tones[box], ground[box] = press.panel(kind, shape)
        parts[box] = 2 * k + 1
        if rng.random() < {HOMOGENEOUS: 0.75, RASTER: 0.35, AQUARELLE: 0.2}[kind]:
            mask = press.lettering(kind, shape)
            ink = press.ink_against(tones[box].mean(axis=(0, 1)))
            printed[fine_box][np.asarray(mask) > 127] = ink
            covered = np.asarray(mask.reduce(press.fine)) > 127
            tones[box][covered], ground[box][covered] = ink, HOMOGENEOUS
            parts[box] += covered

    image = press.photograph(printed, ground != HOMOGENEOUS)
    tones = tones.mean(axis=2, keepdims=True) if grey else tones
    return Sheet(image, _truth(ground, parts, 255 * tones, press), ground)


def _cuts(rng, side, count):
    """Panels along one axis, with or without gutters of bare paper."""
    ends = np.linspace(0, side, count + 1) + np.r_[0, rng.uniform(-0.06, 0.06, count - 1) * side, 0]
    gutter = rng.choice([0, rng.integers(5, 25)])
    return [slice(int(a) + gutter, int(b) - gutter) for a, b in itertools.pairwise(ends)]


def _truth(ground, parts, tones, press):
    outline, steep = np.zeros((2, *ground.shape), bool)
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        differs = parts[a] != parts[b]
        step = np.zeros_like(differs)
        step[differs] = np.abs(tones[a][differs] - tones[b][differs]).max(axis=1) >= LEAST_STEP
        for side in (a, b):
            outline[side] |= differs | (ground[a] != ground[b])
            steep[side] |= step
    # Where a tint ends is only known to within a period, and a picture to within its detail.
    margins = 2 + 2 * press.blur + np.array([0, 0, 0, press.period, press.detail])
    clear = ndimage.distance_transform_edt(~outline) > margins[ground]
    return np.where(steep, EDGE, ground * clear).astype(np.uint8)


class _Press:
    """One sheet's screen, stock and camera."""

    def __init__(self, rng, period):
        self.rng, self.period, self.fine = rng, period, 3 if period < 3.5 else 2
        self.blur = self._between(0.3, max(0.5, 0.2 * period))  # more would erase the screen
        self.turn = rng.uniform(0, 90) * (rng.random() < 0.6)
        self.detail = self._between(max(4, 1.2 * period), 8 + 2 * period)  # a picture's, in pixels
        self.grey, self.contrast = rng.random() < 0.3, min(1, self._between(0.3, 2))

    def finely(self, box):
        return tuple(slice(s.start * self.fine, s.stop * self.fine) for s in box)

    def _between(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def _noise(self, shape, size):
        """Smooth noise of unit spread, with features of about `size`: one number, or two."""
        cells = np.ceil(np.divide(shape, size)).astype(int) + 3
        coarse = Image.fromarray(self.rng.standard_normal(cells, np.float32))
        box = (1, 1, *(1 + np.divide(shape, size))[::-1])
        return 1.2 * np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC, box))

    def _ink(self):
        amounts = self.rng.choice([0, 0.5, 1], 4, p=[0.5, 0.15, 0.35])
        return np.prod(1 - amounts[:, None] * INKS, axis=0) ** self.rng.uniform(0.5, 1)

    def ink_against(self, tone):
        while abs((ink := self._ink()).mean() - tone.mean()) < 0.22:
            pass
        return ink

    def panel(self, kind, shape):
        """The light that it reflects, finely and as seen from a distance, and its areas."""
        rng, fine_shape = self.rng, (shape[0] * self.fine, shape[1] * self.fine)
        ground = np.full(shape, kind)
        screen = rng.choice(SCREENS) if kind == RASTER or rng.random() < 0.85 else None
        strength = 1
        if kind == HOMOGENEOUS:
            ink = np.ones(3) if rng.random() < 0.5 else self._ink()
            return ink, ink, ground
        if kind == RASTER:
            inks = [rng.integers(3)]
            if self.contrast > 0.8 and 2.4 < self.period < 10 and rng.random() < 0.25:
                strength = rng.uniform(0.15, 0.4)  # a pale ink
            inks += [k for k in range(4) if k not in inks and rng.random() < 0.3]
            ramp = np.linspace(-0.1, 0.1, shape[0], dtype=np.float32)[:, None] * rng.integers(2)
            ends = [(0.1, 0.85) if self.contrast > 0.6 else (0.2, 0.75)] + [(0.05, 0.55)] * 3
            if strength == 1 and rng.random() < 0.25:  # a deep shade
                inks, ends = rng.permutation(3).tolist(), [(0.35, 0.75)] * 3
            plates = {
                k: np.broadcast_to(np.clip(rng.uniform(*end) + ramp, 0.08, 0.9), shape)
                for k, end in zip(inks, ends, strict=False)
            }
        else:
            picture = self._picture(shape)
            for _ in range(rng.choice([0, 2, 5]) if screen else 0):  # plain walls and sky
                sizes = np.minimum(self.period * rng.uniform(6, 20, 2), np.divide(shape, 2))
                (top, left), (tall, wide) = rng.integers(shape - sizes), sizes.astype(int)
                if (patch := ground[top : top + tall, left : left + wide]).min() == AQUARELLE:
                    picture[:, top : top + tall, left : left + wide] = rng.uniform(
                        0.1, 0.6, (3, 1, 1)
                    )
                    patch[...] = RASTER
            plates = (
                {2: picture[0]}
                if rng.random() < 0.3
                else dict(zip((0, 1, 3), picture, strict=True))
            )
        printed, tone = np.ones((3, *fine_shape), np.float32), np.ones((3, *shape), np.float32)
        for k, plate in plates.items():
            cover = plate.repeat(self.fine, 0).repeat(self.fine, 1)
            if screen:
                cover = cover > self._thresholds(screen, fine_shape, ANGLES[k] + self.turn)
            ink = np.float32(strength) * INKS[k, :, None, None]
            printed *= 1 - cover * ink
            tone *= 1 - plate * ink
        return printed.transpose(1, 2, 0), tone.transpose(1, 2, 0), ground

    def _thresholds(self, screen, shape, angle):
        """The tone at which each place takes ink, spread evenly from 0 to 1."""
        period = self.period * self.fine
        if screen == "stochastic":
            dot = max(self.fine, round(period * self.rng.uniform(0.2, 0.5)))
            noise = self.rng.standard_normal(np.floor_divide(shape, dot) + 1, np.float32)
            for _ in range(self.rng.integers(1, 4)):  # each round makes the noise bluer
                noise -= ndimage.gaussian_filter(noise, 1)
                noise = noise.argsort(axis=None).argsort().reshape(noise.shape) / noise.size
            return noise.astype(np.float32).repeat(dot, 0).repeat(dot, 1)[: shape[0], : shape[1]]
        y, x = (np.arange(n, dtype=np.float32) / period + self.rng.random() for n in shape)
        cos, sin = float(np.cos(np.radians(angle))), float(np.sin(np.radians(angle)))
        u, w = x * cos + y[:, None] * sin, y[:, None] * cos - x * sin
        u, w = np.abs(u - np.rint(u)), np.abs(w - np.rint(w))
        if screen == "lines":
            return 2 * u
        # Round dots up to the middle tones, and round holes beyond.
        return np.where(
            u + w < 0.5, 2.6 * (u * u + w * w), 1 - 2.6 * ((0.5 - u) ** 2 + (0.5 - w) ** 2)
        )

    def _picture(self, shape):
        """Three plates of chaotic detail that the screen can carry: clouds, shapes or strokes."""
        rng, size, style = self.rng, self.detail, self.rng.random()
        slope, stretch = rng.uniform(-0.7, 0.3), self._between(0.7, 1.4)
        sizes = [(size * n * stretch, size * n / stretch) for n in (0.5, 1, 2, 4)]
        weights = np.array([0.4, 1, 2**slope, 4**slope], np.float32)
        weights /= np.sqrt((weights**2).sum())
        fields = np.array(
            [
                sum(w * self._noise(shape, s) for w, s in zip(weights, sizes, strict=True))
                for _ in range(4)
            ]
        )
        if style > 0.45:
            canvas = Image.new("CMYK", shape[::-1], (60,) * 4)
            pen, outline = ImageDraw.Draw(canvas), (250,) * 4 if rng.random() < 0.3 else None
            for _ in range(min(2500, int(2.5 * shape[0] * shape[1] / size**2))):
                centre, half = rng.random(2) * shape[::-1], size * rng.uniform(0.15, 1.1, 2)
                box, tone = [*(centre - half), *(centre + half)], rng.integers(1, 256, 4)
                if style < 0.8:
                    (pen.ellipse if rng.random() < 0.6 else pen.rectangle)(
                        box, tuple(tone.tolist()), outline, round(size / 5)
                    )
                elif rng.random() < 0.4:  # a drawing
                    start = rng.uniform(0, 360)
                    pen.arc(
                        box, start, start + 150, tuple((255 - tone // 4).tolist()), round(size / 3)
                    )
            canvas = canvas.filter(ImageFilter.GaussianBlur(size * rng.uniform(0.02, 0.15)))
            fields = rng.uniform(8, 30) * fields + np.asarray(canvas).transpose(2, 0, 1)
        plates = fields[3] + rng.uniform(0.1, 1.2) * fields[:3]
        if rng.random() < 0.35:  # foliage or roofs: busy, yet even from afar
            plates -= ndimage.uniform_filter(plates, (0, round(3 * size), round(3 * size)))
        plates = (plates - plates.mean()) / plates.std()
        spread = rng.uniform(0.16 / self.contrast**0.6, 0.38)
        return np.clip(rng.uniform(0.3, 0.6, (3, 1, 1)) + spread * plates, 0, 1).astype(np.float32)

    def lettering(self, kind, shape):
        """A fine mask of text, bars, or rules and discs. On a screen it is larger than the dots."""
        rng, least = self.rng, max(8, 9 * self.blur)
        least = {HOMOGENEOUS: least, RASTER: max(14, 8 * self.period), AQUARELLE: 14 * self.detail}[
            kind
        ]
        size = self._between(least, max(1.5 * least, 130)) * self.fine
        mask = Image.new("L", (shape[1] * self.fine, shape[0] * self.fine))
        pen = ImageDraw.Draw(mask)
        if kind == HOMOGENEOUS and rng.random() < 0.15:  # a bar code
            module = max(1.2, 2 * self.blur, size / self.fine / 35) * self.fine
            ends = 0.2 * mask.width + module * rng.integers(1, 5, (30, 2)).cumsum().reshape(-1, 2)
            for left, right in ends:
                pen.rectangle(
                    (left, 0.3 * mask.height, right - 1, 0.3 * mask.height + 30 * module), 255
                )
            return mask
        if rng.random() < (0.5 if kind == AQUARELLE else 0.2):
            for _ in range(3):
                (x, y), width = rng.random(2) * mask.size, max(self.fine, int(size / 10))
                pen.line((x, y, *rng.random(2) * mask.size), 255, width)
                for radius in (size / 2, rng.uniform(2, 5) * (self.period + 1) * self.fine):
                    pen.circle(tuple(rng.random(2) * mask.size), radius, 255)
            return mask
        font, bold = (
            ImageFont.load_default(size),
            size * rng.choice([0, 0.015, 0.04][int(kind == AQUARELLE) :]),
        )
        letters = list(
            string.ascii_lowercase * 3 + string.ascii_uppercase + "0123456789.," + " " * 18
        )
        top, bottom = rng.choice([0, 0.2]) * mask.height, rng.uniform(0.6, 1) * mask.height
        left = rng.uniform(0, 0.2) * mask.width
        for y in np.arange(top, bottom, size * rng.uniform(1.05, 1.7)):
            line = "".join(rng.choice(letters, int(2.2 * mask.width / size) + 1))
            line = line.upper() if rng.random() < 0.2 else line
            pen.text((left, y), line, 255, font, stroke_width=bold)
        return mask.rotate(rng.choice([0, 0, 90, rng.uniform(-30, 30)]), Image.Resampling.BILINEAR)

    def photograph(self, printed, screened):
        rng, shape, contrast = self.rng, screened.shape, self.contrast
        sheet = Image.fromarray((255 * printed).astype(np.uint8))
        sheet = sheet.filter(ImageFilter.GaussianBlur(self.blur * self.fine)).reduce(self.fine)
        if rng.random() < 0.06:  # artwork, or a scan with clipped levels
            return np.array(sheet.convert("L") if self.grey else sheet)
        zoom = max(1, self.period / rng.uniform(2.8, 5))
        stock = rng.uniform(0, 2.5) * self._noise(shape, zoom * self._between(1, 4))[..., None]
        if rng.random() < 0.45:  # linen embossing and mottle, which show in tints and pictures
            across, along = zoom * rng.uniform(1.5, 5), zoom * rng.uniform(4, 14)
            weave = self._noise(shape, (across, along)) + self._noise(shape, (along, across))
            mottle = sum(self._noise(shape, n * zoom) for n in (5, 12, 30))
            relief = (rng.uniform(3, 12) * weave + rng.uniform(0, 7) * mottle) * screened
            stock = stock + relief[..., None] * rng.uniform(0.4, 1.1, 3).astype(np.float32)
        light = np.exp(rng.uniform(0, 0.16) * (self._noise(shape, self._between(150, 500)) - 1))
        paper = contrast * rng.uniform(0.8, 1) * np.float32([1, 0.98, rng.uniform(0.85, 1)])
        frame = (np.asarray(sheet) + stock) * light[..., None] * paper
        frame = frame.mean(axis=2, keepdims=True) if self.grey else frame
        frame += rng.uniform(0, 15) + rng.random() ** 4 * 200 * (1 - contrast)  # flare
        # Demosaicing and resampling spread a sensor's noise over several pixels.
        spread = rng.choice([1, self._between(1, max(1.5, self.period / 3))])
        noise = [self._noise(shape, spread) for _ in range(rng.choice([1, frame.shape[2]]))]
        frame += rng.uniform(0.1, 1) * (1.6 + contrast) * np.dstack(noise)
        image = frame.round().clip(0, 255).astype(np.uint8).squeeze()
        if rng.random() < 0.15:
            Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=92)
            image = np.array(Image.open(file))
        return image
