"""Ring features fused with the fuzzy rules: one kernel for each result, channel count and scale."""

from collections.abc import Iterator

import numpy as np

from fastseg.areas.kernels import ring, rules
from fastseg.core.kernels.rows import RowKernel, Step
from fastseg.jit.compiler import kernel, reads, writes
from fastseg.jit.tracing import Memory, Span
from fastseg.jit.vectors import Vec, interleave

SCALES = (1, 2, 3, 4)
_RESULTS = {"labels": ("uint8", 1), "features": ("float32", 2), "memberships": ("float32", 4)}


def _build(result: str, channels: int, scale: int) -> RowKernel:
    def classify_row(step: Step, eighths: Memory) -> Iterator[tuple[Span, Vec]]:
        ramps = [] if result == "features" else [(eighths[k], eighths[k + 1]) for k in (0, 2, 4)]
        for x, v, e in ring.features(step, channels, scale):
            if result == "labels":
                yield x, rules.label(v, e, ramps)
            elif result == "features":
                yield x, interleave([v * 0.125, e * 0.125])
            else:
                yield x, interleave(rules.memberships(v, e, ramps))

    name = f"area_{result}_{channels}_channel_scale_{scale}"
    return RowKernel(name, classify_row, ring.halo(scale), *_RESULTS[result])


AREA_KERNELS = {
    (result, channels, scale): _build(result, channels, scale)
    for result in _RESULTS
    for channels in (1, 3)
    for scale in SCALES
}


@kernel(reads("float64", 2), writes("float64"))
def discrepancy_norms(rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        prefix = low = high = 0.0
        for value in rows[i]:
            prefix += value
            low, high = min(low, prefix), max(high, prefix)
        out[i] = high - low if np.isfinite(prefix) else abs(prefix)
