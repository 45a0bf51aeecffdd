"""Real scans with model-labelled strokes, for fitting and checking area classifiers.

The scans are not part of the project; docs/development.md lists their sources. Strokes are boxes,
(top, bottom, left, right). In an edge box, only the steepest pixel of each row counts, or of each
column where the box is wider than it is tall.
"""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

DATA = Path(os.environ.get("FASTSEG_DATA", Path(__file__).parents[2] / "shared" / "data"))
PAINTED = ("canada_600", "madrid_600")

# For each scan: the homogeneous, edge, raster and aquarelle boxes.
STROKES = {
    "canada_front.png": (
        [(479, 486, 60, 1250), (40, 460, 525, 532), (760, 840, 325, 385), (2, 14, 100, 1400)],
        [(200, 440, 530, 544), (200, 440, 838, 852), (484, 498, 500, 700), (600, 950, 734, 748)],
        [
            (340, 460, 340, 500),
            (520, 590, 100, 270),
            (690, 770, 560, 710),
            (410, 460, 550, 680),
            (680, 800, 1330, 1430),
        ],
        [(70, 140, 150, 260), (560, 880, 750, 785), (380, 440, 1000, 1120), (820, 950, 530, 610)],
    ),
    "seattle.jpg": (
        [(100, 600, 0, 8)],
        [(110, 590, 318, 336)],
        [(120, 580, 345, 470), (420, 590, 770, 890), (120, 580, 60, 190)],
        [(292, 330, 560, 790)],
    ),
    "boston_600.png": (
        [],
        [(165, 260, 252, 266)],
        [(300, 370, 70, 120), (20, 90, 120, 170), (290, 380, 570, 598)],
        [(520, 590, 170, 560), (60, 160, 10, 90)],
    ),
    "carton_1.bmp": (
        [(545, 610, 680, 920), (480, 730, 320, 400), (640, 660, 450, 540)],
        [(480, 720, 414, 436), (524, 546, 580, 1100), (545, 620, 1124, 1140)],
        [],
        [],
    ),
    "coarse_dots.bmp": ([], [], [(90, 155, 165, 222), (5, 50, 5, 60)], []),
}

# More raster and aquarelle boxes, which the network is fitted to but which no figure counts.
MORE_STROKES = {
    "canada_front.png": (
        [(45, 165, 1680, 1950), (1065, 1190, 400, 600), (750, 800, 1460, 1950), (60, 300, 55, 100)],
        [(90, 230, 320, 490), (520, 640, 1330, 1460)],
    ),
    "seattle.jpg": ([(600, 1400, 345, 520), (600, 1350, 830, 1005), (40, 150, 345, 620)], []),
}
# Text and bar codes on a flat ground, also only for fitting.
LETTERING = {"carton_1.bmp": (660, 880, 580, 1115), "bilevel_page.png": (2000, 2500, 300, 1100)}


def painted_scans():
    """The scans that come with a painted reference: (image, labels) pairs."""
    return [
        (_rgb(f"{name}.png"), np.array(Image.open(DATA / "print" / f"{name}_areas.png")))
        for name in PAINTED
    ]


def other_scans():
    """The scans labelled above: {name: (image, labels)}."""
    scans = {}
    for name, areas in STROKES.items():
        image = _rgb(name)
        labels = np.zeros(image.shape[:2], np.uint8)
        for area, boxes in enumerate(areas, start=1):
            for top, bottom, left, right in boxes:
                box = np.s_[top:bottom, left:right]
                labels[box] = area * (_steepest(image[box]) if area == 2 else 1)
        scans[name] = image, labels
    return scans


def all_scans():
    return dict(zip(PAINTED, painted_scans(), strict=True)) | other_scans()


def with_more_strokes(name, scan):
    labels = scan[1].copy()
    for area, boxes in enumerate(MORE_STROKES.get(name, ()), start=3):
        for top, bottom, left, right in boxes:
            labels[top:bottom, left:right] = area
    return scan[0], labels


def lettering(name):
    """A scan, with 2 on the steep pixels of its `LETTERING` and 1 on the others."""
    image, (top, bottom, left, right) = _rgb(name), LETTERING[name]
    slope = ndimage.gaussian_gradient_magnitude(image[top:bottom, left:right, 1].astype(float), 1)
    steepest = np.maximum(ndimage.maximum_filter(slope, 15), 0.3 * np.quantile(slope, 0.99))
    labels = np.zeros(image.shape[:2], np.uint8)
    labels[top:bottom, left:right] = 1 + (slope > 0.6 * steepest)
    return image, labels


def card_of(name):
    """Scans of one card are left out together: `canada_600` is cut from `canada_front`."""
    return name.split("_")[0]


def enlarged(scan, factor, resampling=Image.Resampling.BICUBIC):
    """The painted part of a scan and its surroundings, as a finer camera would see it."""
    rows, columns = np.nonzero(scan[1])
    box = tuple(slice(max(k.min() - 128, 0), k.max() + 128) for k in (rows, columns))
    image, labels = (Image.fromarray(plane[box]) for plane in scan)
    size = round(image.width * factor), round(image.height * factor)
    return (
        np.array(image.resize(size, resampling)),
        np.array(labels.resize(size, Image.Resampling.NEAREST)),
    )


def recalls(predictions, references):
    """Each area's recall, averaged over the scans in which it is painted."""
    pairs = list(zip(predictions, references, strict=True))
    return [
        float(np.mean([(p[r == area] == area).mean() for p, r in pairs if (r == area).any()]))
        for area in (1, 2, 3, 4)
    ]


def _rgb(name):
    return np.array(Image.open(DATA / "print" / name).convert("RGB"))


def _steepest(patch):
    across = int(patch.shape[0] > patch.shape[1])
    slope = np.abs(ndimage.gaussian_filter(patch.astype(float), (1, 1, 0), (1 - across, across, 0)))
    slope = slope.sum(axis=2)
    return slope == slope.max(axis=across, keepdims=True)
