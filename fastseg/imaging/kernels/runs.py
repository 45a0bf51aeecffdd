"""Connected components, on runs of equal labels."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import INT, Kernel, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, lowest_bit, traced
from fastseg.jit.vectors import Vec

# A run's columns. REGION first points to an earlier run of the region, then holds its number.
ROW, START, STOP, REGION = range(4)
# A region's columns. The sums are over pixels, about the first one: y, x, y², xy and x².
SIZE, TOP, LEFT, BOTTOM, RIGHT, FIRST_COLUMN, HOLES = range(7)


@traced(INT)
def _changes(flat: Memory, position: Vec) -> Vec:
    """Bit k tells whether the label at position + k differs from the one before it."""
    x = Span(position, 64)
    return (flat[x] != flat[x - 1]).bits().view(np.int64)


_lowest_bit = traced(INT)(lowest_bit)


@helper
def _change_bits(flat: np.ndarray, position: int, count: int) -> int:
    if position + 64 <= len(flat):
        return _changes(flat, position) & ((1 << count) - 1 if count < 64 else -1)
    bits = 0
    for k in range(count):
        bits |= (flat[position + k] != flat[position + k - 1]) << k
    return bits


def _find_runs(flat: np.ndarray, width: int, first_row: int, runs: np.ndarray) -> tuple[int, int]:
    """Fill `runs` with whole rows while there is room. Return the next row and the run count."""
    found, row = 0, first_row
    while row * width < len(flat) and found + width < len(runs):
        base, start = row * width, 0
        for column in range(1, width, 64):
            bits = _change_bits(flat, base + column, min(64, width - column))
            while bits:
                stop = column + _lowest_bit(bits)
                runs[found, ROW], runs[found, START], runs[found, STOP] = row, start, stop
                found += flat[base + start] != 0
                start, bits = stop, bits & (bits - 1)
        runs[found, ROW], runs[found, START], runs[found, STOP] = row, start, width
        found += flat[base + start] != 0
        row += 1
    return row, found


def _join_runs(flat: np.ndarray, width: int, runs: np.ndarray, slack: int, loops: Any) -> int:
    """Number the regions by their first pixels. `slack` is 1 if corners connect, else 0.

    A join between two runs that are already connected closes a loop, and so makes a hole.
    """
    # Unsigned throughout, so that Numba adds no code for negative indices.
    above, one = np.uint64(0), np.uint64(1)
    for run in range(np.uint64(len(runs))):
        row, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
        runs[run, REGION] = root = run
        # One comparison tells whether a run of the row above, or before, lies wholly to the left.
        reach = (row - 1) * (width + 2) + start - slack
        while runs[above, ROW] * (width + 2) + runs[above, STOP] <= reach:
            above += one
        other, value, reach = (
            above,
            flat[np.uint64(row * width + start)],
            reach + stop - start + 2 * slack,
        )
        while runs[other, ROW] * (width + 2) + runs[other, START] < reach:
            if flat[np.uint64((row - 1) * width + runs[other, START])] == value:
                top = np.uint64(runs[other, REGION])
                top = np.uint64(runs[top, REGION])
                while np.uint64(runs[top, REGION]) != top:
                    runs[top, REGION] = runs[np.uint64(runs[top, REGION]), REGION]
                    top = np.uint64(runs[top, REGION])
                loops[run] += top == root
                runs[max(top, root), REGION] = root = min(top, root)
            other += one
        runs[run, REGION] = root
    regions = 0
    for run in range(len(runs)):
        parent = runs[run, REGION]
        runs[run, REGION] = regions if parent == run else runs[np.uint64(parent), REGION]
        regions += parent == run
    return regions


def _specialise(function: Any, *others: Any) -> dict[str, Kernel]:
    return {
        dtype: Kernel(function, f"{function.__name__[1:]}_{dtype}", (reads(dtype), INT, *others))
        for dtype in ("uint8", "int64")
    }


FIND_RUNS = _specialise(_find_runs, INT, writes("int32", 2))
JOIN_RUNS = _specialise(_join_runs, writes("int32", 2), INT, writes("int32"))


@kernel(reads("int32", 2), reads("int32"), writes("int64", 2), writes("float64", 2))
def measure_regions(runs: np.ndarray, loops: Any, counts: np.ndarray, sums: np.ndarray) -> None:
    for run in range(len(runs)):
        row, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
        k = np.uint64(runs[run, REGION])
        if counts[k, SIZE] == 0:
            counts[k, TOP], counts[k, LEFT], counts[k, FIRST_COLUMN] = row, start, start
        counts[k, SIZE] += stop - start
        counts[k, LEFT], counts[k, RIGHT] = min(counts[k, LEFT], start), max(counts[k, RIGHT], stop)
        counts[k, BOTTOM] = row + 1
        counts[k, HOLES] += loops[run]
        n, y = float(stop - start), float(row - counts[k, TOP])
        x = (start + stop - 1) * 0.5 - counts[k, FIRST_COLUMN]
        sums[k, 0] += n * y
        sums[k, 1] += n * x
        sums[k, 2] += n * y * y
        sums[k, 3] += n * x * y
        sums[k, 4] += n * (x * x + (n * n - 1) * (1 / 12))


@kernel(reads("int32", 2), reads("int32"), writes("int32", 2))
def paint_runs(runs: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(runs)):
        for x in range(runs[run, START], runs[run, STOP]):
            out[runs[run, ROW], x] = values[runs[run, REGION]]
