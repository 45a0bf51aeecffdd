"""`fastseg inspect`: pass or reject images."""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from fastseg import (
    PartInspector,
    PrintInspector,
    Report,
    overlay,
)
from fastseg.cli import arguments, batch
from fastseg.cli.arguments import Commands, positive
from fastseg.evaluation.timing import timed
from fastseg.files.images import write_png
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "inspect", run, "pass or reject images")
    parser.add_argument("model", type=Path, metavar="MODEL", help="from fastseg teach")
    arguments.add_batch(parser)
    parser.add_argument("--sensitivity", type=positive(float), help="instead of the model's own")


def judged(image: np.ndarray, report: Report, ms: float) -> batch.Outcome:
    verdict = "pass" if report.passed else f"REJECT ({'; '.join(report.reasons)})"
    pictures = {"overlay": lambda path: write_png(path, overlay(image, report))}
    summary = f"{verdict}, score {report.score:.2f} in {ms:.2f} ms"
    return batch.Outcome([batch.Result(report.to_dict() | {"ms": ms}, summary)], pictures)


def run(options: argparse.Namespace) -> int:
    model = load_as(options.model, PrintInspector, PartInspector)
    if options.sensitivity is not None:
        model = dataclasses.replace(model, sensitivity=options.sensitivity)

    def job(_: Path, image: np.ndarray) -> batch.Outcome:
        return judged(image, *timed(lambda: model.inspect(image, workers=options.workers)))

    files = batch.files_of(options, options.model)
    return batch.Batch(files, options, ["overlay"], model=options.model).run(job)
