"""How exactly and how surely the locator finds products. Writes docs/locating.md's table."""

import numpy as np

import fastseg
from benchmarks import label

BELT = 1400, 1400


def true_places(points, sheet, frame, angle, shift, scale, keystone):
    """Where `label.photograph` shows these points of the sheet."""
    source = (points - (np.array(sheet[:2]) - 1) / 2) * scale
    y, x = (source / (1 - keystone * source[:, :1] / sheet[0])).T
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turned = np.column_stack([cos * y - sin * x, sin * y + cos * x])
    return turned + (np.array(frame[:2]) - 1) / 2 + shift


def corner_errors(sheet, seeds, belt=BELT):
    """The worst corner's error in pixels for each random pose, infinite if it wasn't found once."""
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (np.array(sheet.shape[:2]) - 1.0)
    upright = {"angle": 0, "shift": (0, 0), "scale": 1, "keystone": 0}
    locator = fastseg.fit_locator(label.photograph(sheet, 0, belt=belt, **upright))
    taught = true_places(corners, sheet.shape, belt, **upright)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        pose = {
            "angle": rng.uniform(-180, 180),
            "shift": rng.uniform(-0.06, 0.06, 2) * belt,
            "scale": rng.uniform(0.9, 1.1),
            "keystone": rng.uniform(-0.03, 0.03),
        }
        found = locator.locate(label.photograph(sheet, seed, belt=belt, **pose))
        truth = true_places(corners, sheet.shape, belt, **pose)
        yield np.hypot(*(found[0].to_frame(taught) - truth).T).max() if len(found) == 1 else np.inf
