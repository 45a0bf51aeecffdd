"""The commands that apply a model to images: classify, segment and inspect."""

import argparse
import dataclasses
from typing import Any

import numpy as np

from fastseg import (
    Area,
    AreaClassifier,
    PartInspector,
    PrintInspector,
    Report,
    Segmenter,
    fit_segmenter,
    overlay,
)
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import batch, output
from fastseg.files.images import write_png
from fastseg.files.models import load_as
from fastseg.imaging.tints import PALETTE


def labelled(
    image: np.ndarray, labels: np.ndarray, names: dict[int, str], ms: float
) -> batch.Outcome:
    shares = {
        name: np.count_nonzero(labels == label) / labels.size for label, name in names.items()
    }
    summary = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    pictures = {
        "labels": lambda path: write_png(path, labels, PALETTE),
        "overlay": lambda path: write_png(path, overlay(image, labels)),
    }
    return batch.Outcome(shares | {"ms": ms}, f"{summary} in {ms:.2f} ms", pictures)


def classified(image: np.ndarray, model: AreaClassifier, workers: int | None) -> batch.Outcome:
    labels, ms = batch.timed(lambda: model.predict(image, workers=workers))
    return labelled(image, labels, {area: area.name.title() for area in Area}, ms)


def judged(image: np.ndarray, report: Report, ms: float) -> batch.Outcome:
    verdict = "pass" if report.passed else f"REJECT ({'; '.join(report.reasons)})"
    pictures = {"overlay": lambda path: write_png(path, overlay(image, report))}
    summary = f"{verdict}, score {report.score:.2f} in {ms:.2f} ms"
    return batch.Outcome(report.to_dict() | {"ms": ms}, summary, pictures)


def classify(options: argparse.Namespace) -> int:
    model = load_as(options.model, AreaClassifier) if options.model else DEFAULT_CLASSIFIER
    kinds = "labels", "overlay"
    return batch.run(
        options, lambda image: classified(image, model, options.workers), kinds, [options.model]
    )


def segment(options: argparse.Namespace) -> int:
    settings: dict[str, Any] = {
        "method": options.method,
        "rng": options.seed,
        "reject": options.reject,
    }
    settings |= {"n_classes": options.classes, "workers": options.workers}
    shared = load_as(options.model, Segmenter) if options.model else None
    if options.save:
        files = batch.image_files(options.images)
        batch.check_outputs([options.save], [*files, options.model, options.jsonl, options.csv])
        shared = shared or fit_segmenter(_readable(files, options), **settings)
        shared.save(options.save)

    def job(image: np.ndarray) -> batch.Outcome:
        model, fit_ms = batch.timed(lambda: shared or fit_segmenter(image, **settings))
        labels, ms = batch.timed(lambda: model.predict(image, workers=options.workers))
        names = {0: "rejected"} if model.reject_distance is not None else {}
        names |= {label: f"class {label}" for label in range(1, model.n_classes + 1)}
        return labelled(image, labels, names, round(fit_ms + ms, 3))

    return batch.run(options, job, ("labels", "overlay"), [options.model, options.save])


def _readable(files: list[Any], options: argparse.Namespace) -> Any:
    """The images that can be read, one at a time. The batch reports the rest."""
    found, failure = False, None
    for file in files:
        try:
            yield batch.read(file, options)
            found = True
        except (OSError, ValueError) as error:
            failure = error
    if not found:
        raise ValueError(output.describe(failure))


def inspect(options: argparse.Namespace) -> int:
    model = load_as(options.model, PrintInspector, PartInspector)
    if options.sensitivity is not None:
        model = dataclasses.replace(model, sensitivity=options.sensitivity)

    def job(image: np.ndarray) -> batch.Outcome:
        return judged(image, *batch.timed(lambda: model.inspect(image, workers=options.workers)))

    return batch.run(options, job, ("overlay",), [options.model])
