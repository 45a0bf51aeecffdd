"""Flaws that anyone would see at a glance, drawn on good images."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

Flaw = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_VISIBLE = 0.15  # of the highlights: the mean change under a disc that counts as a flaw


def _highlights(image: np.ndarray) -> float:
    return float(np.quantile(image[::4, ::4], 0.995))


def _away(image: np.ndarray, disc: np.ndarray, share: float) -> float:
    """A change of level: darker, unless the place is dark already."""
    step = share * _highlights(image)
    return -step if image[disc].mean() > 1.5 * step else step


def _grainy(image: np.ndarray) -> np.ndarray:
    """Grey, with a camera's noise."""
    return np.random.default_rng(0).normal(_highlights(image) / 2, 2, (*image.shape[:2], 1))


FLAWS: dict[str, Flaw] = {
    "grey disc": lambda image, disc, _: np.where(disc[..., None], _highlights(image) / 2, image),
    "grainy disc": lambda image, disc, _: np.where(disc[..., None], _grainy(image), image),
    "hole": lambda image, disc, _: np.where(disc[..., None], 5, image),
    "missing piece": lambda image, disc, _: np.where(disc[..., None], image[2, 2], image),
    "stain": lambda image, disc, _: image + disc[..., None] * _away(image, disc, 0.3),
    "soft blotch": lambda image, disc, soft: image + soft[..., None] * _away(image, disc, 0.3),
    "wrong colour": lambda image, *_: image * [1.15, 1, 0.85] if image.shape[2] == 3 else image,
}


def gross_flaws(goods: Sequence[np.ndarray], count: int) -> Iterator[tuple[str, np.ndarray]]:
    """Up to `count` of each kind, from 20% to 50% of the shorter side across, and anywhere."""
    rng = np.random.default_rng(0)
    for number in range(count):
        image = np.atleast_3d(goods[number % len(goods)]).astype(np.float32)
        height, width = image.shape[:2]
        radius = rng.uniform(0.1, 0.25) * min(height, width)
        row, column = rng.uniform(0.1, 0.9, 2) * (height, width)
        away = np.hypot(np.arange(height)[:, None] - row, np.arange(width) - column) / radius
        disc, soft = away < 1, np.exp(-((away / 1.2) ** 4)).astype(np.float32)
        for name, draw in FLAWS.items():
            flawed = draw(image, disc, soft).clip(0, 255)
            change = np.abs(flawed[disc] - image[disc]).mean() / _highlights(image)
            if change > (0 if name == "wrong colour" else _VISIBLE):
                yield name, flawed.astype(np.uint8)
