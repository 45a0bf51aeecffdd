"""`fastseg teach print`: learn a picture that repeats exactly."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastseg import (
    Area,
    AreaClassifier,
    fit_print_inspector,
    overlay,
)
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS, one_line
from fastseg.cli.teach import common
from fastseg.files.images import write_png
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = common.command(commands, "print", run, "printed sheets", located=True)
    add = parser.add_argument
    add("--classifier", type=Path, help="a tuned classifier")
    for flag, kind, unit in (("--tolerance", float, "LEVELS"), ("--min-size", int, "PIXELS")):
        add(flag, type=_for_area(kind), action="append", default=[], metavar=f"AREA={unit}")


def _for_area(kind: type) -> Callable[[str], Any]:
    def area_setting(text: str) -> tuple[Area, Any]:
        name, value = text.upper().split("=")
        if name not in Area.__members__:
            raise ValueError(text)
        return Area[name], kind(value)

    return area_setting


def run(options: argparse.Namespace) -> int:
    fit = functools.partial(
        fit_print_inspector,
        classifier=load_as(options.classifier, AreaClassifier) if options.classifier else None,
        tolerances=dict(options.tolerance),
        min_sizes=dict(options.min_size),
    )
    inspector = common.learn(options, fit, options.classifier)
    if options.picture:
        write_png(options.picture, overlay(inspector.golden, inspector.areas))
    used = len(options.goods) - len(inspector.suspects)
    print(one_line(f"{options.output}: taught on {used} of {len(options.goods)} images"))
    return PASS
