"""Segmenting and clustering."""

import numpy as np
from sklearn.cluster import KMeans

import fastseg
from benchmarks import halide_segmenter, peers
from benchmarks.contests.table import (
    OURS,
    THREADS,
    against_halide,
    close,
    contest,
    in_strips,
)
from benchmarks.inputs import every_input, picture
from benchmarks.scans import DATA


def five_classes(name):
    return fastseg.fit_segmenter(picture("1 MP grey" if "grey" in name else "1 MP RGB"), 5)


@contest("`Segmenter.stream`", *every_input("1 MP"))
def segment_streams(name):
    return in_strips(five_classes(name), picture(name))


@contest("`Segmenter.predict`", *every_input("1 MP"), "12 MP grey")
def segment_labels(name):
    model = five_classes(name)
    image, calls = against_halide(model, picture(name, 1), halide_segmenter.build(model))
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
    return against_kmeans(points, classes)


def against_kmeans(points, classes):
    theirs = KMeans(classes, n_init=10, random_state=0)
    assert fastseg.cluster(points, classes).sse <= theirs.fit(points).inertia_ * (1 + 1e-6)
    return points, {
        OURS: lambda: fastseg.cluster(points, classes, workers=THREADS),
        "scikit-learn, ten starts": lambda: theirs.fit(points),
    }


@contest(
    "`cluster`, 20,000 points", "100 classes", "300 classes", "1,000 classes", "128 dimensions"
)
def large_point_sets(name):
    number, rng = int(name.split()[0].replace(",", "")), np.random.default_rng(0)
    classes, dimensions = (number, 8) if "classes" in name else (50, number)
    centres = rng.uniform(0, 10, (classes, dimensions))
    points = centres[rng.integers(classes, size=20_000)] + rng.normal(size=(20_000, dimensions))
    return against_kmeans(points, classes)
