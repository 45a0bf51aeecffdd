"""Helper threads."""

import ctypes
import os
from types import SimpleNamespace

import numpy as np
import pytest

from fastseg.core import workers
from tests.support import linux_only, python

BUSY = """
    import os, sys, threading, multiprocessing, numpy as np, fastseg
    image = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    right = fastseg.classify(image, workers=2)
"""


@linux_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_process_pools(method):
    code = f"""{BUSY}
    multiprocessing.set_start_method("{method}")
    with multiprocessing.Pool(2) as pool:
        print(all((labels == right).all() for labels in pool.map(fastseg.classify, [image] * 4)))
    """
    assert python(code) == "True"


def test_camera_threads_outlive_the_main_thread():
    code = f"""{BUSY}
    def camera():
        threading.main_thread().join()
        print((fastseg.classify(image, workers=4) == right).all())
    def forever():
        while True:
            fastseg.classify(image, workers=2)
    threading.Thread(target=camera).start()
    threading.Thread(target=forever, daemon=True).start()
    """
    assert python(code) == "True"


@linux_only
def test_ctrl_c_leaves_the_library_usable():
    code = f"""{BUSY}
    import signal
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for round in range(40):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.002 + round * 1e-4)
            while True:
                fastseg.classify(image, workers=2)
        except KeyboardInterrupt:
            assert (fastseg.classify(image, workers=2) == right).all()
    print("usable")
    """
    assert python(code) == "usable"


@linux_only
def test_workers_follow_affinity():
    code = """
        import os, fastseg.core.workers
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(fastseg.core.workers.default_workers())
    """
    assert python(code) == "1"


def test_a_helpers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        workers.parallel_map(lambda n: 1 / n, [1, 0, 2, 3], 3)


@linux_only
@pytest.mark.skipif(workers.default_workers() < 2, reason="needs two processors")
def test_helpers_do_not_keep_a_callers_pinning():
    code = """
        import os, threading
        from fastseg.core.workers import parallel_map
        everywhere, both = os.sched_getaffinity(0), threading.Barrier(2)
        def where(_):
            both.wait()
            return threading.current_thread().name, os.sched_getaffinity(0)
        def helper():
            return dict(parallel_map(where, [0, 1], 2))["fastseg"]
        def camera():
            os.sched_setaffinity(0, [min(everywhere)])
            print(helper() == everywhere)
        (thread := threading.Thread(target=camera)).start()
        thread.join()
        for allowed in ({max(everywhere)}, everywhere):
            os.sched_setaffinity(0, allowed)
            print(helper() == allowed)
    """
    assert python(code).split() == ["True"] * 3


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}", f"{folder}/cpu.cfs_period_us": "100"}


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a/b", {"cpu.max": "150 100"}, 1.5),
        ("0::/a/b", {"cpu.max": "max 100", "a/cpu.max": "200 100", "a/b/cpu.max": "400 100"}, 2),
        ("3:cpu,cpuacct:/docker/a", version_1("cpu", 300), 3),
        ("3:cpu,cpuacct:/a", version_1("cpu,cpuacct/a", 300), 3),
        ("3:cpu:/a", version_1("cpu/a", -1), np.inf),
        ("4:cpuset:/b\n3:cpu:/a\n0::/b", version_1("cpu/a", 400) | version_1("cpu/b", 100), 4),
    ],
)
def test_container_quotas(tmp_path, groups, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert workers.cpu_quota(tmp_path) == quota


@pytest.mark.parametrize(("mask", "expected"), [(0b1011, 3), (2**64 - 1, 96), (0, 96)])
def test_workers_follow_affinity_on_windows(monkeypatch, mask, expected):
    def affinity(process, own, system):
        own[0], system[0] = mask, 2**64 - 1

    windll = SimpleNamespace(kernel32=SimpleNamespace(GetProcessAffinityMask=affinity))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers, "cpu_quota", lambda: np.inf)
    monkeypatch.setattr(os, "cpu_count", lambda: 96)
    assert workers.default_workers() == expected
