"""How exactly and how surely the locator finds products.

python -m scripts.locator_accuracy [FIRST_SEED]
"""

import sys

import numpy as np

import fastseg
from benchmarks import label
from benchmarks.scans import DATA
from scripts.pages import publish, table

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


def scans():
    """The top left of each real scan, up to 800×600 pixels."""
    for file in sorted((DATA / "print").iterdir()):
        if "areas" not in file.name:
            yield fastseg.read_image(file)[:600, :800].astype(np.float32)


def corner_row(name, errors):
    found = np.isfinite(errors)
    figures = np.median(errors), np.max(errors)
    return [name, f"{found.sum()} of {len(errors)}", *(f"{x:.2f}" for x in figures)]


def real_row(name, locator, files, copies=1):
    counts = [len(locator.locate(fastseg.read_image(file))) for file in files]
    return [name, f"{counts.count(copies)} of {len(counts)}", "", ""]


def main(first_seed=1000):
    seeds, boxes = range(first_seed, first_seed + 60), DATA / "box_label"
    real = [error for scan in scans() for error in corner_errors(scan, seeds[:10])]
    label_mask = fastseg.read_image(boxes / "mask_00.png") > 0
    box = fastseg.fit_locator(fastseg.read_image(boxes / "whole_00.jpg"), mask=label_mask)
    packs = sorted((DATA / "parts/silver_pack").iterdir())
    right_pack = fastseg.read_image(pair := DATA / "parts/two_packs.png")[:, 380:]
    rows = [
        corner_row("Drawn label", list(corner_errors(label.printed(label.plates()), seeds))),
        corner_row("Nine real scans", real),
        real_row("Hand-held box labels, whole", box, sorted(boxes.glob("whole*"))),
        real_row("The same, torn", box, sorted(boxes.glob("torn*"))),
        real_row("The same, absent: no pose", box, sorted(boxes.glob("absent*")), 0),
        real_row("A foil pack", fastseg.fit_locator(fastseg.read_image(packs[0])), packs),
        real_row("Two packs in a frame", fastseg.fit_locator(right_pack), [pair], 2),
    ]
    header = ["Product", "Frames right", "Worst corner, median pixels", "At most"]
    publish("docs/validation.md", "locator", table(header, rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
