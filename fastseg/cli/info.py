"""`fastseg info`: what this installation runs on."""

import argparse
import platform
from importlib import metadata

from llvmlite import binding

import fastseg
from fastseg.cli import arguments
from fastseg.cli.arguments import Commands
from fastseg.cli.output import PASS
from fastseg.core.workers import default_workers
from fastseg.jit import cache
from fastseg.jit.compiler import KERNELS
from fastseg.jit.vectors import REGISTER_BYTES


def declare(commands: Commands) -> None:
    arguments.command(commands, "info", run, "show versions, vector width, workers and cache state")


def run(options: argparse.Namespace) -> int:
    facts = {"fastseg": fastseg.__version__, "Python": platform.python_version()}
    facts |= {name: metadata.version(name) for name in ("numba", "llvmlite", "numpy", "pillow")}
    facts |= {
        "processor": f"{platform.machine()} ({binding.get_host_cpu_name()})",
        "vector width": f"{8 * REGISTER_BYTES} bits",
        "workers": str(default_workers()),
        "cache": f"{sum(kernel.cached for kernel in KERNELS)} of {len(KERNELS)} kernels",
        "cache folders": ", ".join(map(str, cache.directories())),
    }
    print(*(f"{name:<15}{value}" for name, value in facts.items()), sep="\n")
    return PASS
