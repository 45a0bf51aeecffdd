"""The levels of an image's flat areas, freed of noise and shading, for counting its classes."""

from typing import Any, NamedTuple

import numpy as np

from fastseg.clustering.features import Spread, Tally
from fastseg.clustering.kernels.sites import smooth_sites

_SITES = 10_000
_SPACING = 2  # pixels from a site to its neighbours
_SLOPE_WEIGHT = 3  # against DMGL, which misses the bright side of a blurred outline
_ALIKE_NOISES = 3
_WEIGHT_UNIT = 2**20  # the count for a wholly flat pixel
_SHADING_SIDE = 24  # the sites on each side that shading is fitted to
_SHADING_STEPS = 8, 5, 4  # in grey levels: a larger step between two sites is an outline
_BIN = 16  # in grey levels


class Sites(NamedTuple):
    """A lattice over the masked part of an image, or a recipe for it if the image is lazy."""

    features: Any  # (3 rows, 3 columns, channels + 1): those before, at and after each site
    inside: Any  # (rows, columns)
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, features: Any, mask: Any) -> "Sites":
        lines, filled = [np.arange(length) for length in features.shape[:2]], 1.0
        if mask is not None and mask.any():
            lines = [np.flatnonzero(np.asarray(mask.any(axis))) for axis in (1, 0)]
            filled = max(float(mask.sum()) / len(lines[0]) / len(lines[1]), 1 / 64)
        short, long = sorted(map(len, lines))
        step = np.sqrt(short * long * filled / _SITES)
        rows, columns = (_spaced(line, max(step, step * step / short)) for line in lines)
        for axis, line in enumerate((rows, columns)):
            around = np.add.outer([-_SPACING, 0, _SPACING], line).ravel()
            features = np.take(features, around.clip(0, features.shape[axis] - 1), axis)
        inside = True if mask is None else mask[rows][:, columns]
        return cls(features, inside, rows, columns)


def _spaced(line: np.ndarray, step: float) -> np.ndarray:
    """About every `step`th place, unevenly so that no regular pattern can hide between them."""
    if step <= 1:
        return line
    order = np.arange(count := max(int(len(line) / step), 1))
    return line[((order + order * 0.618034 % 1) * (len(line) / count)).astype(np.intp)]


def flat_levels(sites: Sites, pixels: Tally) -> Tally:
    """Corrected levels, counted by how flat they are. `pixels` is the same image's whole tally."""
    if len(pixels.counts) < 2:
        return Tally(pixels.points.astype(np.uint8), pixels.counts * _WEIGHT_UNIT)
    noise, shape = Spread.of(pixels).noise, (len(sites.rows), len(sites.columns))
    around = sites.features.reshape(3, shape[0], 3, shape[1], -1).transpose(4, 0, 2, 1, 3)
    raw = around[:, 1, 1].reshape(len(around), -1)
    levels, slopes = np.zeros(raw[:-1].shape, np.float32), np.zeros(raw.shape[1], np.float32)
    neighbours = np.ascontiguousarray(around[:-1], np.float32).reshape(len(levels), 9, -1)
    smooth_sites(neighbours, _ALIKE_NOISES * noise, levels, slopes)
    inside = np.broadcast_to(sites.inside, shape).ravel()
    weights = _flatness(np.maximum(raw[-1], _SLOPE_WEIGHT * slopes), noise) * inside
    grids = levels.reshape(-1, *shape), weights.reshape(shape)
    levels -= _shading(*grids, sites.rows, sites.columns, noise).reshape(levels.shape)
    points = np.vstack([levels.round().clip(0, 255), np.zeros_like(slopes)])[:, inside]
    weights = weights[inside] * (pixels.counts.sum() / max(inside.sum(), 1))

    # A small spot may lie between the sites, so levels that they all lack come from the tally.
    unseen = np.ones((256 // _BIN) ** len(levels), bool)
    unseen[_bins(raw[:-1, inside])] = False
    rare = np.flatnonzero(unseen.take(_bins(pixels.points.T[:-1])))
    points = np.hstack([points, pixels.points[rare].T]).astype(np.uint8)
    weights = np.append(weights, pixels.counts[rare] * _flatness(pixels.points[rare, -1], noise))
    return Tally(points.T, np.ceil(weights * _WEIGHT_UNIT).astype(np.int64))


def _flatness(roughness: np.ndarray, noise: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(roughness / np.float32(max(noise, 1e-3)), 10) ** 2)


def _bins(levels: np.ndarray) -> np.ndarray:
    bins = np.zeros(levels.shape[1], np.uint16)
    for channel in levels:
        bins = bins * (256 // _BIN) + channel.astype(np.uint8) // _BIN
    return bins


def _shading(
    levels: np.ndarray, flatness: np.ndarray, rows: np.ndarray, columns: np.ndarray, noise: float
) -> np.ndarray:
    """The smooth offset and gain that best explain small steps between nearby flat sites.

    Both are quadratic in position. Steps, unlike levels, don't depend on which class is where.
    """
    y, x = (np.interp(p, p[[0, -1]], (-1, 1)).astype(np.float32) for p in (rows, columns))
    y = y[:, None]
    terms = np.array(np.broadcast_arrays(x, y, x * y, x * x - 1 / 3, y * y - 1 / 3))
    few = np.s_[..., :: -(-len(y) // _SHADING_SIDE), :: -(-len(x) // _SHADING_SIDE)]
    table = np.concatenate([levels[few].mean(axis=0)[None], flatness[few][None], terms[few]])
    first, second = (
        np.hstack([table[:, part].reshape(7, -1), table[:, :, part].reshape(7, -1)])
        for part in (slice(2, None), slice(None, -2))
    )
    steps, changes = first[0] - second[0], first[2:] - second[2:]
    design = np.vstack([changes, changes * ((first[0] + second[0]) / 256 - 1)])
    factors = np.zeros(len(design), np.float32)
    for limit in _SHADING_STEPS:  # Tukey's biweight. `@` would wake BLAS's threads.
        misfit = (steps - np.einsum("t,tn->n", factors, design)) / np.float32(limit + noise / 2)
        weighted = design * (first[1] * second[1] * np.maximum(1 - misfit * misfit, 0) ** 2)
        normal = np.einsum("sn,tn->st", weighted, design) + 0.1 * np.eye(len(design))
        factors = np.linalg.solve(normal, np.einsum("tn,n->t", weighted, steps)).astype(np.float32)
    offset, gain = np.einsum("kt,tyx->kyx", factors.reshape(2, -1), terms)
    return offset + gain * (levels / 128 - 1)
