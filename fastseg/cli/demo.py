"""`fastseg demo`: try the library on drawn products."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import fastseg
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands
from fastseg.cli.classify import classified
from fastseg.cli.output import PASS, one_line
from fastseg.cli.verdicts import judged
from fastseg.display import samples
from fastseg.evaluation.timing import timed
from fastseg.files.images import write_png

_GOODS = 5


def declare(commands: Commands) -> None:
    summary = "teach each inspector on a drawn product, and catch its flaws"
    parser = arguments.command(commands, "demo", run, summary)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", default=Path("fastseg-demo"))


def _classify(folder: Path) -> None:
    image = samples.photograph(samples.printed_sheet())
    write_png(folder / "print.png", image)
    fastseg.classify(image)  # the first call also starts threads and touches fresh memory
    areas = classified(image, DEFAULT_CLASSIFIER, None)
    areas.pictures["overlay"](folder / "print_areas_overlay.png")
    print(
        f"Classified a 1 MB print: {areas.results[0].summary}, against a budget of 3 s", flush=True
    )


def _inspect(folder: Path, product: str, fit: Callable[..., fastseg.Inspector]) -> None:
    shoot = samples.PRODUCTS[product]
    inspector = fit(shoot(seed, False) for seed in range(_GOODS))
    print(f"Taught a {inspector.kind.replace('-', ' ')} on {_GOODS} good {product}s")
    for name in ("good", "flawed"):
        frame = shoot(_GOODS, name == "flawed")
        outcome = judged(frame, *timed(functools.partial(inspector.inspect, frame)))
        outcome.pictures["overlay"](folder / f"{name}_{product}_overlay.png")
        print(f"  A {name} {product}: {outcome.results[0].summary}", flush=True)


def run(options: argparse.Namespace) -> int:
    paths.check_folder(folder := options.output)
    _classify(folder)
    _inspect(folder, "sheet", fastseg.fit_print_inspector)
    _inspect(folder, "pack", fastseg.fit_part_inspector)
    _inspect(folder, "cloth", fastseg.fit_surface_inspector)
    print(one_line(f"The pictures are in {folder}"))
    return PASS
