"""The table of comparisons. Each contest checks that its entrants agree before any is timed."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.cluster import KMeans

import fastseg
from benchmarks import halide_areas, halide_yardsticks, peers
from benchmarks.inputs import FOLDER, PACKS, camera_frames, every_input, pack, picture, saved
from benchmarks.scans import DATA, painted_scans
from benchmarks.variation_model import VariationModel
from fastseg.areas import search
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.areas.tuning import Painted

THREADS = int(os.environ["HL_NUM_THREADS"])
OURS = "fastseg"
CHECKED_ROWS = 3000  # all of 12 MP; comparing 100 MP of floats would take tens of gigabytes
GREYS = [f"{size} grey" for size in ("79×81", "1 MP", "12 MP", "100 MP")]
PAPER = fastseg.AreaClassifier((200, 900, 3000, 9000), (100, 300))


class Contest(NamedTuple):
    job: str
    input: str
    prepare: Callable  # returns the input array, and a call for each entrant


CONTESTS = []


def contest(job, *inputs):
    def register(prepare):
        CONTESTS.extend(Contest(job, name, functools.partial(prepare, name)) for name in inputs)
        return prepare

    return register


def agree(ours, theirs, margin=0):
    assert (
        ours[margin : len(ours) - margin, margin : ours.shape[1] - margin] == theirs
    ).mean() > 0.9995


def close(ours, theirs, image, **tolerances):
    band = image[:CHECKED_ROWS]
    np.testing.assert_allclose(ours(band), theirs(band), **tolerances)


def against_halide(model, image, halide, margin, convert):
    """Halide labels only the interior, so it is given a larger image for as many results."""
    out, theirs = (np.empty(np.subtract(image.shape[:2], 2 * margin), np.uint8) for _ in range(2))
    halide(np.atleast_3d(convert(image)), theirs)
    agree(model.predict(image), theirs, margin)
    inner = image[margin:-margin, margin:-margin]
    return inner, {
        OURS: lambda: model.predict(inner, out=out, workers=THREADS),
        "Halide": lambda: halide(np.atleast_3d(convert(image)), theirs),
    }


@contest("`predict` at `scale=1`", *every_input("1 MB"))
def paper_labels(name):
    halide = halide_areas.build(PAPER.v, PAPER.e)
    image, calls = against_halide(PAPER, picture(name, 1), halide, 1, peers.tight_rgb)
    if name == "1 MB RGB":
        others = {
            "NumPy": lambda: peers.numpy_areas(image, PAPER),
            "OpenCV": lambda: peers.opencv_memberships(image, PAPER).argmax(axis=2) + 1,
            "plain Numba": lambda: peers.numba_areas(image, PAPER.v, PAPER.e),
        }
        for call in others.values():
            agree(PAPER.predict(image), call())
        calls |= others
    return image, calls


@contest("`classify`", *every_input("1 MB"))
def default_labels(name):
    image = picture(name, 16)
    rows = -(-(len(image) - 32) // THREADS)
    halide = halide_yardsticks.wide_areas(DEFAULT_CLASSIFIER, 1 if image.ndim == 2 else 3, rows)
    return against_halide(DEFAULT_CLASSIFIER, image, halide, 16, peers.tight)


@contest("`ring_features`", *every_input("1 MB"))
def features(name):
    image = picture(name)
    close(fastseg.ring_features, peers.opencv_features, image, rtol=1e-5)
    return image, {
        OURS: lambda: fastseg.ring_features(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_features(image),
    }


@contest("`memberships`", *every_input("1 MB"))
def degrees(name):
    image = picture(name)
    close(PAPER.memberships, lambda i: peers.opencv_memberships(i, PAPER), image, atol=1e-5)
    return image, {
        OURS: lambda: PAPER.memberships(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_memberships(image, PAPER),
    }


def in_strips(model, image):
    strips = np.split(image, range(64, len(image), 64))
    agree(np.vstack(list(model.stream(strips))), model.predict(image))
    return image, {
        OURS: lambda: sum(map(len, model.stream(strips, workers=THREADS))),
        "our whole frame": lambda: model.predict(image, workers=THREADS),
    }


@contest("`AreaClassifier.stream`", *every_input("1 MB"))
def area_streams(name):
    return in_strips(DEFAULT_CLASSIFIER, picture(name))


def five_classes(name):
    return fastseg.fit_segmenter(picture("1 MP grey" if "grey" in name else "1 MP RGB"), 5)


@contest("`Segmenter.stream`", *every_input("1 MP"))
def segment_streams(name):
    return in_strips(five_classes(name), picture(name))


@contest("`Segmenter.predict`", *every_input("1 MP"), "12 MP grey")
def segment_labels(name):
    model = five_classes(name)
    image, calls = against_halide(
        model, picture(name, 1), halide_yardsticks.segments(model), 1, peers.tight
    )
    if name in ("1 MP grey", "1 MP RGB"):
        centres = peers.weighted_centres(model).astype(np.float32)
        kmeans = KMeans(5, init=centres, n_init=1).fit(centres)
        calls["OpenCV and scikit-learn"] = lambda: kmeans.predict(peers.opencv_points(image))
    return image, calls


@contest("`segment(image, 5)`", *every_input("1 MP", but=["flat"]), "12 MP grey")
def fit_and_label(name):
    image = picture(name)
    calls = {"faiss": lambda: peers.faiss_sse(image, 5)}
    if name in ("1 MP grey", "1 MP RGB"):
        calls["scikit-learn, ten starts"] = lambda: (
            KMeans(5, n_init=10, random_state=0)
            .fit(peers.opencv_points(image).astype(float))
            .inertia_
        )
    assert all(
        fastseg.fit_segmenter(image, 5).sse <= call() * (1 + 1e-5) for call in calls.values()
    )
    return image, {OURS: lambda: fastseg.segment(image, 5, workers=THREADS)} | calls


@contest("`segment(image)`", *every_input("1 MP"), "100 MP grey")
def automatic(name):
    image = picture(name)
    return image, {OURS: lambda: fastseg.segment(image, workers=THREADS)}


@contest("`window_features`", *every_input("1 MP"), "12 MP grey")
def windows(name):
    image = picture(name)
    close(fastseg.window_features, peers.opencv_mean_features, image, atol=1e-3)
    return image, {
        OURS: lambda: fastseg.window_features(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_mean_features(image),
    }


@contest("`cluster`", "s1", "s3", "a1", "unbalance", "birch1")
def point_sets(name):
    points = np.loadtxt(DATA / "clustering" / f"{name}.data.gz")
    classes = int(np.loadtxt(DATA / "clustering" / f"{name}.labels0.gz").max())
    theirs = KMeans(classes, n_init=10, random_state=0)
    assert fastseg.cluster(points, classes).sse <= theirs.fit(points).inertia_ * (1 + 1e-6)
    return points, {
        OURS: lambda: fastseg.cluster(points, classes, workers=THREADS),
        "scikit-learn, ten starts": lambda: theirs.fit(points),
    }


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


@contest("`tune_classifier`", *every_input("1 MB", but=["flat", "noisy", "100 MP"]))
def tuning(name):
    image = picture(name)
    reference = fastseg.classify(image)
    return image, {OURS: lambda: fastseg.tune_classifier(image, reference, workers=THREADS)}


@contest("one `hybrid-random` search", "two painted scans")
def hybrid(name):
    painted = Painted(*zip(*painted_scans(), strict=True))
    problem = painted.problem(2, painted.features(2))

    def ours():
        return search.solve(problem, "hybrid-random", np.random.default_rng(0), THREADS)

    evaluations = len(ours().history)
    return problem.bins, {OURS: ours, "DEAP": lambda: peers.deap_match(problem, evaluations)}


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
def print_lessons(name):
    goods = list(camera_frames(name, 5))
    return goods[0], {
        OURS: lambda: fastseg.fit_print_inspector(goods, workers=THREADS),
        "OpenCV": lambda: VariationModel(list(map(peers.tight, goods))),
    }


@contest("`PartInspector.inspect`", *PACKS)
def part_verdicts(name):
    image = pack(name)
    inspector = fastseg.fit_part_inspector(image)
    assert len(inspector.inspect(image).objects) == len(peers.opencv_objects(image, inspector))
    return image, {
        OURS: lambda: inspector.inspect(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_objects(image, inspector),
    }


@contest("`fit_part_inspector`", *PACKS)
def part_lessons(name):
    image = pack(name)
    return image, {OURS: lambda: fastseg.fit_part_inspector(image, workers=THREADS)}


@contest("`discrepancy_norm`", *GREYS)
def norms(name):
    x = picture(name) - 127.5

    def theirs():
        sums = x.cumsum(axis=1)
        return sums.max(axis=1, initial=0) - sums.min(axis=1, initial=0)

    np.testing.assert_allclose(fastseg.discrepancy_norm(x), theirs())
    return x, {OURS: lambda: fastseg.discrepancy_norm(x), "NumPy": theirs}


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
