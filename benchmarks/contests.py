"""The table of comparisons. Each contest checks that its entrants agree before any is timed."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.cluster import KMeans

import fastseg
from benchmarks import halide_areas, halide_yardsticks, peers
from benchmarks.scans import DATA, painted_scans
from benchmarks.variation_model import VariationModel
from fastseg.areas import search
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.areas.tuning import Painted

THREADS = int(os.environ["HL_NUM_THREADS"])
OURS = "fastseg"
PAPER = fastseg.AreaClassifier((200, 900, 3000, 9000), (100, 300))
SIZES = {
    "79×81": (81, 79),
    "1 MB": (592, 592),
    "1 MP": (1000, 1000),
    "12 MP": (3000, 4000),
    "25 MP": (5000, 5000),
    "100 MP": (10_000, 10_000),
}
_SCRATCH = tempfile.TemporaryDirectory()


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


def every_input(usual):
    sizes = [f"{size} RGB" for size in ("79×81", usual, "12 MP", "100 MP")]
    return *sizes, *(f"{usual} {kind}" for kind in ("grey", "BGRA", "strided", "flat", "noisy"))


@functools.cache
def _scan():
    return fastseg.read_image(DATA / "print" / "canada_front.png")[40:, 40:]


def picture(name, margin=0):
    """An input such as "12 MP grey". Content is real, and RGB, unless the name says otherwise."""
    size, kind = name.rsplit(" ", 1)
    height, width = np.add(SIZES[size], 2 * margin)
    rows, columns = (
        np.arange(n) % limit for n, limit in zip((height, width), _scan().shape, strict=False)
    )
    image = _scan()[rows].take(columns, axis=1)
    return {
        "RGB": lambda: image,
        "grey": lambda: image[..., 1].copy(),
        "BGRA": lambda: cv2.cvtColor(image, cv2.COLOR_RGB2BGRA),
        "strided": lambda: image.repeat(2, axis=1)[:, ::2],
        "flat": lambda: np.full_like(image, 200),
        "noisy": lambda: np.random.default_rng(0).integers(0, 256, image.shape, np.uint8),
    }[kind]()


def agree(ours, theirs, margin=0):
    assert (
        ours[margin : len(ours) - margin, margin : ours.shape[1] - margin] == theirs
    ).mean() > 0.9995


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


@contest("`ring_features`", "79×81 RGB", "1 MB RGB", "12 MP RGB")
def features(name):
    image = picture(name)
    np.testing.assert_allclose(fastseg.ring_features(image), peers.opencv_features(image), 1e-5)
    return image, {
        OURS: lambda: fastseg.ring_features(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_features(image),
    }


@contest("`memberships`", "79×81 RGB", "1 MB RGB", "12 MP RGB")
def degrees(name):
    image = picture(name)
    np.testing.assert_allclose(
        PAPER.memberships(image), peers.opencv_memberships(image, PAPER), atol=1e-5
    )
    return image, {
        OURS: lambda: PAPER.memberships(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_memberships(image, PAPER),
    }


@contest("`stream`, 64-row strips", "1 MB RGB", "12 MP RGB")
def streams(name):
    image, model = picture(name), DEFAULT_CLASSIFIER
    strips = np.split(image, range(64, len(image), 64))
    agree(np.vstack(list(model.stream(strips))), model.predict(image))
    return image, {
        OURS: lambda: sum(map(len, model.stream(strips, workers=THREADS))),
        "our whole frame": lambda: model.predict(image, workers=THREADS),
    }


@contest("`Segmenter.predict`", *every_input("1 MP"), "12 MP grey")
def segment_labels(name):
    model = fastseg.fit_segmenter(picture("1 MP grey" if "grey" in name else "1 MP RGB"), 5)
    image, calls = against_halide(
        model, picture(name, 1), halide_yardsticks.segments(model), 1, peers.tight
    )
    if name in ("1 MP grey", "1 MP RGB"):
        centres = peers.weighted_centres(model).astype(np.float32)
        kmeans = KMeans(5, init=centres, n_init=1).fit(centres)
        calls["OpenCV and scikit-learn"] = lambda: kmeans.predict(peers.opencv_points(image))
    return image, calls


@contest("`segment(image, 5)`", "79×81 grey", "1 MP grey", "1 MP RGB", "12 MP grey", "12 MP RGB")
def fit_and_label(name):
    image = picture(name)
    calls = {"faiss": lambda: peers.faiss_sse(image, 5)}
    if name.startswith("1 MP"):
        calls["scikit-learn, ten starts"] = lambda: (
            KMeans(5, n_init=10, random_state=0)
            .fit(peers.opencv_points(image).astype(float))
            .inertia_
        )
    assert all(
        fastseg.fit_segmenter(image, 5).sse <= call() * (1 + 1e-5) for call in calls.values()
    )
    return image, {OURS: lambda: fastseg.segment(image, 5, workers=THREADS)} | calls


@contest("`segment(image)`", "1 MP grey", "1 MP RGB", "100 MP grey")
def automatic(name):
    image = picture(name)
    return image, {OURS: lambda: fastseg.segment(image, workers=THREADS)}


@contest("`window_features`", "79×81 grey", "1 MP grey", "1 MP RGB", "12 MP grey")
def windows(name):
    image = picture(name)
    np.testing.assert_allclose(
        fastseg.window_features(image), peers.opencv_mean_features(image), atol=1e-3
    )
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


@contest("`tune_classifier`", "1 MB RGB")
def tuning(name):
    image, reference = painted_scans()[0]
    return image, {OURS: lambda: fastseg.tune_classifier(image, reference, workers=THREADS)}


@contest("one `hybrid-random` search", "two painted scans")
def hybrid(name):
    painted = Painted(*zip(*painted_scans(), strict=True))
    problem = painted.problem(2, painted.features(2))

    def ours():
        return search.solve(problem, "hybrid-random", np.random.default_rng(0), THREADS)

    evaluations = len(ours().history)
    return problem.bins, {OURS: ours, "DEAP": lambda: peers.deap_match(problem, evaluations)}


def _camera_frames(name, count):
    scan, rng = picture(name, 8), np.random.default_rng(0)
    for dy, dx in rng.uniform(-14, -2, (count, 2)):
        matrix = np.float32([[1, 1e-3, dx], [-1e-3, 1, dy]])
        frame = cv2.warpAffine(
            scan,
            matrix,
            np.subtract(scan.shape[1::-1], 16),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        yield cv2.add(frame, rng.integers(0, 6, frame.shape, np.uint8))


@contest("`PrintInspector.inspect`", "1 MB RGB", "1 MB grey", "12 MP RGB", "25 MP RGB")
def print_verdicts(name):
    *goods, frame = _camera_frames(name, 3)
    frame[36:42, 36:42] ^= 128
    ours, theirs = fastseg.fit_print_inspector(goods), VariationModel(goods)
    assert any(defect.bbox[0] <= 39 < defect.bbox[2] for defect in ours.inspect(frame).defects)
    assert theirs.inspect(frame)
    return frame, {
        OURS: lambda: ours.inspect(frame, workers=THREADS),
        "OpenCV": lambda: theirs.inspect(frame),
    }


@contest("`fit_print_inspector`, five sheets", "1 MB RGB")
def print_lessons(name):
    goods = list(_camera_frames(name, 5))
    return goods[0], {
        OURS: lambda: fastseg.fit_print_inspector(goods, workers=THREADS),
        "OpenCV": lambda: VariationModel(goods),
    }


def _pack():
    return fastseg.read_image(DATA / "blister" / "oblong_intact.png")


@contest("`PartInspector.inspect`", "0.5 MP RGB")
def part_verdicts(name):
    image = _pack()
    inspector = fastseg.fit_part_inspector(image)
    assert len(inspector.inspect(image).objects) == len(peers.opencv_objects(image, inspector))
    return image, {
        OURS: lambda: inspector.inspect(image, workers=THREADS),
        "OpenCV": lambda: peers.opencv_objects(image, inspector),
    }


@contest("`fit_part_inspector`", "0.5 MP RGB")
def part_lessons(name):
    image = _pack()
    return image, {OURS: lambda: fastseg.fit_part_inspector(image)}


@contest("`discrepancy_norm`", "1 MP grey")
def norms(name):
    x = picture(name) - 127.5

    def theirs():
        sums = x.cumsum(axis=1)
        return sums.max(axis=1, initial=0) - sums.min(axis=1, initial=0)

    np.testing.assert_allclose(fastseg.discrepancy_norm(x), theirs())
    return x, {OURS: lambda: fastseg.discrepancy_norm(x), "NumPy": theirs}


@contest("`to_uint8`", "1 MP grey", "12 MP grey")
def depths(name):
    deep = picture(name).astype(np.uint16) << 4
    agree(fastseg.to_uint8(deep, 12), cv2.convertScaleAbs(deep, alpha=1 / 16))
    return deep, {
        OURS: lambda: fastseg.to_uint8(deep, 12),
        "OpenCV, unchecked": lambda: cv2.convertScaleAbs(deep, alpha=1 / 16),
    }


@contest("`overlay`", "1 MB RGB", "12 MP RGB")
def overlays(name):
    image = picture(name)
    labels, palette = fastseg.classify(image), fastseg.drawing.PALETTE[:, None].copy()

    def theirs():
        grey = cv2.cvtColor(cv2.transform(image, np.full((1, 3), 1 / 3)), cv2.COLOR_GRAY2RGB)
        return cv2.addWeighted(grey, 0.5, cv2.LUT(cv2.merge([labels] * 3), palette), 0.5, 0)

    np.testing.assert_allclose(fastseg.overlay(image, labels), theirs().astype(int), atol=2)
    return image, {OURS: lambda: fastseg.overlay(image, labels), "OpenCV": theirs}


def _saved(image, name):
    cv2.imwrite(path := str(Path(_SCRATCH.name) / name), image[..., ::-1])
    return path


@contest("`read_image`", "1 MB png", "1 MB jpg", "1 MB bmp")
def files(name):
    path = _saved(image := picture("1 MB RGB"), f"a.{name[-3:]}")
    assert np.abs(fastseg.read_image(path) - cv2.imread(path)[..., ::-1].astype(int)).mean() < 1
    return image, {OURS: lambda: fastseg.read_image(path), "OpenCV": lambda: cv2.imread(path)}


@contest("print inspector file", "save", "load")
def model_files(name):
    model, path = fastseg.fit_print_inspector(picture("1 MB RGB")), Path(_SCRATCH.name) / "m.json"
    model.save(path)
    return model.golden, {
        OURS: functools.partial(model.save if name == "save" else fastseg.load, path)
    }


def command_lines():
    """Each command on a 1 MB file. Later ones use the models that earlier ones write."""
    image, reference = painted_scans()[0]
    scan, pack, folder = _saved(image, "scan.png"), _saved(_pack(), "pack.png"), _SCRATCH.name
    cv2.imwrite(strokes := f"{folder}/strokes.png", reference)
    return {
        "classify": ["classify", scan, "-o", folder],
        "segment": ["segment", scan, "-o", folder],
        "tune": ["tune", scan, strokes, "-o", f"{folder}/areas.json"],
        "teach print": ["teach", "print", scan, "-o", f"{folder}/print.json"],
        "inspect (print)": ["inspect", f"{folder}/print.json", scan, "-o", folder],
        "teach parts": ["teach", "parts", pack, "-o", f"{folder}/parts.json"],
        "inspect (parts)": ["inspect", f"{folder}/parts.json", pack, "-o", folder],
        "demo": ["demo", "-o", folder],
        "bench": ["bench", scan, "--frames", "100"],
        "info": ["info"],
        "warmup": ["warmup"],
    }


def run_command(arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    subprocess.run(
        [sys.executable, "-m", "fastseg", *arguments],
        check=True,
        capture_output=True,
        env=environment,
    )
