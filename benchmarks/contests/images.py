"""Regions, depth, overlays and files."""

import functools

import cv2
import numpy as np

import fastseg
from benchmarks import peers
from benchmarks.contests.table import (
    CHECKED_ROWS,
    GREYS,
    OURS,
    THREADS,
    agree,
    contest,
)
from benchmarks.inputs import FOLDER, every_input, picture, saved


@contest(
    "`regions`", "79×81 grey", "1 MP grey", "1 MP flat", "1 MP noisy", "12 MP grey", "100 MP grey"
)
def components(name):
    binary = (np.atleast_3d(picture(name))[..., 0] > 127).view(np.uint8)
    assert sorted(fastseg.regions(binary)["size"]) == sorted(
        cv2.connectedComponentsWithStats(binary)[2][1:, 4]
    )
    return binary, {
        OURS: lambda: fastseg.regions(binary),
        "OpenCV": lambda: cv2.connectedComponentsWithStats(binary),
    }


@contest("`to_uint8`", *GREYS)
def depths(name):
    deep = picture(name).astype(np.uint16) << 4
    agree(fastseg.to_uint8(deep, 12), cv2.convertScaleAbs(deep, alpha=1 / 16))
    return deep, {
        OURS: lambda: fastseg.to_uint8(deep, 12, workers=THREADS),
        "OpenCV, unchecked": lambda: cv2.convertScaleAbs(deep, alpha=1 / 16),
    }


@contest("`overlay`", *every_input("1 MB"))
def overlays(name):
    image = picture(name)
    labels = fastseg.classify(image)
    band = image[:CHECKED_ROWS], labels[:CHECKED_ROWS]
    np.testing.assert_allclose(fastseg.overlay(*band), peers.opencv_overlay(*band) + 0.0, atol=2)
    return image, {
        OURS: lambda: fastseg.overlay(image, labels, workers=THREADS),
        "OpenCV": lambda: peers.opencv_overlay(image, labels),
    }


@contest("`read_image`", "79×81 png", "1 MB png", "1 MB jpg", "1 MB bmp", "12 MP png", "100 MP png")
def files(name):
    path = saved(image := picture(f"{name[:-3]}RGB"), f"a.{name[-3:]}")
    assert cv2.absdiff(fastseg.read_image(path)[..., ::-1].copy(), cv2.imread(path)).mean() < 1
    return image, {OURS: lambda: fastseg.read_image(path), "OpenCV": lambda: cv2.imread(path)}


@contest("print inspector file", "save", "load")
def model_files(name):
    model, path = fastseg.fit_print_inspector(picture("1 MB RGB")), FOLDER / "m.json"
    model.save(path)
    return model.golden, {
        OURS: functools.partial(model.save if name == "save" else fastseg.load, path)
    }
