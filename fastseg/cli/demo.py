"""`fastseg demo`: try the library on drawn products."""

import argparse
import functools
from pathlib import Path

import fastseg
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import arguments
from fastseg.cli.arguments import Commands
from fastseg.cli.classify import classified
from fastseg.cli.inspect import judged
from fastseg.cli.output import PASS, one_line
from fastseg.display import samples
from fastseg.evaluation.timing import timed
from fastseg.files.images import write_png


def declare(commands: Commands) -> None:
    parser = arguments.command(
        commands, "demo", run, "draw a print, classify it and catch a flawed sheet"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", default=Path("fastseg-demo"))


def run(options: argparse.Namespace) -> int:
    folder, sheet = options.output, samples.printed_sheet()
    folder.mkdir(parents=True, exist_ok=True)
    image = samples.photograph(sheet)
    write_png(folder / "print.png", image)
    fastseg.classify(image)  # the first call also starts threads and touches fresh memory
    areas = classified(image, DEFAULT_CLASSIFIER, None)
    areas.pictures["overlay"](folder / "print_areas_overlay.png")
    print(
        f"Classified a 1 MB print: {areas.results[0].summary}, against a budget of 3 s", flush=True
    )

    inspector = fastseg.fit_print_inspector([samples.photograph(sheet, seed) for seed in range(5)])
    print("Taught an inspector on five good sheets")
    for name, printed in (("good", sheet), ("flawed", samples.with_flaws(sheet))):
        frame = samples.photograph(printed, 5)
        outcome = judged(frame, *timed(functools.partial(inspector.inspect, frame)))
        outcome.pictures["overlay"](folder / f"{name}_sheet_overlay.png")
        print(f"A {name} sheet: {outcome.results[0].summary}")
    print(one_line(f"The pictures are in {folder}"))
    return PASS
