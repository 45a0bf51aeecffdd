"""`fastseg tune`: tune a classifier to painted references."""

import argparse
from pathlib import Path

from fastseg import (
    Area,
    tune_classifier,
)
from fastseg.areas.references import read_reference
from fastseg.areas.search import METHODS
from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.output import PASS, complain, one_line


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "tune", run, "tune a classifier to painted references")
    arguments.add_bit_depth(parser)
    arguments.add_workers(parser)
    add = parser.add_argument
    add("pairs", nargs="+", type=Path, metavar="IMAGE REFERENCE")
    add("-o", "--output", type=Path, metavar="MODEL", required=True)
    add("--method", choices=METHODS, default="exact")
    add("--scale", type=positive(int, "auto"), default="auto", help="1 to 4, or auto")
    add("--paper", action="store_true", help="use the paper's ranges, bins and unweighted match")
    add("--seed", type=int, default=0)


def run(options: argparse.Namespace) -> int:
    if len(options.pairs) % 2:
        raise ValueError("give the files in pairs: IMAGE REFERENCE [IMAGE REFERENCE ...]")
    paths.check_outputs([options.output], options.pairs)
    images, references = [paths.read(path, options) for path in options.pairs[::2]], []
    for image, path in zip(images, options.pairs[1::2], strict=True):
        labels, stray = read_reference(path, image)
        references.append(labels)
        if stray:
            complain(f"{path}: {stray} pixels of stray colours count as unpainted", "warning")
    settings = {
        "method": options.method,
        "scale": options.scale,
        "rng": options.seed,
        "paper": options.paper,
    }
    tuning = tune_classifier(images, references, workers=options.workers, **settings)
    tuning.classifier.save(options.output)
    print(one_line(f"{options.output}: match {tuning.match:.2f}%, {tuning.classifier}"))
    print(f"{'held-out strokes':<18}" + "".join(f"{area.name.title():>13}" for area in Area))
    for area, counts in zip(Area, tuning.confusion, strict=True):
        row = (
            "  unpainted: its breakpoints stay near the preset"
            if area in tuning.unpainted
            else "".join(f"{n:13}" for n in counts)
        )
        print(f"{area.name.title():<18}{row}")
    return PASS
