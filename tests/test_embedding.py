"""fastseg inside someone else's process."""

import contextlib
import ctypes
import json
import mmap
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_equal

import fastseg
from fastseg.core import workers
from fastseg.jit.compiler import KERNELS
from tests.support import LAYOUTS, ROOT, linux_only, noise, patchy, python
from tests.test_interfaces import result

NORM = "import fastseg; print(fastseg.discrepancy_norm([1, 1]), flush=True)"
BUSY = """
    import os, sys, threading, multiprocessing, numpy as np, fastseg
    image = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    right = fastseg.classify(image, workers=2)
"""


@pytest.mark.usefixtures("eager_threads")
def test_one_model_serves_many_threads(cases):
    for model, image in cases.values():
        frames = [image, image[::-1]] * 6
        expected = [result(model, frame) for frame in frames[:2]] * 6
        with ThreadPoolExecutor(4) as pool:
            assert_equal(
                list(pool.map(lambda frame, m=model: result(m, frame, workers=3), frames)), expected
            )


@linux_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_process_pools(method):
    code = f"""{BUSY}
    multiprocessing.set_start_method("{method}")
    with multiprocessing.Pool(2) as pool:
        print(all((labels == right).all() for labels in pool.map(fastseg.classify, [image] * 4)))
    """
    assert python(code) == "True"


@linux_only
def test_fork_during_compilation(tmp_path):
    code = """
        import logging, os, threading, numpy as np, fastseg
        compiling = threading.Event()
        logging.getLogger("fastseg").setLevel("INFO")
        logging.getLogger("fastseg").addFilter(lambda record: compiling.set())
        threading.Thread(target=fastseg.classify, args=[np.zeros((9, 9), np.uint8)]).start()
        compiling.wait()
        if os.fork() == 0:
            os._exit(int(fastseg.discrepancy_norm([3, 4])))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "7"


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


def test_no_process_wide_setting_changes():
    code = """
        import gc, logging, multiprocessing, os, signal, sys
        import numba, numpy as np, PIL.Image, PIL.ImageFile
        def settings():
            return (
                dict(os.environ), np.geterr(), sys.getswitchinterval(), gc.isenabled(),
                list(logging.root.handlers), signal.getsignal(signal.SIGINT),
                multiprocessing.get_start_method(True),
                PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES,
            )
        before = settings()
        import fastseg
        fastseg.classify(np.tile(fastseg.read_image("tests/saved_models/good.png"), (9, 9, 1)))
        from numba.np.ufunc import parallel
        print(settings() == before, parallel._is_initialized)
    """
    assert python(code) == "True False"


def test_an_unwritable_cache_still_runs(tmp_path):
    # A file in a folder's place stops even root from writing.
    shutil.copytree(
        ROOT / "fastseg", tmp_path / "fastseg", ignore=shutil.ignore_patterns("__pycache__")
    )
    (blocker := tmp_path / "fastseg" / "__pycache__").touch()
    code = f"import sys; sys.path.insert(0, sys.argv[1]); {NORM}"
    assert (
        python(code, tmp_path, HOME=str(blocker), XDG_CACHE_HOME=str(blocker), NUMBA_CACHE_DIR="")
        == "2.0"
    )


def test_damaged_and_stale_caches_are_misses(tmp_path):
    shutil.copytree(
        ROOT / "fastseg", tmp_path / "fastseg", ignore=shutil.ignore_patterns("__pycache__")
    )
    code = f"""
        import logging, sys
        sys.path.insert(0, sys.argv[1])
        logging.basicConfig(level="INFO", stream=sys.stdout)
        {NORM}
    """

    def compiles():
        printed = python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert printed.endswith("2.0")
        return "compiling" in printed

    assert (compiles(), compiles()) == (True, False)
    (entry,) = (tmp_path / "cache").rglob("*.kernel")
    content = entry.read_bytes()
    for damaged in (content[:100], content[:999] + bytes(200 * [7]) + content[1199:]):
        entry.write_bytes(damaged)
        assert compiles()
    with (tmp_path / "fastseg/areas/kernels/rules.py").open("a") as helper:
        helper.write("# edited\n")
    assert (compiles(), compiles()) == (True, False)


def test_nothing_compiles_after_warmup(cases):
    from numba.core import event

    fastseg.warmup()
    assert all(kernel._compiled for kernel in KERNELS)
    with event.install_recorder("numba:compile") as compilations:
        for model, image in cases.values():
            for layout in LAYOUTS.values():
                result(model, layout(image))
        fastseg.segment(np.asfortranarray(patchy(40, 40, 4)), window=9)
        fastseg.tune_classifier(noise(30, 30) > 99, noise(30, 30, high=5).T, method="hybrid-elite")
        fastseg.regions(noise(9, 9).astype(np.uint16).T)
    assert not compilations.buffer


@contextlib.contextmanager
def guarded(array, at_end):
    """A copy that touches a protected page, so that a stray access kills the process."""
    page, libc = mmap.PAGESIZE, ctypes.CDLL(None)
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for offset in (0, page + size):
        assert libc.mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0) == 0
    start = page + at_end * (size - array.nbytes)
    memory[start : start + array.nbytes] = array.ravel()
    yield memory[start : start + array.nbytes].reshape(array.shape)


@linux_only
@pytest.mark.parametrize("at_end", [False, True])
def test_vectors_stay_inside_their_arrays(cases, at_end):
    for model, image in cases.values():
        labeller = hasattr(model, "predict")
        for part in (
            [image[:3, :width] for width in (1, 31, 32, 33, 64, 65, 129)] if labeller else [image]
        ):
            for source in [part, np.dstack([part, part[..., :1]])] if part.ndim == 3 else [part]:
                with (
                    guarded(source, at_end) as safe,
                    guarded(np.zeros(part.shape[:2], np.uint8), at_end) as out,
                ):
                    options = {"out": out} if labeller else {}
                    assert_equal(result(model, safe, **options), result(model, part))
                    if source.ndim == 3:
                        assert_equal(
                            result(model, safe[..., -3:]), result(model, source[..., -3:].copy())
                        )
    for width in (1, 63, 64, 65, 130):
        with guarded(labels := noise(3, width, high=2), at_end) as safe:
            assert_equal(fastseg.regions(safe), fastseg.regions(labels))


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"cpu.max": "150000 100000"}, 1.5),
        (
            {"cpu.max": "max 100000", "a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"},
            2,
        ),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
    ],
)
def test_container_quotas(tmp_path, files, quota):
    for name, text in {f"sys/fs/cgroup/{name}": text for name, text in files.items()}.items() | {
        ("proc/self/cgroup", "0::/a/b")
    }:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert workers.cpu_quota(tmp_path) == quota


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
def test_limits_refuse_under_a_memory_cap(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**31)
    bomb = {"dtype": "|u1", "shape": [50_000, 50_000], "zlib": ""}
    header = {"format": "fastseg", "version": 1, "kind": "area-classifier"}
    (tmp_path / "bomb.json").write_text(json.dumps(header | {"v": bomb, "e": 0, "scale": 1}))
    code = """
        import os, resource, sys, numpy as np, pytest, fastseg as f
        os.chdir(sys.argv[1])
        huge = np.broadcast_to(np.uint8(0), (60_000, 60_000))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27,) * 2)
        for call in (
            lambda: f.read_image("huge.pgm"), lambda: f.load("huge.json"),
            lambda: f.load("bomb.json"),
            lambda: f.segment(huge, 256), lambda: f.cluster(huge, 1001), lambda: f.regions(huge),
            lambda: f.window_features(huge, window=103), lambda: f.ring_features(huge, scale=5),
            lambda: f.fit_print_inspector(huge), lambda: f.fit_part_inspector(huge),
        ):
            pytest.raises(ValueError, call).match("limit|must be from")
        print("refused")
    """
    assert python(code, tmp_path) == "refused"


def test_one_worker_never_calls_a_helper(monkeypatch, eager_threads, good_sheets, good_pack):
    offers, sheet = [], good_sheets[0]
    monkeypatch.setattr(workers._pool, "offer", lambda *offer: offers.append(offer))
    labels = fastseg.classify(sheet, workers=1)
    fastseg.tune_classifier(sheet, labels, workers=1)
    fastseg.segment(sheet, workers=1)
    fastseg.overlay(sheet, labels, workers=1)
    fastseg.fit_print_inspector(good_sheets, workers=1).inspect(sheet, workers=1)
    fastseg.fit_part_inspector([good_pack] * 2, workers=1).inspect(good_pack, workers=1)
    assert not offers
    fastseg.classify(sheet, workers=2)
    assert offers
