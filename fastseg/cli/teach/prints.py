"""`fastseg teach print`: learn a picture that repeats exactly."""

import argparse
import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fastseg import Area, AreaClassifier, fit_print_inspector
from fastseg.cli.arguments import Commands
from fastseg.cli.teach import common
from fastseg.files.masks import read_mask
from fastseg.files.models import load_as
from fastseg.inspection.prints.criteria import CriterionLimits

_AREAS = {area.name.lower(): area for area in Area}
_CRITERIA = {field.name: field.name for field in dataclasses.fields(CriterionLimits)}


def declare(commands: Commands) -> None:
    parser = common.command(commands, "print", run, "printed sheets")
    add = parser.add_argument
    add("--variable", type=Path, help="an image that is white over lot numbers and codes")
    add("--classifier", type=Path, help="a tuned classifier")
    for flag, keys, kind, form in (
        ("--limit", _CRITERIA, float, "CRITERION=VALUE"),
        ("--tolerance", _AREAS, float, "AREA=LEVELS"),
        ("--min-size", _AREAS, int, "AREA=PIXELS"),
    ):
        text = f"for {', '.join(keys)}"
        add(flag, type=_keyed(keys, kind), action="append", default=[], metavar=form, help=text)


def _keyed(keys: Mapping[str, Any], kind: type) -> Callable[[str], tuple[Any, Any]]:
    def setting(text: str) -> tuple[Any, Any]:
        name, value = text.lower().split("=")
        if name not in keys:
            raise ValueError(text)
        return keys[name], kind(value)

    return setting


def run(options: argparse.Namespace) -> int:
    fit = functools.partial(
        fit_print_inspector,
        variable=read_mask(options.variable) if options.variable else None,
        classifier=load_as(options.classifier, AreaClassifier) if options.classifier else None,
        criterion_limits=dict(options.limit),
        tolerances=dict(options.tolerance),
        min_sizes=dict(options.min_size),
    )
    return common.teach(options, fit, options.classifier, options.variable)
