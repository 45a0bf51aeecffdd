"""A tuning problem: painted pixels, binned by their features, and the candidate breakpoints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import AreaClassifier
from fastseg.areas.kernels.match import LANES, TARGETS, WEIGHT, V
from fastseg.areas.kernels.rules import degrees, ramp

PAPER_RANGES, PAPER_BINS = (600, 200), (64, 32)
_CANDIDATES = 96, 48
# The preset classifier gets a small say: enough to place a breakpoint that the strokes leave free,
# and more where it alone knows an area.
_TIE_BREAK_WEIGHT, _STAND_IN_WEIGHT = 1e-4, 0.02


class Samples(NamedTuple):
    """Painted pixels. `targets` is (4, N), and the weights sum to 1."""

    v: np.ndarray
    e: np.ndarray
    weights: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Problem:
    """`bins` has a column for each occupied bin, by rising v: see `kernels.match`.

    `spread` is the match, in points, that binning hides: bins that mix areas flatter a classifier.
    """

    bins: np.ndarray
    v_table: np.ndarray
    e_table: np.ndarray
    spread: float


def build_problem(samples: Samples, preset: AreaClassifier, paper: bool) -> Problem:
    if paper:
        tables = [np.arange(4 * 255 + 1.0), np.arange(2 * 255 + 1.0)]
        grids = zip(samples[:2], PAPER_RANGES, PAPER_BINS, strict=True)
        cells = [np.minimum(x * (n / top), n - 1).astype(np.intp) for x, top, n in grids]
    else:
        spans = zip(samples[:2], (preset.v, preset.e), _CANDIDATES, strict=True)
        tables = [_candidates(max(float(x.max()), points[-1]), n) for x, points, n in spans]
        cells = [np.searchsorted(t, x) for t, x in zip(tables, samples[:2], strict=True)]
    bins = _bin(samples, cells[0] * (cells[1].max() + 1) + cells[1])
    purity = np.einsum("an,an,n", samples.targets, samples.targets, samples.weights)
    spread = 50 * (purity - (bins[TARGETS:] ** 2).sum(axis=0) @ bins[WEIGHT])
    unpainted = samples.targets.max(axis=1) == 0
    if unpainted.any() or not paper:
        bins = np.hstack([bins, _preset_bins(preset, unpainted)])
    bins[WEIGHT] /= bins[WEIGHT].sum()
    bins = bins[:, np.argsort(bins[V], kind="stable")]
    padding = -bins.shape[1] % LANES
    bins = np.pad(bins, ((0, 0), (0, padding)), mode="edge")
    bins[WEIGHT, bins.shape[1] - padding :] = 0
    return Problem(np.ascontiguousarray(bins), tables[0], tables[1], spread)


def _candidates(highest: float, count: int) -> np.ndarray:
    """Zero, then evenly spaced ratios up to twice the highest feature."""
    return np.concatenate([[0], np.geomspace(2, 2 * highest, count - 1).round(2)])


def _bin(samples: Samples, cells: np.ndarray) -> np.ndarray:
    """Each bin's centre of gravity, weight and mean target (equation 8)."""
    weights = np.bincount(cells, samples.weights)
    occupied = weights > 0
    v, e, *targets = (
        np.bincount(cells, samples.weights * values)[occupied] / weights[occupied]
        for values in (samples.v, samples.e, *samples.targets)
    )
    # Features are float32. Rounding back keeps a bin of equal values exactly on its value.
    return np.vstack([v.astype(np.float32), e.astype(np.float32), weights[occupied], *targets])


def _preset_bins(preset: AreaClassifier, unpainted: np.ndarray) -> np.ndarray:
    """A coarse grid around the preset's breakpoints, with its memberships as targets."""
    v_axis = np.geomspace(preset.v[1] / 8, preset.v[3] * 4, 24)
    v, e = (axis.ravel() for axis in np.meshgrid(v_axis, preset.e[1] * np.geomspace(0.1, 4, 10)))
    ramps = (v, *preset.v[:2]), (v, *preset.v[2:]), (e, *preset.e)
    targets = np.array(degrees(*(ramp(*arguments) for arguments in ramps)))
    areas = targets.argmax(axis=0)
    shares = np.where(unpainted, _STAND_IN_WEIGHT, _TIE_BREAK_WEIGHT / 4)
    return np.vstack([v, e, shares[areas] / np.bincount(areas)[areas], targets])
