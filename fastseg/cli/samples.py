"""`fastseg samples`: draw a folder of photographs to practise on."""

import argparse
import itertools
from pathlib import Path

import numpy as np

from fastseg.cli import arguments
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS, one_line
from fastseg.display.samples import PRODUCTS
from fastseg.files.datasets import entries
from fastseg.files.images import write_png

_COUNTS = {"train/good": 20, "test/good": 30, "test/bad": 15}
_FLAW_LEVELS = 16  # by which a flaw differs from the same piece without it: noise is far less


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "samples", run, "draw photographs to practise on")
    parser.add_argument("product", choices=PRODUCTS)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="by default its name")


def run(options: argparse.Namespace) -> int:
    folder, shoot = options.output or Path(options.product), PRODUCTS[options.product]
    if folder.exists() and entries(folder):
        raise ValueError(f"{folder} is not empty: choose a new folder with -o")
    seeds = itertools.count()
    for part in (*_COUNTS, "ground_truth/bad"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for part, count in _COUNTS.items():
        for seed in itertools.islice(seeds, count):
            write_png(folder / part / f"{seed:02}.png", frame := shoot(seed, part == "test/bad"))
            if part == "test/bad":
                change = np.abs(frame.astype(np.int16) - shoot(seed, False)).max(axis=2)
                write_png(folder / f"ground_truth/bad/{seed:02}_mask.png", change > _FLAW_LEVELS)
        print(one_line(f"{folder / part}: {count} photographs"))
    return PASS
