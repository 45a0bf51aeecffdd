"""The arguments that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from fastseg.cli.output import ERROR, one_line


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"fastseg: error: {one_line(message)} (see {self.prog} --help)\n")


Commands: TypeAlias = "argparse._SubParsersAction[Parser]"
Run: TypeAlias = Callable[[argparse.Namespace], int]


def command(commands: Commands, name: str, run: Run, summary: str) -> Parser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def positive(kind: type, *words: str) -> Callable[[str], Any]:
    """An argument's type: a finite number above 0, or one of `words`."""

    def positive_number(text: str) -> Any:
        if text not in words and not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return text if text in words else kind(text)

    return positive_number


def add_bit_depth(parser: Parser) -> None:
    parser.add_argument(
        "--bit-depth",
        type=int,
        choices=range(8, 17),
        metavar="BITS",
        help="the bits used in 16-bit files",
    )


def add_workers(parser: Parser) -> None:
    parser.add_argument(
        "--workers", type=positive(int), metavar="N", help="most threads for one image"
    )


def add_results(parser: Parser, json_help: str) -> None:
    """What a `Batch` reads from its options."""
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="DIR", help="write pictures here")
    add("--json", action="store_true", help=json_help)
    add("--jsonl", type=Path, metavar="FILE", help="write each image's result as JSON Lines")
    add("--csv", type=Path, metavar="FILE", help="write each image's result as CSV")
    add_bit_depth(parser)
    add_workers(parser)


def add_batch(parser: Parser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="files or folders")
    add_results(parser, "print JSON Lines instead of text")
