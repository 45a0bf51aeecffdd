"""The frames that take a model longest. A line is paced by them, and not by the usual one."""

from collections.abc import Iterator

import numpy as np

_SPECK = 3  # pixels across
_FLOODS = 0.003, 0.03, 0.2  # shares of the frame. Under the densest the product may be lost.


def hard_frames(image: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Several frames like `image` of each kind: "blank", "wrong" and "flooded"."""
    rng, (height, width) = np.random.default_rng(0), image.shape[:2]
    yield "blank", np.zeros_like(image)
    yield "blank", rng.integers(118, 128, image.shape, np.uint8)
    yield "blank", image // 16

    yield "wrong", image[::-1, ::-1].copy()
    yield "wrong", image[:, ::-1].copy()
    yield "wrong", np.roll(image, (height // 2, width // 2), (0, 1))
    yield "wrong", rng.integers(0, 256, image.shape, np.uint8)

    chance = rng.random((height // _SPECK + 1, width // _SPECK + 1), np.float32)
    for share in _FLOODS:
        specks = (chance < share).repeat(_SPECK, 0).repeat(_SPECK, 1)[:height, :width]
        flooded = image.copy()
        flooded[specks] ^= 128  # half the range away, whatever the level
        yield "flooded", flooded
