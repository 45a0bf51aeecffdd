"""The real photographs of parts, and what is true of them. All places are model-labelled."""

import numpy as np
from scipy import ndimage

import fastseg
from benchmarks.scans import DATA

# The good image, a faulty one, its columns of pockets, its flaw, and the rows and columns of those.
PACKS = [
    (
        "oblong_intact.png",
        "oblong_missing.png",
        2,
        "missing",
        {(3, 2), (4, 1), (4, 2), (5, 1), (5, 2)},
    ),
    ("oblong_intact.png", "oblong_broken.png", 2, "damaged", {(5, 1)}),
    ("oblong_intact.png", "oblong_stained.png", 2, "stained", {(1, 2)}),
    ("capsules_intact.jpg", "capsules_missing_1.jpg", 3, "missing", {(4, 1)}),
    ("capsules_intact.jpg", "capsules_missing_2.jpg", 3, "missing", {(4, 1), (4, 3)}),
]
# A good ring, a flawed one of about its size, and the row and column of the break or tear.
RINGS = [
    ("good_14", "flawed_07", (78, 37)),
    ("good_06", "flawed_05", (30, 93)),
    ("good_12", "flawed_01", (62, 112)),
    ("good_12", "flawed_13", (49, 127)),
]
RODS = {"00": 3, "12": 3, "31": 2, "44": 3, "49": 4}
# The middles of the whole biscuits. Each photograph also has four broken ones.
BISCUITS = {
    "round_6": [(253, 143), (222, 648), (563, 911), (796, 629)],
    "round_7": [(272, 185), (524, 492), (623, 163), (563, 914)],
    "round_8": [(158, 458), (293, 195), (556, 517), (662, 170)],
    "square_1": [(225, 284), (724, 1043)],
    "square_2": [(693, 474), (716, 920)],
    "square_3": [(458, 643), (752, 967)],
}


def read(name):
    return fastseg.read_image(DATA / name)


def read_all(pattern):
    return [fastseg.read_image(path) for path in sorted(DATA.glob(pattern))]


def boxed(report, place, margin=8):
    """Whether the worst defect's box is on a place, and is small enough to say where that is."""
    if not report.defects:
        return False
    first, end = np.reshape(report.defects[0].bbox, (2, 2))
    near = (first - margin <= place).all() and (place < end + margin).all()
    return bool(near and (end - first).max() < 120)


def faulty_pockets(inspector, report, columns):
    sound = {item.index for item in report.objects if item.passed}
    return {
        (k // columns + 1, k % columns + 1) for k in range(inspector.n_objects) if k not in sound
    }


def chip_of(tablet):
    """The brightest stretch of a tablet's bevel, against the bevel on either side of it."""
    body = ndimage.binary_opening(tablet > 35, iterations=3)
    middle, radius = np.mean(np.nonzero(body), axis=1), (body.sum() / np.pi) ** 0.5
    ways = np.stack([f(np.radians(np.arange(360))) for f in (np.cos, np.sin)])
    points = middle[:, None, None] + ways[:, None] * (radius - np.arange(4, 24, 2))[:, None]
    levels = ndimage.map_coordinates(tablet * 1.0, points, order=1).mean(axis=0)
    near, far = (ndimage.uniform_filter1d(levels, size, mode="wrap") for size in (9, 61))
    return points[:, 5, (near - far).argmax()]


def biscuit_inspector(name):
    """Taught on the whole biscuits of one photograph, which a mask points at."""
    photograph = read(f"parts/biscuits/{name}.jpg")
    dabs = np.zeros(photograph.shape[:2], bool)
    for row, column in BISCUITS[name]:
        dabs[row - 5 : row + 5, column - 5 : column + 5] = True
    return fastseg.fit_part_inspector(photograph, mask=dabs, workers=1)


def biscuit_verdicts(inspector, name):
    """For each biscuit in a photograph, whether its verdict is right. One not found is wrong."""
    right = []
    for report in inspector.inspect_each(read(f"parts/biscuits/{name}.jpg"), workers=1):
        distances = np.hypot(*np.subtract(BISCUITS[name], report.objects[0].centroid).T)
        right.append(report.passed == (distances.min() < 50))
    return right + [False] * abs(len(BISCUITS[name]) + 4 - len(right))
