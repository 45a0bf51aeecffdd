"""What teaching every kind of inspector shares: its arguments, its files and its summary."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from fastseg import Inspector
from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands, Parser, Run, positive
from fastseg.cli.output import PASS, one_line
from fastseg.files.images import write_png
from fastseg.files.masks import read_mask


def command(commands: Commands, name: str, run: Run, summary: str) -> Parser:
    """A `teach` command with the shared arguments."""
    parser = arguments.command(commands, name, run, summary)
    add = parser.add_argument
    add("goods", nargs="+", type=Path, metavar="GOOD", help="files or folders of good products")
    add("-o", "--output", type=Path, metavar="MODEL", required=True)
    add("--mask", type=Path, help="an image that is white where the first good one is judged")
    add("--sensitivity", type=positive(float), default=1.0, help="divides every limit")
    add("--pixel-size", type=positive(float), metavar="MM", help="report sizes in millimetres too")
    add("--max-angle", type=float, metavar="DEGREES", help="the most that it may be turned")
    add("--picture", type=Path, metavar="PNG", help="draw what was learnt")
    arguments.add_bit_depth(parser)
    arguments.add_workers(parser)
    return parser


def _numbered(goods: Iterator[np.ndarray], files: list[Path]) -> Iterator[np.ndarray]:
    """Teaching's warnings and errors give a good image's number, so say which file each is."""
    for number, good in enumerate(goods):
        print(one_line(f"good image {number}: {files[number]}"))
        yield good


def teach(options: argparse.Namespace, fit: Callable[..., Inspector], *inputs: Path | None) -> int:
    """Fit and save an inspector, then say and draw what it learnt. `inputs` are its other files."""
    inputs, outputs = (options.mask, *inputs), (options.output, options.picture)
    files = [
        file
        for file in paths.input_files(options.goods, (*inputs, *outputs))
        if file in options.goods or not paths.is_aid(file, inputs, options.picture)
    ]
    paths.check_outputs(outputs, [*files, *inputs])
    names = "sensitivity", "pixel_size", "max_angle", "workers"
    settings = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.mask:
        settings["mask"] = read_mask(options.mask)

    used: list[Path] = []
    goods = paths.read_each(files, options.goods, options, used)
    inspector = fit(_numbered(goods, used), **settings)
    inspector.save(options.output)
    kept = [file for number, file in enumerate(used) if number not in inspector.suspects]
    lines = [f"left out, as unlike the others: {used[number]}" for number in inspector.suspects]
    print(one_line(f"{options.output}: taught on {len(kept)} of {len(used)} images"))
    print(*(f"  {one_line(line)}" for line in lines + inspector.describe().splitlines()), sep="\n")
    if options.picture:
        write_png(options.picture, inspector.draw(paths.read(kept[0], options)))
    return PASS
