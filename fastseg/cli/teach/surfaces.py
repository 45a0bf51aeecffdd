"""`fastseg teach surface`: learn what never repeats exactly."""

import argparse

from fastseg.cli.arguments import Commands
from fastseg.cli.teach import common
from fastseg.inspection.surfaces.teaching import fit_surface_inspector


def declare(commands: Commands) -> None:
    common.command(commands, "surface", run, "cloth, wood, castings and the like")


def run(options: argparse.Namespace) -> int:
    return common.teach(options, fit_surface_inspector)
