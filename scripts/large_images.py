"""A million-row stream and a four-gigapixel Dask array: speed and memory. Linux only.

python -m scripts.large_images
"""

import functools
import itertools
import resource
import time
import timeit

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import fastseg
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.display import samples
from scripts.pages import publish, table
from scripts.soak import resident_mb

WIDTH, STRIP, SIDE, CHUNK = 4096, 64, 65_536, (512, 8192)


@functools.cache
def _print():
    return samples.photograph(samples.printed_sheet())


def tiled(height, width):
    repeats = np.floor_divide((height, width), len(_print())) + 1
    return np.tile(_print(), (*repeats, 1))[:height, :width].copy()


def generated(block_id=(0, 0, 0)):
    return np.roll(tiled(*CHUNK), block_id[:2], (0, 1))


def stream_row(workers):
    frame = tiled(WIDTH, WIDTH)
    strips = itertools.cycle(np.split(frame, WIDTH // STRIP))
    labels = DEFAULT_CLASSIFIER.stream(strips, workers=workers)
    ratios, memory = [], []
    for _ in range(-(-1_000_000 // WIDTH)):  # by turns, as the machine's speed drifts
        whole = timeit.timeit(lambda: fastseg.classify(frame, workers=workers), number=1)
        ratios.append(whole / timeit.timeit(lambda: next(labels), number=WIDTH // STRIP))
        memory.append(resident_mb())
    threads = "one thread" if workers else "all threads"
    return [
        f"A million rows of {WIDTH} RGB pixels in {STRIP}-row strips, {threads}",
        f"{np.median(ratios):.0%} of whole-frame speed",
        f"{memory[-1] - memory[5]:.1f} MB of growth",
    ]


def dask_row():
    chunks = [(length,) * (SIDE // length) for length in CHUNK]
    image = da.map_blocks(generated, chunks=(*chunks, (3,)), meta=np.empty((0, 0, 0), np.uint8))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        assert (fastseg.classify(image) > 0).sum().compute() == SIDE**2
        seconds = time.perf_counter() - start
        peak = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
    return [
        f"{SIDE**2 / 1e9:.1f} gigapixels of RGB through Dask, two processes",
        f"{seconds:.0f} s",
        f"{peak / 1e3:.0f} MB at most in a worker",
    ]


if __name__ == "__main__":
    publish(
        "docs/deployment.md",
        "large",
        table(["Job", "Speed", "Memory"], [dask_row(), stream_row(1), stream_row(None)]),
    )
