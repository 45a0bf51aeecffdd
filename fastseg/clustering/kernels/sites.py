"""A closer look at a lattice of sample sites, each with its eight neighbours."""

from typing import Any

import numpy as np

from fastseg.jit.compiler import FLOAT, kernel, reads, writes


@kernel(reads("float32", 3), FLOAT, writes("float32", 2), writes("float32"))
def smooth_sites(around: Any, reach: float, levels: Any, slopes: Any) -> None:
    """Average each site with those neighbours that lie within `reach` of it: Lee's sigma filter.

    `around` is (C, 9, M), with the site itself fifth; `levels` is (C, M), and zeroed like `slopes`.
    A slope is the lesser of the fall and the rise around a site, so a plateau or a ridge has none.
    """
    channels, size = levels.shape
    alike, found = np.empty(size, np.float32), np.zeros(size, np.float32)
    for near in range(9):
        alike[:] = 1
        for c in range(channels):
            for i in range(size):
                alike[i] *= np.float32(abs(around[c, near, i] - around[c, 4, i]) <= reach)
        for c in range(channels):
            for i in range(size):
                levels[c, i] += alike[i] * around[c, near, i]
        for i in range(size):
            found[i] += alike[i]
    for c in range(channels):
        for i in range(size):
            low = high = own = around[c, 4, i]
            for near in range(9):
                low, high = min(low, around[c, near, i]), max(high, around[c, near, i])
            slopes[i] = max(slopes[i], min(own - low, high - own))
            levels[c, i] /= found[i]
