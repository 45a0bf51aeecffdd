"""When kernels compile, and what they touch."""

import contextlib
import ctypes
import mmap

import numpy as np
import pytest
from numpy.testing import assert_equal

import fastseg
from fastseg.jit.compiler import KERNELS
from tests.support import LAYOUTS, linux_only, noise, patchy, python
from tests.test_interfaces import result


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
