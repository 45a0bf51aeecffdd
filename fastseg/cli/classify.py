"""`fastseg classify`: label the four kinds of print."""

import argparse
from pathlib import Path

import numpy as np

from fastseg import (
    Area,
    AreaClassifier,
)
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import arguments, batch
from fastseg.cli.arguments import Commands
from fastseg.cli.labels import PICTURES, labelled
from fastseg.evaluation.timing import timed
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "classify", run, "label the four kinds of print")
    arguments.add_batch(parser)
    parser.add_argument("--model", type=Path, help="a tuned classifier")


def classified(image: np.ndarray, model: AreaClassifier, workers: int | None) -> batch.Outcome:
    labels, ms = timed(lambda: model.predict(image, workers=workers))
    return labelled(image, labels, {area: area.name.title() for area in Area}, ms)


def run(options: argparse.Namespace) -> int:
    model = load_as(options.model, AreaClassifier) if options.model else DEFAULT_CLASSIFIER
    files = batch.files_of(options, options.model)
    return batch.Batch(files, options, PICTURES, model=options.model).run(
        lambda _, image: classified(image, model, options.workers)
    )
