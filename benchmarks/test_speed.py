"""Times every contest. See docs/development.md."""

import functools
import time
import timeit
import tracemalloc

import numpy as np
import pytest

from benchmarks import commands, contests

_TURNS, _SECONDS_A_TURN, _SECONDS_A_CONTEST = 9, 0.03, 4


def _peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _turn(call):
    time.sleep(0.03)  # let the last entrant's threads stop spinning
    first = timeit.timeit(call, number=1)
    if first > 0.5:
        return [first]
    return timeit.repeat(call, number=1, repeat=int(min(max(_SECONDS_A_TURN / first, 2), 500)))


@pytest.mark.parametrize(
    "contest", contests.CONTESTS, ids=lambda c: f"{c.job.replace('`', '')}: {c.input}"
)
def test_contest(benchmark, contest):
    data, calls = contest.prepare()
    ours = calls[contests.OURS]
    calls["copy"] = functools.partial(np.copyto, np.empty_like(data, order="C"), data)
    # The machine's speed drifts, so ratios come from entrants taking turns.
    times = {name: [] for name in calls}
    deadline = time.monotonic() + _SECONDS_A_CONTEST
    for turn in range(_TURNS):
        if turn >= 3 and time.monotonic() > deadline:
            break
        for name, call in calls.items():
            times[name] += _turn(call)
    benchmark.extra_info.update(
        job=contest.job,
        input=contest.input,
        threads=contests.THREADS,
        medians={name: float(np.median(seconds)) for name, seconds in times.items()},
        peak=_peak_bytes(ours),
    )
    benchmark.pedantic(ours, rounds=min(len(times[contests.OURS]) // 3, 100))


def test_commands(benchmark, tmp_path):
    seconds = {}
    for name, arguments in commands.command_lines().items():
        run = functools.partial(commands.run_command, arguments, tmp_path / name)
        first, *later = timeit.repeat(run, number=1, repeat=4)
        seconds[name] = first, float(np.median(later))
    benchmark.extra_info["commands"] = seconds
    benchmark.pedantic(run, rounds=1)
