"""What the commands that use an inspector share: loading it, and recording its verdicts."""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from fastseg import Inspector, Report, overlay
from fastseg.cli import records
from fastseg.cli.arguments import Parser, positive
from fastseg.cli.batch import Outcome, Result
from fastseg.files.images import write_png
from fastseg.files.models import load_as

PICTURES = ("overlay",)


def add_model(parser: Parser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from fastseg teach")


def add_judging(parser: Parser) -> None:
    add = parser.add_argument
    add("--html", type=Path, metavar="FILE", help="write a page of totals, scores and pictures")
    add("--sensitivity", type=positive(float), help="instead of the model's own")


def load_inspector(options: argparse.Namespace) -> Inspector:
    inspector = load_as(options.model, Inspector)
    if options.sensitivity is None:
        return inspector
    return dataclasses.replace(inspector, sensitivity=options.sensitivity)


def summary(report: Report) -> str:
    verdict = "pass" if report.passed else f"REJECT ({'; '.join(report.reasons)})"
    return f"{verdict}, score {report.score:.2f}"


def judged(image: np.ndarray, report: Report, ms: float, **fields: object) -> Outcome:
    result = Result(report.to_dict() | {"ms": ms} | fields, f"{summary(report)} in {ms:.2f} ms")
    return Outcome([result], {"overlay": lambda path: write_png(path, overlay(image, report))})


def provenance(model: Path, stamp: records.Record) -> str:
    """A page's first line."""
    return f"{model}, with hash {stamp['model']}, at {records.now()[:19].replace('T', ' ')}"
