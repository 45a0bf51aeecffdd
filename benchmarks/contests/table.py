"""What a contest is. Each checks that its entrants agree before any is timed."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import fastseg
from benchmarks import peers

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


def agree(ours, theirs):
    assert (ours == theirs).mean() > 0.9995


def close(ours, theirs, image, **tolerances):
    band = image[:CHECKED_ROWS]
    np.testing.assert_allclose(ours(band), theirs(band), **tolerances)


def channels(image):
    return 1 if image.ndim == 2 else 3


def against_halide(model, image, halide, inside=np.s_[1:-1, 1:-1]):
    """Halide labels only the interior, so it is given a larger image for as many results."""
    inner = image[inside]
    out, theirs = (np.empty(inner.shape[:2], np.uint8) for _ in range(2))
    halide(np.atleast_3d(peers.tight(image)), theirs)
    agree(model.predict(image)[inside], theirs)
    return inner, {
        OURS: lambda: model.predict(inner, out=out, workers=THREADS),
        "Halide": lambda: halide(np.atleast_3d(peers.tight(image)), theirs),
    }


def in_strips(model, image):
    strips = np.split(image, range(64, len(image), 64))
    agree(np.vstack(list(model.stream(strips))), model.predict(image))
    return image, {
        OURS: lambda: sum(map(len, model.stream(strips, workers=THREADS))),
        "our whole frame": lambda: model.predict(image, workers=THREADS),
    }
