"""The command line's grammar."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import fastseg
from fastseg.areas.search import METHODS as TUNING_METHODS
from fastseg.cli import applying, machine, teaching
from fastseg.cli.output import ERROR, one_line
from fastseg.clustering.search import METHODS as CLUSTERING_METHODS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"fastseg: error: {one_line(message)} (see {self.prog} --help)\n")


def _positive(kind: type, *words: str) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if text not in words and not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return text if text in words else kind(text)

    return positive_number


def _for_area(kind: type) -> Callable[[str], Any]:
    def area_setting(text: str) -> tuple[fastseg.Area, Any]:
        name, value = text.upper().split("=")
        if name not in fastseg.Area.__members__:
            raise ValueError(text)
        return fastseg.Area[name], kind(value)

    return area_setting


def _command(commands: Any, name: str, run: Any, summary: str, *groups: Any) -> Any:
    command = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(run=run)
    for group in groups:
        group(command.add_argument)
    return command.add_argument


def _reading(add: Any) -> None:
    add(
        "--bit-depth",
        type=int,
        choices=range(8, 17),
        metavar="BITS",
        help="the bits used in 16-bit files",
    )


def _threads(add: Any) -> None:
    add("--workers", type=_positive(int), metavar="N", help="most threads for one image")


def _batch(add: Any) -> None:
    add("images", nargs="+", type=Path, metavar="IMAGE", help="files or folders")
    add("-o", "--output", type=Path, metavar="DIR", help="write pictures here")
    add("--json", action="store_true", help="print JSON Lines instead of text")
    add("--jsonl", type=Path, metavar="FILE", help="write the results as JSON Lines")
    add("--csv", type=Path, metavar="FILE", help="write the results as CSV")
    _reading(add)
    _threads(add)


def _lesson(add: Any) -> None:
    add("goods", nargs="+", type=Path, metavar="GOOD", help="files or folders of good products")
    add("-o", "--output", type=Path, metavar="MODEL", required=True)
    add("--mask", type=Path, help="an image that is white where the first good one is judged")
    add("--sensitivity", type=_positive(float), default=1.0, help="divides every limit")
    add("--picture", type=Path, metavar="PNG", help="draw what was learnt")
    _reading(add)


def _add_applying(commands: Any) -> None:
    add = _command(commands, "classify", applying.classify, "label the four kinds of print", _batch)
    add("--model", type=Path, help="a tuned classifier")

    add = _command(commands, "segment", applying.segment, "label pixels by clustering", _batch)
    add(
        "--classes",
        type=_positive(int, "auto", "entropy"),
        default="auto",
        help="a number, auto or entropy",
    )
    add("--model", type=Path, help="apply a saved segmenter instead of fitting each image")
    add(
        "--save",
        type=Path,
        metavar="MODEL",
        help="fit one segmenter to all the images, and save it",
    )
    add("--method", choices=CLUSTERING_METHODS, default="ekm")
    add("--reject", action="store_true", help="let the model label foreign colours 0")
    add("--seed", type=int, default=0)

    def model_first(add: Any) -> None:
        add("model", type=Path, metavar="MODEL", help="from fastseg teach")

    add = _command(
        commands, "inspect", applying.inspect, "pass or reject images", model_first, _batch
    )
    add("--sensitivity", type=_positive(float), help="instead of the model's own")


def _add_teaching(commands: Any) -> None:
    add = _command(
        commands,
        "tune",
        teaching.tune,
        "tune a classifier to painted references",
        _reading,
        _threads,
    )
    add("pairs", nargs="+", type=Path, metavar="IMAGE REFERENCE")
    add("-o", "--output", type=Path, metavar="MODEL", required=True)
    add("--method", choices=TUNING_METHODS, default="exact")
    add("--scale", type=_positive(int, "auto"), default="auto", help="1 to 4, or auto")
    add("--paper", action="store_true", help="use the paper's ranges, bins and unweighted match")
    add("--seed", type=int, default=0)

    add = _command(
        commands, "paint", teaching.paint, "paint a reference, with a live preview", _reading
    )
    add("image", type=Path, metavar="IMAGE")
    add("--reference", type=Path, metavar="PNG", help="by default IMAGE_areas.png")
    add("-o", "--output", type=Path, metavar="MODEL", help="by default IMAGE_areas.json")

    teach = commands.add_parser("teach", help="learn an inspector from good products")
    products = teach.add_subparsers(required=True, metavar="PRODUCT")
    add = _command(products, "print", teaching.teach_print, "printed sheets", _lesson)
    add("--classifier", dest="model", type=Path, help="a tuned classifier")
    for flag, kind, unit in (("--tolerance", float, "LEVELS"), ("--min-size", int, "PIXELS")):
        add(flag, type=_for_area(kind), action="append", default=[], metavar=f"AREA={unit}")
    add = _command(
        products, "parts", teaching.teach_parts, "blister packs, discs and the like", _lesson
    )
    add("--segmenter", dest="model", type=Path, help="from fastseg segment --save")
    add(
        "--objects",
        type=int,
        nargs="+",
        metavar="CLASS",
        help="the classes that objects consist of",
    )


def _add_machine(commands: Any) -> None:
    add = _command(
        commands, "demo", machine.demo, "draw a print, classify it and catch a flawed sheet"
    )
    add("-o", "--output", type=Path, metavar="DIR", default=Path("fastseg-demo"))

    add = _command(
        commands, "bench", machine.bench, "time a model against a budget", _reading, _threads
    )
    add("image", nargs="?", type=Path, metavar="IMAGE", help="by default a 1 MB print")
    add("--model", type=Path, help="by default the built-in classifier")
    add(
        "--budget-ms",
        type=_positive(float),
        default=machine.BUDGET_MS,
        metavar="N",
        help="for the worst frame",
    )
    add("--frames", type=_positive(int), metavar="N", help="by default two seconds' worth")
    add("--json", action="store_true", help="print JSON instead of text")

    _command(commands, "warmup", machine.warmup, "compile every kernel into the cache")
    _command(commands, "info", machine.info, "show versions, vector width, workers and cache state")


def parser() -> argparse.ArgumentParser:
    epilog = "Exit status: 0 for pass, 1 for reject, 2 for error."
    top = _Parser(prog="fastseg", description=fastseg.__doc__, epilog=epilog)
    top.add_argument("--version", action="version", version=f"fastseg {fastseg.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for add_commands in (_add_applying, _add_teaching, _add_machine):
        add_commands(commands)
    return top
