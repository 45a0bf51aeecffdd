"""Generated blister packs and discs, with varied layout, pose and flaws. Needs NumPy and SciPy."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

FLAWS = ("missing", "extra", "damaged", "stained", "cracked")
_FINE = 2  # samples along each side of a pixel
_TABLETS = ((225, 222, 215), (230, 200, 70), (190, 45, 50), (60, 110, 200), (235, 170, 180))


class Product(NamedTuple):
    shape: tuple[int, int]
    centres: np.ndarray  # from the middle of the frame
    half_length: float  # of an object's straight part
    radius: float
    colours: np.ndarray  # of an object's two halves
    foil: float | None  # None for a bare disc
    pocket: float
    belt: float
    grey: bool


class Shot(NamedTuple):
    image: np.ndarray
    place: tuple[float, float] | None  # the flawed object's centre


def product(rng):
    """A random pack of tablets or capsules, or one time in four a disc."""
    if rng.random() < 0.25:
        radius, levels = rng.uniform(35, 90), [rng.uniform(160, 215), rng.uniform(20, 70)]
        disc, belt = levels if rng.random() < 0.75 else levels[::-1]
        shape = (int(3.2 * radius),) * 2
        return Product(
            shape, np.zeros((1, 2)), 0, radius, np.full((2, 3), disc), None, 0, belt, True
        )
    radius = rng.uniform(7, 20)
    half_length = radius * rng.choice([0, 0.8, 1.6])
    grid = np.array([rng.integers(2, 6), rng.integers(2, 5)])
    pitch = np.array([2 * radius, 2 * (radius + half_length)]) + radius * rng.uniform(1.3, 2)
    centres = (np.argwhere(np.ones(grid)) - (grid - 1) / 2) * pitch
    grey = rng.random() < 0.3
    colours = np.array([_TABLETS[0 if grey else rng.integers(len(_TABLETS))]] * 2)
    if half_length > radius and not grey:
        colours = rng.permutation(_TABLETS[:4])[:2]
    card = (grid + np.array([1.2, 0.3])) * pitch
    shape = tuple((1.16 * card + 0.2 * card[::-1]).astype(int))
    levels = rng.uniform(105, 140), rng.uniform(45, 95), rng.uniform(10, 40)
    return Product(shape, centres, half_length, radius, colours, *levels, grey)


def shoot(item, rng, flaw=None, steady=False):
    """Photograph a product. A `steady` shot has no change of pose or exposure, and no glare."""
    vary = 0 if steady else 1
    turn = np.exp(1j * np.radians(vary * rng.uniform(-10, 10))) * (
        1 + vary * rng.uniform(-0.03, 0.03)
    )
    shape = np.add(item.shape, vary * rng.integers(-3, 4, 2))
    middle = complex(*(shape / 2 + vary * rng.uniform(-0.04, 0.04, 2) * shape))
    y, x = (np.mgrid[: shape[0] * _FINE, : shape[1] * _FINE] + 0.5) / _FINE - 0.5
    at = (y + 1j * x - middle) / turn
    scene = np.full((*at.shape, 3), item.belt, np.float32)
    pockets = item.centres @ (1, 1j)
    spare = complex(item.centres[0, 0] - 3.1 * item.radius, rng.choice(item.centres[:, 1]))
    if item.foil is not None:
        _draw_card(scene, at, item, pockets, spare, rng, glare=not steady and rng.random() < 0.5)
    else:
        spare = complex(1.2, 1.2) * item.radius * 0.9
    victim = rng.integers(len(pockets))
    for k, pocket in enumerate(pockets):
        if (k, flaw) != (victim, "missing"):
            centre = pocket + complex(*rng.uniform(-0.1, 0.1, 2)) * item.radius * (
                item.foil is not None
            )
            _draw_object(scene, at - centre, item, rng, flaw if k == victim else None)
    if flaw == "extra":
        _draw_object(scene, at - spare, item, rng, None)
    image = scene.reshape(shape[0], _FINE, shape[1], _FINE, 3).mean(axis=(1, 3))
    image = ndimage.gaussian_filter(image, (0.5, 0.5, 0)) * (1 + vary * rng.uniform(-0.15, 0.15))
    image = image.mean(axis=2) if item.grey else image
    image = np.clip(np.rint(image + rng.normal(0, 3, image.shape)), 0, 255).astype(np.uint8)
    place = (spare if flaw == "extra" else pockets[victim]) * turn + middle
    return Shot(image, (place.real, place.imag) if flaw else None)


def flaws_of(item):
    return FLAWS if item.foil is not None else ("damaged", "stained", "cracked")


def located(item, shot, report):
    """The defects that lie on the flawed object."""
    reach = 1.2 * item.radius + item.half_length
    return [d for d in report.defects if np.hypot(*np.subtract(d.centroid, shot.place)) <= reach]


def _distance(at, item):
    return np.hypot(at.real, np.maximum(np.abs(at.imag) - item.half_length, 0))


def _draw_card(scene, at, item, pockets, spare, rng, glare):
    top, side = (
        spare.real - 1.5 * item.radius,
        pockets[-1].imag + item.half_length + 2 * item.radius,
    )
    card = (np.abs(at.real) < -top) & (np.abs(at.imag) < side)
    foil = item.foil + 8 * np.sin(1.3 * at.real) * np.sin(1.3 * at.imag)
    if glare:
        spot = complex(rng.uniform(top, -top), rng.uniform(-side, side))
        foil += 170 * np.exp(
            -(np.abs(at - spot) ** 2) / (2 * (rng.uniform(0.4, 1.2) * item.radius) ** 2)
        )
    scene[card] = foil[card, None]
    for pocket in pockets:
        scene[_distance(at - pocket, item) < 1.35 * item.radius] = item.pocket


def _draw_object(scene, at, item, rng, flaw):
    near = np.abs(at) < 1.1 * (item.radius + item.half_length)
    at = at[near] * np.exp(1j * rng.uniform(-0.04, 0.04))
    body = _distance(at, item) < item.radius * rng.uniform(0.995, 1.005)
    colours = item.colours[(at.imag * rng.choice([-1, 1]) > 0).astype(int)] * rng.uniform(
        0.97, 1.03
    )
    heading = np.exp(1j * rng.uniform(0, 2 * np.pi))
    along = at / heading
    if flaw == "damaged":  # a straight break or a round bite
        depth = (
            -along.real if rng.random() < 0.5 else np.abs(at - at[body][along.real[body].argmax()])
        )
        body &= depth > np.quantile(depth[body], rng.uniform(0.1, 0.4))
    elif flaw == "cracked":  # from the outline to the middle, or right across
        wave = along.imag - 0.06 * item.radius * np.sin(along.real * 5 / item.radius)
        body &= (np.abs(wave) > rng.choice([0.5, 0.5, 1])) | (
            along.real < rng.choice([-0.1 * item.radius, -1e9])
        )
    elif flaw == "stained":
        spot = np.abs(at - 0.4 * item.radius * heading - 0.7j * item.half_length) < max(
            2, item.radius * rng.uniform(0.15, 0.35)
        )
        dark = item.colours.max() < 100
        colours[spot] = (
            colours[spot] + 110 if dark else colours[spot] * rng.permutation([0.4, 0.55, 0.7])
        )
    patch = scene[near]
    patch[body] = colours[body]
    scene[near] = patch
