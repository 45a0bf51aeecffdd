"""`fastseg segment`: label pixels by clustering."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastseg import (
    Segmenter,
    fit_segmenter,
)
from fastseg.cli import arguments, batch, output, paths, records
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.labels import PICTURES, labelled
from fastseg.clustering.search import METHODS
from fastseg.evaluation.timing import timed
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "segment", run, "label pixels by clustering")
    arguments.add_batch(parser)
    add = parser.add_argument
    add(
        "--classes",
        type=positive(int, "auto", "entropy"),
        default="auto",
        help="a number, auto or entropy",
    )
    add("--model", type=Path, help="apply a saved segmenter instead of fitting each image")
    add(
        "--save",
        type=Path,
        metavar="MODEL",
        help="fit one segmenter to all the images, and save it",
    )
    add("--method", choices=METHODS, default="ekm")
    add("--reject", action="store_true", help="let the model label foreign colours 0")
    add("--seed", type=int, default=0)


def run(options: argparse.Namespace) -> int:
    settings: dict[str, Any] = {
        "method": options.method,
        "rng": options.seed,
        "reject": options.reject,
    }
    settings |= {"n_classes": options.classes, "workers": options.workers}
    shared = load_as(options.model, Segmenter) if options.model else None
    files = batch.files_of(options, options.model, options.save)
    paths.check_outputs([options.save], [*files, options.model])
    images = batch.Batch(files, options, PICTURES, model=options.model, kept=[options.save])
    if options.save:
        shared = shared or fit_segmenter(_readable(files, options), **settings)
        shared.save(options.save)
        images.stamp["model"] = records.model_hash(options.save)

    def job(_: Path, image: np.ndarray) -> batch.Outcome:
        model, fit_ms = timed(lambda: shared or fit_segmenter(image, **settings))
        labels, ms = timed(lambda: model.predict(image, workers=options.workers))
        names = {0: "rejected"} if model.reject_distance is not None else {}
        names |= {label: f"class {label}" for label in range(1, model.n_classes + 1)}
        return labelled(image, labels, names, round(fit_ms + ms, 3))

    return images.run(job)


def _readable(files: list[Path], options: argparse.Namespace) -> Iterator[np.ndarray]:
    """The images that can be read, one at a time. The batch reports the rest."""
    found, failure = False, None
    for file in files:
        try:
            yield paths.read(file, options)
            found = True
        except (OSError, ValueError) as error:
            failure = error
    if not found:
        raise ValueError(output.describe(failure))
