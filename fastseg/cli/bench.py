"""`fastseg bench`: time a model against a budget."""

import argparse
import functools
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fastseg import AreaClassifier, Inspector, Locator, Segmenter
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.cli import arguments, paths
from fastseg.cli.arguments import Commands, positive
from fastseg.cli.output import PASS, REJECT
from fastseg.core.frames import size_text
from fastseg.display import samples
from fastseg.evaluation.hard_frames import hard_frames
from fastseg.evaluation.timing import timed
from fastseg.files.models import load_as
from fastseg.jit.compiler import timing_kernels

BUDGET_MS = 3000  # the paper's, for an image of one megabyte
_FEWEST_FRAMES, _BENCH_SECONDS = 10, 2
_HARD_SHARE = 1 / 10  # of the frames, again for each hard frame

Timeable = Inspector | Locator | AreaClassifier | Segmenter


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "bench", run, "time a model against a budget")
    arguments.add_bit_depth(parser)
    arguments.add_workers(parser)
    add = parser.add_argument
    add("image", nargs="?", type=Path, metavar="IMAGE", help="by default a 1 MB print")
    add("--model", type=Path, help="by default the built-in classifier")
    add("--each", action="store_true", help="time an inspector on every product in view")
    budget = "for the worst frame, blank, wrong and flooded ones included"
    add("--budget-ms", type=positive(float), default=BUDGET_MS, metavar="N", help=budget)
    add("--frames", type=positive(int), metavar="N", help="by default two seconds' worth")
    add("--json", action="store_true", help="print JSON instead of text")


def _job(model: Timeable, each: bool) -> Callable[..., object]:
    if isinstance(model, Inspector):
        return model.inspect_each if each else model.inspect
    if each:
        raise ValueError(f"--each needs an inspector, but the model's kind is {model.kind}")
    return model.locate if isinstance(model, Locator) else model.predict


def _image(model: Timeable, options: argparse.Namespace) -> np.ndarray:
    if options.image:
        return paths.read(options.image, options)
    if isinstance(model, Inspector | Locator):
        raise ValueError(f"a {model.kind} must be timed on its own product: give an IMAGE")
    image = samples.photograph(samples.printed_sheet())
    return image[..., 1].copy() if isinstance(model, Segmenter) and model.channels == 1 else image


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def stage_times(call: Callable[[], object], frames: int) -> dict[str, float]:
    """Mean milliseconds in each kernel and outside them, for a call that uses one thread."""
    with timing_kernels() as seconds:
        whole = sum(_milliseconds(call) for _ in range(frames)) / frames
    stages = {name: 1e3 * total / frames for name, total in seconds.items()}
    stages["Python and NumPy"] = whole - sum(stages.values())
    return dict(sorted(stages.items(), key=lambda stage: -stage[1]))


def _hard_times(job: Callable[..., object], image: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """For each kind of hard frame, the times of its slowest. `warmup` would load their kernels."""
    slowest: dict[str, np.ndarray] = {}
    for kind, frame in hard_frames(image):
        times = np.array([timed(functools.partial(job, frame))[1] for _ in range(count)])
        slowest[kind] = max(slowest.get(kind, times), times, key=np.max)
    return slowest


def run(options: argparse.Namespace) -> int:
    kinds = Inspector, Locator, AreaClassifier, Segmenter
    model = load_as(options.model, *kinds) if options.model else DEFAULT_CLASSIFIER
    job = functools.partial(_job(model, options.each), workers=options.workers)
    call = functools.partial(job, image := _image(model, options))

    cold = _milliseconds(call)
    frames = options.frames or int(
        np.clip(1e3 * _BENCH_SECONDS / _milliseconds(call), _FEWEST_FRAMES, 20_000)
    )
    times = np.array([_milliseconds(call) for _ in range(frames)])
    median, high, worst = np.percentile(times, [50, 99, 100]).tolist()
    figures = {"cold start": cold, "median": median, "99th percentile": high, "worst": worst}
    stages = stage_times(functools.partial(call, workers=1), max(frames // 10, 1))
    hard_times = _hard_times(job, image, max(round(frames * _HARD_SHARE), min(frames, 3)))
    hard = {kind: {"median": np.median(ms), "worst": ms.max()} for kind, ms in hard_times.items()}
    every = {"frames": times} | {f"{kind} frames": ms for kind, ms in hard_times.items()}
    late = [f"{n} {what}" for what, ms in every.items() if (n := (ms > options.budget_ms).sum())]
    rate = 1e3 / times.mean()

    if options.json:
        result = {"ms": figures, "hard_frames_ms": hard, "stages_ms": stages, "frames": frames}
        print(json.dumps(result | {"fps": rate, "held": not late}))
    else:
        print(f"{model.kind} on {frames} frames of {size_text(image.shape)}: {rate:.1f} a second")
        sections = {
            "Each frame": figures,
            "Hard frames": {f"{k}, {name}": ms for k in hard for name, ms in hard[k].items()},
            "By stage, on one thread": stages,
        }
        for title, rows in sections.items():
            print(title, *(f"  {name:<40}{ms:10.3f} ms" for name, ms in rows.items()), sep="\n")
        outcome = f"was missed by {', '.join(late)}" if late else "held"
        print(f"The budget of {options.budget_ms:g} ms {outcome}")
    return REJECT if late else PASS
