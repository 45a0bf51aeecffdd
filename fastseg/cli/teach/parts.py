"""`fastseg teach parts`: learn objects that have an outline."""

import argparse
import functools
from pathlib import Path

from fastseg import (
    Segmenter,
    fit_part_inspector,
)
from fastseg.cli import batch
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS, one_line
from fastseg.cli.teach import common
from fastseg.files.images import write_png
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = common.command(
        commands, "parts", run, "blister packs, discs and the like", located=True
    )
    add = parser.add_argument
    add("--segmenter", type=Path, help="from fastseg segment --save")
    add(
        "--objects",
        type=int,
        nargs="+",
        metavar="CLASS",
        help="the classes that objects consist of",
    )


def run(options: argparse.Namespace) -> int:
    fit = functools.partial(
        fit_part_inspector,
        segmenter=load_as(options.segmenter, Segmenter) if options.segmenter else None,
        object_classes=options.objects,
    )
    inspector = common.learn(options, fit, options.segmenter)
    if options.picture:
        write_png(options.picture, inspector.draw(batch.read(options.goods[0], options)))
    classes = f"classes {list(inspector.object_classes)} of {inspector.segmenter.n_classes}"
    print(one_line(f"{options.output}: {inspector.n_objects} objects, in {classes}"))
    return PASS
