"""What teaching every kind of inspector shares: its arguments, its files and its summary."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands, Parser, Run, positive
from fastseg.cli.output import PASS, one_line
from fastseg.files.images import write_png
from fastseg.files.masks import read_mask
from fastseg.files.models import Model

Taught = TypeVar("Taught", bound=Model)


def command(commands: Commands, name: str, run: Run, summary: str, *, located: bool) -> Parser:
    """A `teach` command with the shared arguments. A `located` product has a pose to limit."""
    parser = arguments.command(commands, name, run, summary)
    add = parser.add_argument
    add("goods", nargs="+", type=Path, metavar="GOOD", help="files or folders of good products")
    add("-o", "--output", type=Path, metavar="MODEL", required=True)
    add("--mask", type=Path, help="an image that is white where the first good one is judged")
    add("--sensitivity", type=positive(float), default=1.0, help="divides every limit")
    add("--pixel-size", type=positive(float), metavar="MM", help="report sizes in millimetres too")
    if located:
        add("--max-angle", type=float, metavar="DEGREES", help="the most that it may be turned")
    add("--picture", type=Path, metavar="PNG", help="draw what was learnt")
    arguments.add_bit_depth(parser)
    return parser


def _numbered(goods: Iterator[np.ndarray], files: list[Path]) -> Iterator[np.ndarray]:
    """Teaching's warnings and errors give a good image's number, so say which file each is."""
    for number, good in enumerate(goods):
        print(one_line(f"good image {number}: {files[number]}"))
        yield good


def learn(options: argparse.Namespace, fit: Callable[..., Taught], *inputs: Path | None) -> Taught:
    """Call `fit` with the goods and shared settings, and save. `inputs` are files to keep safe."""
    own = options.output, options.picture, options.mask, *inputs
    files = paths.input_files(options.goods, own)
    files = [
        file
        for file in files
        if file in options.goods or not paths.is_aid(file, options.mask, options.picture)
    ]
    paths.check_outputs([options.output, options.picture], [*files, options.mask, *inputs])
    names = "sensitivity", "pixel_size", "max_angle"
    settings = {name: value for name in names if (value := vars(options).get(name)) is not None}
    if options.mask:
        settings["mask"] = read_mask(options.mask)
    used: list[Path] = []
    inspector = fit(
        _numbered(paths.read_each(files, options.goods, options, used), used), **settings
    )
    options.goods = used
    inspector.save(options.output)
    return inspector


def teach(options: argparse.Namespace, fit: Callable[..., Any], *inputs: Path | None) -> int:
    """Learn and save an inspector, then say and draw what it learnt."""
    inspector, files = learn(options, fit, *inputs), options.goods
    used = len(files) - len(inspector.suspects)
    print(one_line(f"{options.output}: taught on {used} of {len(files)} images"))
    print(inspector.describe())
    for number in inspector.suspects:
        print(one_line(f"Left out, as unlike the other goods: {files[number]}"))
    if options.picture:
        first = next(file for k, file in enumerate(files) if k not in inspector.suspects)
        write_png(options.picture, inspector.draw(paths.read(first, options)))
    return PASS
