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
from benchmarks import packs
from fastseg.display import samples
from scripts.pages import publish, table

THREADS = 4


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def jobs():
    """Each job's call, frames and right answers."""
    sheet, rng = samples.printed_sheet(), np.random.default_rng(0)
    sheets = [
        samples.photograph(s, seed) for seed, s in enumerate((sheet, samples.with_flaws(sheet)))
    ]
    item = packs.product(rng)
    parts = [packs.shoot(item, rng, flaw, steady=not flaw).image for flaw in (None, "cracked")]
    calls = {
        "`classify`": (fastseg.classify, sheets),
        "`Segmenter.predict`": (fastseg.fit_segmenter(sheets[0], 5).predict, sheets),
        "`PrintInspector.inspect`": (fastseg.fit_print_inspector(sheets[0]).inspect, sheets),
        "`PartInspector.inspect`": (fastseg.fit_part_inspector(parts[0]).inspect, parts),
    }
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
                result = call(images[turn % 2])
                row[k] = 1e3 * (time.perf_counter() - start)
                wrong += not np.all(result == answers[turn % 2])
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
