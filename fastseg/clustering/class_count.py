"""Scores for choosing the number of classes. The highest wins."""

from typing import NamedTuple

import numpy as np

from fastseg.clustering.features import Tally
from fastseg.clustering.points import Cells, Descent, Points

_FIRST_GROUPS = 40
_COST_OF_A_CLASS = 0.01
_GREY_AND_HUE = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[9], [6], [18]])


class Spread(NamedTuple):
    """The range of MGL, and τ, which is about the DMGL of a flat pixel."""

    levels: float
    noise: float

    @classmethod
    def of(cls, tally: Tally) -> "Spread":
        levels = max(float(mgl.max()) - float(mgl.min()) for mgl in tally.points.T[:-1])
        starts, dmgl = tally.dmgl_runs()
        steps, counts = 1 if dmgl.dtype == np.uint8 else 16, np.add.reduceat(tally.counts, starts)
        running = np.bincount((dmgl * steps).astype(np.uint16), counts).cumsum()
        median = float(np.searchsorted(running, running[-1] / 2)) / steps
        return cls(levels, median / 2 + levels / 256)


def negentropy_scores(tally: Tally, spread: Spread, most: int) -> dict[int, float]:
    """Penalised negentropy of the flat pixels' levels, for each count up to `most`.

    Groups are merged two at a time, always for the best score. K-means' own classes won't do, as
    it splits a large, unevenly lit class before it parts two small ones.
    """
    starts, dmgl = tally.dmgl_runs()
    flatness = np.exp(-0.5 * np.minimum(np.float32(dmgl) / max(spread.noise, 1e-3), 10) ** 2)
    weights = tally.counts * flatness.repeat(np.diff(starts, append=len(tally.counts)))
    wanted = max(_FIRST_GROUPS, 2 * most)
    levels = Points(tally.points.T[:-1], weights).thinned(wanted)[-1]
    axes = _GREY_AND_HUE if levels.dims == 3 else np.ones((1, 1))
    turned = np.einsum("ac,cn->an", axes, levels.coordinates)  # `@` would wake BLAS's threads
    cells = Cells(Points(turned, levels.weights / levels.weights.sum()), wanted)
    groups = cells.refine(wanted)
    share, mean, error = groups.weights, groups.coordinates.T, cells.errors.copy()
    floor = max(spread.levels / 48, 1) ** 2

    def merit(share: np.ndarray, error: np.ndarray) -> np.ndarray:
        # Shading spreads brightness far more than hue, and would drown it in one joint variance.
        brightness, hue = error[..., 0] / share, error[..., 1:].sum(axis=-1) / share
        volume = (brightness + floor) * (hue / floor + 1)
        return share * (np.log(share) - 0.5 * np.log(volume)) - _COST_OF_A_CLASS

    scores = {}
    while True:
        alone = merit(share, error)
        scores[len(share)] = float(alone.sum())
        if len(share) == 1:
            return {count: scores[count] for count in sorted(scores)[:most]}
        joint = share[:, None] + share
        apart = (mean[:, None] - mean) ** 2 * (share[:, None] * share / joint)[..., None]
        joint_error = error[:, None] + error + apart
        if len(share) > 2 * most:  # the score is blind to slivers, so the nearest join first
            gain = -apart.sum(axis=2)
        else:
            gain = merit(joint, joint_error) - alone[:, None] - alone
        np.fill_diagonal(gain, -np.inf)
        a, b = sorted(divmod(int(gain.argmax()), len(share)))
        mean[a] = (share[a] * mean[a] + share[b] * mean[b]) / joint[a, b]
        share[a], error[a] = joint[a, b], joint_error[a, b]
        share[b], mean[b], error[b] = share[-1], mean[-1], error[-1]
        share, mean, error = share[:-1], mean[:-1], error[:-1]


def paper_entropy(points: Points, found: Descent) -> float:
    """Equations 13 to 15 of Merzougui et al., counting a point once for each of its pixels."""
    classes, entropy = len(found.centres), 0.0
    for label in np.unique(found.labels):
        members = found.labels == label
        exponent = -classes * (found.gaps[0, members] - found.gaps[0, members].min())
        mass = points.weights[members] * np.exp(exponent)
        entropy += np.log(mass.sum()) - mass @ exponent / mass.sum()
    return float(entropy / classes + np.log(classes))
