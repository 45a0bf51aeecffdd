"""`fastseg accept`: turn false rejects into passes."""

import argparse
from pathlib import Path

from fastseg import Inspector
from fastseg.cli import arguments, paths, verdicts
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS, one_line
from fastseg.files.models import load_as


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "accept", run, "widen an inspector to pass false rejects")
    verdicts.add_model(parser)
    add = parser.add_argument
    add("images", nargs="+", type=Path, metavar="IMAGE", help="files or folders that should pass")
    add("-o", "--output", type=Path, metavar="MODEL", required=True, help="may be MODEL itself")
    arguments.add_bit_depth(parser)
    arguments.add_workers(parser)


def run(options: argparse.Namespace) -> int:
    inspector = load_as(options.model, Inspector)
    files = paths.input_files(options.images, [options.model, options.output])
    paths.check_outputs([options.output], files)
    used: list[Path] = []
    lines, first = [], inspector
    for image in paths.read_each(files, options.images, options, used):
        try:
            wider = inspector.accept(image, workers=options.workers)
        except ValueError as error:
            cause = error.__cause__ or error  # without the image's number
            raise ValueError(
                f"{used[-1]} can't be accepted, so nothing was saved: {cause}"
            ) from error
        notes = [f"widened {text}" for text in wider.widenings[len(inspector.widenings) :]]
        lines += [f"{used[-1]}: {note}" for note in notes or ["passes already"]]
        inspector = wider
    inspector.save(options.output)
    if inspector is not first and inspector.self_check:
        lines += inspector.self_check.lines()
    print(*map(one_line, [*lines, f"{options.output}: saved"]), sep="\n")
    return PASS
