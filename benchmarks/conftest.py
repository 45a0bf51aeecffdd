"""Give every entrant the same threads: BENCH_THREADS, or by default all."""

import os

import pytest

from benchmarks.scans import DATA

_THREADS = os.environ.get("BENCH_THREADS", str(os.cpu_count()))
for _name in (
    "HL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
):
    os.environ[_name] = _THREADS


def pytest_sessionstart():
    if not DATA.is_dir():
        pytest.exit("the benchmarks need the real images: set FASTSEG_DATA", 2)
