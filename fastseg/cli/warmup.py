"""`fastseg warmup`: compile every kernel into the cache."""

import argparse
import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from fastseg.cli import arguments
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.output import PASS
from fastseg.core.workers import default_workers
from fastseg.jit.compiler import KERNELS, announce_compiling

_MOST_PROCESSES = 4  # by default, as each takes some hundreds of megabytes


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "warmup", run, "compile every kernel into the cache")
    parser.add_argument("--workers", type=positive(int), metavar="N", help="most processes")


def _compile(keys: list[str]) -> None:
    for kernel in KERNELS:
        if kernel.key in keys:
            kernel.load()


def run(options: argparse.Namespace) -> int:
    start = time.perf_counter()
    missing = [kernel for kernel in KERNELS if not kernel.cached]
    # A module's kernels stay together, as they share helpers.
    modules = [[k.key for k in own] for _, own in itertools.groupby(missing, lambda k: k.module)]
    processes = min(options.workers or min(default_workers(), _MOST_PROCESSES), len(modules))
    if processes > 1:  # threads would queue for Numba's one compiler
        announce_compiling()
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(_compile, modules))
    else:
        _compile([kernel.key for kernel in missing])
    if not all(kernel.cached for kernel in KERNELS):
        raise ValueError(
            "the cache can't be written, so every start will compile: set NUMBA_CACHE_DIR"
        )
    print(f"{len(KERNELS)} kernels ready in {time.perf_counter() - start:.1f} s")
    return PASS
