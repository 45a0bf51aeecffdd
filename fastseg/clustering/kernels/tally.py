"""Counting pixels whose features are packed into one whole number."""

import numpy as np

from fastseg.jit.compiler import kernel, reads, writes


@kernel(reads("uint16"), writes("int64"))
def count_keys(keys: np.ndarray, counts: np.ndarray) -> None:
    # Neighbours often share a key. Counting four distant places at once hides the wait for each.
    quarter = len(keys) // 4
    for i in range(quarter):
        for part in range(4):
            counts[keys[np.uint64(part * quarter + i)]] += 1
    for i in range(4 * quarter, len(keys)):
        counts[keys[i]] += 1


@kernel(writes("uint32"), writes("int64"))
def count_sorted_keys(keys: np.ndarray, counts: np.ndarray) -> int:
    """Move the distinct keys to the front, count each, and return how many there are."""
    place, run, last = np.uint64(0), 0, keys[0]
    for key in keys:
        # Writing every time avoids a branch that no processor could predict.
        new = np.int64(key != last)
        place, run, last = place + np.uint64(new), (run & new - 1) + 1, key
        keys[place], counts[place] = key, run
    return np.int64(place) + 1


@kernel(reads("uint32"), writes("uint8", 2))
def split_bytes(keys: np.ndarray, rows: np.ndarray) -> None:
    for byte in range(len(rows)):
        row, shift = rows[byte], np.uint32(8 * byte)
        for i in range(len(keys)):
            row[np.uint64(i)] = keys[np.uint64(i)] >> shift
