"""`fastseg bench`: time a model against a budget."""

import argparse
import functools
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import fastseg
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.output import PASS, REJECT
from fastseg.core.frames import size_text
from fastseg.display import samples
from fastseg.jit.compiler import timing_kernels

BUDGET_MS = 3000  # the paper's, for an image of one megabyte
_FEWEST_FRAMES, _BENCH_SECONDS = 10, 2


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "bench", run, "time a model against a budget")
    arguments.add_bit_depth(parser)
    arguments.add_workers(parser)
    add = parser.add_argument
    add("image", nargs="?", type=Path, metavar="IMAGE", help="by default a 1 MB print")
    add("--model", type=Path, help="by default the built-in classifier")
    add(
        "--budget-ms",
        type=positive(float),
        default=BUDGET_MS,
        metavar="N",
        help="for the worst frame",
    )
    add("--frames", type=positive(int), metavar="N", help="by default two seconds' worth")
    add("--json", action="store_true", help="print JSON instead of text")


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


def run(options: argparse.Namespace) -> int:
    model = fastseg.load(options.model) if options.model else DEFAULT_CLASSIFIER
    if options.image is None and hasattr(model, "inspect"):
        raise ValueError("an inspector must be timed on its own product: give an IMAGE")
    image = (
        paths.read(options.image, options)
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
