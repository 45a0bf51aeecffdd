"""`fastseg warmup`: compile every kernel into the cache."""

import argparse
import time

import fastseg
from fastseg.cli import arguments
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS
from fastseg.jit.compiler import KERNELS


def declare(commands: Commands) -> None:
    arguments.command(commands, "warmup", run, "compile every kernel into the cache")


def run(options: argparse.Namespace) -> int:
    start = time.perf_counter()
    fastseg.warmup()
    print(f"{len(KERNELS)} kernels ready in {time.perf_counter() - start:.1f} s")
    if not all(kernel.cached for kernel in KERNELS):
        raise ValueError(
            "the cache can't be written, so every start will compile: set NUMBA_CACHE_DIR"
        )
    return PASS
