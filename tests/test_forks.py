"""A camera thread in a process that forks. FASTSEG_FORKS=1000 makes it a long trial."""

import os

import numpy as np
import pytest

import fastseg
from fastseg.display.samples import PRODUCTS
from tests.support import linux_only, python

FORKS = os.environ.get("FASTSEG_FORKS", 30)
FITS = {
    "sheet": fastseg.fit_print_inspector,
    "pack": fastseg.fit_part_inspector,
    "cloth": fastseg.fit_surface_inspector,
}
CAMERA = """
    import os, sys, threading, time, numpy as np, fastseg
    from fastseg.evaluation.hard_frames import hard_frames
    inspector, good = fastseg.load(sys.argv[1]), np.load(sys.argv[2])
    frames = [good, *(frame for _, frame in hard_frames(good))]
    def fork():
        os.waitpid(os.fork() or os._exit(0), 0)
    def threads():
        return len(os.listdir("/proc/self/task"))

    # A fork stops BLAS's threads, so any call that wakes them starts new ones.
    fork()
    idle, scores = threads(), []
    for number, frame in enumerate(frames):
        scores.append(inspector.inspect(frame, heat_map=True, workers=1).score)
        inspector.inspect_each(frame, workers=1)
        assert threads() <= idle, f"frame {number} woke BLAS"

    forked = threading.Event()
    def camera():
        while True:
            assert [inspector.inspect(frame).score for frame in frames] == scores
            if forked.is_set():
                return print("survived")
    (thread := threading.Thread(target=camera, daemon=True)).start()
    for _ in range(int(sys.argv[3])):
        fork()
        time.sleep(0.002)
    forked.set()
    thread.join(60)
"""


def survives(inspector, good, folder, forks):
    inspector.save(model := folder / "model.json")
    np.save(frame := folder / "good.npy", good)
    blas = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "2")
    return python(CAMERA, model, frame, forks, **blas) == "survived"


@linux_only
@pytest.mark.parametrize("product", FITS)
def test_no_frame_wakes_blas_or_hangs_in_a_fork(product, tmp_path):
    goods = [PRODUCTS[product](seed, False) for seed in range(5)]
    assert survives(FITS[product](goods), goods[0], tmp_path, FORKS)
