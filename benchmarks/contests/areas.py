"""Print areas and their tuning."""

import numpy as np

import fastseg
from benchmarks import halide_areas, halide_default_areas, peers
from benchmarks.contests.table import (
    GREYS,
    OURS,
    PAPER,
    THREADS,
    against_halide,
    agree,
    channels,
    close,
    contest,
    in_strips,
)
from benchmarks.inputs import every_input, picture
from benchmarks.scans import painted_scans
from fastseg.areas import search
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.areas.problem import build_problem
from fastseg.areas.strokes import painted_strokes


@contest("`predict` at `scale=1`", *every_input("1 MB"))
def paper_labels(name):
    image = picture(name, 1)
    halide = halide_areas.build(PAPER.v, PAPER.e, channels(image))
    image, calls = against_halide(PAPER, image, halide)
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
    margin = halide_default_areas.MARGIN
    image = picture(name, margin)[margin:-margin]
    halide = halide_default_areas.build(DEFAULT_CLASSIFIER, channels(image))
    return against_halide(DEFAULT_CLASSIFIER, image, halide, np.s_[:, margin:-margin])


def planes_against_halide(name, ours, result, count):
    """Both entrants fill fresh memory."""
    image = picture(name, 1)
    halide, inner = halide_areas.build(PAPER.v, PAPER.e, channels(image), result), image[1:-1, 1:-1]

    def theirs(image):
        planes = np.empty((count, *np.subtract(image.shape[:2], 2)), np.float32)
        halide(np.atleast_3d(peers.tight(image)), *planes)
        return planes

    def interior(image):
        planes = ours(image)
        return np.array(planes if count == 2 else planes.transpose(2, 0, 1))[:, 1:-1, 1:-1]

    close(interior, theirs, image, rtol=1e-5, atol=1e-5)
    return inner, {OURS: lambda: ours(inner, workers=THREADS), "Halide": lambda: theirs(image)}


@contest("`ring_features`", *every_input("1 MB"))
def features(name):
    return planes_against_halide(name, fastseg.ring_features, "features", 2)


@contest("`memberships`", *every_input("1 MB"))
def degrees(name):
    return planes_against_halide(name, PAPER.memberships, "memberships", 4)


@contest("`AreaClassifier.stream`", *every_input("1 MB"))
def area_streams(name):
    return in_strips(DEFAULT_CLASSIFIER, picture(name))


@contest("`tune_classifier`", *every_input("1 MB", but=["flat", "noisy", "100 MP"]))
def tuning(name):
    image = picture(name)
    reference = fastseg.classify(image)
    return image, {OURS: lambda: fastseg.tune_classifier(image, reference, workers=THREADS)}


@contest("one `hybrid-random` search", "two painted scans")
def hybrid(name):
    problem = build_problem(painted_strokes(*zip(*painted_scans(), strict=True), 2), 2)

    def ours():
        return search.solve(problem, "hybrid-random", np.random.default_rng(0), THREADS)

    evaluations = len(ours().history)
    return problem.bins, {OURS: ours, "DEAP": lambda: peers.deap_match(problem, evaluations)}


@contest("`discrepancy_norm`", *GREYS)
def norms(name):
    x = picture(name) - 127.5

    def theirs():
        sums = x.cumsum(axis=1)
        return sums.max(axis=1, initial=0) - sums.min(axis=1, initial=0)

    np.testing.assert_allclose(fastseg.discrepancy_norm(x), theirs())
    return x, {OURS: lambda: fastseg.discrepancy_norm(x), "NumPy": theirs}
