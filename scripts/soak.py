"""Many frames from four threads: wrong results, memory growth and the slowest calls. Linux only.

python -m scripts.soak [FRAMES]
"""

import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import fastseg
from fastseg.display import samples
from fastseg.evaluation.hard_frames import hard_frames
from scripts.pages import publish, table

THREADS = 4


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def jobs():
    """Each job's call, frames and right answers."""
    sheets = [samples.coffee_label(9, flawed) for flawed in (False, True)]
    calls = {
        "`classify`": (fastseg.classify, sheets),
        "`Segmenter.predict`": (fastseg.fit_segmenter(sheets[0], 5).predict, sheets),
    }
    fits = fastseg.fit_print_inspector, fastseg.fit_part_inspector, fastseg.fit_surface_inspector
    for fit, photograph in zip(fits, samples.PRODUCTS.values(), strict=True):
        inspector = fit(photograph(seed) for seed in range(5))
        good, flawed = photograph(9), photograph(9, True)
        frames = [good, flawed, *(frame for _, frame in hard_frames(good))]
        calls[f"`{type(inspector).__name__}.inspect`"] = inspector.inspect, frames
    return {name: (call, frames, list(map(call, frames))) for name, (call, frames) in calls.items()}


def main(frames=200_000):
    work = jobs()
    # Filled now, so that the record itself doesn't count as growth.
    ms = np.ones((THREADS, frames // THREADS // len(work), len(work)), np.float32)

    def camera(times):
        wrong = 0
        for turn, row in enumerate(times):
            for k, (call, images, answers) in enumerate(work.values()):
                start = time.perf_counter()
                result = call(images[turn % len(images)])
                row[k] = 1e3 * (time.perf_counter() - start)
                wrong += not np.all(result == answers[turn % len(images)])
        return wrong

    with ThreadPoolExecutor(THREADS) as pool:
        sum(pool.map(camera, ms[:, :200]))
        before = resident_mb()
        wrong = sum(pool.map(camera, ms))
        growth = resident_mb() - before
    rows = [
        [name, *(f"{x:.2f}" for x in np.percentile(ms[..., k], [50, 99.9, 100]))]
        for k, name in enumerate(work)
    ]
    summary = f"{ms.size:,} frames: {wrong} wrong results, and {growth:.1f} MB of growth.\n\n"
    publish(
        "docs/deployment.md",
        "soak",
        summary + table(["Call", "Median, ms", "99.9th percentile", "Worst"], rows),
    )
    return int(wrong > 0 or growth > 5)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
