"""`fastseg paint`: paint a reference, with a live preview."""

import argparse
import importlib.util
from pathlib import Path

from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "paint", run, "paint a reference, with a live preview")
    arguments.add_bit_depth(parser)
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add("--reference", type=Path, metavar="PNG", help="by default IMAGE_areas.png")
    add("-o", "--output", type=Path, metavar="MODEL", help="by default IMAGE_areas.json")


def run(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("napari") is None:
        raise ValueError(
            'the painter needs napari: run pip install ".[paint]" in the fastseg folder'
        )
    from fastseg.display import painter

    reference = options.reference or options.image.with_name(f"{options.image.stem}_areas.png")
    model = options.output or options.image.with_name(f"{options.image.stem}_areas.json")
    paths.check_outputs([reference, model], [options.image])
    painter.paint(paths.read(options.image, options), reference, model)
    return PASS
