"""Locating and inspecting."""

import functools
import itertools
import timeit
from unittest import mock

import cv2
import numpy as np

import fastseg
from benchmarks import label, peers
from benchmarks.contests.table import (
    OURS,
    THREADS,
    contest,
)
from benchmarks.inputs import PACKS, camera_frames, every_input, pack
from benchmarks.keypoint_locator import KeypointLocator
from benchmarks.products import product
from benchmarks.scans import DATA
from benchmarks.variation_model import VariationModel
from fastseg.evaluation.hard_frames import hard_frames
from scripts.locator_accuracy import true_places


@contest("`PrintInspector.inspect`", *every_input("1 MB", but=["flat", "100 MP"]), "25 MP RGB")
def print_verdicts(name):
    *goods, frame = camera_frames(name, 3)
    frame[36:42, 36:42] ^= 128
    ours, theirs = fastseg.fit_print_inspector(goods), VariationModel(list(map(peers.tight, goods)))
    assert any(defect.bbox[0] <= 39 < defect.bbox[2] for defect in ours.inspect(frame).defects)
    assert theirs.inspect(peers.tight(frame))
    return frame, {
        OURS: lambda: ours.inspect(frame, workers=THREADS),
        "OpenCV": lambda: theirs.inspect(peers.tight(frame)),
    }


@contest("`fit_print_inspector`, five sheets", *every_input("1 MB", but=["flat", "100 MP"]))
def print_teaching(name):
    goods = list(camera_frames(name, 5))
    return goods[0], {
        OURS: lambda: fastseg.fit_print_inspector(goods, workers=THREADS),
        "OpenCV": lambda: VariationModel(list(map(peers.tight, goods))),
    }


@contest("`fit_print_inspector`, less its self-check", "1 MB RGB", "1 MB grey", "12 MP RGB")
def unchecked_print_teaching(name):
    """The peer has no self-check."""
    good, calls = print_teaching(name)
    unchecked = mock.patch.object(fastseg.Inspector, "_checked", lambda model, *_: model)
    return good, calls | {OURS: unchecked(calls[OURS])}


@contest("`PartInspector.inspect`", *PACKS, "0.5 MP, moved and flawed")
def part_verdicts(name):
    image = pack(name if name in PACKS else PACKS[0])
    inspector = fastseg.fit_part_inspector(image)
    if name not in PACKS:
        image = fastseg.read_image(DATA / "blister" / "oblong_missing.png")
    assert len(inspector.inspect(image).objects) == len(peers.opencv_objects(image, inspector))
    return image, {
        OURS: lambda: inspector.inspect(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_objects(image, inspector),
    }


@contest("`PartInspector.inspect`, a tray", "100 objects", "1,000 objects")
def trays(name):
    rows, columns = (10, 10) if name == "100 objects" else (25, 40)
    cell = np.where(np.hypot(*np.indices((40, 40)) - 19.5) < 14, 200, 40).astype(np.uint8)
    image = cv2.GaussianBlur(np.pad(np.tile(cell, (rows, columns)), 30, "edge"), (0, 0), 0.8)
    inspector = fastseg.fit_part_inspector(image)
    assert len(inspector.inspect(image).objects) == rows * columns
    return image, {OURS: lambda: inspector.inspect(image, workers=THREADS)}


@contest("`fit_part_inspector`", *PACKS)
def part_teaching(name):
    image = pack(name)
    return image, {OURS: lambda: fastseg.fit_part_inspector(image, workers=THREADS)}


@functools.cache
def label_sheet():
    return label.printed(label.plates())


@contest("`Locator.locate`", "1.3 MP grey", "1.3 MP RGB", "12 MP grey", "25 MP grey", "box label")
def poses(name):
    """A label at 130° on a belt, or a real one in a hand-held photograph."""
    if name == "box label":
        files = "whole_00.jpg", "mask_00.png", "whole_13.jpg"
        good, mask, frame = (fastseg.read_image(DATA / "box_label" / file) for file in files)
        middle, truth = np.argwhere(mask).mean(axis=0), None
    else:
        sheet = label_sheet() if "RGB" in name else label_sheet().mean(axis=2)
        belt = {"1.3": (1100, 1200), "12": (3000, 4000), "25": (5000, 5000)}[name.split()[0]]
        pose = {"angle": 130, "shift": (5, -20), "scale": 0.95, "keystone": 0.02}
        good, mask = sheet.astype(np.uint8), np.ones(sheet.shape[:2], bool)
        frame, middle = label.photograph(sheet, 1, belt=belt, **pose), np.array([300.0, 450])
        truth = true_places(middle[None], sheet.shape, belt, **pose)[0]
    ours, theirs = fastseg.fit_locator(good, mask=mask), KeypointLocator(good, mask > 0)
    found = ours.locate(frame)[0].to_frame(middle)
    x, y, depth = theirs.locate(frame) @ (*middle[::-1], 1)
    assert np.hypot(*(found - (y / depth, x / depth))) < 5
    assert truth is None or np.hypot(*(found - truth)) < 0.25
    return frame, {
        OURS: lambda: ours.locate(frame, workers=THREADS),
        "OpenCV's ORB": lambda: theirs.locate(frame),
    }


def fabric(size, kind="grey"):
    """Twenty goods and a flawed frame of real twill, mirrored out to size."""
    twill = product("twill")

    def sized(image):
        image = np.pad(
            image,
            [(0, max(n - m, 0)) for n, m in zip(size, image.shape, strict=False)]
            + [(0, 0)] * (image.ndim - 2),
            "symmetric",
        )[: size[0], : size[1]]
        grey = image if image.ndim == 2 else image[..., 1]
        return np.dstack([grey] * 3) if kind == "RGB" else grey.copy()

    return map(sized, twill.taught), sized(twill.good[0])


SURFACES = {"512×512": (512, 512), "12 MP": (3000, 4000)}


@contest("`SurfaceInspector.inspect`", "512×512 grey", "512×512 RGB", "12 MP grey")
def surface_verdicts(name):
    size, kind = name.rsplit(" ", 1)
    goods, frame = fabric(SURFACES[size], kind)
    inspector = fastseg.fit_surface_inspector(itertools.islice(goods, 5 if "MP" in size else 20))
    return frame, {OURS: lambda: inspector.inspect(frame, workers=THREADS)}


@contest("`fit_surface_inspector`, twenty", "512×512 grey", "512×512 RGB")
def surface_teaching(name):
    goods = list(fabric((512, 512), name.split()[1])[0])
    return goods[0], {OURS: lambda: fastseg.fit_surface_inspector(goods, workers=THREADS)}


def taught(kind):
    """An inspector, and a good frame for it."""
    if kind == "parts":
        return fastseg.fit_part_inspector(frame := pack("0.5 MP RGB")), frame
    if kind == "print":
        *goods, frame = camera_frames("1 MB RGB", 6)
        return fastseg.fit_print_inspector(goods), frame
    goods, frame = fabric((512, 512))
    return fastseg.fit_surface_inspector(goods), frame


KINDS = "print", "parts", "surface"


@contest("`inspect`, the slowest frame", *KINDS)
def slowest_frames(kind):
    inspector, good = taught(kind)

    def seconds(frame):
        return min(timeit.repeat(lambda: inspector.inspect(frame, workers=THREADS), number=1))

    slowest = max((frame for _, frame in hard_frames(good)), key=seconds)
    assert inspector.inspect(good) and not inspector.inspect(slowest)
    return good, {
        OURS: lambda: inspector.inspect(slowest, workers=THREADS),
        "our good frame": lambda: inspector.inspect(good, workers=THREADS),
    }


def sixteen(kind, job):
    """A job that judges a frame's pixels 16 times over, beside 16 calls of `inspect`."""
    inspector, frame = taught(kind)
    return frame, {
        OURS: functools.partial(job, inspector, frame),
        "our single frames": lambda: [inspector.inspect(frame, workers=THREADS) for _ in range(16)],
    }


@contest("`inspect_each`, 16 products", "print", "parts")
def each_product(kind):
    tiled = functools.cache(lambda: np.tile(frame, (4, 4, 1)))
    frame, calls = sixteen(
        kind, lambda inspector, _: inspector.inspect_each(tiled(), workers=THREADS)
    )
    assert len(calls[OURS]()) == 16
    return frame, calls


@contest("`Inspector.stream`, 16 frames long", *KINDS)
def webs(kind):
    def job(inspector, frame):
        strips = np.split(frame, range(64, len(frame), 64)) * 16
        return list(inspector.stream(strips, workers=THREADS))

    frame, calls = sixteen(kind, job)
    assert calls[OURS]()[-1].rows[1] > 15 * len(frame)
    return frame, calls


@contest("`evaluate`, 16 frames", *KINDS)
def evaluations(kind):
    def job(inspector, frame):
        return fastseg.evaluate(inspector, [frame] * 15, [255 - frame], workers=THREADS)

    frame, calls = sixteen(kind, job)
    assert calls[OURS]().auroc == 1
    return frame, calls
