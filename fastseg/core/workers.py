"""Helper threads that are safe inside someone else's process.

Numba's `parallel=True` picks a process-wide threading layer that breaks either fork or concurrent
callers, and `ThreadPoolExecutor` refuses work once the main thread has returned. So these are plain
daemon threads, started when first needed. The caller works too, and never waits for a busy helper.
"""

import contextlib
import ctypes
import functools
import itertools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from fastseg.core.arguments import whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 1024
# Waking a helper and hearing back takes tens of microseconds, so less work is better done alone.
MIN_SHARE_NS = 70_000
_WAKING_NS = 30_000


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0
        self._growing = threading.Lock()

    def offer(self, job: Callable[[], None], helpers: int) -> None:
        if self._size < helpers:
            # At interpreter exit or at the host's thread limit, the caller works alone.
            with self._growing, contextlib.suppress(RuntimeError):
                while self._size < helpers:
                    threading.Thread(target=self._serve, name="fastseg", daemon=True).start()
                    self._size += 1
        for _ in range(min(helpers, self._size)):
            self._jobs.put(job)

    def _serve(self) -> None:
        allowed = None
        while True:
            job = self._jobs.get()
            if hasattr(os, "sched_setaffinity"):
                # A thread starts out pinned as its starter was. Helpers follow the main thread.
                with contextlib.suppress(OSError):
                    if allowed != (allowed := os.sched_getaffinity(os.getpid())):
                        os.sched_setaffinity(0, allowed)
            job()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The tightest cgroup limit on this process, in processors."""
    mount, memberships = root / "sys/fs/cgroup", ["0::/", "0:cpu:/"]
    with contextlib.suppress(OSError):
        memberships += os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    limits = [math.inf]
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if not controllers:
            folders, names = [mount], ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1 has a tree for each controller
            folders = [mount / "cpu", mount / controllers]
            names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(path.lstrip("/"))
        for folder, group in itertools.product(folders, (own, *own.parents)):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                text = " ".join((folder / group / name).read_text() for name in names)
                quota, period = map(int, text.split())
                limits.append(quota / period if quota > 0 else math.inf)
    return min(limits)


def _allowed_processors() -> int | None:
    if sys.platform == "win32":  # where Python's own counts ignore the affinity
        own, system, this_process = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_void_p(-1)
        ctypes.windll.kernel32.GetProcessAffinityMask(
            this_process, ctypes.pointer(own), ctypes.pointer(system)
        )
        # A mask covers one group of 64, and is 0 if the call fails or the process spans groups.
        return own.value.bit_count() if 0 < own.value < system.value else os.cpu_count()
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def default_workers() -> int:
    """The processors that this thread may use, by its affinity and its container's quota."""
    return max(1, int(min(_allowed_processors() or 1, cpu_quota())))


def useful_workers(workers: int | None, work_ns: float) -> int:
    """How many threads should share a job of about `work_ns`, at most `workers`."""
    if workers is not None:
        workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if work_ns < 2 * MIN_SHARE_NS:
        return 1
    return min(workers or default_workers(), int(work_ns // MIN_SHARE_NS))


def split(length: int, parts: int, work_ns: float = math.inf) -> list[tuple[int, int]]:
    """Cut a range into at most `parts` non-empty (start, stop) pieces of nearly equal size.

    Given the `work_ns` of the whole, the first piece grows by what is done while a helper wakes.
    """
    parts = max(1, min(parts, length))
    lead = min(int(length * _WAKING_NS / work_ns), length - parts, length // 4)
    cuts = [0, *(lead + (length - lead) * k // parts for k in range(1, parts + 1))]
    return list(itertools.pairwise(cuts))


def over_rows(
    kernel: Callable[..., Result], arguments: tuple[Any, ...], rows: int, threads: int
) -> list[Result]:
    """Call `kernel(*arguments, start, stop)` on one band of rows for each thread."""
    if threads == 1:
        return [kernel(*arguments, 0, rows)]
    return parallel_map(lambda band: kernel(*arguments, *band), split(rows, threads), threads)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """`[function(item) for item in items]`, on up to `threads` threads."""
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    # Tasks alone refer to the arrays, so an offer still waiting in the pool keeps nothing alive.
    waiting = deque((place, function, item) for place, item in enumerate(items))
    finished: SimpleQueue[tuple[int, Any, Exception | None]] = SimpleQueue()

    def drain() -> None:
        while True:
            try:
                place, task, item = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((place, task(item), None))
            except Exception as error:
                finished.put((place, None, error))

    try:
        _pool.offer(drain, min(threads, len(items)) - 1)
        drain()
        outcomes = sorted((finished.get() for _ in items), key=lambda outcome: outcome[0])
    finally:
        waiting.clear()  # on Ctrl-C, the helpers stop after their present task
    for _, _, error in outcomes:
        if error is not None:
            raise error
    return [result for _, result, _ in outcomes]
