"""Ring features fused with the fuzzy rules: one kernel for each result, channel count and scale."""

import numpy as np

from fastseg.areas.kernels import ring, rules
from fastseg.core.kernels.rows import Results, RowKernel, Step
from fastseg.jit.compiler import kernel, reads, writes
from fastseg.jit.tracing import Memory

SCALES = (1, 2, 3, 4)


def _build(result: str, channels: int, scale: int) -> RowKernel:
    def classify_row(step: Step, points: Memory) -> Results:
        ramps = [] if result == "features" else [(points[k], points[k + 1]) for k in (0, 2, 4)]
        for x, v, e in ring.features(step, channels, scale):
            yield x, rules.result(result, v, e, ramps, ring.unit(channels, scale))

    name = f"area_{result}_{channels}_channel_scale_{scale}"
    return RowKernel(name, classify_row, ring.halo(scale), *rules.RESULTS[result])


AREA_KERNELS = {
    (result, channels, scale): _build(result, channels, scale)
    for result in rules.RESULTS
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
