"""Regenerate the numbered scales in fastseg/areas/presets.py from the labelled scans.

Run from the project's root: python -m scripts.fit_presets
"""

from pathlib import Path

import numpy as np

import fastseg
from benchmarks.scans import other_scans, painted_scans
from fastseg.areas import presets
from fastseg.areas.kernels.filters import SCALES

SAMPLES = 400


def evened(labels, rng):
    """As many pixels of each area from every scan, so that large strokes don't decide."""
    kept = np.zeros_like(labels)
    for area in fastseg.Area:
        kept.flat[rng.permutation(np.flatnonzero(labels == area))[:SAMPLES]] = area
    return kept


def fit(scans, scale):
    rng = np.random.default_rng(0)
    references = [evened(labels, rng) for _, labels in scans]
    return fastseg.tune_classifier(
        [image for image, _ in scans], references, scale=scale
    ).classifier


def main():
    scans = [*painted_scans(), *other_scans().values()]
    lines = []
    for scale in SCALES:
        fitted = fit(scans, scale)
        v, e = (tuple(round(point) for point in points) for points in (fitted.v, fitted.e))
        lines.append(f"    {scale}: ({v}, {e}),\n")
    path = Path(presets.__file__)
    path.write_text(path.read_text().partition("    1: (")[0] + "".join(lines) + "}\n")


if __name__ == "__main__":
    main()
