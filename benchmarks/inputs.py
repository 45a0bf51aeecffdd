"""The benchmarks' images, by name."""

import functools
import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np

import fastseg
from benchmarks.scans import DATA

SIZES = {
    "79×81": (81, 79),
    "1 MB": (592, 592),
    "1 MP": (1000, 1000),
    "12 MP": (3000, 4000),
    "25 MP": (5000, 5000),
    "100 MP": (10_000, 10_000),
}
PACKS = *(f"0.5 MP {kind}" for kind in ("RGB", "grey", "BGRA", "strided")), "12 MP RGB"
_SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(_SCRATCH.name)


def every_input(usual, but=()):
    """Every size in RGB, and at the `usual` size every layout and content."""
    names = [f"{size} RGB" for size in ("79×81", usual, "12 MP", "100 MP")]
    names += [f"{usual} {kind}" for kind in ("grey", "BGRA", "strided", "flat", "noisy")]
    return [name for name in names if not any(word in name for word in but)]


@functools.cache
def _scan():
    return fastseg.read_image(DATA / "print" / "canada_front.png")[40:, 40:]


def _busiest_corner():
    corners = itertools.product(*(range(0, n - 100, 100) for n in _scan().shape[:2]))
    return max(corners, key=lambda c: _scan()[c[0] :, c[1] :, 1][:81, :79].std())


def picture(name, margin=0):
    """An input such as "12 MP grey". Content is real, and RGB, unless the name says otherwise."""
    size, kind = name.rsplit(" ", 1)
    corner = _busiest_corner() if size == "79×81" else (0, 0)  # or it might be bare paper
    rows, columns = (
        (np.arange(n + 2 * margin) + start) % limit
        for n, start, limit in zip(SIZES[size], corner, _scan().shape, strict=False)
    )
    return _as_kind(_scan()[rows].take(columns, axis=1), kind)


def _as_kind(image, kind):
    return {
        "RGB": lambda: image,
        "grey": lambda: image[..., 1].copy(),
        "BGRA": lambda: cv2.cvtColor(image, cv2.COLOR_RGB2BGRA),
        "strided": lambda: image.repeat(2, axis=1)[:, ::2],
        "flat": lambda: np.full_like(image, 200),
        "noisy": lambda: np.random.default_rng(0).integers(0, 256, image.shape, np.uint8),
    }[kind]()


def camera_frames(name, count):
    size, kind = name.rsplit(" ", 1)
    content, kind = (kind, "RGB") if kind == "noisy" else ("RGB", kind)
    scan, rng = picture(f"{size} {content}", 8), np.random.default_rng(0)
    slip = min(6, len(scan) / 64)
    for dy, dx in rng.uniform(-slip, slip, (count, 2)) - 8:
        matrix = np.float32([[1, 1e-3, dx], [-1e-3, 1, dy]])
        frame = cv2.warpAffine(
            scan,
            matrix,
            np.subtract(scan.shape[1::-1], 16),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        yield _as_kind(cv2.add(frame, rng.integers(0, 6, frame.shape, np.uint8)), kind)


def pack(name):
    size, kind = name.rsplit(" ", 1)
    image = fastseg.read_image(DATA / "blister" / "oblong_intact.png")
    zoom = 1 if size == "0.5 MP" else (np.prod(SIZES[size]) / image[..., 0].size) ** 0.5
    return _as_kind(cv2.resize(image, None, fx=zoom, fy=zoom), kind)


def saved(image, name):
    cv2.imwrite(path := str(FOLDER / name), image[..., ::-1] if image.ndim == 3 else image)
    return path
