"""The commands that try this machine: demo, bench, warmup and info."""

import argparse
import functools
import json
import platform
import time
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numpy as np
from llvmlite import binding

import fastseg
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import applying, batch
from fastseg.cli.output import PASS, REJECT, one_line
from fastseg.core.frames import size_text
from fastseg.core.workers import default_workers
from fastseg.display import samples
from fastseg.files.images import write_png
from fastseg.jit import cache
from fastseg.jit.compiler import KERNELS, timing_kernels
from fastseg.jit.vectors import REGISTER_BYTES

BUDGET_MS = 3000  # the paper's, for an image of one megabyte
_FEWEST_FRAMES, _BENCH_SECONDS = 10, 2


def demo(options: argparse.Namespace) -> int:
    folder, sheet = options.output, samples.printed_sheet()
    folder.mkdir(parents=True, exist_ok=True)
    image = samples.photograph(sheet)
    write_png(folder / "print.png", image)
    fastseg.classify(image)  # the first call also starts threads and touches fresh memory
    areas = applying.classified(image, DEFAULT_CLASSIFIER, None)
    areas.pictures["overlay"](folder / "print_areas_overlay.png")
    print(f"Classified a 1 MB print: {areas.summary}, against a budget of 3 s", flush=True)

    inspector = fastseg.fit_print_inspector([samples.photograph(sheet, seed) for seed in range(5)])
    print("Taught an inspector on five good sheets")
    for name, printed in (("good", sheet), ("flawed", samples.with_flaws(sheet))):
        frame = samples.photograph(printed, 5)
        outcome = applying.judged(frame, *batch.timed(functools.partial(inspector.inspect, frame)))
        outcome.pictures["overlay"](folder / f"{name}_sheet_overlay.png")
        print(f"A {name} sheet: {outcome.summary}")
    print(one_line(f"The pictures are in {folder}"))
    return PASS


def _milliseconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def stage_times(call: Callable[[], Any], frames: int) -> dict[str, float]:
    """Mean milliseconds in each kernel and outside them, for a call that uses one thread."""
    with timing_kernels() as seconds:
        whole = sum(_milliseconds(call) for _ in range(frames)) / frames
    stages = {name: 1e3 * total / frames for name, total in seconds.items()}
    stages["Python and NumPy"] = whole - sum(stages.values())
    return dict(sorted(stages.items(), key=lambda stage: -stage[1]))


def bench(options: argparse.Namespace) -> int:
    model = fastseg.load(options.model) if options.model else DEFAULT_CLASSIFIER
    if options.image is None and hasattr(model, "inspect"):
        raise ValueError("an inspector must be timed on its own product: give an IMAGE")
    image = (
        batch.read(options.image, options)
        if options.image
        else samples.photograph(samples.printed_sheet())
    )
    if options.image is None and getattr(model, "channels", 3) == 1:
        image = image[..., 1].copy()
    apply = model.inspect if hasattr(model, "inspect") else model.predict
    call = functools.partial(apply, image, workers=options.workers)

    cold = _milliseconds(call)
    frames = options.frames or int(
        np.clip(1e3 * _BENCH_SECONDS / _milliseconds(call), _FEWEST_FRAMES, 20_000)
    )
    times = np.array([_milliseconds(call) for _ in range(frames)])
    median, high, worst = np.percentile(times, [50, 99, 100]).tolist()
    stages = stage_times(functools.partial(apply, image, workers=1), max(frames // 10, 1))
    held = worst <= options.budget_ms
    figures = {"cold start": cold, "median": median, "99th percentile": high, "worst": worst}
    rate = 1e3 / times.mean()
    if options.json:
        print(
            json.dumps(
                {"ms": figures, "stages_ms": stages, "frames": frames, "fps": rate, "held": held}
            )
        )
    else:
        print(f"{model.kind} on {frames} frames of {size_text(image.shape)}: {rate:.1f} a second")
        for title, rows in (("Each frame", figures), ("By stage, on one thread", stages)):
            print(title, *(f"  {name:<40}{ms:10.3f} ms" for name, ms in rows.items()), sep="\n")
        late = np.count_nonzero(times > options.budget_ms)
        print(
            f"The budget of {options.budget_ms:g} ms "
            + ("held" if held else f"was missed by {late} frames")
        )
    return PASS if held else REJECT


def warmup(options: argparse.Namespace) -> int:
    print(f"{len(KERNELS)} kernels ready in {_milliseconds(fastseg.warmup) / 1e3:.1f} s")
    if not all(kernel.cached for kernel in KERNELS):
        raise ValueError(
            "the cache can't be written, so every start will compile: set NUMBA_CACHE_DIR"
        )
    return PASS


def info(options: argparse.Namespace) -> int:
    facts = {"fastseg": fastseg.__version__, "Python": platform.python_version()}
    facts |= {
        name: metadata.version(name) for name in ("numba", "llvmlite", "numpy", "imageio", "pillow")
    }
    facts |= {
        "processor": f"{platform.machine()} ({binding.get_host_cpu_name()})",
        "vector width": f"{8 * REGISTER_BYTES} bits",
        "workers": str(default_workers()),
        "cache": f"{sum(kernel.cached for kernel in KERNELS)} of {len(KERNELS)} kernels",
        "cache folders": ", ".join(map(str, cache.directories())),
    }
    print(*(f"{name:<15}{value}" for name, value in facts.items()), sep="\n")
    return PASS
