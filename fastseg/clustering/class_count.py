"""Scores for choosing the number of classes. The highest wins."""

import numpy as np

from fastseg.clustering.features import Spread, Tally
from fastseg.clustering.points import Cells, Points

_FIRST_GROUPS = 40
_COST_OF_A_CLASS = 0.01
_LEAST_DEVIATION = 1, 4  # grey levels that any class is taken to vary by, by the image's contrast
_GREY_AND_HUE = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[9], [6], [18]])


def negentropy_scores(flats: Tally, spread: Spread, most: int) -> dict[int, float]:
    """Penalised negentropy of the flat pixels' levels, for each count up to `most`.

    Groups are merged two at a time, always for the best score. K-means' own classes won't do, as
    it splits a large, unevenly lit class before it parts two small ones.
    """
    wanted = max(_FIRST_GROUPS, 2 * most)
    levels = Points(flats.points.T[:-1], flats.counts).thinned(wanted)
    axes = _GREY_AND_HUE if levels.dims == 3 else np.ones((1, 1))
    turned = np.einsum("ac,cn->an", axes, levels.coordinates)  # `@` would wake BLAS's threads
    cells = Cells(Points(turned, levels.weights / levels.weights.sum()), wanted)
    cells.split(wanted)
    groups = cells.points
    share, mean, error = groups.weights, groups.coordinates.T, cells.errors.copy()
    floor = np.clip(spread.levels / 48, *_LEAST_DEVIATION) ** 2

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


def paper_entropy(points: Points, centres: np.ndarray) -> float:
    """Equations 13 to 15 of Merzougui et al., counting a point once for each of its pixels."""
    found, classes, entropy = points.descend(centres, 1), len(centres), 0.0
    for label in np.unique(found.labels):
        members = found.labels == label
        exponent = -classes * (found.gaps[0, members] - found.gaps[0, members].min())
        mass = points.weights[members] * np.exp(exponent)
        entropy += np.log(mass.sum()) - mass @ exponent / mass.sum()
    return float(entropy / classes + np.log(classes))
