"""A tuning problem: painted pixels, binned by their features, and the candidate breakpoints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastseg.areas.classifier import AreaClassifier, degrees_of
from fastseg.areas.features import AUTO, Scale
from fastseg.areas.kernels.match import LANES, WEIGHT, V
from fastseg.areas.presets import PRESETS
from fastseg.areas.strokes import Strokes

PAPER_RANGES, PAPER_BINS = (600, 200), (64, 32)
_CANDIDATES = 96, 48
_AUTO_CANDIDATES = np.arange(0, 257.0, 4), np.arange(0, 257.0, 8)
# The preset classifier has a say, as a share of the strokes' weight. At a numbered scale it is just
# enough to place a breakpoint that the strokes leave free, and more where it alone knows an area.
_TIE_BREAK_WEIGHT, _STAND_IN_WEIGHT = 1e-4, 0.02
_DEFAULT_WEIGHT = 0.5  # the default has seen far more stocks than any strokes cover


class Samples(NamedTuple):
    """Painted pixels. `targets` is (4, N), and the weights sum to 1."""

    v: np.ndarray
    e: np.ndarray
    weights: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Problem:
    """`bins` has a column for each occupied bin, by rising v: see `kernels.match`."""

    bins: np.ndarray
    v_table: np.ndarray
    e_table: np.ndarray


def build_problem(strokes: Strokes, scale: Scale, paper: bool = False) -> Problem:
    preset, samples = AreaClassifier(*PRESETS[scale], scale), _weighed(strokes, paper)
    if paper:
        tables = [np.arange(4 * 255 + 1.0), np.arange(2 * 255 + 1.0)]
        grids = zip(samples[:2], PAPER_RANGES, PAPER_BINS, strict=True)
        cells = [np.minimum(x * (n / top), n - 1).astype(np.intp) for x, top, n in grids]
    else:
        spans = zip(samples[:2], (preset.v, preset.e), _CANDIDATES, strict=True)
        tables = (
            list(_AUTO_CANDIDATES)
            if scale == AUTO
            else [_candidates(max(float(x.max()), points[-1]), n) for x, points, n in spans]
        )
        cells = [np.searchsorted(t, x) for t, x in zip(tables, samples[:2], strict=True)]
    bins = _bin(samples, cells[0] * (cells[1].max() + 1) + cells[1])
    unpainted = samples.targets.max(axis=1) == 0
    if unpainted.any() or not paper:
        bins = np.hstack([bins, _preset_bins(preset, unpainted)])
    bins[WEIGHT] /= bins[WEIGHT].sum()
    bins = bins[:, np.argsort(bins[V], kind="stable")]
    padding = -bins.shape[1] % LANES
    bins = np.pad(bins, ((0, 0), (0, padding)), mode="edge")
    bins[WEIGHT, bins.shape[1] - padding :] = 0
    return Problem(np.ascontiguousarray(bins), tables[0], tables[1])


def _weighed(strokes: Strokes, paper: bool) -> Samples:
    masses = np.einsum("an,n", strokes.targets, strokes.counts)  # `@` would wake BLAS's threads
    # Outlines are a few hundred pixels beside whole patches, so each area weighs the same.
    shares = np.ones(4) if paper else 1 / np.maximum(masses, 1)
    weights = np.einsum("a,an", shares, strokes.targets) * strokes.counts
    v, e = strokes.features
    return Samples(v, e, weights / weights.sum(), strokes.targets)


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
    if preset.scale == AUTO:
        axes = np.arange(2, 256.0, 4), np.arange(4, 256.0, 8)
        shares = np.full(4, _DEFAULT_WEIGHT / 4)
    else:
        v_axis = np.geomspace(preset.v[1] / 8, preset.v[3] * 4, 24)
        axes = v_axis, preset.e[1] * np.geomspace(0.1, 4, 10)
        shares = np.where(unpainted, _STAND_IN_WEIGHT, _TIE_BREAK_WEIGHT / 4)
    v, e = (axis.ravel() for axis in np.meshgrid(*axes))
    targets = degrees_of(preset, v, e)
    areas = targets.argmax(axis=0)
    return np.vstack([v, e, shares[areas] / np.bincount(areas)[areas], targets])
