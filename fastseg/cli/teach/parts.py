"""`fastseg teach parts`: learn objects that have an outline."""

import argparse
import functools
from pathlib import Path

from fastseg import Segmenter, fit_part_inspector
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.teach import common
from fastseg.files.models import load_as
from fastseg.inspection.parts.verdicts import GAUGES

_LIMITS = {
    "size_limit": ("SHARE", "by which the length or width may differ, such as 0.03"),
    "outline_limit": ("PIXELS", "by which an outline may differ"),
    "colour_limit": ("LEVELS", "by which a patch or a whole object may differ"),
    "speck_limit": ("LEVELS", "by which a speck may differ"),
}


def declare(commands: Commands) -> None:
    parser = common.command(commands, "parts", run, "blister packs, discs and the like")
    add = parser.add_argument
    add("--segmenter", type=Path, help="from fastseg segment --save")
    add(
        "--objects",
        type=int,
        nargs="+",
        metavar="CLASS",
        help="the classes that objects consist of",
    )
    for name, (unit, text) in _LIMITS.items():
        add(f"--{name.replace('_', '-')}", type=positive(float), metavar=unit, help=text)
    for name, (_, power) in GAUGES.items():
        unit = f", in {'square ' * (power - 1)}millimetres with --pixel-size" * bool(power)
        for end, word in (("min", "least"), ("max", "most")):
            add(f"--{end}-{name}", type=float, metavar="N", help=f"the {word} for an object{unit}")


def run(options: argparse.Namespace) -> int:
    given = vars(options)
    ends = {name: (given[f"min_{name}"], given[f"max_{name}"]) for name in GAUGES}
    fit = functools.partial(
        fit_part_inspector,
        segmenter=load_as(options.segmenter, Segmenter) if options.segmenter else None,
        object_classes=options.objects,
        tolerances={name: pair for name, pair in ends.items() if pair != (None, None)},
        **{name: given[name] for name in _LIMITS},
    )
    return common.teach(options, fit, options.segmenter)
